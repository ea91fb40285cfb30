"""The backward pass, read as derivatives by the CPDs as they were written, or by own factors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from probkb.engine._kernels.steps import DERIVATIVE
from probkb.engine.encoding.factor_graph import FactorGraph, Factors
from probkb.engine.limits import Limits
from probkb.engine.planning.plan import Goal
from probkb.engine.running.program import program_for
from probkb.engine.weights import Weights
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Taken


def by_cpd(network: Network, base: Factors, sums: Floats) -> dict[int, Floats]:
    """Sums by the factors' entries, gathered to the CPDs' entries that those were taken from."""
    owners = {cpd.numbers: v for v, cpd in enumerate(network.cpds) if cpd.has_chosen_numbers}
    found: dict[int, Floats] = {}
    for f, numbers in enumerate(base.numbers[1:], 1):
        source = numbers.source if isinstance(numbers, Taken) else numbers
        v, part = base.scopes[f][-1], sums[base.offsets[f] : base.offsets[f + 1]]
        if v >= len(network) and source is not numbers:  # It is for a helper, perhaps of some CPD.
            v = owners.get(source, v)
        written = getattr(network.cpds[v], "numbers", None) if v < len(network) else None
        if isinstance(numbers, Taken) and source is written:
            taken = numbers.positions.ravel()
            part = np.bincount(taken[taken >= 0], part[taken >= 0], source.floats.size).astype(
                float
            )
        elif numbers is not written:
            continue
        found[v] = found.get(v, 0.0) + part.reshape(-1, network.sizes[v])
    return found


def by_factor(
    graph: FactorGraph, factors: Sequence[int], limits: Limits, exact: bool
) -> list[Weights] | None:
    """The total, then its derivatives by each of these own factors. None if that needs slices."""
    program = program_for(graph, limits, Goal(exact, DERIVATIVE, tuple(factors)))
    plan = program.plan
    if plan.sliced:
        return None
    weights = program.run(program.case(graph.observed))[0]
    found, start = [weights[np.arange(1)]], 1
    for t in np.add(factors, len(plan.tensors.factors)):
        place, cells = plan.places[t], plan.cells[t]
        found.append(weights[start + plan.sources[place : place + cells].argsort()])
        start += cells
    return found
