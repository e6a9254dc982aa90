"""What the pipeline and an ONNX export do alike, without torch: raw text in, entities out."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from numbers import Real
from typing import Any, NotRequired, TypedDict

import numpy as np

from .errors import InputError, warn
from .example import Entity, Example, ScoredEntity, Span, type_key
from .passages import allowed_tags, description_passages, lies_within, type_wording
from .rules import ANY_TYPE, Rules, built_in_for, is_plainly_meant
from .scores import Config, Outputs, softmax, unit
from .spans import (
    Head,
    MentionHead,
    Tables,
    check_has_classes,
    check_has_types,
    choose_head,
    entities_of,
    in_order,
    shown_types,
    with_inner,
)
from .windows import Window, WindowedText, Windower, batches

CHARACTERS_AT_ONCE = 100_000
REGRESSION_CALIBRATION = (0.61, 0.02, 0.52)  # from `python -m starter.calibrate`
_NEAREST_TO_CERTAIN = 1e-7  # what fp32 can tell from 1
_LEAST_LIKELIHOOD = 0.2  # by the model, of a list's entry that is also an ordinary phrase
_CONTEXT = 16  # pieces on either side of a cut through a long text, which are encoded twice


MinScore = float | Mapping[str, float]  # by type, with `ANY_TYPE` for the rest


class StockEntity(TypedDict):
    """An entity as transformers' pipeline gives it. A model with rules adds its `source`."""

    entity_group: str
    score: float
    word: str
    start: int
    end: int
    source: NotRequired[str]


class Tagger:
    """Finds entities in text of any length. A subclass gives the `windower`, `config`, `tables` and `word_outputs`."""

    windower: Windower
    _rules: tuple[object, Rules] = None, Rules()
    _preprocess_params: Mapping[str, Any] = {}
    _forward_params: Mapping[str, Any] = {}
    _postprocess_params: Mapping[str, Any] = {}

    @property
    def config(self) -> Config:
        """The model's config, or an object with the same values."""
        raise NotImplementedError

    def tables(self) -> Tables:
        """The model's `tables()`."""
        raise NotImplementedError

    def word_outputs(self, windows: Sequence[Window], tables: Tables) -> np.ndarray:
        """`[words, width]`: the model's `word_outputs` for the windows' words, under these tables."""
        raise NotImplementedError

    @property
    def types(self) -> list[str]:
        """The entity types that the model and its rules find."""
        return list(dict.fromkeys([*shown_types(self.config), *self.rules.types]))

    @property
    def rules(self) -> Rules:
        if self._rules[0] is not self.config.rules:  # they take a moment to prepare
            self._rules = self.config.rules, Rules(**self.config.rules)
        return self._rules[1]

    def set_rules(self, rules: Rules) -> None:
        """Scores that were measured under other rules no longer hold."""
        if (values := rules.to_dict()) != self.config.rules:
            self.config.rules = values
            self.config.outdate_scores()

    @property
    def examples(self) -> list[Example]:
        """Those that the model has at hand: all that it learned since it was loaded, and any that its folder kept."""
        return []

    def read(self, texts: Sequence[WindowedText]) -> tuple[Head, np.ndarray]:
        """The `[words, width]` outputs for the texts' words, and the head that knows what they mean."""
        check_has_classes(self.config)
        head = choose_head(self.config, self.tables())
        return head, self.word_outputs([window for text in texts for window in text.windows], head.tables)

    def find(self, texts: Sequence[WindowedText], allowed: np.ndarray | None = None) -> list[list[ScoredEntity]]:
        """The model's own flat entities, uncalibrated. They keep to the `[words, 1 + 4 * types]` allowed tags."""
        head, outputs = self.read(texts)
        candidates = head.candidates(outputs, [len(text.words) for text in texts], allowed)
        return entities_of(candidates, texts, head.types, allowed)

    def calibrated(self, found: list[list[ScoredEntity]]) -> list[list[ScoredEntity]]:
        """What `find` gave, with the model's calibration."""
        raw = np.array([entity.score for entities in found for entity in entities])
        scores = iter(calibrate(raw, self.config.calibration).tolist())
        return [[entity._replace(score=next(scores)) for entity in entities] for entities in found]

    def tag(
        self,
        texts: Iterable[str],
        *,
        types: Sequence[str] | None = None,
        min_score: MinScore = 0.0,
        nested: bool = True,
        calibrated: bool = True,
    ) -> Iterator[list[ScoredEntity]]:
        """Each text's entities, as the texts are read. The options are those of the call."""
        self.check_options(types, min_score)
        for batch in batches(texts, size_of_text, CHARACTERS_AT_ONCE):
            yield from Reading(self, self.preprocess(batch), types).entities(min_score, nested, calibrated)

    def check_options(self, types: Sequence[str] | None, min_score: MinScore) -> None:
        """Refuse types that cannot be found, and thresholds that are none or that name another type."""
        if types is None:
            check_has_types(self.config)
        elif isinstance(types, str) or not types or not all(isinstance(name, str) and name.strip() for name in types):
            raise InputError(f'`types=` is {types!r}. Give it the names of some types, as in ["person", "ship"].')
        spellings = {type_key(name): name for name in self.types}
        for name in (name for name in types or () if name not in self.types):
            if own := spellings.get(type_key(name)):  # as a new type, it would go without its examples and rules
                raise InputError(f"`types=` names {name!r}, which the model spells {own!r}. Write it so.")
            if not (built_in_for(name) or (self.config.reads_descriptions and type_wording(name, None))):
                raise InputError(
                    f"`types=` names {name!r}, which the model does not know, and cannot find from that name alone. "
                    f"It has {sorted(self.types)}."
                )
        check_min_score(min_score, [*self.types, *(types or ())])

    def complete(self, examples: Sequence[Example]) -> list[list[ScoredEntity]]:
        """The best entities of each example that agree with its labels, and their probabilities given those.

        Its own entities of the model's types come back too, widened to whole words.
        """
        found = []
        for batch in batches(examples, lambda example: 1 + len(example.text), CHARACTERS_AT_ONCE):
            texts = self.windower.examples(batch)
            allowed = [allowed_tags(one, text.words, self.config.types) for one, text in zip(batch, texts, strict=True)]
            found += self.find(texts, np.concatenate(allowed))
        return found

    def __call__(
        self, inputs: Any, *, batch_size: int | None = None, num_workers: int | None = None, **options: Any
    ) -> Any:
        """Tag a text, a list of texts, or lazily any other iterable of them. A pandas Series gives a Series.

        An entity is `{"entity_group", "score", "word", "start", "end"}`, where `word` is `text[start:end]`.
        `types` are those to find, and may be new to the model. `min_score` is a number, or one for some of the types.
        With `nested=False`, no entity lies within another. `ignore_labels`, `is_split_into_words` and `delimiter` work
        as in the stock pipeline. `aggregation_strategy`, `stride`, `batch_size` and `num_workers` are accepted and
        change nothing: entities are always whole.
        """
        refuse_table(inputs)
        reading, finding, writing = self._sanitize_parameters(**options)
        finding = {**self._forward_params, **finding}
        self.check_options(finding.get("types"), finding.get("min_score", 0.0))
        reading, writing = {**self._preprocess_params, **reading}, {**self._postprocess_params, **writing}
        known = sorted({*self.types, *finding.get("types", ())})
        if unknown := [name for name in writing.get("ignore_labels", ()) if name not in (*known, "O")]:
            warn(f"ignore_labels names {unknown[0]!r}, which is none of the types {known}.")
        is_split = reading.get("is_split_into_words")

        def results(texts: Iterable[Any]) -> Iterator[list[StockEntity]]:
            for batch in batches(texts, _size_of_words if is_split else size_of_text, CHARACTERS_AT_ONCE):
                yield from self.postprocess(self._forward(self.preprocess(batch, **reading), **finding), **writing)

        if isinstance(inputs, str) or (is_split and isinstance(inputs, list) and _all_strings(inputs)):
            return next(results([inputs]))
        if hasattr(type(inputs), "iloc"):  # a pandas Series, whose missing cells are empty texts
            empty: Any = [] if is_split else ""
            cells = (empty if is_missing else cell for cell, is_missing in zip(inputs, inputs.isna(), strict=True))
            return type(inputs)(list(results(cells)), index=inputs.index, name=inputs.name, dtype=object)
        is_indexed = hasattr(inputs, "__len__") and hasattr(inputs, "__getitem__")  # as torch's datasets are
        if isinstance(inputs, Mapping | bytes) or not (is_indexed or isinstance(inputs, Iterable)):
            raise InputError(f"expected a text or a list of texts, and got {type(inputs).__name__}.")
        return list(results(inputs)) if isinstance(inputs, Sequence) else results(inputs)

    # The four steps of a transformers pipeline, each for a batch of texts.

    def _sanitize_parameters(
        self,
        ignore_labels: Sequence[str] | None = None,
        is_split_into_words: bool | None = None,
        delimiter: str | None = None,
        aggregation_strategy: object = None,
        stride: int | None = None,
        types: Sequence[str] | None = None,
        min_score: MinScore | None = None,
        nested: bool | None = None,
        labels: object = None,
        threshold: object = None,
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if labels is not None or threshold is not None:  # as GLiNER spells them
            raise InputError("write `types=` in the place of labels=, and `min_score=` in that of threshold=.")

        def given(**options: object) -> dict[str, Any]:
            return {name: value for name, value in options.items() if value is not None}

        return (
            given(is_split_into_words=is_split_into_words, delimiter=delimiter),
            given(types=types, min_score=min_score, nested=nested),
            given(ignore_labels=[ignore_labels] if isinstance(ignore_labels, str) else ignore_labels),
        )

    def preprocess(
        self, input_: list[Any], is_split_into_words: bool = False, delimiter: str = " "
    ) -> list[WindowedText]:
        if not is_split_into_words:
            return self.windower(input_, most_context=_CONTEXT)
        texts = [delimiter.join(words) for words in input_]
        return self.windower(texts, [_offsets(words, delimiter) for words in input_], most_context=_CONTEXT)

    def _forward(
        self,
        input_tensors: list[WindowedText],
        types: Sequence[str] | None = None,
        min_score: MinScore = 0.0,
        nested: bool = True,
    ) -> list[tuple[str, list[ScoredEntity]]]:
        found = Reading(self, input_tensors, types).entities(min_score, nested)
        return [(text.text, entities) for text, entities in zip(input_tensors, found, strict=True)]

    def postprocess(
        self, model_outputs: list[tuple[str, list[ScoredEntity]]], ignore_labels: Sequence[str] = ()
    ) -> list[list[StockEntity]]:
        return [
            [stock_entity(text, one) for one in entities if one.label not in ignore_labels]
            for text, entities in model_outputs
        ]


class Reading:
    """Texts that go through the encoder once, for the model's types, for any that are only named, and for the rules."""

    def __init__(self, tagger: Tagger, texts: Sequence[WindowedText], types: Sequence[str] | None = None) -> None:
        self.texts, self.lengths, self.rules = texts, [len(text.words) for text in texts], tagger.rules
        self._tagger, self._known = tagger, shown_types(tagger.config)
        self._types = tagger.types if types is None else list(dict.fromkeys(types))
        new = [name for name in self._types if name not in tagger.types]
        self._patterns = Rules.for_names(new)
        self._named = [name for name in new if name not in self._patterns.types]
        self._likelihoods: dict[str, np.ndarray] = {}
        self._read: np.ndarray | None = None

    @property
    def model_types(self) -> list[str]:
        """The wanted types that are left to the model."""
        return [name for name in (*self._known, *self._named) if name in self._types and name not in self.rules.only]

    def entities(
        self, min_score: MinScore = 0.0, nested: bool = True, calibrated: bool = True
    ) -> list[list[ScoredEntity]]:
        """Of two that overlap, a pattern's comes first, then a list's, then a taught type's, then a named one's."""
        layers = self._layers(nested or self._types != self._tagger.types)
        found = self._tagger.calibrated(with_inner(layers)) if calibrated else with_inner(layers)
        if self._tagger.config.rules or self._types != self._tagger.types:
            matched = (rules.matched([text.text for text in self.texts]) for rules in (self.rules, self._patterns))
            parts = zip(self.texts, map(list.__add__, *matched), self._listed(), found, self._by_name(), strict=True)
            found = [self._joined(text.text, *own, nested=nested and len(layers) > 1) for text, *own in parts]
        return [at_least(min_score, own) for own in found]

    def likelihood(self, name: str) -> np.ndarray:
        """`[words]`: the model's probability that each word is in an entity of this type, if it can tell."""
        if name not in self._likelihoods:
            names = self._named if name in self._named else [name]
            head = self._head if name in self._known else self._head_with(names)
            if head is None:
                return np.zeros(sum(self.lengths))
            tags = softmax(head.emissions(self._outputs, self.lengths))[:, 1:]
            by_type = tags.reshape(len(tags), len(head.types), 4).sum(axis=2).T
            labels = np.array(self._shown(head))
            wanted = self._known if name in self._known else names
            self._likelihoods |= {label: by_type[labels == label].sum(axis=0) for label in wanted}
        return self._likelihoods[name]

    @cached_property
    def _tables(self) -> Tables:
        return self._tagger.tables()

    @cached_property
    def _head(self) -> Head:
        return choose_head(self._tagger.config, self._tables)

    @property
    def _outputs(self) -> np.ndarray:
        if self._read is None:  # in Python 3.11, a cached_property would make every other thread's reading wait
            self._read = self._tagger.word_outputs([one for text in self.texts for one in text.windows], self._tables)
        return self._read

    def _layers(self, nested: bool) -> list[list[list[ScoredEntity]]]:
        """Each text's outermost entities by the model, and then any innermost."""
        if not self._known:
            return [[[] for _ in self.texts]]
        head, given = self._head, (self._outputs, self.lengths)
        layers = head.candidates(*given), head.inner_candidates(*given) if nested else None
        found = [entities_of(layer, self.texts, self._shown(head)) for layer in layers if layer]
        return [[[one for one in own if one.label] for own in layer] for layer in found]

    def _shown(self, head: Head) -> list[str]:
        """The type of each of its classes, which is empty for one that was dropped."""
        return [self._tagger.config.shown_as.get(name, name) or "" for name in head.types]

    def _head_with(self, names: Sequence[str]) -> Head | None:
        """One that knows these types by their names, beside the prototypes of the model's own."""
        tagger, config = self._tagger, self._tagger.config
        passages = description_passages(tagger.windower, names, {}) if config.reads_descriptions else []
        if not names or len(passages) < len(names):
            return None
        outputs = tagger.word_outputs([window for one in passages for window in one.windows], self._tables)
        by_name = np.split(
            Outputs.of(config, outputs).vectors, np.cumsum([len(one.positions) for one in passages])[:-1]
        )
        new = unit(
            np.stack(
                [words[one.mentions[0].start :].mean(axis=0) for one, words in zip(passages, by_name, strict=True)]
            )
        )
        prototypes = np.vstack([self._tables["prototypes"], new])
        tables = {**self._tables, "prototypes": prototypes, "discriminants": np.zeros_like(prototypes)}
        return MentionHead(config, tables, [*self._known, *names])

    def _by_name(self) -> list[list[ScoredEntity]]:
        if (head := self._head_with(self._named)) is None:
            return [[] for _ in self.texts]
        found = entities_of(head.candidates(self._outputs, self.lengths), self.texts, head.types)
        return [[one for one in own if one.label in self._named] for own in found]

    def _listed(self) -> Iterator[list[Entity]]:
        """Each text's matches of the lists. Where one may be an ordinary phrase, the model must agree."""
        for text, before in zip(self.texts, accumulate(self.lengths, initial=0), strict=False):
            yield [
                match.entity
                for match in self.rules.listed(text.text, text.words.tolist())
                if is_plainly_meant(text.text, match, self._tagger.windower.is_ordinary)
                or self.likelihood(match.entity.label)[before + match.first : before + match.last].mean()
                >= _LEAST_LIKELIHOOD
            ]

    def _joined(
        self,
        text: str,
        matched: list[Entity],
        listed: list[Entity],
        taught: list[ScoredEntity],
        named: list[ScoredEntity],
        *,
        nested: bool,
    ) -> list[ScoredEntity]:
        def by_rule(entities: list[Entity]) -> list[ScoredEntity]:
            return [ScoredEntity(*one, 1.0, "rule") for one in sorted(entities, key=lambda one: one.start - one.end)]

        def is_kept(one: ScoredEntity) -> bool:
            return not self.rules.is_barred(text[one.start : one.end], one.label)

        wanted = set(self.model_types)
        taught = [one for one in taught if one.label in wanted and is_kept(one)]
        # "Oslo" in a list is no reason to cut up "University of Oslo".
        longer = [one.entity for one in _apart(taught, len(text))[0]]
        whole = {one[:2] for one in longer}
        parts = {one for one in listed if lies_within(one, longer) and one[:2] not in whole}
        ranked = [*by_rule(matched), *by_rule([one for one in listed if one not in parts]), *taught, *named]
        outer, rest = _apart([*filter(is_kept, [*ranked, *by_rule(sorted(parts))])], len(text))
        holders = sorted({one.entity for one in outer}.difference(matched))
        overruled = {(None, one[:2]) for one in outer if one.source}
        inner = [
            one
            for one in rest
            if nested and lies_within(one.entity, holders) and (one.source, one[:2]) not in overruled
        ]
        inner = _apart(sorted(inner, key=lambda one: not one.source), len(text))[0]
        model = "model" if self._tagger.config.rules or self._patterns.types else None
        return in_order(
            one._replace(source=one.source or model) for one in (*outer, *inner) if one.label in self._types
        )


def check_min_score(min_score: MinScore, types: Collection[str] | None = None) -> None:
    """Refuse a threshold that is none, or that is for none of these types."""
    for name, value in (min_score if isinstance(min_score, Mapping) else {ANY_TYPE: min_score}).items():
        if not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise InputError(f"`min_score={value}` is not between 0 and 1. A score is a probability.")
        if types is not None and name not in (*types, ANY_TYPE):
            raise InputError(f"`min_score=` names {name!r}, which is none of the types {sorted(set(types))}.")


def at_least(min_score: MinScore, found: Iterable[ScoredEntity]) -> list[ScoredEntity]:
    least = min_score if isinstance(min_score, Mapping) else {ANY_TYPE: min_score}
    return [one for one in found if one.score >= least.get(one.label, least.get(ANY_TYPE, 0.0))]


def stock_entity(text: str, entity: ScoredEntity) -> StockEntity:
    start, end, label, score, source = entity
    result = StockEntity(entity_group=label, score=score, word=text[start:end], start=start, end=end)
    if source:
        result["source"] = source
    return result


def _apart(ranked: Iterable[ScoredEntity], length: int) -> tuple[list[ScoredEntity], list[ScoredEntity]]:
    """Those that overlap no earlier one of themselves, and the rest, in a text of this length."""
    taken, kept, rest = bytearray(length), [], []
    for one in ranked:
        if taken.find(1, one.start, one.end) < 0:
            taken[one.start : one.end] = b"\1" * (one.end - one.start)
            kept.append(one)
        else:
            rest.append(one)
    return kept, rest


def terms(scores: np.ndarray) -> np.ndarray:
    """`[spans, 3]`: what a calibration's three numbers multiply. Finite for every score from 0 to 1."""
    scores = np.clip(np.asarray(scores, dtype=np.float64), _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN)
    return np.stack([np.log(scores), np.ones_like(scores), -np.log1p(-scores)], axis=-1)


def calibrate(scores: np.ndarray, calibration: Sequence[float] | None) -> np.ndarray:
    """`[spans]` scores under a config's `calibration`: a slope, an offset and a high slope. None changes nothing.

    It is beta calibration: Platt's scaling of the log-odds, with a slope of its own for high scores, since even the
    surest entities are wrong now and then.
    """
    if calibration is None:
        return scores
    return np.exp(-np.logaddexp(0.0, -terms(scores) @ list(calibration)))


def refuse_table(inputs: object) -> None:
    """Iterating over a data frame gives the names of its columns, which would be tagged."""
    if hasattr(type(inputs), "columns") or hasattr(type(inputs), "column_names"):
        raise InputError(
            f"expected texts, and got a whole {type(inputs).__name__}. Pass one column, as in `list(table['body'])`, "
            "or give a `datasets.Dataset` to `annotate`."
        )


def size_of_text(item: object) -> int:
    if not isinstance(item, str):
        raise InputError(f"each text must be a string, and one is {type(item).__name__}.")
    return 1 + len(item)


def _size_of_words(item: object) -> int:
    if not isinstance(item, list | tuple) or not _all_strings(item):
        raise InputError("with is_split_into_words, each text must be a list of strings.")
    return 1 + sum(map(len, item))


def _all_strings(items: Sequence[object]) -> bool:
    return all(isinstance(item, str) for item in items)


def _offsets(words: Sequence[str], delimiter: str) -> list[Span]:
    starts = accumulate((len(word) + len(delimiter) for word in words), initial=0)
    return [(start, start + len(word)) for start, word in zip(starts, words, strict=False) if word]
