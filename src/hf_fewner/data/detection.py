"""Which format a text file is in, judged by its first lines."""

import re
from collections.abc import Callable, Iterator

from ..modeling.example import Example
from .context import Reading
from .formats import conll, inline, sheet, spacy
from .json_values import json_values
from .layout import is_tag
from .records import RECORD_FORMATS, read_records
from .streams import TextStream

Reader = Callable[[TextStream, Reading], Iterator[Example]]

# Markup and column files can start with a bracket too: `["Help!"](song)`, `[ O`.
_JSON = re.compile(
    r"""\s*(?: \[\s*\]\s*$ | (?:\[\s*)?\{\s*(?:["'][^\n]*["']\s*:|\}\s*[,\]\r\n]|\}$)
    | (?:\[\s*(?:null\s*,\s*)*)?\[\s*"(?:[^"\\\n]|\\.)*+(?:"\s*(?:,\s*["{\[]|\]\s*$)|\Z) | \[\s*\(\s*["'] )""",
    re.VERBOSE,
)
_UNRECOGNISED = (
    "no labels were recognised in this file. Mark entities as [Ada](person), write a word and its tag on each line, "
    "or pass a labelling tool's export. --from names the format."
)


def read_text(stream: TextStream, reading: Reading) -> Iterator[Example]:
    """The examples of a text file, in the format that the user named or else in the one that it shows."""
    reading.place = f"{stream.name}:1"
    if not any(line.strip() for line in stream.head):
        return iter(())
    named: dict[str | None, Reader] = {
        "conll": conll.read,
        "inline": inline.read,
        "csv": sheet.read_csv,
        "text": inline.read_plain,
    }
    if reading.format == "spacy" and spacy.line_separator(stream.head):
        return spacy.read_lines(stream, reading)
    if reading.format in RECORD_FORMATS:
        return _read_json(stream, reading)
    return (named.get(reading.format) or _recognise(stream, reading))(stream, reading)


def _read_json(stream: TextStream, reading: Reading) -> Iterator[Example]:
    return read_records(json_values(stream), stream.name, reading)


def _recognise(stream: TextStream, reading: Reading) -> Reader:
    head = stream.head
    name = stream.name.lower().removesuffix(".gz")
    if _JSON.match("".join(head)):
        return _read_json
    lines = [line for line in head if line.strip()]
    marked_up = sum(map(inline.has_markup, lines))
    tagged = sum(any(map(is_tag, line.split()[1:])) for line in lines)
    if sheet.separator_of(head, reading):
        return sheet.read_csv
    if spacy.line_separator(head):
        return spacy.read_lines
    if 2 * marked_up <= tagged and conll.layout_of(head, reading):
        return conll.read
    if name.endswith((".json", ".jsonl", ".ndjson")) and lines[0].lstrip()[0] in "{[" and not marked_up:
        return _read_json
    if name.endswith((".csv", ".tsv")):
        raise reading.error(f"{sheet.NO_TABLE} If each line is one marked-up text, pass --from inline.")
    if marked_up:
        return inline.read
    raise reading.error(_UNRECOGNISED)
