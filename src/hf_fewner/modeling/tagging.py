"""A model at work without gradients: reading texts, tagging them, and taking in examples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import torch

from .chains import allowed_tags
from .configuration_crf import BertPartialCRFConfig
from .decoding import OUTSIDE, Spans, decode
from .descriptions import description_passages
from .encoder import packed_inputs
from .evidence import Evidence
from .example import Entity, Example
from .packing import batches
from .passages import Mention, Passage
from .prediction import favour_entities, find_entities, find_spans
from .targets import Targets, make_targets, send, to_device
from .whitening import discriminants
from .windows import Window, WindowedText, Windower

if TYPE_CHECKING:
    from .base_model import NERModel
    from .configuration_manner import MannerConfig
    from .modeling_crf import BertPartialCRF
    from .modeling_manner import MannerForFewShotNER

CHARACTERS_AT_ONCE = 100_000
_PIECES_AT_ONCE = {"cpu": 2048}
_PIECES_AT_ONCE_ON_AN_ACCELERATOR = 16384


def piece_budget(device: torch.device) -> int:
    """How many pieces to encode in one call without gradients."""
    return _PIECES_AT_ONCE.get(device.type, _PIECES_AT_ONCE_ON_AN_ACCELERATOR)


def packed_batches(model: "NERModel", windows: Sequence[Window]) -> Iterator[dict[str, torch.Tensor]]:
    """The arguments of `read_words` for the windows, a budget of pieces at a time."""
    for batch in batches(windows, lambda window: len(window.piece_ids), piece_budget(model.device)):
        inputs = packed_inputs(batch, model.config.encoder_config)
        yield {key: send(value, model.device) for key, value in inputs.items()}


def read_windows(model: "MannerForFewShotNER", windows: Sequence[Window]) -> tuple[torch.Tensor, torch.Tensor]:
    """The span logits `[words, 5]` and typing vectors `[words, size]` of the windows' words."""
    logits = [torch.zeros(0, 5, device=model.device)]
    vectors = [torch.zeros(0, model.config.projection_size, device=model.device)]
    for inputs in packed_batches(model, windows):
        batch_logits, batch_vectors = model.read_words(**inputs)
        logits.append(batch_logits)
        vectors.append(batch_vectors)
    return torch.cat(logits), torch.cat(vectors)


def read_passages(model: "MannerForFewShotNER", passages: Sequence[Passage]) -> tuple[torch.Tensor, Evidence, Targets]:
    """The passages' span logits `[words, 5]`, the evidence of their units, and their targets."""
    logits, vectors = read_windows(model, [window for passage in passages for window in passage.windows])
    targets = to_device(make_targets(model.config, model.config.types, passages), model.device)
    with model.full_precision():
        return logits, model.unit_evidence(vectors, targets), targets


def is_crf(model: "NERModel") -> TypeGuard["BertPartialCRF"]:
    # By name, as a model that was loaded with its folder's own code is of another class.
    return model.config.model_type == BertPartialCRFConfig.model_type


def complete(model: "NERModel", windower: Windower, examples: Sequence[Example]) -> list[list[tuple[Entity, float]]]:
    """The best entities of each example among those that agree with its labels, and their probabilities given them.

    Its own entities of the model's types come back too, widened to whole words. The model should be in eval mode.
    """
    found = []
    for batch in batches(examples, lambda example: 1 + len(example.text), CHARACTERS_AT_ONCE):
        texts = windower([example.text for example in batch], [example.word_offsets for example in batch])
        pairs = zip(batch, texts, strict=True)
        allowed = [allowed_tags(example, text.words, model.config.types) for example, text in pairs]
        found += tag(model, texts, np.concatenate(allowed))
    return found


def decode_windows(
    model: Any, windows: Sequence[Window], lengths: Sequence[int], allowed: np.ndarray | None = None
) -> Spans:
    """The entities in the windows' words, which belong to texts of these lengths."""
    if is_crf(model):
        parts = [model.read_words(**inputs).cpu().numpy() for inputs in packed_batches(model, windows)]
        emissions = np.concatenate([np.zeros((0, len(model.crf.first))), *parts])
        if allowed is not None:
            emissions[~allowed] = -np.inf
        return decode(emissions, lengths, model.crf.transitions())
    logits, vectors = read_windows(model, windows)
    open_tags = None if allowed is None else torch.from_numpy(allowed).to(model.device)
    with model.full_precision():
        return find_entities(model, logits, vectors, lengths, open_tags)


@torch.no_grad()
def tag(
    model: "NERModel", texts: Sequence[WindowedText], allowed: np.ndarray | None = None
) -> list[list[tuple[Entity, float]]]:
    """The entities of each text, with their probabilities. They keep to the `[words, tags]` allowed BIOES tags."""
    lengths = [len(text.words) for text in texts]
    spans = decode_windows(model, [window for text in texts for window in text.windows], lengths, allowed)
    words = np.concatenate([np.zeros((0, 2), dtype=np.int64), *(text.words for text in texts)])
    owners = np.searchsorted(np.cumsum(lengths), spans.starts, side="right")
    columns = (owners, words[spans.starts, 0], words[spans.ends - 1, 1], spans.classes, spans.scores)
    found: list[list[tuple[Entity, float]]] = [[] for _ in texts]
    for owner, start, end, type_id, score in zip(*(column.tolist() for column in columns), strict=True):
        found[owner].append((Entity(start, end, model.config.types[type_id]), score))
    return found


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
    if config.description_weight and config.typing == "mention":
        passages = description_passages(windower, list(dict.fromkeys([*types, *descriptions])), config.descriptions)
        _, units, _ = read_passages(model, passages)
        model.support.described = model.support.described.index_copy(0, units.classes, units.vectors)


@torch.no_grad()
def store(model: "MannerForFewShotNER", passages: Sequence[Passage]) -> None:
    """Add passages of declared types to the support and renew the prototypes. An example counts only once."""
    support = model.support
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
        if model.config.typing == "mention":
            support.discriminants = discriminants(support.prototypes, support.mentions(), model.config.whitening)
