"""Offsets as tools count them, in UTF-16 units, in tokens or with inclusive ends, to offsets in code points."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate

import regex

from ..runtime.errors import InputError
from ..runtime.example import Entity, Example, Span, is_unspaced, trimmed
from .base import Reading, Record
from .fields import Mark, first_key
from .tags import align_tokens

RENORMALISED = "texts whose offsets were counted before their accents were saved in another Unicode form, read so"

_KOREAN_SYLLABLE = re.compile("[\\uac00-\\ud7a3\\u1100-\\u115f]")  # composed, or its first letter
# Label Studio writes a line break in a span's text as a backslash and an n, and may lose a doubled space.
_SPACE = re.compile(r"(?:\s|\\[nr])+")


def utf16_offsets(text: str) -> Sequence[int]:
    """For each offset in code points, the same place in UTF-16 units, as JavaScript counts."""
    if text.isascii() or max(text) <= "\uffff":
        return range(len(text) + 1)
    return list(accumulate((1 + (character > "\uffff") for character in text), initial=0))


def _normalised_offsets(text: str) -> Sequence[int]:
    """For each offset, the same place before an editor or a file system composed or decomposed the accents."""
    if (other := _renormalised(text)) == text:
        return range(len(text) + 1)
    offsets = [0]
    for letter in regex.findall(r"\X", text):
        start, length = offsets[-1], len(unicodedata.normalize("NFC" if len(other) < len(text) else "NFD", letter))
        offsets += [*(start + min(index, length) for index in range(1, len(letter))), start + length]
    return offsets


def _renormalised(text: str) -> str:
    return unicodedata.normalize("NFD" if unicodedata.is_normalized("NFC", text) else "NFC", text)


def as_labelled(text: str, marks: Sequence[Mark]) -> str:
    """The text with its accents composed or decomposed again, if only that puts all the marks on whole words."""
    if text.isascii() or all(selects(text, mark) and _is_neat(text, [mark]) for mark in marks):
        return text
    other = _renormalised(text)
    return other if _is_neat(other, marks) and all(selects(other, mark) for mark in marks) else text


def locate(text: str, marks: Sequence[Mark], reading: Reading, *, utf16: bool = False) -> list[Mark] | None:
    """The marks in code points with exclusive ends, or None if no way of counting selects their own texts.

    Marks without text count UTF-16 units if `utf16` is set and code points if not, unless that cuts words or leaves
    the text where another unit does not. Marks that no unit can place say nothing about the rest, and stay as they are.
    """
    if any(mark.text for mark in marks):
        for moved in _countings(text, marks):
            if all(selects(text, mark) for mark in moved):
                return moved
    units = utf16_offsets(text)
    if not any(mark.text for mark in marks) and not text.isascii() and as_labelled(text, marks) != text:
        in_units, normalised = _recounted(marks, units), _recounted(marks, _normalised_offsets(text))
        if normalised and not (in_units and _is_neat(text, in_units)):
            reading.add(RENORMALISED)
            return normalised
    possible = [mark for mark in marks if 0 <= mark.start < mark.end <= units[-1]]
    if 0 < len(possible) < len(marks):
        located = locate(text, possible, reading, utf16=utf16)
        return located and located + [mark for mark in marks if not 0 <= mark.start < mark.end <= units[-1]]
    if any(mark.text for mark in marks):
        return None
    usual, other = list(marks), _recounted(marks, units)
    if other is None or other == usual:
        return usual
    if utf16:
        usual, other = other, usual
    if fits_words(text, other) and not fits_words(text, usual):
        reading.add(f"texts whose offsets fit only as {'code points' if utf16 else 'UTF-16 units'}, read so")
        return other
    return usual


def locate_or_lose(text: str, mark: Mark, reading: Reading) -> list[Mark]:
    """The located mark, or nothing if its offsets do not select its own text."""
    if located := locate(text, [mark], reading):
        return located
    found, said = text[mark.start : mark.end][:60], (mark.text or "")[:60]
    reading.lose(f"the offsets select {found!r}, not {said!r}. Correct them, counting characters from 0.")
    return []


def entities_of(text: str, marks: Sequence[Mark], reading: Reading) -> tuple[Entity, ...]:
    """The entities of located marks, without white space at their edges. `reading` is told of impossible ones."""
    entities = []
    for start, end, label, _ in marks:
        if not 0 <= start < end <= len(text):
            reading.lose(_impossible(text, Entity(start, end, label)), (start, end))
        elif text[start:end].isspace():
            reading.add("entities of nothing but white space dropped")
        else:
            entities.append(trimmed(text, Entity(start, end, label)))
            reading.seen["spans"] += 1
            reading.seen["one short"] += cuts_word(text, end) and not cuts_word(text, end + 1)
    return tuple(entities)


def _impossible(text: str, entity: Entity) -> str:
    try:
        Example(text, (entity,))
    except InputError as error:
        return str(error)
    raise AssertionError(entity)


def resolve(
    text: str, marks: Sequence[Mark], reading: Reading, *, utf16: bool = False, certain: bool = False
) -> tuple[Entity, ...]:
    """The entities of marks whose offsets have the last word, as in a prediction that somebody corrected.

    With `certain`, marks without text count code points even where they cut words.
    """
    if certain and not any(mark.text for mark in marks):
        return entities_of(text, marks, reading)
    located = locate(text, marks, reading, utf16=utf16)
    if located is not None:
        return entities_of(text, located, reading)
    kept = []
    for mark in marks:
        if not 0 <= mark.start < mark.end <= len(text) or selects(text, mark):
            kept.append(mark)
        elif _is_neat(text, [mark]):
            reading.add("entities whose text is not what their offsets select, read by their offsets")
            kept.append(mark)
        else:  # nobody would correct an entity to parts of words
            kept += locate_or_lose(text, mark, reading)
    return entities_of(text, kept, reading)


def _countings(text: str, marks: Sequence[Mark]) -> Iterator[list[Mark]]:
    yield list(marks)
    inclusive = [mark._replace(end=mark.end + 1) for mark in marks]
    units = [range(len(text) + 1), utf16_offsets(text)]
    if "\r\n" in text:  # editors and browsers count such a line end as one character
        returns = list(accumulate((text.startswith("\r\n", index) for index in range(len(text))), initial=0))
        units += [[offset - before for offset, before in zip(unit, returns, strict=True)] for unit in units]
    if not text.isascii():
        units.append(_normalised_offsets(text))
    for given in (marks, inclusive):
        yield from filter(None, (_recounted(given, unit) for unit in units))


def _recounted(marks: Sequence[Mark], offsets: Sequence[int]) -> list[Mark] | None:
    if isinstance(offsets, range):
        return list(marks)
    index = {offset: position for position, offset in enumerate(offsets)}
    if not all(mark.start in index and mark.end in index for mark in marks):
        return None
    return [mark._replace(start=index[mark.start], end=index[mark.end]) for mark in marks]


def selects(text: str, mark: Mark) -> bool:
    found = text[mark.start : mark.end]
    return 0 <= mark.start < mark.end <= len(text) and (
        not mark.text or found == mark.text or _bare(found) == _bare(mark.text)
    )


def _bare(mention: str) -> str:
    return unicodedata.normalize("NFC", _SPACE.sub("", mention))


def _is_neat(text: str, marks: Sequence[Mark]) -> bool:
    """Whether the marks are whole words without space at their edges. A Korean name may end before a particle."""

    def is_edge(offset: int) -> bool:
        return not cuts_word(text, offset) or bool(_KOREAN_SYLLABLE.match(text, offset))

    return all(
        0 <= start < end <= len(text) and is_edge(start) and is_edge(end) and text[start:end] == text[start:end].strip()
        for start, end, _, _ in marks
    )


def fits_words(text: str, marks: Sequence[Mark]) -> bool:
    return all(
        0 <= start < end <= len(text) and not cuts_word(text, start) and not cuts_word(text, end)
        for start, end, _, _ in marks
    )


def cuts_word(text: str, offset: int) -> bool:
    pair = text[offset - 1 : offset + 1]
    is_inside = pair.isalnum() or (not pair.isascii() and all(c.isalnum() or unicodedata.combining(c) for c in pair))
    return 0 < offset < len(text) and is_inside and not any(map(is_unspaced, pair))


def in_characters(marks: list[Mark], text: str, record: Record) -> list[Mark]:
    """The marks, recounted if their own texts show that they count tokens. Refuses those that only seem to."""
    tokens = record.get(first_key(record, ("tokens", "words")))
    if not marks or not isinstance(tokens, list | tuple) or not all(isinstance(token, str) for token in tokens):
        return marks
    if not all(0 <= mark.start <= mark.end <= len(tokens) for mark in marks):
        return marks
    words = align_tokens(tokens, text) or []
    if all(mark.text for mark in marks):
        countings = (marks, _from_tokens(marks, words, 1), _from_tokens(marks, words, 0))
        return next((moved for moved in countings if moved and all(selects(text, mark) for mark in moved)), marks)
    for mark in marks:
        found = text[mark.start : mark.end]
        is_on_tokens = any(start == mark.start for start, _ in words) and any(end == mark.end for _, end in words)
        if not (mark.text or is_on_tokens or (found.strip() and fits_words(text, [mark]))):
            raise InputError(
                f"the offsets {mark.start} to {mark.end} seem to count tokens: as characters they select {found!r}. "
                'Count characters, or give each entity its "text", which settles it.'
            )
    return marks


def _from_tokens(marks: Sequence[Mark], words: Sequence[Span], past: int) -> list[Mark] | None:
    """`past` is 1 if an end is the token after the entity, and 0 if it is its last."""
    if not all(mark.start <= mark.end - past < len(words) for mark in marks):
        return None
    return [mark._replace(start=words[mark.start][0], end=words[mark.end - past][1]) for mark in marks]
