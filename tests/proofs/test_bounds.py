"""Bounds from partial knowledge, held against a plain linear programme over all worlds."""

import json
import pickle
from fractions import Fraction
from itertools import product
from random import Random

import pytest
import sympy
from sympy import Rational

import probkb
from probkb.logic.arithmetic import RELATIONS
from probkb.proofs import best_world
from tests.benchmarks.bounds import chain, clauses, written
from tests.proofs.support import truth
from tests.random_models import random_sentence

PONENS = ["P(A) = 0.7", "P(A -> C) = 0.9"]


def assert_witnesses(found, question, assuming):
    for kb, end in (found.lowest, found.low), (found.highest, found.high):
        if kb is not None:
            assert all(truth(claim, kb) for claim in [*assuming, f"{question} = {end}"])


@pytest.mark.parametrize(
    ("question", "assuming", "low", "high"),
    [
        ("P(C)", PONENS, "3/5", "9/10"),
        ("P(M | S)", ["P(S | M) = 0.7", "P(M) = 1/50000", "P(S) = 0.01"], "7/5000", "7/5000"),
        ("P(A, B)", ["P(A) = 0.7", "0.4 <= P(B) <= 0.5"], "1/10", "1/2"),
        ("P(A) - 2 P(B)", [], -2, 1),
        ("P(A | B) P(B)", ["P(A) ≈ 0.3"], 0, "7/20"),
        ("P(A | B)", ["P(A, B) / P(not A, B) = 3"], "3/4", "3/4"),
        ("P(A | B)", ["P(B) <= 0.1", "P(A) = 0.2"], 0, 1),
        ("P(A)", ["P(A | B) = 0.5", "P(B) >= 1e-400"], "1/2/10**400", "1 - 1/2/10**400"),
        ("P(X > 3)", ["P(X > 5) = 0.1", "P(X <= 2) = 0.3"], "1/10", "7/10"),
        ("P(A)", ["P(B) > 0.5", "P(B) < 0.6"], 0, 1),
    ],
)
def test_linear_bounds_are_reached_and_need_no_solver(question, assuming, low, high, without_z3):
    found = probkb.bounds(question, assuming)
    assert (found.low, found.high) == (sympy.S(low), sympy.S(high))
    assert found.lowest is not None and found.highest is not None
    assert_witnesses(found, question, [claim for claim in assuming if "≈" not in claim])


def test_ends_that_are_only_approached():
    found = probkb.bounds("A", "P(A | B) = 0.5")
    assert (found.low, found.high, found.lowest, found.highest) == (0, 1, None, None)
    found = probkb.bounds("P(A) / P(B)", "P(A) > 0.2")
    assert (found.low, found.high, found.lowest) == (Rational(1, 5), sympy.oo, None)
    assert str(found).startswith("0.2 < P(A) / P(B) < oo")


@pytest.mark.parametrize(
    ("question", "conflict", "others"),
    [
        ("P(C)", ["P(A)=0.3", "P(A, B) = 0.5"], ["P(C) = 0.1", "P(B) < 0.9"]),
        ("P(C | B)", ["P(B) > 0", "P(B) = 0"], ["P(A) = 0.5"]),
        ("P(C)", ["P(A | B) = 1", "P(A) = 0"], ["P(C) = 1"]),
        ("P(C)", ["A ⊥ B", "P(A | B) > P(A)"], ["P(C) = 0.5"]),
        ("P(C) / 0", ["0 != 0"], []),
    ],
)
def test_a_clash_names_a_minimal_conflict(question, conflict, others):
    stated = [claim for claim in conflict if claim not in ("P(B) > 0", "0 != 0")]
    with pytest.raises(probkb.ImpossibleEvidence, match="no distribution satisfies") as error:
        probkb.bounds(question, others + stated)
    assert error.value.conflict == conflict


def test_many_events(without_z3):
    question, assuming = chain(30)
    found = probkb.bounds(question, assuming)
    assert (found.low, found.high) == (Rational(81, 100), Rational(999, 1000))
    assert all(found.lowest.prove(claim) for claim in [*assuming, f"{question} = 0.81"])
    events = [f"E{i}" for i in range(40)]
    found = probkb.bounds(f"atleast(10, {', '.join(events)})", [f"P({e}) = 0.1" for e in events])
    assert (found.low, found.high) == (0, Rational(2, 5))  # Markov's inequality
    question, assuming = written(list(clauses(16, 40, 0)))
    assert probkb.bounds(question, assuming).low == Rational(37, 100)


def test_a_chain_of_conditions_with_tiny_weights():
    links = [f"P(A{i + 1} | A{i}) = 0.99" for i in range(50)]
    found = probkb.bounds("P(A50)", ["P(A0) = 0.9", *links], seconds=120)
    assert found.low == Rational(9, 10) * Rational(99, 100) ** 50


def test_other_problems_go_to_z3_and_may_be_unknown():
    assuming = ["A independent B", "P(A) = 0.5", "0.2 <= P(B) <= 0.37"]
    found = probkb.bounds("P(A or B)", assuming, seconds=60)
    assert (found.low, found.high) == (Rational(3, 5), Rational(137, 200))
    assert_witnesses(found, "P(A or B)", assuming)
    found = probkb.bounds("P(A)", "P(A)^2 <= 1/2", seconds=2)
    assert (found.low, found.high, found.highest) == (0, None, None)
    assert "upper bound is unknown" in str(found)


def test_running_out_of_time_is_unknown():
    found = probkb.bounds(*chain(30), seconds=1e-4)
    assert (found.low, found.high) == (None, None) and "did not come" in str(found)


def test_the_result_shows_itself():
    found = probkb.bounds("P(C)", PONENS)
    assert "P(C) - 0.6 = a1 + a2 + P(C and not A)" in found.proof
    assert r"a_{1} + a_{2} + P(\text{C} \land \lnot \text{A})" in found.latex
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    plain = json.loads(json.dumps(found.to_json()))
    assert plain["low"] == "3/5" and probkb.loads(plain["highest"]).P("C") == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        (7, {}, "a question is text"),
        ("P(A)", {"assuming": [7]}, "a claim is text"),
        ("P(A)", {"seconds": 0}, "positive"),
        ("P(A) + q", {}, "assume what q is"),
        ("P(A, A = maybe)", {}, "no state maybe"),
        ("P(A)", {"assuming": [f"P(A) <= {i}" for i in range(600)]}, "more than 500"),
    ],
)
def test_bad_input(question, options, message):
    with pytest.raises(probkb.ProbKBError, match=message):
        probkb.bounds(question, **options)


def plain_programme(question, assumptions):
    """z3's optimiser with an unknown for each world. Each end comes with whether it is reached."""
    import z3

    worlds = [dict(zip("ABC", states)) for states in product([True, False], repeat=3)]
    weights = z3.Reals([f"w{i}" for i in range(8)])

    def p(sentence):
        holds = [UNIFORM.P(sentence, given=world) > 0.5 for world in worlds]
        return sum((w for w, h in zip(weights, holds) if h), z3.RealVal(0))

    asked, given = question
    rules = [p(given) == 1, *(w >= 0 for w in weights)]
    for sentence, condition, relation, bound in assumptions:
        both, below = p(f"({sentence}) and ({condition})"), p(condition)
        rules += [below > 0, RELATIONS[relation](both, z3.Q(*bound.as_integer_ratio()) * below)]
    ends = []
    for direction in "minimize", "maximize":
        solver = z3.Optimize()
        solver.add(rules)
        goal = getattr(solver, direction)(p(f"({asked}) and ({given})"))
        if solver.check() == z3.unsat:
            return None
        _, value, infinitesimal = map(str, goal.lower_values())
        ends.append((Rational(value), infinitesimal == "0"))
    return ends


UNIFORM = probkb.loads("P(A) = 0.5\nP(B) = 0.5\nP(C) = 0.5")


@pytest.mark.parametrize("whole", [1 << 8, 1], ids=["tables", "gates"])
def test_against_a_plain_linear_programme(whole, monkeypatch, seeds=range(50)):
    monkeypatch.setattr(best_world, "_WHOLE", whole)
    outcomes = set()
    for random in map(Random, seeds):

        def term(random=random):
            asked, given = (
                random_sentence(random, UNIFORM.variables, random.choice([1, 1, 2])) for _ in "12"
            )
            return asked, random.choice([given, "true"])

        question = term()
        assumptions = [
            (*term(), random.choice(["=", "<=", ">=", "<", ">"]), Fraction(random.randint(1, 5), 5))
            for _ in range(random.randint(1, 3))
        ]
        asked = "P(({}) given ({}))".format(*question)
        texts = {"P(({}) given ({})) {} {}".format(*each): each for each in assumptions}
        expected = plain_programme(question, assumptions)
        try:
            found = probkb.bounds(asked, list(texts))
        except probkb.ImpossibleEvidence as error:
            assert expected is None
            if set(error.conflict) <= set(texts):
                rules = [texts[text] for text in error.conflict]
                assert plain_programme(("A", "true"), rules) is None
                for i in range(len(rules)):
                    assert plain_programme(("A", "true"), rules[:i] + rules[i + 1 :])
                outcomes.add("clash")
            continue
        ends = [(found.low, found.lowest is not None), (found.high, found.highest is not None)]
        assert ends == expected, (asked, texts)
        assert_witnesses(found, asked, texts)
        outcomes.update(reached for _, reached in ends)
    assert outcomes == {"clash", True, False}
