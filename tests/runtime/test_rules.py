"""Lists, patterns and barred strings by themselves."""

import ipaddress
import random
import re
from types import SimpleNamespace

import phonenumbers
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import iban, luhn

from hf_fewner import InputError
from hf_fewner.labels.rules import make_rules
from hf_fewner.runtime import rules as module
from hf_fewner.runtime.example import split_words
from hf_fewner.runtime.rules import BUILT_IN, Rules, is_plainly_meant


def matched(text, *patterns):
    (found,) = Rules(patterns={"x": patterns}).matched([text])
    return [text[start:end] for start, end, _ in found]


def listed(text, *entries):
    return [text[slice(*one.entity[:2])] for one in Rules({"x": entries}).listed(text, split_words(text))]


WORDS = st.lists(st.sampled_from(["a", "ab", "b", "abc"]), min_size=1, max_size=8)


@given(WORDS, st.lists(WORDS.map(lambda words: " ".join(words[:3])), min_size=1, max_size=6, unique=True))
def test_a_list_finds_what_trying_every_run_of_words_finds(words, entries):
    runs = [" ".join(words[first:last]) for first in range(len(words)) for last in range(first + 1, len(words) + 1)]
    assert listed(" ".join(words), *entries) == [run for run in runs if run in entries]


@pytest.mark.parametrize(
    ("text", "entry", "expected"),
    [
        ("An Osloite left Oslo.", "Oslo", ["Oslo"]),
        ("NEW\n  york", "New York", ["NEW\n  york"]),
        ("O’Brien came", "O'Brien", ["O’Brien"]),
        ("Zu\u0308rich", "Zürich", ["Zu\u0308rich"]),
        ("Os\u00adlo", "Oslo", ["Os\u00adlo"]),
        ("Москва, но не Москвариум", "москва", ["Москва"]),
        ("我在北京工作", "北京", ["北京"]),
        ("C++ and C#", "C++", ["C++"]),
        ("NewYork", "New York", []),
    ],
)
def test_an_entry_matches_whole_words_in_any_case_and_spacing(text, entry, expected):
    assert listed(text, entry) == expected


@pytest.mark.parametrize(
    ("text", "entry", "expected"),
    [
        ("I bought a Night Owl.", "Night Owl", True),
        ("I am a night owl.", "Night Owl", False),
        ("One day it broke.", "One", False),
        ("It broke. One day", "One", False),
        ("My One broke.", "One", True),
        ("my zorblax broke", "Zorblax", True),
        ("Night owls sleep", "night", True),
    ],
)
def test_only_telling_capitals_settle_an_ordinary_phrase(text, entry, expected):
    (match,) = Rules({"x": [entry]}).listed(text, split_words(text))
    assert is_plainly_meant(text, match, {"night", "owl", "one"}.__contains__) == expected


def test_a_pattern_neither_starts_nor_ends_inside_a_word():
    assert matched("ORD-12, XORD-13, ORD-14b, Re:ORD-15 订单ORD-16已发", r"ORD-\d+") == ["ORD-12", "ORD-15", "ORD-16"]
    assert matched("a 12 b", r"\d*") == matched("a 12 b", r"\s\d+\s") == ["12"]


def test_a_compiled_pattern_keeps_its_flags():
    rules = make_rules(patterns={"x": re.compile(r"ord - \d+  # an order", re.IGNORECASE | re.VERBOSE)})
    assert matched("See ORD-7.", *rules.patterns["x"]) == ["ORD-7"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("email", "Mail <j.o'neil+x@mail.example.co.uk>, or a@b.", ["j.o'neil+x@mail.example.co.uk"]),
        ("email", "请发到li@example.cn谢谢", ["li@example.cn"]),
        (
            "url",
            "(see https://example.org/a_(b)?c=1), www.example.com.",
            ["https://example.org/a_(b)?c=1", "www.example.com"],
        ),
        (
            "phone",
            "Tel:+49 30 901820, (415) 555-2671 or 415-555-2671.",
            ["+49 30 901820", "(415) 555-2671", "415-555-2671"],
        ),
        ("phone", "Ruf 069 / 90009 214 an", ["069 / 90009 214"]),
        ("phone", "On 01.02.2024 at 09:30, ORD-0123456789 cost 0.1234567 and 1250000, on 2024-01-02.", []),
        ("iban", "IBAN:DE89 3704 0044 0532 0130 00 from May", ["DE89 3704 0044 0532 0130 00"]),
        ("iban", "BE68 5390 0754 7034 was paid", ["BE68 5390 0754 7034"]),
        ("card", "4111 1111 1111 1111 12/27, not 4111 1111 1111 1112", ["4111 1111 1111 1111"]),
        (
            "ip",
            "From 10.0.0.1:80 and 2001:db8::1, at 12:30:45, not 1.2.3.4.5 or 999.1.1.1.",
            ["10.0.0.1", "2001:db8::1"],
        ),
    ],
)
def test_built_in_patterns(name, text, expected):
    assert matched(text, name) == expected


def test_check_digits_agree_with_stdnum():
    generator, verdicts = random.Random(0), set()
    for _ in range(1000):
        digits = "".join(generator.choices("0123456789", k=20))
        for name, number, is_valid in [("card", digits[:16], luhn.is_valid), ("iban", f"DE{digits}", iban.is_valid)]:
            assert (matched(f"It is {number}.", name) == [number]) == is_valid(number)
            verdicts.add((name, is_valid(number)))
    assert len(verdicts) == 4


def test_every_country_s_example_number_is_a_phone():
    forms = phonenumbers.PhoneNumberFormat.INTERNATIONAL, phonenumbers.PhoneNumberFormat.E164
    examples = map(phonenumbers.example_number, sorted(phonenumbers.SUPPORTED_REGIONS))
    numbers = [phonenumbers.format_number(number, form) for number in examples for form in forms]
    assert [number for number in numbers if matched(f"Call {number}, please.", "phone") != [number]] == []


@given(st.ip_addresses())
def test_any_address_is_an_ip(address):
    expected = [] if address == ipaddress.ip_address("::") else [str(address)]
    assert matched(f"From {address} now", "ip") == expected


@pytest.mark.parametrize("filler", ["a", "1", "1 ", "a.", "1:", "(", "a@", "www.("])
def test_no_built_in_pattern_stalls_on_a_long_run(filler):
    assert Rules.for_names(BUILT_IN).matched([filler * (20_000 // len(filler))]) is not None


def test_a_pattern_that_backtracks_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(module, "_PATTERN_SECONDS", 0.05)
    with pytest.raises(InputError, match=r"the pattern '\(a\|aa\)\+\$' of 'x' takes too long"):
        matched("a" * 200 + "!", "(a|aa)+$")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"patterns": {"order": "ORD-("}}, "the pattern 'ORD-\\(' of 'order' does not compile"),
        ({"patterns": ["order"]}, "'order' has no built-in pattern"),
        ({"patterns": {"order": ""}}, "Give a regular expression"),
        ({"patterns": {"order": []}}, "Give a regular expression"),
        ({"lists": {"ship": []}}, "the list of 'ship' is empty"),
        ({"lists": {"ship": ["", " "]}}, "the list of 'ship' is empty"),
        ({"lists": {"ship": ["Fram", float("nan")]}}, "holds nan, which is no string"),
        ({"lists": {"ship": "ships.txt"}}, "ships.txt, is no file"),
        ({"lists": ["Fram"]}, "needs a type for each list"),
    ],
)
def test_bad_rules_are_refused_with_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        make_rules(**arguments)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_is_read_as_people_save_it(tmp_path, encoding):
    (tmp_path / "ships.txt").write_bytes(" Fram \r\n\r\nGjøa\r\nFram".encode(encoding))
    assert make_rules({"ship": tmp_path / "ships.txt"}).lists == {"ship": ["Fram", "Gjøa"]}


def test_many_quick_patterns_are_not_taken_for_a_slow_one(monkeypatch):
    clock, limits = iter(range(1000)), []
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(module, "_spans", lambda *given: limits.append(given[-1] - next(clock)) or ())
    Rules(patterns={"code": [f"a{number}" for number in range(9)]}).matched(["a1"])
    assert len(limits) == 9 and min(limits) > 0


@pytest.mark.parametrize("first", ["Car parts", "car_part name", "Name:", "Word", "Car part 7"])
def test_a_header_that_names_the_type_is_no_entry(first, tmp_path, recwarn):
    (path := tmp_path / "list.csv").write_text(f"{first}\nclutch\n")
    expected = [first, "clutch"] if first in ("Word", "Car part 7") else ["clutch"]
    assert make_rules({"car part": path}).lists == {"car part": expected}
    assert any("taken for a header" in str(one.message) for one in recwarn) == (first not in expected)


def test_a_type_gets_a_built_in_pattern_under_its_usual_spellings():
    rules = Rules.for_names(["E-Mail", "phone_number", "IP address", "address", "number", "cardigan"])
    assert rules.patterns == {"E-Mail": ["email"], "phone_number": ["phone"], "IP address": ["ip"]}
