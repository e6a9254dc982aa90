"""A source of any kind to a stream of examples."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..modeling.errors import InputError
from ..modeling.example import Example
from ..modeling.markup import parse_markup
from .json_values import json_values
from .streams import TextStream
from .tags import example_from_tags

READ_FORMATS = ("jsonl", "conll", "inline")


def read_examples(
    source: Any, *, format: str | None = None, encoding: str = "utf-8", text_column: str | None = None
) -> Iterator[Example]:
    """Stream the examples of a file."""
    name = place = str(source)
    if name != "-" and not Path(name).is_file():
        raise InputError(f"{name}: no such file. Check the path.")
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as binary:
        stream = TextStream(binary, name, encoding)
        head = "".join(stream.head).strip()
        if not head:
            raise InputError(f"{name}:1: the file is empty. Add labelled examples.")
        if head[0] == "{" or head[1:].lstrip()[:1] == "{":
            for number, record in json_values(stream):
                try:
                    yield Example.from_record(record, origin=f"{name}:{number}")
                except InputError as error:
                    raise InputError(f"{name}:{number}: {error}") from None
        elif "](" in head:
            for number, line in stream.lines():
                if line.strip():
                    yield replace(parse_markup(line.rstrip("\r\n")), origin=f"{name}:{number}")
        else:
            rows: list[list[str]] = []
            for number, line in [*stream.lines(), (0, "")]:
                if line.strip() and not line.startswith(("-DOCSTART-", "# id ")):
                    place = place if rows else f"{name}:{number}"
                    rows.append(line.rstrip().split("\t" if "\t" in line else " "))
                elif rows:
                    yield example_from_tags([row[0] for row in rows], [row[-1] for row in rows], origin=place)
                    rows = []
