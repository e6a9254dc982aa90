"""A starter whose layers all changed, and whose vocabulary gained capitals."""

import shutil
from pathlib import Path

import pytest
import torch
from tokenizers import normalizers
from transformers import AutoTokenizer

import hf_fewner
from hf_fewner.hub.load import load_base
from hf_fewner.runtime.encoder import CAPITAL, TWINS
from hf_fewner.saving.folder import named_tokenizer
from hf_fewner.training.casing import add_capitals, learning_capitals
from starter.saving import save_small_starter
from tests.tiny import MARKUP, TEXTS, assert_same_results, tiny_model, tiny_tokenizer

pytestmark = pytest.mark.usefixtures("offline")


@pytest.fixture
def trained(as_starters, tiny_encoder, tmp_path, monkeypatch):
    """The model as it was in training, with its tokenizer. It is installed as the small starter."""
    monkeypatch.chdir(tmp_path)
    encoder, uncased = shutil.copytree(tiny_encoder(), tmp_path / "encoder"), tiny_tokenizer()
    uncased.backend_tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    uncased.save_pretrained(encoder)
    model = tiny_model(encoder, description_weight=1.0, has_trained_heads=True)
    tokenizer, twins = add_capitals(model, uncased)
    torch.manual_seed(0)
    with learning_capitals(model, twins) as capital:
        for name, parameter in model.named_parameters():
            if "word_embeddings" not in name:
                parameter.data = (parameter.data + 0.02 * torch.randn_like(parameter)).half().float()
    capitals = {TWINS: torch.tensor(twins), CAPITAL: capital}
    save_small_starter(model, tokenizer, capitals, as_starters(encoder) / "starter-small")
    return model, tokenizer


def test_it_loads_as_it_was_trained(trained):
    model, tokenizer = load_base("starter-small")
    torch.testing.assert_close(model.state_dict(), trained[0].state_dict(), rtol=0, atol=0)
    assert tokenizer("Ada").input_ids == trained[1]("Ada").input_ids != tokenizer("ada").input_ids


@pytest.mark.parametrize("compact", [False, True])
def test_a_saved_model_keeps_the_capitals(trained, compact):
    ner = hf_fewner.fit(MARKUP, base="starter-small", device="cpu")
    ner.save_pretrained("saved", compact=compact)
    assert_same_results(hf_fewner.load("saved", device="cpu")(TEXTS), ner(TEXTS))
    loaded = AutoTokenizer.from_pretrained("saved", config=ner.config.encoder_config)
    assert loaded(TEXTS).input_ids == trained[1](TEXTS).input_ids
    assert named_tokenizer(Path("saved")) is None  # or a push would remove the repo's


def test_its_model_alone_is_a_base_with_the_right_tokenizer(trained):
    first = hf_fewner.fit(MARKUP, base="starter-small")
    assert hf_fewner.fit(["It rained."], base=first.model).tokenizer(TEXTS).input_ids == trained[1](TEXTS).input_ids
