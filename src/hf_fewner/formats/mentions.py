"""Mentions that a table gives as text, without offsets, to their places in their text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..runtime.example import Entity, Example, Span, Undecided, is_syllable
from .base import Reading
from .offsets import cuts_word

_GUARD = re.compile(r"""'(?=[\s"]*[-=+@－＝＋＠])""")  # what keeps a spreadsheet from running a cell
_ZEROS = re.compile(r"(?<=\d)[.,]0+\b")  # a sheet saves `420,00` as `420`
_LOOSE_SEPARATORS = (r"[;|\r\n；]", r"[,，、]")


class Mention(NamedTuple):
    text: str
    label: str
    place: str


def occurrences(mention: str, text: str, *, whole: bool = False) -> list[Span]:
    """Where the mention stands as whole words: as it is spelled, or else in any case, spacing and composition.

    Failing that, and unless it must be `whole`, where it stands within words.
    """
    exact = []
    start = text.find(mention)
    while start >= 0 and mention:
        exact.append((start, start + len(mention)))
        start = text.find(mention, start + len(mention))
    if spans := _whole(exact, text):
        return spans
    forms = {unicodedata.normalize(form, mention) for form in ("NFC", "NFD")}
    if mention.strip() and unicodedata.normalize("NFC", mention.split()[0]).lower() in _folded(text):
        pattern = "|".join(r"\s+".join(map(re.escape, form.split())) for form in sorted(forms))
        spans = _whole((match.span() for match in re.finditer(pattern, text, re.IGNORECASE)), text)
    return spans or ([] if whole else exact)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def _whole(spans: Iterable[Span], text: str) -> list[Span]:
    def is_edge(offset: int) -> bool:
        return (not cuts_word(text, offset) or is_syllable(text[offset])) and not _ZEROS.match(text, offset)

    return [(start, end) for start, end in spans if is_edge(start) and is_edge(end)]


def split_cell(cell: str, text: str) -> list[str]:
    """A cell's mentions. `predict` parts them by `; `, and other separators count where the text lacks them."""
    mentions = [cell.strip()[1:] if _GUARD.match(cell.strip()) and cell.strip() not in text else cell]
    mentions = [part.strip() for mention in mentions for part in mention.split("; ")]
    for separator in _LOOSE_SEPARATORS:
        mentions = [
            part.strip()
            for mention in mentions
            for part in (re.split(separator, mention) if not occurrences(mention, text) else [mention])
        ]
    return [mention for mention in mentions if mention and (mention != "-" or occurrences(mention, text, whole=True))]


def with_mentions(example: Example, mentions: Sequence[Mention], reading: Reading) -> Example:
    """The example with an entity wherever a mention stands.

    Within a longer mention, it counts only if it is listed more often than it stands elsewhere. A string that
    has several types and several places is undecided, since nothing says which is where.
    """
    text, listed = example.text, defaultdict(list)
    for mention in mentions:
        listed[mention.text].append(mention)
    entities, undecided = list(example.entities), list(example.undecided)
    taken = bytearray(len(text))
    for string in sorted(listed, key=len, reverse=True):
        reading.place, labels = listed[string][0].place, Counter(mention.label for mention in listed[string])
        if not (spans := occurrences(string, text, whole=True)):
            if not (spans := occurrences(string, text)):
                reading.lose(f"{string[:60]!r} is not in the row's text. Spell it as the text does.")
                continue
            if len(spans) > labels.total():
                reading.lose(f"{string[:60]!r} is only a part of several words in the row's text. Write whole words.")
                continue
            reading.add("mentions that are only a part of a word")
        free = [span for span in spans if not any(taken[slice(*span)])]
        nested = [span for span in spans if any(taken[slice(*span)])]
        spans = free + nested[: max(labels.total() - len(free), 0)]
        reading.seen["spans"] += len(spans)
        reading.add("mentions without offsets that occur more than once, marked each time", len(spans) > labels.total())
        if len(labels) > 1 and len(spans) > 1:
            reading.add("mentions with several types and several places, learned as either type")
            undecided += [Undecided(*span, tuple(labels)) for span in spans]
        else:
            entities += [Entity(*span, label) for span in spans for label in labels]
        for start, end in spans:
            taken[start:end] = b"\1" * (end - start)
    return reading.settle(replace(example, entities=tuple(entities), undecided=tuple(undecided)))
