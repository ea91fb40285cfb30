"""Counts without an end, and the other families that `sympy.stats` has, against closed forms."""

import math
from fractions import Fraction as F

import mpmath
import pytest
from pytest import approx

import probkb
from probkb import ImpossibleEvidence, ModelError, TooLarge

SHOP = "Visits ~ Poisson(4)\nSales ~ Binomial(Visits, 0.3)"


def poisson(k, rate):
    return float(mpmath.exp(k * mpmath.log(rate) - rate - mpmath.loggamma(k + 1)))


def test_a_geometric_has_exact_answers():
    kb = probkb.loads("X ~ Geometric(1/6)\nOnce ~ Geometric(1)")
    assert kb.P("2 < X <= 4", exact=True) == F(5, 6) ** 2 - F(5, 6) ** 4
    assert kb.P("X = 1 and Once = 1 or X < 0 or Once > 3", exact=True) == F(1, 6)
    assert kb.P("X > 10", given="X > 7", exact=True) == F(5, 6) ** 3


@pytest.mark.parametrize(
    ("model", "question", "value"),
    [
        ("X ~ Poisson(3)", "X >= 2", 1 - 4 * math.exp(-3)),
        ("X ~ Poisson(3)", "X > 100", 8.413939063213515e-114),
        ("X ~ Poisson(3)", "X in {1, 2} or 2.5 < X < 3.5", 12 * math.exp(-3)),
        ("X ~ Poisson(3)", "X = 2.5 or X = -1", 0),
        ("X ~ Poisson(3)", "E(X | X > 0)", 3 / -math.expm1(-3)),
        ("X ~ Poisson(3)", "Var(X | X < 2)", 3 / 16),
        ("X ~ Poisson(3)", "E(X^2) + E(0.5^X)", 12 + math.exp(-1.5)),
        ("X ~ Poisson(0)", "X = 0", 1),
        ("X ~ Poisson(1e6)", "X = 1e6", 0.0003989422471562440),
        ("X ~ Geometric(1/6)", "X > 10 given X > 7", 125 / 216),
        ("X ~ Geometric(1/6)", "E(X | X > 1000000)", 1_000_006),
        ("X ~ Geometric(1/6)", "Var(X | X > 50)", 30),
        ("X ~ Geometric(1e-9)", "X > 1e9", math.exp(1e9 * math.log1p(-1e-9))),
        ("X ~ Geometric(1)", "E(X)", 1),
        ("X ~ Hypergeometric(52, 4, 5)", "X = 2", 2162 / 54145),
        ("X ~ Hypergeometric(1000000, 2000, 5000)", "E(X)", 10),
        ("X ~ Binomial(1e12, 1e-12)", "X = 1", math.exp(-1)),
        ("X ~ Binomial(10000, 0.3)", "Var(X)", 2100),
        ("X ~ Weibull(1000, 1.5)", "X > 500", math.exp(-(0.5**1.5))),
        ("X ~ Weibull(1000, 1.5)", "E(X)", 1000 * math.gamma(1 + 1 / 1.5)),
        ("X ~ Weibull(2, 1)", "E(X | X > 700)", 702),
        ("L ~ {1, 2}\nX ~ Weibull(10/L, 2)", "L = 2 given X = 5", 1 / (1 + math.exp(0.75) / 4)),
        (SHOP, "E(Visits | Sales = 2)", 4.8),
        (SHOP, "E(Visits | Sales = 500)", 502.8),
        (SHOP, "Sales = 2 given Visits = 1", 0),
        (SHOP, "E(2^Visits) + E(exp(-Sales))", math.exp(4) + math.exp(1.2 * math.expm1(-1))),
        ("X ~ Geometric(1/2)\nC := min(X, 12)", "E(2^C)", 13),
        ("X ~ Geometric(1/2)", "E(1.5^X)", 3),
        (SHOP, "Sales = 90", poisson(90, 1.2)),
        (SHOP, "Cov(Visits, Sales) + Var(Sales)", 2.4),
        (SHOP, "Visits < 2 given Sales = 2", 0),
        (SHOP, "P(Sales = 1 | do(Visits = 2))", 0.42),
        (SHOP, "Sales = 300 given Visits = 1000", math.comb(1000, 300) * 0.3**300 * 0.7**700),
        ("A ~ Poisson(3)\nB ~ Poisson(2)\nT := A + B", "T = 40", poisson(40, 5)),
        ("A ~ Poisson(3)\nB ~ Poisson(2)\nT := A + B", "E(A | T = 10)", 6),
        ("A ~ Geometric(0.5)\nB ~ Geometric(0.5)", "A > B", 1 / 3),
        ("A ~ Geometric(0.5)\nB ~ Geometric(0.5)", "E(max(A, B))", 8 / 3),
        ("C[i] ~ Poisson(i) for i in 1..6\nT := sum(C[*])", "T = 20", poisson(20, 21)),
        ("C[i] ~ Poisson(i) for i in 1..30", "Var(sum(C[*]))", 465),
        (
            "P(A) = 0.5\nP(X | A) = Poisson(3)\nP(X | not A) = {0: 1}",
            "A given X = 0",
            1 / (1 + math.e**3),
        ),
        ("P(A) = 0.5\nX ~ Poisson(3*A)", "A given X = 0", 1 / (1 + math.e**3)),
        ("N ~ Poisson(2)\nX ~ Poisson(N)", "X = 0", math.exp(2 / math.e - 2)),
        ("N ~ Poisson(2)\nP(Ok) = 0.9^N", "E(N | Ok)", 1.8),
        ("N ~ Poisson(2)\nX ~ Normal(N, 0.01)", "N = 60 given X = 60.1", 1),
        ("X ~ Geometric(0.5)\nP(A | X = 1) = 0.2\nP(A | X > 1) = 0.4", "P(A) + E(X^2)", 6.3),
    ],
)
def test_answers_have_their_closed_forms(model, question, value):
    kb = probkb.loads(model)
    for own in kb, probkb.loads(kb.source(*kb.variables)):
        assert own.ask(question) == approx(value, rel=1e-10, abs=0)


def test_rational_answers_are_exact():
    assert probkb.loads("X ~ Hypergeometric(52, 4, 5)").P("X = 2", exact=True) == F(2162, 54145)
    assert probkb.loads("X ~ Geometric(1/6)").ask("Var(X)", exact=True) == 30


def test_far_values_have_logarithms():
    assert probkb.loads("X ~ Poisson(3)").log_P("X = 1e6") == approx(
        1e6 * math.log(3) - 3 - math.lgamma(1e6 + 1)
    )
    assert probkb.loads(SHOP).log_P("Sales = 200") == approx(
        200 * math.log(1.2) - 1.2 - math.lgamma(201)
    )


def test_a_distribution_lists_the_likely_values_and_joins_the_rest():
    kb = probkb.loads(SHOP)
    for found in kb.distribution("Sales"), kb.posteriors()["Sales"]:
        assert list(found) == [*map(str, range(10)), "above 9"]
        assert found["9"] == approx(poisson(9, 1.2), rel=1e-10)
        assert found["above 9"] == approx(kb.P("Sales > 9"), rel=1e-10)
        assert found.spread == approx((1.2, 1.2**0.5))
    assert kb.most_probable("Visits", given="Sales = 3")[0]["Visits"] == "5"


@pytest.mark.parametrize(
    ("model", "given", "name"),
    [
        ("X ~ Poisson(3)", "X > 50", "X"),
        ("X ~ Poisson(1000)", "X != 1000", "X"),
        ("X ~ Geometric(0.01)", "20 <= X <= 90", "X"),
        ("X ~ Weibull(10, 0.7)", "X > 3", "X"),
        (SHOP, "Sales > 6", "Visits"),
        (SHOP, "Visits > 9", "Sales"),
    ],
)
def test_samples_have_the_posterior_mean(model, given, name):
    kb = probkb.loads(model)
    drawn = kb.sample(10_000, given, seed=0).columns[name]
    mean, variance = kb.ask(f"E({name})", given), kb.ask(f"Var({name})", given)
    assert drawn.mean() == approx(mean, abs=4 * variance**0.5 / 100)
    assert drawn.dtype.kind == ("f" if "Weibull" in model else "i")


def test_rows_of_counts_are_scored():
    table = {"Sales": [0, 2, 2, 5, 1], "Visits": [1, 3, None, 2, 1.5]}
    with pytest.raises(ModelError, match=r"row 5.*whole number"):
        probkb.loads(SHOP).score(table)
    found = probkb.loads(SHOP).score({x: own[:4] for x, own in table.items()}, impossible="blank")
    assert found[:3] == approx([poisson(1, 4) * 0.7, poisson(3, 4) * 0.189, poisson(2, 1.2)])
    assert math.isnan(found[3])
    assert probkb.loads("X ~ Poisson(4)").score({"X": [0, 7]}) == approx(
        [poisson(0, 4), poisson(7, 4)]
    )


def test_counts_are_filtered():
    kb = probkb.loads(
        "P(S[0]) = 0.5\nP(S[t]) = 0.2 + 0.6*S[t-1] for t in 1..\n"
        "N[t] ~ Poisson(1 + 4*S[t]) for t in 1.."
    )
    found = kb.filter({"N": [0, 5, 2]})["S"]["true"]
    assert found[0] == approx(1 / (1 + math.exp(4)))
    assert found[2] == approx(kb.P("S[3] given N[1] = 0, N[2] = 5, N[3] = 2"))


def test_what_the_rarest_values_decide_is_refused():
    for question in "E(2^X)", "E(0.5^(-X))", "E(1/exp(-X))", "Var(1.5^X)":
        with pytest.raises(ModelError, match="rarest values"):
            probkb.loads("X ~ Geometric(1/2)").ask(question)
    with pytest.raises(probkb.ProbKBError, match="rarest values of Visits"):
        probkb.loads(SHOP).entails("Sales <= Visits")
    with pytest.raises(TooLarge, match=r"kb\.estimate"):
        probkb.loads("A ~ Geometric(1e-9)\nB ~ Geometric(1e-30)").P("A > B")
    with pytest.raises(ImpossibleEvidence, match='"Sales = 5", "Visits = 2"'):
        probkb.loads(SHOP).tell("Sales = 5, Visits = 2")


def test_a_picture_names_ranges_by_the_whole_numbers_in_them():
    pytest.importorskip("pygraphviz", reason="no draw extra")
    picture = probkb.loads("X ~ Poisson(1)\nY ~ Poisson(100)").draw().svg
    assert ">2<" in picture and ">91 to 100<" in picture


@pytest.mark.parametrize("value", [2.5, -1])
def test_do_sets_a_count_only_to_a_whole_number(value):
    with pytest.raises(ModelError, match="whole number"):
        probkb.loads(SHOP).ask("E(Sales)", do={"Visits": value})


def test_the_most_probable_world_has_its_counts():
    (world,) = probkb.loads("Rain ~ 0.4\nN ~ Poisson(20 if Rain else 2.5)").most_probable()
    assert dict(world) == {"Rain": "false", "N": "2"}
    assert world.p == approx(0.6 * poisson(2, 2.5))
