"""Converts between the pieces of a discretised variable and real values, many at a time."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from probkb.model.continuous.discretised import Discretised
from probkb.model.formulas.conditions import holding
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Ints, by_value, exact_number, rounded


def piece_of(variable: Discretised, values: Floats, exactly: bool = True) -> Ints:
    """The state that each finite value lies in. For one on a threshold, see `with_edges`.

    Unless `exactly`, a value is on a threshold such as 1/3 if it is the float nearest to that.
    """
    highs = np.array([rounded(high) for _, high in variable.bounds])
    first, past = highs.searchsorted(values, "left"), highs.searchsorted(values, "right")
    states: Ints = first + (past - first == 2)  # an interval and then its end, as a single value
    for i in np.flatnonzero(past > first if exactly and _blurred(variable) else []).tolist():
        x = exact_number(values[i])
        states[i] = next(s for s, (a, b) in enumerate(variable.bounds) if a < x < b or a == x == b)
    return states


def _blurred(variable: Discretised) -> bool:
    """Whether some threshold, such as 1/3, is not the decimal that its float stands for."""
    ends = [high for _, high in variable.bounds[:-1]]
    return any(math.isinf(rounded(end)) or exact_number(rounded(end)) != end for end in ends)


def log_densities(variable: Discretised, values: Floats) -> Floats:
    """The log density of each finite value (a row) under each condition (a column).

    It is -inf for a density of 0, and +inf at the end of a Gamma or Beta with a shape below 1.
    """
    logs = np.full((len(variable.families), len(values)), -np.inf)
    for row, family in zip(logs, variable.families):
        assert family is not None
        inside = (rounded(family.low) < values) & (values < rounded(family.high))
        with np.errstate(over="ignore"):
            row[inside] = np.maximum(family.log_density(values[inside], float), -1e300)
        for end in (family.low, family.high):
            if isinstance(end, Fraction) and (there := values == float(end)).any():
                row[there] = float(family.log_density_at(exact_number(float(end))))
    return logs.T


def draw_within(
    network: Network, v: int, states: Mapping[int, Ints] | Sequence[Ints], rng: np.random.Generator
) -> Floats:
    """A real value of v for each drawn world of a discretised network; `states[u]` is an array."""
    variable, drawn = network.variables[v], np.asarray(states[v], np.int64)
    if not isinstance(variable, Discretised):  # set by `do`
        assert variable.points is not None
        return np.full(len(drawn), rounded(variable.points[0]))
    size, values = len(variable.states), np.empty(len(drawn))
    kinds = holding(network.cpds[v].formulas(network), states, len(drawn)) * size + drawn
    for kind, rows in by_value(kinds):
        family, (low, high) = variable.families[kind // size], variable.bounds[kind % size]
        assert family is not None
        values[rows] = rounded(low) if low == high else family.draw(low, high, len(rows), rng)
    return values
