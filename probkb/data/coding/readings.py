"""Readings of continuous variables, and how the engine is told of them.

A reading weighs a row by its density, which differs from row to row, but the engine takes only
states. So the variable's own table is made uniform, and factors over two helper variables take its
place. Each row observes both helpers: which value was read, and which piece of the variable's range
that value lies in.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from probkb.data.coding.cases import Codes, RowError
from probkb.engine import FactorGraph, Inference, indicator
from probkb.errors import ModelError, TooLarge
from probkb.logic.words import quote
from probkb.model.continuous.discretise import with_edges
from probkb.model.continuous.discretised import Discretised
from probkb.model.continuous.values import log_densities, piece_of
from probkb.model.cpds import uniform
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Logarithms


def pieces_of(network: Network, v: int) -> Discretised:
    """The continuous variable v of a network in which its range has been cut into pieces."""
    variable = network.variables[v]
    assert isinstance(variable, Discretised)
    return variable


class Entered(NamedTuple):
    """The engine with factors for some columns of readings.

    `helpers` has each helper variable's state in each row, and its state that says nothing.
    `scales` has, for each continuous variable, the log of what each row's density was divided by.
    """

    inference: Inference
    helpers: dict[int, tuple[Codes, int]]
    scales: dict[int, Floats]


def with_readings(inference: Inference, readings: Mapping[int, Floats]) -> Entered:
    """The engine with helper variables and factors for these columns of readings.

    The variables themselves get uniform tables, whose constant cancels in every ratio.
    """
    edged = with_edges(inference.network, readings)
    flat = {v: uniform(edged.sizes[v]) for v in readings}
    inference = inference.under(inference.all_evidence(), edged.replacing(flat))
    graph, helpers, scales = inference.factors(), {}, {}
    for v, values in readings.items():
        own, scales[v] = _enter(graph, edged, v, values)
        helpers.update(own)
    return Entered(inference.over(graph), helpers, scales)


def _enter(
    graph: FactorGraph, edged: Network, v: int, readings: Floats
) -> tuple[dict[int, tuple[Codes, int]], Floats]:
    """Add the factors for a column of readings, where `edged` has a state for each threshold.

    Returns each helper's states with the one that says nothing, and the log of each row's scale.
    """
    variable, table, size = pieces_of(edged, v), edged.cpds[v], edged.sizes[v]
    values, which = np.unique(np.append(readings, np.nan), return_inverse=True)  # NaN comes last
    values, which = values[:-1], which[:-1]
    pieces = np.append(piece_of(variable, values), size)
    heights = np.pad(log_densities(variable, values).T, ((0, 0), (0, 1)))
    scales = heights.max(axis=0)
    if (infinite := (scales == np.inf)[which]).any():
        name, row = quote(variable.name), infinite.argmax()
        message = f"the density of {name} is infinite at {readings[row]:g}, so it cannot be weighed"
        raise RowError(row, ModelError(f"{message}: give a value just inside its range"))
    scales[scales == -np.inf] = 0
    # So far out, two densities whose logarithms agree to nine digits cannot be told apart.
    if (lost := ((scales < -1e7) & ((heights > scales * (1 + 1e-9)).sum(axis=0) > 1))[which]).any():
        raise RowError(row := lost.argmax(), too_far(readings[row]))
    piece, reading = graph.variable(size + 1), graph.variable(len(values) + 1)
    itself = np.where(np.eye(size), 0, -np.inf)
    for condition, areas, height in zip(
        table.formulas(edged), table.numbers.logs, heights - scales
    ):
        holds = indicator(graph, condition)  # where it fails, both factors are 1
        for scope, logs in ((piece, v), np.vstack([itself, areas])), ((reading,), height):
            graph.multiply((holds, *scope), Logarithms(np.array([logs, np.zeros_like(logs)])))
    return {piece: (pieces[which], size), reading: (which, len(values))}, scales[which]


def too_far(reading: float) -> TooLarge:
    return TooLarge(
        f"the reading {reading:g} is so far out that answers would lose their digits: "
        "correct it, or name it as a gap (missing=…, or --missing)"
    )
