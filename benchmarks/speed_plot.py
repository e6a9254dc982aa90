"""F1 against speed, from what `benchmarks.speed` wrote: `python -m benchmarks.speed_plot runs/speed/cpu.json`."""

import argparse
import json
from pathlib import Path

from benchmarks.plotting import panels_saved_to
from benchmarks.speed import BEST, INT8, OURS, SMALL, SMALL_INT8, SPACY, STOCK, STUDENT

_OURS, _PEER = "#1f6fb2", "#777777"
# The label of each point, its colour, and how many points the label lies above it.
_POINTS = {
    STOCK: ("stock pipeline,\nfine-tuned", _PEER, -24),
    BEST: ("sorted batches,\nbf16", _PEER, -24),
    SPACY: (SPACY, _PEER, 7),
    OURS: (OURS, _OURS, -14),
    INT8: ("in int8", _OURS, 7),
    SMALL: (SMALL, _OURS, -14),
    SMALL_INT8: ("in int8", _OURS, 7),
    STUDENT: ("distilled student,\nin int8", _OURS, 16),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/speed.svg"))
    args = parser.parse_args()
    rows = json.loads(args.results.read_bytes())["sentences"]
    places = {name: (rows[STOCK]["seconds"] / row["seconds"], row["f1"]) for name, row in rows.items()}
    with panels_saved_to(args.output, 1, (6.4, 3.3)) as (panel,):
        for pair in ((STOCK, BEST), (OURS, INT8), (SMALL, SMALL_INT8)):
            panel.plot(*zip(*map(places.get, pair), strict=True), color=_POINTS[pair[0]][1], linewidth=0.8)
        for name, (label, colour, rise) in _POINTS.items():
            if name in places:
                panel.plot(*places[name], "o", color=colour)
                panel.annotate(label, places[name], (0, rise), textcoords="offset points", ha="center", color=colour)
        panel.set(
            xscale="log", xlabel="speed on a CPU, as a multiple of the stock pipeline", ylabel="F1 from five shots"
        )
        panel.margins(0.12, 0.2)
        ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100) if tick < panel.get_xlim()[1]]
        panel.set_xticks(ticks, list(map(str, ticks)))
        panel.minorticks_off()


if __name__ == "__main__":
    main()
