from dataclasses import replace

import pytest

from hf_fewner.augment.names import Names, labels_every_name
from tests.augment.fakes import examples

GOLD = examples(
    "In the end [Ada Lovelace](person) went to [Oslo](city) and played [Help](song) for a friend.",
    "They like [rock](genre), [free jazz](genre) and the song [1999](song), with some help and more help.",
)


def found(text, gold=GOLD):
    return [text[start:end] for start, end, _ in Names(gold, [text]).find(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ada  Lovelace's boat left Oslo.", ["Ada  Lovelace", "Oslo"]),
        ("In Oslo they sang Help.", ["Oslo", "Help"]),
        ("Rock and free jazz for a friend", ["Rock", "free jazz"]),
        ("ada lovelace", ["ada lovelace"]),
        ("The Osloites skip rocks.", []),
        ("We need help, said the Rock.", []),
        ("Help is on its way.", []),
        ("It was 1999.", []),
        ("At the University of Oslo, the Bank of the Oslo and Oslo Airport", []),
        ("The 1952 Oslo games, an Oslo-born cook and Oslo jazz", []),
        ("They like punk rock and the rock face.", []),
    ],
)
def test_only_whole_and_unambiguous_names_match(text, expected):
    assert found(text) == expected


def test_the_longest_name_wins():
    assert found("to New York City.", examples("From [New York](state) to [New York City](city).")) == ["New York City"]


def test_a_string_that_gold_leaves_unlabelled_is_not_trusted():
    labelled, unlabelled = examples("We sell [apple](brand) and more.", "We eat an apple and more.")
    assert found("An apple and more.", [labelled, *examples("Eat an egg.")]) == ["apple"]
    assert found("An apple and more.", [labelled, unlabelled]) == []
    assert found("An apple and more.", [labelled, *examples("Eat an egg."), replace(unlabelled, partial=True)])


def test_gold_without_capitals_matches_any_case():
    assert found("Cheap Nike shoes", examples("cheap [nike](brand) shoes")) == ["Nike"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("她住在北京。", ["北京"]),
        ("她在北京大学读书。", []),
        ("他去了清华大学和北京", ["清华大学", "北京"]),
        ("美好的一天", []),
    ],
)
def test_chinese_names_match_without_spaces(text, expected):
    assert found(text, examples("他在[北京](city)的[清华大学](school)学习,去过[美](country)。")) == expected


def test_a_name_may_stand_against_another_entity():
    gold = examples("[浙江省](province)[杭州市](city)[西湖区](district)", "[江苏省](province)[南京市](city)")
    assert found("江苏省杭州市西溪路", gold) == ["江苏省", "杭州市"]
    gold = examples("[red](colour) [nike](brand) [running shoes](product)")
    assert found("blue nike hoodie", gold) == ["nike"]


def test_whether_gold_labels_every_name():
    text = "Then [Ada Lovelace](person) met {}."
    assert labels_every_name(examples(*[text.format("[Alan Turing](person)")] * 5))
    assert not labels_every_name(examples(*[text.format("Oslo Airport")] * 5))
