"""Rows whose numbers are formulas over parents, as in `P(Infarct) = logistic(-6 + 0.05*Age)`.

Where the parents have few cases, such a CPD is a table or some densities like any other. Elsewhere
`model.lowering` works out what each question needs of it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from fractions import Fraction
from functools import partial
from typing import Self

import numpy as np

from probkb.deferred import sympy
from probkb.errors import ModelError, Place, located
from probkb.logic import tree
from probkb.logic.arithmetic import settled
from probkb.logic.questions import operation, total
from probkb.logic.sentences import joined, names_in, negation
from probkb.logic.tree import ONE, REST, TRUE, ZERO, Call, Expr, Or, Param, Row, Sentence, walk
from probkb.logic.words import number_in
from probkb.model.cpds.base import CPD, Substitution
from probkb.model.distributions.counts import Count, FiniteCount
from probkb.model.distributions.families import EVERY_FAMILY, FAMILIES, Density, family_of
from probkb.model.distributions.family import Family
from probkb.model.formulas import linear
from probkb.model.formulas.arrays import Cases
from probkb.model.formulas.conditions import (
    Condition,
    check_conditions,
    every_case,
    renamed,
    require_table,
    row_count,
)
from probkb.model.numeric.entries import probability_of
from probkb.model.numeric.numbers import (
    Exact,
    Floats,
    Ints,
    LazilyExact,
    Numbers,
    Objects,
)
from probkb.model.numeric.rows import checked_row
from probkb.model.variables.graph import Graph
from probkb.model.variables.variable import BOOLEAN, Variable

# With more cases, or more cells, a table is made only for the cases that a question leaves open.
MOST_CASES, MOST_CELLS = 1 << 16, 1 << 22
_FEW_DENSITIES = _FEW_CELLS = 256


def family_in(row: Expr) -> type[Family] | None:
    return EVERY_FAMILY[row.word.lower()] if isinstance(row, Call) else None


class FormulaCPD(CPD):
    """Each of the `rows` is a `Row` of terms, of which one may be `REST`, or a family's `Call`."""

    title = "formula"
    has_numbers = has_chosen_numbers = False

    def __init__(self, conditions: tuple[Condition, ...], rows: tuple[Expr, ...]) -> None:
        self.conditions, self.rows, self.place = conditions, rows, conditions[0].place

    # Its structure.

    @property
    def formula(self) -> FormulaCPD:
        return self

    @property
    def has_rows(self) -> bool:
        return True

    @property
    def terms(self) -> list[Expr]:
        return [term for row in self.rows for term in row.args]

    @property
    def sentences(self) -> list[Sentence]:
        return [*super().sentences, *linear.tests(*self.terms)]

    def parents_in(self, graph: Graph, v: int) -> tuple[int, ...]:
        with located(self.place):
            used = map(graph.index, names_in(*self.rows))
            return tuple(dict.fromkeys([*super().parents_in(graph, v), *used]))

    def params(self) -> set[str]:
        return {x.name for x in linear.params_of(*self.rows)}

    def free_parameters(self, graph: Graph, v: int) -> int:
        """Each number or param that is written counts as one."""
        return sum(isinstance(x, tree.Number | Param) for row in self.rows for x in walk(row))

    def may_have_zeros(self) -> bool:
        return True

    def is_explicit(self, graph: Graph, v: int) -> bool:
        count = row_count(graph, v)
        if self.is_of_densities:
            return 0 < count <= _FEW_DENSITIES
        return count <= MOST_CASES and 0 < count * graph.sizes[v] <= MOST_CELLS

    def validate(self, graph: Graph, v: int) -> None:
        """The values are checked now if the cases are few, and otherwise as they come up."""
        check_conditions(graph, v, self.conditions, self.is_compact(graph, v))
        parents = graph.parent_variables(v)
        is_finite = all(parent.points is None for parent in parents)
        if is_finite and row_count(graph, v) <= MOST_CASES and not self.params():
            for row, _, own in self.by_row(Cases.every(parents)):
                self._numbers(row, own, graph.variables[v])

    # Its numbers in some cases.

    def by_row(self, cases: Cases) -> Iterator[tuple[int, Ints, Cases]]:
        """Each row that applies in some of the cases, with their positions, and those cases."""
        stated = [own.sentence for own in self.conditions if own.sentence]
        for row, own in enumerate(self.conditions):
            if own.sentence is TRUE:
                yield row, np.arange(cases.size), cases
                continue
            holds = cases.holds(own.sentence or negation(joined(Or, stated)))
            if len(at := np.flatnonzero(holds)):
                yield row, at, cases.at(at)

    def _entries(self, row: int) -> list[Expr]:
        """With the rest written out. Beside a logistic, that keeps its digits without fractions."""
        stated = [x for x in self.rows[row].args if x is not REST and x != ZERO]
        rest: Expr = operation(ONE, "-", total(stated))
        if len(stated) == 1 and isinstance(only := stated[0], Call) and only.word == "logistic":
            rest = Call((operation(ZERO, "-", only.args[0]),), "logistic")
        return [rest if x is REST else x for x in self.rows[row].args]

    def _numbers(self, row: int, cases: Cases, variable: Variable) -> list[Floats]:
        """In each case, the family's parameters, or the logs of the row's entries, once checked."""
        with located(self.conditions[row].place):
            if family := family_in(self.rows[row]):
                edges = (0, 1) if family.is_count else ()
                numbers = [np.full(cases.size, cases.value(x, edges)) for x in self.rows[row].args]
                is_sound = family.is_sound(*numbers)
            else:
                numbers = list(map(cases.logs, self._entries(row)))
                is_sound = abs(np.exp(numbers).sum(axis=0) - 1) < 1e-9
            if not is_sound.all():
                raise self.fault(row, cases, int(is_sound.argmin()), variable)
        return numbers

    def fault(self, row: int, cases: Cases, i: int, variable: Variable) -> ModelError:
        """The error for a case in which the row's numbers are out of range."""
        family = family_in(self.rows[row])
        values = [settled(cases.exact(x, i)) for x in self._entries(row)]
        why = "its numbers must sum to 1"
        if family:
            shown = ", ".join(f"{float(x):.6g}" for x in values)
            why = f"{family.__name__}({shown}) needs {family.needs}"
        try:
            if not family:
                checked_row([probability_of(x, ()) for x in values], lambda: "it")
            elif not family.is_count:
                family_of(Density(family.__name__, tuple(values)))
        except ModelError as error:
            why = error.message.partition(": for a percentage")[0]
        what = f"the row of {tree.Name(variable.name)} is out of range {cases.where(i)}"
        return ModelError(f"{what}: {why}", self.conditions[row].place)

    def _points(self, row: int) -> list[float]:
        """What stands for each entry of a `Row`: its value beside a count, or else its position."""
        written = self.rows[row]
        assert isinstance(written, Row)
        if any(map(family_in, self.rows)):
            return [float(number_in(state) or 0) for state in written.states]
        return list(range(len(written.states)))

    def _all_points(self, variable: Variable) -> Floats:
        is_count = any(map(family_in, self.rows))
        return variable.floats if is_count else np.arange(len(variable.states), dtype=float)

    def logs(self, cases: Cases, variable: Variable, x: Floats | None = None) -> Floats:
        """The log density or probability of a value `x` in each case, as an array (cases, 1).

        Without `x`, it has a column for each of the variable's states.
        """
        points = self._all_points(variable)[None, :] if x is None else x[:, None]
        found = np.full((cases.size, points.shape[1]), -np.inf)
        for row, at, own in self.by_row(cases):
            numbers = [column[:, None] for column in self._numbers(row, own, variable)]
            here = points if x is None else points[at]
            if family := family_in(self.rows[row]):
                found[at] = family.logs(here, *numbers)
                continue
            for point, logs in zip(self._points(row), numbers):
                found[at] = np.where(here == point, logs, found[at])
        return found

    def simulate(self, cases: Cases, variable: Variable, rng: np.random.Generator) -> Floats:
        """A random value for each case. Where the states are words, it is a state's position."""
        found = np.empty(cases.size)
        for row, at, own in self.by_row(cases):
            numbers = self._numbers(row, own, variable)
            if family := family_in(self.rows[row]):
                found[at] = family.simulate(rng, *numbers)
            else:  # The largest of the logs plus Gumbel noise falls to each with its probability.
                noisy = numbers + rng.gumbel(size=(len(numbers), len(at)))
                found[at] = np.take(self._points(row), noisy.argmax(axis=0))
        return found

    def drawn_states(self, cases: Cases, variable: Variable, rng: np.random.Generator) -> Ints:
        order = (points := self._all_points(variable)).argsort()
        return order[points[order].searchsorted(self.simulate(cases, variable, rng))]

    def window(self, cases: Cases, variable: Variable, depth: float) -> tuple[float, float]:
        """For a count: two whole numbers, beyond which about exp(-depth) of any case's row lies."""
        ends: list[float] = []
        for row, _, own in self.by_row(cases):
            family = family_in(self.rows[row])
            numbers = self._numbers(row, own, variable)
            assert family is None or issubclass(family, Count)
            ends += family.window(depth, *numbers) if family else self._points(row)
        return min(ends), max(ends)

    # As a table, or as densities.

    def full_table(self, graph: Graph, v: int) -> Numbers:
        variable, parents = graph.variables[v], graph.parent_variables(v)
        if not variable.states:
            return super().full_table(graph, v)
        tables = graph.derived(_tables)
        if v not in tables:
            require_table(graph, v)
            tables[v] = self.table(Cases.every(parents), variable)
        return tables[v]

    def table(self, cases: Cases, variable: Variable) -> Numbers:
        """A row for each of the cases."""
        if self.params():
            return Exact(self.exact_rows(cases, variable))
        logs = np.minimum(self.logs(cases, variable), 0)
        table = LazilyExact(logs, partial(self.exact_rows, cases, variable))
        words = {x.word for term in self.terms for x in walk(term) if isinstance(x, Call)}
        is_rational = words.isdisjoint(["exp", "log", "sqrt", "logistic"])
        # Floats from fractions are rounded once, so that 0.3 is just that.
        return Exact(table.exact) if is_rational and table.logs.size <= _FEW_CELLS else table

    def exact_rows(self, cases: Cases, variable: Variable) -> Objects:
        points = self._all_points(variable).tolist()
        found = np.full((cases.size, len(points)), Fraction(0))
        for row, at, own in self.by_row(cases):
            family, entries = family_in(self.rows[row]), self._entries(row)
            for i, case in enumerate(at):
                numbers = [own.exact(x, i) for x in entries]
                if family and issubclass(family, FiniteCount):
                    found[case] = [family.exact_mass(int(k), *numbers) for k in points]
                else:
                    found[case, list(map(points.index, self._points(row)))] = numbers
        return found

    @property
    def is_of_densities(self) -> bool:
        """Whether each row is a density, or a count without an end."""
        return all(isinstance(x, Call) and x.word.lower() in FAMILIES for x in self.rows)

    def densities_in(
        self, cases: Cases, variable: Variable, axes: Sequence[Variable]
    ) -> tuple[tuple[Condition, ...], tuple[Density, ...]]:
        """A condition and a density for each case, where those are the combinations of the axes."""
        found: dict[int, Density] = {}
        for row, at, own in self.by_row(cases):
            if not self.params():
                self._numbers(row, own, variable)
            written = self.rows[row]
            assert isinstance(written, Call)
            for i, case in enumerate(at.tolist()):
                numbers = (settled(own.exact(x, i)) for x in written.args)
                found[case] = Density(written.word, tuple(numbers))
        return every_case(axes, self.place), tuple(found[case] for case in range(cases.size))

    # Changed copies, and its statements.

    def with_rows(self, change: Callable[[Expr], Expr]) -> Self:
        changed = copy(self)
        changed.rows = tuple(map(change, self.rows))
        return changed

    def rewritten(self, change: Callable[[Expr], Expr]) -> Self:
        return super().rewritten(change).with_rows(change)

    def renamed(self, name: Callable[[str], str]) -> CPD:
        return self.rewritten(lambda part: renamed(part, name))

    def substituted(self, values: Substitution, name: str) -> CPD:
        def filled(part: Expr) -> Expr:
            if isinstance(part, Param) and (x := values.get(sympy.Symbol(part.name))) is not None:
                return tree.Number(Fraction(x.p, x.q))
            return part.map(filled)

        return self.with_rows(filled)

    def row_headers(self, graph: Graph, v: int) -> tuple[list[str], Iterable[Sequence[str]]]:
        is_plain = self.conditions[0].sentence is TRUE
        return ([], [()]) if is_plain else super().row_headers(graph, v)

    def row_texts(self, graph: Graph, v: int) -> list[str]:
        def shown(row: Expr) -> Expr:
            is_one = isinstance(row, Row) and row.states == BOOLEAN and row.args[1] is REST
            return row.args[0] if is_one else row

        return [str(shown(row)) for row in self.rows]

    def statements_of(self, rows: Iterable[str], graph: Graph, v: int, name: str) -> list[str]:
        labels = ("" if own.sentence is TRUE else f" | {own}" for own in self.conditions)
        return [f"P({name}{x}) = {row}" for x, row in zip(labels, rows)]


class TermCPD(FormulaCPD):
    """`Bmi := Mass / Height^2`: a term over variables that have no list of states."""

    kind = "defined"

    def __init__(self, term: Expr, place: Place | None = None) -> None:
        super().__init__((Condition(TRUE, place),), (term,))

    @property
    def meaning(self) -> Expr:
        return self.rows[0]

    @property
    def has_rows(self) -> bool:
        return False

    @property
    def terms(self) -> list[Expr]:
        return [self.meaning]

    @property
    def is_of_densities(self) -> bool:
        return False

    def free_parameters(self, graph: Graph, v: int) -> int:
        return 0

    def validate(self, graph: Graph, v: int) -> None:
        """Its values are checked as they come up."""

    def statements(self, graph: Graph, v: int, name: str) -> list[str]:
        return [f"{name} := {self.meaning}"]


def _tables(_: Graph) -> dict[int, Numbers]:
    return {}
