import logging
import re
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors import safe_open

import hf_fewner
from hf_fewner.hub import starters
from hf_fewner.hub.load import load_base
from hf_fewner.lineage import STANDARDISATION_FILE, STARTERS, WEIGHTS
from hf_fewner.models.targets import read_windows
from hf_fewner.recipes import fit
from hf_fewner.runtime.encoder import cache_first
from hf_fewner.runtime.errors import checksum_of
from starter import standardise
from starter.recipes import RECIPES
from starter.saving import save_starter
from tests.tiny import MARKUP, TEXTS, TYPES, assert_same_results, tiny_model, tiny_windower


@pytest.fixture
def updated(tiny_encoder, as_starters):
    """Gives a source model with peft's layers, whose weights half precision can hold exactly."""
    as_starters(tiny_encoder("roberta"))

    def make(alpha=4):
        model = tiny_model(tiny_encoder("roberta"), remembering=True, description_weight=1.0)
        torch.manual_seed(0)
        config = LoraConfig(r=4, lora_alpha=alpha, target_modules="all-linear", init_lora_weights=False)
        inject_adapter_in_model(config, model.encoder)
        for name, tensor in model.state_dict().items():
            if "lora_" in name or not name.startswith("encoder."):
                tensor.copy_(tensor.half())
        return model.eval()

    return make


def test_loading_merges_the_update_as_peft_does(updated, tmp_path):
    model = updated()
    save_starter(model, tmp_path)
    loaded = starters.load_starter("starter", tmp_path)
    windows = [window for text in tiny_windower(model)(TEXTS) for window in text.windows]
    torch.testing.assert_close(read_windows(loaded, windows), read_windows(model, windows))

    layers = [layer for layer in model.modules() if isinstance(layer, LoraLayer)]
    for layer in layers:
        layer.merge()
    merged = {
        name.replace(".base_layer", ""): value for name, value in model.state_dict().items() if "lora_" not in name
    }
    assert len(layers) == 12
    torch.testing.assert_close(loaded.state_dict(), merged)
    assert loaded.config.memory_types == ["plant", "film"]
    assert loaded.encoder.config._attn_implementation == "sdpa"


def test_only_the_update_the_heads_and_the_memory_are_stored(updated, tmp_path):
    save_starter(updated(), tmp_path)
    update = starters.read_update(tmp_path)
    assert {name.split(".")[0] for name in update if "lora_" not in name} == {
        "span_head",
        "projection",
        "memory",
        "piece_kinds",
    }
    assert {tensor.dtype for tensor in update.values() if tensor.is_floating_point()} == {torch.float16}


def test_a_scaled_update_is_refused_as_loading_would_merge_it_wrongly(updated, tmp_path):
    with pytest.raises(ValueError, match="alpha"):
        save_starter(updated(alpha=8), tmp_path)


def test_a_merged_model_is_refused_as_its_update_would_be_lost(updated, tmp_path):
    save_starter(updated(), tmp_path)
    with pytest.raises(ValueError, match="no low-rank update"):
        save_starter(starters.load_starter("starter", tmp_path), tmp_path / "again")


def test_a_crf_starts_from_the_starters_encoder_and_heads(updated, monkeypatch):
    save_starter(updated(), starters.STARTERS_FOLDER / "starter")
    monkeypatch.setattr(fit, "tune_crf", lambda *_: None)
    crf, manner = hf_fewner.fit(MARKUP, method="crf").model, hf_fewner.fit(MARKUP, steps=0).model
    for name in ("encoder", "span_head", "projection"):
        torch.testing.assert_close(getattr(crf, name).state_dict(), getattr(manner, name).state_dict())
    assert torch.cosine_similarity(crf.prototypes.weight, manner.support.prototypes[1:]).min() > 0.9999


def test_fit_starts_from_the_starter_for_english_and_says_so(updated, tmp_path, caplog):
    save_starter(updated(), starters.STARTERS_FOLDER / "starter")
    with caplog.at_level(logging.INFO, "hf_fewner"):
        hf_fewner.fit(MARKUP, describe=["dish"], steps=0).save_pretrained(tmp_path / "model")
    config = hf_fewner.load(tmp_path / "model").model.config
    assert "Base: starter, on" in caplog.text
    assert (config.types, config.memory_types) == ([*TYPES, "dish"], ["plant", "film"])
    assert config.fit_settings["base"] == "starter"
    assert hf_fewner.fit(describe=["dish=food"]).types == ["dish"]


def test_the_starter_is_a_base_by_name_even_beside_a_folder_of_that_name(updated, tmp_path, monkeypatch):
    save_starter(updated(), starters.STARTERS_FOLDER / "starter")
    monkeypatch.chdir(tmp_path)
    Path("starter").mkdir()
    default = hf_fewner.fit(MARKUP, steps=0).model
    named = hf_fewner.fit(MARKUP, base=default.config.fit_settings["base"], steps=0).model
    torch.testing.assert_close(named.state_dict(), default.state_dict())
    assert named.config.to_dict() == default.config.to_dict()
    assert load_base("starter")[0].config.memory_types == ["plant", "film"]


@pytest.mark.parametrize(
    ("markup", "options", "base", "language"),
    [
        ("Ich wohne seit Jahren in [Bonn](city).", {}, "starter-multilingual", "de"),
        ("我在[北京](city)读书。", {}, "starter-multilingual", "zh"),
        ("I have lived in [Bonn](city) for years.", {"language": "nl"}, "starter-multilingual", "nl"),
        ("Ich wohne seit Jahren in [Bonn](city).", {"base": "starter"}, "starter", "de"),
    ],
)
def test_the_language_chooses_the_starter_and_stands_in_the_card(updated, tmp_path, markup, options, base, language):
    save_starter(updated(), starters.STARTERS_FOLDER / base)
    hf_fewner.fit([markup], **options).save_pretrained(tmp_path / "model")
    card = ModelCard.load(tmp_path / "model/README.md")
    assert (card.data.language, card.data.license) == (language, "cc-by-sa-4.0")
    assert f"its {base}, on" in card.text


def test_a_saved_model_needs_neither_the_starter_nor_its_encoder(updated, tmp_path, as_starters):
    save_starter(updated(), starters.STARTERS_FOLDER / "starter")
    ner = hf_fewner.fit(MARKUP)
    ner.save_pretrained(tmp_path / "model")
    shutil.rmtree(as_starters(tmp_path / "nowhere"))
    assert_same_results(hf_fewner.load(tmp_path / "model")(TEXTS), ner(TEXTS))


@pytest.mark.usefixtures("offline")
@pytest.mark.parametrize("lacking", ["everything", "tokenizer"])
def test_a_first_fit_without_a_connection_says_what_to_do(updated, tmp_path, tiny_encoder, as_starters, lacking):
    save_starter(updated(), starters.STARTERS_FOLDER / "starter")
    part = shutil.copytree(tiny_encoder("roberta"), tmp_path / "part", ignore=shutil.ignore_patterns("tokenizer*"))
    as_starters("tester/not-cached" if lacking == "everything" else part)
    with pytest.raises(hf_fewner.InputError, match=r"could not be fetched.*`base=`"):
        hf_fewner.fit(MARKUP)


@pytest.mark.parametrize("name", STARTERS)
def test_a_shipped_starter_has_its_recipes_settings_and_a_pinned_encoder(name):
    config = hf_fewner.MannerConfig.from_pretrained(starters.STARTERS_FOLDER / name)
    settings = RECIPES[name].settings | RECIPES[name].predicting
    assert {key: getattr(config, key) for key in settings} == settings
    assert config.calibration and config.encoder_config.name_or_path == STARTERS[name].encoder
    assert re.fullmatch("[0-9a-f]{40}", STARTERS[name].revision)


def test_all_starters_together_stay_under_50_megabytes():
    assert sum(file.stat().st_size for file in starters.STARTERS_FOLDER.rglob("*")) < 50e6


@pytest.mark.parametrize("name", STARTERS)
def test_a_shipped_starters_standardisation_is_of_its_weights(name):
    with safe_open(starters.STARTERS_FOLDER / name / STANDARDISATION_FILE, "np") as file:
        assert file.metadata()["weights"] == str(checksum_of(starters.STARTERS_FOLDER / name / WEIGHTS))


def test_a_stored_standardisation_gives_the_same_model(updated, monkeypatch):
    save_starter(updated(), starters.STARTERS_FOLDER / "starter")
    expected = hf_fewner.fit(MARKUP)(TEXTS)
    monkeypatch.setattr(standardise, "STARTERS_FOLDER", starters.STARTERS_FOLDER)
    standardise.standardise("starter")
    monkeypatch.delattr("hf_fewner.runtime.learner.sample_standardisation")
    assert_same_results(hf_fewner.fit(MARKUP)(TEXTS), expected)


def test_a_pinned_commit_is_fetched_only_if_the_cache_lacks_it():
    def fetch(is_cached, local_files_only=False):
        if local_files_only and not is_cached:
            raise OSError
        return "cache" if local_files_only else "hub"

    assert [cache_first(fetch, True), cache_first(fetch, False)] == ["cache", "hub"]
    with pytest.raises(OSError):
        cache_first(fetch, False, local_files_only=True)
