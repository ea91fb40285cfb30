"""Expected utility, given each combination of the states of some variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import prod
from typing import Any, NamedTuple

import numpy as np

from probkb.decisions.utilities import GAIN, LOSS, WEIGHT, UtilityFactor, add_terms, unit
from probkb.engine import SAFE, Factor, FactorGraph, Inference, Weights
from probkb.errors import TooLarge
from probkb.logic.formula import grid
from probkb.model.numeric.numbers import Bools, Floats, Ints, Objects, ones

_FEW_WORLDS = 2048  # listing these costs less than planning


class ExpectedUtility(NamedTuple):
    """Arrays with an entry for each combination. Gain and loss are 0 where it is impossible."""

    possible: Bools
    weight: Floats | Objects
    gain: Floats | Objects
    loss: Floats | Objects

    @property
    def utility(self) -> Any:
        return self.gain - self.loss

    @property
    def stakes(self) -> Any:
        """Beside these, rounding errors are small."""
        return self.gain + self.loss


def expectation(
    inference: Inference,
    graph: FactorGraph,
    terms: Sequence[UtilityFactor],
    variables: Sequence[int],
) -> ExpectedUtility:
    """The expected sum of the terms, given each combination. This adds factors to `graph`."""
    add_terms(graph, terms, kind := graph.variable(3))
    return _divided(inference, inference.over(graph).joint([*variables, kind]))


def from_factors(
    inference: Inference,
    whole: FactorGraph,
    factors: Sequence[Factor],
    terms: Sequence[UtilityFactor],
    variables: Sequence[int],
) -> ExpectedUtility:
    """The expectation from just these factors of a graph, so that its others cost nothing."""
    graph = whole.only([*factors, *(((v,), ones(whole.size(v))) for v in variables[-1:])])
    mentioned = dict.fromkeys(variables)
    for scope in [*graph.scopes, *(term.variables for term in terms)]:
        mentioned |= dict.fromkeys(scope)
    graph.observed = {v: whole.observed[v] for v in mentioned if v in whole.observed}
    free = {v: size for v in mentioned if (size := whole.size(v)) > 1 and v not in whole.observed}
    tabular = all(term.formula is None for term in terms)
    if tabular and not inference.exact and prod(free.values()) <= _FEW_WORLDS:
        with suppress(FloatingPointError), np.errstate(under="raise"):
            worlds = _by_world(graph, terms, free)
            if not ((worlds > 0) & (worlds < SAFE)).any():
                cells = worlds.reshape(whole.cells(variables), -1, 3).sum(axis=1)
                return _divided(inference, Weights(cells.ravel()))
    return expectation(inference, graph, terms, variables)


def by_each(
    inference: Inference,
    whole: FactorGraph,
    terms: Sequence[UtilityFactor],
    factors: Sequence[Factor],
) -> list[ExpectedUtility]:
    """For each factor, the expectation by its variables, with all the others multiplied in."""
    if len(factors) > 1:
        with suppress(TooLarge):
            if found := by_derivatives(inference, whole, terms, factors):
                return found
    found = []
    for i, (scope, _) in enumerate(factors):
        graph = whole.times([*factors[:i], *factors[i + 1 :]])
        found.append(expectation(inference, graph, terms, scope))
    return found


def by_derivatives(
    inference: Inference,
    graph: FactorGraph,
    terms: Sequence[UtilityFactor],
    factors: Sequence[Factor],
) -> list[ExpectedUtility]:
    """The result of `by_each` from one run, forwards and backwards.

    The derivative by a factor is the product of all the others. The list is empty if the engine
    would have to split the run into slices.
    """
    graph = graph.copy()
    first, kind = len(graph.scopes), graph.variable(3)
    for scope, numbers in factors:  # a derivative for each kind
        graph.multiply((*scope, kind), numbers.take(np.arange(numbers.floats.size).repeat(3)))
    add_terms(graph, terms, kind)
    found = inference.over(graph).derivatives(range(first, first + len(factors)))
    return [_divided(inference, weights) for weights in found or ()]


def _by_world(
    graph: FactorGraph, terms: Sequence[UtilityFactor], free: Mapping[int, int]
) -> Floats:
    """The weight, gain and loss of each combination of the free variables, which have sizes."""
    states = graph.observed | grid(free)

    def entries(scope: Sequence[int], table: Floats) -> Any:
        row: int | Ints = 0
        for v in scope:
            row = row * graph.size(v) + states.get(v, 0)
        return table[row]

    worlds = np.zeros([*free.values(), 3])
    worlds[..., WEIGHT] = 1
    for term in terms:
        worlds += entries(term.variables, term.numbers.floats[..., 0])
    for scope, numbers in zip(graph.scopes, graph.numbers):
        worlds *= entries(scope, numbers.floats.reshape(-1, 1))
    return worlds


def _divided(inference: Inference, weights: Weights) -> ExpectedUtility:
    """The expectation from weights that come in threes: a case's weight, gain and loss."""
    cells = weights.cells.reshape(-1, 3)
    weight = cells[:, WEIGHT]
    if weights.needed_logs:  # each case in its own units, as some are far rarer
        logs = weights.logs.reshape(-1, 3)
        with np.errstate(under="ignore"):
            cells = np.exp(logs - np.nan_to_num(logs[:, [WEIGHT]], neginf=0))
    possible = cells[:, WEIGHT].astype(bool)
    each = cells / np.where(possible, cells[:, WEIGHT], 1)[:, None]
    return ExpectedUtility(possible, weight, *(each[:, [GAIN, LOSS]] * unit(inference)).T)
