"""`fit` on a few sampled sentences, scored on test sets given as raw text.

`python -m benchmarks.few_shot` runs what its results file still lacks, and prints the table. With `--cache`, a run
without gradients reads no sentence twice, so that a change to the head is scored in seconds.
"""

import argparse
import json
import multiprocessing
import resource
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

import torch
import transformers

import hf_fewner
from benchmarks.domains import (
    CROSSNER,
    ENGLISH,
    LANGUAGES,
    SUITES,
    add_data_flag,
    at_most,
    f1_of,
    read_split,
    three_types,
)
from benchmarks.fine_tuning import ENCODER, FineTuned
from benchmarks.hardware import device_name
from benchmarks.processes import peak_megabytes
from benchmarks.remembering import remembering_in
from hf_fewner.labels.sampling import sample_shots
from hf_fewner.lineage import MULTILINGUAL_STARTER, SMALL_STARTER, STARTERS
from hf_fewner.recipes import fit
from hf_fewner.runtime.example import keep_types

WHOLE = -1  # as shots: all of the training set


class Method(NamedTuple):
    """`options` are the arguments to `fit`, or None for the baseline."""

    options: dict | None
    shots: tuple[int, ...] = (1, 5)
    domains: tuple[str, ...] = ENGLISH
    samples: int = 3
    three_types: bool = False
    always_steps: bool = False


METHODS = {
    "starter": Method({}, shots=(0, 1, 5, 20)),
    "starter, three types": Method({}, (5,), CROSSNER, three_types=True),
    "starter, whole set": Method({}, (WHOLE,), CROSSNER, samples=1),
    "starter, no gradients": Method({"steps": 0}, (20, WHOLE)),
    "starter, always gradients": Method({}, (1, 5, 20), always_steps=True),
    "starter, CRF": Method({"method": "crf"}, (5, WHOLE)),
    "small starter": Method({"base": SMALL_STARTER}, shots=(0, 1, 5)),
    "plain encoder": Method({"base": ENCODER}),
    "plain encoder, no gradients": Method({"base": ENCODER, "steps": 0}),
    "plain encoder, always gradients": Method({"base": ENCODER}, always_steps=True),
    "plain fine-tuning": Method(None),
    "multilingual starter": Method({"base": MULTILINGUAL_STARTER, "steps": 0}, (0, 1, 5), LANGUAGES),
    "multilingual starter, default fit": Method({}, (5,), LANGUAGES),
    "multilingual starter, in English": Method({"base": MULTILINGUAL_STARTER, "steps": 0}, (5,)),
    "Chinese encoder": Method({"base": "google-bert/bert-base-chinese", "steps": 0}, (5,), ("cluener", "address")),
    "multilingual encoder": Method({"base": STARTERS[MULTILINGUAL_STARTER].encoder, "steps": 0}, (1, 5), LANGUAGES),
}


class Run(NamedTuple):
    method: str
    shots: int
    domain: str
    seed: int


def planned_runs(names: list[str]) -> Iterator[Run]:
    for name in names:
        method = METHODS[name]
        for seed in range(method.samples):
            for shots in (shots for shots in method.shots if shots > 0 or not seed):
                domains = (domain for domain in method.domains if shots != WHOLE or domain in CROSSNER)
                yield from (Run(name, shots, domain, seed) for domain in domains)


def measure(run: Run, args: argparse.Namespace) -> dict:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1 if args.jobs > 1 else torch.get_num_threads())
    train = read_split(args.data, run.domain, "train")
    test = at_most(read_split(args.data, run.domain, args.split), args.limit)
    method = METHODS[run.method]
    if method.three_types:
        types = three_types(train, run.seed)
        train, test = keep_types(train, types), keep_types(test, types)
    support = train if run.shots == WHOLE else sample_shots(train, run.shots, seed=run.seed) if run.shots else []
    names = [] if run.shots else sorted({entity.label for example in train for entity in example.entities})
    # A CPU's own clock leaves out other work on the machine. On one thread of an idle machine, the two agree.
    clock = time.perf_counter if torch.cuda.is_available() else time.process_time
    with ExitStack() as stack:
        if method.always_steps:
            stack.enter_context(patch.object(fit, "steps_pay", lambda *_, **__: True))
        start = clock()
        if method.options is None:
            ner = FineTuned(support, seed=run.seed)
        else:
            ner = hf_fewner.fit(support, describe=names, seed=run.seed, **method.options)
        result = {"sentences": len(support), "seconds": round(clock() - start, 1)}
        # The process may have done earlier runs, so this is an upper bound.
        result["peak_mb"] = round(peak_megabytes(resource.getrusage(resource.RUSAGE_SELF)))
        if method.options is not None:
            result["steps"] = ner.config.fit_settings["steps"]
            if args.cache and not result["steps"]:
                encoder = Path(ner.config.fit_settings["base"]).name
                stack.enter_context(remembering_in(args.cache / f"{encoder}-{run.domain}.pt"))
        result["f1"] = round(f1_of(ner, test), 2)
    return {**run._asdict(), "split": args.split, "limit": args.limit, **result, "hardware": device_name()}


def print_table(results: list[dict]) -> None:
    cells, seconds = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for result in results:
        cells[result["method"], result["shots"]][result["domain"]].append(result["f1"])
        seconds[result["method"], result["shots"]].append(result["seconds"])
    measured = {result["domain"] for result in results} | SUITES.keys()
    columns = [name for suite, domains in SUITES.items() for name in (*domains, suite)]
    columns = [name for name in columns if name in measured]
    print("| method | shots | samples | " + " | ".join(columns) + " | seconds |\n|---|" + "--:|" * (len(columns) + 3))
    for method, shots in sorted(cells):
        scores = {domain: mean(values) for domain, values in cells[method, shots].items()}
        for suite, domains in SUITES.items():
            if scores.keys() >= set(domains):
                scores[suite] = mean(scores[domain] for domain in domains)
        samples = min(map(len, cells[method, shots].values()))
        row = [method, "all" if shots == WHOLE else shots, samples]
        row += [f"{scores[name]:.1f}" if name in scores else "" for name in columns]
        print("| " + " | ".join(map(str, row)) + f" | {mean(seconds[method, shots]):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("--results", type=Path, default=Path("runs/few_shot.jsonl"))
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=["starter"], help="none only prints")
    parser.add_argument("--domains", nargs="+", choices=ENGLISH + LANGUAGES, default=ENGLISH + LANGUAGES)
    parser.add_argument("--shots", nargs="+", type=int, default=[0, 1, 5, 20, WHOLE], help=f"{WHOLE} is a whole set")
    parser.add_argument("--samples", type=int, default=3, help="at most this many samples of shots")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--limit", type=int, help="score at most this many sentences of a domain")
    parser.add_argument("--cache", type=Path, help="a folder for the encoder's states, about 8 kB a word")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    args.results.parent.mkdir(parents=True, exist_ok=True)
    with args.results.open("a+") as stream:
        stream.seek(0)
        results = [row for row in map(json.loads, stream) if (row["split"], row["limit"]) == (args.split, args.limit)]
        done = {Run(*(result[field] for field in Run._fields)) for result in results}
        runs = [
            run
            for run in planned_runs(args.methods)
            if run not in done and run.domain in args.domains and run.shots in args.shots and run.seed < args.samples
        ]
        with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
            futures = [pool.submit(measure, run, args) for run in runs]
            for future in as_completed(futures):
                if future.exception():  # or the pool would go on with runs that nobody records
                    pool.shutdown(cancel_futures=True)
                results.append(future.result())
                print(json.dumps(results[-1]), file=stream, flush=True)
    print_table(results)


if __name__ == "__main__":
    main()
