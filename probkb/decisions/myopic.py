"""The value of information of each of many variables for one decision, from one backward pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from probkb.decisions.expected import by_derivatives
from probkb.decisions.policies import Problem, Strategy
from probkb.errors import TooLarge
from probkb.logic.formula import grid
from probkb.model.numeric.numbers import ones
from probkb.tuning import TAKEN

_FEW = 8  # variables that are as soon weighed one by one
_CASES = 256  # of what the decision knows already
_OPERATIONS = 1e6  # for each variable: about what solving the problem again for it takes


def gains_at_once(
    problem: Problem, strategies: Mapping[int, Strategy], variables: Sequence[int]
) -> dict[int, float]:
    """For each variable, the strategy's expected regret once it is seen: its value of information.

    The result is empty where one pass is impossible or not worth it, and the caller then solves the
    problem again for each variable.
    """
    inference, graph, sizes = problem.inference, problem.graph, problem.network.sizes
    if len(variables) <= _FEW or len(strategies) != 1 or inference.exact:
        return {}
    ((d, strategy),) = strategies.items()
    known = {v: sizes[v] for v in problem.known_at(d) if v != d}
    if prod(known.values()) > _CASES or not problem.blurred.isdisjoint(known):
        return {}
    out = {d, *known, *problem.settled, *problem.blurred, *inference.undecided}
    variables = [v for v in variables if v not in out]
    scopes = [(v, *known, d) for v in variables]
    factors = [(scope, ones(graph.cells(scope))) for scope in scopes]
    limits = inference.limits.at_most(_OPERATIONS * len(variables) + 1)
    try:
        found = by_derivatives(inference.within(limits), graph, problem.terms, factors)
    except TooLarge:
        return {}
    TAKEN["information at once"] += bool(found)
    states, case = grid(known), np.zeros(tuple(known.values()), np.intp)
    for v in strategy.seen:
        case = case * sizes[v] + states[v]
    taken = strategy.options[case.ravel()]
    gains = {}
    for v, expected in zip(variables, found):
        shape = sizes[v], len(taken), sizes[d]
        utility, weight = expected.utility.reshape(shape), expected.weight.reshape(shape)[..., 0]
        regret = utility.max(axis=2) - utility[:, np.arange(len(taken)), taken]
        gains[v] = float((weight * regret).sum() / weight.sum())
    return gains
