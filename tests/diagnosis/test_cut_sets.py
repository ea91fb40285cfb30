"""Cut sets, against every partial assignment to the basic events."""

import json
import math
from collections import Counter
from itertools import combinations
from random import Random

import mpmath
import pytest
import sympy

import probkb
from tests.diagnosis.support import basic, random_case, worlds_of


def terms(worlds, events):
    weights = Counter()
    for world, p in worlds:
        for n in range(len(events) + 1):
            for some in combinations(events, n):
                weights[frozenset((x, world[x]) for x in some)] += p
    return weights


@pytest.mark.parametrize("seed", range(90))
def test_against_enumeration(seed):
    kb, sentence = random_case(Random(seed))
    holding, failing = (terms(worlds_of(kb, s), basic(kb)) for s in (sentence, f"not ({sentence})"))
    primes = {
        term: p
        for term, p in holding.items()
        if term not in failing and all(term - {literal} in failing for literal in term)
    }
    found = kb.cut_sets(sentence, 1000, exact=True)
    assert len(found) == len(primes)
    assert {frozenset(each.items()): each.p for each in found} == primes
    best = sorted(map(float, primes.values()), reverse=True)[:3]
    assert [each.p for each in kb.cut_sets(sentence, 3)] == pytest.approx(best)


def test_negation_brings_the_consensus():
    kb = probkb.loads("P(A) = 0.1\nP(B) = 0.2\nP(C) = 0.3\nTop := A and B or not A and C")
    assert [each.sentence for each in kb.cut_sets("Top")] == ["not A and C", "B and C", "A and B"]
    assert [each.sentence for each in kb.cut_sets("Top", given="B")] == ["C", "A"]
    assert [each.sentence for each in kb.cut_sets("Top", do="A")] == ["B"]


def test_supersets_do_not_hide_a_rare_set():
    kb = probkb.loads("P(A) = 0.5\nP(E[i]) = 1e-20 for i in 1..40\nTop := A or all(E[*])")
    first, second = kb.cut_sets("Top")
    assert (dict(first), len(second)) == ({"A": "true"}, 40)
    assert float(second.p / mpmath.mpf("1e-800")) == pytest.approx(1)
    assert len(json.loads(json.dumps(kb.cut_sets("Top").to_json(1)))) == 1


def test_chance_leaves_no_cut_set_however_many_causes():
    kb = probkb.loads("P(E[i]) = 0.1 for i in 1..40\nP(X) = noisy_or(E[i]: 0.9 for i in 1..40)")
    assert kb.cut_sets("X") == []
    assert "No set" in str(kb.cut_sets("X"))


def test_params_stay_symbols():
    found = probkb.load("data_centre").cut_sets("not Serving[east]", 2, exact=True)
    assert [each.p for each in found] == [sympy.Rational(1, 1000), sympy.Symbol("q") ** 3]


def test_a_long_search_is_refused():
    kb = probkb.loads("P(E[i]) = 0.5 for i in 1..12\nTop := exactly(6, E[*])")
    kb.limits = probkb.Limits(operations=1e9)
    with pytest.raises(probkb.TooLarge, match="cut sets"):
        kb.cut_sets("Top")


def test_many_sets_of_a_wide_vote_need_no_large_tables(tune):
    text = "P(A[i]) = i / 100 for i in 1..40\nT := atleast(20, A[*])"
    taken = tune()
    found = probkb.loads(text).cut_sets("T", 50)
    assert taken["diagram"]
    assert len({each.sentence for each in found}) == 50 and {len(each) for each in found} == {20}
    best = math.prod(range(21, 41)) / 100**20
    assert [each.p for each in found[:2]] == pytest.approx([best, best * 20 / 21], rel=1e-9, abs=0)
