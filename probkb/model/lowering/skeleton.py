"""A network in which every variable has states, but whose formulas are still as written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from probkb.logic.tree import Sentence
from probkb.model.continuous.discretised import Discretised, pieces
from probkb.model.continuous.thresholds import CutPoint, cut_points, own_points
from probkb.model.lowering.helpers import aliased, with_helpers
from probkb.model.network import Network


def by_variable(points: Iterable[CutPoint]) -> dict[int, set[CutPoint]]:
    found = defaultdict(set)
    for point in points:
        found[point.variable].add(point)
    return found


def edged(network: Network, v: int, points: Iterable[CutPoint]) -> Discretised:
    """The variable cut at these points. Each is a state too, so every number has a state."""
    values = {point.value for point in points}
    return pieces(network.variables[v], network.cpds[v].families(), values, values)


def skeleton(
    network: Network,
    sentences: Sequence[Sentence] = (),
    certain: Sequence[Sentence] = (),
    every: bool = False,
) -> Network:
    """The sentences can be bound to it. With `every`, each comparison has a helper."""
    network = with_helpers(network, [*sentences, *certain], every)
    asked, told = ([aliased(network, x) for x in own] for own in (sentences, certain))
    points = by_variable(
        cut_points(network, asked, told).union(*network.derived(own_points).values())
    )
    return network.replacing({}, {v: edged(network, v, points[v]) for v in network.continuous})
