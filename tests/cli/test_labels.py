"""`fewner convert`, `check` and `sample`."""

import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hf_fewner.cli.app import app
from hf_fewner.formats.reader import read_examples
from hf_fewner.labels.sampling import sample_shots
from tests.formats.samples import EXPECTED, GOOD, INPUTS, mentions, read

# Each bad file's line, its cause and its remedy.
BAD = {
    "a-word-without-a-tag.conll": (2, "'left' has no tag", "Give it O"),
    "cut-off.jsonl": (2, "not valid JSON", "export the file again"),
    "empty.jsonl": (1, "empty", "Add labelled texts"),
    "end-before-start.jsonl": (2, "not after its start", "Correct its offsets"),
    "end-past-the-text.jsonl": (2, "outside its text", "count characters from 0"),
    "fewer-tags-than-tokens.jsonl": (2, "tokens (2) and tags (1)", "Give each token a tag"),
    "label-studio-html-offsets.json": ("1 record 1", "HTML", "<Text>"),
    "numbers-without-names.jsonl": (1, "is a number", "Write tags as names"),
    "utf16-without-a-mark.conll": (1, "not utf-8", "--encoding utf-16-le"),
}


@pytest.mark.parametrize("path", sorted((INPUTS / "bad").iterdir()), ids=lambda path: path.name)
def test_a_bad_file_is_refused_and_nothing_is_written(path: Path, tmp_path: Path) -> None:
    line, cause, remedy = BAD[path.name]
    for output in ([], ["-o", str(tmp_path / "out.jsonl")]):
        result = CliRunner().invoke(app, ["convert", str(path), *output])
        assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
        for part in (f"{path.name}:{line}: ", cause, remedy):
            assert part in result.stderr


def test_standard_input_to_standard_output() -> None:
    content = (INPUTS / "bad/utf16-without-a-mark.conll").read_bytes()
    result = CliRunner().invoke(
        app, ["convert", "-", "--from", "conll", "--encoding", "utf-16-le", "--to", "inline"], content
    )
    assert (result.exit_code, result.stdout) == (0, (GOOD / "inline.txt").read_text("utf-8"))


def test_a_file_is_converted_without_heavy_libraries(tmp_path: Path) -> None:
    script = """import sys
from hf_fewner.cli.app import app
app(sys.argv[1:], standalone_mode=False)
print(sorted({"torch", "transformers", "datasets", "pyarrow", "openpyxl"} & set(sys.modules)))"""
    arguments = ["convert", str(GOOD / "prodigy-with-a-rejected-row.jsonl"), "-o", str(tmp_path / "out.conll")]
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert result.stdout == "[]\n"
    assert "rejected tasks skipped: 1" in result.stderr
    assert mentions(read(tmp_path / "out.conll")) == EXPECTED


@pytest.mark.parametrize("source", ["a.txt", "a.ann", "."])
def test_the_input_is_never_overwritten(source: str, tmp_path: Path) -> None:
    (text := tmp_path / "a.txt").write_text("Ada left")
    (tmp_path / "a.ann").write_text("T1\tperson 0 3\tAda")
    result = CliRunner().invoke(app, ["convert", str(tmp_path / source), "-o", str(text)])
    assert (result.exit_code, text.read_text()) == (2, "Ada left")
    assert "both the input and the output" in result.stderr


def test_findings_come_with_their_lines_and_are_no_failure(fewner):
    Path("a.txt").write_text("[Ada](person) left.\n\n[Alan](persno) met Ada.\n")
    result = fewner("check", "a.txt")
    assert result.exit_code == 0
    assert "a.txt:3: similar names: 'persno'" in result.stdout
    assert "a.txt:3: not always labelled: 'Ada'" in result.stdout
    assert "2 texts, 2 entities of 2 types" in result.stdout


def test_a_type_name_cannot_drive_the_terminal(fewner):
    record = '{"text": "Ada", "entities": [{"start": 0, "end": 3, "label": "\\u001b[2J[red]\\ud83d"}]}'
    assert "1  \\x1b[2J[red]\\ud83d\n" in fewner("check", "-", stdin=record).stdout


LABELLED = "".join(f"[Ada {number}](person) left.\n" for number in range(20)) + "In [Oslo](city).\n"


def test_the_sample_is_written_and_a_shortfall_named(fewner):
    Path("a.txt").write_text(LABELLED)
    result = fewner("sample", "a.txt", "--shots", 1, "--seed", 3, "-o", "b.jsonl")
    assert result.stderr == ""
    assert list(read_examples("b.jsonl")) == sample_shots(read_examples("a.txt"), 1, seed=3)
    result = fewner("sample", "a.txt")
    assert len(result.stdout.splitlines()) == 6
    assert result.stderr.startswith("warning: too few mentions for 5 shots: 'city' has 1.")


def test_a_sample_never_replaces_its_source(fewner):
    Path("a.txt").write_text(LABELLED)
    assert (fewner("sample", "a.txt", "-o", "a.txt").exit_code, Path("a.txt").read_text()) == (2, LABELLED)


def test_check_compares_several_files(fewner):
    for name, label in (("a.txt", "person"), ("b.txt", "city")):
        Path(name).write_text(f"[Paris]({label}) is in {name}\n")
    result = fewner("check", "a.txt", "b.txt")
    assert "2 texts" in result.stdout and "a.txt:1" in result.stdout and "b.txt:1" in result.stdout
