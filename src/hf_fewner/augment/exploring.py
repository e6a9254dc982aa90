"""Explored entity annotation: a model labels the retrieved sentences, in agreement with their propagated labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from ..modeling.example import Entity, Example, Span, Undecided
from ..modeling.words import split_words
from .links import names_its_page
from .names import Names, is_capitalised, touches, words_of
from .provenance import links_of, offsets

Scored = list[tuple[Entity, float]]
# Tags examples so as to agree with their known labels: `partial(modeling.tagging.complete, model, windower)`.
Complete = Callable[[Sequence[Example]], list[Scored]]

# Models differ in how sure they are, and so do types. So a type's least sure share is doubted, within these bounds.
_DOUBTED_SHARE = 0.3
_NEVER_BELOW, _ALWAYS_ABOVE = 0.5, 0.9


def explore_naively(examples: Sequence[Example], complete: Complete) -> list[Example]:
    """The paper's form: the model's best labelling is taken for the truth, and all other text for no entity."""
    return [
        _explored(example, [entity for entity, _ in found])
        for example, found in zip(examples, complete(examples), strict=True)
    ]


def explore(examples: Sequence[Example], complete: Complete, gold: Sequence[Example]) -> list[Example]:
    """Keep the labels that the model is sure of, and leave unknown whatever is in doubt.

    The mentions of one link target, or of one unlinked string, vote on a single type. Where the gold text labels
    nearly every name, a linked name is an entity with the link's boundaries, and no name is taken for plain text.
    """
    names = Names(gold, (example.text for example in examples))
    bounded = [_with_linked_names(example) for example in examples] if names.cover_names else examples
    found = [
        [(entity, score) for entity, score in scored if not touches(example.entities, entity.start, entity.end)]
        for example, scored in zip(examples, complete(bounded), strict=True)
    ]
    subjects = [_subjects(example, scored) for example, scored in zip(examples, found, strict=True)]
    types = _vote(found, subjects)
    return [
        _settle(example, given.undecided, scored, {span: types.get(key) for span, key in about.items()}, names)
        for example, given, scored, about in zip(examples, bounded, found, subjects, strict=True)
    ]


def _with_linked_names(example: Example) -> Example:
    undecided = list(example.undecided)
    for link in links_of(example):
        words = words_of(example.text[link.start : link.end])
        # "Lyon, France" is one link and two entities.
        is_name = words and is_capitalised(words[0]) and is_capitalised(words[-1]) and "," not in words
        is_sure = is_name and (link.start or len(words) > 1) and names_its_page(example.text, link)
        if is_sure and not touches((*example.entities, *undecided), link.start, link.end):
            undecided.append(Undecided(link.start, link.end))
    return replace(example, undecided=tuple(undecided))


def _subjects(example: Example, scored: Scored) -> dict[Span, Hashable]:
    """What each link, and each of the model's spans that cuts no link, is a mention of."""
    links = links_of(example)
    subjects: dict[Span, Hashable] = {}
    for link in links:
        if not touches(example.entities, link.start, link.end):
            wording = "" if names_its_page(example.text, link) else example.text[link.start : link.end]
            subjects[link.start, link.end] = (link.target, wording)
    for (start, end, _), _ in scored:
        if not any(link.start < edge < link.end for link in links for edge in (start, end)):
            subjects.setdefault((start, end), example.text[start:end])
    return subjects


def _vote(found: Sequence[Scored], subjects: Sequence[dict[Span, Hashable]]) -> dict[Hashable, str]:
    """The type of each subject whose mentions agree well enough. A link that the model passed over votes for none."""
    mentions = Counter(key for about in subjects for key in about.values())
    votes: dict[Hashable, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    scores = defaultdict(list)
    for scored, about in zip(found, subjects, strict=True):
        for (start, end, label), score in scored:
            scores[label].append(score)
            if (start, end) in about:
                votes[about[start, end]][label] += score
    bars = {label: sorted(values)[int(_DOUBTED_SHARE * len(values))] for label, values in scores.items()}
    types = {}
    for key, totals in votes.items():
        label = max(totals, key=totals.__getitem__)
        # The more mentions there are, the nearer the bar comes to a plain majority.
        margin = max(min(bars[label], _ALWAYS_ABOVE) - _NEVER_BELOW, 0) / mentions[key] ** 0.5
        share = totals[label] / mentions[key]
        if share > _NEVER_BELOW and share - _NEVER_BELOW >= margin:
            types[key] = label
    return types


def _settle(
    example: Example, bounded: Sequence[Undecided], scored: Scored, types: dict[Span, str | None], names: Names
) -> Example:
    allowed = {(start, end): labels for start, end, labels in bounded}
    entities = list(example.entities)
    for (start, end), label in sorted(types.items(), key=lambda item: item[0][0] - item[0][1]):
        if label and label in (allowed.get((start, end)) or [label]) and not touches(entities, start, end):
            entities.append(Entity(start, end, label))
    undecided = [span for span in bounded if not touches(entities, span.start, span.end)]
    doubts = [*types, *(entity[:2] for entity, _ in scored)]
    unknown = [
        (start, end)
        for number, (start, end) in enumerate(split_words(example.text))
        if (touches(doubts, start, end) or _may_be_a_name(example.text[start:end], number, names))
        and not touches((*entities, *undecided), start, end)
    ]
    return _explored(example, entities, undecided, _joined(example.text, unknown))


def _may_be_a_name(word: str, number: int, names: Names) -> bool:
    return names.cover_names and is_capitalised(word) and not (number == 0 and names.is_ordinary(word))


def _joined(text: str, spans: Iterable[Span]) -> list[Span]:
    stretches: list[Span] = []
    for start, end in spans:
        if stretches and not text[stretches[-1][1] : start].strip():
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def _explored(
    example: Example, entities: Iterable[Entity], undecided: Sequence[Undecided] = (), unknown: Sequence[Span] = ()
) -> Example:
    # The model's version of a propagated label may be widened to whole words.
    new = [entity for entity in entities if not touches(example.entities, entity.start, entity.end)]
    return replace(
        example,
        entities=(*example.entities, *new),
        partial=False,
        unknown=tuple(unknown),
        undecided=tuple(undecided),
        extra={**example.extra, "model_labelled": offsets(new)},
    )
