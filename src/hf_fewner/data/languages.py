"""Which encoder suits the examples' language."""

from collections.abc import Iterable
from itertools import islice

import regex

from ..modeling.errors import InputError
from ..modeling.lineage import STARTER_ENCODER

ENGLISH_ENCODER = STARTER_ENCODER
CHINESE_ENCODER = "google-bert/bert-base-chinese"
MULTILINGUAL_ENCODER = "FacebookAI/xlm-roberta-base"

_BY_LANGUAGE = {
    **dict.fromkeys(("en", "eng", "english"), ENGLISH_ENCODER),
    **dict.fromkeys(("zh", "zho", "cmn", "chinese"), CHINESE_ENCODER),
}
_SAMPLED_TEXTS = 1000
# English text may quote a foreign name, and Chinese text a Japanese one.
_FOREIGN_SHARE = 0.2
_KANA_SHARE = 0.1


def check_language(language: str | None) -> None:
    if language is not None and not regex.fullmatch(r"[A-Za-z]{2,}([-_][A-Za-z0-9]+)*", language):
        raise InputError(f"{language!r} is not a language. Give a code such as en, de or zh.")


def choose_encoder(texts: Iterable[str], language: str | None = None) -> tuple[str, str]:
    """An encoder and the reason for it. Without a `language`, text in the Latin script counts as English."""
    if language is not None:
        check_language(language)
        primary = regex.split("[-_]", language.lower())[0]
        return _BY_LANGUAGE.get(primary, MULTILINGUAL_ENCODER), f"the language is {language}"

    sample = " ".join(islice(texts, _SAMPLED_TEXTS))
    letters, latin, han, kana = (
        len(regex.findall(pattern, sample))
        for pattern in (r"\p{L}", r"\p{Latin}", r"\p{Han}", r"[\p{Hiragana}\p{Katakana}]")
    )
    # A Han character stands for about as much as three letters.
    if letters - latin + 2 * han <= _FOREIGN_SHARE * letters:
        return ENGLISH_ENCODER, "the text is taken for English; if it is not, pass --language"
    if han > (letters - latin) / 2 and kana <= _KANA_SHARE * han:
        return CHINESE_ENCODER, "the text looks Chinese"
    return MULTILINGUAL_ENCODER, "the text is not in the Latin script"
