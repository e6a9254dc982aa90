"""Files of any size to a tagged file."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from ..files.paths import check_model_name
from ..formats.base import Prediction
from ..formats.registry import TABLE_FORMATS
from ..formats.writer import TableWriter, check_names, output_format, write_examples
from ..runtime.errors import InputError, warn
from ..runtime.example import split_types
from ..runtime.tagger import MinScore, check_min_score
from .arguments import Paths, StrPath, as_list
from .file_run import FileRun
from .taggers import check_call, load_tagger


def predict_files(
    model: StrPath,
    files: Paths = (),
    *,
    output: StrPath | None,
    text: str | Sequence[str] = (),
    texts: str | None = None,
    to: str | None = None,
    types: str | Sequence[str] | None = None,
    min_score: MinScore = 0.0,
    nested: bool = True,
    prefix: str = "",
    force: bool = False,
    resume: bool = False,
    shard: str | None = None,
    on_error: str = "stop",
    device: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    text_column: str | None = None,
    show: Callable[[Iterable[Prediction], Sequence[str]], None] | None = None,
) -> None:
    """Find the entities in files, as `fewner predict` does. The input is checked before the model is loaded.

    Args:
        model: The folder or hub id of a model or an export.
        files: Text, JSONL, CSV, xlsx or Parquet files, or folders. `"-"` is standard input.
        output: The file to write, whole or not at all. None is standard output.
        text: Texts to tag before those of the files.
        texts: What one text of a plain text file is: `"lines"`, `"paragraphs"` or `"files"`. By default it is a
            line, and a file that looks hard-wrapped gets a warning.
        to: The output's format. By default its suffix decides, or else it is JSONL.
        types: Find only these entity types. One that the model does not know is found by its name.
        min_score: Drop entities that score less, from 0 to 1: a number, or one for each of some types.
        nested: Whether an entity may lie within another.
        prefix: The start of the names of a table's new columns.
        force: Replace `output` even if it may hold labels or is a file of a model.
        resume: Continue a run that did not finish writing `output`.
        shard: `"I/N"` tags only every Nth text, from text I, which counts from 0.
        on_error: `"stop"` at a bad record, or log it and `"skip"` it.
        device: By default CUDA if it is present, or else the CPU.
        format: The input's format, which is otherwise recognised from its content.
        encoding: Its text encoding.
        text_column: The column or field that holds the text.
        show: Given the predictions and the model's types, it prints them in the place of the writer. It needs
            `output=None`.
    """
    if show and output is not None:
        raise InputError(f"`show=` takes the place of the writer, so {output} would not be written. Leave out one.")
    check_min_score(min_score)
    check_model_name(model)
    wanted = None if types is None else split_types(as_list(types))
    output = None if output is None else Path(output)
    written = output_format(output, to, tables=True)
    is_table = written in TABLE_FORMATS
    if prefix and not is_table:
        warn(f'`prefix=` names the new columns of a table, and the output is {written}. For a table, add `to="csv"`.')
    run = FileRun(
        files,
        text=text,
        texts=texts,
        output=output,
        to=written,
        as_rows=is_table,
        force=force,
        resume=resume,
        shard=shard,
        on_error=on_error,
        format=format,
        encoding=encoding,
        text_column=text_column,
    )

    tagger = load_tagger(model, device)
    check_call(tagger, wanted, min_score)
    kept_types = wanted or tagger.types
    if is_table:
        check_names([prefix + name for name in kept_types], run.inputs.columns)
    tag = partial(tagger.tag, types=wanted, min_score=min_score, nested=nested)
    settings = {"`types=`": wanted, "`min_score=`": min_score, "`nested=False`": not nested, "`prefix=`": prefix}
    with run.predictions(model, tag, settings) as predictions:
        if show:
            show(predictions, list(dict.fromkeys([*tagger.types, *kept_types])))
        elif is_table:
            at_once = output is None and run.inputs.has_pipe
            _table_writer(output, written, run).write(predictions, kept_types, prefix, at_once=at_once)
        else:
            write_examples(predictions, output, format=to)


def _table_writer(output: Path | None, format: str, run: FileRun) -> TableWriter:
    # A workbook's formulas would not survive the loss of other shards' rows.
    is_copy = not run.given and not (run.shard.step > 1 and format == "xlsx")
    writer = TableWriter(output, format, run.inputs.table if is_copy else None)
    if writer.table is None and format in run.inputs.table_formats:
        warn("the output cannot be a copy of the input, so it is a new table that holds only the cells' values.")
    return writer
