"""Unlabelled text of any origin as a stream of documents, which split into sentences with their links."""

from .corpus import Corpus
from .document import Document

__all__ = ["Corpus", "Document"]
