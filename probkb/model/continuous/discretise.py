"""Continuous variables become discrete ones, exactly, by cutting at the thresholds in use."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from probkb.deferred import sympy
from probkb.errors import ModelError, Place, TooLarge, located
from probkb.logic.sentences import atoms
from probkb.logic.tree import Atom, Is, Sentence, Threshold
from probkb.logic.words import number_in, number_text, quote
from probkb.model.continuous.densities import family_of
from probkb.model.continuous.discretised import Discretised, ends_in, pieces
from probkb.model.continuous.distribution import ContinuousDistribution, Precise
from probkb.model.cpds import DensityCPD, RuleCPD
from probkb.model.network import Network
from probkb.model.numeric.numbers import ZERO, Exact, Logarithms, Numbers, evenly

_REMEMBERED_NETWORKS, _REMEMBERED_VARIABLES = 32, 256


class CutPoint(NamedTuple):
    """Where a variable is cut. An `observed` value becomes a state, weighed by its density."""

    variable: int
    value: Fraction
    observed: bool = False


def discretise(
    network: Network, sentences: Iterable[Sentence] = (), certain: Iterable[Sentence] = ()
) -> tuple[Network, float]:
    """A discrete network that answers as this one does, and the log of what its densities lost.

    `sentences` are what is asked or softly told. `certain` are the conjuncts of the hard facts and
    of the condition, which must then be entered as evidence; only they may be `Temp = 38.2`.
    """
    if not network.continuous:
        return network, 0.0
    discretiser = network.derived(_Discretiser)
    points = {point for each in sentences for point in discretiser.thresholds(each)}
    for sentence in certain:
        observed = discretiser.observation(sentence)
        points.update([observed] if observed else discretiser.thresholds(sentence))
    return discretiser.discretised(frozenset(points - discretiser.own))


def with_edges(discrete: Network, variables: Iterable[int]) -> Network:
    """The network with each threshold of these variables as a state too, of probability 0.

    Every number then has a state in which each threshold holds just as it does for the number.
    """
    changed, cpds = {}, {}
    for v in variables:
        old, cpd = discrete.variables[v], discrete.cpds[v]
        if isinstance(old, Discretised):
            edges = {high for _, high in old.bounds[:-1]}
            changed[v] = new = pieces(old.name, old.families, (), edges)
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


class _Discretiser:
    """One network's own thresholds, and its latest results, which keep the engine's plans alive."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._densities = {v: t for v, t in enumerate(network.cpds) if isinstance(t, DensityCPD)}
        self._families = {v: _families(cpd) for v, cpd in self._densities.items()}
        self.discretised = lru_cache(_REMEMBERED_NETWORKS)(self._discretised)
        self._node = lru_cache(_REMEMBERED_VARIABLES + len(self._densities))(
            self._discretised_variable
        )
        self.own: set[CutPoint] = set()
        for sentence, place in _sentences(network):
            with located(place):
                self.own.update(self.thresholds(sentence, named=False))
        self._check_edges()

    def thresholds(self, sentence: Sentence, named: bool = True) -> Iterator[CutPoint]:
        """A model may not use `named` intervals, since any question could cut one in two."""
        for atom in atoms(sentence):
            v = self._network.names.find(atom.variable)
            if v is not None and v in self._densities:
                yield from (CutPoint(v, value) for value in _values(atom, named))

    def observation(self, sentence: Sentence) -> CutPoint | None:
        if isinstance(sentence, Is) and len(sentence.states) == 1:
            v, value = self._network.names.find(sentence.variable), number_in(sentence.states[0])
            if v is not None and v in self._densities and value is not None:
                return CutPoint(v, value, observed=True)
        return None

    def _check_edges(self) -> None:
        """`Temp < 38` and `Temp > 38` leave a gap, which observing 38 would fall into."""
        if self.own:
            edged = with_edges(self.discretised(frozenset())[0], self._densities)
            for v in _children(self._network):
                edged.cpds[v].validate(edged, v)

    def _discretised(self, points: frozenset[CutPoint]) -> tuple[Network, float]:
        each: dict[int, set[CutPoint]] = {v: set() for v in self._densities}
        for point in (*self.own, *points):
            each[point.variable].add(point)
        variables, cpds, log_scale = {}, {}, 0.0
        for v, its_own in each.items():
            variables[v], cpds[v], lost = self._node(v, frozenset(its_own))
            log_scale += lost
        return self._network.replacing(cpds, variables), log_scale

    def _discretised_variable(
        self, v: int, points: frozenset[CutPoint]
    ) -> tuple[Discretised, RuleCPD, float]:
        cpd, values = self._densities[v], {point.value for point in points if point.observed}
        thresholds = [point.value for point in points]
        variable = pieces(self._network.variables[v].name, self._families[v], thresholds, values)
        try:
            numbers, log_scale = _numbers(variable, cpd)
        except TooLarge as error:
            raise TooLarge(f"for {quote(variable.name)}, {error}") from None
        return variable, RuleCPD(cpd.conditions, numbers), log_scale


def _numbers(variable: Discretised, cpd: DensityCPD) -> tuple[Numbers, float]:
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
    if all(row[0] is not None for row in exact):
        return Exact(exact), 0.0
    return Logarithms(np.array([[f.log_area(*ends) for ends in bounds] for f in families])), 0.0


def _observed(
    variable: Discretised, families: list[ContinuousDistribution]
) -> tuple[Numbers, float]:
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


def _log_height(variable: Discretised, family: ContinuousDistribution, value: Fraction) -> Precise:
    height = family.log_density_at(value)
    if height == math.inf:
        name, at = quote(variable.name), number_text(value)
        near = f"{name} > 0.999" if value else f"{name} < 0.001"
        raise ModelError(
            f"the density of {name} is infinite at {at}, so {name} = {at} cannot be weighed: "
            f"give a range, as in {near}"
        )
    return height


def _families(cpd: DensityCPD) -> tuple[ContinuousDistribution | None, ...]:
    families = []
    for condition, density in zip(cpd.conditions, cpd.densities):
        with located(condition.place):
            families.append(family_of(density))
    return tuple(families)


def _children(network: Network) -> list[int]:
    """The variables that have a continuous parent."""
    return sorted({child for v in network.continuous for child in network.children[v]})


def _sentences(network: Network) -> Iterator[tuple[Sentence, Place | None]]:
    for v in _children(network):
        conditions = network.cpds[v].conditions
        yield from ((c.sentence, c.place) for c in conditions if c.sentence is not None)
    yield from ((utility.sentence, utility.place) for utility in network.utilities)


def _values(atom: Atom, named: bool) -> list[Fraction]:
    if isinstance(atom, Threshold):
        return [atom.value]
    ends = list(map(ends_in, atom.states)) if named and isinstance(atom, Is) else [None]
    if None in ends:
        raise _refusal(atom)
    return [value for each in ends for value in each or ()]


def _refusal(atom: Atom) -> ModelError:
    name = quote(atom.variable)
    values = [number_in(state) for state in atom.states] if isinstance(atom, Is) else []
    if not values or values[0] is None:
        what = (
            f"{atom} names no number" if values else "it is not true or false, nor a part of a term"
        )
        return ModelError(
            f"{name} is continuous, so {what}: compare it with a number, "
            f"as in {name} > 0 or 0 < {name} <= 1"
        )
    at = number_text(values[0])
    return ModelError(
        f"{name} is continuous, so {atom} has probability 0. One value has a meaning only as "
        f'a certain fact, or joined to the condition by "and". Here, give a range: {name} > {at}'
    )
