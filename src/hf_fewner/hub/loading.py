"""Models by folder or hub id, with errors that say what to do. A folder's own code never runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from ..modeling.configuration_manner import MannerConfig
from ..modeling.errors import InputError
from ..modeling.modeling_manner import MannerForFewShotNER

Source = str | os.PathLike[str]


def load_model(
    source: Source, *, revision: str | None = None, dtype: torch.dtype | str | None = None
) -> tuple[MannerForFewShotNER, PreTrainedTokenizerBase]:
    """A model that hf_fewner saved, with its tokenizer."""
    if not _is_ours(source, revision):
        raise InputError(f"{source} is not a model saved by hf_fewner. To start from it, use `fewner fit --base`.")
    with _explained(source):
        config = MannerConfig.from_pretrained(source, revision=revision)
        model, report = MannerForFewShotNER.from_pretrained(
            source, config=config, revision=revision, dtype=dtype or torch.float32, output_loading_info=True
        )
        if report["missing_keys"]:
            raise InputError(f"its weights lack {min(report['missing_keys'])}. Copy or save the folder again.")
        return model, _load_tokenizer(source, revision=revision, config=config.encoder_config)


def load_base(base: Source | PreTrainedModel, **settings: Any) -> tuple[MannerForFewShotNER, PreTrainedTokenizerBase]:
    """A model of ours, or new heads with these config `settings` on a plain encoder. An object is used in place."""
    if isinstance(base, PreTrainedModel):
        ours = base.config.model_type == MannerConfig.model_type
        encoder_config = base.config.encoder_config if ours else base.config
        source = base.config.name_or_path or encoder_config.name_or_path
        if not source:
            raise InputError("the base has no known tokenizer. Save both in a folder, and pass that folder.")
        with _explained(source):
            tokenizer = _load_tokenizer(source, config=encoder_config)
        return base if ours else MannerForFewShotNER.from_encoder(base, tokenizer=tokenizer, **settings), tokenizer
    if _is_ours(base):
        return load_model(base)
    with _explained(base):
        tokenizer = _load_tokenizer(base)
        return MannerForFewShotNER.from_encoder(base, tokenizer=tokenizer, **settings), tokenizer


def _load_tokenizer(source: Source, **options: Any) -> PreTrainedTokenizerBase:
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False, **options)
    # Without its files, transformers makes a tokenizer that knows only the special pieces.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError("it has no tokenizer files. Save the tokenizer beside the weights.")
    return tokenizer


def _is_ours(source: Source, revision: str | None = None) -> bool:
    if Path(source).is_file():
        raise InputError(f"{source} is a file. Name a model's folder or hub id.")
    if Path(source).is_dir() and not Path(source, "config.json").is_file():
        raise InputError(f"{source} is not a model, as it has no config.json. Name a model's folder or hub id.")
    try:
        settings, _ = PreTrainedConfig.get_config_dict(source, revision=revision)
    except (OSError, ValueError) as error:
        if Path(source).is_dir():
            raise InputError(f"cannot read {Path(source, 'config.json')}. Copy or save the folder again.") from error
        raise InputError(
            f"{source} is neither a folder nor a model that could be fetched from the Hugging Face Hub. "
            "Check the name and the connection, and for a private model run `hf auth login`."
        ) from error
    return settings.get("model_type") == MannerConfig.model_type


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot load {source}: {error}") from error
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"cannot load {source}: {cause}. Check that it is a whole BERT-like model.") from error
