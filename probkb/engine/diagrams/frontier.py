"""Compiling gates to a decision diagram from the top down: frontier-based search, in numpy.

The choices are made one at a time. A *state* is the values of the gates that are known by then and
still needed, and all the ways of reaching one state share a node. So only the diagram itself is
built, where OxiDD would build one for every gate. That suits the gates of a cycle, which are many,
though few are needed at once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from functools import reduce
from itertools import count
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probkb.engine.diagrams.circuit import DiagramCircuit
from probkb.engine.diagrams.logic import AND, CHOICE, WEIGHT, Logic
from probkb.logic.formula import bits
from probkb.model.budget import listener
from probkb.model.numeric.numbers import Bools, Ints
from probkb.model.variables.graph import reachable

Gate = tuple[int, int, Sequence[int]]  # its node, its kind, and its inputs' literals
MakeGate = Callable[[int, Sequence[int]], int]
_XOR = 0b010
_FEW_STATES = 1024  # It is too early to tell the rate from these.
_CELLS_A_NODE = 32  # A state's values take a byte each, so they too count against the budget.


class FrontierSearch:
    """The gates `below` some roots, sorted by the level at which each becomes known."""

    def __init__(
        self, logic: Logic, roots: Sequence[int], below: Set[int], maximised: Set[int]
    ) -> None:
        self._roots, self._maximised = roots, maximised
        nodes, kinds = sorted(below - {0}), logic.kinds
        choices, ranks = [x for x in nodes if kinds[x] == CHOICE], _ranks(logic, nodes)
        choices.sort(key=lambda node: (node not in maximised, ranks[node]))
        # A time is twice a choice's position. A weight comes at the odd time after its input's.
        times = {0: -2} | {node: 2 * i for i, node in enumerate(choices)}
        gates, numbers = list[Gate](), count(len(kinds))

        def gate(kind: int, inputs: Sequence[int], node: int | None = None) -> int:
            node = next(numbers) if node is None else node
            times[node] = max([times[x >> 1] for x in inputs]) | (kind == WEIGHT)
            gates.append((node, kind, inputs))
            return 2 * node

        for node in (node for node in nodes if node not in times):
            inputs: Sequence[int] = logic.inputs[node]
            if inputs[2:]:  # Each input is taken in as soon as it is known, so that none waits.
                inputs = sorted(inputs, key=lambda x: times[x >> 1])
                inputs = (_chained if kinds[node] == AND else _counted)(inputs, gate)
            gate(kinds[node], inputs, node)
        gates += [(node, CHOICE, ()) for node in choices]
        self.variables: list[int] = []
        self._gates: list[list[Gate]] = [[]]  # The first need no choice.
        born, needed = {0: 0}, {}
        for each in sorted(gates, key=lambda x: (times[x[0]], x[1] != CHOICE)):
            if each[1] in (CHOICE, WEIGHT):
                self.variables.append(each[0])
                self._gates.append([])
            self._gates[-1].append(each)
            born[each[0]] = level = len(self.variables)
            for x in each[2]:
                needed[x >> 1] = level
        # A state in which one of these literals fails makes every root false, so it is dropped.
        self._required: list[list[int]] = [[] for _ in self._gates]
        for x in set.intersection(*(_conjuncts(logic, 2 * root) for root in roots)):
            self._required[born[x >> 1]].append(x)
        needed |= dict.fromkeys([0, *roots], len(self._gates))
        self._live: list[list[int]] = [[] for _ in self._gates]
        for node, until in needed.items():
            for level in range(born[node], until):
                self._live[level].append(node)
        self._so_far = 0, np.ones((1, 1), bool)  # a level, and its (live nodes, states)
        self._steps: list[Ints] = []  # how each level's states lead to the next one's

    def within(self, budget: int) -> DiagramCircuit | None:
        """The diagram, unless it has more nodes, or is bound to at its present rate.

        A later call, with a larger budget, goes on from where this one stops.
        """
        widths, listen = np.array(list(map(len, self._live))), listener.get()
        (done, states), steps = self._so_far, self._steps
        nodes = sum(map(len, steps[:done])) // 2
        for level in range(done, len(widths)):
            size, rows = states.shape[1], len(states) + len(self._gates[level])
            as_wide = np.count_nonzero(widths[level:] >= len(states)) if size > _FEW_STATES else 1
            if nodes + size * max(as_wide, rows // _CELLS_A_NODE) > budget:
                return None
            if listen:
                listen(1, len(widths))
            states, step = self._next(level, states)
            steps[level:], nodes = [step], nodes + size
            self._so_far = level + 1, states
        ends = ~states[list(map(self._live[-1].index, self._roots))]  # Edge 0 is true, and 1 false.
        return self._reduced(ends.astype(np.int64), steps[1:])

    def _next(self, level: int, states: Bools) -> tuple[Bools, Ints]:
        """The states after this level's choice, and the one that each old state leads to."""
        doubled = np.hstack([states, states]) if level else states
        values = dict(zip(self._live[level - 1] if level else [0], doubled))
        _evaluate(self._gates[level], values, states.shape[1])
        states = np.array([values[node] for node in self._live[level]])
        holding = [values[x >> 1] != bool(x & 1) for x in self._required[level]]
        kept = np.flatnonzero(np.all([values[0], *holding], axis=0))
        step: NDArray[Any] = np.full(states.shape[1], -1, np.int32)
        kinds, step[kept] = np.unique(_keys(states)[kept], return_inverse=True)
        first = np.empty(len(kinds), np.int64)
        first[step[kept]] = kept
        return states.take(first, axis=1), step

    def _reduced(self, edges: Ints, steps: Sequence[Ints]) -> DiagramCircuit:
        """From the bottom up, merge equal nodes, and skip each whose two edges are the same.

        `edges` has the shape (roots, states). `steps[level]` leads from each state, with the choice
        true and then false, to the next level's, or with -1 to false.
        """
        levels, pairs, made = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], 1
        dropped = np.ones((len(edges), 1), np.int64)
        for level in reversed(range(len(steps))):
            edges = np.hstack([edges, dropped]).take(steps[level], axis=1)
            high, low = np.hsplit(edges, 2)
            differs, edges = high != low, high.copy()
            own, positions = np.unique((high << 32 | low)[differs], return_inverse=True)
            edges[differs], made = 2 * (made + positions), made + len(own)
            levels.append(np.full(len(own), level))
            pairs.append(own)
        tops = dict(zip(self._roots, np.hstack([edges, dropped])[:, 0].tolist()))
        blocks: dict[int | None, list[int]] = {None: self.variables}
        every, both = np.concatenate(levels), np.concatenate(pairs)
        return DiagramCircuit(blocks, self._maximised, tops, every, both >> 32, both & 0xFFFFFFFF)


def _chained(inputs: Sequence[int], gate: MakeGate) -> list[int]:
    """Two literals whose conjunction is that of the inputs."""
    return [reduce(lambda a, b: gate(AND, (a, b)), inputs[:-1]), inputs[-1]]


def _counted(inputs: Sequence[int], gate: MakeGate) -> list[int]:
    """Literals of which as many hold as of the inputs: a binary counter's digits, with repeats."""
    digits: list[int] = []
    for taken, carry in enumerate(inputs, 1):
        for i, digit in enumerate(digits):
            digits[i], carry = gate(_XOR, (digit, carry)), gate(AND, (digit, carry))
        digits += [carry] * (taken.bit_length() > len(digits))
    return [digit for i, digit in enumerate(digits) for _ in range(1 << i)]


def _ranks(logic: Logic, nodes: Sequence[int]) -> dict[int, float]:
    """The sweep's ranks. Any other choice, such as a sensor's, follows the first that it meets."""
    ranks: dict[int, float] = dict(logic.ranks)
    for node in nodes:
        if below := [ranks[x >> 1] for x in logic.inputs[node] if x >> 1 in ranks]:
            ranks[node] = max(below)
    met = dict.fromkeys(nodes, inf)
    for node in reversed(nodes):
        rank = ranks.setdefault(node, met[node] + 0.5)
        for x in logic.inputs[node]:
            met[x >> 1] = min(met.get(x >> 1, inf), rank)
    return ranks


def _conjuncts(logic: Logic, literal: int) -> set[int]:
    """The literal, and those that it is a conjunction of, at any depth."""
    kinds, inputs = logic.kinds, logic.inputs
    return reachable([literal], lambda x: () if x & 1 or kinds[x >> 1] != AND else inputs[x >> 1])


def _evaluate(gates: Sequence[Gate], values: dict[int, Bools], size: int) -> None:
    """Add the gates' values in each of `size` states with a new choice true, and then false."""
    for node, kind, inputs in gates:
        if kind == AND:
            x, y = inputs
            a, b = values[x >> 1], values[y >> 1]
            values[node] = (~a if x & 1 else a) > b if y & 1 else (a < b if x & 1 else a & b)
        elif kind in (CHOICE, WEIGHT):
            values[node] = np.arange(2 * size) < size
            for x in inputs:  # A weight must be taken where its input holds.
                values[node] |= values[x >> 1] == bool(x & 1)
        else:
            holding = np.sum([values[x >> 1] != bool(x & 1) for x in inputs], axis=0)
            values[node] = bits(kind, len(inputs) + 1)[holding] > 0


def _keys(states: Bools) -> Ints:
    """A number for each column, which only equal columns share."""
    packed = np.zeros((-(-len(states) // 8), states.shape[1]), np.uint8)
    for bit in range(8):  # Down the columns, this is several times quicker than `np.packbits`.
        rows = states.view(np.uint8)[bit::8]
        packed[: len(rows)] += rows * np.uint8(1 << bit)
    keys, room = np.zeros(states.shape[1], np.int64), 8
    for row in packed:
        if not room:  # The keys so far give way to their ranks, which take fewer bytes.
            keys, room = np.unique(keys, return_inverse=True)[1], 5 - (len(keys) >> 24 > 0)
        keys <<= 8
        keys |= row
        room -= 1
    return keys
