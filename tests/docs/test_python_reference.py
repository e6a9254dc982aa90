"""The signatures in the Python reference are the code's. `...` stands for arguments that are left out."""

import ast
import inspect
import re

import pytest

import hf_fewner
from tests.docs.pages import ROOT, blocks
from tests.promises.surface import TAGGER_METHODS

PAGE = "docs/python.md"
SHOWN = [
    (name, " ".join(arguments.split()))
    for language, code in blocks(PAGE)
    if language == "py"
    for name, arguments in re.findall(r"^([\w.]+)\((.*?)\)$", code, re.MULTILINE | re.DOTALL)
]


def real_parameters(name):
    owner, _, member = {"ner": "ner.__call__"}.get(name, name).partition(".")
    found = hf_fewner.FewShotNERPipeline if owner == "ner" else getattr(hf_fewner, owner)
    parameters = inspect.signature(getattr(found, member) if member else found).parameters
    return {key: parameter for key, parameter in parameters.items() if key != "self"}


def shown_parameters(arguments):
    kept = ", ".join(part for part in arguments.split(", ") if part != "...").removesuffix(", *")
    namespace = {}
    exec(ast.unparse(ast.parse(f"def shown({kept}): pass")), namespace)
    return inspect.signature(namespace["shown"]).parameters


def differences(arguments, real):
    shown, is_whole = shown_parameters(arguments), "..." not in arguments.split(", ")
    for name, parameter in shown.items():
        if name not in real or parameter.kind != real[name].kind or parameter.default not in (real[name].default, ...):
            yield name
    needed = [name for name, one in real.items() if is_whole or one.default is one.empty]
    yield from (name for name in needed if name not in shown)
    positional = [name for name, one in shown.items() if one.kind == one.POSITIONAL_OR_KEYWORD]
    if not arguments.startswith("...") and positional != list(real)[: len(positional)]:
        yield "order"


@pytest.mark.parametrize(("name", "arguments"), SHOWN, ids=[name for name, _ in SHOWN])
def test_a_signature_is_that_of_the_code(name, arguments):
    assert list(differences(arguments, real_parameters(name))) == []


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("old, new, *, soon=1", ["soon"]),
        ("old", ["new"]),
        ("old, ...", ["new"]),
        ("new, old", ["order"]),
        ("old, new=1", ["new"]),
    ],
)
def test_a_wrong_signature_is_noticed(arguments, expected):
    assert list(differences(arguments, real_parameters("ner.rename_type"))) == expected


def test_every_public_name_is_there():
    text = (ROOT / PAGE).read_text(encoding="utf-8")
    assert [name for name in hf_fewner.__all__ if not re.search(rf"(?m)(^|`){name}\b", text)] == []
    assert {f"ner.{name}" for name in TAGGER_METHODS.split()} - {name for name, _ in SHOWN} == {
        "ner.__call__",
        "ner.types",
    }
