"""The `fewner` command.

Commands raise `InputError`, warn with `InputWarning` and log to the `hf_fewner` logger; `messages` prints all three.
One that needs a model imports `hf_fewner.api` inside its function, and calls `messages.quiet_transformers()` there.
"""

import os
from typing import Any

import typer
from typer.core import TyperGroup

from .augment import augment
from .check import check
from .convert import convert
from .dataset import dataset
from .distill import distill
from .evaluate import evaluate
from .export import export
from .fit import fit
from .index import index
from .messages import plain_failures, plain_messages
from .predict import predict
from .pretrain import pretrain
from .sample import sample
from .serve import serve
from .strays import RefusingStrays
from .suggest import suggest


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with plain_failures(), plain_messages():
            return super().invoke(ctx)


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
app.command(cls=RefusingStrays)(fit)
app.command()(predict)
app.command()(evaluate)
app.command()(suggest)
app.command()(serve)
app.command()(export)
app.command()(distill)
app.command()(convert)
app.command()(check)
app.command()(sample)
app.command(cls=RefusingStrays)(pretrain)
app.command(cls=RefusingStrays)(augment)
app.command()(index)
app.add_typer(dataset, name="dataset")


def main() -> None:
    # Set through the environment, since importing transformers to tell it would slow every command down.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    app(prog_name="fewner")
