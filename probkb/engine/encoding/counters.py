"""A wide and, or, xor or count, as a tree of small adders laid along the elimination tree.

Chained in written order, a 200-term disjunction would tie distant variables together and take
exponential time. Along the tree, each clique carries just one counter more.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from probkb.engine._kernels.ordering import best_order
from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.logic.formula import Atom, Gate, bits
from probkb.model.numeric.numbers import Indicator, Numbers

_ONE_DIGIT = 32  # the most that a counter counts with a single variable
_GROUP = 6  # unrelated inputs of a long count that are added in one table


class _Digit(NamedTuple):
    """A variable, and the number that each of its states stands for."""

    variable: int
    values: tuple[int, ...] | range


class _Count(NamedTuple):
    """How many of some of a gate's inputs hold: `low`, plus the counter's base times `high`."""

    covers: int
    low: _Digit
    high: _Digit | None = None


class _Counter:
    """Counts a gate's inputs only as finely as the gate can tell apart.

    A table that adds to a count of k has k² cells, so a large count is kept as two digits.
    """

    def __init__(self, graph: FactorGraph, gate: Gate, output: int) -> None:
        """An output of more than two states is the count itself, up to its last state."""
        self.graph, self.output, self.n = graph, output, len(gate.inputs)
        accept = bits(gate.accept, self.n + 1)
        changes = np.flatnonzero(np.diff(accept)).tolist() or [0]
        self.parity = len(changes) == self.n
        # `all` is cheaper counted as how many inputs fail.
        self.failures = self.n - changes[0] < changes[-1] + 1
        self.cap = 1 if self.parity else min(self.n - changes[0], changes[-1] + 1)
        self.result = (1 - (accept[::-1] if self.failures else accept))[: self.cap + 1].tolist()
        if (size := graph.size(output)) > 2:
            self.parity = self.failures = False
            self.cap, self.result = size - 1, list(range(size))
        self.base = isqrt(self.cap // 2) if self.cap > _ONE_DIGIT else self.n + 1

    def start(self, atom: Atom) -> _Count:
        values = [(atom.states >> state & 1) ^ self.failures for state in range(atom.size)]
        return _Count(1, _Digit(atom.variable, tuple(values)))

    def group(self, counts: list[_Count]) -> _Count:
        """A few single inputs, on variables of two states that differ, added in one table."""
        total = self.graph.variable(len(counts) + 1)
        scope = (*(count.low.variable for count in counts), total)
        self.graph.multiply(scope, _tally(*(count.low.values for count in counts)))
        return _Count(len(counts), _Digit(total, range(len(counts) + 1)))

    def merge(self, a: _Count, b: _Count) -> _Count | None:
        """The two counts added, or None once every input is in and the output is set."""
        covers, base, last = a.covers + b.covers, self.base, (a.low, b.low)
        if covers >= base:
            high = self._add(a.low, b.low, lambda k: k // base)
            for other in filter(None, (a.high, b.high)):
                high = self._add(
                    high, other, lambda k: min(k, self.cap // base + 1, covers // base)
                )
            low = self._add(a.low, b.low, lambda k: k % base)
            if covers < self.n:
                return _Count(covers, low, high)
            last = low, _Digit(high.variable, tuple(base * k for k in high.values))
        elif covers < self.n:
            return _Count(covers, self._add(a.low, b.low, self._capped))
        self._add(*last, lambda k: self.result[self._capped(k)], self.output)
        return None

    def _capped(self, count: int) -> int:
        return count % 2 if self.parity else min(count, self.cap)

    def _add(self, a: _Digit, b: _Digit, state: Callable[[int], int], into: int = -1) -> _Digit:
        """A variable whose state is a function of the two digits' sum."""
        states = tuple(map(state, range(max(a.values) + max(b.values) + 1)))
        size = max(states) + 1 if into < 0 else self.graph.size(into)
        total, same = self.graph.variable(size) if into < 0 else into, a.variable == b.variable
        table = _adder(a.values, b.values, same, states, size)
        self.graph.multiply((a.variable, b.variable, total)[same:], table)
        return _Digit(total, range(size))


@lru_cache(maxsize=512)
def _adder(a: Any, b: Any, same: bool, states: tuple[int, ...], size: int) -> Numbers:
    def make() -> object:
        sums = np.add(a, b) if same else np.add.outer(a, b)
        return np.array(states)[sums][..., None] == np.arange(size)

    return Indicator(make)


@lru_cache(maxsize=512)
def _tally(*values: Any) -> Numbers:
    return Indicator(lambda: np.eye(len(values) + 1)[sum(np.ix_(*values))])


def lay_out_wide_gates(graph: FactorGraph) -> None:
    """Turn the graph's wide gates into factors, the inner ones first."""
    depth = dict.fromkeys([output for _, output in graph.wide], 0)
    parts = {scope[-1]: scope[:-1] for scope in reversed(graph.scopes) if scope}
    parts |= {output: tuple(atom[0] for atom in gate.inputs) for gate, output in graph.wide}
    levels: dict[int, int] = {}
    for v in sorted(parts):  # a gate's output is made after its inputs
        levels[v] = (v in depth) + max([levels.get(u, 0) for u in parts[v]], default=0)
    gates, graph.wide = graph.wide, []
    # A long count comes after the others of its level, so that it follows the links they make.
    turns = [(min(levels[gate[1]], 8), _Counter(graph, *gate).cap > _GROUP + 2) for gate in gates]
    for turn in sorted(set(turns)):
        _along_tree(graph, [gate for gate, at in zip(gates, turns) if at == turn])


def weigh_count(graph: FactorGraph, inputs: Sequence[Atom], weights: Numbers) -> None:
    """Multiply by the k-th weight where k of the inputs, of two states each, hold."""
    if len(inputs) == 1:
        graph.multiply((inputs[0].variable,), weights.take(bits(inputs[0].states, 2)))
        return
    changes = np.flatnonzero(weights.logs[1:] != weights.logs[:-1])
    count = graph.variable(size := max(int(changes.max(initial=0)) + 2, 3))
    _along_tree(graph, [(Gate(0, tuple(inputs)), count)])
    graph.multiply((count,), weights.take(np.arange(size)))


def _along_tree(graph: FactorGraph, gates: list[tuple[Gate, int]]) -> None:
    inputs = [(i, atom) for i, (gate, _) in enumerate(gates) for atom in gate.inputs]
    counters = [_Counter(graph, gate, output) for gate, output in gates]
    tensors = graph.pruned([atom[0] for _, atom in inputs])
    order = best_order(tensors, np.zeros(len(tensors.sizes), np.int64))
    n = len(order.variables)
    turn = np.full(len(tensors.sizes) + 1, n)  # the last entry serves those sliced away
    turn[order.variables] = np.arange(n)
    turns, starts = turn[order.cliques].tolist(), order.starts.tolist()

    carried: list[dict[int, _Count]] = [{} for _ in range(n + 1)]  # by each turn, for each gate

    def add(into: dict[int, _Count], gate: int, count: _Count) -> None:
        merged = counters[gate].merge(into.pop(gate), count) if gate in into else count
        if merged is not None:
            into[gate] = merged

    for (gate, atom), at in zip(inputs, turn[tensors.mentioned].tolist()):
        assert isinstance(atom, Atom)
        add(carried[at], gate, counters[gate].start(atom))
    alone: list[_Count] = []  # inputs of the one gate that are linked to none of its others
    group = min(_GROUP, counters[0].base - 1, counters[0].cap - 2) if len(gates) == 1 else 0
    for at in range(n):
        parent = min(turns[starts[at] : starts[at + 1]], default=n)
        if parent == n and group > 2 and carried[at] and carried[at][0].covers == 1:
            alone.append(carried[at][0])
            continue
        fewer, more = sorted([carried[at], carried[parent]], key=len)
        for gate, count in fewer.items():
            add(more, gate, count)
        carried[parent] = more
    while alone:
        some, alone = alone[:group], alone[group:]
        add(carried[n], 0, counters[0].group(some))
