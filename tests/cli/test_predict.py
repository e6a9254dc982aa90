import json
from itertools import count, islice
from pathlib import Path

import pytest

from hf_fewner.cli.tagging import CHUNK_CHARACTERS, CHUNK_TEXTS, tag_examples
from hf_fewner.modeling.example import Example

pytestmark = pytest.mark.usefixtures("fake_tagger")


def records(jsonl):
    return [json.loads(line) for line in jsonl.splitlines()]


def mentions(result):
    return [[entity["text"] for entity in record["entities"]] for record in records(result.stdout)]


def test_a_text_becomes_a_native_record(fewner, fake_tagger):
    result = fewner("predict", "model", "--text", "😀 Ada", "--device", "cpu")
    entity = {"start": 2, "end": 5, "label": "person", "text": "Ada", "score": 0.9}
    assert (records(result.stdout), result.stderr) == ([{"text": "😀 Ada", "entities": [entity]}], "")
    assert fake_tagger.loads == [("model", "cpu")]


def test_sources_come_in_order(fewner):
    Path("a.txt").write_text("Ada\n\nOslo")
    result = fewner("predict", "model", "a.txt", "-", "--text", "Alan", stdin='{"text": "Ada in Oslo"}')
    assert mentions(result) == [["Alan"], ["Ada"], [], ["Oslo"], ["Ada", "Oslo"]]


def test_standard_input_is_the_default(fewner):
    assert mentions(fewner("predict", "model", stdin="Ada\nOslo\n")) == [["Ada"], ["Oslo"]]


@pytest.mark.parametrize(
    ("flags", "kept"), [(["--types", "person"], ["Ada", "Alan"]), (["--min-score", "0.8"], ["Ada", "Oslo"])]
)
def test_filters(fewner, flags, kept):
    assert mentions(fewner("predict", "model", "--text", "Ada, Alan, Oslo", *flags)) == [kept]


def test_an_unknown_type_lists_the_models(fewner):
    result = fewner("predict", "model", "--text", "Ada", "--types", "PER")
    assert result.exit_code == 2
    assert "['PER']" in result.stderr and "['city', 'person']" in result.stderr


def test_other_fields_stay_and_old_labels_go_with_one_warning(fewner):
    record = {"id": 7, "text": "Ada left", "entities": [{"start": 4, "end": 8, "label": "x"}], "partial": True}
    Path("a.jsonl").write_text(f"{json.dumps(record)}\n" * 2)
    result = fewner("predict", "model", "a.jsonl", "-o", "b.jsonl")
    first, _ = records(Path("b.jsonl").read_text())
    assert (list(first), first["entities"][0]["text"], result.stdout) == (["id", "text", "entities"], "Ada", "")
    assert result.stderr == "warning: a.jsonl:1: the input's own entities are replaced by predictions.\n"


def test_another_format(fewner):
    result = fewner("predict", "model", "--text", "Ada left.", "--to", "inline")
    assert result.stdout == "[Ada](person) left.\n"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["a.txt", "missing.txt"], "missing.txt"),
        (["a.txt", "broken.jsonl"], "broken.jsonl:301"),
        (["empty.txt"], "empty.txt:1: the file is empty"),
        (["a.txt", "-o", "./a.txt"], "both the input and the output"),
        (["a.txt", "-o", "link.txt"], "both the input and the output"),
        (["a.txt", "-o", "."], "is a folder"),
        (["a.txt", "-o", "a.txt/b.jsonl"], "not a folder"),
        (["a.txt", "-o", "b.xlsx"], "jsonl"),
        (["a.txt", "--to", "xml"], "jsonl"),
        (["a.txt", "--from", "xml"], "jsonl"),
        (["a.txt", "--types", ","], "names no type"),
        (["a.txt", "--min-score", "80"], "between 0 and 1"),
        (["a.txt", "--min-score", "nan"], "between 0 and 1"),
    ],
)
def test_mistakes_show_before_the_model_loads(fewner, fake_tagger, args, cause):
    Path("a.txt").write_text("Ada\n")
    Path("link.txt").hardlink_to("a.txt")
    Path("empty.txt").touch()
    Path("broken.jsonl").write_text('{"text": "Ada"}\n' * 300 + '{"text": ')
    result = fewner("predict", "model", *args)
    assert (result.exit_code, result.stdout, fake_tagger.loads, Path("a.txt").read_text()) == (2, "", [], "Ada\n")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("text", "size"), [("Ada", CHUNK_TEXTS), ("x" * (CHUNK_CHARACTERS // 2), 2)], ids=["short", "long"]
)
def test_an_endless_input_is_tagged_in_chunks(fake_tagger, text, size):
    predictions = islice(tag_examples(fake_tagger, (Example(text, origin=str(n)) for n in count())), size + 1)
    assert [prediction.example.origin for prediction in predictions] == list(map(str, range(size + 1)))
    assert list(map(len, fake_tagger.calls)) == [size, size]
