"""Training a CRF model on gold and augmented sentences (section 2 of GPDA's paper)."""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from accelerate.utils import gather_object
from transformers import PreTrainedTokenizerBase, TrainerCallback

from ..evaluation.scores import score_entities
from ..formats.reader import collect_examples
from ..models.crf import BertPartialCRF
from ..runtime.configuration import BertPartialCRFConfig
from ..runtime.encoder import make_windower
from ..runtime.errors import InputError
from ..runtime.example import Example, keep_types
from ..runtime.modeling import ModelTagger
from ..runtime.passages import Chain, make_chains
from ..saving.seen import SeenTexts
from .crf_steps import chain_inputs
from .gold import count_gold, gold_repeats
from .trainer import NERTrainer, NERTrainingArguments

# Stands in for a batch of empty texts, as every process must take every step. Its loss is 0.
_UNLABELLED = Example(".", partial=True)


class Weighted(NamedTuple):
    """An example in any form, and the factor of its loss."""

    item: Any
    weight: float


@dataclass(frozen=True)
class Mixture(torch.utils.data.Dataset[Weighted]):
    """The gold examples, `repeats` times over, and then the augmented ones with their `weight`."""

    gold: Sequence[Any]
    augmented: Sequence[Any]
    repeats: int
    weight: float

    def __len__(self) -> int:
        return self.repeats * len(self.gold) + len(self.augmented)

    def __getitem__(self, index: int) -> Weighted:
        past_gold = index - self.repeats * len(self.gold)
        if past_gold < 0:
            return Weighted(self.gold[index % len(self.gold)], 1.0)
        return Weighted(self.augmented[past_gold], self.weight)


class ChainCollator:
    """Makes the arguments of `BertPartialCRF.forward` from examples, records or inline markup."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, config: BertPartialCRFConfig) -> None:
        self.config = config
        self.windower = make_windower(tokenizer, config)

    def __call__(self, items: Sequence[Any]) -> dict[str, Any]:
        chains: list[Chain] = []
        weights: list[float] = []
        types = self.config.types
        for item, weight in (item if isinstance(item, Weighted) else (item, 1.0) for item in items):
            examples = collect_examples([item])
            if foreign := {entity.label for example in examples for entity in example.entities} - set(types):
                raise InputError(f"an example has the type {min(foreign)!r}, but the model has {types}. Add the type.")
            chains += make_chains(self.windower, examples, types)
            weights += [weight] * (len(chains) - len(weights))
        if not chains:
            chains, weights = make_chains(self.windower, [_UNLABELLED], types), [1.0]
        return {**chain_inputs(chains, self.config), "weights": torch.tensor(weights, dtype=torch.float32)}


@dataclass
class PartialCRFTrainingArguments(NERTrainingArguments):
    """`TrainingArguments` with the mix of gold and augmented data. By default that is their union, as in the paper."""

    head_learning_rate: float = field(default=1e-3, metadata={"help": "The rate of the emissions and transitions."})
    augmented_weight: float = field(default=1.0, metadata={"help": "The factor of an augmented example's loss."})
    gold_share: float = field(
        default=0.0, metadata={"help": "The gold examples are repeated until they are about this share of an epoch."}
    )

    def __post_init__(self) -> None:
        if not 0 <= self.gold_share < 1:
            raise InputError(f"gold_share is {self.gold_share}. It must be at least 0 and below 1.")
        if not self.augmented_weight >= 0:
            raise InputError(f"augmented_weight is {self.augmented_weight}. It must be at least 0.")
        super().__post_init__()


class _GoldCounter(TrainerCallback):
    """Counts the gold examples for the model's card and keeps their texts' hashes, once they are trained on."""

    def __init__(self, gold: Any) -> None:
        self.gold = gold

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        config, gold = kwargs["model"].config, collect_examples(list(self.gold))
        config.fit_settings |= count_gold(gold)
        SeenTexts.of(config).with_training(gold).keep_in(config)


class PartialCRFTrainer(NERTrainer):
    """A `Trainer` whose datasets hold records or inline markup. `train_dataset` is the gold data.

    `processing_class` is the tokenizer, and is required. `compute_metrics`, if given, takes the span scores of an
    evaluation, and adds to its metrics: `eval_precision`, `eval_recall` and `eval_f1`.
    """

    args: PartialCRFTrainingArguments
    model: BertPartialCRF
    processing_class: PreTrainedTokenizerBase

    def __init__(
        self,
        model: BertPartialCRF | None = None,
        args: PartialCRFTrainingArguments | None = None,
        data_collator: Callable[[list[Any]], dict[str, Any]] | None = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        processing_class: PreTrainedTokenizerBase | None = None,
        *others: Any,
        augmented_dataset: Any = None,
        **kwargs: Any,
    ) -> None:
        args = args or PartialCRFTrainingArguments("tmp_trainer")
        if not isinstance(args, PartialCRFTrainingArguments):
            raise InputError(f"args is a {type(args).__name__}. PartialCRFTrainer takes PartialCRFTrainingArguments.")
        if processing_class is None:
            raise InputError("PartialCRFTrainer needs the tokenizer. Pass it as processing_class.")
        gold = train_dataset
        if augmented_dataset is not None:
            if not all(isinstance(data, Sized) for data in (train_dataset, augmented_dataset)):
                raise InputError("to be mixed, train_dataset and augmented_dataset must each be a list or a Dataset.")
            repeats = gold_repeats(len(train_dataset), len(augmented_dataset), args.gold_share)
            train_dataset = Mixture(train_dataset, augmented_dataset, repeats, args.augmented_weight)
        super().__init__(model, args, data_collator, train_dataset, eval_dataset, processing_class, *others, **kwargs)
        if not isinstance(self.model, BertPartialCRF):
            raise InputError(f"the model is a {type(self.model).__name__}. Make one with BertPartialCRF.from_encoder.")
        self.data_collator = data_collator or ChainCollator(processing_class, self.model.config)
        self._freeze(self.model)
        if data_collator is None and isinstance(gold, Sized) and len(gold):
            self.add_callback(_GoldCounter(gold))

    def call_model_init(self, trial: Any = None) -> Any:
        model = super().call_model_init(trial)
        self._freeze(model)
        return model

    def _score(self, data: Any) -> tuple[Any, dict[str, Any]]:
        if data is None:
            raise InputError("there is nothing to evaluate on. Pass examples as eval_dataset.")
        gold = keep_types(collect_examples(data), self.model.config.types)
        texts = [Example(example.text, word_offsets=example.word_offsets, partial=True) for example in gold]
        rank, processes = self.args.process_index, self.args.world_size
        windower = make_windower(self.processing_class, self.model.config)
        shares = gather_object([ModelTagger(self.model.eval(), windower).complete(texts[rank::processes])])
        found = (shares[index % processes][index // processes] for index in range(len(gold)))
        scores = score_entities(gold, ([one.entity for one in entities] for entities in found))
        return scores, {name: getattr(scores, name) for name in ("precision", "recall", "f1")}
