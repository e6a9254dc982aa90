"""Rows of cells, and the title and header above them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .tags import is_marked, is_tag, scheme_of

SAMPLE_ROWS = 3000
MAX_TITLE_ROWS = 50

TAG_NAME = re.compile(r"(gold|ner?|bio|iob2?|entity|ent)*(tags?|labels?|types?|class|annotation|ner|bio|iob2?|entity)")
_WORD_NAME = re.compile(r"(tokens?|words?|wordform|form|char|character)(text)?")


class Row(NamedTuple):
    number: int
    cells: list[str]
    spaced: bool = False  # cut at spaces, so that a word or a type with a space lies in several cells

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    def has_word(self) -> bool:
        """Whether the row is surely data: not empty, not a document mark, and not perhaps a comment."""
        if not any(self.cells) or self.cells[0] == "-DOCSTART-":
            return False
        return not self.cells[0].startswith("#") or any(map(is_tag, self.cells[1:]))


def plain_name(cell: str) -> str:
    """A header cell without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", cell.lower())


def word_column(names: Sequence[str], text_column: str | None) -> int | None:
    if text_column and plain_name(text_column) in names:
        return names.index(plain_name(text_column))
    found = [index for index, name in enumerate(names) if _WORD_NAME.fullmatch(name)]
    return found[0] if found else names.index("text") if "text" in names else None


def find_header(rows: Sequence[Sequence[str]], text_column: str | None) -> int | None:
    """The index of the row that names a column of words and a column of tags."""
    for index, cells in enumerate(rows[:MAX_TITLE_ROWS]):
        if any(cell.strip() == "O" or is_marked(cell.strip()) for cell in cells[1:]):
            break
        names = [plain_name(cell) for cell in cells]
        if word_column(names, text_column) is not None and any(map(TAG_NAME.fullmatch, names)):
            return index
    return None


def title_end(rows: Sequence[Row], tag: int) -> int | None:
    """The index of the last row above the words: a header in unknown terms, a title, or the empty row under one."""
    first = next((index for index, row in enumerate(rows[:MAX_TITLE_ROWS]) if is_tag(row.cell(tag))), 0)
    above = [index for index, row in enumerate(rows[:first]) if row.has_word()]
    tags = Counter(row.cell(tag) for row in rows[first:] if row.has_word())
    if not above or (tags[""] and not tags["O"]):
        return None
    shape = (len(rows[first].cells), rows[first].spaced)
    unlike = [index for index in above if (len(rows[index].cells), rows[index].spaced) != shape]
    if scheme_of(tags.keys() - {""}) == "prefix" and above[-1] not in unlike and rows[above[-1]].cell(tag):
        return above[-1]
    if unlike[-1:] == above[-1:] and len(rows[above[-1]].cells) == 1 and " " in rows[above[-1]].cells[0]:
        return above[-1]  # several words are a title, where one would be a word that lacks its tag
    return next((index + 1 for index in reversed(unlike) if not any(rows[index + 1].cells)), None)
