"""The two ways in: building an index, and opening whatever is given as a corpus for search."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..corpora import Corpus
from ..sentence import Retriever
from .bm25 import Bm25Writer, open_bm25
from .filling import fill
from .folder import IndexFolder, is_index
from .manifest import Manifest, damaged

logger = logging.getLogger(__name__)


@contextmanager
def open_retriever(
    corpus: Any,
    *,
    encoding: str = "utf-8",
    text_column: str | None = None,
    format: str | None = None,
    device: str | None = None,
) -> Iterator[Retriever]:
    """Search an index folder, an OpenSearch URL, or any corpus, which is indexed with BM25 for the time being."""
    only = corpus[0] if isinstance(corpus, list | tuple) and len(corpus) == 1 else corpus
    if isinstance(only, str | os.PathLike) and os.path.isdir(only) and is_index(Path(only)):  # noqa: PTH112
        folder = IndexFolder(Path(only))
        if (manifest := folder.load()) is None:
            raise damaged(folder, "it is empty")
        manifest.check_finished(folder)
        with open_bm25(folder) as retriever:
            yield retriever
        return
    texts = Corpus(corpus, encoding=encoding, text_column=text_column, format=format)
    with tempfile.TemporaryDirectory(prefix="fewner-index-", ignore_cleanup_errors=True) as scratch:
        build_index(texts, scratch)
        with open_bm25(IndexFolder(Path(scratch))) as retriever:
            yield retriever


def build_index(corpus: Corpus, destination: str | os.PathLike[str]) -> int:
    folder = IndexFolder(Path(destination))
    folder.load()
    with folder.locked():
        return fill(corpus, Bm25Writer(folder), folder.load() or Manifest("bm25"), folder.save, folder).sentences
