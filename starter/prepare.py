"""All of the starter's sentences as one file, with a count of what was left out."""

import json
import lzma
from dataclasses import replace
from pathlib import Path

from hf_fewner.modeling.example import Example
from starter.sources import BenchmarkText, read_sources

LINKS = "Wikipedia links"


def prepared(data: Path, file: Path) -> dict[str, list[Example]]:
    """The sentences of each source, from `file`, which is first made from `data` if it does not exist."""
    if not file.exists():
        _prepare(data, file)
    with lzma.open(file, "rt", encoding="utf-8") as stream:
        content = json.load(stream)
    scopes = [scope and tuple(scope) for scope in content["scopes"]]
    return {
        name: [replace(Example.from_record(record), annotated_types=scopes[scope]) for scope, record in rows]
        for name, rows in content["sentences"].items()
    }


def _prepare(data: Path, file: Path) -> None:
    from starter.links import read_links

    benchmark, sources = BenchmarkText(data), read_sources(data)
    sources[LINKS], dropped = read_links(data)
    print(f"{LINKS}: {dropped} sentences dropped for linking a CrossNER entity")
    scopes: dict[tuple[str, ...] | None, int] = {}
    sentences = {}
    for name, examples in sources.items():
        sentences[name] = [
            (
                scopes.setdefault(example.annotated_types, len(scopes)),
                replace(example, annotated_types=None).to_record(),
            )
            for example in examples
            if not benchmark.overlaps(example.text)
        ]
        print(
            f"{name}: {len(sentences[name])} sentences kept, {len(examples) - len(sentences[name])} overlap a benchmark"
        )
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(lzma.compress(json.dumps({"scopes": list(scopes), "sentences": sentences}).encode(), preset=2))
