"""Slips of the hand in labels: markup that just misses, and type names that are nearly the same."""

import re
from collections.abc import Collection, Iterator, Sequence

SLIPPED_MARKUP = "entities read as plain text because their brackets are not [text](type)"

_LONGEST_NAME = 100
_NAME = rf"([^\[\](){{}}]{{1,{_LONGEST_NAME}}}+)"
# As in `[Ada] (person)`, `[Ada]person)`, `[Ada][person]`, `(Ada)[person]` and `{Ada}(person)`.
_MISPLACED_TYPE = re.compile(rf"[\])}}] *+[\[({{]{_NAME}[\])}}]|\]{_NAME}\)")
_UNCLOSED = re.compile(r"\[[^\[\]]*+(?!\])")
_TYPE = re.compile(rf"(?<![)}}])\({_NAME}\)")
_WIDE_BRACKETS = str.maketrans("［「【］」】（）", "[[[]]]()")  # as a Japanese or Chinese keyboard types them
_ESCAPED_BRACKET = re.compile(r"\\[\[\]]")


def slipped_types(line: str, text: str) -> list[str]:
    """What would be types if the brackets were mended that are left in `text`, the parse of a marked-up `line`.

    Ordinary text has such brackets too, so only a name that is a type elsewhere shows a slip.
    """
    if _ESCAPED_BRACKET.search(line):  # its writer means the brackets as they stand
        return []
    text = text.translate(_WIDE_BRACKETS)
    names = [first or second for first, second in _MISPLACED_TYPE.findall(text)]
    names += [name for stretch in _UNCLOSED.findall(text) for name in _TYPE.findall(stretch)]
    return [name.strip() for name in names]


def spellings(label: str) -> list[str]:
    """Keys that two names share if they differ by case, separators, a plural ending or one slip of the hand."""
    plain = re.sub(r"[\s_./-]", "", label.casefold())
    keys = [re.sub(r"(?<=...)s$", "", re.sub(r"ies$", "y", plain)), plain]
    if 5 <= len(plain) <= _LONGEST_NAME:  # in short names, and in digits, one character is a real difference
        keys += [plain[:i] + plain[i + 1 :] for i, character in enumerate(plain) if character.isalpha()]
    elif len(plain) == 4 and plain.isalpha():  # but two letters that changed places are none
        keys += [plain[:i] + plain[i + 1] + plain[i] + plain[i + 2 :] for i in range(3)]
    return keys


def look_alikes(names: Collection[str], known: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each name that is not known, with a known one that it may be a slip for."""
    owners = {key: other for other in sorted(known) for key in spellings(other)}
    for name in names:
        if name not in known and (matches := [owners[key] for key in spellings(name) if key in owners]):
            yield name, matches[0]


def ask_about_look_alikes(names: Collection[str], known: Collection[str]) -> str:
    """Questions to append to a message, each with a space before it."""
    return "".join(f" Is {name!r} meant as {other!r}?" for name, other in look_alikes(names, known))


def describe_new_types(labelled: Sequence[str], described: Collection[str], known: Sequence[str]) -> Iterator[str]:
    """A warning for each type that is about to be declared, and may be a slip for another."""
    for name, other in dict([*look_alikes(labelled, known), *look_alikes(described, [*labelled, *known])]).items():
        yield (
            f"The new type {name!r} looks like {other!r}, and will compete with it. If that is a slip, merge the two "
            "with `rename_type`, or `fewner edit --rename`."
        )
