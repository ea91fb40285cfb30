"""Planning: from a factor graph to a contraction tree whose time and memory are known."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from probkb.engine._kernels.checkpoints import checkpointed
from probkb.engine._kernels.layout import lay_out, locate
from probkb.engine._kernels.ordering import AS_GIVEN, HOPELESS, KEEP, MAX, best_order, order_by
from probkb.engine._kernels.pruning import Order, Tensors
from probkb.engine._kernels.search import improved
from probkb.engine._kernels.slicing import slices_for
from probkb.engine._kernels.steps import DERIVATIVE, pair_up
from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.engine.limits import Limits
from probkb.errors import TooLarge
from probkb.model.numeric.numbers import Ints, identity, ones
from probkb.tuning import TAKEN, TUNING

_NONE = np.zeros(0, np.int64)
_REUSED = 64
_ADDRESSABLE = 1 << 32  # cells in a tensor: the kernels' offsets into one are 32 bits wide
MANY_STATES = 256  # past this, a variable is never copied through a table of its size squared
WIDE_ROOM = 3  # A run with wide exponents takes so many times the memory.
_A_SLICE = 50_000  # starting one takes as long as this many operations
_BESIDE = 640 << 20  # bytes left, if slices allow, for the compiler and for what is kept
_SOME_RUNS, _MANY_RUNS = 20, 500  # how often posteriors and batches are expected to run a plan
_EXACT_TIME, _EXACT_BYTES = 300, 80  # an operation on fractions, and a cell of them


class Goal(NamedTuple):
    """What is wanted of a factor graph beyond its `keep` and `marginals`."""

    exact: bool = False
    backward: int = 0  # DERIVATIVE or SHARE: the result is the total, then this for each entry
    by: tuple[int, ...] = ()  # those entries: of these own factors, or else of the network's
    maximise: tuple[int, ...] = ()  # variables maximised over, once the rest are summed out
    trace: bool = False  # every tensor stays readable after the run, so nothing can be sliced
    many: bool = False  # the plan will be run on many cases, so a better one is worth more search
    once: bool = False  # its numbers serve no other question, so its plan is not kept
    like: tuple[int, ...] = ()  # a good order for a part of the graph, from which to start


class Plan:
    """One array of `memory` cells holds the inputs, from 0, and then each step's result.

    Where that would pass the memory limit, the plan is for one combination of the states of the
    `sliced` variables, which count as observed, and is run for each.
    """

    def __init__(self, graph: FactorGraph, goal: Goal, limits: Limits) -> None:
        time, cell_bytes = (_EXACT_TIME, _EXACT_BYTES) if goal.exact else (1, 8)
        passes = 3 if graph.marginals or goal.backward else 1
        if (kept := graph.cells(graph.keep)) * cell_bytes > limits.memory:
            raise limits.refusal(min(kept, 10**300), min(kept * cell_bytes, 10**300), "more than")
        self.sliced: list[int] = []
        self.slices, worth = 1, time * passes
        stages = self._select(graph, goal)
        runs = _MANY_RUNS if goal.many else _SOME_RUNS if passes > 1 else 1
        limit = limits.operations / worth
        greedy = best_order(self.tensors, stages, worth, limit, runs=runs, brief=True)
        if goal.like:
            greedy = min(greedy, order_like(goal.like, self.tensors), key=lambda x: x.cost)
        order = improved(greedy, self.tensors, stages, worth, limit, runs)
        whole: TooLarge | None = None  # the estimate unsliced, which tells what limits would do
        snug = max(limits.memory - _BESIDE, min(limits.memory, _BESIDE))
        if goal.like:  # Such evidence is often rare enough to need a run with wide exponents.
            snug = min(snug, limits.memory / WIDE_ROOM)
        while True:
            if order.cost > min(HOPELESS, limit / self.slices):
                bound = "more than" if order.cost > HOPELESS else "about"
                operations, memory = order.cost * worth * self.slices, order.widest * cell_bytes
                raise whole or limits.refusal(min(operations, 1e300), min(memory, 1e300), bound)
            self._lay_out(order, stages, goal, limits.memory / cell_bytes)
            self.operations = self.work * time * self.slices + _A_SLICE * (self.slices - 1)
            self.bytes = (self.memory + self.inputs) * cell_bytes
            addressable = self.memory <= _ADDRESSABLE or self.cells.max() <= _ADDRESSABLE
            fits = addressable and limits.allow(self.operations, self.bytes)
            may_slice = not (goal.trace or goal.maximise)
            can_spare = may_slice and 3 * self.operations < limits.operations
            if fits and (self.bytes <= snug or not can_spare):
                break
            is_close = greedy.cost < min(2 * order.cost, limit / 2)
            if order is not greedy and is_close and not (whole or fits):
                order = greedy  # it is little dearer, and may hold less at once
                continue
            whole = whole or limits.refusal(self.operations, self.bytes)
            if self.operations > limits.operations or not may_slice:
                raise whole
            within = Limits(snug, limits.operations)
            if not (rest := self._slice(graph, goal, order, stages, within, worth)):
                if fits:
                    break
                raise whole
            order, stages = rest
        tensors, self._order = self.tensors, order.variables
        self.sources, self.outputs = locate(
            *(tensors.sizes, tensors.starts, tensors.scopes, tensors.strides, tensors.offsets),
            *(self.first, self.pool, self.places, self.cells, self._results),
        )

    @property
    def order(self) -> tuple[int, ...]:
        """The graph's variables, in the order in which they are eliminated."""
        return tuple(self.tensors.variables[self._order].tolist())

    def scope(self, tensor: int) -> list[int]:
        """A tensor's variables, outermost first, by their numbers in the graph."""
        variables: list[int] = self.tensors.variables[
            self.pool[self.first[tensor] : self.first[tensor + 1]]
        ].tolist()
        return variables

    def _select(self, graph: FactorGraph, goal: Goal) -> Ints:
        self.graph = graph = graph.copy()
        graph.observed.update(dict.fromkeys(self.sliced, 0))
        keep = [_open(graph, v, graph.keep[:i]) for i, v in enumerate(graph.keep)]
        marginals = [_open(graph, v, ()) for v in graph.marginals]
        for v in marginals:  # the derivative by a factor of ones is that variable's marginal
            graph.multiply((v,), ones(graph.size(v)))
        self.tensors = tensors = graph.pruned([*keep, *goal.maximise])
        kept = tensors.mentioned[: len(keep)].tolist()
        self._keep = np.array([v for v in kept if v >= 0], np.int64)
        return stages_of(tensors, len(keep), len(goal.maximise))

    def _lay_out(self, order: Order, stages: Ints, goal: Goal, room: float) -> None:
        tensors, wanted = self.tensors, _NONE
        inputs = len(tensors.offsets)
        if marginals := len(self.graph.marginals):
            wanted = np.zeros(inputs, np.int64)
            wanted[-marginals:] = DERIVATIVE
        elif goal.backward:
            wanted = np.zeros(inputs, np.int64)
            theirs = len(tensors.factors)
            wanted[[theirs + f for f in goal.by] or slice(1, theirs)] = goal.backward
        self.pairs, self.first, self.pool, self._results, axis = pair_up(
            tensors.sizes,
            tensors.starts,
            tensors.scopes,
            stages,
            order.variables,
            order.tree,
            self._keep,
            wanted,
        )
        reuse = 1 << 62 if goal.trace else 1 if self.sliced else _REUSED
        self._place(axis, reuse)
        self.inputs = int(self.places[inputs - 1] + self.cells[inputs - 1])
        if len(wanted) and self.memory + self.inputs > room > 2 * self.inputs:
            self.pairs, self.first, self.pool, self._results = checkpointed(
                self.pairs, self.first, self.pool, self._results, self.cells, room / 4
            )
            self._place(axis, 1)
            TAKEN["checkpointed"] += 1

    def _place(self, axis: Ints, reuse: int) -> None:
        self.steps, self.axes, self.places, self.cells, self.memory, self.work = lay_out(
            self.tensors.sizes, axis, self.pairs, self.first, self.pool, self._results, reuse
        )

    def _slice(
        self,
        graph: FactorGraph,
        goal: Goal,
        order: Order,
        stages: Ints,
        limits: Limits,
        worth: float,
    ) -> tuple[Order, Ints] | None:
        """Slice more variables, if that helps, and give the order for what is left."""
        tensors, largest = self.tensors, float(self.cells.max())
        allowed = tensors.variables < graph.variables
        asked = np.isin(tensors.variables, [*graph.keep, *graph.marginals])
        allowed &= ~asked | (tensors.sizes <= MANY_STATES)
        # The whole array shrinks about as its largest tensor does.
        cells = min(largest * limits.memory / self.bytes * 1.2, largest - 1, _ADDRESSABLE)
        cut = partial(slices_for, tensors=tensors, stages=stages, allowed=allowed, cells=cells)
        if largest * 1024 < self.memory:  # the bulk is in small tensors, which slicing leaves
            return None
        limit = limits.operations / worth
        if not self.sliced:
            greedy = best_order(tensors, stages, worth, limit, lambda order: cut(order)[0])
            order = min(greedy, order, key=lambda order: cut(order)[0])
        while not (chosen := cut(order, cells=cells)[1]):
            if (cells := cells / 2) < 1:
                return None
        searched = order.cost * worth * self.slices > TUNING.search_above
        if searched and cut(order, cells=cells)[0] < 30 * limit / self.slices:
            chosen = chosen[: len(chosen) // 3 + 1]  # the tree may then change to need fewer
        self.sliced += tensors.variables[chosen].tolist()
        self.slices = graph.cells(self.sliced)
        turns = {v: i + 1.0 for i, v in enumerate(tensors.variables[order.variables].tolist())}
        stages = self._select(graph, goal)
        bias = np.array([turns.get(v, 1e9) for v in self.tensors.variables.tolist()])
        rest = order_by(self.tensors, stages, AS_GIVEN, bias)
        if len(order.tree) and len(self.tensors.offsets) == len(tensors.offsets):  # no new copies
            rest = rest._replace(
                tree=_renumbered(order.tree, tensors.factors, self.tensors.factors)
            )
        worth, limit = worth * self.slices, limit / self.slices
        return improved(rest, self.tensors, stages, worth, limit, narrow=True), stages


def order_like(known: Sequence[int], tensors: Tensors) -> Order:
    """An order that ends as a known one does. The other variables go first, by min-fill."""
    turns = {v: len(tensors.sizes) + i for i, v in enumerate(known)}
    bias = np.array([turns.get(v, 0) for v in tensors.variables.tolist()], float)
    is_known = (bias > 0).astype(np.int64)
    greedy = order_by(tensors, is_known).variables
    first = greedy[is_known[greedy] == 0]
    bias[first] = np.arange(len(first))
    return order_by(tensors, 0 * is_known, AS_GIVEN, bias)


def _renumbered(tree: Ints, before: Ints, after: Ints) -> Ints:
    """The same tree, once the network's factors are listed in another order."""
    steps = tree.reshape(-1, 4).copy()
    number = np.arange(steps[-1, 0])
    number[before.argsort()] = after.argsort()
    steps[:, 1:3] = number[steps[:, 1:3]]
    return steps.ravel()


def _open(graph: FactorGraph, v: int, taken: Sequence[int]) -> int:
    """The variable, or a copy of it where it cannot itself be an axis of the result."""
    if v not in graph.observed and v not in taken:
        return v
    size = graph.size(v)
    copy = graph.variable(size)
    graph.multiply((v, copy), identity(size))
    return copy


def stages_of(tensors: Tensors, kept: int, maximised: int) -> Ints:
    """SUM, MAX or KEEP for each variable of the tensors.

    Their `mentioned` must start with so many kept variables, and then so many maximised ones.
    """
    stages = np.zeros(len(tensors.sizes), np.int64)
    mentioned = tensors.mentioned.tolist()  # For a small question, a loop is quicker than numpy.
    for stage, variables in (MAX, mentioned[kept : kept + maximised]), (KEEP, mentioned[:kept]):
        for v in variables:
            if v >= 0:
                stages[v] = stage
    return stages
