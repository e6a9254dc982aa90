"""From checked examples to a fitted pipeline."""

import copy
import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import torch
from transformers import AutoTokenizer, Pipeline, PreTrainedModel, PreTrainedTokenizerBase

from .data.languages import ENGLISH_ENCODER, choose_encoder
from .hub.loading import Source, load_base
from .hub.starter import STARTER_ENCODER, load_starter
from .modeling.encoder import make_windower
from .modeling.errors import InputError, InputWarning
from .modeling.example import Example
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
) -> FewShotNERPipeline:
    """Load the base, adapt it to the examples and record how."""
    place = choose_device(device)
    with torch.random.fork_rng([place] if place.type == "cuda" else []):
        torch.manual_seed(seed)
        model, tokenizer, base_name = _start_from(base, examples, language)
        config, windower = model.to(place).config, make_windower(tokenizer, model.config)
        types = sorted({entity.label for example in examples for entity in example.entities})
        check_described(config, types, descriptions)
        all_types = {*config.types, *types, *descriptions}
        if not all_types:
            raise InputError("the examples hold no entities. Label at least one, or name a type with --describe.")
        for loss in describe_losses(windower, examples):
            warnings.warn(loss, InputWarning, stacklevel=3)

        passages = make_passages(windower, examples, all_types)
        trained = bool(config.memory_types or config.types)
        if steps == 0 and not trained:
            raise InputError(f"{base_name} is a plain encoder, so it needs training. Leave out --steps 0.")
        if steps is None and not types:
            steps = 0  # steps on text without entities would only teach the model to find nothing
        settings = choose_adaptation(sum(passage.pieces for passage in passages), trained=trained, steps=steps)
        if settings.steps:
            _warn_of_unseen_types(sorted(all_types - set(types)), config.types)
        variants = make_passages(windower, lower_case_copies(examples, seed), all_types)
        adapt(model, windower, types, passages, settings, descriptions=descriptions, variants=variants, progress=True)

    config.fit_settings = {"base": base_name, "language": language, "seed": seed, **asdict(settings)}
    return FewShotNERPipeline(model, tokenizer, task="token-classification", device=place)


def _start_from(
    base: Base | None, examples: Sequence[Example], language: str | None
) -> tuple[MannerForFewShotNER, PreTrainedTokenizerBase, str]:
    """The model to adapt, its tokenizer and its name. An object of the caller's is copied, not changed."""
    if base is None:
        base, reason = choose_encoder((example.text for example in examples), language)
        if base == ENGLISH_ENCODER:
            logger.info("Base: the starter, on %s (%s).", base, reason)
            return load_starter(), AutoTokenizer.from_pretrained(STARTER_ENCODER), "starter"
        logger.info("Base: %s (%s).", base, reason)
    if isinstance(base, Pipeline):
        return copy.deepcopy(base.model).float(), base.tokenizer, base.model.name_or_path or "a fitted model"
    if isinstance(base, PreTrainedModel):
        return *load_base(copy.deepcopy(base).float()), base.name_or_path or type(base).__name__
    return *load_base(base), str(base)


def _warn_of_unseen_types(unseen: list[str], earlier: list[str]) -> None:
    if not unseen:
        return
    remedy = "Pass the base's own examples too" if set(unseen) & set(earlier) else "Label an example of each"
    warnings.warn(
        f"No example has the types {', '.join(unseen)}, and training may weaken them. {remedy}, or use --steps 0.",
        InputWarning,
        stacklevel=4,
    )
