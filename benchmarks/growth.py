"""Time and memory at ten times the usual number of types, examples and rules: `python -m benchmarks.growth`.

Each job runs in a process of its own, with the small starter, whose encoder hides the least of the other work. The
texts are Restaurant's. The run fails if ten times as many cost over twelve times as much. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import random
import resource
import sys
import time
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import hf_fewner
from benchmarks.domains import add_data_flag, read_split
from benchmarks.processes import peak_megabytes
from hf_fewner.lineage import SMALL_STARTER
from hf_fewner.runtime.example import Example

MOST_RATIO = 12
_TAGGED, _CORRECTIONS = 1000, 10


class Job(NamedTuple):
    types: int = 20
    examples: int = 500
    entries: int = 10_000
    patterns: int = 20


class Cost(NamedTuple):
    """Seconds, and the megabytes by which the process grew once its base was loaded."""

    fit: float
    tagging: float
    correction: float
    memory: float


def with_types(examples: list[Example], count: int) -> list[Example]:
    """Each entity gets one of so many types, by its own type and its words."""

    def retyped(text: str, start: int, end: int, label: str) -> str:
        return f"kind {zlib.crc32(f'{label} {text[start:end]}'.encode()) % count}"

    return [
        replace(one, entities=tuple(entity._replace(label=retyped(one.text, *entity)) for entity in one.entities))
        for one in examples
    ]


def cost_of(job: Job, data: Path) -> Cost:
    warnings.simplefilter("ignore")
    train = list({one.text: one for one in with_types(read_split(data, "restaurant", "train"), job.types)}.values())
    texts = [example.text for example in read_split(data, "restaurant", "test")[:_TAGGED]]
    rng, words = random.Random(0), " ".join(texts).split()
    entries = [" ".join(rng.choices(words, k=rng.randint(2, 4))) for _ in range(job.entries)]
    patterns = [rf"{rng.choice(words)} \d{{{1 + index % 4}}}" for index in range(job.patterns)]
    types = [f"kind {index}" for index in range(job.types)]
    hf_fewner.fit(describe="person", base=SMALL_STARTER)(texts[0])  # imports, which are the same for every job
    before, times = peak_megabytes(resource.getrusage(resource.RUSAGE_SELF)), [time.perf_counter()]
    rules = {"lists": {"name": entries}, "patterns": {"code": patterns}}
    ner = hf_fewner.fit(train[: job.examples], describe=types, base=SMALL_STARTER, steps=0, **rules)
    times.append(time.perf_counter())
    ner(texts)
    times.append(time.perf_counter())
    for example in train[-_CORRECTIONS:]:
        ner.add_examples([example])
    memory = peak_megabytes(resource.getrusage(resource.RUSAGE_SELF)) - before
    return Cost(times[1] - times[0], times[2] - times[1], (time.perf_counter() - times[2]) / _CORRECTIONS, memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_flag(parser)
    data, usual, missed = parser.parse_args().data, Job(), []
    grown = {"types": ["types"], "examples": ["examples"], "rules": ["entries", "patterns"]}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        base = pool.submit(cost_of, usual, data).result()
        print(f"| | {' | '.join(Cost._fields)} |\n|---|--:|--:|--:|--:|")
        print(f"| {usual} | {base.fit:.1f} s | {base.tagging:.2f} s | {base.correction:.3f} s | {base.memory:.0f} MB |")
        for name, fields in grown.items():
            job = usual._replace(**{field: 10 * getattr(usual, field) for field in fields})
            ratios = [
                large / small for large, small in zip(pool.submit(cost_of, job, data).result(), base, strict=True)
            ]
            print(f"| ten times the {name} | {' | '.join(f'{ratio:.1f}' for ratio in ratios)} |", flush=True)
            missed += [name] * (max(ratios) > MOST_RATIO)
    if missed:
        sys.exit(f"Missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
