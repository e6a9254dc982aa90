"""Teaching a base: from checked examples to a fitted pipeline."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from transformers import PreTrainedConfig

from .augment.names import labels_every_name
from .augment.propagation import Propagation
from .bases import Start
from .gpda import teach_with_corpus
from .hub.loading import Model
from .modeling.base_config import NERConfig
from .modeling.chains import make_chains
from .modeling.configuration_crf import BertPartialCRFConfig
from .modeling.encoder import make_windower
from .modeling.errors import InputError, InputWarning
from .modeling.example import Example
from .modeling.learning import check_described
from .modeling.modeling_crf import BertPartialCRF
from .modeling.passages import describe_losses, make_passages
from .modeling.pipeline_ner import FewShotNERPipeline
from .modeling.seen import SeenTexts
from .modeling.tagging import is_crf
from .modeling.windows import Windower
from .training.adaptation import adapt
from .training.crf_steps import start_prototypes, tune_crf
from .training.gold import count_gold
from .training.mixing import further_gold_copies, lengthened
from .training.presuming import presume_plain_text, shows_plain_text
from .training.recipe import choose_adaptation, describe_steps, lower_case_copies
from .training.steps import Adaptation

# What a base learned from labels that no person gave stays true of every model made from it.
_ORIGINS_OF_LABELS = ("corpus_sentences", "teacher", "model_labelled_sentences")


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """What a base is to learn. `found` holds the sentences that a corpus gave."""

    gold: Sequence[Example]
    descriptions: Mapping[str, str]
    method: str
    steps: int | None
    seed: int
    language: str | None
    found: Propagation | None = None

    @property
    def types(self) -> list[str]:
        """Those that the gold examples show."""
        return sorted({entity.label for example in self.gold for entity in example.entities})


def choose_method(base: PreTrainedConfig) -> str:
    """What `auto` stands for. A CRF base can only go on as a CRF."""
    return "crf" if base.model_type == BertPartialCRFConfig.model_type else "manner"


def teach(start: Start, lesson: Lesson) -> FewShotNERPipeline:
    """Adapt the base to the lesson, and record how."""
    if lesson.method == "auto":
        lesson = replace(lesson, method=choose_method(start.config))
    earlier = start.config.fit_settings
    language = lesson.language or earlier.get("language")
    origins = {name: earlier[name] for name in _ORIGINS_OF_LABELS if name in earlier}

    def train(augmented: Sequence[Example]) -> FewShotNERPipeline:
        with start.fresh() as (model, tokenizer, name):
            model, settings = _teach(model, make_windower(tokenizer, model.config), lesson, augmented)
        config, tuned = model.config, bool(settings.steps and lesson.gold)
        made = {"base": name, "method": lesson.method, "language": language, "seed": lesson.seed}
        config.fit_settings = origins | made | describe_steps(settings) | count_gold(lesson.gold)
        config.card_data, config.scores = {}, {}  # what the base's maker stated or measured is not known of this model
        seen = SeenTexts.of(config if lesson.method == "manner" else start.config)
        seen = seen.with_stored(lesson.gold) if lesson.method == "manner" else seen.without_support()
        (seen.with_training(lesson.gold, augmented) if tuned else seen).keep_in(config)
        if lesson.method == "manner":
            _inherit_calibration(config, start.config, tuned=tuned, has_corpus=bool(augmented))
        return FewShotNERPipeline(model, tokenizer, device=start.place, dtype="auto")

    ner = train(()) if lesson.found is None else teach_with_corpus(lesson.gold, lesson.found, train)
    if ner.model.config.fit_settings["steps"] and lesson.gold:
        _warn_of_unseen_types(sorted(set(ner.types) - set(lesson.types)), start.config.types, lesson.method)
    return ner


def _inherit_calibration(config: NERConfig, base: NERConfig, *, tuned: bool, has_corpus: bool) -> None:
    """The base's own holds for as long as its weights do. Its default for tuned models is for gold examples alone."""
    config.tuned_calibration = None if has_corpus else base.tuned_calibration
    config.calibration = config.tuned_calibration if tuned else base.calibration
    if not tuned and "calibrated_on" in base.fit_settings:
        config.fit_settings["calibrated_on"] = base.fit_settings["calibrated_on"]


def _teach(model: Any, windower: Windower, lesson: Lesson, augmented: Sequence[Example]) -> tuple[Model, Adaptation]:
    """The model after its gradient steps, and their settings."""
    trained = model.config.is_trained
    all_types = list(dict.fromkeys([*model.config.types, *lesson.types, *lesson.descriptions]))
    make: Any = make_chains if lesson.method == "crf" else make_passages
    passages, further = (make(windower, examples, all_types) for examples in (lesson.gold, augmented))
    # Steps on text without entities would only teach the model to find nothing.
    steps = 0 if lesson.steps is None and not lesson.types else lesson.steps
    pieces = sum(passage.pieces for passage in passages)
    settings = choose_adaptation(pieces, trained=trained, covers_names=labels_every_name(lesson.gold), steps=steps)
    if augmented:  # the teacher's labels have its leaning already
        settings = replace(settings, outside_margin=0.0)
    needed_share = 0.0
    if augmented and steps is None:
        gold_steps, settings = settings.steps, lengthened(settings, further)
        needed_share = gold_steps / settings.steps
    if not augmented:  # else the teacher's fit has warned already
        for loss in describe_losses(windower, lesson.gold):
            warnings.warn(loss, InputWarning, stacklevel=6)
    variants = make(windower, lower_case_copies(lesson.gold, lesson.seed), all_types)
    if settings.steps and passages and not any(map(shows_plain_text, passages)):
        # No copies in lower case: there the model would overlook the unlabelled names, and be taught to.
        passages, variants = presume_plain_text(passages, model.eval() if trained else None), []
    variants += further + (passages + variants) * further_gold_copies(passages + variants, further, needed_share)

    def run(how: Adaptation) -> Adaptation:
        return adapt(
            model,
            windower,
            lesson.types,
            passages,
            how,
            descriptions=lesson.descriptions,
            variants=variants,
            guessed=further,
            progress=True,
        )

    if lesson.method == "manner":
        return model, run(settings)
    if is_crf(model):
        crf = model.with_types(all_types)
        start_prototypes(crf, passages, set(all_types) - set(model.config.types))
    else:
        run(replace(settings, steps=0))  # for its prototypes
        crf = BertPartialCRF.from_manner(model, **({} if trained else {"emissions": "linear"}))
    tune_crf(crf, passages + variants, settings)
    return crf, settings


def check_lesson(config: NERConfig, lesson: Lesson) -> None:
    """Refuse what a base with this config cannot do."""
    method, types, descriptions, steps = lesson.method, lesson.types, lesson.descriptions, lesson.steps
    is_crf_base = config.model_type == BertPartialCRFConfig.model_type
    if is_crf_base and method == "manner":
        raise InputError(
            "the base is a CRF model, which cannot become a MANNER one. Use --method crf, or another base."
        )
    if (is_crf_base or method == "crf") and (steps == 0 or not types):
        remedy = "Leave out --steps 0" if steps == 0 else "Label some"
        raise InputError(f"a CRF learns only by training on entities. {remedy}, or fit with --method manner.")
    check_described(config, types, descriptions)
    if not (config.types or types or descriptions):
        raise InputError("the examples hold no entities. Label at least one, as in `[Ada](person) left.`")
    if steps == 0 and not config.is_trained:
        raise InputError("the base is a plain encoder, so it needs training. Leave out --steps 0.")


def _warn_of_unseen_types(unseen: list[str], earlier: list[str], method: str) -> None:
    if not unseen:
        return
    remedy = "Pass the base's own examples too" if set(unseen) & set(earlier) else "Label an example of each"
    remedy += ", or use --steps 0" if method == "manner" else ""
    warnings.warn(
        f"No example has the types {', '.join(unseen)}, and training may weaken them. {remedy}.",
        InputWarning,
        stacklevel=5,
    )
