"""Whatever is given as a corpus, resolved to files or rows before any of it is read."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..files.datasets import frame_records, is_dataset, is_frame, is_saved_dataset, open_dataset
from ..files.listing import walk
from ..files.opener import File, Member, WrongKind, open_archive, open_file
from ..files.paths import STDIN, inner_suffix, is_path, missing_file, size_of
from ..formats.base import Reading
from ..runtime.errors import InputError, warn
from .documents import Document
from .records import read_records, read_table
from .sentence import Sentence
from .text_files import read_text_file

MANIFEST = "fewner-index.json"  # marks a folder as an index

_FORMATS = ("text", "jsonl", "csv", "parquet")


class Corpus:
    """Files and folders, a dataset, or an iterable of texts or records."""

    def __init__(
        self, source: Any, *, encoding: str = "utf-8", text_column: str | None = None, format: str | None = None
    ) -> None:
        if format is not None and format not in _FORMATS:
            raise InputError(
                f'`format="{format}"` is not a corpus format. Leave it out, or choose {", ".join(_FORMATS)}.'
            )
        if isinstance(source, str | os.PathLike):
            source = [source] if "://" in str(source) else [Path(source)]
        elif is_frame(source):
            source = frame_records(source)
        elif not is_dataset(source) and (isinstance(source, Mapping | bytes) or not isinstance(source, Iterable)):
            raise InputError(f"a {type(source).__name__} is not a corpus. Pass paths, a Dataset or a list of texts.")
        self._how = Reading("corpus", format=format, encoding=encoding, text_column=text_column, takes_from=False)
        self._rows, self._files = source, {}
        if isinstance(source, list | tuple) and _are_paths(source):
            self._rows, self._files = (), _list_files(source)
        self._total_bytes = sum(size_of(str(path)) for path in self._files)
        self._done_bytes = self._open_bytes = 0
        self._open_share: Callable[[], float] = lambda: 0.0

    def documents(self) -> Iterator[Document]:
        """Every document, in an order that is the same each time."""
        if is_dataset(self._rows):
            yield from self._read_dataset(self._rows, "dataset")
        else:
            yield from read_records(enumerate(self._rows, 1), "corpus", self._how.text_column)
        self._done_bytes = 0
        for path, was_named in self._files.items():
            self._open_bytes, self._open_share = size_of(str(path)), lambda: 0.0
            documents = self._read_path(path, was_named)
            yield from documents if was_named else _unless_another_kind(documents)
            self._done_bytes, self._open_bytes = self._done_bytes + self._open_bytes, 0

    def sentences(self) -> Iterator[Sentence]:
        return (sentence for document in self.documents() for sentence in document.sentences())

    def share_read(self) -> float | None:
        """How far the reading has come, from 0 to 1, if the size is known."""
        done = self._done_bytes + self._open_bytes * self._open_share()
        return min(1, done / self._total_bytes) if self._total_bytes else None

    def _read_dataset(self, source: object, name: str) -> Iterator[Document]:
        return read_records(enumerate(open_dataset(source, name), 1), name, self._how.text_column)

    def _read_path(self, path: Path, was_named: bool) -> Iterator[Document]:
        if path.is_dir():
            yield from self._read_dataset(path, str(path))
            return
        with open_file(str(path)) as file:
            self._open_share = file.share_read
            if file.kind == "zip" and not was_named and inner_suffix(path) != ".zip":  # as PyTorch's files are
                raise WrongKind(f"{path}: this is a zip archive of some program's own. To read it, name it.")
            if not file.is_archive:
                yield from self._read_file(file, is_member=False)
                return
            with open_archive(file, streamed=True) as members:
                for member in members:
                    yield from _unless_another_kind(self._read_member(member))

    def _read_member(self, member: Member) -> Iterator[Document]:
        with member.open() as file:
            yield from self._read_file(file, is_member=True)

    def _read_file(self, file: File, *, is_member: bool) -> Iterator[Document]:
        text_column = self._how.text_column
        if file.kind == "xlsx" or inner_suffix(file.name) == ".xlsx":  # an empty one is damaged, not a text
            from ..files.xlsx import WorkbookTable  # openpyxl would slow every command's start

            return read_table(WorkbookTable(file, text_column), file.name)
        if file.kind == "parquet" or self._how.format == "parquet":
            from ..files.parquet import Parquet  # pyarrow would slow every command's start

            parquet = Parquet(file)  # as records, since a wiki's have no column of text
            self._open_share = self._open_share if is_member else parquet.share_read
            return read_records(enumerate(parquet.records(), 1), file.name, text_column)
        return read_text_file(file, self._how)


def _unless_another_kind(documents: Iterator[Document]) -> Iterator[Document]:
    """The documents of a file that nobody named, or a warning if it is no corpus at all."""
    try:
        first = next(documents, None)
    except WrongKind as error:
        warn(f"left out of the corpus: {error}")
        return
    if first is not None:
        yield first
        yield from documents


def _are_paths(items: Sequence[object]) -> bool:
    """Whether most items name a file, even a missing one. A text that is also a file's name does not sway a list."""
    sample = items[:100]
    if not all(isinstance(item, str | os.PathLike) for item in sample):
        return False
    return 2 * sum(map(is_path, sample)) >= len(sample)


def _list_files(sources: Iterable[str | os.PathLike[str]]) -> dict[Path, bool]:
    """Each file once, with whether it was named and not just found in a folder."""
    files: dict[Path, bool] = {}
    seen: set[Path] = set()
    for source in sources:
        if "://" in str(source):
            raise InputError(
                "text is not read from a URL. Download it, or load it with `datasets`, and pass that. "
                "An OpenSearch index can be searched only alone."
            )
        path = Path(source).expanduser()
        if path != Path(STDIN) and not path.exists():
            raise missing_file(path)
        if (path / MANIFEST).exists():
            raise InputError(f"{path} is an index, which cannot be read as text. Use it alone, or name its corpus.")
        for file in walk(path, _is_whole) if path.is_dir() and not _is_whole(path) else [path]:
            if (file / MANIFEST).exists():
                warn(f"left out of the corpus: {file} is an index.")
            elif (real := file.resolve()) not in seen:
                seen.add(real)
                files[file] = file == path
    return files


def _is_whole(folder: Path) -> bool:
    return is_saved_dataset(folder) or (folder / MANIFEST).exists()
