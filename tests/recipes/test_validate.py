"""`fit` with folds and a dev set: the estimate, the calibration and the card."""

import logging
import warnings

import pytest
from huggingface_hub import ModelCard

import hf_fewner
from hf_fewner import InputWarning
from hf_fewner.evaluation.held_out import try_out
from hf_fewner.evaluation.scores import score_entities
from hf_fewner.evaluation.splits import deal_folds
from hf_fewner.recipes import base as base_module
from hf_fewner.recipes import fit, validate
from hf_fewner.runtime.example import hash_text
from hf_fewner.saving.card import render_card
from hf_fewner.saving.seen import seen_by
from hf_fewner.training.steps import Adaptation
from tests.saving.test_card import Page
from tests.test_api import same_weights
from tests.tiny import EXAMPLES, MARKUP, TEXTS

pytestmark = pytest.mark.usefixtures("offline")

WRONG = [line.replace("(city)", "(person)") + " Yes." for line in MARKUP]


@pytest.fixture(autouse=True)
def high_rate(monkeypatch):
    def choose(*_, steps, **__):
        return Adaptation(steps=steps, learning_rate=5e-3)

    monkeypatch.setattr(fit, "choose_adaptation", choose)


@pytest.fixture
def fold_models(monkeypatch):
    """Collects each fold's pipeline with the examples that it was tried on."""
    pairs = []
    monkeypatch.setattr(validate, "try_out", lambda *pair: pairs.append(pair) or try_out(*pair))
    monkeypatch.setattr(validate, "_warn_of_unlearned_types", lambda _: pairs.clear())  # it tries the whole model
    return pairs


def settings_of(ner):
    return ner.model.config.fit_settings


@pytest.mark.parametrize(("method", "steps"), [("manner", 25), ("crf", 12)])
def test_the_estimate_is_that_of_separate_fits_and_the_base_is_loaded_once(tiny_encoder, monkeypatch, method, steps):
    how = {"base": tiny_encoder(), "method": method, "steps": steps, "seed": 3, "device": "cpu"}
    loads, load = [], base_module.load_any_base
    monkeypatch.setattr(base_module, "load_any_base", lambda name: loads.append(name) or load(name))
    ner = hf_fewner.fit(MARKUP, folds=2, **how)
    assert len(loads) == 1 and same_weights(ner, hf_fewner.fit(MARKUP, **how))

    one, other = deal_folds(EXAMPLES, 2, 3)
    tried = try_out(hf_fewner.fit(other, **how), one) + try_out(hf_fewner.fit(one, **how), other)
    expected = score_entities(*zip(*tried, strict=True))
    values = ner.config.current_scores("folds")
    assert (values["correct"], values["predicted"], values["gold"]) == (expected.correct, expected.predicted, 10)
    assert settings_of(ner)["calibrated_on"] == expected.predicted > 0


@pytest.mark.parametrize(("variant", "keeps_name"), [("mention", False), ("described", True)])
def test_a_type_that_a_fold_lacks_keeps_its_name_if_the_base_reads_names(unaware, fold_models, variant, keeps_name):
    markup = [*MARKUP, "We met in [May](month).", "It was [late](T1)."]
    with warnings.catch_warnings(action="error"):
        ner = hf_fewner.fit(markup, base=unaware(variant), describe="month=a part of the year", steps=1, folds=2)
    for name, kept in (("month", keeps_name), ("T1", False)):
        lacking = [model for model, fold in fold_models if any(name in repr(example.entities) for example in fold)]
        assert [name in model.types for model in lacking] == [kept]
        assert name in ner.config.current_scores("folds")["weak_types"]


@pytest.mark.parametrize("whole_takes_steps", [True, False])
def test_folds_take_steps_if_the_whole_does(tiny_encoder, fold_models, monkeypatch, whole_takes_steps):
    choices = iter([whole_takes_steps, not whole_takes_steps, not whole_takes_steps])
    monkeypatch.setattr(fit, "steps_pay", lambda *_, **__: next(choices))
    monkeypatch.setattr(fit, "choose_adaptation", lambda *_, steps, **__: Adaptation(steps=int(steps is None)))
    hf_fewner.fit(MARKUP, base=tiny_encoder(), folds=2)
    assert [settings_of(model)["steps"] for model, _ in fold_models] == [whole_takes_steps] * 2


@pytest.mark.parametrize("steps", [0, 1])
def test_every_fit_estimates_its_f1_and_names_a_contradicted_label(tiny_encoder, caplog, steps):
    markup = [f"{line} {ending}" for line in MARKUP for ending in ("Yes.", "No.", "So.", "We met.")]
    markup.append("[Ada Lovelace](person) was born in London. Then.")
    with caplog.at_level(logging.INFO, "hf_fewner"):
        ner = hf_fewner.fit(markup, base=tiny_encoder(), steps=steps)
    assert f"leaving out each of 25 texts{', before the steps' * steps}:" in caplog.text
    assert "them.\n  examples:25 has no label, where they suggest 'London' as city." in caplog.text
    estimate = ner.config.current_scores("folds")
    assert ("calibrated_on" in settings_of(ner)) == (estimate is not None) == (not steps)
    assert steps or (estimate["correct"], estimate["predicted"], estimate["gold"]) == (41, 42, 41)


@pytest.mark.parametrize("steps", [0, 1])
def test_a_type_that_is_not_found_in_its_own_examples_is_named(tiny_encoder, steps):
    crossing = [{"start": 0, "end": 8, "label": "city"}, {"start": 4, "end": 11, "label": "part"}]
    with pytest.warns(InputWarning) as caught:
        hf_fewner.fit([*MARKUP, {"text": "New York NY", "entities": crossing}], base=tiny_encoder(), steps=steps)
    assert any("even in their own examples: part." in str(warning.message) for warning in caught)


def test_texts_that_the_base_knows_are_learned_by_every_fold_and_never_scored(unaware, fold_models):
    base = hf_fewner.fit(MARKUP[:2], base=unaware(), steps=1)
    ner = hf_fewner.fit(MARKUP, base=base, steps=0, folds=2)
    assert sorted(example.text for _, fold in fold_models for example in fold) == sorted(TEXTS[2:])
    assert ner.config.current_scores("folds")["texts"] == 4


def test_no_fold_meets_its_held_out_texts_in_the_corpus(unaware, fold_models, tmp_path):
    others = ["It was late in Oslo.", "They moved to Paris.", "She left London.", "He liked Cambridge.", "Kurt left."]
    (tmp_path / "corpus.txt").write_text("\n".join([*TEXTS, *others]))
    gold = [*MARKUP, *(f"So it goes in [{name}](city)" for name in ("Oslo", "London", "Paris", "Cambridge"))]
    ner = hf_fewner.fit(gold, base=unaware(), corpus=tmp_path / "corpus.txt", steps=1, folds=2)
    assert set(seen_by(ner).corpus) == set(map(hash_text, others)) and len(fold_models) == 2
    for model, fold in fold_models:
        seen = seen_by(model)
        assert seen.corpus and seen.labelled.union(seen.corpus).isdisjoint(hash_text(item.text) for item in fold)


def test_partial_labels_give_a_note_and_no_calibration(unaware, caplog):
    with caplog.at_level(logging.INFO, "hf_fewner"):
        ner = hf_fewner.fit(MARKUP, base=unaware(), partial=True, steps=0, folds=2)
    assert "6 of the texts are partly labelled" in caplog.text and "calibrated_on" not in settings_of(ner)
    assert "precision and F1 are too high" in render_card(ner.model, "m")


def test_the_card_shows_the_estimate_until_the_model_changes(unaware, tmp_path):
    odd = {"text": "Oslo", "entities": [{"start": 0, "end": 4, "label": "<b>|"}]}
    hf_fewner.fit([*MARKUP, odd], base=unaware(), steps=0, folds=3, dev=WRONG).save_pretrained(tmp_path / "model")
    ner = hf_fewner.load(tmp_path / "model")
    card, values = ModelCard(render_card(ner.model, "model")), ner.config.current_scores("folds")
    percents = [f"{100 * values[name]:.1f}" for name in ("precision", "recall", "f1")]
    interval = " to ".join(f"{100 * end:.1f}" for end in values["f1_interval"])
    assert ["all", *percents, interval, "11"] in Page(card.text).rows and "b" not in Page(card.text).tags
    assert {result.dataset_name for result in card.data.eval_results} == {"dev set", "cross-validation"}
    assert "need more examples" in card.text and "held-out predictions.\n" in card.text

    ner.add_examples(["We met [Kurt](person)."])
    card = ModelCard(render_card(ner.model, "model"))
    assert card.data.eval_results is None and "folds" not in card.text and "before the model last changed" in card.text


def test_dev_calibrates_but_not_through_texts_that_were_trained_on(learned):
    found = hf_fewner.fit(MARKUP, base=learned(), steps=0, dev=WRONG)(TEXTS[0])
    assert found and all(
        0.5 < item["score"] < 0.92 < sure["score"] for item, sure in zip(found, learned()(TEXTS[0]), strict=True)
    )
    with pytest.warns(InputWarning, match="On dev: The model was trained on 6 of the 6"):
        ner = hf_fewner.fit(MARKUP, base=learned(), steps=0, dev=MARKUP)
    assert "calibrated_on" not in settings_of(ner) and "trained on 6 of those texts" in render_card(ner.model, "m")


def test_a_calibration_lasts_as_long_as_the_weights_and_then_gives_way_to_the_default(learned, caplog):
    source = learned("prototypes")
    source.model.config.update({"calibration": [0.7, 0.1, 0.7], "tuned_calibration": [0.4, 0.2, 0.4]})

    def calibration(base, **how):
        return hf_fewner.fit(MARKUP, base=base, **how).model.config.calibration

    assert (calibration(source, steps=0), calibration(source, steps=1)) == ([0.7, 0.1, 0.7], [0.4, 0.2, 0.4])
    assert calibration(source, steps=1, method="crf") is None
    fitted = hf_fewner.fit(MARKUP, base=source, steps=1, dev=WRONG)
    assert calibration(fitted, steps=0) == fitted.model.config.calibration != [0.4, 0.2, 0.4]
    with caplog.at_level(logging.INFO, "hf_fewner"):
        assert calibration(fitted, steps=1) == [0.4, 0.2, 0.4] and "does not outlast training" in caplog.text
    fitted.model.train()  # as any Trainer does
    assert calibration(fitted, steps=0) is calibration(fitted, steps=1) is None


def test_a_dev_set_with_other_names_for_the_types_is_refused(model_folder):
    with pytest.raises(hf_fewner.InputError, match=r"Its types are \['LOC', 'persno'\]. Is 'persno' meant as 'person'"):
        hf_fewner.fit(MARKUP, base=model_folder, dev=["[Zed](persno) left [Oslo](LOC)."])


def test_a_dev_set_that_lacks_a_type_is_warned_of_unless_it_says_so(model_folder):
    record = {"text": "Zed left Oslo.", "entities": [{"start": 0, "end": 3, "label": "person"}]}
    with pytest.warns(InputWarning, match=r"no entity of the types \['city'\]"):
        hf_fewner.fit(MARKUP, base=model_folder, steps=0, dev=[record])
    with warnings.catch_warnings(action="error", category=InputWarning):
        hf_fewner.fit(MARKUP, base=model_folder, steps=0, dev=[record | {"annotated_types": ["person"]}])


def test_a_text_that_has_a_copy_is_not_scored_in_the_estimate(tiny_encoder):
    ner = hf_fewner.fit([*MARKUP, *(f"{line} " for line in MARKUP[:4])], base=tiny_encoder(), steps=0)
    assert ner.config.current_scores("folds")["texts"] == 2
