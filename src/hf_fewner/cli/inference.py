"""`fewner predict`, `redact`, `evaluate` and `suggest`: a model applied to texts."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..evaluation.scores import Scores
from ..runtime.errors import InputError
from . import options
from .messages import print_highlighted, show


class OnError(StrEnum):
    stop = "stop"
    skip = "skip"


class Unit(StrEnum):
    lines = "lines"
    paragraphs = "paragraphs"
    files = "files"


Files = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE", help="Text, JSONL, CSV, xlsx or Parquet files, or folders; - for standard input."),
]
Given = Annotated[list[str] | None, typer.Option("--text", metavar="TEXT", help="Tag this text. May be repeated.")]
TextsAre = Annotated[
    Unit | None, typer.Option("--texts", help="What one text of a plain text file is. By default a line.")
]
Prefix = Annotated[str, typer.Option("--prefix", metavar="TEXT", help="Start the names of a table's new columns so.")]
Resume = Annotated[bool, typer.Option("--resume", help="Continue a run that did not finish writing -o.")]
ShardOf = Annotated[
    str | None, typer.Option("--shard", metavar="I/N", help="Tag only every Nth text, from text I. I counts from 0.")
]
BadRecords = Annotated[OnError, typer.Option("--on-error", help="Stop at a bad record, or report it and go on.")]


def predict(
    model: options.Model,
    files: Files = None,
    given: Given = None,
    unit: TextsAre = None,
    to_format: options.ToFormat = None,
    output: options.OutputFile = None,
    force: options.Force = False,
    types: options.Types = None,
    min_score: options.MinScore = None,
    flat: Annotated[bool, typer.Option("--flat", help="Leave out entities that lie within another.")] = False,
    prefix: Prefix = "",
    resume: Resume = False,
    shard: ShardOf = None,
    on_error: BadRecords = OnError.stop,
    device: options.Device = None,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Find the entities in texts."""
    from ..recipes.predict import predict_files

    predict_files(
        model,
        _sources(files, given),
        output=output,
        text=given or (),
        texts=unit.value if unit else None,
        to=to_format,
        types=types or None,
        min_score=options.thresholds(min_score),
        nested=not flat,
        prefix=prefix,
        force=force,
        resume=resume,
        shard=shard,
        on_error=on_error.value,
        device=device,
        format=from_format,
        encoding=encoding,
        text_column=text_column,
        show=print_highlighted if _is_for_a_person(output, to_format) else None,
    )


def redact(
    model: options.Model,
    files: Files = None,
    given: Given = None,
    unit: TextsAre = None,
    to_format: options.ToFormat = None,
    output: options.OutputFile = None,
    force: options.Force = False,
    types: options.Types = None,
    min_score: Annotated[
        float, typer.Option(metavar="P", help="Also hide each word that is this likely to be in an entity.")
    ] = 0.1,
    resume: Resume = False,
    shard: ShardOf = None,
    on_error: BadRecords = OnError.stop,
    device: options.Device = None,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Replace the entities in texts by numbered placeholders."""
    from ..recipes.redact import redact_files

    redact_files(
        model,
        _sources(files, given),
        output=output,
        text=given or (),
        texts=unit.value if unit else None,
        to=to_format,
        types=types or None,
        min_score=min_score,
        force=force,
        resume=resume,
        shard=shard,
        on_error=on_error.value,
        device=device,
        format=from_format,
        encoding=encoding,
        text_column=text_column,
        show=show if _is_for_a_person(output, to_format) else None,
    )


def _sources(files: list[str] | None, given: list[str] | None) -> list[str]:
    if not files and not given and sys.stdin.isatty():
        raise InputError('there is no text to tag. Pass a file, or --text "...", or pipe text in.')
    return files or ([] if given else ["-"])


def _is_for_a_person(output: Path | None, to_format: str | None) -> bool:
    return output is None and to_format is None and sys.stdout.isatty()


AsJson = Annotated[bool, typer.Option("--json", help="Print the scores as JSON, from 0 to 1.")]
Report = Annotated[
    Path | None, typer.Option("--report", metavar="FILE.html", help="Also write a page that shows every mistake.")
]


def evaluate(
    model: options.Model,
    file: options.LabelledFile,
    as_json: AsJson = False,
    report: Report = None,
    min_score: options.MinScore = None,
    device: options.Device = None,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Score a model on a labelled file, overall and by type."""
    from ..recipes.evaluate import evaluate_file

    evaluate_file(
        model,
        file,
        report=report,
        min_score=options.thresholds(min_score),
        device=device,
        format=from_format,
        encoding=encoding,
        text_column=text_column,
        show=lambda scores: show(json.dumps(scores.to_dict()) if as_json else _score_table(scores)),
    )


def _score_table(scores: Scores) -> str:
    """A table in percent. Names come last, so that columns line up in any script."""
    lines = ["precision  recall     F1  labelled  predicted  type"]
    for name, row in [*scores.by_type.items(), ("(all types)", scores)]:
        percents = f"{100 * row.precision:9.1f}{100 * row.recall:8.1f}{100 * row.f1:7.1f}"
        lines.append(f"{percents}{row.gold:10,}{row.predicted:11,}  {name}")
    return "\n".join(lines)


File = Annotated[
    str,
    typer.Argument(metavar="FILE", help="Unlabelled texts, in any form that predict takes.", show_default=False),
]
Count = Annotated[int, typer.Option("--limit", "-n", metavar="N", min=1, max=1000, help="How many texts to pick.")]


def suggest(
    model: options.Model,
    file: File,
    count: Count = 20,
    to_format: options.ToFormat = None,
    output: options.OutputFile = None,
    force: options.Force = False,
    seed: options.Seed = 0,
    device: options.Device = None,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Pick the texts that are most worth labelling next."""
    from ..recipes.suggest_files import suggest_files

    suggest_files(
        model,
        file,
        output=output,
        limit=count,
        to=to_format,
        force=force,
        seed=seed,
        device=device,
        format=from_format,
        encoding=encoding,
        text_column=text_column,
        show=print_highlighted if _is_for_a_person(output, to_format) else None,
    )
