from pathlib import Path

import pytest

from tests.data.files import mentions, read, read_noting, refusal, saved


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("[Ada](person) paid 1,000", [[("Ada", "person")]]),
        ("[Ada](person) took the U-Bahn", [[("Ada", "person")]]),
        ('["Help!"](song) is old', [[('"Help!"', "song")]]),
        ("[[York](city) Times](paper)", [[("York", "city"), ("York Times", "paper")]]),
        ("Qui est [Ada](person) ?\nOù es tu ?\nComment vas tu ?", [[("Ada", "person")], [], []]),
        ("The text has a label\n\n[Ada](person) left", [[], [("Ada", "person")]]),
        ("# 1 fan of [Ada](person)", [[("Ada", "person")]]),
        ("[Ada](person)\tpaid\t12", [[("Ada", "person")]]),
    ],
)
def test_markup_is_not_taken_for_another_format(text: str, found: list[list[tuple[str, str]]], tmp_path: Path) -> None:
    assert mentions(read(saved(tmp_path, text))) == found


def test_a_space_before_a_known_type_is_pointed_out(tmp_path: Path) -> None:
    _, warning = read_noting(saved(tmp_path, "[Ada](person) left [sic] (1843)\n[Kurt] (person) came\n"))
    assert "a space comes before their (type): 1 (first at line 2)" in warning


def test_broken_markup_names_its_line(tmp_path: Path) -> None:
    assert ":2: the entity in" in refusal(saved(tmp_path, "[Ada](person) left\n[Kurt](person came\n"))
