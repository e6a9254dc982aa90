"""A file as lines of text, with a look at the start that does not use it up, and reading ahead of a slow pipe."""

import codecs
import io
import queue
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import webencodings

from ..runtime.errors import InputError
from .opener import DAMAGE, File, damaged

Item = TypeVar("Item")

MAX_RECORD_CHARACTERS = 20_000_000
TOO_LARGE = f"the record is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters. Split it into shorter texts."
ONE_ENCODING = (
    '`encoding=` applies to every file. Save them all as UTF-8, which Excel calls "CSV UTF-8", and leave it out.'
)

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
# The web has no UTF-32, so webencodings would take the first for the mark of UTF-16.
_UTF_32_MARKS = {codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be"}
_HEAD_CHARACTERS = 1 << 18
_PIECE_CHARACTERS = 1 << 16
_AHEAD = 64


class TextStream:
    """A text file that is read once, from start to end.

    Args:
        encoding: Of a file without a byte-order mark.
        is_lenient: Bytes that are not text pass, for the reader to `check` each record and leave those out.
        until: Is given the lines so far, and says when the head may end early.

    Attributes:
        head: The first lines, with their line ends, from which the layout is recognised.
        mark: The byte-order mark that was taken off the text, or an empty string.
    """

    def __init__(
        self,
        file: File,
        encoding: str,
        *,
        is_lenient: bool = False,
        until: Callable[[Sequence[str]], bool] | None = None,
    ) -> None:
        self.name, self.is_pipe, self._file, self._is_lenient = file.name, file.is_pipe, file, is_lenient
        self.encoding, self.mark = encoding_of(file, encoding), ""
        first = file.start[:200].decode(self.encoding, "ignore").partition("\n")[0]
        if first.count("\0") * 4 > len(first):
            raise InputError(
                f"{self.name}:1: the file is full of NUL bytes, so it is not {self.encoding} text. "
                'If it is UTF-16, pass `encoding="utf-16-le"` or `encoding="utf-16-be"`.'
            )
        self._rest = _decoded(file, self.encoding, "surrogateescape" if is_lenient else "strict")
        self._start: deque[str] = deque()
        self._decoded = self._given = 0  # characters
        self.read_head(until)

    def read_head(self, until: Callable[[Sequence[str]], bool] | None = None) -> None:
        """Read the head, or the rest of one that ended early."""
        while self._decoded < _HEAD_CHARACTERS and (piece := next(self._rest, "")):
            if not self._decoded and piece.startswith("\ufeff"):
                self.mark = "\ufeff"
            self._start.append(piece if self._decoded else piece.removeprefix(self.mark))
            self._decoded += len(piece)
            if until and until(self._start):
                break
        self.head = list(io.StringIO("".join(self._start), newline=""))

    def drop_marks(self) -> None:
        """Take the byte-order mark off later lines too, as files that were joined each bring one."""

        def bare(pieces: Iterable[str]) -> Iterator[str]:
            return filter(None, (piece.removeprefix("\ufeff") for piece in pieces))

        self._start, self._rest, self.head = deque(bare(self._start)), bare(self._rest), list(bare(self.head))

    def pieces(self) -> Iterator[str]:
        """The text in lines, of which long ones come in parts: a JSON array may be one line of any length."""
        while self._start:
            self._given += len(self._start[0])
            yield self._start.popleft()
        for piece in self._rest:
            self._given = self._decoded = self._decoded + len(piece)
            yield piece

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line, with its number from 1 and its line end."""
        number, line = 1, ""
        for piece in self.pieces():
            line += piece
            if len(piece) < _PIECE_CHARACTERS - 1 or piece.endswith("\n"):
                yield number, line
                number, line = number + 1, ""
            elif len(line) > MAX_RECORD_CHARACTERS:
                raise InputError(f"{self.name}:{number}: {TOO_LARGE}")
        if line:
            yield number, line

    def whole(self) -> str:
        """The text as one record."""
        pieces = []
        for piece in self.pieces():
            pieces.append(piece)
            if self._given > MAX_RECORD_CHARACTERS:
                raise InputError(f"{self.name}:1: {TOO_LARGE}")
        return "".join(pieces)

    def share_read(self) -> float:
        """How much of the file has been handed on, from 0 to 1, or 0 if that is not known."""
        return self._file.share_read() * self._given / max(self._decoded, 1)

    def check(self, record: str, number: int) -> None:
        """Refuse the text of a record in which a lenient stream let bytes pass."""
        if self._is_lenient and _ESCAPED_BYTE.search(record):
            raise _not_text(self.name, number, self.encoding)


def encoding_of(file: File, named: str) -> str:
    """The encoding that a byte-order mark gives, or else the named one."""
    try:
        codec = codecs.lookup(named)
        io.TextIOWrapper(io.BytesIO(), codec.name)  # which refuses codecs such as hex
    except LookupError:
        raise InputError(f'`encoding="{named}"` names no text encoding. Try utf-8, utf-16 or cp1252.') from None
    if wide := _UTF_32_MARKS.get(file.start[:4]):
        return wide
    decoder = webencodings.IncrementalDecoder(webencodings.Encoding(named, codec), "ignore")
    with suppress(UnicodeError):  # the text is judged when it is read
        decoder.decode(file.start[:3], final=True)
    return str(decoder.encoding.codec_info.name).removesuffix("-sig")


def _decoded(file: File, encoding: str, errors: str) -> Iterator[str]:
    text = io.TextIOWrapper(file.binary, encoding, errors, newline="")
    number = 1
    try:
        while piece := text.readline(_PIECE_CHARACTERS):
            number += piece[-1] in "\r\n"
            yield piece
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object[: error.start].count(b"\n")
        raise _not_text(file.name, number, encoding) from None
    except DAMAGE as error:
        raise damaged(f"{file.name}:{number}", error) from None


def _not_text(name: str, number: int, encoding: str) -> InputError:
    problem = f"{name}:{number}: the bytes here are not {encoding} text."
    if encoding != "utf-8":
        return InputError(f"{problem} {ONE_ENCODING}")
    return InputError(
        f'{problem} Save the file as UTF-8, which Excel calls "CSV UTF-8". Or name its encoding, as in '
        '`encoding="cp1252"` for Western Europe. Windows also uses cp1250 (Central Europe), cp1251 (Cyrillic), '
        "cp1254 (Turkish), cp1255 (Hebrew), cp1256 (Arabic), cp932 (Japanese), cp949 (Korean) and gbk (Chinese)."
    )


class Feed(Iterator[Item]):
    """The same items, read ahead in a thread, so that a slow pipe can be asked whether it has more without waiting.

    An error in making them is raised where its item would have come.
    """

    def __init__(self, items: Iterable[Item]) -> None:
        self._queue: queue.Queue[tuple[Any, BaseException | None]] = queue.Queue(_AHEAD)
        self._next: tuple[Any, BaseException | None] | None = None
        threading.Thread(target=self._fill, args=(items,), daemon=True).start()

    def _fill(self, items: Iterable[Item]) -> None:
        try:
            for item in items:
                self._queue.put((item, None))
            raise StopIteration
        except BaseException as ending:
            self._queue.put((None, ending))

    def arrives_by(self, deadline: float) -> bool:
        """Whether the next item, or the end, is there by this `time.monotonic()`."""
        try:
            self._next = self._next or self._queue.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            return False
        return True

    def __next__(self) -> Item:
        item, ending = self._next or self._queue.get()
        self._next = None if ending is None else (None, StopIteration())
        if ending is not None:
            raise ending
        return item
