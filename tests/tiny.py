"""Tiny random encoders with real tokenizers, made offline, and models on them."""

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from hf_fewner.models.crf import BertPartialCRF
from hf_fewner.models.manner import MannerForFewShotNER
from hf_fewner.models.pipeline import FewShotNERPipeline
from hf_fewner.runtime.configuration import PUBLISHED_SETTINGS
from hf_fewner.runtime.encoder import make_windower
from hf_fewner.runtime.example import parse_markup
from hf_fewner.runtime.passages import make_chains
from hf_fewner.training.adaptation import adapt
from hf_fewner.training.crf_steps import chain_inputs
from hf_fewner.training.steps import Adaptation

ARCHITECTURES = ("bert", "roberta", "xlm-roberta", "distilbert", "modernbert")

MARKUP = (
    "[Ada Lovelace](person) was born in [London](city).",
    "[Alan Turing](person) studied in [Cambridge](city).",
    "The train from [Oslo](city) was late, said [Grace Hopper](person).",
    "[Kurt](person) moved to [New York](city) in May.",
    "We met [Emmy Noether](person) in [Paris](city).",
    "It rained all day.",
)
EXAMPLES = tuple(map(parse_markup, MARKUP))
TEXTS = [example.text for example in EXAMPLES]
ENTITIES = [list(example.entities) for example in EXAMPLES]
TYPES = ["city", "person"]

# Spelled out, so that tuning the config's defaults leaves the tests alone.
SETTINGS = {
    "typing_unit": "mention",
    "projection_size": 16,
    "cosine_scale": 16.0,
    "description_weight": 0.0,
    "retrieval": "none",
    "memory_weight": 0.0,
    "inference_network": False,
    "memory_size": 6,
    "min_memory_vectors": 3,
    "transported_mass": 1.0,
    "variational": False,
    "rejection": True,
    "related_similarity": 0.6,
    "memory_margin": 0.2,
    "detects_any_type": True,
    "window_size": 64,
    "dropout": 0.0,
}
PUBLISHED = PUBLISHED_SETTINGS | {"projection_size": 16}
VARIANTS = {
    "mention": {},
    "described": {"description_weight": 1.0},
    "prototypes": {"regression": False},
    "published": PUBLISHED,
    "published with the regression": PUBLISHED | {"regression": True},
    "without memory": PUBLISHED | {"retrieval": "none"},
    "cosine retrieval": PUBLISHED | {"retrieval": "cosine"},
    "deterministic": PUBLISHED | {"variational": False},
    "VM-ProtoNet": PUBLISHED | {"typing_unit": "tag"},
    "partial transport": {"retrieval": "transport", "memory_weight": 0.3, "transported_mass": 0.7},
}

_STEPS = {
    "steps": 50,
    "learning_rate": 5e-3,
    "head_learning_rate": None,
    "batch_pieces": None,
    "tuned_layers": None,
    "decay": False,
    "adam_epsilon": 1e-8,
    "max_grad_norm": 5.0,
}
_SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
_CORPUS = [text for example in EXAMPLES for text in (example.text, example.text.lower())]
_CORPUS.append("abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ 0123456789 .,:-'[]<>/ 北京 北京 北京 大学")


def tiny_tokenizer(architecture="bert"):
    """WordPiece, byte-level BPE or Unigram, as the architecture's real models have."""
    if architecture in ("bert", "distilbert"):
        words = sorted({word for text in _CORPUS[:-1] for word in text.replace(".", "").replace(",", "").split()})
        letters = sorted(set("".join(_CORPUS)) - {" "})
        pieces = [
            *_SPECIAL,
            *letters,
            *(f"##{letter}" for letter in letters),
            *(word for word in words if len(word) < 7),
        ]
        backend = Tokenizer(models.WordPiece({piece: index for index, piece in enumerate(pieces)}, unk_token="<unk>"))
        backend.normalizer = normalizers.BertNormalizer(lowercase=False)
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        backend.decoder = decoders.WordPiece()
    elif architecture == "xlm-roberta":
        words = sorted({f"▁{word}" for text in _CORPUS for word in text.split() if len(word) < 7})
        pieces = dict.fromkeys([*_SPECIAL, "▁", "北京", *sorted(set("".join(_CORPUS)) - {" "}), *words], -1.0)
        backend = Tokenizer(models.Unigram(list(pieces.items()), unk_id=3))
        backend.normalizer = normalizers.NFKC()
        backend.pre_tokenizer = pre_tokenizers.Metaspace()
        backend.decoder = decoders.Metaspace()
    else:
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=400, special_tokens=_SPECIAL, initial_alphabet=alphabet)
        backend.train_from_iterator(_CORPUS, trainer)
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, cls_token="<s>", pad_token="<pad>", sep_token="</s>", unk_token="<unk>"
    )


def save_tiny_encoder(folder, architecture="bert", **settings):
    """Save a random two-layer encoder with its tokenizer, and return the folder. It has no dropout."""
    tokenizer = tiny_tokenizer(architecture)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 130}
    if architecture == "distilbert":
        sizes |= {"hidden_dim": 64, "dropout": 0.0, "attention_dropout": 0.0}
    elif architecture == "modernbert":
        sizes |= {"intermediate_size": 64, "local_attention": 8, "cls_token_id": 0, "sep_token_id": 2}
    else:
        sizes |= {"intermediate_size": 64, "hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    config = AutoConfig.for_model(architecture, vocab_size=len(tokenizer), **ids, **(sizes | settings))
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def tiny_model(folder, *, remembering=False, **settings):
    """New heads on a tiny encoder. If `remembering`, its memory holds two random source types."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model = MannerForFewShotNER.from_encoder(folder, **(SETTINGS | settings))
        for name in ("plant", "film") if remembering else ():
            model.memory.write(name, torch.nn.functional.normalize(torch.randn(5, model.config.projection_size)))
    return model


def tiny_windower(model):
    return make_windower(tiny_tokenizer(model.config.encoder_config.model_type), model.config)


def as_pipeline(model, device="cpu"):
    tokenizer = tiny_tokenizer(model.config.encoder_config.model_type)
    return FewShotNERPipeline(model, tokenizer, device=device)


def learn(model, examples=EXAMPLES, **settings):
    """Adapt the model in place, by default for long enough to know the examples by heart."""
    settings = _STEPS | settings
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        adapt(model, tiny_windower(model), examples, Adaptation(**settings))
    return model


def tiny_crf(folder, **settings):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return BertPartialCRF.from_encoder(folder, **({"types": TYPES, "window_size": 64, "dropout": 0.0} | settings))


def crf_batch(model):
    """`EXAMPLES` as the packed arguments of a CRF model."""
    return chain_inputs(make_chains(tiny_windower(model), EXAMPLES, TYPES), model.config)


def learn_crf(model):
    """Train a CRF model in place, until it knows `EXAMPLES` by heart."""
    batch, optimizer = crf_batch(model), torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(50):
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return model


def spans(results):
    """A pipeline's results for several texts, in the form of `ENTITIES`."""
    return [[(item["start"], item["end"], item["entity_group"]) for item in found] for found in results]


def assert_same_results(results, expected, tolerance=1e-4):
    assert any(expected), "nothing was found, so there is nothing to compare"
    assert spans(results) == spans(expected)
    scores, expected_scores = ([item["score"] for found in side for item in found] for side in (results, expected))
    assert scores == pytest.approx(expected_scores, abs=tolerance)


def knowledge(ner):
    """What the pipeline's model has learned without gradients."""
    state = ner.model.state_dict()
    return {name: tensor.clone() for name, tensor in state.items() if name.startswith(("support.", "summary."))}


def assert_same_knowledge(ner, other):
    # Features are rounded to 16 bits, and a text's last bit can depend on the others in its batch.
    torch.testing.assert_close(knowledge(ner), knowledge(other), atol=2e-3, rtol=1e-4)
