"""Cross-Dataset: the few-shot NER episodes of Hou et al. (2020), one episode a row.

This file travels alone, so it imports only `datasets` and the standard library, one module a line.
"""

import hashlib
import json
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import datasets

URL = "https://atmahou.github.io/attachments/ACL2020data.zip"
CITATION = (
    "Yutai Hou et al. 2020. Few-shot Slot Tagging with Collapsed Dependency Transfer and Label-enhanced "
    "Task-adaptive Projection Network. ACL."
)

# The makers number their folds by the test domain.
_FOLDS = {"ontonotes": 4, "wnut": 3, "gum": 2, "conll": 1}
_FILE_NAMES = {"1shot": "ner_{part}_{fold}.json", "5shot": "ner-{part}-{fold}-shot-5.json"}
_PARTS = {"train": "train", "validation": "valid", "test": "test"}
_SEARCH_DEPTH = 4
_SCRIPT_DIGEST = hashlib.sha256(Path(__file__).read_bytes()).digest()

_RECORD = {
    "text": datasets.Value("string"),
    "entities": [{"start": datasets.Value("int32"), "end": datasets.Value("int32"), "label": datasets.Value("string")}],
    "word_offsets": [[datasets.Value("int32")]],
}


class DataError(ValueError):
    """The data is missing or is not as its makers publish it."""


class File(NamedTuple):
    """A file on disk, or a member of a zip archive."""

    name: str
    path: str
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else self.path

    def read(self) -> bytes:
        try:
            if self.member is None:
                return Path(self.path).read_bytes()
            with zipfile.ZipFile(self.path) as archive:
                return archive.read(self.member)
        except (OSError, zipfile.BadZipFile, zlib.error) as error:
            raise DataError(f"{self} cannot be read: {error}") from error


class CrossDataset(datasets.GeneratorBasedBuilder):
    """The published episodes. `warn` is told of each split that is left out."""

    BUILDER_CONFIGS = [  # noqa: RUF012
        datasets.BuilderConfig(name=f"{domain}-{shots}", description=f"{shots} episodes, tested on {domain}")
        for domain in _FOLDS
        for shots in _FILE_NAMES
    ]

    def __init__(self, *, warn: Callable[[str], None] = warnings.warn, **kwargs: Any) -> None:
        config, data_dir = kwargs.get("config_name", ""), kwargs.get("data_dir")
        if config not in self.builder_configs:
            raise DataError(f"cross_dataset has no config {config!r}. Choose from {', '.join(self.builder_configs)}.")
        domain, shots = config.split("-")
        wanted = {split: _FILE_NAMES[shots].format(part=part, fold=_FOLDS[domain]) for split, part in _PARTS.items()}
        found = _local_files(data_dir) or _downloaded_files(kwargs.get("cache_dir"))
        self.files = {split: found[name] for split, name in wanted.items() if name in found}
        advice = f"The makers' archive is at {URL}; put it in `data_dir`."
        if not self.files:
            raise DataError(f"{config} needs {', '.join(wanted.values())}, and none was found. {advice}")
        for split, name in wanted.items():
            if name not in found:
                warn(f"{config} has no {split} split, because {name} was not found. {advice}")

        # datasets keys its cache by names alone. This adds the contents, so the files are found this early.
        digest = hashlib.sha256(_SCRIPT_DIGEST)
        for file in self.files.values():
            digest.update(file.name.encode() + file.read())
        super().__init__(**{**kwargs, "hash": digest.hexdigest()[:16]})

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description="Few-shot NER episodes from OntoNotes 5, WNUT-17, GUM and CoNLL-2003.",
            features=datasets.Features({"support": [_RECORD], "query": [_RECORD], "types": [datasets.Value("string")]}),
            homepage=URL,
            license="Apache 2.0; the underlying corpora keep their own terms",
            citation=CITATION,
        )

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(name=split, gen_kwargs={"file": file}) for split, file in self.files.items()]

    def _generate_examples(self, file: File) -> Iterator[tuple[int, dict[str, Any]]]:
        content = file.read()
        try:
            rows = [_row(episode) for episodes in json.loads(content).values() for episode in episodes]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise DataError(f"{file} is not in its makers' format ({error!r}). Get it again from {URL}.") from error
        if not rows:
            raise DataError(f"{file} holds no episodes. Get it again from {URL}.")
        yield from enumerate(rows)


def _row(episode: dict[str, Any]) -> dict[str, Any]:
    support, query = (
        [_record(words, tags) for words, tags in zip(part["seq_ins"], part["seq_outs"], strict=True)]
        for part in (episode["support"], episode["batch"])
    )
    types = {entity["label"] for record in support for entity in record["entities"]}
    return {"support": support, "query": query, "types": sorted(types)}


def _record(words: list[str], tags: list[str]) -> dict[str, Any]:
    offsets: list[list[int]] = []
    entities: list[dict[str, Any]] = []
    start, previous = 0, "O"
    for word, tag in zip(words, tags, strict=True):
        end = start + len(word)
        offsets.append([start, end])
        if tag[:2] == "I-" and tag[2:] == previous[2:]:
            entities[-1]["end"] = end
        elif tag[:2] in ("B-", "I-"):  # published scores read a stray I- as a start
            entities.append({"start": start, "end": end, "label": tag[2:]})
        elif tag != "O":
            raise ValueError(f"{tag} is not an IOB2 tag")
        start, previous = end + 1, tag
    return {"text": " ".join(words), "entities": entities, "word_offsets": offsets}


def _local_files(data_dir: str | None) -> dict[str, File]:
    """The benchmark's files under the folder, by name. An unpacked file wins over one in an archive."""
    if data_dir is None:
        return {}
    folder = Path(data_dir).expanduser()
    if not folder.is_dir():
        raise DataError(f"data_dir {data_dir} is not a folder. Give the folder that holds ACL2020data.zip.")
    paths = list(_walk(folder, _SEARCH_DEPTH))
    files = [File(path.name, str(path)) for path in paths]
    for path in paths:
        # A damaged archive is an error only if it is plainly ours.
        if path.suffix == ".zip" and (path.name.startswith("ACL2020") or zipfile.is_zipfile(str(path))):
            files += _members(str(path))
    names = {
        pattern.format(part=part, fold=fold)
        for pattern in _FILE_NAMES.values()
        for part in _PARTS.values()
        for fold in _FOLDS.values()
    }
    return {file.name: file for file in reversed(files) if file.name in names}


def _downloaded_files(cache_dir: str | None) -> dict[str, File]:
    config = datasets.DownloadConfig(cache_dir=cache_dir and str(Path(cache_dir, "downloads")), use_etag=False)
    try:
        path = datasets.DownloadManager(download_config=config).download(URL)
    except Exception as error:  # each HTTP client has errors of its own
        raise DataError(
            f"{URL} could not be downloaded ({error!r}). Fetch it yourself, and pass its folder as `data_dir`."
        ) from error
    return {file.name: file for file in _members(path)}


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
