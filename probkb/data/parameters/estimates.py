"""The M step for densities: from the moments of each row to its parameters."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy

import numpy as np

from probkb.data.counting.moments import MomentsByRow, likeliest
from probkb.errors import ModelError
from probkb.logic.words import listed
from probkb.model.cpds import Density
from probkb.model.distributions.families import family_named, family_of
from probkb.model.distributions.moments import SampleMoments
from probkb.model.network import Network
from probkb.model.numeric.numbers import Bools


class DensityEstimates:
    """Fits the densities that are not `fixed`.

    Rows that come from one written row, or that are written alike with a param, form a group, whose
    moments are pooled. `valued` is the network with numbers for its densities' params. `prior` is
    how many cases each of its densities counts as.
    """

    def __init__(
        self, network: Network, valued: Network, fixed: Collection[int], prior: float
    ) -> None:
        self.variables = [v for v in network.continuous if v not in fixed]
        groups: dict[object, list[tuple[int, int]]] = {}
        tables = [cpd for cpd in network.cpds if self.variables and not cpd.densities]
        owners: dict[str, Density | None] = {p: None for cpd in tables for p in cpd.params()}
        for v in self.variables:
            for row, density in enumerate(network.cpds[v].densities):
                params = {
                    p.name for x in density.parameters for p in getattr(x, "free_symbols", ())
                }
                origin = network.cpds[v].conditions[row].origin
                groups.setdefault(density if params else origin or (v, row), []).append((v, row))
                if shared := [p for p in params if owners.setdefault(p, density) != density]:
                    raise ModelError(
                        f"fit cannot learn the param {listed(sorted(shared))} in "
                        f"{network.quoted(v)}: only densities that are written "
                        "alike may share one. To fit each row by itself, first put numbers in "
                        "place of the params (with_params)"
                    )
        self._own = {v: valued.cpds[v].densities for v in self.variables}
        self._groups = list(groups.values())
        self._prior = MomentsByRow(
            ((v, row), family.expected(prior))
            for v in (self.variables if prior else ())
            for row, family in enumerate(map(family_of, self._own[v]))
            if family
        )
        # The rows that kept their own density in the last step.
        self.unsettled: list[tuple[int, int]] = []

    def fitted(self, network: Network, moments: MomentsByRow) -> Network:
        """The network with the maximum-likelihood density for each group that has enough data."""
        moments, self.unsettled = moments + self._prior, []
        densities = {v: list(own) for v, own in self._own.items()}
        for group in self._groups:
            pooled = sum((moments.get(key, SampleMoments()) for key in group), SampleMoments())
            found = likeliest(densities[group[0][0]][group[0][1]].family, pooled)
            self.unsettled += group[:1] * (found is None)  # The first row speaks for its group.
            for v, row in group:
                densities[v][row] = found or densities[v][row]
        return with_densities(network, densities)

    def first(self, network: Network, unsure: Bools, random: np.random.Generator) -> Network:
        """The network from which EM starts.

        If all rows of a density are alike, they are moved apart, since EM would leave them alike.
        """
        densities, moved = {}, dict[object, list[float]]()  # a family's members move alike
        for v in (v for v in self.variables if unsure[v]):
            for density in self._own[v]:
                if not (family := family_named(density.family)).has_fixed_ends:
                    raise ModelError(
                        f"some rows lack {network.quoted(v)} or its parents, and "
                        f"EM cannot move the ends of a {family.__name__}: "
                        "choose another density, or fix this one"
                    )
            if len(own := network.cpds[v].densities) > 1 == len(set(own)):
                steps = random.permutation(np.linspace(-1, 1, len(own))).tolist()
                steps = moved.setdefault(
                    tuple(c.origin or v for c in network.cpds[v].conditions), steps
                )
                densities[v] = list(map(_moved, own, steps))
        return with_densities(network, densities)

    def notices(self, network: Network, kept: str) -> Iterator[str]:
        """Name the rows that had too little data. `kept` says which density they have instead."""
        labels: dict[int, list[str]] = {}
        for v, row in self.unsettled:
            labels.setdefault(v, []).append(f"({network.cpds[v].row_label(network, v, row)})")
        for v, own in labels.items():
            given = f" given {listed(own, 5)}" if network.parents[v] else ""
            name = network.quoted(v)
            yield f"too few different values tell of {name}{given}, so it has {kept} there"


def with_densities(network: Network, densities: Mapping[int, Sequence[Density]]) -> Network:
    cpds = {v: copy(network.cpds[v]) for v in densities}
    for v, cpd in cpds.items():
        cpd.densities = tuple(densities[v])
    return network.replacing(cpds) if cpds else network


def _moved(density: Density, step: float) -> Density:
    return Density(density.family, family_named(density.family).moved(step, *density.parameters))
