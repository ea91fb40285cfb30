"""Exact answers in the params, and full joint tables."""

import pickle
from fractions import Fraction
from random import Random

import pytest
import sympy

import probkb
from tests.random_models import random_sentence

BURGLARY = {"b": "0.001", "e": "0.002", "a1": "0.95", "a2": "0.94", "a3": "0.29", "a4": "0.001"}
BURGLARY |= {"j1": "0.9", "j2": "0.05", "m1": "0.7", "m2": "0.01"}
SYMBOLIC_BURGLARY = """
P(Burglary) = b
P(Earthquake) = e
P(Alarm | Burglary, Earthquake) = a1
P(Alarm | Burglary, not Earthquake) = a2
P(Alarm | not Burglary, Earthquake) = a3
P(Alarm | not Burglary, not Earthquake) = a4
P(JohnCalls | Alarm) = j1
P(JohnCalls | not Alarm) = j2
P(MaryCalls | Alarm) = m1
P(MaryCalls | not Alarm) = m2
""" + "".join(f"param {name}\n" for name in BURGLARY)
MIXED = """
param p
param q
param E
P(W) = {a: p / 2, b: q^2 / 2, c: rest}
P(A | W = a) = p q
P(A | otherwise) = 1 - E
P(B) = noisy_or(A: q, W = b: 0.5, true: E / 10)
C := A xor B
P(X, Y) = p / 4
P(X, not Y) = q / 4
P(not X, Y) = E / 2
P(not X, not Y) = rest
"""


def test_ten_params_come_back_reduced():
    kb = probkb.loads(SYMBOLIC_BURGLARY)
    answer = kb.P("Burglary", "JohnCalls and MaryCalls", exact=True)
    assert sympy.gcd(*sympy.fraction(answer)) == 1
    values = {sympy.Symbol(name): sympy.Rational(x) for name, x in BURGLARY.items()}
    assert answer.xreplace(values) == sympy.Rational(592242590, 2084100239)
    assert kb.P("JohnCalls", "Alarm and MaryCalls", exact=True) == sympy.Symbol("j1")
    assert kb.check_axioms(sentences=3)


@pytest.mark.parametrize("seed", range(15))
def test_putting_numbers_in_commutes_with_asking(seed):
    random, kb = Random(seed), probkb.loads(MIXED)
    told = random.choice(["A or X", "W != a", "B -> Y"])
    kb.tell(told, **random.choice([{}, {"likelihood": (3, 1)}, {"probability": 0.3}]))
    values = {name: Fraction(random.randint(1, 9), 10) for name in kb.network.params}
    numeric = pickle.loads(pickle.dumps(kb)).with_params(**values)
    symbols = {sympy.Symbol(name): sympy.Rational(x) for name, x in values.items()}
    asked = random_sentence(random, kb.variables, 3)
    right = numeric.P(asked, "C or Y", exact=True, engine="worlds")
    assert kb.P(asked, "C or Y", exact=True).xreplace(symbols) == right
    assert numeric.P(asked, "C or Y") == pytest.approx(float(right))
    partly = kb.with_params(p=values["p"])
    assert partly.P(asked, "C or Y", exact=True).xreplace(symbols) == right
    assert kb.posteriors(exact=True)["W"]["b"].xreplace(symbols) == numeric.P("W = b", exact=True)
    ratio = "(P(A) - q)^2 / P(B | A)"
    plain = ratio.replace("q", f"({values['q']})")
    assert kb.ask(ratio, exact=True).xreplace(symbols) == numeric.ask(plain, exact=True)


def test_floats_use_the_values_and_name_any_that_is_missing():
    assert probkb.load("screening").P("Disease", "Positive") == pytest.approx(2 / 13)
    with pytest.raises(probkb.ModelError, match="param q"):
        probkb.loads("param p = 0.5\nparam q\nP(A) = p q").P("A")


@pytest.mark.parametrize(
    ("values", "message"), [({"p": 3}, "from 0 to 1"), ({"pp": 0.1}, "did you mean p")]
)
def test_bad_values(values, message):
    with pytest.raises(probkb.ProbKBError, match=message):
        probkb.loads(MIXED).with_params(**values)


def test_a_row_sums_to_one_identically():
    with pytest.raises(probkb.ModelError, match="sums to"):
        probkb.loads("param p = 0.5\nP(X) = {a: p, b: p}")


def test_the_dentist_as_a_joint_table_answers_as_the_network_does():
    table, network, random = probkb.load("dentist_joint"), probkb.load("dentist"), Random(0)
    assert table.variables == network.variables
    for world in network.worlds(exact=True):
        assert table.P(dict(world), exact=True) == world.p
    for _ in range(30):
        asked = random_sentence(random, network.variables, 3)
        for given in (None, "Toothache", "Catch xor Cavity"):
            assert table.P(asked, given, exact=True) == network.P(asked, given, exact=True)
    assert (table.free_parameters, network.free_parameters) == (7, 5)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("", "add P.not A, not B"),
        ("P(not A, not B) = 0.5", "sums to 1.1"),
        ("P(B, A) = 0", "twice"),
    ],
)
def test_faults_in_a_joint_table(last, message):
    with pytest.raises(probkb.ModelError, match=message):
        probkb.loads(f"P(A, B) = 0.1\nP(A, not B) = 0.2\nP(not A, B) = 0.3\n{last}")
