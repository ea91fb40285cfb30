"""The engine's results: weights, which need not sum to 1 and may be too small for floats."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from probkb.errors import TooLarge
from probkb.model.numeric.numbers import Bools, Floats, Ints, Objects

_DEEPEST = 1e7


class Weights:
    """A flat table of `cells`, in floats or exact numbers. A batch has a row of them for each case.

    If floats would not do (`needed_logs`), the cells are divided by exp(`scales`), so that their
    ratios survive; `logs` has them in full. A float 0 is a true zero or negligible beside the rest.
    """

    needed_logs = False
    scales: Any = 0.0  # a float, or one for each case

    def __init__(self, cells: Objects) -> None:
        self.cells = cells

    @classmethod
    def from_logs(cls, logs: Floats, total_first: bool = False) -> Weights:
        scales = logs[..., 0] if total_first else logs.max(axis=-1)
        scales = np.where(scales > -np.inf, scales, 0)
        with np.errstate(under="ignore", over="ignore"):
            weights = cls(np.exp(logs - scales[..., None]))
        weights.logs, weights.scales, weights.needed_logs = logs, scales[()], True
        return weights

    @cached_property
    def logs(self) -> Floats:
        """Natural logarithms, which are -inf only for what is impossible."""
        with np.errstate(divide="ignore"):
            logs: Floats = np.log(self.cells)
        return logs

    @property
    def possible(self) -> Bools:
        return self.logs > -np.inf if self.needed_logs else self.cells.astype(bool)

    @property
    def probability(self) -> Any:
        """Of two weights, the first one's share: a float, or an exact number."""
        holds, fails = self.cells.tolist()
        return holds / (holds + fails)

    @property
    def log_probability(self) -> float:
        """Its logarithm, with the digits kept near both 0 and 1."""
        holds, fails = map(float, self.logs)
        if holds >= fails:
            return 0.0 - math.log1p(math.exp(fails - holds))
        return holds - fails - math.log1p(math.exp(holds - fails))

    def __getitem__(self, at: int | Ints) -> Weights:
        """Some cases of a batch, or some cells of a table."""
        weights = Weights(self.cells[at])
        if self.needed_logs:
            weights.logs, weights.needed_logs = self.logs[at], True
            weights.scales = self.scales[at] if self.cells.ndim > 1 else self.scales
        return weights

    def spread(self, places: Ints, length: int) -> Weights:
        """A batch of longer tables, with these cells at `places` and zeros between."""
        weights = Weights(np.repeat(self.cells[:, :1] * 0, length, axis=1))
        if self.needed_logs:
            weights.logs[:, places] = self.logs
            weights.scales, weights.needed_logs = self.scales, True
        weights.cells[:, places] = self.cells
        return weights

    def correct(self, rows: Ints, better: Weights) -> None:
        """Replace some cases of a batch by their values from log space."""
        self.logs[rows], self.cells[rows] = better.logs, better.cells
        self.scales, self.needed_logs = np.zeros(len(self.cells)), True
        self.scales[rows] = better.scales

    def comparable(self) -> Weights:
        """These weights, unless their logarithms are too large to keep nine digits of a ratio."""
        if self.needed_logs and np.min(self.scales) < -_DEEPEST:
            raise TooLarge(
                f"the evidence has a probability below e^-{_DEEPEST:.0e}, where answers lose their "
                "digits: check it for a reading that is far out of range"
            )
        return self


class Marginals(NamedTuple):
    """The i-th variable has the `probabilities` from `starts[i]` to `starts[i + 1]`.

    `logs` are those of their weights, where floats may not hold them. The weight of the evidence
    is `total` times exp(`scale`).
    """

    variables: Sequence[int]
    starts: Ints
    probabilities: Objects
    logs: Floats | None
    total: Any
    scale: float


class Gradients(NamedTuple):
    """For each variable a (rows, states) array, like its CPD as written; each case's log weight."""

    by_cpd: dict[int, Floats]
    log_weights: Floats
