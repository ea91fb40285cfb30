"""Edits that do not overlap give the same model in any order, also once a set has changed."""

from itertools import permutations

import pytest

import probkb

PARTS = """\
set S = {a, b}
set Big = {b}
P(M) = 0.25
P(X[i]) = 0.5 for i in S
P(Y[i] | M) = 0.2 for i in S
P(Y[i] | not M) = 0.4 for i in S
T := any(X[*])
Both[i] := X[i] and any(Y[*]) for i in S
P(Z[i] | any(X[*])) = 0.8 for i in S
P(Z[i] | otherwise) = 0.1 for i in S
P(G[i, n]) = 0.1 for i in S for n in 1..2
P(W) = {i, o}
P(V | X[a], X[b]) = 0.8
P(V | otherwise) = 0.1
"""
GROW = "set S = {a, b, c}"


def edited(*edits):
    kb = probkb.loads(PARTS)
    for each in edits:
        kb.remove(each[1:]) if each[0] == "-" else kb.edit(each)
    return kb


def answers(kb):
    given = [None, "M", "not X[b]", "not Y[b]"]
    events = [x for x in kb.variables if x != "W"]
    return {(x, each): kb.P(x, each, exact=True) for x in events for each in given}


@pytest.mark.parametrize(
    ("edits", "question", "expected"),
    [
        (["P(X[a]) = 0.1", "P(X[b]) = 0.2"], "X[c]", 0.5),
        (["P(X[a]) = 0.1\nP(X[b]) = 0.2"], "T", 1 - 0.9 * 0.8 * 0.5),
        (["P(X[j]) = 0.3 for j in S"], "X[c]", 0.3),
        (["P(X[j]) = 0.3 for j in {a, b}"], "X[c]", 0.5),
        (["P(X[i]) = 0.3 for i in S if i != a", "P(X[a]) = 0.1"], "X[c]", 0.3),
        (["P(X[i]) = 0.3 for i in Big", "set Big = {a, b}"], "X[a] and X[c]", 0.15),
        (["P(Y[j] | M, X[j]) = 1 for j in S"], "Y[c] given M", 0.6),
        (["P(Y[a] | M) = 1", "P(Y[b] | M, X[b]) = 1"], "Y[c] given M", 0.2),
        (["P(T | M) = 0"], "T", 0.75 * 7 / 8),
        (["P(T | X[a] or X[b]) = 0"], "T", 1 / 8),
        (["P(T | all(Y[*])) = 0"], "T given M", 7 / 8 * (1 - 0.2**3)),
        (["P(Both[a] | M) = 0"], "Both[a]", 0.75 * 0.5 * (1 - 0.6**3)),
        (["P(Both[i] | M) = 0 for i in S"], "Both[c]", 0.75 * 0.5 * (1 - 0.6**3)),
        (["P(Z[a] | M) = 0"], "Z[a] given not M", 7 / 8 * 0.8 + 0.1 / 8),
        (["P(Z[i] | M) = 0 for i in S\nP(Z[a] | not M) = 1"], "Z[c]", 0.75 * (0.7 + 0.1 / 8)),
        (["P(T | not X[a], not X[b]) = 1"], "T", 1),
        (["P(G[j, 1]) = 0.9 for j in S"], "G[c, 1] and G[c, 2]", 0.09),
        (["P(G[j, m]) = 0.9 for m in 2..2 for j in S"], "G[c, 1] and G[c, 2]", 0.09),
        (["-G[a, *]", "-G[b, *]"], "G[c, 1]", 0.1),
        (["P(V | all(X[*])) = 0.3"], "V given X[a], X[b], not X[c]", 0.8),
        (["P(X[a] | W = i) = 0"], "X[a] and X[c]", 0.125),
        (["-Z[a]", "-Z[b]"], "Z[c]", 7 / 8 * 0.8 + 0.1 / 8),
    ],
)
def test_a_later_member_is_treated_as_an_earlier_one_would_be(edits, question, expected):
    first, *others = (edited(*order) for order in permutations([*edits, GROW]))
    assert first.P(question) == pytest.approx(expected)
    for kb in others:
        assert answers(kb) == answers(first) == answers(probkb.loads(kb.source()))


@pytest.mark.parametrize(
    "rule",
    ["P(X[j]) = 0.3 for j in S", "P(X[j] | M) = 0 for j in S\nP(X[j] | not M) = 0.4 for j in S"],
)
def test_a_rule_without_members_gives_way_to_a_new_rule(rule):
    kb = edited("P(X[a]) = 0.1", "P(X[b]) = 0.2", rule, GROW)
    assert kb.P("X[c]") == pytest.approx(0.3) and "P(X[i])" not in kb.source()


def test_a_utility_is_never_paid_twice():
    rules = (
        "decide D in {go, stay}\nU(X[i], D = go) = 3 for i in S",
        "U(D = go, X[j]) = 9 for j in S",
    )
    kb = edited(rules[0], "U(X[a], D = go) = 5", "U(X[b], D = go) = 5", rules[1], GROW)
    assert kb.decide().utility == pytest.approx(13.5)


def test_one_member_of_a_model_without_end():
    kb = probkb.loads("set S = {a}\nP(R[s, t]) = 0.7 for s in S for t in 1..")
    kb.edit("P(R[a, t]) = 0.9 for t in 1..")
    kb.edit("set S = {a, c}")
    assert kb.P("R[a, 50] and R[c, 50]") == pytest.approx(0.63)


def test_removing_a_whole_family_removes_its_rules():
    assert "Z[" not in edited("-Z[*]", GROW).source()
    assert "Z[" not in edited("P(Z[a]) = 0", "P(Z[b]) = 0", "-Z[*]").source()


def test_a_member_that_an_edit_singled_out_can_leave_its_set():
    assert "Z[a]" not in edited("-V", "-Z[a]", "set S = {b}").variables
    kb = edited("P(X[a]) = 0.1", "P(Y[a] | M) = 1", "set S = {b}")
    for each in kb, probkb.loads(kb.source()):
        assert "Z[a]" not in each.variables
        assert (each.P("X[a]"), each.P("Y[a]")) == pytest.approx((0.1, 0.25 + 0.75 * 0.4))


@pytest.mark.parametrize("causes", ["X[*]: 0.5", "X[i]: 0.5 for i in S"])
def test_a_noisy_or_over_a_family_is_never_frozen_into_a_table(causes):
    kb = edited(f"P(N) = noisy_or({causes})")
    with pytest.raises(probkb.ModelError, match="members that come later"):
        kb.edit("P(N | M) = 0")
