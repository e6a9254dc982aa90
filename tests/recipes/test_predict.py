import gzip
import json
import re
from pathlib import Path

import pytest

from hf_fewner.formats.reader import read_examples
from hf_fewner.recipes.predict import predict_files
from hf_fewner.runtime.errors import InputError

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
    assert "'PER'" in result.stderr and "['city', 'person']" in result.stderr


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
        (["a.txt", "-o", "b.xls"], "xlsx"),
        (["a.txt", "--to", "parquet"], "--output tagged.parquet"),
        (["a.txt", "--resume"], "Name it with --output"),
        (["a.txt", "--shard", "4/4"], "0/4 to 3/4"),
        (["a.txt", "--shard", "1"], "0/4 to 3/4"),
        (["a.txt", "--on-error", "ignore"], "'stop', 'skip'"),
        ([".", "-o", "a.txt"], "both the input and the output"),
        (["broken.jsonl", "--text-column", "body", "--on-error", "skip"], "only ['text']"),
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


def test_shards_part_the_texts_of_all_sources(fewner):
    Path("a.txt").write_text("1\n2\n3\n")
    Path("b.csv").write_text("text\n4\n5\n6\n")
    results = [fewner("predict", "model", "--text", "0", "a.txt", "b.csv", "--shard", f"{n}/3") for n in range(3)]
    assert ["".join(record["text"] for record in records(result.stdout)) for result in results] == ["036", "14", "25"]


def test_a_folder_is_its_files_in_order_and_lines_name_their_file(fewner):
    files = {"part-10.txt": "Oslo", "part-2.txt": "x\nAda", "sub/a.csv": "text\nAlan", "empty.txt": ""}
    for name, text in (files | dict.fromkeys([".git/a.txt", "_SUCCESS", "README.md", "scan.png"], "Ada")).items():
        Path("in", name).parent.mkdir(exist_ok=True)
        Path("in", name).write_text(text)
    result = fewner("predict", "model", "in")
    assert mentions(result) == [[], ["Ada"], ["Oslo"], ["Alan"]]
    assert (records(result.stdout)[1]["file"], records(result.stdout)[1]["line"]) == (str(Path("in/part-2.txt")), 2)
    assert "left out for their names: 2" in result.stderr


GOOD = b'{"text": "Ada"}\n'


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.jsonl", b'{"text": "cut\n' + GOOD + b'{"text":\n' + GOOD + b'{"text": "Ad', [1, 3, 5]),
        ("a.jsonl", GOOD + b'{"id": 1}\n[INFO] x\noops\n7\n{"text": []}\n{"text": "\xff"}\n' + GOOD, range(2, 8)),
        ("a.jsonl", GOOD + b'{\n  "text": "a",,\n  "id": "b"\n}\n' + GOOD, [2]),
        ("a.csv", b'id,text\n1,"open\n2,Ada\n3,"a"b\n4,\xff\n5,"Ada"\n', [2, 4, 5]),
        ("a.txt", b"Ada\n\xff\nAda", [2]),
    ],
)
def test_bad_records_stop_the_run_or_are_skipped_by_line(fewner, name, content, lines):
    Path(name).write_bytes(content)
    assert fewner("predict", "model", name).exit_code == 2
    result = fewner("predict", "model", name, "--on-error", "skip")
    assert (result.exit_code, mentions(result)) == (0, [["Ada"], ["Ada"]])
    assert list(map(int, re.findall(rf"skipped {name}:(\d+):", result.stderr))) == list(lines)
    assert f"skipped in all: {len(lines)}." in result.stderr


def test_skipping_does_not_hide_a_wrong_column_or_a_cut_file(fewner):
    result = fewner("predict", "model", "--text-column", "body", "--on-error", "skip", stdin=GOOD * 3)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    Path("a.jsonl.gz").write_bytes(gzip.compress(GOOD * 20_000)[:-20])
    result = fewner("predict", "model", "a.jsonl.gz", "--on-error", "skip")
    assert result.exit_code == 2 and "cut off" in result.stderr


@pytest.mark.parametrize(
    "labels",
    [
        {"label": [[4, 8, "x"]]},
        {"spans": [{"start": 4, "end": 8, "label": "x"}], "answer": "accept"},
        {"ner": [{"start": 4, "end": 8, "labels": ["x"]}], "annotation_id": 1},
    ],
)
def test_a_tools_labels_are_replaced_too(fewner, labels):
    result = fewner("predict", "model", stdin=json.dumps({"id": 7, "text": "Ada left", **labels}))
    assert list(records(result.stdout)[0]) == ["id", "text", "entities"]
    assert "own entities are replaced" in result.stderr


def test_a_column_named_like_a_field_of_the_record_is_kept_apart(fewner):
    Path("a.csv").write_text("text,partial,unknown,input_unknown\nAda left,no,1,2\nOslo,yes,3,4\n")
    assert fewner("predict", "model", "a.csv", "-o", "b.jsonl").stderr.count("is written as 'input_") == 2
    first, _ = read_examples("b.jsonl")
    assert (first.partial, first.unknown) == (False, ())
    assert first.extra == {"input_partial": "no", "input_input_unknown": "1", "input_unknown": "2"}


def test_python_tags_paths_into_a_table(tmp_path, fake_tagger):
    (tmp_path / "a.csv").write_text("id,body\n1,Ada met Alan in Oslo\n2,Oslo\n3,Ada\n")
    options = {"types": "person", "min_score": 0.5, "shard": "0/2", "prefix": "ner_", "text_column": "body"}
    for files in (tmp_path / "a.csv", str(tmp_path / "a.csv"), tmp_path.glob("*.csv")):
        predict_files(Path("model"), files, output=str(tmp_path / "b.out"), to="csv", **options)
        assert (tmp_path / "b.out").read_text() == "id,body,ner_person\n1,Ada met Alan in Oslo,Ada\n3,Ada,Ada\n"
    predict_files("model", text="Ada left.", output=tmp_path / "c.jsonl")
    assert [example.entities for example in read_examples(tmp_path / "c.jsonl")] == [((0, 3, "person"),)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text": []}, "no text to tag"),
        ({"shard": "4/4"}, '`shard="4/4"`'),
        ({"min_score": 80}, "`min_score=80`"),
        ({"on_error": "ignore"}, '"stop" or "skip"'),
        ({"resume": True}, "`resume=True`"),
        ({"to": "parquet"}, '`output="tagged.parquet"`'),
        ({"types": []}, "names no type"),
        ({"output": "b.jsonl", "show": print}, "would not be written"),
    ],
)
def test_python_is_told_of_its_keywords_before_the_model_loads(fake_tagger, options, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        predict_files("model", **{"text": "Ada", "output": None, **options})
    assert fake_tagger.loads == []


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["predict", "model", "Ada left Oslo"], "--text"),
        (["predict", "a.txt", "model"], "before any files"),
        (["redact", "model.zip", "a.txt"], "Unzip it"),
        (["train", "a.txt"], "fewner fit"),
    ],
)
def test_a_newcomers_slip_gets_its_remedy(fewner, arguments, advice):
    for name in ("a.txt", "model.zip"):
        Path(name).write_text("Ada")
    result = fewner(*arguments)
    assert (result.exit_code, advice in result.stderr) == (2, True)
