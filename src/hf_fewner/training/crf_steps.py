"""Fitting a CRF model to a few examples."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch

from ..models.crf import BertPartialCRF
from ..runtime.configuration import BertPartialCRFConfig
from ..runtime.encoder import packed_inputs, send
from ..runtime.modeling import head_outputs
from ..runtime.passages import Chain
from ..runtime.scores import Outputs, unit
from .steps import Adaptation, plan_batches, take_steps, tuning


@torch.no_grad()
def start_prototypes(model: BertPartialCRF, chains: Sequence[Chain], types: Collection[str]) -> None:
    """Point each of these types' prototypes at the mean of its mentions. A few steps barely turn a random one."""
    if model.config.emissions == "linear":
        return
    vectors = defaultdict(list)
    chains = [chain for chain in chains if any(mention.label in types for mention in chain.mentions)]
    outputs = head_outputs(model, [window for chain in chains for window in chain.windows])
    words = Outputs.of(model.config, outputs).vectors  # [words, size]
    for first, chain in zip(accumulate((len(chain.positions) for chain in chains), initial=0), chains, strict=False):
        for start, end, label in chain.mentions:
            vectors[label].append(words[first + start : first + end].mean(axis=0))
    for index, name in enumerate(model.config.types):
        if name in types and name in vectors:
            mean = unit(np.stack(vectors[name])).mean(axis=0, keepdims=True)
            model.prototypes.weight[index].copy_(torch.from_numpy(unit(mean)[0]))


def chain_inputs(chains: Sequence[Chain], config: BertPartialCRFConfig) -> dict[str, Any]:
    """The packed arguments of `BertPartialCRF.forward`."""
    windows = [window for chain in chains for window in chain.windows]
    return {
        **packed_inputs(windows, config.encoder_config, all_views=config.emissions == "regression"),
        "lengths": [len(chain.allowed) for chain in chains],
        "allowed": torch.from_numpy(np.concatenate([chain.allowed for chain in chains])),
    }


def tune_crf(model: BertPartialCRF, chains: Sequence[Chain], settings: Adaptation) -> None:
    """Train the model in place. Randomness comes from torch's global generator."""

    def loss_of(batch: list[int]) -> torch.Tensor:
        inputs = chain_inputs([chains[index] for index in batch], model.config)
        inputs = {key: value if key == "lengths" else send(value, model.device) for key, value in inputs.items()}
        return model(**inputs).loss

    plan = plan_batches(chains, settings)
    drawn = list(dict.fromkeys(chains[index] for batch in plan for index in batch))
    with tuning(model.eval(), drawn, settings):
        take_steps(model, plan, loss_of, settings, progress=True)
