import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from safetensors.torch import save_file

import hf_fewner
from hf_fewner import InputWarning
from hf_fewner.hub import starters
from hf_fewner.lineage import WEIGHTS
from hf_fewner.saving.card import as_text, render_card
from tests.episodic import BY_HEART, make_trainer
from tests.tiny import MARKUP, as_pipeline, tiny_model
from tests.training import crf_worker

pytestmark = pytest.mark.usefixtures("offline")


class Page(HTMLParser):
    """Markdown as an independent renderer shows it: its tags, and the cells of its tables."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.rows, self.in_cell = set(), [], False
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if self.in_cell:
            self.rows[-1][-1] += data


def saved(ner, folder):
    ner.save_pretrained(folder)
    return ModelCard.load(folder / "README.md")


@pytest.mark.parametrize(("variant", "counts"), [("mention", "55"), ("VM-ProtoNet", "55"), ("published", "69")])
def test_a_card_has_metadata_counts_and_citations_and_follows_the_model(learned, tmp_path, variant, counts):
    ner = learned(variant)
    card = saved(ner, tmp_path / "model")
    assert (card.data.pipeline_tag, card.data.library_name) == ("token-classification", "transformers")
    assert not {"license", "language", "base_model", "model-index"} & card.data.to_dict().keys()
    assert Page(card.text).rows[1:] == [["city", counts[0], ""], ["person", counts[1], ""]]
    assert all(part in card.text for part in ("from 6 examples", "not been evaluated", "Fang, Jinyuan", "Cai, Jiong"))

    ner.add_examples(["We met in [May](month)."], describe={"month": "a part of the year"})
    card = saved(ner, tmp_path / "model")
    assert Page(card.text).rows[-1] == ["month", "1", "a part of the year"] and "from 7 examples" in card.text


@pytest.mark.parametrize("method", ["manner", "crf"])
def test_results_are_shown_until_the_model_changes(tiny_encoder, tmp_path, method):
    dev = [MARKUP[0], "[Alan Turing](city) studied in [Cambridge](college)."]
    ner = hf_fewner.fit(MARKUP, base=tiny_encoder(), method=method, steps=1, dev=dev, language="de-AT", device="cpu")
    scores = ner.model.config.scores["dev"]
    ner.save_pretrained(tmp_path / "first")
    ner = hf_fewner.load(tmp_path / "first", device="cpu")
    card = saved(ner, tmp_path / "model")
    results = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert results == pytest.approx({name: scores[name] for name in ("precision", "recall", "f1")}, abs=1e-4)
    assert ["all", *(f"{100 * value:.1f}" for value in results.values()), "3"] in Page(card.text).rows
    assert ["city", "5", ""] in Page(card.text).rows and card.data.language == "de"

    if method == "manner":
        ner.add_examples(["We met [Kurt](person)."])
    else:
        ner.model.train()
    card = saved(ner, tmp_path / "model")
    assert card.data.eval_results is None and "has changed since it was evaluated" in card.text


def test_trainers_record_counts_and_the_scores_of_the_model_that_they_end_with(tiny_encoder, tmp_path):
    best = {"eval_strategy": "steps", "eval_steps": 1, "save_strategy": "steps", "save_steps": 1, "max_steps": 2}
    best |= {"load_best_model_at_end": True, "metric_for_best_model": "step", "greater_is_better": False}
    crf = crf_worker.make_trainer(tiny_encoder(), tmp_path / "crf", **best)
    episodic = make_trainer(tiny_encoder(), tmp_path / "episodic", eval_dataset=[BY_HEART], **best)
    for trainer, expected in ((crf, "| person | 6 |"), (episodic, "on 1 validation episode")):
        trainer.compute_metrics = lambda _, trainer=trainer: {"step": trainer.state.global_step}
        trainer.train()
        trainer.save_model()
        assert trainer.state.best_global_step == 1
        card = ModelCard.load(Path(trainer.args.output_dir, "README.md"))
        f1 = next(log["eval_f1"] for log in trainer.state.log_history if "eval_f1" in log)
        assert card.data.eval_results[-1].metric_value == pytest.approx(f1, abs=1e-4) and expected in card.text


@given(st.text(st.sampled_from("\\`*_[]()<>&|$~#!:/.;-+=\"' \n\tab1é{}"), min_size=1))
@example("<img src=x onerror=alert(1)> [a](http://b) **c** _d_ &amp; | \\")
def test_text_stays_text(text):
    page = Page(f"| a | b |\n|---|---|\n| {as_text(text)} | end |")
    assert page.rows[1] == [" ".join(text.split()), "end"]
    assert page.tags == {"table", "thead", "tbody", "tr", "th", "td"}


def test_odd_names_and_descriptions_reach_neither_the_metadata_nor_the_markup(learned):
    ner, odd = learned(), "x\n---\nlicense: mit\n---\n| <script>{{ 7 * 7 }}</script> ```"
    plain = Page(ModelCard(render_card(ner.model, "model")).text)
    ner.add_examples([{"text": "Oslo", "entities": [{"start": 0, "end": 4, "label": odd}]}], describe={odd: odd})
    scores = {"precision": 1, "recall": 1, "f1": 1, "gold": 1}
    ner.config.record_scores(scores | {"by_type": {odd: scores}})
    card = ModelCard(render_card(ner.model, odd))
    page, shown = Page(card.text), " ".join(odd.split())
    assert [shown, "1", shown] in page.rows and page.rows[-1][0] == shown
    assert page.tags == plain.tags | {"strong"} and (card.data.license, card.data.model_name) == (None, odd)


@pytest.mark.parametrize("edit", [("## Limits", "Ask Kim.\n\n## Limits"), ("tags:", "license: mit\ntags:")])
def test_an_edited_readme_is_kept_and_the_current_card_lies_beside_it(learned, tmp_path, edit):
    ner, folder = learned(), tmp_path / "model"
    readme, spare = folder / "README.md", folder / "README.generated.md"
    ner.save_pretrained(folder)
    readme.write_text(mine := readme.read_text().replace(*edit))
    for month, saver in (("May", ner), ("June", ner.model)):
        ner.add_examples([f"We met in [{month}]({month})."])
        with pytest.warns(InputWarning, match="README.md was edited"):
            saver.save_pretrained(folder)
        assert readme.read_text() == mine and f"| {month} | 1 |" in spare.read_text()
    readme.unlink()
    assert "| June | 1 |" in saved(ner, folder).text and not spare.exists()

    readme.write_bytes(readme.read_bytes().replace(b"\n", b"\r\n"))  # as git checks it out on Windows
    ner.model.config.card_data = {"license": "mit", "tags": "legal", "widget": [{"text": "Ada left."}]}
    ner.save_pretrained(folder)
    data = saved(hf_fewner.load(folder), folder).data
    assert (data.license, data.tags[-1], data.widget) == ("mit", "legal", [{"text": "Ada left."}])


def test_the_starters_licence_passes_to_all_that_descend_from_it(tiny_encoder, tmp_path, monkeypatch, as_starters):
    encoder = tiny_encoder("roberta")
    as_starters(encoder)
    folder = starters.STARTERS_FOLDER / "starter"
    tiny_model(encoder, remembering=True).config.save_pretrained(folder)
    save_file({}, folder / WEIGHTS)
    child = hf_fewner.fit(MARKUP, steps=0)
    monkeypatch.undo()
    cards = [saved(child, tmp_path / "child")]
    crf = hf_fewner.fit(MARKUP, base=tmp_path / "child", method="crf", steps=1)
    cards += [saved(crf, tmp_path / "crf"), saved(hf_fewner.fit(MARKUP, base=crf, steps=1), tmp_path / "again")]
    for card in cards:
        assert (card.data.license, card.data.base_model) == ("cc-by-sa-4.0", "FacebookAI/roberta-base")
        assert card.data.language == "en" and "MIT licence" in card.text


@pytest.mark.parametrize("base", ["./starter", Path("starter"), "private/encoder"])
def test_a_local_base_is_not_published_and_gives_no_licence(tiny_encoder, tmp_path, monkeypatch, base):
    shutil.copytree(tiny_encoder("roberta"), tmp_path / "secret" / base)
    monkeypatch.chdir(tmp_path / "secret")
    ner = hf_fewner.fit(MARKUP, base=base, steps=1)
    monkeypatch.chdir(tmp_path)
    card = saved(ner, Path("model"))
    assert (card.data.license, card.data.base_model) == (None, None)
    for name in ("config.json", "tokenizer_config.json", "README.md"):
        assert not re.search(f"secret|{Path(base)}|{tmp_path.name}", Path("model", name).read_text())


def test_a_base_on_the_hub_is_named_without_a_licence(learned, tmp_path):
    ner = learned()
    ner.model.config.encoder_config.name_or_path = "FacebookAI/roberta-base"
    data = saved(ner, tmp_path / "model").data
    assert (data.base_model, data.language, data.license) == ("FacebookAI/roberta-base", "en", None)
    ner.model.config.fit_settings["base"] = "someone/source"
    assert saved(ner, tmp_path / "model").data.base_model == "someone/source"
    assert json.loads((tmp_path / "model/config.json").read_text())["fit_settings"]["base"] == "someone/source"


def test_a_students_card_names_its_teacher_and_the_starter_behind_that(learned):
    model = learned("crf").model
    assert "student" not in render_card(model, "model") and "CC BY-SA" not in render_card(model, "model")
    model.config.fit_settings = {"method": "distill", "teacher": "someone/teacher", "model_labelled_sentences": 7}
    model.config.encoder_config.hf_fewner_lineage = "starter_teaching"
    assert all(part in render_card(model, "model") for part in ("7 model-labelled", "someone/teacher", "CC BY-SA"))


def test_the_snippet_of_a_source_model_runs(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    card = saved(as_pipeline(tiny_model(tiny_encoder(), remembering=True)), Path("source"))
    with torch.random.fork_rng([]):
        exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1], names := {})
    assert names["ner"].types == ["city", "person"] and isinstance(names["entities"], list)
