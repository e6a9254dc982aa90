"""Entities whose type is not settled."""

from dataclasses import replace

import pytest

from hf_fewner.evaluation.scores import judgeable
from hf_fewner.formats.reader import read_examples
from hf_fewner.formats.tags import tags_from_example
from hf_fewner.formats.writer import write_examples
from hf_fewner.runtime.errors import InputError, InputWarning
from hf_fewner.runtime.example import Entity, Example, Undecided, keep_types
from hf_fewner.teaching.editing import with_type_renamed

EXAMPLE = Example("Ada saw Paris", (Entity(0, 3, "person"),), undecided=(Undecided(8, 13, ("person", "city")),))


def test_the_native_format_keeps_them(tmp_path):
    examples = [EXAMPLE, replace(EXAMPLE, undecided=(Undecided(8, 13),))]
    write_examples(examples, tmp_path / "out.jsonl")
    assert list(read_examples(tmp_path / "out.jsonl")) == examples
    assert EXAMPLE.to_record()["undecided"] == [{"start": 8, "end": 13, "labels": ["city", "person"]}]


def test_other_formats_and_scores_take_them_for_unknown(tmp_path):
    assert tags_from_example(EXAMPLE)[1] == ["B-person", "O", "?"]
    assert judgeable(EXAMPLE, [Entity(4, 7, "city"), Entity(8, 13, "city")]) == {Entity(4, 7, "city")}
    with pytest.warns(InputWarning, match="unlabelled stretches"):
        write_examples([EXAMPLE], tmp_path / "out.txt")


@pytest.mark.parametrize(
    "value", [True, [[8, 13]], [{"start": 8, "end": 13, "labels": "city"}], [{"start": 8, "end": 99, "labels": []}]]
)
def test_a_malformed_one_is_refused(value):
    with pytest.raises(InputError, match="undecided"):
        Example.from_record(EXAMPLE.to_record() | {"undecided": value})


@pytest.mark.parametrize(
    ("labels", "undecided", "unknown"),
    [(("city", "person"), 1, 0), (("city", "film"), 0, 1), ((), 0, 1), (("film", "song"), 0, 0)],
)
def test_one_that_may_be_of_a_dropped_type_becomes_unknown(labels, undecided, unknown):
    (kept,) = keep_types([replace(EXAMPLE, undecided=(Undecided(8, 13, labels),))], ["city", "person"])
    assert (len(kept.undecided), len(kept.unknown)) == (undecided, unknown)


@pytest.mark.parametrize("labels", [(), ("person", "city")])
def test_so_it_does_when_a_model_drops_the_type(labels):
    dropped = with_type_renamed(replace(EXAMPLE, undecided=(Undecided(8, 13, labels),)), "person", None)
    assert dropped == Example(EXAMPLE.text, unknown=((8, 13),))
