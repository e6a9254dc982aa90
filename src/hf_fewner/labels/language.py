"""The language of some texts, and the starter that suits it."""

import random
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import regex

from ..lineage import MULTILINGUAL_STARTER, STARTER
from ..runtime.errors import InputError

ENGLISH, MIXED = "en", "multilingual"  # as the Hub has them

_OTHER_NAMES = {"eng": ENGLISH, "english": ENGLISH, "zho": "zh", "cmn": "zh", "chinese": "zh"}
_NO_LANGUAGE = "zxx"  # the identifier's name for codes and numbers
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 100, 500
# The identifier takes its 139 languages to be equally common, so that a few English words may be any of them.
_ENGLISH_ODDS = 70
_LIKELY, _UNLIKELY = 0.5, 0.05
_NO_COMMON_WORD = regex.compile(r"[\w.-]*+[@/][!-~]*+|\p{Lu}\p{Cased}*+|[\W\d]")
_TELLING_BYTES = 15
_FOREIGN_SHARE = 0.15  # English text may quote a foreign title


class Language(NamedTuple):
    """A `code`, which is None if the language is not known, and the `reason` for it, as a clause."""

    code: str | None
    reason: str
    has_text: bool = True
    stated: str | None = None

    @property
    def is_english(self) -> bool:
        return self.code == ENGLISH or not (self.code or self.has_text)

    @property
    def starter(self) -> str:
        return STARTER if self.is_english else MULTILINGUAL_STARTER

    def beside(self, earlier: str | None) -> str | None:
        """The language of a model that learns these texts, after others in the `earlier` one."""
        if self.stated or not (self.code and earlier):
            return self.stated or self.code or earlier
        return earlier if code_of(earlier) == self.code else MIXED


def check_language(language: str | None) -> None:
    if language is not None and not regex.fullmatch(r"[A-Za-z]{2,}([-_][A-Za-z0-9]+)*", language):
        raise InputError(f"{language!r} is not a language. Give a code such as en, de or zh.")


def code_of(language: str) -> str:
    """Without a region, and by its shortest name."""
    primary = regex.split("[-_]", language.lower())[0]
    return _OTHER_NAMES.get(primary, primary)


def choose_language(texts: Sequence[str], stated: str | None = None, wordings: Sequence[str] = ()) -> Language:
    """The `stated` language, or else that of the texts. Without any, the types' `wordings` may show a foreign one."""
    if stated is not None:
        check_language(stated)
        return Language(code_of(stated), f"the language is {stated}", stated=stated)
    if not (sample := _sample(texts)):
        words = ", ".join(wordings)
        if regex.search(r"[\p{L}--\p{Latin}]{2}", words, regex.VERSION1) or _likely(words) not in (ENGLISH, None):
            return Language(None, "the types are not named in English; to say otherwise, pass `language=`")
        return Language(None, "there is no text to go by; for another language than English, pass `language=`", False)

    if (code := _likely("\n".join(sample))) is None:
        return Language(None, "the text's language is in doubt; to name it, pass `language=`")
    if _size(text for text in sample if _foreign(text, code)) > _FOREIGN_SHARE * _size(sample):
        return Language(MIXED, "the text is in several languages")
    return Language(code, f"the text's language is {code}")


def are_foreign(texts: Sequence[str]) -> bool:
    """Whether much of the texts is surely not English. Names, addresses and numbers show nothing."""
    sample = _sample(texts)
    telling = (text for text in sample if _size([_NO_COMMON_WORD.sub("", text)]) >= _TELLING_BYTES)
    foreign = (text for text in telling if _foreign(text, ENGLISH))
    return _size(foreign) > _FOREIGN_SHARE * _size(sample)


def _sample(texts: Sequence[str]) -> list[str]:
    chosen = random.Random(0).sample(texts, min(len(texts), _SAMPLED_TEXTS))
    return [text[:_SAMPLED_CHARACTERS] for text in chosen if text.strip()]


def _size(texts: Iterable[str]) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts)


def _likely(text: str) -> str | None:
    code, probability = max(_identify(text).items(), key=lambda item: item[1])
    return code if code != _NO_LANGUAGE and probability >= _LIKELY else None


def _foreign(text: str, code: str) -> bool:
    """Whether the text is surely in another language."""
    probabilities = _identify(text)
    return probabilities[code] + probabilities[_NO_LANGUAGE] < _UNLIKELY


def _identify(text: str) -> dict[str, float]:
    odds = dict(_identifier().rank(text))
    odds[ENGLISH] *= _ENGLISH_ODDS
    total = sum(odds.values())
    return {code: value / total for code, value in odds.items()}


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
