"""The starters: each an update of an encoder with heads, small enough to ship."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ..lineage import STANDARDISATION_FILE, STARTERS, WEIGHTS, mark_lineage, weights_mark
from ..lineage import STARTERS_FOLDER as STARTERS_FOLDER
from ..models.manner import MannerForFewShotNER
from ..models.origin import mark_release, starter_origin
from ..runtime.configuration import MannerConfig
from ..runtime.encoder import add_twins, apply_update, cache_first, load_encoder
from ..runtime.errors import InputError


def is_starter(base: object) -> bool:
    """Whether a base names a starter. A folder of that name is `./starter`, or a `Path`."""
    return isinstance(base, str) and base in STARTERS


def load_starter(name: str, folder: Path | None = None) -> MannerForFewShotNER:
    """Its encoder with the update merged in, so that nothing needs peft. `folder` may hold another update."""
    folder, pinned = folder or STARTERS_FOLDER / name, STARTERS[name]
    config = MannerConfig.from_pretrained(folder)
    with fetching(name):
        encoder = cache_first(load_encoder, pinned.encoder, revision=pinned.revision, add_pooling_layer=False)
    add_twins(encoder, update := read_update(folder))
    config.encoder_config = encoder.config
    model = MannerForFewShotNER(config, encoder)
    apply_update(model.state_dict(), update)
    if (folder / STANDARDISATION_FILE).exists():
        model.load_state_dict(load_file(folder / STANDARDISATION_FILE), strict=False)
    mark_release(config, starter_origin(name, update))
    mark_lineage(config, weights_mark(name))
    return model.eval()


def tokenizer_place(name: str, folder: Path | None = None) -> tuple[str, str | None]:
    """Where its tokenizer is, and at which revision: with its weights if it changed its encoder's."""
    folder = folder or STARTERS_FOLDER / name
    return (str(folder), None) if (folder / "tokenizer.json").exists() else STARTERS[name]


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Explain a failure to get the encoder or its tokenizer, which do not ship with the package."""
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(
            f"the starter is built on {STARTERS[name].encoder}, which could not be fetched from the Hugging Face Hub "
            "or read from its cache. Check the connection, or name a model's folder with `base=`."
        ) from error


def read_update(folder: Path) -> dict[str, torch.Tensor]:
    """The stored tensors, named as in a model that has peft's layers."""
    return load_file(folder / WEIGHTS)
