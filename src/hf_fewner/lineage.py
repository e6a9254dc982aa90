"""The starters, and what a model owes to them for its card's licence.

The mark is in the encoder's config, which passes to every model that is made from it.
"""

from pathlib import Path
from typing import Any, NamedTuple


class Starter(NamedTuple):
    """The encoder that a starter's weights update, at the commit that they were trained on."""

    encoder: str
    revision: str


STARTER, SMALL_STARTER, MULTILINGUAL_STARTER = "starter", "starter-small", "starter-multilingual"  # as bases
STARTERS = {
    STARTER: Starter("FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b"),
    SMALL_STARTER: Starter("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    MULTILINGUAL_STARTER: Starter("FacebookAI/xlm-roberta-base", "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"),
}
STARTERS_FOLDER, WEIGHTS = Path(__file__).with_name("hub") / "starter_weights", "update.safetensors"
STANDARDISATION_FILE = "standardisation.safetensors"  # saves every fit a reading of the sample text

STARTER_TEACHING = "starter_teaching"


def lineage_of(config: Any) -> str | None:
    """A starter's `weights_mark` for a descendant, `STARTER_TEACHING` for a pupil of one, or None."""
    encoder = config.encoder_config  # an export's is a dict
    return (encoder if isinstance(encoder, dict) else vars(encoder)).get("hf_fewner_lineage")


def weights_mark(starter: str) -> str:
    return f"{starter}_weights"


def starter_of(config: Any) -> str | None:
    """The starter whose weights a model descends from."""
    return next((name for name in STARTERS if lineage_of(config) == weights_mark(name)), None)


def mark_lineage(config: Any, lineage: str) -> None:
    if not starter_of(config):
        config.encoder_config.hf_fewner_lineage = lineage
