"""Rows that mention variables: telling them from the others, and resolving them."""

from __future__ import annotations

from collections.abc import Collection, Container
from contextlib import suppress
from fractions import Fraction
from math import prod

import numpy as np

from probkb.deferred import is_sympy
from probkb.errors import ModelError, located
from probkb.logic.functions import MAX_POWER
from probkb.logic.mentions import words_in
from probkb.logic.resolver import Resolver
from probkb.logic.sentences import atoms, names_in
from probkb.logic.tree import ONE, REST, Call, Expr, Name, Number, Param, Row
from probkb.logic.words import number_in
from probkb.model.building.rows import (
    Lines,
    checked_numbers,
    entries_of,
    in_order,
    rest_in,
    row_text,
    states_of,
)
from probkb.model.cpds.formula import MOST_CASES, FormulaCPD, family_in
from probkb.model.distributions.counts import FiniteCount
from probkb.model.distributions.families import EVERY_FAMILY, Density, family_named
from probkb.model.formulas import linear
from probkb.model.formulas.arrays import Cases
from probkb.model.formulas.conditions import Condition
from probkb.model.numeric.entries import as_tree, is_rest, require_declared
from probkb.model.variables.scope import VariableScope
from probkb.model.variables.variable import BOOLEAN, Variable


def variables_in(entry: object, declared: Container[str], params: Container[str]) -> set[str]:
    """The declared variables that a written number mentions. A param of the same name wins."""
    if not (isinstance(entry, str | Expr) or is_sympy(entry)) or is_rest(entry):
        return set()
    found = atoms(as_tree(entry))
    words = words_in(found).union(x.variable for x in found if not _is_of_params(x, params))
    return {word for word in words if word in declared and word not in params}


def _is_of_params(atom: Expr, params: Container[str]) -> bool:
    return (
        isinstance(atom, Name)
        and atom.may_be_arithmetic
        and all(x in params for x in words_in([atom]))
    )


class Formula:
    """The rows of one variable, which are resolved once their parents' states are known."""

    def __init__(self, variable: Variable, lines: Lines, params: Collection[str]) -> None:
        self._variable, self._lines, self._params = variable, lines, params

    def node(self, scope: VariableScope) -> tuple[Variable, FormulaCPD]:
        rows = []
        for condition, row in self._lines:
            with located(condition.place):
                rows.append(self._row(condition, row, scope))
        cpd = FormulaCPD(tuple(condition for condition, _ in self._lines), tuple(rows))
        if self._variable.is_count and (most := _most(cpd, scope)) <= MAX_POWER:
            return Variable(self._variable.name, tuple(map(str, range(int(most) + 1)))), cpd
        return self._variable, cpd

    def _row(self, condition: Condition, row: object, scope: VariableScope) -> Expr:
        variable = self._variable
        values = list(map(number_in, states_of(row)))
        if variable.is_count and values and all(x is not None and x == int(x) >= 0 for x in values):
            variable = Variable(variable.name, states_of(row))  # Beside a count, it has its own.
        row = in_order(variable, condition, row)
        if isinstance(row, Density):
            family = EVERY_FAMILY.get(str(row.family).lower()) or family_named(row.family)
            call = Call(tuple(self._term(x, scope) for x in entries_of(row)), family.__name__)
            family.check(list(map(linear.rational, call.args)), call)
            return Call((ONE, *call.args), "Binomial") if call.word == "Bernoulli" else call
        row = row if isinstance(row, dict) else dict(zip(BOOLEAN, (row, ...)))
        written = [row[state] for state in variable.states]
        at = rest_in(written, lambda: row_text(variable, condition))
        entries = [REST if i == at else self._term(x, scope) for i, x in enumerate(written)]
        if at is None and all(isinstance(x, Number) for x in entries):  # It may need rescaling.
            numbers = checked_numbers(variable, condition, row, ())
            assert isinstance(numbers, list)
            entries = list(map(Number, numbers))
        return Row(tuple(entries), variable.states)

    def _term(self, entry: object, scope: VariableScope) -> Expr:
        resolver = Resolver(scope)
        term = resolver.number(as_tree(entry), resolver.start)
        for name in names_in(*linear.tests(term)):
            scope.variable(name)  # It refuses a param in a condition.
        linear.require_term(term)
        for name in linear.operands(term):
            if name not in self._params and not scope.spelling(name):
                require_declared(Name(name), self._params)
            elif name not in self._params and scope.spelling(name) != name:
                raise scope.names.missing(name)

        def marked(part: Expr) -> Expr:
            return (
                Param(part.variable)
                if isinstance(part, Name) and part.variable in self._params
                else part
            )

        return linear.with_operands(term, marked)


def _most(cpd: FormulaCPD, scope: VariableScope) -> float:
    """The largest value that a count can take, or infinity if that is not known."""
    most = 0.0
    for row in cpd.rows:
        if isinstance(row, Row):
            most = max([most, *(float(number_in(x) or Fraction(0)) for x in row.states)])
            continue
        if not (family := family_in(row)) or not issubclass(family, FiniteCount):
            return np.inf
        limits = Call(row.args[family.limits], "min")
        parents = list(map(scope.variable, names_in(limits)))
        is_known = not linear.params_of(limits)
        own = np.inf
        if is_known and 0 < prod(len(parent.states) for parent in parents) <= MOST_CASES:
            with suppress(ModelError):  # It is named later, if it is in a case that the row covers.
                own = np.max(Cases.every(parents).value(limits))
        most = max(most, own)
    return most
