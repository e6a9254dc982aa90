"""The texts to tag: lines of plain text, JSON records, or the texts of a labelled file."""

import gzip
import math
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hf_fewner.modeling.errors import InputError, InputWarning
from hf_fewner.modeling.example import Example

from .json_values import json_values
from .reading import READ_FORMATS, read_examples
from .streams import TextStream
from .text_layouts import NO_TABLES, recognise_layout

_CHECKED_AHEAD = 10_000  # records of each file; a huge file must not delay its first result by a whole pass
_TABLES = ("csv", "xlsx", "parquet")


def open_texts(sources: Sequence[str], **how: Any) -> tuple[Iterator[Example], int | None]:
    """The texts of several sources in order, and their number if it is known. Keywords are those of `read_texts`.

    The start of each source is read at once, so that a mistake there shows before a model is loaded.
    """
    streams: list[Iterator[Example]] = []
    counts = []
    for source in sources:
        if source != "-" and Path(source).is_file():
            with warnings.catch_warnings(action="ignore", category=InputWarning):  # the second reading warns
                count = sum(1 for _ in islice(read_texts(source, **how), _CHECKED_AHEAD))
            if not count:
                raise InputError(f"{source}:1: the file is empty. Write one text a line.")
            streams.append(read_texts(source, **how))
            counts.append(count if count < _CHECKED_AHEAD else None)
        else:  # a pipe can be read only once
            rest = read_texts(source, **how)
            if not (start := list(islice(rest, 100))):  # no mistake: an earlier filter may have matched nothing
                warnings.warn(f"no text came from {'standard input' if source == '-' else source}.", InputWarning, 2)
            streams.append(chain(start, rest))
            counts.append(None)
    return chain.from_iterable(streams), None if None in counts else sum(filter(None, counts))


def read_texts(
    source: str, *, format: str | None = None, encoding: str = "utf-8", text_column: str | None = None
) -> Iterator[Example]:
    """Stream a source's texts as examples without labels. A blank line is an empty text, so that lines keep pairing."""
    if format not in (None, "text", *READ_FORMATS, *_TABLES):
        raise InputError(f"--from {format} is no format. Choose from text, {', '.join(READ_FORMATS)}.")
    path = Path(source)
    layout = format
    if format in (None, "text", "jsonl") and (source == "-" or (path.exists() and not path.is_dir())):
        with ExitStack() as stack:
            binary = _unzipped(sys.stdin.buffer if source == "-" else stack.enter_context(path.open("rb")))
            if binary.peek(4)[:4] in (b"PK\3\4", b"PAR1"):
                layout = "table"
            else:
                stream = TextStream(binary, "<stdin>" if source == "-" else source, encoding)
                layout = format or recognise_layout(stream, text_column)
                if layout == "text":
                    yield from _lines(stream, text_column)
                    return
                if layout == "jsonl":
                    yield from _records(stream, text_column or "text")
                    return
        if source == "-" or not path.is_file():
            problem = NO_TABLES if layout == "table" else "it looks labelled. Name its format with --from."
            raise InputError(f"{source}: {problem} If it is a text a line, pass --from text.")
    yield from _labelled(source, layout, format=format, encoding=encoding, text_column=text_column)


def _unzipped(binary: Any) -> Any:
    binary = binary if hasattr(binary, "peek") else BufferedReader(binary)
    return gzip.GzipFile(fileobj=binary) if binary.peek(2)[:2] == b"\x1f\x8b" else binary


def _lines(stream: TextStream, text_column: str | None) -> Iterator[Example]:
    if text_column is not None:
        raise InputError(f"{stream.name} is plain text, which has no column {text_column!r}. Leave --text-column out.")
    for number, line in stream.lines():
        yield Example(line.rstrip("\r\n"), origin=f"{stream.name}:{number}")


def _records(stream: TextStream, field: str) -> Iterator[Example]:
    warned = False
    for number, record in json_values(stream):
        origin = f"{stream.name}:{number}"
        try:
            example = _record_text({field: record} if isinstance(record, str) else record, field)
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None
        if not warned and isinstance(record, Mapping) and record.get("entities"):
            warnings.warn(f"{origin}: the input's own entities are replaced by predictions.", InputWarning, 2)
            warned = True
        yield replace(example, origin=origin)


def _record_text(record: Any, field: str) -> Example:
    if not isinstance(record, Mapping):
        raise InputError('the record is not an object. Write it as {"text": "..."}.')
    if field not in record:
        raise InputError(f"the record has no field {field!r}, only {list(record)}. Name one with --text-column.")
    value = record[field]
    if isinstance(value, list | Mapping | bool):
        raise InputError(f"the field {field!r} does not hold text. Name another with --text-column.")
    if field != "text" and record.get("text", value) != value:
        raise InputError("the output's 'text' would replace the record's own. Rename that field, or tag it instead.")
    # These describe the labels that are replaced. Without labels they are the user's own fields.
    stale = ("entities", "unknown", "partial", "annotated_types") if "entities" in record else ()
    extra = {key: item for key, item in record.items() if key not in ("text", "word_offsets", *stale)}
    is_empty = value is None or (isinstance(value, float) and math.isnan(value))  # NaN is pandas' empty cell
    native = {"text": "" if is_empty else str(value), "entities": [], "word_offsets": record.get("word_offsets")}
    return replace(Example.from_record(native), extra=extra)


def _labelled(source: str, layout: str | None, **how: Any) -> Iterator[Example]:
    warned = False
    try:
        for example in read_examples(source, **how):
            if example.entities and not warned:
                message = f"{source} was read as a labelled file, and its own entities are replaced by predictions."
                warnings.warn(message, InputWarning, stacklevel=2)
                warned = True
            yield Example(example.text, word_offsets=example.word_offsets, extra=example.extra, origin=example.origin)
    except InputError as error:
        if not warned and layout in ("table", *_TABLES):
            raise InputError(f"{source}: {NO_TABLES} Nor does it read as a labelled file: {error}") from None
        if not warned and layout == "labelled":
            raise InputError(f"{error} If the file is a text a line, pass --from text.") from None
        raise
