"""The model that a fit starts from: choosing it, and loading it once for any number of trainings."""

import copy
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from transformers import Pipeline, PreTrainedModel, PreTrainedTokenizerBase

from ..hub import starters
from ..hub.load import MODEL_CLASSES, Model, Source, base_name, load_any_base, read_config
from ..labels.language import Language
from ..lineage import STARTERS, starter_of
from ..models.manner import MannerForFewShotNER
from ..models.origin import LOCAL_BASE
from ..models.pipeline import FewShotNERPipeline
from ..runtime.configuration import MannerConfig, NERConfig, hub_name, pinned_name
from ..runtime.encoder import choose_device, make_windower
from ..runtime.errors import InputError
from ..runtime.learner import Learner
from ..runtime.modeling import not_compact
from ..runtime.rules import Rules
from ..saving.seen import SeenTexts
from ..teaching.tagger import relabel_present

logger = logging.getLogger(__name__)

Base = Source | PreTrainedModel | Pipeline


class Start:
    """A base whose `config` and `seen` texts are known at once.

    Its weights are fetched when needed, as a request may yet be refused. Only once it is made `reusable` does it keep
    them after a training, which takes twice the memory. Those of its types that are `renamed` get their new name first,
    or are dropped if that is None.
    """

    def __init__(
        self, base: Base, *, seed: int, device: str | None, renamed: Sequence[tuple[str, str | None]] = ()
    ) -> None:
        self.place = choose_device(device)
        self.config = _config_of(base)
        if any(old in (*self.config.types, *Rules(**self.config.rules).types) for old, _ in renamed):
            model, tokenizer, _ = _load(base)
            base = FewShotNERPipeline(model, tokenizer, device=self.place, dtype="auto")
            relabel_present(base, renamed)
            self.config = _config_of(base)
        at_hand = getattr(base.model if isinstance(base, Pipeline) else base, "examples", None)
        self.seen = SeenTexts.of(self.config, at_hand or ())
        self._base, self._seed, self.reusable = base, seed, False
        self._loaded: tuple[Model, PreTrainedTokenizerBase, str, torch.Tensor] | None = None

    @contextmanager
    def fresh(self) -> Iterator[tuple[Model, PreTrainedTokenizerBase, str]]:
        """A model to train, its tokenizer and its name. torch's generators are in the same state each time."""
        with torch.random.fork_rng([self.place] if self.place.type == "cuda" else []), torch.inference_mode(False):
            torch.manual_seed(self._seed)
            model, tokenizer, name, state = loaded = self._loaded or (*self._load(), torch.get_rng_state())
            torch.set_rng_state(state)
            if self.reusable:
                self._loaded, model = loaded, copy.deepcopy(model)
            yield model.to(self.place), tokenizer, name

    def _load(self) -> tuple[Model, PreTrainedTokenizerBase, str]:
        model, tokenizer, name = _load(self._base)
        if isinstance(model, MannerForFewShotNER):
            Learner(model.to(self.place), make_windower(tokenizer, model.config)).prepare()
        return model, tokenizer, name


def default_base(language: Language) -> Source:
    logger.info("Base: %s, on %s (%s).", language.starter, STARTERS[language.starter].encoder, language.reason)
    return language.starter


def check_compact_base(base: str) -> None:
    """Refuse a base whose config shows that no compact model can come of it. The save checks the weights."""
    if starters.is_starter(base) or ((config := read_config(base)) and config.compact):
        return
    if config and (config.model_type != MannerConfig.model_type or config.fit_settings.get("steps")):
        raise not_compact(f"its base, {base}, has had gradient steps")
    if not (config and starter_of(config)) and not hub_name(config.encoder_config.name_or_path if config else base):
        raise not_compact(LOCAL_BASE)


def _config_of(base: Base) -> NERConfig:
    if not isinstance(base, str | os.PathLike | PreTrainedModel | Pipeline):
        raise InputError(
            f"the base is a {type(base).__name__}. Give a folder, a hub id, a model or a pipeline, and not an export."
        )
    if starters.is_starter(base):
        base = starters.STARTERS_FOLDER / str(base)
    model = base.model if isinstance(base, Pipeline) else base
    config: Any = model.config if isinstance(model, PreTrainedModel) else read_config(model)
    return config if config is not None and config.model_type in MODEL_CLASSES else MannerConfig()


def _load(base: Base) -> tuple[Model, PreTrainedTokenizerBase, str]:
    """An object of the caller's is copied, not changed."""
    if not isinstance(base, Pipeline | PreTrainedModel):
        return *load_any_base(base), base_name(base)
    model, tokenizer = (base.model, base.tokenizer) if isinstance(base, Pipeline) else (base, None)
    return *load_any_base(copy.deepcopy(model).float(), tokenizer=tokenizer), pinned_name(model.name_or_path)
