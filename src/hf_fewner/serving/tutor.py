"""A model that learns: the fitted one plus what a file holds, whatever happened to that on the way."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..formats.type_names import TypeNames, unify_types
from ..runtime.errors import InputError
from ..runtime.example import Example, hash_subject
from ..runtime.learner import Checkpoint, Knowledge
from ..runtime.rules import Rules
from ..runtime.tagger import Tagger
from ..teaching.tagger import Teachable, relabel_present
from .example_file import EditedMeanwhile, ExampleFile
from .lines import Lines
from .slices import Frozen

Edit = Callable[[Lines], Lines]


class Snapshot(NamedTuple):
    """What a model knows at one moment. It is replaced whole, so any thread may read it.

    Attributes:
        examples: Those of the file that are in force, by `hash_example`.
        marks: How many entities of each type those have.
        tagger: It goes on tagging as at this moment.
        fitted_types: Those that the model has without the file's examples, by their present names.
        fitted_texts: Those of the examples that its folder kept.
    """

    types: Sequence[str]
    examples: Mapping[int, Example]
    marks: Counter[str]
    lines: Lines
    tagger: Tagger
    fitted_types: Sequence[str] = ()
    fitted_texts: Collection[str] = ()
    knowledge: Knowledge | None = None


class _Fitted(NamedTuple):
    """The model without the file's examples, once its own types are `renamed`. `examples` is by `hash_subject`."""

    renamed: Sequence[tuple[str, str | None]]
    state: Checkpoint
    types: Sequence[str]
    examples: Mapping[int, Example]


class Tutor:
    """A pipeline and its `--learn` file, which change together or not at all. Only one thread may call it."""

    def __init__(self, ner: Teachable, file: ExampleFile) -> None:
        try:
            self.ner, self._file, self._learner = ner, file, ner.learner
        except InputError as error:
            raise InputError(f"{error} To serve it as it is, leave out --learn.") from None
        with ner.computing():
            self._learner.add()  # reads any examples that the folder kept, which the first lesson would wait for
        self._loaded = self._fitted = self._as_fitted([])
        texts = {example.text for example in self._loaded.examples.values()}
        self.snapshot = Snapshot(ner.types, {}, Counter(), Lines(), Frozen(ner), ner.types, texts, self._knowledge)
        self.change(lambda lines: lines)

    def change(self, edit: Edit) -> None:
        """Edit the file's lines, and teach the model the outcome."""
        while True:
            with suppress(EditedMeanwhile), self._learner.all_or_nothing():
                before = self._file.read()
                lines = edit(before)
                snapshot = self.snapshot if lines is self.snapshot.lines else self._teach(lines)
                if lines is not before:
                    self._file.write(lines)
                self.snapshot = snapshot
                return

    @property
    def _knowledge(self) -> Knowledge | None:
        return self._learner.pupil.knowledge

    def _teach(self, lines: Lines) -> Snapshot:
        known = self.snapshot
        gone, new = _difference(known.lines, lines)
        examples = {**known.examples, **new}
        for key in gone:
            del examples[key]
        marks = known.marks + _marks(new) - _marks(gone)
        config, renamed = self.ner.config, lines.note("renamed", [])
        is_new_start = renamed != known.lines.note("renamed", []) or renamed != self._fitted.renamed
        fitted = self._fitted = self._fitted if renamed == self._fitted.renamed else self._renamed(renamed)
        named = [*lines.note("types", []), *lines.note("rules", {})]
        # A type's name alone would still find entities, so one that goes takes a new start too.
        if is_new_start := is_new_start or not set(config.types) <= {*fitted.state.types, *named, *marks}:
            self._learner.restore(fitted.state)
            gone, new = {}, examples
        if undeclared := [name for name in dict.fromkeys(named) if name not in (*config.types, *fitted.types)]:
            with self.ner.computing():
                self._learner.add(types=undeclared)
        if is_new_start or lines.of(("note", "rules")) != known.lines.of(("note", "rules")):
            (rules := Rules(**fitted.state.settings["rules"]) | lines.rules).check()
            self.ner.set_rules(rules)

        subjects = {hash_subject(example): example for example in gone.values()}
        # A fitted example that a line corrected comes back when that line goes.
        if added := [*(fitted.examples[key] for key in subjects if key in fitted.examples), *new.values()]:
            self.ner.add_examples(added)
        if withdrawn := [
            replace(one, word_offsets=None) for key, one in subjects.items() if key not in fitted.examples
        ]:
            self._learner.withdraw(unify_types(withdrawn, self.ner.types))  # as they were learned
        types = list(dict.fromkeys(map(TypeNames(self.ner.types).spell, [*fitted.types, *named, *sorted(marks)])))
        knowledge = self._knowledge
        return Snapshot(types, examples, marks, lines, Frozen(self.ner), fitted.types, known.fitted_texts, knowledge)

    def _renamed(self, renamed: Sequence[tuple[str, str | None]]) -> _Fitted:
        self._learner.restore(self._loaded.state)
        relabel_present(self.ner, renamed)
        return self._as_fitted(renamed)

    def _as_fitted(self, renamed: Sequence[tuple[str, str | None]]) -> _Fitted:
        examples = {hash_subject(example): example for example in self._learner.examples}
        return _Fitted(renamed, self._learner.checkpoint(), self.ner.types, examples)


def _difference(before: Lines, after: Lines) -> tuple[dict[int, Example], dict[int, Example]]:
    """The examples that are no longer in force, and those that newly are, by `hash_example`."""
    texts = sorted({line.example.text for line in before.beyond(after) | after.beyond(before) if line.example})

    def in_force(lines: Lines) -> dict[int, Example]:
        latest = {line.hashes[0]: line for text in texts for line in lines.of(text)}
        return {line.hashes[1]: line.example for line in latest.values() if line.example}

    old, new = in_force(before), in_force(after)
    return {key: old[key] for key in old if key not in new}, {key: new[key] for key in new if key not in old}


def _marks(examples: Mapping[int, Example]) -> Counter[str]:
    return Counter(entity.label for example in examples.values() for entity in example.entities)
