"""Marginals: from one pass forwards and back, unless several smaller passes are cheaper."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from probkb.engine._kernels.ordering import best_order
from probkb.engine.encoding.factor_graph import FactorGraph, ints
from probkb.engine.encoding.network_factors import factors_of
from probkb.engine.limits import Limits
from probkb.engine.passes.batch import report
from probkb.engine.planning.plan import MANY_STATES, Goal, order_like
from probkb.engine.planning.simplify import Simplified
from probkb.engine.running.program import Program, laid_out, program_for, weigh
from probkb.engine.weights import Weights
from probkb.errors import TooLarge
from probkb.model.network import Network
from probkb.model.numeric.numbers import Ints, Objects
from probkb.tuning import TAKEN, TUNING

_SMALL_NETWORK, _SMALL_PLAN = 500, Limits(operations=2e7)
_WORTH_SPLITTING, _CELLS_A_TENSOR = 3e6, 400
_REMEMBERED_COVERS = 64


class _Cover(NamedTuple):
    """The marginals of each pass, or none for a single pass; and the order to plan them from."""

    groups: list[tuple[int, ...]]
    order: tuple[int, ...] = ()


def all_marginals(network: Network, graph: FactorGraph, limits: Limits, goal: Goal) -> Weights:
    """The graph's total, then the weight of each state of each of its marginals."""
    n = len(network.sizes)
    if graph.marginals == range(n) and not (graph.scopes or graph.wide or goal.exact):
        program, nothing = network.derived(_for_any_observations)
        if program and limits.allow(program.plan.operations, 8 * program.plan.bytes):
            states = nothing.copy()
            for v, state in graph.observed.items():
                if v < n:  # the rest are implied
                    states[v] = state
            return program.run(states[None])[0]
    graph, covers = laid_out(graph), network.derived(_covers)
    key = graph.shape()
    if (cover := covers.get(key)) is None:
        if len(covers) >= _REMEMBERED_COVERS:
            covers.clear()
        cover = covers[key] = _cover(network, graph, limits, goal)
    groups, goal = cover.groups, goal._replace(like=cover.order)
    if len(groups) < 2:
        return weigh(graph, limits, goal)
    rows: dict[int, Objects] = {}
    part, needed_logs = graph.copy(), False
    for part.marginals in groups:
        weights = weigh(part, limits, goal)
        needed_logs |= weights.needed_logs
        ends = np.cumsum([network.sizes[v] for v in part.marginals])
        both = np.array([weights.cells, weights.cells if goal.exact else weights.logs])
        rows.update(zip(part.marginals, np.split(both[:, 1:], ends, axis=1)))
    cells, logs = np.hstack([both[:, :1], *(rows[v] for v in graph.marginals)])
    return Weights.from_logs(logs, total_first=True) if needed_logs else Weights(cells)


def _for_any_observations(network: Network) -> tuple[Program | None, Ints]:
    """One plan, and so one circuit, for whichever variables are observed, where that is cheap."""
    nothing = ints(network.sizes)
    if len(network) > _SMALL_NETWORK or max(network.sizes, default=0) > MANY_STATES:
        return None, nothing
    graph = FactorGraph(network.derived(factors_of))
    graph.marginals = range(len(network))
    for v, size in enumerate(network.sizes):
        child = graph.variable(size + 1)
        graph.multiply((child, v), report(size, size))
        graph.observed[child] = size
    try:
        program = Program(graph, Goal(), _SMALL_PLAN)
    except TooLarge:
        return None, nothing
    return program, nothing


def _covers(network: Network) -> dict[Hashable, _Cover]:
    return {}


def _cover(network: Network, graph: FactorGraph, limits: Limits, goal: Goal) -> _Cover:
    """The marginals in groups.

    Each leaf ties its ancestors together, though only for its own sake, so a pass over all leaves
    can be vastly wider than passes over a few at a time.
    """

    def cost(leaves: Sequence[int]) -> float:
        tensors = graph.pruned(leaves)
        order = best_order(tensors, np.zeros(len(tensors.sizes), np.int64), worth=0)
        return order.cost + _CELLS_A_TENSOR * len(tensors.offsets)

    def split(leaves: list[int]) -> tuple[float, list[list[int]]]:
        whole = cost(leaves)
        if len(leaves) < 2 or whole < max(worth_splitting, 4 * floor):
            return whole, [leaves]
        first, groups = split(leaves[: len(leaves) // 2])
        if first < whole / 2:
            second, others = split(leaves[len(leaves) // 2 :])
            if first + second < whole / 2:
                return first + second, groups + others
        return whole, [leaves]

    waiting = set(graph.marginals)
    # Each variable is in some pass, so no split can halve a cost that is mostly their number.
    worth_splitting = max(_WORTH_SPLITTING, 2 * _CELLS_A_TENSOR * len(waiting))
    has_helpers = max(waiting, default=0) >= len(network)
    if len(waiting) < len(graph.marginals) or has_helpers or network.cycles:
        return _Cover([])
    leaves = [v for v in graph.marginals if waiting.isdisjoint(network.children[v])]
    if len(leaves) < 2:
        return _Cover([])
    if (floor := cost([])) > TUNING.beyond_greedy:
        parts, order = _parts_by_search(graph, leaves, limits, goal)
    else:
        parts, order = split(leaves)[1], ()
    groups = []
    for part in parts if parts[1:] else ():
        groups.append(tuple(sorted(network.ancestors(part) & waiting)))
        waiting.difference_update(groups[-1])
    return _Cover(groups, order)


def _parts_by_search(
    graph: FactorGraph, leaves: list[int], limits: Limits, goal: Goal
) -> tuple[list[list[int]], tuple[int, ...]]:
    """The leaves in parts, where a greedy order says little about the cost; and a better order.

    In a pedigree, a search improves on a greedy order up to a million times. So it is made once,
    for the evidence alone, and each part is judged by that order and later planned from it.
    """
    part = graph.copy()
    part.marginals = ()
    order = program_for(part, limits, goal).plan.order

    def cost(leaves: list[int]) -> float:
        simple = Simplified(part, part.pruned(leaves), goal.exact)
        return order_like(order, simple.graph.pruned()).cost

    def split(leaves: list[int]) -> list[list[int]]:
        if len(leaves) < 2 or cost(leaves) < affordable:
            return [leaves]
        return split(leaves[: len(leaves) // 2]) + split(leaves[len(leaves) // 2 :])

    TAKEN["searched cover"] += 1
    affordable = max(TUNING.dearer_part * cost([]), TUNING.beyond_greedy)
    return split(leaves), order
