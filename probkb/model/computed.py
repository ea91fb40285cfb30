"""`Total := Die[1] + Die[2]`: a variable whose state is the value of a term."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from math import isqrt
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sympy
from numpy.typing import NDArray

from probkb.errors import ModelError, Place, TooLarge, located
from probkb.logic.atoms import variable_of
from probkb.logic.connectives import Sentence, atoms
from probkb.logic.formula import bits
from probkb.logic.terms import Compare, is_term
from probkb.logic.words import listed, number_text, quote
from probkb.model.binding import bind
from probkb.model.budget import require_memory
from probkb.model.conditions import MAX_CELLS, Condition
from probkb.model.cpds import CPD, Definition, FactorWriter, RuleCPD
from probkb.model.equations import Equations
from probkb.model.names import Names
from probkb.model.numbers import Indicator, Ints, Numbers, identity
from probkb.model.terms import (
    OPERATIONS,
    Amount,
    NormalTerm,
    lattice,
    numbers_of,
    step_of,
    value_in,
    values_of,
)
from probkb.model.variable import Variable

if TYPE_CHECKING:
    from probkb.model.network import Network

_ONE_DIGIT = 64  # the widest sum that is carried in a single variable
_BYTES_A_VALUE = 400


class Computed(RuleCPD):
    """A row for each value, which is certain where the term has it."""

    kind = "defined"
    has_chosen_numbers = False

    def __init__(
        self, term: Sentence, values: Sequence[Amount], place: Place | None = None
    ) -> None:
        conditions = (Condition(Compare("=", term, sympy.Rational(x)), place) for x in values)
        super().__init__(tuple(conditions), _Identity(len(values)))
        self.values = values

    @property
    def term(self) -> Sentence:
        """Read from the conditions, so that it follows them when their variables are renamed."""
        comparison: Sentence = self.conditions[0].sentence
        return comparison.parts[0]

    def variable(self, name: str) -> Variable:
        return Variable(name, tuple(number_text(Fraction(x)) for x in self.values))

    def parents_in(self, network: Network, v: int) -> tuple[int, ...]:
        return Definition.of(self.term, self.place).parents_in(network, v)

    def with_numbers(self, numbers: Numbers) -> CPD:
        return RuleCPD(self.conditions, numbers)

    def validate(self, network: Network, v: int) -> None:
        with located(self.place):
            self.rows_in(network, v, np.zeros((len(network), 1), np.int64))

    def rows_in(self, network: Network, v: int, worlds: NDArray[np.integer]) -> Ints:
        rows = {x: row for row, x in enumerate(self.values)}
        found = value_in(step_of(self.term), network, lambda x: bind(x, network), worlds)
        found = np.broadcast_to(found, worlds.shape[1:])
        return np.array([rows[x] for x in found.tolist()], np.int64)

    def write_factors(self, to: FactorWriter, network: Network, v: int) -> None:
        last = _Steps(to, network).node(step_of(self.term))
        rows = {x: row for row, x in enumerate(self.values)}
        positions = [rows.get(x, 0) for x in last.values]  # the others are never reached
        to.multiply((last.variable, v), _certain(positions, len(rows)))


class _Identity(Indicator):
    """Unlike `identity`, it pickles."""

    def __init__(self, size: int) -> None:
        self._size = size
        super().__init__(lambda: identity(size).floats)

    def __reduce__(self) -> tuple[object, ...]:
        return _Identity, (self._size,)


class _Node(NamedTuple):
    """A variable, and the number that each of its states stands for."""

    variable: int
    values: Sequence[Amount]


def _certain(positions: Sequence[int], size: int) -> Numbers:
    if len(positions) * size > MAX_CELLS:
        raise TooLarge("the parts of a term have too many values together: use coarser numbers")
    return Indicator(lambda: np.array(positions)[:, None] == np.arange(size))


class _Steps:
    """Works a term out two numbers at a time, with a helper variable for each result."""

    def __init__(self, to: FactorWriter, network: Network) -> None:
        self._to, self._network = to, network

    def node(self, step: NormalTerm) -> _Node:
        kind, parts = step
        if kind == "variable":
            v = self._network.index(parts[0])
            return _Node(v, numbers_of(self._network.variables[v]))
        if kind == "sentence":
            atom = self._to.literal(bind(parts[0], self._network))
            return _Node(atom.variable, bits(atom.states, atom.size).tolist())
        if kind == "number":
            return self._result((), parts)
        nodes = list(map(self.node, parts))
        if kind == "sum" and len(nodes) > 2:
            least, unit, span = lattice(node.values for node in nodes)
            if _ONE_DIGIT < span <= 4 * len(values_of(step, self._variable)):
                return self._long_sum(nodes, least, unit, isqrt(span // 2))
        return reduce(lambda a, b: self._pair(a, b, OPERATIONS[kind]), nodes)

    def _variable(self, name: str) -> Variable:
        return self._network.variables[self._network.index(name)]

    def _long_sum(self, nodes: list[_Node], least: Amount, unit: Amount, base: int) -> _Node:
        """A table that adds to a total of k has k² cells, so the total is kept as two digits."""
        low, *rest = (_Node(v, [(x - min(values)) // unit for x in values]) for v, values in nodes)
        high = self._result((), [0])
        for node in rest:
            carry = self._pair(low, node, lambda a, b: (a + b) // base)
            low = self._pair(low, node, lambda a, b: (a + b) % base)
            high = self._pair(high, carry, operator.add)
            reach = sum(max(n.values) - min(n.values) for n in nodes) // unit // base
            high = high._replace(values=[min(x, reach) for x in high.values])
        return self._pair(high, low, lambda a, b: least + unit * (a * base + b))

    def _pair(self, a: _Node, b: _Node, operation: Callable[[Amount, Amount], Amount]) -> _Node:
        if a.variable == b.variable:
            return _Node(a.variable, list(map(operation, a.values, b.values)))
        results = [operation(x, y) for x in a.values for y in b.values]
        if len(a.values) == 1 or len(b.values) == 1:
            return _Node(b.variable if len(a.values) == 1 else a.variable, results)
        return self._result((a.variable, b.variable), results)

    def _result(self, scope: tuple[int, ...], results: Sequence[Amount]) -> _Node:
        states = {x: state for state, x in enumerate(sorted(set(results)))}
        v = self._to.variable(len(states))
        self._to.multiply((*scope, v), _certain([states[x] for x in results], len(states)))
        return _Node(v, list(states))


def computed(
    definitions: Mapping[str, tuple[Sentence, Place | None]], variables: Sequence[Variable]
) -> dict[str, Computed]:
    """Those definitions that are of numbers. Until now, `variables` has them as true or false."""
    known, equations = list(variables), Equations(variables)
    names = Names([each.name for each in known])
    terms = {name: equations.oriented(term) for name, (term, _) in definitions.items()}

    def variable(name: str) -> Variable:
        if (v := names.find(name)) is None:
            raise ModelError(
                f"there is no variable {quote(name)}: {names.advice(name, 'variables')}"
            )
        return known[v]

    def uses(term: Sentence) -> list[str]:
        found = (names.find(variable_of(atom)) for atom in atoms(term))
        return [known[v].name for v in found if v is not None and known[v].name in terms]

    try:
        order = list(TopologicalSorter({x: uses(t) for x, t in terms.items()}).static_order())
    except CycleError as error:
        cycle = error.args[1]
        if not any(is_term(terms[name]) for name in cycle):
            return {}  # the network reports it
        message = f"the definitions of {listed(map(quote, cycle[1:]))} form a cycle: change one"
        raise ModelError(message, definitions[cycle[0]][1]) from None
    found, rows = {}, 0
    for name in order:
        term, place = terms[name], definitions[name][1]
        if not is_term(term):  # a bare name, which is a sentence if it can be one
            other = None if (v := names.find(term.name)) is None else known[v]
            if other is None or not other.values or other.true_state is not None:
                continue
        with located(place):
            found[name] = Computed(term, values_of(step_of(term), variable), place)
            rows += len(found[name].values)
            require_memory(
                rows * _BYTES_A_VALUE, "listing the terms' values", "use coarser numbers"
            )
        known[names.exact[name]] = found[name].variable(name)
    return found
