"""MANNER (Fang et al., ACL 2023): spans from a BIOES head, types from prototypes, and a memory of source types."""

import os
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, normalize, pad
from transformers import PreTrainedModel
from transformers.modeling_outputs import TokenClassifierOutput
from transformers.utils import cached_file

from .configuration import MannerConfig
from .encoder import folder_options, spread_over_pieces, word_starts
from .errors import InputError
from .example import KEPT_FILES, Example
from .learner import STANDARDISATION, Buffers, Knowledge
from .memory import Evidence, Memory, Summary, Support
from .modeling import NERModel, read_views
from .modeling_crf import CRF, as_iob2
from .passages import IGNORED
from .regression import regression_tables
from .scores import (
    Outputs,
    as_numpy,
    beside,
    class_scores,
    emissions_of,
    mention_logits,
    mention_vectors,
    over_spans,
    positions_and_classes,
    word_scores,
)
from .spans import check_has_classes
from .viterbi import BEGIN, END, IMPOSSIBLE, INSIDE, OUTSIDE, SINGLE, decode
from .windows import Window

_INFERENCE_HIDDEN_SIZE = 128
# Buffers are named one by one, since loading would cast the classes, counts and hashes beside them too.
ALWAYS_FP32 = [
    *("span_head", "projection", "inference", "memory.vectors", "summary"),
    *(f"support.{name}" for name in Support.NAMES),
]


class MannerForFewShotNER(NERModel):
    """A token classifier whose types come from examples. To try other prototypes, override `make_prototypes`."""

    config: MannerConfig
    config_class = MannerConfig
    base_model_prefix = "manner"
    _keep_in_fp32_modules_strict = ALWAYS_FP32

    def __init__(self, config: MannerConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config, encoder)
        hidden, size = config.encoder_config.hidden_size, config.projection_size
        self.span_head = nn.Linear(hidden, 5)
        self.projection = nn.Linear(hidden, size)
        if config.inference_network:
            self.inference = nn.Sequential(
                nn.Linear(2 * size, _INFERENCE_HIDDEN_SIZE),
                nn.ReLU(),
                nn.Dropout(config.dropout),
                nn.Linear(_INFERENCE_HIDDEN_SIZE, size),
            )
        self.memory = Memory(config)
        config.prototype_class = self._prototype_class() or config.prototype_class
        config.regression &= not config.prototype_class
        self.support = Support(config)
        self.summary = Summary(config)
        self.knowledge: Knowledge | None = None
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            nn.init.zeros_(module.bias)
            if module is self.projection and self.config.typing_unit == "mention":
                nn.init.orthogonal_(module.weight)  # keeps the encoder's cosines
            else:
                nn.init.normal_(module.weight, std=0.02)
        elif module is self.summary:  # a checkpoint without the regression may be loaded with it
            for buffer in module.buffers():
                nn.init.zeros_(buffer)

    def make_prototypes(self, evidence: Evidence, class_count: int) -> torch.Tensor:
        """The mean of each class's prototype distribution (Equations 7 and 8). Every prototype is made here.

        Args:
            evidence: `vectors` `[rows, size]`, with their `classes` and `weights`, both `[rows]`.
            class_count: The number of classes. Class 0 stands for what is not an entity.

        Returns:
            `[classes, size]`. A row of zeros marks a class that cannot be predicted.
        """
        means = evidence.means(class_count)
        return self.blend(self.memory.recall(evidence, class_count), means) if self.config.memory_weight else means

    def blend(self, recalled: torch.Tensor, means: torch.Tensor) -> torch.Tensor:
        """Equation 8, on two `[classes, size]` tensors."""
        if self.config.inference_network:
            recalled = self.inference(torch.cat([recalled, means], dim=1).to(self.projection.weight.dtype)).float()
        return torch.lerp(means, recalled, self.config.memory_weight) * means.any(dim=1, keepdim=True)

    def finish_loading(self, source: str | os.PathLike[str], options: dict[str, Any]) -> None:
        """Read any examples that were kept. Without their files the model learns on from its summary."""
        options = folder_options(options)
        names = KEPT_FILES if self.config.keeps_examples else ()
        files = [cached_file(source, name, _raise_exceptions_for_missing_entries=False, **options) for name in names]
        if files and all(files):
            examples, earlier = (Path(str(file)) for file in files)
            self.knowledge = Knowledge.read(self, examples, earlier)
            self.keeps_examples_in(examples.parent, True)

    @property
    def examples(self) -> list[Example] | None:
        return self.knowledge.examples if self.knowledge else None

    def check_can_learn(self) -> None:
        """Refuse to replace a subclass's prototypes with those of the class that the model was loaded as."""
        if (name := self.config.prototype_class) and not self._prototype_class():
            raise InputError(
                f"the model's prototypes were made by the subclass {name}, whose code is not saved with it. To teach "
                f"it more, use `fit(examples, base={name}.from_pretrained(folder), steps=0)`. To go on with MANNER's "
                "own prototypes, set `prototype_class` to None in its config."
            )

    def save_examples(self, folder: Path, wanted: bool) -> None:
        super().save_examples(folder, wanted)
        self.config.keeps_examples = wanted and self.knowledge is not None
        if wanted and self.knowledge is not None:
            self.knowledge.write(folder)

    def train(self, mode: bool = True) -> Self:
        """Training leaves the examples' states stale. What was learned from them stays until the next change."""
        if mode:
            self.knowledge = self.knowledge and self.knowledge.to_read_again()
            if self.config.regression and not self.summary.has_learned:
                self.summary.scales = torch.zeros_like(self.summary.scales)
        return super().train(mode)

    def forget(self) -> None:
        """Drop all types, rules and examples."""
        config = self.config
        config.set_types([])
        config.descriptions, config.rules, config.example_count, config.negative_rows = {}, {}, 0, 0
        if self.summary.has_learned:
            config.calibration = self.knowledge.prior_calibration if self.knowledge else None
        self.knowledge, self.folders_with_examples = None, frozenset()
        self.support.clear()
        self.summary.clear(but=[name.removeprefix("summary.") for name in STANDARDISATION])

    def get_buffers(self) -> dict[str, np.ndarray]:
        """This and the next four methods are for the learner, which knows them from `Pupil`."""
        buffers = chain(self.support.named_buffers("support"), self.summary.named_buffers("summary"))
        return {name: as_numpy(buffer) for name, buffer in buffers}

    def set_buffers(self, buffers: Buffers) -> None:
        for path, values in buffers.items():
            module, name = path.split(".")
            setattr(getattr(self, module), name, torch.as_tensor(values).float().contiguous().to(self.device))

    def memory_means(self) -> np.ndarray:
        with self.full_precision():
            return as_numpy(self.memory.clouds().means())

    def read_states(self, windows: Sequence[Window], *, all_views: bool) -> np.ndarray:
        def finish(views: torch.Tensor) -> torch.Tensor:
            return torch.hstack([self.apply_heads(views), *[views.flatten(1)] * all_views])

        states = read_views(self.eval() if self.training else self, windows, finish, all_views=all_views)
        torch.clear_autocast_cache()  # the encoder's weights in 16 bits, which solving has no use for
        return states

    @torch.no_grad()
    def update_prototypes(self, vectors: np.ndarray, units: np.ndarray) -> None:
        support, table = self.eval().support, torch.from_numpy(units).to(self.device)
        with self.full_precision():
            new = [self.unit_evidence(beside(table, vectors), table[:, :2], table[:, 2])] if len(units) else []
            evidence, support.prototypes = Evidence.join([*new, support.evidence()]), torch.zeros_like(support.sums)
            if len(evidence.classes):  # a subclass need not cope with none
                support.prototypes = self.make_prototypes(evidence, len(support.counts))
            if new:
                support.add(*new)

    @property
    def reads_all_views(self) -> bool:
        return self.summary.has_learned

    def heads(self) -> list[nn.Linear]:
        return [self.span_head, self.projection]

    def tables(self) -> dict[str, torch.Tensor]:
        if not self.summary.has_learned:
            return self.prior_tables()
        learned = {name: buffer.float() for name, buffer in self.summary.named_buffers()}
        return self.prior_tables() | regression_tables(self.config, learned)

    def prior_tables(self) -> dict[str, torch.Tensor]:
        """Those of the prototypes and their rivals."""
        return {
            "prototypes": self.support.prototypes.float(),
            "discriminants": self.support.discriminants.float(),
            "negatives": self.support.negatives.float(),
            "memory_means": self.memory.clouds().means(),
        }

    def unit_evidence(self, word_vectors: torch.Tensor, units: torch.Tensor, classes: torch.Tensor) -> Evidence:
        """The vectors of `[units, 2]` stretches of `[words, size]` ones, with their `[units]` classes."""
        starts, ends = units.T
        if self.config.typing_unit != "mention":
            return Evidence.of(word_vectors[starts], classes)
        lengths = ends - starts
        owners = torch.repeat_interleave(lengths)  # [words in units]
        words = (ends - lengths.cumsum(dim=0))[owners] + torch.arange(len(owners), device=owners.device)
        # Not `embedding_bag`, which MPS lacks before torch 2.10.
        sums = word_vectors.new_zeros(len(units), word_vectors.shape[1])
        sums = sums.index_add(0, owners, word_vectors.index_select(0, words))
        return Evidence.of(normalize(sums, dim=1), classes)

    def tag_scores(self, outputs: torch.Tensor, lengths: Sequence[int]) -> torch.Tensor:
        """Here they are log-probabilities: the product of position and type (Equation 11).

        Tag typing knows only IOB2, so there B and S share a probability in halves, and so do I and E.
        """
        config, tables, parts = self.config, self.tables(), Outputs.of(self.config, outputs)
        check_has_classes(config)
        if config.typing_unit == "tag":
            iob2 = class_scores(config, tables, parts.vectors)
            halves = iob2[:, 1:].unflatten(1, (-1, 2))[:, :, [0, 1, 1, 0]] - iob2.new_tensor(2).log()
            return torch.cat([iob2[:, :1], halves.flatten(1)], dim=1)
        if "word_weights" in tables:
            positions, classes = _corrected(config, tables, parts, lengths)
        else:
            positions, classes = positions_and_classes(config, tables, parts.span_logits, parts.vectors, lengths)
        outside = torch.logaddexp(positions[:, OUTSIDE], positions[:, 1:].logsumexp(dim=1) + classes[:, 0])
        return torch.cat([outside[:, None], (classes[:, 1:, None] + positions[:, None, 1:]).flatten(1)], dim=1)

    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        token_type_ids: torch.Tensor | None = None,
        return_dict: bool | None = None,
        inputs_embeds: torch.Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
    ) -> TokenClassifierOutput | tuple[Any, ...]:
        """Tag pieces as a stock token classifier does.

        Args:
            input_ids: `[batch, pieces]`.
            attention_mask: `[batch, pieces]`.
            labels: `[batch, pieces]`, ids of `config.id2label`, with -100 ignored.
            token_type_ids: Accepted because tokenizers return it. A text is always one segment.
            inputs_embeds: `[batch, pieces, hidden]`. `input_ids` must still tell where words begin.
        """
        stock = {"output_hidden_states": output_hidden_states, "output_attentions": output_attentions}
        views, kinds, states = self.encode_pieces(input_ids, attention_mask, inputs_embeds=inputs_embeds, **stock)
        result = TokenClassifierOutput(**self.tag_pieces(views, kinds, labels), **states)
        return result.to_tuple() if return_dict is False else result

    def tag_pieces(self, views: torch.Tensor, kinds: torch.Tensor, labels: torch.Tensor | None) -> dict[str, Any]:
        """The `logits` for what `encode_pieces` gave, and with labels the `loss`."""
        starts = word_starts(kinds)
        with self.full_precision():
            lengths = starts.sum(dim=1)
            scores = self.tag_scores(self.word_outputs(views, self.tables()), lengths.tolist())
            logits = spread_over_pieces(as_iob2(scores), kinds, IMPOSSIBLE)
            if labels is None:
                return {"logits": logits}
            # Callers may repeat a word's B- tag on its later pieces, where it can only mean I-.
            labels = labels + (~starts & (labels > 0) & (labels % 2 == 1))
            loss = cross_entropy(logits.flatten(0, 1), labels.flatten())
            if self.config.typing_unit != "tag":
                is_last = (starts.cumsum(dim=1) == lengths[:, None])[starts]
                loss = loss + ending_loss(as_positions(scores), labels[starts], is_last) / (labels != IGNORED).sum()
        return {"loss": loss, "logits": logits}

    def _prototype_class(self) -> str | None:
        makers = [kind.__name__ for kind in type(self).__mro__ if {"make_prototypes", "blend"} & vars(kind).keys()]
        return makers[0] if len(makers) > 1 else None


def ending_loss(span_logits: torch.Tensor, labels: torch.Tensor, is_last: torch.Tensor) -> torch.Tensor:
    """What IOB2 logits leave out and the decoder needs: the summed loss of whether each entity word ends its entity.

    `span_logits` is `[words, 5]`. The IOB2 `labels` and `is_last`, which marks the end of a text, are `[words]`.
    """
    following = labels.roll(-1).masked_fill(is_last, 0)
    known = (labels > 0) & (following != IGNORED)
    goes_on = (following > 0) & (following % 2 == 0)
    choices = torch.where((labels % 2 == 1)[:, None], span_logits[:, [SINGLE, BEGIN]], span_logits[:, [END, INSIDE]])
    return cross_entropy(choices[known], goes_on[known].long(), reduction="sum")


def as_positions(bioes: torch.Tensor) -> torch.Tensor:
    """`[words, 1 + 4 * types]` log-probabilities as `[words, 5]`."""
    return torch.cat([bioes[:, :1], bioes[:, 1:].unflatten(1, (-1, 4)).logsumexp(dim=1)], dim=1)


def _corrected(
    config: MannerConfig, tables: Mapping[str, torch.Tensor], parts: Outputs, lengths: Sequence[int]
) -> tuple[torch.Tensor, torch.Tensor]:
    """As `positions_and_classes`, with the regression's corrections."""
    scores = word_scores(config, tables, parts, lengths)
    emissions = emissions_of(scores)
    marginals = CRF(emissions.shape[1]).to(emissions.device).requires_grad_(False).log_marginals(emissions, lengths)
    types = marginals[:, 1:].unflatten(1, (-1, 4)).logsumexp(dim=2).log_softmax(dim=1)
    spans = decode(as_numpy(emissions), lengths)
    by_span = mention_logits(scores, spans, mention_vectors(parts.vectors, spans) @ tables["mention_weights"].T)
    return as_positions(marginals), over_spans(pad(types, (1, 0), value=IMPOSSIBLE), by_span.log_softmax(dim=1), spans)
