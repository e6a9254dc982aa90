"""Chinese Cross-Dataset: train on CCKS 2020, test on four other corpora, one episode a row.

It follows section 4.1 of MANNER (Fang et al. 2023), whose own episodes were not released.
This file travels alone, so it imports only `datasets` and the standard library, one module a line.
"""

import csv
import hashlib
import io
import json
import re
import warnings
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import datasets

CITATION = (
    "Jinyuan Fang et al. 2023. MANNER: A Variational Memory-Augmented Model for Cross Domain Few-Shot "
    "Named Entity Recognition. ACL."
)
EPISODES = {"train": 2000, "validation": 100, "test": 5}

_SEED = 2023
_SOURCE_WAYS = 5
_SOURCE_QUERY_SHOTS = 3
_VALIDATION_SHARE = 0.1  # of CCKS
_MEDICAL_SUPPORT_SHARE = 0.2  # of dev, when train is not at hand
_ATTEMPTS = 20
_SEARCH_DEPTH = 4
_SCRIPT_DIGEST = hashlib.sha256(Path(__file__).read_bytes()).digest()

_RECORD = {
    "text": datasets.Value("string"),
    "entities": [{"start": datasets.Value("int32"), "end": datasets.Value("int32"), "label": datasets.Value("string")}],
    "word_offsets": [[datasets.Value("int32")]],
}

Entity = tuple[int, int, str]
Row = dict[str, Any]


class DataError(ValueError):
    """The data is missing or is not as its makers publish it."""


class Sentence(NamedTuple):
    text: str
    entities: tuple[Entity, ...]
    mentions: Counter[str]


class File(NamedTuple):
    """A file on disk, or a member of a zip archive."""

    name: str
    path: str
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else self.path

    def read(self, size: int = -1) -> bytes:
        try:
            if self.member is None:
                with Path(self.path).open("rb") as stream:
                    return stream.read(size)
            with zipfile.ZipFile(self.path) as archive, archive.open(self.member) as member:
                return member.read(size)
        except (OSError, zipfile.BadZipFile, zlib.error) as error:
            raise DataError(f"{self} cannot be read: {error}") from error


class Source(NamedTuple):
    """Where a corpus comes from.

    Attributes:
        layouts: The sets of files that will do, the best first. A target's are its support pool and its query.
        mark: A pattern in the head of its files, since `train.json` may be anybody's.
        urls: What to download, unless it takes a sign-in.
    """

    home: str
    layouts: tuple[tuple[str, ...], ...]
    mark: bytes = b""
    urls: tuple[str, ...] = ()

    def advice(self) -> str:
        return f"Get it from {self.home}{'' if self.urls else ' (sign-in needed)'} and put it in `data_dir`."


_WEIBO_FILES = ("weiboNER_2nd_conll.train", "weiboNER_2nd_conll.test")  # the first version is not valid UTF-8
_CLUENER_URL = "https://storage.googleapis.com/cluebenchmark/tasks/cluener_public.zip"
SOURCES = {
    "ccks": Source(
        "https://www.biendata.xyz/competition/ccks_2020_el/",
        (("train.json", "kb.json"), ("dev.csv",)),
        rb'"mention_data"|"subject_id"|"alias"|mention_type',
    ),
    "address": Source(
        "https://tianchi.aliyun.com/dataset/109339",
        (("train.conll", "dev.conll"),),
        rb"\sB-(prov|city|district|town|road|poi)\s",
    ),
    "medical": Source(
        "https://tianchi.aliyun.com/dataset/dataDetail?dataId=95414",
        (("CMeEE_train.json", "CMeEE_dev.json"), ("CMeEE_dev.json",)),
    ),
    "weibo": Source(
        "https://github.com/hltcoe/golden-horse",
        (_WEIBO_FILES,),
        urls=tuple(f"https://raw.githubusercontent.com/hltcoe/golden-horse/master/data/{n}" for n in _WEIBO_FILES),
    ),
    # Its test.json has no labels.
    "cluener": Source(_CLUENER_URL, (("train.json", "dev.json"),), rb'"label":\s*\{', (_CLUENER_URL,)),
}


class ChineseCrossDataset(datasets.GeneratorBasedBuilder):
    """Episodes sampled with a fixed seed. `warn` is told of each split that is left out or made from a stand-in."""

    BUILDER_CONFIGS = [  # noqa: RUF012
        datasets.BuilderConfig(name=f"{domain}-{shots}shot", description=f"{shots}shot episodes, tested on {domain}")
        for domain in ("address", "medical", "weibo", "cluener")
        for shots in (1, 5)
    ]

    def __init__(self, *, warn: Callable[[str], None] = warnings.warn, **kwargs: Any) -> None:
        config = kwargs.get("config_name", "")
        if config not in self.builder_configs:
            choices = ", ".join(self.builder_configs)
            raise DataError(f"chinese_cross_dataset has no config {config!r}. Choose from {choices}.")
        self.domain, shots = config.removesuffix("shot").split("-")
        self.shots = int(shots)

        local = _local_files(kwargs.get("data_dir"))
        self.files: dict[str, list[File]] = {}
        notes = []
        for corpus, splits in (("ccks", "train or validation"), (self.domain, "test")):
            source = SOURCES[corpus]
            files, lack = _locate(source, local, kwargs.get("cache_dir"))
            if files:
                self.files[corpus] = files
            if lack:
                effect = f"samples {corpus} from {files[0].name} alone" if files else f"has no {splits} split"
                notes.append(f"{config} {effect}, because {lack}. {source.advice()}")
        if not self.files:
            raise DataError(" ".join(notes))
        for note in notes:
            warn(note)

        # datasets keys its cache by names alone. This adds the contents, so the files are found this early.
        digest = hashlib.sha256(_SCRIPT_DIGEST)
        for files in self.files.values():
            for file in files:
                digest.update(file.name.encode() + file.read())
        super().__init__(**{**kwargs, "hash": digest.hexdigest()[:16]})

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description="Chinese few-shot NER episodes from CCKS 2020, Address, CMeEE, Weibo and CLUENER.",
            features=datasets.Features({"support": [_RECORD], "query": [_RECORD], "types": [datasets.Value("string")]}),
            license="Weibo is CC BY-SA 3.0; the other corpora state no data licence",
            citation=CITATION,
        )

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        corpora = {"train": "ccks", "validation": "ccks", "test": self.domain}
        return [
            datasets.SplitGenerator(name=split, gen_kwargs={"split": split})
            for split, corpus in corpora.items()
            if corpus in self.files
        ]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, Row]]:
        rng = Random(f"{_SEED}/{split}/{self.shots}")
        if split == "test":
            parts = [_parse(file, _READERS[self.domain]) for file in self.files[self.domain]]
            pool, query = parts if len(parts) == 2 else _divide(parts[0], _MEDICAL_SUPPORT_SHARE)
            yield from enumerate(_test_episodes(pool, query, self.shots, rng))
        else:
            held_out, rest = _divide(_read_ccks(*self.files["ccks"]), _VALIDATION_SHARE)
            yield from enumerate(_source_episodes(rest if split == "train" else held_out, split, self.shots, rng))


# Sampling


def _shuffled(sentences: list[Sentence], rng: Random) -> list[Sentence]:
    return rng.sample(sentences, len(sentences))


def _divide(sentences: list[Sentence], share: float) -> tuple[list[Sentence], list[Sentence]]:
    """A seeded share of the distinct texts, and the rest."""
    distinct = _shuffled(list({sentence.text: sentence for sentence in sentences}.values()), Random(_SEED))
    cut = round(share * len(distinct))
    return distinct[:cut], distinct[cut:]


def _test_episodes(pool: list[Sentence], query: list[Sentence], shots: int, rng: Random) -> Iterator[Row]:
    query = _shuffled(query, Random(_SEED))  # so that its first sentences are a fair sample
    query_texts = {sentence.text for sentence in query}
    pool = list({sentence.text: sentence for sentence in pool if sentence.text not in query_texts}.values())
    types = sorted({name for sentence in pool for name in sentence.mentions})
    if not types:
        raise DataError("no support can be drawn: the training file has no entities outside the test set's texts.")
    for _ in range(EPISODES["test"]):
        yield _row(_draw(pool, types, shots, rng), query, types)


def _source_episodes(sentences: list[Sentence], split: str, shots: int, rng: Random) -> Iterator[Row]:
    """N-way episodes. As in Few-NERD, a sentence serves one only if it holds no other type."""
    groups: dict[frozenset[str], list[Sentence]] = defaultdict(list)
    for sentence in sentences:
        groups[frozenset(sentence.mentions)].append(sentence)
    entity_free = groups.pop(frozenset(), [])
    needed = shots + _SOURCE_QUERY_SHOTS
    usable = sorted(min(key) for key, group in groups.items() if len(key) == 1 and len(group) >= needed)
    if not usable:
        raise DataError(f"CCKS is too small: no type has {needed} texts to itself in the {split} part.")
    for _ in range(EPISODES[split]):
        types = sorted(rng.sample(usable, min(_SOURCE_WAYS, len(usable))))
        fitting = [key for key in groups if key.issubset(types)]
        # A few candidates for each type: searching all of CCKS for every episode would take minutes.
        candidates = {}
        for name in types:
            holders = [sentence for key in fitting if name in key for sentence in groups[key]]
            candidates.update({found.text: found for found in rng.sample(holders, min(len(holders), 4 * needed))})
        support = _draw(list(candidates.values()), types, shots, rng)
        for sentence in support:
            del candidates[sentence.text]
        query = _draw(list(candidates.values()), types, _SOURCE_QUERY_SHOTS, rng)
        natural = len(query) * len(entity_free) / (len(sentences) - len(entity_free))
        query += rng.sample(entity_free, min(round(natural), len(query), len(entity_free)))
        yield _row(support, _shuffled(query, rng), types)


def _draw(pool: list[Sentence], types: list[str], shots: int, rng: Random) -> list[Sentence]:
    """Few-NERD's greedy draw: take random sentences that add to a type below K and take none beyond 2K.

    A draw that gets stuck starts again. If all do, the last is filled up without the upper limit.
    """
    for attempt in range(1, _ATTEMPTS + 1):
        chosen: dict[str, Sentence] = {}
        counts = dict.fromkeys(types, 0)
        order = _shuffled(pool, rng)
        for limit in (2 * shots, float("inf")) if attempt == _ATTEMPTS else (2 * shots,):
            for sentence in order:
                if (
                    any(counts[name] < shots for name in sentence.mentions)
                    and all(counts[name] + count <= limit for name, count in sentence.mentions.items())
                    and sentence.text not in chosen
                ):
                    chosen[sentence.text] = sentence
                    for name, count in sentence.mentions.items():
                        counts[name] += count
                    if min(counts.values()) >= shots:
                        return list(chosen.values())
    return list(chosen.values())


def _row(support: list[Sentence], query: list[Sentence], types: list[str]) -> Row:
    return {"support": list(map(_record, support)), "query": list(map(_record, query)), "types": types}


def _record(sentence: Sentence) -> Row:
    return {
        "text": sentence.text,
        "entities": [{"start": start, "end": end, "label": label} for start, end, label in sentence.entities],
        "word_offsets": [[at, at + 1] for at, character in enumerate(sentence.text) if not character.isspace()],
    }


# Reading the corpora


def _parse(file: File, reader: Callable[[str], Iterable[Any]]) -> list[Any]:
    content = file.read()
    try:
        items = list(reader(content.decode("utf-8-sig").replace("\r\n", "\n")))
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
        cause = f"{type(error).__name__}: {error}"
        raise DataError(f"{file} is not in its makers' format ({cause}). Get it again.") from error
    if not items:
        raise DataError(f"{file} is empty. Get it again.")
    return items


def _sentence(text: str, entities: Iterable[Entity]) -> Sentence:
    """The benchmark is flat, so the longest of overlapping entities wins."""
    kept: list[Entity] = []
    for start, end, label in sorted(entities, key=lambda entity: (entity[0] - entity[1], entity)):
        if all(end <= other_start or other_end <= start for other_start, other_end, _ in kept):
            kept.append((start, end, label))
    return Sentence(text, tuple(sorted(kept)), Counter(label for _, _, label in kept))


def _entity(text: str, start: int, end: int, mention: str, label: str) -> Entity:
    if start < 0 or not mention.strip() or text[start:end] != mention:
        raise ValueError(f"the mention {mention!r} is not at {start}-{end} of {text!r}")
    return end - len(mention.lstrip()), start + len(mention.rstrip()), label


def _json_lines(content: str) -> Iterator[Any]:
    return (json.loads(line) for line in content.split("\n") if line.strip())


def _read_columns(content: str) -> Iterator[Sentence]:
    """Address (BIOES) and Weibo (IOB2). Weibo's `科0` is the character 科, and `PER.NAM` and `PER.NOM` are PER."""
    for block in re.split(r"\n\s*\n", content.strip("\n")):
        lines = [line.rstrip() for line in block.split("\n") if line.strip()]
        entities: list[Entity] = []
        previous = "O"
        for at, line in enumerate(lines):
            match = re.fullmatch(r".+[ \t](O|[BIES]-\S+)", line)
            if match is None:
                raise ValueError(f"the line {line!r} is not a character and its tag")
            tag = match[1]
            if tag[0] in "IE" and previous[0] in "BI" and tag[2:] == previous[2:]:
                entities[-1] = (entities[-1][0], at + 1, entities[-1][2])
            elif tag != "O":  # a stray I- starts an entity, as in the English benchmark
                entities.append((at, at + 1, tag[2:].partition(".")[0]))
            previous = tag
        if lines:
            yield _sentence("".join(line[0] for line in lines), entities)


def _read_medical(content: str) -> Iterator[Sentence]:
    for item in json.loads(content):
        text = item["text"]
        spans = ((span["start_idx"], span["end_idx"] + 1, span["entity"], span["type"]) for span in item["entities"])
        yield _sentence(text, (_entity(text, *span) for span in spans))


def _read_cluener(content: str) -> Iterator[Sentence]:
    for item in _json_lines(content):
        entities = (
            _entity(item["text"], first, last + 1, mention, label)
            for label, mentions in item["label"].items()
            for mention, spans in mentions.items()
            for first, last in spans
        )
        yield _sentence(item["text"], entities)


_READERS = {"address": _read_columns, "medical": _read_medical, "weibo": _read_columns, "cluener": _read_cluener}


def _read_ccks(file: File, knowledge_base: File | None = None) -> list[Sentence]:
    if knowledge_base is None:
        return _parse(file, _read_ccks_table)
    types = dict(_parse(knowledge_base, lambda text: ((row["subject_id"], row["type"]) for row in _json_lines(text))))
    return _parse(file, lambda content: _read_ccks_lines(content, types))


def _read_ccks_table(content: str) -> Iterator[Sentence]:
    mentions = defaultdict(list)
    for row in csv.DictReader(io.StringIO(content)):
        mentions[row["text"]].append((row["offset"], row["mention"], row["mention_type"]))
    return (_ccks_sentence(text, found) for text, found in mentions.items())


def _read_ccks_lines(content: str, types: dict[str, str]) -> Iterator[Sentence]:
    for item in _json_lines(content):
        mentions = []
        for found in item["mention_data"]:
            link = found["kb_id"]  # NIL_Work is a Work that the knowledge base lacks
            label = link.replace("NIL_", "") if link.startswith("NIL_") else types[link]
            mentions.append((found["offset"], found["mention"], label))
        yield _ccks_sentence(item["text"], mentions)


def _ccks_sentence(text: str, mentions: list[tuple[str, str, str]]) -> Sentence:
    entities = []
    for offset, mention, label in mentions:
        # `Other` marks common words, not a type. Of several types, as in `Brand|Organization`, the first counts.
        if names := [name for name in label.split("|") if name != "Other"]:
            entities.append(_entity(text, int(offset), int(offset) + len(mention), mention, names[0]))
    return _sentence(text, entities)


# Finding the files


def _locate(source: Source, local: list[File], cache_dir: str | None) -> tuple[list[File], str]:
    """The files of the best layout that is whole, and what the first layout lacks."""

    def own(files: list[File]) -> dict[str, File]:
        names = {name for layout in source.layouts for name in layout}
        return {f.name: f for f in reversed(files) if f.name in names and re.search(source.mark, f.read(1 << 16))}

    found = own(local)
    if not found and source.urls:
        config = datasets.DownloadConfig(cache_dir=cache_dir and str(Path(cache_dir, "downloads")), use_etag=False)
        for url in source.urls:
            try:
                path = datasets.DownloadManager(download_config=config).download(url)
            except Exception as error:  # each HTTP client has errors of its own
                return [], f"{url} could not be downloaded ({error!r})"
            found |= own(_members(path) if url.endswith(".zip") else [File(url.rpartition("/")[2], path)])
    missing = [name for name in source.layouts[0] if name not in found]
    whole = next((layout for layout in source.layouts if found.keys() >= set(layout)), ())
    lack = f"{' and '.join(missing)} {'was' if len(missing) == 1 else 'were'} not found" if missing else ""
    return [found[name] for name in whole], lack


def _local_files(data_dir: str | None) -> list[File]:
    """The files under the folder, then those in its archives."""
    if data_dir is None:
        return []
    folder = Path(data_dir).expanduser()
    if not folder.is_dir():
        raise DataError(f"data_dir {data_dir} is not a folder. Give the folder that holds the corpora.")
    paths = list(_walk(folder, _SEARCH_DEPTH))
    files = [File(path.name, str(path)) for path in paths]
    for path in paths:
        # A damaged archive is an error only if it is plainly ours.
        ours = re.search("ccks|address|cmeee|golden-horse|weibo|cluener", path.name.lower())
        if path.suffix == ".zip" and (ours or zipfile.is_zipfile(str(path))):
            files += _members(str(path))
    return files


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except PermissionError:
        return
    for path in paths:
        if path.is_file():
            yield path
        elif depth and path.is_dir():
            yield from _walk(path, depth - 1)


def _members(path: str) -> list[File]:
    try:
        with zipfile.ZipFile(path) as archive:
            return [File(member.rpartition("/")[2], path, member) for member in archive.namelist()]
    except zipfile.BadZipFile as error:
        raise DataError(f"{path} is not a whole zip archive. Delete it, and download it again.") from error
