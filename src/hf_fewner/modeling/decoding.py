"""The best legal BIOES path through each text, and the probability of each span on it.

Tag 0 is O. Class `c` has the tags `4c + B`, `4c + I`, `4c + E` and `4c + S`.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)

# Finite, so that a class without evidence gives no NaN in a loss or a decoder.
IMPOSSIBLE = -1e4


class Transitions(NamedTuple):
    """Log-scores for a text's `first` tag `[tags]`, the `steps` `[from, to]` between tags, and its `last` `[tags]`."""

    first: np.ndarray
    steps: np.ndarray
    last: np.ndarray


class Spans(NamedTuple):
    """Spans of words, in order, as four arrays of shape `[spans]`. `ends` are exclusive."""

    starts: np.ndarray
    ends: np.ndarray
    classes: np.ndarray
    scores: np.ndarray


def span_positions(words: int) -> list[int]:
    """The position tags of an entity of this many words."""
    return [SINGLE] if words == 1 else [BEGIN, *[INSIDE] * (words - 2), END]


@cache
def grammar(tags: int) -> Transitions:
    """0 where a transition is legal, and -inf where it is not."""
    classes, positions = np.divmod(np.arange(tags) - 1, 4)
    positions = np.where(classes < 0, OUTSIDE, positions + 1)
    opens = np.isin(positions, (OUTSIDE, BEGIN, SINGLE))
    closes = np.isin(positions, (OUTSIDE, END, SINGLE))
    steps = np.where(closes[:, None], opens, ~opens & (classes[:, None] == classes))
    return Transitions(*(np.where(legal, 0.0, -np.inf) for legal in (opens, steps, closes)))


def _sweep(
    emissions: np.ndarray,
    origins: np.ndarray,
    lengths: np.ndarray,
    direction: int,
    edge: np.ndarray,
    steps: np.ndarray,
    reduce: Callable[..., np.ndarray],
) -> np.ndarray:
    """`[words, tags]`: the total, by `reduce`, of all ways to reach a tag from one end of its text.

    The tag's own emission is left out. `origins` and `lengths` are `[texts]`, longest first.
    """
    totals = np.empty_like(emissions)
    totals[origins] = edge
    for distance in range(1, lengths[0]):
        here = origins[: np.count_nonzero(lengths > distance)] + direction * distance
        behind = totals[here - direction] + emissions[here - direction]
        totals[here] = reduce(behind[:, :, None] + steps, axis=1)
    return totals


def decode(emissions: np.ndarray, lengths: Sequence[int], transitions: Transitions | None = None) -> Spans:
    """Decode all texts at once.

    Args:
        emissions: `[words, tags]` log-scores of the texts' words, end to end. -inf rules a tag out.
        lengths: The number of words of each text.
        transitions: A CRF's learned scores. Without them, all legal transitions are alike.

    Returns:
        The best paths' spans, counted over all words. A span's score is its probability among all legal paths.
    """
    if not len(emissions):
        none = np.zeros(0, dtype=np.int64)
        return Spans(none, none, none, np.zeros(0))
    emissions = emissions.astype(np.float64)
    legal = grammar(emissions.shape[1])
    first, steps, last = legal if transitions is None else map(np.add, legal, transitions)
    sizes = np.array([length for length in lengths if length])
    order = np.argsort(-sizes, kind="stable")
    heads, sizes = (np.cumsum(sizes) - sizes)[order], sizes[order]
    tails = heads + sizes - 1

    best_ahead = emissions + _sweep(emissions, tails, sizes, -1, last, steps.T, np.maximum.reduce)
    path = np.empty(len(emissions), dtype=np.int64)
    path[heads] = (first + best_ahead[heads]).argmax(axis=1)
    for distance in range(1, sizes[0]):
        here = heads[: np.count_nonzero(sizes > distance)] + distance
        path[here] = (steps[path[here - 1]] + best_ahead[here]).argmax(axis=1)

    starts = np.flatnonzero((path != OUTSIDE) & (legal.first[path] == 0))
    finals = np.flatnonzero((path != OUTSIDE) & (legal.last[path] == 0))
    before = _sweep(emissions, heads, sizes, 1, first, steps, np.logaddexp.reduce)[starts]
    after = _sweep(emissions, tails, sizes, -1, last, steps.T, np.logaddexp.reduce)
    partition = np.logaddexp.reduce(before + emissions[starts] + after[starts], axis=1)
    along = np.concatenate([[0.0], np.cumsum(emissions[np.arange(len(path)), path])])
    between = np.concatenate([[0.0], np.cumsum(steps[path[:-1], path[1:]])])  # texts end and start as entities do
    within = along[finals + 1] - along[starts] + between[finals] - between[starts]
    through = before[np.arange(len(starts)), path[starts]] + within
    scores = np.exp(through + after[finals, path[finals]] - partition)
    return Spans(starts, finals + 1, (path[starts] - 1) // 4, scores.clip(0.0, 1.0))


def iob2_to_bioes(emissions: np.ndarray) -> np.ndarray:
    """`[words, 1 + 2 * classes]` scores of O, B, I, B, I... as `[words, 1 + 4 * classes]`, for the same paths."""
    begins = np.arange(1, emissions.shape[1], 2)
    return emissions[:, [0, *np.stack([begins, begins + 1, begins + 1, begins], axis=1).ravel()]]
