"""A model's card. It is made from the model as it is now, and holds no training text.

It ends in a checksum of itself, by which a later save knows a README that someone edited, and keeps it.
"""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..labels.language import MIXED, code_of
from ..lineage import MULTILINGUAL_STARTER, SMALL_STARTER, STARTER, STARTER_TEACHING, STARTERS, lineage_of, starter_of
from ..runtime.configuration import hub_name
from ..runtime.errors import LOWEST_TRANSFORMERS, warn
from ..runtime.modeling import NERModel
from ..runtime.regression import nests
from ..runtime.rules import Rules
from ..runtime.spans import shown_types

_PACKAGE = Path(__file__).resolve().parents[1]
_TEMPLATES = (_PACKAGE / "model_cards", _PACKAGE.parents[1] / "model_cards")  # once installed, and in a checkout
_TEMPLATE_OF = {"manner": "manner.md", "bert-partial-crf": "crf.md"}
_STARTER_LICENCE = "cc-by-sa-4.0"
_ENCODER_LANGUAGES = {
    STARTERS[STARTER].encoder: "en",
    STARTERS[SMALL_STARTER].encoder: "en",
    STARTERS[MULTILINGUAL_STARTER].encoder: "multilingual",
    "google-bert/bert-base-chinese": "zh",
}
# What could begin markup, HTML, a formula or a link, or end a table's cell. An underscore within a word cannot.
_MARKUP = re.compile(r"[\\`*\[\]<>&|$~#@{}]|:(?=\S)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])", re.IGNORECASE)


def render_card(model: NERModel, name: str, compact: dict[str, str] | None = None) -> str:
    """The card of a model that goes by this folder's name or hub id. `compact` is as in its saved config."""
    config, settings = model.config, model.config.fit_settings
    starter, rules = starter_of(config), Rules(**config.rules)
    encoder = STARTERS[starter].encoder if starter else hub_name(config.encoder_config.name_or_path)
    base = (None if settings.get("base") in STARTERS else hub_name(settings.get("base"))) or encoder
    scores, estimate = config.current_scores(), config.current_scores("folds")
    results = [result for values in (scores, estimate) if values for result in _results(values)]
    facts: dict[str, Any] = {
        "library_name": "transformers",
        "pipeline_tag": "token-classification",
        "base_model": base,
        "language": _language_code(settings.get("language")) or _ENCODER_LANGUAGES.get(encoder or ""),
        "license": _STARTER_LICENCE if starter else None,
        "model_name": name if results else None,
        "eval_results": results or None,
    }
    stated = dict(config.card_data)
    tags = stated.pop("tags", [])
    tags = ["hf_fewner", "named-entity-recognition", config.model_type, *([tags] if isinstance(tags, str) else tags)]
    metadata = ModelCardData(**(facts | stated), tags=[*tags, *(model.model_tags or ())])

    environment = Environment(loader=FileSystemLoader(_TEMPLATES), undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"text": as_text, "string_literal": _string_literal, "percent": _percent}
    body = environment.get_template(_TEMPLATE_OF[config.model_type]).render(
        name=name,
        lowest_transformers=LOWEST_TRANSFORMERS,
        base=base,
        starter=starter,
        encoder=encoder,
        compact=compact,
        taught_by_starter=lineage_of(config) == STARTER_TEACHING,
        licence=stated.get("license"),
        types=list(dict.fromkeys([*shown_types(config), *rules.types])),
        rules=rules,
        nests=config.model_type == "manner" and config.regression and nests(model.get_buffer("summary.word_weights")),
        descriptions=getattr(config, "descriptions", {}),
        prototype_class=config.prototype_class,
        settings=settings,
        scores=scores,
        estimate=estimate,
        outdated=bool(config.scores),
        calibrated=config.calibration is not None,
        **_counts(model),
    )
    # In the form that huggingface-hub writes, so that a tokenizer's push, which rewrites the card, changes nothing.
    return str(ModelCard(f"---\n{metadata.to_yaml()}\n---\n\n{body}\n"))


def as_text(value: object) -> str:
    """Markdown that shows the value as it is, on one line."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", " ".join(str(value).split()))


def _counts(model: Any) -> dict[str, Any]:
    config = model.config
    if config.model_type != "manner":
        mentions = {name: int(count) for name, count in config.fit_settings.get("mentions", {}).items()}
        return {"counted": "mentions", "counts": mentions, "examples": config.fit_settings.get("examples")}
    stored = model.support.counts[1 :: 2 if config.typing_unit == "tag" else 1]
    if not config.averages_examples:
        stored = model.summary.mentions + model.summary.inherited
    return {
        "counted": "words" if config.typing_unit == "word" else "mentions",
        "counts": dict(zip(config.types, stored.round().long().tolist(), strict=True)),
        "examples": config.example_count,
        "regression": config.regression,
        "keeps_examples": config.keeps_examples,
        "has_negatives": bool(config.negative_rows),
    }


def _results(scores: dict[str, Any]) -> list[EvalResult]:
    data = "validation episodes" if "episodes" in scores else "cross-validation" if "folds" in scores else "dev set"
    return [
        EvalResult(
            task_type="token-classification",
            dataset_type="cross-validation" if "folds" in scores else "custom",  # results of one type are merged
            dataset_name=data,
            metric_type=metric,
            metric_value=round(scores[metric], 4),
        )
        for metric in ("precision", "recall", "f1")
        if metric in scores
    ]


def _language_code(language: str | None) -> str | None:
    """The ISO 639 code without a region. The Hub takes nothing else, but for "multilingual"."""
    code = code_of(language or "")
    return code if len(code) in (2, 3) or code == MIXED else None


def _string_literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"


README = "README.md"
SPARE_CARD = "README.generated.md"

_SEAL = "\n<!-- hf_fewner card 1 {}: each save renews this file, until you edit it. -->\n"


def write_card(card: str, folder: Path, *, earlier: Path | None = None) -> None:
    """Write the card as the folder's README, or beside an edited one. That is looked for in `earlier`, if given."""
    readme = (earlier or folder) / README
    content = card.encode(errors="backslashreplace")  # JSON input can hold half of a surrogate pair
    if is_edited(readme):
        warn_of_kept_readme(readme)
        (folder / SPARE_CARD).write_bytes(content)
    else:
        (folder / README).write_bytes(content + _seal(content))
        (folder / SPARE_CARD).unlink(missing_ok=True)


def is_edited(readme: Path) -> bool:
    """Whether the file holds anything but a card as it was written. Git may have changed its line ends."""
    content = readme.read_bytes().replace(b"\r\n", b"\n") if readme.exists() else b""
    card = content[: -len(_seal(b""))]
    return bool(content) and content != card + _seal(card)


def warn_of_kept_readme(where: object) -> None:
    warn(f"{where} was edited, so it is kept and may be out of date. The current card is {SPARE_CARD}, beside it.")


def _seal(card: bytes) -> bytes:
    return _SEAL.format(hashlib.sha256(card).hexdigest()[:16]).encode()
