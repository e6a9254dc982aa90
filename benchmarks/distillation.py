"""F1 of a teacher, of its student and of that student in int8, on two CrossNER domains, and the cost of distilling.

Each model is made by the command that a user would run. One that is already in `--models` is not made again.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import torch

import hf_fewner
from benchmarks.domains import CROSSNER, add_data_flag, at_most, f1_of, read_split
from benchmarks.hardware import device_name
from benchmarks.processes import peak_megabytes

MODELS = ("teacher", "student", "int8")


def make(folder: Path, *arguments: str | Path) -> dict:
    """Run the command that writes the folder, unless that was done before. Returns its cost and what it printed."""
    receipt = folder.with_suffix(".json")
    if not (folder.exists() and receipt.exists()):
        start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "hf_fewner", *arguments, "-o", folder]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        # The peak is that of all commands so far, so it is an upper bound.
        cost = {
            "seconds": round(time.perf_counter() - start),
            "cpu_seconds": round(seconds),
            "peak_mb": round(peak_megabytes(after)),
            "printed": printed,
        }
        receipt.write_text(json.dumps(cost | {"threads": torch.get_num_threads()}))
    return json.loads(receipt.read_text())


def measure(domain: str, args: argparse.Namespace) -> dict:
    train, dev, test = (args.data / "crossner" / domain / f"{split}.txt" for split in ("train", "dev", "test"))
    teacher, student, int8 = folders = [args.models / f"{domain}-{name}" for name in MODELS]
    options = [part for file in sorted(args.data.glob("wikipedia/*.jsonl.gz")) for part in ("--corpus", file)]
    options += ["--gold", train, "--exclude", dev, "--exclude", test, "--seed", str(args.seed)]
    options += ["--steps", str(args.steps)] if args.steps else []
    make(teacher, "fit", train, "--seed", str(args.seed))
    cost = make(student, "distill", teacher, *options)
    make(int8, "export", student, "--int8")

    examples = at_most(read_split(args.data, domain, args.split), args.limit)
    scores = {name: round(f1_of(hf_fewner.load(path), examples), 2) for name, path in zip(MODELS, folders, strict=True)}
    settings = json.loads((student / "config.json").read_text())["fit_settings"]
    return {
        "domain": domain,
        "split": args.split,
        "sentences": len(examples),
        **scores,
        **{name: settings[name] for name in ("seed", "steps", "model_labelled_sentences")},
        **cost,
        "hardware": device_name(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("--results", type=Path, default=Path("runs/distillation.jsonl"))
    parser.add_argument("--models", type=Path, default=Path("runs/distillation"), help="where the models are kept")
    parser.add_argument(
        "--domains", nargs="*", choices=CROSSNER, default=["music", "politics"], help="none only prints"
    )
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--limit", type=int, default=400, help="score at most this many sentences of a domain")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    for folder in (args.models, args.results.parent):
        folder.mkdir(parents=True, exist_ok=True)
    with args.results.open("a+") as stream:
        for domain in args.domains:
            print(json.dumps(measure(domain, args)), file=stream, flush=True)
        stream.seek(0)
        results = list(map(json.loads, stream))
    print("| domain | split | steps | teacher | student | in int8 | int8 less teacher | minutes |")
    print("|---|---|" + "--:|" * 6)
    for row in results:
        cells = [row["domain"], row["split"], row["steps"], *(f"{row[name]:.1f}" for name in MODELS)]
        cells += [f"{row['int8'] - row['teacher']:+.1f}", f"{row['seconds'] / 60:.1f}"]
        print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
