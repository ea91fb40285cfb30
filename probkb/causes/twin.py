"""The twin network (Balke and Pearl): the actual world, and a copy of all that `had` may change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from math import prod
from typing import NamedTuple

import numpy as np

from probkb.engine import Inference
from probkb.errors import ModelError
from probkb.logic.sentences import atoms, joined, replaced
from probkb.logic.tree import (
    FALSE,
    TRUE,
    And,
    Expr,
    Is,
    Name,
    Or,
    Sentence,
    Xor,
)
from probkb.logic.words import quote
from probkb.model.binding import bind
from probkb.model.conditions import Condition, row_count
from probkb.model.cpds import CPD, Definition, RuleCPD, TabularCPD
from probkb.model.discretised import Discretised
from probkb.model.intervention import intervene
from probkb.model.network import Network
from probkb.model.numbers import Exact, Numbers, Objects, are_fractions, identity, mapped
from probkb.model.variable import BOOLEAN, Variable
from probkb.queries.query import Query

_MOST_PAIRS = 1 << 14  # of a rule's case in one world with its case in the other


class TwinTable(NamedTuple):
    """A table that counts in both worlds, and does not say how its two outcomes go together.

    `before` and `after` select a row of `numbers` in the actual world and in the other. They are
    the parents, unless `is_merged`: then a row stands for several cases of those.
    """

    actual: int
    copy: int
    before: Sequence[int]
    after: Sequence[int]
    numbers: Numbers
    is_merged: bool = False

    def rows(self) -> Objects:
        """(rows, states) of fractions, also for a density's areas. Each row sums to just 1."""
        rows = self.numbers.exact
        if not are_fractions(rows.flat):
            rows = mapped(Fraction, self.numbers.floats)
        normalised: Objects = rows / rows.sum(axis=1, keepdims=True)
        return normalised


class Twin:
    """The actual variables keep their places and the evidence. `sentence` is about the copies.

    The two outcomes of each of `tables` are independent here. That is only where bounds start from.
    """

    def __init__(self, actual: Query, had: Sentence) -> None:
        forced = _forced(actual.network, had)
        self._actual = actual.prepare()
        self._network = network = self._actual.network
        causes = forced.mentioned(had)
        other = network.replacing(
            {v: forced.cpds[v] for v in causes}, {v: forced.variables[v] for v in causes}
        )
        bind(actual.sentence, other)  # so that an error has the user's own names
        changed = other.descendants(causes) & other.ancestors(other.mentioned(actual.sentence))
        facts = (each.fact.sentence for each in self._actual.all_evidence())
        seen = network.ancestors(network.mentioned(*facts))

        self.variables, self.cpds = list(network.variables), list(network.cpds)
        self.tables: list[TwinTable] = []
        self._taken = set(network.names.exact)
        self._copies: dict[int, int] = {}
        # The states that are observed or forced, for which no table needs an axis.
        self.known = {v: s for v, s in self._actual.observed.items() if v < len(network)}
        for v in filter(changed.__contains__, other.order):
            cpd = other.cpds[v]
            _refuse_reading(other.variables[v])
            self._copies[v] = self.add(other.variables[v], self._copied(cpd))
            if cpd.is_forced:
                self.known[self._copies[v]] = int(cpd.numbers.exact.argmax())
            elif v in seen and not _is_deterministic(cpd):
                if cpd.has_exclusive_rows:
                    self.tables.append(self._table(v))
                else:
                    self._share_noise(v)
        self.sentence = self._renamed(actual.sentence)

    def inference(self) -> Inference:
        """For the variables and CPDs as they are now. Soft facts keep their actual weights."""
        network = Network(self.variables, self.cpds, self._network.params)
        return self._actual.under(self._actual.all_evidence(), network)

    def add(self, variable: Variable, cpd: CPD) -> int:
        """A new variable, with primes after its name if that is taken."""
        name = variable.name
        while name in self._taken:
            name += "'"
        self._taken.add(name)
        self.variables.append(replace(variable, name=name))
        self.cpds.append(cpd)
        return len(self.cpds) - 1

    def name(self, v: int) -> str:
        return self.variables[v].name

    def _renamed(self, sentence: Sentence) -> Sentence:
        """The same sentence about the copies, where its variables have any."""
        copies = {a: self._copies.get(self._network.index(a.variable)) for a in atoms(sentence)}
        changes: dict[Expr, Expr] = {
            atom: atom.renamed(self.name(v)) for atom, v in copies.items() if v is not None
        }
        return replaced(sentence, changes)

    def _copied(self, cpd: CPD) -> CPD:
        if isinstance(cpd, TabularCPD):
            parents = (self._copies.get(p, p) for p in map(self._network.index, cpd.parents))
            return TabularCPD(tuple(map(self.name, parents)), cpd.numbers)
        sentences = (condition.sentence for condition in cpd.conditions)
        return cpd.with_conditions(
            tuple(Condition(None if s is None else self._renamed(s)) for s in sentences)
        )

    def _share_noise(self, v: int) -> None:
        """Whether a noisy-or's cause would take effect is the same in both worlds."""
        cpd, effects = self.cpds[v], []
        for row in range(len(cpd.conditions)):
            chance = TabularCPD((), cpd.numbers.take([[2 * row, 2 * row + 1]]))
            works = self.add(Variable(f"cause {row} of {self.name(v)}"), chance)
            effects.append(Name(self.name(works)))
        for u in v, self._copies[v]:
            causes = (condition.sentence or TRUE for condition in self.cpds[u].conditions)
            self.cpds[u] = Definition.of(joined(Or, map(And, zip(causes, effects))))

    def _table(self, v: int) -> TwinTable:
        network, copy = self._network, self._copies[v]
        cpd, before = network.cpds[v], network.parents[v]
        moved = [p for p in before if p in self._copies]
        is_continuous = any(isinstance(network.variables[p], Discretised) for p in moved)
        after = [self._copies.get(p, p) for p in before]
        pairs = prod(len(self.variables[p].states) for p in {*before, *after} - self.known.keys())
        is_wide = max(pairs, row_count(network, v)) > _MOST_PAIRS
        if not (cpd.conditions and (is_continuous or is_wide)):
            return TwinTable(v, copy, before, after, cpd.full_table(network, v))
        # Keep only which rule applies, and whether any parent has changed.
        count = len(cpd.conditions)
        rule = Variable(f"rule of {self.name(v)}", tuple(map(str, range(count))))
        rules = [
            self.add(rule, RuleCPD(self.cpds[u].conditions, identity(count))) for u in (v, copy)
        ]
        # A continuous parent can change within one of its intervals.
        differs = TRUE if is_continuous else joined(Or, list(map(self._differs, moved)))
        flag = Variable(f"change above {self.name(v)}", BOOLEAN)
        flags = [self.add(flag, Definition.of(s)) for s in (FALSE, differs)]
        positions = np.arange(count * network.sizes[v]).reshape(count, -1).repeat(2, axis=0)
        here, there = zip(rules, flags)
        return TwinTable(v, copy, here, there, cpd.numbers.take(positions), True)

    def _differs(self, v: int) -> Sentence:
        names = self.name(v), self.name(self._copies[v])
        states = self.variables[v].states[1:]
        return joined(Or, [joined(Xor, (Is(name, (state,)) for name in names)) for state in states])

    def make_uniform(self, v: int) -> None:
        size = len(self.variables[v].states)
        self.cpds[v] = TabularCPD((), Exact([[Fraction(1, size)] * size]))


def _forced(network: Network, had: Sentence) -> Network:
    try:
        return intervene(network, had)
    except ModelError as error:
        error.message = error.message.replace("do sets", "had sets", 1)
        raise


def _is_deterministic(cpd: CPD) -> bool:
    return all(p == 0 or p == 1 for p in cpd.numbers.exact.flat)


def _refuse_reading(variable: Variable) -> None:
    """One value has probability 0, so no table limits what a mechanism does with it."""
    if isinstance(variable, Discretised) and any(low == high for low, high in variable.bounds):
        name = quote(variable.name)
        raise ModelError(
            f"{name} is continuous, and one value of it says nothing of what it would have been: "
            f"give what was seen as a range, as in 0 < {name} <= 1"
        )
