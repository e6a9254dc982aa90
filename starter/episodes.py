"""The starter's episodes: many ways, few shots, with types named in varying words and some text in lower case."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from hf_fewner.data.episodes import Episode, EpisodeSampler
from hf_fewner.modeling.example import Entity, Example
from hf_fewner.training.recipe import lower_cased
from starter.taxonomy import FEW_NERD, FEW_NERD_COARSE, MULTICONER, WIKIGOLD, WNUT, SourceType

UNTYPED = "link"

_WAYS = 14
_LOWER_CASE_SHARE = 0.12
_UNTYPED_AN_EPISODE = 6
_TYPED_LINK_SHARE = 0.2
_EPISODES_A_ROUND = 30
# A longer sentence costs more and teaches little more.
_MAX_CHARACTERS = 230


def make_episodes(labelled: list[Example], links: list[Example], *, count: int, seed: int) -> list[Episode]:
    """Episodes from the labelled sources and from typed links. Each also has a few sentences with links of any kind."""
    rng = random.Random(seed)
    labelled, links = ([one for one in source if len(one.text) <= _MAX_CHARACTERS] for source in (labelled, links))
    kinds = tuple(sorted({entity.label for example in links for entity in example.entities} - {UNTYPED}))
    typed = [replace(one, annotated_types=kinds) for one in links if any(e.label != UNTYPED for e in one.entities)]
    from_links = round(count * _TYPED_LINK_SHARE) if typed else 0
    episodes = _draw(labelled, count - from_links, 2, rng) + _draw(typed, from_links, 1, rng)
    rng.shuffle(episodes)
    untyped = [one for one in links if all(entity.label == UNTYPED for entity in one.entities)]
    rng.shuffle(untyped)
    wordings = defaultdict(list)
    for table in (FEW_NERD, FEW_NERD_COARSE, MULTICONER, WNUT, WIKIGOLD):
        for kind in table.values():
            wordings[kind.name].append(kind)
    return [
        _varied(episode, untyped[index::count][:_UNTYPED_AN_EPISODE], wordings, rng)
        for index, episode in enumerate(episodes)
    ]


def _draw(examples: list[Example], count: int, query_shots: int, rng: random.Random) -> list[Episode]:
    """Episodes in rounds, each from the sentences that no earlier round used, or rare types' would keep recurring."""
    episodes: list[Episode] = []
    unused = examples
    while len(episodes) < count:
        size = min(_EPISODES_A_ROUND, count - len(episodes))
        drawn = list(EpisodeSampler(unused, ways=_WAYS, query_shots=query_shots, count=size, seed=rng.getrandbits(32)))
        used = {example.text for episode in drawn for example in (*episode.support, *episode.query)}
        unused = [example for example in unused if example.text not in used]
        if len(unused) < len(examples) / 4:  # what is left has few types
            unused = examples
        episodes += drawn
    return episodes


def _varied(
    episode: Episode, untyped: list[Example], wordings: dict[str, list[SourceType]], rng: random.Random
) -> Episode:
    """The episode as users might write it. The `untyped` sentences join its query, to teach only the span head."""
    names, descriptions = {}, {}
    for name in rng.sample(episode.types, len(episode.types)):
        kind = rng.choice(wordings.get(name) or [SourceType(name, [name], "")])
        new_name = rng.choice(kind.other_names) if rng.random() < 0.6 else name
        if rng.random() < 0.2:
            new_name = new_name.replace(" ", "")
        names[name] = name if new_name in episode.types or new_name in names.values() else new_name
        if rng.random() < 0.25:
            descriptions[names[name]] = kind.description

    def reworded(examples: Sequence[Example]) -> tuple[Example, ...]:
        renamed = (_relabelled(example, names) for example in examples)
        return tuple(lower_cased(one) if rng.random() < _LOWER_CASE_SHARE else one for one in renamed)

    query = (*reworded(episode.query), *(_relabelled(example, {}) for example in untyped))
    return Episode(reworded(episode.support), query, tuple(names.values()), descriptions)


def _relabelled(example: Example, names: dict[str, str]) -> Example:
    entities = tuple(Entity(start, end, names.get(label, "(another type)")) for start, end, label in example.entities)
    return replace(example, entities=entities, annotated_types=None)
