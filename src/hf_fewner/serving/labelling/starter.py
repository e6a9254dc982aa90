"""The model of a server that was given none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from ...labels.language import Language, choose_language
from ...recipes.taggers import quiet_transformers
from ...teaching.tagger import Teachable
from ..lines import Lines
from .pool import Pool

if TYPE_CHECKING:
    from ...runtime.configuration import NERConfig


def language_of(pool: Pool | None, lines: Lines) -> Language:
    texts: Sequence[str] = [*(pool.texts.values() if pool else ()), *(line.text for line in lines if line.text)]
    return choose_language(texts)


def starter_pipeline(name: str, device: str | None) -> Teachable:
    """As `fit` would give it, had it nothing to learn."""
    from ...recipes.base import Start
    from ...recipes.fit import Task, teach

    task = Task(gold=[], descriptions={}, method="manner", steps=0, seed=0, language=None)
    with quiet_transformers():
        return teach(Start(name, seed=0, device=device), task).ner


def record_lessons(ner: Teachable) -> None:
    """Tell the card of a starter what it has been taught."""
    from ...training.gold import count_gold

    language = choose_language([example.text for example in ner.examples]).code
    config = cast("NERConfig", ner.config)
    config.fit_settings = config.fit_settings | count_gold(ner.examples) | {"language": language}
