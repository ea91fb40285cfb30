"""The two-phase revised simplex method with column generation: in floats, and then exactly.

The floats only suggest a basis. Every result comes from the exact run that starts there, which
usually has no pivot left to make.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from math import lcm
from random import Random
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat

from probkb.model.numeric.numbers import Ints, Objects, mapped
from probkb.proofs.polynomials import Clock

# Given a gain for each entry (floats, or whole numbers of any size), a column with the most.
Pricing: TypeAlias = Callable[[Objects], tuple[Hashable, Ints]]
Status: TypeAlias = Literal["optimal", "infeasible", "unbounded"]
_TOLERANCE, _NOISE = 1e-9, 1e-13  # the least gain or pivot in floats, and the least value
_ATTEMPTS = 3  # rounding can lead the floats astray; with more columns they take another path
_CANDIDATES = 64  # columns among which the steepest edge is taken
_REFRESH = 100  # pivots, after which a float inverse is worked out afresh


class Optimum(NamedTuple):
    """`amounts` has the columns in use. If there is no solution, `duals` show it (Farkas)."""

    status: Status
    amounts: dict[Hashable, fmpq]
    duals: Objects


def minimise(
    costs: Objects,
    matrix: Objects,
    targets: Objects,
    columns: Mapping[Hashable, Ints],
    clock: Clock,
    pricing: Pricing | None = None,
) -> Optimum:
    """Minimise `costs @ x` with `matrix @ x = targets`, where x is a sum of multiples of columns.

    No multiple is negative. `pricing` offers columns beyond those listed.
    """
    scales = np.array([(max(*abs(row), abs(b)) or fmpq(1)) for row, b in zip(matrix, targets)])
    scales[targets < 0] *= -1
    unit = max(abs(costs)) or fmpq(1)
    data = costs / unit, matrix / scales[:, None], targets / scales
    pool = _Pool(columns, len(costs), pricing)
    exact = _Simplex(*data, pool=pool, clock=clock)
    for _ in range(_ATTEMPTS):
        rough = _Simplex(*(part.astype(float) for part in data), pool=pool, clock=clock)
        with (
            suppress(np.linalg.LinAlgError, FloatingPointError),
            np.errstate(all="raise", under="ignore"),
        ):
            rough.solve()
        if exact.start_from(rough.basis):
            break
    status = exact.solve()
    amounts = {pool.keys[j]: x for j, x in zip(exact.basis, exact.values) if j >= 0 and x}
    return Optimum(status, amounts, exact.duals / scales * (unit if status == "optimal" else 1))


def whole_numbers(rationals: Objects) -> Objects:
    """Python's integers, in the same proportions."""
    common = lcm(*(int(x.denominator) for x in rationals))
    return mapped(lambda x: int(x.numerator) * (common // int(x.denominator)), rationals)


class _Pool:
    """The columns met so far."""

    def __init__(self, columns: Mapping[Hashable, Ints], size: int, pricing: Pricing | None):
        self.keys, self._pricing = list(columns), pricing
        self.vectors = np.zeros((len(columns) + 1, size))
        for j, vector in enumerate(columns.values()):
            self.vectors[j] = vector

    def best(self, gains: Objects, tolerance: float, most: int) -> Ints:
        """Some columns that gain more than the tolerance: known ones, or else a new one."""
        count = len(self.keys)
        known = self.vectors[:count]
        if gains.dtype == object:
            gains = whole_numbers(gains)
            known = known.astype(np.int64)
        if count and (scores := known @ gains).max() > tolerance:
            best = np.argsort(-scores, kind="stable")[:most]
            return best[scores[best] > tolerance]
        if self._pricing is None:
            return np.empty(0, np.int64)
        key, vector = self._pricing(gains)
        if vector @ gains <= tolerance:
            return np.empty(0, np.int64)
        if count == len(self.vectors):
            self.vectors = np.vstack([self.vectors, self.vectors])
        self.vectors[count] = vector
        self.keys.append(key)
        return np.array([count])


class _Simplex:
    """In the numbers that it is given. In `basis`, -1 is an artificial column."""

    def __init__(self, *data: Objects, pool: _Pool, clock: Clock) -> None:
        self._costs, self._matrix, self._targets = data
        self._pool, self._clock = pool, clock
        self._is_exact = self._matrix.dtype == object
        self._tolerance = 0 if self._is_exact else _TOLERANCE
        self._zero = self._targets * 0
        self.basis = np.full(len(self._targets), -1)
        self._inverse = np.eye(len(self.basis), dtype=int) + self._zero
        self.values, self.duals = self._targets.copy(), self._zero

    def start_from(self, basis: Ints) -> bool:
        """Take up a basis, and say if it is feasible. Negative columns become artificial ones."""
        try:
            self._inverse = self._inverted(basis)
        except ZeroDivisionError:
            return False
        is_negative = (values := self._inverse @ self._targets) < 0
        self._inverse[is_negative] *= -1
        self.basis, self.values = np.where(is_negative, -1, basis), abs(values)
        return not is_negative.any()

    def solve(self) -> Status:
        self._improve(is_first=True)
        if not self._is_feasible():
            return "infeasible"
        return self._improve(is_first=False)

    def _is_feasible(self) -> bool:
        return bool((self.values[self.basis < 0] <= self._tolerance).all())

    def _vectors(self, places: Ints) -> Objects:
        vectors: Objects = self._pool.vectors[places]
        return vectors.astype(np.int64).astype(object) if self._is_exact else vectors

    def _inverted(self, basis: Ints) -> Objects:
        vectors, artificial = self._vectors(basis).T * (basis >= 0), np.diag(1 * (basis < 0))
        if not self._is_exact:
            return np.array(np.linalg.inv(self._matrix @ vectors + artificial), float)
        a, b, c = (fmpq_mat(part.tolist()) for part in (self._matrix, vectors, artificial))
        return np.array((a * b + c).inv().tolist(), object)

    def _perturbation(self) -> Objects:
        """Infinitesimal additions to the values. They break ties, so that no basis comes twice."""
        random = Random(0)
        return np.array([zero + random.randint(1 << 40, 1 << 41) for zero in self._zero])

    def _improve(self, is_first: bool) -> Status:
        """The first phase drives the artificial columns to 0, and the second keeps them there."""
        costs, tolerance = self._costs * (not is_first), self._tolerance
        if not (is_first or costs.any()):
            return "optimal"
        in_basis = np.where(self.basis < 0, int(is_first), self._vectors(self.basis) @ costs)
        ties, pivots, noise = self._perturbation(), 0, tolerance and _NOISE
        while not (is_first and self._is_feasible()):
            self._clock.left()
            self.duals = in_basis @ self._inverse
            gains = self.duals @ self._matrix - costs
            candidates = self._pool.best(gains, tolerance, 1 if self._is_exact else _CANDIDATES)
            if not len(candidates):
                break
            vectors = self._vectors(candidates)
            steps = self._inverse @ (self._matrix @ vectors.T)
            k = ((vectors @ gains) ** 2 / (1 + (steps * steps).sum(axis=0))).argmax()
            entering, vector, step = candidates[k], vectors[k], steps[:, k]
            stuck = np.flatnonzero((self.basis < 0) & (abs(step) > tolerance) & (not is_first))
            rows = stuck if len(stuck) else np.flatnonzero(step > tolerance)
            if not len(rows):
                return "unbounded"
            ratios = self.values[rows] / step[rows]
            rows = rows[ratios <= ratios.min() + noise]
            row = rows[(ties[rows] / step[rows]).argmin()]
            for part in (self._inverse, self.values, ties):
                leaving = part[row] / step[row]
                part -= np.multiply.outer(step, np.asarray(leaving))
                part[row] = leaving
            self.basis[row], in_basis[row] = entering, vector @ costs
            self.values[self.values < noise] = 0
            if len(stuck):
                ties = self._perturbation()
            pivots += 1
            if not (self._is_exact or pivots % _REFRESH):
                if pivots > _REFRESH * (10 + 2 * len(self.basis)):  # rounding has made it cycle
                    break
                self._inverse = self._inverted(self.basis)
                self.values = np.maximum(self._inverse @ self._targets, 0)
        return "optimal"
