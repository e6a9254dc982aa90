"""The one way to open a file, be it labels, texts or a corpus: a path or a pipe, compressed or not, alone or archived.

A file is known by its first bytes, never by its name. It may be compressed once, and may be a zip or tar archive
whose members may be compressed in turn.
"""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Literal, NamedTuple, cast

from ..runtime.errors import InputError
from .listing import LEFT_OUT, is_about_the_data, is_hidden
from .notes import Notes
from .paths import STDIN, inner_suffix, is_pipe, missing_file, size_of

Kind = Literal["text", "parquet", "xlsx", "zip", "tar"]

DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)

_START_BYTES = 512
_COMPRESSIONS: dict[bytes, Callable[[BinaryIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_OFFICE = "this is an office document of another kind, or one with a password. Save it as .xlsx, CSV or plain text."
_DOCBIN = (
    "this is a binary spaCy DocBin, which only spaCy can open. Write its documents as JSON Lines: for each doc of "
    'DocBin().from_disk(path).get_docs(spacy.blank("xx").vocab), print json.dumps(doc.to_json()).'
)
_REFUSED = {
    (b"\xd0\xcf\x11\xe0", b"{\\rtf"): _OFFICE,
    (b"%PDF-",): "this is a PDF. Save its text as plain text, CSV or JSONL.",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): "this is a picture. Pass a file of text.",
    (b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd"): "this file is packed with 7z or zstd. Unpack it, or use gzip, zip or tar.",
    (b"\x78\x9c",): _DOCBIN,
}


class WrongKind(InputError):
    """The file is sound, but not of a kind that can be read here. One that nobody named may be passed over."""


class File:
    """An open file, decompressed and recognised.

    Attributes:
        name: For messages.
        binary: The content, which can be read once.
        start: The content's first bytes.
        is_pipe: Whether reading may have to wait for another program.
    """

    def __init__(self, name: str, stored: BinaryIO, source: str | None = None) -> None:
        """`source` is the path or `-` that `stored` was opened from. An archive's member has none."""
        self.name, self._stored = name, stored
        self.is_pipe = source is not None and is_pipe(source)
        self._size = 0 if source is None else size_of(source)
        self._own_path = Path(source) if source and source != STDIN and self._size else None
        self.start, self.binary = self._look_at(stored)
        if decompress := _decompressor(self.start):
            self._own_path = None
            self.start, self.binary = self._look_at(decompress(self.binary))
        self.kind = self._recognise()

    @property
    def is_archive(self) -> bool:
        return self.kind in ("zip", "tar")

    @cached_property
    def path(self) -> os.PathLike[str]:
        """The content on disk, for formats that are not read from start to end. It lasts after the file is closed."""
        return self._own_path or _Copy(self.binary)

    def seekable(self) -> AbstractContextManager[BinaryIO]:
        return nullcontext(self._stored) if self._own_path else Path(self.path).open("rb")

    def share_read(self) -> float:
        """How far reading has come, from 0 to 1, or 0 if that is not known."""
        if not self._size:
            return 0.0
        return 1.0 if self._stored.closed else self._stored.tell() / self._size

    def _look_at(self, binary: BinaryIO) -> tuple[bytes, BinaryIO]:
        """The first bytes, and a stream that still has them. A pipe need not send more than its first line."""
        start = binary.readline(_START_BYTES) if self.is_pipe else binary.read(_START_BYTES)
        return start, io.BufferedReader(_Rejoined(start, binary))

    def _recognise(self) -> Kind:
        if self.start.startswith((b"PK\3\4", b"PK\5\6")):
            return self._recognise_zip()
        if self.start[257:262] == b"ustar" and b"\0" in self.start:
            return "tar"
        if self.start.startswith(b"PAR1\x15"):
            return "parquet"
        if _decompressor(self.start):
            raise WrongKind(f"{self.name}: the file is compressed twice over. Unpack it.")
        for magics, problem in _REFUSED.items():
            if self.start.startswith(magics):
                raise WrongKind(f"{self.name}: {problem}")
        if self.name.endswith(".spacy"):
            raise WrongKind(f"{self.name}: {_DOCBIN}")
        return "text"

    def _recognise_zip(self) -> Kind:
        try:
            with zipfile.ZipFile(self.path) as archive:
                names, members = archive.namelist(), archive.infolist()
        except zipfile.BadZipFile:
            if inner_suffix(self.name) == ".xlsx":
                return "xlsx"  # whose reader has better advice
            raise
        if "xl/workbook.xml" in names:
            return "xlsx"
        if "[Content_Types].xml" in names or "mimetype" in names:
            raise WrongKind(f"{self.name}: {_OFFICE}")
        if any(member.flag_bits & 1 or member.compress_type not in _ZIP_METHODS for member in members):
            raise WrongKind(f"{self.name}: the archive has a password or a rare compression. Unpack it.")
        return "zip"


class Member(NamedTuple):
    """A file in an archive or a folder, not yet opened. `path` is its place in there, and `name` is for messages."""

    name: str
    path: PurePosixPath
    open: Callable[[], AbstractContextManager[File]]


@contextmanager
def open_file(source: str | os.PathLike[str]) -> Iterator[File]:
    """The file at a path, or standard input for `-`. Damage that shows while it is read is an `InputError`."""
    name = name_of(source)
    location = STDIN if source == STDIN else os.path.expanduser(source)  # noqa: PTH111 (Path would make `./-` a `-`)
    with ExitStack() as stack:
        try:
            if source != STDIN:
                stored: BinaryIO = stack.enter_context(Path(location).open("rb"))
            elif is_pipe(STDIN):  # Python aborts at exit if a thread is still waiting in `sys.stdin` itself
                stored = stack.enter_context(os.fdopen(os.dup(sys.stdin.fileno()), "rb"))
            else:
                stored = sys.stdin.buffer
        except (FileNotFoundError, NotADirectoryError):
            raise missing_file(Path(source)) from None
        except OSError as error:
            raise InputError(f"{name}: {error.strerror or error}. Check the path and its permissions.") from None
        with _refusing_damage(name):
            yield File(name, stored, location)


def name_of(source: str | os.PathLike[str]) -> str:
    return "<stdin>" if source == STDIN else os.fspath(source)


@contextmanager
def open_archive(file: File, *, streamed: bool = False) -> Iterator[Iterator[Member]]:
    """An archive's files, in the order in which they are stored, but for hidden ones.

    With `streamed`, each can be opened only until the next is taken, and a tar needs no copy on disk.
    """

    def members(stored: Iterable[tuple[str, Callable[[], Any]]]) -> Iterator[Member]:
        for path, open_stored in stored:
            if not is_hidden(PurePosixPath(path)):
                name = f"{file.name}/{path}"
                yield Member(name, PurePosixPath(path), partial(_open_member, name, open_stored))

    if file.kind == "zip":
        with file.seekable() as binary, zipfile.ZipFile(binary) as zipped:
            yield members((one.filename, partial(zipped.open, one)) for one in zipped.infolist() if not one.is_dir())
        return
    with tarfile.open(fileobj=file.binary, mode="r|") if streamed else tarfile.open(file.path, "r:") as tar:
        yield members((one.name, partial(tar.extractfile, one)) for one in tar if one.isfile())
    while streamed and file.binary.read(1 << 20):  # tarfile stops quietly at a cut between two members; gzip does not
        pass


@contextmanager
def open_data_members(file: File, notes: Notes) -> Iterator[list[Member]]:
    """An archive's files by name, without a README or a licence."""
    with open_archive(file) as members:
        data = []
        for member in sorted(members, key=lambda member: member.name):
            if is_about_the_data(member.path):
                notes.add(LEFT_OUT, place=member.name)
            else:
                data.append(member)
        yield data


def member_at(path: Path) -> Member:
    """A file of a folder, for a reader that takes folders and archives alike."""
    return Member(str(path), PurePosixPath(path.as_posix()), partial(open_file, path))


def damaged(place: str, error: Exception) -> InputError:
    return InputError(f"{place}: the file is damaged or cut off ({error}). Copy it again.")


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno:  # the system's trouble, such as a full disk
            raise
        raise damaged(name, error) from None


@contextmanager
def _open_member(name: str, open_stored: Callable[[], BinaryIO]) -> Iterator[File]:
    with _refusing_damage(name), open_stored() as stored:
        file = File(name, stored)
        if file.is_archive:
            raise WrongKind(f"{name}: this is an archive within an archive. Unpack the outer one.")
        yield file


def _decompressor(start: bytes) -> Callable[[BinaryIO], BinaryIO] | None:
    return next((decompress for magic, decompress in _COMPRESSIONS.items() if re.match(magic, start)), None)


class _Rejoined(io.RawIOBase):
    """The bytes that were read from a stream, and then its rest. `peek` gives only what happens to have come."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start, self._rest = io.BytesIO(start), cast(io.BufferedIOBase, rest)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._start.read(len(buffer)) or self._rest.read1(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)


class _Copy(os.PathLike[str]):
    """A stream's bytes as a temporary file, which goes when nothing refers to it."""

    def __init__(self, binary: BinaryIO) -> None:
        handle, self._name = tempfile.mkstemp()
        weakref.finalize(self, os.unlink, self._name)
        with os.fdopen(handle, "wb") as copy:
            shutil.copyfileobj(binary, copy)

    def __fspath__(self) -> str:
        return self._name
