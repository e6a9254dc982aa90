import pytest

from hf_fewner.data.languages import CHINESE_ENCODER, ENGLISH_ENCODER, MULTILINGUAL_ENCODER, choose_encoder
from hf_fewner.modeling.errors import InputError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Zoë moved to São Paulo.", ENGLISH_ENCODER),
        ("The capital, 北京, lies in the north of the country and is very large.", ENGLISH_ENCODER),
        ("", ENGLISH_ENCODER),
        ("12 + 🎉", ENGLISH_ENCODER),
        ("我在北京大学读书。", CHINESE_ENCODER),
        ("我昨天买了 iPhone 和 MacBook。", CHINESE_ENCODER),
        ("東京大学で勉強しています。", MULTILINGUAL_ENCODER),
        ("서울에 삽니다.", MULTILINGUAL_ENCODER),
        ("ฉันอยู่ที่กรุงเทพ", MULTILINGUAL_ENCODER),
        ("Я купил iPhone в Москве.", MULTILINGUAL_ENCODER),
        ("أعيش في القاهرة", MULTILINGUAL_ENCODER),
    ],
)
def test_the_script_chooses_the_encoder(text, expected):
    assert choose_encoder([text])[0] == expected


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en-GB", ENGLISH_ENCODER),
        ("Chinese", CHINESE_ENCODER),
        ("zh_TW", CHINESE_ENCODER),
        ("de", MULTILINGUAL_ENCODER),
    ],
)
def test_a_language_overrules_the_script(language, expected):
    assert choose_encoder(["Москва"], language) == (expected, f"the language is {language}")


@pytest.mark.parametrize("language", ["", "e", "en,de", "../en"])
def test_what_is_no_language_code_is_refused(language):
    with pytest.raises(InputError, match="such as en"):
        choose_encoder([], language)
