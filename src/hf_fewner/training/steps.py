"""The gradient steps that fit either model to a few examples: their settings, batches and loop."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import PreTrainedModel

from ..progress import counted
from ..runtime.encoder import can_pack, encode_packed, has_fast_bfloat16, packed_inputs, piece_budget
from ..runtime.modeling import NERModel
from ..runtime.passages import Passage
from ..runtime.windows import Window, batches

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
        tunes_projection: Whether the projection into the space of the prototypes learns.
        outside_margin: Added to MANNER's O logit in training only. Above 0, the tuned model errs toward finding spans.
        leaves_own_out: Whether a mention is typed against the prototype of its type's other mentions, as a new one is.
        state_dropout: The rate of dropout on what the frozen layers give to the tuned ones.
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
    tunes_projection: bool = True
    outside_margin: float = 0.0
    leaves_own_out: bool = False
    state_dropout: float = 0.0
    decay: bool = False
    dropout: bool = True
    weight_decay: float = 1e-3
    adam_epsilon: float = 1e-6
    max_grad_norm: float | None = None


@contextmanager
def tuning(model: NERModel, passages: Sequence[Passage], settings: Adaptation) -> Iterator[None]:
    """Freeze what does not learn, and cache its output if that fits in memory."""
    layers = list(layer_stack(model.encoder) or [])
    frozen = 0 if settings.tuned_layers is None else max(0, len(layers) - settings.tuned_layers)
    learned_before = {parameter: parameter.requires_grad for parameter in model.parameters()}
    embeddings = getattr(model.encoder, "embeddings", model.get_input_embeddings())
    nn.ModuleList([embeddings, *layers[:frozen]]).requires_grad_(False)
    if not settings.tunes_projection and hasattr(model, "projection"):
        model.projection.requires_grad_(False)
    try:
        with ExitStack() as stack:
            needs_lower_layers = getattr(model.config, "emissions", None) == "regression"
            if not needs_lower_layers and sum(passage.pieces for passage in passages) <= _MAX_CACHED_PIECES:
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


def plan_batches(passages: Sequence[Passage], settings: Adaptation) -> list[list[int]]:
    """The sorted indices of each step's passages. Randomness comes from torch's global generator."""
    return list(islice(_draw_batches(passages, settings.batch_pieces), settings.steps))


def take_steps(
    model: NERModel,
    plan: Sequence[list[int]],
    loss_of: Callable[[list[int]], torch.Tensor],
    settings: Adaptation,
    *,
    progress: bool,
) -> None:
    """A step for each batch of the plan, on the parameters that `tuning` left free."""
    from transformers import get_constant_schedule, get_linear_schedule_with_warmup  # slow, and most fits take no step

    optimizer = _optimizer(model, settings)
    rates = get_constant_schedule(optimizer)
    if settings.decay:
        rates = get_linear_schedule_with_warmup(optimizer, len(plan) // 10, len(plan))
    mixed = has_fast_bfloat16(model.device)
    model.train()
    model.encoder.train(settings.dropout)
    for step in counted(range(len(plan)), "steps") if progress else range(len(plan)):
        with torch.autocast(model.device.type, torch.bfloat16, enabled=mixed), _noisy_states(model, settings):
            loss = loss_of(plan[step])
        loss.backward()
        if settings.max_grad_norm:
            nn.utils.clip_grad_norm_(model.parameters(), settings.max_grad_norm)
        for group in optimizer.param_groups:
            group["eps"] = settings.adam_epsilon / (1 - group["betas"][1] ** (step + 1)) ** 0.5
        optimizer.step()
        optimizer.zero_grad()
        rates.step()
    model.eval()


def _noisy_states(model: NERModel, settings: Adaptation) -> AbstractContextManager[Any]:
    """A context with dropout on the input of the lowest tuned layer."""
    # Not `layer_stack`, which knows the layers by their number: those that are cached have left the list.
    stacks = (module for module in model.encoder.modules() if isinstance(module, nn.ModuleList))
    layers = [layer for layer in next(stacks, ()) if any(weight.requires_grad for weight in layer.parameters())]
    if not (settings.state_dropout and layers):
        return nullcontext()
    return layers[0].register_forward_pre_hook(
        lambda _, args: (nn.functional.dropout(args[0], settings.state_dropout), *args[1:])
    )


def _draw_batches(passages: Sequence[Passage], batch_pieces: int | None) -> Iterator[list[int]]:
    """Endless batches, passing over all passages in turn."""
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


def _optimizer(model: NERModel, settings: Adaptation) -> torch.optim.Optimizer:
    learning = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    encoder = [parameter for name, parameter in learning.items() if name.startswith("encoder.")]
    heads = [parameter for name, parameter in learning.items() if not name.startswith("encoder.")]
    head_rate = settings.head_learning_rate or settings.learning_rate
    groups: list[dict[str, Any]] = [{"params": encoder}, {"params": heads, "lr": head_rate}]
    return torch.optim.AdamW(groups, lr=settings.learning_rate, weight_decay=settings.weight_decay, fused=True)


def layer_stack(encoder: PreTrainedModel) -> nn.ModuleList | None:
    """The encoder's layers, or None if it has no plain list of them."""
    stacks = (module for module in encoder.modules() if isinstance(module, nn.ModuleList))
    return next((stack for stack in stacks if len(stack) == encoder.config.num_hidden_layers), None)


@contextmanager
def lower_layers_cached(
    encoder: PreTrainedModel, windows: Sequence[Window], frozen: int, known: dict[bytes, torch.Tensor] | None = None
) -> Iterator[None]:
    """Within the context, the first `frozen` layers are looked up instead of run. It takes only these `windows`.

    `known` maps a window's piece ids to its `[pieces, hidden]` states, and may be shared by encoders with the same
    lower layers.
    """
    stack = layer_stack(encoder)
    frozen = min(frozen, encoder.config.num_hidden_layers - 1)  # the look-up feeds a layer, so one must run
    if stack is None or not frozen or not can_pack(encoder.config):
        yield
        return
    layers = list(stack)
    outputs = {} if known is None else known
    windows = [window for window in windows if window.piece_ids.tobytes() not in outputs]
    current: list[tuple[bytes, int, slice]] = []

    def note_windows(_: nn.Module, args: Any, kwargs: dict[str, Any]) -> None:
        current[:] = _windows_in(kwargs)

    def keep(_: nn.Module, args: Any, output: Any) -> None:
        hidden = output[0] if isinstance(output, tuple) else output
        outputs.update({key: hidden[row, places].clone() for key, row, places in current})

    def look_up(_: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
        hidden = torch.zeros_like(args[0])
        for key, row, places in current:
            hidden[row, places] = outputs[key]
        return hidden, *args[1:]

    def use(chosen: list[nn.Module]) -> None:
        del stack[:]
        stack.extend(chosen)

    try:
        with encoder.register_forward_pre_hook(note_windows, with_kwargs=True):
            use(layers[:frozen])
            with torch.no_grad(), layers[frozen - 1].register_forward_hook(keep):
                for batch in batches(windows, lambda window: len(window.piece_ids), piece_budget(encoder.device)):
                    inputs = packed_inputs(batch, encoder.config)
                    encode_packed(encoder, *(inputs[key].to(encoder.device) for key in ("input_ids", "segment_ids")))
            use(layers[frozen:])
            with layers[frozen].register_forward_pre_hook(look_up):
                yield
    finally:
        use(layers)


def _windows_in(inputs: dict[str, Any]) -> Iterator[tuple[bytes, int, slice]]:
    """The piece ids, row and columns of each window in an encoder's packed inputs."""
    all_ids, all_positions = inputs["input_ids"].cpu().numpy(), inputs["position_ids"].cpu().numpy()
    for row, (ids, positions) in enumerate(zip(all_ids, all_positions, strict=True)):
        # Positions start again at each window. They do so at each piece of padding too, and no window is that short.
        starts = [*(positions == positions[0]).nonzero()[0].tolist(), len(ids)]
        for start, end in pairwise(starts):
            if end - start > 1:
                yield ids[start:end].tobytes(), row, slice(start, end)
