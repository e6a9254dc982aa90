"""Finds likely mistakes in labelled examples, and reports them. Each check takes time in proportion to the data."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from ..formats.slips import spellings
from ..runtime.example import Entity, Example, Span, split_words

ENOUGH_MENTIONS = 5
_LONGEST_SOUGHT = 100  # characters; this bounds the work for each word, and longer strings hardly recur
_PLACES_SHOWN = 3
_TYPES_IN_SHORT_FORM = 12


class Kind(StrEnum):
    NO_ENTITIES = "no entities"
    RARE_TYPE = "few examples"
    SIMILAR_NAMES = "similar names"
    TWO_TYPES = "two types"
    UNLABELLED = "not always labelled"
    DUPLICATE = "duplicate"
    OVERLAP = "overlap"
    CUT_WORD = "cut word"


class Finding(NamedTuple):
    """Something that may be a labelling mistake, and where to look."""

    origin: str
    kind: Kind
    message: str

    def __str__(self) -> str:
        file = re.escape(self.origin.rpartition(":")[0])
        message = re.sub(rf"(?<=[( ]){file}:(?=\d)", "line ", self.message) if file else self.message
        return f"{self.origin}: {self.kind}: {message}"  # other places in the same file need only their line


@dataclass(frozen=True)
class CheckReport:
    """Counts of texts and of each type's mentions, and the findings, grouped by kind."""

    texts: int
    texts_without_entities: int
    mentions: Counter[str]
    findings: list[Finding]

    def long_form(self) -> str:
        """Every finding, then the counts, which so stay on screen however many findings there are."""
        kinds = Counter(finding.kind for finding in self.findings)
        parts = [
            "\n".join(map(str, self.findings)),
            f"{self._totals()}; {_number_of(self.texts_without_entities, 'text')} without any\n{_table(self.mentions)}",
            f"{_number_of(kinds.total(), 'finding')}\n{_table(kinds)}" if kinds else "No findings.",
        ]
        return "\n\n".join(part.rstrip() for part in parts if part)

    def short_form(self) -> str:
        """One line of counts, and the first finding of each kind."""
        counts = [f"{label} {count:,}" for label, count in self.mentions.most_common(_TYPES_IN_SHORT_FORM)]
        if len(self.mentions) > len(counts):
            counts.append("...")
        lines = [f"{self._totals()}: {', '.join(counts)}" if counts else self._totals()]
        kinds = Counter(finding.kind for finding in self.findings)
        for kind, count in kinds.items():
            first = next(finding for finding in self.findings if finding.kind is kind)
            lines.append(f"  {first}" + (f" (and {count - 1:,} more)" if count > 1 else ""))
        if kinds.total() > len(kinds):
            lines.append("  `fewner check FILE` lists them all.")
        return "\n".join(lines)

    def _totals(self) -> str:
        entities = _number_of(self.mentions.total(), "entity", "entities")
        return f"{_number_of(self.texts, 'text')}, {entities} of {_number_of(len(self.mentions), 'type')}"


def _number_of(count: int, one: str, many: str = "") -> str:
    """A number with its noun, such as `1 text` or `2,000 texts`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _table(counts: Counter) -> str:
    return "\n".join(f"{count:>9,}  {name}" for name, count in counts.most_common())


@dataclass(slots=True)
class _Seen:
    """How often something occurs, and its first few places."""

    count: int = 0
    origins: list[str] = field(default_factory=list)

    def add(self, origin: str) -> None:
        self.count += 1
        if len(self.origins) < _PLACES_SHOWN and origin not in self.origins:
            self.origins.append(origin)

    def __str__(self) -> str:
        more = ", ..." if self.count > len(self.origins) == _PLACES_SHOWN else ""
        return f"{_number_of(self.count, 'time')} ({', '.join(self.origins)}{more})"


def check_examples(examples: Iterable[Example]) -> CheckReport:
    """Count the examples' entities, and list what deserves a second look."""
    placed = [
        example if example.origin else replace(example, origin=f"example {number}")
        for number, example in enumerate(examples, 1)
    ]
    types: defaultdict[str, _Seen] = defaultdict(_Seen)
    strings: defaultdict[str, defaultdict[str, _Seen]] = defaultdict(lambda: defaultdict(_Seen))
    for example in placed:
        for start, end, label in example.entities:
            types[label].add(example.origin)
            strings[example.text[start:end]][label].add(example.origin)

    findings = [*_rare_types(types), *_similar_names(types), *_two_types(strings), *_duplicates(placed)]
    if placed and not types and not any(example.undecided for example in placed):
        message = "no text has a label, so there is no type to learn. Label some, or export the project with its labels"
        findings.append(Finding(placed[0].origin, Kind.NO_ENTITIES, message))
    search = _UnlabelledSearch(strings)
    for example in placed:
        words = example.word_offsets or tuple(split_words(example.text))
        findings += [*_overlaps(example), *_cut_words(example, words)]
        search.scan(example, words)
    findings += search.findings()
    order = {kind: rank for rank, kind in enumerate(Kind)}
    return CheckReport(
        texts=len(placed),
        texts_without_entities=sum(not example.entities for example in placed),
        mentions=Counter({label: seen.count for label, seen in types.items()}),
        findings=sorted(findings, key=lambda finding: order[finding.kind]),
    )


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:40]}...{text[-17:]}")


def _named(example: Example, entity: Entity) -> str:
    return f"{_quoted(example.text[entity.start : entity.end])} ({entity.label})"


def _rare_types(types: dict[str, _Seen]) -> Iterator[Finding]:
    for label, seen in sorted(types.items(), key=lambda item: item[1].count):
        if seen.count < ENOUGH_MENTIONS:
            message = f"{label!r} has {_number_of(seen.count, 'mention')}; label at least {ENOUGH_MENTIONS}"
            yield Finding(seen.origins[0], Kind.RARE_TYPE, message)


def _similar_names(types: dict[str, _Seen]) -> Iterator[Finding]:
    owners: dict[str, str] = {}
    for label in sorted(types, key=lambda label: -types[label].count):  # the rarer name is the likelier slip
        matches = [owners.setdefault(key, label) for key in spellings(label)]
        if other := next((match for match in matches if match != label), None):
            message = f"{label!r}, used {types[label]}, looks like {other!r}, used {types[other]}"
            yield Finding(types[label].origins[0], Kind.SIMILAR_NAMES, message)


def _two_types(strings: dict[str, defaultdict[str, _Seen]]) -> Iterator[Finding]:
    for string, labels in strings.items():
        if len(labels) > 1:
            uses = sorted(labels.items(), key=lambda use: -use[1].count)[:3]
            message = f"{_quoted(string)} is " + " and ".join(f"{label!r} {seen}" for label, seen in uses)
            message += f", and has {_number_of(len(labels) - 3, 'rarer type')}" if len(labels) > 3 else ""
            yield Finding(uses[-1][1].origins[0], Kind.TWO_TYPES, message)


def _duplicates(examples: list[Example]) -> Iterator[Finding]:
    firsts: dict[str, Example] = {}
    for example in examples:
        if first := firsts.get(example.text):
            labels = "the same" if first.entities == example.entities else "different"
            message = f"{_quoted(example.text)} is also at {first.origin}, with {labels} labels"
            yield Finding(example.origin, Kind.DUPLICATE, message)
        else:
            firsts[example.text] = example


def _overlaps(example: Example) -> Iterator[Finding]:
    """One that lies within another is learned as it is."""
    open_ones: list[Entity] = []
    for entity in sorted(example.entities, key=lambda entity: (entity.start, -entity.end)):
        open_ones = [other for other in open_ones if other.end > entity.start]
        if other := next((other for other in open_ones if other.end < entity.end or other[:2] == entity[:2]), None):
            yield Finding(example.origin, Kind.OVERLAP, f"{_named(example, entity)} overlaps {_named(example, other)}")
        open_ones.append(entity)


def _cut_words(example: Example, words: tuple[Span, ...]) -> Iterator[Finding]:
    for entity in example.entities:
        for verb, edge in ("starts", entity.start), ("ends", entity.end):
            index = bisect_left(words, (edge,)) - 1  # the last word that starts before the edge
            if index >= 0 and edge < words[index][1]:
                word = _quoted(example.text[slice(*words[index])])
                yield Finding(example.origin, Kind.CUT_WORD, f"{_named(example, entity)} {verb} inside {word}")
                break


class _UnlabelledSearch:
    """Looks for labelled strings, as whole words, in text that is labelled as holding no entity."""

    def __init__(self, strings: dict[str, defaultdict[str, _Seen]]) -> None:
        self.strings = strings
        self.found: defaultdict[str, _Seen] = defaultdict(_Seen)
        lengths = defaultdict(set)
        for string in strings:
            if 1 < len(string) <= _LONGEST_SOUGHT:  # one character recurs everywhere, above all in Chinese
                lengths[string[:2]].add(len(string))
        self.lengths = {opening: sorted(sizes, reverse=True) for opening, sizes in lengths.items()}

    def scan(self, example: Example, words: tuple[Span, ...]) -> None:
        if example.partial:
            return
        text, looked_for = example.text, example.annotated_types
        excused = bytearray(len(text))
        for start, end in (*(entity[:2] for entity in example.entities), *example.unsettled):
            excused[start:end] = b"\1" * (end - start)
        ends = {end for _, end in words}
        resume = 0
        for start, _ in words:
            if start < resume or excused[start]:
                continue
            for length in self.lengths.get(text[start : start + 2], ()):
                end = start + length
                if end not in ends or (string := text[start:end]) not in self.strings or any(excused[start:end]):
                    continue
                if looked_for is None or any(label in looked_for for label in self.strings[string]):
                    self.found[string].add(example.origin)
                    resume = end
                    break

    def findings(self) -> Iterator[Finding]:
        for string, bare in self.found.items():
            label, seen = max(self.strings[string].items(), key=lambda use: use[1].count)
            message = f"{_quoted(string)} has no label {bare}, but is {label!r} {seen}"
            yield Finding(bare.origins[0], Kind.UNLABELLED, message)
