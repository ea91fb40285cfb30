"""An edit may not change the meaning of a line that it leaves alone."""

import pytest

import probkb
from probkb import KnowledgeBase, Model, ModelError
from tests.editing.test_edits import assert_reloads, worlds

BASE = """P(A) = {x: 0.3, y: 0.7}
P(B) = {x: 0.6, y: 0.4}
P(D1) = {1..4}
P(D2) = {1..4}
P(Coin) = 0.5
"""
STATE = "P(A) = {x: 0.2, y: 0.3, B: 0.5}", "the new states of A"
SUM = 'P("D1+D2") = {1..8}', 'the variable "D1+D2"'
WORD = "P(x) = {x: 0.5, y: 0.5}", "the variable x"


def assert_refused(kb, edit, culprit):
    text, before = kb.source(), worlds(kb)
    with pytest.raises(ModelError, match="would change the meaning") as error:
        kb.edit(edit)
    assert culprit in str(error.value)
    assert (kb.source(), worlds(kb)) == (text, before)
    return str(error.value)


@pytest.mark.parametrize(
    ("lines", "edit"),
    [
        ("tell A = B", STATE),
        ("tell a != B likelihood 2 : 1", STATE),
        ("tell D1+D2 = 7", SUM),
        ("tell D1+D2 > i for i in 2..3", SUM),
        ("tell x = A", WORD),
        ("expect P(A = B) = 0.46", STATE),
        ("expect E(D1+D2) = 5", SUM),
        ("expect E(D1) = 2.5", ("param E = 2", "the param E")),
        ("P(C | A = B) = 0.9\nP(C | otherwise) = 0.1", STATE),
        ("P(C | D1+D2 = 7) = 0.9\nP(C | otherwise) = 0.1", SUM),
        ("P(C[i] | D1+D2 = i) = 0.9 for i in 2..3\nP(C[i] | otherwise) = 0 for i in 2..3", SUM),
        ("P(C) = noisy_or(D1+D2 = 7: 0.9, Coin: 0.2)", SUM),
        ("P(C) = sqrt(0.25)", ("param sqrt = 2", "the param sqrt")),
        ("C := A = B", STATE),
        ("C := D1+D2", SUM),
        ('C := "x" if Coin else "y"', WORD),
        ("C[t] := D1+D2 > t for t in 1..", SUM),
        ("U(D1+D2 = 7) = 1", SUM),
        ("U(Coin) = D1+D2", SUM),
        ("U(A = B) = 1", STATE),
    ],
)
def test_an_edit_that_captures_a_word_is_refused_with_the_line(lines, edit):
    assert lines.partition("\n")[0] in assert_refused(probkb.loads(BASE + lines), *edit)


@pytest.mark.parametrize("has_text", [True, False])
def test_a_fact_told_since_loading_is_guarded_until_it_is_retracted(has_text):
    kb = probkb.loads(BASE)
    kb = kb if has_text else KnowledgeBase(kb.network)
    kb.tell("A = B")
    assert_refused(kb, *STATE)
    kb.retract(0)
    kb.edit(STATE[0])
    assert_reloads(kb)


@pytest.mark.parametrize(
    ("meaning", "edit"), [("A = B", STATE), ('"x" if Coin else "y"', WORD)], ids=str
)
def test_a_model_without_text_is_guarded_too(meaning, edit):
    model = Model()
    for text in BASE.splitlines():
        model.statement(text)
    assert_refused(KnowledgeBase(model.define("C", meaning)), *edit)


def test_a_state_that_goes_may_not_uncover_a_variable():
    kb = probkb.loads("P(A) = {x, B}\nP(B) = {x, y}\nC := A = B")
    assert_refused(kb, "P(A) = {x, y}", "the new states of A")


def test_a_retracted_line_does_not_come_back_with_another_meaning():
    kb = probkb.loads(BASE + "tell D1+D2 = 7")
    kb.retract(0)
    kb.edit(SUM[0])
    kb.tell("D1 + D2 = 7")
    assert_reloads(kb)


@pytest.mark.parametrize(
    ("lines", "edit"),
    [
        ("tell D1 + D2 = 7", SUM[0]),
        ("tell A = x", WORD[0]),
        ("P(C | Coin) = 0.9\nP(C | otherwise) = 0.1", 'P("otherwise") = 0.4'),
        ("tell A = B", "P(A) = {x, y, z}"),
        ("tell A likelihood 1 : 2", "P(A) = {x, y}\nP(New) = 0.5"),
        ("C := A = B", STATE[0] + "\nC := A = B"),
        ("expect New > 3", "P(New) = {4..5}"),
        ("expect P(D1+New = 3) = 0", "P(New) = {4..5}"),
        ("P(Up[i]) = 0.5 for i in 1..2\ntell Up[*]", 'P("Up[3]") = 0.5'),
        ("P(Up[i]) = 0.5 for i in 1..2\nC := any(Up[*])", 'P("Up[3]") = 0.5'),
        ("P(Up[1]) = 0.5\nC := any(Up[*]) and A = B", "P(Up[2]) = 0.5\nP(A) = {x, y, z}"),
    ],
)
def test_an_edit_that_captures_nothing_is_made_and_loads_again(lines, edit):
    kb = probkb.loads(BASE + lines)
    kb.edit(edit)
    assert_reloads(kb)
