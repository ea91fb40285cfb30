"""Simplifying a factor graph by its zeros and the states observed, before it is planned.

The result holds for those states only, and has no slopes: an entry that is 0 is gone from it.
"""

from __future__ import annotations

from functools import reduce

import numpy as np

from probkb.engine._kernels import jit
from probkb.engine._kernels.ordering import HOPELESS, greedy_cost
from probkb.engine._kernels.pruning import Tensors
from probkb.engine._kernels.supports import propagate
from probkb.engine.encoding.factor_graph import FactorGraph, Factors, ints
from probkb.engine.limits import Limits
from probkb.engine.planning.plan import Goal, stages_of
from probkb.engine.weights import Weights
from probkb.model.numeric.numbers import SMALLEST, Floats, Indicator, Ints
from probkb.tuning import TUNING

_DEAR = 1e8  # operations, past which no circuit makes up for running the whole graph
_REPLANNING = 10  # a new plan for each question takes about as long as so many runs
_TENSORS, _CELLS = 500, 50_000  # so many of either cost as much to simplify as starting does
_BYTES_A_CELL, _EXACT_TIME, _MANY_QUESTIONS = 32, 30, 8
_ZERO = Indicator(lambda: [0])


class Simplified:
    """A `graph` whose variables keep their numbers, but only some of their states.

    `states` lists those, for each variable that lost any and has several left; `fixed` has the
    variables with one. Unless `essential`, a plan of the whole graph is better if asked again.
    """

    def __init__(self, whole: FactorGraph, tensors: Tensors, exact: bool) -> None:
        self._whole, base, self.essential = whole.copy(), whole.base, True
        self.observed = self._whole.observed
        self.graph = graph = FactorGraph(Factors(params=base.params))
        graph.sizes = [1] * whole.variables
        graph.keep, graph.marginals = whole.keep, whole.marginals
        self.fixed, self.states = dict(whole.observed), dict[int, Ints]()
        numbers = [*(base.numbers[f] for f in tensors.factors.tolist()), *whole.numbers]
        if exact:
            known: dict[object, int] = {0: 0, 1: 1}
            parts = [[known.setdefault(x, len(known)) for x in n.exact.flat] for n in numbers]
            codes: Floats = np.concatenate(parts, dtype=float)
            origins = np.cumsum([0, *map(len, parts[:-1])])
        else:
            codes = np.concatenate([base.floats, *(n.floats for n in whole.numbers)], axis=None)
            codes[(codes > 0) & (codes <= SMALLEST)] = np.nan  # each stands for another number
            origins = tensors.offsets
        shifted, slots, strides = tensors.shifts.reshape(-1, 3).T
        offsets = origins.copy()
        np.add.at(offsets, shifted, ints(s for _, s in sorted(self.fixed.items()))[slots] * strides)
        needed = np.zeros(len(tensors.sizes), np.int64)
        needed[tensors.mentioned[tensors.mentioned >= 0]] = 1
        needed[tensors.scopes[tensors.starts[len(tensors.factors)] :]] = 1
        cells = int(_cells(tensors))
        jit.spend(3e-6 * cells)
        possible, live, left, idle, ends, entries = propagate(
            *(tensors.sizes, tensors.starts, tensors.scopes, tensors.strides, offsets),
            *(_owners(whole, tensors), needed, codes, cells),
        )
        if not possible:
            graph.multiply((), _ZERO)
            self.fixed = dict.fromkeys(tensors.variables.tolist(), 0) | self.fixed
            return
        at = 0
        for v, size, count in zip(*(a.tolist() for a in (tensors.variables, tensors.sizes, left))):
            graph.sizes[v] = count
            if count == 1:
                self.fixed[v] = int(live[at])
            elif count < size:
                self.states[v] = live[at : at + count]
            at += size
        entries -= origins.repeat(np.diff(ends))
        axes = np.where(idle, -1, tensors.variables[tensors.scopes]).tolist()
        starts = tensors.starts.tolist()
        for t in np.flatnonzero(np.diff(ends)).tolist():
            scope = tuple([v for v in reversed(axes[starts[t] : starts[t + 1]]) if v >= 0])
            graph.multiply(scope, numbers[t].take(entries[ends[t] : ends[t + 1]]))

    def restored(self, weights: Weights) -> Weights:
        """The whole graph's result from this one's: the states that went weigh 0."""
        whole = self._whole
        if whole.marginals:
            starts = np.cumsum([1, *map(whole.size, whole.marginals)])
            parts = (start + self._left(v) for v, start in zip(whole.marginals, starts))
            return weights.spread(np.concatenate([[0], *parts]), starts[-1])
        places = reduce(
            lambda outer, v: np.add.outer(outer * whole.size(v), self._left(v)).ravel(),
            whole.keep,
            ints([0]),
        )
        return weights.spread(places, whole.cells(whole.keep))

    def _left(self, v: int) -> Ints:
        if v in self.states:
            return self.states[v]
        return ints([self.fixed[v]]) if v in self.fixed else np.arange(self.graph.size(v))


def simplified(graph: FactorGraph, goal: Goal, limits: Limits) -> Simplified | None:
    """The simpler graph, if a first greedy order shows that it saves more than it costs."""
    worth = (_EXACT_TIME if goal.exact else 1) * (3 if graph.marginals else 1)
    if len(graph.base.met) > _MANY_QUESTIONS and not graph.base.unvalued:
        # One order for the whole network spares each question its own. A factor of the
        # question's seldom does more than double the cost.
        likely = _network_cost(graph.base) * 2.0 ** min(len(graph.scopes), 99)
        if likely * worth < TUNING.simplify_above:
            return None
    tensors = _pruned(graph, goal)
    dear = min(_DEAR, limits.operations / 10, limits.memory / 16) / worth
    cost = _greedy_cost(tensors, graph, goal, dear)
    # Without observations, zeros seldom rule out enough to be worth a look before a cheap run.
    is_idle = not graph.observed and TUNING.simplify_above and not goal.exact
    if cost <= dear and (is_idle or cost * worth < TUNING.simplify_above):
        return None
    cells = _cells(tensors)
    price = TUNING.simplify_above * (1 + len(tensors.offsets) / _TENSORS + cells / _CELLS)
    held = sum(graph.cells(scope) for scope in (graph.keep, *graph.scopes))
    if cost <= min(dear, price / worth) or held > limits.memory / _BYTES_A_CELL - cells:
        return None
    simple = Simplified(graph, tensors, goal.exact)
    rest = _pruned(simple.graph, goal)
    left = _greedy_cost(rest, graph, goal, HOPELESS)
    if cost <= dear:
        simple.essential = False
        return simple if (cost - left) * worth >= price / 2 else None
    if _cells(rest) - len(rest.offsets) >= cells - len(tensors.offsets):
        return None
    bound = min(_REPLANNING * (left + dear), limits.operations / 10 / worth)
    simple.essential = _greedy_cost(tensors, graph, goal, bound) > bound
    return simple


def _pruned(graph: FactorGraph, goal: Goal) -> Tensors:
    return graph.pruned([*graph.keep, *goal.maximise, *graph.marginals])


def _greedy_cost(tensors: Tensors, graph: FactorGraph, goal: Goal, bound: float) -> float:
    return greedy_cost(tensors, stages_of(tensors, len(graph.keep), len(goal.maximise)), bound)


def _network_cost(base: Factors) -> float:
    if base.cost is None:
        tensors = FactorGraph(base).pruned(range(len(base.sizes)))
        base.cost = greedy_cost(tensors, stages_of(tensors, 0, 0), _DEAR)
    return base.cost


def _cells(tensors: Tensors) -> float:
    bits = np.concatenate([[0], np.log2(tensors.sizes[tensors.scopes]).cumsum()])
    return float(np.ceil(np.exp2(np.minimum(np.diff(bits[tensors.starts]), 99)) - 0.5).sum())


def _owners(graph: FactorGraph, tensors: Tensors) -> Ints:
    """For each tensor that is a whole CPD, its variable if that is still open; otherwise -1."""
    _, owned, starts, scopes, _ = graph.base.arrays
    label, owners = np.full(graph.variables, -1), np.full(len(tensors.offsets), -1)
    label[tensors.variables] = np.arange(len(tensors.variables))
    last = scopes[starts[tensors.factors[1:] + 1] - 1]
    owners[1 : len(tensors.factors)] = np.where(np.diff(owned)[last] == 1, label[last], -1)
    return owners
