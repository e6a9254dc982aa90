"""Labels, texts and corpora are opened in one way, so each takes whatever the others do."""

import bz2
import gzip
import io
import json
import lzma
import os
import tarfile
import threading
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from hf_fewner.corpus.reader import Corpus
from hf_fewner.formats.texts import Texts
from hf_fewner.formats.writer import write_examples
from hf_fewner.runtime.errors import InputError, InputWarning
from hf_fewner.runtime.example import Entity, Example
from tests.formats.samples import read, saved

ADA = Example("Ada left", (Entity(0, 3, "person"),))
each_packing = pytest.mark.parametrize(("suffix", "library"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])


@each_packing
def test_what_is_written_is_compressed_and_read_back(suffix, library, tmp_path):
    write_examples([ADA], path := tmp_path / f"a.conll{suffix}")
    assert library.decompress(path.read_bytes()).startswith(b"Ada\tB-person")
    assert [example.entities for example in read(path)] == [ADA.entities]


@each_packing
def test_a_compressed_table_is_tagged_and_indexed(suffix, library, tmp_path):
    (tmp_path / f"a.csv{suffix}").write_bytes(library.compress(b"text\nAda left\n"))
    for texts in (Texts([str(tmp_path)]), Corpus(tmp_path).documents()):
        assert [item.text for item in texts] == ["Ada left"]


@each_packing
@pytest.mark.parametrize("ending", [b"", b"x" * 40], ids=["cut off", "garbled"])
def test_damage_is_named_by_every_reader(suffix, library, ending, tmp_path):
    (path := tmp_path / f"a{suffix}").write_bytes(library.compress(b"[Ada](person) left\n")[:-20] + ending)
    for reader in (read, lambda path: list(Texts([str(path)])), lambda path: list(Corpus(path).documents())):
        with pytest.raises(InputError, match=r"damaged or cut off|not utf-8"):
            reader(path)


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def workbook():
    book = openpyxl.Workbook()
    for row in (["text", "entities"], ["Ada left", SPANS]):
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def parquet():
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([ADA.to_record()]), content := io.BytesIO())
    return content.getvalue()


SPANS = json.dumps(ADA.to_record()["entities"])
CONTENTS = {
    "conll": b"Ada B-person\nleft O\n",
    "jsonl": json.dumps(ADA.to_record()).encode(),
    "utf-16": ("\ufeff" + json.dumps(ADA.to_record())).encode("utf-16-be"),
    "csv": b"text,mention,label\nAda left,Ada,person\n",
    "xlsx": workbook(),
    "parquet": parquet(),
}
PACKINGS = {
    "plain": lambda content: content,
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "zip": lambda content: zipped({"in/a": content, "in/.hidden": b"\xff"}),
    "tar": lambda content: tarred({"./in/a": content, "./.hidden": b"\xff"}),
    "tar.gz": lambda content: gzip.compress(tarred({"a": content})),
    "zip.bz2": lambda content: bz2.compress(zipped({"a": content})),
    "gz in zip": lambda content: zipped({"a": gzip.compress(content)}),
    "gz in tar": lambda content: tarred({"a": gzip.compress(content)}),
}
READERS = {"labels": read, "texts": lambda source: Texts([source]), "corpus": lambda source: Corpus(source).documents()}
each_reader = pytest.mark.parametrize("reader", READERS)
quiet = pytest.mark.filterwarnings("ignore::hf_fewner.runtime.errors.InputWarning")


def texts(reader, source):
    return [item.text for item in READERS[reader](str(source))]


@pytest.fixture
def pipe(monkeypatch):
    """Makes standard input a real pipe, whose first byte comes on its own."""
    ends = []

    def pipe(content):
        output, entry = os.pipe()

        def send():
            with os.fdopen(entry, "wb", buffering=0) as stream:
                stream.writelines([content[:1], content[1:]])

        ends.append(os.fdopen(output))
        monkeypatch.setattr("sys.stdin", ends[-1])
        threading.Thread(target=send, daemon=True).start()
        return "-"

    yield pipe
    for end in ends:
        end.close()


@quiet
@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("kind", CONTENTS)
def test_every_reader_takes_every_kind_in_every_packing_from_a_file_or_a_pipe(kind, packing, tmp_path, pipe):
    content = PACKINGS[packing](CONTENTS[kind])
    assert read(path := saved(tmp_path, content))[0].entities == ADA.entities
    for reader in READERS:
        assert texts(reader, path) == texts(reader, pipe(content)) == ["Ada left"], reader


@quiet
@each_reader
@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_may_hold_files_of_several_kinds(reader, pack, tmp_path):
    assert texts(reader, saved(tmp_path, pack(CONTENTS))) == ["Ada left"] * len(CONTENTS)


@quiet
@pytest.mark.parametrize("pack", [zipped, tarred])
def test_files_that_belong_together_are_read_together(pack, tmp_path):
    record = json.dumps({"id": 1, "text": "Ada left", "label": [[0, 3, "person"]]}).encode()
    for files in ({"a.txt": b"Ada left", "a.ann": b"T1\tperson 0 3\tAda"}, {"anna.jsonl": record, "ben.jsonl": record}):
        assert read(path := saved(tmp_path, pack(files))) == [ADA]
        assert texts("texts", path) == ["Ada left"]


def test_lines_of_an_archive_name_their_file_and_a_lone_table_stays_one(tmp_path):
    path = saved(tmp_path, zipped({"b.txt": "Oslo", "a.txt": "Ada"}))
    assert [example.extra["file"] for example in Texts([str(path)])] == [f"{path}/a.txt", f"{path}/b.txt"]
    for files, is_kept in (({"a.csv": "id,text\n1,Ada"}, True), (dict.fromkeys("ab", "id,text\n1,Ada"), False)):
        (source := Texts([str(saved(tmp_path, zipped(files)))])).check()
        assert (source.table is not None) == is_kept


@each_reader
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(gzip.compress(b"Ada")), "compressed twice"),
        (b"%PDF-1.7", "this is a PDF"),
        (b"\x28\xb5\x2f\xfd", "zstd"),
        (zipped({"[Content_Types].xml": ""}), "office document"),
        (tarred({"a": CONTENTS["conll"] * 99})[:1500], "cut off"),
    ],
    ids=["twice", "pdf", "zstd", "docx", "cut tar"],
)
def test_every_reader_refuses_alike(reader, content, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        texts(reader, saved(tmp_path, content))


def test_an_archive_within_an_archive_is_not_opened(tmp_path):
    path = saved(tmp_path, tarred({"a.zip": zipped(CONTENTS)}))
    for reader in ("labels", "texts"):
        with pytest.raises(InputError, match="within an archive"):
            texts(reader, path)
    with pytest.warns(InputWarning, match="within an archive"):
        assert texts("corpus", path) == []


@quiet
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("# id 1\nAda\tB-person\nleft\tO\n", ["Ada left"]),
        ("sentence,word,tag\n1,Ada,B-person\n1,left,O\n", ["Ada left"]),
        ("[Ada](a) left [Rome](b)\nRain\n[Bob](a) in [Oslo](b)\n", ["Ada left Rome", "Rain", "Bob in Oslo"]),
        (json.dumps([{"id": 1, "data": {"text": "Ada left"}}], indent=1), ["Ada left"]),
        (json.dumps([{"text": "Ada left"}], indent=1), ["Ada left"]),
        (json.dumps(["Ada left"], indent=1), ["[", ' "Ada left"', "]"]),
        ("Hello,Ada\nBye,Oslo\nThat is all\n", ["Hello,Ada", "Bye,Oslo", "That is all"]),
        ("Satz;Wort;Art\n1;Ada;B-person\n1;left;O\n", ["Ada left"]),
    ],
)
def test_a_pipe_to_tag_is_read_as_its_file_is(content, expected, tmp_path, pipe):
    assert texts("texts", saved(tmp_path, content)) == texts("texts", pipe(content.encode())) == expected


def test_a_pipe_that_only_begins_as_plain_text_is_pointed_out(pipe):
    with pytest.warns(InputWarning, match="later ones look labelled"):
        assert texts("texts", pipe(b"It rained\n[Ada](person) left\n")) == ["It rained", "[Ada](person) left"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(encoding, tmp_path):
    path = saved(tmp_path, "\ufeff[Zoë](person)".encode(encoding))
    assert [example.text for example in (*read(path), *read(path, encoding="cp1252"))] == ["Zoë", "Zoë"]
    assert read(saved(tmp_path, "[Zoë](person)".encode("utf-32")), encoding="utf-32")[0].text == "Zoë"
