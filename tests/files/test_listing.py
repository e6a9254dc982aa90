"""A folder and its archive give the same texts, and nothing is left out unsaid."""

import shutil
import warnings

import pytest

from hf_fewner.corpus.reader import Corpus
from hf_fewner.formats.texts import Texts, bare_texts
from hf_fewner.runtime.errors import InputWarning
from tests.formats.samples import mentions, read_noting

ADA, HIDDEN = "T1\tperson 0 3\tAda", (".git/config", ".ipynb_checkpoints/a.txt", "__MACOSX/a.txt", "~$a.txt")


@pytest.fixture(params=["folder", "zip", "gztar"])
def packed(request, tmp_path):
    def pack(files):
        for name, content in files.items():
            (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        folder = str(tmp_path / "in")
        return folder if request.param == "folder" else shutil.make_archive(folder, request.param, folder)

    return pack


def tagged(source):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return sorted(example.text for example in Texts([source])), " ".join(str(one.message) for one in caught)


def test_only_a_readme_a_licence_and_files_of_other_kinds_are_left_out(packed):
    data = {"license_agreement.txt": "A", "notice.txt": "B", "notice_1.txt": "C"}
    others = {"README_en.md": "No", "LICENSE": "No", "NOTICE.txt": "No", "page.css": "No", "scan.pdf": "%PDF-1"}
    texts, warning = tagged(packed(data | others | dict.fromkeys(HIDDEN, "No")))
    assert texts == ["A", "B", "C"]
    assert "left out for their names: 5" in warning


def test_a_corpus_has_no_hidden_file(packed):
    assert [one.text for one in Corpus(packed({"a.txt": "Ada"} | dict.fromkeys(HIDDEN, "No"))).documents()] == ["Ada"]


def test_other_files_beside_a_brat_corpus_are_counted(packed):
    source = packed({"old/a.txt": "Ada left", "old/a.ann": ADA, "b.csv": "text\nBob came", "c.txt": "Eve ran"})
    texts, warning = tagged(source)
    assert texts == ["Ada left", "Eve ran"]
    assert all("no part of the brat corpus: 1" in one for one in (warning, read_noting(source)[1]))


def test_what_is_left_out_of_a_test_set_is_said(packed):
    with pytest.warns(InputWarning, match="left out for their names: 1"):
        assert bare_texts(packed({"a.iob": "Ada B-x\nleft O\n", "b.yml": "Bob", "c.txt": "Eve"}), "utf-8", None) == [
            "Ada left",
            "Eve",
        ]


def test_an_editors_copies_are_no_labels(packed):
    files = {"notice1.txt": "Ada left", "notice1.ann": ADA, "annotation.conf": "[entities]"}
    files |= {".ipynb_checkpoints/a.txt": "Ada left", ".ipynb_checkpoints/a.ann": ADA.replace("person", "city")}
    examples, warning = read_noting(packed(files))
    assert (mentions(examples), warning) == ([[("Ada", "person")]], "")


def test_a_linked_folder_is_read_and_a_loop_ends(tmp_path):
    for name in ("in", "other"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.txt").write_text(name)
    (tmp_path / "in/link").symlink_to(tmp_path / "other")
    (tmp_path / "other/back").symlink_to(tmp_path / "in")
    assert tagged(str(tmp_path / "in")) == (["in", "other"], "")
