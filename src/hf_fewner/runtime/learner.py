"""A MANNER model or its export taking in examples, and giving them up, without gradients and without torch."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save

from .errors import InputError, warn
from .example import KEPT_FILES, Example, hash_subject, latest_versions, parse_markup
from .passages import (
    Describe,
    Passage,
    check_described,
    describe_losses,
    description_passages,
    parse_descriptions,
    split_example,
    typed_units,
)
from .regression import Lesson, Recall, Regression, Stretch, cut_into_stretches, nests, regression_tables
from .rules import take_built_in
from .scores import SENTENCES, VIEWS, Outputs, mention_vectors, standardisation, word_features
from .spans import Tables
from .tagger import REGRESSION_CALIBRATION, Tagger
from .viterbi import Spans
from .windows import Window, Windower, batches

Buffers = Mapping[str, np.ndarray]  # those of a `Support` and a `Summary`, by their names in the model
Given = str | Mapping[str, Any] | Example

EXAMPLES, EARLIER = KEPT_FILES
STANDARDISATION = ("summary.centres", "summary.scales")  # of the encoder, and not of any example
_BY_TYPE = ("summary.word_weights", "summary.mentions", "summary.inherited")  # the others have a row for each class
_AVERAGES = ("support.sums", "support.counts")
_WORDS_AT_ONCE = 1500
_SETTINGS = ("rules", "descriptions", "example_count", "calibration", "scores")


@dataclass(frozen=True, eq=False, kw_only=True)
class Knowledge:
    """The examples that a model has at hand, and what it knew without them. A change gives a new one.

    Attributes:
        earlier: The buffers that examples change, as they were.
        earlier_examples: How many examples those came from.
        prior_calibration: The model's calibration from before its regression learned anything.
        lessons: By `hash_subject`.
        unread: Examples that the buffers hold, but that the encoder must read again, after a load or a training.
    """

    earlier: Buffers
    earlier_examples: int
    prior_calibration: list[float] | None = None
    lessons: Mapping[int, Lesson] = field(default_factory=dict)
    unread: Sequence[Example] = ()
    regression: Regression | None = None

    @property
    def examples(self) -> list[Example]:
        return [*self.unread, *(lesson.example for lesson in self.lessons.values())]

    def to_read_again(self) -> "Knowledge":
        return replace(self, lessons={}, unread=self.examples, regression=None)

    def __deepcopy__(self, _: Any) -> "Knowledge":
        return replace(self, regression=None)  # which is bound to the first model's config

    def write(self, folder: Path) -> None:
        """Only texts and labels are written, and none of a record's other fields."""
        records = (
            replace(one, extra={}, entities=tuple(e for e in one.entities if one.text[e.start : e.end].strip()))
            for one in self.examples
        )
        lines = "".join(json.dumps(record.to_record(), ensure_ascii=False) + "\n" for record in records)
        (folder / EXAMPLES).write_text(lines, encoding="utf-8", errors="backslashreplace")
        learned = {name: np.ascontiguousarray(buffer) for name, buffer in self.earlier.items() if buffer.any()}
        notes = {"earlier_examples": self.earlier_examples, "prior_calibration": self.prior_calibration}
        (folder / EARLIER).write_bytes(save(learned, {"notes": json.dumps(notes)}))  # `save_file` ignores the umask

    @classmethod
    def read(cls, pupil: "Pupil", examples_file: Path, earlier_file: Path) -> "Knowledge":
        """What `write` wrote for a model that was just loaded."""
        examples = []
        for number, line in enumerate(examples_file.read_bytes().splitlines(), 1):
            try:
                examples += [Example.from_record(json.loads(line))] if line.strip() else []
            except (ValueError, AttributeError) as error:
                raise InputError(f"line {number} of its {EXAMPLES} is no example: {error}") from error
        if foreign := {entity.label for example in examples for entity in example.entities} - set(pupil.config.types):
            raise InputError(
                f"its {EXAMPLES} has the type {min(foreign)!r}, which the model lacks. Fit on that file anew."
            )
        with safe_open(earlier_file, "np") as file:
            notes = json.loads(file.metadata()["notes"])
        earlier = {name: buffer[:0] for name, buffer in _learned(pupil).items()} | load_file(earlier_file)
        return cls(earlier=earlier, unread=examples, **notes)


class Pupil(Protocol):
    """What a learner needs of a model or an export. Buffers are replaced, and never written into."""

    knowledge: Knowledge | None

    @property
    def config(self) -> Any:
        """A `MannerConfig`, or an export's likeness of one."""

    def check_can_learn(self) -> None: ...
    def get_buffers(self) -> dict[str, np.ndarray]: ...
    def set_buffers(self, buffers: Buffers) -> None: ...
    def memory_means(self) -> np.ndarray: ...

    def read_states(self, windows: Sequence[Window], *, all_views: bool) -> np.ndarray:
        """`[words, width]`: the span logits and the typing vector, and then with `all_views` the flattened views."""

    def update_prototypes(self, vectors: np.ndarray, units: np.ndarray) -> None:
        """Add `[units, 3]` starts, ends and classes in `[words, size]` vectors to the support, and make them anew."""


class Checkpoint(NamedTuple):
    buffers: Buffers
    knowledge: Knowledge | None
    types: list[str]
    settings: dict[str, Any]


class Learner:
    """Adds and withdraws a pupil's examples. Its buffers always hold the outcome, ready to be saved."""

    def __init__(self, pupil: Any, windower: Windower) -> None:
        if pupil.config.model_type != "manner":
            raise InputError(
                "a CRF model learns only by training. Run `fewner fit --base` on all the examples, old and new, "
                'or fit with `method="manner"` for a model that takes examples at once.'
            )
        pupil.check_can_learn()
        self.pupil, self._windower = cast(Pupil, pupil), windower

    @property
    def examples(self) -> list[Example]:
        """Those that can be withdrawn: all since the model was loaded, and any that its folder kept."""
        return self._knowledge.examples

    @property
    def lessons(self) -> list[Lesson]:
        """The examples that have been read, less those without words."""
        return [lesson for lesson in self._knowledge.lessons.values() if lesson.stretches]

    @property
    def regression(self) -> Regression:
        """The solution for the examples, which a model with a regression has once it has learned any."""
        assert self._knowledge.regression is not None
        return self._knowledge.regression

    @property
    def has_learned(self) -> bool:
        """Whether a regression has."""
        return bool(self.pupil.config.regression and self._summary["word_weights"].any())

    def add(
        self, examples: Iterable[Example] = (), descriptions: Mapping[str, str] | None = None, types: Sequence[str] = ()
    ) -> None:
        """Learn the examples, each in the place of any that it corrects, and declare the types that are new."""
        given = {hash_subject(example): example for example in examples}
        labelled = sorted({entity.label for example in given.values() for entity in example.entities})
        with self.all_or_nothing():
            self._declare([*types, *labelled], descriptions or {})
            self._change(given, ())

    def withdraw(self, examples: Iterable[Example]) -> None:
        """Forget exactly these examples, if they are at hand. Their types stay declared."""
        with self.all_or_nothing():
            self._change({}, list(examples))

    def start_from(self, summary: Tables) -> None:
        """Learn the examples anew, on top of these buffers in the place of the regression's `earlier` ones."""
        known = self._knowledge
        new = {path: summary[name] for name in summary if (path := f"summary.{name}") in known.earlier}
        with self.all_or_nothing():
            self.pupil.knowledge = replace(known, earlier={**known.earlier, **new}, regression=None)
            self._change({}, ())

    def recall(self, most_words: int) -> list[tuple[Example, Recall]]:
        """What the regression finds in its examples, or in an even sample of them. Nothing if there is none."""
        if self._knowledge.regression is None or not self.has_learned:
            return []
        words = sum(len(lesson.text.words) for lesson in self.lessons)
        return self.recall_lessons(self.lessons[:: max(1, -(-words // most_words))])

    def recall_lessons(self, lessons: Sequence[Lesson], summary: Tables | None = None) -> list[tuple[Example, Recall]]:
        """The same for these, and as if the learner had been told to `start_from` any summary."""
        regression, own = self.regression, self._summary
        if summary is not None:
            regression = Regression(regression.config, regression.prior, summary).changed(regression.stretches, (), ())
        trust, nested = regression_tables(regression.config, own)["trust"], nests(own["word_weights"])
        found, recalled = iter(regression.recall(_stretches(lessons), trust, nested=nested)), []
        for lesson in lessons:
            sides = zip(*islice(found, len(lesson.stretches)), strict=True)
            recalled.append((lesson.example, Recall(*(list(chain(*side)) for side in sides))))
        return recalled

    def prepare(self) -> None:
        """Standardise the encoder's states by sample text, unless that is done."""
        if self.pupil.config.regression and not self._summary["scales"].any():
            parts = sample_standardisation(self.pupil, self._windower)
            self.pupil.set_buffers(dict(zip(STANDARDISATION, parts, strict=True)))

    def checkpoint(self) -> Checkpoint:
        """All that learning changes, for `restore`. It copies nothing large."""
        pupil, config = self.pupil, self.pupil.config
        settings = {name: getattr(config, name) for name in _SETTINGS}
        return Checkpoint(pupil.get_buffers(), pupil.knowledge, config.types, settings)

    def restore(self, checkpoint: Checkpoint) -> None:
        buffers, self.pupil.knowledge, types, settings = checkpoint
        self.pupil.set_buffers(buffers)
        self.pupil.config.set_types(types)
        self.pupil.config.update(settings)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Undo the changes made within the context if it fails."""
        checkpoint = self.checkpoint()
        try:
            yield
        except BaseException:
            self.restore(checkpoint)
            raise

    def encode_descriptions(self, types: Sequence[str]) -> None:
        pupil, config = self.pupil, self.pupil.config
        if config.reads_descriptions and (passages := description_passages(self._windower, types, config.descriptions)):
            outputs = pupil.read_states([window for passage in passages for window in passage.windows], all_views=False)
            starts, ends, classes = self._units(passages).T
            vectors = pupil.get_buffers()["support.description_vectors"].copy()
            vectors[classes] = mention_vectors(Outputs.of(config, outputs).vectors, Spans(starts, ends, classes, ends))
            pupil.set_buffers({"support.description_vectors": vectors})
        pupil.knowledge = replace(self._knowledge, regression=None)  # its prior has changed

    def read(self, examples: Sequence[Example]) -> list[Lesson]:
        """The encoder's view of each example's words, without learning from them."""
        if not examples:
            return []
        self.prepare()
        config, summary, texts = self.pupil.config, self._summary, self._windower.examples(examples)
        cuts = [list(cut_into_stretches(example, text)) for example, text in zip(examples, texts, strict=True)]

        # One block for all, as many small ones among the encoder's passing arrays would double the memory.
        bounds = list(accumulate((len(labels.labelled) for labels in chain(*cuts)), initial=0))
        kept_as = np.float16 if config.regression else np.float32
        widths = config.projection_size, summary["word_weights"].shape[-1] if config.regression else 0
        blocks = [np.empty((bounds[-1], 5), np.float32), *(np.empty((bounds[-1], size), kept_as) for size in widths)]
        windows, first = (window for text in texts for window in text.windows), 0
        for batch in batches(windows, lambda window: len(window.word_pieces), _WORDS_AT_ONCE):
            logits, vectors, views = Outputs.of(config, self.pupil.read_states(batch, all_views=config.regression))
            if config.regression:
                views = views.reshape(len(views), *summary["centres"].shape)
                views = word_features(views, summary["centres"], summary["scales"])
            for block, values in zip(blocks, (logits, vectors, views), strict=True):
                block[first : first + len(values)] = values
            first += len(logits)
        stretches = (
            Stretch(labels, *(block[start:end] for block in blocks))
            for labels, (start, end) in zip(chain(*cuts), pairwise(bounds), strict=True)
        )
        lessons = zip(examples, texts, cuts, strict=True)
        return [Lesson(example, text, list(islice(stretches, len(own)))) for example, text, own in lessons]

    @property
    def _knowledge(self) -> Knowledge:
        pupil = self.pupil
        return pupil.knowledge or Knowledge(earlier=_learned(pupil), earlier_examples=pupil.config.example_count)

    @property
    def _summary(self) -> dict[str, np.ndarray]:
        return part_of(self.pupil.get_buffers(), "summary")

    def _declare(self, types: Sequence[str], descriptions: Mapping[str, str]) -> None:
        config = self.pupil.config
        new = [name for name in dict.fromkeys([*types, *descriptions]) if name not in config.types]
        if new or descriptions:
            config.set_types([*config.types, *new])
            config.descriptions = config.descriptions | {name: text for name, text in descriptions.items() if text}
            self._make_room()
            config.outdate_scores()
            self.encode_descriptions(list(dict.fromkeys([*new, *descriptions])))

    def _change(self, given: Mapping[int, Example], withdrawn: Sequence[Example]) -> None:
        pupil, config, known = self.pupil, self.pupil.config, self._knowledge
        unread = {hash_subject(example): example for example in known.unread}
        lessons, dropped = dict(known.lessons), []
        for example in withdrawn:
            key = hash_subject(example)
            if unread.get(key) == example:
                dropped.append(unread.pop(key))
            elif key in lessons and lessons[key].example == example:
                dropped.append(lessons.pop(key).example)
        new = {
            key: item
            for key, item in (unread | dict(given)).items()
            if key not in lessons or lessons[key].example != item
        }
        lessons |= zip(new, self.read(list(new.values())), strict=True)
        gone = [known.lessons[key] for key in (*map(hash_subject, dropped), *new) if key in known.lessons]

        had_learned, regression = self.has_learned, None
        pupil.set_buffers(known.earlier)
        self._make_room()
        solved = None if config.averages_examples else known.regression  # a new prior takes a new solution
        if solved is None:
            self._average(lessons.values() if config.averages_examples else ())
        if config.regression and config.types and (lessons or self.has_learned):
            regression = solved or Regression(config, prior_tables(pupil), self._summary)
            regression = regression.changed(*map(_stretches, (lessons.values(), [lessons[key] for key in new], gone)))
            pupil.set_buffers({f"summary.{name}": values for name, values in regression.summary().items()})
        calibration = known.prior_calibration
        if self.has_learned != had_learned:  # the regression's scores are on another scale than the prior's
            calibration, config.calibration = (
                (None, calibration) if had_learned else (config.calibration, [*REGRESSION_CALIBRATION])
            )
        if dropped or any(unread.get(key) != example for key, example in new.items()):
            config.outdate_scores()
        config.example_count = known.earlier_examples + len(lessons)
        pupil.knowledge = replace(
            known, lessons=lessons, unread=(), regression=regression, prior_calibration=calibration
        )

    def _average(self, lessons: Collection[Lesson]) -> None:
        """MANNER's own way: prototypes of these examples' units, with the earlier ones and the descriptions."""
        config = self.pupil.config
        passages = [passage for one in lessons for passage in split_example(one.example, one.text, config.types)]
        vectors = [np.zeros((0, config.projection_size)), *(stretch.vectors for stretch in _stretches(lessons))]
        self.pupil.update_prototypes(np.concatenate(vectors, dtype=np.float32), self._units(passages))

    def _units(self, passages: Sequence[Passage]) -> np.ndarray:
        """`[units, 3]` starts, ends and classes, counted over the words of all the passages."""
        config, rows, first = self.pupil.config, [], 0
        classes = {name: index for index, name in enumerate(config.types, 1)}
        for passage in passages:
            units = typed_units(config, classes, passage)[1]
            rows += [(first + start, first + end, index) for start, end, index in units]
            first += len(passage.positions)
        return np.array(rows, dtype=np.int64).reshape(-1, 3)

    def _make_room(self) -> None:
        """Rows of zeros for the types that the buffers lack."""
        config, grown = self.pupil.config, {}
        for name, buffer in self.pupil.get_buffers().items():
            if name not in (*STANDARDISATION, "support.negatives"):
                rows = len(config.types if name in _BY_TYPE else config.class_names(config.types))
                more = np.zeros((max(rows - len(buffer), 0), *buffer.shape[1:]), np.float32)
                grown[name] = np.concatenate([buffer[:rows], more])
        self.pupil.set_buffers(grown)


class LearningTagger(Tagger):
    """A tagger that learns from further examples at once. A subclass gives the `learner`."""

    @property
    def learner(self) -> Learner:
        """Call it within `computing`, so that it reads texts as tagging does."""
        raise NotImplementedError

    def computing(self) -> AbstractContextManager[None]:
        """A context with the tagger's device and precision."""
        return nullcontext()

    def add_examples(self, examples: Iterable[Given] = (), *, describe: Describe = None) -> None:
        """Learn from inline markup or native records in one forward pass, without gradients.

        `describe` gives descriptions by type name, or as `NAME[=TEXT]`, and declares a type if it is new.
        An example replaces an earlier one of the same text. A call that fails or is interrupted changes nothing.
        """
        learner = self.learner
        if hasattr(type(examples), "columns"):  # a data frame, whose column names would be taken for examples
            raise InputError(
                f"expected examples, and got a whole {type(examples).__name__}. Pass its rows, as records."
            )
        items = [examples] if isinstance(examples, str | Mapping | Example) else list(examples)
        given, descriptions = [(item, _as_example(item)) for item in items], parse_descriptions(describe)
        parsed, _ = latest_versions(example for _, example in given)
        labelled = {entity.label for one in parsed for entity in one.entities}
        patterns, descriptions = take_built_in(descriptions, {*labelled, *self.config.types})
        check_described(self.config, labelled, descriptions)
        losses = describe_losses(parsed, self.windower.examples(parsed), nests=learner.pupil.config.regression)
        for problem in (*losses, *self.slips(given, descriptions)):
            warn(problem)
        with self.computing():
            learner.add(parsed, descriptions)
        if patterns.types:
            self.set_rules(self.rules | patterns)

    def slips(self, given: Sequence[tuple[Given, Example]], descriptions: Mapping[str, str]) -> Iterable[str]:
        """Warnings of likely slips of the hand. `given` pairs what the caller passed with its example."""
        return ()


def sample_standardisation(pupil: Pupil, windower: Windower) -> tuple[np.ndarray, np.ndarray]:
    """The `standardisation` of the encoder's states on sample text."""
    states = pupil.read_states([window for text in windower(SENTENCES) for window in text.windows], all_views=True)
    return standardisation(Outputs.of(pupil.config, states).corrections.reshape(len(states), len(VIEWS), -1))


def prior_tables(pupil: Pupil) -> dict[str, np.ndarray]:
    """Those of the prototypes and their rivals."""
    support = part_of(pupil.get_buffers(), "support")
    own = {name: support[name] for name in ("prototypes", "discriminants", "negatives")}
    return own | {"memory_means": pupil.memory_means()}


def part_of(buffers: Buffers, module: str) -> dict[str, np.ndarray]:
    """The buffers of the `"support"` or the `"summary"`, by their names there."""
    return {name.partition(".")[2]: buffer for name, buffer in buffers.items() if name.startswith(f"{module}.")}


def _learned(pupil: Pupil) -> dict[str, np.ndarray]:
    """The buffers that examples add to."""
    return {
        name: buffer
        for name, buffer in pupil.get_buffers().items()
        if (name.startswith("summary.") and name not in STANDARDISATION)
        or (name in _AVERAGES and pupil.config.averages_examples)
    }


def _stretches(lessons: Iterable[Lesson]) -> list[Stretch]:
    return [stretch for lesson in lessons for stretch in lesson.stretches]


def _as_example(item: object) -> Example:
    if isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.isfile(item)):  # noqa: PTH113 (any length)
        raise InputError(f"{item} is a path, not an example. To learn from a file, use `fit` with `steps=0`.")
    if isinstance(item, str):
        return parse_markup(item)
    if isinstance(item, Mapping):
        return Example.from_record(item)
    if not isinstance(item, Example):
        raise InputError(f"an example must be inline markup or a record, and one is {type(item).__name__}.")
    return item
