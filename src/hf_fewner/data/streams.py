"""Bytes to numbered lines of text, with a look at the start that does not use it up."""

import codecs
import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import IO
from zipfile import BadZipFile

from ..modeling.errors import InputError

MAX_RECORD_CHARACTERS = 20_000_000
TOO_LARGE = f"the record is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters. Split it into shorter texts."

FENCE = re.compile(r"```\w*\s*")  # around text that was copied from a chat or a README

_HEAD_CHARACTERS = 1 << 18
_PIECE_CHARACTERS = 1 << 16


class TextStream:
    """A text file that is read once, from start to end.

    Attributes:
        head: The first lines, with their line ends, from which the layout is recognised.
    """

    def __init__(self, binary: IO[bytes], name: str, encoding: str) -> None:
        self.name = name
        self._rest = _decoded(binary, name, encoding)
        self._start: list[str] = []
        size = 0
        for piece in self._rest:
            self._start.append(piece if size else piece.removeprefix("\ufeff"))
            size += len(piece)
            if size >= _HEAD_CHARACTERS:
                break
        self.head = list(io.StringIO("".join(self._start), newline=""))
        if self.head and self.head[0][:200].count("\0") * 4 > len(self.head[0][:200]):
            raise InputError(
                f"{name}:1: the file is full of NUL bytes, so it is not {encoding} text. "
                "If it is UTF-16, pass --encoding utf-16-le or --encoding utf-16-be."
            )

    def pieces(self) -> Iterator[str]:
        """The text in lines, of which long ones come in parts: a JSON array may be one line of any length."""
        return chain(self._start, self._rest)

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


def _decoded(binary: IO[bytes], name: str, encoding: str) -> Iterator[str]:
    try:
        text = io.TextIOWrapper(binary, encoding=codecs.lookup(encoding).name, newline="")
    except LookupError:
        raise InputError(f"--encoding {encoding} names no text encoding. Try utf-8, utf-16 or cp1252.") from None
    number = 1
    try:
        while piece := text.readline(_PIECE_CHARACTERS):
            number += piece[-1] in "\r\n"
            yield piece
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object[: error.start].count(b"\n")
        raise InputError(
            f"{name}:{number}: the bytes here are not {encoding} text. Save the file as UTF-8, "
            "or name its encoding, as in --encoding utf-16 or --encoding cp1252."
        ) from None
    except (OSError, EOFError, zlib.error, BadZipFile) as error:
        raise InputError(f"{name}:{number}: the file is damaged or cut off ({error}). Copy it again.") from None
    finally:
        if not text.closed:
            text.detach()  # the caller owns the bytes, which may be standard input
