"""Plain text: a text a line, or paragraphs that were wrapped to a width."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise

from ...data.streams import TextStream
from .document import Document

_WRAPPING_WIDTHS = range(50, 131)
_MAX_PARAGRAPH_LINES = 1000
_SENTENCE_END = re.compile(r"[.!?。！？]\W*$")


def read_lines(stream: TextStream) -> Iterator[Document]:
    return (Document(line.strip(), f"{stream.name}:{number}") for number, line in stream.lines() if line.strip())


def read(stream: TextStream) -> Iterator[Document]:
    return _read_paragraphs(stream) if _is_wrapped(stream.head) else read_lines(stream)


def _read_paragraphs(stream: TextStream) -> Iterator[Document]:
    for is_blank, lines in groupby(stream.lines(), key=lambda line: line[1].isspace()):
        while not is_blank and (block := list(islice(lines, _MAX_PARAGRAPH_LINES))):
            yield Document(" ".join(line.strip() for _, line in block), f"{stream.name}:{block[0][0]}")


def _is_wrapped(head: Sequence[str]) -> bool:
    """Whether blank lines part the text, and most other lines stop in mid-sentence where no further word would fit."""
    lines = [line.rstrip() for line in "".join(head).strip().splitlines()]
    pairs = [(line, following) for line, following in pairwise(lines) if line and following]
    if not pairs or all(lines):
        return False
    width = sorted(len(line) for line, _ in pairs)[len(pairs) * 9 // 10]
    full = sum(
        len(line) + 1 + len(following.split()[0]) >= 0.9 * width and not _SENTENCE_END.search(line[-8:])
        for line, following in pairs
    )
    return width in _WRAPPING_WIDTHS and full >= 0.6 * len(pairs)
