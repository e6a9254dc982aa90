import gzip
import io
import json

import pytest

from hf_fewner.data.texts import open_texts, read_texts
from hf_fewner.modeling.errors import InputError, InputWarning


@pytest.fixture
def read(tmp_path):
    def read(content, name="input.txt", **how):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_texts(str(tmp_path / name), **how))

    return read


def texts(examples):
    return [example.text for example in examples]


@pytest.mark.parametrize(
    "lines",
    [
        ["Ada left.", "", "  Oslo\u2028and\x0cRome  "],
        ["[INFO] Ada left", "[WARN] Oslo"],
        ["{name} left Oslo", "so did Ada"],
        ['["Hello"] she said', "and left"],
        ["Hello, Ada", "Goodbye, Oslo"],
        ["Ada", "Oslo"],
        ["See [the docs](https://example.org).", "Or [these](./a.md)."],
        ["Call items[0](x) first.", "Then stop.", "Then go.", "Then stop."],
        ["Blood type O", "Ada left", "Oslo is cold"],
        ["The B-52 flew", "An I-95 crash"],
    ],
)
def test_plain_text_is_a_text_a_line(read, lines):
    assert texts(read("\r\n".join(lines))) == lines


def test_bom_gzip_and_encodings(read):
    assert texts(read(gzip.compress("\ufeffZoë\n".encode()), "a.txt.gz")) == ["Zoë"]
    assert texts(read("Zoë\n".encode("utf-16"), encoding="utf-16")) == ["Zoë"]
    with pytest.raises(InputError, match="--encoding"):
        read("Zoë\n".encode("cp1252"))


def test_from_text_overrides_the_look_of_a_file(read):
    assert texts(read('{"text": "Ada"}\n', "a.jsonl", format="text")) == ['{"text": "Ada"}']


@pytest.mark.parametrize("layout", [json.dumps, lambda records: "\n".join(map(json.dumps, records))])
def test_records_keep_their_fields(read, layout):
    records = [{"body": "Ada", "data": 1, "partial": "no"}, {"body": None}, {"body": 7}]
    examples = read(layout(records), text_column="body")
    assert texts(examples) == ["Ada", "", "7"]
    assert [example.extra for example in examples] == records


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        ('{"text": "a"}\n{"id": 1, "body": "b"}', None, r":2: .*\['id', 'body'\].*--text-column"),
        ('{"text": ["a"]}', None, "does not hold text"),
        ('{"text": "a"}\n3', None, ":2: the record is not an object"),
        ('{"text": "a", "body": "b"}', "body", "would replace"),
        ("Ada left.", "body", "plain text"),
    ],
)
def test_records_without_a_text_are_refused(read, content, column, message):
    with pytest.raises(InputError, match=message):
        read(content, text_column=column)


@pytest.mark.parametrize(
    "content",
    [
        "Ada B-person\nleft O\n",
        "[Ada](person) left\n",
        '{"tokens": ["Ada", "left"], "ner_tags": ["B-person", "O"]}',
        '[["Ada left", {"entities": [[0, 3, "person"]]}]]',
    ],
)
def test_a_labelled_file_gives_its_texts(read, content):
    with pytest.warns(InputWarning, match="read as a labelled file"):
        (example,) = read(content)
    assert (example.text, example.entities) == ("Ada left", ())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,body\n1,"Ada left, alas"\n2,Oslo is cold\n'),
        ("a.csv", "text,label\nAda left,positive\nOslo is cold,negative\n"),
        ("a.csv", "text\nAda left\nOslo is cold\n"),
        ("a.txt", "id;body\n1;Ada left\n2;Oslo is cold\n"),
        ("a.tsv", "1\tAda left\n2\tOslo is cold\n"),
        ("a.xlsx", b"PK\3\4\xff"),
        ("a.parquet", b"PAR1\x15\xff"),
    ],
)
def test_a_table_of_raw_text_is_refused(read, name, content):
    with pytest.raises(InputError, match="tables of raw text"):
        read(content, name)


def test_standard_input_is_recognised_like_a_file(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Ada B-x\nleft O\n")))
    with pytest.warns(InputWarning, match="<stdin> was read as a labelled file"):
        assert texts(open_texts(["-"])[0]) == ["Ada left"]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"id,body\n1,Ada left\n")))
    with pytest.raises(InputError, match="tables of raw text"):
        open_texts(["-"])


def test_texts_are_counted_unless_that_would_take_long(tmp_path):
    (short := tmp_path / "short.txt").write_text("Ada\n" * 3)
    (long := tmp_path / "long.txt").write_text("Ada\n" * 10_001)
    assert open_texts([str(short)] * 2)[1] == 6
    examples, total = open_texts([str(long)])
    assert (len(list(examples)), total) == (10_001, None)
