"""`fewner convert`, `check`, `sample` and `dataset`: labelled data, without a model."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from ..formats.reader import read_examples
from ..formats.writer import write_examples
from ..labels.checks import check_examples
from ..labels.sampling import sample_shots
from ..recipes.arguments import check_inputs, check_output
from . import options
from .messages import say, show


def convert(
    file: options.LabelledFile,
    output: options.OutputFile = None,
    to: options.ToFormat = None,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Write labelled examples in another format."""
    check_output(output, [file])
    examples = read_examples(file, format=from_format, encoding=encoding, text_column=text_column)
    count = write_examples(examples, output, format=to, whole=True)
    if output is not None:
        say(f"Wrote {count:,} {'example' if count == 1 else 'examples'} to {output}.")


def check(
    files: options.LabelledFiles,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Count the files' entities and list likely labelling mistakes."""
    sources = [
        read_examples(file, format=from_format, encoding=encoding, text_column=text_column)
        for file in check_inputs(files)
    ]
    show(check_examples(chain(*sources)).long_form())


Shots = Annotated[int, typer.Option("--shots", metavar="K", min=1, help="The least number of mentions of each type.")]


def sample(
    file: options.LabelledFile,
    shots: Shots = 5,
    seed: options.Seed = 0,
    to_format: options.ToFormat = None,
    output: options.OutputFile = None,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Draw a few examples of each type from a labelled file."""
    check_output(output, [file])
    examples = read_examples(file, format=from_format, encoding=encoding, text_column=text_column)
    write_examples(sample_shots(examples, shots, seed=seed), output, format=to_format)


dataset = typer.Typer(help="Make a benchmark into a Parquet dataset repo.", no_args_is_help=True, rich_markup_mode=None)

Name = Annotated[
    str,
    typer.Argument(metavar="NAME", help="cross_dataset, chinese_cross_dataset or crossner_gpda.", show_default=False),
]
DataDir = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A folder with the makers' files. What needs no sign-in is otherwise downloaded."),
]


@dataset.command()
def build(name: Name, output: options.OutputFolder, data_dir: DataDir = None) -> None:
    """Write a folder that datasets.load_dataset reads."""
    from ..benchmark.publish import build_dataset

    _quiet_datasets()
    build_dataset(name, output, data_dir)
    say(f"Wrote {name} to {output}.")


@dataset.command()
def push(
    name: Name,
    repo: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="USER/NAME", help="The repo to write. By default NAME in your account."),
    ] = None,
    data_dir: DataDir = None,
    public: Annotated[bool, typer.Option("--public", help="Let everyone read a new repo.")] = False,
) -> None:
    """Build it, and upload it to a private repo on the Hugging Face Hub."""
    from ..benchmark.publish import push_dataset

    _quiet_datasets()
    show(push_dataset(name, repo or name, data_dir, public=public))


def _quiet_datasets() -> None:
    """A line is logged for each config, in place of a bar for each split."""
    import datasets

    datasets.disable_progress_bars()
