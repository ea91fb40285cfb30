"""Importance measures, against their definitions over the worlds."""

import json
import math
from random import Random

import mpmath
import pytest
import sympy

import probkb
from tests.diagnosis.support import basic, random_case, weight, worlds_of


@pytest.mark.parametrize("seed", range(60))
def test_against_enumeration(seed):
    kb, sentence = random_case(Random(seed))
    every, holding = worlds_of(kb), worlds_of(kb, sentence)
    if not (p := weight(holding)):
        with pytest.raises(probkb.ModelError, match="probability 0"):
            kb.importance(sentence)
        return
    exact, floats = kb.importance(sentence, exact=True), kb.importance(sentence)
    assert set(exact) == set(floats) and exact.p == p
    json.dumps(floats.to_json(), allow_nan=False)
    for name, states in basic(kb).items():
        for state in states[: 1 if len(states) == 2 else None]:
            event = name if len(states) == 2 else f"{name} = {state}"
            prior, both = weight(every, {name: state}), weight(holding, {name: state})
            if 0 < prior < 1:
                high, low = both / prior, (p - both) / (1 - prior)
                if len(states) == 2 and high < low:
                    event, prior, both, high, low = f"not {name}", 1 - prior, p - both, low, high
                if event not in exact:
                    assert high == low
                    continue
                rrw = p / low if low else sympy.oo
                right = prior, both / p, high - low, (high - low) * prior / p, high / p, rrw
                assert exact[event] == right
                assert floats[event] == pytest.approx(tuple(map(float, right)), rel=1e-7, abs=0)


def test_an_event_of_probability_0_or_1_has_a_slope():
    found = probkb.loads("P(A) = 0\nP(B) = 0.5\nP(C) = 1\nTop := (A or B) and C").importance("Top")
    assert found["A"] == pytest.approx((0, 0, 0.5, 0, 2, 1))
    assert found["C"] == pytest.approx((1, 1, 0.5, 1, 1, math.inf))


def test_rare_events_keep_their_digits():
    kb = probkb.loads("P(A) = 0.5\nP(E[i]) = 1e-200 for i in 1..3\nTop := A or all(E[*])")
    birnbaum = kb.importance("Top")["E[1]"].birnbaum
    assert float(birnbaum / mpmath.mpf("5e-401")) == pytest.approx(1)
    assert kb.importance("all(E[*])")["E[2]"].raw == pytest.approx(1e200)


def test_params_stay_symbols():
    kb = probkb.load("screening")
    birnbaum = kb.importance("Positive", exact=True)["Disease"].birnbaum
    assert birnbaum == sympy.sympify("sensitivity + specificity - 1")


def test_evidence_makes_a_rival_cause_bear_on_it():
    kb = probkb.load("burglary")
    assert list(kb.importance("Burglary")) == ["Burglary"]
    assert kb.importance("Burglary", given="Alarm")["not Earthquake"].birnbaum > 0
    assert list(kb.importance("JohnCalls", do="Alarm")) == []


@pytest.mark.parametrize("exact", [False, True])
def test_an_event_is_the_state_that_makes_the_sentence_likelier(exact):
    kb = probkb.loads("P(Up[i]) = 0.9 for i in 1..3\nOk := Up[1] and (Up[2] or Up[3])")
    found = kb.importance("not Ok", exact=exact)
    assert list(found) == list(kb.diagnose("not Ok").causes) == [f"not Up[{i}]" for i in (1, 2, 3)]
    expected = 0.1, 0.1 / 0.109, 0.99, 0.099 / 0.109, 1 / 0.109, 10.9
    assert list(map(float, found["not Up[1]"])) == pytest.approx(expected)
    assert list(kb.importance("Ok")) == ["Up[1]", "Up[2]", "Up[3]"]
