"""Tiny random encoders with real tokenizers, made offline."""

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from hf_fewner.modeling.markup import parse_markup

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
