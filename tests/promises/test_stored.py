"""The second promise: what was stored with a release opens whole."""

import json
from importlib.metadata import version

import pytest
from transformers import PreTrainedModel

import hf_fewner
from hf_fewner.onnx.export import export_model
from hf_fewner.runtime.modeling import code_files
from hf_fewner.saving.seen import seen_by
from tests.promises.storing import ARCHIVES, USES, unpack
from tests.tiny import ENTITIES, EXAMPLES, TEXTS, assert_same_results, spans

pytestmark = pytest.mark.usefixtures("offline")

LEARNING = ("taught", "replayed")  # a later release may learn better


@pytest.fixture(scope="module", params=sorted(ARCHIVES.iterdir()), ids=lambda archive: archive.name)
def stored(request, tmp_path_factory):
    return unpack(request.param.name.removesuffix(".tar.xz"), tmp_path_factory.mktemp("stored"))


def nearly(value, tolerance):
    if isinstance(value, dict):
        return {key: nearly(inner, tolerance) for key, inner in value.items()}
    if isinstance(value, list):
        return [nearly(inner, tolerance) for inner in value]
    return pytest.approx(value, abs=tolerance) if isinstance(value, float) else value


def test_this_version_has_its_archive():
    assert (ARCHIVES / f"{version('hf_fewner')}.tar.xz").exists()


@pytest.mark.parametrize(
    ("use", "name"), [(use, name) for use, (_, names) in USES.items() for name in names if use not in LEARNING]
)
def test_it_gives_what_it_gave(stored, monkeypatch, use, name):
    monkeypatch.chdir(stored)
    expected = json.loads((stored / "results.json").read_bytes())[f"{use} {name}"]
    assert any(expected), "there is nothing to compare"
    # int8 rounds differently on each kind of CPU.
    assert USES[use][0](name) == nearly(expected, 0.02 if name.endswith("int8") else 1e-3)


def test_a_file_of_lessons_teaches_them_all(stored, monkeypatch):
    monkeypatch.chdir(stored)
    assert (14, 22, "state") in spans(USES["replayed"][0]("learned.jsonl"))[3]


@pytest.mark.parametrize("name", ["manner", "published"])
def test_a_model_learns_on_and_keeps_its_types(stored, name):
    ner = hf_fewner.load(stored / name, device="cpu")
    before = ner(TEXTS)
    ner.add_examples(["We met [Kurt](person) in [Oslo](city), in [May](month)."])
    assert ner.types == ["city", "person", "month"]
    assert all(set(old) <= set(new) for old, new in zip(ENTITIES, spans(ner(TEXTS)), strict=True))
    if name == "manner":  # MANNER's own span head learns nothing without steps
        assert (24, 27, "month") in spans([ner("We met Kurt in Oslo, in May.")])[0]
    ner.learner.withdraw(ner.learner.examples)
    assert spans(ner(TEXTS)) == spans(before)


@pytest.mark.parametrize("name", ["manner", "published", "crf"])
def test_saved_or_exported_again_a_model_gives_the_same_and_holds_no_hash(stored, tmp_path, name):
    ner = hf_fewner.load(stored / name, device="cpu")
    ner.save_pretrained(tmp_path / "model")
    export_model(stored / name, tmp_path / "export")
    for folder in (tmp_path / "model", tmp_path / "export"):
        again, config = hf_fewner.load(folder, device="cpu"), (folder / "config.json").read_text()
        assert_same_results(again(TEXTS), ner(TEXTS))
        assert json.loads(config)["format_version"] == 2 and not any(text in config for text in seen_by(ner).labelled)
    assert name != "crf" or seen_by(ner).labelled_among(EXAMPLES)
    assert name != "manner" or hf_fewner.load(tmp_path / "model").config.current_scores("folds")["folds"] == 2


def test_a_model_that_its_own_code_loaded_is_a_base(stored):
    kind = hf_fewner.MannerForFewShotNER
    # transformers' own loading leaves it in its format, as the code in its folder would.
    old = PreTrainedModel.from_pretrained.__func__(kind, stored / "manner")
    assert old.config.format_version == json.loads((stored / "manner/config.json").read_bytes())["format_version"]
    assert spans(hf_fewner.fit(["It rained."], base=old, device="cpu")(TEXTS)) == ENTITIES


@pytest.mark.parametrize("saver", ["pipeline", "model"])
def test_saving_over_a_model_of_the_first_release_removes_its_code_and_no_more(tmp_path, saver):
    folder = unpack("0.1.0", tmp_path, "manner")
    ner, weights = hf_fewner.load(folder, device="cpu"), (folder / "model.safetensors").read_bytes()
    save = (ner if saver == "pipeline" else ner.model).save_pretrained
    (folder / "spans.py").write_text("# mine")
    with pytest.raises(hf_fewner.InputError, match=r"spans\.py of your own"):
        save(folder)
    assert (folder / "model.safetensors").read_bytes() == weights

    (folder / "spans.py").rename(folder / "mine.py")
    save(folder)
    (folder / "scoring.py").write_text("# mine too, though that release had a file of this name")
    save(folder)
    assert {path.name for path in folder.glob("*.py")} == {"mine.py", "scoring.py", *(f.name for f in code_files())}
    assert_same_results(hf_fewner.load(folder, device="cpu")(TEXTS), ner(TEXTS))
