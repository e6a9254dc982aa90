"""Tables with a whole text in each row: marked up, with one mention, or with a cell that holds a list."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from ..modeling.errors import InputError
from ..modeling.example import Example
from ..modeling.words import split_words
from .context import Reading
from .fields import Mark, type_name, whole_number
from .formats import inline
from .layout import MAX_TITLE_ROWS, Row, cell_at, is_tag, plain_name
from .offsets import entities_of, locate
from .records import read_records

_NAMES = {
    "text": "text|sentence|content|body|utterance|tokens|words|tokenizedtext",
    "start": "(start|begin)(offset|idx|index|char|pos)?|offset",
    "end": "end(offset|idx|index|char|pos)?",
    "label": "(entity|mention|span)?(label|type|class|category)|tag|entitygroup",
    "mention": "(entity|mention|span)(text|name)?",
    "tags": "(ner|bio|iob)?(tags|labels)|ner",
}
_LIST = re.compile(r"""\[\s*(?:\]$|[\[({"'\d].*\]$)""", re.DOTALL)


class TextTable(NamedTuple):
    header: Row
    kind: str  # "lists", "mentions" or "markup"
    columns: dict[str, int]


def find_table(rows: Sequence[Row], reading: Reading) -> TextTable | None:
    """The header and the kind of a table of labelled texts."""
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        names = [plain_name(cell) for cell in row.cells]
        columns = {
            role: found[0]
            for role, pattern in _NAMES.items()
            if (
                found := [
                    at for name in pattern.split("|") if role == "text" for at in range(len(names)) if names[at] == name
                ]
                or [at for at, name in enumerate(names) if re.fullmatch(pattern, name)]
            )
        }
        if reading.text_column:
            columns.pop("text", None)
            if plain_name(reading.text_column) in names:
                columns["text"] = names.index(plain_name(reading.text_column))
        if "text" not in columns and "annotationid" not in names:
            continue
        body = [below for below in rows[index + 1 :] if any(below.cells)]
        if "label" not in columns and "mention" in columns and "start" in columns and "end" in columns:
            columns["label"] = columns.pop("mention")  # a column named `entity` holds the type
        if kind := _kind(body, columns, names):
            return TextTable(row, kind, columns)
    return None


def _kind(body: Sequence[Row], columns: dict[str, int], names: Sequence[str]) -> str | None:
    if "annotationid" in names:
        return "lists"
    texts = [cell_at(row, columns["text"]) for row in body]
    if "label" in columns and ("mention" in columns or ("start" in columns and "end" in columns)):
        return "mentions"
    labelled = [at for at, name in enumerate(names) if re.fullmatch(r"entities|spans|ner.*|.*tags|labels?", name)]
    if any(_LIST.match(cell_at(row, at)) for row in body for at in labelled):
        return "lists"
    if any(map(inline.has_markup, texts)):
        return "markup"
    for at in labelled:
        cells = [cell_at(row, at).split() for row in body]
        if any(len(tags) > 1 and all(map(is_tag, tags)) for tags in cells):
            columns["tags"] = at
            return "lists"
    return None


def read_text_rows(rows: Iterable[Row], table: TextTable, name: str, reading: Reading) -> Iterator[Example]:
    body = _body(rows, table, name)
    if table.kind == "markup":
        return inline.read_texts(((row.number, cell_at(row, table.columns["text"])) for row in body), name, reading)
    if table.kind == "mentions":
        return _read_mentions(body, table.columns, name, reading)
    return read_records(((row.number, _record(row, table)) for row in body), name, reading)


def _body(rows: Iterable[Row], table: TextTable, name: str) -> Iterator[Row]:
    for row in rows:
        if row.number > table.header.number and any(row.cells) and row.cells != table.header.cells:
            if any(row.cells[len(table.header.cells) :]):
                raise InputError(
                    f"{name}:{row.number}: the row has more cells than the header. "
                    "Put a cell that holds the separator in double quotes."
                )
            yield row


def _record(row: Row, table: TextTable) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for at, key in enumerate(table.header.cells):
        cell, is_text = cell_at(row, at), at == table.columns.get("text")
        is_words = is_text and plain_name(key) in ("tokens", "words", "tokenizedtext")
        if cell or plain_name(key) == "annotationid":
            record[key.strip()] = cell if is_text and not is_words else _parsed(cell)
    if "tags" in table.columns and "text" in table.columns:
        text_key, tag_key = (table.header.cells[table.columns[role]].strip() for role in ("text", "tags"))
        tags = record.get(tag_key)
        tags = tags.split() if isinstance(tags, str) else tags
        if isinstance(tags, list) and tags and isinstance(tags[0], str | int):
            words = record.pop(text_key, "")
            del record[tag_key]
            record = {"tokens": words.split() if isinstance(words, str) else words, **record, "ner_tags": tags}
    return record


def _parsed(cell: str) -> Any:
    """The list in a cell, written as JSON or by pandas, or else the cell as text."""
    if _LIST.match(cell):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(cell)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return cell


def _read_mentions(rows: Iterable[Row], columns: dict[str, int], name: str, reading: Reading) -> Iterator[Example]:
    last = ""

    def text_of(row: Row) -> str:
        nonlocal last
        last = cell_at(row, columns["text"]) or last  # merged cells hold their text in the first row only
        return last

    seen: set[int] = set()
    for text, group in groupby(rows, text_of):
        example = None
        for row in group:
            reading.place = f"{name}:{row.number}"
            if example is None:
                example = Example(text, origin=reading.place)
                reading.add(
                    "texts that come again further down, read as separate examples; sort by text", hash(text) in seen
                )
                seen.add(hash(text))
            cells = {role: cell_at(row, at).strip() for role, at in columns.items()}
            try:
                entities = entities_of(text, _marks(text, cells, reading), reading)
                example = replace(example, entities=example.entities + entities)
            except InputError as error:
                raise reading.error(error) from None
        if example:
            yield example


def _marks(text: str, cells: dict[str, str], reading: Reading) -> list[Mark]:
    mention = cells.get("mention", "")
    if not (mention or cells.get("start") or cells.get("end")) and cells["label"] in ("", "O"):
        return []
    label = type_name(cells["label"])
    if cells.get("start") or not mention:
        start = whole_number(cells.get("start", ""))
        end = whole_number(cells.get("end", "")) if cells.get("end") or not mention else start + len(mention)
        if located := locate(text, [Mark(start, end, label, mention)], reading):
            return located
        raise InputError(f"the offsets select {text[start:end][:60]!r}, not {mention[:60]!r}. Count characters from 0.")
    edges = {edge for span in split_words(text) for edge in span}
    spans = [match.span() for match in re.finditer(re.escape(mention), text)]
    if not (spans := [span for span in spans if edges.issuperset(span)] or spans):
        raise InputError(f"{mention[:60]!r} is not in the row's text. Spell it as the text does.")
    reading.add("mentions without offsets that occur more than once, marked each time", len(spans) > 1)
    return [Mark(start, end, label) for start, end in spans]
