"""The most probable explanation (MPE) and marginal MAP.

Both ask for the k heaviest assignments to some variables, with any others summed out.
"""

from __future__ import annotations

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from itertools import product as combinations
from math import prod
from typing import Any

import numpy as np

from probkb.engine.encoding.counters import lay_out_wide_gates
from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.engine.inference import Inference
from probkb.engine.passes.backtracking import Backtracking, Found, States, cutset
from probkb.engine.passes.ranking import Choose, Ways, best_first, ranked
from probkb.engine.planning.plan import Goal
from probkb.engine.search.envelope import envelope
from probkb.engine.semirings import exact_or_logs
from probkb.errors import TooLarge
from probkb.model.formulas.conditions import MAX_CELLS
from probkb.model.numeric.numbers import Indicator, Numbers
from probkb.tuning import TUNING

_MOST_CANDIDATES = 3000


def heaviest(inference: Inference, variables: Sequence[int], k: int) -> list[Found]:
    """The k heaviest assignments to the variables, the heaviest first, and none of weight 0.

    A variable that has only one state may be left out of them.
    """
    return inference.by_either(
        lambda tables: _by_tables(tables, variables, k),
        lambda diagrams: diagrams.most_probable(variables, k),
    )


def _by_tables(inference: Inference, variables: Sequence[int], k: int) -> list[Found]:
    graph = inference.factors()
    free = [v for v in variables if v not in graph.observed and graph.size(v) > 1]
    cells = graph.cells(free[:64])
    fits = 32 * cells <= inference.limits.memory
    if not free or (cells <= TUNING.small_map_table and fits):
        with suppress(TooLarge):
            return _from_table(inference, free, k)
    with suppress(TooLarge):
        if (best := _from_bounds(inference, free, k)) is not None:
            return best
    try:
        return _from_traces(inference, free, k)
    except TooLarge:
        if not fits:
            raise
        return _from_table(inference, free, k)  # the summing is what is large, and can be sliced


def _from_table(inference: Inference, variables: Sequence[int], k: int) -> list[Found]:
    """Sort the cells of the variables' whole joint table."""
    table, sizes = inference.joint(variables), inference.network.sizes
    weights = table.cells if inference.exact else table.logs
    found = []
    for cell in np.argsort(-weights, kind="stable")[:k].tolist():
        weight, states = weights[cell], dict(inference.observed)
        for v in reversed(variables):
            cell, states[v] = divmod(cell, sizes[v])
        if weight > exact_or_logs(inference.exact).zero:
            found.append((weight, states))
    return found


def _from_traces(inference: Inference, variables: Sequence[int], k: int) -> list[Found]:
    """Run max-product and backtrack. If memory is short, do so for each state of a cutset."""
    graph, limits = inference.factors(), inference.limits
    goal = _goal(graph, variables, inference.exact)
    fixed = cutset(graph, goal, limits)
    best: list[Found] = []
    for states in combinations(*(range(graph.size(v)) for v in fixed)):
        graph.observed.update(zip(fixed, states))
        best += islice(_ranked(Backtracking(graph, goal, limits), _bar(best, k, goal)), k)
        best = sorted(best, key=_lightness)[:k]
    return best


def _from_bounds(inference: Inference, variables: Sequence[int], k: int) -> list[Found] | None:
    """Weigh candidates in the order of an upper bound, until no other can do better.

    The result is None if the network has no such bound, or if it leaves too many candidates.
    """
    if (graph := envelope(inference, variables)) is None:
        return None
    goal = _goal(graph, variables, inference.exact)
    best: list[Found] = []
    candidates = _ranked(Backtracking(graph, goal, inference.limits), _bar(best, k, goal))
    for tried, (bound, states) in enumerate(candidates):
        if bound <= (bar := _bar(best, k, goal)):
            break
        if tried > _MOST_CANDIDATES + 10 * k:
            return None
        states = {v: states[v] for v in variables}
        if (weight := inference.weight_of(states)) > bar:
            insort(best, (weight, {**inference.observed, **states}), key=_lightness)
            del best[k:]
    return best


def _bar(best: list[Found], k: int, goal: Goal) -> Any:
    """The weight to beat."""
    return best[-1][0] if len(best) == k else exact_or_logs(goal.exact).zero


def _lightness(found: Found) -> Any:
    return -found[0]


def _ranked(trace: Backtracking, bar: Any) -> Iterator[Found]:
    """The assignments that weigh more than `bar`, heaviest first, all from the one run."""

    @cache
    def ways(fork: int, context: int) -> Ways:
        return best_first(trace.weights(fork, context))

    def walk(choose: Choose) -> States:
        return trace.walk(lambda fork, context: choose(ways(fork, context)))

    return ranked(trace.total, bar, trace.weighing, walk)


def _goal(graph: FactorGraph, variables: Sequence[int], exact: bool) -> Goal:
    """Maximise the variables, and the gates whose outputs they fix, where a sum is a maximum too.

    Summing those out first would join all the inputs of a wide sentence in one table.
    """
    lay_out_wide_gates(graph)
    factors = [*graph.unpruned_factors(variables), *zip(graph.scopes, graph.numbers)]
    fixed, maximised = {*variables, *graph.observed}, list(variables)
    gates = [factor for factor in factors if factor[0] and isinstance(factor[1], Indicator)]
    waiting_for = defaultdict(list)
    while gates:
        (*inputs, output), numbers = gate = gates.pop()
        if unfixed := [v for v in inputs if v not in fixed and graph.size(v) > 1]:
            waiting_for[unfixed[0]].append(gate)
        elif output not in fixed and _is_function(numbers, list(map(graph.size, gate[0]))):
            fixed.add(output)
            maximised.append(output)
            gates += waiting_for.pop(output, [])
    return Goal(exact=exact, maximise=tuple(maximised))


def _is_function(gate: Numbers, shape: list[int]) -> bool:
    return prod(shape) <= MAX_CELLS and bool(gate.floats.reshape(-1, shape[-1]).sum(1).max() <= 1)
