"""Labelled files to examples and back."""

from .collecting import collect_examples
from .reading import READ_FORMATS, read_examples
from .writing import WRITE_FORMATS, Prediction, write_examples

__all__ = ["READ_FORMATS", "WRITE_FORMATS", "Prediction", "collect_examples", "read_examples", "write_examples"]
