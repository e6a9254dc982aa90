"""One file or pipe of texts to tag: plain text, JSON records, a table, or the texts of a labelled file."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import truediv
from pathlib import PurePath
from typing import Any

from ..files.csv import CsvTable
from ..files.json import json_records
from ..files.listing import LEFT_OUT
from ..files.notes import Skip, stop
from ..files.opener import File, Member, open_data_members, open_file
from ..files.paths import HUB_PREFIX, inner_suffix
from ..files.streams import TextStream
from ..files.table import NoTextColumn, Table, TextInDoubt, TextRow, cell_text, is_required
from ..files.text_column import find_field, looked_ahead
from ..runtime.errors import InputError, warn
from ..runtime.example import Example
from . import brat, doccano, inline_tags
from .base import Reading
from .detection import LINES_SEEN, are_labelled, first_texts, is_labelled, read_labelled, recognise_promptly
from .lookalikes import has_doubtful_markup
from .prose import looks_wrapped, read_paragraphs, read_whole
from .reader import read_examples, read_file, read_members
from .records import format_of
from .registry import FORMATS

TEXT_SUFFIXES = (
    *("txt", "text", "md", "log", "jsonl", "ndjson", "json", "csv", "tsv", "xlsx", "parquet"),
    *("conll", "conllu", "iob", "bio"),
)

_RAW_FORMATS = (None, "text", "jsonl", "csv", "parquet", "xlsx")
_NOT_PLAIN = {"jsonl": "JSON records", "table": "a table", "labelled": "a labelled file"}
_JSON_START = re.compile(r'\s*(?:\{|\[\s*[{\["])')
_KEPT = "looks like inline markup in places, which was not taken for labels, so the texts are tagged as they stand."

Examples = Callable[[], Iterator[Example]]


def holds_texts(path: PurePath) -> bool:
    """Whether a file that nobody named is to be tagged."""
    return inner_suffix(path)[1:] in TEXT_SUFFIXES


class TextSource:
    """A source's texts, as examples without labels. A blank line is an empty text, so that lines keep pairing.

    Args:
        is_named: If not, the source was found in a folder, and its lines tell which file they are from.
        is_alone: If not, the text column may be meant for other sources, so plain text need not have it.
        unit: What one text of plain text is. With "paragraphs" or "files", nothing but plain text is read.
        on_wrapped: Is given the name of a file that is read by lines, though it looks hard-wrapped.
        keeps_lookalikes: What may be either inline markup or plain text stays as it is.

    Attributes:
        table: Once reading has begun, the table if the source is one of raw text.
        share_read: Tells how far reading has come, from 0 to 1, or 0 if that is not known.
    """

    def __init__(
        self,
        source: str,
        reading: Reading,
        skip: Skip,
        *,
        is_named: bool,
        is_alone: bool,
        unit: str = "lines",
        on_wrapped: Callable[[str], None] | None = None,
        keeps_lookalikes: bool = True,
    ) -> None:
        self._source, self._reading, self._skip = source, reading, skip
        self._is_named, self._is_alone = is_named, is_alone
        self._unit, self._on_wrapped, self._keeps_lookalikes = unit, on_wrapped, keeps_lookalikes
        self.table: Table | None = None
        self.share_read: Callable[[], float] = lambda: 0.0

    def __iter__(self) -> Iterator[Example]:
        source, reading = self._source, self._reading
        is_one_file = not (os.path.isdir(source) or source.endswith(".ann") or source.startswith(HUB_PREFIX))  # noqa: PTH112
        if reading.format in _RAW_FORMATS and is_one_file:
            with open_file(source) as file:
                yield from self._archive(file) if file.is_archive else self._file(file)
            reading.warn()
        elif self._unit != "lines":
            raise self._not_plain(reading.name, "a dataset or a brat corpus")
        else:
            read = partial(
                read_examples, format=reading.format, encoding=reading.encoding, text_column=reading.text_column
            )
            yield from self._unlabelled(partial(read, source, texts_only=True), reading.name)

    def _archive(self, archive: File) -> Iterator[Example]:
        with open_data_members(archive, self._reading) as members:
            if brat.is_corpus(members) or (len(members) > 1 and self._are_from_doccano(members)):
                if self._unit != "lines":
                    raise self._not_plain(archive.name, "labelled files")
                yield from self._unlabelled(partial(read_members, members, self._reading), archive.name)
                return
            if any(holds_texts(member.path) for member in members):  # else all that there is must be meant
                for member in members:
                    self._reading.add(LEFT_OUT, not holds_texts(member.path), place=member.name)
                members = [member for member in members if holds_texts(member.path)]
            if len(members) > 1:
                self._is_named = self._is_alone = False
            for index, member in enumerate(members):
                with member.open() as file:
                    for example in self._file(file):
                        if len(members) > 1:  # no one table stands for them all
                            self.table, self.share_read = None, partial(truediv, index, len(members))
                        yield example
            self.table = self.table if len(members) == 1 else None

    def _are_from_doccano(self, members: Sequence[Member]) -> bool:
        """Whether each file is one person's labelling of the same texts."""
        with suppress(InputError):
            for member in members:
                with member.open() as file:
                    for _, record in json_records(TextStream(file, self._reading.encoding)):
                        return isinstance(record, Mapping) and "id" in record and format_of(record) is doccano.FORMAT
        return False

    def _file(self, file: File) -> Iterator[Example]:
        reading = self._reading
        reading.place = file.name
        if self._unit != "lines":
            return self._prose(file)
        if file.kind == "text" and reading.format not in ("parquet", "xlsx"):
            return self._text(file)
        labelled = partial(read_file, file, reading)
        if file.kind == "text" and reading.format == "xlsx":
            return labelled()  # which says that it is none
        return self._tabled(partial(_open_table, file, reading.text_column, self._skip), labelled, file.name)

    def _prose(self, file: File) -> Iterator[Example]:
        if file.kind != "text":
            self._skip(self._not_plain(file.name, "a table"))
            return iter(())
        stream, layout = recognise_promptly(file, self._reading, is_lenient=self._skip is not stop)
        self.share_read = stream.share_read
        if layout != "text" and not (layout == "labelled" and self._only_looks_labelled(stream)):
            advice = ' If it is plain text, pass `format="text"`.'
            self._skip(self._not_plain(file.name, _NOT_PLAIN[layout], advice))
            return iter(())
        return (read_whole if self._unit == "files" else read_paragraphs)(stream, self._skip)

    def _only_looks_labelled(self, stream: TextStream) -> bool:
        if self._reading.format or not self._keeps_lookalikes:
            return False
        if inner_suffix(stream.name) == ".md":  # whose links look like markup
            return True
        head = stream.head
        lines = [line for line in head[:LINES_SEEN] if line.strip()]
        if _JSON_START.match("".join(lines[:2])) or not has_doubtful_markup(lines):
            return False
        return not any(format.recognises and format.recognises(head) for format in FORMATS.values())

    def _not_plain(self, name: str, kind: str, advice: str = "") -> InputError:
        return InputError(
            f'{name}: `texts="{self._unit}"` is for plain text, and this was recognised as {kind}. '
            f"Leave `texts=` out to tag each of its records whole, or name only the text files.{advice}"
        )

    def _text(self, file: File) -> Iterator[Example]:
        reading, column = self._reading, self._reading.text_column
        stream, layout = recognise_promptly(file, reading, is_lenient=self._skip is not stop)
        self.share_read = stream.share_read
        if not stream.head:
            return iter(())
        if layout == "jsonl":
            return self._records(stream)

        def labelled() -> Iterator[Example]:
            for count, example in enumerate(read_labelled(stream, reading), 1):
                stream.check(example.text, count)
                yield example

        is_lookalike = layout == "labelled" and self._only_looks_labelled(stream)
        if layout == "labelled" and not is_lookalike:
            return self._unlabelled(labelled, file.name, advice=reading.if_plain_text)
        table = partial(CsvTable, stream, column, self._skip, f" {reading.if_plain_text}")
        needs_column = self._is_alone and is_required(column)
        if layout == "table" or (column and not reading.format and (needs_column or _is_regular(table))):
            return self._tabled(table, labelled, file.name)
        if needs_column:
            raise InputError(f"{stream.name} is plain text, which has no column {column!r}. Leave `text_column=` out.")
        return self._lines(stream, is_lookalike=is_lookalike)

    def _lines(self, stream: TextStream, *, is_lookalike: bool) -> Iterator[Example]:
        if is_lookalike and inner_suffix(stream.name) != ".md":
            warn(f'{stream.name} {_KEPT} If it is labelled, pass `format="inline"`.')
        head = [line for line in stream.head[:LINES_SEEN] if line.strip()]
        if not self._reading.format and 3 * inline_tags.count_marked(head) >= len(head) > 0:
            warn(f'{stream.name} has XML tags, and is tagged as it stands. If they are labels, pass `format="tags"`.')
        first: list[str] = []  # of a pipe, whose head may be a single line
        if not stream.is_pipe:
            self._check_wrapping(stream.name, stream.head)
        for number, line in stream.lines():
            try:
                stream.check(line, number)
            except InputError as error:
                self._skip(error)
                continue
            text = line.rstrip("\r\n")
            if stream.is_pipe and number <= LINES_SEEN:
                first.append(line)
            extra = {} if self._is_named else {"file": stream.name, "line": number}
            yield Example(text, extra=extra, origin=f"{stream.name}:{number}")
        self._check_wrapping(stream.name, first)
        filled = [line.rstrip("\r\n") for line in first if line.strip()]
        if filled and not (self._reading.format or is_lookalike) and are_labelled(filled):
            self._reading.remark(
                "its first line is plain text, so all were read as such, but later ones look labelled; "
                "`format=` names the format"
            )

    def _check_wrapping(self, name: str, lines: Sequence[str]) -> None:
        if self._on_wrapped and looks_wrapped(lines[:LINES_SEEN]):
            self._on_wrapped(name)

    def _records(self, stream: TextStream) -> Iterator[TextRow]:
        """The first record that has a text settles which field holds it. A file's next records may help."""
        named, column = self._reading.text_column, None
        records = json_records(stream, self._skip)
        while numbered := next(records, None):
            number, value = numbered
            if column is None and isinstance(value, Mapping):
                later, records = ([], records) if stream.is_pipe or named else looked_ahead(records, value)
                if header := find_field(value, later, named):
                    header.checked(stream.name).announce(stream.name)
                    column = header.cells[header.text]
            field = column or named or "text"
            record, origin = {field: value} if isinstance(value, str) else value, f"{stream.name}:{number}"
            try:
                text = _text_in(record, field, origin)
            except InputError as error:
                self._skip(error)
            else:
                yield TextRow(text, extra=record, origin=origin, column=field)

    def _tabled(self, raw: Callable[[], Table], labelled: Examples, name: str) -> Iterator[Example]:
        reading = self._reading
        try:
            table = raw()
        except NoTextColumn as error:
            if is_required(reading.text_column) or isinstance(error, TextInDoubt):
                raise
            yield from self._unlabelled(labelled, name, otherwise=error)
            return
        if (reading.format is None or reading.text_column is None) and is_labelled(table):
            if not (self._keeps_lookalikes and has_doubtful_markup(first_texts(table))):
                yield from self._unlabelled(labelled, name)
                return
            warn(f"{name} {_KEPT} If it is labelled, tag what `fewner convert FILE -o labels.jsonl` writes.")
        self.table, self.share_read = table, table.share_read
        yield from table.rows(reading)

    def _unlabelled(
        self, labelled: Examples, name: str, *, advice: str = "", otherwise: InputError | None = None
    ) -> Iterator[Example]:
        """The texts of a labelled file. If it turns out to be none, the error gains `advice`, or is `otherwise`."""
        count = 0
        try:
            for count, example in enumerate(labelled(), 1):
                if count == 1:
                    warn(f"{name} was read as a labelled file, and its own entities are replaced by predictions.")
                yield Example(
                    example.text, word_offsets=example.word_offsets, extra=example.extra, origin=example.origin
                )
        except InputError as error:
            if advice and not count:
                raise InputError(f"{error}\n{advice}") from None
            if count or otherwise is None:
                raise
        if not count and otherwise is not None:
            raise otherwise


def _open_table(file: File, text_column: str | None, skip: Skip) -> Table:
    """A workbook, or else a Parquet file. Their libraries would slow every command's start."""
    if file.kind == "xlsx":
        from ..files.xlsx import WorkbookTable

        return WorkbookTable(file, text_column, skip)
    from ..files.parquet import ParquetTable

    return ParquetTable(file, text_column)


def _is_regular(table: Callable[[], CsvTable]) -> bool:
    try:
        return table().is_regular
    except NoTextColumn:
        return False


def _text_in(record: Any, field: str, origin: str) -> str:
    if not isinstance(record, Mapping):
        raise InputError(f'{origin}: the record is not an object. Write it as {{"text": "..."}}.')
    if field not in record:
        raise InputError(
            f"{origin}: the record has no field {field!r}, only {list(record)}. Name one with `text_column=`."
        )
    if isinstance(record[field], bool) or (text := cell_text(record[field])) is None:
        raise InputError(f"{origin}: the field {field!r} does not hold text. Name another with `text_column=`.")
    return text
