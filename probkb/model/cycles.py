"""Definitions and noisy-ors that depend on one another, as monotone Boolean equations.

Their meaning is the least solution: nothing holds only because it supports itself. One exists
because no equation negates a member of its own cycle (Knaster and Tarski).
"""

from __future__ import annotations

from collections import ChainMap, deque
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import and_, or_
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from probkb.errors import ModelError
from probkb.logic.formula import FALSE, TRUE, Atom, Formula, all_of, any_of, atoms, holds, negate
from probkb.model.network import Network
from probkb.model.numeric.numbers import Ints
from probkb.model.variables.graph import inverted, strong_components


class AtLeast(NamedTuple):
    """At `least` so many of the parts hold. An int is a position among a cycle's values."""

    least: int
    parts: tuple[Monotone, ...]


Monotone: TypeAlias = int | AtLeast


def value_of(expr: Monotone, values: Sequence[Any]) -> Any:
    """Its value in any algebra that has `|` and `&`."""
    if isinstance(expr, int):
        return values[expr]
    parts = [value_of(part, values) for part in expr.parts]
    if expr.least in (1, len(parts)):
        return reduce(or_ if expr.least == 1 else and_, parts)
    reached: list[Any] = []  # Entry j holds if more than j of the parts so far do.
    for part in parts:
        more = [part, *(each & part for each in reached[: expr.least - 1])]
        reached = [*map(or_, reached, more), *more[len(reached) :]]
    return reached[-1]


class Cycle:
    """One equation for each of the `members`. Its values are theirs, and then the `inputs`'.

    An input is a formula over variables outside the cycle, or an atom that says whether a cause of
    a noisy-or acts. Those are numbered on from the network's variables, and `noise_rows` has the
    noisy-or and the row of each. `formulas` has the equations as they were written, and `uses` the
    positions of the members in each.
    """

    tabulated = False

    def __init__(self, network: Network, members: Sequence[int]) -> None:
        self.network, self.members = network, members
        self.position = {v: i for i, v in enumerate(members)}
        self.inputs: dict[Formula, int] = {}
        self.noise_rows: dict[int, tuple[int, int]] = {}
        self.formulas: list[Formula] = []
        for v in members:
            formula = network.cpds[v].write_gate(self, network, v)
            assert formula
            self.formulas.append(formula)
        self.equations = list(map(self._monotone, self.formulas, members))
        self._merge_equivalents()
        self.uses = [sorted(self._members_in(each)) for each in self.equations]

    def _members_in(self, expr: Monotone, *, enough: bool = False) -> set[int]:
        """The members that it uses, or just those that are `enough` to make it true."""
        if isinstance(expr, int):
            return {expr} if expr < len(self.members) else set()
        parts = () if enough and expr.least > 1 else expr.parts
        return set().union(*(self._members_in(part, enough=enough) for part in parts))

    def _merge_equivalents(self) -> None:
        """Members that surely lead to one another are all equal, however wide their graph is.

        The first of each such group takes on the others' equations, and they just copy it.
        """
        groups = strong_components([[*self._members_in(x, enough=True)] for x in self.equations])
        firsts = {i: group[0] for group in groups for i in group[1:]}

        def renamed(expr: Monotone) -> Monotone:
            if isinstance(expr, int):
                return firsts.get(expr, expr)
            return AtLeast(expr.least, tuple(map(renamed, expr.parts)))

        for first, *others in groups if firsts else ():
            every = AtLeast(1, tuple([self.equations[i] for i in (first, *others)]))
            self.equations[first] = renamed(every)
            for i in others:
                self.equations[i] = first

    # A CPD writes its equation through these.

    def literal(self, formula: Formula) -> Formula:
        return formula

    def noise(self, v: int) -> list[Formula]:
        first, rows = len(self.network) + len(self.noise_rows), self.network.cpds[v].conditions
        self.noise_rows |= {first + row: (v, row) for row in range(len(rows))}
        return [Atom(first + row, 0b01, 2) for row in range(len(rows))]

    def all(self, literals: Iterable[Formula]) -> Formula:
        return all_of(list(literals))

    def any(self, literals: Iterable[Formula]) -> Formula:
        return any_of(list(literals))

    def _monotone(self, formula: Formula, v: int) -> Monotone:
        """The formula from the equation of v, with its negations moved down to the inputs."""
        if isinstance(formula, Atom):
            if formula.variable not in self.position:
                return self._input(formula)
            if formula.states == 0b01:
                return self.position[formula.variable]
            if formula.states != 0b10:
                return self._input(TRUE if formula.states else FALSE)
            raise self._negation(formula.variable, v)
        used = [x.variable for x in atoms(formula)]
        inside = [u for u in used if u in self.position]
        if not inside and self.noise_rows.keys().isdisjoint(used):
            return self._input(formula)
        accept, parts, size = formula.accept, formula.inputs, len(formula.inputs) + 1
        if accept in (0, (1 << size) - 1):
            return self._input(TRUE if accept else FALSE)
        count = size - accept.bit_count()
        if accept == (1 << size - count) - 1:  # At most so many hold, so at least the rest fail.
            parts = tuple(map(negate, parts))
        elif accept != (1 << size) - (1 << count):
            raise self._negation(inside[0], v)
        return AtLeast(count, tuple([self._monotone(part, v) for part in parts]))

    def _input(self, formula: Formula) -> int:
        return self.inputs.setdefault(formula, len(self.members) + len(self.inputs))

    def _negation(self, member: int, v: int) -> ModelError:
        network = self.network
        return network.cycle_error(
            v,
            f"{network.quoted(v)} negates {network.quoted(member)} there. In a cycle, a member "
            "that is true may only help to make others true: use and, or, any, all and atleast",
            member,
        )

    def settled(self, states: Mapping[int, Ints], n: int) -> dict[int, Ints]:
        """The members' states in n worlds, which give states to the inputs' variables.

        All start false, and each is worked out again when one that it uses has changed. A value is
        an int with a bit for each world, so a round costs very little.
        """
        inputs = (np.packbits(np.broadcast_to(holds(x, states), n)) for x in self.inputs)
        values = [0] * len(self.members) + [int.from_bytes(x.tobytes()) for x in inputs]
        users = inverted(self.uses)
        waiting, is_waiting = deque(range(len(users))), set(range(len(users)))
        while waiting:
            is_waiting.remove(i := waiting.popleft())
            if (value := value_of(self.equations[i], values)) != values[i]:
                values[i] = value
                waiting += [user for user in users[i] if user not in is_waiting]
                is_waiting.update(users[i])
        packed = (np.frombuffer(x.to_bytes((n + 7) // 8), np.uint8) for x in values)
        return {v: 1 - np.unpackbits(x, count=n) for v, x in zip(self.members, packed)}  # type: ignore[misc]

    def drawn(
        self, states: Mapping[int, Ints], n: int, random: np.random.Generator
    ) -> dict[int, Ints]:
        """n draws of the members, given those of the variables above the cycle."""
        cpds = self.network.cpds
        noise = {
            x: (random.random(n) >= cpds[v].numbers.floats[row, 0]).view(np.uint8)
            for x, (v, row) in self.noise_rows.items()
        }
        return self.settled(ChainMap(noise, states), n)  # type: ignore[arg-type]


def cycles_of(network: Network) -> dict[int, Cycle]:
    """The cycle of each variable that is in one. Use it through `network.derived`."""
    firsts = (members for v, members in network.cycles.items() if v == members[0])
    return {v: cycle for cycle in (Cycle(network, own) for own in firsts) for v in cycle.members}
