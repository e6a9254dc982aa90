"""One labelling job, shared by all tabs: its pool, the place in that, and the edits that can still be undone."""

import asyncio
import secrets
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from ...runtime.errors import InputError
from ...teaching.tagger import Teachable
from ..guard import Refusal
from ..lines import Lines, with_note
from ..notes import PoolSource
from ..service import Service
from ..tutor import Tutor
from .background import Background
from .downloads import TaggedFile, zip_model
from .edits import Step, Types
from .pool import Pool, is_open_in, open_upload, text_id
from .ranking import Ranking
from .starter import language_of, record_lessons

_MOST_STEPS = 200

PageEdit = Callable[[Lines, Types], Lines]


class Desk:
    """For a service that learns. With `load_starter`, its model is a starter, and changes with the texts' language.

    Attributes:
        problem: Why the pool of an earlier run could not be opened again.
    """

    def __init__(
        self,
        service: Service,
        pool: Pool | None = None,
        *,
        problem: str | None = None,
        load_starter: Callable[[str], Teachable] | None = None,
    ) -> None:
        assert service.file is not None and service.tutor is not None
        self.service, self.file, self.background = service, service.file, Background(service)
        self.pool: Pool | None = None
        self.tagged: TaggedFile | None = None
        self.problem, self._load_starter = problem, load_starter
        self._steps: dict[str, Step] = {}
        if pool:
            self._take_up(service.tutor, pool)

    @property
    def offered(self) -> str | None:
        """The text at the place."""
        return self.pool.texts.get(self.service.snapshot.lines.note("place", "")) if self.pool else None

    async def edit(self, edit: PageEdit) -> str | None:
        """Change the file and the model, and move on if the offered text is dealt with. Returns a key to `undo`."""

        def act(tutor: Tutor) -> str | None:
            steps = []

            def whole(lines: Lines) -> Lines:
                edited = edit(lines, Types(tutor.snapshot.types, tutor.snapshot.fitted_types))
                placed = self._placed(edited, self.pool)
                steps.append(None if edited is lines else Step.between(lines, placed))
                return placed

            tutor.change(lambda lines: lines)  # so that the types are those of a file that someone has edited
            tutor.change(whole)
            if steps[-1] is None:
                return None
            self._steps = dict([*self._steps.items(), (key := secrets.token_hex(8), steps[-1])][-_MOST_STEPS:])
            return key

        return await self.service.with_tutor(act)

    async def undo(self, key: str) -> None:
        if key not in self._steps:
            raise Refusal(409, "that cannot be undone any more, as the server was restarted or it is too long ago.")
        step = self._steps.pop(key)
        try:
            await self.service.change(lambda lines: self._placed(step.undone(lines), self.pool))
        except Refusal:
            self._steps[key] = step
            raise

    async def upload(self, content: bytes, source: PoolSource) -> None:
        try:
            pool = await asyncio.to_thread(open_upload, content, source, self.file.path)
        except OSError as error:
            raise Refusal(507, f"the file cannot be kept beside the --learn file: {error.strerror}.") from None
        await self.service.with_tutor(lambda tutor: self._take_up(self._suited(tutor, pool), pool))

    def tag_pool(self) -> None:
        """Start on the tagged file, unless that of this model is done or under way."""
        if not (self.pool and self.service.snapshot.types):
            raise Refusal(409, "there is nothing to tag yet. Open a file, and name a type.")
        earlier = self.tagged
        if not earlier or earlier.error or (earlier.pool, earlier.version) != (self.pool, self.service.version()):
            self.drop_tagged()
            self.tagged = TaggedFile(self.pool, self.service)

    def drop_tagged(self) -> None:
        if self.tagged:
            self.tagged.drop()
        self.tagged = None

    async def zip_model(self, folder: Path) -> Path:
        def act(tutor: Tutor) -> Path:
            if not tutor.snapshot.types:
                raise Refusal(409, "the model has no types yet. Name one, or mark an entity.")
            if self._load_starter:
                record_lessons(tutor.ner)
            try:
                return zip_model(tutor, folder)
            except (InputError, OSError) as error:
                raise Refusal(507, f"the model could not be saved: {error}") from None

        return await self.service.with_tutor(act)

    def _suited(self, tutor: Tutor, pool: Pool) -> Tutor:
        """The tutor of the starter for this pool's language."""
        if not self._load_starter or (name := language_of(pool, tutor.snapshot.lines).starter) == self.service.name:
            return tutor
        try:
            tagger = self._load_starter(name)
        except InputError as error:
            cause = str(error).partition(" Check the connection")[0]
            raise Refusal(409, f"these texts need {name}, and {cause} Check the connection, and try again.") from None
        self.service.tutor = Tutor(tagger, self.file)
        self.service.name = self.service.identity = name
        return self.service.tutor

    def _take_up(self, tutor: Tutor, pool: Pool) -> None:
        tutor.change(lambda lines: self._placed(with_note(lines, "pool", pool.source), pool))
        self.drop_tagged()
        self.pool, self.problem, self.background.ranking = pool, None, Ranking(pool)

    def _placed(self, lines: Lines, pool: Pool | None) -> Lines:
        if self._load_starter and len(lines):
            lines = with_note(lines, "starter", self.service.name)
        if pool is None:
            return lines
        ranking, is_open = self.background.ranking, is_open_in(lines, self.service.snapshot.fitted_texts)
        present = filter(None, [pool.texts.get(lines.note("place", ""))])
        best = ranking.best if ranking and ranking.pool is pool else ()
        text = next(filter(is_open, chain(present, best, pool.texts.values())), None)
        return with_note(lines, "place", "" if text is None else text_id(text), "")
