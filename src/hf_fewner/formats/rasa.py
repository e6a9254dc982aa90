"""Rasa's NLU training data in YAML, JSON or Markdown. Synonyms, lookups and patterns are not texts."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..files.streams import TextStream
from ..runtime.errors import InputError
from ..runtime.example import Example
from .base import Format, Reading, Record
from .fields import Mark, list_in, type_name
from .offsets import entities_of

# Where an example stands, its text and its intent.
_Line = tuple[int, str, str]

_YAML = re.compile(r"nlu:\s*(?:#.*)?\s*")
_STRUCTURED = re.compile(r"[-*+#\s]|\w+:(\s|$)")  # an item, a heading, an indented line or a key
_HEADING = re.compile(r"##\s*(intent|synonym|regex|lookup):(.*)")
_ITEM = re.compile(r"\s*[-*+]\s+(.*)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ENTITY = re.compile(r"\[([^\[\]]++)\](?:\(([^:()]++)(?::[^()]*+)?\)|(\{[^{}]*+\}|\[\s*\{[^\[\]]*+\]))")


def records_in(record: Record, reading: Reading) -> list[Any] | None:
    if not isinstance(data := record.get("rasa_nlu_data"), Mapping):
        return None
    # Rasa leaves the field out of a text that has no entities.
    return [
        {"entities": [], **item} if isinstance(item, Mapping) else item for item in list_in(data, "common_examples")
    ]


def recognises(head: Sequence[str]) -> bool:
    """Most lines must fit, or one line in somebody's text would do."""
    if not (any(map(_YAML.fullmatch, head)) or any(map(_HEADING.match, head))):
        return False
    lines = [line for line in _COMMENT.sub("", "".join(head)).splitlines() if line.strip()]
    return 3 * sum(bool(_STRUCTURED.match(line)) for line in lines) > 2 * len(lines)


def read(stream: TextStream, reading: Reading) -> Iterator[Example]:
    is_markdown = any(map(_HEADING.match, stream.head))
    content = stream.whole()
    for number, line, intent in _markdown_lines(content) if is_markdown else _yaml_lines(content, stream.name):
        reading.place = f"{stream.name}:{number}"
        try:
            text, marks = _unmarked(line.strip())
        except InputError as error:
            raise reading.error(error) from None
        yield Example(text, entities_of(text, marks, reading), extra={"intent": intent}, origin=reading.place)


def _markdown_lines(content: str) -> Iterator[_Line]:
    intent = None
    content = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), content)
    for number, line in enumerate(re.split(r"\r\n?|\n", content), 1):
        if heading := _HEADING.match(line):
            intent = heading[2].strip() if heading[1] == "intent" else None
        elif intent is not None and (item := _ITEM.match(line)):
            yield number, item[1], intent


def _yaml_lines(content: str, name: str) -> Iterator[_Line]:
    """The nodes are read as they stand: they have their lines, and a text such as `no` stays one."""
    import yaml  # it would slow every command's start

    seen: set[int] = set()  # an alias repeats a node, and aliases of aliases would multiply it

    def items(node: Any) -> list[Any]:
        return [item for item in node.value if is_new(item)] if isinstance(node, yaml.SequenceNode) else []

    def field(node: Any, key: str) -> Any:
        pairs = node.value if isinstance(node, yaml.MappingNode) else ()
        return next((value for other, value in pairs if other.value == key), None)

    def is_new(node: Any) -> bool:
        count = len(seen)
        seen.add(id(node))
        return len(seen) > count

    try:
        root = yaml.compose(content, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or str(error)[:80]
        line = mark.line + 1 if mark else 1
        raise InputError(f"{name}:{line}: this is not valid YAML: {problem}. Correct the line.") from None
    for block in items(field(root, "nlu")):
        intent, examples = field(block, "intent"), field(block, "examples")
        if not isinstance(intent, yaml.ScalarNode) or examples is None or not is_new(examples):
            continue
        if isinstance(examples, yaml.ScalarNode):
            for number, text in enumerate(examples.value.split("\n"), examples.start_mark.line + 2):
                if item := re.match(r"\s*-\s*(\S.*)", text):
                    yield number, item[1], intent.value
        for example in items(examples):  # the form that has metadata
            if isinstance(node := field(example, "text") or example, yaml.ScalarNode):
                yield node.start_mark.line + 1, node.value, intent.value


def _unmarked(line: str) -> tuple[str, list[Mark]]:
    """A synonym after the type, a role and a group are dropped."""
    text, position, marks = "", 0, []
    for match in _ENTITY.finditer(line):
        text += line[position : match.start()]
        names = [match[2]] if match[2] else _types_in(match[3])
        marks += [Mark(len(text), len(text) + len(match[1]), type_name(name)) for name in names]
        text, position = text + match[1], match.end()
    return text + line[position:], marks


def _types_in(annotation: str) -> list[Any]:
    try:
        value = json.loads(annotation)
        return [item["entity"] for item in (value if isinstance(value, list) else [value])]
    except (ValueError, KeyError, TypeError):
        raise InputError(f'{annotation[:60]} names no type. Write it as [Oslo]{{"entity": "city"}}.') from None


FORMAT = Format(name="rasa", records_in=records_in, recognises=recognises, is_unmistakable=True, read=read)
