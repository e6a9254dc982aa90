import random

import numpy as np

from hf_fewner.runtime.example import parse_markup
from hf_fewner.training import student as student_module
from hf_fewner.training.student import label_softly
from tests.tiny import MARKUP, tiny_crf, tiny_tokenizer, tiny_windower


def test_a_long_document_is_learned_in_steps_of_the_usual_size(learned, tiny_encoder):
    teacher, student = learned("crf").model, tiny_crf(tiny_encoder("roberta"))
    (soft,) = label_softly(teacher, tiny_windower(teacher), [parse_markup(" ".join(MARKUP * 40))])
    names, sizes = set(student.state_dict()), []
    with student.get_input_embeddings().register_forward_pre_hook(lambda _, ids: sizes.append(ids[0].numel())):
        student_module.imitate(student, tiny_windower(student), [soft], [], 3, random.Random(0))
    assert max(sizes) < 1.5 * student_module.STEP_PIECES < len(soft.words)
    assert set(student.state_dict()) == names

    lessons = student_module._targets(tiny_windower(student), [soft])
    pieces = np.concatenate([window.piece_ids[window.word_pieces][tags[:, 4] > 0.5] for window, tags, _ in lessons])
    cities = tiny_tokenizer("roberta")([" London", " Cambridge", " Oslo", " Paris"]).input_ids
    assert pieces.tolist() == [ids[1] for ids in cities] * 40
