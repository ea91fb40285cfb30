"""A better contraction tree changes what a question costs, and never its answer."""

from collections import Counter
from random import Random

import numpy as np
import pytest

import probkb
from probkb import KnowledgeBase, Limits, Model, TooLarge
from probkb.engine._kernels import jit, search
from probkb.engine.passes import marginals
from probkb.engine.planning.plan import Goal, Plan
from probkb.model.numeric.numbers import ones
from probkb.tuning import TUNING, tuned
from tests.engine.test_against_worlds import assert_agrees
from tests.engine.test_paths import check, model
from tests.random_models import chain, grid, random_kb, random_sentence

FORCED = {"search_above": 0, "few_worlds": 0, "small_map_table": 0}


@pytest.mark.parametrize("path", ["floats", "compiled", "circuit", "logs", "sliced"])
def test_answers_are_the_sum_over_worlds(path):
    runs = 1 if path == "circuit" else np.inf
    with tuned(compiled=path != "floats", runs_before_circuit=runs, **FORCED) as taken:
        for seed in range(10):
            kb = model(path, random := Random(seed))
            check(kb, path, *(random_sentence(random, kb.variables, n) for n in (6, 3)))
    assert taken["searched"] > 20 and taken[path]


@pytest.mark.parametrize("seed", range(6))
def test_exact_answers_are_the_sum_over_worlds(seed):
    kb = model("floats", random := Random(seed))
    with tuned(**FORCED) as taken:
        assert_agrees(kb, *(random_sentence(random, kb.variables, 3) for _ in range(2)))
    assert taken["searched"]


def test_params():
    text = "param p\nP(A) = p\nP(B | A) = 0.9\nP(B | not A) = p\nP(C | B) = 1\nP(C | not B) = 0.2"
    kb = probkb.loads(text)
    with tuned(**FORCED) as taken:
        assert kb.P("A", "C", exact=True) == kb.P("A", "C", exact=True, engine="worlds")
    assert taken["searched"]


@pytest.mark.parametrize("seed", range(8))
def test_best_states_and_samples(seed):
    kb = model("floats", random := Random(seed))
    names = random.sample(list(kb.variables), random.choice([3, 4, 7]))
    right = Counter()
    for world in kb.worlds():
        right[tuple(world[name] for name in names)] += world.p
    with tuned(**FORCED) as taken:
        best = kb.most_probable(*names, k=2)
        drawn = Counter(tuple(row[name] for name in names) for row in kb.sample(4000, seed=seed))
    assert taken["searched"] > 1
    assert [each.p for each in best] == pytest.approx([p for _, p in right.most_common(2)])
    assert all(abs(drawn[states] / 4000 - right[states]) < 0.04 for states in right | drawn)


def test_checkpoints_and_slices():
    kb = grid(10, Random(0))
    right = kb.posteriors("G9_9").array
    with tuned(compiled=True, **FORCED) as taken:
        for memory in (2e5, 1e5, 6e4, 4e4):
            kb.limits = Limits(memory=memory)
            assert kb.posteriors("G9_9").array == pytest.approx(right, rel=1e-11)
    assert taken["searched"] and taken["checkpointed"] and taken["sliced"]


def tangle(n):
    """A graph with no small cuts: each variable has two parents from anywhere."""
    random, made = Random(0), Model()
    for v in range(n):
        parents = [f"X{u}" for u in random.sample(range(v), min(v, 2))]
        made.table(f"X{v}", np.full((2 ** len(parents), 2), 0.5), parents=parents)
    unpruned = [((v,), ones(2)) for v in range(n)]
    return KnowledgeBase(made).beliefs.prepare().factors().times(unpruned), Goal()


def test_a_dear_question_gets_a_cheaper_plan_and_always_the_same():
    job = *tangle(200), Limits(memory=1e12)
    with tuned(compiled=True, search_above=np.inf):
        greedy = Plan(*job)
    with tuned(compiled=True):
        first, second = Plan(*job), Plan(*job)
    assert first.operations < 0.8 * greedy.operations
    assert first.pairs.tolist() == second.pairs.tolist()


def test_a_cheap_question_and_a_hopeless_one_are_not_searched():
    with tuned(few_worlds=0) as taken:
        kb = chain(300)
        kb.P(list(kb.variables)[-1])
        with pytest.raises(TooLarge):
            grid(60, Random(0)).P("G59_59")
    assert not taken["searched"]


def test_a_long_search_is_never_run_uncompiled(monkeypatch):
    job, plain = (*tangle(200), Limits(memory=1e12)), []

    def watched(sizes, pairs, first, pool, heats, *rest, improve=search.improve):
        plain.append(0 if TUNING.compiled else len(heats) * search.SWEEPS * len(pairs) // 4)
        return improve(sizes, pairs, first, pool, heats, *rest)

    monkeypatch.setattr(search, "improve", watched)
    monkeypatch.setattr(jit, "_spent", 0.0)
    with tuned(compiled=None):
        Plan(*job)
    assert sum(plain) < 400_000 and plain[-1] == 0


def test_what_fits_in_memory_unsearched_is_not_sliced():
    for n in range(8, 16):
        graph = grid(n, Random(0)).beliefs.prepare().factors()
        graph.keep = (n * n - 1,)
        with tuned(compiled=True, search_above=np.inf):
            limits = Limits(memory=Plan(graph, Goal(), Limits()).bytes)
        with tuned(compiled=True, search_above=0):
            assert not Plan(graph, Goal(), limits).sliced


@pytest.mark.parametrize("exact", [False, True])
def test_posteriors_planned_from_the_order_of_the_evidence(exact, monkeypatch):
    monkeypatch.setattr(marginals, "_SMALL_NETWORK", 0)
    with tuned(beyond_greedy=0, dearer_part=0, simplify_above=0, **FORCED) as taken:
        for seed in range(12):
            kb = random_kb(Random(seed), 8, sizes=(2, 2, 3), zeros=0.2, parents=2)
            world = kb.sample(1, seed=seed)[0]
            given = {name: world[name] for name in Random(seed).sample(list(kb.variables), 2)}
            for name, found in kb.posteriors(given, exact=exact).items():
                for state, p in found.items():
                    right = kb.P({name: state}, given, exact=True, engine="worlds")
                    assert p == (right if exact else pytest.approx(float(right), rel=1e-12))
    assert taken["searched cover"] > 5
