"""Loads a model for a command, and streams texts through it."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Protocol

from hf_fewner.data import Prediction
from hf_fewner.modeling.example import Entity, Example

from .messages import quiet_transformers

# Enough for the pipeline to fill its batches, and little enough that memory stays flat and results come steadily.
CHUNK_TEXTS = 256
CHUNK_CHARACTERS = 50_000


class Tagger(Protocol):
    """What the commands need of a loaded model."""

    @property
    def types(self) -> list[str]: ...

    def __call__(self, texts: list[str], /) -> Any: ...


def load_tagger(model: str, device: str | None) -> Tagger:
    from hf_fewner.api import load

    quiet_transformers()
    return load(model, device=device)


def tag_examples(tagger: Tagger, examples: Iterable[Example]) -> Iterator[Prediction]:
    """Each example, in order, with the model's entities in place of its own labels."""
    for chunk in _chunks(examples):
        for example, found in zip(chunk, tagger([example.text for example in chunk]), strict=True):
            scores = {Entity(item["start"], item["end"], item["entity_group"]): item["score"] for item in found}
            tagged = replace(
                example, entities=tuple(scores), unknown=(), undecided=(), partial=False, annotated_types=None
            )
            yield Prediction(tagged, scores)


def _chunks(examples: Iterable[Example]) -> Iterator[list[Example]]:
    chunk: list[Example] = []
    characters = 0
    for example in examples:
        chunk.append(example)
        characters += len(example.text)
        if len(chunk) >= CHUNK_TEXTS or characters >= CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def with_progress(predictions: Iterable[Prediction], total: int | None = None) -> Iterator[Prediction]:
    """The same predictions, counted on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield from predictions
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    columns = "{task.completed:,.0f} texts", BarColumn(), TimeRemainingColumn() if total else TimeElapsedColumn()
    # rich would otherwise send standard output, and so the results, to the bar's stream.
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield from progress.track(predictions, total=total)
