"""The arguments and options that several commands share. Each command gives its own defaults."""

from pathlib import Path
from typing import Annotated

import typer

from hf_fewner.modeling.errors import InputError

Model = Annotated[str, typer.Argument(metavar="MODEL", help="A model folder or hub id.", show_default=False)]
# Sources are strings, as `-` and hub ids are not paths.
LabelledFile = Annotated[
    str, typer.Argument(metavar="FILE", help="Labelled examples, or - for standard input.", show_default=False)
]
LabelledFiles = Annotated[
    list[str], typer.Argument(metavar="FILE", help="Labelled examples, or - for standard input.", show_default=False)
]

FromFormat = Annotated[
    str | None,
    typer.Option("--from", metavar="FORMAT", help="The input's format. By default it is recognised from the content."),
]
ToFormat = Annotated[
    str | None,
    typer.Option("--to", metavar="FORMAT", help="The output's format. By default the suffix of -o decides, or jsonl."),
]
OutputFile = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here instead of to standard output.")
]
OutputFolder = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.", show_default=False)
]
Encoding = Annotated[str, typer.Option("--encoding", metavar="NAME", help="The input's text encoding.")]
TextColumn = Annotated[
    str | None, typer.Option("--text-column", metavar="NAME", help="The column or field that holds the text.")
]
Device = Annotated[
    str | None, typer.Option("--device", metavar="NAME", help="cpu, cuda, cuda:1 or mps. By default the best present.")
]
Language = Annotated[
    str | None, typer.Option("--language", metavar="CODE", help="The text's language, which chooses the default base.")
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The same seed gives the same result.")]
Types = Annotated[str | None, typer.Option("--types", metavar="A,B", help="Keep only these entity types.")]


def _probability(value: float) -> float:
    if not 0 <= value <= 1:  # a range on the option would let `nan` through
        raise typer.BadParameter(f"{value} is not between 0 and 1.")
    return value


MinScore = Annotated[
    float,
    typer.Option("--min-score", metavar="P", callback=_probability, help="Drop entities that score less, from 0 to 1."),
]


def as_source(name: str) -> str | Path:
    """A file argument as a path, so that it is never taken for a sentence. `-` and hub ids stay strings."""
    return name if name == "-" or "://" in name else Path(name)


def split_types(types: str | None) -> list[str] | None:
    """The names in the value of `--types`, or None if it was not given."""
    if types is None:
        return None
    names = [name.strip() for name in types.split(",") if name.strip()]
    if not names:
        raise InputError("--types names no type. Write it as --types person,city.")
    return list(dict.fromkeys(names))
