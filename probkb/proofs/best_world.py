"""The world in which some weighted sentences add up to most, by max-sum variable elimination.

This is the most probable world of a log-linear model. The engine multiplies, and the exponential
of a rational weight is not rational, so only a sum can confirm an optimum exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import TypeAlias

import numpy as np

from probkb.engine import Beliefs, indicator
from probkb.errors import TooLarge
from probkb.logic import formula as formulas
from probkb.logic.formula import Formula, truth_table
from probkb.model.network import Network
from probkb.model.numeric.numbers import Ints, Objects

States: TypeAlias = tuple[int, ...]  # a world: a state for each variable
_WHOLE, _MAX_CELLS = 1 << 8, 1 << 23  # cells of a sentence that is one table, and of all tables


class BestWorld:
    def __init__(self, network: Network, sentences: Sequence[Formula]) -> None:
        self._count, self._variables = len(sentences), len(network)
        inference = Beliefs(network).prepare()
        graph = inference.factors()
        tables: list[tuple[Sequence[int], Ints]] = []
        for sentence in sentences:
            sizes = {v: size for v, size in formulas.sizes(sentence).items() if size > 1}
            if prod(sizes.values()) <= _WHOLE or prod(network.sizes) <= _WHOLE**2:
                tables.append((list(sizes), truth_table(sentence, sizes)))
            else:
                tables.append(([indicator(graph, sentence)], np.array([1, 0])))
        # The gates of wide sentences follow, as tables of the cases that they rule out.
        graph = inference.over(graph).factors(with_gates=True)
        for scope, numbers in zip(graph.scopes, graph.numbers):
            tables.append((scope, 1 * (numbers.floats == 0).reshape(list(map(graph.size, scope)))))
        tables += [([v], 1 * (np.arange(graph.size(v)) != s)) for v, s in graph.observed.items()]
        self._sizes = list(map(graph.size, range(graph.variables)))
        self._scopes = [sorted(scope) for scope, _ in tables]
        self._tables = [
            table.transpose(np.argsort(scope)).astype(np.int8) for scope, table in tables
        ]
        self._steps = self._plan()

    def _plan(self) -> list[tuple[int, list[int], list[tuple[int, list[int]]]]]:
        """Smallest table first. A step is a variable, its scope, and tables with their shapes."""
        sizes, scopes, steps = self._sizes, list(self._scopes), []
        buckets: dict[int, set[int]] = {}
        for t, scope in enumerate(scopes):
            for v in scope:
                buckets.setdefault(v, set()).add(t)

        def around(v: int) -> list[int]:
            return sorted({u for t in buckets[v] for u in scopes[t]})

        cells = {v: prod(sizes[u] for u in around(v)) for v in buckets}
        work = 0
        while cells:
            v = min(cells, key=cells.__getitem__)
            if (work := work + cells.pop(v)) > _MAX_CELLS:
                raise TooLarge(
                    f"these sentences tie so many events together that the work passes "
                    f"{_MAX_CELLS:,} cells: drop some assumptions, or let one name stand for a "
                    "sentence that always appears whole"
                )
            scope, used = around(v), buckets.pop(v)
            shapes = [(t, [sizes[u] if u in scopes[t] else 1 for u in scope]) for t in sorted(used)]
            steps.append((v, scope, shapes))
            scopes.append([u for u in scope if u != v])
            for u in scopes[-1]:
                buckets[u] = buckets[u] - used | {len(scopes) - 1}
                cells[u] = prod(sizes[w] for w in around(u))
        return steps

    def __call__(self, weights: Objects) -> tuple[States, Ints]:
        """The world, and which sentences hold in it. Weights are floats or Python's integers."""
        penalty = -2 * abs(weights).sum() - 1
        every = [*weights, *[penalty] * (len(self._tables) - self._count)]
        tables = [table.astype(weights.dtype) * w for table, w in zip(self._tables, every)]
        sums = []
        for v, scope, shapes in self._steps:
            first, *rest = (tables[t].reshape(shape) for t, shape in shapes)
            sums.append(sum(rest, first))
            tables.append(sums[-1].max(axis=scope.index(v), keepdims=True))
        world = [0] * len(self._sizes)
        for (v, scope, _), table in zip(self._steps[::-1], sums[::-1]):
            world[v] = int(
                table[tuple([slice(None) if u == v else world[u] for u in scope])].argmax()
            )
        asked = zip(self._tables[: self._count], self._scopes)
        truths = [table[tuple([world[v] for v in scope])] for table, scope in asked]
        return tuple(world[: self._variables]), np.array(truths, np.int64)
