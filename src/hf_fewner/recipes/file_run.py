"""A model's run over files of any size, in shards if need be, and resumed after a stop."""

import hashlib
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ..files.paths import is_compressed, is_device, is_path
from ..files.streams import Feed
from ..formats.base import Prediction
from ..formats.journal import open_journal
from ..formats.texts import Texts
from ..onnx.layout import GRAPH, LARGE_WEIGHTS
from ..progress import counted
from ..runtime.errors import InputError
from ..runtime.example import Example
from ..saving.folder import saved_checksums
from .arguments import Paths, StrPath, as_list, as_names, check_inputs, check_output
from .results import check_replaceable, writing_results
from .taggers import Tag, tag_examples


class FileRun:
    """The checked input and output of `predict_files` or `redact_files`, whose arguments these are.

    Attributes:
        inputs: The texts of the files, as rows if `as_rows`.
    """

    def __init__(
        self,
        files: Paths,
        *,
        text: str | Sequence[str],
        texts: str | None,
        output: Path | None,
        to: str,
        as_rows: bool,
        force: bool,
        resume: bool,
        shard: str | None,
        on_error: str,
        format: str | None,
        encoding: str,
        text_column: str | None,
    ) -> None:
        names, self.given, self.shard = as_names(files), as_list(text), Shard.of(shard)
        if not names and not self.given:
            raise InputError("there is no text to tag. Name a file, or give `text=`.")
        if strays := [name for name in names if " " in name and not is_path(name)]:
            raise InputError(f"{strays[0][:200]}: no such file or folder. To tag this text, pass it with `text=`.")
        if on_error not in ("stop", "skip"):
            raise InputError(f'`on_error="{on_error}"` is no choice. Use "stop" or "skip".')
        check_output(output, [], guards_models=False)
        if to in ("xlsx", "parquet") and (output is None or is_compressed(output)):
            raise InputError(f'{to} is written only to a plain file. Name one, as in `output="tagged.{to}"`.')
        if resume and (output is None or is_device(output)):
            raise InputError(
                "`resume=True` continues the writing of a file. Name it with `output=`, as in the run that stopped."
            )
        self._output, self._force, self._resume = output, force, resume
        self._settings = {
            **{"`texts=`": texts or "lines", "`format=`": format, "`encoding=`": encoding},
            **{"`text_column=`": text_column, "`shard=`": self.shard, "`to=`": to},
        }
        self.inputs = Texts(
            names,
            as_rows=as_rows,
            skips=on_error == "skip",
            format=format,
            encoding=encoding,
            text_column=text_column,
            unit=texts,
        )
        check_output(output, check_inputs(self.inputs.files), guards_models=False)
        check_replaceable(output, force=force)
        self.inputs.check()

    @contextmanager
    def predictions(self, model: StrPath, tag: Tag, settings: Mapping[str, object]) -> Iterator[Iterator[Prediction]]:
        """Write them within the context. A resumed run needs the same `settings`, named as in a message."""
        inputs, output = self.inputs, self._output
        examples = self.shard.take(chain((Example(item, origin="`text=`") for item in self.given), inputs))
        examples = Feed(examples) if inputs.has_pipe else examples
        with ExitStack() as stack:
            if output is None or is_device(output):
                predictions = tag_examples(tag, examples)
            else:
                stack.enter_context(writing_results(output, force=self._force))
                job = {"the input": input_fingerprint(inputs.files, self.given), "the model": model_fingerprint(model)}
                journal = open_journal(output, {**job, **self._settings, **settings}, resume=self._resume)
                predictions = stack.enter_context(journal).predictions(examples, partial(tag_examples, tag))
            if output is not None or not sys.stdout.isatty():  # a bar would be drawn among the results
                progress = counted(predictions, "texts", lambda: self.shard.size(inputs.expected(), len(self.given)))
                predictions = stack.enter_context(closing(progress))
            yield predictions


class Shard(NamedTuple):
    first: int
    step: int

    @classmethod
    def of(cls, shard: str | None) -> "Shard":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", "0/1" if shard is None else shard)
        if not match or int(match[1]) >= int(match[2]):
            raise InputError(f'`shard="{shard}"` names no shard. They count from 0, so four are 0/4 to 3/4.')
        return cls(int(match[1]), int(match[2]))

    def take(self, examples: Iterable[Example]) -> Iterator[Example]:
        return islice(examples, self.first, None, self.step)

    def size(self, count: int | None, more: int) -> int | None:
        return None if count is None else len(range(self.first, count + more, self.step))


def input_fingerprint(files: Iterable[str], texts: Iterable[str]) -> str:
    """Of the content, so that files may be moved or copied. A pipe has only its place among them."""
    digests = [_digest(Path(file)) if file != "-" and Path(file).is_file() else "" for file in files]
    return _combined([*texts, *digests])


def model_fingerprint(model: StrPath) -> str:
    """Of a folder's files but its card, or the commit that was fetched for a hub id. Load the model first."""
    folder = Path(model)
    if folder.is_dir():
        paths = sorted({*folder.iterdir(), *folder.rglob("*.onnx*")})
        used = [path for path in paths if path.is_file() and path.suffix not in (".md", ".resume")]
        # Loading has compared these with their checksums, which are part of the config.
        checked = {GRAPH, LARGE_WEIGHTS, "model.safetensors"} & saved_checksums(folder).keys()
        return _combined([_digest(path) for path in used if not (path.name.startswith(".") or path.name in checked)])
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(str(model), "config.json")
    return Path(config).parent.name if isinstance(config, str) else str(model)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _combined(parts: list[str]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
