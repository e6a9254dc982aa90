"""Wikipedia's links as spans, many of which are not names, typed where the encyclopedia says what the target is.

The labels are made by these rules, not by people.
"""

import gzip
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import regex
from sentencex import segment

from benchmarks.domains import CROSSNER, read_split
from hf_fewner.modeling.example import Entity, Example
from starter.episodes import UNTYPED
from starter.sources import common_words, with_names_unknown

_MIN_TARGETS = 12  # a kind with fewer distinct targets makes no type
_SENTENCES_A_TYPE = 150
_UNTYPED_SENTENCES = 20_000
_QUALIFIER = regex.compile(r" \((?:\S*[\p{Lu}\d]\S* )*([a-z ]+)\)$")
_PREPOSITIONS = "of|in|by|for|from|that|which|who|whose|with|and|or|to|on|at|based|best|known|written|[a-z]+ed"
_DEFINITION = regex.compile(
    rf"^[^.]{{0,150}}? (?:is|was|are|were) an? (?:[^\s,.]+ ){{0,5}}?([a-z]{{3,}})(?:[,.]| (?:{_PREPOSITIONS}) )"
)
_EMPTY_KINDS = frozenset(
    ["type", "form", "kind", "term", "part", "member", "set", "class", "list", "name", "free", "former"]
)


def read_links(data: Path) -> tuple[list[Example], int]:
    """Sentences with links, and the number dropped because they link something that CrossNER labels."""
    paragraphs = []
    for path in sorted((data / "wikipedia").glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            paragraphs += map(json.loads, lines)
    kinds = _kinds(paragraphs)
    labelled = {
        _key(example.text[start:end])
        for domain in CROSSNER
        for split in ("train", "dev", "test")
        for example in read_split(data, domain, split)
        for start, end, _ in example.entities
    }
    random.Random(0).shuffle(paragraphs)
    kept, dropped, untyped, counts = [], 0, 0, Counter()
    for text, links in (sentence for paragraph in paragraphs for sentence in _sentences(paragraph)):
        if any(
            _key(text[start:end]) in labelled or _key(target.partition(" (")[0]) in labelled
            for start, end, target in links
        ):
            dropped += 1
            continue
        entities = tuple(Entity(start, end, kinds.get(target, UNTYPED)) for start, end, target in links)
        types = {entity.label for entity in entities} - {UNTYPED}
        if any(counts[name] < _SENTENCES_A_TYPE for name in types):
            counts.update(types)
        elif untyped < _UNTYPED_SENTENCES and sum(text[start:end].islower() for start, end, _ in links) >= 2:
            untyped += 1
        else:
            continue
        kept.append(Example(text, entities))
    common = common_words(example.text for example in kept)
    # A name is linked only where it first occurs.
    return [with_names_unknown(example, common) for example in kept], dropped


def _kinds(paragraphs: list[dict]) -> dict[str, str]:
    """What each link target is, from a title such as "Gems (album)" or an opening such as "Gems is an album by"."""
    kinds = {}
    for paragraph in paragraphs:
        title, text = paragraph["title"], paragraph["text"]
        if title.partition(" (")[0].lower() in text[: len(title) + 5].lower() and (found := _DEFINITION.match(text)):
            kinds.setdefault(title, found[1])
    targets = {target for paragraph in paragraphs for _, _, target in paragraph["anchors"]}
    kinds |= {target: found[1] for target in targets if (found := _QUALIFIER.search(target))}
    members = defaultdict(set)
    for target in targets & kinds.keys():
        members[kinds[target]].add(target)
    return {
        target: kind
        for kind, found in members.items()
        if len(found) >= _MIN_TARGETS and kind not in _EMPTY_KINDS
        for target in found
    }


def _sentences(paragraph: dict) -> Iterator[tuple[str, list[tuple[int, int, str]]]]:
    """Each sentence of ordinary length that has links and cuts none, with its links' offsets and targets."""
    text, last = paragraph["text"], 0
    for sentence in map(str.strip, segment("en", text)):
        first = text.index(sentence, last)
        last = first + len(sentence)
        links = [
            (start - first, end - first, target)
            for start, end, target in paragraph["anchors"]
            if start < last and end > first
        ]
        if links and 30 <= len(sentence) <= 300 and all(0 <= start < end <= len(sentence) for start, end, _ in links):
            yield sentence, links


def _key(mention: str) -> str:
    return regex.sub(r"\W+", "", mention.lower())
