"""Showing a count that has been listed: its rare values at each end become one state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from probkb.model.variables.variable import Variable

_RARE = 1e-6


def with_tails_joined(
    variables: Sequence[Variable], cells: Sequence[Any]
) -> tuple[list[Variable], list[Any]]:
    """A list stops somewhere, so its last values are not right by themselves, but their sum is."""
    table = np.reshape(cells, [len(variable.states) for variable in variables])
    shown = list(variables)
    for axis, variable in enumerate(variables):
        if variable.is_count and variable.points is None:
            margin = np.moveaxis(table, axis, 0).reshape(table.shape[axis], -1).sum(axis=1)
            first, last = np.flatnonzero(margin >= min(_RARE, margin.max()))[[0, -1]].tolist()
            states, starts = list(variable.states[first : last + 1]), list(range(first, last + 1))
            if margin[:first].any():
                states, starts = [f"below {states[0]}", *states], [0, *starts]
            if margin[last + 1 :].any():
                states, starts = [*states, f"above {states[-1]}"], [*starts, last + 1]
            shown[axis] = Variable(variable.name, tuple(states))
            table = np.add.reduceat(table, starts, axis)
    return shown, table.ravel().tolist()
