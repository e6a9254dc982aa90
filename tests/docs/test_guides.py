"""The code of the README and the guides, run as it is written. Only the slow tests get a real encoder."""

import csv
import json
import shutil
from itertools import product
from pathlib import Path

import pytest
from safetensors.torch import save_file
from typer.testing import CliRunner

import hf_fewner
from hf_fewner.cli.app import app
from hf_fewner.formats.reader import collect_examples
from hf_fewner.formats.writer import write_examples
from hf_fewner.hub.load import load_base
from hf_fewner.lineage import WEIGHTS, mark_lineage, weights_mark
from hf_fewner.recipes import distill
from tests.docs.pages import ROOT, blocks, commands, prose
from tests.tiny import EXAMPLES, MARKUP, TEXTS, spans

TICKETS = [f"{text[:-1]} {ending}." for text, ending in product(TEXTS, ("all day", "in May", "said we", "late", "was"))]

pytestmark = pytest.mark.filterwarnings("ignore::hf_fewner.InputWarning")


def follow(page):
    """Run the page's Python and its `fewner` commands in order. Gives the variables, and each command's output."""
    names, printed = {}, []
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        for arguments in commands(code) if language == "sh" else ():
            if arguments[0] != "serve":  # it never ends, and has tests of its own
                result = CliRunner().invoke(app, arguments, "\n".join(TEXTS), catch_exceptions=False)
                assert result.exit_code == 0, (arguments, result.stderr)
                printed.append(result.stdout)
    return names, printed


@pytest.fixture
def desk(tmp_path, monkeypatch, offline, learned, tiny_encoder):
    """A folder with the files that the guides name, and tiny stand-ins for the starter and the student."""
    monkeypatch.chdir(tmp_path)
    learned("described").save_pretrained("my-model")
    base = shutil.copytree("my-model", "model")
    monkeypatch.setattr("hf_fewner.recipes.base.default_base", lambda *_: base)
    monkeypatch.setattr(distill, "ENGLISH_STUDENT", str(tiny_encoder()))
    monkeypatch.setattr(distill, "_MOST_STEPS", 40)

    labelled = collect_examples([markup + ending for markup, ending in product(MARKUP, ("", " It rained."))])
    write_examples(labelled, Path("export.json"), format="label-studio")
    write_examples(EXAMPLES, Path("labelled.jsonl"))
    rows = [("id", "body"), *enumerate(TICKETS)]
    Path("tickets.csv").write_text("".join(f'{key},"{text}"\n' for key, text in rows))
    Path("tickets").mkdir()
    Path("tickets/all.txt").write_text("\n".join(TICKETS))


def write_files_of_the_quickstart():
    (labels,), (log, tagged) = (
        [code for language, code in blocks("docs/quickstart.md") if language == wanted] for wanted in ("text", "csv")
    )
    Path("labels.txt").write_text(labels)
    Path("log.csv").write_text(log)
    return tagged


@pytest.mark.slow
def test_the_readme_shows_real_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    names, _ = follow("README.md")
    shown = [[cell.strip() for cell in line.split("|")[1:-1]] for line in prose("README.md").splitlines()]
    rows = list(csv.reader(Path("tagged.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 5 and all(row in shown for row in rows)
    (sample,) = (code for language, code in blocks("README.md") if language == "text")
    assert set(sample.splitlines()) <= set(Path("examples/tickets.txt").read_text().splitlines())
    assert [entity["word"] for entity in names["ner"]("Marie Curie moved to Paris.")] == ["Marie Curie", "Paris"]


@pytest.mark.slow
def test_the_quickstart_shows_real_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tagged = write_files_of_the_quickstart()
    names, _ = follow("docs/quickstart.md")
    assert Path("tagged.csv").read_text() == tagged
    assert [entity["word"] for entity in names["entities"]] == ["gearbox", "leaking"]


def test_the_quickstart(desk):
    write_files_of_the_quickstart()
    follow("docs/quickstart.md")
    assert {"part", "fault", "action", "tool"} <= set(hf_fewner.load("tool-model").types)


def test_fitting(desk):
    names, _ = follow("docs/fitting.md")
    assert "dish" in names["ner"].types and "university" in names["nesting"].types


def test_saving_and_sharing(desk, as_starters):
    # The stand-in becomes a starter without an update, so that a compact folder can name its encoder.
    ner, starter = hf_fewner.load("model"), as_starters(Path("encoder").resolve()) / "starter"
    for part in (ner.model.encoder, ner.tokenizer):
        part.save_pretrained("encoder")
    starter.mkdir(parents=True)
    save_file({}, starter / WEIGHTS)
    mark_lineage(ner.config, weights_mark("starter"))
    ner.save_pretrained("model")

    names, _ = follow("docs/hub.md")
    assert hf_fewner.load("small-model")(TEXTS) == names["ner"](TEXTS)
    assert spans(names["stock"](TEXTS)) == spans(names["ner"](TEXTS))
    assert len(hf_fewner.load("saved-model").examples) == len(EXAMPLES)


def test_coming_from_gliner(desk):
    exec(blocks("docs/switching.md")[0][1], names := {})
    assert "ship" in names["ner"].types


def test_unlabelled_text(desk):
    shutil.copytree("tickets", "documents")
    write_examples(collect_examples(["Nobody came at all."]), Path("test.jsonl"))
    follow("docs/corpora.md")
    assert all(example.extra["source"] for example in collect_examples(Path("explored.jsonl")))


def test_checking(desk):
    shutil.copyfile("labelled.jsonl", "test.jsonl")
    shutil.copyfile("export.json", "labelled.jsonl")
    follow("docs/checking.md")
    assert hf_fewner.load("checked-model").model.config.scores["folds"]["gold"] == 20


def test_rules_and_edits(desk):
    Path("products.txt").write_text("Aero 500\n")
    names, _ = follow("docs/rules.md")
    by_rule = [entity["word"] for entity in names["found"] if entity["source"] == "rule"]
    assert by_rule == ["ada@example.org", "ORD-1207", "Aero 500"]
    assert set(names["ner"].types) == set(hf_fewner.load("shop-model").types) == {"town", "person", "order", "email"}


def test_redacting(desk):
    names, _ = follow("docs/redacting.md")
    assert "<email 1>" in names["hidden"] and "Ada" not in names["hidden"]
    assert "<person 1>" in Path("shareable.csv").read_text() and "Kurt" not in Path("shareable.csv").read_text()


def test_labelling(desk):
    follow("docs/labelling.md")
    assert len(json.loads(Path("next.json").read_bytes())) == 20


def test_making_it_faster(desk, monkeypatch):
    monkeypatch.setattr("hf_fewner.onnx.export.load_base", lambda _: load_base("model"))
    follow("docs/speed.md")
    header, *rows = csv.reader(Path("tagged.csv").read_text().splitlines())
    assert header == ["id", "body", "city", "person"] and any(row[2] for row in rows)
    assert hf_fewner.load("student-int8").types == ["city", "person"]
