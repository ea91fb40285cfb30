"""Fitting families, and models in time."""

from fractions import Fraction

import pytest
from pytest import approx

import probkb
from probkb.errors import ModelError
from tests.data.support import blanked

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
UMBRELLA = """
P(Rain[0]) = 0.5
P(Rain[t] | Rain[t-1]) = {} for t in 1..
P(Rain[t] | not Rain[t-1]) = {} for t in 1..
P(Umbrella[t] | Rain[t]) = 0.9 for t in 1..
P(Umbrella[t] | not Rain[t]) = 0.2 for t in 1..
"""
ROWS = {"X[1]": [1, 0], "X[2]": [0, 0], "X[3]": [0, 0]}


@pytest.fixture
def saved(tmp_path):
    def text(kb):
        kb.save(tmp_path / "fit.kb")
        return (tmp_path / "fit.kb").read_text()

    return text


@pytest.mark.parametrize(
    ("text", "options", "result"),
    [
        ("P(X[i]) = 0.5 for i in 1..4", {}, "P(X[i]) = 1/6 for i in 1..4"),
        ("P(X[i]) = 0.5 for i in 1..4", {"smoothing": 1}, "P(X[i]) = 0.25 for i in 1..4"),
        ("P(X[i]) = 0.5 for i in 1..", {"prior": 4}, "P(X[i]) = 0.3 for i in 1.."),
        ("param q\nP(X[i]) = q for i in 1..", {}, "P(X[i]) = 1/6 for i in 1.."),
        ("P(X[i]) = 0.5 for i in 1..", {"fixed": "X[*]"}, "P(X[i]) = 0.5 for i in 1.."),
        ("P(X[i]) = 0.1 * i for i in 1..2", {}, "P(X[1]) = 0.5\n\nP(X[2]) = 0"),
        (
            "P(X[i]) = Exponential(1) for i in 1..",
            {},
            "P(X[i]) = Exponential(6) for i in 1..",
        ),
    ],
)
def test_a_written_row_is_fitted_and_saved_as_one(text, options, result, saved):
    assert saved(probkb.fit(probkb.loads(text), ROWS, **options)) == result + "\n"


def test_em_pools_the_steps_and_later_steps_have_the_new_numbers(saved):
    truth = probkb.loads(UMBRELLA.format(0.8, 0.1))
    rows = blanked(truth.sample(200, given="Rain[6] or not Rain[6]", seed=0).columns, 0.4)
    kb = probkb.fit(
        probkb.loads(UMBRELLA.format(0.5, 0.5)), rows, fixed="Umbrella", tolerance=1e-10
    )
    stay, start = kb.P("Rain[40] given Rain[39]"), kb.P("Rain[40] given not Rain[39]")
    assert (stay, start) == approx((0.8, 0.1), abs=0.06)
    again = probkb.loads(saved(kb))
    assert kb.P("Rain[1] given Rain[0]") == approx(stay) == again.P("Rain[9] given Rain[8]")

    def likelihood(*numbers):
        text = UMBRELLA.format(*numbers).replace("[0]) = 0.5", f"[0]) = {kb.P('Rain[0]')}")
        return probkb.loads(text).score(rows, log=True).sum()

    for a, b in (0.003, 0), (-0.003, 0), (0, 0.003), (0, -0.003):
        assert likelihood(stay + a, start + b) < likelihood(stay, start)


def test_the_causes_of_a_noisy_or_are_pooled(saved):
    text = "P(X[i]) = 0.5 for i in 1..2\nP(Y[j]) = noisy_or(X[i]: 0.3 for i in 1..2) for j in 1..2"
    rows = {"X[1]": [1, 0], "X[2]": [0, 1], "Y[1]": [1, 1], "Y[2]": [1, 0]}
    text = saved(probkb.fit(probkb.loads(text), rows))
    assert "for j in 1..2" in text
    assert probkb.loads(text).P("Y[2] given X[2], not X[1]") == approx(0.75)


def test_states_are_pooled_by_name():
    text = "P(A) = 0.5\nP(X[1] | A) = {a: 1, b: 0}\nP(X[2] | A) = {b: 1, a: 0}\n"
    text += "P(X[i] | not A) = {a: 0.5, b: 0.5} for i in 1..2"
    rows = {"A": [0, 0], "X[1]": ["a", "a"], "X[2]": ["a", "b"]}
    kb = probkb.fit(probkb.loads(text), rows)
    assert kb.P("X[2] = a", exact=True) == kb.P("X[1] = a", exact=True) == Fraction(3, 4)


def test_refusals():
    with pytest.raises(ModelError, match="fix both or neither"):
        probkb.fit(probkb.loads("P(X[i]) = 0.5 for i in 1..3"), ROWS, fixed="X[1]")
    with pytest.raises(ModelError, match="cannot carry this line on"):
        probkb.fit(probkb.loads("P(X[t]) = 1 / t for t in 1.."), ROWS)


def test_steps_that_only_the_table_mentions_are_pooled_too(saved):
    kb = probkb.fit(probkb.loads("P(X[t]) = 1 - 1/3 for t in 1.."), ROWS)
    assert saved(kb) == "P(X[t]) = 1/6 for t in 1..\n"
