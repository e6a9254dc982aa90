"""Capitals for an uncased encoder, through its vocabulary, so that its input stays plain `input_ids`.

The tokenizer underlines a word's first letter if that was a capital, and each piece that can start a word gets an
underlined twin. Words are cut exactly as before, so none becomes longer or unknown.
"""

import json
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from typing import Any

import torch
from tokenizers import Regex, Tokenizer, decoders, models, normalizers
from torch import nn
from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

from ..runtime.encoder import CAPITAL, TWINS, add_twins
from ..runtime.modeling import NERModel

_UNDERLINE = "\u0332"
# The place after a capital that starts a word, as BERT's pre-tokenizer splits them.
_AFTER_A_CAPITAL = r"(?<![^\s\p{P}$+<=>^`|~])\p{Lu}\K"


def add_capitals(model: NERModel, tokenizer: PreTrainedTokenizerBase) -> tuple[PreTrainedTokenizerBase, list[int]]:
    """A tokenizer that tells capitals, and the pieces whose twins it and the model gained at their ends.

    A twin starts with the embedding of its piece. Anything but an uncased WordPiece tokenizer is left as it is.
    """
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    parts = json.loads(backend.to_str())
    cutter, cleaner = parts["model"], parts["normalizer"] or {}
    uncased = cleaner.pop("type", None) == "BertNormalizer" and cleaner["lowercase"]
    splits_as_bert = (parts["pre_tokenizer"] or {}).get("type") == "BertPreTokenizer"
    if not (uncased and splits_as_bert and cutter["type"] == "WordPiece" and cleaner["strip_accents"] is not False):
        return tokenizer, []

    vocabulary, size = backend.get_vocab(), len(model.piece_kinds)
    plain = sorted((piece for piece in cutter["vocab"] if piece[0] != piece[0].upper()), key=vocabulary.__getitem__)
    twins = {piece[0] + _UNDERLINE + piece[1:]: index for index, piece in enumerate(plain, size)}
    backend.model = models.WordPiece(
        vocabulary | twins,
        unk_token=cutter["unk_token"],
        continuing_subword_prefix=cutter["continuing_subword_prefix"],
        max_input_chars_per_word=cutter["max_input_chars_per_word"],
    )
    backend.normalizer = normalizers.Sequence(
        [
            normalizers.BertNormalizer(**(cleaner | {"lowercase": False, "strip_accents": True})),
            normalizers.Replace(Regex(_AFTER_A_CAPITAL), _UNDERLINE),
            normalizers.Lowercase(),
        ]
    )
    backend.decoder = decoders.Sequence([decoders.Replace(_UNDERLINE, ""), backend.decoder or decoders.WordPiece()])

    pieces = [vocabulary[piece] for piece in plain]
    rows = torch.tensor(pieces, device=model.device)
    add_twins(model.encoder, {TWINS: rows, CAPITAL: torch.zeros(())})
    model.piece_kinds = torch.cat([model.piece_kinds, model.piece_kinds[rows]])
    model.config.encoder_config.vocab_size = len(model.piece_kinds)
    # Not BERT's own class, which would put its normalizer back at every load.
    cased = PreTrainedTokenizerFast(
        tokenizer_object=backend, model_max_length=tokenizer.model_max_length, **tokenizer.special_tokens_map
    )
    return cased, pieces


@contextmanager
def learning_capitals(model: NERModel, twins: Sized) -> Iterator[nn.Parameter]:
    """Give the model one vector to learn, which is added to the embeddings of those twins for good."""
    table: Any = model.get_input_embeddings()
    first = len(table.weight) - len(twins)
    model.capital = capital = nn.Parameter(torch.zeros_like(table.weight[0]))
    with table.register_forward_hook(lambda _table, ids, rows: rows + (ids[0] >= first)[..., None] * capital):
        yield capital
    del model.capital
    table.weight.data[first:] += capital.data
