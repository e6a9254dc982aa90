"""Labelled data of any kind to examples."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..files.datasets import frame_records, is_dataset, is_frame, is_saved_dataset
from ..files.listing import walk
from ..files.opener import File, Member, member_at, name_of, open_data_members, open_file
from ..files.paths import HUB_PREFIX, STDIN, is_path
from ..files.streams import ONE_ENCODING, TextStream
from ..runtime.errors import InputError
from ..runtime.example import Example
from . import brat, doccano, inline, sheet
from .base import Reading
from .detection import read_labelled
from .page_notes import PageNotes
from .records import read_records
from .registry import check_format
from .type_names import TypeNames, unify_types
from .unopened import without_unopened


def read_examples(
    source: Any,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    text_column: str | None = None,
    texts_only: bool = False,
) -> Iterator[Example]:
    """Stream the examples of a file, a brat folder, `-` for standard input, a dataset or `hf://datasets/...`.

    The format is recognised from the content unless `format` names it. Whatever was skipped is counted in one
    `InputWarning` at the end. A mistake, or a source with no example at all, is an `InputError`. With
    `texts_only`, texts that nobody labelled are not skipped.
    """
    return _read(source, format=format, encoding=encoding, text_column=text_column, texts_only=texts_only)


def _read(source: Any, *, format: str | None, **options: Any) -> Iterator[Example]:
    check_format(format)
    if is_dataset(source):
        name = "dataset"
    elif isinstance(source, str | os.PathLike):
        name = name_of(source)
    else:
        raise InputError(f"a {type(source).__name__} cannot be read as labelled examples. Pass a path or a Dataset.")
    return _counted(source, Reading(name, format=format, **options))


def collect_examples(
    data: Any,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    text_column: str | None = None,
    page: PageNotes | None = None,
) -> list[Example]:
    """The examples of one source, or of an iterable that mixes sources, marked-up texts, records and examples.

    `page` gains the notes of any `--learn` file.
    """
    reading = Reading("examples", format=format, text_column=text_column, page=page)
    read = partial(_read, format=format, encoding=encoding, text_column=text_column, page=page)
    examples = list(examples_in(data, reading, read))
    reading.refuse_many_lost()
    if not examples:
        cause = f" ({reading.summary()})" if reading.counts else ""
        raise InputError(f'there are no labelled examples{cause}. Pass some, such as ["[Ada](person) left."].')
    reading.warn()
    return unify_types(examples)


def examples_in(data: Any, reading: Reading, read: Callable[[Any], Iterable[Example]]) -> Iterator[Example]:
    """Goes through what `collect_examples` takes, and leaves each path or Dataset to `read`."""
    if is_frame(data):
        yield from sheet.read_frame(frame_records(data), "examples", reading)
        return
    is_alone = isinstance(data, str | os.PathLike | Mapping | Example) or is_dataset(data)
    if not is_alone and (not isinstance(data, Iterable) or isinstance(data, bytes)):
        raise InputError(f"a {type(data).__name__} is not labelled data. Pass a path, a Dataset or a list of examples.")
    for number, item in enumerate([data] if is_alone else data, 1):
        if isinstance(item, Example):
            yield item
        elif _is_source(item, is_alone=is_alone):
            yield from read(item)
        else:
            yield from read_records([(number, item)], "examples", reading)


def _is_source(item: object, *, is_alone: bool) -> bool:
    if is_alone and isinstance(item, str) and not inline.has_markup(item):
        return True  # one text without entities teaches nothing, so on its own it can only be meant as a path
    is_full_stop = isinstance(item, str) and not item.strip(". ")
    return is_dataset(item) or (is_path(item) and not is_full_stop)


def _counted(source: Any, reading: Reading) -> Iterator[Example]:
    is_empty, names, garbled = True, TypeNames(), set[bool]()
    for example in without_unopened(_read_source(source, reading), reading):
        is_empty = False
        if False not in garbled and not example.text.isascii():
            garbled.add(_is_garbled(example.text, reading.encoding))
        yield names.apply(example, reading)
    if garbled == {True}:
        raise InputError(f"{reading.name} is UTF-8, which as {reading.encoding} garbles its texts. {ONE_ENCODING}")
    reading.refuse_many_lost()
    if is_empty and reading.unread_fields:
        raise InputError(
            f"{reading.name}:1: no labelled example is left: the records have the fields {reading.unread_fields}, and "
            'none holds labels in a known layout. Give each "entities": [{"start": 0, "end": 3, "label": "person"}].'
        )
    if is_empty and reading.counts:
        raise InputError(f"{reading.name}:1: no labelled example is left: {reading.summary()}. Label some texts first.")
    if is_empty:
        raise InputError(f"{reading.name}:1: the file is empty of examples. Add labelled texts, or export it again.")
    reading.warn()


def _is_garbled(text: str, encoding: str) -> bool:
    """Whether the text is what UTF-8 gives in an encoding that was meant for another file, as `Ã¤` is for `ä`."""
    try:
        again = (stored := text.encode(encoding)).decode("utf-8-sig")
    except (UnicodeError, LookupError):
        return False
    is_chance = 0 < len(stored) - len(text) <= 2  # a word of two Chinese characters may be UTF-8 by chance
    return not (is_chance or again.isascii() or again in text)


def _read_source(source: Any, reading: Reading) -> Iterator[Example]:
    if is_dataset(source):
        yield from sheet.read_dataset(source, reading)
    elif reading.name.startswith(HUB_PREFIX):
        yield from sheet.read_dataset(reading.name, reading)
    elif source == STDIN and (sys.stdin is None or sys.stdin.isatty()):
        raise reading.error("nothing is piped to standard input. Name a file, or pipe one in.")
    elif source != STDIN and (examples := _read_files(Path(source).expanduser(), reading)) is not None:
        yield from examples
    else:
        with open_file(source) as file:
            yield from read_file(file, reading)


def _read_files(path: Path, reading: Reading) -> Iterator[Example] | None:
    """The examples of a folder or of a brat document's two files, or None if the path stands for just one file."""
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a long sentence)
        if is_saved_dataset(path):
            return sheet.read_dataset(path, reading)
        members = list(map(member_at, walk(path)))
        if not brat.is_corpus(members):
            raise reading.error("this folder has no brat .ann files. Name the labelled files in it instead.")
        return read_members(members, reading)
    if path.suffix in (".txt", ".ann") and reading.format in (None, "brat"):
        pair = [file for file in (path.with_suffix(".txt"), path.with_suffix(".ann")) if os.path.exists(file)]  # noqa: PTH110
        if path in pair and pair[-1].suffix == ".ann":
            return brat.read(map(member_at, pair), reading)
    return None


def read_file(file: File, reading: Reading) -> Iterator[Example]:
    reading.place = file.name
    if file.is_archive:
        with open_data_members(file, reading) as members:
            yield from read_members(members, reading)
    elif file.kind == "xlsx":
        yield from sheet.read_workbook(file, reading)
    elif file.kind == "parquet" or reading.format == "parquet":
        yield from sheet.read_parquet(file, reading)
    elif reading.format in ("xlsx", "brat"):
        raise reading.error(f"the file is not in the {reading.format} format. Leave `format=` out.")
    else:
        yield from read_labelled(TextStream(file, reading.encoding), reading)


def read_members(members: Sequence[Member], reading: Reading) -> Iterator[Example]:
    """The examples of a folder's or an archive's files. Those of brat and of doccano must be read together."""
    if brat.is_corpus(members):
        reading.last_format = "brat"
        yield from brat.read(members, reading)
        return
    copies = []
    for member in members:
        is_unlabelled = member.path.stem == "unknown"  # as doccano 1.3 to 1.6 name it
        reading.scheme, reading.last_format = None, ""
        with member.open() as file:
            for example in read_file(file, reading):
                if reading.last_format != doccano.FORMAT.name or len(members) == 1 or "id" not in example.extra:
                    yield example
                elif is_unlabelled and not example.entities and not reading.texts_only:
                    reading.add("never-labelled texts skipped")
                else:
                    copies.append(example)
    if copies:
        yield from doccano.merged(copies, reading)
