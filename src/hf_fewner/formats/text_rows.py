"""Tables with a whole text in each row: marked up, with its mentions, or with a cell that holds a list."""

import ast
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple

from ..files.table import MAX_TITLE_ROWS, TEXT_NAMES, Row, choose_column, filled, is_required, plain_name
from ..runtime.errors import InputError
from ..runtime.example import Example
from . import inline
from .base import Reading
from .fields import Mark, others, type_name, whole_number
from .mentions import Mention, occurrences, split_cell, with_mentions
from .offsets import entities_of, locate_or_lose
from .records import read_records
from .tags import is_marked, is_tag
from .type_columns import TypeColumns, find_pair_column, find_type_columns, pairs

_WORD_LISTS = ("tokens", "words", "tokenizedtext")
# The names of each role's column, best first.
_ROLES = {
    "text": (*_WORD_LISTS, *TEXT_NAMES, "utterance"),
    "start": ("(start|begin)(offset|idx|index|char|pos)?", "offset"),
    "end": ("end(offset|idx|index|char|pos)?",),
    "label": ("(entity|mention|span)?(label|type)", "entitygroup|tag|class|category"),
    "mention": ("(entity|mention|span)(text|name)?",),
    "tags": ("(ner|bio|iob)(tags|labels)?", "tags?|labels?"),
    "spans": ("entities|spans",),
}
_LIST = re.compile(r"""\[\s*(?:\]$|[\[({"'\d].*\]$)""", re.DOTALL)

Kind = Literal["lists", "mentions", "markup", "types", "pairs"]


class TextTable(NamedTuple):
    header: Row
    kind: Kind
    columns: dict[str, int]
    types: TypeColumns | None = None


def find_table(rows: Sequence[Row], reading: Reading) -> TextTable | None:
    """The header and the kind of a table of labelled texts."""
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        names = [plain_name(cell) for cell in row.cells]
        columns = _columns(names, reading.text_column)
        if "annotationid" in names and len(names) > 1:  # Label Studio's, whose text may have any name
            return TextTable(row, "lists", {})
        if "text" in columns and (table := _table(row, rows[index + 1 :], columns)):
            return table
    if is_required(reading.text_column) or reading.texts_only:
        return None
    return _headless_table(rows) or _table_by_content(rows)


def _table(header: Row, body: Sequence[Row], columns: dict[str, int]) -> TextTable | None:
    """Mentions beside the text come before a stray link in it, and before a list of the user's own tags."""
    kind, text = _kind(body, columns), columns["text"]
    tags = [row.cell(columns["tags"]).strip() for row in body] if "tags" in columns else []
    is_weak = kind == "lists" and "spans" not in columns and all(_LIST.match(cell) for cell in tags if cell)
    is_weak = is_weak and not any(map(_holds_labels, tags))
    if kind == "markup":
        is_weak = 3 * sum(inline.has_markup(row.cell(text)) for row in body) < len(body)
    if (kind is None or is_weak) and not any(map(is_marked, tags)):
        if (column := find_pair_column(header, body, text)) is not None:
            return TextTable(header, "pairs", {"text": text, "pairs": column})
        if types := find_type_columns(header, body, text):
            return TextTable(header, "types", {"text": text}, types)
    return TextTable(header, kind, columns) if kind else None


def _headless_table(rows: Sequence[Row]) -> TextTable | None:
    """Rows that all are `number, marked-up text`, or `text, mention, type`, or `text, start, end, type`."""
    body = [[cell.strip() for cell in row.cells] for row in rows if filled(row.cells)]
    if len(body) < 2 or len({len(cells) for cells in body}) > 1:
        return None
    header = Row(0, [""] * len(body[0]))
    if len(header.cells) == 2 and all(re.fullmatch(r"\d{1,9}", number) for number, _ in body):
        is_numbered = all(int(first[0]) < int(second[0]) for first, second in pairwise(body))
        is_marked_up = any(inline.has_markup(text) for _, text in body)
        return TextTable(header, "markup", {"text": 1}) if is_numbered and is_marked_up else None
    if not any(" " in cells[0] for cells in body) or any(
        is_tag(cells[-1]) or inline.has_markup(cells[0]) for cells in body
    ):
        return None
    if len(header.cells) == 3 and all(
        label and occurrences(mention, text, whole=True) for text, mention, label in body
    ):
        return TextTable(header, "mentions", {"text": 0, "mention": 1, "label": 2})
    if len(header.cells) == 4 and all(re.fullmatch(r"\d+,\d+,\D.*", ",".join(cells[1:])) for cells in body):
        return TextTable(header, "mentions", {"text": 0, "start": 1, "end": 2, "label": 3})
    return None


def _table_by_content(rows: Sequence[Row]) -> TextTable | None:
    """A column for each type, beside texts under any name: they have the most words, and hold the others."""
    width = max((filled(row.cells) for row in rows), default=0)
    top = next((index for index, row in enumerate(rows[:MAX_TITLE_ROWS]) if filled(row.cells) == width), None)
    if top is None or width < 2 or not (body := [row for row in rows[top + 1 :] if filled(row.cells)]):
        return None
    header = rows[top]
    text = max(range(len(header.cells)), key=lambda index: _length([row.cell(index) for row in body]))
    names = [cell.strip() for index, cell in enumerate(header.cells) if index != text]
    is_header = all(re.fullmatch(r"[\w ./#:()%&$€£-]{0,40}", cell) for cell in header.cells)
    if not is_header or any(occurrences(name, header.cells[text], whole=True) for name in names):
        return None
    are_texts = 2 * sum(" " in row.cell(text).strip() or not row.cell(text).isascii() for row in body) > len(body)
    if not are_texts or any(inline.has_markup(row.cell(text)) or any(map(is_marked, row.cells)) for row in body[:20]):
        return None
    types = find_type_columns(header, body, text)
    return TextTable(header, "types", {"text": text}, types) if types else None


def _length(cells: Sequence[str]) -> tuple[int, int]:
    """In words, and then in characters for the scripts that have no spaces. A list of mentions counts as its first."""
    firsts = [cell.partition("; ")[0].strip() for cell in cells]
    return sum(cell.count(" ") for cell in firsts), sum(map(len, firsts))


def _columns(names: Sequence[str], text_column: str | None) -> dict[str, int]:
    chosen = {
        role: choose_column(names, text_column if role == "text" else None, usual) for role, usual in _ROLES.items()
    }
    columns = {role: column.position for role, column in chosen.items() if column}
    if "label" not in columns and {"mention", "start", "end"} <= columns.keys():
        columns["label"] = columns.pop("mention")  # here `entity` is the type
    return columns


def _kind(body: Sequence[Row], columns: dict[str, int]) -> Kind | None:
    def cells(role: str) -> list[str]:
        return [row.cell(columns[role]).strip() for row in body] if role in columns else []

    has_markup = any(inline.has_markup(cell) for cell in cells("text") if not _LIST.match(cell))
    # Beside marked-up texts, a list of tags may be the user's own.
    if any(map(_LIST.match, cells("spans"))) or any(map(_holds_labels if has_markup else _LIST.match, cells("tags"))):
        return "lists"
    has_spans = "mention" in columns or {"start", "end"} <= columns.keys()
    if has_spans and "label" in columns and not any(map(is_marked, cells("label"))):
        return "mentions"
    if any(len(tags) > 1 and all(map(is_tag, tags)) for tags in map(str.split, cells("tags"))):
        return "lists"
    return "markup" if any(map(inline.has_markup, cells("text"))) else None


def _holds_labels(cell: str) -> bool:
    items = _parsed(cell)
    return isinstance(items, list) and any(not isinstance(item, str) or is_tag(item) for item in items)


def read_text_rows(rows: Iterable[Row], table: TextTable, name: str, reading: Reading) -> Iterator[Example]:
    body = _body(rows, table.header, name)
    if table.kind == "markup":
        return inline.read_texts(((row.number, row.cell(table.columns["text"]).strip()) for row in body), name, reading)
    if table.kind == "mentions":
        return _read_mention_rows(body, table.columns, name, reading)
    if table.kind in ("types", "pairs"):
        return _read_listed_mentions(body, table, name, reading)
    return read_records(
        ((row.number, _record(row, table, reading.text_column or "text")) for row in body), name, reading
    )


def _body(rows: Iterable[Row], header: Row, name: str) -> Iterator[Row]:
    for row in rows:
        if row.number > header.number and any(map(str.strip, row.cells)) and row.cells not in (header.cells, ["```"]):
            if any(map(str.strip, row.cells[len(header.cells) :])):
                raise InputError(
                    f"{name}:{row.number}: the row has more cells than the header. "
                    "Put a cell that holds the separator in double quotes."
                )
            yield row


def _record(row: Row, table: TextTable, text_key: str) -> dict[str, Any]:
    """The row as the JSON record that it was flattened from."""
    record: dict[str, Any] = {}
    tags = _parsed(row.cell(table.columns["tags"])) if "tags" in table.columns else ""
    tags = tags.split() if isinstance(tags, str) and "spans" not in table.columns else tags
    is_tagged = isinstance(tags, list) and bool(tags) and isinstance(tags[0], str | int)
    for index, key in enumerate(map(str.strip, table.header.cells)):
        cell = row.cell(index)
        if index == table.columns.get("text") and (is_tagged or plain_name(key) in _WORD_LISTS):
            words = _parsed(cell)
            record["tokens"] = words.split() if isinstance(words, str) else words
        elif index == table.columns.get("text"):
            record[text_key] = cell
        elif index == table.columns.get("tags") and is_tagged:
            record["ner_tags"] = tags
        elif key and (cell or plain_name(key) == "annotationid"):
            record["annotation_id" if plain_name(key) == "annotationid" else key] = _parsed(cell)
    return record


def _parsed(cell: str) -> Any:
    """The list in a cell, written as JSON or by pandas, or else the cell as text."""
    if _LIST.match(cell.strip()):
        # NumPy prints a list without commas, and Python would run its strings together.
        if re.fullmatch(r"""\[(?:\s*(?:'[^']*'|"[^"]*"))+\s*\]""", cell.strip()):
            return [word[1:-1] for word in re.findall(r"""'[^']*'|"[^"]*\"""", cell)]
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(cell.strip())
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return cell


def _read_listed_mentions(rows: Iterable[Row], table: TextTable, name: str, reading: Reading) -> Iterator[Example]:
    names = [cell.strip() for cell in table.header.cells]
    used = {*table.columns.values(), *(chain(table.types.types, table.types.empty) if table.types else ())}
    own = {index: key for index, key in enumerate(names) if key and index not in used}
    if table.types and own:
        text, types = names[table.columns["text"]], [names[index] for index in table.types.types]
        reading.remark(f"the column {text!r} was read as the text, and {types} as types, but not {list(own.values())}")
    for row in rows:
        reading.place, text = f"{name}:{row.number}", row.cell(table.columns["text"])
        mentions = [Mention(*pair, reading.place) for pair in _listed(row, text, table, reading)]
        if text.strip():
            extra = others({key: row.cell(index) for index, key in own.items()})
            yield with_mentions(Example(text, extra=extra, origin=reading.place), mentions, reading)
        else:
            reading.add("rows with mentions and no text skipped", bool(mentions))


def _listed(row: Row, text: str, table: TextTable, reading: Reading) -> Iterator[tuple[str, str]]:
    """The row's mentions, each with its type."""
    if table.types:
        for index, label in (table.types.types | table.types.empty).items():
            mentions = split_cell(row.cell(index), text)
            yield from ((one, label) for one in mentions if index in table.types.types or occurrences(one, text))
        return
    for mention, label in pairs(row.cell(table.columns["pairs"]), text):
        if not label:
            raise reading.error(f"{mention[:60]!r} has no type. Write it as `person: Ada`.")
        yield mention, label


def _read_mention_rows(
    rows: Iterable[Row], columns: Mapping[str, int], name: str, reading: Reading
) -> Iterator[Example]:
    """The rows of one text make one example, in whatever order they come. `columns` has the index of each role."""
    texts: dict[str, tuple[Example, list[Mention]]] = {}
    text = ""
    for row in rows:
        reading.place = f"{name}:{row.number}"
        text = row.cell(columns["text"]) or text  # a merged cell holds its text in the first row only
        key = text if "start" in columns else " ".join(unicodedata.normalize("NFC", text).split())
        example, mentions = texts.get(key) or (Example(text, origin=reading.place), [])
        cells = {role: row.cell(index).strip() for role, index in columns.items()}
        mention, start, end = (cells.get(role, "") for role in ("mention", "start", "end"))
        try:
            if mention and not start:
                mentions.append(Mention(mention, type_name(cells["label"]), reading.place))
            elif start or end or cells["label"] not in ("", "O"):
                label, first = type_name(cells["label"]), whole_number(start)
                last = whole_number(end) if end or not mention else first + len(mention)
                entities = entities_of(text, locate_or_lose(text, Mark(first, last, label, mention), reading), reading)
                example = reading.settle(replace(example, entities=example.entities + entities))
        except InputError as error:
            raise reading.error(error) from None
        texts[key] = example, mentions
    for example, mentions in texts.values():
        yield with_mentions(example, mentions, reading)
