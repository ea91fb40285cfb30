"""Choices between words, terms as utilities, and joins survive saving, params, edits and export."""

import pytest

import probkb
from tests.editing.test_edits import assert_reloads

CHOICES = """\
param f = 0.25
P(Pick) = f
P(A) = {red: 0.3, blue: 0.7}
P(B) = {red: 0.6, green: 0.4}
P(D) = {1..3}
C := A if Pick else B
Size := "big" if D > 2 else "small"
Either := Pick if D = 1 else A = red
Side[i] := "left" if i = 1 else "right" for i in 1..2
"""
UTILITIES = """\
param cost = 2
P(N[i]) = {1..3} for i in 1..2
decide Act in {go, stay}
U(Act = go) = cost * sum(N[*]) - 1/3
U(Act = stay) = cost-i if N[i] > 1 else -cost for i in 1..2
"""
CALLS = """\
param f = 0.5
set S = {web, api, db}
set Calls = {(web, api), (web, db), (api, db)}
P(M) = 0.5
P(Up[s]) = 0.9 for s in S
P(Link[s, d]) = f for s in S for (s, d) in Calls
P(Slow[s]) = noisy_or(not Up[d]: 1-f for (s, d) in Calls, true: 0.1) for s in S
Ok[s] := Up[s] and all(Up[d] for (s, d) in Calls) for s in S
"""


def afresh(kb):
    """The model written from its network, without the text that it was read from."""
    return probkb.KnowledgeBase(kb.network)


@pytest.mark.parametrize("rewritten", [lambda kb: kb, afresh])
@pytest.mark.parametrize("params", [{}, {"f": 0.125}])
def test_choices_are_saved(rewritten, params):
    assert_reloads(rewritten(probkb.loads(CHOICES).with_params(**params)))


@pytest.mark.parametrize("name", ["C", "Size", "Either", "Side[1]"])
def test_the_source_of_a_choice_loads_alone(name):
    kb = probkb.loads(CHOICES)
    assert dict(probkb.loads(kb.source(name)).distribution(name)) == dict(kb.distribution(name))


def test_some_cases_of_a_choice_are_overridden():
    kb = probkb.loads(CHOICES)
    kb.edit("P(Size | Pick) = {big: 1, small: 0}\nP(Either | B = red) = 0")
    assert kb.P("Size = big") == pytest.approx(0.25 + 0.75 / 3)
    assert kb.P("Either") == pytest.approx(0.4 * (0.25 / 3 + 0.3 * 2 / 3))
    kb.edit("P(A) = {pink: 0.5, red: 0.25, blue: rest}")
    assert kb.P("C = pink") == pytest.approx(0.125)
    assert_reloads(kb)


def test_choices_are_exported(tmp_path):
    probkb.loads(CHOICES).save(tmp_path / "model.net", drop=["params", "names"])
    assert probkb.load(tmp_path / "model.net").P("C = red") == pytest.approx(0.525)


@pytest.mark.parametrize("params", [{}, {"cost": 0.5}, {"cost": -3}])
def test_utilities_are_saved_and_exported(params, tmp_path):
    kb = probkb.loads(UTILITIES).with_params(**params)
    kb.save(tmp_path / "model.net", drop=["params", "names"])
    copies = [probkb.loads(each.source()) for each in (kb, afresh(kb))]
    for each in [*copies, probkb.load(tmp_path / "model.net")]:
        assert each.decide().utility == pytest.approx(kb.decide().utility)


def test_a_join_is_edited_member_by_member_and_by_rule():
    kb = probkb.loads(CALLS).with_params(f=0.25)
    kb.edit("P(Link[web, db] | M) = 1\nP(Ok[web] | M) = 0")
    kb.edit("P(Link[a, b] | not M) = 0.75 for a in S for (a, b) in Calls")
    kb.edit("set Calls = {(web, api), (web, db), (api, db), (api, web)}")
    for each in kb, probkb.loads(kb.source()), probkb.loads(afresh(kb).source()):
        assert each.P("Link[web, db]") == pytest.approx(0.875)
        assert each.P("Link[api, web]") == pytest.approx(0.5)
        assert each.P("Ok[web]") == pytest.approx(0.5 * 0.9**3)
        assert each.P("Slow[api]") == pytest.approx(1 - 0.9 * (1 - 0.075) ** 2)


def test_a_join_on_the_step_is_not_lost():
    kb = probkb.loads("set Late = {(50, a)}\nP(A[t]) = 0.1 for t in 0..")
    kb.edit("P(A[t]) = 0.2 for t in 40..60 for (t, s) in Late")
    assert (kb.P("A[50]"), kb.P("A[51]")) == pytest.approx((0.2, 0.1))


def test_a_rule_is_renamed_inside_words_and_however_it_is_spaced():
    kb = probkb.loads(
        "set S = 1..2\nP(D) = {1..4}\nP(X[i]) = 0.5 for i in 0..3\n"
        "P(Y[i] | X[i-1]) = 0.2 for i in S\nP(Y[i] | otherwise) = 0 for i in S\n"
    )
    kb.edit("P(Y[j] | X[j - 1], D = j+1) = 1 for j in S")
    assert "P(Y[i] | X[i-1] and D != " in kb.source()
    kb.edit("set S = 1..3")
    assert kb.P("Y[3]") == pytest.approx(0.5 * (0.25 + 0.75 * 0.2))


def test_a_condition_may_test_a_declared_set():
    kb = probkb.loads("set Low = 1..2\nP(D) = {1..4}\nP(A) = 0.5")
    kb.edit("P(A | D in Low) = 1")
    assert kb.P("A") == pytest.approx(0.75)
    assert_reloads(kb)


@pytest.mark.parametrize("claim", ["B", "D > 1", "B and P(A) = 1", "X[i] > 0 for i in 1..2"])
def test_an_expected_sentence_keeps_its_meaning_when_a_fact_is_retracted(claim):
    kb = probkb.loads(
        "P(A) = 0.5\nB := A\nD := 2 if A else 1\nX[i] := i if A else 0 for i in 1..2\n"
        f"tell A\nexpect {claim}\n"
    )
    kb.retract("A")
    assert "\nexpect " in kb.source()
    assert probkb.loads(kb.source()).check_expectations()


def test_a_narrowed_row_keeps_its_range():
    kb = probkb.loads("P(A) = 0.5\nP(B) = 0.5\nP(C | A) = {1..300}\nP(C | not A) = {1..300}")
    kb.edit("P(C | A, B) = {1..300}")
    assert kb.source().count("{1..300}") == 3


@pytest.mark.parametrize(
    "claim",
    ["N = 1 or X[i] for i in 1..3", "count(X[*]) < 4 and P(N = 1) = 1", "any(X[*]) or N = 1"],
)
def test_an_expectation_below_a_retracted_fact_keeps_its_patterns(claim):
    kb = probkb.loads(f"P(X[i]) = 0.5 for i in 1..3\nP(N) = {{1..2}}\ntell N = 1\nexpect {claim}")
    kb.retract(0)
    text = kb.source()
    assert "X[2]" not in text and "given N = 1" in text and probkb.loads(text).check_expectations()
