"""The observation terms: how likely each row of a table is in each state of a chain."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from probkb.data.coding.cases import Cases, RowError
from probkb.data.coding.readings import too_far, with_readings
from probkb.model.numeric.numbers import Floats, Ints
from probkb.temporal.chain import Chain

_FEW_KINDS = 1 << 16
_FAINTEST = -1e7  # a log density below this keeps under nine digits of a ratio


class Emissions:
    """The variables of rows are positions in `members`, the names at the step after `start`."""

    def __init__(self, chain: Chain, members: Sequence[str]) -> None:
        self.chain = chain
        self._inference = chain.cut(chain.network, chain.start + 1).prepare()
        self._state = list(map(chain.network.index, chain.state(chain.start + 1)))
        self._members = list(map(chain.network.index, members))

    def __reduce__(self) -> tuple[object, ...]:
        return Emissions, (self.chain, self.chain.network.names_of(self._members))

    def logs(self, rows: Cases, asked: Sequence[int] = ()) -> tuple[Floats, Ints]:
        """log P(row, asked | state) as (kinds of row, states, asked), and the kind of each row."""
        inference, variables = self._inference, [self._members[v] for v in rows.variables]
        scales: Floats = np.full(1, math.log(self.chain.size))
        if rows.readings:
            readings = {self._members[v]: values for v, values in rows.readings.items()}
            inference, helpers, by_variable = with_readings(inference, readings)
            for v, own in by_variable.items():
                if own.min() < _FAINTEST:
                    raise RowError(row := (own < _FAINTEST).argmax(), too_far(readings[v][row]))
                scales = scales + own + math.log(inference.network.sizes[v])
            variables += helpers
            codes = np.array([*rows.codes, *(states for states, _ in helpers.values())])
            which = np.arange(codes.shape[1])
        else:
            codes, which = _kinds(rows.codes, [inference.network.sizes[v] for v in variables])
        axes = self._state + [self._members[v] for v in asked]
        logs = inference.rows(variables, codes.T, axes).logs + scales[:, None]
        return logs.reshape(len(logs), self.chain.size, -1), which


def _kinds(codes: Ints, sizes: Sequence[int]) -> tuple[Ints, Ints]:
    """The different rows, where they can be found without sorting, and which one each row is."""
    shape = [size + 1 for size in sizes]
    if math.prod(shape) > _FEW_KINDS:
        return codes, np.arange(codes.shape[1])
    keys = np.ravel_multi_index(tuple(codes + 1), shape)  # A gap is -1.
    met = np.bincount(keys) > 0
    return np.array(np.unravel_index(np.flatnonzero(met), shape)) - 1, (met.cumsum() - 1)[keys]
