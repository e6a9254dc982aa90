"""What a job will read and write, put in one form and checked before its work starts."""

import os
import re
import stat
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

from ..files.paths import is_path
from ..runtime.errors import InputError
from ..runtime.example import is_unspaced
from ..saving.folder import is_model_file

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]

_LONGEST_PATH = 260
_LIKE_A_NAME = re.compile(r"(\S*|.*[/\\].*)[\w/\\]|.*\.[A-Za-z]\w{0,7}")  # one word, or with a folder or a suffix


def as_names(paths: Paths | None) -> list[str]:
    """One path or several, as a list of strings."""
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths or ())]


def as_list(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def as_sources(paths: Paths | None) -> list[str | Path]:
    """Files as paths, so that none is taken for a sentence. Hub ids and URLs stay strings, and so does `-`."""
    return [name if name == "-" or "://" in name else Path(name) for name in as_names(paths)]


def as_corpus(paths: Paths | None) -> list[str | Path]:
    """As `as_sources`, for a corpus, in which the string `-` would be a text."""
    return [name if "://" in name else Path(name) for name in as_names(paths)]


def with_paths(items: Any) -> Any:
    """A list of texts to exclude, with what is meant as a file made a path. As a text, it would exclude nothing.

    A text may be one word or hold a slash too, so such strings are names only where half of the list looks so.
    """
    if not isinstance(items, list | tuple | set | frozenset):
        return items

    def may_be_name(item: object) -> bool:
        if not isinstance(item, str) or "](" in item or len(item) > _LONGEST_PATH:
            return False
        return bool(_LIKE_A_NAME.fullmatch(item)) and not is_unspaced(item[-1])

    if 2 * sum(is_path(item) or may_be_name(item) for item in items) < len(items):
        return items
    return [Path(item) if may_be_name(item) and not is_path(item) else item for item in items]


def check_inputs(*groups: Paths | None) -> list[str]:
    """All the names in these arguments, of which only one may be standard input."""
    names = [name for group in groups for name in as_names(group)]
    if names.count("-") > 1:
        raise InputError("standard input can be read only once. Name a file for all but one of the inputs.")
    return names


def check_output(output: Path | None, sources: Iterable[str], *, guards_models: bool = True) -> None:
    """Refuse an output that is a folder, cannot be made, or is an input under any name. None is standard output.

    A job that can be forced leaves a model's files to `check_replaceable`.
    """
    written = _identity("-" if output is None else output, sys.stdout)
    for source in sources:
        if written is not None and (written == _identity(source, sys.stdin) or _is_brat_text(output, source)):
            raise InputError(f"{output or source} is both the input and the output. Write to another file.")
    if output is None:
        return
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    if guards_models and is_model_file(output):
        raise InputError(f"{output} is a file of a model. Name another file.")
    nearest = next(path for path in (output, *output.absolute().parents) if path.exists())
    if not os.access(nearest, os.W_OK) or (nearest != output and not nearest.is_dir()):
        raise InputError(f"{output} cannot be written, as {nearest} is read-only or not a folder. Name another file.")


def _is_brat_text(output: Path | None, source: str) -> bool:
    """Whether the output is a text that is read along with this `.ann` file or brat folder."""
    if output is None or output.suffix != ".txt" or not (labels := output.with_suffix(".ann")).exists():
        return False
    return labels.resolve().is_relative_to(Path(source).resolve())


def _identity(path: str | Path, standard: IO[str]) -> tuple[int, int] | None:
    try:
        status = os.fstat(standard.fileno()) if path == "-" else Path(path).stat()
    except (OSError, ValueError):
        return None
    # A terminal or a device may well be both read and written.
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
