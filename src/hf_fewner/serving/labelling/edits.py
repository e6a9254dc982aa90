"""What the page does to the lines of the `--learn` file, and how that is undone.

An edit names the `revision` that its tab saw, and is refused if another has been made since.
"""

import hashlib
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

from ...labels.rules import make_rules
from ...runtime.errors import InputError
from ...runtime.example import Example, type_key
from ...runtime.rules import Rules, built_in_for
from ...teaching.editing import with_type_renamed
from ..guard import Refusal
from ..lines import DIRECT, Line, Lines, rewritten, untaught, with_example, with_note
from ..notes import TypeRules

NO_RULES = TypeRules(entries=[], patterns=[])
_LONGEST_NAME = 100
_PLACE = ("note", "place")  # it is nobody's work, so a later move is no obstacle to an undo


class Types(NamedTuple):
    """Every type in the page's order, and those that the fitted model brought along."""

    every: Sequence[str]
    fitted: Sequence[str]


def lesson_revision(lines: Lines, text: str) -> str | None:
    return f"{same[-1].hashes[1] % 2**64:x}" if (same := lines.of(text)) else None


def type_revision(lines: Lines, name: str) -> str:
    return hashlib.sha256(ascii(rules_of(lines, name)).encode()).hexdigest()[:12]


def rules_of(lines: Lines, name: str) -> TypeRules:
    return lines.note("rules", {}).get(name, NO_RULES)


def with_lesson(lines: Lines, types: Types, example: Example, revision: str | None, new: Collection[str]) -> Lines:
    """Only `new` types are declared, so that a tab cannot bring back one that was renamed."""
    present = lines.of(example.text)
    if revision != lesson_revision(lines, example.text) and not (present and present[-1].example == example):
        raise Refusal(412, "this text was changed elsewhere since you opened it.")
    labels = dict.fromkeys(entity.label for entity in example.entities)
    if gone := [name for name in labels if name not in (*types.every, *new)]:
        raise Refusal(409, f"the type “{gone[0]}” was renamed or dropped elsewhere. Change or remove its marks.")
    for name in (name for name in new if name in labels and name not in types.every):
        _check_name(name, types.every)
        types = types._replace(every=[*types.every, name])
    return with_example(untaught(_with_order(lines, types), example.text), example, DIRECT)


def without_lesson(lines: Lines, text: str, revision: str | None) -> Lines:
    if not lines.of(text):
        return lines
    if revision != lesson_revision(lines, text):
        raise Refusal(412, "this lesson was changed elsewhere, so it was kept. Look at it again.")
    return lines.changed(lines.of(text), ())


def with_type(lines: Lines, types: Types, name: str) -> Lines:
    """A type that is named after a built-in pattern gets it, as in `fit`."""
    _check_name(name, types.every)
    lines = _with_order(lines, types._replace(every=[*types.every, name]))
    return with_rules(lines, name, [], [key]) if (key := built_in_for(name)) else lines


def with_rules(
    lines: Lines, name: str, entries: Sequence[str], patterns: Sequence[str], tried_on: Sequence[str] = ()
) -> Lines:
    """These in the place of the type's earlier ones."""
    entries, patterns = ([item.strip() for item in items if item.strip()] for items in (entries, patterns))
    try:
        rules = make_rules({name: entries} if entries else None, {name: patterns} if patterns else None)
        rules.matched(tried_on)
    except InputError as error:
        raise Refusal(400, str(error).replace("Drop the type, and add a simpler", "Write a simpler")) from None
    others = {other: own for other, own in lines.note("rules", {}).items() if other != name}
    return with_note(lines, "rules", others | _by_type(rules), {})


def relabelled(lines: Lines, types: Types, old: str, new: str | None, *, merges: bool = False) -> Lines:
    """With a type renamed, merged into another or dropped, in every line."""
    if new is not None and not (merges and new in types.every):
        _check_name(new, [name for name in types.every if name != old])
    if new in types.every:
        every = [name for name in types.every if name != old]
    else:
        every = [name for name in (new if name == old else name for name in types.every) if name is not None]
    fitted = types.fitted
    if old in fitted:
        lines = with_note(lines, "renamed", [*lines.note("renamed", []), (old, new)])
        fitted = [name for name in (new if name == old else name for name in fitted) if name is not None]
    lines = with_note(lines, "rules", _by_type(lines.rules.relabelled(old, new)), {})
    return rewritten(_with_order(lines, Types(every, fitted)), lambda example: with_type_renamed(example, old, new))


class Step(NamedTuple):
    """For each text or note that an edit changed, its lines before and after."""

    changes: Mapping[Hashable, tuple[Sequence[Line], Sequence[Line]]]

    @classmethod
    def between(cls, before: Lines, after: Lines) -> "Step":
        changed = before.beyond(after) | after.beyond(before)
        # Several lessons come back in their order.
        ordered = [*filter(changed.__contains__, before)] if sum(not line.note for line in changed) > 2 else []
        subjects = dict.fromkeys(line.subject for line in (*ordered, *changed))
        return cls({key: (before.of(key), after.of(key)) for key in subjects})

    def undone(self, lines: Lines) -> Lines:
        for key, (_, after) in self.changes.items():
            if key != _PLACE and [line.encoded for line in lines.of(key)] != [line.encoded for line in after]:
                raise Refusal(409, "that cannot be undone, as it was changed again elsewhere.")
        present = [line for key in self.changes for line in lines.of(key)]
        return lines.changed(present, [line for before, _ in self.changes.values() for line in before])


def _with_order(lines: Lines, types: Types) -> Lines:
    return with_note(lines, "types", [name for name in types.every if name not in types.fitted], [])


def _by_type(rules: Rules) -> dict[str, TypeRules]:
    return {
        name: TypeRules(entries=list(rules.lists.get(name, ())), patterns=list(rules.patterns.get(name, ())))
        for name in rules.types
    }


def _check_name(name: str, others: Sequence[str]) -> None:
    def plain(text: str) -> str:
        return "".join(type_key(text.replace("-", " ")).split())  # stricter than a file, as a person is at hand

    if not name or name != name.strip() or len(name) > _LONGEST_NAME:
        raise Refusal(400, f"a type needs a name of at most {_LONGEST_NAME} characters.")
    if same := [other for other in others if plain(other) == plain(name)]:
        raise Refusal(409, f"there is already a type “{same[0]}”. Use that one, or choose another name.")
