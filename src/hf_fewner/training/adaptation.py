"""Gradient steps on a support set (Equation 13)."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import get_constant_schedule, get_linear_schedule_with_warmup

from ..modeling.descriptions import description_passages
from ..modeling.evidence import Evidence
from ..modeling.modeling_manner import MannerForFewShotNER
from ..modeling.objective import negative_log_likelihood
from ..modeling.packing import batches
from ..modeling.passages import Passage
from ..modeling.tagging import declare_types, read_passages, store, with_negatives
from ..modeling.windows import Windower
from .devices import has_fast_bfloat16
from .drift import follow_drift
from .lower_layers import layer_stack, lower_layers_cached
from .progress import counted

_MAX_CACHED_PIECES = 250_000
# Not cuDNN's, which plans anew for each shape. Packed batches seldom repeat one.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True, kw_only=True)
class Adaptation:
    """How to take the steps. The defaults are the paper's.

    Attributes:
        head_learning_rate: The rate above the encoder, by default the encoder's.
        batch_pieces: The size of a step, by default the whole support set.
        tuned_layers: How many top layers learn, by default all. The embeddings never do.
        decay: Whether the rate warms up and then falls to zero, instead of staying constant.
        dropout: Whether the encoder's dropout is on.
        adam_epsilon: Added before Adam's bias correction, as by the authors' optimiser, so it damps the first steps.
        max_grad_norm: The norm that gradients are clipped to, by default none.
    """

    steps: int = 50
    learning_rate: float = 3e-5
    head_learning_rate: float | None = None
    batch_pieces: int | None = None
    tuned_layers: int | None = None
    decay: bool = False
    dropout: bool = True
    weight_decay: float = 1e-3
    adam_epsilon: float = 1e-6
    max_grad_norm: float | None = None


def adapt(
    model: MannerForFewShotNER,
    windower: Windower,
    types: Sequence[str],
    passages: Sequence[Passage],
    settings: Adaptation,
    *,
    descriptions: Mapping[str, str] | None = None,
    variants: Sequence[Passage] = (),
    progress: bool = False,
) -> None:
    """Tune the model on the passages, then store them as its support. `variants` are only trained on.

    Randomness comes from torch's global generator.
    """
    config, descriptions = model.config, descriptions or {}
    knows_spans = bool(config.memory_types or config.types)
    model.eval()
    declare_types(model, windower, types, descriptions)
    if not (settings.steps and passages):
        store(model, passages)
        return

    # Examples that the model already holds would count twice, and keep their vectors from before the steps.
    model.support.withdraw({passage.example_hash for passage in passages})
    worded = description_passages(windower, config.types, config.descriptions) if config.description_weight else []
    with _tuning(model, [*passages, *variants, *worded], settings.tuned_layers):
        if knows_spans and config.rejection and config.typing == "mention":
            # Found before the steps, which teach the span head to pass over these very spans.
            with torch.no_grad():
                passages = with_negatives(config, passages, read_passages(model, passages)[0])
        with follow_drift(model, passages):
            _take_steps(model, [*passages, *variants], settings, progress)
        declare_types(model, windower, config.types, {})
        store(model, passages)


@contextmanager
def _tuning(model: MannerForFewShotNER, passages: Sequence[Passage], tuned_layers: int | None) -> Iterator[None]:
    """Freeze what does not learn, and cache its output if that fits in memory."""
    layers = list(layer_stack(model.encoder) or [])
    frozen = 0 if tuned_layers is None else max(0, len(layers) - tuned_layers)
    learned_before = {parameter: parameter.requires_grad for parameter in model.parameters()}
    embeddings = getattr(model.encoder, "embeddings", model.get_input_embeddings())
    nn.ModuleList([embeddings, *layers[:frozen]]).requires_grad_(False)
    try:
        with ExitStack() as stack:
            if sum(passage.pieces for passage in passages) <= _MAX_CACHED_PIECES:
                windows = [window for passage in passages for window in passage.windows]
                stack.enter_context(lower_layers_cached(model.encoder, windows, frozen))
            stack.enter_context(torch.enable_grad())
            stack.enter_context(sdpa_kernel(_ATTENTION_KERNELS))
            yield
    finally:
        model.eval()
        model.zero_grad(set_to_none=True)
        for parameter, learned in learned_before.items():
            parameter.requires_grad_(learned)


def _take_steps(model: MannerForFewShotNER, passages: list[Passage], settings: Adaptation, progress: bool) -> None:
    support = model.support
    earlier = Evidence.join([support.mentions(), support.descriptions()])
    schedule = list(islice(_draw_batches(passages, settings.batch_pieces), settings.steps))
    # Prototypes need every mention. Those outside a step's batch count with the vectors that they last had.
    with torch.no_grad():
        _, latest, all_targets = read_passages(model, passages)

    optimizer = _optimizer(model, settings)
    rates = get_constant_schedule(optimizer)
    if settings.decay:
        rates = get_linear_schedule_with_warmup(optimizer, settings.steps // 10, settings.steps)
    mixed = has_fast_bfloat16(model.device)
    model.train()
    model.encoder.train(settings.dropout)
    for step in counted(settings.steps, "Training") if progress else range(settings.steps):
        with torch.autocast(model.device.type, torch.bfloat16, enabled=mixed):
            span_logits, units, targets = read_passages(model, [passages[index] for index in schedule[step]])
        others = []
        if len(schedule[step]) < len(passages):
            in_batch = torch.isin(all_targets["passages"], torch.tensor(schedule[step], device=model.device))
            others.append(latest.select(~in_batch))
            latest.vectors[in_batch] = units.vectors.detach()
        evidence = Evidence.join([earlier, *others, units])
        prototypes = model.make_prototypes(evidence, len(support.prototypes))
        negatives = evidence.vectors[evidence.classes == 0] if model.config.rejection else None
        negative_log_likelihood(model, span_logits, targets["positions"], units, prototypes, negatives).backward()
        if settings.max_grad_norm:
            nn.utils.clip_grad_norm_(model.parameters(), settings.max_grad_norm)
        for group in optimizer.param_groups:
            group["eps"] = settings.adam_epsilon / (1 - group["betas"][1] ** (step + 1)) ** 0.5
        optimizer.step()
        optimizer.zero_grad()
        rates.step()
    model.eval()


def _draw_batches(passages: list[Passage], batch_pieces: int | None) -> Iterator[list[int]]:
    """Endless sorted batches of indices, passing over all passages in turn."""
    order = list(range(len(passages)))
    rng = random.Random(int(torch.randint(2**31, ())))
    total = sum(passage.pieces for passage in passages)
    while batch_pieces is None or total <= batch_pieces:
        yield order

    def shuffled() -> Iterator[int]:
        while True:
            yield from rng.sample(order, len(order))

    for batch in batches(shuffled(), lambda index: passages[index].pieces, batch_pieces):
        yield sorted(set(batch))


def _optimizer(model: MannerForFewShotNER, settings: Adaptation) -> torch.optim.Optimizer:
    learning = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    encoder = [parameter for name, parameter in learning.items() if name.startswith("encoder.")]
    heads = [parameter for name, parameter in learning.items() if not name.startswith("encoder.")]
    head_rate = settings.head_learning_rate or settings.learning_rate
    groups: list[dict[str, Any]] = [{"params": encoder}, {"params": heads, "lr": head_rate}]
    return torch.optim.AdamW(groups, lr=settings.learning_rate, weight_decay=settings.weight_decay, fused=True)
