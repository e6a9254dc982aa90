"""Examples and descriptions as a model learns from them: windows, with the labels moved from characters to words."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import regex

from .errors import InputError
from .example import Entity, Example, Undecided, keep_types, split_words, without_overlaps
from .scores import Config
from .viterbi import BEGIN, INSIDE, OUTSIDE, span_positions
from .windows import Layout, Window, WindowedText, Windower

IGNORED = -100

Unit = tuple[int, int, int]  # the first word, the end and the class of a mention, or of a word


class Mention(NamedTuple):
    """An entity, in words."""

    start: int
    end: int
    label: str


@dataclass(frozen=True, slots=True, eq=False)
class Passage:
    """A short example, or a part of a long one that cuts no entity.

    Attributes:
        positions: `[words]`, BIOES tags, and `IGNORED` where the tag is unknown.
    """

    windows: list[Window]
    positions: np.ndarray
    mentions: list[Mention]

    @property
    def pieces(self) -> int:
        return sum(len(window.piece_ids) for window in self.windows)


def make_passages(windower: Windower, examples: Sequence[Example], types: Collection[str]) -> list[Passage]:
    """Window the examples. An entity is widened to whole words, and the longest of overlapping ones is kept.

    Text outside the entities is unknown if one of `types` was not looked for in it.
    """
    texts = windower.examples(examples)
    pairs = zip(examples, texts, strict=True)
    return [part for example, text in pairs for part in split_example(example, text, types)]


def describe_losses(examples: Sequence[Example], texts: Sequence[WindowedText], *, nests: bool = False) -> list[str]:
    """A sentence for each kind of entity that cannot be learned as it is, by a model that `nests` or not."""
    widened, dropped = [], []
    for example, text in zip(examples, texts, strict=True):
        starts, ends = set(text.words[:, 0].tolist()), set(text.words[:, 1].tolist())
        widened += [example.origin for start, end, _ in example.entities if start not in starts or end not in ends]
        kept = len(word_entities(example, text.words)) + nests * len(inner_entities(example, text.words))
        dropped += [example.origin] * (len(example.entities) - kept)
    overlap = "cross another, lie between an outer and an inner one," if nests else "overlap a longer one"
    kinds = (
        (widened, "Entities that start or end inside a word, and are learned as whole words"),
        (dropped, f"Entities left out because they {overlap} or hold no word"),
    )
    return [
        f"{what}: {len(found)}" + (f", first at {found[0]}." if found[0] else ".") for found, what in kinds if found
    ]


def touched_words(words: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """The first and the end of the words that a stretch of characters touches."""
    return int(words[:, 1].searchsorted(start, side="right")), int(words[:, 0].searchsorted(end))


def word_entities(example: Example, words: np.ndarray, *, innermost: bool = False) -> tuple[Entity, ...]:
    """The entities, in words. The longest of overlapping ones is kept, or the `innermost`."""
    entities = (Entity(*touched_words(words, start, end), label) for start, end, label in example.entities)
    return without_overlaps(tuple(entity for entity in entities if entity.start < entity.end), innermost=innermost)


def inner_entities(example: Example, words: np.ndarray) -> list[Entity]:
    """The innermost entities, in words, that lie within one of the `word_entities`."""
    outer = word_entities(example, words)
    if len(outer) == len(example.entities):
        return []
    return [entity for entity in word_entities(example, words, innermost=True) if lies_within(entity, outer)]


def lies_within(entity: Entity, outer: Sequence[Entity]) -> bool:
    """Whether one of some sorted entities that do not overlap holds this other one."""
    index = bisect_left(outer, (entity.start + 1,)) - 1
    return index >= 0 and entity.end <= outer[index].end and entity != outer[index]


def word_undecided(example: Example, words: np.ndarray, entities: Sequence[Entity]) -> list[Undecided]:
    """The undecided entities, in words, that overlap neither an entity nor one another."""
    spans = [Undecided(*touched_words(words, start, end), labels) for start, end, labels in example.undecided]
    claims = np.zeros(len(words), dtype=np.int64)
    for start, end, _ in (*entities, *spans):
        claims[start:end] += 1
    return [span for span in spans if span.start < span.end and claims[span.start : span.end].max() == 1]


def split_example(example: Example, text: WindowedText, types: Collection[str]) -> Iterator[Passage]:
    """The passages of one windowed example."""
    entities = word_entities(example, text.words)
    complete = example.annotated_types is None or set(types) <= set(example.annotated_types)
    positions = np.full(len(text.words), OUTSIDE if complete and not example.partial else IGNORED)
    for start, end in example.unsettled:
        positions[slice(*touched_words(text.words, start, end))] = IGNORED
    for start, end, _ in (*entities, *word_undecided(example, text.words, entities)):
        positions[start:end] = span_positions(end - start)

    windows, first, last = [], 0, 0
    for window in text.windows:
        windows.append(window)
        last += len(window.word_pieces)
        if positions[last - 1] not in (BEGIN, INSIDE):
            own = entities[bisect_left(entities, (first,)) : bisect_left(entities, (last,))]
            mentions = [Mention(start - first, end - first, label) for start, end, label in own]
            yield Passage(windows, positions[first:last], mentions)
            windows, first = [], last


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Chain(Passage):
    """A passage with `allowed`, `[words, tags]`: whether a word may have a tag."""

    allowed: np.ndarray


def allowed_tags(example: Example, words: np.ndarray, types: Sequence[str]) -> np.ndarray:
    """`[words, 1 + 4 * types]`: the BIOES tags that agree with the example, whose words have these offsets."""
    # Here a span without labels is of one of `types`, where `keep_types` would make it unknown.
    named = tuple(span._replace(labels=span.labels or tuple(types)) for span in example.undecided)
    (example,) = keep_types([replace(example, undecided=named)], types)
    allowed = np.full((len(words), 1 + 4 * len(types)), example.partial)
    allowed[:, OUTSIDE] = True
    if example.annotated_types is not None:
        allowed[:, 1:] |= np.repeat([name not in example.annotated_types for name in types], 4).astype(bool)
    for start, end in example.unsettled:
        allowed[slice(*touched_words(words, start, end))] = True
    entities = word_entities(example, words)
    spans = [(start, end, (label,)) for start, end, label in entities]
    for start, end, labels in (*spans, *word_undecided(example, words, entities)):
        allowed[start:end] = False
        for name in labels:
            allowed[np.arange(start, end), 4 * types.index(name) + np.array(span_positions(end - start))] = True
    return allowed


def make_chains(windower: Windower, examples: Sequence[Example], types: Sequence[str]) -> list[Chain]:
    """The examples' passages, as `make_passages` cuts them, with their allowed tags."""
    chains = []
    texts = windower.examples(examples)
    for example, text in zip(examples, texts, strict=True):
        rest = allowed_tags(example, text.words, types)
        for part in split_example(example, text, types):
            allowed, rest = np.split(rest, [len(part.positions)])
            chains.append(Chain(part.windows, part.positions, part.mentions, allowed=allowed))
    return chains


_PREFIX = "type :"
_NAME_WORD = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|[\p{L}\p{M}]+")
_PLACEHOLDERS = frozenset(["type", "label", "class", "tag", "entity", "ent", "category"])

Describe = Mapping[str, str | None] | Sequence[str] | str | None


def parse_descriptions(describe: Describe) -> dict[str, str]:
    """Descriptions by type name, from a mapping or from strings of the forms `NAME=TEXT` and `A,B`."""
    if isinstance(describe, str):
        describe = [describe]
    pairs = describe.items() if isinstance(describe, Mapping) else [x for item in describe or () for x in _named(item)]
    descriptions = {name.strip(): (text or "").strip() for name, text in pairs}
    if "" in descriptions:
        raise InputError('a description names no type. Write it as "dish=something that can be ordered".')
    return descriptions


def _named(item: str) -> list[tuple[str, str]]:
    names, has_text, text = item.partition("=")
    if has_text and ("," in names or regex.search(r",\s*[\w-]+=", text)):
        raise InputError(f"{item!r} seems to describe several types. Give `describe=` one description at a time.")
    return [(name, text) for name in names.strip(", ").split(",")]


def type_wording(name: str, description: str | None) -> str | None:
    """What the encoder reads for a type, or None if that says nothing, as with `T1` or `LABEL_0`."""
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    meaningful = any(word not in _PLACEHOLDERS and (len(word) > 2 or not word.isascii()) for word in words)
    parts = [" ".join(words) if meaningful else "", (description or "").strip()]
    return " : ".join(part for part in parts if part) or None


def description_passages(windower: Windower, types: Sequence[str], descriptions: Mapping[str, str]) -> list[Passage]:
    """A passage with one mention for each type whose name or description says something."""
    wordings = {name: wording for name in types if (wording := type_wording(name, descriptions.get(name)))}
    phrases = [f"{_PREFIX} {wording}" for wording in wordings.values()]  # no sentences, so they get no stop
    texts = windower.read([Layout.given(text, split_words(text)) for text in phrases], [False] * len(phrases))
    skipped = len(_PREFIX.split())
    return [
        Passage(text.windows, np.full(len(text.words), IGNORED), [Mention(skipped, len(text.words), name)])
        for name, text in zip(wordings, texts, strict=True)
        if len(text.words) > skipped
    ]


def check_described(config: Config, labelled: Collection[str], descriptions: Mapping[str, str]) -> None:
    """Refuse a new type without examples that the model could never find."""
    for name, description in descriptions.items():
        if name in labelled or name in config.types:
            continue
        if not config.reads_descriptions:
            raise InputError(f"this base was not trained to read descriptions, so {name!r} needs a labelled example.")
        if type_wording(name, description) is None:
            raise InputError(f"the name {name!r} says nothing of its type. Add a description or a labelled example.")


def typed_units(config: Config, classes: Mapping[str, int], passage: Passage) -> tuple[np.ndarray, list[Unit]]:
    """The passage's `[words]` positions for the span head, and what in it gets typed, for types of these classes."""
    positions = passage.positions.copy()
    if not config.detects_any_type or config.typing_unit == "tag":
        for start, end, label in passage.mentions:
            if label not in classes:
                positions[start:end] = OUTSIDE
    mentions = [(start, end, classes[label]) for start, end, label in passage.mentions if label in classes]
    if config.typing_unit == "mention":
        return positions, mentions
    words = [(word, start, index) for start, end, index in mentions for word in range(start, end)]
    if config.typing_unit == "word":
        return positions, [(word, word + 1, index) for word, _, index in words]
    outside = [(word, word + 1, 0) for word in np.flatnonzero(positions == OUTSIDE).tolist()]
    return positions, outside + [(word, word + 1, 2 * index - (word == start)) for word, start, index in words]
