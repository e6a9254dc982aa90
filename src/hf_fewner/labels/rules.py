"""Rules as users give them: lists in files or as strings, and patterns by type."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import regex

from ..files.lists import read_entries
from ..files.opener import open_file
from ..runtime.errors import InputError, warn
from ..runtime.example import type_key
from ..runtime.rules import ANY_TYPE, BUILT_IN, Rules, built_in_for

Strings = str | os.PathLike[str] | Iterable[str]
Pattern = str | re.Pattern[str] | None
Lists = Mapping[str, Strings] | None
Patterns = Mapping[str, Pattern | Iterable[Pattern]] | Iterable[str] | None
Barred = Mapping[str, str | Iterable[str]] | Iterable[str] | None

_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x", re.ASCII: "a"}


def make_rules(
    lists: Lists = None,
    patterns: Patterns = None,
    rules_only: str | Iterable[str] = (),
    barred: Barred = None,
    encoding: str = "utf-8",
) -> Rules:
    """Checked rules, from the arguments of `add_rules`."""
    if lists is not None and not isinstance(lists, Mapping):
        raise InputError('`lists=` needs a type for each list, as in {"product": "products.txt"}.')
    if not isinstance(patterns, Mapping):
        patterns = dict.fromkeys(_several(patterns or ()))
    if not isinstance(barred, Mapping):
        barred = {ANY_TYPE: barred} if barred else {}
    rules = Rules(
        {_type(name): read_list(name, given, encoding) for name, given in (lists or {}).items()},
        {_type(name): [_pattern(name, one) for one in _several(given) or [""]] for name, given in patterns.items()},
        list(map(_type, _several(rules_only))),
        {_type(name): _strings(f"the barred strings of {name!r}", _several(given)) for name, given in barred.items()},
    )
    rules.check()
    return Rules() | rules


def check_rule_types(rules: Rules, model_types: Iterable[str]) -> None:
    """Refuse rules about a type that nothing finds."""
    if lacking := [name for name in rules.only if name not in rules.types]:
        raise InputError(f"`rules_only=` names {lacking[0]!r}, which has no list and no pattern. Give it one.")
    known = [*dict.fromkeys([*model_types, *rules.types])]
    if unknown := [name for name in rules.barred if name not in (*known, ANY_TYPE)]:
        raise InputError(f"`barred=` names {unknown[0]!r}, which is no type of the model. It has {sorted(known)}.")


def read_list(name: str, given: Strings, encoding: str) -> list[str]:
    """The entries of a type's list, which may be a file."""
    if isinstance(given, str | os.PathLike):
        if not Path(given).is_file():
            raise InputError(
                f"the list of {name!r}, {given}, is no file. Name a file with an entry a line, or pass a list."
            )
        with open_file(given) as file:
            entries = _strings(f"the list of {name!r}", read_entries(file, encoding))
        if entries[1:] and _is_header(entries[0], name):
            warn(f"{given}: {entries.pop(0)!r} was taken for a header. If it is an entry, move it further down.")
        return entries
    return _strings(f"the list of {name!r}", given)


def _is_header(entry: str, name: str) -> bool:
    """Whether a file's first entry only says what follows, as `Products` or `Product name` does."""
    return bool(re.fullmatch(rf"({re.escape(type_key(name))}(e?s)?)?(names?)?:?", type_key(entry)))


def _strings(what: str, given: Iterable[object]) -> list[str]:
    strings = []
    for item in given:
        if not isinstance(item, str):
            raise InputError(f"{what} holds {item!r}, which is no string. Leave it out, or make it one.")
        strings += [" ".join(item.split())] if item.strip() else []
    if not strings:
        raise InputError(f"{what} is empty. Give it an entry, or leave it out.")
    return strings


def _pattern(name: str, given: object) -> str:
    if given is None:
        if not (key := built_in_for(name)):
            raise InputError(f"{name!r} has no built-in pattern. Give one, or choose from {', '.join(BUILT_IN)}.")
        return key
    if isinstance(given, re.Pattern | regex.Pattern):
        same = {flag: regex.A if flag is re.ASCII and isinstance(given, regex.Pattern) else flag for flag in _FLAGS}
        letters = "".join(letter for flag, letter in _FLAGS.items() if given.flags & same[flag])
        given = f"(?{letters}){given.pattern}" if letters else given.pattern
    if not isinstance(given, str) or not given.strip():
        raise InputError(f"the pattern of {name!r} is {given!r}. Give a regular expression.")
    return given


def _several(given: object) -> list:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _type(name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"a rule has the type {name!r}. Give it a name, as text.")
    return name.strip()
