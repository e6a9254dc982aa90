"""The arithmetic of the heads, written once: for numpy's arrays in tagging, and for torch's where gradients are needed.

Prototypes give a prior. The regression corrects it from five views of a word, with three scores for each type: whether
the word lies in such an entity (0 to 1), and whether that starts and ends with it (-1 to 1, and 0 outside). No type's
scores depend on another's until they are decoded. The constants were chosen on the dev sets of `benchmarks.few_shot`.
"""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from .viterbi import BEGIN, END, IMPOSSIBLE, INSIDE, OUTSIDE, SINGLE, Spans, decode, ranges

Array = Any  # numpy's or torch's


class Config(Protocol):
    """The values of `MannerConfig` and `BertPartialCRFConfig` that code without torch reads. An export has them too."""

    model_type: ClassVar[str]
    types: list[str]
    calibration: list[float] | None
    rules: dict[str, Any]
    shown_as: dict[str, str | None]
    text_hashes: dict[str, Any]
    training_sets: list[str]
    projection_size: int
    cosine_scale: float
    emissions: str
    typing_unit: str
    detects_any_type: bool
    span_affinity: float
    neutral_similarity: float
    rejection: bool
    related_similarity: float
    memory_margin: float

    @property
    def is_trained(self) -> bool: ...
    @property
    def reads_descriptions(self) -> bool: ...
    def outdate_scores(self) -> None: ...


class Outputs(NamedTuple):
    """The parts of a `[words, width]` array of outputs, unless they are a linear CRF's emissions."""

    span_logits: Array
    vectors: Array
    corrections: Array

    @classmethod
    def of(cls, config: Config, outputs: Array) -> "Outputs":
        end = 5 + config.projection_size
        return cls(outputs[:, :5], outputs[:, 5:end], outputs[:, end:])


def library(array: Array) -> ModuleType:
    """By name, so that an export needs no torch."""
    return np if isinstance(array, np.ndarray) else import_module("torch")


def unit(vectors: Array) -> Array:
    """`[rows, size]` vectors at unit length. Zeros stay zeros."""
    if isinstance(vectors, np.ndarray):  # its `norm` makes a copy
        return vectors / np.sqrt(np.einsum("rs,rs->r", vectors, vectors)).clip(min=1e-12)[:, None]
    return vectors / vectors.norm(dim=1, keepdim=True).clip(min=1e-12)


def best(scores: Array) -> Array:
    """The `[rows, 1]` highest of `[rows, classes]`."""
    return library(scores).amax(scores, axis=1, keepdims=True)


def log_softmax(logits: Array) -> Array:
    """Over each of `[rows, classes]`."""
    if not isinstance(logits, np.ndarray):
        return logits.log_softmax(dim=1)
    logits = logits - best(logits)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def softmax(logits: Array) -> Array:
    return library(logits).exp(log_softmax(logits))


def log_sigmoid(logits: Array) -> Array:
    xp = library(logits)
    return -xp.logaddexp(xp.zeros_like(logits), -logits)


def as_numpy(values: Array) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.detach().float().cpu().numpy()


def beside(other: Array, values: np.ndarray) -> Array:
    """The values in the other array's library, and on its device."""
    return values if isinstance(other, np.ndarray) else library(other).asarray(values, device=other.device)


def span_means(values: Array, starts: np.ndarray, ends: np.ndarray) -> Array:
    """The mean of `[words, size]` values over each of `[spans]` ranges, as `[spans, size]`."""
    sizes = ends - starts
    firsts = np.cumsum(sizes) - sizes
    words = np.repeat(starts - firsts, sizes) + np.arange(sizes.sum())
    if isinstance(values, np.ndarray):
        return np.add.reduceat(values[words], firsts, dtype=np.float32) / sizes[:, None].astype(np.float32)
    owners = beside(values, np.repeat(np.arange(len(sizes)), sizes))
    sums = values.new_zeros(len(sizes), values.shape[1]).index_add(0, owners, values[beside(values, words)])
    return sums / beside(values, sizes)[:, None]


class View(NamedTuple):
    """The mean state at some of a word's pieces.

    Attributes:
        depth: Of the layer, from 0 for the embeddings to 1 for the output.
        pieces: Of `PIECES`.
        share: Its part in the similarity of two words.
    """

    depth: float
    pieces: tuple[str, ...]
    share: float

    def layer(self, layers: int) -> int:
        return int(self.depth * layers)


# A piece is a word's first (0) or last (1), and so many places further.
PIECES = {"first": (0, 0), "last": (1, 0), "before": (0, -1), "after": (1, 1)}
# Saved models depend on these. The heads read the last one.
VIEWS = (
    View(0.0, ("first", "last"), 0.13),
    View(0.5, ("first", "last"), 0.23),
    View(0.75, ("before",), 0.08),
    View(0.75, ("after",), 0.08),
    View(1.0, ("first",), 0.48),
)
_CONSTANT = 0.6  # the feature of the intercept
_DAMPING = 0.3  # a dimension that hardly varies in the sample is not blown up


def piece_index(word_index: Array, last_index: Array, pieces: int) -> Array:
    """`[4, words]`: the places of each word's `PIECES` among so many, from those of its first and last."""
    ends = word_index, last_index
    return library(word_index).stack([ends[end] + further for end, further in PIECES.values()]).clip(0, pieces - 1)


def view_of(view: View, states: Array, index: Array) -> Array:
    """`[words, hidden]`, from its layer's `[pieces, hidden]` states and a `piece_index`."""
    return sum(states[index[list(PIECES).index(name)]] for name in view.pieces) / len(view.pieces)


def feature_count(hidden_size: int) -> int:
    return len(VIEWS) * hidden_size + 1


def standardisation(views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres and scales, each `[views, hidden]`, of a sample's `[words, views, hidden]` states."""
    deviations = views.std(axis=0)
    return views.mean(axis=0), 1 / (deviations + _DAMPING * deviations.mean(axis=1, keepdims=True) + 1e-6)


def word_features(views: Array, centres: Array, scales: Array) -> Array:
    """`[words, views, hidden]` states as `[words, features]`."""
    xp, parts = library(views), [part * factor for part, factor in _standardised(views, centres, scales)]
    return xp.hstack([*parts, xp.full_like(parts[0][:, :1], _CONSTANT)])


def _standardised(views: Array, centres: Array, scales: Array) -> Iterator[tuple[Array, Array]]:
    """Each view's `[words, hidden]` values, and the `[words, 1]` factors that give it its share."""
    for index, view in enumerate(VIEWS):
        part = views[:, index] - centres[index]
        part *= scales[index]
        yield part, (view.share / library(part).einsum("wh,wh->w", part, part).clip(min=1e-12))[:, None] ** 0.5


def is_of_several_words(means: np.ndarray) -> np.ndarray:
    """Whether each of `[rows, features]` means mixes different words. One word's embedding keeps its length."""
    return (means[:, : means.shape[1] // len(VIEWS)] ** 2).sum(axis=1) < 0.45 * VIEWS[0].share


# Varied text, for a model keeps none of its own: to standardise an encoder's states by, and to try an export on.
SENTENCES = (
    "Marie Curie left Warsaw for Paris in 1891, and later won the Nobel Prize in Chemistry.",
    "The Beatles recorded Abbey Road in London, with George Martin at the piano on some rock songs.",
    "Miles Davis played the trumpet on Kind of Blue, a jazz album that Columbia Records released in 1959.",
    "Researchers at the University of Toronto trained a neural network for speech recognition in Python.",
    "The Labour Party won the 1997 general election in the United Kingdom under Tony Blair.",
    "Jane Austen wrote the novel Pride and Prejudice at Chawton, a village in Hampshire.",
    "Take 200 mg of ibuprofen twice a day for the headache, and call Dr. Okafor if the fever returns.",
    "Order #48213 (two iPhone 15 cases, $39.90) has not reached 12 Elm Street, Boston, since March 3.",
    "book a cheap thai place near central station for four people at 7 pm tomorrow",
    "Siemens und die Deutsche Bahn haben am Montag in München einen Vertrag unterschrieben.",
    "李明去年在北京大学读完了物理，现在在上海的华为公司工作。",
    "Thanks!",
)


def type_logits(config: Config, vectors: Array, prototypes: Array, rivals: tuple[Array, Array] | None) -> Array:
    """`[units, size]` vectors against `[classes, size]` prototypes, as `[units, classes]` (MANNER's Equation 10).

    Class 0 scores the nearest of the `rivals`: the means of the memory's types, and a support's `negatives`.
    """
    xp, absent = library(vectors), ~prototypes.any(1)
    if config.typing_unit != "mention":
        absent[0] |= config.typing_unit == "word"
        return xp.where(absent, IMPOSSIBLE, vectors @ prototypes.T)
    prototypes = unit(prototypes[1:])
    logits = xp.where(absent[1:], IMPOSSIBLE, config.cosine_scale * vectors @ prototypes.T)
    if not config.rejection or rivals is None:
        return xp.hstack([xp.full_like(vectors[:, :1], IMPOSSIBLE), logits])
    sources, negatives = unit(rivals[0]), rivals[1]
    related = (sources @ prototypes.T > config.related_similarity).any(1)  # such a type is no rival
    similarities = [
        xp.full_like(vectors[:, :1], -1.0),
        xp.where(related, -1.0, vectors @ sources.T - config.memory_margin),
        vectors @ negatives[:, :-1].T - negatives[:, -1],
    ]
    return xp.hstack([config.cosine_scale * best(xp.hstack(similarities)), logits])


def rerank(logits: Array, scores: Array) -> Array:
    """`[spans, classes]` logits whose types are ranked by `scores` instead.

    The best type keeps the best logit, so the same spans are rejected, and a type that was impossible stays so.
    """
    xp, types = library(logits), logits[:, 1:]
    scores = xp.where(types <= IMPOSSIBLE, 2 * IMPOSSIBLE, scores[:, 1:])
    return xp.hstack([logits[:, :1], (scores + (best(types) - best(scores))).clip(min=IMPOSSIBLE)])


def class_scores(config: Config, tables: Mapping[str, Array], vectors: Array) -> Array:
    """`[units, classes]` log-probabilities under the prototypes in a MANNER model's `tables`."""
    prototypes, discriminants = tables["prototypes"], tables["discriminants"]
    logits = type_logits(config, vectors, prototypes, (tables["memory_means"], tables["negatives"]))
    if discriminants.any():
        rows = library(vectors).where(discriminants.any(1)[:, None], discriminants, unit(prototypes))
        logits = rerank(logits, config.cosine_scale * vectors @ rows.T)
    return log_softmax(logits)


def favour_entities(span_logits: Array, amounts: Array | float) -> Array:
    """`[words, 5]` logits in which O is lower by `[words]` amounts, or by one for all."""
    return library(span_logits).hstack([(span_logits[:, OUTSIDE] - amounts)[:, None], span_logits[:, 1:]])


def sway(config: Config, prototypes: Array, span_logits: Array, vectors: Array) -> Array:
    """`[words, 5]` logits that favour the words whose `[words, size]` vectors resemble a prototype.

    The span head knows nothing of the user's types, so by itself it passes over most entities that are not names.
    """
    if not (config.span_affinity and config.typing_unit == "mention" and prototypes[1:].any()):
        return span_logits
    nearest = best(unit(vectors) @ unit(prototypes[1:]).T)[:, 0]
    return favour_entities(span_logits, config.span_affinity * (nearest - config.neutral_similarity))


def find_spans(span_logits: Array, lengths: Sequence[int]) -> Spans:
    """The untyped spans in `[words, 5]` logits of texts with these numbers of words."""
    return decode(as_numpy(span_logits), lengths)


def over_spans(by_word: Array, by_span: Array, spans: Spans) -> Array:
    """`[words, size]` values in which the words of each span have its row of `[spans, size]`."""
    rows = np.arange(len(by_word))
    rows[ranges(spans.starts, spans.ends)] = len(rows) + np.repeat(np.arange(len(by_span)), spans.ends - spans.starts)
    return library(by_word).vstack([by_word, by_span])[beside(by_word, rows)]


def positions_and_classes(
    config: Config, tables: Mapping[str, Array], span_logits: Array, vectors: Array, lengths: Sequence[int]
) -> tuple[Array, Array]:
    """Log-probabilities by the prototypes: `[words, 5]` of each word's position, `[words, classes]` of its class."""
    span_logits = sway(config, tables["prototypes"], span_logits, vectors)
    if config.typing_unit == "mention":  # a word outside the decoded spans is typed as a span of its own
        spans = find_spans(span_logits, lengths)
        by_word, by_span = (
            class_scores(config, tables, own) for own in (unit(vectors), mention_vectors(vectors, spans))
        )
        return log_softmax(span_logits), over_spans(by_word, by_span, spans)
    return log_softmax(span_logits), class_scores(config, tables, vectors)


_LEAST_TRUST = 0.4
_SHARPNESS, _OUTSIDE_HANDICAP = 6.0, 0.15
_EDGE_SHARPNESS, _EDGE_HANDICAP, _SPAN_BONUS = 2.5, 1.5, 1.0
_MENTION_WEIGHT, _REJECTION_LEAD, _MENTION_SHARPNESS = 1.5, 0.3, 4.0


def trust_in_prior(mentions: Array, inherited: Array) -> Array:
    """`[types]`: the prior's weight, which falls as the regression's mentions outnumber the `inherited` ones."""
    return _LEAST_TRUST + (1 - _LEAST_TRUST) * (1 + inherited) / (1 + inherited + mentions)


def regressed(tables: Mapping[str, Array], views: Array) -> Array:
    """The `[words, 3 * types]` corrections for `[words, views, hidden]` states, and as many more if entities nest."""
    weights, size = tables["word_weights"].T, views.shape[2]
    # The `word_features` times the weights, a view at a time, which spares two copies of them.
    parts = enumerate(_standardised(views, tables["centres"], tables["scales"]))
    return _CONSTANT * weights[-1] + sum(part @ weights[at * size :][:size] * factor for at, (part, factor) in parts)


def as_scores(positions: Array, types: Array) -> Array:
    """Probabilities of `[words, 5]` positions and `[words, types]` as `[words, types, 3]` scores."""
    begin, inside, end, single = (positions[:, tag] for tag in (BEGIN, INSIDE, END, SINGLE))
    scores = [begin + inside + end + single, begin + single - inside - end, end + single - begin - inside]
    return types[:, :, None] * library(types).stack(scores, 1)[:, None, :]


def prior_scores(
    config: Config, tables: Mapping[str, Array], span_logits: Array, vectors: Array, lengths: Sequence[int]
) -> Array:
    """`[words, types, 3]` by the prototypes. What they reject counts half, as examples tell better what is unwanted."""
    positions, classes = positions_and_classes(config, tables, span_logits, vectors, lengths)
    return as_scores(softmax(positions), (softmax(classes)[:, 1:] + softmax(classes[:, 1:])) / 2)


def corrected(prior: Array, trust: Array, corrections: Array) -> Array:
    """`[words, types, 3]` scores, from the prior's, its `[types]` weights and the first `3 * types` corrections."""
    return trust[:, None] * prior + corrections[:, : 3 * len(trust)].reshape(prior.shape)


def emissions_of(scores: Array, handicap: float = _OUTSIDE_HANDICAP) -> Array:
    """`[words, types, 3]` scores as the `[words, 1 + 4 * types]` log-scores of BIOES tags."""
    xp, within = library(scores), scores[:, :, 0]
    # Where entities start and end is partly common to all types, and so is learned from all.
    edges = _EDGE_SHARPNESS * (scores[:, :, 1:] + scores[:, :, 1:].sum(1)[:, None]) - _EDGE_HANDICAP
    no = log_sigmoid(-edges)
    neither = _SHARPNESS * within + no[:, :, 0] + no[:, :, 1]
    starts, ends = edges[:, :, 0] + _SPAN_BONUS, edges[:, :, 1]
    entities = xp.stack([neither + starts, neither, neither + ends, neither + starts + ends], 2)
    outside = _SHARPNESS * (1 - within.sum(1) - handicap)
    return xp.hstack([outside[:, None], entities.reshape(len(scores), 4 * scores.shape[1])])


def mention_vectors(vectors: Array, spans: Spans) -> Array:
    """`[words, size]` typing vectors as `[spans, size]`."""
    return unit(span_means(vectors, spans.starts, spans.ends))


def mention_logits(scores: Array, spans: Spans, as_wholes: Array) -> Array:
    """`[spans, classes]`, from their words' scores and the regression on whole mentions. Class 0 rejects a span."""
    within = span_means(scores[:, :, 0], spans.starts, spans.ends)
    by_words = library(scores).hstack([1 + _REJECTION_LEAD - within.sum(1)[:, None], within])
    return _MENTION_SHARPNESS * (by_words + _MENTION_WEIGHT * as_wholes)


def word_scores(config: Config, tables: Mapping[str, Array], parts: Outputs, lengths: Sequence[int]) -> Array:
    """The `[words, types, 3]` scores of a MANNER model whose regression has learned."""
    prior = prior_scores(config, tables, parts.span_logits, parts.vectors, lengths)
    return corrected(prior, tables["trust"], parts.corrections)


def joint_emissions(positions: Array, types: Array) -> Array:
    """Log-scores of `[words, 5]` positions and `[words, types]` as those of BIOES tags."""
    entities = (types[:, :, None] + positions[:, None, 1:]).reshape(len(types), 4 * types.shape[1])
    return library(types).hstack([positions[:, :1], entities])


def crf_emissions(config: Config, tables: Mapping[str, Array], outputs: Array) -> Array:
    """A CRF's `[words, 1 + 4 * types]` emissions."""
    if config.emissions == "linear":
        return outputs
    span_logits, vectors, corrections = Outputs.of(config, outputs)
    types = log_softmax(config.cosine_scale * (unit(vectors) @ unit(tables["prototypes"]).T))  # [words, types]
    if config.emissions == "regression":
        return emissions_of(corrected(as_scores(softmax(span_logits), softmax(types)), tables["trust"], corrections))
    return joint_emissions(span_logits, types)
