"""A network as Boolean gates over weighted choices, with one model for each world.

A Boolean variable without parents is a choice. A definition is a gate, and a noisy-or is a gate
over a choice for each cause. Any other variable is spelled in bits, and each entry of its table is
a weight, which multiplies the worlds in which its one input holds.

A literal is twice a node's number, plus 1 if it is negated. A node comes after its inputs.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from itertools import product
from typing import NamedTuple

import numpy as np

from probkb.engine.encoding.cycle_orders import sweep
from probkb.engine.encoding.elimination import Solution, too_wide
from probkb.errors import TooLarge
from probkb.logic.formula import Atom, Formula, bits, sizes
from probkb.model.cpds.base import is_function
from probkb.model.cycles import Cycle, cycles_of
from probkb.model.network import Network
from probkb.model.numeric.numbers import Bools, Numbers, ones
from probkb.model.variables.graph import reachable
from probkb.tuning import TUNING

TRUE, FALSE = 0, 1
AND, CHOICE, WEIGHT = -1, -2, -3  # any other kind of node is a count: the `accept` of a Gate
_LONGEST_FRONTIER, _FEW_INPUTS = 16, 64  # A cycle that has more of both is refused untried.


class ChoiceWeight(NamedTuple):
    """A flat position in some numbers. A choice weighs this one if true, and the next if false."""

    numbers: Numbers
    at: int
    variable: int | None = None  # whose CPD it is in


class Logic:
    """The gates made so far, each once. Variables are added as questions need them.

    With `slopes`, an entry of 0 keeps its weight. With `tabulated`, a narrow noisy-or is a table.
    `asked` are the members of cycles that questions read. `ranks` orders the choices above cycles.
    """

    def __init__(self, network: Network, slopes: bool, tabulated: bool, asked: Set[int]) -> None:
        self.network, self._slopes, self.tabulated = network, slopes, tabulated
        self._asked, self._ranked = asked, set[int]()
        self.ranks: dict[int, int] = {}
        self.is_iterated = False  # Some cycle's gates go through it again and again.
        self.kinds: list[int] = [AND]
        self.inputs: list[tuple[int, ...]] = [()]
        self.entries: dict[int, ChoiceWeight] = {}  # of each choice and weight
        self.states: dict[int, list[int]] = {}  # for each variable, a literal for each state
        self.choices: dict[int, list[int]] = {}  # the nodes that spell a variable, or its causes
        self.tables: dict[int, int] = {}  # what must hold for a variable's table to be applied
        self.table_of: dict[int, int] = {}  # the same, for each of its bits
        self.noisy: set[int] = set()
        self._made: dict[Hashable, int] = {}
        self._rank = {v: i for i, v in enumerate(network.order)}

    def add(self, variables: Iterable[int]) -> list[int]:
        """These variables and their ancestors, parents first."""
        needed = sorted(self.network.ancestors(variables), key=self._rank.__getitem__)
        for v in needed:
            if v in self.network.cycles and v not in self.states:
                self._cycle(self.network.derived(cycles_of)[v])
            elif v not in self.states:
                self.states[v] = self._variable(v)
        return needed

    def literal(self, formula: Formula) -> int:
        if isinstance(formula, Atom):
            states = self.states[formula.variable]
            if formula.states.bit_count() == 1:
                return states[formula.states.bit_length() - 1]
            return self.any([x for i, x in enumerate(states) if formula.states >> i & 1])
        accept, inputs = formula.accept, [self.literal(each) for each in formula.inputs]
        every = (2 << len(inputs)) - 1
        for negated, pattern in enumerate((accept, accept ^ every)):
            if pattern == 1 << len(inputs):
                return self.all(inputs) ^ negated
            if pattern == every - 1:
                return self.any(inputs) ^ negated
            if pattern == every:
                return TRUE ^ negated
        return self.count(accept, inputs)

    def noise(self, v: int) -> list[int]:
        """A choice for each row of a variable's numbers, such as whether a cause takes effect."""
        cpd = self.network.cpds[v]
        rows = range(cpd.row_count(self.network, v))
        acts = [self._choice(ChoiceWeight(cpd.numbers, 2 * i, v), (v, i)) for i in rows]
        self.choices[v] = [x >> 1 for x in acts]
        self.noisy.add(v)
        return acts

    def count(self, accept: int, literals: Iterable[int]) -> int:
        return self._node(accept, tuple(literals))

    def all(self, literals: Iterable[int]) -> int:
        distinct = dict.fromkeys(literals)
        distinct.pop(TRUE, None)
        if FALSE in distinct:
            return FALSE
        return self._node(AND, tuple(distinct)) if len(distinct) > 1 else next(iter(distinct), TRUE)

    def any(self, literals: Iterable[int]) -> int:
        return self.all([x ^ 1 for x in literals]) ^ 1

    def weight(self, where: int, entry: ChoiceWeight, owner: Hashable) -> int:
        """A literal that multiplies by the entry where another holds, once it is required."""
        literal = self._node(WEIGHT, (where,), (owner, entry))
        self.entries[literal >> 1] = entry
        return literal

    def spelled(self, size: int, owner: Hashable) -> tuple[list[int], list[int]]:
        """Choices of weight 1 that count in binary, and a literal for each of `size` numbers."""
        digits = [
            self._choice(ChoiceWeight(ones(2), 0), (owner, i))
            for i in range((size - 1).bit_length())
        ]
        states = [self.all([x ^ (s >> i & 1) for i, x in enumerate(digits)]) for s in range(size)]
        return [x >> 1 for x in digits], states

    def decoded(
        self, chosen: Mapping[int, Bools], states: Mapping[int, list[int]], n: int
    ) -> dict[int, np.typing.NDArray[np.intp]]:
        """Each variable's state in n assignments to the choices that it depends on."""
        values = {TRUE: np.ones(n, bool), **chosen}
        for node in sorted(self.below(x for each in states.values() for x in each) - set(values)):
            inputs, kind = (
                [values[x >> 1] ^ bool(x & 1) for x in self.inputs[node]],
                self.kinds[node],
            )
            count = np.sum(inputs, axis=0)
            values[node] = (
                count == len(inputs) if kind == AND else bits(kind, len(inputs) + 1)[count] > 0
            )
        return {
            v: np.argmax([values[x >> 1] ^ bool(x & 1) for x in each], axis=0)
            for v, each in states.items()
        }

    def below(self, literals: Iterable[int]) -> set[int]:
        """The nodes of these literals, and all the nodes that those depend on."""
        return reachable(
            (x >> 1 for x in literals), lambda node: [x >> 1 for x in self.inputs[node]]
        )

    def _node(self, kind: int, inputs: tuple[int, ...], name: Hashable = None) -> int:
        if (literal := self._made.get(key := (kind, inputs, name))) is None:
            literal = 2 * len(self.kinds)
            self.kinds[literal >> 1 :], self.inputs[literal >> 1 :] = [kind], [inputs]
            self._made[key] = literal
        return literal

    def _choice(self, entry: ChoiceWeight, name: Hashable) -> int:
        literal = self._node(CHOICE, (), name)
        self.entries[literal >> 1] = entry
        return literal

    def _variable(self, v: int) -> list[int]:
        network = self.network
        cpd, size = network.cpds[v], network.sizes[v]
        if (holds := cpd.write_gate(self, network, v)) is None:
            if size != 2 or not cpd.has_numbers or network.parents[v] or cpd.rules[1:]:
                return self._table(v)
            holds = self._choice(ChoiceWeight(cpd.distributions(network, v), 0, v), v)
            self.choices[v] = [holds >> 1]
        return [holds, holds ^ 1]

    def _cycle(self, cycle: Cycle) -> None:
        """Solve it in a sweep. Members that are asked about come last if few, or are guessed."""
        asked = {i for i, v in enumerate(cycle.members) if v in self._asked}
        are_guessed = len(asked) > TUNING.last_members
        first, swept, frontier = sweep(cycle, asked, [] if are_guessed else sorted(asked))
        if frontier > _LONGEST_FRONTIER and len(cycle.inputs) > _FEW_INPUTS:
            raise too_wide(cycle)
        # Cycles over the same links, as for two sources, must come to them in the same order.
        if self.ranks and None not in (ranks := list(map(self._last_rank, cycle.members))):
            swept.sort(key=lambda i: (i in asked and not are_guessed, ranks[i]))
        solution = Solution(cycle, first, swept, are_guessed)
        self.is_iterated |= solution.is_iterated
        noise = {v: self.noise(v) for v in {v: None for v, _ in cycle.noise_rows.values()}}
        acts = {Atom(x, 0b01, 2): noise[v][row] for x, (v, row) in cycle.noise_rows.items()}
        wires = [TRUE, FALSE, *(acts[x] if x in acts else self.literal(x) for x in cycle.inputs)]
        for v, output in zip(cycle.members, solution.outputs):
            is_guess = output == len(wires)
            wires.append(self._choice(ChoiceWeight(ones(2), 0), v) if is_guess else FALSE)
            if is_guess:
                self.choices.setdefault(v, []).append(wires[-1] >> 1)
        for a, b, c in solution.gates:
            wires.append(self.any([wires[a], self.all([wires[b], wires[c]])]))
        for v, output in zip(cycle.members, solution.outputs):
            self.states[v] = [wires[output], wires[output] ^ 1]
        checks = [self.any([wires[a] ^ 1, wires[b]]) for a, b in solution.checks]
        self.tables[cycle.members[0]] = self.all(checks)
        formulas = {wire: x for wire, x in enumerate(cycle.inputs, 2) if x not in acts}
        for wire in solution.in_order():
            self._rank_next(wires[wire], sizes(formulas[wire]) if wire in formulas else ())

    def _last_rank(self, v: int) -> int | None:
        """The latest rank that a choice among the variable's parents has so far."""
        nodes = (self.states[u][0] >> 1 for u in self.network.parents[v] if u in self.states)
        return max([self.ranks[node] for node in nodes if node in self.ranks], default=None)

    def _rank_next(self, literal: int, variables: Iterable[int]) -> None:
        """Give the next ranks to the choices that a literal over these variables depends on."""
        ranked, parents = self._ranked, self.network.parents
        ranked |= (new := reachable(set(variables) - ranked, lambda v: set(parents[v]) - ranked))
        nodes = [
            x for v in sorted(new, key=self._rank.__getitem__) for x in self.choices.get(v, ())
        ]
        for node in nodes + [literal >> 1] * (self.kinds[literal >> 1] == CHOICE):
            self.ranks.setdefault(node, len(self.ranks))

    def _table(self, v: int) -> list[int]:
        network = self.network
        cpd, size = network.cpds[v], network.sizes[v]
        rows: Sequence[int] = ()
        if v not in network.decisions:  # Each option of a decision weighs 1.
            if cpd.rules:
                rows = list(map(self.literal, cpd.formulas(network)))
            elif cpd.is_compact(network, v):
                rows = list(map(self.all, product(*(self.states[u] for u in network.parents[v]))))
            else:
                raise TooLarge(f"the table of {network.quoted(v)} is too wide for a diagram")
            numbers = cpd.distributions(network, v)
            plain = not (self._slopes or numbers.symbolic)
            possible = numbers.floats.reshape(-1, size) > 0 if plain else np.ones((len(rows), size))
            if plain and is_function(numbers, size):
                return [self.any([rows[r] for r in np.flatnonzero(x)]) for x in possible.T]
        digits, states = self.spelled(size, v)
        parts = [self.any(states)] if size < 1 << len(digits) else []
        for at, where in enumerate(map(self.all, product(rows, states))):
            entry = ChoiceWeight(numbers, at, v if cpd.has_numbers else None)
            parts.append(self.weight(where, entry, v) if possible.flat[at] else where ^ 1)
        self.choices[v], self.tables[v] = digits, self.all(parts)
        self.table_of.update(dict.fromkeys(digits, self.tables[v]))
        return states
