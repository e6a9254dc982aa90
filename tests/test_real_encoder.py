"""The whole job with a pretrained encoder, which is downloaded."""

from functools import partial
from pathlib import Path

import pytest

import hf_fewner

pytestmark = pytest.mark.slow

EXAMPLES = [
    "[Ada Lovelace](person) was born in [London](city).",
    "[Alan Turing](person) studied in [Cambridge](city).",
    "The train from [Oslo](city) was late, said [Grace Hopper](person).",
    "[Kurt Gödel](person) moved to [Princeton](city) in March.",
    "We met [Emmy Noether](person) in [Göttingen](city).",
]


def found_by(ner, text):
    return [(entity["word"], entity["entity_group"]) for entity in ner(text)]


def test_five_sentences_teach_the_default_base_to_find_new_names(tmp_path: Path):
    hf_fewner.fit(EXAMPLES).save_pretrained(tmp_path / "model")
    ner = hf_fewner.load(tmp_path / "model")
    found = partial(found_by, ner)
    assert found("Marie Curie moved to Paris.") == [("Marie Curie", "person"), ("Paris", "city")]
    assert found("marie curie moved to paris.") == [("marie curie", "person"), ("paris", "city")]
    assert found("It rained all day.") == []
    assert found("Niels Bohr lived in Copenhagen. " * 60) == [("Niels Bohr", "person"), ("Copenhagen", "city")] * 60


def test_the_starter_learns_types_from_their_names_and_from_one_example():
    ner = hf_fewner.fit(describe=["scientist", "city"])
    text = "Marie Curie left Warsaw for the Sorbonne and won the Nobel Prize."
    assert {("Marie Curie", "scientist"), ("Warsaw", "city")} <= set(found_by(ner, text))
    assert "Nobel Prize" not in dict(found_by(ner, text))

    ner.add_examples(["[Ada Lovelace](scientist) never got the [Copley Medal](T1)."])
    assert {("Marie Curie", "scientist"), ("Warsaw", "city"), ("Nobel Prize", "T1")} <= set(found_by(ner, text))
