"""Texts with numbered placeholders in the place of their entities."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from numbers import Number
from typing import Any

import numpy as np
import regex

from .labels.language import are_foreign
from .lineage import MULTILINGUAL_STARTER, starter_of
from .runtime.errors import InputError
from .runtime.example import Entity, ScoredEntity
from .runtime.passages import touched_words
from .runtime.rules import Rules
from .runtime.tagger import CHARACTERS_AT_ONCE, Reading, Tagger, size_of_text
from .runtime.windows import batches

MIN_SCORE = 0.1  # a word too many costs less than one too few

_NAME_PART = regex.compile(r"\p{Lu}[\p{L}\p{M}]{2,}")
_CORE = regex.compile(r"(?s)\w(?:.*\w)?")
_IN_WORD = r"[\p{Cased}\d]"


def to_hide(
    tagger: Tagger, texts: Iterable[str], types: Sequence[str] | None = None, min_score: float = MIN_SCORE
) -> Iterator[list[Entity]]:
    """Each text's entities of these types, and any word with a chance of `min_score` to be in one.

    Those that overlap become one.
    """
    for batch in batches(texts, size_of_text, CHARACTERS_AT_ONCE):
        reading = Reading(tagger, tagger.preprocess(batch), types)
        if reading.model_types:
            _check_language(tagger.config, batch)
        results = reading.entities(nested=True)
        for text, found, doubted in zip(batch, results, _doubted(reading, results, min_score), strict=True):
            yield _merged(_with_repeats(text, [one.entity for one in found], tagger.rules) + doubted)


def _check_language(config: Any, texts: Sequence[str]) -> None:
    """A model that was fitted without a text only assumed English, and in another language it leaks."""
    starter = starter_of(config)
    if starter and starter != MULTILINGUAL_STARTER and not config.fit_settings.get("language") and are_foreign(texts):
        raise InputError(
            "these texts are not English, and the model was fitted for English, so it would miss much. Fit it with "
            'their language, as in `language="de"`, or with `language="en"` to use it all the same.'
        )


class Redaction:
    """A text without some entities that do not overlap. A string always gets the same number, and so do its parts."""

    def __init__(self, text: str, entities: Sequence[Entity]) -> None:
        mentions = [(label, tuple(text[start:end].casefold().split())) for start, end, label in entities]
        wholes: dict[tuple[str, str], list[tuple[str, ...]]] = {}
        for label, words in dict.fromkeys(mentions):
            for word in set(words) if len(words) > 1 else ():
                wholes.setdefault((label, word), []).append(words)
        numbers: dict[str, dict[tuple[str, ...], int]] = {}
        self._original, self._placeholders = text, dict[str, str]()
        parts, position = [], 0
        for (start, end, _), (label, words) in zip(entities, mentions, strict=True):
            if len(words) == 1 and len(owners := wholes.get((label, words[0]), [])) == 1:
                words = owners[0]
            own = numbers.setdefault(label, {})
            parts += [text[position:start], f"<{label} {own.setdefault(words, len(own) + 1)}>"]
            self._placeholders.setdefault(text[start:end], parts[-1])
            position = end
        self.text = "".join(parts) + text[position:]

    def of(self, value: Any) -> Any:
        """A field beside the text, without the strings that the text hides."""
        if isinstance(value, Mapping):
            return {name: self.of(item) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(self.of, value))
        if isinstance(value, Number) and not isinstance(value, bool):
            written = str(int(value) if isinstance(value, float) and value.is_integer() else value)
            return value if (hidden := self.of(written)) == written else hidden
        if not isinstance(value, str) or not self._placeholders:
            return value
        if value == self._original:
            return self.text
        return _whole(self._placeholders).sub(lambda match: self._placeholders[match[0]], value)


def _whole(strings: Iterable[str]) -> regex.Pattern[str]:
    return regex.compile(rf"(?<!{_IN_WORD})\L<strings>(?!{_IN_WORD})", strings=list(strings), cache_pattern=False)


def _merged(entities: Iterable[Entity]) -> list[Entity]:
    """Of those that overlap, the one that starts first gives the type."""
    merged: list[Entity] = []
    for entity in sorted(entities, key=lambda entity: (entity.start, -entity.end)):
        if merged and entity.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, entity.end))
        else:
            merged.append(entity)
    return merged


def _doubted(reading: Reading, results: Sequence[Sequence[ScoredEntity]], least: float) -> Iterator[list[Entity]]:
    """For each text, the runs of words that are not unlikely to be of a wanted type, and that no rule found."""
    types = reading.model_types
    likelihoods = np.stack([np.zeros(sum(reading.lengths)), *map(reading.likelihood, types)], axis=1)
    likelihoods[:, 0] = least
    by_text = np.split(likelihoods.argmax(axis=1), np.cumsum(reading.lengths)[:-1])
    for text, classes, found in zip(reading.texts, by_text, results, strict=True):
        # A number beside such a word goes with it, as a house's does with its street.
        for index, (start, end) in enumerate(text.words.tolist()):
            if not classes[index] and any(map(str.isdigit, text.text[start:end])):
                classes[index] = classes[max(index - 1, 0) : index + 2].max()
        for one in (one for one in found if one.source == "rule"):
            classes[slice(*touched_words(text.words, one.start, one.end))] = 0
        runs = pairwise(np.flatnonzero(np.diff(classes, prepend=0, append=0)))
        yield [
            Entity(*core.span(), types[classes[first] - 1])
            for first, last in runs
            if classes[first]
            and (core := _CORE.search(text.text, int(text.words[first, 0]), int(text.words[last - 1, 1])))
            and not reading.rules.is_barred(core[0], types[classes[first] - 1])
        ]


def _with_repeats(text: str, entities: Sequence[Entity], rules: Rules) -> list[Entity]:
    """Also every other place where one's string stands, or a capitalised word of it."""
    labels: dict[str, str] = {}
    for start, end, label in entities:
        is_name = not text[start:end].split()[-1].islower()  # unlike "The driver"
        for string in (text[start:end], *_NAME_PART.findall(text, start, end) * is_name):
            if len(string) > 2 and not rules.is_barred(string, label):
                labels.setdefault(string, label)
    if not labels:
        return list(entities)
    return [*entities, *(Entity(*match.span(), labels[match[0]]) for match in _whole(labels).finditer(text))]
