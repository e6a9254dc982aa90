import pytest

from hf_fewner.labels.checks import Kind, check_examples
from hf_fewner.runtime.example import Entity, Example


def labelled(text, *mentions, **fields):
    entities = (Entity(text.index(word), text.index(word) + len(word), label) for word, label in mentions)
    return Example(text, tuple(entities), **fields)


def found(kind, *examples):
    return [str(finding) for finding in check_examples(iter(examples)).findings if finding.kind is kind]


ADA = labelled("Ada left.", ("Ada", "person"), origin="a.txt:1")


def test_clean_labels_have_counts_and_no_findings():
    report = check_examples([*(labelled(f"Ada{n} left.", (f"Ada{n}", "person")) for n in range(5)), Example("No.")])
    assert report.short_form() == "6 texts, 5 entities of 1 type: person 5"
    assert report.long_form().splitlines() == [
        "6 texts, 5 entities of 1 type; 1 text without any",
        "        5  person",
        "",
        "No findings.",
    ]


def test_no_examples_are_counted_too():
    assert check_examples([]).short_form() == "0 texts, 0 entities of 0 types"


def test_an_export_without_any_entity_is_a_finding():
    (finding,) = check_examples([Example("No.", origin="a.conll:1")]).findings
    assert str(finding).startswith("a.conll:1: no entities: ")


def test_a_type_with_few_examples():
    assert found(Kind.RARE_TYPE, ADA) == ["a.txt:1: few examples: 'person' has 1 mention; label at least 5"]


@pytest.mark.parametrize(
    ("first", "second", "similar"),
    [
        ("PER", "per", True),
        ("creative work", "Creative_Work", True),
        ("organisation", "organization", True),
        ("person", "persno", True),
        ("person", "peson", True),
        ("city", "cities", True),
        ("ORG", "ORGS", True),
        ("city", "ctiy", True),
        ("DNA", "RNA", False),
        ("level-1", "level-2", False),
        ("C#", "C++", False),
        ("person-actor", "person-author", False),
    ],
)
def test_similar_names(first, second, similar):
    findings = found(Kind.SIMILAR_NAMES, labelled("a b", ("a", first), ("b", first)), labelled("c", ("c", second)))
    assert [line.startswith(f"example 2: similar names: {second!r}") for line in findings] == [True] * similar


def test_one_string_with_two_types_points_at_the_rarer():
    others = labelled("In Ada.", ("Ada", "language"), origin="a.txt:2"), labelled("Ada!", ("Ada", "person"))
    assert found(Kind.TWO_TYPES, ADA, *others) == [
        "a.txt:2: two types: 'Ada' is 'person' 2 times (line 1, example 3) and 'language' 1 time (line 2)"
    ]


def test_a_string_without_its_label_is_found_before_or_after_the_labelled_one():
    assert found(Kind.UNLABELLED, Example("Ask Ada's aunt.", origin="b.txt:7"), ADA) == [
        "b.txt:7: not always labelled: 'Ada' has no label 1 time (line 7), but is 'person' 1 time (a.txt:1)"
    ]


def test_the_longest_unlabelled_string_wins_also_without_spaces():
    examples = (
        labelled("北京大学", ("北京大学", "org")),
        labelled("在北京", ("北京", "city")),
        Example("我在北京大学读书"),
    )
    assert [line.split("'")[1] for line in found(Kind.UNLABELLED, *examples)] == ["北京大学"]


@pytest.mark.parametrize(
    "other",
    [
        Example("Adam and ada."),
        labelled("Ada Lovelace.", ("Ada Lovelace", "person")),
        Example("Ask Ada.", partial=True),
        Example("Ask Ada.", unknown=((4, 7),)),
        Example("Ask Ada.", annotated_types=("city",)),
    ],
)
def test_a_string_may_lack_its_label_for_a_reason(other):
    assert found(Kind.UNLABELLED, ADA, other) == []


def test_duplicates_say_whether_their_labels_agree():
    assert found(Kind.DUPLICATE, ADA, ADA, Example("Ada left.", origin="a.txt:9")) == [
        "a.txt:1: duplicate: 'Ada left.' is also at line 1, with the same labels",
        "a.txt:9: duplicate: 'Ada left.' is also at line 1, with different labels",
    ]


def test_entities_that_cross_or_share_a_span_overlap_and_nested_ones_do_not():
    spans = ("The Oslo Ada Club", "org"), ("Oslo", "city"), ("Oslo", "port"), ("Ada", "person"), ("Club met", "event")
    assert [line.split(": ")[2] for line in found(Kind.OVERLAP, labelled("The Oslo Ada Club met", *spans))] == [
        "'Oslo' (port) overlaps 'Oslo' (city)",
        "'Club met' (event) overlaps 'The Oslo Ada Club' (org)",
    ]


def test_cut_words():
    example = labelled("Adam saw Oslo's (Bergen).", ("Ada", "a"), ("Oslo", "b"), ("ergen", "c"))
    assert [line.split(": ")[2] for line in found(Kind.CUT_WORD, example)] == [
        "'Ada' (a) ends inside 'Adam'",
        "'ergen' (c) starts inside 'Bergen'",
    ]


def test_the_short_form_stays_short():
    examples = [labelled("Ada left.", ("Ad", f"type{n}")) for n in range(300)]
    report = check_examples(examples)
    lines = report.short_form().splitlines()
    assert len(lines) <= len(Kind) + 2
    assert max(map(len, lines)) < 300
    assert "(and 298 more)" in report.short_form()
    assert report.long_form().count("duplicate:") == 299
