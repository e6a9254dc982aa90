"""Which column of a file with a word a row holds what, inferred from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from .context import Reading
from .joining import is_cut_into_characters
from .tags import OUTSIDE, UNKNOWN, Scheme, is_marked, scheme_of

MAX_TITLE_ROWS = 50

_WORD_NAME = re.compile(r"(tokens?|words?|wordform|form|char|character)(text)?")
_TAG_NAME = re.compile(r"(gold|ner?|bio|iob2?|entity|ent)*(tags?|labels?|types?|class|annotation|ner|bio|iob2?|entity)")
_GROUP_NAME = re.compile(r"(sent|sentence|doc|document|text|example|paragraph)?(id|idx|index|no|nr|num|number)?")
_NUMBERED = re.compile(r"((sent|s|doc)[a-z]*\W*_?)?\d+([-._]\d+)?", re.IGNORECASE)
_CHUNKS = frozenset({"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"})


class Row(NamedTuple):
    number: int
    cells: list[str]
    spaced: bool = False  # cut at spaces, so that a word or a type with a space lies in several cells


@dataclass(frozen=True)
class Layout:
    """Columns are indices from 0."""

    word: int
    tag: int
    width: int
    first_row: int  # the number of the first row below any title and header
    header: list[str] | None
    tags: frozenset[str]  # those in the first rows
    scheme: Scheme | None
    ids: tuple[int, ...]  # columns whose value changes where a sentence starts
    counters: tuple[int, ...]  # columns that count a sentence's words
    gap: float  # how many empty rows end a sentence
    characters: bool  # whether the words are single characters
    positions: bool  # whether a digit follows each character, as in Weibo NER
    other_tags: bool


def plain_name(cell: str) -> str:
    """A header cell without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", cell.lower())


def is_tag(cell: str) -> bool:
    return cell in ("O", UNKNOWN) or is_marked(cell)


def find_header(rows: Sequence[Sequence[str]], reading: Reading) -> int | None:
    """The index of the row that names a column of words and a column of tags."""
    for index, cells in enumerate(rows[:MAX_TITLE_ROWS]):
        if any(cell.strip() == "O" or is_marked(cell.strip()) for cell in cells[1:]):
            break
        names = [plain_name(cell) for cell in cells]
        if _word_column(names, reading) is not None and any(map(_TAG_NAME.fullmatch, names)):
            return index
    return None


def _word_column(names: Sequence[str], reading: Reading) -> int | None:
    if reading.text_column and plain_name(reading.text_column) in names:
        return names.index(plain_name(reading.text_column))
    return next((index for index, name in enumerate(names) if _WORD_NAME.fullmatch(name)), None)


def infer_layout(rows: Sequence[Row], reading: Reading) -> Layout | None:
    """The layout of these first rows, or None if no column holds tags."""
    at = find_header([row.cells for row in rows], reading)
    below = rows if at is None else rows[at + 1 :]
    body = [row for row in below if any(row.cells) and not _is_remark(row)]
    tagged = _tag_columns(body, [] if at is None else [plain_name(cell) for cell in rows[at].cells])
    if not tagged:
        return None
    tag = tagged[0]
    if at is None:
        at = _title_end(rows, tag)
        body = [row for row in body if at is None or row.number > rows[at].number]
    header = rows[at].cells if at is not None and cell_at(rows[at], tag) else None
    names = [plain_name(cell) for cell in header or ()]
    body = [row for row in body if row.cells != header]
    width = min((len(row.cells) for row in body if is_tag(cell_at(row, tag))), default=tag + 1)
    columns = {index: [cell_at(row, index) for row in body] for index in range(max(width, len(names), 2))}
    numbered = [index for index, cells in columns.items() if all(map(_NUMBERED.fullmatch, filter(None, cells)))]
    word = _word_column(names, reading)
    if word is None:
        rest = [index for index in columns if index != tag and (index < tag or tag == 0 or index not in tagged)]
        word = next((index for index in rest if index not in numbered), rest[-1])
    named = [index for index, name in enumerate(names) if name and _GROUP_NAME.fullmatch(name)]
    groups = [index for index in columns if index not in (word, tag) and (index in named or word > index in numbered)]
    sentences = [index for index in groups if index in named and names[index].startswith("sent")]
    ids = tuple(index for index in groups if index in sentences or _repeats(columns[index]))
    words = [cell for cell in columns[word] if cell]
    positions = len(words) > 20 and all(re.fullmatch(r".\ufffd*\d+", cell) for cell in words)
    characters = is_cut_into_characters([cell[0] for cell in words] if positions else words)
    tags = frozenset(cell_at(row, tag) for row in body if not row.spaced or len(row.cells) <= width)
    return Layout(
        word=word,
        tag=tag,
        width=width,
        first_row=0 if at is None else rows[at].number + 1,
        header=header,
        tags=tags,
        scheme=scheme_of(tags - {""}),
        ids=ids,
        counters=tuple(index for index in groups if index not in ids and all(map(str.isdecimal, columns[index]))),
        gap=float("inf") if sentences else _gap(body, ids),
        characters=characters,
        positions=positions and characters,
        other_tags=len(tagged) > 1,
    )


def cell_at(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _is_remark(row: Row) -> bool:
    """Whether the row may be a comment or a document mark, and so says nothing of the layout."""
    first = row.cells[0]
    return first == "-DOCSTART-" or (first.startswith("#") and (row.spaced or not any(map(is_tag, row.cells[1:]))))


def _tag_columns(body: Sequence[Row], names: Sequence[str]) -> list[int]:
    """The columns that hold entity tags. The first is read: it is the outer layer, or the gold beside a prediction."""
    width = min(max((len(row.cells) for row in body), default=0), 100)
    counts = [Counter(filter(None, (cell_at(row, index) for row in body))) for index in range(width)]
    marked = [
        index
        for index, cells in enumerate(counts)
        if {cell[2:] for cell in cells if is_marked(cell)} - _CHUNKS
        and 2 * sum(count for cell, count in cells.items() if is_tag(cell) or cell in OUTSIDE) >= cells.total()
        and (sum(map(is_tag, cells)) * 2 > len(cells) or "O" in cells)
    ]
    named = [index for index, name in enumerate(names) if _TAG_NAME.fullmatch(name)]
    if marked and width > 1:
        return sorted(marked, key=lambda index: (index not in named, index == 0))
    if named:
        return [max(named, key=lambda index: index < width and counts[index]["O"])]
    common, rows = Counter(len(row.cells) for row in body).most_common(1)[0] if body else (0, 0)
    if common < 2 or rows < 0.6 * len(body):
        return []
    outside = [index for index in range(common) if (counts[index]["O"] + counts[index][UNKNOWN]) * 10 >= len(body)]
    last = counts[common - 1]
    is_coded = all(map(str.isdecimal, last)) or scheme_of(last) in ("prefix", "suffix")
    return outside[-1:] or ([common - 1] if is_coded else [])


def _title_end(rows: Sequence[Row], tag: int) -> int | None:
    """The index of the last row above the words: an empty row under a title, or a header in unknown words."""
    first = next((index for index, row in enumerate(rows[:MAX_TITLE_ROWS]) if is_tag(cell_at(row, tag))), 0)
    tags = Counter(cell_at(row, tag) for row in rows[first:] if any(row.cells) and not _is_remark(row))
    above = [index for index, row in enumerate(rows[:first]) if any(row.cells) and not _is_remark(row)]
    if not above or "" in tags and "O" not in tags:
        return None
    last = rows[above[-1]]
    if scheme_of(tags.keys() - {""}) == "prefix" and len(last.cells) == len(rows[first].cells) and cell_at(last, tag):
        return above[-1]
    titles = [
        index
        for index in above
        if len(rows[index].cells) != len(rows[first].cells) or rows[index].spaced != rows[first].spaced
    ]
    return next((index + 1 for index in reversed(titles) if not any(rows[index + 1].cells)), None)


def _repeats(cells: Sequence[str]) -> bool:
    return any(cells) and 2 * sum(second in (first, "") for first, second in pairwise(cells)) >= len(cells) - 1


def _gap(body: Sequence[Row], ids: Sequence[int]) -> float:
    steps = [(second.number - first.number, first, second) for first, second in pairwise(body)]
    if any(step == 1 and cell_at(b, i) not in ("", cell_at(a, i)) for step, a, b in steps for i in ids):
        return float("inf")  # the ids alone part the sentences, so an empty row means nothing
    sizes = Counter(step for step, _, _ in steps)
    is_double_spaced = len(steps) > 8 and min(sizes) == 2 and len(sizes) > 1
    return 2 if is_double_spaced else 1
