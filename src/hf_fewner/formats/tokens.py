"""Tokens with a tag each, as Hugging Face datasets have them: `{"tokens": [...], "ner_tags": [...]}`."""

import reprlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..files.json import json_line
from ..files.notes import Notes
from ..runtime.errors import InputError
from ..runtime.example import Example
from .base import Format, Loss, Prediction, Reading, Record
from .fields import (
    first_key,
    list_in,
    others,
    set_aside,
)
from .tags import example_from_tags, is_marked, outside_names, scheme_of, tags_from_example

TOKEN_KEYS = ("tokens", "words", "token", "word", "text", "sentence")
_ENTITY_KEYS = ("ner_tags", "ner", "ner_labels", "bio_tags", "iob_tags")
TAG_KEYS = (*_ENTITY_KEYS, "tags", "labels", "tag", "label")


def _list_key(record: Record, keys: tuple[str, ...]) -> str:
    return next((key for key in keys if isinstance(record.get(key), list | tuple)), "")


def matches(record: Record) -> bool:
    return bool(_list_key(record, TOKEN_KEYS) and first_key(record, TAG_KEYS))


def words_in(record: Record, key: str) -> list[str]:
    words = list_in(record, key)
    for word in words:
        if not isinstance(word, str) and type(word) is not int:
            raise InputError(f'"{key}" holds {reprlib.repr(word)}, which is not text. Write each item in quotes.')
    return [str(word) for word in words]


def _tag_key(record: Record, reading: Reading) -> str:
    """A name such as `tags` may be of parts of speech, which have no `O` or `B-`. The first telling record decides."""
    if key := _list_key(record, _ENTITY_KEYS):
        return key

    def has_entity_tags(tags: object) -> bool:
        return isinstance(tags, list | tuple) and any(tag == "O" or is_marked(str(tag)) for tag in tags)

    if not isinstance(record.get(reading.tag_field), list | tuple):
        reading.tag_field = next((key for key in TAG_KEYS if has_entity_tags(record.get(key))), "")
    return reading.tag_field or _list_key(record, TAG_KEYS) or first_key(record, TAG_KEYS) or "ner_tags"


def parse(record: Record, reading: Reading) -> Example:
    token_key = _list_key(record, (reading.text_column or "tokens", *TOKEN_KEYS)) or "tokens"
    tag_key = _tag_key(record, reading)
    words, tags = words_in(record, token_key), [tag.strip() for tag in words_in(record, tag_key)]
    reading.seen["O"] += "O" in tags
    if not reading.seen["O"] and (outside := outside_names(tags)):
        reading.remark(f"the tag {min(outside)} was read as outside any entity")
        tags = ["O" if tag in outside else tag for tag in tags]
    if reading.scheme != "prefix":
        reading.scheme = scheme_of(tags) if reading.scheme != "bare" or "B-" in "".join(tags) else "bare"
    text = record["text"] if isinstance(record.get("text"), str) else ""
    example = example_from_tags(words, tags, scheme=reading.scheme, text=text, origin=reading.place)
    extra = others(record, token_key, tag_key)
    return replace(example, extra=extra) if extra else example


def tagged(examples: Iterable[Prediction], notes: Notes) -> Iterator[tuple[Example, list[str], list[str]]]:
    """Each example with its tokens and IOB2 tags, counting the entities that tags cannot hold."""
    for example, _ in examples:
        words, tags = tags_from_example(example)
        kept = sum(tag.startswith("B-") for tag in tags)
        notes.add("overlapping entities dropped for longer ones", len(example.entities) - kept)
        yield example, words, tags


def write(examples: Iterable[Prediction], notes: Notes) -> Iterator[str]:
    for example, words, tags in tagged(examples, notes):
        extra = set_aside(example.extra, (*TOKEN_KEYS, *TAG_KEYS), notes)
        yield json_line({**extra, "text": example.text, "tokens": words, "ner_tags": tags})


FORMAT = Format(name="tokens", matches=matches, parse=parse, write=write, loses=(Loss.SCORES, Loss.TYPES))
