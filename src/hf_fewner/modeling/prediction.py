"""From the heads' outputs to typed spans: decode first, then type, and perhaps reject."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch.nn.functional import normalize, one_hot

from .configuration_manner import MannerConfig
from .decoding import BEGIN, END, IMPOSSIBLE, INSIDE, OUTSIDE, SINGLE, Spans, decode, iob2_to_bioes
from .errors import InputError
from .whitening import rerank

if TYPE_CHECKING:
    from .modeling_manner import MannerForFewShotNER


def span_means(values: torch.Tensor, starts: torch.Tensor, ends: torch.Tensor) -> torch.Tensor:
    """The mean of `[words, size]` values over each of `[spans]` ranges, as `[spans, size]`."""
    lengths = ends - starts
    offsets = lengths.cumsum(dim=0) - lengths
    words = torch.repeat_interleave(starts - offsets, lengths)
    words = words + torch.arange(len(words), device=words.device)
    return torch.nn.functional.embedding_bag(words, values, offsets, mode="mean")


def pool(config: MannerConfig, vectors: torch.Tensor, starts: torch.Tensor, ends: torch.Tensor) -> torch.Tensor:
    """The `[units, size]` vectors that get typed: mentions of unit length, or single words."""
    return normalize(span_means(vectors, starts, ends), dim=1) if config.typing == "mention" else vectors[starts]


def rival_similarity(
    model: "MannerForFewShotNER", vectors: torch.Tensor, prototypes: torch.Tensor, negatives: torch.Tensor
) -> torch.Tensor:
    """`[spans]`: the cosine that a prototype must beat, lest the span be rejected.

    The rivals are spans known not to be entities, and the memory's types that resemble no prototype.
    All of `vectors`, `prototypes` and `negatives` are `[rows, size]` and of unit length.
    """
    config = model.config
    sources = normalize(model.memory.clouds().means(), dim=1)
    related = (sources @ prototypes.detach().T > config.related_similarity).any(dim=1)
    rivals = [
        vectors.new_full((len(vectors), 1), config.min_similarity),
        (vectors @ sources.T - config.memory_margin).masked_fill(related, -1.0),
        vectors @ negatives.T - config.negative_margin,
    ]
    return torch.cat(rivals, dim=1).amax(dim=1)


def favour_entities(span_logits: torch.Tensor, amounts: torch.Tensor | float) -> torch.Tensor:
    """`[words, 5]` logits in which O is lower by `[words]` amounts, or by one for all."""
    return torch.cat([(span_logits[:, OUTSIDE] - amounts)[:, None], span_logits[:, 1:]], dim=1)


def sway_spans(model: "MannerForFewShotNER", span_logits: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
    """`[words, 5]` logits that favour the words whose `[words, size]` vectors resemble a prototype.

    The span head knows nothing of the user's types, so by itself it passes over most entities that are not names.
    """
    config = model.config
    if not (config.span_affinity and config.typing == "mention" and config.types):
        return span_logits
    nearest = (normalize(vectors, dim=1) @ normalize(model.support.prototypes[1:].float(), dim=1).T).amax(dim=1)
    return favour_entities(span_logits, config.span_affinity * (nearest - config.neutral_similarity))


def find_spans(span_logits: torch.Tensor, lengths: Sequence[int]) -> Spans:
    """The untyped spans in `[words, 5]` logits of texts with these numbers of words."""
    return decode(span_logits.detach().log_softmax(dim=1).cpu().numpy(), lengths)


def find_entities(
    model: "MannerForFewShotNER",
    span_logits: torch.Tensor,
    vectors: torch.Tensor,
    lengths: Sequence[int],
    allowed: torch.Tensor | None = None,
) -> Spans:
    """The entities in the words of several texts. Their classes index `config.types`.

    They keep to the `[words, 1 + 4 * types]` BIOES tags that are `allowed`, by default all.
    """
    if allowed is None:
        allowed = span_logits.new_ones(len(span_logits), 1 + 4 * len(model.config.types), dtype=torch.bool)
    if model.config.typing == "tag":
        emissions = iob2_to_bioes(_class_scores(model, vectors).cpu().numpy())
        return decode(np.where(allowed.cpu().numpy(), emissions, -np.inf), lengths)
    by_type = allowed[:, 1:].unflatten(1, (len(model.config.types), 4))
    span_logits = sway_spans(model, span_logits, vectors)
    span_logits = span_logits.masked_fill(~torch.cat([allowed[:, :1], by_type.any(dim=1)], dim=1), -torch.inf)
    barred = ~torch.cat([allowed[:, :1], by_type.any(dim=2)], dim=1)  # [words, classes]
    spans = find_spans(span_logits, lengths)
    starts, ends = _bounds(spans, vectors.device)
    if model.config.typing == "mention":
        scores_by_span = _class_scores(model, pool(model.config, vectors, starts, ends))  # [spans, classes]
        probabilities = scores_by_span.masked_fill(span_means(barred.float(), starts, ends) > 0, -torch.inf).softmax(1)
        classes = probabilities.argmax(dim=1)
    else:
        by_word = _class_scores(model, vectors).masked_fill(barred, 2 * IMPOSSIBLE).log_softmax(1)  # [words, classes]
        probabilities = span_means(by_word.exp(), starts, ends)
        votes = span_means(one_hot(by_word.argmax(dim=1), by_word.shape[1]).float(), starts, ends)
        # Log-probabilities settle a tied vote, so that the order of the types does not. Probabilities round to 0 and 1.
        outvoted = votes < votes.amax(dim=1, keepdim=True)
        classes = span_means(by_word, starts, ends).masked_fill(outvoted, -torch.inf).argmax(dim=1)
    scores = spans.scores * probabilities.gather(1, classes[:, None])[:, 0].clamp(max=1).cpu().numpy()
    type_ids = classes.cpu().numpy() - 1
    kept = type_ids >= 0
    return Spans(spans.starts[kept], spans.ends[kept], type_ids[kept], scores[kept])


def iob2_scores(
    model: "MannerForFewShotNER", span_logits: torch.Tensor, vectors: torch.Tensor, lengths: Sequence[int]
) -> torch.Tensor:
    """`[words, tags]`: log-probabilities of IOB2 tags, the product of position and type (Equation 11)."""
    config, span_logits = model.config, sway_spans(model, span_logits, vectors)
    if config.typing == "mention":
        # A word in a decoded span takes that span's type. Any other is typed as a span of its own.
        starts = torch.arange(len(vectors))
        ends = starts + 1
        spans = find_spans(span_logits, lengths)
        for start, end in zip(spans.starts.tolist(), spans.ends.tolist(), strict=True):
            starts[start:end], ends[start:end] = start, end
        vectors = pool(config, vectors, starts.to(vectors.device), ends.to(vectors.device))
    types = _class_scores(model, vectors)  # [words, classes]
    if config.typing == "tag":
        return types
    positions = span_logits.log_softmax(dim=1)
    begins, continues = positions[:, [BEGIN, SINGLE]].logsumexp(dim=1), positions[:, [INSIDE, END]].logsumexp(dim=1)
    outside = torch.logaddexp(positions[:, OUTSIDE], torch.logaddexp(begins, continues) + types[:, 0])
    entities = types[:, 1:, None] + torch.stack([begins, continues], dim=1)[:, None, :]  # [words, types, 2]
    return torch.cat([outside[:, None], entities.flatten(1)], dim=1)


def _class_scores(model: "MannerForFewShotNER", vectors: torch.Tensor) -> torch.Tensor:
    """`[units, classes]` log-probabilities under the stored support."""
    if not model.config.types:
        raise InputError("the model has no types yet. Give it examples with `fewner fit --base` or `add_examples`.")
    config, support = model.config, model.support
    logits = model.type_logits(vectors, support.prototypes.float(), support.negatives())
    if config.whitening and config.typing == "mention":
        logits = rerank(logits, config.cosine_scale * vectors @ support.discriminants.float().T)
    return logits.log_softmax(dim=1)


def _bounds(spans: Spans, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.as_tensor(spans.starts, device=device), torch.as_tensor(spans.ends, device=device)
