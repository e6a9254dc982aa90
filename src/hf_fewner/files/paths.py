"""What a name says about a file, and whether a string is a name at all."""

import difflib
import os
import re
import stat
import sys
from pathlib import Path, PurePath

from ..runtime.errors import InputError

STDIN = "-"
HUB_PREFIX = "hf://"
FILE_NAME = re.compile(r"\.(jsonl?|ndjson|txt|[ct]sv|parquet|xml|gz|bz2|xz|tar|tgz|zip)$", re.IGNORECASE)

_LABELLED_FILE_NAME = re.compile(r"\.(conllu?|iob2?|bio|xlsx?|ann|spacy)$", re.IGNORECASE)
_PATH = re.compile(r"[\w.~:/\\-]*(/|\\|\.[A-Za-z]\w*$)[\w.~:/\\-]*|[a-z]+://\S+|\S+/", re.ASCII)
_COMPRESSIONS = (".gz", ".bz2", ".xz")


def is_path(item: object) -> bool:
    """Whether an item of a user's list names a file, even a missing one, and is not a sentence."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    if item == STDIN or os.path.exists(item):  # noqa: PTH110 (Path.exists raises for a long sentence)
        return True
    looks_like_one = FILE_NAME.search(item) or _LABELLED_FILE_NAME.search(item) or _PATH.fullmatch(item)
    return bool(looks_like_one) and "](" not in item  # a marked-up text may end in a file's name


def is_compressed(name: PurePath) -> bool:
    return name.suffix.lower() in _COMPRESSIONS


def inner_suffix(name: str | PurePath) -> str:
    """The suffix in lower case, less that of a compression: `.csv` for `a.CSV.gz`."""
    path = PurePath(name)
    return (PurePath(path.stem) if is_compressed(path) else path).suffix.lower()


def is_device(output: Path) -> bool:
    """Whether the output is one such as /dev/null, which must not be replaced."""
    return output.exists() and not output.is_file()


def is_pipe(source: str) -> bool:
    """Whether reading the source may have to wait."""
    status = _status(source)
    return status is not None and not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode)


def size_of(source: str) -> int:
    """A file's bytes, or 0 for anything else."""
    status = _status(source)
    return status.st_size if status is not None and stat.S_ISREG(status.st_mode) else 0


def _status(source: str) -> os.stat_result | None:
    try:
        return os.fstat(sys.stdin.fileno()) if source == STDIN else Path(source).stat()
    except (OSError, ValueError):
        return None


def suggest_path(missing: Path) -> str | None:
    """A question that names a neighbour with nearly this name, if there is one."""
    names = [file.name for file in missing.parent.glob("*")] if missing.parent.is_dir() else []
    close = difflib.get_close_matches(missing.name, names, n=1, cutoff=0.8)
    return f"Did you mean {missing.with_name(close[0])}?" if close else None


def missing_file(path: Path) -> InputError:
    advice = "Check the path."
    if len(path.parts) == 2 and not path.suffix and not path.parent.exists():
        advice = f"Check the path, or write hf://datasets/{path.as_posix()} for a dataset on the hub."
    return InputError(f"{path}: no such file or folder. {suggest_path(path) or advice}")


def check_model_name(model: str | os.PathLike[str]) -> None:
    if not os.path.isfile(model):  # noqa: PTH113 (Path.is_file raises for a long sentence)
        return
    advice = "Unzip it first" if Path(model).suffix == ".zip" else "Name a model's folder or hub id, before any files"
    raise InputError(f"{model} is a file. {advice}.")
