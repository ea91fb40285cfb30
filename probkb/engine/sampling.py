"""Exact sampling: the evidence's ancestors by backtracking, and the rest by forward sampling."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from probkb.engine.backtracking import Backtracking, States, cutset, draw
from probkb.engine.plan import Goal
from probkb.model.cpds.base import RowsOfDraws
from probkb.model.network import Network
from probkb.model.numbers import Ints

if TYPE_CHECKING:
    from probkb.engine.inference import Inference


def blocks(places: range, variables: int) -> Iterator[range]:
    """Parts that are long enough to repay a numpy call, and short enough to stay in the cache."""
    most = min(max((1 << 24) // max(variables, 1), 256), 1 << 15)
    return (places[start : start + most] for start in range(0, len(places), most))


def exact_draws(
    inference: Inference, n: int, random: np.random.Generator
) -> Iterator[tuple[Ints, States]]:
    """Blocks of draws, with their places among the n."""
    variables, limits = inference.network.order, inference.limits
    graph, counts, start = inference.factors(), {0: n}, 0
    fixed = tuple(cutset(graph, Goal(), limits))
    if fixed:  # these are drawn first, and each combination that comes up has its own trace
        cells = inference.joint(fixed).cells
        times = random.multinomial(n, cells / cells.sum())
        counts = {cell: int(times[cell]) for cell in np.flatnonzero(times).tolist()}
    shuffled = random.permutation(n if fixed else 0)
    for cell, count in counts.items():
        for v in reversed(fixed):
            cell, graph.observed[v] = divmod(cell, graph.size(v))
        trace = Backtracking(graph, Goal(), limits)
        if trace.total == -np.inf:
            raise inference.impossible()
        for block in blocks(range(start, start + count), len(variables)):
            states = trace.sample(len(block), random, below=len(inference.network))
            places = np.arange(block.start, block.stop)
            for v in variables:
                if v not in states:
                    states[v] = draw(*rows_of(inference.network, v)(states, len(block)), random)
            yield shuffled[places] if fixed else places, states
        start += count
        del trace


def rows_of(network: Network, v: int) -> RowsOfDraws:
    """From n draws of its parents to the variable's rows, as logarithms, and each draw's row."""
    made = network.derived(_made)
    if v not in made:
        made[v] = network.cpds[v].log_rows(network, v)
    return made[v]


def _made(network: Network) -> dict[int, RowsOfDraws]:
    return {}
