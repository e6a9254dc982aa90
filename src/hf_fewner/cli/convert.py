"""`fewner convert`."""

from pathlib import Path

from ..data import read_examples, write_examples


def convert(file: str, output: Path | None = None) -> None:
    """Write labelled examples in another format."""
    write_examples(read_examples(file), output)
