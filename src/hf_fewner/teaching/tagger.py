"""The methods by which a user teaches a pipeline or an export."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..annotation import Annotator
from ..files.paths import is_path
from ..formats.reader import collect_examples
from ..formats.slips import SLIPPED_MARKUP, ask_about_look_alikes, describe_new_types, slipped_types
from ..formats.type_names import TypeNames, spell_rules, unify_types
from ..labels.rules import Barred, Lists, Patterns, check_rule_types, make_rules
from ..runtime.errors import InputError, warn
from ..runtime.example import Example, parse_markup
from ..runtime.learner import Given, LearningTagger
from ..runtime.passages import Describe, parse_descriptions
from .editing import relabel, show_as


class Teachable(Annotator, LearningTagger):
    """Takes examples in any form that `fit` does, and has its types and rules edited."""

    if TYPE_CHECKING:

        def save_pretrained(
            self, save_directory: str | os.PathLike[str], *, keep_examples: bool | None = None, compact: bool = False
        ) -> None: ...

    def add_examples(
        self,
        examples: Any = (),
        *,
        describe: Describe = None,
        partial: bool = False,
        format: str | None = None,
        encoding: str = "utf-8",
        text_column: str | None = None,
    ) -> None:
        """Learn from anything that `fit` takes, in one forward pass and without gradients.

        `describe` gives descriptions by type name, or as `NAME[=TEXT]`, and declares a type if it is new.
        An example replaces an earlier one of the same text. A call that fails or is interrupted changes nothing.
        """
        given = _read(examples, format, encoding, text_column)
        if partial:
            given = [replace(parse_markup(one) if isinstance(one, str) else one, partial=True) for one in given]
        parsed = [parse_markup(one) if isinstance(one, str) else one for one in given]
        unified = unify_types(parsed, self.types)
        given = [one if old is new else new for one, old, new in zip(given, parsed, unified, strict=True)]
        spell = TypeNames([*self.types, *(entity.label for one in unified for entity in one.entities)]).spell
        super().add_examples(given, describe={spell(name): text for name, text in parse_descriptions(describe).items()})

    def remove_examples(
        self, examples: Any, *, format: str | None = None, encoding: str = "utf-8", text_column: str | None = None
    ) -> None:
        """Forget every example of these texts, whatever its labels. Their types stay."""
        given = _read(examples, format, encoding, text_column)
        texts = {(parse_markup(one) if isinstance(one, str) else one).text for one in given}
        learner = self.learner
        gone = [example for example in learner.examples if example.text in texts]
        if missing := texts.difference(example.text for example in gone):
            has_lost = learner.pupil.config.example_count > len(learner.examples)
            cause = "It was saved without its examples: fit it anew, and save with `keep_examples=True`."
            raise InputError(
                f"the model holds no example of {min(missing)[:60]!r}. "
                + (cause if has_lost else "Give its text exactly as it was taught.")
            )
        with self.computing():
            learner.withdraw(gone)

    def add_rules(
        self,
        *,
        lists: Lists = None,
        patterns: Patterns = None,
        rules_only: str | Iterable[str] = (),
        barred: Barred = None,
        encoding: str = "utf-8",
    ) -> None:
        """Find entities by rules too. A type may be new, and then has only its rules.

        Args:
            lists: For each type, its entries, or the path of a file with one a line.
            patterns: For each type, a regular expression or several. Names alone stand for built-in ones.
            rules_only: Types that the model itself is no longer to find.
            barred: Strings that are never an entity, for each type or for all.
        """
        new = spell_rules(make_rules(lists, patterns, rules_only, barred, encoding), self.types)
        check_rule_types(rules := self.rules | new, self.config.types)
        for slip in describe_new_types(new.types, (), self.types):
            warn(slip)
        self.set_rules(rules)

    def rename_type(self, old: str, new: str) -> None:
        """Give a type another name. If the model has a type of that name, the two become one."""
        if not isinstance(new, str) or not new.strip():
            raise InputError(f"{old!r} cannot be renamed to {new!r}. Give it a name, as text.")
        self._relabel(old, TypeNames(name for name in self.types if name != old).spell(new.strip()))

    def drop_type(self, name: str) -> None:
        """Remove a type with its rules. What its examples labelled becomes plain text."""
        self._relabel(name, None)

    def _relabel(self, old: str, new: str | None) -> None:
        if old not in self.types:
            hint = ask_about_look_alikes([old], self.types)
            raise InputError(f"the model has no type {old!r}. It has {sorted(self.types)}.{hint}")
        rules = self.rules.relabelled(old, new)
        # What the model found, it still does.
        if {old, new}.intersection(self.config.types).difference(self.rules.only):
            rules = replace(rules, only=[name for name in rules.only if name != new])
        if old in self.config.types and old != new:
            if self.config.model_type == "manner":
                with self.computing():
                    relabel(self.learner, old, new)
            else:
                show_as(self.config, old, new)
        self.set_rules(rules)
        self.config.outdate_scores()

    def slips(self, given: Sequence[tuple[Given, Example]], descriptions: Mapping[str, str]) -> Iterator[str]:
        labelled = sorted({entity.label for _, example in given for entity in example.entities})
        yield from describe_new_types(labelled, descriptions, self.types)
        types = {*labelled, *self.types}
        for item, example in given:
            if isinstance(item, str) and types.intersection(slipped_types(item, example.text)):
                yield f"{item!r} has {SLIPPED_MARKUP}."


def relabel_present(tagger: Teachable, renamed: Iterable[tuple[str, str | None]]) -> None:
    """Rename types, or drop those whose new name is None. Those that the model lacks are passed over."""
    for old, new in renamed:
        if old in tagger.types and new is None:
            tagger.drop_type(old)
        elif old in tagger.types and new is not None:
            tagger.rename_type(old, new)


def _read(examples: Any, format: str | None, encoding: str, text_column: str | None) -> list[str | Example]:
    """Inline markup stays as it is, so that a warning can quote it."""
    if isinstance(examples, Iterator):
        examples = list(examples)
    items = examples if isinstance(examples, list | tuple) else [examples]
    if all(isinstance(item, Example) or (isinstance(item, str) and not is_path(item)) for item in items):
        return list(items)
    return [*collect_examples(examples, format=format, encoding=encoding, text_column=text_column)]
