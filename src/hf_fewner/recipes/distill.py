"""A small student from a fitted model and unlabelled text."""

import logging
import random
import time
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import torch
from transformers import PreTrainedTokenizerBase

from ..augment.neighbours import TextSet
from ..augment.selection import draw_pool, neighbours
from ..corpus.reader import Corpus
from ..evaluation.held_out import check_dev, score_and_calibrate
from ..evaluation.scores import score_entities
from ..hub.load import Source, base_name, load_any_base
from ..labels.language import choose_language
from ..lineage import SMALL_STARTER, STARTER_TEACHING, lineage_of, mark_lineage
from ..models.crf import BertPartialCRF
from ..models.pipeline import FewShotNERPipeline
from ..progress import counted
from ..runtime.configuration import FitSettings, hub_name
from ..runtime.encoder import make_windower
from ..runtime.errors import InputError, warn
from ..runtime.example import Example, keep_types
from ..runtime.windows import Windower, batches
from ..saving.seen import seen_by
from ..training.casing import add_capitals, learning_capitals
from ..training.gold import choose_gold, count_gold
from ..training.settings import describe_steps
from ..training.student import STEP_PIECES, SoftText, imitate, label_softly

logger = logging.getLogger(__name__)

ENGLISH_STUDENT = SMALL_STARTER
MULTILINGUAL_STUDENT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_FEWEST_STEPS, _MOST_STEPS = 150, 1100
# Over the labelled text. The teacher labels enough for the first number, and a small corpus gets up to the second.
_PASSES, _MOST_PASSES = 3, 20
_MOST_LABELLED_PIECES = 2_000_000  # their states are held in memory
_WINDOW_SIZE = 96  # it learns from single sentences, and so reads much longer windows badly
_TEXTS_AT_ONCE = 64
_RANDOM_SHARE = 0.1
_PIECES_A_SENTENCE = 35
_FEWEST_SENTENCES, _MOST_HELD_OUT = 10, 150


class Comparison(NamedTuple):
    """On held-out `sentences`: the F1 of the student's entities against the teacher's, and sentences a second."""

    sentences: int
    entities: int
    agreement: float
    teacher_speed: float
    student_speed: float


def distill(
    teacher: FewShotNERPipeline,
    corpus: Corpus,
    *,
    student: Source | None = None,
    gold: Sequence[Example] = (),
    dev: Sequence[Example] = (),
    exclude: Iterable[str] = (),
    steps: int | None = None,
    seed: int = 0,
) -> tuple[FewShotNERPipeline, Comparison]:
    """Teach `student`, an encoder, on the teacher's device. Sentences that overlap `dev` or `exclude` are dropped."""
    gold = _of_known_types(choose_gold(gold), teacher.config.types)
    check_dev(dev, teacher.types)
    logger.info("Reading the corpus.")
    pool = draw_pool((sentence.text for sentence in corpus.sentences()), seed)
    language = teacher.model.config.fit_settings.get("language")
    if student is None:
        student = ENGLISH_STUDENT if choose_language(pool, language).is_english else MULTILINGUAL_STUDENT
        logger.info("Student: %s.", student)
    rng, place = random.Random(seed), teacher.device
    with torch.random.fork_rng([place] if place.type == "cuda" else []):
        torch.manual_seed(seed)
        model, tokenizer, twins = _new_student(student, teacher.config.types)
        windower = make_windower(tokenizer, model.config)
        barred = TextSet([*exclude, *(example.text for example in dev)])
        budget = min((steps or _MOST_STEPS) * STEP_PIECES // _PASSES, _MOST_LABELLED_PIECES)
        labelled, held_out, pieces = _label_corpus(teacher, pool, gold, barred, windower, budget, rng)
        del pool
        steps = steps or min(max(_FEWEST_STEPS, _MOST_PASSES * pieces // STEP_PIECES), _MOST_STEPS)
        with learning_capitals(model.to(place), twins):
            settings = imitate(model, windower, labelled, _label(teacher, gold), steps, rng)

    model.config.rules, model.config.shown_as = teacher.config.rules, teacher.config.shown_as
    model.config.set_types(model.config.types)
    ner = FewShotNERPipeline(model, tokenizer, device=place, dtype="auto")
    comparison = _compare(teacher, ner, held_out)
    made = FitSettings(base=base_name(student), method="distill", language=language, seed=seed)
    taught = FitSettings(teacher=hub_name(teacher.model.name_or_path), model_labelled_sentences=len(labelled))
    model.config.fit_settings = made | taught | describe_steps(settings) | count_gold(gold)
    if lineage_of(teacher.model.config):
        mark_lineage(model.config, STARTER_TEACHING)
    seen = seen_by(teacher).without_support()
    seen.with_training(gold, (Example(soft.text) for soft in labelled)).keep_in(model.config)
    if dev:
        score_and_calibrate(ner, dev)
    return ner, comparison


def _of_known_types(gold: Sequence[Example], types: list[str]) -> list[Example]:
    if not types:
        raise InputError("the model has no types to teach. Give it examples with `fewner fit --base` first.")
    shown = {entity.label for example in gold for entity in example.entities}
    if foreign := ", ".join(sorted(shown - set(types))):
        problem = f"the model does not know these types of `gold=`: {foreign}."
        if shown.isdisjoint(types):
            raise InputError(f"{problem} Fit it on those examples first.")
        warn(f"{problem} The student learns them as plain text.")
    return keep_types(gold, types)


def _new_student(source: Source, types: list[str]) -> tuple[BertPartialCRF, PreTrainedTokenizerBase, list[int]]:
    base, tokenizer = load_any_base(source)
    model = BertPartialCRF.from_encoder(base.encoder, tokenizer=tokenizer, types=types, window_size=_WINDOW_SIZE)
    return model, *add_capitals(model, tokenizer)


def _label_corpus(
    teacher: FewShotNERPipeline,
    pool: list[str],
    gold: Sequence[Example],
    barred: TextSet,
    windower: Windower,
    budget: int,
    rng: random.Random,
) -> tuple[list[SoftText], list[str], int]:
    """About `budget` of the student's pieces with the teacher's labels, sentences held out, and the pieces' number.

    Some are drawn at random. The rest resemble the gold examples, or else the drawn ones that hold entities.
    """
    seen = {example.text for example in gold}

    def take(texts: Iterable[str], wanted: float, fewest: int) -> dict[str, int]:
        sizes: dict[str, int] = {}
        total = 0
        for text in texts:
            if total >= wanted and len(sizes) >= fewest:
                break
            if text not in seen and not barred.overlaps(text):
                seen.add(text)
                sizes[text] = sum(len(window.piece_ids) for window in windower([text])[0].windows)
                total += sizes[text]
        return sizes

    drawn = take(pool, _RANDOM_SHARE * budget, _FEWEST_SENTENCES)
    if len(drawn) < _FEWEST_SENTENCES:
        raise InputError(
            f"the corpus has {len(drawn)} distinct sentences besides the gold ones and those that overlap `dev=` or "
            f"`exclude=`. A student needs at least {_FEWEST_SENTENCES}, and thousands to do well. Give it more text."
        )
    logger.info("The teacher labels %d sentences drawn at random from %d.", len(drawn), len(pool))
    labelled = _label(teacher, [Example(text, partial=True) for text in drawn])
    models = [example for example in gold if example.entities]
    models = models or [Example(soft.text, soft.entities) for soft in labelled if soft.entities]
    alike = neighbours(pool, models, budget // _PIECES_A_SENTENCE) if models else []
    chosen = take(chain(alike, pool), budget - sum(drawn.values()), _FEWEST_SENTENCES)
    logger.info("The teacher labels %d more, chosen for their entities.", len(chosen))

    held_out = rng.sample([*drawn, *chosen], min((len(drawn) + len(chosen)) // 10, _MOST_HELD_OUT))
    labelled = [soft for soft in labelled if soft.text not in held_out]
    labelled += _label(teacher, [Example(text, partial=True) for text in chosen if text not in held_out])
    if not any(soft.entities for soft in labelled):
        problem = f"the model is confident of no entity in {len(labelled)} sentences of the corpus."
        if not models:
            raise InputError(f"{problem} Use text like its examples, or add `gold=`.")
        warn(f"{problem} The student can learn only from `gold=`.")
    return labelled, held_out, sum((drawn | chosen).values())


def _label(teacher: FewShotNERPipeline, examples: Sequence[Example]) -> list[SoftText]:
    parts = batches(examples, lambda _: 1, _TEXTS_AT_ONCE)
    labelled = (soft for part in parts for soft in label_softly(teacher.model, teacher.windower, part))
    with teacher.computing():
        return list(counted(labelled, "sentences labelled", len(examples)))


def _compare(teacher: FewShotNERPipeline, student: FewShotNERPipeline, texts: list[str]) -> Comparison:
    found, speeds = [], []
    for ner in (teacher, student):
        ner(texts[0])  # the first call prepares kernels
        started = time.perf_counter()
        results = list(ner.tag(texts))
        speeds.append(len(texts) / (time.perf_counter() - started))
        found.append([[one.entity for one in row] for row in results])
    scores = score_entities(map(Example, texts, map(tuple, found[0])), found[1])
    return Comparison(len(texts), scores.gold, scores.f1, *speeds)
