"""A text file to documents: a dump, records, a table, a labelled file, or lines and wrapped paragraphs."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from ..files.csv import CsvTable
from ..files.json import json_records
from ..files.opener import File, WrongKind
from ..files.paths import inner_suffix
from ..files.streams import TextStream, encoding_of
from ..formats.base import Reading
from ..formats.detection import CSV_SUFFIXES, first_texts, is_labelled, read_labelled, recognise_layout
from ..formats.lookalikes import has_doubtful_markup
from ..formats.prose import has_wrapped_paragraphs
from ..runtime.errors import InputError, warn
from .documents import Document
from .records import read_records, read_table
from .wiki import dumps, wikiextractor

_SURELY_TEXT = (".txt", ".jsonl", *CSV_SUFFIXES)
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html)\b", re.IGNORECASE)
_MAX_PARAGRAPH_LINES = 1000


def read_text_file(file: File, how: Reading) -> Iterator[Document]:
    if (
        b"\0" in file.start
        and encoding_of(file, how.encoding) == "utf-8"
        and not file.name.lower().endswith(_SURELY_TEXT)
    ):
        raise WrongKind(f"{file.name}: this is not UTF-8 text. If it is text, name its encoding with `encoding=`.")
    stream = TextStream(file, how.encoding)
    stream.drop_marks()
    head = "".join(stream.head)
    if not head.strip() or how.format == "text":
        return _read_lines(stream)
    if dumps.START.match(head):
        return dumps.read(stream)
    if wikiextractor.START.match(head):
        return wikiextractor.read(stream)
    if _MARKUP.match(head):
        raise WrongKind(f"{stream.name}: this is HTML or XML, but no MediaWiki dump. Save its text as plain text.")
    is_table = inner_suffix(stream.name) in CSV_SUFFIXES and not how.format
    layout = "jsonl" if how.format == "jsonl" else "table" if is_table else recognise_layout(stream, how)
    if layout == "jsonl":
        return read_records(json_records(stream), stream.name, how.text_column)
    if layout == "table":
        table = CsvTable(stream, how.text_column, advice=f" {how.if_plain_text}")
        if how.format or not is_labelled(table) or has_doubtful_markup(first_texts(table)):
            return read_table(table, stream.name)
    if layout in ("labelled", "table"):
        return _read_labelled(stream, how)
    return _read_paragraphs(stream) if has_wrapped_paragraphs(stream.head) else _read_lines(stream)


def _read_labelled(stream: TextStream, how: Reading) -> Iterator[Document]:
    reading = Reading(stream.name, text_column=how.text_column, texts_only=True)
    count = 0
    try:
        for count, example in enumerate(read_labelled(stream, reading), 1):
            if count == 1:
                warn(f"{stream.name} is a labelled file. Only its texts join the corpus.")
            yield Document(example.text, example.origin or stream.name)
    except InputError as error:
        if count:
            raise
        raise WrongKind(f"{error} {how.if_plain_text}") from None


def _read_lines(stream: TextStream) -> Iterator[Document]:
    return (Document(line.strip(), f"{stream.name}:{number}") for number, line in stream.lines() if line.strip())


def _read_paragraphs(stream: TextStream) -> Iterator[Document]:
    for is_blank, lines in groupby(stream.lines(), key=lambda line: line[1].isspace()):
        while not is_blank and (block := list(islice(lines, _MAX_PARAGRAPH_LINES))):
            yield Document(" ".join(line.strip() for _, line in block), f"{stream.name}:{block[0][0]}")
