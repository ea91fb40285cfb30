"""The network that some arrows describe, as yet without numbers."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod

from probkb.data.datasets.prepared import Columns
from probkb.errors import ModelError, TooLarge
from probkb.logic.questions import total
from probkb.logic.tree import ONE, Call, Name
from probkb.logic.words import quote
from probkb.model.cpds import CPD, DensityCPD, TabularCPD
from probkb.model.cpds.formula import FormulaCPD
from probkb.model.formulas.conditions import MAX_CELLS, every_case
from probkb.model.network import Network
from probkb.model.numeric.numbers import Numbers
from probkb.model.variables.variable import Variable

_MOST_DENSITIES = 10_000  # of one variable


def with_arrows(variables: list[Variable], parents: Mapping[str, list[str]]) -> Network:
    return Network(variables, [TabularCPD(tuple(parents[v.name]), Numbers()) for v in variables])


def skeleton(columns: Columns, parents: Mapping[str, list[str]]) -> Network:
    """The network in which each variable has these parents, as yet without numbers."""
    network, cpds = with_arrows(columns.variables, parents), dict[int, CPD]()
    for v, size in enumerate(network.sizes):
        name, own = network.quoted(v), network.parent_variables(v)
        measured = [parent.name for parent in own if not parent.states]
        if measured and not (v in columns.densities and columns.densities[v].family == "Normal"):
            raise ModelError(
                f"{quote(measured[0])} has a density, so an arrow can lead from it only to a "
                f"Normal, which {name} is not: turn the arrow round, give it bins instead, or "
                "write a model"
            )
        rows = prod(len(parent.states) or 1 for parent in own)
        if rows * size > MAX_CELLS or (v in columns.densities and rows > _MOST_DENSITIES):
            most = f"{MAX_CELLS:,} numbers" if size else f"{_MOST_DENSITIES:,} densities"
            raise TooLarge(
                f"the table of {name} would have more than {most}: "
                "give it fewer parents, or them fewer states"
            )
        if v in columns.densities:
            conditions = every_case([parent for parent in own if parent.states])
            cpds[v] = DensityCPD(conditions, (columns.densities[v],) * rows)
            if measured:
                row = Call((total(map(Name, measured)), ONE), "Normal")
                cpds[v] = FormulaCPD(conditions, (row,) * rows)
    return network.replacing(cpds)
