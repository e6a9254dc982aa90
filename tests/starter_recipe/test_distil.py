import numpy as np
import pytest
import torch
from torch import nn

from starter.distil import Space, losses, targets
from starter.teacher import Shard
from tests.tiny import TEXTS, tiny_model, tiny_windower


def test_each_word_gets_the_teachers_row_though_the_teacher_joins_words(tiny_encoder):
    windower = tiny_windower(tiny_model(tiny_encoder(), window_size=12))
    own = [text.words[:, 0] for text in windower(TEXTS)]
    joined = [starts[::2] for starts in own]
    shard = Shard(list(TEXTS), np.array(list(map(len, joined))), np.concatenate(joined), np.zeros((0, 0)))
    pairs = list(targets(shard, windower))
    assert len(pairs) > len(TEXTS) and all(len(window.word_pieces) == len(rows) for window, rows in pairs)
    found = shard.starts[np.concatenate([rows for _, rows in pairs])]
    assert found.tolist() == [start for starts in own for start in starts[::2].repeat(2)[: len(starts)]]


def test_a_student_with_the_teachers_states_loses_only_the_teachers_entropy():
    torch.manual_seed(0)
    states, student = torch.randn(200, 6), nn.Module()
    student.span_head, student.projection = nn.Linear(6, 5), nn.Linear(6, 6, bias=False)
    turn = torch.linalg.qr(torch.randn(16, 6)).Q  # the teacher is wider
    outputs = torch.hstack([student.span_head(states), states @ turn.T]).detach()
    space = Space.of(outputs, 6)
    student.projection.weight.data = space.axes.T @ turn
    vectors, positions, similarity = losses(student, states, outputs, space).tolist()
    entropy = torch.distributions.Categorical(logits=outputs[:, :5]).entropy().mean().item()
    assert max(vectors, similarity) < 1e-6 and positions == pytest.approx(0.3 * entropy, abs=1e-5)
    assert losses(student, states.flip(0), outputs, space).min() > 0.1
