import pytest

from benchmarks.remembering import remembering
from tests.tiny import TEXTS


def test_remembered_sentences_give_the_same_entities_without_the_encoder(learned):
    ner = learned()
    expected = [[{**entity, "score": pytest.approx(entity["score"], abs=1e-4)} for entity in one] for one in ner(TEXTS)]
    calls = []
    ner.model.encoder.register_forward_hook(lambda *_: calls.append(1))
    with remembering(ner.model):
        assert ner(TEXTS[:2]) == expected[:2]
        assert ner(TEXTS) == expected
        assert ner(TEXTS[::-1]) == expected[::-1]
    assert len(calls) == 2
