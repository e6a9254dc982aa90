"""What predictions on held-out training texts tell: F1 on new text, the weak types, and labels to look at again."""

from collections.abc import Iterator, Sequence
from math import sqrt
from typing import Any

import numpy as np

from ..labels.checks import ENOUGH_MENTIONS
from ..runtime.example import Entity, Example
from ..runtime.tagger import calibrate
from .held_out import Tried
from .scores import Scores, judgeable, score_entities

_GOOD_ENOUGH_F1 = 0.7
_NORMAL_95 = 1.96
# Chosen on dev data, by benchmarks/estimates.py, so that the intervals hold the score on new text 95 times in 100.
_DISPERSION, _MOST_OUTCOMES = 2.0, 40
_SURE = 0.85
_RESAMPLES, _CLEARLY = 1000, 0.9
_MOST_TYPES_SHOWN, _MOST_DOUBTS_SHOWN, _LONGEST_QUOTE = 12, 3, 60


def estimate(tried: Sequence[Tried], types: Sequence[str], folds: int) -> dict[str, Any]:
    """The scores of all the predictions together, with intervals of F1 and the weak types, as values for JSON."""
    gold = [item.example for item in tried]
    scores = score_entities(gold, (item.found for item in tried))
    values: dict[str, Any] = {"by_type": {}, **scores.to_dict(), "folds": folds, "texts": len(gold)}
    values["f1_interval"] = f1_interval(scores)
    for name, row in scores.by_type.items():
        values["by_type"][name]["f1_interval"] = f1_interval(row)
    partial = sum(example.partial for example in gold)
    return values | {"partial_texts": partial, "weak_types": _weak_types(scores, types)}


def f1_interval(scores: Scores) -> list[float]:
    """Where F1 on new text lies, 95 times in 100.

    F1 is 2J / (1 + J), where J is the share of right ones among all entities that are labelled or found. This is
    Wilson's interval of J, for fewer outcomes than there are: mistakes in one text go together, and labelled texts are
    never quite a random sample.
    """
    outcomes = scores.gold + scores.predicted - scores.correct
    if not outcomes:
        return [0.0, 1.0]
    share, doubt = scores.correct / outcomes, _NORMAL_95**2 * (_DISPERSION / outcomes + 1 / _MOST_OUTCOMES)
    middle, reach = share + doubt / 2, sqrt(doubt * share * (1 - share) + doubt**2 / 4)
    ends = (min(max((middle + sign * reach) / (1 + doubt), 0.0), 1.0) for sign in (-1, 1))
    return [2 * end / (1 + end) for end in ends]


def is_worse(tried: Sequence[Tried], other: Sequence[Tried]) -> bool:
    """Whether predictions on the same texts have a lower F1 than the other's in nine of ten resamples of the texts."""
    draws = np.random.default_rng(0).multinomial(len(tried), np.full(len(tried), 1 / len(tried)), _RESAMPLES)

    def f1s(side: Sequence[Tried]) -> np.ndarray:
        scores = [score_entities([example], [found]) for example, found in side]
        right, every = (draws @ np.array([(2 * one.correct, one.gold + one.predicted) for one in scores])).T
        return right / every.clip(min=1)

    return bool((f1s(tried) < f1s(other)).mean() >= _CLEARLY)


def format_estimate(values: dict[str, Any], heading: str) -> str:
    """A table in percent, and what to label next. Names come last, so that columns line up in any script."""
    rows = values["by_type"]
    shown = set(sorted(rows, key=lambda name: rows[name]["f1"])[:_MOST_TYPES_SHOWN])
    lines = [heading, "precision  recall     F1  95% interval  labelled  type"]
    for name, row in [*(item for item in rows.items() if item[0] in shown), ("(all types)", values)]:
        percents = f"{100 * row['precision']:9.1f}{100 * row['recall']:8.1f}{100 * row['f1']:7.1f}"
        interval = " to ".join(f"{100 * end:.0f}" for end in row["f1_interval"])
        lines.append(f"{percents}{interval:>14}{row['gold']:10,}  {name}")
    if len(rows) > len(shown):
        lines.append(f"The table leaves out the {len(rows) - len(shown)} types that score best.")
    if weak := values["weak_types"]:
        names = ", ".join(weak[:_MOST_TYPES_SHOWN]) + " and more" * (len(weak) > _MOST_TYPES_SHOWN)
        lines.append(f"These types score low or are rare, and need more examples: {names}.")
    return "\n".join(lines)


def contradictions(tried: Sequence[Tried], calibration: Sequence[float] | None) -> list[tuple[Example, Entity, float]]:
    """Entities that the other examples make the model sure of, but that are not labelled so. The surest come first."""

    def sure_ones() -> Iterator[tuple[Example, Entity, float]]:
        for example, found in tried:
            unlabelled = judgeable(example, found).difference(example.entities)
            for one in sorted(one for one in found if one.entity in unlabelled and one.source != "rule"):
                if (score := float(calibrate(np.array(one.score), calibration))) >= _SURE:
                    yield example, one.entity, score

    return sorted(sure_ones(), key=lambda item: -item[2])


def format_contradictions(doubts: Sequence[tuple[Example, Entity, float]]) -> str:
    def quoted(text: str, entity: Entity) -> str:
        words = text[entity.start : entity.end]
        return f"{words[:_LONGEST_QUOTE] + '…' * (len(words) > _LONGEST_QUOTE)!r} as {entity.label}"

    lines = [f"Labels that the other examples contradict: {len(doubts)}. They were learned as you gave them."]
    for example, entity, _ in doubts[:_MOST_DOUBTS_SHOWN]:
        given = [
            quoted(example.text, own) for own in example.entities if own.start < entity.end and entity.start < own.end
        ]
        place = example.origin or repr(example.text[:_LONGEST_QUOTE])
        lines.append(
            f"  {place} has {' and '.join(given) or 'no label'}, where they suggest {quoted(example.text, entity)}."
        )
    if len(doubts) > _MOST_DOUBTS_SHOWN:
        lines.append(f"  And {len(doubts) - _MOST_DOUBTS_SHOWN:,} more.")
    return "\n".join(lines)


def _weak_types(scores: Scores, types: Sequence[str]) -> list[str]:
    rows = {name: scores.by_type.get(name, Scores(0, 0, 0)) for name in types}
    weak = [name for name, row in rows.items() if row.gold < ENOUGH_MENTIONS or row.f1 < _GOOD_ENOUGH_F1]
    return sorted(weak, key=lambda name: 2 * rows[name].correct - rows[name].predicted - rows[name].gold)
