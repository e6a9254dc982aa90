"""brat's standoff files: each `.txt` with the `.ann` of the same name is one example."""

import re
from collections.abc import Iterable, Iterator

from ..files.opener import Member
from ..files.streams import TextStream
from ..runtime.example import Example
from .base import Reading
from .fields import Mark
from .offsets import entities_of, locate

_TEXT_BOUND = re.compile(r"(T\S*)\s+(\S.*?) (\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*)(?:\s(.*))?")
_TRIGGER = re.compile(r"E\S*\s+\S+?:(T\S*)")


def is_corpus(members: Iterable[Member]) -> bool:
    return any(member.name.endswith(".ann") for member in members)


def read(members: Iterable[Member], reading: Reading) -> Iterator[Example]:
    """The examples of a folder's or an archive's files."""
    present = {member.name: member for member in members}

    def text_of(name: str) -> str:
        with present[name].open() as file:
            return TextStream(file, reading.encoding).whole()

    for name in sorted(present, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)):
        stem, reading.place = name[:-4], name
        if name.endswith(".txt") and f"{stem}.ann" not in present:
            if reading.texts_only:
                yield Example(text_of(name).rstrip("\r\n"), origin=f"{name}:1")
            else:
                reading.add("texts without an .ann file skipped as never labelled")
        elif name.endswith(".ann"):
            if f"{stem}.txt" not in present:
                raise reading.error(f"its text, {present[name].path.stem}.txt, is missing. Put it beside this file.")
            text = text_of(f"{stem}.txt")
            with present[name].open() as file:
                yield _example(text, TextStream(file, reading.encoding), reading)
        elif not name.endswith((".txt", ".conf")):
            reading.add("files left out as no part of the brat corpus")


def _example(text: str, annotations: TextStream, reading: Reading) -> Example:
    lines = [(number, line.strip()) for number, line in annotations.lines()]
    triggers = {match[1] for _, line in lines if (match := _TRIGGER.match(line))}
    marks: list[Mark] = []
    for number, line in lines:
        reading.place = f"{annotations.name}:{number}"
        if not line.startswith("T"):
            continue  # relations, events, attributes and notes
        if not (match := _TEXT_BOUND.fullmatch(line)):
            raise reading.error("this is not a brat span. Write it as T1, a tab, `person 0 3`, a tab and its text.")
        if match[1] in triggers:
            reading.add("event triggers skipped")
        else:
            marks += _fragments(text, match[2], match[3], match[4] or "", reading)
    entities = entities_of(text, marks, reading)
    return reading.settle(Example(text.rstrip("\r\n"), entities, origin=f"{annotations.name}:1"))


def _fragments(text: str, label: str, offsets: str, mention: str, reading: Reading) -> list[Mark]:
    spans = [(int(start), int(end)) for start, end in map(str.split, offsets.split(";"))]
    parts, position = [], 0
    for start, end in spans:  # a span's text is its fragments, joined by spaces
        parts.append(mention if len(spans) == 1 else mention[position : position + end - start])
        position += end - start + 1
    for shift in (0, 1):  # brat counts a byte-order mark, which is not in our text
        given = [Mark(start - shift, end - shift, label, part) for (start, end), part in zip(spans, parts, strict=True)]
        if (located := locate(text, given, reading)) and all(
            0 <= mark.start < mark.end <= len(text) for mark in located
        ):
            break
    else:
        reading.lose(
            f"the offsets {offsets} select {text[spans[0][0] : spans[-1][1]][:60]!r}, not {mention[:60]!r}. "
            "Restore the .txt file as it was when it was labelled, or correct the offsets.",
            (spans[0][0], spans[-1][1]) if spans[-1][1] > len(text) else None,
        )
        return []
    marks = located[:1]
    for mark in located[1:]:
        if marks[-1].end <= mark.start and not text[marks[-1].end : mark.start].strip():  # brat cuts at line ends
            marks[-1] = marks[-1]._replace(end=mark.end)
        else:
            marks.append(mark)
    reading.add("discontinuous spans read as an entity for each part", len(marks) > 1)
    return marks
