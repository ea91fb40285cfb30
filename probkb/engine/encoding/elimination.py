"""Solving a cycle's equations once for all worlds, which leaves gates that have no cycle.

It is Gaussian elimination. Each equation is a sum of products of members, and each product's
coefficient is a wire. For a monotone f, the least x with x = f(x) is f(false). So a member is
dropped from its own equation, which then takes its place in the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from probkb.engine.encoding.cycle_orders import least_fill
from probkb.errors import NoExactMethod, TooLarge
from probkb.logic.words import listed
from probkb.model.cycles import Cycle, Monotone, value_of
from probkb.tuning import TUNING

TRUE, FALSE = 0, 1  # The first two wires. Then come the cycle's inputs, and then the gates.
Product = frozenset[int]  # of members
_ALONE: Product = frozenset()  # the product of no members
_MOST_STEPS, _STEPS_A_PART = 200_000, 30


def too_wide(cycle: Cycle) -> NoExactMethod:
    names = listed(map(cycle.network.quoted, cycle.members), 3)
    return NoExactMethod(f"the cycle of {names} has too many links side by side")


class Solution:
    """The gate (a, b, c) is `a or (b and c)`, of earlier wires. `outputs` has each member's wire.

    The members are eliminated in this order. `starts` has the first wire that each one makes.
    `width` is the most wires that one of them writes, and so what tables must hold at once.
    """

    def __init__(self, cycle: Cycle, order: Sequence[int], closed_from: int | None = None) -> None:
        self._closed_from = closed_from
        self.cycle, self._order, self.first_gate = cycle, order, 2 + len(cycle.inputs)
        size = sum(map(_size, cycle.equations))
        most, iterating = _MOST_STEPS + _STEPS_A_PART * size, 2 * size * (len(order) + 1)
        # Where many members are needed together, the products multiply, and iterating costs less.
        with suppress(TooLarge):
            self._begin(min(most, 8 * iterating))
            self._eliminate()
            return
        self._begin(most * (iterating <= most))
        self._iterate()

    def _begin(self, steps: int) -> None:
        self.gates: dict[tuple[int, int, int], int] = {}
        self.outputs = [FALSE] * len(self.cycle.members)
        self.starts: list[int] = []
        self._steps, self.width = steps, 0
        self._inputs = [_Sum(self, {_ALONE: wire}) for wire in range(2, self.first_gate)]

    def gate(self, a: int, b: int, c: int) -> int:
        """The wire for `a or (b and c)`. Equal gates are one, so a two-way link costs half."""
        self._steps -= 1
        if self._steps < 0:
            raise too_wide(self.cycle)
        b, c = (b, c) if b < c else (c, b)
        if a in (TRUE, b, c) or FALSE in (b, c):
            return a
        if b in (TRUE, c):
            if a == FALSE or c == TRUE:
                return c
            a, b, c = min(a, c), TRUE, max(a, c)
        return self.gates.setdefault((a, b, c), self.first_gate + len(self.gates))

    def inputs_in_order(self, reduced: int) -> list[int]:
        """The inputs' positions, as the members after the first few come to need them.

        The search is depth first, longest path first, so that few wires wait at any time.
        """
        gates, depths = [(), (), *[()] * len(self._inputs), *self.gates], [0] * self.first_gate
        for gate in self.gates:
            depths.append(1 + max([depths[x] for x in gate]))
        first = self.starts[reduced] if reduced < len(self.starts) else len(gates)
        found, waiting = dict[int, None](), [*self.outputs, *reversed(range(first, len(gates)))]
        while waiting:
            if (wire := waiting.pop()) not in found:
                found[wire] = None
                waiting += sorted(gates[wire], key=depths.__getitem__)
        return [wire - 2 for wire in found if 2 <= wire < self.first_gate]

    def _eliminate(self) -> None:
        members = [_Sum(self, {frozenset([v]): TRUE}) for v in range(len(self.outputs))]
        values = members + self._inputs
        self._sums, self._users = _nothing(len(members))
        for v, equation in enumerate(self.cycle.equations):
            for product, wire in value_of(equation, values).terms.items():
                self._add(v, product, wire)
        for v in self._order[: self._closed_from]:
            self._remove(v)
        if self._closed_from is not None:
            self._sweep(self._order[self._closed_from :])
        sums = self._sums
        for v in reversed(
            self._order
        ):  # Each equation has only members that were eliminated later.
            for product, wire in sums[v].items():
                *others, last = [TRUE, *(self.outputs[u] for u in product)]
                for other in others:
                    wire = self.gate(FALSE, wire, other)
                self.outputs[v] = self.gate(self.outputs[v], wire, last)

    def _sweep(self, order: Sequence[int]) -> None:
        """Eliminate these, and keep the equations of the frontier transitively closed (Warshall).

        A term waits until one of its members goes. Then two worlds in which the same members
        lead to one another give the wires the same values, so a frontier search can merge them.
        """
        waiting, waiting_users = self._sums, self._users
        self._sums, self._users = sums, users = _nothing(len(waiting))
        frontier: set[int] = set()
        for v in order:
            linked = set[int]()
            for user in (v, *sorted(waiting_users[v])):
                for product in [each for each in waiting[user] if user == v or v in each]:
                    self._add(user, product, waiting[user].pop(product))
                    linked |= {user, *product}
            self._remove(v)
            frontier.discard(v)
            for u in sorted(linked & frontier):
                self._substitute(u, is_gone=False)
            frontier |= linked - {v}
            for u in frontier:  # Between two members that hold anyway, a link may as well be there.
                for user in users[u] if _ALONE in sums[u] else ():
                    self._add(user, frozenset([u]), sums[u][_ALONE], sums[user].get(_ALONE, FALSE))
        for v in order:
            waiting[v] = sums[v]
        self._sums = waiting

    def _add(self, v: int, product: Product, wire: int, factor: int = TRUE) -> None:
        """Add a term to the equation of v, unless it needs v itself."""
        if v not in product:
            if product not in (terms := self._sums[v]):
                for u in product:
                    self._users[u].add(v)
            terms[product] = self.gate(terms.get(product, FALSE), wire, factor)

    def _remove(self, v: int) -> None:
        self.starts.append(start := self.first_gate + len(self.gates))
        for u in _ALONE.union(*self._sums[v]):
            self._users[u].remove(v)
        self._substitute(v, is_gone=True)
        self.width = max(self.width, self.first_gate + len(self.gates) - start)

    def _substitute(self, v: int, *, is_gone: bool) -> None:
        """Put the equation of v in its place in the others, or if v stays, beside it."""
        for user in sorted(self._users[v]):
            terms = self._sums[user]
            for product in [each for each in terms if v in each]:
                factor, others = terms.pop(product) if is_gone else terms[product], product - {v}
                for more, wire in self._sums[v].items():
                    self._add(user, others | more if others else more, wire, factor)

    def _iterate(self) -> None:
        """Kleene's iteration. Each round but the last makes one more member true, at least."""
        values = [_Sum(self, {}) for _ in self.outputs] + self._inputs
        for _ in self._order:
            for v in self._order:
                self.starts.append(self.first_gate + len(self.gates))
                values[v] = value_of(self.cycle.equations[v], values)
                self.outputs[v] = values[v].terms.get(_ALONE, FALSE)
        self.width = min(len(self._inputs), 2 * len(self.outputs))


def solution_for_tables(cycle: Cycle) -> Solution | None:
    """None if its tables would surely be refused, so that no time goes on planning them."""
    with suppress(TooLarge):
        if len(order := least_fill(cycle)) == len(cycle.members):
            solution = Solution(cycle, order)
            return solution if solution.width <= TUNING.cycle_wires else None
    return None


class _Sum:
    """A sum of products of members, with the wire that each product is multiplied by."""

    def __init__(self, solution: Solution, terms: dict[Product, int]) -> None:
        self._solution, self.terms = solution, terms

    def __or__(self, other: _Sum) -> _Sum:
        terms, gate = self.terms.copy(), self._solution.gate
        for product, wire in other.terms.items():
            terms[product] = gate(terms.get(product, FALSE), TRUE, wire)
        return _Sum(self._solution, terms)

    def __and__(self, other: _Sum) -> _Sum:
        terms, gate = dict[Product, int](), self._solution.gate
        for first, b in self.terms.items():
            for second, c in other.terms.items():
                terms[first | second] = gate(terms.get(first | second, FALSE), b, c)
        return _Sum(self._solution, terms)


def _nothing(members: int) -> tuple[list[dict[Product, int]], list[set[int]]]:
    """For each member, an equation without terms, and the members whose equations use it."""
    return [{} for _ in range(members)], [set() for _ in range(members)]


def _size(expr: Monotone) -> int:
    if isinstance(expr, int):
        return 1
    is_count = expr.least < len(expr.parts)
    return sum(map(_size, expr.parts)) + len(expr.parts) * (expr.least - 1) * is_count
