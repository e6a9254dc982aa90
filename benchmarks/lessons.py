"""What the learner does with five shots of each domain, given in other ways than at once and fully labelled.

`python -m benchmarks.lessons` writes the results and prints the table. No gradient step is taken.
"""

import argparse
import json
import random
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import mean

import hf_fewner
from benchmarks.domains import ENGLISH, SUITES, add_data_flag, at_most, f1_of, read_split
from benchmarks.remembering import remembering
from hf_fewner.labels.sampling import sample_shots
from hf_fewner.runtime.example import Entity, Example, keep_types, without_overlaps

_SHOTS, _SENTENCES_A_DOCUMENT = 5, 10


def measure(ner, train: list[Example], test: list[Example], seed: int) -> dict[str, float]:
    generator = random.Random(seed)
    shots = sample_shots(train, _SHOTS, seed=seed)
    generator.shuffle(shots)
    half, types = (len(shots) + 1) // 2, sorted({entity.label for example in shots for entity in example.entities})

    def after(*calls: list[Example], loads: bool = False):
        ner.model.forget()
        for examples in calls:
            if loads:  # a save and a load keep the buffers, and drop just this
                ner.model.knowledge = None
            ner.add_examples(examples)
        return ner

    flat = [replace(example, entities=without_overlaps(example.entities)) for example in shots]
    result = {"all at once": f1_of(after(shots), test), "the texts just taught": f1_of(ner, flat)}
    result["in documents of ten sentences"] = f1_of(ner, _documents(test))
    before, slip = ner([example.text for example in test]), Example(test[0].text)
    ner.add_examples([slip])
    ner.learner.withdraw([slip])
    result["largest change after a withdrawal"] = _largest_change(before, ner([example.text for example in test]))
    result["half after a save and load"] = f1_of(after(shots[:half], shots[half:], loads=True), test)

    halved = [replace(one, entities=tuple(e for e in one.entities if generator.random() < 0.5)) for one in shots]
    result["half the labels, as complete"] = f1_of(after(halved), test)
    result["half the labels, as partial"] = f1_of(after([replace(one, partial=True) for one in halved]), test)
    if len(types) < 2:
        return result
    scopes = [tuple(types[index % 2 :: 2]) for index in range(len(shots))]
    scoped = [keep_types([example], scope)[0] for example, scope in zip(shots, scopes, strict=True)]
    result["half the types, as complete"] = f1_of(after(scoped), test)
    scoped = [replace(example, annotated_types=scope) for example, scope in zip(scoped, scopes, strict=True)]
    result["half the types, with annotated_types"] = f1_of(after(scoped), test)

    # The new type is one of the five most frequent. Its shots are other texts, labelled for every type.
    counts = Counter(entity.label for example in train for entity in example.entities)
    new = generator.choice(sorted(name for name, _ in counts.most_common(5)))
    old = [name for name in types if name != new]
    unused = {example.text: example for example in train if example not in shots}
    more = [unused[one.text] for one in sample_shots(keep_types(unused.values(), [new]), _SHOTS, seed=seed)]
    of_old = [replace(example, annotated_types=tuple(old)) for example in keep_types(test, old)]
    result["old types before a new one"] = f1_of(after(keep_types(shots, old)), of_old)
    result["old types after it"] = f1_of(after(keep_types(shots, old), more), of_old)
    result["old types after it, in a loaded model"] = f1_of(after(keep_types(shots, old), more, loads=True), of_old)
    return result


def _documents(examples: list[Example]) -> list[Example]:
    documents = []
    for first in range(0, len(examples), _SENTENCES_A_DOCUMENT):
        text, entities = "", []
        for example in examples[first : first + _SENTENCES_A_DOCUMENT]:
            entities += [Entity(start + len(text), end + len(text), label) for start, end, label in example.entities]
            text += example.text + (" " if example.text[-1] in ".!?" else "\n\n")
        documents.append(Example(text, tuple(entities)))
    return documents


def _largest_change(before: list, after: list) -> float:
    """Of a score. An entity that comes or goes counts as 1."""
    one, other = (
        {(index, e["start"], e["end"], e["entity_group"]): e["score"] for index, own in enumerate(side) for e in own}
        for side in (before, after)
    )
    return max((abs(one[key] - other[key]) for key in one), default=0.0) if one.keys() == other.keys() else 1.0


def print_table(results: list[dict]) -> None:
    suites = {name: domains for name, domains in SUITES.items() if set(domains) <= set(ENGLISH)}
    print(f"| | {' | '.join(suites)} |\n|---|" + "--:|" * len(suites))
    for name in dict.fromkeys(name for row in results for name in row["scores"]):
        columns = (
            [row["scores"][name] for row in results if row["domain"] in domains and name in row["scores"]]
            for domains in suites.values()
        )
        cells = (f"{max(own, default=0):.0e}" if "change" in name else f"{mean(own or [0]):.1f}" for own in columns)
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--limit", type=int, default=400, help="sentences a domain")
    parser.add_argument("--samples", type=int, default=3, help="of shots")
    parser.add_argument("--results", type=Path, default=Path("runs/lessons.jsonl"))
    args = parser.parse_args()
    args.results.parent.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", hf_fewner.InputWarning)
    ner, results = hf_fewner.fit(describe="person"), []  # the starter, whose types each run clears
    for domain in ENGLISH:
        train, test = (
            read_split(args.data, domain, "train"),
            at_most(read_split(args.data, domain, args.split), args.limit),
        )
        with remembering():
            for seed in range(args.samples):
                run = {"domain": domain, "seed": seed, "split": args.split, "limit": args.limit}
                results.append(run | {"scores": measure(ner, train, test, seed)})
    args.results.write_text("".join(json.dumps(row) + "\n" for row in results))
    print_table(results)


if __name__ == "__main__":
    main()
