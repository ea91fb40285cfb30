"""Proofs by linear programme, and what they show."""

import re
from random import Random

import pytest

import probkb
from tests.proofs.support import assert_refuted, truth
from tests.proofs.test_every_distribution import random_distribution
from tests.random_models import random_sentence

EVENTS = [f"E{i}" for i in range(20)]
ANY, SUM = f"P({' or '.join(EVENTS)})", " + ".join(f"P({event})" for event in EVENTS)


def test_the_union_bound_over_20_events(without_z3):
    verdict = probkb.prove(f"{ANY} <= {SUM}")
    assert verdict and "r is at least 0 in every world" in verdict.proof
    verdict = probkb.prove(f"{ANY} >= {SUM}")
    assert verdict.status == "refuted" and verdict.counterexample.ask(f"{ANY} - ({SUM})") < 0


@pytest.mark.parametrize(
    ("claim", "assuming", "line"),
    [
        ("P(A, B) >= P(A) + P(B) - 1", [], "+ 1 - P(A) - P(B) = P(not A and not B)"),
        ("P(A, B) = 0", ["P(A) = 0"], "P(A and B) = -a1 + P(A and not B)"),
        ("P(A) > 0.1", ["P(A | B) = 0.5", "P(B) > 0.2"], "P(A) - 0.1 = a1 + 0.5 a2 + P("),
        ("P(A) != 0.5", ["P(A) >= 0.6"], "P(A) - 0.5 = a1 + 0.1"),
        ("P(A or B) = P(A) + P(B) - P(A, B)", [], "Each side = r1 + r2 + r3"),
        ("P(A | B) = P(B | A) P(A) / P(B)", [], "Each side = r1 / (r1 + r3)"),
        ("X ⊥ Y, W | Z", ["X ⊥ Y | Z", "X ⊥ W | Z, Y"], "I(X; W | Z, Y) = I(X; Y, W | Z)"),
    ],
)
def test_a_proof_is_shown(claim, assuming, line, without_z3):
    verdict = probkb.prove(claim, assuming)
    assert verdict and line in verdict.proof and line in str(verdict)
    assert verdict.to_json()["proof"] == verdict.proof
    assert verdict.latex.startswith(r"\begin{align*}")
    assert verdict.latex.count("{") == verdict.latex.count("}")


def test_a_linear_inequality_about_a_model_needs_no_solver(without_z3):
    verdict = probkb.load("burglary").prove("P(Alarm, Burglary) <= P(Alarm)", any_numbers=True)
    assert verdict and verdict.proof.endswith("= P(Alarm and not Burglary)")


def test_the_shown_combination_holds_in_any_distribution():
    kb, checked = random_distribution(Random(1)), 0
    for random in map(Random, range(60)):
        a, b, c = (f"P({random_sentence(random, kb.variables, 1)})" for _ in "123")
        claim, assuming = f"{a} + {b} >= {c} - 0.3", [f"{b} >= 0.4", f"{c} <= 0.9"]
        try:
            verdict = probkb.prove(claim, assuming)
        except probkb.ModelError:
            continue
        if not verdict:
            assert_refuted(verdict, claim, assuming)
            continue
        *named, equation = re.sub(r"\n +", " ", verdict.proof).split("\n")
        for name, form in (re.match(r"(a\d) = (.*?) >?= 0, from", x).groups() for x in named):
            equation = equation.replace(name, f"({form})")
        assert truth(equation, kb), verdict
        checked += bool(named)
    assert checked > 5


@pytest.mark.parametrize(
    "claims",
    [
        ["Y ⊥ X | Z", "X ⊥ Y | Z"],
        ["X ⊥ Y | Z", "X ⊥ Y, W | Z"],
        ["X ⊥ Y | Z, W", "X ⊥ Y, W | Z"],
        ["X ⊥ Y, W | Z", "X ⊥ Y | Z", "X ⊥ W | Z, Y"],
        ["C ⊥ D", "A ⊥ B | C, D", "C ⊥ D | A", "C ⊥ D | B", "A ⊥ B"],
        ["A ⊥ B", "A ⊥ A"],
        ["A ⊥ B | C", "A ⊥ B, D | C", "P(D) = 0.3"],
        ["X ⊥ E0", f"X ⊥ {', '.join(EVENTS)}"],
    ],
    ids=lambda claims: claims[0],
)
def test_independence_for_variables_of_any_size(claims):
    verdict = probkb.prove(claims[0], claims[1:])
    assert verdict and "any number of states" in verdict.scope and "I(" in verdict.proof


def test_an_identity_with_a_power_of_zero_is_shown():
    assert probkb.prove("P(A)^0 = P(A or not A)^2").proof.endswith("Each side = 1")
