"""How long the first commands take, from their start to their end, beside the imports that they cannot avoid.

The encoders must be in the cache. The run fails if a target is missed.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.processes import run_fewner, run_python

SENTENCES = """\
[Ada Lovelace](person) was born in [London](city).
[Alan Turing](person) studied in [Cambridge](city).
The train from [Oslo](city) was late, said [Grace Hopper](person).
[Kurt Gödel](person) moved to [Princeton](city) in March.
We met [Emmy Noether](person) in [Göttingen](city).
"""
IMPORTS = "import torch, transformers.pipelines"
MOST_TO_IMPORTS, MOST_SECONDS_TO_PREDICT = 1.5, 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bases", nargs="+", default=["starter", "starter-small"])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    costs = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        (five := Path(name, "five.txt")).write_text(SENTENCES, encoding="utf-8")
        for repeat in range(1 + args.repeats):  # the first round fills the disk's cache, and makes the exports
            costs[IMPORTS].append(run_python("-c", IMPORTS))
            for index, base in enumerate(args.bases):
                model, export = Path(name, f"model-{index}-{repeat}"), Path(name, f"export-{index}")
                costs[f"fit from {base}"].append(run_fewner("fit", five, "--base", base, "-o", model))
                if not repeat:
                    run_fewner("export", model, "--int8", "-o", export)
                options = "--text", "Marie Curie moved to Paris.", "-o", Path(name, "found.jsonl")
                costs[f"predict with its int8 export, {base}"].append(run_fewner("predict", export, *options))
    from benchmarks.hardware import device_name  # only now, since a child's peak memory starts from this process's

    print(f"{device_name('cpu')}\n\n| | seconds | to the imports | peak MB |\n|---|--:|--:|--:|")
    medians, missed = {job: tuple(map(median, zip(*own[1:], strict=True))) for job, own in costs.items()}, []
    for job, (seconds, megabytes) in medians.items():
        ratio = seconds / medians[IMPORTS][0]
        print(f"| {job} | {seconds:.2f} | {ratio:.2f} | {megabytes:.0f} |")
        if seconds > MOST_SECONDS_TO_PREDICT if job.startswith("predict") else ratio > MOST_TO_IMPORTS:
            missed.append(job)
    if missed:
        sys.exit(f"Missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
