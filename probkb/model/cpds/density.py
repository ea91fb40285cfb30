"""Continuous variables and counts without an end: a distribution for each condition."""

from __future__ import annotations

from probkb.deferred import sympy
from probkb.errors import located
from probkb.logic.arithmetic import settled, tidy
from probkb.logic.tree import Call
from probkb.model.cpds.base import CPD, Substitution
from probkb.model.cpds.formula import FormulaCPD
from probkb.model.distributions.distribution import Univariate
from probkb.model.distributions.families import Density, family_of
from probkb.model.formulas.conditions import Condition, check_conditions
from probkb.model.numeric.entries import as_tree
from probkb.model.numeric.numbers import exact_text
from probkb.model.variables.graph import Graph


class DensityCPD(CPD):
    """Each question cuts the variable into intervals, which makes it a `RuleCPD`."""

    has_numbers = has_chosen_numbers = False

    def __init__(self, conditions: tuple[Condition, ...], densities: tuple[Density, ...]) -> None:
        self.conditions, self.densities, self.place = conditions, densities, conditions[0].place

    @property
    def rules(self) -> tuple[Condition, ...]:
        return self.conditions

    @property
    def formula(self) -> FormulaCPD:
        rows = (Call(tuple(map(as_tree, d.parameters)), d.family) for d in self.densities)
        return FormulaCPD(self.conditions, tuple(rows))

    def validate(self, graph: Graph, v: int) -> None:
        check_conditions(graph, v, self.conditions, self.is_compact(graph, v))
        self.families()

    def families(self) -> tuple[Univariate | None, ...]:
        families = []
        for condition, density in zip(self.conditions, self.densities):
            with located(condition.place):
                families.append(family_of(density))
        return tuple(families)

    def free_parameters(self, graph: Graph, v: int) -> int:
        return sum(len(density.parameters) for density in self.densities)

    def substituted(self, values: Substitution, name: str) -> CPD:
        densities = (
            Density(
                d.family, tuple(settled(tidy(sympy.S(x).xreplace(values))) for x in d.parameters)
            )
            for d in self.densities
        )
        return DensityCPD(self.conditions, tuple(densities))

    def row_texts(self, graph: Graph, v: int) -> list[str]:
        return [f"{d.family}({', '.join(map(exact_text, d.parameters))})" for d in self.densities]
