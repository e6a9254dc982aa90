"""What both models do alike: hold an encoder, find words among its pieces, and save their own code."""

import inspect
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.dynamic_module_utils import get_relative_import_files

from .base_config import NERConfig
from .encoder import check_encoder, load_encoder
from .errors import InputError
from .pieces import SPECIAL, piece_kinds

if TYPE_CHECKING:
    # Only files that this one imports are saved with a checkpoint. The pipeline names both models.
    from .pipeline_ner import FewShotNERPipeline  # noqa: F401


class NERModel(PreTrainedModel):
    """An encoder for a subclass to put heads on."""

    config: NERConfig
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False
    _supports_sdpa = True
    piece_kinds: torch.Tensor

    def __init__(self, config: NERConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.encoder = encoder or AutoModel.from_config(config.encoder_config)
        if getattr(self.encoder, "pooler", None) is not None:
            self.encoder.pooler = None
        self.dropout = nn.Dropout(config.dropout)
        self.register_buffer("piece_kinds", torch.zeros(config.encoder_config.vocab_size, dtype=torch.uint8))

    @classmethod
    def from_encoder(
        cls,
        encoder: str | os.PathLike[str] | PreTrainedModel,
        *,
        tokenizer: PreTrainedTokenizerBase | None = None,
        **settings: Any,
    ) -> Self:
        """Put new heads on a pretrained encoder. `settings` are config values."""
        config_class: Any = cls.config_class
        if unknown := settings.keys() - {*inspect.signature(config_class.__init__).parameters, "attn_implementation"}:
            raise InputError(f"there is no setting {min(unknown)!r}. {config_class.__name__} lists them.")
        loaded: Any = encoder if isinstance(encoder, PreTrainedModel) else load_encoder(encoder)
        check_encoder(loaded.config)
        tokenizer = tokenizer or AutoTokenizer.from_pretrained(loaded.name_or_path, trust_remote_code=False)
        # A new parent config would otherwise reset the encoder to eager attention.
        settings = {"attn_implementation": loaded.config._attn_implementation} | settings
        model = cls(config_class(loaded.base_model.config, **settings), loaded.base_model)
        model.piece_kinds = piece_kinds(tokenizer, len(model.piece_kinds))
        return model.to(loaded.device).eval()

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.encoder.set_input_embeddings(value)

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Save the weights and config, with the code that runs them where hf_fewner is not installed."""
        Path(save_directory).mkdir(parents=True, exist_ok=True)
        for file in {__file__, *get_relative_import_files(__file__)}:
            shutil.copyfile(file, Path(save_directory, Path(file).name))
        super().save_pretrained(save_directory, *args, **kwargs)
        # safetensors makes its files private to their owner, whatever the umask.
        for weights in Path(save_directory).glob("model*.safetensors"):
            with suppress(OSError):  # some file systems have no modes
                shutil.copymode(Path(save_directory, "config.json"), weights)

    def full_precision(self) -> torch.autocast:
        """A context without autocast: only the encoder may compute in 16 bits."""
        return torch.autocast(self.device.type, enabled=False)

    def encode_pieces(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """A stock tokenizer's rows to `[batch, pieces, hidden]` states and the `[batch, pieces]` kind of each piece."""
        hidden = self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        kinds = self.piece_kinds[input_ids]
        return hidden, kinds if attention_mask is None else kinds.masked_fill(attention_mask == 0, SPECIAL)
