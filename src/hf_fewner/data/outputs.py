"""Where results go: standard output, or a file that is written whole or not at all."""

import gzip
import io
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..modeling.errors import InputError
from ..modeling.example import Entity, Example

# What a writer takes: an example, with its entities' scores if a model found them.
Scored = tuple[Example, Mapping[Entity, float] | None]

# A dataset's other columns may hold dates and the like.
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


def json_line(record: Mapping[str, Any]) -> str:
    return _ENCODER.encode(record) + "\n"


def json_array(records: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """An array with a record on each line."""
    before = "["
    for record in records:
        yield f"{before}\n{_ENCODER.encode(record)}"
        before = ","
    yield "[]\n" if before == "[" else "\n]\n"


@contextmanager
def held_back(stream: IO[str]) -> Iterator[IO[str]]:
    """A stream whose text reaches `stream` only if the block ends without error."""
    with tempfile.SpooledTemporaryFile(1 << 22, "w+", encoding="utf-8", errors="backslashreplace", newline="") as draft:
        yield draft
        draft.seek(0)
        shutil.copyfileobj(draft, stream)


@contextmanager
def open_output(output: Path | None) -> Iterator[IO[str]]:
    """A UTF-8 stream to `output`, gzipped if its name says so. A file appears only if the block ends without error."""
    if output is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        yield sys.stdout
        sys.stdout.flush()
        return
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    is_device = output.exists() and not output.is_file()  # such as /dev/null, which must not be replaced
    target = output if is_device else output.resolve()
    draft = target if is_device else target.with_name(f".{target.name[:100]}.{os.getpid()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        opener = gzip.open if output.suffix.lower() == ".gz" else open
        # Half an emoji, as cut-off tweets have, cannot be UTF-8. Its backslash form is its JSON escape.
        with opener(draft, "wt", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            yield stream
        if not is_device:
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror}. Free some space or name another.") from None
    finally:
        if not is_device and draft.exists():
            draft.unlink()
