"""The page in a browser, with keys at a typist's pace and a model that takes its time."""

import re
import time

import pytest

from tests.serving.clients import assert_holds, headless_browser
from tests.tiny import MARKUP

pytestmark = pytest.mark.slow

ODD_TYPE = '"><i>odd'
ODD_TEXT = "😀 👩‍🔬 <img src=x onerror=alert(1)> &amp; Ada Lovelace was born in London."
KURT = "Kurt moved to New York in May"  # without its stop, it is none of the fitted texts


@pytest.fixture(scope="module")
def browser():
    with headless_browser() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a server's page in a new tab. It must raise no error, and ask nothing of any other address."""
    pages, problems = [], []

    def open_page(client, path="/", **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("console", lambda message: "Failed to load" in message.text or problems.append(message.text))
        page.on("request", lambda request: client.url in request.url[:40] or problems.append(request.url))
        page.goto(client.url + path)
        return page if path == "/docs" else settled(page)

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture
def slow(serve, learned, file):
    """Starts a server with these texts, whose model takes longer for anything than several keys do."""

    def delayed(method):
        return lambda *args: time.sleep(0.2) or method(*args)

    def start(*texts, ner=None):
        ner = ner or learned()
        ner.add_examples, ner.word_outputs = delayed(ner.add_examples), delayed(ner.word_outputs)
        return serve(ner, learn=file, texts=texts or None)

    return start


def settled(page):
    page.wait_for_selector("body[aria-busy=false]", state="attached")
    return page


def press(page, keys):
    """Characters, and names of keys in braces, without a look at the page in between."""
    for name, character in re.findall(r"{(.+?)}|(.)", keys, re.DOTALL):
        page.keyboard.press(name or character, delay=25)
    return settled(page)


def marks(page, within="#text"):
    script = "(marks) => marks.map((mark) => [mark.textContent, mark.dataset.label])"
    return list(map(tuple, settled(page).eval_on_selector_all(f"{within} mark", script)))


def word(page, text):
    return page.locator("#text").get_by_text(text, exact=True).last


def drag(page, first, last, meanwhile=lambda: None):
    word(page, first).hover()
    page.mouse.down()
    word(page, last).hover()
    meanwhile()
    page.mouse.up()


def errors(page):
    return settled(page).locator("#errors span").all_text_contents()


def test_a_whole_job_by_keyboard_without_waiting_for_the_model(visit, slow, learned, file):
    (ner := learned()).model.forget()
    page = visit(slow(ner=ner))
    assert page.is_visible("#welcome")
    press(page, "o{Tab}Ada met Kurt in Oslo.\nAda met Kurt in Paris.{Control+Enter}")
    first = page.text_content("#text")
    clear = "{Home}{Shift+End}{Delete}{Delete}{Escape}"
    press(page, f"/ada\ntperson\n/kurt\n1{{End}}{{ArrowLeft}}tcity\n\n{clear}/kurt\n1{{End}}{{ArrowLeft}}2\n")
    one, other = ("Oslo", "Paris") if "Oslo" in first else ("Paris", "Oslo")
    lessons = [f"[Ada](person) met [Kurt](person) in [{one}](city).", f"Ada met [Kurt](person) in [{other}](city)."]
    assert_holds(file, *lessons)
    assert page.is_visible("#finished") and page.locator("#types .marks").all_text_contents() == ["3", "2"]
    press(page, "e2town\n")
    with page.expect_download() as download:
        press(page, "d1")
    assert download.value.suggested_filename == "pasted-tagged.txt"
    assert sorted(download.value.path().read_text().splitlines()) == sorted(x.replace("city", "town") for x in lessons)
    press(page, "{Escape}uuu")
    assert_holds(file, lessons[0])
    assert (marks(page), errors(page)) == ([("Kurt", "person")], [])


def test_a_rename_reaches_the_unsaved_marks_of_another_text(visit, slow, file):
    page = press(visit(slow()), f"p{KURT}{{Control+Enter}}/may\n1p{{Control+a}}It rained.{{Control+Enter}}e1town\n")
    press(page, f"p{{Control+a}}{KURT}{{Control+Enter}}\n")
    assert_holds(file, "[Kurt](person) moved to [New York](town) in [May](town)")


def test_a_held_key_or_a_double_click_saves_one_text(visit, slow):
    page = visit(client := slow("One.", "Two.", "Three.", "Four."))
    for _ in range(4):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    settled(page).dblclick("#save")
    settled(page)
    assert len(client.service.snapshot.examples) == 2


def test_nested_marks_and_one_across_a_line_break(visit, slow, file):
    page = visit(slow("The University of\nOslo is far.\n\nIt rained."))
    press(page, "{Home}{Shift+End}{Delete}{Delete}{Escape}")
    drag(page, "University", "Oslo")
    press(page, "school\n/oslo\nn1")
    assert marks(page) == [("University of\nOslo", "school"), ("Oslo", "city")]
    assert word(page, "Oslo").bounding_box()["y"] > word(page, "of").bounding_box()["y"]
    page.reload()
    assert len(marks(page)) == 2
    press(page, "\n")
    assert_holds(file, "The [University of\n[Oslo](city)](school) is far.\n\nIt rained.")


def test_a_selection_outlasts_a_new_reading_of_its_text(visit, slow):
    page = visit(slow(KURT))
    page.keyboard.type("amonth\n")
    drag(page, "in", "May", meanwhile=lambda: settled(page))
    assert page.text_content("#picked") == "in May"
    assert ("in May", "month") in marks(press(page, "3"))


def test_a_near_name_means_the_known_type_unless_the_new_one_is_chosen(visit, slow):
    page, chosen = visit(slow(KURT)), []
    for keys in ("pers", "Person", "ctiy", "persons", "per{ArrowDown}", "{ArrowDown}{ArrowDown}{ArrowUp}"):
        chosen.append(marks(press(page, f"{{End}}t{keys}\n"))[-1][1])
    assert chosen == ["person", "person", "city", "person", "per", "city"]


def test_offsets_hold_after_emoji_and_markup_stays_text(visit, slow):
    page = visit(client := slow(ODD_TEXT))
    assert ("Lovelace", ODD_TYPE) in marks(press(page, f"/lovel\nt{ODD_TYPE}\n"))
    assert (page.text_content("#text"), page.text_content("#name")) == (ODD_TEXT, "<b>model")
    press(page, "\nl")
    assert (page.text_content("#lesson-list .text"), page.locator("img, i").count()) == (ODD_TEXT, 0)
    (example,) = client.service.snapshot.examples.values()
    assert (ODD_TEXT.index("Lovelace"), ODD_TEXT.index(" was"), ODD_TYPE) in example.entities


def test_lessons_are_searched_edited_and_forgotten_and_learned_only_if_found(visit, slow, file):
    client, halved = slow(), "It [rain](city)ed all day."
    for markup in (MARKUP[3], halved):
        client.teach(markup)
    page = press(visit(client), "l")
    page.wait_for_selector(".verdict .good")
    missed, found = page.locator(".verdict > span").all_text_contents()
    assert (missed.startswith("Saved, but the model misses “rain” as city"), found) == (True, "✓ Learned")
    press(page, "york\n\nm{Delete}\n")
    assert_holds(file, halved, "Kurt moved to [New York](city) in May.")
    page.get_by_role("button", name="Forget").dblclick()
    assert errors(page) == []
    assert_holds(file, halved)
    assert marks(press(page, "u"), "#lesson-list") == [("New York", "city")]


def test_a_lesson_that_a_new_list_contradicts_gets_a_second_look(visit, slow, file):
    page = press(visit(slow(KURT)), "\namonth\n\ne3{Tab}may{Control+Enter}")
    page.wait_for_selector("#second-look")
    press(page, "c\ny\n")
    assert_holds(file, "[Kurt](person) moved to [New York](city) in [May](month)")
    assert page.is_visible("#lessons") and page.is_hidden("#second-look")


def test_two_tabs_keep_each_others_marks(visit, slow, file):
    client = slow(KURT)
    first, second = visit(client), visit(client)
    press(first, "/may\ntmonth\n\n")
    press(second, "/moved\ntverb\n\n{Delete}")
    assert "changed elsewhere" in errors(second)[0] and "were not applied" in errors(second)[0]
    assert errors(press(second, "\n")) == []
    assert_holds(file, "[Kurt](person) [moved](verb) to [New York](city) in [May](month)")


def test_an_error_stays_until_it_is_dealt_with_and_the_marks_with_it(visit, slow, file):
    page, sound = visit(slow(KURT)), file.read_text()
    file.write_text("broken\n")
    press(page, "/may\ntmonth\n\n")
    file.write_text(sound)
    (error,) = errors(press(page, "aship\n{Escape}"))
    assert error.startswith("Not saved") and marks(page)[-1] == ("May", "month")
    assert errors(press(page, "\n")) == []
    assert "already a type" in errors(press(page, "aShip\n{Escape}"))[0]
    assert errors(press(page, "x")) == []


def test_on_a_phone_words_are_tapped_and_all_fits(visit, slow, file):
    page = visit(slow(KURT), viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True)
    for text in ("in", "May"):
        word(page, text).tap()
    assert page.locator("#type").bounding_box()["width"] > 300
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#choices").get_by_text("city").tap()
    page.tap("#save")
    settled(page)
    assert_holds(file, "[Kurt](person) moved to [New York](city) [in May](city)")


def test_the_help_and_the_next_text_are_in_view(visit, slow):
    page = visit(slow(*("\n".join([f"Line {name}."] * 40) for name in "ab")))
    press(page, "{End}")
    assert page.evaluate("scrollY") > 0
    press(page, "s")
    assert page.evaluate("[scrollY, document.activeElement.id]") == [0, "text"]
    assert page.locator("#hints").bounding_box()["y"] < page.viewport_size["height"]


def test_any_text_is_tried_and_corrected(visit, slow, file):
    page = press(visit(slow()), f"p{KURT}{{Control+Enter}}/may\ntmonth\n\n")
    assert_holds(file, "[Kurt](person) moved to [New York](city) in [May](month)")
    page.reload()
    assert press(settled(page), "p").input_value("#trial-text") == KURT


def test_the_page_asks_for_the_token_and_says_that_learning_is_off(visit, serve):
    page = visit(serve(token="open-sesame"))
    assert errors(press(page, "wrong\n")) == ["That is not the server's token."]
    press(page, "open-sesame\nAda left.").wait_for_selector("mark")
    assert marks(page, "#trial") == [("Ada", "person")]
    assert [page.is_visible(part) for part in ("#off", "#tabs", "#login", "#errors p")] == [True, False, False, False]


def test_the_openapi_page_lists_every_route(visit, serve):
    client = serve()
    paths = client.get("/openapi.json").body["paths"]
    headings = visit(client, "/docs").locator(".route h2").all_text_contents()
    assert headings == [f"{method.upper()} {path}" for path in paths for method in paths[path]]


def test_another_sites_page_cannot_teach_or_read(browser, serve, learned, file):
    target, page = serve(learned(), learn=file), browser.new_context(bypass_csp=True).new_page()
    page.goto(serve().url + "/docs")
    script = """(url, body = '{"text": "A", "entities": []}') => Promise.all([
      fetch(url, { method: "PUT", headers: { "Content-Type": "application/json" }, body }),
      fetch(url.replace("examples", "health")),
    ].map((reply) => reply.then(() => "read", () => "refused")))"""
    assert page.evaluate(script, f"{target.url}/examples") == ["refused", "refused"]
    assert not file.exists()
    page.goto(target.url + "/docs")
    assert page.evaluate(script, f"{target.url}/examples") == ["read", "read"]
    assert_holds(file, "A")
    page.close()
