"""The page's routes: a pool, lessons, types, undo and downloads, all kept in the `--learn` file."""

import csv
import io
import json
import zipfile
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import urlopen

import openpyxl
import pytest

import hf_fewner
from hf_fewner.evaluation.held_out import Tried
from hf_fewner.runtime.example import Example, ScoredEntity, parse_markup
from hf_fewner.serving import guard, server
from hf_fewner.serving.labelling import pool, review
from tests.serving.clients import Client, assert_holds, wait_until
from tests.tiny import EXAMPLES, MARKUP, TEXTS, assert_same_results, spans

NEW = ["Emmy saw Oslo.", "Grace left Paris.", "Alan met Ada."]


class Page:
    """Calls the routes as the page does."""

    def __init__(self, client):
        self.client = client

    def __call__(self, method, path, body=None, status=200):
        answer = self.client.send(method, f"/page/{path}", body)
        assert answer.status == status, answer.body
        return answer.body

    @property
    def types(self):
        return [one["name"] for one in self("GET", "state")["types"]]

    def offered(self):
        return (self("POST", "next")["document"] or {}).get("text")

    def settled(self):
        def state():
            now = self("GET", "state")
            return not (now["reviewing"] or (now["pool"] or {}).get("scoring")) and now

        return wait_until(state, 30)

    def save(self, markup, status=200, **fields):
        record = parse_markup(markup).to_record()
        labels = [entity["label"] for entity in record["entities"]]
        body = {"text": record["text"], "marks": record["entities"], "revision": None, "new_types": labels}
        return self("PUT", "lessons", body | fields, status)

    def change(self, name, status=200, **fields):
        return self(
            "PUT", "types", self("POST", "rules", {"name": name}) | {"name": name, "new_name": name} | fields, status
        )

    def upload(self, name, content, **options):
        path = f"/page/pool?{urlencode({'name': name, **options})}"
        return self.client.send("PUT", path, content, Content_Type="application/octet-stream")

    def download(self, what):
        if what == "tagged":
            self("POST", "tagged")
            wait_until(lambda: (tagged := self("GET", "state")["tagged"])["suffix"] or tagged["error"], 30)
            assert self("GET", "state")["tagged"]["error"] is None
        with urlopen(f"{self.client.url}/page/{what}") as reply:
            return reply.read()


@pytest.fixture
def start(serve, learned, file):
    return lambda ner=None, **options: Page(serve(ner or learned("described"), learn=file, **options))


@pytest.fixture
def command(fewner, monkeypatch, file):
    """Runs `fewner serve --learn FILE`, and while that serves, a function of its `Page`."""
    from concurrent.futures import ThreadPoolExecutor

    answering = server.answering

    def run(use, *args):
        @contextmanager
        def used(service, listener, *others):
            with answering(service, listener, *others) as http:
                done.append(threads.submit(use, Page(Client(server.address(listener), service))))
                done[0].add_done_callback(lambda _: setattr(http, "should_exit", True))
                yield http

        done = []
        monkeypatch.setattr(server, "answering", used)
        with ThreadPoolExecutor() as threads:
            result = fewner("serve", "--learn", file, "--port", 0, "--device", "cpu", *args)
        assert result.exit_code == 0, result.stderr
        return done[0].result()

    return run


def test_from_nothing_to_a_model_over_a_restart(command, install_starter, file, tmp_path):
    install_starter()

    def first(page):
        assert (page.types, page.offered(), file.exists()) == ([], None, False)
        page.upload("my texts.txt", "\n".join(TEXTS).encode())
        page("POST", "types", {"name": "email"})
        for markup in MARKUP[:3]:
            page.save(markup)
        skipped = page.offered()
        return skipped, page("POST", "skipped", {"text": skipped})["document"]["text"], page.client.tag(TEXTS)

    def second(page):
        assert (page.offered(), page.types) == (place, ["email", "person", "city"])
        assert [page.settled()["pool"][key] for key in ("name", "labelled", "skipped")] == ["my texts.txt", 3, 1]
        assert_same_results(page.client.tag(TEXTS), answers, 1e-2)
        zipfile.ZipFile(io.BytesIO(page.download("model"))).extractall(tmp_path)
        return page.download("labels")

    skipped, place, answers = command(first)
    assert skipped != place and {skipped, place} < set(TEXTS[3:])
    assert [json.loads(line) for line in command(second).splitlines()] == [one.to_record() for one in EXAMPLES[:3]]
    ner = hf_fewner.load(tmp_path / "learned-model", device="cpu")
    assert_same_results(ner(TEXTS), answers, 1e-2)
    assert ner.config.compact is None and ner("ada@example.org")[0]["entity_group"] == "email"
    assert_holds(file, *MARKUP[:3])


def test_the_starter_follows_the_language_of_the_texts(command, learned, monkeypatch, tmp_path):
    loaded, german = [], "Die Lieferung ist gestern nicht angekommen, und niemand hat sich bei uns gemeldet."
    english = "The parcel did not come yesterday."
    monkeypatch.setattr(server, "starter_pipeline", lambda name, device: loaded.append(name) or learned())
    (tmp_path / "a.csv").write_text(f"id,note\n1,{english}\n")

    def use(page):
        assert page.offered() == english
        page.save("[Kurt](dog) left.")
        assert page.upload("b.txt", german.encode()).body["state"]["name"] == "starter-multilingual"
        assert "dog" in page.client.service.snapshot.tagger.types

    command(use, "--open", "a.csv", "--text-column", "note")
    for copy in tmp_path.glob("*.texts/*"):
        copy.unlink()
    assert "cannot be opened: b.txt" in command(lambda page: page("GET", "state")["problem"])
    assert loaded == ["starter", "starter-multilingual", "starter-multilingual"]


def test_the_best_text_is_offered_and_none_twice(start, monkeypatch):
    def longest_first(words, known, count):
        return sorted(range(known, len(words.lengths)), key=lambda index: -words.lengths[index])[:count]

    monkeypatch.setattr("hf_fewner.serving.labelling.ranking.choose", longest_first)
    monkeypatch.setattr("hf_fewner.serving.labelling.ranking._ROUND", 40)
    texts = ["Ada" + " left" * count for count in range(6)]
    page = start(texts=[*texts, texts[0], " ", TEXTS[0]])  # the model was fitted on the last
    first, offered = page.offered(), []
    assert page.settled()["pool"]["scored"] == 6
    assert page.offered() == first
    while text := page.offered():
        offered.append(text)
        page.save(text) if len(offered) % 2 else page("POST", "skipped", {"text": text})
    assert offered[1:] == [text for text in reversed(texts) if text != first]
    assert page("DELETE", "skipped")["document"]["text"] in offered[1::2]


def test_types_are_renamed_merged_and_dropped_in_the_file_too_and_that_is_undone(start, file):
    own = {"id": 7, **parse_markup("[Rex](dog) saw [Oslo](city).").to_record()}
    file.write_text(json.dumps(own) + "\n")
    page = start()
    page.save("[Kurt](pet) left [Paris](city).")
    before, answers = file.read_text(), page.client.tag(TEXTS)
    assert "already a type “dog”" in page.change("pet", 409, new_name="Dog")["error"]
    steps = [
        page.change("dog", new_name="pet", merge=True),
        page.change("city", new_name="town", entries=["May", " "]),
        page("DELETE", "types", {"name": "person"}),
    ]
    assert_holds(file, "[Rex](pet) saw [Oslo](town).", "[Kurt](pet) left [Paris](town).")
    assert json.loads(file.read_text().splitlines()[0])["id"] == 7
    found, restarted = page.client.tag(TEXTS), start()
    assert page.types == restarted.types == ["town", "pet"]
    assert {(14, 22, "town"), (26, 29, "town")} <= set(spans(found)[3])
    assert_same_results(restarted.client.tag(TEXTS), found, 1e-2)
    assert "renamed or dropped" in page.save("[Ada](person) left.", 409, new_types=[])["error"]
    for step in reversed(steps):
        page("POST", "undo", {"key": step["undo"]})
    assert sorted(file.read_text().splitlines()) == sorted(before.splitlines())
    assert_same_results(page.client.tag(TEXTS), answers, 1e-2)


@pytest.mark.filterwarnings("ignore:The model does not find")
def test_a_fit_on_the_file_gives_the_pages_model(start, learned, file):
    page, base = start(), learned("described")
    page.save("[Kurt](pet) left [Paris](city).")
    for name in ("vehicle", "order"):
        page("POST", "types", {"name": name})
    page.change("order", patterns=["wrong"])
    page.change("order", patterns=[r"ORD-\d+"])
    page.change("city", new_name="town", entries=["May"])
    page("DELETE", "types", {"name": "person"})
    ner, texts = hf_fewner.fit(file, base=base, steps=0), [*TEXTS, "Kurt has ORD-12."]
    assert sorted(ner.types) == sorted(page.types) == ["order", "pet", "town", "vehicle"]
    assert ner.config.rules == {"lists": {"town": ["May"]}, "patterns": {"order": [r"ORD-\d+"]}}
    assert spans(ner(texts)) == spans(page.client.tag(texts))
    assert base.types == ["city", "person"]
    assert sorted(hf_fewner.fit(file, base=base, steps=0, types="pet").types) == ["pet", "town"]


@pytest.mark.parametrize(
    ("note", "cause"),
    [
        ({"version": 3, "types": []}, "Upgrade"),
        ({"version": 2, "types": "pet"}, "not as the server wrote it"),
        ({"version": 2, "renamed": [["city", 1]]}, "not as the server wrote it"),
        ({"version": 2, "rules": {"pet": {"entries": [], "patterns": ["("]}}}, "does not compile"),
    ],
)
def test_a_fit_refuses_a_note_that_it_cannot_follow(file, note, cause):
    file.write_text(f"{json.dumps(EXAMPLES[0].to_record())}\n{json.dumps({'fewner': note})}\n")
    with pytest.raises(hf_fewner.InputError, match=f"learned.jsonl:2: .*{cause}"):
        hf_fewner.fit(file)


def test_a_pattern_counts_at_once_and_a_bad_one_is_refused(start, monkeypatch):
    monkeypatch.setattr("hf_fewner.runtime.rules._PATTERN_SECONDS", 0.05)
    page = start(texts=["Kurt has ORD-12. " + "a" * 200 + "!"])
    page("POST", "types", {"name": "order"})
    assert "does not compile" in page.change("order", 400, patterns=["("])["error"]
    assert "takes too long" in page.change("order", 400, patterns=["(a|aa)+$"])["error"]
    stale = page("POST", "rules", {"name": "order"})["revision"]
    page.change("order", patterns=[r"ORD-\d+"])
    assert {"start": 9, "end": 15, "label": "order"} in page("POST", "next")["document"]["marks"]
    page.change("order", 412, entries=["x"], revision=stale)


def test_a_tab_cannot_overwrite_forget_or_undo_what_another_has_changed(start, file):
    page = start()
    first = page.save("[Emmy](person) saw Oslo.")
    page.save("Emmy saw [Oslo](city).", 412)
    seen = page("POST", "document", {"text": NEW[0]})["document"]["revision"]
    page.save("[Emmy](person) saw [Oslo](city).", revision=seen)
    page("DELETE", "lessons", {"text": NEW[0], "revision": seen}, 412)
    page("POST", "undo", {"key": first["undo"]}, 409)
    assert_holds(file, "[Emmy](person) saw [Oslo](city).")
    (lesson,) = page("GET", "lessons?search=CITY+emm")["lessons"]
    assert [bool(page("DELETE", "lessons", lesson)["undo"]) for _ in range(2)] == [True, False]
    assert_holds(file)


def test_the_estimate_is_that_of_leaving_out_and_a_slip_gets_a_second_look(start, learned, monkeypatch):
    monkeypatch.setattr(review, "_WORDS_AT_ONCE", 10)
    monkeypatch.setattr("hf_fewner.evaluation.estimates._SURE", 0.3)  # a tiny model is sure of little
    page, slip = start(ner := learned()), "Ada Lovelace was born in [London](city), said we."
    page.save(slip)
    state, recalled = page.settled(), ner.learner.recall(1000)
    expected = review.score_entities([one for one, _ in recalled], [recall.left_out for _, recall in recalled])
    assert (state["f1"], state["types"][1]["f1"]) == (expected.f1, expected.by_type["person"].f1)
    assert ([one["marks"] for one in state["types"]], state["doubts"]) == ([1, 0], 1)
    (lesson,) = page("GET", "lessons?doubted=true")["lessons"]
    assert lesson["suggested"] == [{"start": 0, "end": 12, "label": "person"}]
    page.save(slip, revision=lesson["revision"], checked=True)
    assert page.settled()["doubts"] == start(learned()).settled()["doubts"] == 0


def test_labels_have_stopped_helping_when_the_same_texts_fare_no_better():
    def tried(count, right):
        examples = [parse_markup(f"[Ada](person) left {number}.") for number in range(count)]
        return [Tried(one, [ScoredEntity(0, 3, "person", 1)] * (index < right)) for index, one in enumerate(examples)]

    reviewer = review.Reviewer()
    trends = [reviewer.trend(count, tried(count, right)) for count, right in ((15, 5), (29, 15), (30, 15), (45, 15))]
    assert trends == [
        *(None, None),
        {"lessons": 15, "gain": 0.5, "is_flat": False},
        {"lessons": 15, "gain": 0, "is_flat": True},  # though the newer texts are harder
    ]


def test_learned_means_that_the_model_finds_the_marks(start):
    page = start()
    page.save(MARKUP[3])
    page.save("It [rain](weather)ed all day.")  # no model finds half a word
    right, wrong, unknown = page("POST", "verdicts", {"texts": [TEXTS[3], TEXTS[5], "Other."]})
    assert (right, unknown) == ({"missed": [], "extra": []}, None)
    assert wrong["missed"] == [{"start": 3, "end": 7, "label": "weather"}]


def workbook(*rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def test_each_kind_of_file_comes_back_in_its_form(start):
    page = start()
    page.save("[Emmy](city) saw Oslo.")

    def tagged(name, content, **options):
        assert page.upload(name, content, **options).status == 200
        return page.download("tagged")

    rows = [["city", "note"], ["+44 20", NEW[0]], ["x", TEXTS[3]]]
    expected = [["city", "note", "ner_city", "ner_person"], [*rows[1], "Emmy", ""], [*rows[2], "New York", "Kurt"]]
    table = "".join(f"{';'.join(row)}\r\n" for row in rows).encode()
    assert list(csv.reader(tagged("a.csv", table, text_column="note").decode().splitlines(), delimiter=";")) == expected
    sheet = openpyxl.load_workbook(io.BytesIO(tagged("a.xlsx", workbook(*rows), text_column="note"))).active
    assert [[cell or "" for cell in row] for row in sheet.values] == expected
    record = json.loads(tagged("a.jsonl", json.dumps({"id": 1, "text": TEXTS[3]}).encode()))
    assert (record["id"], Example.from_record(record)) == (1, EXAMPLES[3])
    assert tagged("a.txt", f"{NEW[0]}\n\n{TEXTS[3]}".encode()).decode() == f"[Emmy](city) saw Oslo.\n\n{MARKUP[3]}\n"


def test_wrapped_text_is_read_by_paragraphs(start):
    paragraph = (
        "The train from Oslo was late again on that day, said Grace\n"
        "Hopper, and we met in the hall of the station in the middle\nof it."
    )
    opened = start().upload("a.txt", f"{paragraph}\n\n{paragraph}\n".encode()).body
    assert (opened["document"]["text"], opened["state"]["pool"]["unit"]) == (paragraph, "paragraphs")


def test_an_upload_has_limits_and_guards_and_a_refused_one_leaves_nothing(start, file, monkeypatch):
    page, table = start(), b"id,first,second\n1,Ada left.,Kurt left.\n2,Ada came.,Kurt came.\n"
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 1000)
    monkeypatch.setattr(pool, "MAX_TEXTS", 3)
    monkeypatch.setattr(pool, "LONGEST_TEXT", 50)
    answers = {
        (400, "“Text column”"): page.upload("a.csv", table, text_column="third"),
        (400, "over 3 texts"): page.upload("a.txt", b"a\nb\nc\nd"),
        (400, "over 50 characters"): page.upload("a.txt", b"a" * 51),
        (413, "1,000 bytes"): page.upload("a.txt", b"a" * 1001),
        (415, "octet-stream"): page.client.send("PUT", "/page/pool?name=a", b"a", Content_Type="text/plain"),
        (403, "Origin"): page.client.send("PUT", "/page/pool?name=a", b"a", Origin="http://site.example"),
    }
    for (status, cause), answer in answers.items():
        assert (answer.status, cause in answer.body["error"], str(file.parent) in answer.body["error"]) == (
            status,
            True,
            False,
        )
    assert [path for path in file.parent.rglob("*") if path.is_file()] == []
    assert page.upload("../../a.csv", table, text_column="second").body["document"]["text"].startswith("Kurt")
    assert {path.parent.name for path in file.parent.rglob("*.csv")} == {"learned.jsonl.texts"}
