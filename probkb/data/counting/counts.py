"""Sufficient statistics: how often the cases use each entry of each CPD, or are expected to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from operator import add
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from probkb.data.coding.cases import Cases, Codes, RowError, options_taken
from probkb.data.coding.readings import pieces_of
from probkb.data.counting.continuous import Readings, moments_of
from probkb.data.counting.moments import MomentsByRow
from probkb.engine import Beliefs, Limits
from probkb.errors import ImpossibleEvidence
from probkb.model.continuous.values import piece_of
from probkb.model.network import Network
from probkb.model.numeric.numbers import Bools, Floats, Ints, Numbers, Objects, exact_number, mapped

T = TypeVar("T", bound=np.generic)
_READINGS_AT_ONCE = 1 << 20  # times the rows of their CPD


class ParameterLayout:
    """Where each CPD that is to be fitted lies in one flat vector of all their entries.

    Variable v has the slice `places[v]`, and its table has the shape `shapes[v]`, which is (rows,
    states). Get one by `network.derived(ParameterLayout)`, so that it is worked out once.
    """

    def __init__(self, network: Network) -> None:
        self.shapes = {
            v: (cpd.row_count(network, v), network.sizes[v])
            for v, cpd in enumerate(network.cpds)
            if cpd.has_chosen_numbers
        }
        ends = list(accumulate((rows * size for rows, size in self.shapes.values()), initial=0))
        self.places = dict(zip(self.shapes, map(slice, ends, ends[1:])))
        self.size = ends[-1]

    def table(self, vector: NDArray[T], v: int) -> NDArray[T]:
        """A view of the part of `vector` that belongs to v, with the shape (rows, states)."""
        return vector[self.places[v]].reshape(self.shapes[v])


class IncompleteCases(NamedTuple):
    """The distinct cases whose gaps need EM.

    `codes` has the shape (variables, cases). For each case, `counts` has its total weight, and
    `rows` has the first row of the table that shows it, for use in errors.
    """

    codes: Codes
    counts: Floats
    rows: Ints
    readings: dict[int, Floats]


class Additive:
    """A base for dataclasses of totals. Two are added field by field, and Booleans by "or"."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, vars(self).values(), vars(other).values()))


@dataclass
class SufficientStatistics(Additive):
    """What one pass over the rows can count without inference.

    `seen` and `settled` are vectors in the `ParameterLayout`. `seen` counts every row that shows an
    entry, which means both the variable's state and the case of its parents. `settled` counts only
    the rows that need no EM. The two sets of moments are the same for densities.

    `unsure` says of each variable whether some row bears on its table without showing the entry.
    """

    rows: int
    weight: float
    seen: Floats
    settled: Floats
    unsure: Bools
    seen_moments: MomentsByRow
    settled_moments: MomentsByRow


@dataclass
class ExpectedStatistics(Additive):
    """The result of an E step: expected counts in the `ParameterLayout`, and expected moments."""

    counts: Floats | float = 0.0
    log_likelihood: float = 0.0
    moments: MomentsByRow = field(default_factory=MomentsByRow)


def count(
    network: Network, cases: Cases, weights: Floats
) -> tuple[SufficientStatistics, IncompleteCases]:
    """Count each row as often as its weight says, and set aside the cases that need EM."""
    layout, size = network.derived(ParameterLayout), cases.size
    codes = cases.codes_of_all(network.variables)
    for v, values in cases.readings.items():
        read = ~np.isnan(values)
        codes[v, read] = piece_of(pieces_of(network, v), values[read])
    columns = dict(enumerate(codes))
    for d, options in options_taken(network, network.decisions, columns, size).items():
        codes[d] = options
    for v in network.order:
        if network.sizes[v] == 1 and not network.parents[v]:
            codes[v] = 0
        elif network.cpds[v].meaning:
            _define(network, v, codes)
    # A gap with nothing observed below it sums to 1, so the rest of its row can be counted.
    known = codes >= 0
    matters = known.copy()
    for v in reversed(network.order):
        if (cycle := network.cycles.get(v, ())) and v == cycle[-1]:
            matters[[*cycle]] = matters[[*cycle]].any(axis=0)
        for parent in network.parents[v]:
            matters[parent] |= matters[v]
    dense = [v for v, cpd in enumerate(network.cpds) if cpd.densities]
    shown = {v: network.cpds[v].showing(network, v, known) for v in (*layout.places, *dense)}
    unsure, open_ = np.zeros(len(network), bool), (matters & ~known).any(axis=0)
    for v in shown:
        if (hidden := matters[v] & ~shown[v]).any():
            unsure[v] = True
            open_ |= hidden
    seen, settled = np.zeros((2, layout.size))
    rows = np.flatnonzero(open_ & (weights > 0))
    unless_ones = None if (weights == 1).all() else weights  # Plain counting is faster.
    for v, place in layout.places.items():
        (cpd := network.cpds[v]).require_slopes(network, v, "fit")
        if shown[v].any():
            length = place.stop - place.start
            entries = cpd.rows_in(network, v, codes) * network.sizes[v] + codes[v]
            entries = entries if shown[v].all() else np.where(shown[v], entries, length)
            seen[place] = settled[place] = np.bincount(entries, unless_ones, length)[:length]
            if len(rows):
                entries[rows] = length
                settled[place] = np.bincount(entries, unless_ones, length)[:length]
    seen_moments, settled_moments = MomentsByRow(), MomentsByRow()
    for v, values in cases.readings.items():
        of_all, of_settled = moments_of(
            network, v, codes, values, weights, shown[v], shown[v] & ~open_
        )
        seen_moments |= of_all
        settled_moments |= of_settled
    statistics = SufficientStatistics(
        size, float(weights.sum()), seen, settled, unsure, seen_moments, settled_moments
    )
    if cases.readings:  # which seldom repeat
        readings = {v: values[rows] for v, values in cases.readings.items()}
        return statistics, IncompleteCases(codes[:, rows], weights[rows], rows, readings)
    return statistics, _different(codes[:, rows], rows, weights[rows])


def expected_counts(gaps: IncompleteCases, network: Network, limits: Limits) -> ExpectedStatistics:
    """The E step: the expected sufficient statistics of some cases, and their log-likelihood."""
    widest = max((len(network.cpds[v].densities) for v in gaps.readings), default=1)
    step = max(1, _READINGS_AT_ONCE // widest)
    parts = (slice(start, start + step) for start in range(0, len(gaps.rows), step))
    return sum((_expected(network, gaps, part, limits) for part in parts), ExpectedStatistics())


def _expected(
    network: Network, gaps: IncompleteCases, part: slice, limits: Limits
) -> ExpectedStatistics:
    """The E step for one slice of the cases, which is small enough to hold all its readings."""
    layout, weights = network.derived(ParameterLayout), gaps.counts[part]
    readings = {v: values[part] for v, values in gaps.readings.items()}
    own = Readings(network, readings)
    extended, codes = own.network, np.vstack([gaps.codes[:, part], *own.codes])
    inference = Beliefs(extended, (), limits).prepare(deciding=True)
    by_cpd, logs = inference.expected_counts(range(len(extended)), codes.T, weights)
    if logs.min() == -np.inf:
        message = (
            "this row is impossible: it contradicts a definition, a noisy-or, a fixed table or "
            "the range of a density. Correct it"
        )
        raise RowError(gaps.rows[part][logs == -np.inf].min(), ImpossibleEvidence(message))
    counts = np.zeros(layout.size)
    for v in by_cpd.keys() & layout.places.keys():
        counts[layout.places[v]] = by_cpd[v].ravel()
    return ExpectedStatistics(counts, float(weights @ (logs + own.scales)), own.moments(by_cpd))


def _define(network: Network, v: int, codes: Codes) -> None:
    """Fill in a defined variable wherever its parents are observed."""
    cpd = network.cpds[v]
    follows = (codes[list(network.parents[v])] >= 0).all(axis=0)
    states = cpd.rows_in(network, v, codes)  # a definition has a row for each state
    if (wrong := follows & (codes[v] >= 0) & (codes[v] != states)).any():
        definition = f"{network.quoted(v)} := {cpd.meaning}"
        message = f'this row is impossible: it contradicts "{definition:.200}". Correct it'
        raise RowError(wrong.argmax(), ImpossibleEvidence(message))
    codes[v] = np.where(follows, states, codes[v])


def _different(codes: Codes, rows: Ints, weights: Floats) -> IncompleteCases:
    """Merge equal cases and sum their weights, so that EM works on each only once."""
    cases = np.ascontiguousarray(codes.T)
    as_bytes = cases.view(f"V{cases.shape[1] * cases.itemsize}").ravel()
    _, first, which = np.unique(as_bytes, return_index=True, return_inverse=True)
    counts = np.bincount(which, weights).astype(float)
    return IncompleteCases(np.ascontiguousarray(cases[first].T), counts, rows[first], {})


def exact_counts(counts: Floats) -> Objects:
    """The counts as exact numbers. Sums of fractional weights are rounded to 15 digits first."""
    if (counts % 1 == 0).all() and counts.max(initial=0) < 2**63:
        return counts.astype(np.int64).astype(object)
    return mapped(lambda count: exact_number(float(f"{count:.15g}")), counts)


class RelativeFrequencies(Numbers):
    """A fitted table: each count plus its pseudo-count `added`, divided by the sum of its row.

    A row whose sum is 0 is uniform.
    """

    def __init__(self, counts: Floats, added: Fraction | Objects) -> None:
        self._counts, self._added = counts, added
        self.floats = normalised(counts + np.asarray(added, float))

    @cached_property
    def exact(self) -> Objects:
        weights: Objects = exact_counts(self._counts) + self._added
        weights[~weights.astype(bool).any(axis=1)] += 1
        weights /= weights.sum(axis=1, keepdims=True)
        return weights


def normalised(counts: Floats) -> Floats:
    """Each row divided by its sum. A row whose sum is 0 becomes uniform."""
    sums = counts.sum(axis=1, keepdims=True)
    rows: Floats = np.where(sums > 0, counts / np.where(sums > 0, sums, 1), 1 / counts.shape[1])
    return rows


def with_numbers(network: Network, numbers: Mapping[int, Numbers]) -> Network:
    """The network with other numbers in some tables, and so without params."""
    cpds = [c.with_numbers(numbers[v]) if v in numbers else c for v, c in enumerate(network.cpds)]
    return network.changed(cpds=cpds, params=None, parents=network.parents)
