"""The starter's episodes: many ways, few shots, with types named in varying words and some text in lower case."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from hf_fewner.data.episodes import Episode, EpisodeSampler
from hf_fewner.modeling.example import Entity, Example
from hf_fewner.training.recipe import lower_cased
from starter.taxonomy import FEW_NERD, FEW_NERD_COARSE, MULTICONER, WIKIGOLD, WNUT, SourceType

_WAYS = 14
_LOWER_CASE_SHARE = 0.12
_UNTYPED_AN_EPISODE = 6


class StarterEpisodes(Sequence[Episode]):
    """Episodes from the labelled sources and, for `link_share` of them, from typed links."""

    def __init__(
        self, labelled: list[Example], links: list[Example], *, link_share: float, count: int, seed: int
    ) -> None:
        self._count, self._seed, self._link_share = count, seed, link_share
        self._labelled = EpisodeSampler(labelled, ways=_WAYS, shots=1, query_shots=2, count=count, seed=seed)
        self._links = links
        if links:
            kinds = tuple(sorted({entity.label for example in links for entity in example.entities} - {"link"}))
            typed = [
                replace(one, annotated_types=kinds) for one in links if any(e.label != "link" for e in one.entities)
            ]
            self._typed_links = EpisodeSampler(typed, ways=_WAYS, shots=1, query_shots=1, count=count, seed=seed)
        self._wordings: dict[str, list[SourceType]] = defaultdict(list)
        for table in (FEW_NERD, FEW_NERD_COARSE, MULTICONER, WNUT, WIKIGOLD):
            for kind in table.values():
                self._wordings[kind.name].append(kind)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Episode:
        rng = random.Random(f"starter/{self._seed}/{index}")
        episode = (self._typed_links if rng.random() < self._link_share else self._labelled)[index]
        # These only teach the span head: their labels are no type of the episode.
        untyped = [_relabelled(one, {}) for one in rng.sample(self._links, min(len(self._links), _UNTYPED_AN_EPISODE))]
        names, descriptions = {}, {}
        for name in rng.sample(episode.types, len(episode.types)):
            kind = rng.choice(self._wordings.get(name) or [SourceType(name, [name], "")])
            new_name = rng.choice(kind.other_names) if rng.random() < 0.6 else name
            if rng.random() < 0.2:
                new_name = new_name.replace(" ", "")
            names[name] = name if new_name in episode.types or new_name in names.values() else new_name
            if rng.random() < 0.25:
                descriptions[names[name]] = kind.description

        def varied(examples: Sequence[Example]) -> tuple[Example, ...]:
            renamed = (_relabelled(example, names) for example in examples)
            return tuple(lower_cased(one) if rng.random() < _LOWER_CASE_SHARE else one for one in renamed)

        return Episode(varied(episode.support), (*varied(episode.query), *untyped), tuple(names.values()), descriptions)


def _relabelled(example: Example, names: dict[str, str]) -> Example:
    entities = tuple(Entity(start, end, names.get(label, "(another type)")) for start, end, label in example.entities)
    return replace(example, entities=entities, annotated_types=None)
