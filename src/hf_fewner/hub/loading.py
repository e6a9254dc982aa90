"""Models by folder or hub id, with errors that say what to do. A folder's own code never runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from ..modeling.configuration_manner import MannerConfig
from ..modeling.encoder import check_encoder, check_weights
from ..modeling.errors import InputError
from ..modeling.modeling_manner import MannerForFewShotNER

Source = str | os.PathLike[str]

_DTYPES = ("float32", "bfloat16", "float16", "auto")


def read_config(source: Source, revision: str | None = None) -> MannerConfig | None:
    """The config of a model that hf_fewner saved, or None for any other model. No weights are fetched."""
    if not _is_ours(source, revision):
        return None
    with _explained(source):
        return MannerConfig.from_pretrained(source, revision=revision or "main")


def load_model(
    source: Source, *, revision: str | None = None, dtype: torch.dtype | str | None = None
) -> tuple[MannerForFewShotNER, PreTrainedTokenizerBase]:
    """A model that hf_fewner saved, with its tokenizer."""
    dtype_name = str(dtype or "float32").removeprefix("torch.")
    if dtype_name not in _DTYPES:
        raise InputError(f"a model cannot compute in {dtype_name}. Choose one of {', '.join(_DTYPES)}.")
    config = read_config(source, revision)
    if config is None:
        raise InputError(f"{source} is not a model saved by hf_fewner. To start from it, use `fewner fit --base`.")
    with _explained(source):
        loaded: Any = MannerForFewShotNER.from_pretrained(
            source,
            config=config,
            revision=revision or "main",
            dtype=dtype_name,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
        model, report = loaded
        check_weights(report)
        return model, _load_tokenizer(source, revision=revision, config=config.encoder_config)


def load_base(
    base: Source | PreTrainedModel, *, tokenizer: PreTrainedTokenizerBase | None = None, **settings: Any
) -> tuple[MannerForFewShotNER, PreTrainedTokenizerBase]:
    """A model of ours, or new heads with these config `settings` on a plain encoder. An object is used in place."""
    if isinstance(base, PreTrainedModel):
        # By name, as a model that was loaded with its folder's own code is of another class.
        ours = base.config.model_type == MannerConfig.model_type
        if tokenizer is None:
            encoder_config = base.config.encoder_config if ours else base.config
            source = base.config.name_or_path or encoder_config.name_or_path
            if not source:
                raise InputError("the base has no known tokenizer. Save both in a folder, and pass that folder.")
            with _explained(source):
                tokenizer = _load_tokenizer(source, config=encoder_config)
        if ours:
            return cast(MannerForFewShotNER, base), tokenizer
        return MannerForFewShotNER.from_encoder(base, tokenizer=tokenizer, **settings), tokenizer
    if _is_ours(base):
        return load_model(base)
    with _explained(base):
        check_encoder(AutoConfig.from_pretrained(base, trust_remote_code=False))
        tokenizer = tokenizer or _load_tokenizer(base)
        return MannerForFewShotNER.from_encoder(base, tokenizer=tokenizer, **settings), tokenizer


def _load_tokenizer(source: Source, **options: Any) -> PreTrainedTokenizerBase:
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False, **options)
    except Exception as error:  # the tokenizers library raises nothing narrower
        raise InputError(f"its tokenizer cannot be read ({_cause(error)}). Copy or save it again.") from error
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
        return settings.get("model_type") == MannerConfig.model_type
    except (OSError, ValueError, TypeError, AttributeError) as error:
        if Path(source).is_dir():
            raise InputError(f"cannot read {Path(source, 'config.json')}. Copy or save the folder again.") from error
        raise InputError(
            f"{source} is neither a folder nor a model that could be fetched from the Hugging Face Hub. "
            "Check the name and the connection, and for a private model run `hf auth login`."
        ) from error


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot load {source}: {error}") from error
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"cannot load {source}: {_cause(error)}. Check that it is a whole BERT-like model.") from error


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
