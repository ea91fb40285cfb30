"""Mutual information, against its definition over the worlds."""

import math
from collections import Counter
from random import Random

import mpmath
import pytest

import probkb
from probkb.engine import Inference
from tests.diagnosis.support import random_case, worlds_of
from tests.random_models import chain


def bits(pairs):
    joint, left, right = Counter(), Counter(), Counter()
    for x, y, p in pairs:
        joint[x, y] += p
        left[x] += p
        right[y] += p
    return sum(p * math.log2(p / left[x] / right[y]) for (x, y), p in joint.items())


@pytest.mark.parametrize("seed", range(40))
def test_against_enumeration(seed):
    random = Random(seed)
    kb, sentence = random_case(random)
    about = random.sample(list(kb.variables), 2) if seed % 2 else sentence
    if seed % 2:
        worlds = [((w[about[0]], w[about[1]]), w, p) for w, p in worlds_of(kb)]
    else:
        sides = sentence, f"not ({sentence})"
        worlds = [(side, w, p) for side in sides for w, p in worlds_of(kb, side)]
    right = {x: bits((t, w[x], p) for t, w, p in worlds) for x in kb.variables}
    found = kb.what_to_observe(*kb.variables, about=about)
    assert dict(found) == pytest.approx(right, rel=1e-8, abs=1e-15)
    assert list(found.values()) == pytest.approx(sorted(found.values(), reverse=True))
    if seed < 6:
        exact = kb.what_to_observe(about=about, exact=True)
        assert [float(x) for x in exact.values()] == pytest.approx([right[x] for x in exact])


def test_the_target_and_the_observed_are_left_out():
    kb = probkb.load("burglary")
    found = kb.what_to_observe(about="Burglary", given="JohnCalls")
    assert list(found) == ["Alarm", "MaryCalls", "Earthquake"]
    assert list(found.to_json(1)) == ["Alarm"]
    assert kb.what_to_observe(about="Burglary")["Earthquake"] == 0


def test_commas_list_variables_and_a_conjunction_is_a_sentence():
    kb = probkb.load("burglary")
    both = kb.what_to_observe(about=["Burglary", "Earthquake"])
    assert kb.what_to_observe(about="Burglary, Earthquake") == both
    assert kb.what_to_observe(about="Burglary and Earthquake")["Alarm"] < both["Alarm"] / 100
    centre = probkb.load("data_centre")
    assert "Power[east]" not in centre.what_to_observe(about="Power[*]")
    with pytest.raises(probkb.TooLarge, match="joint states"):
        centre.what_to_observe(about="Broken[*, *]")


@pytest.mark.parametrize("p", ["1e-30", "1e-400"])
def test_a_rare_event_keeps_its_digits(p):
    found = probkb.loads(f"P(A) = {p}\nB := A").what_to_observe(about="A")["B"]
    entropy = mpmath.mpf(p) * (1 - mpmath.log(mpmath.mpf(p))) / mpmath.log(2)
    assert float(found / entropy) == pytest.approx(1, rel=1e-9)


def test_each_state_of_the_target_costs_one_pass(monkeypatch):
    passes, marginals = [], Inference.marginals
    monkeypatch.setattr(Inference, "marginals", lambda *args: passes.append(1) or marginals(*args))
    assert len(chain(50).what_to_observe(about="X20")) == 49
    assert len(passes) == 2


def test_a_bar_in_the_target_means_or():
    kb = probkb.load("burglary")
    assert kb.what_to_observe(about="Burglary | Alarm") == kb.what_to_observe(
        about="Burglary or Alarm"
    )
