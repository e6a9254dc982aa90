"""The gradient steps of `fit` for a CRF model. They are set and batched as MANNER's are."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch
from transformers import get_constant_schedule, get_linear_schedule_with_warmup

from ..modeling.chains import Chain
from ..modeling.targets import send
from .adaptation import Adaptation, _draw_batches, _optimizer, _tuning
from .crf_batches import chain_inputs
from .devices import has_fast_bfloat16
from .progress import counted


def tune_crf(model: Any, chains: Sequence[Chain], settings: Adaptation) -> None:
    """Train a CRF model in place. Randomness comes from torch's global generator."""
    schedule = list(islice(_draw_batches(list(chains), settings.batch_pieces), settings.steps))
    drawn = list(dict.fromkeys(chains[index] for batch in schedule for index in batch))
    with _tuning(model.eval(), drawn, settings.tuned_layers):
        optimizer = _optimizer(model, settings)
        rates = get_constant_schedule(optimizer)
        if settings.decay:
            rates = get_linear_schedule_with_warmup(optimizer, settings.steps // 10, settings.steps)
        model.train()
        model.encoder.train(settings.dropout)
        for step in counted(settings.steps, "Training"):
            inputs = chain_inputs([chains[index] for index in schedule[step]], model.config)
            inputs = {key: value if key == "lengths" else send(value, model.device) for key, value in inputs.items()}
            with torch.autocast(model.device.type, torch.bfloat16, enabled=has_fast_bfloat16(model.device)):
                loss = model(**inputs).loss
            loss.backward()
            if settings.max_grad_norm:
                torch.nn.utils.clip_grad_norm_(model.parameters(), settings.max_grad_norm)
            optimizer.step()
            optimizer.zero_grad()
            rates.step()
