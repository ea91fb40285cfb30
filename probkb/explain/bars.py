"""The distributions that a picture shows. Where one cannot be had, the others still are."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from probkb.display.numbers import number
from probkb.engine import Beliefs, Inference, Needs, Simulation
from probkb.errors import TooLarge
from probkb.logic.tree import And, Sentence, Threshold
from probkb.logic.words import listed, number_text
from probkb.model.continuous.discretise import expanded
from probkb.model.network import Network
from probkb.model.numeric.numbers import SMALLEST
from probkb.model.variables.variable import Variable
from probkb.queries.distributions import shown
from probkb.queries.results import Value

Marginal = dict[str, Value]  # by state

_BELOW_ONE = 1 - 1e-12
_MOST_CUTS = 7
_LONGEST_EXPRESSION = 30  # characters


def marginals(
    beliefs: Beliefs, variables: Collection[int], given: Sentence | None = None
) -> dict[int, Marginal | str]:
    """Each variable's distribution, a continuous one's over a few ranges; or why it has none."""
    network, exact = beliefs.network, beliefs.needs_symbols
    if exact and network.continuous:
        return dict.fromkeys(variables, "needs values for the params")
    values = network.params.valued
    if exact and values:  # exact answers would keep these as symbols too
        beliefs = Beliefs(network.with_params(values), beliefs.facts, beliefs.limits)
    if len(variables) > 1 and beliefs.is_implicit(given):  # Tied Normals are cut one at a time.
        return {v: marginals(beliefs, [v], given)[v] for v in variables}
    cuts = {v: _cuts(network.numeric, v) for v in network.continuous if v in variables}
    asked = [Threshold(network.variables[v].name, ">", x) for v in cuts for x in cuts[v]]
    result: dict[int, Marginal | str] = dict.fromkeys(
        variables, "no exact method" if beliefs.is_implicit(given) else "too large to work out"
    )
    with suppress(TooLarge):
        inference = beliefs.prepare(*asked, given=given, exact=exact, needs=Needs(variables))
        for v in result.keys() & inference.undecided.keys():
            result[v] = f"depends on {network.variables[inference.undecided[v]].name}"
        for v, weights in _weights(inference, set(variables) - set(inference.undecided)).items():
            variable = inference.network.variables[v]
            marginal = dict(zip(variable.states, weights))
            if v in cuts:
                marginal = _binned(variable, weights, cuts[v], network.variables[v].is_whole)
            result[v] = _tidied(marginal)
    return result


def _weights(inference: Inference, wanted: set[int]) -> dict[int, list[Value]]:
    with suppress(TooLarge):
        return _together(inference, sorted(wanted))
    # One at a time, each needs only its own ancestors. Between them they keep to the one limit.
    found: dict[int, list[Value]] = {}
    limits = inference.limits
    inference = inference.within(replace(limits, operations=limits.operations / (len(wanted) or 1)))
    inference.joint()  # the evidence alone may be too much
    for v in inference.network.order:
        if v in wanted:
            try:
                found |= _together(inference, [v])
            except TooLarge:
                wanted = wanted - inference.network.descendants([v])
    return found


def _together(inference: Inference, variables: Sequence[int]) -> dict[int, list[Value]]:
    if not variables:
        inference.joint()
        return {}
    found = inference.marginals(variables)
    cells = shown(inference, found.probabilities)
    if found.logs is not None:
        cells = np.maximum(cells, SMALLEST * (found.logs > -np.inf))
    return {v: row.tolist() for v, row in zip(variables, np.split(cells, found.starts[1:]))}


def _tidied(marginal: Marginal) -> Marginal | str:
    """In floats, of which only the impossible is 0 and only the certain is 1."""
    params = {str(s) for p in marginal.values() for s in getattr(p, "free_symbols", ())}
    if params and any(len(number(p)) > _LONGEST_EXPRESSION for p in marginal.values()):
        return f"depends on {listed(sorted(params), 4)}"
    is_certain = sum(p != 0 for p in marginal.values()) == 1

    def rounded(p: Value) -> Value:
        if is_certain or p == 0:
            return float(p != 0)
        return p if getattr(p, "free_symbols", None) else min(max(float(p), SMALLEST), _BELOW_ONE)

    return {state: rounded(p) for state, p in marginal.items()}


def _binned(
    variable: Variable, weights: list[Value], cuts: list[Fraction], is_whole: bool
) -> Marginal:
    """A cut variable's pieces gathered into ranges, or the one value that it was observed at."""
    for (low, high), weight in zip(getattr(variable, "bounds", ()), weights):
        if low == high and weight:
            return {number_text(Fraction(low)): 1.0}
    names = _labels(cuts, is_whole)
    marginal = dict.fromkeys(names, 0.0)
    for point, weight in zip(variable.values or (), weights):
        marginal[names[bisect_left(cuts, point)]] += weight
    return marginal


def ranges(network: Network, v: int) -> dict[str, Sentence]:
    """The ranges over which `marginals` shows a continuous variable, by their labels."""
    name, cuts = network.variables[v].name, _cuts(network, v)
    above, below = ([Threshold(name, sign, x) for x in cuts] for sign in (">", "<="))
    labels = _labels(cuts, network.variables[v].is_whole)
    return dict(zip(labels, [below[0], *map(And, zip(above, below[1:])), above[-1]]))


def _labels(cuts: list[Fraction], is_whole: bool) -> list[str]:
    """A range of whole numbers is named by its own first and last, or by its only one."""
    inner = ((number_text(a + is_whole), number_text(b)) for a, b in pairwise(cuts))
    between = (a if a == b else f"{a} to {b}" for a, b in inner)
    return [f"≤ {number_text(cuts[0])}", *between, f"> {number_text(cuts[-1])}"]


def _simulated(network: Network) -> dict[int, list[float]]:
    """Roughly the middle 98% of each variable, from a few draws."""
    simulation = Simulation(Beliefs(network), None, None)
    next(simulation.exact_blocks(500, np.random.default_rng(0)))
    return {v: np.percentile(x, [1, 99]).tolist() for v, x in simulation.values.items()}


def _cuts(network: Network, v: int) -> list[Fraction]:
    """A few round numbers, evenly spread over where the variable's densities lie."""
    families = set(filter(None, network.derived(expanded).cpds[v].families()))
    ends = [end for family in families for end in family.bulk()] or network.derived(_simulated)[v]
    low, high = Fraction(min(ends)), Fraction(max(ends))
    if network.variables[v].is_whole:
        high = max(high, low + _MOST_CUTS - 1)  # so that each step is a whole number
    unit = Fraction(10) ** math.floor(math.log10((high - low) / _MOST_CUTS or abs(low) or 1))
    step = next(unit * k for k in (1, 2, 5, 10) if high - low <= unit * k * _MOST_CUTS)
    return [step * i for i in range(low // step + 1, math.ceil(high / step))] or [
        step * (low // step)
    ]
