"""Writing a model folder whole or not at all."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


def check_destination(folder: str | os.PathLike[str]) -> None:
    """Refuse a path unless it is free, an empty folder, or an earlier model of ours."""
    path = Path(folder).resolve()
    if Path.cwd().is_relative_to(path):
        raise InputError(f"{folder} holds the working directory, so it cannot be replaced. Name a folder inside it.")
    if path.exists() and not (path.is_dir() and (_is_model(path) or not any(path.iterdir()))):
        raise InputError(f"{folder} exists and is not a model saved by hf_fewner. Choose another path, or remove it.")
    nearest = next(parent for parent in path.parents if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{folder} cannot be written, as {nearest} is not a writable folder. Choose another path.")


@contextmanager
def replacing(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Give an empty folder to fill, which then takes the place of `folder`. The user's own files there are kept."""
    check_destination(folder)
    path = Path(folder).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        if path.exists():
            written = {entry.name for entry in new.iterdir()}

            def replaced(directory: str, names: list[str]) -> list[str]:
                return [name for name in names if Path(directory) == path and (name in written or _is_ours(name))]

            shutil.copytree(path, new, symlinks=True, ignore=replaced, dirs_exist_ok=True)
        try:
            if path.exists():
                path.rename(old)
            new.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)


def _is_model(path: Path) -> bool:
    try:
        config = json.loads((path / "config.json").read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(config, dict) and "format_version" in config and "encoder_config" in config


def _is_ours(name: str) -> bool:
    """Whether an earlier save wrote this file, which beside new weights would be loaded by mistake."""
    return name.startswith(("model.safetensors", "model-0", "chat_template.", "added_tokens.", "special_tokens_map."))
