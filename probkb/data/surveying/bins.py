"""Cutting a measurement into bins, which become states in interval notation."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple

import numpy as np

from probkb.data.surveying.states import MOST_STATES
from probkb.errors import ModelError
from probkb.formats.tabular.columns import spellings
from probkb.logic.words import numeral, quote
from probkb.model.numeric.numbers import Floats
from probkb.model.variables.intervals import Edge, Interval, edge_in


class Histogram(NamedTuple):
    """The different values in rising order, and the weight of each."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Histogram:
        different, which = np.unique(values, return_inverse=True)
        return cls(different, np.bincount(which, weights).astype(float))


def checked_bins(name: str, bins: object) -> int | list[Edge]:
    """A count of bins, or their edges."""
    if isinstance(bins, Integral) and 2 <= int(bins) <= MOST_STATES:
        return int(bins)
    words = spellings(bins, "bins") if isinstance(bins, Iterable) else []
    edges = [edge for word in words if (edge := edge_in(word.strip())) is not None]
    if not 2 <= len(edges) == len(words) <= MOST_STATES + 1 or edges != sorted(set(edges)):
        raise ModelError(
            f"the bins of {quote(name)} are a count from 2 to {MOST_STATES:,}, or rising edges "
            f"such as [0, 10, 20, inf], not {bins!r:.60}"
        )
    return edges


def equal_counts(histogram: Histogram, count: int) -> list[Edge]:
    """Edges at the weighted quantiles, and infinite outer ones. Equal values share a bin."""
    values, weights = histogram
    below, cuts = weights.cumsum()[:-1], set()
    for k in range(1, count if len(below) else 0):
        cuts.add(int(np.abs(below * count - weights.sum() * k).argmin()))
    inner = [_roundest(*values[i : i + 2].tolist()) for i in sorted(cuts)]
    return [-math.inf, *inner, math.inf]


def bins_between(edges: Sequence[Edge]) -> tuple[str, ...]:
    """As in `pandas.cut` with `include_lowest`, a bin holds its upper edge."""
    return tuple(
        str(Interval(low, high, -math.inf < low == edges[0], high < math.inf))
        for low, high in pairwise(edges)
    )


def _roundest(low: float, high: float) -> Edge:
    """A number of few digits from `low` up to, but not including, `high`."""
    words = (f"{x:.{digits}g}" for digits in range(1, 17) for x in (low / 2 + high / 2, low))
    return numeral(next((word for word in words if low <= float(word) < high), repr(low)))
