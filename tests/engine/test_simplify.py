"""Simplifying by zeros and observations changes what a question costs, and never its answer."""

import math
from collections import Counter
from fractions import Fraction
from random import Random

import numpy as np
import pytest

import probkb
from probkb import ImpossibleEvidence, KnowledgeBase, Limits, Model, TooLarge
from probkb.tuning import tuned
from tests.engine.test_against_worlds import assert_agrees
from tests.engine.test_paths import check
from tests.random_models import random_kb, random_sentence
from tests.support import resolved_sentence

FORCED = {"simplify_above": 0, "few_worlds": 0, "small_map_table": 0}


def sparse(random):
    kb = random_kb(random, 7, sizes=(1, 2, 2, 3, 3), zeros=0.45, parents=3)
    kb.tell(f"true and {random_sentence(random, kb.variables, 2)}", likelihood=(2, 5))
    return kb


def observations(random, kb):
    return " and ".join(f"{v} = {random.choice(kb.variables[v])}" for v in ("V2", "V5"))


@pytest.mark.parametrize("path", ["floats", "compiled", "logs", "sliced"])
def test_answers_are_the_sum_over_worlds(path):
    with tuned(compiled=path == "compiled", **FORCED) as taken:
        for seed in range(10):
            kb = sparse(random := Random(seed))
            for state in kb.variables["V1"] if path == "logs" else ():
                kb.tell({"V1": state}, likelihood=(Fraction(1, 10**400), 1))
            sentence = random_sentence(random, kb.variables, 4)
            for _ in range(3):  # the same shape in other states
                check(kb, path, sentence, observations(random, kb))
    assert taken["simplified"] > 50


@pytest.mark.parametrize("seed", range(15))
def test_exact_answers_are_the_sum_over_worlds(seed):
    kb = sparse(random := Random(seed))
    with tuned(**FORCED) as taken:
        assert sum(kb.posteriors(exact=True)["V6"].values()) == 1
        assert taken["simplified"]
        for given in (observations(random, kb), random_sentence(random, kb.variables, 3)):
            assert_agrees(kb, random_sentence(random, kb.variables, 3), given)


@pytest.mark.parametrize("seed", range(12))
def test_best_worlds_and_samples(seed):
    kb = sparse(random := Random(seed))
    given = next(g for _ in range(99) if kb.P(g := observations(random, kb)))
    total = kb.P(given)
    right = {tuple(world.values()): world.p / total for world in kb.worlds(given)}
    with tuned(**FORCED) as taken:
        kb = KnowledgeBase(kb.document)
        best = kb.most_probable(given=given, k=3)
        drawn = Counter(tuple(world.values()) for world in kb.sample(4000, given, seed=seed))
    assert taken["simplified"]
    assert [each.p for each in best] == pytest.approx(sorted(right.values())[::-1][:3])
    assert set(drawn) <= set(right)
    assert all(abs(drawn[world] / 4000 - p) < 0.04 for world, p in right.items())


@pytest.mark.parametrize(
    ("first", "second"), [("1e-400", "1e-500"), ("0.1", "0.1000000000000000000001"), ("p", "q")]
)
def test_equal_floats_are_not_equal_numbers(first, second):
    text = (
        f"P(A) = 0.5\nP(B | A) = {first}\nP(B | not A) = {second}\nP(C | B) = 1\nP(C | not B) = 0"
    )
    kb = probkb.loads("param p\nparam q\n" * (first == "p") + text)
    with tuned(**FORCED) as taken:
        assert kb.P("A", "C", exact=True) == kb.P("A", "C", exact=True, engine="worlds") != 0.5
        if first == "1e-400":
            assert kb.log_P("not A", "C") == pytest.approx(-100 * math.log(10))
    assert taken["simplified"]


def test_an_entry_that_is_0_keeps_its_slope():
    with tuned(**FORCED):
        kb = probkb.loads("P(A) = 0\nP(B | A) = 0.75\nP(B | not A) = 0.25")
        assert kb.P("B") == 0.25
        slopes = (
            kb.beliefs.prepare().assuming(resolved_sentence(kb.network, "B")).gradients().by_cpd[0]
        )
    assert slopes.tolist() == [[3, 1]]


def or_grid(n):
    """Each cell is the or of two before it, so all are true if the corner is."""
    model = Model().add("X0_0", 0.25)
    for i, j in list(np.ndindex(n, n))[1:]:
        causes = [f"X{i - 1}_{j}"] * (i > 0) + [f"X{i}_{j - 1}"] * (j > 0)
        rows = [[1, 0]] * (2 ** len(causes) - 1) + [[0.5, 0.5]]
        model.table(f"X{i}_{j}", np.array(rows, float), parents=causes)
    return KnowledgeBase(model)


def test_zeros_open_a_grid_that_is_too_wide_without_them():
    kb = or_grid(30)
    kb.limits = Limits(operations=1e6)
    assert kb.P("X29_29", "X0_0") == 1
    assert kb.posteriors("not X29_29")["X7_7"]["false"] == 1
    assert kb.most_probable(given="X0_0")[0].p == pytest.approx(1)
    with pytest.raises(ImpossibleEvidence):
        kb.P("X3_3", "X0_0 and not X29_29")
    with pytest.raises(TooLarge):
        kb.P("X29_29", "not X0_0")


def test_a_repeated_question_gets_its_circuit():
    kb = or_grid(16)
    with tuned(compiled=True, simplify_above=1e4) as taken:
        for state in ["true", "false"] * 10:
            right = 1 if state == "true" else 1 - 0.5**255
            assert kb.P("X15_15", {"X0_0": state}) == pytest.approx(right)
    assert taken["simplified"] == 1
    assert taken["circuit"]
