"""Speed and F1 from raw text to entities, as ratios to the stock pipeline on roberta-base.

    python -m benchmarks.speed --student --spacy en_core_web_md

All models learn the same five shots of `--domain`, and are kept in `--models`. The short texts are sentences of its
test set, and the long ones are such sentences joined. It runs on the CPU, and then on CUDA if that is present.
The run fails if a target is missed.
"""

import argparse
import json
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch

import hf_fewner
from benchmarks.domains import CROSSNER, add_data_flag, at_most, f1_of, read_split
from benchmarks.fine_tuning import FineTuned
from benchmarks.hardware import device_name, has_vnni, product_rate
from benchmarks.peers import spacy_tagger, train_spacy, with_openvino
from benchmarks.stock import in_long_windows, stock_at_its_best, stock_pipeline
from hf_fewner.formats.writer import write_examples
from hf_fewner.labels.sampling import sample_shots
from hf_fewner.lineage import SMALL_STARTER, STARTER
from hf_fewner.onnx.export import export_model
from hf_fewner.runtime import modeling
from hf_fewner.runtime.encoder import fastest_precision
from hf_fewner.runtime.example import Entity, Example

STOCK, BEST, SPACY = "stock pipeline", "stock pipeline at its best", "spaCy"
OURS, INT8, SMALL, SMALL_INT8 = STARTER, f"{STARTER}, int8", SMALL_STARTER, f"{SMALL_STARTER}, int8"
STUDENT, LONG_WINDOWS = "student, int8", f"{STARTER}, int8, in long windows"
KINDS = ("sentences", "documents")
F1_TARGETS = [(INT8, OURS, 1), (SMALL_INT8, SMALL, 1)]  # a contender, a rival, and the most F1 that may be lost
_FINE_TUNING_STEPS = 200


class Result(NamedTuple):
    """`inside` is the share of the time that the encoder took, and `rate` its share of the best rate of products."""

    seconds: float
    f1: float | None
    inside: float = 0.0
    rate: float = 0.0


def speed_targets(kind: str, vnni: bool) -> list[tuple[str, str, float]]:
    """A contender, a rival, and the least ratio of their speeds."""
    small, default = ((40 if vnni else 20), 3) if kind == "sentences" else ((25 if vnni else 15), 2.4)
    return [(SMALL_INT8, STOCK, small), (INT8, STOCK, default), (OURS, BEST, 1.15)]


def misses(results: dict[str, Result], kind: str, vnni: bool) -> Iterator[str]:
    for name, rival, least in speed_targets(kind, vnni):
        if name in results and (ratio := results[rival].seconds / results[name].seconds) < least:
            yield f"{name} is {ratio:.2f} times as fast as {rival}, not {least}"
    for name, rival, most in F1_TARGETS:
        if name in results and (loss := results[rival].f1 - results[name].f1) > most:
            yield f"{name} is {loss:.1f} F1 below {rival}, not within {most}"


def joined(examples: Sequence[Example]) -> Example:
    """The sentences as one document."""
    text, entities = "", []
    for example in examples:
        entities += [Entity(len(text) + start, len(text) + end, label) for start, end, label in example.entities]
        text += example.text + " "
    return Example(text, tuple(entities))


@contextmanager
def timing_the_encoder(tagger: Any) -> Iterator[list[float]]:
    """Gives a list that gains the seconds of each run of a model's encoder or an export's graph."""
    owner, name = (tagger._session(), "run") if hasattr(tagger, "_session") else (modeling, "encode_words")
    work, times = getattr(owner, name), []

    def timed(*arguments: Any, **options: Any) -> Any:
        start, result = time.perf_counter(), work(*arguments, **options)
        times.append(time.perf_counter() - start)
        return result

    with patch.object(owner, name, timed):
        yield times


def measure(
    contenders: dict[str, Callable], examples: list[Example], repeats: int, least: float = 2
) -> dict[str, Result]:
    """The best time of each, which runs again and again for the `least` seconds.

    They take turns, so that a change in the machine's load falls on all alike.
    """
    texts, results = [example.text for example in examples], {}
    for _ in range(repeats):
        for name, tagger in contenders.items():
            tagger([text[:200] for text in texts[:2]])
            spent = 0.0
            while spent <= least:
                with timing_the_encoder(tagger) as inside:
                    start = time.perf_counter()
                    found = tagger(texts)
                    spent += (seconds := time.perf_counter() - start)
                result = Result(seconds, f1_of(lambda _, found=found: found, examples), sum(inside) / seconds)
                results[name] = min(result, results.get(name, result))
    return results


def operations(tagger: Any, texts: list[str]) -> float:
    """What the encoder's linear layers need for the texts' tokens."""
    sizes = tagger.config.encoder_config
    sizes = sizes if isinstance(sizes, dict) else sizes.to_dict()
    pieces = sum(len(window.piece_ids) for text in tagger.preprocess(texts) for window in text.windows)
    weights = 2 * sizes["hidden_size"] * (2 * sizes["hidden_size"] + sizes["intermediate_size"])  # in a layer
    return 2 * pieces * sizes["num_hidden_layers"] * weights


def report(results: dict[str, Result], examples: list[Example]) -> None:
    characters = sum(len(example.text) for example in examples)
    print("| | characters/s | to stock | to stock at its best | F1 | outside the encoder | share of the rate |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, (seconds, f1, inside, rate) in results.items():
        cells = [
            f"{characters / seconds:,.0f}",
            *(f"{results[rival].seconds / seconds:.2f}" for rival in (STOCK, BEST)),
        ]
        cells += ["" if f1 is None else f"{f1:.1f}", f"{1 - inside:.0%}" * bool(inside), f"{rate:.0%}" * bool(rate)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def prepare(options: argparse.Namespace, texts: dict[str, list[Example]]) -> None:
    """Make whatever `--models` lacks."""
    shots, folder = sample_shots(read_split(options.data, options.domain, "train"), 5), options.models
    for base, int8 in ((OURS, INT8), (SMALL, SMALL_INT8)):
        if not (folder / int8).exists():
            hf_fewner.fit(shots, base=base).save_pretrained(folder / base)
            export_model(folder / base, folder / int8, int8=True)
        if options.openvino and not (folder / f"{base}, fp32").exists():
            export_model(folder / base, folder / f"{base}, fp32")
    if options.student and not (folder / STUDENT).exists():
        write_examples(shots, gold := folder / "shots.jsonl")
        corpus = sorted(options.data.glob("wikipedia/*.jsonl.gz"))
        unseen = [options.data / "crossner" / options.domain / f"{split}.txt" for split in ("dev", "test")]
        hf_fewner.distill(folder / OURS, corpus, output=folder / "student", gold=gold, exclude=unseen)
        export_model(folder / "student", folder / STUDENT, int8=True)
    if options.spacy and not (folder / SPACY).exists():
        train_spacy(shots, options.spacy, folder / SPACY)
    if not (folder / "stock.json").exists():  # it is timed under a head that finds nothing, and scored here
        f1 = f1_of(FineTuned(shots, steps=_FINE_TUNING_STEPS), texts["sentences"])
        (folder / "stock.json").write_text(json.dumps({"sentences": f1}))


def run(device: str, options: argparse.Namespace, texts: dict[str, list[Example]]) -> dict[str, dict[str, Result]]:
    """Print the tables for one device."""
    folder, on_cpu = options.models, device == "cpu"
    names = [OURS, SMALL, *[INT8, SMALL_INT8, *[STUDENT] * bool(options.student)] * on_cpu]
    ours = {name: hf_fewner.load(folder / name, device=device) for name in names}
    if on_cpu and options.openvino:
        ours |= {f"{name}, OpenVINO": with_openvino(folder / f"{name}, fp32") for name in (OURS, SMALL)}
    peers = {SPACY: spacy_tagger(folder / SPACY)} if on_cpu and options.spacy else {}
    dtype = fastest_precision(ours[OURS].model.encoder) or torch.float32
    rates = {kind: product_rate(device, kind) for kind in (dtype, *[torch.int8] * on_cpu)}
    print(f"\n{device_name(device)}. Products:", *(f"{rate / 1e9:,.0f} G/s in {kind}" for kind, rate in rates.items()))

    tables, stock_f1 = {}, json.loads((folder / "stock.json").read_bytes())
    for kind, examples in texts.items():
        examples = examples * (1 if on_cpu else options.gpu_copies)
        given = [example.text for example in examples]
        best, settings = stock_at_its_best(ours[OURS], given, {torch.float32, dtype})
        contenders = {STOCK: stock_pipeline(ours[OURS]), BEST: best, **ours, **peers}
        if on_cpu and kind == "documents":
            contenders[LONG_WINDOWS] = in_long_windows(ours[INT8])
        results = tables[kind] = measure(contenders, examples, options.repeats)
        for name in (STOCK, BEST):
            results[name] = results[name]._replace(f1=stock_f1.get(kind))
        for name, tagger in ours.items():  # a GPU works on after the encoder's call has returned
            seconds = results[name].seconds * (results[name].inside if on_cpu else 1)
            rate = operations(tagger, given) / seconds / rates[torch.int8 if "int8" in name else dtype]
            results[name] = results[name]._replace(rate=rate, inside=results[name].inside * on_cpu)
        print(f"\n{len(given)} {kind} of CrossNER {options.domain}. The stock pipeline's best is {settings}.\n")
        report(results, examples)
    return tables


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", type=Path, default=Path("runs/speed"))
    parser.add_argument("--student", action="store_true", help="also distil one on Wikipedia, in about ten minutes")
    parser.add_argument("--spacy", metavar="PIPELINE", help="a spaCy pipeline to train further, such as en_core_web_md")
    parser.add_argument("--openvino", action="store_true", help="also run fp32 exports in OpenVINO")
    parser.add_argument("--prepare-only", action="store_true", help="make the models, which needs no idle machine")
    parser.add_argument("--domain", choices=CROSSNER, default="music")
    parser.add_argument("--sentences", type=int, default=192)
    parser.add_argument("--documents", type=int, default=2)
    parser.add_argument("--document-sentences", type=int, default=40)
    parser.add_argument("--gpu-copies", type=int, default=16, help="a GPU gets each text this many times")
    parser.add_argument("--repeats", type=int, default=1)
    add_data_flag(parser)
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore", hf_fewner.InputWarning)
    test, size = read_split(options.data, options.domain, "test"), options.document_sentences
    documents = [joined(test[size * index : size * (index + 1)]) for index in range(options.documents)]
    texts, missed = dict(zip(KINDS, (at_most(test, options.sentences), documents), strict=True)), []
    prepare(options, texts)
    for device in () if options.prepare_only else ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        tables = run(device, options, texts)
        rows = {kind: {name: one._asdict() for name, one in results.items()} for kind, results in tables.items()}
        (options.models / f"{device}.json").write_text(json.dumps({"hardware": device_name(device), **rows}, indent=1))
        missed += [f"{device}, {kind}: {miss}" for kind in KINDS for miss in misses(tables[kind], kind, has_vnni())]
    if missed:
        sys.exit("\n".join(["\nMissed:", *missed]))


if __name__ == "__main__":
    main()
