"""Words found among a stock tokenizer's pieces, for callers that pass plain `input_ids`."""

import torch
from transformers import PreTrainedTokenizerBase

from .words import is_unspaced

OPENS_WORD, CONTINUES_WORD, STANDS_ALONE, SPECIAL = range(4)


def piece_kinds(tokenizer: PreTrainedTokenizerBase, vocabulary_size: int) -> torch.Tensor:
    """`[vocabulary]`: the part that each piece plays in a word."""
    vocabulary = tokenizer.get_vocab()
    marks_continuations = sum(piece.startswith("##") for piece in vocabulary) > sum(
        piece.startswith(("Ġ", "▁")) for piece in vocabulary
    )
    kinds = [OPENS_WORD] * vocabulary_size
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    for piece, index in vocabulary.items():
        if index >= vocabulary_size:
            continue
        bare = piece.removeprefix("##") if marks_continuations else piece.lstrip("Ġ▁")
        if index in special:
            kinds[index] = SPECIAL
        elif (bare and (not bare[0].isalnum() or is_unspaced(bare[0])) and (bare.isascii() or marks_continuations)) or (
            bare and is_unspaced(bare[0])
        ):
            kinds[index] = STANDS_ALONE
        elif (bare != piece) == marks_continuations:
            kinds[index] = CONTINUES_WORD
    return torch.tensor(kinds, dtype=torch.uint8)


def word_starts(kinds: torch.Tensor) -> torch.Tensor:
    """`[batch, pieces]` kinds to whether each piece is the first of a word."""
    before = torch.nn.functional.pad(kinds[:, :-1], (1, 0), value=SPECIAL)
    continues = (kinds == CONTINUES_WORD) & ((before == OPENS_WORD) | (before == CONTINUES_WORD))
    return (kinds != SPECIAL) & ~continues


def spread_over_pieces(word_scores: torch.Tensor, kinds: torch.Tensor, impossible: float) -> torch.Tensor:
    """`[words, tags]` IOB2 log-probabilities as `[batch, pieces, tags]`. A word's later pieces continue its entity."""
    starts = word_starts(kinds)
    outside = word_scores.new_full((1, word_scores.shape[1]), impossible)
    outside[0, 0] = 0
    word_of_piece = starts.flatten().cumsum(dim=0).view_as(starts) * (kinds != SPECIAL)
    scores = torch.cat([outside, word_scores])[word_of_piece]
    inside = torch.logaddexp(scores[..., 1::2], scores[..., 2::2])
    continued = torch.stack([torch.full_like(inside, impossible), inside], dim=-1).flatten(-2)
    return torch.where(starts[..., None], scores, torch.cat([scores[..., :1], continued], dim=-1))
