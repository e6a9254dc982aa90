"""Indexes of unlabelled sentences: BM25 on disk, dense vectors, and OpenSearch."""

from .opening import build_index, open_retriever

__all__ = ["build_index", "open_retriever"]
