"""`fewner index`."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .messages import say

Sources = Annotated[
    list[str],
    typer.Argument(metavar="CORPUS", help="Files or folders of text, or - for standard input.", show_default=False),
]
Destination = Annotated[
    str,
    typer.Option("--output", "-o", metavar="DIR", help="The folder to write.", show_default=False),
]


def index(
    sources: Sources,
    output: Destination,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Index unlabelled text, for --corpus. After an interruption, the same command resumes."""
    from hf_fewner.augment.corpora import Corpus
    from hf_fewner.augment.retrieval import build_index

    paths = [source if "://" in source else Path(source) for source in sources]
    corpus = Corpus(paths, encoding=encoding, text_column=text_column, format=from_format)
    say(f"{output} holds {build_index(corpus, output):,} sentences.")
