from pathlib import Path


def test_findings_come_with_their_lines_and_are_no_failure(fewner):
    Path("a.txt").write_text("[Ada](person) left.\n\n[Alan](Person) met Ada.\n")
    result = fewner("check", "a.txt")
    assert result.exit_code == 0
    assert "a.txt:3: similar names: 'Person'" in result.stdout
    assert "a.txt:3: not always labelled: 'Ada'" in result.stdout
    assert "2 texts, 2 entities of 2 types" in result.stdout


def test_a_type_name_cannot_drive_the_terminal(fewner):
    record = '{"text": "Ada", "entities": [{"start": 0, "end": 3, "label": "\\u001b[2J[red]\\ud83d"}]}'
    assert "1  \\x1b[2J[red]\\ud83d\n" in fewner("check", "-", stdin=record).stdout
