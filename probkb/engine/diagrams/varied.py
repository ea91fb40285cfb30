"""A decision diagram written out as sums of products, for batches that vary its weights."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from probkb.engine._kernels.tracing import CONSTANT, UNIT
from probkb.engine.diagrams.circuit import DiagramCircuit
from probkb.engine.diagrams.logic import CHOICE, Logic
from probkb.engine.limits import Limits
from probkb.engine.running.circuit import Sums
from probkb.engine.running.varied import Entries, VariedCircuit, appended, with_leaves


def varied(
    diagram: DiagramCircuit, logic: Logic, cells: Sequence[int], limits: Limits
) -> VariedCircuit:
    """Each edge is a sum of two terms: a weight of its level's variable, times a child's edge.

    A level that an edge skips costs nothing, as a choice's two weights add up to 1. Only the bits
    that spell a state weigh 1 each, and no edge skips those, as each state has its own weight.
    """
    entries, codes = Entries(), np.zeros((len(diagram.variables), 2))
    for level, node in enumerate(diagram.variables):
        if node not in diagram.blocks:
            (numbers, at, _), sides = logic.entries[node], 1 + (logic.kinds[node] == CHOICE)
            codes[level, :sides] = entries.coded(numbers)[at : at + sides]
    leaves, weights = np.unique(np.append(codes, 0), return_inverse=True)
    unit = Sums(np.array([[CONSTANT, 0, 0]]), np.ones(1), np.empty((0, 2), int), *np.empty((2, 0)))
    weights, zero = 1 + weights[:-1].reshape(-1, 2), 1 + weights[-1]

    # The true edge is the unit. Each other edge is a sum, and the false one is the first of those.
    edges = len(leaves) + np.arange(len(diagram.high))
    edges[0] = UNIT
    for level, node in enumerate(diagram.variables):
        if node in diagram.blocks:
            weights[level] = edges[diagram.edges[node] ^ np.arange(2)]
    factors = weights[diagram.levels[1:]].repeat(2, axis=0)
    children = edges[np.column_stack([diagram.high[2:], diagram.low[2:]])]
    is_kept = (factors != zero) & (children != edges[1])
    is_kept[:, 0] |= ~is_kept[:, 1]  # A sum needs a term.
    owners = np.append(0, 1 + is_kept.nonzero()[0])
    terms = np.vstack([[zero, UNIT], np.column_stack([factors[is_kept], children[is_kept]])])
    sums = appended(with_leaves(unit, leaves), owners, terms)
    outputs = edges[list(map(diagram.edge, cells))]
    outputs = np.where(outputs == UNIT, -1, outputs)
    return VariedCircuit(sums._replace(outputs=outputs, fixed=np.ones(len(cells))), entries, limits)
