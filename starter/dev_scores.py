"""F1 on the benchmarks' dev sets, without gradients: of a run's snapshots, or of the starter under other settings.

python -m starter.dev_scores runs/starter/step-300 runs/starter/step-600
python -m starter.dev_scores --ablations
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from transformers import AutoTokenizer

from benchmarks.domains import CROSSNER, ENGLISH, FIELDS, add_data_flag, at_most, f1_of, read_split, three_types
from benchmarks.remembering import remembering
from hf_fewner.data.sampling import sample_shots
from hf_fewner.hub.starter import STARTER_ENCODER, STARTER_FOLDER, load_starter
from hf_fewner.modeling.example import Example, keep_types
from hf_fewner.modeling.pipeline_ner import FewShotNERPipeline
from starter.settings import PREDICTING

_OUT_OF_REACH = 9.0  # a margin that no cosine can make up
_NO_MEMORY = {"memory_margin": _OUT_OF_REACH}
_MEANINGLESS = "types named `T0`, `T1`"
_ABLATIONS = {
    "the starter": {},
    "names not read": {"description_weight": 0.0},
    _MEANINGLESS: {},
    "prototypes do not sway spans": {"span_affinity": 0.0},
    "the memory rejects nothing": _NO_MEMORY,
}


class Column(NamedTuple):
    domains: tuple[str, ...]
    shots: int
    three_types: bool = False


_COLUMNS = {
    **{f"CrossNER {shots}": Column(CROSSNER, shots) for shots in (0, 1, 5)},
    "three types 5": Column(CROSSNER, 5, three_types=True),
    **{f"fields {shots}": Column(FIELDS, shots) for shots in (0, 5)},
}


def _numbered(examples: list[Example], types: list[str]) -> list[Example]:
    def renamed(example: Example) -> Example:
        entities = (entity._replace(label=f"T{types.index(entity.label)}") for entity in example.entities)
        return replace(example, entities=tuple(entities))

    return list(map(renamed, keep_types(examples, types)))


def score(ner: FewShotNERPipeline, column: Column, args: argparse.Namespace, *, numbered: bool) -> str:
    """The mean over the column's domains and samples of shots, or nothing if the model could know no type."""
    if not column.shots and (numbered or not ner.model.config.description_weight):
        return ""
    scores = []
    for domain in (domain for domain in column.domains if domain in args.domains):
        for seed in range(args.samples if column.shots else 1):
            train = read_split(args.data, domain, "train")
            types = sorted({entity.label for example in train for entity in example.entities})
            types = three_types(train, seed) if column.three_types else types
            support = sample_shots(keep_types(train, types), column.shots, seed=seed) if column.shots else []
            dev = keep_types(at_most(read_split(args.data, domain, "dev"), args.limit), types)
            if numbered:
                support, dev = _numbered(support, types), _numbered(dev, types)
            ner.model.forget()
            ner.add_examples(support, describe=None if support else types)
            scores.append(f1_of(ner, dev))
    return f"{mean(scores):.1f}" if scores else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_flag(parser)
    parser.add_argument("snapshots", nargs="*", type=Path, default=[STARTER_FOLDER])
    parser.add_argument("--ablations", action="store_true", help="without it, the memory takes no part")
    parser.add_argument("--domains", nargs="+", choices=ENGLISH, default=ENGLISH)
    parser.add_argument("--limit", type=int, default=100, help="dev sentences a domain")
    parser.add_argument("--samples", type=int, default=2, help="of shots")
    args = parser.parse_args()
    print("| | " + " | ".join(_COLUMNS) + " |\n|---|" + "--:|" * len(_COLUMNS))
    for folder in args.snapshots:
        model = load_starter(folder)
        ner = FewShotNERPipeline(model, AutoTokenizer.from_pretrained(STARTER_ENCODER))
        # A snapshot's memory holds training's stale vectors.
        rows = _ABLATIONS if args.ablations else {f"{folder.parent.name}/{folder.name}": _NO_MEMORY}
        defaults = {name: getattr(model.config, name) for settings in rows.values() for name in settings} | PREDICTING
        with remembering():
            for name, settings in rows.items():
                model.config.update(defaults | settings)
                cells = (score(ner, column, args, numbered=name == _MEANINGLESS) for column in _COLUMNS.values())
                print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
