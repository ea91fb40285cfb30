"""`estimate` on models and questions that have no exact method."""

import json
import math

import numpy as np
import pytest
from pytest import approx

import probkb
from probkb import TooLarge
from tests.support import SHARED

COIN = "Bias ~ Beta(1, 1)\nP(Head[i]) = Bias for i in 1..30"
TWO = "A ~ Uniform(0, 1)\nB ~ Uniform(0, 1)"
SQUARE = "A ~ Normal(0, 1)\nB ~ Normal(A, 1)\nC ~ Normal(0, 1)"


def birthdays(n):
    pairs = f"any(B[i] = B[j] for i in 1..{n} for j in 1..{n} if i < j)"
    return f"B[i] ~ {{1..365}} for i in 1..{n}\nShared := {pairs}", pairs


@pytest.mark.parametrize(
    ("model", "question", "value"),
    [
        (TWO, "abs(A - B) < 0.25", 7 / 16),
        (TWO, "A^2 + B^2 < 1 given A < 0.5", math.pi / 6 + 3**0.5 / 4),
        (COIN, "Head[3] given Head[1], Head[2]", 3 / 4),
        (COIN + "\ntell Head[1] likelihood 3 : 1", "Head[2]", 7 / 12),
        (SQUARE, "A > 0 and B > 0", 3 / 8),
        (SQUARE, "A*C > 0 and A > 1 given B = 2", 1 / 4),
        ("M ~ Uniform(-9, 9)\nX ~ Normal(M, 1)", "M > 1 given X = 0", 0.158655),
        ("R ~ Exponential(1)\nW ~ Exponential(R)", "R > 1 given W = 2", 4 * math.exp(-3)),
        ("R ~ Exponential(1)\nN ~ Poisson(R)", "R > 1 given N = 1", 3 * math.exp(-2)),
        ("U ~ Uniform(0, 1)\nX ~ {a: U/2, b: rest, c: U/4}", "X = b", 5 / 8),
        (birthdays(4)[0], "Shared", 1 - 364 * 363 * 362 / 365**3),
        (TWO + "\nD ~ {1..3}\nE ~ {1..3}", "0.1*D + 0.2*E = 0.3 or A*B > 2", 1 / 9),
    ],
)
def test_the_interval_holds_the_answer_nineteen_times_in_twenty(model, question, value):
    kb = probkb.loads(model)
    with pytest.raises(TooLarge, match=r"kb\.estimate"):
        kb.P(question)
    found = [kb.estimate(question, samples=4000, seed=seed) for seed in range(60)]
    assert sum(each.low <= value <= each.high for each in found) >= 52
    assert sum(each.value for each in found) / 60 == approx(value, abs=0.008)


def test_twenty_three_birthdays():
    model, pairs = birthdays(23)
    kb = probkb.loads(model)
    for question in pairs, "Shared":
        with pytest.raises(TooLarge, match=r"kb\.estimate"):
            kb.P(question)
    found = kb.estimate(pairs, samples=20_000)
    assert found.low < 0.5072972343 < found.high and kb.P("B[1] = 7") == approx(1 / 365)


def test_rare_evidence_with_an_exact_method_loses_no_samples():
    found = probkb.loads(SQUARE).estimate("A*C > 0", given="B > 30", samples=1000)
    assert found.effective == 1000 and found.low < 0.5 < found.high


def test_an_estimate_that_cannot_be_trusted_is_refused():
    with pytest.raises(TooLarge, match="no estimate can be trusted"):
        probkb.loads(COIN).estimate(
            "Bias > 0.5", given={f"Head[{i}]": i % 2 == 0 for i in range(1, 31)}
        )
    with pytest.raises(TooLarge, match="X at its reading has no known bound"):
        probkb.loads("S ~ Uniform(0, 1)\nX ~ Normal(0, S)").estimate("S > 0.5 given X = 0")


def test_a_value_out_of_range_is_named():
    with pytest.raises(probkb.ModelError, match="Head is out of range where Bias = "):
        probkb.loads("Bias ~ Normal(0.5, 1)\nP(Head) = Bias").estimate("Head")


def test_the_shared_examples():
    if not (path := SHARED / "language.json").exists():
        pytest.skip("the shared examples are not here")
    for case in json.loads(path.read_text()):
        if case["part"] == "formulas":
            assert probkb.loads(case["model"]).ask(case["ask"]) == approx(
                case["value"], rel=1e-9, abs=0
            )
        elif case["part"] == "estimate":
            found = probkb.loads(case["model"]).estimate(case["ask"])
            assert found.low <= case["value"] <= found.high


def test_evidence_without_an_exact_method_is_sampled_by_rejection():
    kb = probkb.loads("Rate ~ Gamma(2, 1)\nSeen ~ Poisson(Rate)")
    drawn = kb.sample(20_000, given="Seen = 4", seed=0).columns
    assert set(drawn["Seen"]) == {4}
    assert (drawn["Rate"].mean(), drawn["Rate"].var()) == approx((3, 1.5), rel=0.04)
    with pytest.raises(TooLarge, match="only 0 of"):
        kb.sample(10, given="Seen = 100", seed=0)


def test_a_reading_whose_deviation_has_a_few_values_is_bounded():
    model = "X ~ Normal(0, 10)\nB ~ 0.1\nP(Y) = logistic(X)\nZ ~ Normal(X, 10 if B else 1)"
    x = np.linspace(-80, 80, 160_001)
    heights = sum(p * np.exp(-(((1 - x) / s) ** 2) / 2) / s for p, s in [(0.1, 10), (0.9, 1)])
    weights = heights * np.exp(-(x**2) / 200) / (1 + np.exp(-x))
    found = probkb.loads(model).estimate("X > 0", "Z = 1, Y", samples=400_000)
    assert found.low < weights[x > 0].sum() / weights.sum() < found.high
