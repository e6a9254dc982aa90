"""`fit` on a few sampled sentences, scored on test sets given as raw text.

`python -m benchmarks.few_shot` runs what its results file still lacks, and prints the table.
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

import torch
import transformers

import hf_fewner
from benchmarks.domains import (
    CHINESE,
    CROSSNER,
    ENGLISH,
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
from benchmarks.remembering import remembering, remembering_lower_layers
from hf_fewner.data.languages import CHINESE_ENCODER, MULTILINGUAL_ENCODER
from hf_fewner.data.sampling import sample_shots
from hf_fewner.modeling.example import keep_types


class Method(NamedTuple):
    """`options` are the arguments to `fit`, or None for the baseline."""

    options: dict | None
    shots: tuple[int, ...] = (1, 5)
    domains: tuple[str, ...] = ENGLISH
    samples: int = 3
    three_types: bool = False


METHODS = {
    "starter": Method({}, shots=(1, 5, 20)),
    "starter, no gradients": Method({"steps": 0}, shots=(0, 1, 5)),
    "starter, no gradients, three types": Method({"steps": 0}, (5,), CROSSNER, three_types=True),
    "plain encoder": Method({"base": ENCODER}),
    "plain fine-tuning": Method(None),
    "Chinese encoder": Method({"base": CHINESE_ENCODER}, domains=CHINESE),
    "multilingual encoder": Method({"base": MULTILINGUAL_ENCODER}, domains=CHINESE),
}

# Without gradients every run has the same encoder, so a process encodes each test sentence once.
_STARTER_STATES: dict[bytes, torch.Tensor] = {}
_LOWER_STATES: dict[bytes, torch.Tensor] = {}  # with gradients, that holds for the lower layers


class Run(NamedTuple):
    method: str
    shots: int
    domain: str
    seed: int


def planned_runs(names: list[str]) -> Iterator[Run]:
    for name in names:
        method = METHODS[name]
        for seed in range(method.samples):
            for shots in (shots for shots in method.shots if shots or not seed):
                yield from (Run(name, shots, domain, seed) for domain in method.domains)


def measure(run: Run, data: Path, split: str, limit: int | None, threads: int | None) -> dict:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    warnings.simplefilter("ignore")
    torch.set_num_threads(threads or torch.get_num_threads())
    train, test = read_split(data, run.domain, "train"), at_most(read_split(data, run.domain, split), limit)
    method = METHODS[run.method]
    if method.three_types:
        types = three_types(train, run.seed)
        train, test = keep_types(train, types), keep_types(test, types)
    support = sample_shots(train, run.shots, seed=run.seed) if run.shots else []
    names = [] if run.shots else sorted({entity.label for example in train for entity in example.entities})
    # A CPU's own clock leaves out other work on the machine. On one thread of an idle machine, the two agree.
    clock = time.perf_counter if torch.cuda.is_available() else time.process_time
    start = clock()
    if method.options is None:
        ner = FineTuned(support, seed=run.seed)
    else:
        ner = hf_fewner.fit(support, describe=names, seed=run.seed, **method.options)
    seconds = clock() - start
    # The process may have done earlier runs, so this is an upper bound.
    megabytes = peak_megabytes(resource.getrusage(resource.RUSAGE_SELF))
    with ExitStack() as stack:
        if method.options == {"steps": 0}:
            stack.enter_context(remembering(ner.model, _STARTER_STATES))
        elif method.options == {}:
            stack.enter_context(remembering_lower_layers(ner, [example.text for example in test], _LOWER_STATES))
        f1 = f1_of(ner, test)
    result = {"f1": round(f1, 2), "sentences": len(support), "seconds": round(seconds, 1)}
    if method.options is not None:
        result["steps"] = ner.model.config.fit_settings["steps"]
    return {
        **run._asdict(),
        "split": split,
        "limit": limit,
        **result,
        "peak_mb": round(megabytes),
        "hardware": device_name(),
    }


def print_table(results: list[dict]) -> None:
    cells, seconds = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for result in results:
        cells[result["method"], result["shots"]][result["domain"]].append(result["f1"])
        seconds[result["method"], result["shots"]].append(result["seconds"])
    measured = {result["domain"] for result in results} | SUITES.keys()
    columns = [name for suite, domains in SUITES.items() for name in (*domains, suite)]
    columns = [name for name in (*columns, *CHINESE) if name in measured]
    print("| method | shots | samples | " + " | ".join(columns) + " | seconds |\n|---|" + "--:|" * (len(columns) + 3))
    for method, shots in sorted(cells, key=lambda row: (list(METHODS).index(row[0]), row[1])):
        scores = {domain: mean(values) for domain, values in cells[method, shots].items()}
        for suite, domains in SUITES.items():
            if scores.keys() >= set(domains):
                scores[suite] = mean(scores[domain] for domain in domains)
        samples = min(map(len, cells[method, shots].values()))
        row = [method, shots, samples, *(f"{scores[name]:.1f}" if name in scores else "" for name in columns)]
        print("| " + " | ".join(map(str, row)) + f" | {mean(seconds[method, shots]):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("--results", type=Path, default=Path("runs/few_shot.jsonl"))
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS), help="none only prints")
    parser.add_argument("--domains", nargs="+", choices=ENGLISH + CHINESE, default=ENGLISH + CHINESE)
    parser.add_argument("--shots", nargs="+", type=int, default=[0, 1, 5, 20])
    parser.add_argument("--samples", type=int, default=3, help="at most this many samples of shots")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--limit", type=int, help="score at most this many sentences of a domain")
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
        shared = (args.data, args.split, args.limit, 1 if args.jobs > 1 else None)
        with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
            futures = [pool.submit(measure, run, *shared) for run in runs]
            for future in as_completed(futures):
                if future.exception():  # or the pool would go on with runs that nobody records
                    pool.shutdown(cancel_futures=True)
                results.append(future.result())
                print(json.dumps(results[-1]), file=stream, flush=True)
    print_table(results)


if __name__ == "__main__":
    main()
