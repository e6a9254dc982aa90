"""The public names, signatures and flags, a fact a line. `python -m tests.promises.surface` adds the new ones."""

import dataclasses
import inspect
from enum import Enum
from functools import cached_property
from pathlib import Path

import typer

import hf_fewner
from hf_fewner.augment.propagation import Propagation
from hf_fewner.cli.app import app
from hf_fewner.evaluation.episode_results import EpisodeScores
from hf_fewner.labels.episodes import Episode
from hf_fewner.onnx.tagger import OnnxTagger
from hf_fewner.runtime.example import Entity, Example, ScoredEntity
from hf_fewner.runtime.memory import Evidence

SNAPSHOT = Path(__file__).with_name("surface.txt")

TAGGER_METHODS = (
    "__call__ types annotate highlight redact evaluate complete save_pretrained "
    "add_examples remove_examples add_rules rename_type drop_type"
)
_MODEL = "from_encoder forward save_pretrained push_to_hub"
# As docs/python.md lists them. What a class inherits from transformers unchanged is transformers' to keep.
_METHODS = {
    "FewShotNERPipeline": f"{TAGGER_METHODS} push_to_hub",
    "MannerForFewShotNER": f"{_MODEL} make_prototypes",
    "BertPartialCRF": f"{_MODEL} from_manner with_types",
    "EpisodicTrainer": "train_or_resume",
    "PartialCRFTrainer": "train_or_resume",
}
# Values that users are given, and never construct or import.
_GIVEN = {
    "export": (OnnxTagger, TAGGER_METHODS),
    "scores": (EpisodeScores, "f1 standard_error pooled_f1 to_dict"),
    "evidence": (Evidence, "vectors classes weights"),
    "episode": (Episode, "support query types"),
    "example": (Example, "text entities word_offsets"),
    "entity": (Entity, "start end label"),
    "scored": (ScoredEntity, "start end label score"),
    "propagation": (Propagation, "examples labelled"),
}


def all_commands(command=None, name="fewner"):
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        return [(name, command)]
    return [found for word, inner in command.commands.items() for found in all_commands(inner, f"{name} {word}")]


def signature_facts(name, function, skipped=()):
    """Positions count only where a caller can rely on them, so a new keyword changes no other line."""
    yield f"{name}()"
    parameters = [item for item in inspect.signature(function).parameters.values() if item.name != "self"]
    for position, item in enumerate(parameters):
        if item.kind in (item.VAR_POSITIONAL, item.VAR_KEYWORD):
            yield f"{name}({'*' if item.kind == item.VAR_POSITIONAL else '**'})"
        elif item.name not in skipped:
            place = "keyword" if item.kind == item.KEYWORD_ONLY else f"position {position}"
            yield f"{name}({item.name}): {place}, {'required' if item.default is item.empty else repr(item.default)}"


def member_facts(name, kind, members):
    fields = {*getattr(kind, "__dataclass_fields__", ()), *getattr(kind, "_fields", ())}
    for member in members.split():
        if member in fields or isinstance(getattr(kind, member), property | cached_property):
            yield f"{name}.{member}"
        else:
            yield from signature_facts(f"{name}.{member}", getattr(kind, member))


def class_facts(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("hf_fewner")]
    foreign = next(base for base in kind.__mro__ if base not in ours)
    yield f"{name} is a {foreign.__name__}"
    if dataclasses.is_dataclass(kind) and name.endswith("Arguments"):
        own = {field for base in ours for field in inspect.get_annotations(base)}
        yield from (f"{name}({item.name}): {item.default!r}" for item in dataclasses.fields(kind) if item.name in own)
    elif name.endswith(("Config", "Trainer", "Example")):
        for base in (base for base in ours if "__init__" in vars(base)) if name.endswith("Config") else [kind]:
            yield from signature_facts(name, base.__init__, skipped={"format_version"})
    yield from member_facts(name, kind, _METHODS.get(name, ""))


def command_facts(name, command):
    yield name
    arguments = [item for item in command.params if item.param_type_name == "argument"]
    for item in command.params:
        counts = ["one", "several"] if item.multiple or item.nargs < 0 else ["one"]
        counts = ["nothing"] if getattr(item, "is_flag", False) else counts
        default = "required" if item.required else repr(getattr(item.default, "value", item.default))
        for flag in [f"argument {arguments.index(item)}"] if item in arguments else item.opts:
            yield from (f"{name} {flag}: takes {count}, {default}" for count in counts)
            if isinstance(item.default, Enum):
                yield from (f"{name} {flag} {choice.value}" for choice in type(item.default))


def facts():
    found = []
    for name in hf_fewner.__all__:
        value = getattr(hf_fewner, name)
        found += class_facts(name, value) if inspect.isclass(value) else signature_facts(name, value)
    for name, (kind, members) in _GIVEN.items():
        found += member_facts(name, kind, members)
    for name, command in all_commands():
        found += command_facts(name, command)
    return set(found)


def promised():
    return set(SNAPSHOT.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(promised() | facts())), encoding="utf-8")
