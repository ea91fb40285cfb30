"""The assertions and strategies of probkb.testing."""

import itertools
import math
import re
from fractions import Fraction

import pytest
import sympy
from hypothesis import find, given, settings
from hypothesis import strategies as st
from sympy import And, Implies, Not, Or

import probkb
from probkb.testing import assert_axioms, assert_probability, assert_proved, networks, sentences

A, B, C = SYMBOLS = sympy.symbols("A B C")
JOINT = dict(zip(itertools.product([True, False], repeat=3), [3, 1, 4, 1, 5, 9, 2, 7]))
QUICK = settings(max_examples=30, deadline=None, derandomize=True, database=None)


def weight(sentence):
    return sum(w for world, w in JOINT.items() if sentence.xreplace(dict(zip(SYMBOLS, world))))


def right(sentence):
    return Fraction(weight(sentence), 32)


def or_as_a_sum(sentence):
    return sum(map(or_as_a_sum, sentence.args)) if sentence.func is Or else right(sentence)


def and_as_a_product(sentence):
    return math.prod(map(right, sentence.args)) if sentence.func is And else right(sentence)


def implies_as_and(sentence):
    return right(sentence.replace(Implies, And))


def failure(*arguments, **options):
    with pytest.raises(AssertionError) as caught:
        assert_axioms(*arguments, **options)
    return str(caught.value)


def test_right_functions_pass():
    assert_axioms(right, SYMBOLS, tolerance=0, conditional=lambda a, b: right(a & b) / right(b))
    assert_axioms(lambda s: 1.1 - 0.1 * (weight(~s) / 3.2) - 0.1, "A B C", examples=30)


def test_a_function_of_variables_with_states_passes():
    kb = probkb.loads("P(W) = {sun: 0.6, rain: 0.3, snow: rest}\nP(A) = 0.5")
    assert_axioms(kb.P, kb.variables, conditional=kb.P, examples=20)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("broken", [or_as_a_sum, and_as_a_product, weight, implies_as_and])
def test_broken_functions_fail_with_a_small_counterexample(broken, seed):
    meanings = failure(broken, SYMBOLS, seed=seed).splitlines()[1].partition(", the sides")[0]
    if broken is implies_as_and:  # B is then A in other words
        meanings = meanings.partition(", B :=")[0]
    assert len(re.findall(r"\b(?:not|and|or|xor|implies|iff)\b|->", meanings)) <= 1


def test_the_failure_shows_the_law_and_every_call():
    assert failure(weight, [A]).splitlines() == [
        "certainty fails: P(A or not A) = 1",
        "with A := A, the sides are 32 and 1, from",
        "  p(A or not A) = 32",
    ]


def test_a_conditional_the_wrong_way_round_fails():
    backwards = lambda a, b: right(a & b) / (right(a) or 1)  # noqa: E731
    assert "product rule" in failure(right, SYMBOLS, conditional=backwards)


@pytest.mark.parametrize("value", [math.nan, math.inf, None, "half", -0.5])
def test_what_is_no_probability_fails(value):
    assert str(value) in failure(lambda sentence: value, SYMBOLS)


def test_only_the_connectives_asked_for_are_used():
    def limited(sentence):
        assert not sentence.has(sympy.Xor, sympy.Equivalent, Implies)
        return right(sentence)

    assert_axioms(limited, SYMBOLS, connectives=[And, Or, Not], examples=30)
    with pytest.raises(AssertionError) as caught:
        assert_axioms(limited, SYMBOLS)
    assert caught.value.__notes__[0].startswith("while working out p(")


@pytest.mark.parametrize("options", [{}, {"symbols": []}, {"symbols": [A], "examples": 0}])
def test_a_check_of_nothing_is_refused(options):
    with pytest.raises(probkb.ModelError):
        assert_axioms(right, **options)


def test_a_knowledge_base_is_held_to_the_laws(monkeypatch):
    from probkb.engine.inference import Inference

    kb = probkb.load("burglary")
    assert_axioms(kb, examples=3)
    split = Inference.split

    def biased(inference, formula):
        weights = split(inference, formula)
        weights.cells[0] *= 2
        return weights

    monkeypatch.setattr(Inference, "split", biased)
    assert "complement" in failure(kb, examples=3)


def test_assert_probability():
    kb = probkb.loads("param f = 0.25\nP(A) = f\nP(B | A) = 1e-400\nP(B | not A) = 0")
    for expected in [0.25, "f", sympy.Symbol("f")]:
        assert_probability(kb, "A", expected)
    assert_probability(kb, "A", 1, given="B")
    assert_probability(kb, "B", 0, do="not A")
    assert_probability(kb, "P(A) / P(not A)", 0.333, within=0.001)
    assert_probability(kb.with_params(f=0.25), "P(A) / P(not A)", Fraction(1, 3))
    for question, expected in [("A", 0.2500001), ("A", "1 - f"), ("B", 0)]:
        with pytest.raises(AssertionError, match=rf"P\({question}\) is .*, not {expected}"):
            assert_probability(kb, question, expected)
    with pytest.raises(AssertionError, match=r"within 0\.01"):
        assert_probability(kb, "A", 0.27, within=0.01)
    with pytest.raises(probkb.ModelError, match="distribution"):
        assert_probability(probkb.loads("P(W) = {a: 0.5, b: 0.5}"), "W", 0.5)


def test_assert_proved():
    kb = probkb.load("burglary")
    assert_proved("P(A or B) = P(A) + P(B) - P(A and B)")
    assert_proved("P(A or B) = P(A) + P(B)", assuming="P(A and B) = 0")
    assert_proved("P(Burglary) < P(Earthquake)", kb=kb)
    with pytest.raises(AssertionError, match=r"(?i)refuted"):
        assert_proved("P(A | B) = P(B | A)")
    with pytest.raises(AssertionError, match=r"(?i)refuted"):
        assert_proved("P(Burglary) < P(Earthquake)", kb=kb, any_numbers=True)
    with pytest.raises(probkb.ModelError, match="give kb"):
        assert_proved("P(A) = P(A)", any_numbers=True)


@QUICK
@given(networks(), st.data())
def test_generated_sentences_fit_generated_networks(kb, data):
    sentence = data.draw(sentences(kb))
    assert kb.P(sentence, exact=True) == kb.P(sentence, exact=True, engine="worlds")


@QUICK
@given(networks(min_variables=2, max_variables=3, max_states=2, max_parents=1, zeros=False))
def test_networks_keep_to_their_bounds(kb):
    assert len(list(kb.worlds())) == 2 ** len(kb.variables) in (4, 8)
    assert all(len(kb.parents(name)) <= 1 for name in kb.variables)


def test_strategies_shrink():
    search = settings(QUICK, max_examples=200)
    assert find(sentences("A B C"), lambda s: s.has(Or), settings=search).count_ops() == 1
    with_arrow = find(networks(), lambda kb: any(map(kb.parents, kb.variables)), settings=search)
    assert len(with_arrow.variables) == 2


@pytest.mark.parametrize("world", JOINT)
def test_one_world_below_zero_is_found(world):
    weights = dict.fromkeys(JOINT, 1.02 / 7) | {world: -0.02}

    def p(sentence):
        return sum(p for w, p in weights.items() if sentence.xreplace(dict(zip(SYMBOLS, w))))

    assert failure(p, SYMBOLS, examples=10).startswith("non-negativity fails")


@pytest.mark.parametrize("outcomes", [{1, 2, 3}, {("H", "T"), ("T", "T")}, range(6), {"H": 0.5}])
def test_outcomes_are_not_symbols(outcomes):
    with pytest.raises(probkb.ModelError, match="give outcomes as the states of a variable"):
        assert_axioms(lambda _: 0.5, outcomes)
