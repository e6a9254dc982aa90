"""A table in Markdown, from whatever results there are so far."""

import statistics
from collections.abc import Collection, Sequence
from pathlib import Path

from hf_fewner.evaluation.episode_results import EpisodeScores, Result, read_results, standard_error

from .manner_paper import NAMES, PAPER

LEGEND = (
    "F1 is the mean over seeds and episodes, with its standard error over episodes. SD is the deviation over seeds.\n"
    "The difference from MANNER is paired on the same seeds and episodes, with its standard error.\n"
    "The paper's figure has its deviation over five seeds."
)
_COLUMNS = ("Cell", "Method", "F1", "SD", "Pooled F1", "Minus MANNER", "Episodes", "Seeds", "Paper")

# By seed, then by the episode's index and digest.
Runs = dict[int, dict[tuple[int, str], Result]]


def read_runs(output: Path, cell: str, method: str, seeds: Collection[int] | None = None) -> Runs:
    """The results of these seeds, by default of all that have any."""
    runs = {}
    for path in sorted((output / cell).glob(f"{method}-seed*.jsonl")):
        settings, results = read_results(path)
        if settings and results and (seeds is None or settings["seed"] in seeds):
            runs[settings["seed"]] = {(result.episode, result.digest): result for result in results.values()}
    return runs


def format_table(
    output: Path, cells: Sequence[str], methods: Sequence[str], seeds: Collection[int] | None = None
) -> str:
    """A row for each cell and method that has results or a figure in the paper."""
    rows: list[Sequence[str]] = [_COLUMNS]
    for cell in cells:
        manner = read_runs(output, cell, "manner", seeds)
        for method in methods:
            runs = read_runs(output, cell, method, seeds)
            paper = "{:.2f} ± {:.2f}".format(*PAPER[cell][method]) if method in PAPER[cell] else ""
            if runs or paper:
                rows.append((cell, NAMES[method], *_figures(runs, {} if method == "manner" else manner), paper))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def _figures(runs: Runs, manner: Runs) -> list[str]:
    episodes = _shared_episodes(list(runs.values()))
    if not episodes:
        return [""] * 6
    by_seed = [EpisodeScores(tuple(results[key].scores for key in episodes)) for results in runs.values()]
    by_episode = [statistics.fmean(results[key].scores.f1 for results in runs.values()) for key in episodes]
    seeds = runs.keys() & manner.keys()
    differences = [
        statistics.fmean(runs[seed][key].scores.f1 - manner[seed][key].scores.f1 for seed in seeds)
        for key in _shared_episodes([side[seed] for side in (runs, manner) for seed in seeds])
    ]
    fewer = f" (on {len(differences)})" if len(differences) < len(episodes) else ""
    return [
        _mean(by_episode),
        f"{100 * statistics.stdev(scores.f1 for scores in by_seed):.2f}" if len(by_seed) > 1 else "",
        f"{100 * statistics.fmean(scores.pooled_f1 for scores in by_seed):.2f}",
        _mean(differences, sign="+") + fewer if differences else "",
        str(len(episodes)),
        str(len(runs)),
    ]


def _shared_episodes(runs: Sequence[dict[tuple[int, str], Result]]) -> list[tuple[int, str]]:
    return sorted(set.intersection(*map(set, runs))) if runs else []


def _mean(values: Sequence[float], sign: str = "") -> str:
    error = standard_error(values)
    return f"{100 * statistics.fmean(values):{sign}.2f}" + ("" if error is None else f" ± {100 * error:.2f}")
