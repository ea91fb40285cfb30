"""Filtering on any network: many facts are summed up in the joint table of a few variables.

Those variables separate the facts from what is told and asked next, as the last state of a Markov
chain does. A fact or question that reaches behind them is left to the whole factor graph.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from probkb.engine.encoding.encode import Axis, axis_variables, literal, require
from probkb.engine.encoding.evidence import Evidence, likelihood
from probkb.engine.encoding.factor_graph import FactorGraph, Factors
from probkb.engine.limits import Limits
from probkb.engine.running.program import weigh
from probkb.engine.weights import Weights
from probkb.errors import TooLarge
from probkb.logic.formula import Atom, Formula, atoms
from probkb.model.network import Network
from probkb.model.numeric.numbers import Logarithms
from probkb.tuning import TAKEN, TUNING

AHEAD, OPEN, BEHIND = range(3)  # a variable's factors: not yet used, in use, or summed out
_DEEPEST = -1e4  # logarithms below this have too few digits to build on


@dataclass(frozen=True)
class Filtered:
    """The state of filtering: one table for the older facts, and factors for the newer ones.

    `graph` holds that table, the facts told since, and the CPDs that lie between them. Its weights
    are right up to a constant. `status` has AHEAD, OPEN or BEHIND for each variable. `earlier` has
    the observations that are summed up in the table.
    """

    network: Network
    base: Factors
    graph: FactorGraph
    status: bytes
    earlier: Mapping[int, int]
    limits: Limits

    def plus(self, evidence: Iterable[Evidence]) -> Filtered | None:
        graph, formulas = self.graph.copy(), []
        for each in evidence:
            cases = each.cases(self.network)
            formulas += cases[:1]
            if each.weights is None:
                require(graph, cases[0])
            elif cases:
                graph.multiply(*likelihood([literal(graph, case) for case in cases], each.weights))
        return self._reaching(graph, formulas)

    def joint(self, axes: Sequence[Axis], given: Sequence[Formula]) -> Weights | None:
        """The joint table of the axes, each a variable or a formula, with a condition."""
        graph = self.graph.copy()
        for condition in given:
            require(graph, condition)
        graph.keep = axis_variables(graph, axes)
        asked = [Atom(a, 1, graph.size(a)) if isinstance(a, int) else a for a in axes]
        reached = self._reaching(graph, [*asked, *given])
        return reached.weights() if reached else None

    def weights(self) -> Weights | None:
        """The graph's weights, or None if they are too costly, too small, or all 0.

        The caller then turns to the whole factor graph, which can also tell what clashes.
        """
        try:
            weights = weigh(self.graph, self.limits)
        except TooLarge:
            return None
        TAKEN["filtered"] += 1
        return weights if weights.scales > _DEEPEST and weights.cells.any() else None

    def _reaching(self, graph: FactorGraph, formulas: Sequence[Formula]) -> Filtered | None:
        """The graph, with the CPDs added that lead from the table to the formulas' variables.

        The result is None if a formula reaches behind the table, or needs too many factors.
        """
        base, status = self.base, bytearray(self.status)
        waiting = [atom.variable for f in formulas for atom in atoms(f)]
        if len(waiting) > TUNING.filter_atoms * len(formulas):
            return None
        while waiting:
            if (state := self.earlier.get(v := waiting.pop())) is not None:
                if graph.observed.setdefault(v, state) != state:
                    return None
            elif status[v] == BEHIND or len(graph.scopes) > TUNING.filter_factors:
                return None
            elif status[v] == AHEAD:
                status[v] = OPEN
                for scope, numbers in base.owned_by(v):
                    graph.multiply(scope, numbers)
                    waiting += scope[:-1]
        return Filtered(self.network, base, graph, bytes(status), self.earlier, self.limits)

    def has_open(self, variables: Sequence[int]) -> bool:
        return all(self.status[v] != BEHIND or v in self.earlier for v in variables)

    def summed_up(self, wanted: Sequence[int], above: Sequence[int] = ()) -> Filtered | None:
        """Everything summed up in one new table, or None if that cannot be done.

        The table is over the wanted variables and those with a child ahead, as many as fit. `above`
        are variables in use that the graph's own factors do not mention.
        """
        graph, status, children = self.graph.copy(), bytearray(self.status), self.network.children
        used = {v for v in chain(above, graph.observed, *graph.scopes) if v < len(status)}
        for v in used:
            status[v] = BEHIND
        earlier = {**self.earlier, **{v: s for v, s in graph.observed.items() if v in used}}
        edge = [
            v
            for v in sorted(used, reverse=True)
            if v < len(children) and v not in earlier
            if any(status[child] == AHEAD for child in reversed(children[v]))
        ]
        for v in [*wanted, *edge[: TUNING.filter_atoms]]:
            fits = graph.cells(graph.keep) * graph.size(v) <= TUNING.filter_cells
            if fits and status[v] == BEHIND and v not in earlier:
                graph.keep, status[v] = (*graph.keep, v), OPEN
        if (weights := replace(self, graph=graph).weights()) is None:
            return None
        table = FactorGraph(self.base.emptied)
        table.multiply(graph.keep, Logarithms(weights.logs - weights.logs.max()))
        return replace(self, graph=table, status=bytes(status), earlier=earlier)


def filtered(
    network: Network, whole: FactorGraph, wanted: Sequence[int], limits: Limits
) -> Filtered | None:
    """The whole factor graph summed up, if that is cheap."""
    if whole.wide:
        return None
    base, limits = whole.base, limits.at_most(TUNING.filter_operations)
    above = [scope[-1] for scope, _ in whole.unpruned_factors()]
    return Filtered(network, base, whole, bytes(len(base.sizes)), {}, limits).summed_up(
        wanted, above
    )
