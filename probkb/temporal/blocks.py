"""The posteriors of some rows in a run. A variable's are worked out when they are asked for."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from probkb.data.coding.cases import Cases
from probkb.formats.tabular.tables import unheard
from probkb.model.numeric.numbers import Floats, Objects
from probkb.temporal.emissions import Emissions

BLOCK = 1 << 21  # cells of beliefs


class Early(NamedTuple):
    size: int
    arrays: dict[int, Objects]

    def posterior(self, v: int) -> Objects:
        return self.arrays[v]


class Late(NamedTuple):
    """Beliefs in the states of a chain, from which each variable's posterior follows."""

    size: int
    emissions: Emissions
    names: list[str]
    rows: Cases
    beliefs: Floats

    def posterior(self, v: int) -> Floats:
        chain, beliefs = self.emissions.chain, self.beliefs
        if self.names[v] in (state := chain.state(chain.start + 1)):
            if len(state) == 1:
                return beliefs
            at = state.index(self.names[v])
            shape = self.size, math.prod(chain.sizes[:at]), chain.sizes[at], -1
            return _normalised(np.einsum("tikj->tk", beliefs.reshape(shape)))
        size = len(chain.network.variable(self.names[v]).states)
        most, found = max(1, BLOCK // (chain.size * size)), []
        for start in range(0, self.size, most):
            with unheard():
                logs, which = self.emissions.logs(self.rows.taken(slice(start, start + most)), [v])
            totals = np.nan_to_num(np.logaddexp.reduce(logs, axis=2, keepdims=True), neginf=0)
            with np.errstate(under="ignore"):
                shares = np.exp(logs - totals)[which]
            found.append(np.einsum("ts,tsk->tk", beliefs[start : start + most], shares))
        return _normalised(np.concatenate(found))


def _normalised(sums: Floats) -> Floats:
    """So that rounding leaves what is certain at just 1."""
    shares: Floats = sums / sums.sum(axis=1, keepdims=True)
    return shares


Block: TypeAlias = Early | Late


class Stretch(NamedTuple):
    """A block, with its steps and its run's label. That is empty where there is only one run."""

    run: str
    steps: range
    block: Block
