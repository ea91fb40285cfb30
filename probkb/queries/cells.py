"""P terms that are cells of one joint table, so that a single run gives them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from itertools import product
from math import prod
from typing import Any

from probkb.engine import Axis, Inference, Needs, Weights
from probkb.errors import TooLarge
from probkb.logic.calls import is_term
from probkb.logic.sentences import joined, negation
from probkb.logic.tree import (
    And,
    Expr,
    If,
    Is,
    Labelled,
    Name,
    Probability,
    Sentence,
    Statistic,
    node,
)
from probkb.model.cpds.computed import Computed
from probkb.model.formulas.terms import has_words, normal, values_of
from probkb.model.network import Network
from probkb.model.variables.variable import Variable
from probkb.queries.query import Query

MAX_CELLS = 1 << 14


@node
class Cell(Probability):
    table: Table = field(kw_only=True)
    position: int = field(kw_only=True)


@node
class Information(Labelled):
    """`H` or `I`, written out over the cells of one table.

    `groups` has the table's axes for the variables after the bar, and then for each side with them.
    """

    groups: tuple[tuple[int, ...], ...] = field(kw_only=True)


class Table:
    """A joint distribution whose axes are discrete variables, terms or sentences."""

    def __init__(self, network: Network, axes: Sequence[Expr]) -> None:
        network.mentioned(*axes)  # An unknown name is refused before there are helper variables.
        self._axes, self.known = axes, dict[object, Any]()
        self._runs: dict[object, tuple[Inference, Weights]] = {}
        self.terms = {
            axis: Computed(
                axis, values_of(normal(axis, network.variable, has_words([axis], network.variable)))
            )
            for axis in axes
            if is_term(axis) or isinstance(axis, If)
        }
        self._cases = [self._cases_of(network, axis) for axis in axes]
        self.shape = tuple(map(len, self._cases))
        if prod(self.shape) > MAX_CELLS:
            raise TooLarge(
                f"this is about more than {MAX_CELLS:,} combinations of states: ask it of fewer"
            )

    def _cases_of(self, network: Network, axis: Expr) -> list[Sentence]:
        if axis in self.terms:
            return [own.sentence for own in self.terms[axis].conditions if own.sentence]
        if isinstance(axis, Name):
            return [Is(axis.variable, (state,)) for state in network.variable(axis.variable).states]
        return [axis, negation(axis)]

    def cells(self, of: Statistic) -> list[Cell]:
        """A P term for each cell, under the statistic's condition. The last axis runs fastest."""
        cases = enumerate(joined(And, case) for case in product(*self._cases))
        return [Cell(case, of.given, of.do, table=self, position=i) for i, case in cases]

    def run(self, query: Query) -> tuple[Inference, Weights]:
        """Weigh all the cells at once. The same beliefs and conditions are weighed only once."""
        if (key := (query.beliefs, query.given, query.do, query.exact)) not in self._runs:
            inference, axes = self.prepared(query)
            self._runs[key] = inference, inference.joint(axes)
        return self._runs[key]

    def prepared(self, query: Query) -> tuple[Inference, list[Axis]]:
        """The engine, and the table's axes in it. Each term becomes a helper variable for this."""
        beliefs, helpers = query.after, {x: f"\0{i}" for i, x in enumerate(self.terms)}
        if helpers:
            network, cpds = beliefs.network, self.terms.values()
            states = (tuple(map(str, range(len(cpd.values)))) for cpd in cpds)
            variables = [*network.variables, *map(Variable, helpers.values(), states)]
            beliefs = replace(
                beliefs, network=Network(variables, [*network.cpds, *cpds], network.params)
            )
        sentences = [x for x in self._axes if x not in helpers and not isinstance(x, Name)]
        about = [
            *beliefs.network.mentioned(*self._axes),
            *map(beliefs.network.index, helpers.values()),
        ]
        inference = beliefs.prepare(
            *sentences, given=query.given, exact=query.exact, needs=Needs(about)
        )
        axes: list[Axis] = []
        for axis in self._axes:
            if axis in sentences:
                axes.append(inference.bind(axis))
                continue
            v = inference.network.index(axis.variable if isinstance(axis, Name) else helpers[axis])
            inference.require_decided(inference.network.parents[v] if axis in helpers else [v])
            axes.append(v)
        return inference, axes
