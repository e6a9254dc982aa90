"""Learns the default calibrations on the benchmarks' dev sets, for `recipes.py` and `runtime/tagger.py`.

python -m starter.calibrate starter
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np

import hf_fewner
from benchmarks.domains import ENGLISH, LANGUAGES, add_data_flag, at_most, read_split
from hf_fewner.evaluation.calibration import Outcomes, calibration_error, fit_calibration, judge
from hf_fewner.evaluation.held_out import try_out
from hf_fewner.labels.sampling import sample_shots
from hf_fewner.lineage import MULTILINGUAL_STARTER, SMALL_STARTER, STARTER
from hf_fewner.runtime.tagger import calibrate

_SHOTS = {"calibration": 0, "REGRESSION_CALIBRATION": 5}
_DOMAINS = {STARTER: ENGLISH, SMALL_STARTER: ENGLISH, MULTILINGUAL_STARTER: LANGUAGES}
_DEV_SENTENCES = 100


def outcomes_of(base: str, setting: str, domain: str, data: Path, folder: Path) -> Outcomes:
    """Those of one fit on dev. They are kept in `folder`, so that a run can resume."""
    file = folder / f"{base}-{setting}-{domain}.json"
    if not file.exists():
        train, shots = read_split(data, domain, "train"), _SHOTS[setting]
        names = [] if shots else sorted({entity.label for example in train for entity in example.entities})
        ner = hf_fewner.fit(sample_shots(train, shots) if shots else [], describe=names, base=base, steps=0)
        dev = at_most(read_split(data, domain, "dev"), _DEV_SENTENCES)
        file.write_text(json.dumps([part.tolist() for part in judge(dev, (item.found for item in try_out(ner, dev)))]))
    return Outcomes(*np.array(json.loads(file.read_text())))


def fitted(parts: list[Outcomes]) -> list[float]:
    return fit_calibration(Outcomes(*np.concatenate(parts, axis=1)), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_flag(parser)
    parser.add_argument("name", choices=_DOMAINS)
    parser.add_argument("--settings", nargs="+", choices=_SHOTS, default=list(_SHOTS))
    parser.add_argument("--folder", type=Path, default=Path("runs/calibrate"), help="for each fit's outcomes")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", hf_fewner.InputWarning)
    for setting in args.settings:
        outcomes = {name: outcomes_of(args.name, setting, name, args.data, args.folder) for name in _DOMAINS[args.name]}
        outcomes = {domain: own for domain, own in outcomes.items() if len(own.scores)}
        print(f'\n"{setting}": {[round(value, 2) for value in fitted(list(outcomes.values()))]}\n')
        print("| domain | predictions | its own calibration | error, raw | with the other domains' calibration |")
        print("|---|--:|--:|--:|--:|")
        for domain, own in outcomes.items():
            others = fitted([part for name, part in outcomes.items() if name != domain])
            errors = (calibration_error(own._replace(scores=calibrate(own.scores, how))) for how in (None, others))
            print(f"| {domain} | {len(own.scores)} | {fitted([own])} | {' | '.join(f'{e:.3f}' for e in errors)} |")


if __name__ == "__main__":
    main()
