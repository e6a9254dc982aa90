"""Progress of long work, on standard error."""

import logging
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

_LINES = 5
_PART_SIZE = 64


def counted(total: int, description: str) -> Iterator[int]:
    """Count to `total` with a bar, or with a few log lines where nobody is watching."""
    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        yield from track(range(total), description, console=console, transient=True)
        return
    for index in range(total):
        yield index
        if (index + 1) * _LINES // total > index * _LINES // total:
            logger.info("%s: %d of %d", description, index + 1, total)


def in_parts(items: Sequence[Item], description: str) -> Iterator[Sequence[Item]]:
    """Consecutive parts of the items, counted as they are taken."""
    firsts = range(0, len(items), _PART_SIZE)
    for index in counted(len(firsts), description):
        yield items[firsts[index] : firsts[index] + _PART_SIZE]
