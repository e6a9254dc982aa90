"""The lines of a `--learn` file, and what a correction does to them.

A text that the server was taught has one line, so that `fit` reads only its present labels. The line's `fewner` field
says where they came from. It also holds the lines that they override, such as a second annotator's or the user's own,
which come back if they are deleted. A line with nothing but that field is one of the page's notes.
"""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..files.json import REMARK, json_line
from ..formats.base import Reading
from ..formats.page_notes import FIELD, FORMAT_VERSION, check_version, not_as_written, noted_rules
from ..formats.records import parse_record
from ..runtime.errors import InputError
from ..runtime.example import Example, hash_example, hash_subject
from ..runtime.rules import Rules
from .notes import SHAPES, Name

_EXAMPLE_VERSION = 1

Source = Mapping[str, object]
DIRECT: Source = {"from": "request"}


class BrokenLine(InputError):
    """A line that is no JSON object."""


@dataclass(frozen=True, eq=False)
class Line:
    """One line, with what it says.

    Attributes:
        content: The line as it is written, with its line end.
        example: None for a blank line, a comment, or a record that `fit` skips.
        source: Where the server got the example. None for a line of the user's own.
        overridden: Other labels of the same text, oldest first.
        note: A note's name and value.
    """

    content: str
    example: Example | None = None
    source: Source | None = None
    overridden: tuple["Line", ...] = ()
    note: tuple[str, Any] | None = None

    @property
    def subject(self) -> Hashable:
        """Its text, or for a note `("note", name)`."""
        return ("note", self.note[0]) if self.note else self.text

    @property
    def text(self) -> str | None:
        return self.example.text if self.example else None

    @cached_property
    def hashes(self) -> tuple[int, int]:
        """Its example's `hash_subject` and `hash_example`."""
        assert self.example is not None
        return hash_subject(self.example), hash_example(self.example)

    @cached_property
    def keys(self) -> set[Hashable]:
        """What it is found by: its `subject`, and pairs such as `("task", 7)` for the numbers in its sources."""
        sources = [part.source for part in (self, *self.overridden) if part.source]
        numbers = {item for source in sources for item in source.items() if type(item[1]) is int}
        return {self.subject, *numbers} if self.example or self.note else set()

    @cached_property
    def encoded(self) -> bytes:
        ended = self.content + ("" if self.content.endswith(("\n", "\r")) else "\n")
        return ended.encode(errors="backslashreplace")  # half an emoji cannot be UTF-8, and this is its JSON escape


class Lines:
    """A file's lines, in order. A change gives new ones, and looks only at the lines that it concerns."""

    def __init__(self, lines: Iterable[Line] = ()) -> None:
        self._lines: dict[Line, None] = {}
        self._found: dict[Hashable, tuple[Line, ...]] = {}
        self._add(lines)

    def __iter__(self) -> Iterator[Line]:
        return iter(self._lines)

    def __reversed__(self) -> Iterator[Line]:
        return reversed(self._lines)

    def __len__(self) -> int:
        return len(self._lines)

    def of(self, key: Hashable) -> tuple[Line, ...]:
        """Those that have this among their `keys`, in order."""
        return self._found.get(key, ())

    def note(self, name: Name, default: Any) -> Any:
        return next((line.note[1] for line in reversed(self.of(("note", name))) if line.note), default)

    @property
    def rules(self) -> Rules:
        return noted_rules(self.note("rules", {}))

    def beyond(self, other: "Lines") -> set[Line]:
        return self._lines.keys() - other._lines.keys()

    def changed(self, gone: Iterable[Line], new: Iterable[Line]) -> "Lines":
        """Without some, and with others at the end."""
        result = Lines()
        result._lines, result._found = self._lines.copy(), self._found.copy()
        for line in gone:
            del result._lines[line]
            for key in line.keys:
                result._found[key] = tuple(other for other in result._found[key] if other is not line)
        result._add(new)
        return result

    def _add(self, lines: Iterable[Line]) -> None:
        for line in lines:
            self._lines[line] = None
            for key in line.keys:
                self._found[key] = (*self.of(key), line)


def parse_line(content: str, reading: Reading) -> Line:
    bare = content.strip("\ufeff \t\r\n")
    if not bare or REMARK.match(bare):
        return Line(content)
    try:
        record = json.loads(bare)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise BrokenLine(
            "this line is not one whole JSON record. Correct it, or make such a file with `fewner convert --to jsonl`."
        )
    is_note = record.keys() == {FIELD}
    example = None if is_note else parse_record(record, reading)
    reading.refuse_many_lost()
    note: Any = record.get(FIELD)
    if not is_note and (example is None or note is None):
        return Line(content, example)
    try:
        check_version(note["version"])
        if is_note:
            (name,) = note.keys() - {"version"}
            return Line(content, note=(name, SHAPES[name].validate_python(note[name])))
        overridden = tuple(parse_line(item, reading) for item in note.get("overrides", ()))
        return Line(content, example, dict(note["source"]), overridden)
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError):
        raise not_as_written() from None


def with_example(lines: Lines, example: Example, source: Source) -> Lines:
    """The lines with the example last, in place of those of its text."""
    same = lines.of(example.text)
    return lines.changed(same, _joined([*(part for line in same for part in _parts(line)), _line(example, source)]))


def without(lines: Lines, is_gone: Callable[[Line], bool], keys: Iterable[Hashable] | None = None) -> Lines:
    """The lines without some of the server's examples, be they in force or overridden. `keys` narrows the search."""
    searched = lines if keys is None else dict.fromkeys(line for key in keys for line in lines.of(key))
    gone = [line for line in searched if any(part.source and is_gone(part) for part in (line, *line.overridden))]
    rests = (_joined([part for part in _parts(line) if not (part.source and is_gone(part))]) for line in gone)
    return lines.changed(gone, [line for rest in rests for line in rest]) if gone else lines


def untaught(lines: Lines, text: str) -> Lines:
    """Without what a request or the page taught of this text."""
    return without(lines, lambda line: line.source == DIRECT, [text])


def with_note(lines: Lines, name: Name, value: Any, default: Any = None) -> Lines:
    """The same lines if the note has this value already, or is missing and the value is its `default`."""
    if lines.note(name, default) == value:
        return lines
    line = parse_line(json_line({FIELD: {"version": FORMAT_VERSION, name: value}}), Reading(""))
    return lines.changed(lines.of(line.subject), [line])


def rewritten(lines: Lines, change: Callable[[Example], Example]) -> Lines:
    """With a change to every example, also the user's own and overridden ones. Other lines stay byte for byte."""

    def changed(line: Line) -> Line:
        if line.example is None:
            return line
        example, overridden = change(line.example), tuple(map(changed, line.overridden))
        if example == line.example and overridden == line.overridden:
            return line
        if line.source is not None:
            return _line(example, line.source, overridden)
        return parse_line(json_line(example.to_record()), Reading(""))

    return Lines(map(changed, lines))


def _line(example: Example, source: Source, overridden: Sequence[Line] = ()) -> Line:
    note = {"version": _EXAMPLE_VERSION, "source": source}
    if overridden:
        note["overrides"] = [line.content for line in overridden]
    # Read back, so that the model learns now just what it will learn from the file after a restart.
    return parse_line(json_line(example.to_record() | {FIELD: note}), Reading(""))


def _parts(line: Line) -> list[Line]:
    if line.example and line.source and line.overridden:
        return [*line.overridden, _line(line.example, line.source)]
    return [line]


def _joined(parts: list[Line]) -> list[Line]:
    """The labels of one text as one line, unless only the user's own lines are left."""
    taught = [(part, part.example, part.source) for part in parts if part.example and part.source]
    if not taught:
        return parts
    # The latest counts, unless its task has a ground truth: so it is in Label Studio's exports too.
    latest = taught[-1][2]
    rivals = [item for item in taught if all(item[2].get(key) == latest.get(key) for key in ("project", "task"))]
    winner, example, source = max(reversed(rivals), key=lambda item: bool(item[2].get("ground_truth")))
    return [_line(example, source, [part for part in parts if part is not winner])]
