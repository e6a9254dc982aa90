import numpy as np
import pytest

from hf_fewner.evaluation.estimates import (
    contradictions,
    estimate,
    f1_interval,
    format_contradictions,
    format_estimate,
    is_worse,
)
from hf_fewner.evaluation.held_out import Tried
from hf_fewner.evaluation.scores import Scores
from hf_fewner.runtime.example import Entity, Example, ScoredEntity, parse_markup


def tried(label, guess):
    return Tried(Example("x", (Entity(0, 1, label),)), [ScoredEntity(0, 1, guess, 0.5)] if guess else [])


def test_weak_types_are_the_rare_and_the_mistaken_ones():
    guesses = [("good", "good")] * 6 + [("rare", "rare")] + [("hard", "hard")] * 2 + [("hard", "")] * 4
    values = estimate([tried(*pair) for pair in guesses], ["good", "named", "rare", "hard"], 2)
    assert values["weak_types"] == ["hard", "named", "rare"]
    low, high = values["f1_interval"]
    assert low < values["f1"] == pytest.approx(18 / 22) and values["f1"] < high < 1
    lines = format_estimate(values, "Heading").splitlines()
    assert lines[2].startswith("    100.0   100.0  100.0 ") and lines[2].endswith(" to 100         6  good")
    assert lines[-1].endswith(": hard, named, rare.")


def test_of_many_types_the_table_shows_the_worst():
    values = estimate([tried(f"t{n}", f"t{n}" if n else "") for n in range(40)], [f"t{n}" for n in range(40)], 40)
    lines = format_estimate(values, "Heading").splitlines()
    assert len(lines) < 20 and lines[2].endswith("  t0") and "28 types that score best" in lines[-2]


@pytest.mark.parametrize("outcomes", [4, 30, 300])
@pytest.mark.parametrize("shares", [(0.1, 0.3, 0.6), (0.5, 0.3, 0.2), (0.94, 0.03, 0.03)])
def test_an_interval_holds_the_true_f1_at_least_as_often_as_it_claims(outcomes, shares):
    truth = 2 * shares[0] / (1 + shares[0])
    draws = np.random.default_rng(0).multinomial(outcomes, shares, 400).tolist()
    intervals = [f1_interval(Scores(right, right + false, right + missed)) for right, false, missed in draws]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.93
    assert outcomes < 300 or np.mean([high - low for low, high in intervals]) < 0.45


def test_only_a_sure_prediction_that_the_labels_deny_is_a_contradiction():
    example = parse_markup("[Ada](city) saw [Kurt](person) in Oslo or Bonn")
    found = [ScoredEntity(0, 3, "person", 0.95), ScoredEntity(8, 12, "person", 1), ScoredEntity(16, 20, "city", 0.99)]
    doubts = contradictions([Tried(example, [*found, ScoredEntity(24, 28, "city", 0.6)])], None)
    assert format_contradictions(doubts).splitlines() == [
        "Labels that the other examples contradict: 2. They were learned as you gave them.",
        f"  {example.text!r} has no label, where they suggest 'Oslo' as city.",
        f"  {example.text!r} has 'Ada' as city, where they suggest 'Ada' as person.",
    ]
    assert not contradictions([Tried(Example(example.text, partial=True), found)], None)


@pytest.mark.parametrize(
    ("lost", "won", "expected"), [(0, 0, False), (1, 0, False), (5, 4, False), (5, 0, True), (0, 5, False)]
)
def test_predictions_are_worse_only_beyond_chance(lost, won, expected):
    example = parse_markup("[Ada](person) left.")
    hit, miss = Tried(example, [ScoredEntity(0, 3, "person", 1.0)]), Tried(example, [])
    before, after = [hit] * lost + [miss] * won + [hit] * 10, [miss] * lost + [hit] * won + [hit] * 10
    assert is_worse(after, before) is expected
