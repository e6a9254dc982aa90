"""A saved model's tokenizer, which a compact folder only names."""

from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerBase

from ..runtime.encoder import fetch_tokenizer
from ..runtime.modeling import not_compact
from ..runtime.scores import SENTENCES
from .folder import named_tokenizer

_SAMPLES = (*SENTENCES, "ÉCOLE  Straße ﬁn, 北京 서울")


def save_tokenizer(tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    """Write it beside a saved model. If that is compact, see instead that the one it names reads text alike."""
    if not (named := named_tokenizer(folder)):
        tokenizer.save_pretrained(folder)
    elif _behaviour(tokenizer) != _behaviour(fetch_tokenizer(*named)):
        raise not_compact(f"its tokenizer is not that of {named[0]}")


def _behaviour(tokenizer: PreTrainedTokenizerBase) -> tuple[Any, ...]:
    return tokenizer.get_vocab(), tokenizer(list(_SAMPLES))["input_ids"]
