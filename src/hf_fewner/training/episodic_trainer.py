"""Training on source episodes (section 3.2 of the paper)."""

from dataclasses import dataclass, field
from typing import Any

import torch
from accelerate.utils import gather_object
from transformers import Trainer, TrainerCallback, TrainingArguments

from ..modeling.modeling_manner import MannerForFewShotNER
from .collator import EpisodeCollator


@dataclass
class EpisodicTrainingArguments(TrainingArguments):
    """`TrainingArguments` in which a batch is a batch of episodes. The defaults are the paper's."""

    per_device_train_batch_size: int = 1
    learning_rate: float = 3e-5
    weight_decay: float = 1e-3
    warmup_steps: float = 0.1
    max_grad_norm: float = 5.0
    remove_unused_columns: bool = False
    # Each process keeps its own copy of the memory, and the trainer keeps the copies equal.
    ddp_broadcast_buffers: bool | None = False
    head_learning_rate: float | None = field(
        default=None, metadata={"help": "The rate of the layers above the encoder. By default, learning_rate."}
    )
    freeze_embeddings: bool = field(default=True, metadata={"help": "Whether the encoder's embeddings stay fixed."})


class _MemoryWriter(TrainerCallback):
    """Holds a step's memory writes until its end, when every process applies everybody's in the same order."""

    def __init__(self) -> None:
        self.pending: list[list[tuple[str, torch.Tensor]]] = []

    def on_step_end(self, args: Any, state: Any, control: Any, *, model: MannerForFewShotNER, **kwargs: Any) -> None:
        by_process = gather_object([self.pending])
        self.pending = []
        generator = torch.Generator().manual_seed(args.seed + state.global_step)
        for batches in zip(*by_process, strict=True):
            for name, vectors in (write for batch in batches for write in batch):
                model.memory.write(name, vectors, generator)


class EpisodicTrainer(Trainer):
    """A `Trainer` whose datasets hold episodes. `processing_class` is the tokenizer."""

    args: EpisodicTrainingArguments

    def __init__(self, model: MannerForFewShotNER, args: EpisodicTrainingArguments, **kwargs: Any) -> None:
        kwargs.setdefault("data_collator", EpisodeCollator(kwargs["processing_class"], model.config))
        if args.freeze_embeddings:
            getattr(model.encoder, "embeddings", model.get_input_embeddings()).requires_grad_(False)
        super().__init__(model, args, **kwargs)
        self._memory_writer = _MemoryWriter()
        self.callback_handler.callbacks.insert(0, self._memory_writer)

    def compute_loss(self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, **kwargs: Any) -> Any:
        outputs = model(**inputs)
        if model.training:
            self._memory_writer.pending.append(outputs.memory_writes)
        return (outputs.loss, outputs) if return_outputs else outputs.loss

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        is_new = self.optimizer is None
        optimizer = super().create_optimizer(*args, **kwargs)
        if is_new and self.args.head_learning_rate is not None:
            in_encoder = set(self.model.encoder.parameters())
            for group in list(optimizer.param_groups):
                heads = [parameter for parameter in group["params"] if parameter not in in_encoder]
                group["params"] = [parameter for parameter in group["params"] if parameter in in_encoder]
                optimizer.add_param_group({**group, "params": heads, "lr": self.args.head_learning_rate})
        return optimizer
