"""Editing on the served page: typing over a table, removing a variable, and the model's text."""

import random
from fractions import Fraction

import numpy as np
import pytest

import probkb
from probkb.engine import Limits
from probkb.errors import ModelError, ProbKBError
from probkb.web.session import Session
from tests.page.browser import button, card, click, expect, facts, reads
from tests.random_models import random_kb
from tests.web.serving import RAIN, enter, settled, shows

pytest.importorskip("pygraphviz", reason="no draw extra")


def type_over(tab, variable, cells):
    click(tab, f"Table of {variable}")
    for label, text in cells.items():
        tab.get_by_role("textbox", name=label, exact=True).fill(text)
    click(tab, "Apply")


def retype(tab, old, new):
    settled(tab)
    tab.fill("#text", tab.input_value("#text").replace(old, new))


def test_a_number_is_typed_over_and_only_its_line_changes(tab, serve, lawn):
    lawn.write_text(RAIN.replace("= 0.9", "= 90%").replace("= 0\n", "= 0  # dew\n"))
    tab.goto(serve(lawn))
    type_over(tab, "Wet", {"not Rain, P(true)": "1/4"})
    reads(tab, "Wet = true", "38%")
    shows(tab, "said", "Changed: Wet")
    click(tab, "Save")
    shows(tab, "said", "Saved")
    assert lawn.read_text() == RAIN.replace("0.9\n", "90%\n# dew\n").replace("= 0\n", "= 1/4\n")
    click(tab, "Undo")
    reads(tab, "Wet = true", "18%")


def test_a_row_that_does_not_add_up_stays_to_be_mended(tab, serve):
    tab.goto(serve("oil"))
    type_over(tab, "Oil", {"dry": "0.4"})
    shows(tab, "dialog", "sums to 0.9")
    tab.get_by_role("textbox", name="wet").fill("rest")
    tab.keyboard.press("Enter")
    reads(tab, "Oil = wet", "40%")
    type_over(tab, "utilities", {"Test, add": "-30"})
    reads(tab, "Test = yes", "8.8")


def test_of_two_states_the_other_takes_the_rest(tab, serve, lawn):
    lawn.write_text("P(Coin) = {heads: 0.5, tails: 0.5}")
    tab.goto(serve(lawn))
    type_over(tab, "Coin", {"tails": "30%"})
    reads(tab, "Coin = heads", "70%")


def test_a_variable_is_removed_unless_something_needs_it(tab, serve, lawn):
    tab.goto(serve(lawn, ask=["Wet"]))
    click(tab, "Table of Rain", "Remove variable")
    shows(tab, "dialog", "cannot be removed while these depend on it: Wet")
    click(tab, "Close", "Table of Wet", "Remove variable")
    expect(card(tab, "Wet")).to_have_count(0)
    shows(tab, "said", "Removed: Wet")
    expect(tab.locator("#asked")).to_be_hidden()
    click(tab, "Undo")
    shows(tab, "asked", "18%")


def test_the_text_is_edited_with_errors_at_their_lines(tab, serve, lawn):
    tab.goto(serve(lawn))
    click(tab, "Text", "Wet = false")
    expect(tab.locator("#text")).to_have_value(RAIN)
    retype(tab, "not Rain) = 0", "not Rian) = 0.5")
    click(tab, "Apply text")
    shows(tab, "text-error", "line 4")
    expect(tab.locator("#text-error mark")).to_have_text("Rian")
    assert tab.evaluate("byId('text').value.slice(byId('text').selectionStart)").startswith("Rian")
    click(tab, "Save")
    shows(tab, "refusal", "First apply or discard")
    retype(tab, "Rian", "Rain")
    tab.keyboard.press("Control+Enter")
    reads(tab, "Rain = true", "4.8%")
    shows(tab, "said", "Changed: Wet")
    expect(facts(tab)).to_have_text(["not Wet"])
    expect(button(tab, "Apply text")).to_be_disabled()
    click(tab, "Undo")
    expect(tab.locator("#text")).to_have_value(RAIN)


def test_a_draft_outlives_other_changes(tab, serve, lawn):
    tab.goto(serve(lawn))
    click(tab, "Text")
    retype(tab, "0.9", "0.8")
    click(tab, "Wet = true")
    settled(tab)
    expect(tab.locator("#overtaken")).to_be_hidden()
    enter(tab, "P(Rain) = 0.5", "Edit model")
    expect(tab.locator("#overtaken")).to_be_visible()
    expect(tab.locator("#text")).to_have_value(RAIN.replace("0.9", "0.8"))
    click(tab, "Discard")
    expect(tab.locator("#text")).to_have_value(RAIN.replace("0.2", "0.5"))
    expect(tab.locator("#overtaken")).to_be_hidden()


def typed(session, name, changes):
    """Do as the page does with a table, given new texts by the numbers of their cells."""
    form = session.act("table", name, 0)["form"]
    cells = dict(enumerate(x for row in form["table"]["rows"] for x in row[form["labels"] :]))
    own = [pieces for pieces in form["statements"] if changes.keys() & set(pieces)]
    lines = ("".join((cells | changes).get(x, x) for x in pieces) for pieces in own)
    session.act("edit", "\n".join(lines), 0)
    return session.workspace.kb


@pytest.mark.parametrize("seed", range(6))
def test_a_row_that_is_typed_over_changes_just_the_cases_that_it_names(tmp_path, seed):
    rng = random.Random(seed)
    (old := random_kb(rng, n=5)).save(path := tmp_path / ["a.kb", "a.bif"][seed % 2])
    session, reached = Session(str(path), Limits()), 0
    for name, states in old.variables.items():
        form = session.act("table", name, 0)["form"]
        if "statements" not in form or "noisy" in "".join(form["table"]["columns"]):
            continue
        before = session.workspace.kb.table(name, exact=True).array.reshape(-1, len(states))
        width = len(form["table"]["columns"]) - form["labels"]
        first = width * rng.randrange(len(form["table"]["rows"]))
        row = [Fraction(1, 97)] * (len(states) - 1) + [1 - Fraction(len(states) - 1, 97)]
        kb = typed(session, name, {first + i: str(row[i]) for i in range(width)})
        assert set(kb.parents(name)) == set(old.parents(name))
        order = [kb.parents(name).index(x) for x in old.parents(name)]
        after = kb.table(name, exact=True).array.transpose(*order, -1).reshape(before.shape)
        changed = np.flatnonzero((before != after).any(axis=1))
        assert all(list(after[i]) == row for i in changed)
        reached += len(changed)
    assert reached  # One row's condition may be impossible, but not that of all.


CAUSES = "P(A) = 0.5\nP(B) = 0.5\n"


@pytest.mark.parametrize(
    ("model", "name", "changes", "question", "wanted"),
    [
        (CAUSES + "P(X) = noisy_or(A: 0.8, B: 1/3)", "X", {0: "0.5"}, "X given A, B", 2 / 3),
        (
            CAUSES + "P(X) = noisy_max({no, mild, bad}, A: {mild: 0.5}, B: {bad: 0.25})",
            "X",
            {0: "rest", 1: "0.1"},
            "X = mild given A, B",
            0.075,
        ),
        (CAUSES + "P(X | A, B) = 1\nP(X | otherwise) = 0", "X", {1: "0.2"}, "X", 0.4),
        (CAUSES + "P(X) = 0.1 + 0.5*A", "X", {0: "0.2 + 0.5*A"}, "X", 0.45),
        ("X ~ Normal(0, 1)", "X", {0: "Normal(3, 1)"}, "X > 3", 0.5),
        ("param q = 0.1\nP(X[i]) = q for i in 1..3", "X[2]", {0: "2 q"}, "X[1], X[2]", 0.02),
        ("P(A, B) = 0.1\nP(A, not B) = 0.4\nP(not A, B) = 0.2\nP(not A, not B) = 0.3", "B",
         {0: "1"}, "B", 0.7),
        ('P("a:") = {"}": 0.5, "\\u0000": 0.5}', '"a:"', {0: "0.2", 1: "rest"}, '"a:" = "}"', 0.2),
        (CAUSES + "decide D in {a, b}\nU(A) = 1\nU(A) = 2\nU(B) = 4", "", {0: "3"}, "E(U)", 4.5),
        ("P(X[t]) = 0.5 for t in 1..", "X[3]", {0: "0.2"}, "X[3], X[4]", 0.1),
    ],
)  # fmt: skip
def test_each_kind_of_table_can_be_typed_over(lawn, model, name, changes, question, wanted):
    lawn.write_text(model)
    assert typed(Session(str(lawn), Limits()), name, changes).ask(question) == pytest.approx(wanted)


def retyped(session, old, new):
    return session.act("retype", session.act("text", "", 0)["text"].replace(old, new), 0)["said"]


def test_the_text_keeps_includes_tables_and_line_ends_and_opens_no_other_file(lawn):
    pytest.importorskip("pyarrow")
    lawn.with_name("plots.csv").write_text("plot\nnorth\nsouth\n")
    lawn.with_name("other.kb").write_text("P(Other) = 0.5\n")
    text = 'include "lawn.kb"\r\nset Plot = "plots.csv"\r\nP(Dry[p]) = 0.1 for p in Plot  # é\r\n'
    (top := lawn.with_name("top.kb")).write_bytes(text.encode("utf-8-sig"))
    session = Session(str(top), Limits())
    assert retyped(session, "0.1", "0.3") == ["Changed: Dry[north], Dry[south]"]
    with pytest.raises(ModelError, match=r"line 1.*opens no file"):
        retyped(session, "lawn.kb", "other.kb")
    session.act("save", "", 0)
    assert top.read_bytes() == text.replace("0.1", "0.3").encode("utf-8-sig")


def test_the_text_has_the_files_facts_and_keeps_the_others(lawn):
    lawn.write_text(RAIN + "P(Sun) = 0.5\ntell Rain likelihood 2 : 1\n")
    session = Session(str(lawn), Limits())
    session.act("tell", "Rain likelihood 2 : 1", 0)
    session.act("tell", "Sun", 0)
    retyped(session, "2 : 1", "4 : 1")
    assert session.workspace.kb.P("Rain") == pytest.approx(2 / 3)
    with pytest.raises(ProbKBError, match='"Sun" cannot be kept, so take it back first'):
        retyped(session, "P(Sun)", "# P(Sun)")
    session.act("retract", "Sun", 0)
    assert retyped(session, "P(Sun)", "# P(Sun)") == ["Removed: Sun"]


def test_the_text_keeps_the_order_of_facts_and_gains_those_that_are_saved(lawn):
    lawn.write_text(RAIN + "P(Sun) = 0.5\ntell Sun\ntell Wet probability 0.8\n")
    session = Session(str(lawn), Limits())
    session.act("press", "not Sun", 0)
    session.act("tell", "Rain likelihood 4 : 1", 0)
    told = session.workspace.kb.facts
    retyped(session, "lawn", "green")
    assert session.workspace.kb.facts == told and str(told[0]) == "not Sun"
    session.act("save", "", 0)
    assert session.act("text", "", 0)["text"] == lawn.read_text()
    retyped(session, "4 : 1", "5 : 1")
    assert list(map(str, session.workspace.kb.facts[2:])) == ["Rain likelihood 5 : 1"]


def test_a_member_keeps_its_place_and_the_keyboard_its_card(tab, serve):
    tab.goto(serve("data_centre"))
    (chooser := tab.get_by_label("Member of Broken")).select_option(label="Broken[east, 3]")
    members = chooser.locator("option").all_inner_texts()
    type_over(tab, "Broken[east, 3]", {"P(true)": "0,2"})
    shows(tab, "dialog", "write decimals with a point")
    tab.get_by_role("textbox", name="P(true)").fill("0.2")
    tab.keyboard.press("Enter")
    shows(tab, "moved", "Outage")
    expect(chooser.locator("option")).to_have_text(members)
    expect(tab.locator("#viewport")).to_be_focused()
    tab.keyboard.press("ArrowDown")
    expect(button(tab, "Broken[east, 3] = true")).to_be_focused()


def test_another_formats_spelling_of_numbers_is_no_change(tmp_path):
    (path := tmp_path / "a.uai").write_text("BAYES 2 2 2 2 1 0 1 1 2 0.50 0.50 2 0.10 0.90")
    assert retyped(Session(str(path), Limits()), "0: 0.10, 1: 0.90", "0, 1") == ["Changed: 1"]


@pytest.mark.parametrize("name", probkb.examples())
def test_a_text_that_is_applied_unchanged_changes_nothing(name):
    session = Session(name, Limits())
    before = session.state()["beliefs"]
    assert retyped(session, "", "") == ["Edited, with no change to any variable"]
    assert session.state()["beliefs"] == before
