"""Writing a model folder whole or not at all."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..files.atomic import link_or_copy
from ..files.swap import recover, swapping
from ..runtime.errors import InputError, modes_in, restore_modes
from ..runtime.example import KEPT_FILES
from .code import replaceable_code

# As `model_type`. transformers does not know it, and so cannot take an export for a model with random weights.
EXPORT_TYPE = "fewner-onnx"
# Files of an earlier save, which beside new weights would be loaded by mistake.
_EARLIER_FILE = re.compile(
    r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?|chat_template\.jinja|(added_tokens|special_tokens_map)\.json"
    r"|tokenizer\.json|README\.generated\.md"
)
_MODEL_FILE = re.compile(
    r"(\w+_)?config\.json|.*\.(safetensors|py)|model\.onnx(_data)?|vocab\.(txt|json)|merges\.txt|README\.md"
)
_OS_ERROR = re.compile(r"\(os error (\d+)\)")


def check_destination(folder: str | os.PathLike[str], *, with_code: bool = True) -> None:
    """Refuse a path unless it is free, an empty folder, or an earlier model of ours. An export has no code."""
    path = Path(folder).resolve()
    recover(path)
    if Path.cwd().is_relative_to(path):
        raise InputError(f"{folder} holds the working directory, so it cannot be replaced. Name a folder inside it.")
    if path.exists() and not (path.is_dir() and (_is_model(path) or not any(path.iterdir()))):
        raise InputError(f"{folder} exists and is not a model saved by hf_fewner. Choose another path, or remove it.")
    if os.path.ismount(path):
        raise InputError(f"{folder} is a mount point, so it cannot be replaced. Name a folder inside it.")
    nearest = next(parent for parent in path.parents if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{folder} cannot be written, as {nearest} is not a writable folder. Choose another path.")
    if with_code:
        model_code(Path(folder))


@contextmanager
def replacing(folder: str | os.PathLike[str], *, with_code: bool = True) -> Iterator[Path]:
    """Give an empty folder to fill, which then takes the place of `folder`. The user's own files there are kept."""
    check_destination(folder, with_code=with_code)
    path = Path(folder).resolve()
    with swapping(path) as new, _os_errors_about(folder):
        yield new
        if path.exists():
            written = [entry.name for entry in new.iterdir()]
            gone = {*written, *KEPT_FILES, *_config_in(path).get("export", {}).get("files", ())}
            gone.update(model_code(Path(folder)) if with_code else ())
            restore_modes(modes_in(path), [new / name for name in written])

            def replaced(directory: str, names: list[str]) -> list[str]:
                at_top = names if Path(directory) == path else []
                return [name for name in at_top if name in gone or _EARLIER_FILE.fullmatch(name)]

            shutil.copytree(path, new, symlinks=True, ignore=replaced, copy_function=link_or_copy, dirs_exist_ok=True)


def model_code(folder: Path) -> list[str]:
    """As `replaceable_code`, by the folder's own config."""
    return replaceable_code(folder, saved_checksums(folder))


def saved_checksums(folder: Path) -> dict[str, int]:
    return _config_in(folder).get("checksums") or {}


def is_model_file(path: Path) -> bool:
    """Whether the file, or one that it links to, is part of a saved model, an export or an encoder."""
    return path.is_file() and any(
        (one.name in KEPT_FILES or _MODEL_FILE.fullmatch(one.name) or _EARLIER_FILE.fullmatch(one.name))
        and "model_type" in _config_in(one.parent)
        for one in (path, path.resolve())
    )


def compact_setting(folder: Path) -> dict[str, str] | None:
    """What a saved model's config says of the encoder to fetch, or None if the model is saved in full."""
    return _config_in(folder).get("compact")


def named_tokenizer(folder: Path) -> tuple[str, str] | None:
    """The encoder and revision whose tokenizer a compact folder has in the place of its own."""
    compact = compact_setting(folder)
    return (compact["encoder"], compact["revision"]) if compact and not compact.get("own_tokenizer") else None


def _is_model(path: Path) -> bool:
    return {"format_version", "encoder_config"} <= _config_in(path).keys()


def _config_in(path: Path) -> dict[str, Any]:
    try:
        config = json.loads((path / "config.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return config if isinstance(config, dict) else {}


@contextmanager
def _os_errors_about(folder: str | os.PathLike[str]) -> Iterator[None]:
    """Report a full disk and the like as an `OSError` that names the folder. safetensors and tokenizers do not."""
    try:
        yield
    except Exception as error:
        match = _OS_ERROR.search(str(error))
        if number := int(match[1]) if match else getattr(error, "errno", None):
            raise OSError(number, os.strerror(number), os.fspath(folder)) from error
        raise
