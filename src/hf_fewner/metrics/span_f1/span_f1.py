"""Exact-match precision, recall and F1 of entities, as a module for `evaluate.load`.

This file travels alone, so it imports only `evaluate`, its `datasets` and the standard library.
"""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import datasets
import evaluate

_INPUTS = """
Args:
    predictions: For each text, its entities or its words' tags. An entity is a dict with `start`, `end`, and `label`
        or `entity_group`. Tags are IOB1, IOB2, BIOES or BILOU, and an `I-` that continues nothing starts an entity.
    references: The true ones, in the same form.
    episodes: Optional, for `compute` only. For each text, the name or number of its episode.

Returns:
    `precision`, `recall` and `f1` over all texts, from 0 to 1, and the counts `correct`, `predicted` and `gold`.
    `by_type` has the same for each type. With `episodes`, `by_episode` has the same for each episode, and
    `mean_precision`, `mean_recall`, `mean_f1` and `standard_error` (of `mean_f1`) weigh the episodes equally.
"""
_TAG = re.compile(r"O|([BIESLU])-(.+)")
_RATES = ("precision", "recall", "f1")

Entities = list[dict[str, Any]]


class SpanF1(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        entities = [
            {"start": datasets.Value("int64"), "end": datasets.Value("int64"), "label": datasets.Value("string")}
        ]
        return evaluate.MetricInfo(
            description="An entity is correct when its start, end and type all equal those of a true entity.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features({"predictions": entities, "references": entities}),
        )

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Add several texts."""
        if predictions is None or references is None or len(predictions) != len(references):
            raise ValueError("predictions and references must both be given, each with one list for every text.")
        pairs = [_pair(*pair) for pair in zip(predictions, references, strict=True)]
        super().add_batch(predictions=[pair[0] for pair in pairs], references=[pair[1] for pair in pairs], **kwargs)

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Add one text."""
        prediction, reference = _pair(prediction, reference)
        super().add(prediction=prediction, reference=reference, **kwargs)

    def _compute(
        self, predictions: list[Entities], references: list[Entities], episodes: Sequence[Hashable] | None = None
    ) -> dict[str, Any]:
        texts = list(zip(predictions, references, strict=True))
        result = _scores(texts)
        if episodes is None:
            return result
        if len(episodes) != len(texts):
            raise ValueError(f"episodes has {len(episodes)} items for {len(texts)} texts. Give each text's episode.")
        groups = defaultdict(list)
        for episode, text in zip(episodes, texts, strict=True):
            groups[episode.item() if hasattr(episode, "item") else episode].append(text)  # tensors hash by identity
        result["by_episode"] = by_episode = {episode: _scores(group) for episode, group in groups.items()}
        rates = {rate: [scores[rate] for scores in by_episode.values()] for rate in _RATES}
        result |= {f"mean_{rate}": statistics.fmean(values or [0]) for rate, values in rates.items()}
        result["standard_error"] = statistics.stdev(rates["f1"]) / math.sqrt(len(groups)) if len(groups) > 1 else None
        return result


def _scores(texts: Iterable[tuple[Entities, Entities]]) -> dict[str, Any]:
    correct: Counter[str] = Counter()
    predicted: Counter[str] = Counter()
    gold: Counter[str] = Counter()
    for text in texts:
        found, true = ({(entity["start"], entity["end"], entity["label"]) for entity in side} for side in text)
        for counter, entities in ((correct, found & true), (predicted, found), (gold, true)):
            counter.update(label for _, _, label in entities)
    by_type = {label: _rates(correct[label], predicted[label], gold[label]) for label in sorted(predicted | gold)}
    return {**_rates(correct.total(), predicted.total(), gold.total()), "by_type": by_type}


def _rates(correct: int, predicted: int, gold: int) -> dict[str, Any]:
    rates = (correct / predicted, correct / gold, 2 * correct / (predicted + gold)) if correct else (0.0, 0.0, 0.0)
    return {**dict(zip(_RATES, rates, strict=True)), "correct": correct, "predicted": predicted, "gold": gold}


def _pair(prediction: Any, reference: Any) -> tuple[Entities, Entities]:
    """One text's predicted and true entities."""
    for side in (prediction, reference):
        if isinstance(side, str | Mapping) or not isinstance(side, Iterable):
            raise ValueError(f"a text needs a list of entities or of tags, and one has {side!r:.80}.")
    sides = list(prediction), list(reference)
    tagged = [isinstance(item, str) for side in sides for item in side]
    if not any(tagged):
        return list(map(_entity, sides[0])), list(map(_entity, sides[1]))
    if not all(tagged):
        raise ValueError("tags count words and entities count characters. Give both sides of a text in one form.")
    if len(sides[0]) != len(sides[1]):
        raise ValueError(f"a text has {len(sides[0])} predicted tags and {len(sides[1])} true ones. Give one a word.")
    return _from_tags(sides[0]), _from_tags(sides[1])


def _entity(item: Any) -> dict[str, Any]:
    fields = item if isinstance(item, Mapping) else {}
    label = fields.get("label") or fields.get("entity_group")
    if not isinstance(label, str) or fields.get("start") is None or fields.get("end") is None:
        raise ValueError(
            f"{item!r:.80} is neither a tag's name nor a dict with start, end, and label or entity_group. "
            "Name numbered tags with id2label, and give a stock pipeline an aggregation_strategy."
        )
    return {"start": fields["start"], "end": fields["end"], "label": label}


def _from_tags(tags: list[str]) -> Entities:
    entities: Entities = []
    open_label = None
    for index, tag in enumerate(tags):
        if not (match := _TAG.fullmatch(tag)):
            raise ValueError(f"{tag!r} is not a tag. Write it as O, B-person or I-person.")
        prefix, label = match.groups()
        if label and label == open_label and prefix in "IEL":
            entities[-1]["end"] = index + 1
        elif label:
            entities.append({"start": index, "end": index + 1, "label": label})
        open_label = label if prefix in ("B", "I") else None
    return entities
