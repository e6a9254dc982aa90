"""Excel workbooks. Every visible sheet that holds a labelled table is read."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any

from ...modeling.errors import InputError
from ...modeling.example import Example
from ..context import Reading
from ..rows import Row
from .sheet import NO_TABLE, read_rows


def read(binary: IO[bytes], name: str, reading: Reading) -> Iterator[Example]:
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
            is_empty = sheet.max_row == 1
            examples = read_rows(_sheet_rows(sheet, place), place, reading)
            if examples is not None and sheet.sheet_state == "visible":
                is_found = True
                yield from examples
            else:
                reading.add("sheets skipped as hidden or unlabelled", not is_empty)
    if not is_found:
        raise InputError(f"{name}:1: {NO_TABLE}")


def _sheet_rows(sheet: Any, name: str) -> Iterator[Row]:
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
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)
