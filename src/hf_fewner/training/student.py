"""A student that learns its teacher's view of a text: each word's probability of each tag, and its state."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss

from ..models.crf import BertPartialCRF
from ..runtime.encoder import encode_packed, packed_inputs, send
from ..runtime.example import Entity, Example, ScoredEntity
from ..runtime.modeling import NERModel, read_views
from ..runtime.modeling_crf import CRF
from ..runtime.passages import allowed_tags
from ..runtime.spans import place_spans
from ..runtime.viterbi import decode
from ..runtime.windows import Window, Windower
from .steps import Adaptation, take_steps, tuning

# No tag is ruled out but by a label, or a label that the teacher finds impossible would leave no path.
_LOWEST_SCORE = -30.0
_CONFIDENT = 0.7


@dataclass(frozen=True, slots=True, eq=False)
class SoftText:
    """A model-labelled text.

    Attributes:
        words: `[words, 2]` offsets.
        tags: `[words, 1 + 4 * types]` probabilities.
        states: `[words, size]`, the output of the teacher's encoder.
        entities: Those that the teacher is confident of.
    """

    text: str
    words: np.ndarray
    tags: np.ndarray
    states: np.ndarray
    entities: tuple[Entity, ...] = ()


@torch.no_grad()
def label_softly(teacher: NERModel, windower: Windower, examples: Sequence[Example]) -> list[SoftText]:
    """The teacher's marginals, given whatever labels the examples have. Those without a word are left out."""
    types = teacher.config.types
    pairs = zip(examples, windower([example.text for example in examples]), strict=True)
    texts = [(example, text) for example, text in pairs if len(text.words)]
    if not texts:
        return []
    lengths = [len(text.words) for _, text in texts]
    emissions, states = _read(teacher, [window for _, text in texts for window in text.windows], lengths)
    allowed = np.concatenate([allowed_tags(example, text.words, types) for example, text in texts])
    emissions = emissions.log_softmax(dim=1).clamp(min=_LOWEST_SCORE)
    emissions = emissions.masked_fill(~torch.from_numpy(allowed).to(emissions.device), -torch.inf)
    crf = teacher.crf if isinstance(teacher, BertPartialCRF) else CRF(emissions.shape[1]).to(emissions.device)
    tags = crf.log_marginals(emissions, lengths).exp().half().cpu().numpy()

    firsts = np.cumsum([0, *lengths]).tolist()
    found = place_spans(
        decode(emissions.cpu().numpy(), lengths, crf.for_decoding()), [text for _, text in texts], types
    )
    return [
        SoftText(example.text, text.words, tags[first:last], states[first:last], _confident(entities))
        for (example, text), (first, last), entities in zip(texts, pairwise(firsts), found, strict=True)
    ]


def tags_of_words(soft: SoftText, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tags and states for `[words, 2]` offsets that may join or split the teacher's, as another tokenizer's do."""
    if np.array_equal(words, soft.words):
        return soft.tags, soft.states
    first = soft.words[:, 1].searchsorted(words[:, 0], side="right")
    last = soft.words[:, 0].searchsorted(words[:, 1]) - 1
    by_type = soft.tags[:, 1:].astype(np.float32).reshape(len(soft.tags), -1, 4)  # B, I, E and S
    mass = by_type.sum(axis=2)
    begin, _, end, single = np.moveaxis(by_type / np.maximum(mass, 1e-9)[:, :, None], 2, 0)
    opens = (begin + single)[first] * (words[:, :1] <= soft.words[first, :1])  # [words, types]
    closes = (end + single)[last] * (words[:, 1:] >= soft.words[last, 1:])
    positions = np.stack([opens * (1 - closes), (1 - opens) * (1 - closes), (1 - opens) * closes, opens * closes], 2)
    entities = (mass[first, :, None] * positions).reshape(len(words), -1)
    return np.concatenate([soft.tags[first, :1], entities], axis=1), soft.states[first]


def _confident(found: Sequence[ScoredEntity]) -> tuple[Entity, ...]:
    return tuple(one.entity for one in found if one.score >= _CONFIDENT)


def _read(teacher: NERModel, windows: Sequence[Window], lengths: Sequence[int]) -> tuple[torch.Tensor, np.ndarray]:
    """Each word's `[words, 1 + 4 * types]` emissions and `[words, hidden]` state."""
    with teacher.full_precision():
        config, tables = teacher.config, teacher.tables()

    def finish(views: torch.Tensor) -> torch.Tensor:
        return torch.hstack([views[:, -1], teacher.word_outputs(views, tables)])

    both = read_views(teacher, windows, finish, all_views=teacher.reads_all_views)
    states, rest = np.hsplit(both, [config.encoder_config.hidden_size])
    with teacher.full_precision():
        return teacher.tag_scores(torch.from_numpy(rest).to(teacher.device), lengths), states.astype(np.float16)


STEP_PIECES = 768

_SETTINGS = Adaptation(
    learning_rate=6e-4,
    head_learning_rate=6e-3,
    batch_pieces=STEP_PIECES,
    decay=True,
    dropout=False,
    adam_epsilon=1e-8,
    max_grad_norm=1.0,
)
# Layers times width, of the encoder that the rate suits. A larger one gets less, in proportion.
_REFERENCE_SIZE = 6 * 384
_STATE_WEIGHT = 30.0
_GOLD_SHARE = 0.1
_SAMPLED_TEXTS = 500


class _Target(NamedTuple):
    """The student's input, with the `[words, tags]` probabilities and `[words, size]` states of its words."""

    window: Window
    tags: np.ndarray
    states: np.ndarray


def imitate(
    student: BertPartialCRF,
    windower: Windower,
    corpus: Sequence[SoftText],
    gold: Sequence[SoftText],
    steps: int,
    rng: random.Random,
) -> Adaptation:
    """Train the student in place, and return the settings. Its CRF learns nothing, and keeps to legal paths only.

    The teacher's states, standardised, are predicted through a linear map that is then thrown away.
    """
    encoder, device = student.config.encoder_config, student.device
    scale = min(1, _REFERENCE_SIZE / (encoder.num_hidden_layers * encoder.hidden_size))
    settings = replace(_SETTINGS, steps=steps, learning_rate=scale * _SETTINGS.learning_rate)
    targets = _mixed(_targets(windower, corpus), _targets(windower, gold), rng)
    sample = _joined([soft.states for soft in corpus[:_SAMPLED_TEXTS]], device)
    mean, spread = sample.mean(dim=0), sample.std(dim=0, correction=0) + 1e-3
    student.to_teacher = to_teacher = nn.Linear(encoder.hidden_size, len(mean), device=device)
    nn.init.zeros_(to_teacher.weight)

    def next_loss(_: list[int]) -> torch.Tensor:
        batch = [next(targets)]
        while sum(len(target.window.piece_ids) for target in batch) < STEP_PIECES:
            batch.append(next(targets))
        windows, *wanted = zip(*batch, strict=True)
        tags, states = (_joined(parts, device) for parts in wanted)
        inputs = {key: send(value, device) for key, value in packed_inputs(windows, encoder).items()}
        hidden = encode_packed(student.encoder, inputs["input_ids"], inputs["segment_ids"])
        with student.full_precision():
            words = hidden.flatten(0, 1)[inputs["word_index"]].float()
            state_loss = mse_loss(to_teacher(words), (states - mean) / spread)
            return cross_entropy(student.classifier(words), tags) + _STATE_WEIGHT * state_loss

    with tuning(student, [], settings):
        student.get_input_embeddings().requires_grad_(True)  # where it can remember names
        take_steps(student, [[]] * steps, next_loss, settings, progress=True)
    del student.to_teacher
    return settings


def _targets(windower: Windower, texts: Sequence[SoftText]) -> list[_Target]:
    """One for each window, so that a long document neither swells a step nor counts as a single sentence."""
    targets: list[_Target] = []
    for soft in texts:
        (text,) = windower([soft.text])
        cuts = np.cumsum([len(window.word_pieces) for window in text.windows[:-1]], dtype=np.int64)
        tags, states = tags_of_words(soft, text.words)
        targets += map(_Target, text.windows, np.split(tags, cuts), np.split(states, cuts))
    return targets


def _mixed(corpus: Sequence[_Target], gold: Sequence[_Target], rng: random.Random) -> Iterator[_Target]:
    """Endless targets, among which the gold ones have a fixed share."""

    def passes(targets: Sequence[_Target]) -> Iterator[_Target]:
        while True:
            yield from rng.sample(targets, len(targets))

    from_corpus, from_gold = passes(corpus), passes(gold)
    while True:
        yield next(from_gold if gold and rng.random() < _GOLD_SHARE else from_corpus)


def _joined(arrays: Sequence[np.ndarray], device: torch.device) -> torch.Tensor:
    return send(torch.from_numpy(np.concatenate(arrays)), device).float()
