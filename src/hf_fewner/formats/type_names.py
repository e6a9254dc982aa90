"""Names that differ only in case or spacing are one type, and a rare name that is nearly another is questioned."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ..files.notes import Notes
from ..runtime.errors import InputError
from ..runtime.example import Example, type_key
from ..runtime.rules import Rules
from .slips import look_alikes

_MOST_SLIPS = 2  # nobody mistypes a name in the same way more often


class TypeNames:
    """Gives each type the spelling that is `known`, or else the first that it meets."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._spellings = {name: name for name in known}  # a model that has both `Person` and `person` keeps them
        self._keyed = {type_key(name): name for name in reversed(self._spellings)}

    def spell(self, name: str) -> str:
        if name not in self._spellings:
            self._spellings[name] = self._keyed.setdefault(type_key(name), name)
        return self._spellings[name]

    def apply(self, example: Example, notes: Notes) -> Example:
        names = [entity.label for entity in example.entities]
        names += [*(name for span in example.undecided for name in span.labels), *(example.annotated_types or ())]
        if not (changed := [name for name in names if self.spell(name) != name]):
            return example
        for name in changed:
            notes.add(f"uses of the type {name!r} read as {self.spell(name)!r}", place=example.origin)
        return replace(
            example,
            entities=tuple(entity._replace(label=self.spell(entity.label)) for entity in example.entities),
            undecided=tuple(span._replace(labels=tuple(map(self.spell, span.labels))) for span in example.undecided),
            annotated_types=example.annotated_types and tuple(dict.fromkeys(map(self.spell, example.annotated_types))),
        )


def unify_types(examples: Iterable[Example], known: Iterable[str] = ()) -> list[Example]:
    """The examples with one spelling for each type. A warning counts the changes."""
    names, notes = TypeNames(known), Notes("examples")
    unified = [names.apply(example, notes) for example in examples]
    notes.warn()
    return unified


def spell_rules(rules: Rules, known: Iterable[str]) -> Rules:
    """The rules with their types spelled as they are `known`."""
    names = TypeNames(known)
    for name in rules.types:
        if names.spell(name) != name:
            rules = rules.relabelled(name, names.spell(name))
    return rules


def refuse_slips(examples: Sequence[Example], known: Collection[str], declared: Collection[str]) -> None:
    """Refuse a rare new type that looks like a `known` or a commoner one, unless it was `declared`."""
    counts = Counter(entity.label for example in examples for entity in example.entities)
    for count in range(1, _MOST_SLIPS + 1):
        rare = [name for name in counts if counts[name] == count and name not in declared]
        for name, other in look_alikes(rare, {*known, *(name for name in counts if counts[name] >= 2 * count)}):
            origin = next(one.origin for one in examples if any(entity.label == name for entity in one.entities))
            times, types = "once" if count == 1 else "twice", ",".join(counts)
            raise InputError(
                f"{origin or 'examples'}: the type {name!r} is used {times}, and looks like a slip for {other!r}. "
                f'Correct it, or if it is a type of its own, pass `types="{types}"`.'
            )
