"""Tables that list mentions as text, above all those that `predict` writes."""

from pathlib import Path
from typing import Any

import pandas
import pytest

from hf_fewner.formats.base import Prediction
from hf_fewner.formats.reader import collect_examples
from hf_fewner.formats.writer import TableWriter
from hf_fewner.runtime.example import Example, Undecided, parse_markup, to_markup
from tests.formats.samples import read_noting, refusal, saved
from tests.formats.test_sheet import as_workbook

MARKUP = [
    "[Ada](person) met [Ada](person) and Adam in [Oslo](city).",
    "The [[York](city) Times](paper) came.",
    "The [York Times](paper) left [York](city).",
    "The [York Times](paper) is late.",
    "Call [+44 20](phone) or [Smith,\nBo](person).",
    "It rained.",
    "[王伟](person)在[北京](city)。",
]


def marked(source: Any, **options: Any) -> list[str]:
    return list(map(to_markup, read_noting(source, **options)[0]))


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("prefix", ["", "ner_", "my "])
def test_what_predict_writes_is_read_back(format: str, prefix: str, tmp_path: Path) -> None:
    def row(number: int, example: Example) -> Prediction:
        own = {"id": number, "subject": example.text[:3], "tags": ["urgent"], **({"City": "Rome"} if prefix else {})}
        return Prediction(Example(example.text, example.entities, extra=own), {})

    rows = [row(*numbered) for numbered in enumerate(map(parse_markup, MARKUP))]
    TableWriter(path := tmp_path / f"a.{format}", format, None).write(
        rows, ["person", "ship", "city", "paper", "phone"], prefix
    )
    examples, warning = read_noting(path)
    assert list(map(to_markup, examples)) == MARKUP
    added = [prefix + name for name in ("person", "city", "paper", "phone")]
    assert f"{added} as types, but not ['id', 'subject'" in warning


@pytest.mark.parametrize(
    "table",
    [
        "review,stars,person,note\nAda met Bo.,5,Ada; Bo,Ada\nCy left.,4,Cy,",
        'person,text\n" ada , Bo",Ada met Bo.\nCy;,Cy left.',
        "text,customer,day,person\nAda met Bo.,Bo,Monday,Ada; Bo\nCy left.,Cy,Friday,Cy",
        "text,person,x_person\nAda met Bo.,Bo,Ada; Bo\nCy left.,Cy,Cy",
        "id,content,body,person\n1,text/plain,Ada met Bo.,Ada|Bo\n2,text/plain,Cy left.,Cy",
        'text,labels\nAda met Bo.,"person: Ada, Bo"\nCy left.,Cy (person)',
    ],
)
def test_tables_as_people_leave_them(table: str, tmp_path: Path) -> None:
    assert marked(saved(tmp_path, table)) == ["[Ada](person) met [Bo](person).", "[Cy](person) left."]


@pytest.mark.parametrize(
    "table",
    [
        "1;[Ada](person) left\n2;Hi, [Bo](person)\n",
        "Ada left;Ada;person\nHi, Bo;Bo;person\n",
        "Ada left;0;3;person\nHi, Bo;4;6;person\n",
    ],
)
def test_rows_without_a_header(table: str, tmp_path: Path) -> None:
    assert marked(saved(tmp_path, table)) == ["[Ada](person) left", "Hi, [Bo](person)"]


def test_types_that_share_a_start_keep_it(tmp_path: Path) -> None:
    path = saved(tmp_path, "text,name,car_name,car_make\nAda has a Fiat Uno,Ada,Uno,Fiat\n")
    assert marked(path) == ["[Ada](name) has a [Fiat](car_make) [Uno](car_name)"]


def test_a_string_with_two_types_and_two_places_is_undecided(tmp_path: Path) -> None:
    (example,), _ = read_noting(saved(tmp_path, "text,person,city\nParis saw Paris,Paris,Paris\n"))
    assert example.undecided == (Undecided(0, 5, ("city", "person")), Undecided(10, 15, ("city", "person")))


def test_a_frame_and_a_parquet_file_with_lists(tmp_path: Path) -> None:
    frame = pandas.DataFrame({"body": ["Ada left", "No one"], "seen": [[1], []], "person": ["Ada", None]})
    frame.to_parquet(tmp_path / "a")
    assert marked(tmp_path / "a") == ["[Ada](person) left", "No one"]
    assert list(map(to_markup, collect_examples(frame[["body", "person"]]))) == ["[Ada](person) left", "No one"]


def test_a_mistyped_mention_is_refused_or_among_many_costs_itself(tmp_path: Path) -> None:
    top = "text,person\nBo and Cy left,Bo; Cyy\n"
    assert ":2: 'Cyy' is not in the row's text" in refusal(saved(tmp_path, top))
    examples, warning = read_noting(saved(tmp_path, top + "Ada left,Ada\n" * 20))
    assert (to_markup(examples[0]), examples[0].partial, examples[1].partial) == (
        "[Bo](person) and Cy left",
        True,
        False,
    )
    assert "left unknown: 1 (line 2)" in warning


def test_a_sheet_for_each_type_is_refused_and_the_remedy_works(tmp_path: Path) -> None:
    city, price = ["Ghent", "Ghent is 9 euros away.", 22], ["9 euros", "Ghent is 9 euros away.", 22]
    path = as_workbook(tmp_path, City=[["Name", "Sentence", "Length"], city], Price=[price])
    assert "[City]: the column 'Name' holds mentions, but only the sheet's title" in refusal(path)
    path = as_workbook(tmp_path, City=[["city", "text", "Length"], city], Price=[["price", "text"], price[:2]])
    assert marked(path) == ["[Ghent](city) is [9 euros](price) away."]


def test_an_unknown_table_shows_its_columns_and_each_remedy_works(tmp_path: Path) -> None:
    message = refusal(saved(tmp_path, "Nr;Satz;Wert\n1;[Ada](person) left;12\n2;No one;7\n", "a.csv"))
    assert "['Nr', 'Satz', 'Wert']" in message
    assert "number" not in message
    assert marked(tmp_path / "a.csv", text_column="Satz") == ["[Ada](person) left", "No one"]
    for table in ("text;person\nAda left;Ada\n", "word;tag\nAda;person\nleft;O\n"):
        assert marked(saved(tmp_path, table, "a.csv")) == ["[Ada](person) left"]
    for format, line in {"inline": "[Ada](person) left", "tags": "<person>Ada</person> left"}.items():
        assert f'`format="{format}"`' in refusal(path := saved(tmp_path, line, "a.csv"))
        assert marked(path, format=format) == ["[Ada](person) left"]
