"""Impossible spans, spellings of types, and layouts that are not known."""

from pathlib import Path
from typing import Any

import pytest

from hf_fewner.formats.reader import collect_examples
from hf_fewner.formats.type_names import refuse_slips, unify_types
from hf_fewner.runtime.errors import InputError, InputWarning
from hf_fewner.runtime.example import parse_markup, to_markup
from tests.formats.samples import mentions, read, read_noting, refusal, saved

TEXT = "😀 Ada left Oslo"


def native(*spans: tuple[int, int]) -> dict[str, Any]:
    return {"text": TEXT, "entities": [{"start": start, "end": end, "label": "x"} for start, end in spans]}


def doccano(*spans: tuple[int, int]) -> dict[str, Any]:
    return {"text": TEXT, "label": [[start + 1, end + 1, "x"] for start, end in spans]}


def label_studio(*spans: tuple[int, int]) -> dict[str, Any]:
    values = [{"start": start + 1, "end": end + 1, "text": TEXT[start:end], "labels": ["x"]} for start, end in spans]
    return {"data": {"text": TEXT}, "annotations": [{"result": [{"value": value} for value in values]}]}


@pytest.mark.parametrize("record", [native, doccano, label_studio])
def test_a_few_impossible_spans_cost_only_themselves(record: Any, tmp_path: Path) -> None:
    bad = [record((2, 5), (11, 19)), record((2, 5), (40, 44))]
    examples, warning = read_noting(saved(tmp_path, [record((2, 5))] * 40 + bad))
    assert mentions(examples) == [[("Ada", "x")]] * 42
    assert [example.partial for example in examples[39:]] == [False, False, True]
    ((start, end),) = examples[40].unknown
    assert TEXT[start:end] in ("Oslo", "slo")
    assert "left unknown: 2 (line 41, line 42)" in warning
    message = refusal(saved(tmp_path, [record((2, 5))] * 4 + bad))
    assert ":5: the 'x' entity at" in message
    assert "2 of 8 spans do not fit: line 5, line 6" in message


def test_impossible_spans_in_memory_and_in_brat(tmp_path: Path) -> None:
    with pytest.raises(InputError, match="examples:1: the 'x' entity"):
        collect_examples([native((11, 19))])
    saved(tmp_path, "Ada left", "a.txt")
    saved(tmp_path, "T1\tx 0 3\tAda\n" * 20 + "T2\tx 4 12\tleft us\n", "a.ann")
    assert read_noting(tmp_path)[0][0].unknown == ((4, 8),)


def test_case_and_spacing_make_no_new_type_within_or_across_files(tmp_path: Path) -> None:
    first = saved(tmp_path, "[a](big city) [b](Big  City) [c](big_city) [d](C#) [e](C)", "a")
    examples, warning = read_noting(first)
    assert to_markup(examples[0]) == "[a](big city) [b](big city) [c](big city) [d](C#) [e](C)"
    assert "'big_city' read as 'big city': 1" in warning
    files = [saved(tmp_path, "[a](city)", "a"), saved(tmp_path, [native() | {"annotated_types": ["CITY"]}], "b")]
    with pytest.warns(InputWarning, match="'CITY' read as 'city'"):
        assert collect_examples(files)[1].annotated_types == ("city",)


def test_a_model_s_spellings_come_first_and_stay_apart() -> None:
    with pytest.warns(InputWarning):
        (example,) = unify_types([parse_markup("[a](CITY) [b](Per) [c](per)")], ["city", "per", "Per"])
    assert to_markup(example) == "[a](city) [b](Per) [c](per)"


@pytest.mark.parametrize("slip", ["ctiy", "citty", "cities"])
def test_a_rare_look_alike_is_refused_unless_it_is_declared(slip: str) -> None:
    examples = collect_examples(["[a](city) [b](city)", f"[c]({slip})"])
    with pytest.raises(InputError, match=f"examples:2: the type '{slip}' is used once.*`types=\"city,{slip}\"`"):
        refuse_slips(examples, (), ())
    with pytest.raises(InputError, match="slip for 'city'"):
        refuse_slips(examples[1:], ["city"], ())
    refuse_slips(examples, (), [slip])
    refuse_slips(examples * 3, (), ())
    refuse_slips(collect_examples(["[a](date) [b](date) [c](data)"]), (), ())


def test_a_link_to_an_anchor_is_text_and_such_a_type_is_escaped() -> None:
    example = parse_markup(r"[top](#top) [a](\#tag)")
    assert (example.text, mentions([example])) == ("[top](#top) a", [[("a", "#tag")]])
    assert parse_markup(to_markup(example)) == example


def test_unknown_lines_are_shown_and_each_remedy_works(tmp_path: Path) -> None:
    assert "starts with 'Ada{person} left'" in refusal(path := saved(tmp_path, "Ada{person} left\n"))
    assert read(path, format="text")[0].text == "Ada{person} left"
    for text in ("[Ada](person) left", "Ada B-person\nleft O\n"):
        assert mentions(read(saved(tmp_path, text))) == [[("Ada", "person")]]


def test_unknown_records_show_their_fields_and_each_remedy_works(tmp_path: Path) -> None:
    record, spans = {"note": "Ada left", "found": {"who": "Ada"}}, [{"start": 0, "end": 3, "label": "person"}]
    assert "its fields are note, found. Name the field" in refusal(path := saved(tmp_path, [record]))
    assert "have the fields note, found, and none holds labels" in refusal(path, text_column="note")
    assert 'Name it "entities"' in refusal(saved(tmp_path, [record | {"found": spans}]), text_column="note")
    assert mentions(read(saved(tmp_path, [record | {"entities": spans}]), text_column="note")) == [[("Ada", "person")]]


def test_offsets_win_over_an_entitys_text_only_on_whole_words(tmp_path):
    def record(start, end):
        return [{"text": "Hi Bob Ray", "entities": [{"start": start, "end": end, "label": "x", "text": "Bob"}]}]

    assert mentions(read_noting(saved(tmp_path, record(3, 10)))[0]) == [[("Bob Ray", "x")]]
    assert "select 'i B', not 'Bob'" in refusal(saved(tmp_path, record(1, 4)))


def test_a_part_of_a_word_is_marked_only_where_it_has_one_place(tmp_path):
    table = "text,person\nBob left,Bob\nEve ran,Eve\n{},Ann\n"
    examples, warning = read_noting(saved(tmp_path, table.format("We met Anne"), "a.csv"))
    assert (mentions(examples)[2], "only a part of a word: 1" in warning) == ([("Ann", "person")], True)
    assert "a part of several words" in refusal(saved(tmp_path, table.format("Annual report by Anne"), "a.csv"))


def test_parts_of_speech_are_no_entity_tags(tmp_path):
    records = [
        {"tokens": ["Ada", "left"], "tags": ["NNP", "VBD"], "labels": ["person", "O"]},
        {"tokens": ["Oslo"], "tags": ["NNP"], "labels": ["city"]},
    ]
    assert mentions(read_noting(saved(tmp_path, records))[0]) == [[("Ada", "person")], [("Oslo", "city")]]
    chunked = {"tokens": ["Ada"], "ner_tags": ["person"], "tags": ["B-NP"]}
    assert mentions(read_noting(saved(tmp_path, [chunked]))[0]) == [[("Ada", "person")]]


def test_numbers_in_a_row_are_each_a_word(tmp_path):
    path = saved(tmp_path, 'text,year\n"We won in 2018,2019 again",2018; 2019\n', "a.csv")
    assert mentions(read_noting(path)[0]) == [[("2018", "year"), ("2019", "year")]]


def test_a_short_word_that_is_utf_8_by_chance_is_read(tmp_path):
    path = saved(tmp_path, "[茅台](brand) ok".encode("gbk"))
    assert mentions(read_noting(path, encoding="gbk")[0]) == [[("茅台", "brand")]]


@pytest.mark.parametrize("ents", [{}, {"ents": []}])
def test_a_span_categorisers_labels_are_read(ents, tmp_path):
    record = {"text": "Ada left", **ents, "spans": {"sc": [{"start": 0, "end": 3, "label": "person", "kb_id": ""}]}}
    assert mentions(read_noting(saved(tmp_path, [record]))[0]) == [[("Ada", "person")]]
    chunks = record | {"ents": [], "spans": {"chunks": record["spans"]["sc"]}}
    assert mentions(read_noting(saved(tmp_path, [chunks]))[0]) == [[]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", "Ada B-person\nleft O\n\n"),
        ("a.txt", "[Ada](person) left\n"),
        ("a.csv", "word,tag\nAda,B-person\nleft,O\n\n"),
        ("a.csv", "text,person\nAda left,Ada\n"),
    ],
)
def test_joined_files_may_each_have_a_byte_order_mark(name, content, tmp_path):
    examples, _ = read_noting(saved(tmp_path, f"\ufeff{content}" * 2 + "\ufeff", name))
    assert [example.text for example in examples] == ["Ada left"] * 2


@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "Bremsbeläge"), ("gbk", "刹车"), ("cp1251", "тормоз")])
def test_an_encoding_that_is_meant_for_another_file_garbles_none(encoding, word, tmp_path):
    line = f"[{word}](part) ok\n"
    assert "applies to every file" in refusal(saved(tmp_path, line), encoding=encoding)
    for content in (line.encode(encoding), line.encode("utf-8-sig"), line.encode("utf-16")):
        assert mentions(read_noting(saved(tmp_path, content), encoding=encoding)[0]) == [[(word, "part")]]


@pytest.mark.parametrize("line", ["[中野駅]（駅）まで", "［京都駅］（駅）から", "【三鷹駅】(駅)より"])
def test_wide_brackets_are_a_slip(line, tmp_path):
    assert "their brackets are not" in read_noting(saved(tmp_path, f"[渋谷駅](駅)から\n{line}\n"))[1]


def test_a_number_that_a_sheet_shortened_is_counted_and_a_lost_mention_is_named(tmp_path):
    table = "Nr;Befund;Preis €\n" + "1;Es kostet 35 Euro;35 Euro\n" * 20 + "2;Für 420,00 €;420\n3;Für 9 €;8 €\n"
    warning = read_noting(saved(tmp_path, table, "a.csv"))[1]
    assert "only a part of a word: 1" in warning and "(line 23), as '8 €' is not in the row's text" in warning
