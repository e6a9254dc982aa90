"""Renaming, merging and dropping a model's types."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..runtime.example import Example, keep_types
from ..runtime.learner import Buffers, Learner, part_of
from ..runtime.scores import unit


def relabel(learner: Learner, old: str, new: str | None) -> None:
    """Give a MANNER model's type a new name, which may be another type's, or drop it.

    The examples at hand are learned again with their new labels. What is left of earlier ones is added up.
    """
    pupil, config, examples = learner.pupil, learner.pupil.config, learner.examples
    types = list(dict.fromkeys(filter(None, (new if name == old else name for name in config.types))))
    with learner.all_or_nothing():
        learner.withdraw(examples)
        owners = [[to == (new if name == old else name) for name in config.types] for to in types]
        pupil.set_buffers(_moved(pupil.get_buffers(), np.array(owners, np.float32).reshape(-1, len(config.types))))
        descriptions = {name: text for name, text in config.descriptions.items() if name != old}
        if new and old in config.descriptions:
            descriptions.setdefault(new, config.descriptions[old])
        config.set_types(types)
        config.descriptions, pupil.knowledge = descriptions, None
        if new and not (config.example_count or learner.has_learned):  # or the weights count on the old names
            pupil.set_buffers({"support.description_vectors": np.zeros_like(pupil.get_buffers()["support.sums"])})
            learner.encode_descriptions(types)
        learner.add([with_type_renamed(example, old, new) for example in examples])
        if not examples and not config.keeps_examples:
            pupil.knowledge = None


def show_as(config: Any, old: str, new: str | None) -> None:
    """The same for a CRF. The type's class stays, as without it its mentions would go to the next best."""
    name = new
    config.shown_as = {own: new if shown == old else shown for own, shown in config.shown_as.items()}
    if name is None or name in config.types:
        name = f"#{config.types.index(old)}"
        config.shown_as[name] = new
    config.set_types([name if own == old else own for own in config.types])
    mentions = config.fit_settings.get("mentions", {})
    if (count := mentions.pop(old, 0)) and new:
        mentions[new] = mentions.get(new, 0) + count


def _moved(buffers: Buffers, owners: np.ndarray) -> Buffers:
    """`owners` is `[new types, old types]`, with a 1 where the one takes over the other."""
    support, summary = part_of(buffers, "support"), part_of(buffers, "summary")
    tags = (len(support["counts"]) - 1) // owners.shape[1]  # a type's classes
    classes = np.pad(np.kron(owners, np.eye(tags, dtype=np.float32)), ((1, 0), (1, 0)))
    classes[0, 0] = 1
    moved = {f"support.{name}": classes @ support[name] for name in ("sums", "counts", "prototypes")}
    moved["support.description_vectors"] = unit(classes @ support["description_vectors"])
    moved["support.discriminants"] = classes / classes.sum(axis=1, keepdims=True) @ support["discriminants"]
    if not summary:
        return moved
    classes[0] = 1 - classes[1:].sum(axis=0)  # a dropped type's words and mentions are now outside
    for name in ("word_weights", "mentions", "inherited"):
        moved[f"summary.{name}"] = np.tensordot(owners, summary[name], axes=1)
    moved["summary.mention_weights"] = classes @ summary["mention_weights"]
    for row in ("word", "mention"):
        means, counts = summary[f"{row}_means"], summary[f"{row}_counts"]
        moved[f"summary.{row}_means"] = (classes * counts) @ means / (classes @ counts).clip(min=1)[:, None]
        moved[f"summary.{row}_counts"] = classes @ counts
    return moved


def with_type_renamed(example: Example, old: str, new: str | None) -> Example:
    """With that type under a new name, or without it."""

    def renamed(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (new if name == old else name for name in names))))

    example = replace(example, annotated_types=example.annotated_types and renamed(example.annotated_types))
    if new is None:
        named = {entity.label for entity in example.entities}.union(*(span.labels for span in example.undecided))
        return keep_types([example], named - {old})[0]
    entities = tuple(entity._replace(label=new) if entity.label == old else entity for entity in example.entities)
    undecided = tuple(span._replace(labels=renamed(span.labels)) for span in example.undecided)
    return replace(example, entities=entities, undecided=undecided)
