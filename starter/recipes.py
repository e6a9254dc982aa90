"""What each starter is trained on, and how it then uses its weights."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from starter.prepare import Pools

# No starter is trained on these, so that checkpoints and settings can be chosen on fields that are new to it.
HELD_OUT_FIELDS = (
    *("agriculture_titles", "chem_reactions", "fire_finance"),
    *("indian_legal", "job_descriptions", "trial_parser"),
)
HELD_OUT_LANGUAGES = ("massive_tr", "ronec_ro", "lener_pt")
_FEWEST_TEXTS = 40
_PARALLEL = {"massive": 0.2, "multiconer2": 0.3}  # the weight of each language of a set that has many


class Recipe(NamedTuple):
    """`shares` are those of each collection in the episodes, and `settings` are config values.

    Those in `predicting` are set after the training. They come from `starter.dev_scores` and `starter.calibrate`.
    A `scale` below 1 shrinks the encoder's update, which keeps more of what it knew of other languages.
    """

    shares: Mapping[str, float]
    steps: int
    settings: Mapping[str, Any]
    predicting: Mapping[str, Any]
    rate: float = 6e-4
    scale: float = 1.0


_ENGLISH = {"names": 0.18, "links": 0.1, "records": 0.1, "fields": 0.62}
RECIPES = {
    "starter": Recipe(_ENGLISH, 3600, {}, {"calibration": [1.99, 0.9, 0.21]}),
    "starter-small": Recipe(
        _ENGLISH, 1500, {"projection_size": 384, "window_size": 128}, {"calibration": [1.53, 0.21, 0.35]}, rate=5e-5
    ),
    "starter-multilingual": Recipe(
        {"names": 0.07, "links": 0.02, "records": 0.04, "fields": 0.35, "languages": 0.52},
        3600,
        {"syllables": True},
        {"calibration": [1.69, -0.09, 0.46]},
        scale=0.75,
    ),
}


def pool_weights(collections: Mapping[str, Pools], shares: Mapping[str, float]) -> dict[str, float]:
    """Within its collection, a set counts by the roots of its number of types and of texts, both capped."""
    weights = {}
    for collection, share in shares.items():
        pools = {name: texts for name, texts in collections[collection].items() if _is_trained_on(name, texts)}
        sizes, types = Counter(), {}
        for name, texts in pools.items():
            sizes[_set_of(name)] += len(texts)
            types.setdefault(_set_of(name), set()).update(e.label for example in texts for e in example.entities)
        own = {}
        for name, texts in pools.items():
            whole = _set_of(name)
            worth = math.sqrt(min(len(types[whole]), 40) * min(sizes[whole], 20_000 if collection == "names" else 3000))
            own[name] = worth * _PARALLEL.get(whole.rpartition("_")[0], 1) * len(texts) / sizes[whole]
        weights |= {name: share * weight / sum(own.values()) for name, weight in own.items()}
    return weights


def _set_of(pool: str) -> str:
    return pool.partition("/")[0]


def _is_trained_on(pool: str, texts: list) -> bool:
    labelled = sum(bool(example.entities) for example in texts)
    return labelled >= _FEWEST_TEXTS and _set_of(pool) not in (*HELD_OUT_FIELDS, *HELD_OUT_LANGUAGES)
