"""Texts that nobody opened, which some tools export just like texts without entities."""

from collections.abc import Iterable, Iterator, Sequence

from ..runtime.example import Example
from .base import Reading

_TOOLS = ("brat", "doccano", "ubiai")


def without_unopened(examples: Iterable[Example], reading: Reading) -> Iterator[Example]:
    """A source's examples, less such a tool's texts that nobody seems to have opened.

    People work from the top, so the empty texts after the last labelled one are unopened. If over a third of those
    above it are empty too, somebody skipped about, and all go.
    """
    held: list[Example] = []
    for example in examples:
        if reading.last_format in _TOOLS and not reading.texts_only:
            held.append(example)
        else:
            yield from _opened(held, reading)
            held = []
            yield example
    yield from _opened(held, reading)


def _opened(examples: Sequence[Example], reading: Reading) -> Iterator[Example]:
    labelled = [index for index, one in enumerate(examples) if one.entities or one.unknown or one.partial]
    reached = labelled[-1] + 1 if labelled else 0
    opened = range(reached) if 3 * len(labelled) >= 2 * reached else set(labelled)
    for index, example in enumerate(examples):
        if index in opened:
            yield example
        else:
            reading.add("texts without entities skipped, as nobody seems to have opened them", place=example.origin)
