"""From checked examples to a fitted pipeline."""

import copy
import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import torch
from transformers import AutoTokenizer, Pipeline, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from .data.languages import ENGLISH_ENCODER, choose_encoder
from .hub.loading import Source, load_base, read_config
from .hub.starter import STARTER_ENCODER, STARTER_FOLDER, load_starter
from .modeling.configuration_manner import MannerConfig
from .modeling.encoder import make_windower
from .modeling.errors import InputError, InputWarning
from .modeling.example import Example, keep_types
from .modeling.modeling_manner import MannerForFewShotNER
from .modeling.passages import describe_losses, make_passages
from .modeling.pipeline_ner import FewShotNERPipeline, check_described
from .training.adaptation import adapt
from .training.devices import choose_device
from .training.recipe import choose_adaptation, lower_case_copies

logger = logging.getLogger(__name__)

Base = Source | PreTrainedModel | Pipeline


def fit_examples(
    examples: Sequence[Example],
    *,
    descriptions: Mapping[str, str],
    base: Base | None,
    language: str | None,
    steps: int | None,
    seed: int,
    device: str | None,
    only: Sequence[str] | None = None,
) -> FewShotNERPipeline:
    """Load the base, adapt it to the examples and record how. `only` limits the types that are new to the base."""
    place = choose_device(device)
    base = _default_base(examples, language) if base is None else base
    base_config = _config_of(base)
    # Without their labels, the mentions of the base's own types would be taught to be no entities.
    examples = list(dict.fromkeys(examples if only is None else keep_types(examples, {*only, *base_config.types})))
    types = sorted({entity.label for example in examples for entity in example.entities})
    _check_request(base_config, types, descriptions, steps)
    with torch.random.fork_rng([place] if place.type == "cuda" else []), torch.inference_mode(False):
        torch.manual_seed(seed)
        model, tokenizer, base_name = _start_from(base)
        config, windower = model.to(place).config, make_windower(tokenizer, model.config)
        all_types = {*config.types, *types, *descriptions}
        for loss in describe_losses(windower, examples):
            warnings.warn(loss, InputWarning, stacklevel=3)

        passages = make_passages(windower, examples, all_types)
        trained = bool(config.memory_types or config.types)
        if steps is None and not types:
            steps = 0  # steps on text without entities would only teach the model to find nothing
        settings = choose_adaptation(sum(passage.pieces for passage in passages), trained=trained, steps=steps)
        if settings.steps:
            _warn_of_unseen_types(sorted(all_types - set(types)), config.types)
        variants = make_passages(windower, lower_case_copies(examples, seed), all_types)
        adapt(model, windower, types, passages, settings, descriptions=descriptions, variants=variants, progress=True)

    config.fit_settings = {"base": base_name, "language": language, "seed": seed, **asdict(settings)}
    return FewShotNERPipeline(model, tokenizer, task="token-classification", device=place)


def _default_base(examples: Sequence[Example], language: str | None) -> Source:
    encoder, reason = choose_encoder((example.text for example in examples), language)
    has_starter = encoder == ENGLISH_ENCODER and STARTER_FOLDER.is_dir()
    logger.info("Base: %s%s (%s).", "the starter, on " if has_starter else "", encoder, reason)
    return STARTER_FOLDER if has_starter else encoder


def _config_of(base: Base) -> PreTrainedConfig:
    """The config that the model will start with. No weights are fetched, as the request may yet be refused."""
    model = base.model if isinstance(base, Pipeline) else base
    config = model.config if isinstance(model, PreTrainedModel) else read_config(model)
    return config if config is not None and config.model_type == MannerConfig.model_type else MannerConfig()


def _check_request(
    config: PreTrainedConfig, types: list[str], descriptions: Mapping[str, str], steps: int | None
) -> None:
    """Refuse what a base with this config cannot do."""
    check_described(config, types, descriptions)
    if not (config.types or types or descriptions):
        raise InputError("the examples hold no entities. Label at least one, as in `[Ada](person) left.`")
    if steps == 0 and not (config.memory_types or config.types):
        raise InputError("the base is a plain encoder, so it needs training. Leave out --steps 0.")


def _start_from(base: Base) -> tuple[MannerForFewShotNER, PreTrainedTokenizerBase, str]:
    """The model to adapt, its tokenizer and its name. An object of the caller's is copied, not changed."""
    if base is STARTER_FOLDER:
        return load_starter(STARTER_FOLDER), AutoTokenizer.from_pretrained(STARTER_ENCODER), "starter"
    if not isinstance(base, Pipeline | PreTrainedModel):
        return *load_base(base), str(base)
    model, tokenizer = (base.model, base.tokenizer) if isinstance(base, Pipeline) else (base, None)
    return *load_base(copy.deepcopy(model).float(), tokenizer=tokenizer), model.name_or_path or type(model).__name__


def _warn_of_unseen_types(unseen: list[str], earlier: list[str]) -> None:
    if not unseen:
        return
    remedy = "Pass the base's own examples too" if set(unseen) & set(earlier) else "Label an example of each"
    warnings.warn(
        f"No example has the types {', '.join(unseen)}, and training may weaken them. {remedy}, or use --steps 0.",
        InputWarning,
        stacklevel=4,
    )
