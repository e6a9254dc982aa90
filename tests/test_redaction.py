"""Placeholders in texts, tables and files."""

import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import hf_fewner
from hf_fewner.lineage import mark_lineage, weights_mark
from hf_fewner.onnx.export import export_model
from hf_fewner.redaction import Redaction, _merged
from hf_fewner.runtime.example import Entity, parse_markup
from tests.tiny import TEXTS

TEXT, HIDDEN = TEXTS[3], "<person 1> moved to <city 1> in May."


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("[Ada](p) wrote to [Bob](p), and [ADA](p) to [Oslo](c)", "<p 1> wrote to <p 2>, and <p 1> to <c 1>"),
        ("[Berg](p) is [Ivo\nBerg](p) is [Ivo Berg](p)", "<p 1> is <p 1> is <p 1>"),
        ("[Ivo Berg](p), [Eva Berg](p), [Berg](p)", "<p 1>, <p 2>, <p 3>"),
    ],
)
def test_a_string_keeps_its_number(markup, expected):
    example = parse_markup(markup)
    assert Redaction(example.text, example.entities).text == expected


def test_overlaps_become_one():
    assert _merged([Entity(4, 9, "b"), Entity(0, 6, "a"), Entity(1, 2, "c"), Entity(9, 11, "d")]) == [
        (0, 9, "a"),
        (9, 11, "d"),
    ]


def test_texts_lists_and_series(learned):
    ner = learned()
    assert ner.redact(TEXT) == HIDDEN and ner.redact([TEXT, ""]) == [HIDDEN, ""]
    assert ner.redact(TEXT, types=["city"]) == "Kurt moved to <city 1> in May."
    column = ner.redact(pd.Series([TEXT, None, TEXT], index=[7, 7, 3], dtype="category"))
    assert list(column.index) == [7, 7, 3] and column.fillna("").tolist() == [HIDDEN, "", HIDDEN]


def test_what_is_found_once_is_hidden_everywhere(learned):
    ner = learned()
    ner.add_rules(patterns={"agent": r"(?<=agent )\w+"})
    assert ner.redact("Zorn is agent Zorn, not Zornig.", types=["agent"]) == "<agent 1> is agent <agent 1>, not Zornig."


def test_doubtful_words_are_hidden_too(learned, monkeypatch):
    monkeypatch.setattr("hf_fewner.runtime.tagger.Reading.entities", lambda self, nested: [[] for _ in self.texts])
    assert learned().redact(TEXT) == HIDDEN


def test_a_number_beside_a_doubtful_word_goes_with_it(learned, monkeypatch):
    monkeypatch.setattr("hf_fewner.runtime.tagger.Reading.entities", lambda self, nested: [[] for _ in self.texts])
    monkeypatch.setattr("hf_fewner.runtime.tagger.Reading.likelihood", lambda self, name: np.eye(6)[1] / 5)
    assert learned().redact("At Elmweg 7a by 9 pm", types=["city"]) == "At <city 1> by 9 pm"
    assert learned().redact("At Elmweg 7a by 9 pm", types=["city"], min_score=0.3) == "At Elmweg 7a by 9 pm"


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "json", "csv", "xlsx", "parquet"])
@pytest.mark.parametrize("source", ["in.xlsx", "in.jsonl"])
def test_no_output_holds_what_the_text_hides(fewner, model_folder, source, suffix):
    book = openpyxl.Workbook()
    for row in [("id", "body", "copy", "sender"), (7, TEXT, TEXT, "from Kurt")]:
        book.active.append(row)
    book.active["A2"].comment = openpyxl.comments.Comment(TEXT, "")
    book.save("in.xlsx")
    spans = [{"start": 0, "end": 4, "label": "person", "text": "Kurt"}]
    Path("in.jsonl").write_text(json.dumps({"id": 7, "body": TEXT, "copy": [TEXT], "entities": spans}))
    result = fewner("redact", model_folder, source, "--text-column", "body", "-o", output := Path(f"out.{suffix}"))
    assert result.exit_code == 0, result.stderr
    if suffix == "xlsx":
        with zipfile.ZipFile(output) as archive:
            content = b"".join(map(archive.read, archive.namelist())).decode().replace("&lt;", "<").replace("&gt;", ">")
    else:
        content = pd.read_parquet(output).to_csv() if suffix == "parquet" else output.read_text("utf-8-sig")
    assert HIDDEN in content and "Kurt" not in content and "York" not in content
    assert ("The output also has: id, copy" in result.stderr) == (suffix != "txt")


def test_plain_text_keeps_its_lines(fewner, model_folder):
    Path("in.txt").write_text(f"{TEXT}\n\n{TEXTS[5]}\n")
    assert fewner("redact", model_folder, "in.txt", "--to", "text").stdout == f"{HIDDEN}\n\n{TEXTS[5]}\n"
    assert json.loads(fewner("redact", model_folder, stdin=TEXT).stdout) == {"text": HIDDEN}
    assert "is not written as conll" in fewner("redact", model_folder, "in.txt", "--to", "conll").stderr
    assert "both the input and the output" in fewner("redact", model_folder, "in.txt", "-o", "in.txt").stderr


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_number_in_another_field_is_hidden_too(fewner, learned, suffix):
    ner = learned()
    ner.add_rules(patterns=["card"])
    ner.save_pretrained("cards")
    rows = [{"text": "It is 4111111111111111.", "card": card} for card in (4111111111111111, 4111111111111111.0, 7)]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert fewner("redact", "cards", "in.jsonl", "--types", "card", "-o", f"out.{suffix}").exit_code == 0
    read = {"jsonl": lambda file: pd.read_json(file, lines=True), "csv": pd.read_csv, "parquet": pd.read_parquet}
    assert list(map(str, read[suffix](f"out.{suffix}")["card"])) == ["<card 1>", "<card 1>", "7"]


@pytest.mark.parametrize(
    ("encoding", "flags"), [("utf-8-sig", []), ("utf-16", []), ("cp1252", ["--encoding", "cp1252"])]
)
def test_a_csv_keeps_its_separator_and_encoding(fewner, model_folder, encoding, flags):
    Path("in.csv").write_text("Größe;text\n1,5 €;Ada Lovelace was born in London.\n", encoding)
    assert fewner("redact", model_folder, "in.csv", "-o", "out.csv", *flags).exit_code == 0
    assert Path("out.csv").read_bytes() == "Größe;text\n1,5 €;<person 1> was born in <city 1>.\n".encode(encoding)


@pytest.mark.parametrize("is_export", [False, True])
def test_a_model_that_only_assumed_english_refuses_another_language(learned, tmp_path, is_export):
    def fitted(**options):
        ner = hf_fewner.fit(types=["person", "email"], base=base, **options)
        if is_export:
            ner.save_pretrained(tmp_path / "model")
            export_model(tmp_path / "model", tmp_path / "export")
        return hf_fewner.load(tmp_path / "export") if is_export else ner

    (base := learned("described")).model.forget()
    mark_lineage(base.config, weights_mark("starter"))
    german, ner = "Frau Müller holt den Wagen morgen ab, schreibt an m@example.de.", fitted()
    with pytest.raises(hf_fewner.InputError, match="not English"):
        ner.redact(german)
    assert len(ner.redact(["Cc: Katarzyna Nowak, Piotr Kowalczyk, agnieszka.wojcik@firma.pl", "山田太郎"])) == 2
    assert "example" not in ner.redact(german, types=["email"]) + fitted(language="en").redact(german)
