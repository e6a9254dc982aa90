"""`fewner predict`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Annotated

import typer

from hf_fewner.data import Prediction, write_examples
from hf_fewner.data.texts import open_texts
from hf_fewner.data.writing import output_format
from hf_fewner.evaluation.scores import at_least
from hf_fewner.modeling.errors import InputError
from hf_fewner.modeling.example import Example

from . import options
from .files import check_output
from .highlight import print_highlighted
from .tagging import load_tagger, tag_examples, with_progress

Files = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE", help="Plain text, JSONL or labelled files; - for standard input."),
]
Texts = Annotated[list[str] | None, typer.Option("--text", metavar="TEXT", help="Tag this text. May be repeated.")]


def predict(
    model: options.Model,
    files: Files = None,
    texts: Texts = None,
    to_format: options.ToFormat = None,
    output: options.OutputFile = None,
    types: options.Types = None,
    min_score: options.MinScore = 0.0,
    device: options.Device = None,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Find the entities in texts."""
    wanted = options.split_types(types)
    if not files and not texts and sys.stdin.isatty():
        raise InputError('there is no text to tag. Pass a file, or --text "...", or pipe text in.')
    sources = files or ([] if texts else ["-"])
    check_output(output, sources)
    output_format(output, to_format)  # refuses what cannot be written
    given = [Example(text, origin="--text") for text in texts or ()]
    examples, total = open_texts(sources, format=from_format, encoding=encoding, text_column=text_column)

    tagger = load_tagger(model, device)
    if unknown := [name for name in wanted or () if name not in tagger.types]:
        raise InputError(f"--types names {unknown}, which the model does not know. It has {sorted(tagger.types)}.")
    predictions = _kept(tag_examples(tagger, chain(given, examples)), wanted, min_score)

    if output is not None or not sys.stdout.isatty():
        write_examples(with_progress(predictions, total and total + len(given)), output, format=to_format)
    elif to_format is not None:
        write_examples(predictions, None, format=to_format)
    else:
        print_highlighted(predictions, tagger.types)


def _kept(predictions: Iterable[Prediction], types: Sequence[str] | None, min_score: float) -> Iterator[Prediction]:
    for example, scores in predictions:
        kept = {
            entity: score
            for entity, score in at_least(min_score, scores).items()
            if types is None or entity.label in types
        }
        yield Prediction(replace(example, entities=tuple(kept)), kept)
