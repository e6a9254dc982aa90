"""Records of any tool to examples. Each record is recognised by its own fields."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..files.json import Numbered
from ..runtime.errors import InputError
from ..runtime.example import Example
from . import label_studio, native, page_notes, spacy, tokens
from .base import Format, Reading, Record
from .fields import field_names, first_item, first_key, others, text_key
from .registry import FORMATS
from .tags import join_tokens


class ToolLabels(NamedTuple):
    format: Format
    fields: list[str]


def read_records(records: Iterable[Numbered], name: str, reading: Reading) -> Iterator[Example]:
    """The examples of numbered records."""
    for number, value in records:
        reading.place = f"{name}:{number}"
        try:
            wrapped = _wrapped(value, reading)
            for count, record in enumerate([value] if wrapped is None else wrapped, 1):
                reading.place = f"{name}:{number}" + ("" if wrapped is None else f" record {count}")
                if example := parse_record(record, reading):
                    yield example
        except InputError as error:
            raise reading.error(error) from None


def _wrapped(value: Any, reading: Reading) -> Sequence[Any] | None:
    """The list of records that a value wraps, if any, as `{"classes": ..., "annotations": [...]}` does."""
    if not isinstance(value, Mapping):
        return None
    for format in FORMATS.values():
        if format.records_in and (records := format.records_in(value, reading)) is not None:
            return records
    if "text" not in value and "content" not in value and not isinstance(value.get("data"), Mapping | str):
        for key in ("annotations", "data", "examples", "records", "items", "tasks"):
            if isinstance(value.get(key), list) and not ("entities" in value or "tokens" in value):
                return value[key]
    return None


def parse_record(record: Any, reading: Reading) -> Example | None:
    """The example of one record, or None if it was skipped, which is then noted."""
    example = _parse(record, reading)
    return example and reading.settle(example)


def _parse(record: Any, reading: Reading) -> Example | None:
    if isinstance(record, str):
        return reading.parse_markup(record)
    if record is None:
        reading.add("empty records skipped")
        return None
    if isinstance(record, list | tuple):
        record = spacy.record_of_pair(record)
    if not isinstance(record, Mapping):
        raise InputError(f'{reprlib.repr(record)} is not a record. Write it as {{"text": "...", "entities": [...]}}.')
    if record.keys() == {page_notes.FIELD}:
        reading.page.add(reading.name, record[page_notes.FIELD])
        return None
    named = FORMATS.get(reading.format or "")
    # To most people `jsonl` means JSON Lines from any tool.
    format = named if named and named.parse and named is not native.FORMAT else format_of(record)
    if not format:
        record = {key if key == reading.text_column else str(key).strip().lower(): record[key] for key in record}
        format = format_of(record)
    if not format:
        if reading.texts_only:
            return _bare_text(record, reading)
        _skip_unlabelled(record, reading)
        return None
    reading.last_format = format.name
    if format is not native.FORMAT:
        return _parse_as(format, record, reading)
    example = native.parse(record, reading)
    if named is not native.FORMAT and not reading.texts_only:
        _refuse_two_labellings(record, example, reading)
    return example


def format_of(record: Record) -> Format | None:
    otherwise = label_studio.FORMAT if label_studio.is_task(record) else None
    return next((format for format in FORMATS.values() if format.matches and format.matches(record)), otherwise)


def tool_labels(record: Record) -> ToolLabels | None:
    """The fields other than the native ones in which a labelling tool keeps its labels."""
    for format in FORMATS.values():
        if format.label_fields and (fields := format.label_fields(record)):
            return ToolLabels(format, fields)
    return None


def _parse_as(format: Format, record: Record, reading: Reading) -> Example | None:
    assert format.parse is not None
    if native.matches(record) and (tool := tool_labels(record)) and tool.format is format:
        record = {key: value for key, value in record.items() if key != "entities"}
    example = format.parse(record, reading)
    if example and (record.get("partial") or record.get("annotated_types") is not None):
        # Dropping these would turn text that nobody looked at into text without entities.
        fields = {key: record.get(key) for key in ("partial", "annotated_types")}
        scope = Example.from_record({"text": "", "entities": [], **fields})
        return replace(example, partial=scope.partial, annotated_types=scope.annotated_types)
    return example


def _refuse_two_labellings(record: Record, example: Example, reading: Reading) -> None:
    """Either may be the newer: a prediction of a labelled text, or the correction of a prediction."""
    if not (tool := tool_labels(record)):
        return
    try:
        other = _parse_as(tool.format, record, Reading("", text_column=reading.text_column))
    except InputError:  # the field is not that tool's after all
        return
    if other.entities != example.entities if other else "answer" in tool.fields:  # a task may have been rejected
        name, field = tool.format.name, next(field for field in tool.fields if field in record)
        raise InputError(
            f'the record\'s "entities" differ from its {name} labels, in "{field}". Remove the older, or pass '
            f'`format="{name}"` to read those labels, or `format="jsonl"` to read "entities".'
        )


def _bare_text(record: Record, reading: Reading) -> Example:
    key = first_key(record, ("tokens", "tokenized_text", "words"))
    if key and not isinstance(record.get(reading.text_column or "text"), str):
        text = join_tokens(tokens.words_in(record, key))[0]
    else:
        text = record[key := text_key(record, reading)]
    return Example(text, extra=others(record, key), origin=reading.place)


def _skip_unlabelled(record: Record, reading: Reading) -> None:
    for key in record:
        item = first_item(record, key)
        is_span = isinstance(item, Mapping) and "start" in item and "end" in item and key != "tokens"
        is_triple = isinstance(item, list) and len(item) == 3 and isinstance(item[0], int)
        if (is_span or is_triple) and not str(key).startswith(("predict", "suggest")):  # a model's are no labels
            raise InputError(f'"{key}" seems to hold entities, but no known format has that field. Name it "entities".')
    if "tokens" not in record:
        text_key(record, reading)
    reading.unread_fields = reading.unread_fields or field_names(record)
    reading.add('never-labelled records, with no "entities" or tags, skipped')
