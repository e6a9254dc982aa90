"""Word lists and patterns, which find entities beside the model, and strings that are barred."""

import ipaddress
import time
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import regex

from .errors import InputError
from .example import UNSPACED, Entity

ANY_TYPE = "*"  # as the type of a barred string

_PATTERN_SECONDS = 2.0  # for a pattern on a batch of texts, which takes it milliseconds
_LETTER = rf"(?:(?!{UNSPACED}|\p{{Hangul}})[^\W_])"
_EDGE = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
_PLAIN = str.maketrans("’‘“”", "''\"\"", "\u00ad\u200b\u2060\ufeff")
_HANGUL_PAIR = regex.compile(r"\p{Hangul}{2}")
_SENTENCE_START = regex.compile(r"(?r)(?:^|[\p{Sentence_Terminal}:\n])[^\w\n]*$")


def _digits(text: str) -> list[int]:
    return [int(character) for character in text if character.isdecimal()]


def _is_card(text: str) -> bool:
    """By Luhn's check digit."""
    digits = _digits(text)[::-1]
    return 13 <= len(digits) <= 19 and not (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10


def _is_iban(text: str) -> bool:
    """By the check digits of ISO 13616."""
    bare = "".join(text.split())
    return 15 <= len(bare) <= 34 and int("".join(str(int(part, 36)) for part in bare[4:] + bare[:4])) % 97 == 1


def _is_ip(text: str) -> bool:
    try:
        return text != "::" and bool(ipaddress.ip_address(text))
    except ValueError:
        return False


def _is_phone(text: str) -> bool:
    """Written as one is, and not as a date, a time, an amount or a bare number."""
    looks_otherwise = regex.match(r"\d{4}([-/.])\d\d?\1\d\d?\b|\d\d?([-/.])\d\d?\2\d{2,4}\b|\d+\.\d+$", text)
    is_marked = text[0] in "+(0" or regex.fullmatch(r"(?:1[-. ])?\d{3}([-. ])\d{3}\1\d{4}", text)
    return 7 <= len(_digits(text)) <= 15 and bool(is_marked) and not looks_otherwise and not _is_ip(text)


class BuiltIn(NamedTuple):
    """A pattern, and the check of a match. One that fails is tried again without its last group of characters."""

    pattern: str
    check: Callable[[str], bool] | None = None


_EMAIL = (
    rf"(?<![a-zA-Z0-9.+-])(?:{_LETTER}|[_.%+'-]){{1,64}}+"
    rf"@(?:(?:{_LETTER}|-){{1,63}}+\.){{1,8}}[a-zA-Z]{{2,24}}"
)
_PHONE = (
    r"(?<![\d+][-./]?|[^\W\d]-)\+?(?:\(\d{1,5}\)|\d{1,15})"
    r"(?:[-./ \u00a0]?\(\d{1,5}\)|(?:[-./ \u00a0]| [-/] |(?<=\)))\d{1,12}){0,7}"
)
_IN_URL = r'[^\s<>()"，。、]'  # repeated on its own, as each repeat of a group costs memory
_URL = (
    r"(?i:https?://|ftp://|www\.)"
    rf"(?:(?:{_IN_URL}*+\([^\s<>()]*+\)){{1,999}}{_IN_URL}*|{_IN_URL}+)(?<![.,;:!?'\]}}])"
)
# Checked here and not by a library, since a saved model must run wherever transformers does.
BUILT_IN = {
    "email": BuiltIn(_EMAIL),
    "url": BuiltIn(_URL),
    "phone": BuiltIn(_PHONE, _is_phone),
    "iban": BuiltIn(r"[A-Za-z]{2}[0-9]{2}(?:[ \u00a0]?[A-Za-z0-9]{1,4}){3,8}", _is_iban),
    "card": BuiltIn(r"(?<!\d[- ])\d{4}(?:[- \u00a0]?\d{1,6}){2,4}", _is_card),
    "ip": BuiltIn(r"(?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?!\.\d)|[0-9A-Fa-f]{0,4}(?::[0-9A-Fa-f]{0,4}){2,7}", _is_ip),
}


def built_in_for(name: str) -> str | None:
    """The pattern that a type is named after, as `E-Mail` and `phone_number` are."""
    key = regex.sub(r"(?:address|number)$", "", regex.sub(r"[\s_-]", "", name.lower()))
    return key if key in BUILT_IN else None


class Listed(NamedTuple):
    """A match of a list's `entry`, over the words from `first` up to `last`."""

    entity: Entity
    entry: str
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Rules:
    """As a config's `rules` holds them. A change gives new ones.

    Attributes:
        lists: The entries of each type.
        patterns: Each type's regular expressions, or names of `BUILT_IN` ones.
        only: The types that the model itself is not to find.
        barred: The strings that are never an entity of a type, or of `ANY_TYPE`.
    """

    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)
    patterns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    only: Sequence[str] = ()
    barred: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def for_names(cls, names: Iterable[str]) -> "Rules":
        """The built-in patterns of those types that are named after one."""
        return cls(patterns={name: [key] for name in names if (key := built_in_for(name))})

    @property
    def types(self) -> list[str]:
        return list(dict.fromkeys([*self.lists, *self.patterns]))

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name in ("lists", "patterns", "only", "barred") if (value := getattr(self, name))}

    def __or__(self, other: "Rules") -> "Rules":
        def joined(name: str) -> dict[str, list[str]]:
            return _grouped([*getattr(self, name).items(), *getattr(other, name).items()])

        return Rules(
            joined("lists"), joined("patterns"), list(dict.fromkeys([*self.only, *other.only])), joined("barred")
        )

    def relabelled(self, old: str, new: str | None) -> "Rules":
        """With that type under a new name, or without it."""

        def moved(table: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
            pairs = ((new if name == old else name, values) for name, values in table.items())
            return _grouped((name, values) for name, values in pairs if name is not None)

        only = list(moved(dict.fromkeys(self.only, ())))
        return Rules(moved(self.lists), moved(self.patterns), only, moved(self.barred))

    def check(self) -> None:
        """Refuse a pattern that does not compile."""
        _ = self._compiled

    def is_barred(self, mention: str, label: str) -> bool:
        return bool(self.barred) and not self._barred.isdisjoint((name, _key(mention)) for name in (label, ANY_TYPE))

    def listed(self, text: str, words: Sequence[Sequence[int]]) -> Iterator[Listed]:
        """Every run of the text's `words` that is an entry, in any case and spacing."""
        keys, entries = self._entries
        own = [_key(text[start:end]) for start, end in words] if keys else []
        for first, key in enumerate(own):
            start, last = words[first][0], first + 1
            while (index := bisect_left(keys, key)) < len(keys) and keys[index].startswith(key):
                # A Korean particle may follow a name within its word, but nothing may come before it.
                if keys[index] == key and not (start and _HANGUL_PAIR.match(text, start - 1)):
                    for label, entry in entries[key]:
                        yield Listed(Entity(start, words[last - 1][1], label), entry, first, last)
                if last == len(words):
                    break
                key += " " * any(map(str.isspace, text[words[last - 1][1] : words[last][0]])) + own[last]
                last += 1

    def matched(self, texts: Sequence[str]) -> list[list[Entity]]:
        """Each text's matches of the patterns. None starts or ends inside a word."""
        found: list[list[Entity]] = [[] for _ in texts]
        seconds = _PATTERN_SECONDS * (1 + sum(map(len, texts)) / 1e6)
        for label, source, pattern, check in self._compiled:
            deadline = time.monotonic() + seconds  # for each, or many quick ones would look like a slow one
            try:
                for text, own in zip(texts, found, strict=True):
                    own += (Entity(*span, label) for span in _spans(pattern, check, text, deadline))
            except TimeoutError:
                raise InputError(
                    f"the pattern {source!r} of {label!r} takes too long on these texts. It may repeat something that "
                    "repeats itself, as (a+)+ does. Drop the type, and add a simpler pattern."
                ) from None
        return found

    @cached_property
    def _entries(self) -> tuple[list[str], dict[str, list[tuple[str, str]]]]:
        entries: dict[str, list[tuple[str, str]]] = {}
        for label, own in self.lists.items():
            for entry in own:
                entries.setdefault(_key(entry), []).append((label, entry))
        return sorted(entries), entries

    @cached_property
    def _barred(self) -> set[tuple[str, str]]:
        return {(label, _key(string)) for label, strings in self.barred.items() for string in strings}

    @cached_property
    def _compiled(self) -> list[tuple[str, str, regex.Pattern[str], Callable[[str], bool] | None]]:
        compiled = []
        for label, source in ((label, source) for label, own in self.patterns.items() for source in own):
            pattern, check = BUILT_IN.get(source, (source, None))
            try:
                flags = regex.compile(pattern).flags
                # In a verbose pattern, a last comment would swallow the bracket.
                closed = pattern + "\n" * bool(flags & regex.VERBOSE)
                compiled.append((label, source, regex.compile(f"{_EDGE}(?:{closed}){_EDGE}", flags), check))
            except regex.error as error:
                raise InputError(f"the pattern {source!r} of {label!r} does not compile: {error}.") from error
        return compiled


def take_built_in(descriptions: Mapping[str, str], taught: Collection[str]) -> tuple[Rules, dict[str, str]]:
    """The patterns of the types that have no more than a built-in one's name, and the other types' descriptions."""
    rules = Rules.for_names(name for name, text in descriptions.items() if not text and name not in taught)
    return rules, {name: text for name, text in descriptions.items() if name not in rules.types}


def is_plainly_meant(text: str, match: Listed, is_ordinary: Callable[[str], bool]) -> bool:
    """Whether a match needs no second opinion: the entry is no capitalised ordinary phrase, or its capitals are there.

    A capital at the start of a sentence shows nothing.
    """
    start, end, _ = match.entity
    if match.entry == match.entry.lower() or not all(map(is_ordinary, match.entry.lower().split())):
        return True
    written = " ".join(text[start:end].split())
    telling = written[1:] if _SENTENCE_START.search(text, max(0, start - 20), start) else written
    return written == match.entry and telling != telling.lower()


def _spans(
    pattern: regex.Pattern[str], check: Callable[[str], bool] | None, text: str, deadline: float
) -> Iterator[tuple[int, int]]:
    for match in pattern.finditer(text, timeout=max(deadline - time.monotonic(), 1e-3), concurrent=True):
        found = match[0].strip()
        start = match.start() + match[0].index(found)
        while found and check and not check(found):
            found = regex.sub(r"\s*\S+$", "", found)
        if found:
            yield start, start + len(found)


def _grouped(pairs: Iterable[tuple[str, Sequence[str]]]) -> dict[str, list[str]]:
    groups: dict[str, dict[str, None]] = {}
    for name, values in pairs:
        groups.setdefault(name, {}).update(dict.fromkeys(values))
    return {name: list(values) for name, values in groups.items()}


def _key(text: str) -> str:
    plain = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text.translate(_PLAIN)).casefold()
    return " ".join(plain.split())
