import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_fewner.formats.base import Prediction
from hf_fewner.formats.reader import read_examples
from hf_fewner.formats.registry import WRITE_FORMATS
from hf_fewner.formats.writer import write_examples
from hf_fewner.runtime.errors import InputError, InputWarning
from hf_fewner.runtime.example import Entity, Example, ScoredEntity, without_overlaps
from tests.formats.samples import EXPECTED, GOOD, mentions, read, read_noting

ADA = Entity(2, 5, "person")
PREDICTION = Prediction.of(Example("😀 Ada left", extra={"id": 7}), [ScoredEntity(*ADA, 0.75)])
NESTED = Example("New York Times", (Entity(0, 8, "city"), Entity(0, 14, "paper"), Entity(4, 14, "x")))

AWKWARD = ["#", "#oslo", "None", "NaN", "007", '"', "O", "B-x", "?", "[", "]", "(a)", "\\", ",", "{", "😀", "北", "|"]
WORDS = st.sampled_from(AWKWARD) | st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=4)
LABELS = st.sampled_from(["person", "creative work", "a-b.c", "B-x", "O", "1", "C#", "人名", "a (b)", "/x"])


@st.composite
def examples(draw: st.DrawFn, gaps: tuple[str, ...] = (" ",)) -> Example:
    text, spans = "", []
    for word in draw(st.lists(WORDS, min_size=1, max_size=6)):
        text += draw(st.sampled_from(gaps)) if text else ""
        spans.append((len(text), len(text + word)))
        text += word
    index = st.integers(0, len(spans) - 1)
    picks = draw(st.lists(st.tuples(index, index, LABELS), max_size=3))
    entities = tuple(Entity(spans[min(a, b)][0], spans[max(a, b)][1], label) for a, b, label in picks)
    return Example(text, entities, tuple(spans))


@pytest.mark.filterwarnings("ignore::hf_fewner.runtime.errors.InputWarning")
@pytest.mark.parametrize("format", WRITE_FORMATS)
@settings(
    max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
)
@given(data=st.data())
def test_writing_and_reading_back_keeps_examples(format: str, tmp_path: Path, data: st.DataObject) -> None:
    gaps = (" ",) if format in ("conll", "inline") else (" ", "  ", "\n", "\r\n", "\t", "\u2028")
    given = data.draw(st.lists(examples(gaps), min_size=1, max_size=3))
    if format in ("conll", "tokens", "inline"):
        given = [replace(example, entities=without_overlaps(example.entities)) for example in given]
    if format == "doccano":  # which has no mark for a text that was seen and has no entities
        given = [example for example in given if example.entities] or [Example("a", (Entity(0, 1, "x"),))]
    write_examples(given, tmp_path / "out", format=format)
    is_recognisable = format != "inline" or any(example.entities for example in given)
    back, _ = read_noting(tmp_path / "out", format=None if is_recognisable else format)
    if format == "conll":  # it keeps words, and not the spaces between them
        assert list(map(words_and_entities, back)) == list(map(words_and_entities, given))
    else:
        assert [(one.text, one.entities) for one in back] == [(one.text, one.entities) for one in given]


def words_and_entities(example: Example) -> tuple[list[str], list[tuple[int, int, str]]]:
    starts, ends = zip(*example.word_offsets or (), strict=True)
    words = [example.text[start:end] for start, end in zip(starts, ends, strict=True)]
    return words, [(starts.index(start), ends.index(end), label) for start, end, label in example.entities]


def test_native_jsonl_keeps_everything(tmp_path: Path) -> None:
    example = Example("a b \ud83d", (Entity(0, 1, "x"),), ((0, 1), (2, 3)), ((2, 3),), True, ("x",), {"id": [1]})
    assert write_examples([example, NESTED], tmp_path / "out.jsonl") == 2
    back = read(tmp_path / "out.jsonl")
    assert back == [example, NESTED]
    assert back[0].extra == {"id": [1]}


def test_a_prediction_has_texts_and_scores_and_is_training_data(tmp_path: Path) -> None:
    write_examples([PREDICTION], path := tmp_path / "out.jsonl")
    entity = {"start": 2, "end": 5, "label": "person", "text": "Ada", "score": 0.75}
    assert json.loads(path.read_text("utf-8")) == {"id": 7, "text": "😀 Ada left", "entities": [entity]}
    assert read(path) == [PREDICTION.example]


def test_label_studio_gets_pre_annotations_in_code_points(tmp_path: Path) -> None:
    write_examples([PREDICTION], path := tmp_path / "out.json", format="label-studio")
    (task,) = json.loads(path.read_text("utf-8"))
    assert task.keys() == {"data", "predictions"}
    (result,) = task["predictions"][0]["result"]
    assert result["value"] == {"start": 2, "end": 5, "text": "Ada", "labels": ["person"]}
    assert (result["score"], result["from_name"], result["to_name"]) == (0.75, "label", "text")


def test_doccano_gets_utf16_units(capsys: pytest.CaptureFixture[str]) -> None:
    write_examples([PREDICTION.example], None, format="doccano")
    assert json.loads(capsys.readouterr().out) == {"id": 7, "text": "😀 Ada left", "label": [[3, 6, "person"]]}


@pytest.mark.parametrize(
    ("format", "item", "dropped"),
    [
        ("conll", NESTED, "overlapping entities dropped for longer ones: 2"),
        ("tokens", NESTED, "overlapping entities dropped for longer ones: 2"),
        ("inline", NESTED, "entities that cross another dropped: 1"),
        ("conll", Example("Hi, Ada"), "spacing is lost: 1"),
        ("conll", PREDICTION, "scores were dropped: 1; texts whose other fields were dropped: 1"),
        ("conll", Example(" "), "empty texts dropped: 1"),
        ("inline", Example("a\nb"), "line breaks became spaces: 1"),
        ("doccano", Example("a", partial=True), "unlabelled stretches"),
    ],
)
def test_a_format_says_what_it_dropped(format: str, item: Example, dropped: str, tmp_path: Path) -> None:
    with pytest.warns(InputWarning, match=dropped):
        write_examples([item], tmp_path / "out", format=format)


@pytest.mark.parametrize(
    ("name", "start"), [("a.conll", b"Ada\t"), ("a.txt", b"[Ada"), ("a.json", b"[\n{"), ("a.jsonl.gz", b"\x1f\x8b")]
)
def test_the_suffix_implies_the_format(name: str, start: bytes, tmp_path: Path) -> None:
    write_examples(read(GOOD / "iob2.conll"), path := tmp_path / "new" / name)
    assert path.read_bytes().startswith(start)
    assert mentions(read(path)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.xlsx", None), ("a.jsonl", "brat"), (".", None), ("a.jsonl.zst", None), ("a.zip", "jsonl"), ("a", "json")],
)
def test_what_cannot_be_written_is_refused(name: str, format: str | None, tmp_path: Path) -> None:
    with pytest.raises(InputError):
        write_examples([NESTED], tmp_path / name, format=format)
    assert not list(tmp_path.iterdir())


def test_an_interruption_leaves_the_earlier_file(tmp_path: Path) -> None:
    def interrupted() -> Iterator[Example]:
        yield NESTED
        raise KeyboardInterrupt

    (path := tmp_path / "out.jsonl").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_examples(interrupted(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("format", ["tokens", "doccano"])
def test_a_field_with_one_of_the_formats_names_is_kept_under_another(format, tmp_path):
    example = Example("Ada left", (Entity(0, 3, "person"),), extra={"label": "spam", "input_label": 1})
    with pytest.warns(InputWarning, match="'label' is written as 'input_input_label'"):
        write_examples([example], tmp_path / "out.jsonl", format=format)
    (again,) = read_examples(tmp_path / "out.jsonl")
    assert (again.entities, again.extra) == (example.entities, {"input_input_label": "spam", "input_label": 1})
