"""Text as the encoder reads it: laid out in sentences, spelled, cut into overlapping windows, and those in batches."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import regex
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from .errors import InputError
from .example import Example, Span, is_syllable, is_unspaced, split_words
from .viterbi import ranges

_UNSEEN = regex.compile(r"[\p{Cf}--[\u200c\u200d]]", regex.VERSION1)  # those two joiners are part of the spelling
_LINE_BREAK = regex.compile(r"(?:\r\n|[\n\v\f\r\x85\u2028\u2029])")
_PUNCTUATED = regex.compile(r"(?r)[\p{Sentence_Terminal},;:…，、；：][\p{Pe}\p{Pf}\"']*$")
# An abbreviation before a name is short and has a capital, as "St." and "Prof." do, or stops inside it.
_SENTENCE_END = regex.compile(
    r"(?<=(?:\b\p{Ll}{3,}|\p{L}{5}|\d{2}|\p{Pe}) ?\.|\?|\b\p{Ll}+ ?!)(?=\s+[\p{Lu}\p{Lo}])|(?<=[。！？])(?=\s*\p{L})"
)
_PROSE = regex.compile(r"\b[\p{Ll}\p{Lo}]")
_SHORTEST_WRAPPED_LINE, _LONGEST_ITEM = 15, 40  # in characters
_FULL = 0.5  # of its neighbours' width


class Layout(NamedTuple):
    """A text as the encoder is to read it.

    Attributes:
        source: The text as it was given.
        text: Without invisible characters, and followed by the marks that `words` point to.
        words: The words in `text`, and between them the punctuation that a line's end stands for.
        offsets: `[words, 2]`, the place of each in `source`, and -1 for such a mark.
        sentences: The words that begin a sentence, but for the first.
    """

    source: str
    text: str
    words: Sequence[Sequence[int]]
    offsets: np.ndarray
    sentences: Sequence[int] = ()

    @classmethod
    def given(cls, text: str, words: Sequence[Span]) -> "Layout":
        return cls(text, text, words, np.array(words, dtype=np.int64).reshape(-1, 2))


def lay_out(given: str, *, syllables: bool = False) -> Layout:
    """A paragraph ends in a stop, and a line that is not wrapped in a comma, whether or not they were typed."""
    text = _UNSEEN.sub("", given)
    words = split_words(text, syllables=syllables)
    offsets = np.array(words, dtype=np.int64).reshape(-1, 2)
    if len(text) < len(given):
        kept = np.delete(np.arange(len(given)), [match.start() for match in _UNSEEN.finditer(given)])
        offsets = np.stack([kept[offsets[:, 0]], kept[offsets[:, 1] - 1] + 1], axis=1)

    ends = [end for _, end in words]
    cuts = {bisect_right(ends, match.start()) for match in _SENTENCE_END.finditer(text)}
    marks: dict[int, str] = {}
    for place, line, ends_paragraph in _line_ends(text):
        count = bisect_right(ends, place)
        if ends_paragraph:
            cuts.add(count)
        if count and not _PUNCTUATED.match(line):
            stop, comma = "。，" if is_unspaced(line[-1]) else ".,"
            marks[count] = stop if ends_paragraph else comma

    places = list(marks)
    spans = [(len(text) + 2 * index + 1, len(text) + 2 * index + 2) for index in range(len(marks))]
    return Layout(
        given,
        text + "".join(f" {mark}" for mark in marks.values()),
        _with_inserted(words, places, spans),
        np.insert(offsets, places, -1, axis=0) if places else offsets,
        [cut + bisect_right(places, cut) for cut in sorted(cuts) if 0 < cut < len(words)],
    )


def _with_inserted(words: Sequence[Span], places: Sequence[int], spans: Sequence[Span]) -> list[Span]:
    runs = (words[start:end] for start, end in pairwise([0, *places, len(words)]))
    return [*next(runs), *(word for span, run in zip(spans, runs, strict=True) for word in (span, *run))]


def _line_ends(text: str) -> Iterator[tuple[int, str, bool]]:
    """Where each line ends that is not wrapped, the line, and whether a paragraph ends with it."""
    breaks = [match.span() for match in _LINE_BREAK.finditer(text)]
    starts, ends = [0, *(end for _, end in breaks)], [*(start for start, _ in breaks), len(text)]
    lines = ["", *(text[start:end].strip() for start, end in zip(starts, ends, strict=True)), ""]
    for end, before, line, after in zip(ends, lines, lines[1:], lines[2:], strict=False):
        if line and not (after and _is_wrapped(before, line, after)):
            yield end, line, not after


def _is_wrapped(before: str, line: str, after: str) -> bool:
    """Whether the line is running text that had no room for the next word, and no item of a list or an address."""
    is_prose = len(line) > _LONGEST_ITEM or (len(line) >= _SHORTEST_WRAPPED_LINE and _PROSE.search(line) is not None)
    return is_prose and len(line) + len(after.split(maxsplit=1)[0]) >= _FULL * max(len(before), len(after))


# The start of a very long word tells what it is. The entity still covers all of it.
_MAX_WORD_CHARACTERS = 64
_JOINERS = [*map(ord, "-.'’/&_@+")]
_JOINERS_OF_DIGITS = [*map(ord, ":,")]  # elsewhere they part a field's name from its value, or two values
_PLAIN_QUOTES = str.maketrans("’‘“”", "''\"\"")


def spell(texts: Sequence[str], words: np.ndarray, owners: np.ndarray, apart: np.ndarray) -> tuple[str, np.ndarray]:
    """All words in one string, and the `[words]` places where they end there.

    Punctuation at a word's edge is set apart, so "Oslo." reads the same in raw and in tokenised text.

    Args:
        texts: The texts.
        words: `[words, 2]` offsets, each within its own text.
        owners: `[words]`, the text of each word, in order.
        apart: `[texts]`, whether all words of a text are to be set apart.
    """
    codes = np.frombuffer("\n".join([*texts, ""]).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    starts, ends = words.T + np.cumsum([0, *(len(text) + 1 for text in texts)])[owners]
    touches = (starts == np.append(-1, ends)[:-1]) & ~apart[owners]
    in_number = _each(str.isdigit, codes[starts - 1]) & _each(str.isdigit, codes[ends])
    is_joiner = np.isin(codes[starts], _JOINERS) | (np.isin(codes[starts], _JOINERS_OF_DIGITS) & in_number)
    is_joiner &= ends - starts == 1
    joins = touches & is_joiner & _each(str.isalnum, codes[starts - 1]) & _each(str.isalnum, codes[ends])
    unspaced = _each(is_syllable, codes[starts])
    attached = joins | (touches & unspaced & np.roll(unspaced, 1))
    # What follows a joiner is attached if the joiner is.
    follows = touches & ~joins & np.roll(is_joiner, 1)
    spaced = ~attached[np.maximum.accumulate(np.where(follows, 0, np.arange(len(words))))]

    starts, ends = starts - spaced, np.minimum(ends, starts + _MAX_WORD_CHARACTERS)
    spelled, spelled_ends = codes[ranges(starts, ends)], np.cumsum(ends - starts)
    spelled[(spelled_ends - (ends - starts))[spaced]] = ord(" ")
    text = spelled.tobytes().decode("utf-32-le", "surrogatepass").translate(_PLAIN_QUOTES)
    # A lone surrogate is legal in a Python string, but not in the tokenizer's.
    return text.encode(errors="replace").decode(), spelled_ends


def _each(test: Callable[[str], bool], codes: np.ndarray) -> np.ndarray:
    """Whether each of the code points passes the test, which sees each character once."""
    distinct, places = np.unique(codes, return_inverse=True)
    return np.array([test(chr(code)) for code in distinct.tolist()], dtype=bool)[places]


_MAX_WORD_PIECES = 16


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """One input to the encoder.

    Attributes:
        piece_ids: `[pieces]`, with the special pieces at both ends.
        word_pieces: `[words]`, the first piece of each word that this window answers for. The rest is context.
        last_pieces: `[words]`, the last piece of each.
    """

    piece_ids: np.ndarray
    word_pieces: np.ndarray
    last_pieces: np.ndarray


@dataclass(frozen=True, slots=True, eq=False)
class WindowedText:
    """A text's `words`, as `[words, 2]` offsets, and windows that answer for each of them once, in order."""

    words: np.ndarray
    windows: list[Window]
    text: str


class Windower:
    """Turns texts into windows of at most `max_pieces` pieces. `syllables` is as in `NERConfig`.

    The tokenizer may be given as its JSON.
    """

    def __init__(
        self, tokenizer: Tokenizer | str, *, max_pieces: int, unknown_id: int, syllables: bool = False
    ) -> None:
        # A private copy: the caller's may truncate or pad, and would read a literal "[SEP]" as a special piece.
        self._tokenizer = Tokenizer.from_str(tokenizer if isinstance(tokenizer, str) else tokenizer.to_str())
        self.vocabulary_size = self._tokenizer.get_vocab_size(with_added_tokens=False)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self._unknown_id, self._syllables = unknown_id, syllables
        if syllables:  # a piece of several Han characters often reaches across the edge of a name
            cuts = [self._tokenizer.pre_tokenizer, pre_tokenizers.Split(Regex(r"\p{Han}"), "isolated")]
            self._tokenizer.pre_tokenizer = pre_tokenizers.Sequence([cut for cut in cuts if cut is not None])
        # A Unigram vocabulary holds the special pieces as ordinary ones too, so a text could still spell them.
        added = self._tokenizer.get_added_tokens_decoder()
        self._special_ids = [index for index, piece in added.items() if piece.special]
        # WordPiece turns a whole unspaced run into one unknown piece if a single character is new to it.
        self._spaces_every_word = isinstance(self._tokenizer.model, models.WordPiece)
        # bert-base-chinese keeps the case of a text, but knows no capital: every Latin name would be unknown.
        capital, small = (self._tokenizer.encode(letter, add_special_tokens=False).ids for letter in "Aa")
        if unknown_id in capital and unknown_id not in small:
            steps = [self._tokenizer.normalizer, normalizers.Lowercase()]
            self._tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        probe = self._tokenizer.encode("a")
        ordinary = [place for place, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self._opening, self._closing = _array(probe.ids[: ordinary[0]]), _array(probe.ids[ordinary[-1] + 1 :])
        self._room = max_pieces - len(self._opening) - len(self._closing)
        if self._room < 1:
            raise InputError(f"a window of {max_pieces} pieces has no room for a word. Raise window_size.")
        self._word_room = max(1, min(_MAX_WORD_PIECES, self._room // 4))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._tokenizer.encode_special_tokens = True  # a pickled tokenizer forgets it

    def __call__(
        self,
        texts: Sequence[str],
        given_words: Sequence[Sequence[Span] | None] | None = None,
        *,
        most_context: int | None = None,
    ) -> list[WindowedText]:
        """Window each text, keeping to its tokenisation in `given_words` where it has one.

        Raw text is read a sentence at a time, so that a sentence gives the same alone and in a document. Where one is
        cut, a sixth of each window is context, or `most_context` pieces if that is less.
        """
        given_words = given_words or [None] * len(texts)
        pairs = zip(texts, given_words, strict=True)
        layouts = [
            lay_out(text, syllables=self._syllables) if given is None else Layout.given(text, given)
            for text, given in pairs
        ]
        return self.read(layouts, [given is not None for given in given_words], most_context)

    def is_ordinary(self, word: str) -> bool:
        """Whether the word is of letters, and so common that the tokenizer has one piece for it."""
        ids = self._tokenizer.encode(f" {word}", add_special_tokens=False).ids
        return word.isalpha() and len(ids) == 1 and ids[0] != self._unknown_id

    def examples(self, examples: Sequence[Example]) -> list[WindowedText]:
        """Window each example's text, keeping to its tokenisation where it has one."""
        return self([example.text for example in examples], [example.word_offsets for example in examples])

    def read(
        self, layouts: Sequence[Layout], tokenised: Sequence[bool], most_context: int | None = None
    ) -> list[WindowedText]:
        """Window texts that are laid out. All words of a `tokenised` one are set apart."""
        counts = _array(len(layout.words) for layout in layouts)
        apart = np.array(tokenised, dtype=bool) | self._spaces_every_word
        owners = np.repeat(np.arange(len(layouts)), counts)
        spelled, ends = spell([item.text for item in layouts], _pairs(item.words for item in layouts), owners, apart)
        words = np.concatenate([np.zeros((0, 2), dtype=np.int64), *(layout.offsets for layout in layouts)])
        word_bounds = np.append(0, np.cumsum(counts))  # [texts + 1]
        ids, offsets = self._tokenise(spelled, np.append(0, ends)[word_bounds])

        # Words that have a piece in common become one, as no tag could tell them apart.
        before = np.append(0, ends)[:-1]
        firsts = np.searchsorted(np.maximum.accumulate(offsets[:, 0]), before)  # [words], the first piece of each
        heads = np.flatnonzero(np.append(0, offsets[:, 1])[firsts] <= before)
        words = np.stack([words[heads, 0], np.maximum.reduceat(words[:, 1], heads)], axis=1)
        ids, starts = self._share_out(ids, firsts[heads])

        margin = self._room // 6 if most_context is None else min(self._room // 6, most_context)
        is_word, results = words[:, 0] >= 0, []
        for layout, (first, end) in zip(layouts, pairwise(word_bounds.tolist()), strict=True):
            cuts = heads.searchsorted([first, *(first + word for word in layout.sentences), end]).tolist()
            windows = [
                window
                for left, right in pairwise(cuts)
                for window in self._cut(ids, starts[left : right + 1], is_word[left:right], margin)
            ]
            results.append(WindowedText(words[cuts[0] : cuts[-1]][is_word[cuts[0] : cuts[-1]]], windows, layout.source))
        return results

    def _tokenise(self, spelled: str, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `[pieces]` ids and `[pieces, 2]` offsets in `spelled` of the texts between `[texts + 1]` bounds."""
        parts = [spelled[start:end] for start, end in pairwise(bounds.tolist())]
        encodings = self._tokenizer.encode_batch(parts, add_special_tokens=False)
        owners = np.repeat(np.arange(len(parts)), _array(map(len, encodings)))
        ids = _array(chain.from_iterable(encoding.ids for encoding in encodings))
        offsets = _pairs(encoding.offsets for encoding in encodings) + bounds[owners, None]
        inside = offsets[:, 0] < bounds[owners + 1]
        return np.where(np.isin(ids, self._special_ids), self._unknown_id, ids)[inside], offsets[inside]

    def _share_out(self, ids: np.ndarray, firsts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ids once each word has at least one piece and not too many, and the words' `[words + 1]` bounds there."""
        sizes = np.diff(firsts, append=len(ids))
        firsts, sizes = np.where(sizes, firsts, len(ids)), sizes.clip(1, self._word_room)
        return np.append(ids, self._unknown_id)[ranges(firsts, firsts + sizes)], np.append(0, np.cumsum(sizes))

    def _cut(self, ids: np.ndarray, starts: np.ndarray, is_word: np.ndarray, margin: int) -> list[Window]:
        """The windows of a sentence whose words and added marks lie between `[words + 1]` places among the ids."""
        windows, first, count = [], 0, len(starts) - 1
        while first < count:
            left = starts.searchsorted(starts[first] - margin)
            right = starts.searchsorted(starts[left] + self._room, side="right") - 1
            last = count if right == count else int(starts.searchsorted(starts[right] - margin, side="right")) - 1
            piece_ids = np.concatenate([self._opening, ids[starts[left] : starts[right]], self._closing])
            places, own = starts[first : last + 1] - (starts[left] - len(self._opening)), is_word[first:last]
            if own.any():
                windows.append(Window(piece_ids, places[:-1][own], places[1:][own] - 1))
            first = last
        return windows


def _array(numbers: Iterable[int]) -> np.ndarray:
    return np.fromiter(numbers, dtype=np.int64)


def _pairs(lists: Iterable[Iterable[Iterable[int]]]) -> np.ndarray:
    """Lists of pairs as one `[pairs, 2]` array."""
    return _array(chain.from_iterable(chain.from_iterable(lists))).reshape(-1, 2)


Item = TypeVar("Item")

_SHORTEST_ROW = 128
_SMALLEST_BATCH = 512  # in pieces. Below that, some padding costs less than another batch


class Packed(NamedTuple):
    """A batch of windows.

    Attributes:
        input_ids: `[rows, length]`.
        segment_ids: `[rows, length]`, each piece's window counted from 1, and 0 for padding.
        word_index: `[words]`, the place of each word's first piece in the flattened rows, in the windows' order.
        last_index: `[words]`, that of its last piece.
    """

    input_ids: np.ndarray
    segment_ids: np.ndarray
    word_index: np.ndarray
    last_index: np.ndarray


def pack(windows: Sequence[Window], *, pad_id: int, share_rows: bool = True) -> Packed:
    """Place each window, longest first, in the emptiest row. Without `share_rows` this is plain padding."""
    sizes = [len(window.piece_ids) for window in windows]
    rows = max(1, sum(sizes) // max(_SHORTEST_ROW, *sizes)) if share_rows else len(windows)
    filled = np.zeros(rows, dtype=np.int64)
    places = {}
    for index in sorted(range(len(windows)), key=lambda index: -sizes[index]):
        row = int(filled.argmin())
        places[index] = (row, int(filled[row]))
        filled[row] += sizes[index]

    length = int(filled.max())
    input_ids = np.full((rows, length), pad_id, dtype=np.int64)
    segment_ids = np.zeros((rows, length), dtype=np.int64)
    word_index, last_index = [], []
    for index, window in enumerate(windows):
        row, start = places[index]
        input_ids[row, start : start + sizes[index]] = window.piece_ids
        segment_ids[row, start : start + sizes[index]] = index + 1
        word_index.append(row * length + start + window.word_pieces)
        last_index.append(row * length + start + window.last_pieces)
    return Packed(input_ids, segment_ids, np.concatenate(word_index), np.concatenate(last_index))


def by_length(windows: Sequence[Window], budget: int, *, pads: bool = True) -> Iterator[np.ndarray]:
    """The indices of windows of like length, in batches of at most `budget` pieces once they are padded.

    Unless it `pads`, they have the very same length.
    """
    sizes = np.array([len(window.piece_ids) for window in windows])
    waiting = np.argsort(-sizes, kind="stable")
    while len(waiting):
        length = sizes[waiting[0]]
        batch = waiting[: max(1, budget // length)]
        batch = batch[: max(np.count_nonzero(2 * sizes[batch] > length), _SMALLEST_BATCH // length)]
        batch = batch if pads else batch[sizes[batch] == length]
        yield batch
        waiting = waiting[len(batch) :]


def read_by_length(
    windows: Sequence[Window],
    read: Callable[[Packed], np.ndarray],
    *,
    width: int,
    pad_id: int,
    budget: int,
    pads: bool = True,
    out_of_memory: tuple[type[Exception], ...] = (),
) -> np.ndarray:
    """`[words, width]`: what `read` gives for the windows' words, in their order.

    It gets the batches of `by_length`, one window a row. The budget halves whenever memory runs out.
    """
    bounds = np.cumsum([0, *(len(window.word_pieces) for window in windows)])
    outputs, unread = np.empty((bounds[-1], width), dtype=np.float32), np.ones(len(windows), dtype=bool)
    while len(waiting := np.flatnonzero(unread)):
        for among_waiting in by_length([windows[index] for index in waiting.tolist()], budget, pads=pads):
            batch = waiting[among_waiting]
            packed = pack([windows[index] for index in batch], pad_id=pad_id, share_rows=False)
            try:
                values = read(packed)
            except out_of_memory:
                if len(batch) == 1:
                    raise
                budget = packed.input_ids.size // 2
                break
            outputs[ranges(bounds[batch], bounds[batch + 1])], unread[batch] = values, False
    return outputs


def batches(items: Iterable[Item], size_of: Callable[[Item], int], budget: int) -> Iterator[list[Item]]:
    """Runs of consecutive items whose sizes add up to at most `budget`. A larger item goes alone."""
    batch: list[Item] = []
    used = 0
    for item in items:
        size = size_of(item)
        if batch and used + size > budget:
            yield batch
            batch, used = [], 0
        batch.append(item)
        used += size
    if batch:
        yield batch
