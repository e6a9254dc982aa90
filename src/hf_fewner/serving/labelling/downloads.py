"""What the user leaves with: the labels, the tagged file and the model."""

import tempfile
import threading
import zipfile
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path

from ...files.json import json_line
from ...files.paths import inner_suffix
from ...formats.page_notes import FIELD
from ...formats.writer import TableWriter, write_examples
from ...recipes.taggers import quiet_saving, tag_examples
from ...runtime.errors import InputError
from ...runtime.example import ScoredEntity, to_markup
from ...runtime.tagger import size_of_text
from ...runtime.windows import batches
from ..guard import log_bug
from ..service import Service
from ..slices import Sliced
from ..tutor import Snapshot, Tutor
from .pool import Pool, read_texts

_CHARACTERS_AT_ONCE = 8_000  # so that the progress moves every few seconds


def labels_file(snapshot: Snapshot) -> bytes:
    """The examples that are in force, as native records without what only the server needs."""
    examples = {line.hashes[0]: line.example for line in snapshot.lines if line.example}.values()
    bare = (replace(one, extra={key: one.extra[key] for key in one.extra if key != FIELD}) for one in examples)
    return "".join(json_line(example.to_record()) for example in bare).encode(errors="backslashreplace")


def zip_model(tutor: Tutor, folder: Path) -> Path:
    """Save the model as this new folder, compactly if it can be, and give a zip file of that."""
    with quiet_saving(tutor.ner):
        try:
            tutor.ner.save_pretrained(folder, compact=True)
        except InputError:
            tutor.ner.save_pretrained(folder)
    with zipfile.ZipFile(archive := folder.with_name(f"{folder.name}.zip"), "w") as zipped:
        for file in sorted(folder.iterdir()):
            zipped.write(file, file.relative_to(folder.parent))
    return archive


class TaggedFile:
    """The pool's file with the entities of one state of the model, and the lessons' own. A thread writes it.

    Attributes:
        done: The number of texts so far.
        path: The file, once it is whole. It lasts as long as this object.
        error: Why there will be none.
    """

    def __init__(self, pool: Pool, service: Service) -> None:
        self.pool, self.version, self.done = pool, service.version(), 0
        self.path: Path | None = None
        self.error: str | None = None
        self._snapshot, self._dropped = service.snapshot, threading.Event()
        self._tagger = Sliced(self._snapshot.tagger, service.worker, service.pace, self._dropped)
        self._folder = tempfile.TemporaryDirectory(prefix="fewner-", ignore_cleanup_errors=True)
        threading.Thread(target=self._run, name="tagged file", daemon=True).start()

    def drop(self) -> None:
        self._dropped.set()

    def _run(self) -> None:
        try:
            self.path = self._write()
        except CancelledError:
            self.error = "it was stopped."
        except (InputError, OSError) as error:
            self.error = str(error).replace(str(self.pool.path), self.pool.source["name"])
        except Exception as error:
            log_bug(error)
            self.error = f"the server failed with {type(error).__name__}. See its log."

    def _write(self) -> Path:
        pool, types = self.pool, self._snapshot.types
        rows, suffix, stem = (
            read_texts(pool.source, pool.path),
            inner_suffix(pool.path),
            Path(self._folder.name, "tagged"),
        )
        if table := rows.table:
            output = stem.with_suffix(".tsv" if suffix == ".tsv" else f".{table.format}")
            prefix, taken = "", {name.strip().casefold() for name in rows.columns}
            while any((prefix + name).casefold() in taken for name in types):
                prefix += "ner_"
            TableWriter(output, table.format, table).write(tag_examples(self._tag, rows), types, prefix)
        elif pool.is_plain:
            output, between = stem.with_suffix(suffix or ".txt"), "\n" * (pool.source.get("unit") == "paragraphs")
            with output.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
                for index, (example, _) in enumerate(tag_examples(self._tag, rows)):
                    stream.write(between * bool(index) + to_markup(example).removesuffix("\n") + "\n")
        else:
            output = stem.with_suffix(suffix if suffix in (".json", ".conll") else ".jsonl")
            write_examples(tag_examples(self._tag, read_texts(pool.source, pool.path, as_rows=False)), output)
        return output

    def _tag(self, texts: Sequence[str]) -> Iterator[list[ScoredEntity]]:
        lessons = {text: line.example for text in texts for line in self._snapshot.lines.of(text)}
        known = {text: example.entities for text, example in lessons.items() if example and not example.partial}
        for batch in batches(texts, size_of_text, _CHARACTERS_AT_ONCE):
            found = self._tagger.tag(text for text in batch if text not in known)
            for text in batch:
                yield [ScoredEntity(*entity, 1.0) for entity in known[text]] if text in known else next(found)
                self.done += 1
