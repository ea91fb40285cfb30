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
"""
GROW = "set S = {a, b, c}"


def edited(*edits):
    kb = probkb.loads(PARTS)
    for each in edits:
        kb.remove(each[1:]) if each[0] == "-" else kb.edit(each)
    return kb


def answers(kb):
    given = [None, "M", "not X[b]", "not Y[b]"]
    return {(x, each): kb.P(x, each, exact=True) for x in kb.variables for each in given}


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
        (["-Z[a]", "-Z[b]"], "Z[c]", 7 / 8 * 0.8 + 0.1 / 8),
    ],
)
def test_a_later_member_is_treated_as_an_earlier_one_would_be(edits, question, expected):
    first, *others = (edited(*order) for order in permutations([*edits, GROW]))
    assert first.P(question) == pytest.approx(expected)
    for kb in others:
        assert answers(kb) == answers(first) == answers(probkb.loads(kb.source()))


def test_a_rule_without_members_gives_way_to_a_new_rule():
    kb = edited("P(X[a]) = 0.1", "P(X[b]) = 0.2", "P(X[j]) = 0.3 for j in S", GROW)
    assert kb.P("X[c]") == pytest.approx(0.3) and kb.source().count("P(X[") == 1


def test_removing_a_whole_family_removes_its_rules():
    assert "Z[" not in edited("-Z[*]", GROW).source()


def test_a_member_that_an_edit_singled_out_can_leave_its_set():
    assert "Z[a]" not in edited("-Z[a]", "set S = {b}").variables
    kb = edited("P(X[a]) = 0.1", "set S = {b}")
    assert "Y[a]" not in kb.variables and kb.P("X[a]") == pytest.approx(0.1)
    kb.remove("T, Z[b], X[a]")
    assert list(probkb.loads(kb.source()).variables) == ["M", "X[b]", "Y[b]", "Both[b]"]


@pytest.mark.parametrize("causes", ["X[*]: 0.5", "X[i]: 0.5 for i in S"])
def test_a_noisy_or_over_a_family_is_never_frozen_into_a_table(causes):
    kb = edited(f"P(N) = noisy_or({causes})")
    with pytest.raises(probkb.ModelError, match="members that come later"):
        kb.edit("P(N | M) = 0")
