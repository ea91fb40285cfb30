"""Continuous variables become discrete ones, exactly, by cutting at the thresholds in use."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

import numpy as np

from probkb.deferred import sympy
from probkb.errors import ModelError, TooLarge
from probkb.logic.tree import Sentence
from probkb.logic.words import number_text, quote
from probkb.model.continuous.discretised import Discretised, pieces
from probkb.model.continuous.thresholds import CutPoint, cut_points, own_points
from probkb.model.cpds import CPD, DensityCPD, RuleCPD
from probkb.model.distributions.distribution import Precise, Univariate
from probkb.model.formulas.arrays import Cases
from probkb.model.network import Network
from probkb.model.numeric.numbers import ZERO, Exact, Logarithms, Numbers, evenly
from probkb.model.variables.variable import Variable

_REMEMBERED_NETWORKS, _REMEMBERED_VARIABLES = 32, 256


def discretise(
    network: Network, sentences: Iterable[Sentence] = (), certain: Iterable[Sentence] = ()
) -> tuple[Network, float]:
    """A discrete network that answers as this one does, and the log of what its densities lost.

    `sentences` are what is asked or softly told. `certain` are the conjuncts of the hard facts and
    of the condition, which must then be entered as evidence; only they may be `Temp = 38.2`.
    """
    if not network.continuous:
        return network, 0.0
    discretiser = network.derived(expanded).derived(_Discretiser)
    return discretiser.discretised(
        frozenset(cut_points(network, sentences, certain) - discretiser.own)
    )


def with_edges(discrete: Network, variables: Iterable[int]) -> Network:
    """The network with each threshold of these variables as a state too, of probability 0.

    Every number then has a state in which each threshold holds just as it does for the number.
    """
    changed, cpds = {}, {}
    for v in variables:
        old, cpd = discrete.variables[v], discrete.cpds[v]
        if isinstance(old, Discretised) and not old.is_whole:
            edges = {high for _, high in old.bounds[:-1]}
            changed[v] = new = pieces(old, old.families, (), edges)
            column = {ends: i for i, ends in enumerate(old.bounds)}
            columns = np.array([column.get(ends, -1) for ends in new.bounds])
            rows = np.arange(len(old.families))[:, None] * len(old.bounds)
            positions = np.where(columns < 0, ZERO, rows + columns)
            cpds[v] = cpd.with_numbers(cpd.numbers.take(positions))
    return discrete.replacing(cpds, changed)


def outline(discrete: Network, variables: Iterable[int]) -> Network:
    """The network with rational areas, 0 where they surely are: only for what is possible."""
    cpds = {}
    for v in variables:
        if isinstance(cpd := discrete.cpds[v], RuleCPD):
            cpds[v] = cpd.with_numbers(evenly(cpd.numbers.exact))
    return discrete.replacing(cpds)


def expanded(network: Network) -> Network:
    """The network with a density for each case, where a formula has few. Use through `derived`."""
    cpds: dict[int, CPD] = {}
    for v in network.continuous:
        if not (cpd := network.cpds[v]).densities and cpd.is_explicit(network, v):
            parents = network.parent_variables(v)
            rows = cpd.formula.densities_in(Cases.every(parents), network.variables[v], parents)
            cpds[v] = DensityCPD(*rows)
    return network.replacing(cpds) if cpds else network


class _Discretiser:
    """One network's own thresholds, and its latest results, which keep the engine's plans alive."""

    def __init__(self, network: Network) -> None:
        self._network = network
        for v in network.continuous:
            network.cpds[v].families()  # It checks their parameters.
        self.discretised = lru_cache(_REMEMBERED_NETWORKS)(self._discretised)
        self._node = lru_cache(_REMEMBERED_VARIABLES + len(network.continuous))(
            discretised_variable
        )
        by_child = network.derived(own_points)
        self.own = set[CutPoint]().union(*by_child.values())
        if self.own:  # `Temp < 38` and `Temp > 38` leave a gap, which observing 38 would fall into.
            edged = with_edges(self.discretised(frozenset())[0], network.continuous)
            for v in (v for v in by_child if v is not None):
                edged.cpds[v].validate(edged, v)

    def _discretised(self, points: frozenset[CutPoint]) -> tuple[Network, float]:
        network = self._network
        each: dict[int, set[CutPoint]] = {v: set() for v in network.continuous}
        for point in (*self.own, *points):
            each[point.variable].add(point)
        variables, cpds, log_scale = {}, {}, 0.0
        for v, own in each.items():
            variables[v], cpds[v], lost = self._node(
                network.variables[v], network.cpds[v], frozenset(own)
            )
            log_scale += lost
        return network.replacing(cpds, variables), log_scale


def discretised_variable(
    written: Variable, cpd: CPD, points: frozenset[CutPoint]
) -> tuple[Discretised, RuleCPD, float]:
    """A variable with densities, once it is cut, and the log of what those were divided by."""
    values = {point.value for point in points if point.observed}
    variable = pieces(written, cpd.families(), [point.value for point in points], values)
    try:
        numbers, log_scale = _numbers(variable, cpd)
    except TooLarge as error:
        raise TooLarge(f"for {quote(variable.name)}, {error}") from None
    return variable, RuleCPD(cpd.conditions, numbers), log_scale


def _numbers(variable: Discretised, cpd: CPD) -> tuple[Numbers, float]:
    """A row for each density, and the log of what the densities were divided by."""
    families, bounds = [f for f in variable.families if f is not None], variable.bounds
    if len(bounds) == 1:
        return Exact([[Fraction(1)]] * len(cpd.densities)), 0.0
    if len(families) < len(cpd.densities):  # no arithmetic accepts these, so none can misuse them
        area = sympy.Function("area")
        return Exact([[area(*d.parameters)] * len(bounds) for d in cpd.densities]), 0.0
    if any(low == high for low, high in bounds):
        return _observed(variable, families)
    exact = [[family.exact_area(*ends) for ends in bounds] for family in families]
    if all(area is not None for row in exact for area in row):
        return Exact(exact), 0.0
    return Logarithms(np.array([[f.log_area(*ends) for ends in bounds] for f in families])), 0.0


def _observed(variable: Discretised, families: list[Univariate]) -> tuple[Numbers, float]:
    """The observed values take up to half of a row, in proportion to their densities.

    The evidence rules the intervals out, so their areas are not worked out. Those that are
    possible share the rest of the row, which is all that the search for a clash needs of them.
    """
    bounds = variable.bounds
    single = {i: Fraction(low) for i, (low, high) in enumerate(bounds) if low == high}
    heights = [[_log_height(variable, f, x) for x in single.values()] for f in families]
    top, half = max(map(max, heights)), math.log(2 * len(single))
    top = 0 if top == -math.inf else top
    scaled = np.array([[float(height - top) - half for height in row] for row in heights])
    possible = np.array([[max(a, f.low) < min(b, f.high) for a, b in bounds] for f in families])
    shares = np.log1p(-np.exp(scaled).sum(axis=1)) - np.log(possible.sum(axis=1))
    logs = np.where(possible, shares[:, None], -np.inf)
    logs[:, list(single)] = scaled
    return Logarithms(logs), float(top) + half


def _log_height(variable: Discretised, family: Univariate, value: Fraction) -> Precise:
    height = family.log_density_at(value)
    if height == math.inf:
        name, at = quote(variable.name), number_text(value)
        near = f"{name} > 0.999" if value else f"{name} < 0.001"
        raise ModelError(
            f"the density of {name} is infinite at {at}, so {name} = {at} cannot be weighed: "
            f"give a range, as in {near}"
        )
    return height
