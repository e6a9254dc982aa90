"""An export as a tagger that learns, through onnxruntime."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load

from ..runtime.errors import InputError, check_calibration, check_file, check_format_version
from ..runtime.example import KEPT_FILES, Example
from ..runtime.learner import Buffers, Knowledge, Learner, part_of, prior_tables
from ..runtime.regression import regression_tables
from ..runtime.scores import SENTENCES, piece_index, regressed
from ..runtime.spans import Tables
from ..runtime.viterbi import ranges
from ..runtime.windows import Window, Windower, batches, by_length, pack
from ..saving.format_1 import tables_of_format_1
from ..saving.seen import with_digests
from ..teaching.tagger import Teachable
from .config import ExportConfig
from .layout import (
    CONFIG,
    FORMAT_VERSION,
    GRAPH,
    INPUTS,
    LARGE_WEIGHTS,
    OUTPUT,
    TABLES,
    TOKENIZER,
    VIEWS_INPUT,
    VIEWS_OUTPUT,
    finish_export,
    import_onnx,
    replacing_export,
)

_PIECES_AT_ONCE = 512  # more would leave the processor's cache
_BATCHES_AT_ONCE = 12  # whose states are held: 80 MB for a base-sized encoder


class OnnxTagger(Teachable):
    """Finds entities in text of any length, on the CPU. It is called, taught and saved as the pipeline is."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._sessions: dict[int, Any] = {}
        self._folders_with_examples: set[Path] = set()
        self.knowledge: Knowledge | None = None
        try:
            config = json.loads((folder / CONFIG).read_bytes())
            export = config["export"]
            if export["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{folder} is an export of format version {export['format_version']}, and this hf_fewner reads up "
                    f"to {FORMAT_VERSION}. Upgrade hf_fewner."
                )
            check_format_version(config["format_version"])
            _check_saved(folder, config)
            self._values, self._checksums = ExportConfig.of(config), config.get("checksums", {})
            self.windower = Windower((folder / TOKENIZER).read_text(encoding="utf-8"), **export["windows"])
            if self.windower.vocabulary_size > config["encoder_config"]["vocab_size"]:
                raise ValueError("its tokenizer is another model's")
            self._saved_tables = load((folder / TABLES).read_bytes())
            if any(np.isnan(table).any() for table in self._saved_tables.values()):
                raise ValueError(f"its {TABLES} has values that are no numbers")
            if export["format_version"] == 1 and export["model_type"] == "manner":
                old = self._saved_tables
                self._saved_tables |= tables_of_format_1(self._values, old["negatives"], old["discriminants"])
            self._budget = 1 if export.get("one_at_a_time") else _PIECES_AT_ONCE
            self._width = self._session().get_outputs()[0].shape[1]
            if "checksums" not in config and not np.isfinite(self.read(self.windower(SENTENCES[:1]))[1]).all():
                raise ValueError(f"its {GRAPH} gives values that are no numbers")
            if config.get("keeps_examples") and all((folder / name).exists() for name in KEPT_FILES):
                self.knowledge = Knowledge.read(self, *(folder / name for name in KEPT_FILES))
                self._folders_with_examples.add(folder.resolve())
        except InputError:
            raise
        except Exception as error:  # tokenizers and onnxruntime raise nothing narrower
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(f"cannot load the export {folder}: {cause}. Copy or export it again.") from error

    def __reduce__(self) -> tuple[Any, ...]:
        knowledge = self.knowledge and self.knowledge.to_read_again()
        learned = {"_values": self._values, "_saved_tables": self._saved_tables, "knowledge": knowledge}
        return type(self), (self._folder,), learned

    @property
    def config(self) -> Any:
        return self._values

    @property
    def examples(self) -> list[Example]:
        return self.knowledge.examples if self.knowledge else []

    @property
    def learner(self) -> Learner:
        return Learner(self, self.windower)

    def tables(self) -> Tables:
        if not (summary := part_of(self._saved_tables, "summary")):
            return self._saved_tables
        return prior_tables(self) | (regression_tables(self.config, summary) if summary["word_weights"].any() else {})

    def word_outputs(self, windows: Sequence[Window], tables: Tables) -> np.ndarray:
        return self._read(windows, len(tables.get("word_weights", ())), lambda views: regressed(tables, views))

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *, keep_examples: bool | None = None, compact: bool = False
    ) -> None:
        """Write an export with what this one has learned, whole or not at all.

        `keep_examples` adds the examples' texts and labels. By default only a folder that has them already does.
        """
        if compact:
            raise InputError("an export holds its encoder, so it cannot be compact. Leave out `compact=True`.")
        if keep_examples and self.knowledge is None:
            raise InputError("the export holds no examples to keep, as it has learned none since it was loaded.")
        if self.config.export["format_version"] < FORMAT_VERSION:
            raise InputError("an export of release 0.1.0 cannot be changed. Export its model again.")
        folder = Path(save_directory).resolve()
        keeps = folder in self._folders_with_examples if keep_examples is None else keep_examples
        with replacing_export(save_directory) as new, with_digests(self):
            for name in self._checksums.keys() & {GRAPH, LARGE_WEIGHTS, TOKENIZER}:
                check_file(Path(shutil.copyfile(self._folder / name, new / name)), self._checksums[name])
            if keeps and self.knowledge:
                self.knowledge.write(new)
            finish_export(new, self.config.to_dict() | {"keeps_examples": keeps}, self._saved_tables)
        self._folders_with_examples = self._folders_with_examples - {folder} | ({folder} if keeps else set())

    # What the learner needs of a `Pupil`.

    def check_can_learn(self) -> None:
        if "summary.scales" not in self._saved_tables:
            is_old = self.config.export["format_version"] < FORMAT_VERSION
            raise InputError(
                "an export of release 0.1.0 cannot learn. Export its model again."
                if is_old
                else "this export cannot learn, as its prototypes need torch. Teach the model that it was made from."
            )

    def get_buffers(self) -> dict[str, np.ndarray]:
        return {name: table for name, table in self._saved_tables.items() if "." in name}

    def set_buffers(self, buffers: Buffers) -> None:
        self._saved_tables = self._saved_tables | {name: np.asarray(buffers[name], np.float32) for name in buffers}

    def memory_means(self) -> np.ndarray:
        return self._saved_tables["memory_means"]

    def read_states(self, windows: Sequence[Window], *, all_views: bool) -> np.ndarray:
        size = self._saved_tables["summary.scales"].size * all_views
        return self._read(windows, size, lambda views: views.reshape(len(views), size))

    def update_prototypes(self, vectors: np.ndarray, units: np.ndarray) -> None:
        """Plain means. There are no units, since in an export that learns the examples go to the regression."""
        support = part_of(self._saved_tables, "support")
        described = self.config.description_weight * support["description_vectors"].any(axis=1, keepdims=True)
        sums, counts = support["sums"] + described * support["description_vectors"], support["counts"][:, None]
        self.set_buffers({"support.prototypes": sums / (counts + described).clip(min=1e-9)})

    def _read(self, windows: Sequence[Window], more: int, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`[words, width]` outputs, and then so many `more` that `finish` makes of `[words, views, hidden]` states."""

        def run(batch: Sequence[Window]) -> list[np.ndarray]:
            packed = pack(batch, pad_id=self._values.encoder_config.get("pad_token_id") or 0, share_rows=False)
            session, arrays = self._session(), (packed.input_ids, packed.segment_ids.clip(max=1), packed.word_index)
            inputs = dict(zip(INPUTS, arrays, strict=True))
            if len(session.get_inputs()) > len(INPUTS):
                inputs[VIEWS_INPUT] = piece_index(packed.word_index, packed.last_index, packed.input_ids.size)
            return session.run([OUTPUT, VIEWS_OUTPUT] if more else [OUTPUT], inputs)

        bounds = np.cumsum([0, *(len(window.word_pieces) for window in windows)])
        results = np.empty((bounds[-1], self._width + more), dtype=np.float32)
        for group in batches(by_length(windows, self._budget), lambda _: 1, _BATCHES_AT_ONCE):
            # After a product, numpy's threads spin for a while, and would take the cores from the next run.
            states = [run([windows[index] for index in batch]) for batch in group]
            for batch, (outputs, *views) in zip(group, states, strict=True):
                results[ranges(bounds[batch], bounds[batch + 1])] = np.hstack([outputs, *map(finish, views)])
        return results

    def _session(self) -> Any:
        # A forked process has none of the inherited session's threads, so it can neither use nor close it.
        if os.getpid() not in self._sessions:
            runtime = import_onnx("onnxruntime")
            options = runtime.SessionOptions()
            threads = os.environ.get("OMP_NUM_THREADS", "")  # as torch does. onnxruntime would take every core
            options.intra_op_num_threads = int(threads) if threads.isdecimal() else 1 if self._sessions else 0
            options.add_session_config_entry("session.force_spinning_stop", "1")  # between batches, others work
            session = runtime.InferenceSession(self._folder / GRAPH, options, providers=["CPUExecutionProvider"])
            self._sessions[os.getpid()] = session
        return self._sessions[os.getpid()]


def _check_saved(folder: Path, config: dict[str, Any]) -> None:
    try:
        check_calibration(config.get("calibration"))
        for name in (GRAPH, LARGE_WEIGHTS, TABLES, TOKENIZER, *KEPT_FILES):
            if name in config.get("checksums", ()) and (name not in KEPT_FILES or (folder / name).exists()):
                check_file(folder / name, config["checksums"][name])
    except InputError as error:
        raise InputError(f"cannot load the export {folder}: {error}") from None
