"""The augmented sentences most worth their training time."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import regex

from ..modeling.example import Example
from .names import touches
from .overlap import bare_words
from .provenance import links_of

_UNTYPED = ""
_CAPITALISED_RUN = regex.compile(r"(?<=\W)\p{Lu}\w*(?: \p{Lu}\w*)*")
_ODD_LENGTH = 3  # so many times longer or shorter than a gold sentence, it is often a list or a caption


class _Mention(NamedTuple):
    words: tuple[str, ...]
    label: str


def choose(examples: Sequence[Example], limit: int | None, gold: Sequence[Example]) -> list[Example]:
    """At most `limit` examples, best first. The gold sentences take turns to give their best remaining neighbour.

    A mention is worth less the more often its string and its type are already there, and a sentence is worth its
    mentions over its length. An unlabelled link, or else a capitalised name, counts too: exploring may label it.
    """
    usual_length = median(len(bare_words(example.text)) for example in gold) or 1
    mentions = [_mentions(example) for example in examples]
    costs = [_cost(len(bare_words(example.text)), usual_length) for example in examples]
    strings: Counter[tuple[str, ...]] = Counter()
    types = Counter({_UNTYPED: sum(len(example.entities) for example in gold)})

    def count(found: list[_Mention]) -> None:
        strings.update(mention.words for mention in found)
        types.update(mention.label for mention in found)

    def entry(index: int) -> tuple[float, int]:
        alike = Counter(label for _, label in mentions[index])  # or mere lists of countries would win
        worth = sum(
            1 / (1 + strings[words]) / ((1 + types[label]) * alike[label]) ** 0.5 for words, label in mentions[index]
        )
        return -worth / costs[index], index

    for example in gold:
        count(_mentions(example))
    by_gold = defaultdict(list)
    for index, example in enumerate(examples):
        by_gold[example.extra.get("gold_text")].append(entry(index))
    heaps = [sorted(entries) for entries in by_gold.values()]
    chosen: list[Example] = []
    while heaps := sorted(filter(None, heaps)):
        for heap in heaps:
            if limit is not None and len(chosen) >= limit:
                return chosen
            # Worth only ever falls, so an entry that is still first once it is renewed is the best.
            while (renewed := entry(heap[0][1])) != heap[0]:
                heapq.heapreplace(heap, renewed)
            index = heapq.heappop(heap)[1]
            chosen.append(examples[index])
            count(mentions[index])
    return chosen


def _mentions(example: Example) -> list[_Mention]:
    likely = [link[:2] for link in links_of(example)]
    if example.partial and not likely:
        likely = [run.span() for run in _CAPITALISED_RUN.finditer(example.text, 1)]
    labelled = (*example.entities, *example.undecided)
    untyped = [*(span[:2] for span in example.undecided), *(span for span in likely if not touches(labelled, *span))]
    spans = [*example.entities, *((start, end, _UNTYPED) for start, end in untyped)]
    return list(dict.fromkeys(_Mention(bare_words(example.text[start:end]), label) for start, end, label in spans))


def _cost(length: int, usual_length: float) -> float:
    is_odd = not usual_length / _ODD_LENGTH <= length <= usual_length * _ODD_LENGTH
    return (length + usual_length) * (4 if is_odd else 1)
