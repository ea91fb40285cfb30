"""The twin network (Balke and Pearl): the actual world, and a copy of all that `had` may change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from probkb.engine import Inference
from probkb.errors import ModelError
from probkb.logic.sentences import joined
from probkb.logic.tree import FALSE, TRUE, Is, Name, Or, Sentence, Xor
from probkb.logic.words import quote
from probkb.model.continuous.discretised import Discretised
from probkb.model.cpds import CPD, Definition, RuleCPD, TabularCPD
from probkb.model.cpds.base import is_function
from probkb.model.formulas.binding import bind
from probkb.model.formulas.conditions import renamed, row_count
from probkb.model.intervention import intervene
from probkb.model.network import Network
from probkb.model.numeric.numbers import (
    SMALLEST,
    Floats,
    Ints,
    Numbers,
    Objects,
    are_fractions,
    identity,
    mapped,
)
from probkb.model.variables.names import primed
from probkb.model.variables.variable import Variable
from probkb.queries.query import Query

_MOST_PAIRS = 1 << 14  # of a rule's case in one world with its case in the other
DEEPEST = -10_000  # the logarithm of the least float weight that is worth a fraction


def as_fractions(floats: Floats, logs: Floats) -> Objects:
    """The same numbers as fractions. One that is too small for a float comes from its logarithm.

    Bounds divide one rare number by another, so those cannot be rounded to 0. Only below `DEEPEST`
    are they, since their fractions would be too long to work with.
    """
    fractions, is_rare = mapped(Fraction, floats), floats <= SMALLEST
    fractions[is_rare] = [Fraction(Decimal(x).exp() if x > DEEPEST else 0) for x in logs[is_rare]]
    return fractions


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

    @property
    def scope(self) -> list[int]:
        return [*self.before, *self.after, self.actual, self.copy]

    def rows(self) -> Objects:
        """(rows, states) of fractions, also for a density's areas. Each row sums to just 1."""
        rows = self.numbers.exact
        if not are_fractions(rows.flat):
            rows = as_fractions(self.numbers.floats, self.numbers.logs)
        normalised: Objects = rows / rows.sum(axis=1, keepdims=True)
        return normalised


class Twin:
    """The actual variables keep their places and the evidence. `sentence` is about the copies.

    The two outcomes of each of `tables` are independent here. That is only where bounds start from.
    """

    def __init__(self, query: Query, had: Sentence) -> None:
        forced = _forced(query.network, had)
        self._actual = replace(query, do=None).prepare()
        if self._actual.is_lowered:
            raise ModelError(
                "counterfactuals are not worked out through formulas or comparisons of continuous "
                "variables or counts: ask with do, which is about the future"
            )
        self._network = network = self._actual.network
        causes = forced.mentioned(had)
        other = network.replacing(
            {v: forced.cpds[v] for v in causes}, {v: forced.variables[v] for v in causes}
        )
        bind(query.sentence, other)  # so that an error has the user's own names
        changed = other.descendants(causes) & other.ancestors(other.mentioned(query.sentence))
        facts = (each.fact.sentence for each in self._actual.all_evidence())
        seen = network.ancestors(network.mentioned(*facts))

        self.variables, self.cpds = list(network.variables), list(network.cpds)
        self.tables: list[TwinTable] = []
        self._taken = set(network.names.exact)
        self._copies: dict[int, int] = {}
        # The states that are observed or forced, for which no table needs an axis.
        self.known = {v: s for v, s in self._actual.observed.items() if v < len(network)}
        for v in filter(changed.__contains__, other.order):  # A cycle needs all its names first.
            self._copies[v] = self.add(other.variables[v], other.cpds[v])
        for v, copy in self._copies.items():
            cpd = other.cpds[v]
            _refuse_reading(other.variables[v])
            self.cpds[copy] = cpd.renamed(self._copy_of)
            if cpd.is_forced:
                self.known[self._copies[v]] = int(cpd.numbers.exact.argmax())
            elif v in seen and not (
                cpd.definition
                or self._share_noise(v)
                or is_function(cpd.distributions(other, v), other.sizes[v])
            ):
                self.tables.append(self._table(v))
        self.sentence = renamed(query.sentence, self._copy_of)

    def inference(self) -> Inference:
        """For the variables and CPDs as they are now. Soft facts keep their actual weights."""
        network = Network(self.variables, self.cpds, self._network.params)
        return self._actual.under(self._actual.all_evidence(), network)

    def add(self, variable: Variable, cpd: CPD) -> int:
        """A new variable, with primes after its name if that is taken."""
        self.variables.append(replace(variable, name=primed(variable.name, self._taken)))
        self.cpds.append(cpd)
        return len(self.cpds) - 1

    def name(self, v: int) -> str:
        return self.variables[v].name

    def size(self, v: int) -> int:
        return len(self.variables[v].states)

    def axes(self, *variables: int) -> dict[int, int]:
        """The size of each of these variables whose state is not known."""
        return {v: self.size(v) for v in variables if v not in self.known}

    def entries(self, table: TwinTable, states: Mapping[int, Ints]) -> list[Any]:
        """At these states of its axes: the table's row in each world, then its outcome in each."""
        world: dict[int, int | Ints] = {**self.known, **states}
        rows = (
            np.ravel_multi_index([world[p] for p in parents], list(map(self.size, parents)))
            for parents in (table.before, table.after)
        )
        return [*rows, world[table.actual], world[table.copy]]

    def _copy_of(self, name: str) -> str:
        """The name of a variable's copy, or its own if it has none."""
        v = self._network.index(name)
        return self.name(self._copies.get(v, v))

    def _share_noise(self, v: int) -> bool:
        """Give both worlds the variable's structural equation, if it has one, with one noise."""
        cpd = self.cpds[v]

        @cache
        def noise(row: int) -> Sentence:
            chance = TabularCPD((), cpd.numbers.take([[2 * row, 2 * row + 1]]))
            return Name(self.name(self.add(Variable(f"cause {row} of {self.name(v)}"), chance)))

        for u in v, self._copies[v]:
            if not (equation := self.cpds[u].given_noise(noise)):
                return False
            self.cpds[u] = Definition(equation)
        return True

    def _table(self, v: int) -> TwinTable:
        network, copy = self._network, self._copies[v]
        cpd, before = network.cpds[v], list(network.parents[v])
        numbers, size = cpd.distributions(network, v), network.sizes[v]
        moved = [p for p in before if p in self._copies]
        is_continuous = any(isinstance(network.variables[p], Discretised) for p in moved)
        after = [self._copies.get(p, p) for p in before]
        pairs = prod(self.axes(*before, *after).values())
        is_wide = max(pairs, row_count(network, v)) > _MOST_PAIRS
        if not (is_continuous or (is_wide and cpd.rules)):
            return TwinTable(v, copy, before, after, cpd.full_table(network, v))
        # Keep only which rule applies, or else which case, and whether any parent has changed.
        if count := len(cpd.rules):
            rule = Variable(f"rule of {self.name(v)}", tuple(map(str, range(count))))
            before, after = (
                [self.add(rule, RuleCPD(self.cpds[u].rules, identity(count)))] for u in (v, copy)
            )
        # A continuous parent can change within one of its intervals.
        differs = TRUE if is_continuous else joined(Or, list(map(self._differs, moved)))
        flag = Variable(f"change above {self.name(v)}")
        here, there = (self.add(flag, Definition(s)) for s in (FALSE, differs))
        positions = np.arange(numbers.floats.size).reshape(-1, size).repeat(2, axis=0)
        return TwinTable(v, copy, [*before, here], [*after, there], numbers.take(positions), True)

    def _differs(self, v: int) -> Sentence:
        names = self.name(v), self.name(self._copies[v])
        states = self.variables[v].states[1:]
        return joined(Or, [joined(Xor, (Is(name, (state,)) for name in names)) for state in states])


def _forced(network: Network, had: Sentence) -> Network:
    try:
        return intervene(network, had)
    except ModelError as error:
        error.message = error.message.replace("do sets", "had sets", 1)
        raise


def _refuse_reading(variable: Variable) -> None:
    """One value has probability 0, so no table limits what a mechanism does with it."""
    if isinstance(variable, Discretised) and any(low == high for low, high in variable.bounds):
        name = quote(variable.name)
        raise ModelError(
            f"{name} is continuous, and one value of it says nothing of what it would have been: "
            f"give what was seen as a range, as in 0 < {name} <= 1"
        )
