"""Time and peak memory of `fewner fit` on five short sentences, from the command's start to the saved folder."""

import tempfile
from pathlib import Path

from benchmarks.processes import run_fewner

SENTENCES = """\
[Ada Lovelace](person) was born in [London](city).
[Alan Turing](person) studied in [Cambridge](city).
The train from [Oslo](city) was late, said [Grace Hopper](person).
[Kurt Gödel](person) moved to [Princeton](city) in March.
We met [Emmy Noether](person) in [Göttingen](city).
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "five.txt").write_text(SENTENCES, encoding="utf-8")
        seconds, megabytes = run_fewner("fit", Path(folder, "five.txt"), "-o", Path(folder, "model"))
    print(f"{seconds:.0f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
