"""Where only texts are wanted, a labelling tool's file gives those that nobody labelled too."""

import json
import zipfile

import pytest

from hf_fewner.corpus.reader import Corpus
from hf_fewner.formats.texts import Texts, bare_texts
from hf_fewner.runtime.errors import InputWarning
from tests.formats.samples import saved
from tests.formats.test_reader import pipe

pytestmark = pytest.mark.filterwarnings("ignore::hf_fewner.runtime.errors.InputWarning")

TEXTS = ["Ada left", "Bob came"]


def task(text, mention):
    value = {"start": 0, "end": 3, "text": mention, "labels": ["person"]}
    return {"data": {"text": text}, "annotations": [{"result": [{"value": value}]}]}


def texts(source, **how):
    return [example.text for example in Texts([str(source)], **how)]


@pytest.mark.parametrize(
    "content",
    [
        [task("Ada left", "Ada"), {"data": {"text": "Bob came"}, "annotations": []}],
        [task("Ada left", "Eve"), {"data": {"text": "Bob came"}, "annotations": [{"was_cancelled": True}]}],
        [{"data": {"text": text}} for text in TEXTS],
        {"data": [{"text": text} for text in TEXTS]},
        {"data": [{"text": text, "notes": "x" * 200_000} for text in TEXTS]},
        [{"tokens": text.split()} for text in TEXTS],
    ],
    ids=["open", "cancelled", "to import", "wrapped", "wrapped and long", "tokens"],
)
def test_every_text_is_tagged_excluded_and_indexed(content, tmp_path):
    path = saved(tmp_path, json.dumps(content), "a.json")
    assert texts(path) == bare_texts(path, "utf-8", None) == TEXTS
    assert [document.text for document in Corpus(path).documents()] == TEXTS


def test_unlabelled_files_may_come_from_any_iterable_and_stand_among_examples(tmp_path):
    path = saved(tmp_path, "Ada left\nBob came\n", "test.txt")
    assert bare_texts(tmp_path.glob("*.txt"), "utf-8", None) == bare_texts({path}, "utf-8", None) == TEXTS
    mixed = iter(["[Eve](person) ran", path, {"text": "It rained", "entities": []}])
    assert bare_texts(mixed, "utf-8", None) == ["Eve ran", *TEXTS, "It rained"]
    assert bare_texts(tmp_path.glob("*.csv"), "utf-8", None) == []


def test_a_named_format_gives_its_unanswered_tasks(tmp_path):
    path = saved(tmp_path, [{"text": "Ada left", "answer": "reject"}, {"text": "Bob came", "_input_hash": 1}])
    assert texts(path, format="prodigy") == texts(path, format="label-studio") == TEXTS


def test_brat_texts_need_no_annotations(tmp_path):
    for name, content in {"1.txt": "Ada left", "1.ann": "T1\tperson 0 3\tAda", "2.txt": "Bob came\n"}.items():
        saved(tmp_path, content, name)
    assert texts(tmp_path) == TEXTS


def test_a_doccano_zip_gives_its_unknown_texts(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("anna.jsonl", json.dumps({"id": 1, "data": "Ada left", "label": [[0, 3, "person"]]}))
        archive.writestr("unknown.jsonl", json.dumps({"id": 2, "data": "Bob came", "label": []}))
    assert texts(path) == TEXTS


SOME = ["Ada Lovelace left Oslo", "No one came", "It rained", "It snowed"]
PLAIN = "\n".join(SOME[1:])


@pytest.mark.parametrize(
    "content",
    [
        f"<person>Ada Lovelace</person> left <city>Oslo</city>\n{PLAIN}",
        f"[Ada Lovelace](person) left [Oslo](city)\n{PLAIN}",
        "Ada|B-person Lovelace|I-person left|O Oslo|O\n" + PLAIN.replace(" ", "|O ").replace("\n", "|O\n") + "|O",
        repr([(text, {"entities": [(0, 2, "x")]}) for text in SOME]),
    ],
    ids=["tags", "few marks", "word|tag", "literals"],
)
def test_whatever_fit_would_read_is_excluded(content, tmp_path, monkeypatch):
    pipe(monkeypatch, content.encode())
    for source in (saved(tmp_path, content, "test.txt"), tmp_path, "-"):
        assert set(SOME) <= set(bare_texts(source, "utf-8", None))


def test_words_lose_their_tags_and_xml_stays_with_a_warning(tmp_path):
    assert texts(saved(tmp_path, "Ada|B-person left|O\nBob|B-person came|O\n")) == TEXTS
    with pytest.warns(InputWarning, match='format="tags"'):
        assert texts(saved(tmp_path, "<person>Ada</person> left\n")) == ["<person>Ada</person> left"]


def test_a_marked_up_table_joins_a_corpus_without_its_marks(tmp_path):
    path = saved(tmp_path, "text\n[Ada](person) left [Oslo](city)\n[Bob](person) saw [Rome](city)\n", "a.csv")
    assert [document.text for document in Corpus(path).documents()] == ["Ada left Oslo", "Bob saw Rome"]


@pytest.mark.parametrize(
    ("name", "content", "count"),
    [
        ("a.csv", 'id,text\n1,Ada left\n2,"See\n## intent:greet\n- hi"\n', 2),
        ("a.txt", "## lookup: customers\nAda left\n", 2),
        ("a.txt", "Add this:\nnlu:\nand go on.\n", 3),
    ],
)
def test_one_line_makes_no_rasa_file(name, content, count, tmp_path):
    assert len(texts(saved(tmp_path, content, name))) == count
