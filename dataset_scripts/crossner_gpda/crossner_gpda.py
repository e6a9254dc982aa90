"""CrossNER (Liu et al. 2020) with the sentences that GPDA adds to it, one sentence a row.

This file travels alone, so it imports only `datasets` and the standard library, one module a line.
"""

import hashlib
import json
import warnings
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import datasets

HOMEPAGE = "https://github.com/zliucr/CrossNER"
URL = "https://raw.githubusercontent.com/zliucr/CrossNER/2e7ba2a7/ner_data"
CITATION = (
    "Zihan Liu et al. 2020. CrossNER: Evaluating Cross-Domain Named Entity Recognition. "
    "Jiong Cai et al. 2023. Improving Low-resource Named Entity Recognition with Graph Propagated Data Augmentation."
)
DOMAINS = ("ai", "literature", "music", "politics", "science")

_GOLD_FILES = {"train": "train.txt", "validation": "dev.txt", "test": "test.txt"}
_FILES = {**_GOLD_FILES, "propagated": "propagated.jsonl", "explored": "explored.jsonl"}
_AUGMENT_VERSION = 1
_SEARCH_DEPTH = 4
# datasets 3.6 cannot read what a later version cached.
_SCRIPT_DIGEST = hashlib.sha256(Path(__file__).read_bytes() + datasets.__version__.encode()).digest()

_TEXT, _OFFSET = datasets.Value("string"), datasets.Value("int32")
_RECORD = {
    "text": _TEXT,
    "entities": [{"start": _OFFSET, "end": _OFFSET, "label": _TEXT}],
    "word_offsets": [[_OFFSET]],
    "unknown": [[_OFFSET]],
    "undecided": [{"start": _OFFSET, "end": _OFFSET, "labels": [_TEXT]}],
    "partial": datasets.Value("bool"),
    "source": _TEXT,
    "gold_text": _TEXT,
    "links": [{"start": _OFFSET, "end": _OFFSET, "target": _TEXT}],
    "propagated": [[_OFFSET]],
    "model_labelled": [[_OFFSET]],
}
_FEATURES = datasets.Features(_RECORD)
_UNSET: dict[str, Any] = {
    **dict.fromkeys(("word_offsets", "source", "gold_text")),
    **dict.fromkeys(("unknown", "undecided", "links", "propagated", "model_labelled"), ()),
    "partial": False,
}


class DataError(ValueError):
    """The data is missing or is not as its makers publish it."""


class CrossnerGpda(datasets.GeneratorBasedBuilder):
    """A domain's gold and augmented sentences. `warn` is told of each split that is left out."""

    BUILDER_CONFIGS = [  # noqa: RUF012
        datasets.BuilderConfig(name=domain, description=f"CrossNER's {domain} domain") for domain in DOMAINS
    ]

    def __init__(self, *, warn: Callable[[str], None] = warnings.warn, **kwargs: Any) -> None:
        domain = kwargs.get("config_name", "")
        if domain not in self.builder_configs:
            raise DataError(f"crossner_gpda has no config {domain!r}. Choose from {', '.join(DOMAINS)}.")
        found = _local_files(kwargs.get("data_dir"), domain)
        if found.keys().isdisjoint(_GOLD_FILES):
            found |= _downloaded_files(kwargs.get("cache_dir"), domain)
        self.files = {}
        # datasets keys its cache by names alone. This adds the contents, so the files are found this early.
        digest = hashlib.sha256(_SCRIPT_DIGEST)
        for split, name in _FILES.items():
            if split in found and (text := _read(found[split])).strip():
                self.files[split] = str(found[split])
                digest.update(f"{name}{text}".encode())
            else:
                advice = f"Get it from {HOMEPAGE}." if split in _GOLD_FILES else "`fewner augment` writes it."
                cause = "is empty" if split in found else "was not found"
                warn(f"{domain} has no {split} split, because {domain}/{name} {cause}. {advice}")
        if not self.files:
            raise DataError(f"all the files of {domain} are empty. Get them again from {HOMEPAGE}.")
        super().__init__(**{**kwargs, "hash": digest.hexdigest()[:16]})

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description="CrossNER's five domains, with retrieved sentences whose labels are propagated or a model's.",
            features=_FEATURES,
            homepage=HOMEPAGE,
            license="MIT; retrieved sentences keep the terms of their corpus, which for Wikipedia are CC BY-SA",
            citation=CITATION,
        )

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        return [
            datasets.SplitGenerator(name=split, gen_kwargs={"path": path, "is_gold": split in _GOLD_FILES})
            for split, path in self.files.items()
        ]

    def _generate_examples(self, path: str, is_gold: bool) -> Iterator[tuple[int, dict[str, Any]]]:
        lines = list(enumerate(_read(Path(path)).split("\n"), 1))
        # A gold sentence is a run of filled lines, and an augmented one is a single line.
        runs = (list(run) for _, run in groupby(lines, lambda line: bool(line[1].strip()) if is_gold else line[0]))
        for run in runs:
            number, texts = run[0][0], [text for _, text in run]
            if not texts[0].strip():
                continue
            try:
                row = _gold_record(texts) if is_gold else _augmented_record(texts[0])
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
                remedy = f"Get it again from {HOMEPAGE}" if is_gold else "Write it again with `fewner augment`"
                raise DataError(f"{path}:{number} is not in the expected format ({error!r}). {remedy}.") from error
            yield number, row


def _gold_record(lines: list[str]) -> dict[str, Any]:
    words, offsets = [], []
    entities: list[dict[str, Any]] = []
    start, previous = 0, "O"
    for word, tag in (line.strip(" \t").split("\t") for line in lines):
        end = start + len(word)
        words.append(word)
        offsets.append([start, end])
        if tag[:2] == "I-" and tag[2:] == previous[2:]:
            entities[-1]["end"] = end
        elif tag[:2] in ("B-", "I-"):
            entities.append({"start": start, "end": end, "label": tag[2:]})
        elif tag != "O":
            raise ValueError(f"{tag} is not an IOB2 tag")
        start, previous = end + 1, tag
    return {**_UNSET, "text": " ".join(words), "entities": entities, "word_offsets": offsets}


def _augmented_record(line: str) -> dict[str, Any]:
    record = json.loads(line)
    if record["augment_version"] != _AUGMENT_VERSION:
        raise ValueError(f"its augment_version is {record['augment_version']}, and {_AUGMENT_VERSION} is read here")
    row = {name: record[name] if name not in _UNSET else record.get(name, _UNSET[name]) for name in _RECORD}
    return _FEATURES.encode_example(row)  # a value of the wrong kind fails here, with its line


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"{path} cannot be read: {error}") from error


def _local_files(data_dir: str | None, domain: str) -> dict[str, Path]:
    """The files, by split, of the nearest folder that is named for the domain and holds any."""
    if data_dir is None:
        return {}
    root = Path(data_dir).expanduser()
    if not root.is_dir():
        raise DataError(f"data_dir {data_dir} is not a folder. Give the folder that holds CrossNER's {domain} folder.")
    for depth in range(_SEARCH_DEPTH):
        for folder in sorted(root.glob("*/" * depth + domain)):
            if found := {split: folder / name for split, name in _FILES.items() if (folder / name).is_file()}:
                return found
    return {}


def _downloaded_files(cache_dir: str | None, domain: str) -> dict[str, Path]:
    config = datasets.DownloadConfig(cache_dir=cache_dir and str(Path(cache_dir, "downloads")), use_etag=False)
    manager = datasets.DownloadManager(download_config=config)
    try:
        return {split: Path(manager.download(f"{URL}/{domain}/{name}")) for split, name in _GOLD_FILES.items()}
    except Exception as error:  # each HTTP client has errors of its own
        raise DataError(
            f"{URL}/{domain} could not be downloaded ({error!r}). Clone {HOMEPAGE}, and pass it as `data_dir`."
        ) from error
