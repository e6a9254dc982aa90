"""What a format provides, and what it is given to read and to write."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from ..files.notes import Notes
from ..files.streams import TextStream
from ..runtime.errors import InputError
from ..runtime.example import Entity, Example, ScoredEntity, Span, parse_markup
from .page_notes import PageNotes
from .slips import SLIPPED_MARKUP, slipped_types
from .tags import Scheme

Record = Mapping[str, Any]

_SPANS_FOR_EACH_LOST = 20  # more impossible spans than one in so many show that the others are not to be trusted
_PLACES_SHOWN = 10


class Reading(Notes):
    """The user's options, the notes so far, and what earlier records have shown about the later ones.

    Attributes:
        texts_only: The labels will not be used, so a text is kept though nobody labelled or accepted it.
        takes_from: Whether the caller's `format` reaches this source, so that a message may advise it.
    """

    def __init__(
        self,
        name: str,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        text_column: str | None = None,
        texts_only: bool = False,
        takes_from: bool = True,
        page: PageNotes | None = None,
    ) -> None:
        super().__init__(name)
        self.format = format
        self.encoding = encoding
        self.text_column = text_column
        self.texts_only = texts_only
        self.takes_from = takes_from
        self.page = page or PageNotes()
        self.seen: Counter[str] = Counter()  # evidence that means something only over a whole file
        self.scheme: Scheme | None = None
        self.text_field: str | None = None
        self.tag_field = ""
        self.last_task: object = None
        self.last_format = ""
        self.unread_fields = ""  # those of the first record in which no format found labels
        self._lost: list[str] = []  # the first places
        self._first_loss = ""
        self._unknown: list[Span | None] = []  # in the current record
        self._marked_types: set[str] = set()
        self._slips: Counter[str] = Counter()
        self._first_slips: dict[str, str] = {}

    @property
    def if_plain_text(self) -> str:
        """The advice for a file that was perhaps taken for more than it is."""
        remedy = '`format="text"` and no `text_column=`' if self.text_column else '`format="text"`'
        if not self.takes_from:
            remedy = "what `fewner convert FILE --from text -o texts.jsonl` writes"
        return f"If the file is plain text, with a text a line, pass {remedy}."

    def parse_markup(self, line: str) -> Example:
        """The current record's example. Its slips are judged at the end, when all types are known."""
        example = parse_markup(line)
        self._marked_types.update(entity.label for entity in example.entities)
        for name in slipped_types(line, example.text):
            self._slips[name] += 1
            self._first_slips.setdefault(name, self.place)
        return replace(example, origin=self.place)

    def lose(self, problem: str, stretch: Span | None = None) -> None:
        """Note a span that cannot be placed, and the `stretch` that it may have meant. `settle` must follow."""
        self.seen["lost"] += 1
        self._first_loss = self._first_loss or f"{self.place}: {problem}"
        if len(self._lost) <= _PLACES_SHOWN and self.place not in self._lost:
            self._lost.append(self.place)
        self._unknown.append(stretch)

    def settle(self, example: Example) -> Example:
        """The example, with its lost spans' stretches unknown. If one has none, all outside its entities is."""
        lost, self._unknown = self._unknown, []
        if not lost:
            return example
        length = len(example.text)
        spans = [(max(min(span), 0), min(max(span), length)) if span else (0, 0) for span in lost]
        unknown = {(start, end) for start, end in spans if start < end}
        is_partial = example.partial or not unknown.issuperset(spans)
        return replace(example, unknown=tuple(sorted(unknown.union(example.unknown))), partial=is_partial)

    def refuse_many_lost(self) -> None:
        lost, total = self.seen["lost"], self.seen["lost"] + self.seen["spans"]
        if lost * _SPANS_FOR_EACH_LOST > total and not self.texts_only:
            more = f" In all, {lost:,} of {total:,} spans do not fit: {self._lost_places()}." if lost > 1 else ""
            raise InputError(self._first_loss + more)

    def _lost_places(self) -> str:
        places = [place.replace(f"{self.name}:", "line ") for place in self._lost]
        return ", ".join(places[:_PLACES_SHOWN] + ["..."] * (len(places) > _PLACES_SHOWN))

    def warn(self) -> None:
        if self._lost and not self.texts_only:
            count, places = self.seen["lost"], self._lost_places()
            first = self._first_loss.removeprefix(f"{self._lost[0]}: ").rpartition(". ")[0]
            self.remark(f"spans that do not fit their text dropped, and left unknown: {count:,} ({places}), as {first}")
        for name, place in self._first_slips.items():
            if name in self._marked_types:
                self.place = place
                self.add(SLIPPED_MARKUP, self._slips[name])
        self.place = self.name
        if self.seen["one short"] >= max(2, 0.9 * self.seen["spans"]):
            self.add(
                "entities that stop one letter short; if ends are inclusive, add 1 to each", self.seen["one short"]
            )
        super().warn()


class Prediction(NamedTuple):
    """An example with each entity as it was found, or with none so if no model found them."""

    example: Example
    found: Mapping[Entity, ScoredEntity]

    @classmethod
    def of(cls, example: Example, found: Iterable[ScoredEntity]) -> "Prediction":
        """The example with these entities in place of its own labels."""
        by_place = {one.entity: one for one in found}
        bare = replace(example, unknown=(), undecided=(), partial=False, annotated_types=None)
        return cls(replace(bare, entities=tuple(by_place)), by_place)


def walk(text: str, found: Iterable[ScoredEntity]) -> Iterator[tuple[str, ScoredEntity | None, bool]]:
    """The text in pieces, each with the entity that starts or ends after it, and whether it ends. They may nest."""
    edges = []
    for rank, one in enumerate(sorted(found, key=lambda one: (one.start, -one.end))):
        edges += [(one.start, True, rank, one), (one.end, False, -rank, one)]
    position = 0
    for offset, is_start, _, one in sorted(edges):
        yield text[position:offset], one, not is_start
        position = offset
    yield text[position:], None, False


class Loss(StrEnum):
    """What a format may be unable to hold, worded for the warning that counts it."""

    SCORES = "texts whose scores were dropped"
    FIELDS = "texts whose other fields were dropped"
    UNKNOWN = "texts whose unlabelled stretches now look free of entities"
    TYPES = "texts whose annotated_types were dropped"
    WORDS = "texts whose word_offsets were dropped"

    def affects(self, item: Prediction) -> bool:
        example = item.example
        match self:
            case Loss.SCORES:
                return bool(item.found)
            case Loss.FIELDS:
                return bool(example.extra)
            case Loss.UNKNOWN:
                return bool(example.unsettled) or example.partial
            case Loss.TYPES:
                return example.annotated_types is not None
            case Loss.WORDS:  # words that the spaces give back are no loss
                words = example.word_offsets
                return words is not None and [example.text[start:end] for start, end in words] != example.text.split()


Reader = Callable[[TextStream, Reading], Iterator[Example]]
Writer = Callable[[Iterable[Prediction], Notes], Iterator[str]]


@dataclass(frozen=True, kw_only=True)
class Format:
    """A way to store examples. One of JSON records has `matches` and `parse`, and one of lines has `read`.

    Attributes:
        name: What the user calls it.
        matches: Whether a record is of this format.
        parse: A record's example, or None if it was skipped and noted. The caller adds the place to an `InputError`.
        records_in: The records that a record of this format holds, or None if it is not one that holds others.
        label_fields: The fields in which the tool keeps a record's labels, if it has any. Tools hand on the fields of
            what was imported, so these may stand beside native `entities`.
        recognises: Whether a labelled file's first lines are of this format. Without it, the format must be named,
            or be one of the fallbacks in `detection.py`.
        is_unmistakable: Whether `recognises` is so sure that it comes before tables and markup, and holds for a
            file that might be plain text.
        read: A text file's examples.
        write: The pieces of a file's text.
        loses: What `write` drops. A writer notes any other loss itself.
        suffixes: Those of an output that is written in this format.
    """

    name: str
    matches: Callable[[Record], bool] | None = None
    parse: Callable[[Record, Reading], Example | None] | None = None
    records_in: Callable[[Record, Reading], Sequence[Any] | None] | None = None
    label_fields: Callable[[Record], list[str]] | None = None
    recognises: Callable[[Sequence[str]], bool] | None = None
    is_unmistakable: bool = False
    read: Reader | None = None
    write: Writer | None = None
    loses: tuple[Loss, ...] = ()
    suffixes: tuple[str, ...] = ()
