"""The settings of both models."""

import inspect
import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypedDict

from transformers import AutoConfig, PreTrainedConfig

from .errors import FORMAT_VERSION, InputError, check_calibration, check_format_version

ENTRY = "pipeline_ner"  # the file from which transformers takes a saved model's classes
_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


class FitSettings(TypedDict, total=False):
    """How a model was made. What is under `recipe` only informs, and may differ between releases.

    Attributes:
        examples: The number of gold examples, with the `mentions` of each type.
        calibrated_on: The number of held-out predictions that the calibration was fitted to.
        corpus_sentences: How many were `"retrieved"`, `"propagated"` and `"explored"`.
        teacher: Of a student, with the `model_labelled_sentences` that it gave.
        ways: Of the episodes of a pretraining, with their `shots`.
    """

    base: str | None
    method: str
    language: str | None
    seed: int
    steps: int
    recipe: dict[str, float | None]
    examples: int
    mentions: dict[str, int]
    calibrated_on: int
    corpus_sentences: dict[str, int]
    teacher: str | None
    model_labelled_sentences: int
    ways: int
    shots: int


class NERConfig(PreTrainedConfig):
    """An encoder's config, the types to find, and the names of the code that is saved with a checkpoint.

    Args:
        encoder_config: The config of any BERT-like encoder.
        window_size: The most pieces that the encoder reads at once.
        syllables: Whether an entity may end at any Han character, and between the pieces of a Korean word.
        dropout: The rate on the encoder's output.
        types: The types that the model finds.
        shown_as: For classes of a CRF that were merged or dropped, the type that each now stands for, or None.
        rules: The word lists, patterns and barred strings, as `Rules` has them. Replace it, and do not change it.
        fit_settings: How the model was made.
        scores: The `"dev"` and `"folds"` scores for the card, each marked `outdated` once the model has changed.
        calibration: The three numbers that `calibrate` passes the pipeline's scores through.
        tuned_calibration: The `calibration` that `fit` starts from after gradient steps, if there is no regression.
        text_hashes: Hashes of the texts that the model has learned from, for `SeenTexts`. They are never saved.
        training_sets: What is saved in their place: digests of whole sets of texts.
        card_data: Metadata for the model's card, such as `license`, over what is known of the model.
        prototype_class: The name of the subclass that made the prototypes, if one did.
        compact: Only in a compact folder: the `encoder` to fetch, its `revision`, and the `digest` of its weights once
            they are updated. With `own_tokenizer`, the folder holds that. A loaded model is whole, and has None.
    """

    sub_configs: ClassVar[dict[str, Any]] = {"encoder_config": AutoConfig}
    saved_classes: ClassVar[tuple[str, str]]  # the names of the config's and the model's

    def __init__(
        self,
        encoder_config: PreTrainedConfig | dict[str, Any] | None = None,
        *,
        window_size: int = 256,
        syllables: bool = False,
        dropout: float = 0.1,
        types: list[str] | None = None,
        shown_as: dict[str, str | None] | None = None,
        rules: dict[str, Any] | None = None,
        fit_settings: FitSettings | None = None,
        scores: dict[str, Any] | None = None,
        calibration: list[float] | None = None,
        tuned_calibration: list[float] | None = None,
        text_hashes: dict[str, Any] | None = None,
        training_sets: list[str] | None = None,
        card_data: dict[str, Any] | None = None,
        prototype_class: str | None = None,
        compact: dict[str, Any] | None = None,
        format_version: int = FORMAT_VERSION,
        **kwargs: Any,
    ) -> None:
        check_format_version(format_version)
        check_calibration(calibration)
        check_calibration(tuned_calibration)
        kwargs.pop("checksums", None)  # they are of a folder's files, and each save writes its own
        if not isinstance(encoder_config, PreTrainedConfig):
            encoder_config = AutoConfig.for_model(**(encoder_config or {"model_type": "bert"}))
        self.encoder_config = encoder_config
        self.window_size = window_size
        self.syllables = syllables
        self.dropout = dropout
        self.shown_as = dict(shown_as or {})
        self.rules = dict(rules or {})
        self.fit_settings = FitSettings(**(fit_settings or {}))
        self.scores = dict(scores or {})
        self.calibration = calibration
        self.tuned_calibration = tuned_calibration
        self.text_hashes = dict(text_hashes or {})
        self.training_sets = list(training_sets or [])
        self.card_data = dict(card_data or {})
        self.prototype_class = prototype_class
        self.compact = compact
        self.format_version = format_version

        super().__init__(**kwargs)
        self.set_types(types or [])
        self.update(self._saved_code())

    @classmethod
    def setting_names(cls) -> list[str]:
        """The keywords of this class and its parents, without those of transformers."""
        kinds = (kind for kind in cls.__mro__ if issubclass(kind, NERConfig))
        parameters = (item for kind in kinds for item in inspect.signature(kind.__init__).parameters.values())
        return list(dict.fromkeys(item.name for item in parameters if item.kind is item.KEYWORD_ONLY))

    @property
    def is_trained(self) -> bool:
        """Whether the heads have learned anything, or are new ones on a plain encoder."""
        return bool(self.types)

    @property
    def reads_descriptions(self) -> bool:
        """Whether a type's name and description count as evidence of it."""
        return False

    @property
    def averages_examples(self) -> bool:
        """Whether examples move the prototypes, as in the paper. If not, episodes train through the regression."""
        return False

    def to_dict(self) -> dict[str, Any]:
        # `pipeline()` puts classes into `custom_pipelines`, and a save names other files in `auto_map`.
        values = {**super().to_dict(), **self._saved_code()}
        del values["text_hashes"]
        # A config is published with its model, and a local path is private.
        encoder, settings = values["encoder_config"], values["fit_settings"]
        encoder["_name_or_path"] = hub_name(encoder.get("_name_or_path")) or ""
        if not _HUB_ID.fullmatch(settings.get("base") or "none"):  # a folder is there by its absolute path
            settings["base"] = None
        return values

    def set_types(self, types: list[str]) -> None:
        """Name the types, and with them the IOB2 tags of the logits."""
        self.types = list(types)
        shown = [self.shown_as.get(name, name) for name in types]
        tags = ["O", *(tag for name in shown for tag in (iob2_names([name])[1:] if name else "OO"))]
        self.id2label = dict(enumerate(tags))
        self.label2id = {tag: tags.index(tag) for tag in tags}

    def record_scores(self, scores: dict[str, Any], kind: str = "dev") -> None:
        """Keep `"dev"` or `"folds"` scores for the card."""
        self.scores = self.scores | {kind: scores}

    def current_scores(self, kind: str = "dev") -> dict[str, Any] | None:
        """The recorded scores, unless the model has learned since."""
        scores = self.scores.get(kind)
        return scores if scores and not scores.get("outdated") else None

    def outdate_scores(self) -> None:
        self.scores = {kind: scores | {"outdated": True} for kind, scores in self.scores.items()}

    def _saved_code(self) -> dict[str, Any]:
        config, model, pipeline = (f"{ENTRY}.{name}" for name in (*self.saved_classes, "FewShotNERPipeline"))
        tasks = ("token-classification", "ner")
        return {
            "auto_map": {"AutoConfig": config, "AutoModel": model, "AutoModelForTokenClassification": model},
            "custom_pipelines": {task: {"impl": pipeline, "pt": ["AutoModelForTokenClassification"]} for task in tasks},
        }

    def check_choices(self, choices: Mapping[str, Sequence[str]]) -> None:
        """Refuse a setting whose value is none of its choices."""
        for name, values in choices.items():
            if getattr(self, name) not in values:
                raise InputError(f"{name} is {getattr(self, name)!r}. Choose one of {', '.join(values)}.")


def iob2_names(types: Sequence[str]) -> list[str]:
    return ["O", *(f"{prefix}-{name}" for name in types for prefix in "BI")]


def pinned_name(source: str | os.PathLike[str] | None) -> str:
    """A hub id as it is, or a folder's absolute path, which cannot later be taken for one."""
    name = os.fspath(source or "")
    return os.path.abspath(name) if os.path.isdir(name) else name  # noqa: PTH100, PTH112 (Path takes "" for ".")


def hub_name(name: str | None) -> str | None:
    """The name if it is a hub id, and None if it is a local path."""
    return name if name and _HUB_ID.fullmatch(pinned_name(name)) else None


# Where the published model departs from the defaults.
PUBLISHED_SETTINGS: dict[str, Any] = {
    "typing_unit": "word",
    "regression": False,
    "projection_size": 128,
    "retrieval": "transport",
    "memory_weight": 0.5,
    "inference_network": True,
    "variational": True,
    "rejection": False,
    "detects_any_type": False,
}

# For heads that learn in episodes to find types by their names, as the starters' did.
NAMING_SETTINGS: dict[str, Any] = {
    "description_weight": 1.0,
    "span_affinity": 16.0,
    "neutral_similarity": 0.5,
    "rejection": False,
}

_CHOICES = {"typing_unit": ("mention", "word", "tag"), "retrieval": ("none", "transport", "cosine")}


class MannerConfig(NERConfig):
    """The defaults are what `fit` puts on a plain encoder. The starter has values of its own.

    `from_encoder(..., published=True)` gives the paper's model. `NERConfig` has the other settings.

    Args:
        typing_unit: `"mention"` types a span's mean vector by cosine. `"word"` is the paper's dot product for each
            word, with a majority vote. `"tag"` is VM-ProtoNet: a prototype for each IOB2 tag and no span head.
        regression: Whether examples are learned by a regression that corrects the prototypes, or as in the paper by
            the prototypes alone. By default it is on with mention typing. With word typing it corrects the paper's
            model, whose training and prototypes stay as they are. Tag typing and a subclass's prototypes turn it off.
        projection_size: The size of the space that holds prototypes and the memory.
        cosine_scale: Turns cosines into logits.
        description_weight: How many mentions a type's name and description count as. 0 ignores them.
        retrieval: How a type recalls the memory: by optimal `"transport"`, by `"cosine"` with no mapping, or `"none"`.
        memory_weight: The paper's gamma, the share of a prototype that comes from the recall.
        inference_network: Whether the recall and the support mean pass through a network (Equation 8).
        memory_size: Vectors kept for each source type.
        min_memory_vectors: A source type takes part once it has this many, or is full.
        transported_mass: Below 1, transport is partial and the rest of the recalled memory stays where it is.
        sinkhorn_epsilon: The entropy weight, for costs scaled to at most 1.
        min_support_vectors: While training, transport fills a smaller support to this size with noisy copies.
        copy_noise: The standard deviation of those copies.
        variational: Whether prototypes are sampled and episodes use the ELBO.
        prototype_std: The standard deviation of the prior and the posterior.
        prototype_samples: Samples that estimate the likelihood.
        kl_weight: The paper's lambda.
        span_affinity: How far a word's cosine to the nearest prototype sways the span head. 0 leaves it alone.
        neutral_similarity: The cosine that sways it neither way.
        rejection: Whether mention typing may reject a span that lies nearer to a rival than to any prototype.
        related_similarity: A memory type this near to a prototype is no rival.
        memory_margin: By how much a memory type must be nearer than every prototype.
        detects_any_type: Whether episodes teach the span head the entities of types outside the episode too.
        descriptions: A description for any of the types.
        memory_types: The source types in the memory.
        has_trained_heads: Whether the heads have had gradient steps.
        example_count: The number of examples that the model has learned.
        negative_rows: The number of the support's `negatives`.
        keeps_examples: Whether the model was saved with its examples.
    """

    model_type = "manner"
    saved_classes: ClassVar = ("MannerConfig", "MannerForFewShotNER")

    def __init__(
        self,
        encoder_config: PreTrainedConfig | dict[str, Any] | None = None,
        *,
        typing_unit: str = "mention",
        regression: bool | None = None,
        projection_size: int = 256,
        cosine_scale: float = 16.0,
        description_weight: float = 0.0,
        retrieval: str = "none",
        memory_weight: float = 0.0,
        inference_network: bool = False,
        memory_size: int = 15,
        min_memory_vectors: int = 5,
        transported_mass: float = 1.0,
        sinkhorn_epsilon: float = 0.1,
        min_support_vectors: int = 10,
        copy_noise: float = 1.0,
        variational: bool = False,
        prototype_std: float = math.exp(-10),
        prototype_samples: int = 5,
        kl_weight: float = 1e-3,
        span_affinity: float = 0.0,
        neutral_similarity: float = 0.6,
        rejection: bool = True,
        related_similarity: float = 0.6,
        memory_margin: float = 0.2,
        detects_any_type: bool = True,
        descriptions: dict[str, str] | None = None,
        memory_types: list[str] | None = None,
        has_trained_heads: bool = False,
        example_count: int = 0,
        negative_rows: int = 0,
        keeps_examples: bool = False,
        **kwargs: Any,
    ) -> None:
        self.typing_unit = typing_unit
        self.regression = typing_unit == "mention" if regression is None else regression and typing_unit != "tag"
        self.projection_size = projection_size
        self.cosine_scale = cosine_scale
        self.description_weight = description_weight
        self.retrieval = retrieval
        self.memory_weight = memory_weight
        self.inference_network = inference_network
        self.memory_size = memory_size
        self.min_memory_vectors = min_memory_vectors
        self.transported_mass = transported_mass
        self.sinkhorn_epsilon = sinkhorn_epsilon
        self.min_support_vectors = min_support_vectors
        self.copy_noise = copy_noise
        self.variational = variational
        self.prototype_std = prototype_std
        self.prototype_samples = prototype_samples
        self.kl_weight = kl_weight
        self.span_affinity = span_affinity
        self.neutral_similarity = neutral_similarity
        self.rejection = rejection
        self.related_similarity = related_similarity
        self.memory_margin = memory_margin
        self.detects_any_type = detects_any_type
        self.descriptions = dict(descriptions or {})
        self.memory_types = list(memory_types or [])
        self.has_trained_heads = has_trained_heads
        self.example_count = example_count
        self.negative_rows = negative_rows
        self.keeps_examples = keeps_examples
        self.check_choices(_CHOICES)
        if not 0 < transported_mass <= 1:
            raise InputError(f"transported_mass is {transported_mass}. It must be above 0 and at most 1.")

        super().__init__(encoder_config, **kwargs)

    @property
    def is_trained(self) -> bool:
        return bool(self.has_trained_heads or self.memory_types or (self.types and self.format_version == 1))

    @property
    def uses_memory(self) -> bool:
        return self.rejection or self.averages_examples

    @property
    def averages_examples(self) -> bool:
        return not self.regression or self.typing_unit != "mention"

    @property
    def reads_descriptions(self) -> bool:
        return bool(self.description_weight) and self.typing_unit == "mention"

    def class_names(self, types: list[str]) -> list[str]:
        """What the model keeps prototypes of. Class 0 always stands for what is not an entity."""
        return iob2_names(types) if self.typing_unit == "tag" else ["", *types]


_CRF_CHOICES = {"loss": ("paths", "marginals"), "emissions": ("linear", "prototypes", "regression")}


class BertPartialCRFConfig(NERConfig):
    """GPDA's model is `loss="marginals"` with `emissions="linear"`. `NERConfig` has the other settings.

    Args:
        loss: `"paths"` is the likelihood of all paths that agree with the labels. `"marginals"` is the product, over
            the labelled words, of the probability of each one's label.
        emissions: `"linear"` has a row of weights for each tag. `"prototypes"` adds the score of a word's position in
            its entity to the log-probability of its type, by cosine, so that it can start from MANNER's heads.
            `"regression"` corrects those as a MANNER model's regression does, and starts from its weights.
        projection_size: The size of the prototypes.
        cosine_scale: Turns their cosines into logits.
    """

    model_type = "bert-partial-crf"
    saved_classes: ClassVar = ("BertPartialCRFConfig", "BertPartialCRF")

    def __init__(
        self,
        encoder_config: PreTrainedConfig | dict[str, Any] | None = None,
        *,
        loss: str = "paths",
        emissions: str = "linear",
        projection_size: int = 256,
        cosine_scale: float = 16.0,
        **kwargs: Any,
    ) -> None:
        self.loss = loss
        self.emissions = emissions
        self.projection_size = projection_size
        self.cosine_scale = cosine_scale
        super().__init__(encoder_config, **kwargs)
        self.check_choices(_CRF_CHOICES)
