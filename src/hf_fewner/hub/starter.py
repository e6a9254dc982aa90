"""The starter: a low-rank update of an encoder with heads and memory, small enough to ship."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ..modeling.configuration_manner import MannerConfig
from ..modeling.encoder import load_encoder
from ..modeling.errors import InputError
from ..modeling.lineage import STARTER, STARTER_ENCODER
from ..modeling.modeling_manner import MannerForFewShotNER

STARTER_FOLDER = Path(__file__).with_name("starter_weights")

WEIGHTS = "update.safetensors"
DOWN, UP = ".lora_A.default.weight", ".lora_B.default.weight"


def is_starter(base: object) -> bool:
    """Whether a base names the starter. A folder of that name is `./starter`, or a `Path`."""
    return isinstance(base, str) and base == STARTER


def load_starter(folder: Path = STARTER_FOLDER) -> MannerForFewShotNER:
    """The encoder with the update merged into it, so that nothing downstream needs peft."""
    config = MannerConfig.from_pretrained(folder)
    with fetching():
        encoder = load_encoder(STARTER_ENCODER, add_pooling_layer=False)
    config.encoder_config = encoder.config
    model = MannerForFewShotNER(config, encoder)
    update, state = read_update(folder), model.state_dict()
    for name, tensor in update.items():
        if name.endswith(DOWN):
            layer = name.removesuffix(DOWN)
            state[f"{layer}.weight"].addmm_(update[layer + UP].float(), tensor.float())
        elif not name.endswith(UP):
            state[name].copy_(tensor)
    return model.eval()


@contextmanager
def fetching() -> Iterator[None]:
    """Explain a failure to get the encoder or its tokenizer, which do not ship with the package."""
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(
            f"the starter is built on {STARTER_ENCODER}, which could not be fetched from the Hugging Face Hub or "
            "read from its cache. Check the connection, or name a model's folder with --base."
        ) from error


def read_update(folder: Path) -> dict[str, torch.Tensor]:
    """The stored tensors, named as in a model that has peft's layers."""
    return load_file(folder / WEIGHTS)
