import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer, BertTokenizer

from hf_fewner.runtime.encoder import piece_kinds
from hf_fewner.training.casing import add_capitals, learning_capitals
from tests.tiny import tiny_crf, tiny_tokenizer

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abeiжσß.-$€1北", "ab", "abe", *(f"##{c}" for c in "abeiжσ1€")]


def uncased():
    return BertTokenizer({piece: index for index, piece in enumerate(PIECES)}, do_lower_case=True)


@pytest.fixture(scope="module")
def cased(tiny_encoder, tmp_path_factory):
    """The model, its embeddings before, and its tokenizer after a save."""
    model, folder = tiny_crf(tiny_encoder()), tmp_path_factory.mktemp("cased")
    model.piece_kinds = piece_kinds(uncased(), len(model.piece_kinds))
    before = model.get_input_embeddings().weight.detach().clone()
    add_capitals(model, uncased())[0].save_pretrained(folder)
    return model, before, AutoTokenizer.from_pretrained(folder, config=model.config.encoder_config)


@given(st.text("abeABEÉéİЖжΣẞßZz1北€$.- \n\u0301\u0332\u00ad"))
def test_words_are_cut_as_before_and_start_with_the_same_embeddings(cased, text):
    model, before, tokenizer = cased
    old, new = (cutter(text, return_offsets_mapping=True) for cutter in (uncased(), tokenizer))
    assert new.offset_mapping == old.offset_mapping
    assert torch.equal(model.get_input_embeddings().weight[new.input_ids], before[old.input_ids])
    assert torch.equal(model.piece_kinds[new.input_ids], model.piece_kinds[old.input_ids])
    assert tokenizer.decode(new.input_ids) == uncased().decode(old.input_ids)


def test_only_a_capital_that_starts_a_word_gives_a_twin(cased):
    _, before, tokenizer = cased
    words = {"Abe": True, "abe": False, "ÉB": True, "aBE": False, "Ж": True, "1A": False}
    first_pieces = [tokenizer(f"a-{word}", add_special_tokens=False).input_ids[2] for word in words]
    assert [piece >= len(before) for piece in first_pieces] == list(words.values())


def test_the_learned_vector_stays_in_the_table(tiny_encoder):
    model = tiny_crf(tiny_encoder())
    tokenizer, twins = add_capitals(model, uncased())
    names, ids = set(model.state_dict()), torch.tensor(tokenizer("Abe abe").input_ids)
    with learning_capitals(model, twins):
        model.capital.data += 1
        learning = model.get_input_embeddings()(ids)
    assert torch.allclose(learning[1], learning[2] + 1)
    assert torch.equal(model.get_input_embeddings()(ids), learning)
    assert set(model.state_dict()) == names


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
def test_a_cased_encoder_is_left_alone(tiny_encoder, architecture):
    model, tokenizer = tiny_crf(tiny_encoder(architecture)), tiny_tokenizer(architecture)
    assert add_capitals(model, tokenizer) == (tokenizer, [])
    before = model.get_input_embeddings().weight.detach().clone()
    with learning_capitals(model, []):
        model.capital.data += 1
    assert torch.equal(model.get_input_embeddings().weight, before)
