import shutil
from pathlib import Path

import pytest

from tests.formats.samples import EXPECTED, GOOD, mentions, read, read_noting, refusal, saved


def document(folder: Path, text: str, annotations: str, name: str = "a") -> Path:
    saved(folder, text, f"{name}.txt")
    saved(folder, annotations, f"{name}.ann")
    return folder


def test_a_folder_its_zip_and_one_document(tmp_path: Path) -> None:
    expected = [[(text, label.replace(" ", "_")) for text, label in sentence] for sentence in EXPECTED]
    assert mentions(read(GOOD / "brat")) == expected
    assert mentions(read(shutil.make_archive(str(tmp_path / "all"), "zip", GOOD, "brat"))) == expected
    assert mentions(read(GOOD / "brat/1.ann")) == mentions(read(GOOD / "brat/1.txt")) == expected[:1]


@pytest.mark.parametrize(
    ("text", "offsets"), [("Hi\r\nAda", "4 7"), ("Hi\r\nAda", "3 6"), ("\ufeffHi Ada", "4 7"), ("😀 Ada", "3 6")]
)
def test_a_spans_text_tells_how_offsets_count(text: str, offsets: str, tmp_path: Path) -> None:
    assert mentions(read(document(tmp_path, text, f"T1\tperson {offsets}\tAda\r\n"))) == [[("Ada", "person")]]


def test_fragments_events_and_unlabelled_texts_are_counted(tmp_path: Path) -> None:
    annotations = (
        "T1\tperson 0 3;4 8\tAda King\nT2\tlimb 14 18;29 32\tleft arm\nT3\tHurt 9 13\thurt\nE1\tHurt:T3 Who:T1\n"
    )
    document(tmp_path, "Ada\nKing hurt left and right arm", annotations)
    saved(tmp_path, "Not yet", "b.txt")
    examples, warning = read_noting(tmp_path)
    assert mentions(examples) == [[("Ada\nKing", "person"), ("left", "limb"), ("arm", "limb")]]
    for cause in ("for each part: 1", "event triggers skipped: 1", "never labelled: 1"):
        assert cause in warning


def test_documents_come_in_the_order_of_their_numbers(tmp_path: Path) -> None:
    for name in ("10", "9"):
        document(tmp_path, name, f"T1\tx 0 {len(name)}\t{name}", name)
    assert [example.text for example in read(tmp_path)] == ["9", "10"]


def test_documents_that_nobody_opened_are_skipped(tmp_path: Path) -> None:
    for name, is_labelled in enumerate([True, False, True, False, False]):
        document(tmp_path, f"Ada {name}", "T1\tperson 0 3\tAda" * is_labelled, str(name))
    examples, warning = read_noting(tmp_path)
    assert [example.text for example in examples] == ["Ada 0", "Ada 1", "Ada 2"]
    assert "nobody seems to have opened them: 2" in warning
    assert mentions(read(tmp_path / "4.ann")) == [[]]


def test_mistakes_name_their_line(tmp_path: Path) -> None:
    assert "a.ann:1: the offsets 0 3 select 'So ', not 'Ada'" in refusal(document(tmp_path, "So Ada", "T1\tx 0 3\tAda"))
    assert "a.ann:2: this is not a brat span" in refusal(document(tmp_path, "Ada", "\nT1\tperson\tAda"))
    (tmp_path / "a.txt").unlink()
    assert "a.txt, is missing" in refusal(tmp_path)
