"""spaCy's training pairs, `[text, {"entities": [[start, end, type]]}]`, its JSON of version 2, and `word|POS|tag`."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from ..files.streams import TextStream
from ..runtime.errors import InputError
from ..runtime.example import Example
from . import tokens as tagged_tokens
from .base import Format, Reading, Record
from .fields import (
    first_item,
    list_in,
    mark_of,
    others,
    text_key,
)
from .offsets import in_characters, resolve
from .tags import UNKNOWN, example_from_tags, is_marked, is_tag, scheme_of


def record_of_pair(pair: Sequence[Any]) -> Record:
    if len(pair) == 2 and isinstance(pair[0], str):
        return {**pair[1], "text": pair[0]} if isinstance(pair[1], Mapping) else {"text": pair[0], "entities": pair[1]}
    raise InputError(f'{reprlib.repr(pair)} is not a record. Write it as ["text", {{"entities": [[0, 3, "person"]]}}].')


def records_in(record: Record, reading: Reading) -> list[Record] | None:
    """A document of version 2 as tokens with tags: a paragraph that has its `raw` text, or else each sentence."""
    if not isinstance(first := first_item(record, "paragraphs"), Mapping) or "sentences" not in first:
        return None
    records: list[Record] = []
    try:
        for paragraph in record["paragraphs"]:
            sentences, raw = [sentence["tokens"] for sentence in paragraph["sentences"]], paragraph.get("raw")
            for tokens in [list(chain(*sentences))] if raw else sentences:
                tags = [UNKNOWN if token.get("ner") in (None, "", "-") else token["ner"] for token in tokens]
                records.append({"text": raw, "tokens": [token["orth"] for token in tokens], "ner_tags": tags})
    except (KeyError, TypeError, AttributeError):
        raise InputError('a paragraph lacks its "sentences", their "tokens" or an "orth". Convert it again.') from None
    return records


def matches(record: Record) -> bool:
    return first_item(record, "entities") is not None or isinstance(record.get("ents"), list) or bool(_group(record))


def _group(record: Record) -> list[Any]:
    """The spans of a span categoriser. Groups under other keys may be chunks or the like."""
    groups = record.get("spans")
    return list_in(groups, "sc") if isinstance(groups, Mapping) and groups.get("sc") else []


def parse(record: Record, reading: Reading) -> Example:
    if "ner_tags" in record and not matches(record):  # from `records_in`
        return tagged_tokens.parse(record, reading)
    key, spans = text_key(record, reading), "ents" if "ents" in record else "entities"
    items = (list_in(record, spans) if spans in record else []) or _group(record)
    marks = in_characters([mark_of(item) for item in items], record[key], record)
    entities = resolve(record[key], marks, reading)
    extra = others(record, key) if spans == "entities" and spans in record else {}
    return Example(record[key], entities, extra=extra, origin=reading.place)


def _separator(head: Sequence[str]) -> str | None:
    """What joins each word to its tag, if the lines are sentences of `word|tag`, `word|POS|tag` or `word/tag`."""
    lines = [line.split() for line in head[:200] if line.strip() and not line.startswith("-DOCSTART-")]
    for separator in "|/":
        tagged = [
            sum(separator in field and is_tag(field.rpartition(separator)[2]) for field in line) for line in lines
        ]
        if max(tagged, default=0) > 1 and 2 * sum(tagged) > sum(map(len, lines)):
            return separator
    return None


def read_lines(stream: TextStream, reading: Reading) -> Iterator[Example]:
    separator = _separator(stream.head) or "|"
    sample = [field for line in stream.head[:200] for field in line.split() if separator in field[1:]]
    # A word may hold the separator, so the fewest seen is the number of fields after the word.
    count = min((field[1:].count(separator) for field in sample), default=1)
    for number, line in stream.lines():
        if not line.strip() or line.startswith("-DOCSTART-"):
            continue
        reading.place = f"{stream.name}:{number}"
        words: list[str] = []
        tags: list[str] = []
        for field in line.split():
            word, *rest = field.rsplit(separator, count)
            if len(rest) == count:
                words.append(word)
                tags.append(rest[-1])
            elif not rest and tags and is_marked(tags[-1]):
                tags[-1] += f" {field}"
                reading.add(f"words without a tag read as the end of the type in {tags[-1]!r}")
            else:
                raise reading.error(f"{field!r} has no tag. Write it like the other words, ending in {separator}O.")
        try:
            reading.scheme = reading.scheme or scheme_of(tags)
            yield example_from_tags(words, tags, scheme=reading.scheme, origin=reading.place)
        except InputError as error:
            raise reading.error(error) from None


def recognises(head: Sequence[str]) -> bool:
    return _separator(head) is not None


FORMAT = Format(
    name="spacy", matches=matches, parse=parse, records_in=records_in, recognises=recognises, read=read_lines
)
