"""The manual's pages, and the code in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
_PATTERNS = ("*.md", "[bdes]*/*.md", "benchmarks/results/*.md", "model_cards/starter*.md")
PAGES = sorted(str(page.relative_to(ROOT)) for pattern in _PATTERNS for page in ROOT.glob(pattern))

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page):
    """The language and the code of each block."""
    return _BLOCK.findall((ROOT / page).read_text(encoding="utf-8"))


def prose(page):
    return _BLOCK.sub("", (ROOT / page).read_text(encoding="utf-8"))


def commands(shell_code):
    """The arguments of each `fewner` command, also in a pipe or a loop."""
    lines = re.findall(r"(?:^|\|) *fewner (.*)", shell_code.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line.removesuffix("&"), comments=True) for line in lines]
