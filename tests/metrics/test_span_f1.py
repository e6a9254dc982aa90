import json
import re
import statistics
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics import classification_report

FOLDER = str(files("hf_fewner") / "metrics" / "span_f1")
RATES = {"precision": "precision", "recall": "recall", "f1": "f1-score", "gold": "support"}

ADA, OSLO = {"start": 0, "end": 3, "label": "person"}, {"start": 9, "end": 13, "label": "city"}
tags = st.sampled_from(["O", *(f"{prefix}-{label}" for prefix in "BIES" for label in ("city", "art-film"))])
# Each text is its episode and its words' predicted and true tags. The first word gives seqeval something to count.
texts = st.tuples(st.integers(0, 2), st.lists(st.tuples(tags, tags), max_size=6).map([("O", "S-city")].__add__))


@pytest.fixture(scope="module")
def metric(tmp_path_factory):
    import evaluate

    home = tmp_path_factory.mktemp("evaluate")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluate.config, "HF_MODULES_CACHE", home)
        return evaluate.load(FOLDER, cache_dir=home, keep_in_memory=True)


def sides(texts):
    return {
        "predictions": [[predicted for predicted, _ in words] for _, words in texts],
        "references": [[true for _, true in words] for _, words in texts],
    }


def assert_equals_seqeval(scores, texts):
    given = sides(texts)
    report = classification_report(given["references"], given["predictions"], output_dict=True, zero_division=0)
    ours = {**scores["by_type"], "micro avg": scores}
    assert ours.keys() == report.keys() - {"macro avg", "weighted avg"}
    for label, found in ours.items():
        assert [found[name] for name in RATES] == pytest.approx([report[label][name] for name in RATES.values()])
    return report["micro avg"]


@settings(max_examples=40)
@given(st.lists(texts, min_size=1, max_size=6))
def test_pooled_and_episode_scores_equal_seqevals(metric, texts):
    episodes = [episode for episode, _ in texts]
    result = metric.compute(**sides(texts), episodes=np.array(episodes))
    assert_equals_seqeval(result, texts)
    assert list(result["by_episode"]) == list(dict.fromkeys(episodes))
    reports = [
        assert_equals_seqeval(scores, [text for text in texts if text[0] == episode])
        for episode, scores in result["by_episode"].items()
    ]
    for rate in ("precision", "recall", "f1"):
        assert result[f"mean_{rate}"] == pytest.approx(statistics.mean(report[RATES[rate]] for report in reports))
    f1 = [report["f1-score"] for report in reports]
    assert result["standard_error"] == (pytest.approx(np.std(f1, ddof=1) / len(f1) ** 0.5) if f1[1:] else None)
    json.dumps(result)


def test_bilou_is_read_as_bioes(metric):
    bilou, bioes = ["U-a", "B-a", "L-a", "I-a"], ["S-a", "B-a", "E-a", "S-a"]
    result = metric.compute(predictions=[bilou], references=[bioes])
    assert (result["correct"], result["f1"]) == (3, 1)


def test_a_pipelines_entities_are_scored_against_records_in_any_batches(metric):
    found = {"entity_group": "person", "score": np.float32(0.9), "word": "Ada", "start": 0, "end": 3}
    metric.add_batch(predictions=[[], [found, found]], references=[[], [ADA, OSLO]])
    metric.add(prediction=[found, {**OSLO, "end": 12}], reference=[OSLO])
    result = metric.compute(episodes=["a", "a", "b"])
    assert [result[name] for name in ("correct", "predicted", "gold", "f1")] == [1, 3, 3, 1 / 3]
    assert {name: scores["f1"] for name, scores in result["by_episode"].items()} == {"a": 2 / 3, "b": 0}


def test_nothing_to_count_scores_zero(metric):
    assert metric.compute(predictions=[[]], references=[[]])["f1"] == 0


@pytest.mark.parametrize(
    ("predictions", "references", "cause"),
    [
        ([["O"]], [["O"], ["O"]], "one list for every text"),
        ([["O"]], [["O", "O"]], "1 predicted tags and 2 true"),
        ([[]], [["B-city"]], "0 predicted tags and 1 true"),
        (["B-city"], ["B-city"], "needs a list"),
        ([[]], [{"text": "Ada", "entities": [ADA]}], "needs a list"),
        ([[ADA]], [["B-person"]], "in one form"),
        ([["PER"]], [["O"]], "'PER' is not a tag"),
        ([[1]], [[1]], "id2label"),
        ([[{"entity": "B-person", "start": 0, "end": 3}]], [[ADA]], "aggregation_strategy"),
    ],
)
def test_what_cannot_be_compared_is_refused(metric, predictions, references, cause):
    with pytest.raises(ValueError, match=cause):
        metric.compute(predictions=predictions, references=references)


def test_episodes_must_name_every_text(metric):
    with pytest.raises(ValueError, match="episodes has 1 items for 2 texts"):
        metric.compute(predictions=[[], []], references=[[], []], episodes=[0])


def test_it_needs_only_what_evaluate_brings():
    source = Path(FOLDER, "span_f1.py").read_text()
    modules = set(re.findall(r"^ *(?:import|from) (\.?\w+)", source, re.MULTILINE))
    assert modules - sys.stdlib_module_names == {"datasets", "evaluate"}
