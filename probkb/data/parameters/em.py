"""Expectation maximisation (EM), which fits a network to rows that have gaps.

The E step works out the expected counts under the current numbers. The M step normalises those
counts into new numbers. The two alternate until the log-likelihood stops rising.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from numbers import Real
from typing import NamedTuple

import numpy as np

from probkb.data.counting.counts import (
    ParameterLayout,
    SufficientStatistics,
    normalised,
    with_numbers,
)
from probkb.data.datasets.rows import Dataset
from probkb.data.parameters.estimates import DensityEstimates
from probkb.data.parameters.families import SharedRows
from probkb.data.parameters.ties import TiedParameters
from probkb.engine import Limits, listener
from probkb.errors import ModelError, whole_number
from probkb.formats.tabular.tables import unheard
from probkb.model.collector import uncollected
from probkb.model.network import Network
from probkb.model.numeric.numbers import SMALLEST, Decimals, Floats, Numbers, Objects, exact_number
from probkb.table_options import TableOptions

_NOISE = 0.1  # the share of a hidden variable's first table that is drawn by chance


class LearningOptions(TableOptions, total=False):
    """The options that `probkb.fit` and `probkb.learn` share, and describe."""

    weights: str | None
    states: Mapping[str, Iterable[object]] | None
    bins: Mapping[str, int | Iterable[float]] | None
    densities: Mapping[str, str] | None
    iterations: int
    tolerance: float
    seed: int
    limits: Limits | None


class EMSettings(NamedTuple):
    """The options that steer EM, checked and with their defaults filled in."""

    smoothing: Fraction
    iterations: int
    tolerance: float
    seed: int
    limits: Limits

    @classmethod
    def checked(cls, smoothing: float | Fraction, options: LearningOptions) -> EMSettings:
        return cls(
            not_negative(smoothing, "smoothing"),
            whole_number(options.get("iterations", 200), "iterations", 1),
            float(not_negative(options.get("tolerance", 1e-6), "tolerance")),
            whole_number(options.get("seed", 0), "seed", 0),
            options.get("limits") or Limits(),
        )


def not_negative(value: object, name: str) -> Fraction:
    if not (isinstance(value, Real) and 0 <= float(value) < 1e100):
        raise ModelError(f"{name} is a number of 0 or more, not {value!r:.40}")
    return exact_number(value)


def expectation_maximisation(
    network: Network,
    data: Dataset,
    statistics: SufficientStatistics,
    prior: Mapping[int, Objects],
    hints: Mapping[int, Floats],
    ties: TiedParameters,
    shared: SharedRows,
    densities: DensityEstimates,
    settings: EMSettings,
) -> tuple[Network, int, bool]:
    """The network with its unsure CPDs fitted, the iterations taken, and whether they sufficed.

    The other CPDs must have their final numbers. `hints` are tables to start from where no row
    shows any entry. `prior` has tables of pseudo-counts.
    """
    layout, random = network.derived(ParameterLayout), np.random.default_rng(settings.seed)
    moving = {v for v in layout.places if statistics.unsure[v]}
    if moving & shared.variables:
        moving |= shared.variables
    if is_tied := bool(moving & ties.variables):
        moving |= ties.variables | shared.variables
    unsure = sorted(moving)

    def likeliest(counts: Floats, smoothing: float) -> dict[int, Floats]:
        entries = np.empty(layout.size)
        for v in unsure:
            layout.table(entries, v)[:] = normalised(layout.table(counts, v))
        if is_tied:
            entries[ties.places] = ties.pooled(counts, smoothing)
        return {v: layout.table(entries, v) for v in unsure}

    first, seen = np.zeros(layout.size), shared.pooled(statistics.seen)
    for v in unsure:
        layout.table(first, v)[:] = _first(network, v, layout.table(seen, v), hints.get(v), random)
    tables = likeliest(first[shared.firsts], 0)
    network = densities.first(network, statistics.unsure, random)
    added = np.full(layout.size, float(settings.smoothing))
    added[ties.places] = 0  # A param is smoothed once, not in each row.
    for v, counts in prior.items():
        layout.table(added, v)[:] += counts.astype(float)
    known = statistics.settled + added * shared.is_first  # So is a written row.
    scores, listen = [], listener.get()
    for iteration in range(1, settings.iterations + 1):
        with unheard(), uncollected():
            expected = data.expected_counts(_with(network, tables), settings.limits)
        score = expected.log_likelihood
        for v, table in tables.items():
            score += float(np.vdot(layout.table(known, v), np.log(np.maximum(table, SMALLEST))))
        tables = likeliest(shared.pooled(known + expected.counts), float(settings.smoothing))
        network = densities.fitted(network, statistics.settled_moments + expected.moments)
        scores.append(score)
        if listen:
            listen(1, settings.iterations)
        # Near a saddle the gains are small too, but growing.
        gains = np.abs(np.diff(scores[-3:])) / statistics.weight
        if len(gains) == 2 and gains[1] <= max(gains[0], 1e-14) < settings.tolerance:
            return _with(network, tables), iteration, True
    return _with(network, tables), settings.iterations, False


def _first(
    network: Network,
    v: int,
    seen: Floats,
    hint: Floats | None,
    random: np.random.Generator,
) -> Floats:
    """The table from which EM starts for v.

    No entry starts at 0, where EM would leave it, and no two hidden states start alike.
    """
    if seen.any():
        return normalised(seen.astype(float) + 1)
    drawn = normalised(random.random(seen.shape) + _NOISE)
    if hint is None or (len(hint) > 1 and (hint == hint[0]).all()):
        return drawn
    return network.cpds[v].first_guess(hint + _NOISE * (drawn - hint), drawn)


def _with(network: Network, tables: Mapping[int, Floats]) -> Network:
    """The network with these tables of floats. Equal tables share one object."""
    numbers: dict[int, Numbers] = {}
    made: dict[object, Numbers] = {}  # the members of a family have the same table
    for v, rows in tables.items():
        if (key := (rows.shape, rows.tobytes())) not in made:
            entries = np.where(rows > 0, np.maximum(rows, SMALLEST), 0)
            made[key] = Decimals(entries, rows.sum(axis=1))
        numbers[v] = made[key]
    return with_numbers(network, numbers)
