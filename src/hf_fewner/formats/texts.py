"""The texts to tag, from any number of files, folders and pipes."""

import logging
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..files.datasets import is_saved_dataset
from ..files.listing import LEFT_OUT, is_about_the_data, walk
from ..files.notes import Notes, Skip, stop
from ..files.opener import name_of, open_file
from ..files.paths import STDIN, is_pipe, size_of
from ..files.table import Table, TextRow
from ..runtime.errors import InputError, InputWarning, warn
from ..runtime.example import LABEL_FIELDS, Example, Span
from .base import Reading
from .fields import free_name
from .prose import check_unit
from .reader import examples_in, read_examples
from .records import tool_labels
from .registry import check_format
from .text_source import TEXT_SUFFIXES, TextSource, holds_texts

logger = logging.getLogger(__name__)

_CHECKED_AHEAD = 10_000  # records; a huge file must not delay its first result by a whole pass
_BAD_FROM_THE_START = 1000  # so many bad records before any good one are a wrong option, which skipping would hide


def bare_texts(sources: Any, encoding: str, text_column: str | None) -> list[str]:
    """Just the texts of files, labelled or not, and of whatever else `collect_examples` takes. None has none."""

    def read(source: Any) -> Iterable[Example]:
        if isinstance(source, str | os.PathLike):
            return _in_both_readings(os.fspath(source), encoding, text_column)
        return read_examples(source, text_column=text_column)

    reading = Reading("examples", text_column=text_column)
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # they are about labels, which are not used
        warnings.filterwarnings("always", f".*{LEFT_OUT}", InputWarning)
        return [example.text for example in examples_in(() if sources is None else sources, reading, read)]


def _in_both_readings(source: str, encoding: str, text_column: str | None) -> list[Example]:
    """As `predict` reads them, and as `fit` does. Only `fit` takes a few marks for labels, and takes them off."""
    if source == STDIN or is_pipe(source):
        with open_file(source) as file:
            return _in_both_readings(os.fspath(file.path), encoding, text_column)
    texts = Texts(
        [source], as_rows=True, takes_from=False, keeps_lookalikes=False, encoding=encoding, text_column=text_column
    )
    examples = list(texts)
    known = {example.text for example in examples}
    for name in texts.files:
        with suppress(InputError):  # it has no labels
            labelled = read_examples(name, encoding=encoding, text_column=text_column, texts_only=True)
            examples.extend(example for example in labelled if example.text not in known)
    return examples


class Texts:
    """Streams examples without labels, which keep their records' or rows' other fields in `extra`.

    Args:
        as_rows: Give records and rows as `TextRow`s, for a table, and not as the start of native records.
        skips: Log a bad record and go on.
        takes_from: Whether the caller can name a `format`, so that a message may advise it.
        unit: What one text of a plain text file is. None is a line too, but warns of files that look hard-wrapped.
        keeps_lookalikes: What may be either inline markup or plain text stays as it is, so that offsets fit the input.

    Attributes:
        files: The sources, with each folder replaced by its files.
        count: After `check`, the number of texts if they are few.
        columns: After `check`, the names of the fields that it met.
        table: After `check`, the first table if all sources are tables of one shape.
        table_formats: After `check`, the formats of the sources that are tables.
    """

    def __init__(
        self,
        sources: Sequence[str],
        *,
        as_rows: bool = False,
        skips: bool = False,
        format: str | None = None,
        encoding: str = "utf-8",
        text_column: str | None = None,
        takes_from: bool = True,
        unit: str | None = "lines",
        keeps_lookalikes: bool = True,
    ) -> None:
        check_format(format)
        check_unit(unit, format, text_column)
        self._unit, self._warns_of_wrapping = unit or "lines", unit is None
        self._keeps_lookalikes = keeps_lookalikes
        self._wrapped: list[str] = []
        self._as_rows, self._skips, self._named = as_rows, skips, set(sources)
        self._reading = partial(
            Reading, format=format, encoding=encoding, text_column=text_column, texts_only=True, takes_from=takes_from
        )
        self.files = [file for source in sources for file in _expanded(source)]
        self.has_pipe = any(map(is_pipe, self.files))
        self.count: int | None = None
        self.columns: dict[str, None] = {}
        self.table: Table | None = None
        self.table_formats: set[str] = set()
        self._begun: dict[int, tuple[TextSource, Iterator[Example]]] = {}
        self._sizes = list(map(size_of, self.files))
        self._current: TextSource | None = None
        self._given = self._skipped = self._bytes_done = self._bytes_open = 0
        self._held: list[InputError] | None = []  # the bad records before the first good one

    def check(self) -> None:
        """Read the start of each source, so that a mistake there shows at once."""
        counts: list[int | None] = []
        left = _CHECKED_AHEAD  # for all the files of folders, which may be very many
        for index, file in enumerate(self.files):
            if file != STDIN and Path(file).is_file():
                limit = _CHECKED_AHEAD if file in self._named else max(left, 1)
                source, count = self._check_file(file, limit)
                left -= 0 if file in self._named else count
                counts.append(count if count < limit else None)
            else:  # a pipe can be read only once
                source, rest = self._open(file, self._skip)
                start = list(islice(rest, 1))
                if not start and not self._held:  # no mistake: an earlier filter may have matched nothing
                    warn(f"no text came from {'standard input' if file == STDIN else file}.")
                self.columns.update(dict.fromkeys(name for example in start for name in example.extra))
                self._begun[index] = source, chain(start, rest)
                counts.append(None)
            if source.table is not None:
                self.columns.update(dict.fromkeys(source.table.columns))
                self.table_formats.add(source.table.format)
            if not index:
                self.table = source.table
            elif not (self.table and source.table and _are_alike(self.table, source.table)):
                self.table = None
        self.count = None if None in counts else sum(filter(None, counts))
        self._warn_of_wrapping()

    def _warn_of_wrapping(self) -> None:
        """Once in a run: before the tagging if a file shows it, and for a pipe at its end."""
        if self._warns_of_wrapping and self._wrapped:
            self._warns_of_wrapping = False
            more = len(self._wrapped) - 1
            warn(
                f"{self._wrapped[0]} {f'and {more:,} more look' if more else 'looks'} hard-wrapped. Each line is "
                "tagged on its own, so an entity that spans two lines is cut. To tag whole texts, pass "
                '`texts="paragraphs"` or `texts="files"`. To keep to lines without this warning, pass `texts="lines"`.'
            )

    def _check_file(self, file: str, limit: int) -> tuple[TextSource, int]:
        bad: list[InputError] = []

        def skip(error: InputError) -> None:
            bad.append(error)
            if not count and len(bad) >= _BAD_FROM_THE_START:
                raise bad[0]

        count = 0
        source, examples = self._open(file, skip)
        with warnings.catch_warnings(action="ignore", category=InputWarning):  # the second reading warns
            for count, example in enumerate(islice(examples, limit), 1):  # noqa: B007
                self.columns.update(dict.fromkeys(example.extra))
        if not count and file in self._named and (bad or source.table is None):
            raise bad[0] if bad else InputError(f"{file}:1: the file is empty. Write one text a line.")
        return source, count

    def __iter__(self) -> Iterator[Example]:
        for index, file in enumerate(self.files):
            self._current, examples = self._begun.pop(index) if index in self._begun else self._open(file, self._skip)
            self._bytes_open = self._sizes[index]
            for example in examples:
                if self._held is not None:
                    held, self._held = self._held, None
                    for error in held:
                        self._skip(error)
                self._given += 1
                yield example
            self._bytes_done, self._bytes_open = self._bytes_done + self._bytes_open, 0
        self._warn_of_wrapping()
        if self._held:
            raise self._held[0]
        if self._skipped:
            logger.warning("bad records skipped in all: %s.", f"{self._skipped:,}")

    def expected(self) -> int | None:
        """The number of texts, or an estimate from the bytes read so far."""
        if self.count is not None or self._current is None or self.has_pipe:
            return self.count
        done = self._bytes_done + self._bytes_open * min(self._current.share_read(), 1)
        return round(self._given * sum(self._sizes) / done) if done else None

    def _skip(self, error: InputError) -> None:
        if self._held is None:
            self._skipped += 1
            logger.warning("skipped %s", error)
            return
        self._held.append(error)
        if len(self._held) >= _BAD_FROM_THE_START:
            raise self._held[0]

    def _open(self, file: str, skip: Skip) -> tuple[TextSource, Iterator[Example]]:
        skip = skip if self._skips else stop
        is_named = file in self._named
        is_alone = is_named and len(self.files) == 1
        reading, on_wrapped = self._reading(name_of(file)), self._wrapped.append if self._warns_of_wrapping else None
        source = TextSource(
            file,
            reading,
            skip,
            is_named=is_named,
            is_alone=is_alone,
            unit=self._unit,
            on_wrapped=on_wrapped,
            keeps_lookalikes=self._keeps_lookalikes,
        )
        return source, iter(source) if self._as_rows else _as_records(source, skip)


def _are_alike(first: Table, second: Table) -> bool:
    return first.format == second.format and first.shape == second.shape


def _expanded(source: str) -> list[str]:
    return (source != STDIN and Path(source).is_dir() and _files_in(Path(source))) or [source]


def _files_in(folder: Path) -> list[str] | None:
    """The files in and below a folder, by name with numbers in order. None for a brat corpus or a saved dataset."""
    paths = list(walk(folder))
    if any(path.suffix == ".ann" for path in paths) or any(map(is_saved_dataset, (folder, *folder.iterdir()))):
        return None
    files, notes = [], Notes(str(folder))
    for path in sorted(paths, key=_in_order):
        if holds_texts(path) and not is_about_the_data(path):
            files.append(str(path))
        elif path.suffix != ".resume" and path.name != "_SUCCESS":
            notes.add(LEFT_OUT, place=str(path))
    if not files:
        raise InputError(f"{folder} holds no file that ends in .{', .'.join(TEXT_SUFFIXES)}. Name its files instead.")
    notes.warn()
    return files


def _in_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(path)


def _as_records(source: TextSource, skip: Skip) -> Iterator[Example]:
    warned: set[str] = set()

    def warn_once(message: str) -> None:
        if message not in warned:
            warned.add(message)
            warn(f"{row.origin}: {message}")

    for row in source:
        if not isinstance(row, TextRow):
            yield row
        elif row.extra:
            try:
                yield _as_record(row, warn_once)
            except InputError as error:
                skip(error)


def _as_record(row: TextRow, warn: Callable[[str], None]) -> Example:
    """The row as the start of a native record, without the labels that predictions replace."""
    fields = row.extra
    if row.column != "text" and fields.get("text", row.text) not in (row.text, fields[row.column]):
        raise InputError(
            f"{row.origin}: the output's 'text' would replace the record's own. "
            "Rename that field, tag it instead, or write a table."
        )
    tool = tool_labels(fields)
    if tool or fields.get("entities"):
        warn("the input's own entities are replaced by predictions.")
    dropped = ("text", "word_offsets", *(LABEL_FIELDS if "entities" in fields else ()), *(tool.fields if tool else ()))
    extra = {}
    for name, value in fields.items():
        if name not in dropped:
            if (key := free_name(name, LABEL_FIELDS, fields)) != name:
                warn(f"the field {name!r} is written as {key!r}, since in a record that name describes the labels.")
            extra[key] = value
    return Example(row.text, word_offsets=_word_offsets(row), extra=extra, origin=row.origin)


def _word_offsets(row: TextRow) -> tuple[Span, ...] | None:
    if (offsets := row.extra.get("word_offsets")) in (None, ""):
        return None
    try:
        return Example.from_record({"text": row.text, "entities": [], "word_offsets": offsets}).word_offsets
    except InputError as error:
        raise InputError(f"{row.origin}: {error}") from None
