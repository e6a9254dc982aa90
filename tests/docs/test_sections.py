"""Single sections of pages whose other code needs more than a tiny model."""

import re
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from hf_fewner import write_examples
from tests.docs.pages import ROOT, commands
from tests.tiny import EXAMPLES, TEXTS


@pytest.fixture
def follow(fewner, model_folder):
    """Runs the code under a heading, and gives its variables."""
    shutil.copytree(model_folder, "my-model")

    def follow(page, heading):
        section = re.split(r"\n##+ ", (ROOT / page).read_text("utf-8").partition(f"# {heading}\n")[2])[0]
        names = {}
        for language, code in re.findall(r"^```(\w+)\n(.*?)^```", section, re.MULTILINE | re.DOTALL):
            if language == "python":
                exec(code, names)
            else:
                assert {fewner(*arguments).exit_code for arguments in commands(code)} == {0}
        return names

    return follow


def test_documents(follow):
    Path("contracts").mkdir()
    Path("contracts/lease.txt").write_bytes(f"{TEXTS[1]}\r\n\r\nAda\r\nLovelace was born in London.\r\n".encode())
    names = follow("docs/tagging.md", "Documents")
    assert names["record"]["offset"] == len(TEXTS[1]) + 4 and names["entity"]["text"] == "London"


def test_pandas(follow):
    names = follow("docs/tagging.md", "In pandas")
    assert names["df"]["found"][7][1]["word"] == names["tagged"]["entities"][7][1]["text"] == "London"


def test_spacy(follow):
    pytest.importorskip("spacy")
    import_module("hf_fewner.spacy_component")  # a checkout that is not installed has no entry point
    assert [span.text for span in follow("docs/switching.md", "From spaCy")["doc"].ents] == ["Ada Lovelace", "London"]


def test_evaluating(follow):
    write_examples(EXAMPLES, Path("test.jsonl"))
    assert follow("docs/checking.md", "Score on a test set")["scores"]["f1"] == 1
