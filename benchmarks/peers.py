"""Other ways to the same entities, for `benchmarks.speed`. Each takes a list of texts."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import hf_fewner
from hf_fewner.onnx.layout import GRAPH
from hf_fewner.runtime.example import Example

_SPACY_PASSES, _SPACY_BATCH = 40, 4


def train_spacy(examples: Sequence[Example], pipeline: str, folder: Path) -> None:
    """Train the recogniser of a ready-made pipeline further, with its word vectors, and save it alone."""
    import spacy

    spacy.util.fix_random_seed(0)
    nlp, rng, lessons = spacy.load(pipeline, enable="ner"), random.Random(0), []
    for example in examples:
        doc = nlp.make_doc(example.text)
        spans = (doc.char_span(*entity, alignment_mode="expand") for entity in example.entities)
        doc.ents = spacy.util.filter_spans(spans)
        lessons.append(spacy.training.Example(nlp.make_doc(example.text), doc))
    optimizer = nlp.resume_training()
    for _ in range(_SPACY_PASSES):
        for batch in spacy.util.minibatch(rng.sample(lessons, len(lessons)), _SPACY_BATCH):
            nlp.update(batch, sgd=optimizer, drop=0.2)
    nlp.to_disk(folder)


def spacy_tagger(folder: Path) -> Callable:
    import spacy

    nlp = spacy.load(folder)
    return lambda texts: [
        [{"start": span.start_char, "end": span.end_char, "entity_group": span.label_} for span in doc.ents]
        for doc in nlp.pipe(texts)
    ]


def with_openvino(export: Path) -> Any:
    """An fp32 export run by OpenVINO, which takes bf16 where it can. It cannot run our int8 scale for each token."""
    import openvino

    tagger, compiled = hf_fewner.load(export), openvino.Core().compile_model(export / GRAPH, "CPU")

    def run(names: list[str], inputs: dict) -> list:
        outputs = compiled(inputs, share_inputs=True)
        return [outputs[name] for name in names]

    session = SimpleNamespace(run=run, get_inputs=lambda: compiled.inputs)
    tagger._session = lambda: session
    return tagger
