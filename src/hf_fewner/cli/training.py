"""`fewner fit`, `edit`, `pretrain` and `distill`: the commands that make a model."""

import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from ..files.swap import recover
from ..recipes.arguments import as_corpus, as_sources, check_inputs
from ..recipes.taggers import load_tagger, quiet_saving, quiet_transformers
from ..runtime.errors import InputError
from ..runtime.example import KEPT_FILES, split_types
from ..saving.folder import check_destination, compact_setting
from . import options
from .messages import say, show

logger = logging.getLogger(__name__)


def fit(
    output: options.OutputFolder,
    files: Annotated[
        list[str] | None, typer.Argument(metavar="FILE...", help="Labelled examples, or - for standard input.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="An encoder, a source model or a fitted one. By default it suits the text."),
    ] = None,
    method: Annotated[
        str,
        typer.Option(metavar="auto|manner|crf", help="The kind of model. auto is manner, unless the base is a CRF."),
    ] = "auto",
    types: options.Types = None,
    describe: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=TEXT]", help="Describe a type, or declare one without examples. Repeatable."),
    ] = None,
    lists: options.Lists = None,
    patterns: options.Patterns = None,
    rules_only: options.RulesOnly = None,
    barred: options.Barred = None,
    corpus: options.Corpus = None,
    exclude: options.Exclude = None,
    dev: options.Dev = None,
    folds: Annotated[
        int | None, typer.Option(metavar="K", help="Estimate F1 and calibrate by cross-validation, in K more fits.")
    ] = None,
    partial: Annotated[bool, typer.Option("--partial", help="The examples may hold unlabelled entities.")] = False,
    language: options.Language = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="Gradient steps, or 0 for none. By default the data decides.")
    ] = None,
    keep_examples: Annotated[
        bool, typer.Option("--keep-examples", help="Save the examples with the model, so that it can correct them.")
    ] = False,
    compact: Annotated[
        bool, typer.Option("--compact", help="Take no gradient steps, and save a small folder that names its encoder.")
    ] = False,
    seed: options.Seed = 0,
    device: options.Device = None,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Learn from labelled examples, and save the model."""
    from .. import api

    check_inputs(files, corpus, dev, exclude)
    check_destination(output)
    kept = output / KEPT_FILES[0]
    if kept.resolve() in {Path(name).resolve() for name in (*(files or ()), *(dev or ()), *(exclude or ()))}:
        raise InputError(
            f"{kept} is an input, and the new model would replace it. Copy it elsewhere, and name the copy."
        )
    if compact:
        _check_compact({f"--steps {steps}": bool(steps), "--method crf": method == "crf"}, base)
    with quiet_transformers():
        ner = api.fit(
            as_sources(files),
            base=base,
            method=method,
            types=split_types(types) if types else None,
            describe=describe,
            **options.rule_keywords(lists, patterns, rules_only, barred, encoding),
            corpus=as_corpus(corpus) or None,
            exclude=as_sources(exclude),
            dev=as_sources(dev) or None,
            folds=folds,
            partial=partial,
            language=language,
            steps=0 if compact else steps,
            seed=seed,
            device=device,
            format=from_format,
            encoding=encoding,
            text_column=text_column,
        )
        if keep_examples and not hasattr(ner.model, "knowledge"):
            say("A CRF model holds no examples, so --keep-examples saves none.")
            keep_examples = False
        ner.save_pretrained(output, keep_examples=keep_examples or None, compact=compact)
    say(f"Saved a {'compact ' * compact}model for {', '.join(ner.types)} to {output}.")


def _check_compact(training_flags: dict[str, bool], base: str | None) -> None:
    if flag := next((flag for flag, is_given in training_flags.items() if is_given), None):
        raise InputError(f"{flag} trains the encoder, which a compact model does not hold. Drop it, or --compact.")
    if base is not None:
        from ..recipes.base import check_compact_base

        check_compact_base(base)


def edit(
    model: options.Model,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="The folder to write. By default the model's.")
    ] = None,
    renames: Annotated[
        list[str] | None,
        typer.Option("--rename", metavar="OLD=NEW", help="Rename a type, or merge it into another. Repeatable."),
    ] = None,
    drops: Annotated[
        list[str] | None, typer.Option("--drop", metavar="TYPE", help="Remove a type. Repeatable.")
    ] = None,
    forget: Annotated[
        list[str] | None,
        typer.Option("--remove-examples", metavar="FILE", help="Forget the examples of these texts. Repeatable."),
    ] = None,
    lists: options.Lists = None,
    patterns: options.Patterns = None,
    rules_only: options.RulesOnly = None,
    barred: options.Barred = None,
    device: options.Device = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Rename, merge or drop a model's types, remove examples, or add rules."""
    from ..labels.rules import make_rules

    renamed = options.pairs("--rename", "OLD=NEW", renames)
    rules = options.rule_keywords(lists, patterns, rules_only, barred, encoding)
    has_rules = make_rules(**rules).to_dict()
    if not (renamed or drops or forget or has_rules):
        raise InputError("there is nothing to change. Add --rename, --drop, --remove-examples, --list or --pattern.")
    recover(model)
    if output is None and not Path(model).is_dir():
        raise InputError(f"{model} is no folder, so it cannot be changed in place. Name one to write with -o.")
    check_destination(output := output or Path(model))
    ner = load_tagger(model, device)
    if forget:
        ner.remove_examples(as_sources(forget), encoding=encoding)
    for old, new in renamed:
        ner.rename_type(old, new)
    for name in drops or ():
        ner.drop_type(name)
    if has_rules:
        ner.add_rules(**rules)
    with quiet_saving(ner):
        ner.save_pretrained(
            output, keep_examples=bool(ner.examples) or None, compact=bool(compact_setting(Path(model)))
        )
    say(f"Saved a model for {', '.join(ner.types) or 'no type'} to {output}.")


def pretrain(
    files: options.LabelledFiles,
    output: options.OutputFolder,
    base: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="A plain encoder or a source model. By default the language decides."),
    ] = None,
    dev: options.Dev = None,
    language: options.Language = None,
    ways: Annotated[int, typer.Option(metavar="N", min=1, help="Types in an episode.")] = 5,
    shots: Annotated[int, typer.Option(metavar="K", min=1, help="Mentions of each type in its support set.")] = 2,
    steps: Annotated[int, typer.Option(metavar="N", min=1, help="Gradient steps, of one episode a process.")] = 1000,
    seed: options.Seed = 0,
    device: options.Device = None,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Train on episodes from your own source data, for `fit --base`. Run it again to resume."""
    from .. import api

    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and os.environ.get("RANK", "0") != "0":
        logging.getLogger("hf_fewner").setLevel(logging.ERROR)
    with quiet_transformers():
        api.pretrain(
            files,
            output=output,
            base=base,
            dev=dev or (),
            language=language,
            ways=ways,
            shots=shots,
            steps=steps,
            seed=seed,
            device=device,
            format=from_format,
            encoding=encoding,
            text_column=text_column,
        )

    from ..training.checkpoints import close_process_group

    close_process_group()
    logger.info("Saved a source model to %s. Pass it to `fewner fit --base`.", output)


def distill(
    model: options.Model,
    corpus: options.Corpus,
    output: options.OutputFolder,
    student: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The encoder to teach. By default a MiniLM that suits the text.")
    ] = None,
    gold: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Labelled examples to learn from too, such as the model's own. Repeatable."),
    ] = None,
    dev: options.Dev = None,
    exclude: options.Exclude = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Gradient steps. With more, more text is labelled too.")
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    from_format: options.FromFormat = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Teach a small, fast student from a model and unlabelled text."""
    from .. import api

    with quiet_transformers():
        compared = api.distill(
            model,
            corpus or (),
            output=output,
            student=student,
            gold=gold or (),
            dev=dev or (),
            exclude=exclude or (),
            steps=steps,
            seed=seed,
            device=device,
            format=from_format,
            encoding=encoding,
            text_column=text_column,
        )
    agreement = f"F1 {100 * compared.agreement:.1f} on its {compared.entities} entities"
    if not compared.entities:
        agreement = "unknown, as it finds no entity there"
    show(f"Agreement with the teacher in {compared.sentences} held-out sentences: {agreement}.")
    show(f"Sentences a second: teacher {compared.teacher_speed:.1f}, student {compared.student_speed:.1f}.")
