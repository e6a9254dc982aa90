"""A MANNER model taking in examples, and giving them up, without gradients."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch

from .decoding import OUTSIDE
from .descriptions import Describe, description_passages, parse_descriptions, type_wording
from .errors import InputError, InputWarning
from .evidence import Evidence
from .example import Example
from .hashing import hash_example, latest_versions, rivals
from .markup import parse_markup
from .packing import batches
from .passages import Mention, Passage, describe_losses, make_passages
from .prediction import find_spans
from .reading import piece_budget, read_passages, read_windows
from .scoring import favour_entities
from .seen import SeenTexts
from .slips import SLIPPED_MARKUP, describe_new_types, slipped_types
from .tagging import is_crf
from .targets import make_targets, to_device
from .whitening import discriminants
from .windows import Windower

if TYPE_CHECKING:
    from .base_model import NERModel
    from .configuration_manner import MannerConfig
    from .modeling_manner import MannerForFewShotNER


def as_learner(model: "NERModel") -> "MannerForFewShotNER":
    """The model, or an error if it cannot take examples at once."""
    if is_crf(model):
        raise InputError(
            "a CRF model learns only by training. Run `fewner fit --base` on all the examples, old and new, "
            "or fit with `--method manner` for a model that takes examples at once."
        )
    model.check_can_learn()
    return cast("MannerForFewShotNER", model.eval())


def add_examples(
    model: "NERModel", windower: Windower, examples: Iterable[str | Mapping[str, Any] | Example], describe: Describe
) -> None:
    """What the pipeline's method of this name does."""
    learner = as_learner(model)
    if isinstance(examples, str | Mapping | Example):
        examples = [examples]
    if hasattr(type(examples), "columns"):  # a data frame, whose column names would be taken for examples
        raise InputError(f"expected examples, and got a whole {type(examples).__name__}. Pass its rows, as records.")
    given = [(item, _as_example(item)) for item in examples]
    parsed, _ = latest_versions(example for _, example in given)
    labelled = sorted({entity.label for example in parsed for entity in example.entities})
    descriptions = parse_descriptions(describe)
    check_described(model.config, labelled, descriptions)
    known = model.config.types
    slips = (*describe_new_types(labelled, descriptions, known), *_describe_markup(given, {*labelled, *known}))
    for problem in (*describe_losses(windower, parsed), *slips):
        warnings.warn(problem, InputWarning, stacklevel=3)
    with learner.support.all_or_nothing():
        declare_types(learner, windower, [name for name in labelled if name not in known], descriptions)
        store(learner, make_passages(windower, parsed, model.config.types))
        SeenTexts.of(model.config).with_stored(parsed).keep_in(model.config)


def withdraw_examples(model: "NERModel", examples: Iterable[Example]) -> None:
    """Forget exactly these examples. Their types stay declared."""
    learner = as_learner(model)
    with learner.support.all_or_nothing():
        learner.support.withdraw({hash_example(example) for example in examples})
        store(learner, [])


def withdraw_corrected(model: "MannerForFewShotNER", passages: Sequence[Passage]) -> None:
    """Forget the stored examples that these passages correct, and warn if their old labels may linger."""
    support, given = model.support, {passage.example_hash for passage in passages}
    corrected = rivals(support.example_hashes.tolist(), given) - given
    lingering = corrected and corrected & support.maybe_averaged()
    support.withdraw(corrected)
    if lingering and support.overflow_counts.any():
        warnings.warn(
            f"Corrected examples whose old labels may still count: {len(lingering)}. Past "
            "`max_support_vectors` mentions of a type, the oldest join a mean that cannot give them up. "
            "To be rid of them, fit anew on the corrected files.",
            InputWarning,
            stacklevel=5,
        )


def with_negatives(config: "MannerConfig", passages: Sequence[Passage], span_logits: torch.Tensor) -> list[Passage]:
    """The passages, plus the spans that `[words, 5]` logits find where their labels say that there is no entity."""
    lengths = [len(passage.positions) for passage in passages]
    firsts = np.cumsum([0, *lengths])
    # Prototypes will sway the span head, but negatives must not depend on them. So every word gets half of the most.
    spans = find_spans(
        favour_entities(span_logits, config.span_affinity * (1 - config.neutral_similarity) / 2), lengths
    )
    mentions = [list(passage.mentions) for passage in passages]
    for start, end in zip(spans.starts.tolist(), spans.ends.tolist(), strict=True):
        index = int(firsts.searchsorted(start, side="right")) - 1
        mention = Mention(start - int(firsts[index]), end - int(firsts[index]), None)
        if (passages[index].positions[mention.start : mention.end] == OUTSIDE).all() and mention not in mentions[index]:
            mentions[index].append(mention)
    return [replace(passage, mentions=found) for passage, found in zip(passages, mentions, strict=True)]


@torch.no_grad()
def declare_types(
    model: "MannerForFewShotNER", windower: Windower, types: Sequence[str], descriptions: Mapping[str, str]
) -> None:
    """Add the types that are new, and encode the names and descriptions of all that are given."""
    config = model.config
    model.support.declare([*types, *descriptions])
    config.descriptions = {**config.descriptions, **{name: text for name, text in descriptions.items() if text}}
    if config.reads_descriptions:
        passages = description_passages(windower, list(dict.fromkeys([*types, *descriptions])), config.descriptions)
        _, units, _ = read_passages(model, passages)
        model.support.description_vectors = model.support.description_vectors.index_copy(
            0, units.classes, units.vectors
        )


@torch.no_grad()
def store(model: "MannerForFewShotNER", passages: Sequence[Passage]) -> None:
    """Add passages of declared types to the support and renew the prototypes.

    An example counts only once, and replaces those that it corrects.
    """
    support = model.support
    withdraw_corrected(model, passages)
    known = set(support.example_hashes.tolist())
    passages = [passage for passage in passages if passage.example_hash not in known]
    for batch in batches(passages, lambda passage: passage.pieces, piece_budget(model.device)):
        logits, vectors = read_windows(model, [window for passage in batch for window in passage.windows])
        batch = with_negatives(model.config, batch, logits)
        targets = to_device(make_targets(model.config, model.config.types, batch), model.device)
        hashes = torch.tensor([passage.example_hash for passage in batch], device=model.device)
        with model.full_precision():
            units = model.unit_evidence(vectors, targets)
            support.add(units.vectors, units.classes, hashes[targets["passages"]])
    support.record(list(dict.fromkeys(passage.example_hash for passage in passages)))
    with model.full_precision():
        evidence = Evidence.join([support.mentions(), support.descriptions()])
        support.prototypes = model.make_prototypes(evidence, len(support.prototypes))
        if model.config.typing_unit == "mention":
            support.discriminants = discriminants(support.prototypes, support.mentions(), model.config.whitening)


def check_described(config: Any, labelled: Sequence[str], descriptions: Mapping[str, str]) -> None:
    """Refuse a new type without examples that the model could never find."""
    for name, description in descriptions.items():
        if name in labelled or name in config.types:
            continue
        if not config.reads_descriptions:
            raise InputError(f"this base was not trained to read descriptions, so {name!r} needs a labelled example.")
        if type_wording(name, description) is None:
            raise InputError(f"the name {name!r} says nothing of its type. Add a description or a labelled example.")


def _describe_markup(given: Sequence[tuple[Any, Example]], types: set[str]) -> Iterator[str]:
    """`given` pairs what the caller passed with its example."""
    for item, example in given:
        if isinstance(item, str) and types.intersection(slipped_types(item, example.text)):
            yield f"{item!r} has {SLIPPED_MARKUP}."


def _as_example(item: str | Mapping[str, Any] | Example) -> Example:
    if isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.isfile(item)):  # noqa: PTH113 (any length)
        raise InputError(f"{item} is a path, not an example. To learn from a file, use `fit` with `steps=0`.")
    if isinstance(item, str):
        return parse_markup(item)
    if isinstance(item, Mapping):
        return Example.from_record(item)
    if not isinstance(item, Example):
        raise InputError(f"an example must be inline markup or a record, and one is {type(item).__name__}.")
    return item
