"""Filling gaps for the search, by stochastic EM: each is drawn given the rest of its row."""

from __future__ import annotations

import math

import numpy as np

from probkb.data.structure.scores import Sample, cells_of
from probkb.model.histories import members
from probkb.model.numeric.numbers import Floats

_MOST_COPIES, _MOST_CELLS, _SWEEPS = 200_000, 1 << 22, 3


class Imputation:
    """`sample` has the rows, with their gaps as last drawn."""

    def __init__(self, sample: Sample, seed: int) -> None:
        codes, sizes, weights = sample
        if weights is not None:  # the cases of one row must not all get the same draw
            is_open = (codes < 0).any(axis=0)
            most = np.where(is_open, max(1, _MOST_COPIES // is_open.sum()), 1)
            copies = np.minimum(np.ceil(weights), most).astype(int)
            codes, weights = codes.repeat(copies, axis=1), (weights / copies).repeat(copies)
        self.sample, self._random = (
            Sample(codes.copy(), sizes, weights),
            np.random.default_rng(seed),
        )
        self._gaps = [np.flatnonzero(column < 0) for column in codes]
        for column, gaps in zip(self.sample.codes, self._gaps):
            seen = column[column >= 0]
            column[gaps] = self._random.choice(seen, len(gaps)) if len(seen) else 0

    def redraw(self, parents: list[int]) -> None:
        """Gibbs sampling, from this graph's tables as the filled rows give them."""
        codes, sizes, _ = self.sample
        families = [[*members(own), v] for v, own in enumerate(parents)]
        families = [f for f in families if math.prod(sizes[v] for v in f) <= _MOST_CELLS]
        for _ in range(_SWEEPS):
            tables = list(map(self._log_table, families))
            for v, gaps in enumerate(self._gaps):
                rows, logs = codes[:, gaps], self._random.gumbel(size=(sizes[v], len(gaps)))
                for family, table in zip(families, tables):
                    for state in range(sizes[v] if v in family else 0):
                        rows[v] = state
                        logs[state] += table[cells_of(rows, sizes, family)]
                codes[v, gaps] = logs.argmax(axis=0)

    def _log_table(self, family: list[int]) -> Floats:
        codes, sizes, weights = self.sample
        cells, size = math.prod(sizes[v] for v in family), sizes[family[-1]]
        counts = np.bincount(cells_of(codes, sizes, family), weights, cells).reshape(-1, size)
        logs: Floats = np.log((counts + 1 / size) / (counts.sum(axis=1, keepdims=True) + 1))
        return logs.ravel()
