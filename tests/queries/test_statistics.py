"""E, Var, H and I, and the mean and spread of a posterior."""

import math
import pickle
from random import Random

import mpmath
import pytest

import probkb
from tests.random_models import random_kb

CHAIN = """
P(A) = 0.3
P(B | A) = {x: 0.5, y: 0.5, z: 0}
P(B | not A) = {x: 0.1, y: 0.2, z: 0.7}
P(C | B = x) = 1 - exp(-1)
P(C | otherwise) = 0.2
P(Coin) = {heads, tails}
"""


def test_entropies_agree_with_the_joint_table():
    kb = probkb.loads(CHAIN)

    def h(*names, given=None):
        return -sum(p * math.log2(p) for p in kb.distribution(*names, given=given).values() if p)

    assert kb.ask("H(A, B)") == pytest.approx(h("A", "B"))
    assert kb.ask("H(A, C | B)") == pytest.approx(h("A", "B", "C") - h("B"))
    assert kb.ask("H(B | A = true)") == kb.ask("H(B)", given="A") == pytest.approx(1)
    assert kb.ask("I(A; C)") == pytest.approx(h("A") + h("C") - h("A", "C"))
    assert kb.ask("I(A; B | C)") == pytest.approx(h("A", "C") + h("B", "C") - h("C") - h(*"ABC"))
    assert kb.ask("I(A; C | B)") == kb.ask("H(A | A)") == 0
    assert kb.ask("H(Coin)", exact=True) == 1


@pytest.mark.parametrize(
    ("density", "height"),
    [
        ("Normal(0.4, 2)", lambda x: mpmath.npdf(x, 0.4, 2)),
        ("LogNormal(0, 1)", lambda x: mpmath.npdf(mpmath.log(x)) / x),
        ("Gamma(3, 2)", lambda x: x**2 * mpmath.exp(-x / 2)),
        ("Exponential(2)", lambda x: mpmath.exp(-2 * x)),
        ("Beta(2, 5)", lambda x: x * (1 - x) ** 4),
        ("Uniform(0, 3)", lambda x: 1),
    ],
)
def test_moments_of_a_cut_density(density, height):
    kb = probkb.loads(f"P(X) = {density}\ntell 0.2 < X < 0.9")
    total, first, second = (
        mpmath.quad(lambda x, k=k: x**k * height(x), [0.2, 0.9]) for k in range(3)
    )
    mean, variance = float(first / total), float(second / total - (first / total) ** 2)
    assert (kb.ask("E(X)"), kb.ask("Var(X)")) == pytest.approx((mean, variance))
    assert kb.posteriors()["X"].spread == pytest.approx((mean, math.sqrt(variance)))


def test_a_mixture():
    kb = probkb.loads("P(Ill) = 0.25\nP(T | Ill) = Normal(39, 1)\nP(T | otherwise) = Normal(37, 1)")
    assert (2 * kb.ask("E(T)", exact=True), 4 * kb.ask("Var(T)", exact=True)) == (75, 7)
    assert (kb.ask("E(T | T = 38)"), kb.ask("Var(T)", do="T = 40")) == (38, 0)
    assert "T: mean 37.5, standard deviation 1.32288" in str(
        pickle.loads(pickle.dumps(kb.posteriors()))
    )
    assert "mean 39," in str(kb.ask("T", given="Ill"))
    assert probkb.loads("P(X) = Normal(1e9, 0.001)").ask("Var(X)") == pytest.approx(1e-6)


def test_a_numeric_posterior_shows_its_spread():
    assert "N: mean 3, standard deviation 1.44914" in str(
        probkb.loads("P(N) = Binomial(10, 0.3)").ask("N")
    )


@pytest.mark.parametrize("seed", range(10))
def test_information_alone_is_what_it_is_within_arithmetic(seed):
    """Alone it is worked out on arrays, and otherwise cell by cell with error bounds."""
    kb = random_kb(random := Random(seed), 6, sizes=(2, 3), zeros=0.2)
    a, b, c, d = random.sample(list(kb.variables), 4)
    for question in f"H({a}, {b} | {c})", f"I({a}, {b}; {c} | {d})", f"I({a}, {b}; {b}, {c})":
        assert kb.ask(question) == pytest.approx(kb.ask(f"0 + {question}"), rel=1e-9, abs=0)


def test_faint_information_keeps_its_digits():
    kb = probkb.loads("P(A) = 0.5 \n P(B | A) = 0.5 + 1e-8 \n P(B | not A) = 0.5 - 1e-8")
    assert kb.ask("I(A; B)") == pytest.approx(2e-16 / math.log(2), rel=1e-9, abs=0)
