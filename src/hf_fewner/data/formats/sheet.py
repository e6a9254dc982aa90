"""Spreadsheets, saved as CSV with any separator or as `.xlsx`."""

import csv
import datetime
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import IO, Any

from ...modeling.errors import InputError
from ...modeling.example import Example
from ..context import Reading
from ..layout import Layout, Row, infer_layout
from ..streams import MAX_RECORD_CHARACTERS, TextStream
from ..text_rows import TextTable, find_table, read_text_rows
from ..word_rows import read_word_rows
from . import conll, inline

NO_TABLE = (
    "no labelled table was found. Its header must name a word and a tag column, or a text column with "
    "[inline](markup), or text, mention and label columns. --text-column names a text column."
)
_SAMPLE_ROWS = 2000
_ONE_COLUMN = "\x1f"  # a separator that does not occur


def separator_of(head: Sequence[str], reading: Reading) -> tuple[str, Layout | TextTable] | None:
    """The separator under which the first lines make a labelled table, and that table's shape."""
    start = "".join(head[:_SAMPLE_ROWS])
    found = []
    for separator in (*(separator for separator in ",;\t|" if separator in start), _ONE_COLUMN):
        rows = list(_csv_rows(head[:_SAMPLE_ROWS], separator))
        shape = find_table(rows, reading) or (None if separator == "\t" else _layout(rows, reading))
        if isinstance(shape, TextTable):
            if (len(shape.header.cells) == 1) == (separator == _ONE_COLUMN):
                found.append((len(shape.header.cells) > 1, len(rows), separator, shape))
        elif shape:
            wide = sum(len(row.cells) > max(shape.word, shape.tag) for row in rows)
            if shape.header or 2 * wide > sum(any(row.cells) for row in rows):
                found.append((shape.header is not None, wide, separator, shape))
    return max(found, key=lambda item: item[:2])[2:] if found else None


def read_csv(stream: TextStream, reading: Reading) -> Iterator[Example]:
    if not (found := separator_of(stream.head, reading)):
        if conll.layout_of(stream.head, reading):  # words and tags between tabs, where a lone " is a word
            return conll.read(stream, reading)
        raise reading.error(NO_TABLE)
    rows = _csv_rows((line for _, line in stream.lines()), found[0], name=stream.name)
    return _read(rows, found[1], stream.name, reading)


def _csv_rows(lines: Iterable[str], separator: str, *, name: str = "") -> Iterator[Row]:
    """Rows with the line on which each starts. Without `name`, the lines are a sample and may be of any format."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    reader = csv.reader(lines, delimiter=separator)
    number = 1
    try:
        for cells in reader:
            yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        if name:
            raise InputError(f"{name}:{number}: the row cannot be read ({error}). Close its quotation mark.") from None


def _read(rows: Iterable[Row], shape: Layout | TextTable, name: str, reading: Reading) -> Iterator[Example]:
    if isinstance(shape, TextTable):
        return read_text_rows(rows, shape, name, reading)
    return read_word_rows(map(_stripped, rows), shape, name, reading)


def _layout(rows: Iterable[Row], reading: Reading) -> Layout | None:
    return infer_layout([_stripped(row) for row in rows], reading)


def _stripped(row: Row) -> Row:
    cells = [cell.strip() for cell in row.cells]
    while cells and not cells[-1]:
        cells.pop()
    return Row(row.number, cells)


def read_rows(rows: Iterable[Row], name: str, reading: Reading) -> Iterator[Example] | None:
    """The examples of a table that is already in cells, or None if it holds no labels."""
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    if shape := find_table(sample, reading) or _layout(sample, reading):
        return _read(chain(sample, rows), shape, name, reading)
    texts = [[cell for cell in row.cells if cell] for row in sample]
    if all(len(cells) <= 1 for cells in texts) and any(map(inline.has_markup, chain(*texts))):
        return inline.read_texts(
            ((row.number, " ".join(filter(None, row.cells))) for row in chain(sample, rows)), name, reading
        )
    return None


def read_xlsx(binary: IO[bytes], name: str, reading: Reading) -> Iterator[Example]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            workbook = openpyxl.load_workbook(binary, read_only=True, data_only=True)
    except Exception as error:  # openpyxl lets the errors of zipfile and of its XML parser through
        raise reading.error(f"the workbook cannot be opened ({error}). Save it again as .xlsx.") from None
    is_found = False
    with closing(workbook):
        for sheet in workbook.worksheets:
            reading.place = place = name if len(workbook.worksheets) == 1 else f"{name}[{sheet.title}]"
            examples = read_rows(_sheet_rows(sheet, place, reading), place, reading)
            if examples is not None and sheet.sheet_state == "visible":
                is_found = True
                yield from examples
            else:
                reading.add("sheets skipped as hidden or unlabelled", sheet.max_row != 1)
    if not is_found:
        raise InputError(f"{name}:1: {NO_TABLE}")


def _sheet_rows(sheet: Any, name: str, reading: Reading) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state the sheet's size wrongly
    try:
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield Row(number, [_shown(cell) for cell in cells])
    except (SyntaxError, ValueError, KeyError, IndexError) as error:
        raise InputError(f"{name}: the sheet is damaged ({error}). Save it again as .xlsx.") from None


def _shown(cell: Any) -> str:
    """A cell's text, as near as can be to what was typed before the spreadsheet took it for a value."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if cell.number_format.endswith("%"):
            return f"{value * 100:.15g}%"
        if match := re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format):
            return f"{value:0{len(match[0])}.{len(match[2] or '')}f}"
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)
