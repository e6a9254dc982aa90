"""Writing a starter's weights folder, as `hf_fewner.hub.starters` reads it."""

import copy
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import PreTrainedTokenizerBase

from hf_fewner import MannerForFewShotNER
from hf_fewner.lineage import WEIGHTS
from hf_fewner.runtime.encoder import CAPITAL, DOWN, ENCODER, TWINS, UP

_LEARNED = ("support.", "summary.")  # from a user's examples


def save_starter(model: MannerForFewShotNER, folder: Path, scale: float = 1.0) -> None:
    """Store all but the frozen encoder, in half precision, with the encoder's update times `scale`."""
    # peft keeps a layer's scales in a dict. Attention layers have a number of the same name.
    scales = (getattr(layer, "scaling", None) for layer in model.modules())
    if any(isinstance(scale, dict) and scale != {"default": 1} for scale in scales):
        raise ValueError("the update must be unscaled: peft's alpha has to equal its rank")
    tensors = {
        name: tensor
        for name, tensor in model.state_dict().items()
        if name.endswith((DOWN, UP)) or not name.startswith((ENCODER, *_LEARNED))
    }
    tensors |= {name: tensor.half() * scale for name, tensor in tensors.items() if name.endswith(UP)}
    if not any(name.endswith(DOWN) for name in tensors):
        raise ValueError("the model has no low-rank update apart from its encoder, so its training would be lost")
    _write(model, tensors, folder)


def save_small_starter(
    model: MannerForFewShotNER, tokenizer: PreTrainedTokenizerBase, capitals: Mapping[str, torch.Tensor], folder: Path
) -> None:
    """Store all but the embeddings of its pieces. Those follow from its encoder's, with the `capitals`."""
    left_out = (*_LEARNED, f"{ENCODER}embeddings.word_embeddings.")
    tensors = {name: tensor for name, tensor in model.state_dict().items() if not name.startswith(left_out)}
    _write(model, tensors | {name: capitals[name] for name in (TWINS, CAPITAL)}, folder)
    tokenizer.save_pretrained(folder)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)


def _write(model: MannerForFewShotNER, tensors: Mapping[str, torch.Tensor], folder: Path) -> None:
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).detach().cpu().contiguous()
        for name, tensor in tensors.items()
    }
    config = copy.deepcopy(model.config)
    config.dtype = config.encoder_config.dtype = torch.float32  # the frozen encoder may have been narrower
    config.save_pretrained(folder)
    save_file(tensors, folder / WEIGHTS)
