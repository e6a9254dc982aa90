"""What a text file holds, judged by its first lines.

`recognise_layout` is for files that may be unlabelled: any could be plain text, so all else needs good evidence.
`read_labelled` is for files that must hold labels, and takes the likeliest format.
"""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal

from ..files.csv import CsvTable
from ..files.json import json_records
from ..files.opener import File
from ..files.paths import inner_suffix
from ..files.streams import TextStream
from ..files.table import SAMPLE_ROWS, NoTextColumn, Table, choose_column, filled
from ..runtime.errors import InputError
from ..runtime.example import Example, parse_markup
from . import conll, inline, inline_tags, literals, sheet, spacy
from .base import Reader, Reading
from .records import read_records
from .registry import FORMATS
from .tags import is_marked, is_tag
from .text_rows import TextTable
from .word_rows import find_header, word_column

TextLayout = Literal["text", "jsonl", "labelled", "table"]

LINES_SEEN = 2000
CSV_SUFFIXES = (".csv", ".tsv")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_LABELLED_SUFFIXES = (".conll", ".conllu", ".iob", ".bio")
_NAMED_LAYOUTS: dict[str | None, TextLayout] = {"text": "text", "csv": "table"}

_SURELY_JSON = re.compile(r'\s*(?:\[\s*)?(?:\{\s*"(?:[^"\\]|\\.)*+"\s*:|\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*[{\[])')
_WRAPPER = re.compile(r'\{\s*"(classes|annotations|data)"\s*:\s*\[')
_TAG = re.compile(r"O|\?|[BIESLUM]-\S.*")
# Fields by which other tools' exports hold a text, or its labels, that a plain record would not give.
_EXPORT_FIELDS = {"tokens", "tokenized_text", "words", "data", "annotations", "completions"}
_EXPORT_FIELDS |= {"examples", "fields", "paragraphs", "rasa_nlu_data"}
_HEADER = re.compile(r'(?:"?\w[\w .#()/-]{0,40}"?)?(?:([,;\t|])"?\w[\w .#()/-]{0,40}"?)+')
# Markup and column files can start with a bracket too: `["Help!"](song)`, `[ O`.
_LIKELY_JSON = re.compile(
    r"""\s*(?: \[\s*\]\s*$                                                  # an empty array
    | (?:\[\s*)? \{\s* (?:["'][^\n]*["']\s*: | \}\s*(?:[,\]\r\n]|$))        # an object, or an array of them
    | (?:\[\s*(?:null\s*,\s*)*)? \[\s*"(?:[^"\\\n]|\\.)*+                   # a list that starts with a string:
      (?:"\s*,\s*["{\[] | "\s*\]\ *(?:[\r\n]|$) | \Z)                       # spaCy's pair, or marked-up texts
    )
    """,
    re.VERBOSE,
)
_TAGGED = re.compile(r"[ ,;|/](?:O(?:[,;|]|\s*$)|[BI]-\w)")


def read_labelled(stream: TextStream, reading: Reading) -> Iterator[Example]:
    """The examples of a text file, in the format that the user named or else in the one that it shows."""
    stream.read_head()
    stream.drop_marks()
    reading.place = f"{stream.name}:1"
    if not any(line.strip() for line in stream.head):
        return iter(())
    return (_named_reader(stream.head, reading) or _likeliest_reader(stream, reading))(stream, reading)


def _named_reader(head: Sequence[str], reading: Reading) -> Reader | None:
    if reading.format == "csv":
        return sheet.read_csv
    if not (format := FORMATS.get(reading.format or "")):
        return None
    if format.recognises and format.recognises(head):  # a format may have both forms
        return format.read
    if not (format.parse or format.records_in):
        return format.read
    return _read_literals if literals.recognises(head) else _read_json


def _unmistakable_reader(head: Sequence[str]) -> Reader | None:
    for format in FORMATS.values():
        if format.is_unmistakable and format.recognises and format.recognises(head):
            return format.read
    return _read_literals if literals.recognises(head) else None


def _likeliest_reader(stream: TextStream, reading: Reading) -> Reader:
    head, suffix = stream.head, inner_suffix(stream.name)
    if reader := _unmistakable_reader(head):
        return reader
    if _LIKELY_JSON.match("".join(head)):
        return _read_json
    table = sheet.table_of(head, reading)
    if table and isinstance(table.shape, TextTable):
        return sheet.read_csv
    # A sentence may end in a number or a question mark, as a row with a tag does, so markup comes before columns.
    lines = [line for line in head[:SAMPLE_ROWS] if line.strip()]
    with_tags = inline_tags.count_marked(lines)
    if not _is_mostly_markup(lines) and 3 * with_tags < len(lines):
        for format in FORMATS.values():
            if format.read and format.recognises and format.recognises(head):
                return format.read
        if table:
            return sheet.read_csv
        if conll.layout_of(head, reading):
            return conll.read
    if suffix in CSV_SUFFIXES:
        advice = 'If each line is one marked-up text, pass `format="{}"`.'.format("tags" if with_tags else "inline")
        raise reading.error(f"{sheet.no_csv_table(head)} {advice}")
    with_markup = sum(map(inline.has_markup, head))
    if with_markup or with_tags:
        return inline.read if with_markup >= with_tags else inline_tags.read
    if suffix in _JSON_SUFFIXES:
        return _read_json
    first = [line.strip()[:80] for line in lines[:2]]
    raise reading.error(
        f"no labels were recognised in this file, which starts with {', '.join(map(repr, first))}. Mark entities as "
        "[Ada](person), in ASCII brackets, or write a word and its tag, such as B-person or O, on each line. "
        'If nobody has labelled it yet, `format="text"` reads a text a line.'
    )


def _read_literals(stream: TextStream, reading: Reading) -> Iterator[Example]:
    return read_records(literals.literal_records(stream), stream.name, reading)


def _read_json(stream: TextStream, reading: Reading) -> Iterator[Example]:
    return read_records(json_records(stream), stream.name, reading)


def _is_mostly_markup(lines: Sequence[str]) -> bool:
    marked = tagged = 0
    for line in lines:
        if any(map(is_tag, line.rstrip().split("\t")[1:])):
            tagged += 1
        elif inline.has_markup(line):
            marked += 1
        elif _TAGGED.search(line):
            tagged += 1
    return marked > 0 and marked >= tagged


def recognise_layout(stream: TextStream, reading: Reading) -> TextLayout:
    """What the head of a stream looks like. `labelled` and `table` are for their readers to settle."""
    if reading.format in _NAMED_LAYOUTS:
        return _NAMED_LAYOUTS[reading.format]
    suffix, head = inner_suffix(stream.name), "".join(stream.head)
    lines = [line.rstrip("\r\n") for line in stream.head[:LINES_SEEN] if line.strip()]
    if not lines:
        return "text"
    if reading.format == "jsonl" or suffix in _JSON_SUFFIXES or _SURELY_JSON.match(head):
        return "labelled" if _is_export(head, reading.text_column) else "jsonl"
    if _unmistakable_reader(stream.head[:LINES_SEEN]) not in (None, _read_literals):  # Python may be what is tagged
        return "labelled"
    if suffix in CSV_SUFFIXES or _has_header(lines):
        return "table"
    return "labelled" if suffix in _LABELLED_SUFFIXES or are_labelled(lines) else "text"


def recognise_promptly(file: File, reading: Reading, *, is_lenient: bool) -> tuple[TextStream, TextLayout]:
    """The file's text and its layout. A pipe of raw text is not waited for beyond its first text.

    The content alone decides how much is read, so a pipe's pace never changes the result.
    """
    until = (lambda lines: reading.format == "text" or _ends_in_raw_text(lines)) if file.is_pipe else None
    stream = TextStream(file, reading.encoding, is_lenient=is_lenient, until=until)
    layout = recognise_layout(stream, reading)
    if file.is_pipe and not _is_settled(layout, stream, reading):
        stream.read_head()
        layout = recognise_layout(stream, reading)
    return stream, layout


def _ends_in_raw_text(lines: Sequence[str]) -> bool:
    line = lines[-1].strip()
    if _is_record(line):
        return True
    has_tag = any(cell == "O" or is_marked(cell) for cell in re.split(r"[\s,;|]", line)[1:])
    if not line or has_tag or "](" in line or line.startswith(("# ", "-DOCSTART-")):
        return False
    return not _HEADER.fullmatch(line) or sum(bool(line.strip()) for line in lines) > 1


def _is_settled(layout: TextLayout, stream: TextStream, reading: Reading) -> bool:
    lines = [line.strip() for line in stream.head if line.strip()]
    if not lines or reading.format == "text":
        return True
    if layout == "jsonl":
        return _is_record(lines[0])
    if layout == "table":
        with suppress(NoTextColumn):
            return not is_labelled(CsvTable(stream, reading.text_column))
    return layout == "text" and not reading.text_column and lines[0] not in ("[", "{", "[{", "[[")


def _is_record(line: str) -> bool:
    try:
        return line.startswith("{") and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def are_labelled(lines: Sequence[str]) -> bool:
    """Whether lines, none of them blank, are words with their tags or marked-up texts."""
    return _has_tags(lines) or spacy.recognises(lines) or _has_much_markup(lines)


def first_texts(table: Table) -> list[str]:
    column, body = table.header.text, table.sample[table.header.position + 1 :]
    return [cells[column] for cells in body if len(cells) > column and cells[column].strip()]


def is_labelled(table: Table) -> bool:
    """Whether the first rows hold a word and its tag each, or marked-up texts."""
    rows, header = table.sample, table.header
    body = [cells for cells in rows[header.position + 1 :] if filled(cells)]
    if (texts := first_texts(table)) and _has_much_markup(texts):
        return True
    if (top := find_header(rows, None)) is None:
        return False
    word = word_column(rows[top], None) or 0
    outside = (cells for cells in body if "O" in map(str.strip, cells) and " " not in "".join(cells[word:][:1]).strip())
    return 3 * sum(1 for _ in outside) > len(body)


def _is_export(head: str, text_column: str | None) -> bool:
    """Whether the first JSON record has no text of its own, but is laid out as a labelling tool's."""
    start = re.sub(r"\A\s*\[\s*(?=[{\[])", "", head).lstrip()
    try:
        record, _ = json.JSONDecoder().raw_decode(start)
    except (ValueError, RecursionError):  # broken, which the reader will say, or longer than the head
        return start.startswith("[") or bool(_WRAPPER.match(start))
    if isinstance(record, list):
        return not all(isinstance(item, str) for item in record)
    if not isinstance(record, dict) or (text_column or "text") in record or _EXPORT_FIELDS.isdisjoint(record):
        return False
    return choose_column([key for key, value in record.items() if isinstance(value, str)], text_column) is None


def _has_header(lines: Sequence[str]) -> bool:
    """Whether short names head rows of as many cells. In prose, a space follows a comma."""
    if len(lines) < 2 or not (header := _HEADER.fullmatch(lines[0])):
        return False
    try:
        return len({len(row) for row in islice(csv.reader(lines, delimiter=header[1]), 20)}) == 1
    except csv.Error:
        return False


def _has_tags(lines: Sequence[str]) -> bool:
    """Whether most lines are a word, perhaps after its number, with a tag in a later column."""
    rows = [line.split("\t") if "\t" in line else line.split() for line in lines if not line.startswith("# ")]
    tagged = sum(len(row) <= 12 and any(_TAG.fullmatch(cell) for cell in row[1:]) for row in rows)
    outside = sum("O" in row[1:] for row in rows)
    return outside > 0 and 2 * tagged > len(rows)


def _has_much_markup(lines: Sequence[str]) -> bool:
    """Whether a third of the lines hold `[text](type)`. A stray `items[0](x)` in raw text stays as it is."""
    marked = 0
    for line in lines:
        with suppress(InputError):
            marked += "](" in line and bool(parse_markup(line).entities)
    return 3 * marked >= len(lines)
