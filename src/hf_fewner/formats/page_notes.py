"""What the labelling page notes of the model in a `--learn` file, so that a fit on the file gives that model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..runtime.errors import InputError
from ..runtime.example import type_key
from ..runtime.rules import Rules

FIELD = "fewner"
FORMAT_VERSION = 2  # which added the notes


def check_version(version: object) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"this line has format version {version}, and this hf_fewner reads up to {FORMAT_VERSION}. "
            "Upgrade hf_fewner."
        )


def not_as_written() -> InputError:
    return InputError(f'the field "{FIELD}" is not as the server wrote it. Remove it.')


def noted_rules(note: Mapping[str, Any]) -> Rules:
    lists, patterns = (
        {name: _strings(own[key]) for name, own in note.items() if own[key]} for key in ("entries", "patterns")
    )
    return Rules(lists, patterns)


@dataclass
class PageNotes:
    """The last note of each name, in each file."""

    _types: dict[str, list[str]] = field(default_factory=dict)
    _renamed: dict[str, list[tuple[str, str | None]]] = field(default_factory=dict)
    _rules: dict[str, Rules] = field(default_factory=dict)

    def add(self, file: str, note: Any) -> None:
        try:
            check_version(note["version"])
            if "types" in note:
                self._types[file] = _strings(note["types"])
            if "renamed" in note:
                self._renamed[file] = [(old.strip(), new and new.strip()) for old, new in note["renamed"]]
            if "rules" in note:
                self._rules[file] = noted_rules(note["rules"])
                self._rules[file].check()
        except InputError:
            raise
        except (KeyError, TypeError, AttributeError, ValueError):
            raise not_as_written() from None

    def only(self, wanted: Iterable[str]) -> "PageNotes":
        """Without the names and rules of other types."""
        keys, rules = set(map(type_key, wanted)), self.rules
        for name in (name for name in rules.types if type_key(name) not in keys):
            rules = rules.relabelled(name, None)
        return PageNotes({"": [name for name in self.types if type_key(name) in keys]}, self._renamed, {"": rules})

    @property
    def types(self) -> list[str]:
        """Those that were named on the page."""
        return [name for names in self._types.values() for name in names]

    @property
    def renamed(self) -> list[tuple[str, str | None]]:
        """The served model's own types, each with its new name or None if it was dropped."""
        return [pair for pairs in self._renamed.values() for pair in pairs]

    @property
    def rules(self) -> Rules:
        rules = Rules()
        for more in self._rules.values():
            rules |= more
        return rules


def _strings(values: Any) -> list[str]:
    if not isinstance(values, list):
        raise TypeError
    return [value.strip() for value in values]
