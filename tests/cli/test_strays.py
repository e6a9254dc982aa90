from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def files(fewner):
    for name, city in {"gold": "Oslo", "more": "Rome", "test": "Bern"}.items():
        Path(name).write_text(f"The ferry to [{city}](city) was late.\n")
    Path("corpus").write_text("We saw Oslo in May.\nThey all love Rome.\n")


@pytest.mark.parametrize(
    "command",
    [
        "fit gold -o model --dev test more",
        "fit --partial gold --dev=test more -o model",
        "fit gold --corpus corpus more -o model",
        "pretrain gold --dev test more -o model",
        "augment gold --corpus corpus --exclude test more",
    ],
)
def test_a_second_value_of_a_flag_is_not_learned_from(fewner, command):
    result = fewner(*command.split())
    assert result.exit_code == 2 and "takes one value, so more would be learned from" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "gold more --corpus corpus --exclude test",
        "--corpus corpus --exclude test gold more",
        "-n 5 --exclude test gold more --corpus corpus",
        "gold --corpus corpus --exclude test -n 5 more",
        "gold --corpus corpus --exclude test -- more",
    ],
)
def test_files_may_stand_anywhere_else(fewner, arguments):
    result = fewner("augment", *arguments.split())
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 2)
