"""What a command may replace."""

import os
import shutil
from pathlib import Path

import pytest

import hf_fewner
from hf_fewner.files.atomic import atomic_write, beside, locked
from hf_fewner.runtime.errors import InputError
from hf_fewner.serving.example_file import ExampleFile
from tests.recipes.test_predict_tables import save

LABELS = '{"text": "Ada left.", "entities": [{"start": 0, "end": 3, "label": "person"}]}\n'
COMMANDS = {
    "predict": ("predict", "model", "in.txt"),
    "redact": ("redact", "model", "in.txt"),
    "suggest": ("suggest", "model", "in.txt"),
    "augment": ("augment", "gold.jsonl", "--corpus", "in.txt"),
}
each_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)


@pytest.fixture(autouse=True)
def files(fewner, fake_tagger, monkeypatch):
    monkeypatch.setattr("hf_fewner.recipes.suggest_files.suggest", lambda _, texts, limit, seed: list(texts)[:limit])
    monkeypatch.setattr(
        "hf_fewner.recipes.redact.to_hide",
        lambda tagger, texts, *_: ([one.entity for one in own] for own in tagger.tag(texts)),
    )
    Path("in.txt").write_text("Then Ada left for Oslo by the night train.\nIt rained.\n")
    Path("gold.jsonl").write_text(LABELS)
    Path("model").mkdir()
    Path("model/config.json").write_text('{"model_type": "manner"}')


@each_command
@pytest.mark.parametrize("name", ["labels.jsonl", "model/config.json"])
def test_labels_and_a_models_files_are_replaced_only_by_force(fewner, fake_tagger, command, name):
    Path("labels.jsonl").write_text(LABELS)
    before, result = Path(name).read_bytes(), fewner(*command, "-o", name)
    assert (result.exit_code, Path(name).read_bytes(), fake_tagger.loads) == (2, before, [])
    assert "--force" in result.stderr and ("a model" if "config" in name else "labels") in result.stderr
    assert fewner(*command, "-o", name, "--force").exit_code == 0 and b"train" in Path(name).read_bytes()


@each_command
def test_a_command_replaces_its_own_output_until_that_is_corrected(fewner, command):
    assert [fewner(*command, "-o", "out.jsonl").exit_code for _ in range(2)] == [0, 0]
    assert not list(Path().glob(".*"))
    out, status = Path("out.jsonl"), Path("out.jsonl").stat()
    out.write_text(corrected := out.read_text().replace("person", "patron"))
    os.utime(out, ns=(status.st_atime_ns, status.st_mtime_ns))  # even by an editor that keeps the time
    assert (fewner(*command, "-o", out).exit_code, out.read_text()) == (2, corrected)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_corrected_table_is_labels(fewner, name):
    assert [fewner(*COMMANDS["predict"], "-o", name).exit_code for _ in range(2)] == [0, 0]
    save(name, [["text", "person", "city"], ["Ada left for Oslo.", "Ada", ""]])
    assert "may hold labels" in fewner(*COMMANDS["predict"], "-o", name).stderr


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ("", 0),
        ("an earlier note\n", 0),
        ("It rained.\n" * 5000 + "[Ada](person) left.\n", 2),
        ("Ada B-PER\nleft O\n", 2),
        ('{"text": "It rained.", "entities": []}\n', 2),
        (LABELS[:-20], 2),
        ("T1\tperson 0 3\tAda\n", 2),
    ],
    ids=["empty", "plain", "late markup", "conll", "only negatives", "cut off", "brat"],
)
def test_the_content_decides_and_not_the_name(fewner, content, status):
    Path("out.jsonl").write_text(content)
    assert fewner(*COMMANDS["predict"], "-o", "out.jsonl").exit_code == status


def test_own_output_is_known_on_a_disk_with_coarse_times(fewner, monkeypatch):
    monkeypatch.setattr(os, "utime", lambda path, *_, utime=os.utime, **__: utime(path, (10**9, 10**9)))
    assert [fewner(*COMMANDS["predict"], "-o", "out.jsonl").exit_code for _ in range(2)] == [0, 0]
    Path("out.jsonl").write_text(LABELS)
    assert fewner(*COMMANDS["predict"], "-o", "out.jsonl").exit_code == 2


def test_a_correction_during_the_run_is_kept_and_so_is_the_runs_work(fake_tagger, monkeypatch):
    tag = fake_tagger.tag

    def correcting(texts, **options):
        Path("out.jsonl").write_text(LABELS)
        return tag(texts, **options)

    monkeypatch.setattr(fake_tagger, "tag", correcting)
    with pytest.raises(InputError, match="`force=True`"):
        hf_fewner.predict_files("model", "in.txt", output="out.jsonl")
    assert Path("out.jsonl").read_text() == LABELS
    hf_fewner.predict_files("model", "in.txt", output="out.jsonl", resume=True, force=True)
    assert len(fake_tagger.calls) == 1 and "Oslo" in Path("out.jsonl").read_text()


@pytest.mark.parametrize("command", [("convert", "gold.jsonl"), ("sample", "gold.jsonl")])
def test_no_other_command_writes_over_a_model(fewner, command):
    Path("link.json").symlink_to("model/config.json")
    for name in ("model/config.json", "link.json"):
        assert "a file of a model" in fewner(*command, "-o", name).stderr
    assert [fewner(*command, "-o", "model/labels.jsonl").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("command", [("convert", "gold.jsonl"), *((*one, "--force") for one in COMMANDS.values())])
def test_a_servers_file_is_not_replaced_under_any_name(fewner, command):
    shutil.copy("gold.jsonl", "learn.jsonl")
    Path("link.jsonl").symlink_to("learn.jsonl")
    with ExampleFile(Path("learn.jsonl")).locked():
        for name in ("learn.jsonl", "link.jsonl"):
            assert "a server is writing" in fewner(*command, "-o", name).stderr
    assert Path("learn.jsonl").read_text() == LABELS
    assert fewner(*command, "-o", "learn.jsonl").exit_code == 0


def test_a_running_convert_holds_its_output_and_keeps_its_draft(fewner):
    def meanwhile():
        with pytest.raises(InputError, match="busy"), locked(beside(Path("out.jsonl"), "lock"), "busy"):
            pass
        yield from hf_fewner.read_examples("gold.jsonl")

    assert hf_fewner.write_examples(meanwhile(), Path("out.jsonl")) == 1
    with locked(beside(Path("new.jsonl"), "lock"), "busy"), atomic_write(Path("new.jsonl")) as draft:
        assert "another run" in fewner(*COMMANDS["predict"], "-o", "new.jsonl").stderr
        draft.write(b"converted")
    assert Path("new.jsonl").read_text() == "converted"


def test_a_labelling_config_is_renewed_unless_it_was_edited(fewner, fake_tagger):
    command, config = (*COMMANDS["suggest"], "--to", "label-studio", "-o", "next.json"), Path("next.labelling.xml")
    fewner(*command)
    fake_tagger.types.append("ship")
    assert fewner(*command).exit_code == 0 and "ship" in config.read_text()
    config.write_text("<View>mine</View>")
    result = fewner(*command, "--force")
    assert (result.exit_code, config.read_text()) == (0, "<View>mine</View>")
    assert "was edited" in result.stderr and 'value="ship"' in result.stderr


def test_python_gets_the_suggestions_that_it_writes():
    (picked,) = hf_fewner.suggest_files("model", [Path("in.txt")], output="next.jsonl", limit=1)
    assert [entity.label for entity in picked.entities] == ["person", "city"]
    assert [one.entities for one in hf_fewner.read_examples("next.jsonl")] == [picked.entities]
    with pytest.raises(InputError, match="`limit=0`"):
        hf_fewner.suggest_files("model", "in.txt", output=None, limit=0)
