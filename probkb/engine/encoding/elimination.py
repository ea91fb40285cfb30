"""Solving a cycle's equations once for all worlds, which leaves gates that have no cycle.

It is Gaussian elimination. Each equation is a sum of products of members, and each product's
coefficient is a wire. For a monotone f, the least x with x = f(x) is f(false). So a member is
dropped from its own equation, which then takes its place in the others.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

from probkb.engine.encoding.cycle_orders import least_fill
from probkb.errors import NoExactMethod, TooLarge
from probkb.logic.words import listed
from probkb.model.cycles import Cycle, Monotone, value_of
from probkb.model.variables.graph import reachable
from probkb.tuning import TUNING

TRUE, FALSE = 0, 1
Product = frozenset[int]  # of members
_ALONE: Product = frozenset()
_MOST_STEPS, _STEPS_A_PART = 200_000, 30  # for any cycle, and for each part of its equations


def too_wide(cycle: Cycle) -> NoExactMethod:
    names = listed(map(cycle.network.quoted, cycle.members), 3)
    return NoExactMethod(f"the cycle of {names} has too many links side by side")


class Solution:
    """The wires are true, false, the cycle's inputs, a guess for each member, and then the gates.

    The gate (a, b, c) is `a or (b and c)`, of earlier wires. `outputs` has each member's wire.
    `width` is the most gates that eliminating one member takes, which tables must hold at once.

    The members in `first` are eliminated plainly, and the `swept` ones so as to suit a frontier
    search. If those are `guessed`, their outputs are their guesses, and in each of the `checks`,
    one wire must imply the other. Just one way of guessing passes, so members that are asked about
    need not wait in the frontier.
    """

    def __init__(
        self, cycle: Cycle, first: Sequence[int], swept: Sequence[int] = (), guessed: bool = False
    ) -> None:
        self.cycle, self.first_guess = cycle, 2 + len(cycle.inputs)
        self.first_gate = self.first_guess + len(cycle.members)
        size = sum(map(_size, cycle.equations))
        most, iterating = _MOST_STEPS + _STEPS_A_PART * size, 2 * size * (len(cycle.members) + 1)
        # Where many members are needed together, the products multiply, and iterating costs less.
        with suppress(TooLarge):
            self._begin(min(most, 16 * iterating), is_iterated=False)
            self._eliminate(first, swept, guessed)
            return
        self._begin(most * (iterating <= most), is_iterated=True)
        self._iterate([*first, *swept])

    def _begin(self, steps: int, *, is_iterated: bool) -> None:
        self.gates: dict[tuple[int, int, int], int] = {}
        self.outputs = [FALSE] * len(self.cycle.members)
        self.checks: list[tuple[int, int]] = []
        self._steps, self.width, self.is_iterated = steps, 0, is_iterated
        self._inputs = [_Sum(self, {_ALONE: wire}) for wire in range(2, self.first_guess)]
        self._needed: list[int] = []  # wires, as the sweep comes to them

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
        self._needed.append(self.gates.setdefault((a, b, c), self.first_gate + len(self.gates)))
        return self._needed[-1]

    def _all(self, wires: Iterable[int]) -> int:
        found = TRUE
        for wire in sorted(wires):
            found = self.gate(FALSE, found, wire)
        return found

    def in_order(self) -> list[int]:
        """The wires of the inputs and guesses, as the sweep comes to need them.

        The search is depth first, longest path first, so that few wires wait at any time.
        """
        gates, depths = [*[()] * self.first_gate, *self.gates], [0] * self.first_gate
        for a, b, c in self.gates:
            depths.append(1 + max(depths[a], depths[b], depths[c]))
        found, waiting = dict[int, None](), [*self.outputs, *reversed(self._needed)]
        while waiting:
            if (wire := waiting.pop()) not in found:
                found[wire] = None
                waiting += sorted(gates[wire], key=depths.__getitem__)
        return [wire for wire in found if FALSE < wire < self.first_gate]

    def _eliminate(self, first: Sequence[int], swept: Sequence[int], guessed: bool) -> None:
        self._sums, self._users = sums, users = _nothing(len(self.outputs))
        self._multiply_out()
        for v in first:
            self._remove(v)
        self._needed.clear()
        self._sums, self._users = _nothing(len(self.outputs))
        self._sweep(swept, sums, users, guessed)
        for v in reversed(swept):  # Each equation has only members that were eliminated later.
            self.outputs[v] = self.first_guess + v if guessed else self._value(self._sums[v])
        for v in reversed(first):
            self.outputs[v] = self._value(sums[v])

    def _multiply_out(self) -> None:
        """Make the sums. A term gains what each of its members cannot hold without.

        So a link counts only where both of its nodes work, and a two-way link is again one wire.
        """
        members = [_Sum(self, {frozenset([v]): TRUE}) for v in range(len(self.outputs))]
        values = members + self._inputs
        sums = [value_of(equation, values).terms for equation in self.cycle.equations]
        ands = {wire: (b, c) for (a, b, c), wire in self.gates.items() if a == FALSE}
        factors = {
            wire: {x for x in reachable([wire], lambda x: ands.get(x, ())) if x not in ands}
            for terms in sums
            for wire in terms.values()
        }
        needs = [set.intersection(*map(factors.__getitem__, own.values())) for own in sums]
        for v, terms in enumerate(sums):
            for product, wire in terms.items():
                self._add(v, product, self._all(factors[wire].union(*(needs[u] for u in product))))

    def _value(self, terms: dict[Product, int], *, known: bool = True) -> int:
        """The wire of an equation. Unless its members' outputs are `known`, they count as true."""
        found = FALSE
        for product, wire in terms.items():
            found = self.gate(found, wire, self._all(self.outputs[u] for u in product if known))
        return found

    def _sweep(
        self,
        order: Sequence[int],
        waiting: list[dict[Product, int]],
        users: list[set[int]],
        guessed: bool,
    ) -> None:
        """Eliminate these, and keep the equations of the frontier transitively closed (Warshall).

        A term is `waiting` until one of its members goes. So two worlds in which the same members
        lead to one another give the wires the same values, and a frontier search can merge them.
        """
        sums, frontier = self._sums, set[int]()
        for v in order:
            linked = set[int]()
            for user in (v, *sorted(users[v])):
                for product in [each for each in waiting[user] if user == v or v in each]:
                    wire = waiting[user].pop(product)
                    self._add(user, product, self._among(user, product, wire) if guessed else wire)
                    linked |= {user, *product}
            if guessed:  # A member that is guessed to be true needs support from those left.
                self._check(self.first_guess + v, self._value(sums[v], known=False))
            self._remove(v)
            frontier.discard(v)
            for u in sorted(linked & frontier):
                self._substitute(u, is_gone=False)
            frontier |= linked - {v}
            self._fill(frontier)

    def _fill(self, frontier: Iterable[int]) -> None:
        """A link into a member that holds anyway may as well be there. Then more worlds are alike.

        A two-way link stays one wire if that is said only where both of its ends hold.
        """
        sums = self._sums
        links = [(v, x, wire) for v in frontier if _ALONE in sums[v] for x, wire in sums[v].items()]
        holds = {
            (x, wire): sums[min(x)].get(_ALONE, FALSE)
            for v, x, wire in links
            if len(x) == 1 and sums[min(x)].get(frozenset([v])) == wire
        }
        for v, product, wire in links:
            self._add(v, product, sums[v][_ALONE], holds.get((product, wire), TRUE))

    def _among(self, v: int, product: Product, wire: int) -> int:
        """A term's wire, where all its members are guessed to be true. Then v must be, too."""
        guesses, own = [self.first_guess + u for u in product], self.first_guess + v
        self._check(self._all([*guesses, wire]), own)
        return self.gate(FALSE, wire, self._all([*guesses, own]))

    def _check(self, premise: int, conclusion: int) -> None:
        self.checks.append((premise, conclusion))
        self._needed += premise, conclusion

    def _add(self, v: int, product: Product, wire: int, factor: int = TRUE) -> None:
        """Add a term to the equation of v, unless it needs v itself."""
        if v not in product:
            if product not in (terms := self._sums[v]):
                for u in product:
                    self._users[u].add(v)
            terms[product] = self.gate(terms.get(product, FALSE), wire, factor)

    def _remove(self, v: int) -> None:
        before = len(self.gates)
        for u in _ALONE.union(*self._sums[v]):
            self._users[u].remove(v)
        self._substitute(v, is_gone=True)
        self.width = max(self.width, len(self.gates) - before)

    def _substitute(self, v: int, *, is_gone: bool) -> None:
        """Put the equation of v in its place in the others, or if v stays, beside it."""
        for user in sorted(self._users[v]):
            terms = self._sums[user]
            for product in [each for each in terms if v in each]:
                factor, others = terms.pop(product) if is_gone else terms[product], product - {v}
                for more, wire in self._sums[v].items():
                    self._add(user, others | more if others else more, wire, factor)

    def _iterate(self, order: Sequence[int]) -> None:
        """Kleene's iteration. Each round but the last makes one more member true, at least."""
        values = [_Sum(self, {}) for _ in order] + self._inputs
        for v in [*order] * len(order):
            values[v] = value_of(self.cycle.equations[v], values)
            self.outputs[v] = values[v].terms.get(_ALONE, FALSE)
        self.width = min(len(self._inputs), 2 * len(order))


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
    """About how many gates it takes to work the equation out once."""
    if isinstance(expr, int):
        return 1
    is_count = expr.least < len(expr.parts)
    return sum(map(_size, expr.parts)) + len(expr.parts) * (expr.least - 1) * is_count
