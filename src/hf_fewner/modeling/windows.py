"""Words to the encoder's pieces, cut into overlapping windows so that a text may have any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from tokenizers import Encoding, Tokenizer, models, normalizers

from .errors import InputError
from .example import Span
from .words import is_unspaced, split_words

# The start of a very long word tells what it is. The entity still covers all of it.
_MAX_WORD_CHARACTERS = 64
_MAX_WORD_PIECES = 16
_JOINERS = frozenset("-.'’/&_:,@+")
_PLAIN_QUOTES = str.maketrans("’‘“”", "''\"\"")


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """One input to the encoder.

    Attributes:
        piece_ids: `[pieces]`, with the special pieces at both ends.
        word_pieces: `[words]`, the place of each word that this window answers for. The rest is context.
    """

    piece_ids: np.ndarray
    word_pieces: np.ndarray


@dataclass(frozen=True, slots=True, eq=False)
class WindowedText:
    """A text's `words`, as `[words, 2]` offsets, and windows that answer for each of them once, in order."""

    words: np.ndarray
    windows: list[Window]


class Windower:
    """Turns texts into windows of at most `max_pieces` pieces."""

    def __init__(self, tokenizer: Tokenizer, *, max_pieces: int, unknown_id: int) -> None:
        # A private copy: the caller's may truncate or pad, and would read a literal "[SEP]" as a special piece.
        self._tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self._unknown_id = unknown_id
        # A Unigram vocabulary holds the special pieces as ordinary ones too, so a text could still spell them.
        added = self._tokenizer.get_added_tokens_decoder()
        self._special_ids = frozenset(index for index, piece in added.items() if piece.special)
        # WordPiece turns a whole unspaced run into one unknown piece if a single character is new to it.
        self._spaces_every_word = isinstance(self._tokenizer.model, models.WordPiece)
        # bert-base-chinese keeps the case of a text, but knows no capital: every Latin name would be unknown.
        capital, small = (self._tokenizer.encode(letter, add_special_tokens=False).ids for letter in "Aa")
        if unknown_id in capital and unknown_id not in small:
            steps = [self._tokenizer.normalizer, normalizers.Lowercase()]
            self._tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        probe = self._tokenizer.encode("a")
        ordinary = [place for place, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self._opening, self._closing = probe.ids[: ordinary[0]], probe.ids[ordinary[-1] + 1 :]
        self._room = max_pieces - len(self._opening) - len(self._closing)
        if self._room < 1:
            raise InputError(f"a window of {max_pieces} pieces has no room for a word. Raise window_size.")
        self._word_room = max(1, min(_MAX_WORD_PIECES, self._room // 4))

    def __call__(
        self, texts: Sequence[str], given_words: Sequence[Sequence[Span] | None] | None = None
    ) -> list[WindowedText]:
        """Window each text, keeping to its tokenisation in `given_words` where it has one."""
        words, spellings = [], []
        for text, given in zip(texts, given_words or [None] * len(texts), strict=True):
            words.append(split_words(text) if given is None else given)
            spellings.append(_spell(text, words[-1], all_apart=self._spaces_every_word or given is not None))
        encodings = self._tokenizer.encode_batch([spelled for spelled, _ in spellings], add_special_tokens=False)
        return [
            self._cut(*self._pieces_by_word(text_words, ends, encoding))
            for text_words, (_, ends), encoding in zip(words, spellings, encodings, strict=True)
        ]

    def _pieces_by_word(
        self, words: Sequence[Span], spelled_ends: list[int], encoding: Encoding
    ) -> tuple[list[Span], list[list[int]]]:
        """Share out the pieces. Words that have a piece in common become one, as no tag could tell them apart."""
        ids, offsets = encoding.ids, encoding.offsets
        joined: list[Span] = []
        pieces: list[list[int]] = []
        place, reach, previous_end = 0, 0, 0
        for (start, end), spelled_end in zip(words, spelled_ends, strict=True):
            if reach > previous_end and pieces:
                joined[-1] = (joined[-1][0], end)
            else:
                joined.append((start, end))
                pieces.append([])
            while place < len(ids) and offsets[place][0] < spelled_end:
                pieces[-1].append(self._unknown_id if ids[place] in self._special_ids else ids[place])
                reach = offsets[place][1]
                place += 1
            previous_end = spelled_end
        return joined, [word[: self._word_room] or [self._unknown_id] for word in pieces]

    def _cut(self, words: list[Span], pieces: list[list[int]]) -> WindowedText:
        ids = [piece for word in pieces for piece in word]
        starts = np.cumsum([0, *map(len, pieces)])
        margin = self._room // 6
        windows, first = [], 0
        while first < len(words):
            left = int(np.searchsorted(starts, starts[first] - margin))
            right = int(np.searchsorted(starts, starts[left] + self._room, side="right")) - 1
            last = right
            if right < len(words):
                last = int(np.searchsorted(starts, starts[right] - margin, side="right")) - 1
            piece_ids = [*self._opening, *ids[starts[left] : starts[right]], *self._closing]
            windows.append(Window(np.array(piece_ids), starts[first:last] - starts[left] + len(self._opening)))
            first = last
        return WindowedText(np.array(words, dtype=np.int64).reshape(-1, 2), windows)


def _spell(text: str, words: Sequence[Span], *, all_apart: bool) -> tuple[str, list[int]]:
    """The words as the encoder sees them, and where each ends there.

    Punctuation at a word's edge is set apart, so "Oslo." reads the same in raw and in tokenised text.
    """
    attached = [False] * len(words)
    if not all_apart:
        for index, ((before_start, before_end), (start, end)) in enumerate(pairwise(words), start=1):
            if before_end != start:
                continue
            if text[start:end] in _JOINERS and text[start - 1].isalnum() and text[end : end + 1].isalnum():
                attached[index] = True
            elif text[before_start:before_end] in _JOINERS:
                attached[index] = attached[index - 1]
            else:
                attached[index] = is_unspaced(text[before_start]) and is_unspaced(text[start])
    parts = [
        ("" if is_attached else " ") + text[start : min(end, start + _MAX_WORD_CHARACTERS)]
        for (start, end), is_attached in zip(words, attached, strict=True)
    ]
    # A lone surrogate is legal in a Python string, but not in the tokenizer's.
    spelled = "".join(parts).translate(_PLAIN_QUOTES).encode(errors="replace").decode()
    return spelled, np.cumsum([len(part) for part in parts], dtype=np.int64).tolist()
