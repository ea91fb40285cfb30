"""The network that some arrows describe, as yet without numbers."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product

from probkb.data.counting.counts import ParameterLayout
from probkb.data.datasets.prepared import Columns
from probkb.errors import ModelError, TooLarge
from probkb.logic.sentences import joined
from probkb.logic.tree import And, Is
from probkb.logic.words import quote
from probkb.model.cpds import CPD, DensityCPD, TabularCPD
from probkb.model.formulas.conditions import MAX_CELLS, Condition
from probkb.model.network import Network
from probkb.model.numeric.numbers import Numbers
from probkb.model.variables.variable import Variable

_MOST_DENSITIES = 10_000  # of one variable


def with_arrows(variables: list[Variable], parents: Mapping[str, list[str]]) -> Network:
    return Network(variables, [TabularCPD(tuple(parents[v.name]), Numbers()) for v in variables])


def skeleton(columns: Columns, parents: Mapping[str, list[str]]) -> Network:
    """The network in which each variable has these parents, as yet without numbers."""
    network, cpds = with_arrows(columns.variables, parents), dict[int, CPD]()
    for v, (rows, size) in network.derived(ParameterLayout).shapes.items():
        name, own = network.quoted(v), network.parent_variables(v)
        if continuous := [quote(parent.name) for parent in own if not parent.states]:
            raise ModelError(
                f"{continuous[0]} has a density, so no arrow can lead from it to {name}: "
                "turn the arrow round, or give it bins instead"
            )
        if rows * size > MAX_CELLS or (v in columns.densities and rows > _MOST_DENSITIES):
            most = f"{MAX_CELLS:,} numbers" if size else f"{_MOST_DENSITIES:,} densities"
            raise TooLarge(
                f"the table of {name} would have more than {most}: "
                "give it fewer parents, or them fewer states"
            )
        if v in columns.densities:
            cases = product(*([Is(p.name, (state,)) for state in p.states] for p in own))
            conditions = tuple(Condition(joined(And, case)) for case in cases)
            cpds[v] = DensityCPD(conditions, (columns.densities[v],) * rows)
    return network.replacing(cpds)
