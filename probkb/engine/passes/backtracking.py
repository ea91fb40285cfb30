"""Backtracking for variable elimination: the MPE after max-product, or samples after sum-product.

A fork is a step that eliminated some variables. Going backwards, the variables of its result have
states already (the context, one of its cells), and its two operands weigh each joint state (each
way) of the eliminated ones.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import accumulate
from math import inf, prod
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from probkb.engine._kernels import jit
from probkb.engine._kernels.ordering import HOPELESS, MAX, SUM
from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.engine.limits import Limits
from probkb.engine.planning.plan import Goal, Plan
from probkb.engine.running.contract import contract
from probkb.engine.running.program import SAFE, Program, program_for
from probkb.engine.semirings import EXACT, FLOATS, LOGS, Array, exact_or_logs
from probkb.errors import TooLarge
from probkb.model.numeric.numbers import Floats, Ints
from probkb.tuning import TUNING

States = dict[int, Any]  # for each variable a state, or an array with one for each case
Found = tuple[Any, States]  # an assignment after its weight, which is exact or else a logarithm
_MOST_FIXED = 40
_OPERATIONS_A_STEP = 1e4  # what starting a step or a fork costs, however small it is


class Fork(NamedTuple):
    """A step's operands, read as a (contexts, ways) table of weights."""

    step: int
    operands: tuple[slice, slice]  # in the plan's array
    known: list[tuple[int, int, int, int]]  # outermost first: variable, size, the operands' strides
    chosen: list[tuple[int, int]]  # innermost first: variable, size
    left: Ints  # where each way lies in an operand, in context 0
    right: Ints
    contexts: int


_forks: WeakKeyDictionary[Plan, list[Fork]] = WeakKeyDictionary()


class Backtracking:
    """A factor graph after its run. `total` is exact, or else a logarithm.

    If memory cannot hold every tensor, the run is repeated for each stretch of forks that it can.
    """

    def __init__(self, graph: FactorGraph, goal: Goal, limits: Limits) -> None:
        program = _program(graph, goal, limits)
        self._plan = plan = program.plan
        self.observed, self._states = graph.observed, {}
        if simple := program.simple:
            self.observed, self._states = simple.fixed, simple.states
            if plan.bytes > limits.memory:
                raise limits.refusal(plan.operations, plan.bytes)
        states = program.case(graph.observed)
        self.weighing = exact_or_logs(goal.exact)  # the semiring of `total` and of `weights`
        # What underflows in floats is never drawn beside a safe total, but may be the second best.
        self.semiring = EXACT if goal.exact else LOGS if goal.maximise else FLOATS
        if self.semiring is FLOATS:
            jit.spend(sum(program.seconds))
        self._values, tiny = program.values(states, self.semiring)
        if tiny and self._values[plan.outputs[0], 0] < SAFE:
            del self._values
            self.semiring = LOGS
            self._values = program.logs(states, limits)
        self.total = self._weight(self._values[plan.outputs[0], 0])
        if plan not in _forks:
            _forks[plan] = _find_forks(plan, MAX if goal.maximise else SUM)
        self.forks = _forks[plan]
        self._room = None if program.goal.trace else plan.memory * (limits.memory / plan.bytes - 1)
        self._stretch: dict[int, list[Array]] = {}

    def weights(self, at: int, context: Any) -> Array:
        """Each way's weight, exact or as a logarithm. A column of contexts gives a row for each."""
        fork, (lefts, rights) = self.forks[at], self._operands(at)
        left = right = context * 0
        for _, size, left_stride, right_stride in reversed(fork.known):
            context, state = divmod(context, size)
            left, right = left + state * left_stride, right + state * right_stride
        a, b = self._weight(lefts[left + fork.left]), self._weight(rights[right + fork.right])
        weights: Array = self.weighing.times(a, b)
        return weights

    def walk(self, choose: Callable[[int, Any], Any], below: float = inf) -> States:
        """The states found by taking the way `choose(fork's position, context)` at each fork.

        Those of variables not `below` some number are let go once no fork needs them.
        """
        states: States = dict(self.observed)
        forks = enumerate(self.forks if below < inf else ())
        last = {v: at for at, fork in forks for v, *_ in (*fork.chosen, *fork.known) if v >= below}
        for at, fork in enumerate(self.forks):
            context = 0
            for v, size, _, _ in fork.known:
                context = context * size + states[v]
            way = choose(at, context)
            for v, size in fork.chosen[:-1]:
                way, states[v] = divmod(way, size)
            states[fork.chosen[-1][0]] = way
            for v, *_ in (*fork.chosen, *fork.known) if last else ():
                if last.get(v) == at:
                    del states[v]
        return states | {v: left[states[v]] for v, left in self._states.items() if v in states}

    def sample(self, n: int, random: np.random.Generator, below: float = inf) -> States:
        """n draws in proportion to their weights."""
        return self.walk(partial(self._draw, n, random), below)

    def _draw(self, n: int, random: np.random.Generator, at: int, context: Any) -> Ints:
        fork, contexts = self.forks[at], np.broadcast_to(context, n)
        if fork.contexts <= n and fork.contexts * len(fork.left) <= TUNING.held_weights:
            return draw(self.weights(at, np.arange(fork.contexts)[:, None]), contexts, random)
        ways, most = np.empty(n, np.int64), max(1, TUNING.held_weights // len(fork.left))
        met, rows = np.unique(contexts, return_inverse=True)
        for start in range(0, len(met), most):
            some = (start <= rows) & (rows < start + most)
            weights = self.weights(at, met[start : start + most, None])
            ways[some] = draw(weights, rows[some] - start, random)
        return ways

    def _weight(self, values: Any) -> Any:
        if self.semiring is not FLOATS:
            return values
        with np.errstate(divide="ignore"):
            return np.log(values)

    def _operands(self, at: int) -> list[Array]:
        if self._room is None:
            return [self._values[cells, 0] for cells in self.forks[at].operands]
        if at not in self._stretch:
            self._stretch.clear()
            sizes = (sum(c.stop - c.start for c in fork.operands) for fork in self.forks[at:])
            length = max(1, sum(held <= self._room for held in accumulate(sizes)))
            done = 0
            for i in reversed(range(at, at + length)):
                steps, done = self._plan.steps[done : self.forks[i].step], self.forks[i].step
                with np.errstate(under="ignore"):
                    contract(self._plan, self._values, self.semiring, steps)
                self._stretch[i] = [self._values[c, 0].copy() for c in self.forks[i].operands]
        return self._stretch[at]


def draw(logs: Floats, rows: Ints, random: np.random.Generator) -> Ints:
    """For each of `rows`, a column drawn by that row's log weights; never one of weight 0."""
    steps = (logs.shape[1] - 1).bit_length()
    bounds = np.ones((len(logs), 1 << steps))
    with np.errstate(under="ignore", invalid="ignore"):  # a row of no weight gives column 0
        sums = np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1)
        bounds[:, : logs.shape[1]] = sums / sums[:, -1:]
    chance, flat = random.random(len(rows)), bounds.ravel()
    at: Ints = rows << steps
    for step in reversed(range(steps)):  # a binary search in all rows at once
        at += (flat[(1 << step) - 1 :].take(at) <= chance).astype(np.int64) << step
    at &= (1 << steps) - 1
    return at


def cutset(graph: FactorGraph, goal: Goal, limits: Limits) -> list[int]:
    """Variables to observe, in each of their states in turn, so that a trace fits in memory."""
    size, program = graph.size, _program(graph, goal, limits)
    allowed = goal.maximise or range(graph.variables)  # Planning adds helpers that callers lack.
    graph = (program.simple.graph if program.simple else graph).copy()
    fixed: list[int] = []
    while True:
        plan, whole = program.plan, program.goal.trace
        if whole and not fixed:
            return []
        runs = 1 + (not whole) * plan.cells.sum() / plan.memory * min(plan.bytes / limits.memory, 1)
        work = (plan.operations + _OPERATIONS_A_STEP * len(plan.steps)) * runs
        work *= prod(map(size, fixed))
        if work <= limits.operations and (whole or 2 * plan.bytes <= limits.memory):
            return fixed
        more = _worth_fixing(plan, allowed, limits.memory / (2 * plan.bytes))
        if work > limits.operations or not more:
            raise limits.refusal(work, 2 * plan.bytes)
        fixed += more
        graph.observed.update(dict.fromkeys(more, 0))
        program = _program(graph, goal, limits, simplify=False)  # it stands for all their states


def _program(graph: FactorGraph, goal: Goal, limits: Limits, simplify: bool = True) -> Program:
    """A program that keeps every tensor, if memory allows. It is never sliced."""
    roomy = replace(limits, memory=inf)
    try:
        program = program_for(graph, roomy, goal._replace(trace=True), simplify)
    except TooLarge as error:
        if error.operations is None or error.memory is None:
            raise
        bound = "more than" if error.operations > HOPELESS else "about"
        raise limits.refusal(error.operations, error.memory, bound) from None
    if program.plan.bytes > limits.memory:
        return program_for(graph, roomy, goal._replace(trace=False), simplify)
    return program


def _worth_fixing(plan: Plan, allowed: Iterable[int], share: float) -> list[int]:
    """The variables that take most off the largest tensors, until that share of them is left."""
    tensors, cells = plan.tensors, plan.cells / plan.cells.max()
    holder = np.repeat(np.arange(len(cells)), np.diff(plan.first))
    free = np.isin(tensors.variables, list(allowed))
    chosen: list[int] = []
    while cells.max() > share:
        saved = np.bincount(plan.pool, cells[holder] ** 2, len(free)) * free
        if not saved.any() or len(chosen) > _MOST_FIXED:
            return []
        v = int(saved.argmax())
        cells[holder[plan.pool == v]] /= tensors.sizes[v]
        free[v] = False
        chosen.append(int(tensors.variables[v]))
    return chosen


def _find_forks(plan: Plan, stage: int) -> list[Fork]:
    sizes = dict(zip(plan.tensors.variables.tolist(), plan.tensors.sizes.tolist()))
    spans = list(map(slice, plan.places.tolist(), (plan.places + plan.cells).tolist()))
    forks = []
    for step, (out, left, right, at) in enumerate(plan.pairs.reshape(-1, 4).tolist()):
        if at != stage:
            continue
        scope, a, b = plan.scope(out), *(_strides(plan.scope(t), sizes) for t in (left, right))
        if chosen := [(v, sizes[v]) for v in sorted({*a, *b}.difference(scope), reverse=True)]:
            known = [(v, sizes[v], a.get(v, 0), b.get(v, 0)) for v in scope]
            operands, ways = (spans[left], spans[right]), (_ways(a, chosen), _ways(b, chosen))
            forks.append(Fork(step, operands, known, chosen, *ways, int(plan.cells[out])))
    return forks[::-1]


def _strides(scope: list[int], sizes: dict[int, int]) -> dict[int, int]:
    strides, stride = {}, 1
    for v in reversed(scope):
        strides[v], stride = stride, stride * sizes[v]
    return strides


def _ways(strides: dict[int, int], chosen: list[tuple[int, int]]) -> Ints:
    cells: Ints = np.zeros(1, np.int64)
    for v, size in chosen:
        cells = np.add.outer(np.arange(size) * strides.get(v, 0), cells).ravel()
    return cells
