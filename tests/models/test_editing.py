"""Renaming, merging and dropping types, and removing examples."""

import pytest

import hf_fewner
from hf_fewner import InputError
from tests.tiny import ENTITIES, EXAMPLES, MARKUP, TEXTS, assert_same_knowledge, assert_same_results, spans

VARIANTS = ["mention", "described", "prototypes", "published", "published with the regression", "VM-ProtoNet", "crf"]


def relabelled(old, new):
    return [[(a, b, new if label == old else label) for a, b, label in own if new or label != old] for own in ENTITIES]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("is_loaded", [False, True])
@pytest.mark.parametrize("new", ["town", "person", None])
def test_a_type_is_renamed_merged_or_dropped(learned, tmp_path, variant, is_loaded, new):
    ner = learned(variant)
    if is_loaded:
        ner.model.knowledge = None
    ner.rename_type("city", new) if new else ner.drop_type("city")
    assert set(ner.types) == {new, "person"} - {None}
    if new == "town" or variant in ("mention", "described", "crf"):  # prototypes alone know of no "none of these"
        assert spans(ner(TEXTS)) == relabelled("city", new)
    if variant in ("mention", "crf"):
        ner.save_pretrained(tmp_path / "m")
        assert_same_results(hf_fewner.load(tmp_path / "m", dtype="float32")(TEXTS), ner(TEXTS))


def test_a_crf_s_edits_add_up_and_reach_its_tags(learned):
    ner = learned("crf")
    ner.drop_type("city")
    ner.rename_type("person", "city")
    assert ner.types == ["city"] and list(ner.config.id2label.values()) == ["O", "O", "O", "B-city", "I-city"]
    assert [(one["word"], one["entity_group"]) for one in ner(TEXTS[3])] == [("Kurt", "city")]


def test_a_mistyped_label_is_mended_as_if_it_never_was(learned):
    mended, right = learned(), learned()
    with pytest.warns(hf_fewner.InputWarning):
        mended.add_examples("[Kurt](persn) was late.")
    mended.rename_type("persn", "person")
    right.add_examples("[Kurt](person) was late.")
    assert_same_knowledge(mended, right)


def test_a_renamed_type_keeps_its_scores_after_a_load(model_folder):
    ner = hf_fewner.load(model_folder)
    before = [one["score"] for own in ner(TEXTS) for one in own]
    ner.rename_type("city", "town")
    assert [one["score"] for own in ner(TEXTS) for one in own] == pytest.approx(before, abs=1e-5)


def test_rules_follow_their_type(learned):
    ner = learned()
    ner.add_rules(lists={"month": ["may"], "city": ["bern"]}, barred={"month": "June"}, rules_only="city")
    ner.rename_type("month", "date")
    ner.drop_type("city")
    assert ner.config.rules == {"lists": {"date": ["may"]}, "barred": {"date": ["June"]}}


def test_merging_a_type_of_rules_alone_does_not_silence_the_model(learned):
    ner = learned()
    ner.add_rules(lists={"town": ["bern"]}, rules_only="town")
    ner.rename_type("town", "city")
    assert spans(ner(TEXTS)) == ENTITIES


def test_an_unknown_type_is_refused(learned):
    with pytest.raises(InputError, match=r"no type 'ctiy'\. It has \['city', 'person'\]"):
        learned().drop_type("ctiy")


def test_examples_are_removed_by_their_text_in_any_form(learned, tmp_path):
    wrong = "[It](city) rained in May."
    (tmp_path / "wrong.txt").write_text(wrong)
    for given in (wrong, "It rained in May.", tmp_path / "wrong.txt", [{"text": "It rained in May.", "entities": []}]):
        ner = learned()
        ner.add_examples(tmp_path / "wrong.txt")
        assert len(ner.examples) == len(EXAMPLES) + 1
        ner.remove_examples(given)
        assert_same_knowledge(ner, learned())


def test_removing_after_a_load_needs_the_examples(learned, model_folder, tmp_path):
    with pytest.raises(InputError, match="saved without its examples"):
        hf_fewner.load(model_folder).remove_examples(MARKUP[0])
    learned().save_pretrained(tmp_path / "m", keep_examples=True)
    ner = hf_fewner.load(tmp_path / "m")
    with pytest.raises(InputError, match="exactly as it was taught"):
        ner.remove_examples([MARKUP[0], "Never seen."])
    ner.remove_examples(MARKUP[0])
    assert ner.examples == list(EXAMPLES[1:])


def test_a_name_in_another_case_is_the_same_type(learned):
    ner = learned("described")
    with pytest.raises(InputError, match="spells 'person'"):
        ner.redact(TEXTS[0], types=["Person"])
    ner.rename_type("city", "Person")
    assert ner.types == ["person"]
    ner.rename_type("person", "Person")
    assert ner.types == ["Person"]


def test_a_built_in_pattern_outdates_the_scores(learned):
    ner = learned()
    ner.config.record_scores({"f1": 1.0})
    ner.add_examples(describe="email")
    assert "email" in ner.types and ner.config.current_scores() is None


def test_a_pipelines_own_options_reach_highlight(learned):
    ner = learned("described")
    strict = hf_fewner.FewShotNERPipeline(ner.model, ner.tokenizer, types=["city", "ship"])
    assert ">person<" in ner.highlight(TEXTS[0]) and ">person<" not in strict.highlight(TEXTS[0])
