"""What the served page says and marks, and which models it opens."""

import re

import pytest

import probkb
from probkb.engine import Limits
from probkb.errors import ProbKBError
from probkb.web.session import Session
from tests.page.browser import button, card, click, expect, facts, reads
from tests.web.serving import enter, settled, shows

pytest.importorskip("pygraphviz", reason="no draw extra")


def test_a_refused_click_names_the_clash_wherever_the_page_is_scrolled(tab, serve):
    tab.set_viewport_size({"width": 390, "height": 500})
    tab.goto(serve("oil"))
    click(tab, "Oil = wet", "Test = yes", "Result = closed", "Test = no")
    shows(
        tab,
        "refusal",
        '"Test = no", "Result = closed" cannot hold together',
    )
    click(tab, "Take back Test = yes")
    shows(tab, "refusal", 'first take back "Result = closed"')
    assert tab.evaluate("scrollY") > 0
    expect(tab.locator("#refusal")).to_be_in_viewport(ratio=1)


def test_a_decision_gives_way_to_another_under_what_was_seen_after_it(lawn):
    lawn.write_text("decide D in {a, b}\nP(X | D = a) = 0.5\nP(X | D = b) = 0.1\ntell D = a, X")
    session = Session(str(lawn), Limits())
    with pytest.raises(probkb.ModelError, match='first take back "X"'):
        session.act("press", "D = a", 0)
    told = session.act("press", "D = b", 0)["state"]["facts"]
    assert [fact["text"] for fact in told] == ["D = b", "X"]
    assert session.act("reset", "", 0)["state"]["facts"] == []


@pytest.mark.parametrize(
    ("model", "text", "verb", "cause"),
    [
        ("P(A) = 0.5", "A likelihood 4 : 1", "Ask", "only a fact that is told"),
        ("P(A) = 0.5", "do(A)", "Tell", "not part of a sentence"),
        ("X ~ Beta(2, 2)\nP(A) = X", "A", "Ask", "No exact method"),
        ("param q\nP(A) = q", "A", "What to observe", "param q"),
        ("decide D in {a, b}", "D = a", "Ask", "first choose an option"),
        ("P(X[i]) = 0.5 for i in 1..30", "atleast(9, X[*])", "Ask", "the limits are"),
    ],
)
def test_errors_give_no_advice_about_flags_or_python(tab, serve, lawn, model, text, verb, cause):
    lawn.write_text(model)
    tab.goto(serve(lawn, Limits(operations=500)))
    enter(tab, text, verb)
    shows(tab, "error", cause)
    assert not re.search(r"--\w|kb\.|\w=|Python|with_params|with do", tab.inner_text("aside"))


def test_the_culprit_is_marked_in_a_question_that_wraps(tab, serve):
    tab.goto(serve("burglary"))
    enter(tab, "(Burglary or Earthquake) and (JohnCalls or MaryCalls) and not Alarn", "Ask")
    expect(mark := tab.locator("#error mark")).to_have_text("Alarn")
    assert mark.bounding_box()["y"] > tab.locator("#error code").bounding_box()["y"] + 10


def test_soft_facts_and_ranges_mark_their_cards(tab, serve):
    tab.goto(serve("fever"))
    for fact in "Flu likelihood 4 : 1", "Temp > 38.2":
        enter(tab, fact, "Tell")
        settled(tab)
    expect(tab.locator(".card.told")).to_have_count(2)
    expect(card(tab, "Temp")).to_have_attribute("title", "Given Temp > 38.2")
    click(tab, "Temp = 38 to 39", "Temp = 39 to 40")
    reads(tab, "Temp = 39 to 40", "100%")
    click(tab, "Temp = 39 to 40")
    expect(facts(tab)).to_have_count(2)
    click(tab, "Reset")
    expect(tab.locator(".card.told")).to_have_count(0)


def test_a_typed_question_follows_the_clicks_and_shows_what_it_was(tab, serve):
    tab.goto(serve("burglary"))
    enter(tab, "Burglary", "Ask")
    shows(tab, "reply", "0.001")
    click(tab, "JohnCalls = true")
    shows(tab, "earlier", "Earlier, with no facts:P(Burglary) = 0.001")
    shows(tab, "reply", "0.0162837")


def test_a_model_without_end_shows_more_steps_on_request(tab, serve):
    tab.goto(serve("umbrella"))
    shows(tab, "steps", "up to step 5")
    enter(tab, "E(count(Rain[*]))", "Ask")
    shows(tab, "reply", "= 3")
    click(tab, "Umbrella[5] = true", "More steps")
    shows(tab, "steps", "up to step 10")
    expect(tab.get_by_label("Member of Rain").locator("option")).to_have_count(11)


MODELS = {
    "formula": "Age ~ {40: 0.5, 70: 0.5}\nP(X) = logistic(-6 + 0.05*Age)",
    "counts": "N ~ Poisson(4)\nS ~ Binomial(N, 0.3)\nX := S > 1",
    "noisy-max": "P(A) = 0.1\nP(B) = noisy_max({no, mild, bad}, A: {mild: 0.5})\nX := B = no",
    "Gaussians": "H ~ Normal(170, 8)\nM ~ Normal(-60 + 0.8*H, 9)\nP(X) = 0.5",
    "no exact method": "H ~ Normal(170, 8)\nM ~ Normal(70, 9)\nB := M / H^2\nP(X) = 0.5",
    "cycle": "P(A) = 0.3\nP(X) = noisy_or(A: 1, Y: 0.2)\nP(Y) = noisy_or(X: 0.2)",
    "varying": "param q varying Beta(1, 19)\nP(X) = q",
    "set": "set L = {(a, 0.9), (b, 0.5)}\nP(Up[a]) = p for (a, p) in L\nX := all(Up[*])",
    "memory": 'remember X confidence 0.8 at "2027-01-03T14:30Z"\n'
    'remember Lives[al] = rome at "2027-01-03T14:30Z"',
}
_NOT_AS_A_FILE = {"Gaussians", "no exact method"}


@pytest.mark.parametrize("name", MODELS)
def test_each_kind_of_model_opens_or_is_refused_by_name(tab, serve, lawn, name):
    lawn.write_text(MODELS[name])
    kb = probkb.load(lawn)
    addresses = [serve(lawn)]
    if name in _NOT_AS_A_FILE:
        with pytest.raises(ProbKBError, match="formulas over continuous variables or counts"):
            kb.explore()
    else:
        kb.explore(path := lawn.with_suffix(".html"))
        addresses.append(path.as_uri())
    for address in addresses:
        tab.goto(address)
        reads(tab, "X = true", probkb.display.numbers.percent(kb.P("X")))
        click(tab, "X = true")
        expect(button(tab, "X = true")).to_have_attribute("aria-pressed", "true")
        for table in tab.get_by_role("button", name="Table of").all():
            table.click()
            click(tab, "Close")
