import gzip
import io
import json
import zipfile
from pathlib import Path
from typing import Any

import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_fewner.files import streams
from hf_fewner.formats.base import Format
from hf_fewner.formats.reader import collect_examples, read_examples
from hf_fewner.formats.registry import FORMATS
from hf_fewner.runtime.errors import InputError, InputWarning
from hf_fewner.runtime.example import Example
from tests.formats.samples import EXPECTED, GOOD, INPUTS, mentions, read, read_noting, refusal, saved

FILES = sorted(path for path in GOOD.iterdir() if path.is_file())
RECORD = {"text": "Ada left", "entities": [{"start": 0, "end": 3, "label": "person"}]}


def pipe(monkeypatch: pytest.MonkeyPatch, content: bytes) -> None:
    class Pipe(io.BytesIO):
        def seekable(self) -> bool:
            return False

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(Pipe(content)))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_each_sample_reads_from_its_content_alone(path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    examples, warning = read_noting(path)
    assert mentions(examples) == EXPECTED
    assert [example.text for example in examples] == [example.text for example in read(GOOD / "native.jsonl")]
    assert bool(warning) == ("rejected" in path.name)
    pipe(monkeypatch, gzip.compress(path.read_bytes()))
    assert read_noting("-")[0] == examples


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
@pytest.mark.parametrize("form", ["\ufeff{}", "\n\n{}\n\n\n"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_and_margins_change_nothing(path: Path, form: str, line_end: str, tmp_path: Path) -> None:
    text = form.format(path.read_text("utf-8-sig")).replace("\n", line_end)
    assert mentions(read_noting(saved(tmp_path, text))[0]) == EXPECTED


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("native.jsonl", "jsonl"),
        ("doccano-utf16-offsets.jsonl", "jsonl"),
        ("doccano-with-relations.jsonl", "doccano"),
        ("label-studio.json", "label-studio"),
        ("prodigy-with-a-rejected-row.jsonl", "prodigy"),
        ("spacy-pairs.json", "spacy"),
        ("gliner-inclusive-ends.json", "gliner"),
        ("tokens-and-tags.jsonl", "tokens"),
        ("iob2.conll", "conll"),
        ("bilou.tsv", "csv"),
        ("word-a-row.csv", "csv"),
        ("inline.txt", "inline"),
    ],
)
def test_a_format_can_be_named(name: str, format: str) -> None:
    assert mentions(read_noting(GOOD / name, format=format)[0]) == EXPECTED


def test_plain_text_is_read_only_on_request_and_then_as_unlabelled(tmp_path: Path) -> None:
    path = saved(tmp_path, "The text has a label\nIt rained all day.\n")
    assert "no labels were recognised" in refusal(path)
    assert [example.partial for example in read(path, format="text")] == [True, True]
    assert "Choose from" in refusal(path, format="xml")


def test_another_encoding_is_named_and_never_guessed(tmp_path: Path) -> None:
    assert mentions(read(INPUTS / "bad/utf16-without-a-mark.conll", encoding="utf-16-le")) == EXPECTED
    path = saved(tmp_path, ("a\tO\n" * 5000 + "Gödel\tB-person\n").encode("cp1252"))
    assert refusal(path).startswith(f"{path}:5001: the bytes here are not utf-8")
    assert mentions(read(path, encoding="cp1252")) == [[("Gödel", "person")]]
    assert "names no text encoding" in refusal(path, encoding="klingon")
    assert '`encoding="utf-16-le"`' in refusal(saved(tmp_path, "Ada\tO\n".encode("utf-16-le")))


def test_an_origin_is_the_line_on_which_the_example_starts() -> None:
    assert read(GOOD / "iob2.conll")[1].origin == f"{GOOD / 'iob2.conll'}:12"
    assert read(GOOD / "native-array.json")[1].origin == f"{GOOD / 'native-array.json'}:22"


def test_a_long_array_on_one_line_is_streamed(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("hf_fewner.files.json.MAX_RECORD_CHARACTERS", 1000)
    assert mentions(read(saved(tmp_path, json.dumps([RECORD] * 9000)))) == [[("Ada", "person")]] * 9000


def test_records_past_the_limits_are_refused(tmp_path: Path) -> None:
    for depth in (101, 100_000):
        line = '{"text": "a", "entities": [], "x": ' + "[" * depth + "]" * depth + "}"
        assert ":1: the record nests deeper than the limit of 100" in refusal(saved(tmp_path, line))
    filler = "a" * 2 * streams.MAX_RECORD_CHARACTERS
    for start in (json.dumps(RECORD) + '\n{"text": "', "[Ada](person) left\n"):
        assert ":2: the record is longer than the limit" in refusal(saved(tmp_path, start + filler))


def test_a_zip_is_read_file_by_file(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.write(GOOD / "iob2.conll", "a/train.conll")
        archive.write(GOOD / "inline.txt", "a/valid.txt")
        archive.writestr("__MACOSX/a/._train.conll", b"\xff")
        archive.writestr("README.md", "About these files")
    pipe(monkeypatch, path.read_bytes())
    for examples, warning in map(read_noting, (path, "-")):
        assert mentions(examples) == EXPECTED * 2
        assert "left out for their names: 1" in warning


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress((GOOD / "iob2.conll").read_bytes())[:-30], "damaged or cut off"),
        (b"PK\x03\x04 and no more", "damaged or cut off"),
        (b"PAR1\x15 and no more", "Parquet file cannot be read"),
        (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
        (b"\x78\x9c\x01", "doc.to_json()"),
        (json.dumps([RECORD])[:-1].encode(), "before its array is closed"),
        (b"[]", "empty"),
    ],
    ids=["gzip", "zip", "parquet", "xls", "docbin", "array", "empty"],
)
def test_a_file_that_cannot_be_read_says_why(content: bytes, cause: str, tmp_path: Path) -> None:
    assert cause in refusal(saved(tmp_path, content))


def test_a_wrong_path_says_so(tmp_path: Path) -> None:
    assert f"Did you mean {GOOD / 'native.jsonl'}?" in refusal(GOOD / "nativ.jsonl")
    assert "hf://datasets/owner/name" in refusal("owner/name")
    assert "no brat .ann files" in refusal(tmp_path)


KEYS = "text entities label labels spans tokens ner_tags ner tokenized_text data annotations result value start end"
KEYS += " answer id task predictions annotation_id ents taxonomy start_offset _view_id relations"
VALUES = st.recursive(
    st.sampled_from([None, True, -1, 0, 3, 1.5, "", "Ada left", "B-x", "accept"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=12,
)
CELLS = ["Ada", "O", "B-x", "x", "1", "#", '"', "text", "word", "tag", "[a](b)", "[1]", "start", "end", "?", "a|O"]
TEXTS = st.lists(st.sampled_from([*CELLS, *3 * ["\n", "\t", " ", ","]]), max_size=30).map("".join)


@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(TEXTS | st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=5).map(json.dumps))
@pytest.mark.filterwarnings("ignore::hf_fewner.runtime.errors.InputWarning")
def test_any_file_is_read_or_refused_by_name(tmp_path: Path, content: Any) -> None:
    path = saved(tmp_path, content)
    try:
        said = [example.origin for example in read_examples(path)]
    except InputError as error:
        said = [str(error)]
    assert said
    assert all(text.startswith(f"{path}:") for text in said)


@pytest.mark.parametrize(
    ("content", "places"),
    [
        (json.dumps([RECORD] * 2), ["1 record 1", "1 record 2"]),
        ("\n" + json.dumps({"annotations": [RECORD] * 2}, indent=1), ["2 record 1", "2 record 2"]),
        (f"[\n{json.dumps(RECORD)},\n{json.dumps(RECORD)}\n]", ["2", "3"]),
    ],
)
def test_records_that_share_a_line_are_counted(content, places, tmp_path):
    path = tmp_path / "export.json"
    path.write_text(content)
    assert [example.origin for example in read(path)] == [f"{path}:{place}" for place in places]


def test_a_mistake_in_a_one_line_export_names_its_record(tmp_path):
    path = tmp_path / "export.json"
    path.write_text(json.dumps([RECORD, RECORD, RECORD | {"text": "A"}]))
    with pytest.raises(InputError, match=r"export\.json:1 record 3: "):
        read(path)


@pytest.mark.parametrize("remark", ["// mine", "# mine", "```json"])
def test_a_line_of_comment_between_records_is_passed_over(remark, tmp_path):
    content = f"{remark}\n{json.dumps(RECORD)}\n{remark}\n"
    assert [example.text for example in read(saved(tmp_path, content, "a.jsonl"))] == [RECORD["text"]]


def test_an_array_holds_whatever_python_writes(tmp_path):
    extra = {"cut": "half \ud83d", "id": 2**64, "score": float("inf")}
    assert read(saved(tmp_path, json.dumps([RECORD | extra])))[0].extra == extra


def test_a_new_format_needs_only_its_line_in_the_table(tmp_path, monkeypatch):
    def read_shouts(stream, reading):
        return (Example(line.strip("!\n")) for _, line in stream.lines())

    shouts = Format(name="shouts", recognises=lambda head: head[0].startswith("!"), read=read_shouts)
    pairs = Format(name="pairs", matches=lambda record: "q" in record, parse=lambda record, _: Example(record["q"]))
    for format in (shouts, pairs):
        monkeypatch.setitem(FORMATS, format.name, format)
    assert read(saved(tmp_path, "!Ada\n")) == read(saved(tmp_path, [{"q": "Ada"}])) == [Example("Ada")]


TAGGED = {"tokens": ["Ada", "left"], "ner_tags": ["B-person", "O"]}
ADA = [("Ada", "person")]


def test_sources_texts_records_and_examples_mix() -> None:
    native = {"text": "Ada left", "entities": [{"start": 0, "end": 3, "entity_group": "person", "score": 0.9}]}
    pair = ("Ada left", {"entities": [(0, 3, "person")]})
    items = [GOOD / "iob2.conll", str(GOOD / "inline.txt"), "[Ada](person) left", native, TAGGED, pair, Example("No")]
    assert mentions(collect_examples(iter(items))) == [*EXPECTED, *EXPECTED, ADA, ADA, ADA, ADA, []]


@pytest.mark.parametrize("data", ["[Ada](person) left", TAGGED, pandas.DataFrame([TAGGED])], ids=type)
def test_one_item_needs_no_list(data: Any) -> None:
    assert mentions(collect_examples(data)) == [ADA]


@pytest.mark.parametrize("data", ["train", ["train.jsonl"], ["my data/train set.csv"], ["data/train"], ["a.conll03"]])
def test_a_missing_file_is_not_learned_as_a_sentence(data: Any) -> None:
    with pytest.raises(InputError, match="no such file"):
        collect_examples(data)


@pytest.mark.parametrize(
    "text", ["Thanks.", "It rained on 1/2/2024.", "yes and/or no", "下雨了。", "word " * 2000, "."]
)
def test_a_sentence_without_entities_is_not_a_file(text: str) -> None:
    assert collect_examples(["[Ada](person)", text])[1] == Example(text)


def test_a_mistake_names_its_item() -> None:
    with pytest.raises(InputError, match=r"examples:2: .*closing parenthesis"):
        collect_examples([TAGGED, "[Ada](person left"])
    with pytest.warns(InputWarning, match="never-labelled"):
        assert len(collect_examples([TAGGED, {"text": "Not yet"}])) == 1


@pytest.mark.parametrize("data", [[], None, 3, [3], b"Ada", {"tokens": [["Ada"]], "ner_tags": [["B-person"]]}])
def test_other_values_are_refused(data: Any) -> None:
    with pytest.raises(InputError):
        collect_examples(data)
