"""Plain twins of the planner's kernels, which say what the fast ones must do."""

import math
from functools import cache
from itertools import accumulate, combinations
from random import Random

import numpy as np
import pytest

from probkb.engine._kernels import jit, layout, ordering
from probkb.engine._kernels.steps import forward_steps, pair_up
from probkb.engine._kernels.trees import improve
from probkb.tuning import tuned
from tests.random_models import grid, random_kb

NONE = np.zeros(0, np.int64)


@pytest.fixture(params=[(seed, seed % 2 == 0) for seed in range(12)])
def case(request):
    """A network, what is observed and asked in it, and the tensors that pruning leaves."""
    seed, compiled = request.param
    random = Random(seed)
    kb = random_kb(random, 16, sizes=(1, 2, 2, 3, 4))
    observed = dict.fromkeys(random.sample(range(16), 3), 0)
    asked = random.sample(range(10, 16), 3)
    with tuned(compiled=compiled):
        graph = kb.beliefs.prepare().factors()
        graph.observed = observed
        yield kb.network, observed, asked, graph.pruned(asked)


def scopes_of(starts, flat):
    return [flat[a:b].tolist() for a, b in zip(starts, starts[1:])]


def test_pruning_keeps_the_ancestors_and_slices_the_observed(case):
    network, observed, asked, tensors = case
    families = [[*network.parents[v], v] for v in network.ancestors([*observed, *asked])]
    right = [[v for v in f if v not in observed and network.sizes[v] > 1] for f in families]
    found = scopes_of(tensors.starts, tensors.variables[tensors.scopes])[1:]
    assert sorted(map(sorted, found)) == sorted(map(sorted, right))


def greedy(sizes, scopes, weight):
    """Min-fill: eliminate the variable whose neighbours lack the lightest edges, then join them."""
    around = {v: {u for s in scopes if v in s for u in s} - {v} for v in range(len(sizes))}

    def score(v):
        missing = [(a, b) for a, b in combinations(around[v], 2) if a not in around[b]]
        bits = sum(int(math.log2(sizes[u]) * 16 + 0.5) for u in (v, *around[v]))
        return 1024 * sum(weight(a) * weight(b) for a, b in missing) + bits, v

    order, cost = [], 0
    while around:
        order.append(v := min(around, key=score))
        cost += math.prod(sizes[u] for u in (v, *around[v]))
        for u in (clique := around.pop(v)):
            around[u] = (around[u] | clique) - {u, v}
    return order, cost


@pytest.mark.parametrize("rule", [ordering.WEIGHTED_FILL, ordering.FILL, ordering.SMALLEST])
def test_elimination_is_greedy(case, rule):
    *_, tensors = case
    sizes = tensors.sizes.tolist()
    weights = sizes if rule == ordering.WEIGHTED_FILL else [rule == ordering.FILL] * len(sizes)
    found = ordering.order_by(tensors, np.zeros(len(sizes), np.int64), rule, np.zeros(0))
    right = greedy(sizes, scopes_of(tensors.starts, tensors.scopes), weights.__getitem__)
    assert (found.variables.tolist(), found.cost) == right


def paired(tensors):
    stages = np.zeros(len(tensors.sizes), np.int64)
    order = ordering.best_order(tensors, stages).variables
    return pair_up(tensors.sizes, tensors.starts, tensors.scopes, stages, order, NONE, NONE, NONE)


def test_a_step_keeps_just_the_variables_that_other_tensors_have(case):
    *_, tensors = case
    pairs, first, pool, results, _ = paired(tensors)
    found = list(map(set, scopes_of(first, pool)))
    live = dict(enumerate(map(set, scopes_of(tensors.starts, tensors.scopes))))
    del live[0]  # the number 1, which any step may use
    for out, a, b, _ in pairs.reshape(-1, 4).tolist():
        joined = (live.pop(a) if a else set()) | (live.pop(b) if b else set())
        live[out] = joined & set().union(*live.values())
        assert found[out] == live[out]
    assert live == {results[0]: set()}


def test_tensors_that_are_alive_together_never_overlap(case):
    *_, tensors = case
    pairs, first, pool, results, axis = paired(tensors)
    sizes, scopes = tensors.sizes, scopes_of(first, pool)
    steps, _, places, cells, memory, work = layout.lay_out(
        sizes, axis, pairs, first, pool, results, 1
    )
    assert cells.tolist() == [math.prod(sizes[scope]) for scope in scopes]
    inputs = len(tensors.offsets)
    assert places[:inputs].tolist() == list(accumulate(cells[: inputs - 1], initial=0))
    live = set(range(inputs))
    for step, (out, a, b, _) in zip(steps, pairs.reshape(-1, 4).tolist()):
        live.add(out)
        used = [cell for t in live for cell in range(places[t], places[t] + cells[t])]
        assert len(set(used)) == len(used) and max(used) < memory
        assert step[layout.WORK] == math.prod(sizes[list({*scopes[a], *scopes[b]})])
        live -= {t for t in (a, b) if t >= inputs}
    assert work == steps[:, layout.WORK].sum()


def staged(tensors, seed):
    random = Random(seed)
    stages = np.array([random.choice([0, 0, 0, 1, 1, 2][: 2 * seed + 2]) for _ in tensors.sizes])
    return stages, ordering.best_order(tensors, stages)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("narrow", [False, True])
def test_search_gives_a_tree_of_the_same_product_and_knows_its_cost(case, seed, narrow):
    *_, tensors = case
    stages, order = staged(tensors, seed)
    start = forward_steps(tensors, stages, order)
    tree, cost, widest = improve(tensors.sizes, *start, np.array([5.0]), 500 * seed, seed, narrow)
    assert tree.tolist() != start[0].tolist()
    pairs, first, pool = forward_steps(tensors, stages, order._replace(tree=tree))
    scopes, steps = list(map(set, scopes_of(first, pool))), pairs.reshape(-1, 4).tolist()
    assert sorted(t for step in steps for t in step[1:3] if t) == list(range(1, len(scopes) - 1))
    assert scopes[-1] == set(np.flatnonzero(stages == ordering.KEEP))
    stage_of = {out: stage for out, *_, stage in steps}
    for out, a, b, stage in steps:
        assert max(a, b) < out and max(stage_of.get(a, 0), stage_of.get(b, 0)) <= stage
        assert all(stages[v] == stage for v in (scopes[a] | scopes[b]) - scopes[out])

    def cells(scope):
        return math.prod(tensors.sizes[list(scope)])

    assert cost == pytest.approx(
        sum(cells(scopes[a] | scopes[b]) for _, a, b, _ in steps), rel=0.05
    )
    assert widest == pytest.approx(max(cells(scopes[out]) for out in stage_of), rel=0.05)
    assert not narrow or max(map(cells, scopes)) <= 1.05 * max(map(cells, scopes_of(*start[1:])))


def test_search_gives_the_same_tree_compiled_or_not(case):
    *_, tensors = case
    start = forward_steps(tensors, *staged(tensors, 2))
    found = []
    for compiled in (False, True):
        with tuned(compiled=compiled):
            tree, *sizes = improve(tensors.sizes, *start, np.array([1.0, 0.1]), 999, 7, False)
        found.append((tree.tolist(), sizes))
    assert found[0] == found[1]


@pytest.mark.parametrize("seed", range(10))
def test_solving_subtrees_finds_the_best_of_all_small_trees(seed):
    random = Random(seed)
    sizes = np.array([random.choice([2, 4, 8]) for _ in range(8)])
    scopes = [{v, *random.sample(range(8), 2)} for v in range(8)]
    scopes[0] |= {v for v in range(8) if sum(v in scope for scope in scopes) < 2}
    scopes[1] |= scopes[0] - set().union(*scopes[1:])

    @cache
    def scope(some):
        inside, outside = ([scopes[t] for t in ts] for ts in (some, set(range(8)) - some))
        return set().union(*inside) & set().union(*outside)

    def step(a, b):
        return math.prod(sizes[list(scope(a) | scope(b))]) + 2 * math.prod(
            sizes[list(scope(a | b))]
        )

    @cache
    def least(some):
        parts = (frozenset(a) for k in range(len(some) // 2) for a in combinations(some, k + 1))
        return min((least(a) + least(some - a) + step(a, some - a) for a in parts), default=0)

    graph = sizes, np.cumsum([0, 0, *map(len, scopes)]), np.array([v for s in scopes for v in s])
    start = pair_up(*graph, np.zeros(8, np.int64), np.arange(8), NONE, NONE, NONE)[:3]
    tree, _, _ = improve(sizes, *start, np.zeros(0), 40_000, seed, False)
    below, cost = {t + 1: frozenset([t]) for t in range(8)}, 0
    for out, a, b, _ in tree.reshape(-1, 4).tolist():
        below[out], cost = below[a] | below[b], cost + step(below[a], below[b])
    assert cost == least(frozenset(range(8)))


def test_annealing_mends_a_bad_order():
    tensors = grid(10, Random(0)).beliefs.prepare().factors().pruned([99])
    stages, turns = np.zeros(100, np.int64), 1 + 99 * np.random.default_rng(0).random(100)
    with tuned(compiled=True):
        bad = ordering.order_by(tensors, stages, ordering.AS_GIVEN, turns)
        start = forward_steps(tensors, stages, bad)
        _, cost, _ = improve(tensors.sizes, *start, np.geomspace(1, 0.06, 100), 0, 0, False)
        assert cost < 1.5 * ordering.best_order(tensors, stages).cost < bad.cost / 100


def test_a_question_is_pruned_and_ordered_once(monkeypatch):
    kb, runs = grid(4, Random(0)), []
    call = jit.Kernel.__call__

    def counted(kernel, *args):
        runs.append(kernel.plain.__name__)
        return call(kernel, *args)

    monkeypatch.setattr(jit.Kernel, "__call__", counted)
    kb.P("G1_1 xor G0_2")
    assert (runs.count("select"), runs.count("eliminate")) == (1, 1)
