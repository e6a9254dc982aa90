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
from hf_fewner.runtime.example import Entity, Example
from starter.episodes import UNTYPED
from starter.sources import common_words, with_names_unknown

Linked = tuple[str, list[tuple[int, int, str]]]  # a sentence, with each link's offsets and target

_MIN_TARGETS = 6  # a kind with fewer distinct targets makes no type
_SENTENCES_A_TYPE, _SENTENCES_A_TARGET = 100, 4
_QUALIFIER = regex.compile(r" \((?:\S*[\p{Lu}\d]\S* )*([a-z ]+)\)$")
_PREPOSITIONS = "of|in|by|for|from|that|which|who|whose|with|and|or|to|on|at|based|best|known|written|[a-z]+ed"
_DEFINITION = regex.compile(
    rf"^[^.]{{0,150}}? (?:is|was|are|were) an? (?:[^\s,.]+ ){{0,5}}?([a-z]{{3,}})(?:[,.]| (?:{_PREPOSITIONS}) )"
)
_SUCH_AS = regex.compile(r"(?r)\b([a-z]{3,}[^\Wsui]s),? (?:such as|including|like) (?:the )?$")
_IN_A_LIST = regex.compile(r",? (?:and |or )?(?:the )?")
_EMPTY_KINDS = regex.compile(
    "type|form|kind|term|part|member|set|class|list|name|free|former|other|thing|example|area|factor|case|work|figure"
    "|issue|feature|element|one|source|variety|subject|topic|aspect|item|entity|group|concept"
)


def read_links(data: Path) -> tuple[list[Example], int]:
    """Sentences with typed links, and the number dropped because they link something that CrossNER labels."""
    paragraphs = read_paragraphs(data)
    kinds = _kinds(paragraphs)
    sentences, dropped = linked_sentences(data, paragraphs)
    kept, counts = [], Counter()
    for text, links in sentences:
        entities = tuple(Entity(start, end, kinds.get(target, UNTYPED)) for start, end, target in links)
        typed = {target: kinds[target] for *_, target in links if target in kinds}
        if any(
            counts[kind] < _SENTENCES_A_TYPE and counts[kind, target] < _SENTENCES_A_TARGET
            for target, kind in typed.items()
        ):
            counts.update([*set(typed.values()), *((kind, target) for target, kind in typed.items())])
            kept.append(Example(text, entities))
    common = common_words(example.text for example in kept)
    # A name is linked only where it first occurs.
    return [with_names_unknown(example, common) for example in kept], dropped


def read_paragraphs(data: Path) -> list[dict]:
    paragraphs = []
    for path in sorted((data / "wikipedia").glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            paragraphs += map(json.loads, lines)
    return paragraphs


def linked_sentences(data: Path, paragraphs: list[dict]) -> tuple[list[Linked], int]:
    """Those that link nothing that CrossNER labels, with the paragraphs shuffled, and the number of the others."""
    labelled = {
        _key(example.text[start:end])
        for domain in CROSSNER
        for split in ("train", "dev", "test")
        for example in read_split(data, domain, split)
        for start, end, _ in example.entities
    }
    random.Random(0).shuffle(shuffled := list(paragraphs))
    every = [sentence for paragraph in shuffled for sentence in _sentences(paragraph)]
    kept = [
        (text, links)
        for text, links in every
        if not any(
            _key(text[start:end]) in labelled or _key(target.partition(" (")[0]) in labelled
            for start, end, target in links
        )
    ]
    return kept, len(every) - len(kept)


def _kinds(paragraphs: list[dict]) -> dict[str, str]:
    """What each link target is, from a title such as "Gems (album)" or an opening such as "Gems is an album by".

    Failing those, it is what lists such as "albums such as Gems" most often call it.
    """
    called = defaultdict(Counter)
    for paragraph in paragraphs:
        for target, kind in _listed(paragraph):
            called[target][kind] += 1
    kinds = {}
    for paragraph in paragraphs:
        title, text = paragraph["title"], paragraph["text"]
        if title.partition(" (")[0].lower() in text[: len(title) + 5].lower() and (found := _DEFINITION.match(text)):
            kinds.setdefault(title, found[1])
    targets = {target for paragraph in paragraphs for _, _, target in paragraph["anchors"]}
    kinds |= {target: found[1] for target in targets if (found := _QUALIFIER.search(target))}
    kinds = {target: counts.most_common(1)[0][0] for target, counts in called.items()} | kinds
    members = defaultdict(set)
    for target in targets & kinds.keys():
        members[kinds[target]].add(target)
    return {
        target: kind
        for kind, found in members.items()
        if len(found) >= _MIN_TARGETS and not _EMPTY_KINDS.fullmatch(kind)
        for target in found
    }


def _listed(paragraph: dict) -> Iterator[tuple[str, str]]:
    """The targets of the links that follow "albums such as", each with "album"."""
    text, kind, reached = paragraph["text"], None, 0
    for start, end, target in paragraph["anchors"]:
        if found := _SUCH_AS.search(text, max(0, start - 40), start):
            kind = regex.sub(r"(?<!spec|ser|mov)ies$", "y", found[1])
            kind = regex.sub(r"(?<=ss|x|ch|sh|[^aeo]us)es$|(?<!(?:spec|ser)ie)s$", "", kind)
        elif not _IN_A_LIST.fullmatch(text, reached, start):
            kind = None
        reached = end
        if kind:
            yield target, kind


def _sentences(paragraph: dict) -> Iterator[Linked]:
    """Each sentence of ordinary length that has links and cuts none."""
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
