"""What a check of labelled examples found, in a long and a short form."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

_TYPES_IN_SHORT_FORM = 12


class Kind(StrEnum):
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
            f"{self._totals()}; {counted(self.texts_without_entities, 'text')} without any\n{_table(self.mentions)}",
            f"{counted(kinds.total(), 'finding')}\n{_table(kinds)}" if kinds else "No findings.",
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
            lines.append(f"  {first}" + (f" (and {counted(count - 1, 'such finding')})" if count > 1 else ""))
        if kinds.total() > len(kinds):
            lines.append("  `fewner check FILE` lists them all.")
        return "\n".join(lines)

    def _totals(self) -> str:
        entities = counted(self.mentions.total(), "entity", "entities")
        return f"{counted(self.texts, 'text')}, {entities} of {counted(len(self.mentions), 'type')}"


def counted(count: int, one: str, many: str = "") -> str:
    """A number with its noun, such as `1 text` or `2,000 texts`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _table(counts: Counter) -> str:
    return "\n".join(f"{count:>9,}  {name}" for name, count in counts.most_common())
