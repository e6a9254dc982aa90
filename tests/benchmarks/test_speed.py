from benchmarks import speed
from benchmarks.growth import with_types
from benchmarks.scaling import distinct_texts
from benchmarks.speed import BEST, INT8, OURS, SMALL, SMALL_INT8, STOCK, Result, joined, misses
from benchmarks.stock import in_long_windows, stock_at_its_best, stock_pipeline
from tests.tiny import EXAMPLES, TEXTS, assert_same_results


def test_a_target_is_missed_by_speed_or_by_f1():
    met = {STOCK: (30, 0), BEST: (22, 0), OURS: (19, 80), INT8: (9, 79.2), SMALL: (3, 70), SMALL_INT8: (1, 70)}

    def count(changes, kind="sentences", vnni=False):
        return len(list(misses({name: Result(*values) for name, values in (met | changes).items()}, kind, vnni)))

    assert [count({}), count({}, vnni=True), count({}, "documents", vnni=True)] == [0, 1, 0]
    assert [count({OURS: (21, 80)}), count({INT8: (9, 78.9)}), count({SMALL_INT8: (2, 68)})] == [1, 1, 2]


def test_a_document_keeps_its_sentences_entities():
    def mentions(examples):
        return [(item.text[start:end], label) for item in examples for start, end, label in item.entities]

    assert mentions([joined(EXAMPLES)]) == mentions(EXAMPLES)


def test_the_contenders_do_the_same_work(learned):
    ner = learned()
    assert_same_results(in_long_windows(ner)(TEXTS), ner(TEXTS))
    stock = stock_pipeline(ner).model.base_model.state_dict()
    assert all(stock[name].equal(weights) for name, weights in ner.model.encoder.state_dict().items())
    best, _ = stock_at_its_best(ner, TEXTS, [ner.model.dtype])
    results = speed.measure({BEST: best, OURS: ner}, list(EXAMPLES), repeats=1, least=0)
    assert (results[BEST].f1, results[OURS].f1) == (0, 100)
    assert results[BEST].inside == 0 < results[OURS].inside < 1


def test_the_texts_for_memory_are_distinct():
    assert len(set(distinct_texts(["a", "b", "c", "d"], 50, 3))) == 50


def test_more_types_keep_the_entities():
    retyped = with_types(list(EXAMPLES), 50)
    assert [[e[:2] for e in one.entities] for one in retyped] == [[e[:2] for e in one.entities] for one in EXAMPLES]
    assert len({entity.label for one in retyped for entity in one.entities}) > 5
