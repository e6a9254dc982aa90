"""Models by folder or hub id, with errors that say what to do. A folder's own code never runs."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import SafetensorError, safe_open
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME, cached_file

from ..files.paths import check_model_name, suggest_path
from ..files.swap import recover
from ..lineage import starter_of
from ..models.base import check_encoder
from ..models.crf import BertPartialCRF
from ..models.manner import MannerForFewShotNER
from ..runtime.configuration import BertPartialCRFConfig, MannerConfig, NERConfig, pinned_name
from ..runtime.encoder import ENCODER, CompactTokenizer, cache_first, check_weights, fetch_tokenizer
from ..runtime.errors import FORMAT_VERSION, InputError
from ..runtime.example import Example
from ..runtime.learner import Knowledge
from ..runtime.modeling import check_files
from ..saving.folder import EXPORT_TYPE
from . import starters

Source = str | os.PathLike[str]
Model = MannerForFewShotNER | BertPartialCRF

MODEL_CLASSES: dict[str, Any] = {
    MannerConfig.model_type: MannerForFewShotNER,
    BertPartialCRFConfig.model_type: BertPartialCRF,
}
_DTYPES = ("float32", "bfloat16", "float16", "auto")


def read_config(source: Source, revision: str | None = None) -> NERConfig | None:
    """The config of a model that hf_fewner saved, or None for any other model. No weights are fetched."""
    model_class = MODEL_CLASSES.get(_model_type(source, revision))
    if model_class is None:
        return None
    with _explained(source):
        return model_class.config_class.from_pretrained(source, revision=revision or "main")


def load_model(
    source: Source,
    *,
    revision: str | None = None,
    dtype: torch.dtype | str | None = None,
    encoder: PreTrainedModel | None = None,
    tokenizer: PreTrainedTokenizerBase | None = None,
) -> tuple[Model, PreTrainedTokenizerBase]:
    """A model that hf_fewner saved, with its tokenizer. A given `encoder` or `tokenizer` stands in for its own."""
    dtype_name = str(dtype or "float32").removeprefix("torch.")
    if dtype_name not in _DTYPES:
        raise InputError(f"a model cannot compute in {dtype_name}. Choose one of {', '.join(_DTYPES)}.")
    config = read_config(source, revision)
    if config is None:
        raise InputError(f"{source} is not a model saved by hf_fewner. To start from it, use `fewner fit --base`.")
    with _explained(source):
        if encoder is not None:
            model = _load_around(encoder, config, source, revision)
        else:
            model, report = MODEL_CLASSES[config.model_type].from_pretrained(
                source,
                config=config,
                revision=revision or "main",
                dtype=dtype_name,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
            )
            check_weights(report)
        tokenizer = tokenizer or _load_tokenizer(source, revision=revision, config=config.encoder_config)
        model.check_tokenizer(tokenizer)
        return model, tokenizer


def weight_files(source: Source, revision: str | None = None) -> list[str]:
    """A saved model's file of weights, or its shards."""
    options: dict[str, Any] = {"revision": revision, "_raise_exceptions_for_missing_entries": False}
    if whole := cached_file(source, SAFE_WEIGHTS_NAME, **options):
        return [whole]
    index = Path(str(cached_file(source, SAFE_WEIGHTS_INDEX_NAME, revision=revision)))
    shards = set(json.loads(index.read_bytes())["weight_map"].values())
    return [str(cached_file(source, name, revision=revision)) for name in sorted(shards)]


def _load_around(encoder: PreTrainedModel, config: NERConfig, source: Source, revision: str | None) -> Model:
    """Read all but the encoder, so that there is at no time a second one in memory."""
    is_checked, config.compact = check_files(source, {"revision": revision}), None
    model = MODEL_CLASSES[config.model_type](config, encoder)
    stored: dict[str, torch.Tensor] = {}
    for path in weight_files(source, revision):
        with safe_open(path, "pt") as file:
            stored |= {name: file.get_tensor(name) for name in file.keys() if not name.startswith(ENCODER)}  # noqa: SIM118
    shapes = {name: tensor.shape for name, tensor in model.state_dict().items() if not name.startswith(ENCODER)}
    lacking = [name for name, shape in shapes.items() if name not in stored or stored[name].shape != shape]
    check_weights({"missing_keys": lacking, "mismatched_keys": ()})
    model.load_state_dict(stored, strict=False)
    model.check_values(is_checked)
    model.finish_loading(source, {"revision": revision})
    return model.to(encoder.device).eval()


def load_base(
    base: Source | PreTrainedModel, *, tokenizer: PreTrainedTokenizerBase | None = None, **settings: Any
) -> tuple[MannerForFewShotNER, PreTrainedTokenizerBase]:
    """As `load_any_base`, for work that only MANNER can do."""
    model, tokenizer = load_any_base(base, tokenizer=tokenizer, **settings)
    if model.config.model_type != MannerConfig.model_type:
        raise InputError("the base is a CRF model, which has no prototypes. Name a MANNER model or a plain encoder.")
    return cast(MannerForFewShotNER, model), tokenizer


def load_any_base(
    base: Source | PreTrainedModel, *, tokenizer: PreTrainedTokenizerBase | None = None, **settings: Any
) -> tuple[Model, PreTrainedTokenizerBase]:
    """A model of ours, or MANNER's heads with these config `settings` on a plain encoder. An object is not copied."""
    if isinstance(base, PreTrainedModel):
        # By name, as a model that was loaded with its folder's own code is of another class.
        ours = base.config.model_type in MODEL_CLASSES
        if tokenizer is None:
            encoder_config = base.config.encoder_config if ours else base.config
            source = base.config.name_or_path or encoder_config.name_or_path
            if ours and not base.config.name_or_path and (starter := starter_of(base.config)):
                source = starters.tokenizer_place(starter)[0]  # which need not be its encoder's
            if not source:
                raise InputError("the base has no known tokenizer. Save both in a folder, and pass that folder.")
            with _explained(source):
                tokenizer = _load_tokenizer(source, config=encoder_config)
        if ours:
            model = _as_public(base)
            model.check_can_learn()
            return model, tokenizer
        return MannerForFewShotNER.from_encoder(base, tokenizer=tokenizer, **settings), tokenizer
    if starters.is_starter(base):
        return open_starter(str(base))
    if _model_type(base) in MODEL_CLASSES:
        model, tokenizer = load_model(base)
        model.check_can_learn()
        return model, tokenizer
    with _explained(base):
        check_encoder(AutoConfig.from_pretrained(base, trust_remote_code=False))
        tokenizer = tokenizer or _load_tokenizer(base)
        return MannerForFewShotNER.from_encoder(base, tokenizer=tokenizer, **settings), tokenizer


def base_name(base: Source) -> str:
    """How `fit_settings` names a base, so that it can be passed again."""
    return str(base) if starters.is_starter(base) else pinned_name(base)


def _as_public(model: Any) -> Model:
    """A model that was loaded with its folder's own code lacks today's methods, and may be of an earlier format."""
    kind = MODEL_CLASSES[model.config.model_type]
    if isinstance(model, kind) and model.config.format_version == FORMAT_VERSION:
        return model
    config = kind.config_class.from_dict(model.config.to_dict() | {"text_hashes": model.config.text_hashes})
    config.encoder_config = model.encoder.config
    public = kind(config, model.encoder).to(model.device)
    public.load_state_dict(model.state_dict())
    public.upgrade()
    if known := getattr(model, "knowledge", None):
        public.knowledge = Knowledge(
            earlier=known.earlier,
            earlier_examples=known.earlier_examples,
            prior_calibration=known.prior_calibration,
            unread=[Example.from_record(example.to_record()) for example in known.examples],
        )
    return public.eval()


def open_starter(name: str, folder: Path | None = None) -> tuple[MannerForFewShotNER, PreTrainedTokenizerBase]:
    """A starter with its tokenizer. `folder` may hold other weights for it."""
    model = starters.load_starter(name, folder)
    source, revision = starters.tokenizer_place(name, folder)
    with starters.fetching(name):
        return model, cache_first(_load_tokenizer, source, revision=revision, config=model.config.encoder_config)


def _load_tokenizer(source: Source, **options: Any) -> PreTrainedTokenizerBase:
    try:
        if named := CompactTokenizer.named_in(source, **options):
            return fetch_tokenizer(*named)
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False, **options)
    except InputError:
        raise
    except Exception as error:  # the tokenizers library raises nothing narrower
        raise InputError(f"its tokenizer cannot be read ({_cause(error)}). Copy or save it again.") from error
    # Without its files, transformers makes a tokenizer that knows only the special pieces.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError("it has no tokenizer files. Save the tokenizer beside the weights.")
    return tokenizer


def _model_type(source: Source, revision: str | None = None) -> str:
    recover(Path(source))
    check_model_name(source)
    if Path(source).is_dir() and not Path(source, "config.json").is_file():
        raise InputError(f"{source} is not a model, as it has no config.json. Name a model's folder or hub id.")
    try:
        settings, _ = PreTrainedConfig.get_config_dict(source, revision=revision)
        model_type = str(settings.get("model_type"))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        if Path(source).is_dir():
            raise InputError(f"cannot read {Path(source, 'config.json')}. Copy or save the folder again.") from error
        advice = "Check the name and the connection, and for a private model run `hf auth login`."
        raise InputError(
            f"{source} is neither a folder nor a model that could be fetched from the Hugging Face Hub. "
            f"{suggest_path(Path(source)) or advice}"
        ) from error
    if model_type == EXPORT_TYPE:
        raise InputError(f"{source} is an ONNX export, which will not do here. Name the model that it was made from.")
    return model_type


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
