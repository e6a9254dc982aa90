"""`fewner distill`, from a tiny teacher to a saved student."""

import json
import re
import shutil
from itertools import product
from pathlib import Path

import pytest
import torch
from transformers import BertTokenizer

import hf_fewner
from hf_fewner.recipes import distill
from hf_fewner.runtime.example import hash_text
from hf_fewner.saving.seen import seen_by
from tests.tiny import ENTITIES, EXAMPLES, MARKUP, TEXTS, save_tiny_encoder, spans, tiny_tokenizer

pytestmark = pytest.mark.usefixtures("offline")

CORPUS = [
    f"{text[:-1]}{ending}" for text, ending in product(TEXTS, (".", " .", " all day.", " in May.", ", said we.", ","))
]
DEV = "Then the quick train left [Paris](city) all day long."
FILES = {
    "corpus.txt": "\n".join([*CORPUS, "Then the quick train left Paris all day.", "We all rained on it so late."]),
    "gold.txt": "\n".join(MARKUP),
    "dev.txt": DEV,
    "test.txt": "we all rained on it so late",
    "few.txt": "\n".join(TEXTS * 10),
    "foreign.txt": "[Dune](book) is long.",
    "index/fewner-index.json": "{}",
    "thesis/one.tex": "...",
}
DISTILL = ("distill", "teacher", "--corpus", "corpus.txt", "--student", "encoder")


@pytest.fixture(scope="module")
def uncased_encoder(tmp_path_factory):
    folder = save_tiny_encoder(tmp_path_factory.mktemp("uncased"), initializer_range=0.1)
    special = {
        "cls_token": "<s>",
        "pad_token": "<pad>",
        "sep_token": "</s>",
        "unk_token": "<unk>",
        "mask_token": "<unk>",
    }
    BertTokenizer(tiny_tokenizer().get_vocab(), do_lower_case=True, **special).save_pretrained(folder)
    return folder


@pytest.fixture
def fewner(fewner, uncased_encoder, model_folder):
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Path("encoder").symlink_to(uncased_encoder)
    shutil.copytree(model_folder, "teacher")
    return fewner


@pytest.fixture
def lessons(monkeypatch):
    """The texts of the corpus that the student is given."""
    texts, imitate = [], distill.imitate

    def watched(student, windower, corpus, *rest):
        texts.extend(soft.text for soft in corpus)
        return imitate(student, windower, corpus, *rest)

    monkeypatch.setattr(distill, "imitate", watched)
    return texts


def test_a_student_learns_from_its_teacher_alone(fewner, lessons):
    result = fewner(*DISTILL, "--steps", 150, "-o", "student")
    assert result.exit_code == 0, result.stderr
    agreement, speeds = result.stdout.splitlines()
    assert re.fullmatch(
        r"Agreement with the teacher in 3 held-out sentences: F1 \d+\.\d on its \d+ entities.", agreement
    )
    assert re.fullmatch(r"Sentences a second: teacher [\d.]+, student [\d.]+", speeds)
    assert len(lessons) == len(set(FILES["corpus.txt"].splitlines())) - 3

    student = hf_fewner.load("student")
    assert spans(student(TEXTS)) == ENTITIES
    capital, small = (student.tokenizer(word, return_tensors="pt") for word in ("Oslo", "oslo"))
    assert not torch.allclose(student.model(**capital).logits, student.model(**small).logits)
    assert student.model(**capital, labels=torch.zeros_like(capital.input_ids)).loss > 0
    assert str(Path.cwd()) not in Path("student/config.json").read_text() + Path("student/README.md").read_text()


def test_dev_and_excluded_text_is_not_learned_from(fewner, lessons):
    result = fewner(
        *DISTILL, "--gold", "gold.txt", "--dev", "dev.txt", "--exclude", "test.txt", "--steps", 40, "-o", "s"
    )
    assert "On dev: precision" in result.stderr
    assert len(lessons) > 20
    assert set(lessons) <= set(CORPUS) - set(TEXTS)
    student = hf_fewner.load("s")
    assert student.config.current_scores()["gold"] == 1
    assert seen_by(student).labelled_among(EXAMPLES) == set(map(hash_text, TEXTS))


def test_a_crf_teaches_another_kind_of_encoder_repeatably_and_passes_on_its_descent(fewner, learned, tiny_encoder):
    teacher = learned("crf", "xlm-roberta")
    teacher.model.config.encoder_config.hf_fewner_lineage = "starter_weights"
    teacher.save_pretrained("teacher")
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        fewner(*DISTILL[:4], "--student", tiny_encoder("roberta"), "--steps", 3, "--seed", seed, "-o", name)
    a, b, c = (Path(name, "model.safetensors").read_bytes() for name in "abc")
    assert a == b != c
    encoder = json.loads(Path("a/config.json").read_text())["encoder_config"]
    assert encoder["hf_fewner_lineage"] == "starter_teaching"
    assert "starter_weights" not in encoder.values()
    assert "It holds no weights of hf_fewner's starter" in Path("a/README.md").read_text()


def test_a_teacher_that_finds_nothing_is_refused(fewner, learned):
    teacher = learned("crf")
    teacher.model.classifier.bias.data[0] = 100
    teacher.save_pretrained("teacher")
    assert "confident of no entity" in fewner(*DISTILL, "--steps", 1, "-o", "student").stderr
    assert not Path("student").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("teacher --corpus missing.txt -o out", "missing.txt"),
        ("teacher --corpus index -o out", "Name its corpus"),
        ("teacher --corpus few.txt --student encoder -o out", "has 6 distinct sentences"),
        ("teacher --corpus corpus.txt -o teacher", "is the teacher"),
        ("teacher --corpus corpus.txt -o thesis", "is not a model"),
        ("teacher --corpus corpus.txt --gold foreign.txt -o out", "types of --gold: book"),
        ("teacher --corpus corpus.txt --student thesis -o out", "no config.json"),
        ("teacher --corpus - --dev - -o out", "only once"),
        ("teacher --corpus corpus.txt --steps 0 -o out", "--steps"),
        ("encoder --corpus corpus.txt -o out", "not a model saved by hf_fewner"),
    ],
)
def test_bad_input_is_refused(fewner, arguments, message):
    result = fewner("distill", *arguments.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not Path("out").exists()
