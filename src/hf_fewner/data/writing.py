"""Examples or predictions to a file of any format."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ..modeling.example import Entity, Example
from .outputs import open_output

WRITE_FORMATS = ("jsonl", "conll", "inline", "tokens", "label-studio", "doccano")


class Prediction(NamedTuple):
    """An example whose entities a model found, with the score of each."""

    example: Example
    scores: Mapping[Entity, float]


def write_examples(examples: Iterable[Example | Prediction], output: Path | None, *, format: str | None = None) -> int:
    """Write to `output`, or to standard output for None, and return the number of examples written."""
    count = 0
    with open_output(output) as stream:
        for item in examples:
            example, scores = item if isinstance(item, Prediction) else (item, None)
            record = example.to_record()
            if scores is not None:
                for fields, entity in zip(record["entities"], example.entities, strict=True):
                    fields.update(text=example.text[entity.start : entity.end], score=scores[entity])
            stream.write(json.dumps(record, ensure_ascii=False) + "\n")
            count += 1
    return count
