"""`Total := Die[1] + Die[2]`: a variable whose state is the value of a term.

The term may also choose between words, as `Colour := A if Pick else B` does.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probkb.errors import Place, TooLarge, located
from probkb.logic.formula import bits
from probkb.logic.resolver import Resolver
from probkb.logic.sentences import equals
from probkb.logic.tree import TRUE, Call, Expr, If, Name, Text
from probkb.model.cpds import Definition
from probkb.model.cpds.base import FactorWriter
from probkb.model.cpds.definitions import Deterministic
from probkb.model.formulas.binding import bind
from probkb.model.formulas.comparisons import value_in
from probkb.model.formulas.conditions import MAX_CELLS, Condition
from probkb.model.formulas.terms import (
    Amount,
    Term,
    are_rational,
    as_constant,
    in_order,
    lattice,
    normal,
    results,
    values_of,
)
from probkb.model.numeric.numbers import Ints, Numbers, identity, one_hot
from probkb.model.variables.graph import Graph

_ONE_DIGIT = 64  # the widest sum that is carried in a single variable


class Computed(Deterministic):
    """A row for each value, which is certain where the term has it."""

    def __init__(self, term: Expr, values: Sequence[Amount], place: Place | None = None) -> None:
        conditions = (Condition(equals(term, as_constant(x)), place) for x in values)
        super().__init__(tuple(conditions), identity(len(values)))
        self.values = values

    @property
    def meaning(self) -> Expr:
        """Read from the conditions, so that it follows them when their variables are renamed."""
        comparison = self.conditions[0].sentence
        assert comparison
        return comparison.args[0]

    def _normal(self, graph: Graph) -> Term:
        return normal(self.meaning, graph.variable, as_words=isinstance(self.values[0], str))

    def parents_in(self, graph: Graph, v: int) -> tuple[int, ...]:
        return Definition(self.meaning, self.place).parents_in(graph, v)

    def statements(self, graph: Graph, v: int, name: str) -> list[str]:
        """A quoted word is a state only in a choice. Alone, it names a variable."""
        term = self.meaning
        return [f"{name} := {If((term, TRUE, term)) if isinstance(term, Text) else term}"]

    def resolved(self, resolver: Resolver) -> Computed:
        """Its term was resolved before its values were listed."""
        return self

    def validate(self, graph: Graph, v: int) -> None:
        with located(self.place):
            self.rows_in(graph, v, np.zeros((len(graph), 1), np.int64))
            if _may_lack_value(term := self._normal(graph)) and None in values_of(term):
                bind(self.conditions[0].sentence or self.meaning, graph)  # It finds such a case.

    def rows_in(self, graph: Graph, v: int, worlds: NDArray[np.integer]) -> Ints:
        rows = {x: row for row, x in enumerate(self.values)}
        found = value_in(self._normal(graph), graph, lambda x: bind(x, graph), worlds)
        found = np.broadcast_to(found, worlds.shape[1:])
        return np.array([rows.get(x, 0) for x in found.tolist()], np.int64)

    def write_factors(self, to: FactorWriter, graph: Graph, v: int) -> None:
        last = _Steps(to, graph).node(self._normal(graph))
        rows = {x: row for row, x in enumerate(self.values)}
        positions = [rows.get(x, 0) for x in last.values]  # The others are never reached.
        to.multiply((last.variable, v), _certain(positions, len(rows)))


def _may_lack_value(term: Term) -> bool:
    is_total = {"sum", "*", "min", "max", "abs"}.issuperset(term.operations)
    return not is_total or any(map(_may_lack_value, term.parts))


class _Node(NamedTuple):
    """A variable, and the number that each of its states stands for."""

    variable: int
    values: Sequence[Any]


def _certain(positions: Sequence[int], size: int) -> Numbers:
    if len(positions) * size > MAX_CELLS:
        raise TooLarge("the parts of a term have too many values together: use coarser numbers")
    return one_hot(positions, size)


class _Steps:
    """Works a term out two numbers at a time, with a helper variable for each result."""

    def __init__(self, to: FactorWriter, graph: Graph) -> None:
        self._to, self._graph = to, graph

    def node(self, term: Term) -> _Node:
        if isinstance(term.expr, Name):
            return _Node(self._graph.index(term.expr.variable), term.by_state)
        if not term.parts and isinstance(term.expr, Call):
            atom = self._to.literal(bind(term.expr.args[0], self._graph))
            return _Node(atom.variable, bits(atom.states, atom.size).tolist())
        if not term.parts:
            return self._result((), term.by_state)
        nodes = list(map(self.node, term.parts))
        if term.word == "sum" and len(nodes) > 2 and all(are_rational(x.values) for x in nodes):
            least, unit, span = lattice(node.values for node in nodes)
            if _ONE_DIGIT < span <= 4 * len(values_of(term)):
                return self._long_sum(nodes, least, unit, isqrt(span // 2))
        return term.folded(
            nodes, lambda a, word, b: self._pair(a, b, lambda xs, ys: results(xs, word, ys))
        )

    def _long_sum(self, nodes: list[_Node], least: Any, unit: Any, base: int) -> _Node:
        """A table that adds to a total of k has k² cells, so the total is kept as two digits."""

        def pair(a: _Node, b: _Node, operation: Callable[[int, int], Amount]) -> _Node:
            return self._pair(a, b, lambda xs, ys: [operation(x, y) for x in xs for y in ys])

        low, *rest = (_Node(v, [(x - min(values)) // unit for x in values]) for v, values in nodes)
        high = self._result((), [0])
        reach = sum(max(n.values) - min(n.values) for n in nodes) // unit // base
        for node in rest:
            carry = pair(low, node, lambda a, b: (a + b) // base)
            low = pair(low, node, lambda a, b: (a + b) % base)
            high = pair(high, carry, lambda a, b: min(a + b, reach))
        return pair(high, low, lambda a, b: least + unit * (a * base + b))

    def _pair(self, a: _Node, b: _Node, every: Callable[..., Sequence[Amount]]) -> _Node:
        """`every` gives the results of each value of one with each of the other."""
        if a.variable == b.variable:
            return _Node(a.variable, [every([x], [y])[0] for x, y in zip(a.values, b.values)])
        found = every(a.values, b.values)
        if len(a.values) == 1 or len(b.values) == 1:
            return _Node(b.variable if len(a.values) == 1 else a.variable, found)
        return self._result((a.variable, b.variable), found)

    def _result(self, scope: tuple[int, ...], found: Sequence[Amount]) -> _Node:
        states = {x: state for state, x in enumerate(in_order(found))}
        v = self._to.variable(len(states))
        self._to.multiply((*scope, v), _certain([states[x] for x in found], len(states)))
        return _Node(v, list(states))
