from dataclasses import replace

from hf_fewner.modeling.example import Example
from hf_fewner.modeling.markup import parse_markup
from starter.episodes import make_episodes
from starter.links import _kinds
from starter.sources import with_names_unknown
from tests.tiny import EXAMPLES


def test_capitalised_runs_are_unknown_but_a_common_first_word_is_not():
    example = with_names_unknown(Example("Later the Bank of Norway wrote to Ada, twice."), {"Later"})
    assert [example.text[start:end] for start, end in example.unknown] == ["Bank of Norway", "Ada"]


def test_link_targets_are_typed_by_their_qualifier_or_opening_sentence():
    albums = [f"Gems {number} (1988 album)" for number in range(11)]
    anchors = [[0, 1, target] for target in [*albums, "Rocks", "Mars (planet)"]]
    paragraph = {"title": "Rocks", "text": "Rocks is a studio album by a band.", "anchors": anchors}
    assert _kinds([paragraph]) == dict.fromkeys([*albums, "Rocks"], "album")


def test_episodes_depend_on_the_seed_alone_and_links_are_never_their_types():
    labelled = [replace(example, annotated_types=("city", "person")) for example in EXAMPLES]
    links = [parse_markup(f"[Gems {number}](album) is [hard rock](link).") for number in range(4)]
    episodes = make_episodes(labelled, links, count=20, seed=0)
    assert episodes == make_episodes(labelled, links, count=20, seed=0)
    assert episodes != make_episodes(labelled, links, count=20, seed=1)
    assert {len(episode.types) for episode in episodes} == {1, 2}
    for episode in episodes:
        supported = {entity.label for example in episode.support for entity in example.entities}
        assert "link" not in episode.types
        assert set(episode.types) <= supported
