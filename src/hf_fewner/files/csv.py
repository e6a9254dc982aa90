"""CSV and TSV. A row is written back as the characters that it was read from, so nothing in it can change."""

import codecs
import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import IO, Any, NamedTuple

from ..runtime.errors import InputError
from .formulas import guard_added, guard_own
from .notes import Notes, Skip, stop
from .output import UNENCODABLE
from .streams import MAX_RECORD_CHARACTERS, TextStream
from .table import (
    MAX_TITLE_ROWS,
    SAMPLE_ROWS,
    Cells,
    Extended,
    Header,
    NoTextColumn,
    Row,
    Table,
    TextRow,
    as_string,
    filled,
    is_required,
    likely_header,
)
from .text_column import find_text, is_title, perhaps_title

ONE_COLUMN = "\x1f"  # a separator that does not occur
MAY_LACK_QUOTING = ("\t", ONE_COLUMN)

MAX_ROW_LINES = 500_000
MAX_ROW_CELLS = 100_000

_HOW_TO_QUOTE = 'Put the cell in double quotes and double those inside it: a lone " is """".'


class Form(NamedTuple):
    """What a spreadsheet must find as it left it. `mark` is the byte-order mark, if there is one."""

    separator: str
    encoding: str = "utf-8"
    mark: str = ""


class Dialect(NamedTuple):
    separator: str
    is_padded: bool  # a space follows each separator
    is_quoted: bool = True

    def reader(self, lines: Iterable[str], *, strict: bool) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.is_padded, quoting=quoting, strict=strict
        )


def dialects(head: Sequence[str]) -> Iterator[tuple[Dialect, list[Row]]]:
    """Each dialect that a file's first lines may be in, with the rows that they then make.

    `csv.Sniffer` is misled by title rows and by punctuation among the words, so the caller judges by what it seeks.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    sample = head[:SAMPLE_ROWS]
    for separator in (*",;\t|", ONE_COLUMN):
        first = next((line for line in sample if separator in line), "")
        if first or separator == ONE_COLUMN:
            dialect = Dialect(separator, is_padded=0 < first.count(separator) == first.count(f"{separator} "))
            if separator in MAY_LACK_QUOTING:
                dialect = dialect._replace(is_quoted=_can_be_quoted(sample, dialect))
            yield dialect, _sample_rows(head, dialect)


def _can_be_quoted(lines: Sequence[str], dialect: Dialect) -> bool:
    try:
        list(dialect.reader(lines, strict=True))
    except csv.Error as error:
        return "end of data" in str(error)  # which may be only the sample's end
    return True


def _sample_rows(lines: Sequence[str], dialect: Dialect) -> list[Row]:
    rows, reader, number = [], dialect.reader(lines, strict=False), 1
    with suppress(csv.Error):  # the lines may be of any format
        for cells in reader:
            rows.append(Row(number, cells))
            number = reader.line_num + 1
    return rows


def csv_rows(stream: TextStream, dialect: Dialect, notes: Notes, skip: Skip = stop) -> Iterator[Row]:
    """Each row. After one with a stray quotation mark, reading goes on at the next line."""
    lines, may_lack_quoting = _Lines(stream), dialect.separator in MAY_LACK_QUOTING
    reader = dialect.reader(lines, strict=True)
    knows_quoting = any(_needed_quotes(line, dialect) for line in stream.head)
    while True:
        lines.start_row()
        problem = ""
        try:
            if (cells := next(reader, None)) is None:
                return
        except csv.Error as error:
            reader = dialect.reader(lines, strict=True)
            problem = f"a quotation mark in this row is not closed at its cell's end ({error}). {_HOW_TO_QUOTE}"
        number, taken = lines.taken[0][0], [line for _, line in lines.taken]
        place = f"{stream.name}:{number}"
        if problem or not _look_like_rows(taken, dialect):
            knows_quoting = knows_quoting or (not problem and (len(taken) > 1 or _needed_quotes(taken[0], dialect)))
        elif knows_quoting:
            cause = "lines that look like rows read as part of a cell, as the file quotes other cells properly"
            notes.add(cause, len(taken) - 1, place=place)
        else:
            problem = _stray_quotes(number + len(taken) - 1)
            cause = "lines that look like rows read as rows, though between quotation marks; if they are one cell, "
            notes.add(f"{cause}quote all cells of its row", may_lack_quoting * len(taken), place=place)
        if problem:
            lines.return_swallowed()
            del taken[1:]
            cells = _parted(taken[0])[0].split(dialect.separator)
        row = Row(number, cells or [], source="".join(taken))
        try:
            if problem and not may_lack_quoting:
                raise InputError(f"{place}: {problem}")
            if len(row.cells) > MAX_ROW_CELLS:
                raise InputError(f"{place}: the row has over {MAX_ROW_CELLS:,} cells. Leave out unused columns.")
            stream.check(row.source, number)
        except InputError as error:
            skip(error)
            continue
        yield row


class _Lines(Iterator[str]):
    """A file's lines for `csv.reader`. Those of the current row are kept in `taken`, within the limits of a row."""

    def __init__(self, stream: TextStream) -> None:
        self._rest, self._size = stream.lines(), 0
        self._returned: deque[tuple[int, str]] = deque()
        self.taken: list[tuple[int, str]] = []

    def start_row(self) -> None:
        self.taken, self._size = [], 0

    def return_swallowed(self) -> None:
        self._returned.extendleft(reversed(self.taken[1:]))

    def __next__(self) -> str:
        if self.taken and self._returned:  # from here on it would be read, and fail, as the row that swallowed it was
            raise csv.Error("it is open at the line's end")
        if len(self.taken) >= MAX_ROW_LINES or self._size > MAX_RECORD_CHARACTERS:
            raise csv.Error(f"a row may have {MAX_ROW_LINES:,} lines and {MAX_RECORD_CHARACTERS:,} characters")
        self.taken.append(self._returned.popleft() if self._returned else next(self._rest))
        self._size += len(self.taken[-1][1])
        return self.taken[-1][1]


def _stray_quotes(last: int) -> str:
    return (
        f"quotation marks join the lines from here to line {last} into one cell, but each looks like a row. "
        f"If they are rows: {_HOW_TO_QUOTE} If they are one cell, put the row's other cells in double quotes too."
    )


def _needed_quotes(line: str, dialect: Dialect) -> bool:
    """Whether a cell of the line is quoted for the separator or the quotation mark that it holds."""
    if '"' in line:
        with suppress(csv.Error):
            cells = next(dialect.reader([line], strict=True))
            return any(dialect.separator in cell or ('"' in cell and cell not in line) for cell in cells)
    return False


def _look_like_rows(lines: Sequence[str], dialect: Dialect) -> bool:
    """Whether a row's only two quotation marks may be strays, as each of its lines has cells like the row's others."""
    if len(lines) < 2 or sum(line.count('"') for line in lines) != 2:
        return False
    separator = dialect.separator
    before, after = lines[0].partition('"')[0].count(separator), lines[-1].rpartition('"')[2].count(separator)
    shapes = set()
    for line in filter(str.strip, lines):
        cells = _parted(line)[0].split(separator)
        end = len(cells) - after
        if end <= before or not "".join(cells[before:end]).strip(' "'):
            return False
        # Prose has a space after a comma, and no tabs.
        if (
            separator != "\t"
            and not dialect.is_padded
            and any(c[:1] == " " for c in cells[1 : before + 1] + cells[end:])
        ):
            return False
        others = cells[:before] + cells[end:]
        shapes.add(len(cells) if separator == "\t" else tuple(cell.strip()[:1].isdigit() for cell in others))
    return before + after > 0 and len(shapes) == 1


class CsvTable(Table):
    format = "csv"

    def __init__(self, stream: TextStream, text_column: str | None, skip: Skip = stop, advice: str = "") -> None:
        """Only the stream's head is looked at so far. `advice` ends the error for a table without the text's column."""
        self._stream, self._skip = stream, skip
        self._dialect, self.header, self.sample = _find_header(stream, text_column, advice)
        self.columns = self.header.cells
        self.separator = self._dialect.separator
        if self.separator == ONE_COLUMN:
            self.separator = "\t" if ".tsv" in stream.name.lower() else ","
        self._top: list[Row] = []
        self.form = Form(self.separator, stream.encoding, stream.mark)
        self.shape = (self.columns, self.separator, stream.encoding)

    @property
    def is_regular(self) -> bool:
        """Whether this is surely a table, and not plain text that holds the column's name somewhere."""
        widths = [len(cells) for cells in self.sample[self.header.position + 1 :] if cells]
        if len(self.columns) == 1:
            return self.header.position == 0
        return 2 * widths.count(len(self.columns)) > len(widths)

    def share_read(self) -> float:
        return self._stream.share_read()

    def _skip_row(self, error: InputError) -> None:
        if len(self._top) <= self.header.position:
            raise error
        self._skip(error)

    def rows(self, notes: Notes) -> Iterator[TextRow]:
        names = self.header.names()
        self.header.announce(self._stream.name)
        for row in csv_rows(self._stream, self._dialect, notes, self._skip_row):
            if len(self._top) <= self.header.position:
                self._top.append(row)
                continue
            notes.place = f"{self._stream.name}:{row.number}"
            own = names
            if filled(row.cells[len(names) :]):
                notes.add("rows with more cells than the header, as when a text holds the separator without quotes")
                own = self.header.names(len(row.cells))
            is_blank = len(names) > 1 and not row.source.strip("\r\n")
            cells = {} if is_blank else dict(zip_longest(own, row.cells[: len(own)], fillvalue=""))
            column = names[self.header.text]
            yield TextRow(cells.get(column, ""), extra=cells, origin=notes.place, column=column, stored=row)

    def write(self, rows: Extended, added: Cells, binary: IO[bytes], notes: Notes) -> None:
        encode = codecs.getincrementalencoder(self._stream.encoding)(UNENCODABLE).encode
        width = max(map(len, self.sample[self.header.position :]))
        *titles, header = self._top
        line_end = _parted(header.source)[1] or "\n"
        line = self._stream.mark + "".join(title.source for title in titles) + self._extended(header, added, width)
        binary.write(encode(line))
        for row, cells in rows:
            notes.place = row.origin
            notes.add("rows whose cells beyond the header now follow the new columns", len(row.stored.cells) > width)
            if not line.endswith(("\r", "\n")):  # the last of an earlier file
                binary.write(encode(line_end))
            line = self._extended(row.stored, cells, width) if row.extra else row.stored.source
            binary.write(encode(line))
        binary.write(encode("", final=True))

    def _extended(self, row: Row, added: Cells, width: int) -> str:
        own, line_end = _parted(row.source)
        new = [*[""] * (width - max(len(row.cells), 1)), *map(guard_added, added)]
        is_one_column = self._dialect.separator == ONE_COLUMN
        if len(row.cells) > width or (is_one_column and own and own == row.cells[0]):
            return _line([*row.cells[:width], *new, *row.cells[width:]], self.separator) + line_end
        return own + _line(["", *new], self.separator) + line_end


def _find_header(stream: TextStream, text_column: str | None, advice: str) -> tuple[Dialect, Header, list[list[str]]]:
    """The dialect under which a header comes first and is widest, that header, and the first rows."""
    found, guesses = [], []
    titled: list[list[str]] | None = None  # the rows in a dialect under which a name on its own line is a title
    for dialect, sample in dialects(stream.head):
        rows = [row.cells for row in sample]
        guess = likely_header(rows[:MAX_TITLE_ROWS])
        guesses.append(((len(guess) > 1) * sum(len(cells) == len(guess) for cells in rows), guess))
        if not (header := find_text(rows, text_column)):
            continue
        if dialect.separator != ONE_COLUMN:
            if len(header.cells) > 1:
                found.append((dialect, header, rows))
            elif not (dialect.is_padded or is_required(text_column)) and is_title(rows, header.position):
                titled = rows
        elif tables := [item for item in found if _is_table(*item) and item[1].position > header.position]:
            found = tables  # whose headers say that they passed over this title
        else:
            found.append((dialect, perhaps_title(header, titled) if titled else header, rows))
    if not found:
        raise NoTextColumn(stream.name, max(guesses, key=lambda guess: guess[0])[1], text_column, advice)
    dialect, header, rows = min(found, key=lambda item: (item[1].position, -len(item[1].cells)))
    return dialect, header.checked(stream.name), rows


def _is_table(dialect: Dialect, header: Header, rows: Sequence[Cells]) -> bool:
    """Whether the header has rows of its own width, and is no sentence with a comma in a column of texts."""
    widths = [len(cells) for cells in rows[header.position + 1 :] if cells]
    return not dialect.is_padded and 2 * widths.count(len(header.cells)) > len(widths)


def write_csv(rows: Iterable[Sequence[Any]], added: int, form: Form, binary: IO[bytes], notes: Notes) -> None:
    """A new table, from rows of any values. The last `added` of each are not the user's own."""
    encode = codecs.getincrementalencoder(form.encoding)(UNENCODABLE).encode
    binary.write(encode(form.mark))
    for number, values in enumerate(rows, 1):
        cells, end = [as_string(value) or "" for value in values], len(values) - added
        own = list(map(guard_own, cells[:end]))
        cause = "cells that a spreadsheet would run, now after an apostrophe; .xlsx and .parquet keep them as they are"
        notes.add(cause, sum(map(str.__ne__, own, cells)), place=f"row {number}")
        line = _line([*own, *map(guard_added, cells[end:])], form.separator)
        binary.write(encode(f"{line}\n"))


def _line(cells: Iterable[str], separator: str) -> str:
    """The cells, quoted where they need it, without a line end."""
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _parted(source: str) -> tuple[str, str]:
    own = source.rstrip("\r\n")
    return own, source[len(own) :]
