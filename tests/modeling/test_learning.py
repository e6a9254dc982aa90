import copy
import warnings
from dataclasses import replace

import pytest
import torch

from hf_fewner import InputWarning
from hf_fewner.modeling.learning import withdraw_examples
from hf_fewner.modeling.markup import parse_markup
from tests.tiny import as_pipeline, learn

WRONG, RIGHT = parse_markup("[Ada](city) saw Oslo today."), parse_markup("[Ada](person) saw [Oslo](city) today.")


@pytest.fixture
def taught(learned):
    model = learned().model

    def teach(*calls):
        ner = as_pipeline(copy.deepcopy(model))
        for examples in calls:
            ner.add_examples(examples)
        return ner.model

    return teach


def assert_same_support(model, other):
    torch.testing.assert_close(model.support.state_dict(), other.support.state_dict())


@pytest.mark.parametrize("calls", [([WRONG], [RIGHT]), ([WRONG, RIGHT],), ([RIGHT], [RIGHT])])
def test_a_correction_replaces_the_example(taught, calls):
    assert_same_support(taught(*calls), taught([RIGHT]))


@pytest.mark.parametrize("change", [{"annotated_types": ("city",)}, {"partial": True}])
def test_labels_of_another_scope_add_to_the_same_text(taught, change):
    model = taught([RIGHT], [replace(WRONG, **change)])
    assert model.config.example_count == taught().config.example_count + 2


@pytest.mark.parametrize(
    ("example", "warning"),
    [("[Ada](persno) left.", "'persno' looks like 'person'"), ("[Ada(person) left.", "read as plain text")],
)
def test_a_slip_in_an_added_example_is_pointed_out(taught, example, warning):
    with pytest.warns(InputWarning, match=warning):
        taught([example])


def test_a_withdrawn_example_leaves_no_trace(taught):
    model = taught([RIGHT])
    withdraw_examples(model, [RIGHT])
    assert_same_support(model, taught())


@pytest.mark.parametrize("steps", [0, 1])
def test_correcting_an_example_that_joined_the_running_mean_warns(learned, steps):
    ner = learned()
    ner.model.config.max_support_vectors = 2
    ner.add_examples([WRONG, "[Oslo](city) was late.", "[Paris](city) was late.", "[May](city) was late."])
    with warnings.catch_warnings(action="error", category=InputWarning):
        ner.add_examples(["[May](person) was late."])
    with pytest.warns(InputWarning, match="old labels may still count: 1"):
        learn(ner.model, [RIGHT], steps=steps)
