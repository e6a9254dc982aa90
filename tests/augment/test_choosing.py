from dataclasses import replace

from hf_fewner.augment.choosing import choose
from tests.augment.fakes import examples, propagated

GOLD = examples("[Ada](person) and [Bo](person) and [Cy](person) saw [Oslo](city).")


def chosen(limit, *markup):
    candidates = examples(*markup)
    return [candidates.index(example) for example in choose(candidates, limit, GOLD)]


def test_new_names_rare_types_and_dense_labels_come_first():
    assert chosen(1, "We met [Ada](person).", "We met [Eve](person).") == [1]
    assert chosen(1, "We met [Eve](person).", "We saw [Rome](city).") == [1]
    assert chosen(1, "We all met [Eve](person).", "We met [Eve](person), [Fay](person).") == [1]
    assert chosen(1, "We met [Eve](person) " + "and so on " * 20, "[Eve](person)", "Then we met [Eve](person).") == [2]


def test_several_types_beat_a_list_of_one():
    listed, mixed = "See [Rome](city), [Bern](city), [Riga](city).", "See [Rome](city), [Eve](person), [Fay](person)."
    assert chosen(1, listed, mixed) == [1]


def test_a_name_that_was_chosen_is_no_longer_new():
    assert chosen(2, "We met [Eve](person).", "I saw [Eve](person).", "We later met [Fay](person).") == [0, 2]


def test_gold_sentences_take_turns():
    rich = [replace(one, extra={"gold_text": "a"}) for one in examples("We saw [Rome](city).", "We saw [Bern](city).")]
    poor = replace(examples("We met [Ada](person).")[0], extra={"gold_text": "b"})
    assert choose([poor, *rich], None, GOLD) == [rich[0], poor, rich[1]]
    assert choose([poor, *rich], 0, GOLD) == choose([], 5, GOLD) == []


def test_links_promise_entities():
    result = propagated(
        ["We saw [Oslo](city)."], ["Far from [Oslo](Oslo) lies Rome.", "[Bern](Bern) is not [Oslo](Oslo) now."]
    )
    assert choose(result.examples, 1, GOLD) == result.examples[1:]


def test_names_promise_entities_where_there_are_no_links():
    result = propagated(["We saw [Oslo](city)."], ["Far from Oslo, it rains.", "Far from Oslo, Eve sings."])
    assert choose(result.examples, 1, GOLD) == result.examples[1:]
