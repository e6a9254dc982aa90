import sys
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from hf_fewner.cli.app import app
from tests.cli.fake_model import FakeTagger


@pytest.fixture
def fewner(tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *args, stdin=None: CliRunner().invoke(app, list(map(str, args)), stdin, catch_exceptions=False)


@pytest.fixture
def fake_tagger(monkeypatch):
    tagger = FakeTagger()
    monkeypatch.setitem(sys.modules, "hf_fewner.api", SimpleNamespace(load=tagger.load))
    monkeypatch.setattr("hf_fewner.cli.tagging.quiet_transformers", lambda: None)
    return tagger
