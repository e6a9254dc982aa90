"""The `fewner` command.

Commands raise `InputError`, warn with `InputWarning` and log to the `hf_fewner` logger; `messages` prints all three.
Each imports its recipe inside its function, so that `--help` and the other commands start quickly.
"""

import atexit
import gc
import os
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from ..runtime.errors import InputError
from .corpus import augment, index
from .deployment import export, serve
from .inference import evaluate, predict, redact, suggest
from .labels import check, convert, dataset, sample
from .messages import plain_failures, plain_messages
from .training import distill, edit, fit, pretrain

_NOT_TO_LEARN = ("--dev", "--exclude", "--corpus")


class _RefusingStrays(TyperCommand):
    """Refuses a further FILE that directly follows the value of a flag whose files are no labelled examples.

    In `fit train --dev a b`, `b` would silently be learned from.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        valued = {name for item in self.params if not getattr(item, "is_flag", False) for name in item.opts}
        rest, flag, has_file = iter(args), None, False
        for word in rest:
            if word == "--":
                break
            if word.startswith("-") and word != "-":
                flag = word.partition("=")[0]
                if word in valued:
                    next(rest, None)
            elif has_file and flag in _NOT_TO_LEARN:
                raise InputError(
                    f"{flag} takes one value, so {word} would be learned from as labelled examples. "
                    f"Repeat {flag} before it, or move it next to the other labelled files."
                )
            else:
                flag, has_file = None, True
        return super().parse_args(ctx, args)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with plain_failures(), plain_messages():
            return super().invoke(ctx)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] == "train":  # for which the nearest name would be `pretrain`
            raise InputError("there is no command 'train'. `fewner fit` makes a model from labelled examples.")
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def fewner() -> None:
    """Named-entity recognition from a few labelled sentences."""


# In the order that --help lists them.
app.command(cls=_RefusingStrays)(fit)
app.command()(predict)
app.command()(redact)
app.command()(evaluate)
app.command()(edit)
app.command()(suggest)
app.command()(serve)
app.command()(export)
app.command()(distill)
app.command()(convert)
app.command()(check)
app.command()(sample)
app.command(cls=_RefusingStrays)(pretrain)
app.command(cls=_RefusingStrays)(augment)
app.command()(index)
app.add_typer(dataset, name="dataset")


def main() -> None:
    # Set through the environment, since importing transformers to tell it would slow every command down.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # Importing torch and transformers makes a million objects that live on. Searching them for cycles, again and
    # again and once more at the exit, slows a short command down.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    app(prog_name="fewner")
