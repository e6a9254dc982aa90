"""What the manual names exists."""

import re

import pytest
import typer

from hf_fewner.cli.app import app
from tests.docs.pages import PAGES, ROOT, blocks, commands, prose


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"]\((?!https?:)(.+?)\)", re.sub(r"`.*?`|\$.*?\$", "", prose(page)))
    return [target.partition("#")[::2] for target in targets]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_links_every_page():
    assert {page for page in PAGES if page.startswith("docs/")} <= {path for path, _ in links("README.md")}


@pytest.mark.parametrize("page", PAGES)
def test_commands_have_the_flags_that_are_shown(page):
    for arguments in (found for language, code in blocks(page) if language == "sh" for found in commands(code)):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {argument for argument in arguments if re.match(r"--?[a-z]", argument)} <= flags
