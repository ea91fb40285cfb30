"""Tables and rules: the kinds in which exactly one written row applies in each world."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from probkb.deferred import sympy
from probkb.errors import ModelError, Place, located
from probkb.logic.formula import any_of, holds, negate
from probkb.model.cpds.base import (
    CPD,
    SMALL,
    FactorWriter,
    RowOfWorld,
    RowsOfDraws,
    is_function,
)
from probkb.model.formulas.conditions import (
    Condition,
    case_of_each_row,
    check_conditions,
    holding,
    require_table,
    row_count,
    truth_column,
)
from probkb.model.numeric.numbers import ONE, Bools, Exact, Ints, Numbers, Objects, floated
from probkb.model.numeric.rows import case_text
from probkb.model.variables.graph import Graph


class _Rows(CPD):
    """Its numbers are its distributions, so they can be counted and varied as they stand."""

    _has_slopes = True

    def distributions(self, graph: Graph, v: int) -> Numbers:
        return self.numbers

    def is_logic(self, graph: Graph, v: int) -> bool:
        return is_function(self.numbers, graph.sizes[v])

    def may_have_zeros(self) -> bool:
        return not self.numbers.floats.all()

    def showing(self, graph: Graph, v: int, known: Bools) -> Bools:
        return np.asarray(known[[v, *graph.parents[v]]].all(axis=0))


@dataclass(eq=False)
class TabularCPD(_Rows):
    """A row for each case."""

    parents: tuple[str, ...]
    numbers: Numbers
    place: Place | None = None
    is_forced: bool = False
    joint: tuple[str, ...] = ()

    def parents_in(self, graph: Graph, v: int) -> tuple[int, ...]:
        try:
            parents = tuple(map(graph.names.exact.__getitem__, self.parents))
        except KeyError:
            with located(self.place):
                parents = tuple(map(graph.index, self.parents))
        if len(set(parents)) < len(parents):
            raise ModelError(f"{graph.quoted(v)} lists one of its parents twice", self.place)
        return parents

    def full_table(self, graph: Graph, v: int) -> Numbers:
        return self.numbers

    def is_compact(self, graph: Graph, v: int) -> bool:
        return True

    def row_count(self, graph: Graph, v: int) -> int:
        return row_count(graph, v)

    def renamed(self, name: Callable[[str], str]) -> CPD:
        return TabularCPD(tuple(map(name, self.parents)), self.numbers)

    def _evaluated(self, rows: Objects) -> Exact:
        for row in rows:
            if any(entry is sympy.nan for entry in row):  # A joint table gave the case no weight.
                row[:] = Fraction(1, len(row))
        return Exact(rows)

    def row_label(self, graph: Graph, v: int, row: int) -> str:
        return case_text(graph.parent_variables(v), row)

    def row_headers(self, graph: Graph, v: int) -> tuple[list[str], Iterable[Sequence[str]]]:
        return list(graph.parent_names(v)), product(*(x.states for x in graph.parent_variables(v)))


def uniform(size: int) -> TabularCPD:
    """The CPD without parents that makes this many states equally likely."""
    return TabularCPD((), Exact([[Fraction(1, size)] * size]))


class RuleCPD(_Rows):
    """A row for each condition. The conditions exclude one another and cover every case."""

    def full_table(self, graph: Graph, v: int) -> Numbers:
        require_table(graph, v)
        rows, size = case_of_each_row(graph, v, self.conditions), graph.sizes[v]
        return self.numbers.take(rows[:, None] * size + np.arange(size))

    def is_compact(self, graph: Graph, v: int) -> bool:
        return row_count(graph, v) <= max(SMALL, 16 * len(self.conditions))

    @property
    def rules(self) -> tuple[Condition, ...]:
        return self.conditions

    def rows_in(self, graph: Graph, v: int, worlds: Any) -> Ints:
        if not self.is_compact(graph, v):
            return holding(self.formulas(graph), worlds, worlds.shape[1])
        rows = case_of_each_row(graph, v, self.conditions)
        return rows.take(super().rows_in(graph, v, worlds), mode="clip")

    def validate(self, graph: Graph, v: int) -> None:
        check_conditions(graph, v, self.conditions, self.is_compact(graph, v))

    def distribution(self, graph: Graph, v: int) -> RowOfWorld:
        rules = list(zip(self.formulas(graph), self.numbers.exact))
        return lambda world: next(floated(row) for formula, row in rules if holds(formula, world))

    def write_factors(self, to: FactorWriter, graph: Graph, v: int) -> None:
        """Exactly one condition holds, so a wide CPD is a product: each row there, else 1."""
        if self.is_compact(graph, v):
            return super().write_factors(to, graph, v)
        written = zip(self.conditions, self.formulas(graph))
        literals = [None if c.sentence is None else to.literal(formula) for c, formula in written]
        stated, size = [atom for atom in literals if atom is not None], graph.sizes[v]
        for row, atom in enumerate(literals):
            if atom is None:
                some = to.literal(any_of(stated)) if len(stated) != 1 else stated[0]
                atom = to.literal(negate(some))
            entries = np.where(truth_column(atom), row * size + np.arange(size), ONE)
            to.multiply((atom.variable, v), self.numbers.take(entries))
        return None

    def log_rows(self, graph: Graph, v: int) -> RowsOfDraws:
        if self.is_compact(graph, v):
            return super().log_rows(graph, v)
        return lambda states, n: (self.numbers.logs, holding(self.formulas(graph), states, n))
