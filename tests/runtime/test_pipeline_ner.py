import json
import math
from itertools import count, islice, pairwise, product

import pytest
from datasets import Dataset
from hypothesis import given, settings
from transformers import Pipeline
from transformers.pipelines.pt_utils import KeyDataset

from hf_fewner.runtime import modeling, tagger
from hf_fewner.runtime.errors import InputError
from hf_fewner.runtime.example import parse_markup
from hf_fewner.runtime.viterbi import SINGLE
from hf_fewner.runtime.windows import lay_out
from tests.texts import AWKWARD_TEXTS, any_text
from tests.tiny import ENTITIES, TEXTS, as_pipeline, assert_same_results, learn, spans, tiny_model

each_typing = pytest.mark.parametrize("variant", ["mention", "published", "VM-ProtoNet"])


@pytest.fixture(scope="module")
def ner(learned):
    return learned()


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def finds_every_word(learned, request):
    ner = learned("prototypes", request.param)
    ner.model.config.rejection = False
    ner.model.span_head.bias.data[SINGLE] = 100
    return ner


def assert_covers_every_word(text, found):
    assert all(item["word"] == text[item["start"] : item["end"]] and 0 <= item["score"] <= 1 for item in found)
    assert all(one["end"] <= other["start"] for one, other in pairwise(found))
    words = [(start, end) for start, end in lay_out(text).offsets.tolist() if start >= 0]
    bounds = {place for span in words for place in span}
    assert {item[key] for item in found for key in ("start", "end")} <= bounds
    covered = {place for item in found for place in range(item["start"], item["end"])}
    assert all(place in covered for start, end in words for place in range(start, end))


def test_results_are_plain_values_in_the_stock_form(learned, device):
    ner = learned(device=device)
    found = ner(TEXTS[0])
    assert isinstance(ner, Pipeline) and json.loads(json.dumps(found)) == found
    assert found == [
        {"entity_group": "person", "score": pytest.approx(1, abs=0.3), "word": "Ada Lovelace", "start": 0, "end": 12},
        {"entity_group": "city", "score": pytest.approx(1, abs=0.3), "word": "London", "start": 25, "end": 31},
    ]


@settings(max_examples=40)
@given(text=any_text)
def test_offsets_are_right_on_any_text(finds_every_word, text):
    assert_covers_every_word(text, finds_every_word(text))


def test_awkward_and_long_texts_are_ordinary(finds_every_word):
    texts = [*AWKWARD_TEXTS, " ".join(AWKWARD_TEXTS * 8)]
    for text, found in zip(texts, finds_every_word(texts), strict=True):
        assert_covers_every_word(text, found)


@each_typing
def test_texts_without_words_have_no_entities(learned, variant):
    ner = learned(variant)
    assert (ner(""), ner([]), ner([" \u200b", ""])) == ([], [], [[], []])
    assert spans(ner(["", TEXTS[0], "", TEXTS[1], ""])) == [[], ENTITIES[0], [], ENTITIES[1], []]


def test_a_repeated_mention_is_found_each_time_in_a_text_of_many_windows(tiny_encoder):
    sentence = "We met [Kurt](person) in May. "
    ner = as_pipeline(learn(tiny_model(tiny_encoder(), window_size=24), [parse_markup(sentence * 8)]))
    long = parse_markup(sentence * 200)
    assert spans(ner([long.text])) == [list(long.entities)]


def test_unspaced_text_is_learned_and_found(tiny_encoder):
    examples = [parse_markup("我在[北京大学](学校)读书。"), parse_markup("[กรุงเทพ](เมือง)ใหญ่")]
    ner = as_pipeline(learn(tiny_model(tiny_encoder("roberta")), examples))
    assert spans(ner([example.text for example in examples])) == [list(example.entities) for example in examples]


@each_typing
def test_results_do_not_depend_on_the_batch(learned, variant, device, monkeypatch):
    ner, texts = learned(variant, device=device), [*TEXTS, "", " ".join(TEXTS * 3), "Emmy met Alan in Oslo"]
    alone = [ner(text) for text in texts]
    assert_same_results(ner(texts), alone)
    assert_same_results(ner(texts[::-1])[::-1], alone)
    monkeypatch.setattr(tagger, "CHARACTERS_AT_ONCE", 100)
    monkeypatch.setattr(modeling, "tagging_budget", lambda device, hidden_size: 40)
    assert_same_results(ner(texts), alone)


def test_an_endless_stream_is_tagged_lazily(ner, monkeypatch):
    monkeypatch.setattr(tagger, "CHARACTERS_AT_ONCE", 100)
    assert spans(islice(ner(TEXTS[index % 6] for index in count()), 12)) == ENTITIES * 2


def test_a_datasets_column_gives_a_list_and_a_key_dataset_a_stream(ner):
    dataset = Dataset.from_dict({"body": TEXTS})
    assert ner(dataset["body"]) == list(ner(KeyDataset(dataset, "body"))) == ner(TEXTS)


def test_a_model_that_was_cast_as_a_whole_still_learns_and_tags(learned):
    ner = learned("published")
    ner.model.bfloat16()
    ner.add_examples(["[Oslo](city) was late."])
    assert spans(ner(TEXTS)) == ENTITIES


def test_the_stock_arguments_are_accepted(ner):
    assert spans(ner(TEXTS, aggregation_strategy="first", stride=8, batch_size=2, num_workers=0)) == ENTITIES
    assert [item["word"] for item in ner(TEXTS[0], ignore_labels=["O", "person"])] == ["London"]
    with pytest.warns(match=r"ignore_labels names 'persn'.*'person'"):
        assert ner(TEXTS[0], ignore_labels=["persn"]) == ner(TEXTS[0])
    words = ["Ada", "Lovelace", "", "was", "born", "in", "London", "."]
    found = ner(words, is_split_into_words=True, delimiter="_")
    assert [item["word"] for item in found] == ["Ada_Lovelace", "London"]
    assert ner([words], is_split_into_words=True, delimiter="_") == [found]


@pytest.mark.parametrize("inputs", [None, 3, b"Ada", {"text": "Ada"}, ["Ada", None], [["Ada"]]])
def test_what_is_not_text_is_refused(ner, inputs):
    with pytest.raises(InputError, match="text"):
        ner(inputs)


def test_a_whole_table_is_refused_rather_than_its_column_names_read(ner):
    dataset = Dataset.from_dict({"body": TEXTS})
    frame = dataset.to_pandas()
    for call, table in product((ner, ner.highlight), (frame, dataset, dataset.data.table)):
        with pytest.raises(InputError, match=r"one column.*annotate"):
            call(table)
    with pytest.raises(InputError, match="no labelled examples"):
        ner.add_examples(frame)
    assert list(ner(frame["body"])) == ner(TEXTS)


def test_dropout_is_off_even_if_the_model_was_left_training(learned):
    ner = learned()
    ner.model.config.calibration = None  # as training leaves it
    expected = ner(TEXTS)
    ner.model.dropout.p = 0.5
    ner.model.train()
    assert ner(TEXTS) == expected


@pytest.mark.parametrize("variant", ["mention", "crf"])
def test_the_pipelines_scores_are_calibrated_and_those_of_tag_are_not(learned, variant):
    ner = learned(variant)
    ner.model.config.calibration = None
    raw = [item["score"] for found in ner(TEXTS) for item in found]
    ner.model.config.calibration = [0.5, -1.0, 0.5]
    expected = [1 / (1 + math.e * math.sqrt(1 / score - 1)) for score in raw]
    assert [item["score"] for found in ner(TEXTS) for item in found] == pytest.approx(expected, abs=1e-3)
    assert [one.score for found in ner.tag(TEXTS, calibrated=False) for one in found] == raw
