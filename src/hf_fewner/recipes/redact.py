"""Files of any size to a file with placeholders for their entities."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..files.json import json_array, json_line
from ..files.output import open_output
from ..files.paths import check_model_name
from ..files.table import TextRow
from ..formats.base import Prediction
from ..formats.records import tool_labels
from ..formats.registry import TABLE_FORMATS
from ..formats.writer import TableWriter, output_format
from ..redaction import MIN_SCORE, Redaction, to_hide
from ..runtime.errors import InputError
from ..runtime.example import LABEL_FIELDS, ScoredEntity, split_types
from ..runtime.tagger import check_min_score
from .arguments import Paths, StrPath, as_list
from .file_run import FileRun
from .taggers import check_call, load_tagger

logger = logging.getLogger(__name__)

_FORMATS = ("text", "jsonl", "json", *TABLE_FORMATS)


def redact_files(
    model: StrPath,
    files: Paths = (),
    *,
    output: StrPath | None,
    text: str | Sequence[str] = (),
    texts: str | None = None,
    to: str | None = None,
    types: str | Sequence[str] | None = None,
    min_score: float = MIN_SCORE,
    force: bool = False,
    resume: bool = False,
    shard: str | None = None,
    on_error: str = "stop",
    device: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    text_column: str | None = None,
    show: Callable[[str], None] | None = None,
) -> None:
    """Write the texts with placeholders, as `fewner redact` does. The arguments are those of `predict_files`.

    A record or row keeps its other fields, without the strings that its text hides. A table is always a new one, as
    a copy could hold the text in a comment, a formula or another sheet. Without an output, `show` may take each text.
    `min_score` is as in a tagger's `redact`.
    """
    check_min_score(min_score)
    check_model_name(model)
    wanted = None if types is None else split_types(as_list(types))
    output = None if output is None else Path(output)
    written = to or output_format(output, tables=True).replace("inline", "text")
    if written not in _FORMATS:
        raise InputError(f"redacted text is not written as {written}. Choose `to=` from {', '.join(_FORMATS)}.")
    run = FileRun(
        files,
        text=text,
        texts=texts,
        output=output,
        to=written,
        as_rows=True,
        force=force,
        resume=resume,
        shard=shard,
        on_error=on_error,
        format=format,
        encoding=encoding,
        text_column=text_column,
    )
    tagger = load_tagger(model, device)
    check_call(tagger, wanted)

    def tag(batch: list[str]) -> Iterator[list[ScoredEntity]]:
        for hidden in to_hide(tagger, batch, wanted, min_score):
            yield [ScoredEntity(*entity, 1.0) for entity in hidden]

    unread: dict[str, None] = {}
    with run.predictions(model, tag, {"`types=`": wanted, "`min_score=`": min_score}) as predictions:
        rows = _rows(predictions, unread)
        if show and output is None:
            written = "text"
            for row in rows:
                show(row.text)
        elif written in TABLE_FORMATS:
            at_once = output is None and run.inputs.has_pipe
            writer = TableWriter(output, written, run.inputs.table, copies=False)
            writer.write((Prediction(row, {}) for row in rows), (), "", at_once=at_once)
        else:
            with open_output(output) as stream:
                stream.writelines(_lines(rows, written, "\n\n" if texts == "paragraphs" else "\n"))
    if unread and written != "text":
        logger.info("Only the text was searched for entities. The output also has: %s.", ", ".join(unread))


def _rows(predictions: Iterable[Prediction], unread: dict[str, None]) -> Iterator[TextRow]:
    """`unread` gains the names of the other fields that could give something away."""
    for example, _ in predictions:
        redaction, column = Redaction(example.text, example.entities), getattr(example, "column", "text")
        fields = {name: redaction.of(value) for name, value in _unlabelled(dict(example.extra)).items()}
        if fields or not isinstance(example, TextRow):  # a table's blank line stays one
            fields[column] = redaction.text
        unread |= {
            name: None for name, value in fields.items() if name != column and not isinstance(value, bool | None)
        }
        yield TextRow(redaction.text, extra=fields, origin=example.origin, column=column)


def _unlabelled(fields: dict[str, Any]) -> dict[str, Any]:
    """Labels quote the text, word by word, and their offsets no longer fit."""
    tool = tool_labels(fields)
    labels = ("word_offsets", *(LABEL_FIELDS if "entities" in fields else ()), *(tool.fields if tool else ()))
    return {name: value for name, value in fields.items() if name not in labels}


def _lines(rows: Iterable[TextRow], format: str, end: str) -> Iterator[str]:
    if format == "text":
        return (row.text if row.text.endswith("\n") else row.text + end for row in rows)
    records = (dict(row.extra) for row in rows if row.extra)
    return json_array(records) if format == "json" else map(json_line, records)
