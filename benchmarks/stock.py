"""What `benchmarks.speed` compares with. Each takes a list of texts."""

import time
from collections.abc import Callable, Collection
from typing import Any
from unittest.mock import patch

import regex
import torch
from transformers import AutoConfig, AutoModelForTokenClassification, pipeline

from hf_fewner.runtime import windows

_STRIDE = 32  # without a stride it would drop all but a document's start
_BATCH_SIZES = {"cpu": (4, 16, 32), "cuda": (16, 64, 256)}
_LONG_TEXT = 2000  # characters that fill a window


def stock_pipeline(ner: Any, dtype: torch.dtype = torch.float32) -> Any:
    """`pipeline("token-classification")` on a copy of our encoder, under an untrained head with as many tags."""
    ours = ner.model.config
    config = AutoConfig.for_model(**ours.encoder_config.to_dict() | {"id2label": ours.id2label, "label2id": None})
    model = AutoModelForTokenClassification.from_config(config)
    model.base_model.load_state_dict(ner.model.encoder.state_dict(), strict=False)
    model.classifier.bias.data[0] = 100  # it finds nothing, which is the least work for it
    settings = {"aggregation_strategy": "simple", "stride": _STRIDE, "device": ner.device}
    return pipeline("token-classification", model=model.to(dtype).eval(), tokenizer=ner.tokenizer, **settings)


def stock_at_its_best(ner: Any, texts: list[str], dtypes: Collection[torch.dtype]) -> tuple[Callable, str]:
    """The stock pipeline on sorted texts, with the dtype and batch size that were quickest in a trial, and those."""
    sizes, by_length = _BATCH_SIZES[ner.device.type], sorted(texts, key=len)
    trial = by_length[max(0, len(texts) - max(sizes)) // 2 :][: max(sizes)]
    if len(trial[0]) > _LONG_TEXT:  # a batch is of windows, which are large already
        sizes, trial = (
            (1, sizes[0]) if ner.device.type == "cpu" else sizes,
            trial[: 1 if ner.device.type == "cpu" else 32],
        )
    trials = []
    for dtype in dtypes:
        stock = stock_pipeline(ner, dtype)
        stock(trial[0][:200])
        for size in sizes:
            start = time.perf_counter()
            stock(trial, batch_size=size)
            trials.append((time.perf_counter() - start, size, dtype, stock))
    _, size, dtype, stock = min(trials, key=lambda entry: entry[0])

    def tag(texts: list[str]) -> list[Any]:
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        found = dict(zip(order, stock([texts[index] for index in order], batch_size=size), strict=True))
        return [found[index] for index in range(len(texts))]

    return tag, f"sorted batches of {size} in {dtype}"


def in_long_windows(ner: Any) -> Callable:
    """Our model reading as the stock pipeline does: in full windows that overlap, and not a sentence at a time."""

    def tag(texts: list[str]) -> list[Any]:
        with patch.object(windows, "_SENTENCE_END", regex.compile(r"(?!)")):
            return ner(texts)

    return tag
