"""F1 without gradients on dev data, of snapshots or of a shipped starter, and under other settings.

python -m starter.dev_scores starter runs/starter/step-500 runs/starter/step-1000
python -m starter.dev_scores starter --set neutral_similarity=0.3,0.4,0.5

"held out" are sources that no starter is trained on. The other columns are the benchmarks' dev sets.
"""

import argparse
import json
import warnings
from functools import cache
from pathlib import Path
from statistics import mean

from benchmarks.domains import CROSSNER, FIELDS, LANGUAGES, add_data_flag, at_most, f1_of, read_split
from benchmarks.remembering import remembering
from hf_fewner.formats.reader import read_examples
from hf_fewner.hub.load import open_starter
from hf_fewner.labels.sampling import sample_shots
from hf_fewner.lineage import MULTILINGUAL_STARTER, SMALL_STARTER, STARTER
from hf_fewner.models.pipeline import FewShotNERPipeline
from hf_fewner.runtime.example import Example
from starter.recipes import HELD_OUT_FIELDS, HELD_OUT_LANGUAGES

_ENGLISH = {"held out": HELD_OUT_FIELDS, "fields": FIELDS, "CrossNER": CROSSNER}
_SUITES = {
    STARTER: _ENGLISH,
    SMALL_STARTER: _ENGLISH,
    MULTILINGUAL_STARTER: {"held out": HELD_OUT_LANGUAGES, "languages": LANGUAGES},
}


@cache
def read_part(data: Path, domain: str, split: str) -> list[Example]:
    for collection, held_out in (("fields", HELD_OUT_FIELDS), ("languages", HELD_OUT_LANGUAGES)):
        if domain in held_out:
            return list(read_examples(data / collection / "train" / domain / f"{split}.jsonl.gz"))
    return read_split(data, domain, split)


def score(ner: FewShotNERPipeline, domain: str, shots: int, args: argparse.Namespace) -> float:
    """The mean over samples of shots."""
    train, dev = read_part(args.data, domain, "train"), at_most(read_part(args.data, domain, "dev"), args.limit)
    names = sorted({entity.label for example in train for entity in example.entities})
    scores = []
    for seed in range(args.samples if shots else 1):
        ner.model.forget()
        ner.add_examples(sample_shots(train, shots, seed=seed) if shots else [], describe=None if shots else names)
        scores.append(f1_of(ner, dev))
    return mean(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_flag(parser)
    parser.add_argument("name", choices=_SUITES)
    parser.add_argument("snapshots", nargs="*", type=Path, default=[None])
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=A,B", help="a row for each value of a setting")
    parser.add_argument("--shots", nargs="+", type=int, default=[0, 1, 5])
    parser.add_argument("--limit", type=int, default=100, help="dev texts a set")
    parser.add_argument("--samples", type=int, default=2, help="of shots")
    parser.add_argument("--by-set", action="store_true", help="print each set's score after its suite's mean")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    columns = [(suite, shots) for suite in _SUITES[args.name] for shots in args.shots]
    settings = (item.split("=") for item in args.set)
    rows = [{name: json.loads(value)} for name, values in settings for value in values.split(",")] or [{}]
    print("| | " + " | ".join(f"{suite} {shots}" for suite, shots in columns) + " |\n|---|" + "--:|" * len(columns))
    for folder in args.snapshots:
        ner = FewShotNERPipeline(*open_starter(args.name, folder), dtype="auto")
        defaults = {name: getattr(ner.config, name) for row in rows for name in row}
        with remembering():
            for row in rows:
                ner.config.update(defaults | row)
                cells = []
                for suite, shots in columns:
                    scores = [score(ner, domain, shots, args) for domain in _SUITES[args.name][suite]]
                    cells.append(f"{mean(scores):.1f}" + args.by_set * f" ({' '.join(f'{x:.0f}' for x in scores)})")
                print(f"| {folder or args.name} {row or ''} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
