"""The whole joint table of a tiny network. Adding up its cells is quicker than making a plan."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.engine.limits import Limits
from probkb.engine.running.program import weigh
from probkb.engine.weights import Weights
from probkb.errors import TooLarge
from probkb.logic.formula import Formula, holds
from probkb.model.numeric.numbers import Floats
from probkb.tuning import TAKEN, TUNING

_FEW_VARIABLES = 12


class JointTable:
    def __init__(self, sizes: Sequence[int], cells: Floats) -> None:
        self._cells = cells
        self._worlds = list(np.indices(sizes).reshape(len(sizes), -1))
        self._everywhere = np.ones(len(cells), np.intp)

    def split(self, formula: Formula, given: Sequence[Formula]) -> Weights:
        """The weights of the condition with the formula holding, and with it failing."""
        TAKEN["joint table"] += 1
        cases = self._everywhere + holds(formula, self._worlds)
        for condition in given:
            cases *= holds(condition, self._worlds)
        return Weights(np.bincount(cases, self._cells, 3)[:0:-1])


def joint_of(graph: FactorGraph, sizes: Sequence[int], limits: Limits) -> JointTable | None:
    """None unless there are few worlds, and floats hold the weight of each."""
    if not 0 < len(sizes) <= _FEW_VARIABLES or prod(sizes) > TUNING.few_worlds:
        return None
    graph = graph.copy()
    graph.keep = tuple(range(len(sizes)))
    try:
        weights = weigh(graph, limits)
    except TooLarge:
        return None
    return None if weights.needed_logs else JointTable(sizes, weights.cells)
