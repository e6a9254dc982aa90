"""The texts to tag: lines of plain text, JSON records, or the texts of a labelled file."""

import gzip
import math
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hf_fewner.modeling.errors import InputError, InputWarning
from hf_fewner.modeling.example import Example

from .containers import read_binary
from .context import Reading
from .detection import read_text
from .json_values import json_values
from .reading import read_examples
from .streams import TextStream
from .text_layouts import recognise_layout

_CHECKED_AHEAD = 10_000  # records of each file; a huge file must not delay its first result by a whole pass
_TABLES = ("csv", "xlsx", "parquet")
_NO_TABLES = (
    'tables of raw text cannot be tagged. Save the texts as JSONL records like {"text": "..."}, '
    "or one a line. If this file is a text a line, pass --from text."
)


def bare_texts(sources: Any, encoding: str, text_column: str | None) -> list[str]:
    """Just the texts of no, one or several files, labelled or not."""
    texts = []
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # they are about labels, which are not used
        for name in map(str, [sources] if isinstance(sources, str | os.PathLike) else sources or ()):
            column = None if name.lower().endswith(".txt") else text_column
            texts += [example.text for example in read_texts(name, encoding=encoding, text_column=column)]
    return texts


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
    how: dict[str, Any] = {"format": format, "encoding": encoding, "text_column": text_column}
    path = Path(source)
    name = "<stdin>" if source == "-" else source
    is_stream = source == "-" or (path.exists() and not path.is_dir() and path.suffix != ".ann")
    if format not in (None, "text", "jsonl") or not is_stream:
        yield from _unlabelled(read_examples(source, **how), name, "table" if format in _TABLES else None)
        return
    with nullcontext(sys.stdin.buffer) if source == "-" else path.open("rb") as file:
        binary = _unzipped(file)
        reading = Reading(name, **how)  # what was peeked at is handed on, as a pipe cannot be opened again
        if binary.peek(5)[:5].startswith((b"PK\3\4", b"PAR1\x15")):
            yield from _unlabelled(read_binary(binary, name, reading), name, "table")
        else:
            stream = TextStream(binary, name, encoding)
            layout = "text" if format == "text" else recognise_layout(stream, text_column, is_json=format == "jsonl")
            if layout == "text":
                yield from _lines(stream, text_column)
            elif layout == "jsonl":
                yield from _records(stream, text_column or "text")
            else:
                yield from _unlabelled(_read_lazily(stream, reading), name, layout)
        reading.warn()


def _read_lazily(stream: TextStream, reading: Reading) -> Iterator[Example]:
    yield from read_text(stream, reading)  # so that a refusal of the format comes while iterating, like any other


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
    stale = ("entities", "unknown", "undecided", "partial", "annotated_types") if "entities" in record else ()
    extra = {key: item for key, item in record.items() if key not in ("text", "word_offsets", *stale)}
    is_empty = value is None or (isinstance(value, float) and math.isnan(value))  # NaN is pandas' empty cell
    native: dict[str, Any] = {
        "text": "" if is_empty else str(value),
        "entities": [],
        "word_offsets": record.get("word_offsets"),
    }
    return replace(Example.from_record(native), extra=extra)


def _unlabelled(examples: Iterator[Example], name: str, layout: str | None) -> Iterator[Example]:
    started = False
    try:
        for example in examples:
            if not started:
                message = f"{name} was read as a labelled file, and its own entities are replaced by predictions."
                warnings.warn(message, InputWarning, stacklevel=2)
                started = True
            yield Example(example.text, word_offsets=example.word_offsets, extra=example.extra, origin=example.origin)
    except InputError as error:
        if started or layout is None:
            raise
        if layout == "table":
            raise InputError(f"{name}: {_NO_TABLES}\nNor does it read as a labelled file: {error}") from None
        raise InputError(f"{error}\nIf the file is a text a line, pass --from text.") from None
    if not started and layout == "table":
        raise InputError(f"{name}: {_NO_TABLES}")
