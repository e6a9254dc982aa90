"""Whatever `fit` is given to a list of examples."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..modeling.example import Example
from ..modeling.markup import parse_markup
from .reading import read_examples


def collect_examples(
    data: Any, *, format: str | None = None, encoding: str = "utf-8", text_column: str | None = None
) -> list[Example]:
    """The examples of one source, or of an iterable of paths, marked-up texts, records and examples."""
    examples: list[Example] = []
    for item in [data] if isinstance(data, str | Path | Mapping | Example) else data:
        if isinstance(item, Example):
            examples.append(item)
        elif isinstance(item, Mapping):
            examples.append(Example.from_record(item))
        elif isinstance(item, str) and " " in item:
            examples.append(parse_markup(item))
        else:
            examples += read_examples(item, format=format, encoding=encoding, text_column=text_column)
    return examples
