"""Fitting a CRF model to a few examples."""

from collections.abc import Sequence

import torch

from ..modeling.chains import Chain
from ..modeling.modeling_crf import BertPartialCRF
from ..modeling.targets import send
from .crf_batches import chain_inputs
from .steps import Adaptation, plan_batches, take_steps, tuning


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
