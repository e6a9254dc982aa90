"""The fields of a record, under the names that tools give them."""

import reprlib
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any, NamedTuple

from ..files.notes import Notes
from ..files.table import choose_column
from ..runtime.errors import InputError
from ..runtime.example import LABEL_FIELDS
from .base import Reading, Record

_TEXT_KEYS = ("text", "data", "content", "sentence", "body")
_START_KEYS = ("start", "start_offset", "start_idx", "start_char", "begin", "offset")
_END_KEYS = ("end", "end_offset", "end_idx", "end_char")
_LABEL_KEYS = ("label", "entity_group", "type", "entity_type", "tag", "category", "entityLabel", "tag_name", "entity")


class Mark(NamedTuple):
    """An entity as a file gives it: in offsets of a unit not yet known, and with its text if the file has it."""

    start: int
    end: int
    label: str
    text: str | None = None


def first_key(record: Record, keys: tuple[str, ...]) -> str:
    """The first of the keys that has a value, or an empty string."""
    for key in keys:
        if record.get(key) is not None:
            return key
    return ""


def text_key(record: Record, reading: Reading) -> str:
    texts = [key for key, value in record.items() if isinstance(key, str) and isinstance(value, str)]
    if column := choose_column(texts, reading.text_column, _TEXT_KEYS):
        return column.name
    raise InputError(
        f'the record has no "{reading.text_column or "text"}" string; its fields are {field_names(record)}. '
        "Name the field that holds the text with `text_column=`."
    )


def field_names(record: Record) -> str:
    return ", ".join(map(str, list(record)[:12])) or "none"


def others(record: Record, *used: str) -> dict[str, Any]:
    """The fields that a reader did not use, less those that would change the meaning of a native record."""
    reserved = {*used, "text", "word_offsets", *LABEL_FIELDS}
    return {key: value for key, value in record.items() if key not in reserved}


def free_name(name: str, taken: Collection[str], fields: Record) -> str:
    """The name under which one of the user's fields is written, if the output has a meaning for those `taken`."""
    key = name
    while key in taken or (key != name and key in fields):
        key = f"input_{key}"
    return key


def set_aside(fields: Record, taken: Collection[str], notes: Notes) -> dict[str, Any]:
    """A record's own fields for a writer, under other names where those are `taken` by the format."""
    result = {}
    for name, value in others(fields).items():
        if (key := free_name(name, taken, fields)) != name:
            notes.remark(f"the field {name!r} is written as {key!r}, since in this format that name has a meaning")
        result[key] = value
    return result


def list_in(record: Record, key: str) -> list[Any]:
    value = record.get(key)
    if isinstance(value, Mapping) and value and all(isinstance(column, list) for column in value.values()):
        # `datasets` turns a sequence of records into a record of sequences.
        if len({len(column) for column in value.values()}) == 1:
            return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    elif isinstance(value, list | tuple):
        return list(value)
    raise InputError(f'"{key}" must be a list, but is {reprlib.repr(value)}. Write [] if there is nothing in it.')


def first_item(record: Record, key: str) -> Any:
    value = record.get(key)
    return value[0] if isinstance(value, list | tuple) and value else None


def whole_number(value: Any) -> int:
    """An offset. Spreadsheets and pandas turn 3 into "3" or 3.0."""
    if type(value) is int:
        return value
    digits = value.strip().removesuffix(".0") if isinstance(value, str) else ""
    if digits.isdecimal() and len(digits) < 20:
        return int(digits)
    if (isinstance(value, float) and value.is_integer()) or (isinstance(value, Integral) and type(value) is not bool):
        return int(value)
    raise InputError(f"the offset {reprlib.repr(value)} is not a whole number. Count characters from 0.")


def type_name(value: Any) -> str:
    if isinstance(value, str) and value.strip():
        return value.strip()
    raise InputError(f"an entity has the type {reprlib.repr(value)}. Give the type's name, as text.")


def mark_of(item: Any) -> Mark:
    """The mark in `[start, end, type]` or in an object with such fields."""
    if isinstance(item, list | tuple) and len(item) >= 3:
        return Mark(whole_number(item[0]), whole_number(item[1]), type_name(item[2]))
    if isinstance(item, Mapping) and (start := first_key(item, _START_KEYS)) and (end := first_key(item, _END_KEYS)):
        label = first_key(item, _LABEL_KEYS)
        # `entity` is the type in some tools, and the entity's text in those that have another key for the type.
        text = item.get(first_key(item, ("text", "mention") if label == "entity" else ("text", "mention", "entity")))
        return Mark(
            whole_number(item[start]),
            whole_number(item[end]),
            type_name(item.get(label)),
            text if isinstance(text, str) else None,
        )
    raise InputError(f'{reprlib.repr(item)} is not an entity. Write it as {{"start": 0, "end": 3, "label": "person"}}.')
