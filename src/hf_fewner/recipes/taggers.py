"""Opens a model for a job, and streams texts through it."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..files.paths import check_model_name
from ..files.streams import Feed
from ..files.swap import recover
from ..formats.base import Prediction
from ..formats.slips import ask_about_look_alikes
from ..onnx.layout import find_export
from ..runtime.errors import InputError, warn
from ..runtime.example import Example, ScoredEntity
from .arguments import StrPath

if TYPE_CHECKING:
    import torch

    from ..models.pipeline import FewShotNERPipeline
    from ..runtime.tagger import MinScore, Tagger
    from ..teaching.tagger import Teachable

logger = logging.getLogger(__name__)

# Enough for the pipeline to fill its batches, and little enough that memory stays flat and results come steadily.
CHUNK_TEXTS = 256
CHUNK_CHARACTERS = 50_000
CHUNK_SECONDS = 0.2  # the longest that a text from a pipe waits for others

Tag = Callable[[list[str]], Iterable[list[ScoredEntity]]]


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide transformers' bars for loading and writing weights. Those of downloads stay, as these take long."""
    from transformers.utils.logging import set_tqdm_hook

    earlier = set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **{**kwargs, "disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(earlier)


def quiet_saving(tagger: "Teachable") -> AbstractContextManager[None]:
    """The same for saving a model. An export has no such bar, and may be used without transformers."""
    return nullcontext() if _is_exported(tagger) else quiet_transformers()


def _is_exported(tagger: "Teachable") -> bool:
    return not hasattr(tagger, "model")


def open_model(
    model: StrPath,
    *,
    device: "str | int | torch.device | None",
    dtype: "torch.dtype | str | None",
    revision: str | None,
    parts: dict[str, Any] | None = None,
) -> "Teachable":
    """What `hf_fewner.load` does. With `parts`, as for `load_sharing`, it takes no dtype and no revision."""
    recover(Path(model))
    check_model_name(model)
    if folder := find_export(model, revision):  # only a model that is no export needs torch
        from ..onnx.tagger import OnnxTagger

        if str(device) not in ("None", "cpu", "-1"):
            raise InputError(f"{model} is an ONNX export, which runs on the CPU. For {device}, use its source model.")
        if dtype not in (None, "auto"):
            raise InputError(f"{model} is an ONNX export, whose precision is fixed. Leave out dtype.")
        return OnnxTagger(folder)

    from ..hub.load import load_model
    from ..hub.sharing import load_sharing
    from ..models.pipeline import FewShotNERPipeline
    from ..runtime.encoder import choose_device

    place = choose_device(device)
    network, tokenizer = (
        load_model(model, revision=revision, dtype=dtype) if parts is None else load_sharing(model, parts)
    )
    return FewShotNERPipeline(network, tokenizer, device=place, dtype=dtype or "auto")


def load_tagger(model: StrPath, device: str | None, parts: dict[str, Any] | None = None) -> "Teachable":
    """A model or an export, by its folder or hub id."""
    recover(Path(model))  # or its name would be looked up on the hub
    with nullcontext() if find_export(model) else quiet_transformers():  # an export needs no transformers
        return open_model(model, device=device, dtype=None, revision=None, parts=parts)


def load_taggers(models: Sequence[StrPath], device: str | None) -> list["Teachable"]:
    """Several that are only to tag. Those with equal encoders or tokenizers share them."""
    parts: dict[str, Any] | None = {} if len(models) > 1 else None
    return [load_tagger(model, device, parts) for model in models]


def check_call(tagger: "Tagger", types: Sequence[str] | None, min_score: "MinScore" = 0.0) -> None:
    """Before a long run. A type that is new to the model may be a slip of the hand."""
    tagger.check_options(types, min_score)
    if new := [name for name in types or () if name not in tagger.types]:
        hint = ask_about_look_alikes(new, tagger.types)
        (warn if hint else logger.info)(
            f"The model has not learned {', '.join(new)}, so it goes by the name alone.{hint}"
        )


def load_teacher(model: StrPath, device: str | None) -> "FewShotNERPipeline":
    """A model that is to label text for another, which takes more than its entities."""
    teacher = load_tagger(model, device)
    if _is_exported(teacher):
        raise InputError(f"{model} is an export, which cannot teach. Name the model that it was made from.")
    return cast("FewShotNERPipeline", teacher)


def tag_examples(tag: Tag, examples: Iterable[Example]) -> Iterator[Prediction]:
    """Each example, in order, with the entities that were found in place of its own labels."""
    for chunk in _chunks(examples):
        for example, found in zip(chunk, tag([example.text for example in chunk]), strict=True):
            yield Prediction.of(example, found)
        sys.stdout.flush()  # the chunk's results are written by now, and the next may be long in coming


def _chunks(examples: Iterable[Example]) -> Iterator[list[Example]]:
    chunk: list[Example] = []
    characters, deadline = 0, 0.0
    for example in examples:
        if not chunk:
            characters, deadline = 0, time.monotonic() + CHUNK_SECONDS
        chunk.append(example)
        characters += len(example.text)
        is_full = len(chunk) >= CHUNK_TEXTS or characters >= CHUNK_CHARACTERS
        if is_full or (isinstance(examples, Feed) and not examples.arrives_by(deadline)):
            yield chunk
            chunk = []
    if chunk:
        yield chunk
