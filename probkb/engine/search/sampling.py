"""Exact sampling from the posterior.

The evidence's ancestors are drawn by backtracking through a run of variable elimination. The other
variables depend on the evidence only through those, so forward sampling draws them.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from probkb.engine.inference import Inference
from probkb.engine.passes.backtracking import Backtracking, States, cutset
from probkb.engine.passes.forward import blocks, draw_the_rest
from probkb.engine.planning.plan import Goal
from probkb.model.numeric.numbers import Ints, ones


def exact_draws(
    inference: Inference, n: int, random: np.random.Generator
) -> Iterator[tuple[Ints, States]]:
    """n independent draws given the evidence, in blocks. Each comes with its places among the n."""

    def by_tables(tables: Inference) -> Iterator[tuple[Ints, States]]:
        draws = _by_tables(tables, n, random)
        return chain(list(islice(draws, 1)), draws)  # A refusal comes with the first block.

    return inference.by_either(by_tables, lambda diagrams: diagrams.samples(n, random))


def _by_tables(
    inference: Inference, n: int, random: np.random.Generator
) -> Iterator[tuple[Ints, States]]:
    network, limits = inference.network, inference.limits
    graph, counts, start = inference.factors(), {0: n}, 0
    if network.cycles:  # The members of one share their noise, so they are drawn together.
        traced = [scope[-1] for scope, _ in graph.unpruned_factors() if scope[-1] < len(network)]
        graph = graph.times(((v,), ones(2)) for v in network.ancestors(traced) & {*network.cycles})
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
        for block in blocks(range(start, start + count), len(network)):
            states = trace.sample(len(block), random, below=len(network))
            places = np.arange(block.start, block.stop)
            draw_the_rest(network, states, len(block), random)
            yield shuffled[places] if fixed else places, states
        start += count
        del trace
