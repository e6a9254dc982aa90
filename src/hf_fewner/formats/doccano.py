"""doccano's sequence-labelling JSONL, whose offsets count UTF-16 units."""

from collections.abc import Iterable, Iterator, Mapping

from ..files.json import json_line
from ..files.notes import Notes
from ..runtime.errors import InputError
from ..runtime.example import Example
from .base import Format, Loss, Prediction, Reading, Record
from .fields import (
    first_item,
    first_key,
    list_in,
    mark_of,
    others,
    set_aside,
    text_key,
)
from .offsets import resolve, utf16_offsets

# Projects with relations have `entities`, and versions before 1.3 have `labels` or `annotations`.
_KEYS = ("entities", "label", "labels", "annotations")


def matches(record: Record) -> bool:
    key = first_key(record, _KEYS)
    item = first_item(record, key)
    if isinstance(item, Mapping):
        return "start_offset" in item
    if key == "entities":
        return record[key] == []
    return "tokens" not in record and (isinstance(item, list | tuple) or record.get(key) == [])


def parse(record: Record, reading: Reading) -> Example:
    key, spans = text_key(record, reading), first_key(record, _KEYS) or "label"
    items = list_in(record, spans)
    if any(isinstance(item, Mapping) and isinstance(item.get("label"), int) for item in items):
        raise InputError('this doccano export has numbers for its types. Export it as "JSONL (Text-Labels)".')
    entities = resolve(record[key], [mark_of(item) for item in items], reading, utf16=True)
    if isinstance(record.get("relations"), list):
        reading.add("relations ignored", len(record["relations"]))
    extra = others(record, key, spans, "relations", *(["Comments"] if not record.get("Comments") else []))
    return Example(record[key], entities, extra=extra, origin=reading.place)


def merged(copies: Iterable[Example], reading: Reading) -> Iterator[Example]:
    """One example for each text of an export that has a file for each person.

    Each file lists every text, with no entities where that person has not been.
    """
    chosen: dict[tuple[str, str], Example] = {}
    for example in copies:
        key = (str(example.extra.get("id")), example.text)
        first = chosen.setdefault(key, example)
        if not first.entities and example.entities:
            chosen[key] = example
        elif example.entities and example.entities != first.entities:
            reading.place = example.origin
            reading.add("differing labellings of a text by another person skipped")
    reading.last_format = FORMAT.name
    yield from chosen.values()


def write(examples: Iterable[Prediction], notes: Notes) -> Iterator[str]:
    for example, _ in examples:
        units = utf16_offsets(example.text)
        spans = [[units[start], units[end], label] for start, end, label in example.entities]
        yield json_line({**set_aside(example.extra, _KEYS, notes), "text": example.text, "label": spans})


def label_fields(record: Record) -> list[str]:
    """An empty list may be the user's own, so it counts only beside a field that doccano adds."""
    for key in _KEYS[1:]:
        if _is_span(first_item(record, key)) or ("Comments" in record and record.get(key) == []):
            return [key]
    return []


def _is_span(item: object) -> bool:
    match item:
        case [int(), int(), str()] | {"start_offset": _, "label": _}:
            return True
    return False


FORMAT = Format(
    name="doccano",
    matches=matches,
    parse=parse,
    label_fields=label_fields,
    write=write,
    loses=(Loss.SCORES, Loss.TYPES, Loss.UNKNOWN, Loss.WORDS),
)
