"""UBIAI's JSON, which lists a `document`'s entities as its `tokens` or its `annotation`."""

from collections.abc import Mapping

from ..runtime.example import Example
from .base import Format, Reading, Record
from .fields import first_item, first_key, list_in, mark_of, others, text_key
from .offsets import resolve

_KEYS = ("annotation", "tokens")


def matches(record: Record) -> bool:
    key = first_key(record, _KEYS)
    item = first_item(record, key)
    is_entity = isinstance(item, Mapping) and ("entityLabel" in item or "label" in item)
    return isinstance(record.get("document"), str) and (is_entity or record.get(key) == [])


def parse(record: Record, reading: Reading) -> Example:
    key = "document" if isinstance(record.get("document"), str) else text_key(record, reading)
    items = list_in(record, first_key(record, _KEYS) or "tokens")
    if isinstance(record.get("relations"), list):
        reading.add("relations ignored", len(record["relations"]))
    entities = resolve(record[key], [mark_of(item) for item in items], reading)
    return Example(record[key], entities, extra=others(record, key, *_KEYS, "relations"), origin=reading.place)


FORMAT = Format(name="ubiai", matches=matches, parse=parse)
