"""`filter` and `smooth`, against the unrolled network."""

import math
import pickle
from random import Random

import numpy as np
import pytest
import sympy

import probkb
from tests.temporal.models import CHAIN, SHAPES, UNEVEN, at, load, observed, random_case

STICKY = """
P(X[0]) = 0.5
X[t] := X[t-1] for t in 1..
P(Y[t] | X[t]) = {a: 0.9, b: 0.1, c: 0, d: 0} for t in 1..
P(Y[t] | not X[t]) = {a: 0.1, b: 0.8, c: 0.1, d: 0} for t in 1..
"""


@pytest.mark.parametrize("shape", SHAPES | UNEVEN)
@pytest.mark.parametrize("told", [False, True])
def test_posteriors_are_those_of_the_unrolled_network(shape, told):
    kb, rows = random_case(shape, Random(shape + str(told)))
    given = do = None
    if told:
        kb.tell("X[1] or Y[6]", likelihood=(3, 1))
        kb.tell("X[3]", probability=0.4)
        given, do = "X[2] or Y[5] or X[4]", "X[0]"
    filtered, smoothed = kb.filter(rows, given=given, do=do), kb.smooth(rows, given=given, do=do)
    assert filtered.steps == range(1, 11) and {"X", "Y"} <= set(filtered)
    assert ("Old" in filtered) == (shape == "outside time")
    for t in filtered.steps:
        for result, known in (filtered, rows[:t]), (smoothed, rows):
            truth = kb.posteriors(observed(kb, known, given, f"(X[{t}] or not X[{t}])"), do=do)
            for name, course in result.items():
                for state, p in course.items():
                    assert p[t - 1] == pytest.approx(truth[at(kb, name, t)][state], abs=1e-12)
    flat = {at(kb, c, t): [x] for t, row in enumerate(rows, 1) for c, x in row.items()}
    (expected,) = kb.score(flat, given=given, do=do, log=True)
    assert filtered.log_likelihood == smoothed.log_likelihood == pytest.approx(expected)


def test_exact_answers():
    result = probkb.load("umbrella").filter({"Umbrella": [True, True]}, exact=True)
    assert list(result["Rain"][True]) == [sympy.Rational(9, 11), sympy.Rational(621, 703)]
    assert result.log_likelihood == sympy.log(sympy.Rational(703, 2000))
    assert "621/703" in str(result)


def test_a_rare_state_is_not_lost():
    rows = {"Y": ["a"] * 2000 + ["c"]}
    filtered, smoothed = load(STICKY).filter(rows), load(STICKY).smooth(rows)
    assert filtered["X"]["false"][199] == pytest.approx(9.0**-200, rel=1e-9, abs=0)
    assert list(filtered["X"]["true"][-2:]) == [1, 0]
    assert (smoothed["X"]["false"] == 1).all()
    assert smoothed.log_likelihood == pytest.approx(math.log(0.5) + 2001 * math.log(0.1))


def test_evidence_that_cancels_out_after_going_far_each_way():
    kb = load(STICKY.replace("b: 0.8, c: 0.1", "b: 0.9, c: 0"))
    assert kb.smooth({"Y": ["a"] * 900 + ["b"] * 900})["X"]["true"] == pytest.approx(0.5)


@pytest.mark.parametrize("method", ["filter", "smooth"])
@pytest.mark.parametrize("row", [2, 50])
@pytest.mark.parametrize("cell", ["c", "d"])
def test_an_impossible_row_is_named(method, row, cell):
    rows = [{"X": True}] * (row - 1) + [{"Y": cell}, {}]
    with pytest.raises(probkb.ImpossibleEvidence, match=rf"row {row}: .*Y\[{row}\] = {cell}"):
        getattr(load(STICKY), method)(rows)


def test_blocks_join_up(monkeypatch):
    kb, rows = random_case("readings", Random(1), 40)
    whole = kb.smooth(rows)
    monkeypatch.setattr("probkb.temporal.series.BLOCK", 14)
    monkeypatch.setattr("probkb.temporal.blocks.BLOCK", 14)
    cut = pickle.loads(pickle.dumps(kb.smooth(rows)))
    assert cut.log_likelihood == pytest.approx(whole.log_likelihood)
    assert all(np.allclose(cut[name].array, whole[name].array) for name in ("X", "Y"))


@pytest.mark.parametrize("method", ["filter", "smooth"])
def test_no_rows(method):
    result = getattr(probkb.load("umbrella"), method)({"Umbrella": []})
    assert (len(result["Rain"]["true"]), result.log_likelihood) == (0, 0)


def test_refusals():
    wide = load(
        CHAIN.replace("X[", "X[i, ").replace("?", "0.3").replace("\n", " for i in 1..40\n")[16:]
    )
    for call in wide.track, lambda: wide.filter({"X[1]": [True]}):
        with pytest.raises(probkb.TooLarge, match="belief state has 1,099,511,627,776 states"):
            call()
    with pytest.raises(probkb.ModelError, match="no steps in time"):
        probkb.load("burglary").filter({"Alarm": [True]})
    with pytest.raises(probkb.TooLarge, match=r"steps differ.*2,000 rows"):
        random_case("a number", Random(0))[0].smooth({"Y": [True] * 2001})
    late = load(STICKY + "P(Z[t]) = 0.5 for t in 1.. if t != 2\nP(W[2]) = 0.5\nV := W[2] or X[3]")
    with pytest.raises(probkb.ModelError, match=r"row 2: the model has no Z\[2\]"):
        late.filter({"Z": [True, True]})


def test_a_reading_too_far_out_for_floats_is_refused():
    with pytest.raises(probkb.TooLarge, match=r"row 10: the reading 1e\+200"):
        random_case("readings", Random(0))[0].filter({"Temp": [0.0] * 9 + [1e200]})
