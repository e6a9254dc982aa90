"""A text a line, with entities between XML's tags, MUC's `<ENAMEX TYPE=...>` or OpenNLP's `<START:city>`."""

import html
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from ..files.streams import TextStream
from ..runtime.example import Example
from .base import Format, Reading
from .fields import Mark
from .offsets import entities_of

_NAME = r"[^\W\d][\w.-]*+(?: [\w.-]++)*?"
# OpenNLP sets its tags apart by a space, which is no part of the text.
_TAG = re.compile(
    rf"<START(?::(?P<start>[^<>]++))?> ?|(?P<end> ?<END>)|</(?P<close>{_NAME})>"
    rf"|<(?P<open>{_NAME})(?P<attributes>\s++[\w:-]++=[^<>]*+)?>"
)
_TYPE = re.compile(r"""\s(?:type|label|category)=(?:"([^"]+)"|'([^']+)'|([^\s"']+))""", re.IGNORECASE)
_ESCAPE = re.compile(r"&#?\w{1,8};")
_HTML = re.compile(r"[abiu]|em|strong|span|div|font|su[bp]|li|[ou]l|h\d|t[dhr]|html", re.IGNORECASE)  # stays text
_STRUCTURE = re.compile(r"[ps]|sent(ence)?|doc(ument)?|text|body|corpus|root", re.IGNORECASE)


def count_marked(head: Sequence[str]) -> int:
    """The number of lines that have an entity within other text. A line of data in XML is one element and no more."""
    names = _closed_names(head)
    marked = alone = 0
    for line in head:
        tags = [tag for tag in _TAG.finditer(line) if tag["end"] or tag["close"] in names]
        if tags and {tag.start() for tag in tags} - _structure_in(line):
            is_alone = len(tags) == 1 and tags[0]["close"] and line.strip()[0] + line.strip()[-1] == "<>"
            marked, alone = marked + (not is_alone), alone + bool(is_alone)
    return marked if marked >= alone else 0


def read(stream: TextStream, reading: Reading) -> Iterator[Example]:
    names = _closed_names(stream.head)
    for number, line in stream.lines():
        reading.place = f"{stream.name}:{number}"
        names |= _closed_names([line])
        text, marks = _unmarked(line.rstrip("\r\n"), names, reading)
        if text.strip() and not text.startswith("<?xml"):
            yield Example(text, entities_of(text, marks, reading), origin=reading.place)


def _closed_names(lines: Sequence[str]) -> set[str]:
    """Only a name that is closed somewhere is a tag's, so `<unknown>` stays text."""
    names = {tag["close"] for line in lines for tag in _TAG.finditer(line) if tag["close"]}
    return {name for name in names if not _HTML.fullmatch(name)}


def _structure_in(line: str) -> set[int]:
    """Where the tags start that only divide the text. Amid other words, `<body>knee</body>` is an entity."""
    tags = list(_TAG.finditer(line))
    edges = [0, *(edge for tag in tags for edge in tag.span()), len(line)]
    between = (re.sub("<[^<>]*+>", "", line[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True))
    has_words = [any(map(str.isalpha, text)) for text in between]
    structure = {tag.start() for tag in tags if _STRUCTURE.fullmatch(tag["open"] or tag["close"] or "")}
    for index, (first, second) in enumerate(pairwise(tags)):
        is_pair = len(first["open"] or "") > 1 and first["open"] == second["close"]
        if is_pair and (has_words[index] or has_words[index + 2]):
            structure -= {first.start(), second.start()}
    return structure


def _unmarked(line: str, names: Collection[str], reading: Reading) -> tuple[str, list[Mark]]:
    def plain(piece: str) -> str:
        return _ESCAPE.sub(lambda match: html.unescape(match[0]), piece) if names else piece

    text, position, marks, structure = "", 0, [], _structure_in(line)
    opened: list[tuple[str | None, int, str]] = []  # each tag's name, start and type
    for tag in _TAG.finditer(line):
        name = tag["open"] or tag["close"]
        if name and name not in names:
            continue
        text, position = text + plain(line[position : tag.start()]), tag.end()
        given = _TYPE.search(tag["attributes"] or "")
        if tag.start() in structure:
            continue
        if not (tag["close"] or tag["end"]):
            label = "".join(given.groups("")) if given else name or tag["start"] or "entity"
            opened.append((name, len(text), label.strip() or "entity"))
        elif opened and opened[-1][0] == name:
            _, start, label = opened.pop()
            marks += [Mark(start, len(text), label)] if start < len(text) else []
        else:
            raise reading.error(f"{tag[0].strip()} closes no open tag. Open the entity before it, on the same line.")
    if opened:
        raise reading.error(f"the {opened[-1][2]!r} entity is not closed. Close it on the same line.")
    return text + plain(line[position:]), marks


FORMAT = Format(name="tags", read=read)
