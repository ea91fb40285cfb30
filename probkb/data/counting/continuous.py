"""Continuous variables in a fit, recast as discrete ones so that counting and EM can take them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from probkb.data.coding.cases import Codes, RowError
from probkb.data.coding.readings import pieces_of
from probkb.data.counting.moments import MomentsByRow
from probkb.errors import ModelError
from probkb.logic.words import quote
from probkb.model.continuous.discretise import discretise, with_edges
from probkb.model.continuous.discretised import Discretised
from probkb.model.continuous.values import log_densities, piece_of
from probkb.model.cpds import CPD, RuleCPD
from probkb.model.distributions.families import family_named, family_of
from probkb.model.distributions.moments import SampleMoments
from probkb.model.network import Network
from probkb.model.numeric.numbers import Bools, Floats, Ints, Logarithms, Numbers
from probkb.model.variables.variable import Variable

_ON_EDGE, _ROUNDING = -100.0, 1e-10


class ReadingCPD(RuleCPD):
    """A continuous variable, cut at the model's thresholds. The E step gives it its numbers."""

    has_chosen_numbers = False


def cut(network: Network) -> Network:
    """The network to count in: each continuous variable is cut at the model's thresholds."""
    if not network.continuous:
        return network
    edged, cpds = with_edges(discretise(network)[0], network.continuous), {}
    for v in network.continuous:
        own = network.cpds[v]
        cpds[v] = ReadingCPD(own.conditions, edged.cpds[v].numbers)
        cpds[v].densities = own.densities
    return edged.replacing(cpds)


def moments_of(
    network: Network, v: int, codes: Codes, values: Floats, weights: Floats, *chosen: Bools
) -> Iterator[MomentsByRow]:
    """The moments of v's readings in each row of its CPD, once for each mask in `chosen`.

    A mask selects some cases, all of which must show the states of v's parents.
    """
    cpd, name = network.cpds[v], network.variables[v].name
    rows = cpd.rows_in(network, v, codes)
    for some in chosen:
        cases = np.flatnonzero(some & ~np.isnan(values))
        cases, found = cases[rows[cases].argsort(kind="stable")], MomentsByRow()
        present, starts = np.unique(rows[cases], return_index=True)
        for row, own in zip(present.tolist(), np.split(cases, starts[1:])):
            found[v, row] = summary_of(name, cpd.densities[row].family, values, weights, own)
        yield found


def summary_of(
    name: str, family_name: str, values: Floats, weights: Floats, rows: Ints
) -> SampleMoments:
    """The moments of a variable's readings in some rows. Refuses one that the family cannot fit."""
    family = family_named(family_name)
    if not (fits := family.can_fit(values[rows])).all():
        row = rows[fits.argmin()]
        message = (
            f"{quote(name)} is {values[row]:g}, but fitting its {family_name} density takes values "
            f"{family.fitted_range}: correct it, or choose another density"
        )
        raise RowError(row, ModelError(message))
    return family.summary(values[rows], weights[rows])


class Readings:
    """For the E step: a `network` with an observed variable for each column of readings.

    That variable has a state for each value, and its density's conditions, so its expected counts
    share the values out among the rows. `codes` are its states, and `scales` the log of what each
    case's densities were divided by.
    """

    def __init__(self, network: Network, readings: Mapping[int, Floats]) -> None:
        self._own, self._values = network, dict[int, Floats]()
        self.codes, self.scales = list[Codes](), np.zeros(1)
        self._pieces = {
            v: _cut_as(network, v) for v, cpd in enumerate(network.cpds) if cpd.densities
        }
        variables, cpds = list(network.variables), list(network.cpds)
        for v, variable in self._pieces.items():
            cpds[v] = cpds[v].with_numbers(Logarithms(_log_areas(variable)))
        for v, column in readings.items():
            values, which = np.unique(np.append(column, np.nan), return_inverse=True)  # NaN is last
            self._values[v] = values[:-1]
            numbers, scales = _heights(self._pieces[v], cpds[v], values[:-1])
            variables.append(Variable(f"\0{v}", tuple(map(str, range(len(values) + 1)))))
            cpds.append(RuleCPD(cpds[v].conditions, numbers))
            self.codes.append(which[:-1])
            self.scales = self.scales + scales[which[:-1]]
        self.network = Network(variables, cpds) if self._pieces else network

    def moments(self, expected: Mapping[int, Floats]) -> MomentsByRow:
        """From each CPD's expected counts. A missing reading is spread over its likely pieces."""
        helpers, found = {v: i for i, v in enumerate(self._values, len(self._own))}, MomentsByRow()
        for v, variable in self._pieces.items():
            values = self._values.get(v, np.zeros(0))
            for row, family in enumerate(variable.families):
                assert family
                read = expected[helpers[v]][row, : len(values)] if v in helpers else values
                found[v, row] = family.summary(values, read)
                if len(variable.bounds) == 1 or v not in expected:
                    continue
                by_piece = np.bincount(piece_of(variable, values), read, len(variable.bounds))
                unread = expected[v][row] - by_piece
                for ends, count, total in zip(variable.bounds, unread, expected[v][row]):
                    if ends[0] < ends[1] and count > _ROUNDING * total:
                        found[v, row] += family.expected_within(*ends, count)
        return found


def _cut_as(network: Network, v: int) -> Discretised:
    """The variable's pieces, with its densities as they now are."""
    families = tuple(map(family_of, network.cpds[v].densities))
    return replace(pieces_of(network, v), families=families)


def _log_areas(variable: Discretised) -> Floats:
    """A threshold gets a weight too small to matter, since a reading may be on it."""
    return np.array(
        [
            [family.log_area(*ends) if ends[0] < ends[1] else _ON_EDGE for ends in variable.bounds]
            for family in filter(None, variable.families)
        ]
    )


def _heights(variable: Discretised, cpd: CPD, values: Floats) -> tuple[Numbers, Floats]:
    """Each value's density within its piece, and each column's scale.

    The rows sum to 1, over the values, no reading, and the rest.
    """
    logs, areas = log_densities(variable, values).T, cpd.numbers.logs[:, piece_of(variable, values)]
    logs[~np.array([family.can_fit(values) for family in variable.families if family])] = -np.inf
    logs = np.pad(logs - np.nan_to_num(areas, neginf=0), ((0, 0), (0, 1)))
    scales = np.nan_to_num(logs.max(axis=0), neginf=0) + np.log(len(values) + 2)
    logs -= scales
    rest = np.log1p(-np.exp(logs).sum(axis=1))
    return Logarithms(np.column_stack([logs, rest])), scales
