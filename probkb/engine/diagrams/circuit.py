"""A decision diagram read as an arithmetic circuit, a level at a time, in any semiring.

An edge is twice a node's number, plus 1 if it is complemented; node 0 is true. Both of a node's
edges get a value of their own, so nothing is ever subtracted. Each choice's two weights are scaled
to add up to 1, so a level that an edge skips costs nothing. A weight's level lies below all that
it depends on, so an edge either skips it or must take it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from probkb.engine.passes.ranking import Choose, best_first, ranked
from probkb.engine.semirings import Semiring
from probkb.model.budget import listener
from probkb.model.numeric.numbers import Bools, Ints, Objects

Pair = tuple[Any, Any]  # for true and for false


class DiagramCircuit:
    """`blocks` has the variables of the top diagram and of each module; together, the levels.

    `edges` leads from each root and module to its diagram. Level i has the edges in `spans[i]`,
    whose children are `high` and `low`.
    """

    def __init__(
        self,
        blocks: Mapping[int | None, list[int]],
        maximised: Set[int],
        edges: dict[int, int],
        levels: Ints,
        high: Ints,
        low: Ints,
    ) -> None:
        self.blocks, self.maximised, self.edges, self.size = blocks, maximised, edges, len(levels)
        self.variables = [node for block in blocks.values() for node in block]
        depth = len(self.variables)
        ends = 2 + 2 * np.bincount(levels, minlength=depth + 1)[::-1].cumsum()[::-1]
        self.spans = list(map(slice, ends[1:].tolist(), ends.tolist()))
        self.levels = np.append(depth, levels).astype(np.int32)  # of each node
        self.high, self.low = ((np.append(0, x)[:, None] ^ [0, 1]).ravel() for x in (high, low))

    def edge(self, literal: int) -> int:
        return self.edges[literal >> 1] ^ (literal & 1) if literal >> 1 else literal


class NodeValues:
    """The value of every edge, given the scaled weights of each choice and weight."""

    def __init__(
        self, circuit: DiagramCircuit, weights: dict[int, Pair], semiring: Semiring
    ) -> None:
        self.circuit, self.weights, self.semiring = circuit, weights, semiring
        self.values = values = semiring.zeros(len(circuit.high))
        values[0], times, listen = semiring.one, semiring.times, listener.get()
        for node, span in zip(reversed(circuit.variables), reversed(circuit.spans)):
            if listen:
                listen(span.stop - span.start, len(values))
            if node in circuit.blocks:
                weights[node] = values[circuit.edges[node]], values[circuit.edges[node] ^ 1]
            (true, false), plus = weights[node], semiring.plus
            if node in circuit.maximised:
                plus = np.maximum
            values[span] = plus(
                times(values[circuit.high[span]], true), times(values[circuit.low[span]], false)
            )

    def value(self, literal: int) -> Any:
        return self.values[self.circuit.edge(literal)]

    def derivatives(self, literal: int) -> dict[int, tuple[Any, Any, Any]]:
        """The backward pass. For each variable: d value / d weight through its high edges and
        through its low edges, and the weight of the paths that skip it.
        """
        circuit, values, semiring = self.circuit, self.values, self.semiring
        plus, times, zero = semiring.plus, semiring.times, semiring.zero
        adjoints, first = semiring.zeros(len(values)), 0
        found: dict[int, tuple[Any, Any, Any]] = {}
        for module, block in circuit.blocks.items():
            landing = semiring.zeros(len(block) + 1)  # the paths' weight, by their next level

            def pass_on(
                edges: Ints, amounts: Objects, landing: Objects = landing, first: int = first
            ) -> None:
                plus.at(adjoints, edges, amounts)
                levels = np.minimum(circuit.levels[edges >> 1] - first, len(landing) - 1)
                plus.at(landing, levels, times(amounts, values[edges]))

            if module is None:
                pass_on(np.array([circuit.edge(literal)]), np.array([semiring.one], values.dtype))
            else:
                *sides, skipped = found[module]
                pass_on(circuit.edges[module] ^ np.arange(2), plus(np.array(sides), skipped))
            for i, node in enumerate(block):
                span = circuit.spans[first + i]
                skipped, above = plus.reduce(landing[i + 1 :], initial=zero), adjoints[span]
                through = []
                for edges, weight in zip(
                    (circuit.high[span], circuit.low[span]), self.weights[node]
                ):
                    through.append(plus.reduce(times(above, values[edges]), initial=zero))
                    pass_on(edges, times(above, weight))
                found[node] = through[0], through[1], skipped
            first += len(block)
        return found

    def walk(
        self, literal: int, n: int, nodes: Set[int], choose: Callable[[Objects, Objects], Bools]
    ) -> dict[int, Bools]:
        """n assignments to `nodes`, which are choices and modules, from the top down.

        `choose` is given what each of the n would weigh with the next one true, and false.
        """
        circuit, values, times = self.circuit, self.values, self.semiring.times
        chosen: dict[int, Bools] = {}
        first = 0
        for module, block in circuit.blocks.items():
            levels, first = enumerate(block, first), first + len(block)
            if module is None:
                at = np.full(n, circuit.edge(literal))
            elif module in nodes:
                at = circuit.edges[module] ^ ~chosen[module]
            else:
                continue
            for level, node in levels:
                here, (true, false) = circuit.levels[at >> 1] == level, self.weights[node]
                high = np.where(here, circuit.high[at], at)
                if node in nodes:
                    low = np.where(here, circuit.low[at], at)
                    chosen[node] = choose(times(values[high], true), times(values[low], false))
                    at = np.where(chosen[node], high, low)
                else:  # a weight; or else no more of `nodes` follow
                    at = high
        for node in sorted(nodes - chosen.keys()):
            chosen[node] = choose(*(np.full(n, w, values.dtype) for w in self.weights[node]))
        return chosen

    def ranked(self, literal: int, nodes: Set[int]) -> Iterator[tuple[Any, dict[int, Bools]]]:
        """The assignments to the maximised `nodes`, heaviest first, each after its weight."""

        def walk(choose: Choose) -> dict[int, Bools]:
            def is_true(*sides: Objects) -> Bools:
                return np.array([choose(best_first(np.concatenate(sides))) == 0])

            return self.walk(literal, 1, nodes, is_true)

        return ranked(self.value(literal), self.semiring.zero, self.semiring, walk)
