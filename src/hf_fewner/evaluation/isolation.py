"""Keeping one episode from affecting the next: a model's state, and the random generators."""

import copy
import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import PreTrainedConfig

_SAMPLED_VALUES = 256


class Snapshot:
    """A copy of a model's weights, buffers, modes and config, kept on the model's device."""

    def __init__(self, model: nn.Module) -> None:
        self._weights = [(weight, weight.detach().clone()) for weight in model.parameters()]
        self._modes = [(module, module.training) for module in model.modules()]
        self._buffers = [
            (module, name, buffer.clone())
            for module in model.modules()
            for name, buffer in module.named_buffers(recurse=False)
        ]
        self._knowledge = [(module, module.knowledge) for module in model.modules() if hasattr(module, "knowledge")]
        self._config = getattr(model, "config", None)
        self._settings = {} if self._config is None else _copied(vars(self._config))

    @torch.no_grad()
    def restore(self) -> None:
        for weight, saved in self._weights:
            weight.copy_(saved)
        # Buffers are replaced, because the memory's and the support's change size.
        for module, name, saved in self._buffers:
            setattr(module, name, saved.clone())
        for module, knowledge in self._knowledge:
            module.knowledge = knowledge
        for module, training in self._modes:
            module.training = training
        if self._config is not None:
            vars(self._config).clear()
            vars(self._config).update(_copied(self._settings))


def fingerprint(model: nn.Module) -> str:
    """A digest of evenly spaced values from every tensor: enough to tell two training runs apart."""
    tensors = [tensor.flatten() for tensor in model.state_dict().values()]
    samples = [tensor[:: max(1, len(tensor) // _SAMPLED_VALUES)].float() for tensor in tensors]
    values = torch.cat([torch.zeros(0), *(sample.cpu() for sample in samples)])
    return hashlib.sha256(values.numpy().tobytes()).hexdigest()[:16]


@contextmanager
def seeded(key: str, device: torch.device) -> Iterator[None]:
    """Seed Python's, NumPy's and torch's generators from `key`, and put their states back afterwards."""
    seed = random.Random(key).getrandbits(32)
    python_state, numpy_state = random.getstate(), np.random.get_state()
    on_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if on_cpu else [device], device_type="cuda" if on_cpu else device.type):
        try:
            random.seed(seed)
            np.random.seed(seed)
            torch.manual_seed(seed)
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


def _copied(settings: dict[str, Any]) -> dict[str, Any]:
    # An encoder holds its own config, which must stay the same object.
    return {
        name: value if isinstance(value, PreTrainedConfig) else copy.deepcopy(value) for name, value in settings.items()
    }
