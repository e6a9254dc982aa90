"""What `starter` makes of each word of many texts, in shards, for `starter.distil` to learn.

python -m starter.teacher -o runs/teacher

It may run beside `starter.distil`, which makes any shard that is missing.
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

import hf_fewner
from benchmarks.domains import add_data_flag
from hf_fewner.lineage import STARTER
from hf_fewner.onnx.export import export_model
from hf_fewner.runtime.example import Example
from hf_fewner.runtime.passages import type_wording
from hf_fewner.training.settings import lower_cased
from starter.links import linked_sentences, read_paragraphs
from starter.prepare import Pools, prepared
from starter.recipes import RECIPES, pool_weights
from starter.sources import BenchmarkText
from starter.wordings import groups, wording

SHARDS = 110
_TEXTS_A_SHARD = 2000
_WIKIPEDIA_SENTENCES = 75_000
_MOST_OF_A_SET = {"names": 35_000, "links": 20_000}
_MOST_OF_A_FIELD = 4000
_LOWER_CASE = 0.06
_NAMES_A_SHARD = 250


class Shard(NamedTuple):
    """Texts, the `[texts]` numbers of their words, those words' `[words]` starts, and `[words, width]` outputs."""

    texts: list[str]
    counts: np.ndarray
    starts: np.ndarray
    outputs: np.ndarray


class Teacher:
    """The starter in int8, which reads twice as fast. All that it makes is kept in `folder`."""

    def __init__(self, folder: Path, data: Path, prepared_texts: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        with FileLock(folder / "lock"):
            if not (folder / "export").exists():
                export_model(STARTER, folder / "export", int8=True)
            if not (folder / "texts.json").exists():
                shards = _shard_texts(data, prepared(data, prepared_texts))
                (folder / "texts.json").write_text(json.dumps(shards), encoding="utf-8")
        self._texts = json.loads((folder / "texts.json").read_bytes())
        self._tagger = hf_fewner.load(folder / "export")

    def shard(self, index: int) -> Shard:
        file, texts = self._folder / f"{index}.npz", self._texts[index]
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                read = self._tagger.windower(texts)
                outputs = self._tagger.read_states([one for text in read for one in text.windows], all_views=False)
                counts, starts = [len(text.words) for text in read], np.concatenate([text.words[:, 0] for text in read])
                np.savez(part := file.with_suffix(".part.npz"), counts, starts, outputs.astype(np.float16))
                part.rename(file)
        with np.load(file) as arrays:
            return Shard(texts, *arrays.values())


def _shard_texts(data: Path, collections: dict[str, Pools]) -> list[list[str]]:
    """Sentences of Wikipedia and of the sources that the starter is trained on, with some types' names in each."""
    rng, benchmark = random.Random(0), BenchmarkText(data)
    sentences = (text for text, _ in linked_sentences(data, read_paragraphs(data))[0][:_WIKIPEDIA_SENTENCES])
    texts, names = [text for text in sentences if not benchmark.overlaps(text)], set()
    trained_on = pool_weights(collections, RECIPES[STARTER].shares)
    for collection, pools in collections.items():
        for pool in filter(trained_on.__contains__, pools):
            most = _MOST_OF_A_SET.get(collection, _MOST_OF_A_FIELD)
            texts += [example.text for example in rng.sample(pools[pool], min(most, len(pools[pool])))]
            names.update(_wordings(pool, {entity.label for example in pools[pool] for entity in example.entities}))
    texts = [lower_cased(Example(text)).text if rng.random() < _LOWER_CASE else text for text in dict.fromkeys(texts)]
    rng.shuffle(texts)
    phrases = [f"type : {name}" for name in sorted(names | {name for group in groups() for name in group.names})]
    print(f"{len(texts)} texts and {len(phrases)} names", flush=True)
    texts = texts[: SHARDS * _TEXTS_A_SHARD]
    return [[*texts[index::SHARDS], *rng.sample(phrases, _NAMES_A_SHARD)] for index in range(SHARDS)]


def _wordings(pool: str, labels: set[str]) -> Iterator[str]:
    for label in labels:
        kind = wording(pool, label)
        every = (*((name, None) for name in (label, *kind.other_names)), (label, kind.description))
        yield from filter(None, (type_wording(*pair) for pair in every))


def add_teacher_flags(parser: argparse.ArgumentParser, *folder_flags: str) -> None:
    add_data_flag(parser)
    parser.add_argument(*folder_flags, dest="teacher", type=Path, default=Path("runs/teacher"), help="for its shards")
    parser.add_argument("--texts", type=Path, default=Path("runs/starter-texts.json.gz"), help="made if it is missing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_teacher_flags(parser, "-o", "--output")
    args = parser.parse_args()
    teacher = Teacher(args.teacher, args.data, args.texts)
    for index in range(SHARDS):
        print(f"shard {index}: {len(teacher.shard(index).starts)} words", flush=True)


if __name__ == "__main__":
    main()
