"""The one type that crosses every boundary: a text with its entities. Also its record, hashes, markup and words.

Inline markup is `[Ada Lovelace](person) was born in [London](city).` A backslash makes a bracket literal. Backslashes
are special only directly before a bracket, where two stand for one.
"""

import hashlib
import json
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NamedTuple

import regex

from .errors import InputError

Span = tuple[int, int]

# The fields of a native record that hold its labels, or say how far they reach.
LABEL_FIELDS = ("entities", "unknown", "undecided", "partial", "annotated_types")
# What a model's folder has with `keep_examples`: the examples, and what the model knew without them.
KEPT_FILES = ("fewner-examples.jsonl", "fewner-earlier.safetensors")
_RECORD_FIELDS = ("text", "word_offsets", *LABEL_FIELDS)


class Entity(NamedTuple):
    """A typed stretch of text. Offsets count code points, and `end` is exclusive."""

    start: int
    end: int
    label: str


class ScoredEntity(NamedTuple):
    """An entity that was found, and the probability that it is right.

    Where rules took part, its `source` is `"rule"` or `"model"`.
    """

    start: int
    end: int
    label: str
    score: float
    source: str | None = None

    @property
    def entity(self) -> Entity:
        return Entity(self.start, self.end, self.label)

    def details(self) -> dict[str, Any]:
        """What a record of it holds beside its place and type."""
        return {"score": float(self.score)} | ({"source": self.source} if self.source else {})


class Undecided(NamedTuple):
    """A stretch that is one entity, of one of the types in `labels`. Without labels it may be of any type."""

    start: int
    end: int
    labels: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled text. Entities are kept sorted, and may nest or overlap.

    Attributes:
        word_offsets: The given tokenisation, if there is one.
        unknown: Stretches that nobody labelled.
        partial: Whether all text outside the entities is unknown.
        annotated_types: The only types that were looked for, or None for all.
        undecided: Entities whose type is not settled. Where one overlaps an entity, the entity counts.
        extra: The record's other fields, which writers keep where they can.
        origin: Where the example was read, as `file:line`, for messages.
    """

    text: str
    entities: tuple[Entity, ...] = ()
    word_offsets: tuple[Span, ...] | None = None
    unknown: tuple[Span, ...] = ()
    partial: bool = False
    annotated_types: tuple[str, ...] | None = None
    undecided: tuple[Undecided, ...] = field(default=(), kw_only=True)
    extra: Mapping[str, Any] = field(default_factory=dict, compare=False)
    origin: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        for start, end, label in self.entities:
            self._check_span(start, end, f"the {label!r} entity")
            if not isinstance(label, str) or not label.strip():
                raise InputError(f"the entity at {start}-{end} has the type {label!r}. Give it a name, as text.")
        for start, end in self.unknown:
            self._check_span(start, end, "an unknown stretch")
        for start, end, _ in self.undecided:
            self._check_span(start, end, "an undecided entity")
        previous_end = 0
        for start, end in self.word_offsets or ():
            if not previous_end <= start < end <= len(self.text):
                raise InputError(
                    f"the word at {start}-{end} is empty, out of order or outside its text. "
                    "Correct `word_offsets`, or leave the field out."
                )
            previous_end = end
        object.__setattr__(self, "entities", tuple(sorted(set(self.entities))))
        if self.undecided:
            undecided = {Undecided(start, end, tuple(sorted(set(labels)))) for start, end, labels in self.undecided}
            object.__setattr__(self, "undecided", tuple(sorted(undecided)))

    @property
    def unsettled(self) -> tuple[Span, ...]:
        """The unknown and the undecided stretches, for whatever cannot tell them apart."""
        return (*self.unknown, *((start, end) for start, end, _ in self.undecided))

    def _check_span(self, start: int, end: int, what: str) -> None:
        if end <= start:
            raise InputError(f"{what} ends at {end}, which is not after its start at {start}. Correct its offsets.")
        if start < 0 or end > len(self.text):
            raise InputError(
                f"{what} at {start}-{end} lies outside its text of {len(self.text)} characters. "
                "Offsets count characters from 0, and the end is exclusive."
            )

    @classmethod
    def from_record(cls, record: Mapping[str, Any], *, origin: str = "") -> "Example":
        """Read a native record. Spaces at an entity's edge are trimmed."""
        text = record.get("text")
        if not isinstance(text, str):
            raise InputError('the record has no "text" string. Write it as {"text": "...", "entities": [...]}.')
        if not isinstance(record.get("entities"), list | tuple):
            raise InputError('the record has no "entities" list. Use "entities": [] for a text without any.')
        annotated_types = record.get("annotated_types")
        if annotated_types is not None and not _is_names(annotated_types):
            raise InputError('"annotated_types" must be a list of type names.')
        if record.get("partial") not in (None, True, False):
            raise InputError('"partial" must be true or false.')
        return cls(
            text=text,
            entities=tuple(trimmed(text, _entity(item)) for item in record["entities"]),
            word_offsets=None if record.get("word_offsets") is None else _spans(record, "word_offsets"),
            unknown=() if record.get("unknown") is None else _spans(record, "unknown"),
            partial=bool(record.get("partial")),
            annotated_types=None if annotated_types is None else tuple(annotated_types),
            undecided=() if record.get("undecided") is None else _undecided(record["undecided"]),
            extra={key: value for key, value in record.items() if key not in _RECORD_FIELDS},
            origin=origin,
        )

    def to_record(self) -> dict[str, Any]:
        """The native record, without the optional fields that are unset."""
        record = {**self.extra, "text": self.text, "entities": [entity._asdict() for entity in self.entities]}
        if self.word_offsets is not None:
            record["word_offsets"] = [list(span) for span in self.word_offsets]
        if self.unknown:
            record["unknown"] = [list(span) for span in self.unknown]
        if self.undecided:
            record["undecided"] = [{**span._asdict(), "labels": list(span.labels)} for span in self.undecided]
        if self.partial:
            record["partial"] = True
        if self.annotated_types is not None:
            record["annotated_types"] = list(self.annotated_types)
        return record


def trimmed(text: str, entity: Entity) -> Entity:
    """The entity without white space at its edges. One with bad offsets is left for `Example` to refuse."""
    start, end, label = entity
    if not 0 <= start < end <= len(text):
        return entity
    mention = text[start:end]
    if not mention.strip():
        raise InputError(f"the {label!r} entity at {start}-{end} holds only white space. Correct its offsets.")
    return Entity(end - len(mention.lstrip()), start + len(mention.rstrip()), label)


def without_overlaps(entities: tuple[Entity, ...], *, innermost: bool = False) -> tuple[Entity, ...]:
    """The entities that remain when the longest of each overlapping group wins, or the `innermost`."""
    kept: list[Entity] = []
    taken: set[int] = set()
    for entity in sorted(entities, key=lambda entity: (entity.start - entity.end, entity), reverse=innermost):
        characters = range(entity.start, entity.end)
        if taken.isdisjoint(characters):
            kept.append(entity)
            taken.update(characters)
    return tuple(sorted(kept))


def split_types(lists: Iterable[str]) -> list[str]:
    """The names in strings of the form `A,B`."""
    names = [name.strip() for name in ",".join(lists).split(",") if name.strip()]
    if not names:
        raise InputError('`types=` names no type. Write it as `types="person,city"`.')
    return list(dict.fromkeys(names))


def type_key(name: str) -> str:
    """The same for names that are one type. An underscore is a space, for the tools that allow none in a name."""
    return regex.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def keep_types(examples: Iterable[Example], types: Collection[str]) -> list[Example]:
    """The examples without their entities of any other type."""
    return [_with_only(example, types) for example in examples]


def _with_only(example: Example, types: Collection[str]) -> Example:
    undecided, unknown = [], list(example.unknown)
    for span in example.undecided:
        kept = [label in types for label in span.labels]
        if kept and all(kept):
            undecided.append(span)
        elif not kept or any(kept):  # it may be of a type that goes, and so no entity any more
            unknown.append((span.start, span.end))
    entities = tuple(entity for entity in example.entities if entity.label in types)
    return replace(example, entities=entities, unknown=tuple(unknown), undecided=tuple(undecided))


def _is_names(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)


def _is_offset(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def _has_offsets(item: Any) -> bool:
    return isinstance(item, Mapping) and _is_offset(item.get("start")) and _is_offset(item.get("end"))


def _undecided(items: Any) -> tuple[Undecided, ...]:
    if not isinstance(items, list | tuple) or not all(
        _has_offsets(item) and _is_names(item.get("labels")) for item in items
    ):
        raise InputError('"undecided" must be a list such as [{"start": 0, "end": 3, "labels": ["city", "person"]}].')
    return tuple(Undecided(int(item["start"]), int(item["end"]), tuple(item["labels"])) for item in items)


def _entity(item: Any) -> Entity:
    if not _has_offsets(item):
        raise InputError(f'{item!r} is not an entity. Write it as {{"start": 0, "end": 3, "label": "person"}}.')
    return Entity(int(item["start"]), int(item["end"]), item.get("label", item.get("entity_group")))


def _spans(record: Mapping[str, Any], key: str) -> tuple[Span, ...]:
    pairs = record[key]
    if not isinstance(pairs, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 and _is_offset(pair[0]) and _is_offset(pair[1])
        for pair in pairs
    ):
        raise InputError(f'"{key}" must be a list of [start, end] pairs of whole numbers.')
    return tuple((int(start), int(end)) for start, end in pairs)


_LABEL_BITS = 20


def hash_example(example: Example) -> int:
    """A signed 64-bit digest: the example's subject in the high bits, and its labels in the low ones."""
    labels = _digest([example.entities, example.unknown, *example.undecided]) % 2**_LABEL_BITS
    return hash_subject(example) << _LABEL_BITS | labels


def hash_subject(example: Example) -> int:
    """What an example has in common with a correction of it: the text, and the types that were looked for.

    A partial example speaks only of its own entities, so it corrects no other.
    """
    looked_for = None if example.annotated_types is None else sorted(example.annotated_types)
    return _digest([example.text, looked_for, example.entities if example.partial else None]) >> _LABEL_BITS


def hash_text(text: str) -> str:
    """Twelve hex digits that ignore case and white space, so that a tokenised copy of a text has the same."""
    return f"{_digest(''.join(text.casefold().split())) % 16**12:012x}"


def latest_versions(examples: Iterable[Example]) -> tuple[list[Example], list[Example]]:
    """The examples to learn from, each once and in the place of what it corrects, and the versions that they replace.

    They lose their `word_offsets`: a model splits raw text in its own way, so it learns from that splitting too.
    """
    latest: dict[int, Example] = {}
    replaced = []
    for given in examples:
        example = replace(given, word_offsets=None)
        subject = hash_subject(example)
        if (earlier := latest.setdefault(subject, example)) != example:
            replaced.append(earlier)
            latest[subject] = example
    return list(latest.values()), replaced


def _digest(content: Any) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(content).encode()).digest()[:8], "big", signed=True)


_BRACKET = regex.compile(r"(?<!\\)(\\*+)([\[\]])")
_TYPE = regex.compile(r"\(((?:\\.|[^\\()]|\([^\\()]*+\))*+)\)", regex.DOTALL)
_LINK = regex.compile(
    r"""\s*<?(?: [a-z][a-z0-9+.-]*:// | mailto: | tel:[+\d] | www\. | \.{0,2}/ | \#
    | [^\s\\()]+\.(?:html?|md|rst|txt|pdf|png|jpe?g|gif|svg|com)(?:$|[\s/\#?]) )""",
    regex.VERBOSE | regex.IGNORECASE,
)


def parse_markup(line: str) -> Example:
    """The example that a marked-up text stands for. Entities may nest. Links and other brackets are text."""
    parts: list[str] = []
    opened: list[int] = []  # indices into `parts`: a bracket stays text until a type closes it
    found: list[tuple[int, int, str]] = []
    position = 0
    while match := _BRACKET.search(line, position):
        slashes, bracket = match.groups()
        parts.append(line[position : match.start()] + "\\" * (len(slashes) // 2))
        position = match.end()
        if len(slashes) % 2:
            parts.append(bracket)
        elif bracket == "[":
            opened.append(len(parts))
            parts.append(bracket)
        elif target := _target(line, position, is_opened=bool(opened)):
            first = opened.pop()
            if not target[1].strip() or (len(parts) == first + 2 and not parts[-1]):
                raise _broken(line, position, "lacks its text or its type")
            parts[first] = ""
            found.append((first, len(parts), regex.sub(r"(?s)\\(.)", r"\1", target[1].strip())))
            position = target.end()
        else:
            del opened[-1:]
            parts.append(bracket)
    parts.append(line[position:])
    starts = [0]
    for part in parts:
        starts.append(starts[-1] + len(part))
    text = "".join(parts)
    return Example(text, tuple(trimmed(text, Entity(starts[first], starts[last], name)) for first, last, name in found))


def _target(line: str, position: int, *, is_opened: bool) -> "regex.Match[str] | None":
    """The `(type)` after a closing bracket, or None where the bracket is text."""
    if not line.startswith("(", position) or _LINK.match(line, position + 1):
        return None
    target = _TYPE.match(line, position)
    if target and _LINK.match(target[1]):
        return None
    if not target:
        raise _broken(line, position, "has no closing parenthesis")
    if not is_opened:
        raise _broken(line, position, "has no opening bracket")
    return target


def _broken(line: str, position: int, fault: str) -> InputError:
    return InputError(
        f"the entity in {line[max(0, position - 25) : position + 20]!r} {fault}. "
        r"Write an entity as [text](type), and a literal bracket as \[ or \]."
    )


def without_crossings(entities: tuple[Entity, ...]) -> list[Entity]:
    """The entities that brackets can hold, outermost first: of two that cross, the earlier one stays."""
    kept: list[Entity] = []
    ends: list[int] = []
    for entity in sorted(entities, key=lambda entity: (entity.start, -entity.end)):
        while ends and ends[-1] <= entity.start:
            ends.pop()
        if not ends or entity.end <= ends[-1]:
            kept.append(entity)
            ends.append(entity.end)
    return kept


def to_markup(example: Example) -> str:
    """The example as inline markup, without the entities that cross another."""
    marks: list[tuple[int, int, int, str]] = []
    for rank, (start, end, label) in enumerate(without_crossings(example.entities)):
        name = regex.sub(r"[\\()]", r"\\\g<0>", label)
        # A leading backslash keeps a type such as `/person` from being read as a link.
        marks += [(start, 1, rank, "["), (end, 0, -rank, f"](\\{name})" if _LINK.match(name) else f"]({name})")]
    parts = []
    position = 0
    for offset, _, _, mark in sorted(marks):
        piece = _escaped(example.text[position:offset])
        parts += [piece, "\\" * (len(piece) - len(piece.rstrip("\\"))), mark]
        position = offset
    return "".join(parts) + _escaped(example.text[position:])


def _escaped(text: str) -> str:
    return _BRACKET.sub(r"\1\1\\\2", text)


# Scripts written without spaces. Each of their characters is a word.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ]"
_INVISIBLE = r"[\s\p{Z}\p{Cc}\p{Cf}\p{Cs}]"
_SYLLABIC = rf"[{UNSPACED}\p{{Hangul}}]"  # Korean writes a particle in one word with the name before it
_UNSPACED_CHARACTER, _SYLLABLE = regex.compile(UNSPACED), regex.compile(_SYLLABIC, regex.VERSION1)


def _word_pattern(single: str) -> regex.Pattern[str]:
    letter = rf"[[\p{{L}}\p{{N}}]--{single}]"
    run = rf"{letter}[{letter}\p{{M}}]*+"  # possessive, or each character would cost a place on the stack
    return regex.compile(
        rf"""
        (?<={letter}\ ?)['’][sS](?!{letter})                                # a possessive, also when set apart
        | {run}(?:[\u00ad\u200c\u200d]++{run}){{0,999}}+                    # soft hyphens and joiners stay inside
        | (?!{_INVISIBLE})\X                                                # any other visible character
        """,
        regex.VERBOSE | regex.VERSION1,
    )


_WORD, _WORD_OR_SYLLABLE = _word_pattern(UNSPACED), _word_pattern(_SYLLABIC)


def split_words(text: str, *, syllables: bool = False) -> list[Span]:
    """The offsets of runs of letters and digits, and of every other visible character on its own.

    With `syllables`, each one of Korean is a word too.
    """
    return list(map(regex.Match.span, (_WORD_OR_SYLLABLE if syllables else _WORD).finditer(text)))


def is_syllable(character: str) -> bool:
    """Whether the character may be a word that touches the next one."""
    return _SYLLABLE.match(character) is not None


def is_unspaced(character: str) -> bool:
    """Whether the character belongs to a script that puts no spaces between words."""
    return _UNSPACED_CHARACTER.match(character) is not None
