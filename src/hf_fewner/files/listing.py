"""Which files of a folder or an archive count. Both go by the same rules, so that packing a folder changes nothing."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

LEFT_OUT = "files left out for their names"

_ABOUT_THE_DATA = re.compile(r"readme([\W_].*)?|(licen[sc]e|(?-i:NOTICE))(\.\w+)?", re.IGNORECASE)


def is_hidden(path: PurePath) -> bool:
    """Whether a program made it for itself. `path` starts within the folder, and `~$` marks an open workbook."""
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts)


def is_about_the_data(path: PurePath) -> bool:
    return bool(_ABOUT_THE_DATA.fullmatch(path.name))


def walk(folder: Path, is_whole: Callable[[Path], bool] = lambda _: False) -> Iterator[Path]:
    """The files in and below a folder by name, but for hidden ones. A folder that `is_whole` stands for itself."""

    def within(folder: Path, above: set[Path]) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if is_hidden(PurePath(path.name)):
                continue
            if not path.is_dir() or is_whole(path):
                yield path
            elif (real := path.resolve()) not in above:  # a link may lead back up
                yield from within(path, above | {real})

    return within(folder, {folder.resolve()})
