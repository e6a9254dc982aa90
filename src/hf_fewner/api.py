"""The jobs that make or open a model. Input is checked before torch is imported or a model is fetched."""

import logging
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from operator import index
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from .files.table import shared
from .formats.page_notes import PageNotes
from .formats.reader import collect_examples
from .formats.slips import describe_new_types
from .formats.texts import bare_texts
from .formats.type_names import TypeNames, refuse_slips, spell_rules, unify_types
from .labels.checks import check_examples
from .labels.episodes import EpisodeSampler
from .labels.language import check_language, choose_language
from .labels.rules import Barred, Lists, Patterns, make_rules
from .labels.sampling import check_seed
from .lineage import STARTERS
from .recipes.arguments import Paths, StrPath, as_corpus, as_names, as_sources, check_inputs, with_paths
from .recipes.taggers import load_teacher, open_model
from .runtime.errors import InputError, warn
from .runtime.example import Example, keep_types, split_types
from .runtime.passages import Describe, parse_descriptions, type_wording
from .runtime.rules import Rules, take_built_in
from .saving.folder import check_destination

if TYPE_CHECKING:
    import torch

    from .models.pipeline import FewShotNERPipeline
    from .recipes.base import Base
    from .recipes.distill import Comparison

logger = logging.getLogger(__name__)

_METHODS = ("auto", "manner", "crf")


def fit(
    data: Any = (),
    *,
    base: "Base | None" = None,
    method: str = "auto",
    types: str | Sequence[str] | None = None,
    describe: Describe = None,
    lists: Lists = None,
    patterns: Patterns = None,
    rules_only: str | Iterable[str] = (),
    barred: Barred = None,
    corpus: Any = None,
    exclude: Any = None,
    dev: Any = None,
    folds: int | None = None,
    partial: bool = False,
    language: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    text_column: str | None = None,
) -> "FewShotNERPipeline":
    """Learn to find entities from a few labelled examples.

    Args:
        data: A path, a `datasets.Dataset`, or a list of paths, inline markup and records.
        base: A plain encoder, a pretrained source model or a fitted one, which keeps its types. Give a folder, a
            hub id, a model, a pipeline, `"starter"`, `"starter-small"` or `"starter-multilingual"`. By default, the
            large starter that suits the language.
        method: `"manner"`, which can take further examples at once, or `"crf"`. `"auto"` is MANNER, unless the
            base is a CRF.
        types: Learn only these types, beside those of a fitted base. Without examples, they are found by their names.
        describe: Descriptions by type name, or strings such as `NAME=TEXT` and `A,B`, for a base that reads them.
        lists: Word lists, `patterns`, `rules_only` and `barred` strings, as `add_rules` takes them.
        corpus: Unlabelled text to learn from too: paths, a `datasets.Dataset`, an index or an OpenSearch URL.
        exclude: A test set or the like, in any form that `data` takes. A file needs no labels. Corpus sentences that
            overlap its texts, or those of `dev`, are dropped.
        dev: Examples in any form that `data` takes, to score and calibrate the model on. They are not learned from.
        folds: Also estimate the scores, and calibrate them, by cross-validation. That takes so many more fits.
        partial: Whether the examples may hold entities that are not labelled.
        language: The text's language code, which chooses the default base. By default it is identified.
        steps: Gradient steps. By default they follow from the amount of data. 0 learns in closed form alone.
        seed: From 0 to 2**32 - 1. On a CPU, the same seed gives the same model.
        device: By default CUDA if it is present, or else the CPU.
        format: The format of the labelled files and records, which is otherwise recognised from their content.
        encoding: Their text encoding.
        text_column: The column or field that holds the text. A corpus must have it, and the other inputs then need not.
    """
    steps, seed = None if steps is None else index(steps), index(seed)  # JSON cannot hold NumPy's integers
    if steps is not None and steps < 0:
        raise InputError(f"steps is {steps}, but cannot be negative. Use 0 to learn without gradients.")
    folds = None if folds is None else index(folds)
    if folds is not None and folds < 2:
        raise InputError(f"folds is {folds}, but must be at least 2. Try 5, or leave it out.")
    check_seed(seed)
    check_language(language)
    if method not in _METHODS:
        raise InputError(f"there is no method {method!r}. Choose one of {', '.join(_METHODS)}.")
    if corpus is None and exclude is not None and not _is_empty_list(exclude):
        raise InputError("`exclude=` drops sentences of a corpus, and there is none. Add `corpus=`, or leave it out.")

    column = text_column if corpus is None else shared(text_column)

    def read(source: Any, page: PageNotes | None = None) -> list[Example]:
        return collect_examples(source, format=format, encoding=encoding, text_column=column, page=page)

    descriptions, rules = parse_descriptions(describe), make_rules(lists, patterns, rules_only, barred, encoding)
    page = PageNotes()
    examples = [] if _is_empty_list(data) else read(data, page)
    if partial:
        examples = [replace(example, partial=True) for example in examples]
    dev_examples = [] if dev is None else read(dev)
    excluded = bare_texts(with_paths(exclude), encoding, column) + [example.text for example in dev_examples]
    wanted = None if types is None else split_types([types]) if isinstance(types, str) else list(types)
    page = page if wanted is None else page.only(wanted)
    rules = page.rules | rules
    declared = [*(wanted or ()), *descriptions, *rules.types, *page.types]
    kept = examples = unify_types(examples, declared)
    if wanted is not None:
        if not examples:
            descriptions = dict.fromkeys((name for name in wanted if name not in rules.types), "") | descriptions
        if base is None:  # before the download; a given base may have types of its own, so it is checked below
            _check_types_exist(wanted, examples, [*descriptions, *rules.types])
        kept = keep_types(examples, wanted)
    # A fitted base has types of its own, so text without entities can still teach it.
    if not (
        descriptions or rules.to_dict() or any(example.entities for example in kept) or (examples and base is not None)
    ):
        where = f" in {examples[0].origin.rpartition(':')[0]}" if examples and examples[0].origin else ""
        raise InputError(f"there are no entities{where}. Label some, as in `[Ada](person) left.`")
    if base is None:  # before the download
        refuse_slips(kept, (), declared)
    if examples:
        logger.info("%s", check_examples(kept).short_form())

    wordings = [*descriptions, *filter(None, descriptions.values())]
    with ThreadPoolExecutor(1) as beside:  # the identifier's model is unpacked while torch is imported
        identified = beside.submit(choose_language, [one.text for one in examples or dev_examples], language, wordings)
        from .evaluation.held_out import check_dev
        from .recipes.base import Start, default_base
        from .recipes.fit import Task, check_task, choose_method
        from .recipes.gpda import CorpusRequest
        from .recipes.validate import fit_and_validate
        from .training.gold import choose_gold

    spoken = identified.result()
    base = default_base(spoken) if base is None else base
    start = Start(base, seed=seed, device=device, renamed=page.renamed)
    known = start.config.types
    examples, spell = unify_types(examples, known), TypeNames(known).spell
    dev_examples = unify_types(dev_examples, [*known, *(e.label for one in examples for e in one.entities), *declared])
    rules = spell_rules(rules, known)
    descriptions = {spell(name): text for name, text in descriptions.items()}
    if wanted is not None:
        wanted = list(map(spell, wanted))
        _check_types_exist(wanted, examples, [*descriptions, *rules.types, *known])
        # Without their labels, the mentions of the base's own types would be taught to be no entities.
        examples = keep_types(examples, {*wanted, *known})
        descriptions = {name: text for name, text in descriptions.items() if name in (*wanted, *known)}
    refuse_slips(examples, known, declared)
    gold, language = choose_gold(examples), spoken.beside(start.config.fit_settings.get("language"))
    built_in, descriptions = take_built_in(descriptions, {*known, *(e.label for one in gold for e in one.entities)})
    if built_in.types:
        logger.info(
            "Built-in patterns find %s. Describe such a type to have the model find it.", ", ".join(built_in.types)
        )
    method = choose_method(method, start.config)
    if method == "manner" and start.config.reads_descriptions:
        named = (name for name in map(spell, page.types) if name not in known and type_wording(name, ""))
        descriptions = dict.fromkeys(named, "") | descriptions
    task = Task(
        gold=gold,
        descriptions=descriptions,
        method=method,
        steps=steps,
        seed=seed,
        language=language,
        rules=rules | built_in,
    )
    check_task(task, start.config, has_corpus=corpus is not None)
    for slip in describe_new_types(task.types, [*descriptions, *rules.types], known):
        warn(slip)
    check_dev(
        dev_examples, list({*known, *task.types, *descriptions, *(Rules(**start.config.rules) | task.rules).types})
    )
    request = CorpusRequest(source=corpus, exclude=excluded, encoding=encoding, text_column=text_column, device=device)
    return fit_and_validate(start, task, corpus=None if corpus is None else request, folds=folds, dev=dev_examples)


def load(
    model: str | os.PathLike[str],
    *,
    device: "str | int | torch.device | None" = None,
    dtype: "torch.dtype | str | None" = None,
    revision: str | None = None,
) -> "FewShotNERPipeline":
    """Open a saved model by its folder or hub id. The folder's own code is never run.

    An ONNX export gives an object that is called, taught and saved as the pipeline is.
    """
    # A union would hide the pipeline's attributes from every user's type checker.
    return cast("FewShotNERPipeline", open_model(model, device=device, dtype=dtype, revision=revision))


def pretrain(
    files: Paths,
    *,
    output: StrPath,
    base: str | None = None,
    dev: Paths = (),
    language: str | None = None,
    ways: int = 5,
    shots: int = 2,
    steps: int = 1000,
    seed: int = 0,
    device: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    text_column: str | None = None,
) -> None:
    """Train on episodes from labelled files, and save a base for `fit`, as `fewner pretrain` does. It can resume.

    Args:
        base: A plain encoder or a source model. By default, the encoder that suits the language.
        dev: Labelled files, by which the best checkpoint is chosen.
        ways: Types in an episode, with `shots` mentions of each in its support set.
        steps: Of one episode in each process.
    """
    files, dev = as_names(files), as_names(dev)
    ways, shots, steps, seed = map(index, (ways, shots, steps, seed))
    if "-" in check_inputs(files, dev) and int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise InputError("several processes cannot share standard input. Name a file.")
    if min(ways, shots, steps) < 1:
        raise InputError("`ways=`, `shots=` and `steps=` must each be at least 1.")
    check_seed(seed)
    check_language(language)
    check_destination(output)

    def read(names: list[str]) -> list[Example]:
        found = collect_examples(as_sources(names), format=format, encoding=encoding, text_column=text_column)
        # As in `fit`, the model learns from its own splitting of the text.
        examples = list(dict.fromkeys(replace(example, word_offsets=None) for example in found))
        try:
            types = EpisodeSampler(examples, count=0).types
        except InputError as error:
            raise InputError(f"{', '.join(names)}: {error}") from error
        logger.info("%s: %d examples, with %d types for episodes.", ", ".join(names), len(examples), len(types))
        return examples

    examples, dev_examples = read(files), read(dev) if dev else []
    spoken = choose_language([example.text for example in examples], language)
    if base is None:
        base = STARTERS[spoken.starter].encoder
        logger.info("Base: %s (%s).", base, spoken.reason)

    from .recipes import pretrain as recipe

    settings = recipe.Pretraining(base=base, language=spoken, ways=ways, shots=shots, steps=steps, seed=seed)
    recipe.pretrain(examples, dev_examples, Path(output), settings, device)


def distill(
    model: StrPath,
    corpus: Paths,
    *,
    output: StrPath,
    student: str | None = None,
    gold: Paths = (),
    dev: Paths = (),
    exclude: Paths = (),
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    text_column: str | None = None,
) -> "Comparison":
    """Teach and save a small student from a model and unlabelled text, as `fewner distill` does.

    Args:
        student: The encoder to teach. By default `"starter-small"`, or for other languages a multilingual MiniLM.
        gold: Labelled files to learn from too.
        dev: Labelled files to score and calibrate the student on.
        exclude: Files whose texts, like those of `dev`, must not be learned from.

    Returns:
        How the student compares with the model, in `agreement` and speed.
    """
    from .corpus.reader import MANIFEST, Corpus

    def read(names: list[str]) -> list[Example]:
        column = shared(text_column)
        return (
            collect_examples(as_sources(names), format=format, encoding=encoding, text_column=column) if names else []
        )

    corpus, gold, dev, exclude = map(as_names, (corpus, gold, dev, exclude))
    check_inputs(corpus, gold, dev, exclude)
    steps, seed = None if steps is None else index(steps), index(seed)
    if steps is not None and steps < 1:
        raise InputError(f"`steps={steps}` would teach the student nothing. Raise it, or leave it out.")
    check_seed(seed)
    if Path(output).resolve() == Path(model).resolve():
        raise InputError(f"{output} is the teacher, which the student would replace. Choose another folder.")
    check_destination(output)
    for name in corpus:
        if Path(name, MANIFEST).exists():
            raise InputError(f"{name} is an index, and a student needs a sample of the text itself. Name its corpus.")
    texts = Corpus(as_corpus(corpus), encoding=encoding, text_column=text_column)
    labelled, held_out = read(gold), read(dev)
    excluded = bare_texts(as_sources(exclude), encoding, shared(text_column))

    from .recipes import distill as recipe

    teacher = load_teacher(model, device)
    ner, comparison = recipe.distill(
        teacher, texts, student=student, gold=labelled, dev=held_out, exclude=excluded, steps=steps, seed=seed
    )
    ner.save_pretrained(output)
    logger.info("Saved a student for %s to %s.", ", ".join(ner.types), output)
    return comparison


def _is_empty_list(given: Any) -> bool:
    return isinstance(given, list | tuple) and not given


def _check_types_exist(wanted: list[str], examples: list[Example], declared: Iterable[str]) -> None:
    present = {entity.label for example in examples for entity in example.entities}.union(declared)
    if missing := [name for name in wanted if name not in present]:
        raise InputError(
            f"no example has the type {', '.join(map(repr, missing))}. The types are: {', '.join(sorted(present))}. "
            "Correct `types=`, or declare the type with `describe=`."
        )
