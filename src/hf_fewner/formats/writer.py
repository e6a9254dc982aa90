"""Examples or predictions to a file of any format, or to a table with a column for each type."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from ..files.csv import CsvTable, Form, write_csv
from ..files.notes import Notes
from ..files.output import held_back, open_binary, open_output
from ..files.paths import inner_suffix
from ..files.table import Table, TextRow, exact_type
from ..runtime.errors import InputError
from ..runtime.example import Example
from . import native
from .base import Prediction
from .registry import FORMATS, TABLE_FORMATS, WRITE_FORMATS

# A row's own values by name, and the cells that are added to it.
_Values = tuple[dict[str, Any], list[str]]

_WRITTEN = {**FORMATS, native.ARRAY.name: native.ARRAY}
_READ_ONLY_SUFFIXES = (".csv", ".xlsx", ".xls", ".parquet", ".ann", ".spacy")
_OTHER_PACKINGS = (".zst", ".zstd", ".lz4", ".lzma", ".br", ".zip", ".7z", ".rar", ".tar", ".tgz")
_MAX_SHEET_ROWS = 1_048_576


def output_format(output: Path | None, format: str | None = None, *, tables: bool = False) -> str:
    """The format that was named, or else the one that the output's suffix implies. With `tables`, it may be one."""
    others = TABLE_FORMATS if tables else ()
    choices = ", ".join((*WRITE_FORMATS, *others))
    if (suffix := inner_suffix(output or "")) in _OTHER_PACKINGS:
        raise InputError(f"{output}: {suffix} is not written. To compress, end the name in .gz, .bz2 or .xz.")
    if format is not None:
        if format not in (*WRITE_FORMATS, *others):
            raise InputError(f"{format} is not a format that can be written. Choose from {choices}.")
        return format
    if (table := "csv" if suffix == ".tsv" else suffix[1:]) in others:
        return table
    if suffix in _READ_ONLY_SUFFIXES:
        raise InputError(
            f"{output}: examples cannot be written as {suffix}. Use .jsonl, or name one of the formats {choices}."
        )
    return next((name for name, known in _WRITTEN.items() if suffix in known.suffixes), native.FORMAT.name)


def write_examples(
    examples: Iterable[Example | Prediction], output: Path | None, *, format: str | None = None, whole: bool = False
) -> int:
    """Write to `output`, or to standard output for None, and return the number of examples.

    A file is written whole or not at all, and so is standard output if `whole` is set. What the format cannot hold is
    counted in one `InputWarning`.
    """
    chosen = _WRITTEN[output_format(output, format)]
    assert chosen.write is not None
    notes = Notes(f"{output or 'the output'} ({chosen.name})")
    count = 0

    def noted() -> Iterator[Prediction]:
        nonlocal count
        for example in examples:
            item = example if isinstance(example, Prediction) else Prediction(example, {})
            count += 1
            notes.place = item.example.origin or notes.name
            for loss in chosen.loses:
                notes.add(loss, loss.affects(item))
            yield item

    with ExitStack() as stack:
        stream = stack.enter_context(open_output(output))
        if whole and output is None:
            stream = stack.enter_context(held_back(stream))
        for text in chosen.write(noted(), notes):
            stream.write(text)
    notes.warn()
    return count


class TableWriter:
    """Writes `table` back with more columns if the output can hold it, and otherwise a new table of its values.

    Without `copies` it is always a new one, which keeps a CSV's separator and encoding.
    """

    def __init__(self, output: Path | None, format: str, table: Table | None, *, copies: bool = True) -> None:
        self._output, self._format = output, format
        self._form = Form("\t" if inner_suffix(output or "") == ".tsv" else ",")
        is_kept = table is not None and table.format == format
        if format == "csv" and self._form.separator == "\t":
            is_kept = isinstance(table, CsvTable) and table.separator == "\t"
        if is_kept and isinstance(table, CsvTable):
            self._form = table.form
        self.table = table if is_kept and copies else None

    def write(
        self, predictions: Iterable[Prediction], types: Sequence[str], prefix: str, *, at_once: bool = False
    ) -> None:
        """With `at_once`, a new CSV's rows do not wait until all columns are known."""
        added = [prefix + name for name in types]
        notes = Notes(str(self._output or "the output"))
        rows = ((example, _mentions(example, types)) for example, _ in predictions)
        with open_binary(self._output) as binary:
            if self.table is not None:
                self.table.write(rows, added, binary, notes)  # type: ignore[arg-type]
            else:
                self._write_new(_values(rows, added), added, binary, notes, at_once)
        notes.warn()

    def _write_new(
        self, rows: Iterator[_Values], added: Sequence[str], binary: IO[bytes], notes: Notes, at_once: bool
    ) -> None:
        """The rows wait in a temporary file until all columns are known, or with `at_once` only the first does."""
        columns: dict[str, dict[type, Any]] = {}  # each with a value of every type that it holds
        count = 0
        with tempfile.TemporaryFile() as waiting:
            for count, row in enumerate(islice(rows, 1 if at_once else None), 1):
                for name, value in row[0].items():
                    kind = exact_type(value)
                    columns.setdefault(name, {}).update({} if value is None else {kind: "" if kind is str else value})
                pickle.dump(row, waiting)
                if self._format == "xlsx" and count >= _MAX_SHEET_ROWS:
                    raise InputError(f"a sheet holds only {_MAX_SHEET_ROWS:,} rows. Write to a .csv or .parquet file.")
            waiting.seek(0)
            columns = columns or {"text": {}}
            lines = (_in_order(row, columns) for row in chain((pickle.load(waiting) for _ in range(count)), rows))
            # pyarrow and openpyxl would slow every command's start.
            if self._format == "parquet":
                from ..files.parquet import write_parquet

                samples = {name: list(values.values()) for name, values in columns.items()}
                write_parquet(lines, samples | {name: [""] for name in added}, binary)
            elif self._format == "xlsx":
                from ..files.xlsx import write_workbook

                write_workbook(chain([[*columns, *added]], lines), binary)
            else:
                write_csv(chain([[*columns, *added]], lines), len(added), self._form, binary, notes)


def check_names(added: Iterable[str], columns: Iterable[str]) -> None:
    """Refuse a new column that is named like one of the user's. Spreadsheets and SQL ignore a name's case."""
    wanted = {name.strip().casefold() for name in added}
    if taken := [name for name in columns if name.strip().casefold() in wanted]:
        raise InputError(
            f"the input has its own columns {taken}, which are named like the new ones. "
            'Pass a prefix, such as `prefix="ner_"`, that sets the new ones apart.'
        )


def _mentions(example: Example, types: Sequence[str]) -> list[str]:
    found: dict[str, list[str]] = {name: [] for name in types}
    for start, end, label in example.entities:
        found[label].append(example.text[start:end])
    return ["; ".join(mentions) for mentions in found.values()]


def _values(rows: Iterable[tuple[Example, list[str]]], added: Sequence[str]) -> Iterator[_Values]:
    checked: set[str] = set()
    for example, cells in rows:
        own = dict(example.extra) if isinstance(example, TextRow) else {**example.extra, "text": example.text}
        if not checked.issuperset(own):  # a field may first come long after the start
            check_names(added, own)
            checked.update(own)
        if own:
            yield own, cells


def _in_order(row: _Values, names: dict[str, Any]) -> list[Any]:
    own, cells = row
    if late := [name for name in own if name not in names]:
        raise InputError(f"the fields {late} come only after the header is written. Write to a file instead.")
    return [*map(own.get, names), *cells]
