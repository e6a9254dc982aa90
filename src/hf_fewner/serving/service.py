"""A model as the routes see it. It tags in the worker's thread, and learns in one of its own."""

import asyncio
import hashlib
import logging
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import Any, cast

from ..runtime.errors import InputError
from ..runtime.example import Example
from ..runtime.tagger import CHARACTERS_AT_ONCE, Tagger, size_of_text
from ..teaching.tagger import Teachable
from .example_file import ExampleFile
from .guard import Refusal
from .lines import Lines
from .notes import OF_THE_MODEL
from .slices import Pace, Sliced
from .tutor import Edit, Snapshot, Tutor
from .worker import Result, Tagged, Worker

logger = logging.getLogger(__name__)

MAX_LESSON_CHARACTERS = 100_000  # the learner keeps about 200 MB for so many
_LESSON_SECONDS = 1.0  # that a request waits for earlier corrections. Then it gets the model as it was before them
_LONG_TEXTS_AT_ONCE = 8
_CHARACTERS_A_NAME = 20  # that a type's name costs beside its own


class Service:
    """A pipeline or an export, behind its worker. Given a file, it learns.

    `identity` differs between models, and stays the same when one is loaded again. The models of one server have
    the same `worker`.
    """

    def __init__(
        self,
        tagger: Teachable,
        *,
        name: str,
        identity: str = "",
        file: ExampleFile | None = None,
        worker: Worker | None = None,
    ) -> None:
        if file is None and not tagger.types:
            raise InputError("the model has no types yet. Teach it with --learn FILE, or `fewner fit --base` it first.")
        self.name, self.identity, self.file = name, identity, file
        self.worker, self.pace = worker or Worker(), Pace()
        self._loaded = None if file else Snapshot(list(tagger.types), {}, Counter(), Lines(), tagger)
        self.tutor = None if file is None else Tutor(tagger, file)
        self.waiting_changes: set[asyncio.Future[Any]] = set()
        self._teacher = ThreadPoolExecutor(1, "learning")
        self._readers = ThreadPoolExecutor(_LONG_TEXTS_AT_ONCE, "long text")
        self._huge_text = asyncio.Lock()  # its outputs may take a gigabyte

    @property
    def learns(self) -> bool:
        return self.tutor is not None

    @property
    def snapshot(self) -> Snapshot:
        return self._loaded or cast(Tutor, self.tutor).snapshot

    def version(self, *settings: object) -> str:
        """A name that changes with the model, with what it has learned, and with any settings of its answers."""
        snapshot = self.snapshot
        notes = [zlib.crc32(line.encoded) for name in OF_THE_MODEL for line in snapshot.lines.of(("note", name))]
        content = ascii([self.identity, sum(snapshot.examples), notes, settings])
        return f"fewner-{hashlib.sha256(content.encode()).hexdigest()[:10]}"

    async def settled(self) -> None:
        """Return once earlier corrections are learned, unless they take long."""
        if self.waiting_changes:
            await asyncio.wait(self.waiting_changes, timeout=_LESSON_SECONDS)

    async def tag(self, texts: Sequence[str], *, at_once: bool = False, **options: Any) -> Tagged:
        """Each text's entities, once the model has `settled` or `at_once`. The options are those of `Tagger.tag`.

        Cancelling it drops the work that is left.
        """
        with self.worker.place():
            if not at_once:
                await self.settled()
            named = [name for name in options.get("types", ()) if name not in self.snapshot.types]
            if sum(map(len, named)) + _CHARACTERS_A_NAME * len(named) > self.pace.characters:  # each is read too
                return await self._tag_long(texts, options)
            if texts and sum(map(size_of_text, texts)) <= self.pace.characters:
                return await self.worker.tag(partial(self._tag, **options) if options else self._tag, texts)
            found: Tagged = []
            while (first := len(found)) < len(texts):
                last, room = first, self.pace.characters
                while last < len(texts) and (room := room - size_of_text(texts[last])) >= 0:
                    last += 1
                if last > first:
                    work = partial(self._tag, list(texts[first:last]), **options)
                    found += await asyncio.wrap_future(self.worker.slice(work))
                else:
                    found += await self._tag_long([texts[first]], options)
            return found

    async def change(self, edit: Edit) -> None:
        """Return once the file and the model both hold the edit."""
        await self.with_tutor(lambda tutor: tutor.change(edit))

    async def with_tutor(self, action: Callable[[Tutor], Result]) -> Result:
        """Run an action after all earlier ones. It is finished even if the client goes."""
        if self.tutor is None:
            raise Refusal(403, "learning is off. Start the server with --learn FILE and one model.")

        def act() -> Result:
            assert self.tutor is not None
            return action(self.tutor)

        try:
            with self.worker.place():
                self.waiting_changes.add(done := asyncio.wrap_future(self._teacher.submit(act)))
                done.add_done_callback(self.waiting_changes.discard)
                return await asyncio.shield(done)
        except InputError as error:
            logger.warning("nothing was learned, as the --learn file has a mistake. `fewner check` finds it.")
            raise Refusal(409, f"nothing was learned: {error}") from None
        except OSError as error:
            message = f"nothing was learned, as the --learn file cannot be written: {error.strerror}."
            logger.warning("%s", message)
            raise Refusal(507, message) from None

    async def _tag_long(self, texts: Sequence[str], options: dict[str, Any]) -> Tagged:
        dropped = threading.Event()

        def tag() -> Tagged:
            return _found(Sliced(self.snapshot.tagger, self.worker, self.pace, dropped), list(texts), options)

        try:
            async with self._huge_text if sum(map(len, texts)) > CHARACTERS_AT_ONCE else nullcontext():
                return await asyncio.wrap_future(self._readers.submit(tag))
        finally:
            dropped.set()

    def _tag(self, texts: list[str], **options: Any) -> Tagged:
        return self.pace.timed(partial(_found, self.snapshot.tagger, texts, options), sum(map(size_of_text, texts)))


def check_lesson(example: Example) -> None:
    if not example.text.strip():
        raise InputError("the text is empty, so there is nothing to learn.")
    if len(example.text) > MAX_LESSON_CHARACTERS:
        raise Refusal(413, f"a text to learn has at most {MAX_LESSON_CHARACTERS:,} characters. Send it in parts.")


def _found(tagger: Tagger, texts: list[str], options: dict[str, Any]) -> Tagged:
    return list(tagger.tag(texts, **options)) if tagger.types or "types" in options else [[] for _ in texts]
