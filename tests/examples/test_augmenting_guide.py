"""GPDA's steps in the Python reference, run as they are written."""

from pathlib import Path

import pytest

import hf_fewner
from tests.docs.pages import blocks
from tests.tiny import EXAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::hf_fewner.InputWarning")


def test_the_steps_in_python(model_folder, tmp_path, monkeypatch, offline):
    monkeypatch.chdir(tmp_path)
    hf_fewner.write_examples(EXAMPLES[:4], Path("train.conll"))
    hf_fewner.write_examples(EXAMPLES[4:], Path("test.conll"))
    Path("first-model").symlink_to(model_folder)
    Path("documents").mkdir()
    Path("documents/a.txt").write_text("The ferry to London leaves at noon.\n")
    exec(next(code for _, code in blocks("docs/python.md") if "hf_fewner.propagate(" in code), {})
    explored, *copies = hf_fewner.read_examples("augmented.jsonl")
    assert (13, 19, "city") in explored.entities and not explored.partial
    assert copies and all(copy.extra["replaced"] for copy in copies)
