"""Conditioning linear Gaussian equations on readings, as one linear system.

Each variable gives an equation `M x = r + noise` in the hidden variables x, with what was read
moved into r. With V the noises' variances, the posterior mean solves the *augmented system* of
weighted least squares (Björck, Numerical Methods for Least Squares Problems, section 2.5):

    [ V   M ] [ λ ]   [ r ]
    [ Mᵀ  0 ] [ x ] = [ 0 ]

Unlike a precision matrix it allows a variance of 0, as a definition has. Unlike a covariance matrix
it is as sparse as the graph. Its determinant is that of the readings' covariance.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from probkb.deferred import lapack
from probkb.errors import ModelError, TooLarge
from probkb.model.budget import require_memory
from probkb.model.numeric.numbers import Floats, Ints

_LARGEST_DENSE = 200
# V is scaled to be small beside M, since pivots from V would form the normal equations, which lose
# twice the digits. But it stays far above M's rounding errors, which must never become pivots. One
# step of iterative refinement then wins back what that scaling costs.
_ROOT_OF_SMALL = 2.0**-13


class System:
    """The augmented system, with each row and column multiplied by one of the `scales`.

    Right-hand sides and results have a column for each case.
    """

    def __init__(self, matrix: Any, scales: Floats, deviations: Floats) -> None:
        self._matrix, self._scales, self._deviations = matrix, scales, deviations
        self._n = len(deviations)
        self._solve: Callable[[Floats], Floats]
        if isinstance(matrix, np.ndarray):
            factors, swaps, _ = lapack.dgetrf(matrix.T)  # It is symmetric, and LAPACK's order.
            self._pivots = factors.diagonal()
            self._solve = lambda sides: lapack.dgetrs(factors, swaps, sides)[0]
            return
        from scipy.sparse.linalg import splu

        try:
            factors = splu(matrix)
        except RuntimeError:  # A pivot has underflowed.
            raise _out_of_range() from None
        self._pivots, self._solve = factors.U.diagonal(), factors.solve

    @np.errstate(all="ignore")
    def _solved(self, sides: Floats, part: slice) -> tuple[Floats, Floats]:
        """λ times the deviations, and x, where the right-hand side is 0 outside this part."""
        whole = np.zeros((len(self._scales), sides.shape[1]))
        whole[part] = sides * self._scales[part]
        found = self._solve(whole)
        found += self._solve(whole - self._matrix @ found)
        found *= self._scales
        if not abs(found).max(initial=0) < 1e150:
            raise _out_of_range()
        return found[: self._n] * self._deviations, found[self._n :]

    def means(self, sides: Floats) -> Floats:
        """The posterior means, given r."""
        return self._solved(sides, np.s_[: self._n])[1]

    def log_likelihoods(self, sides: Floats) -> Floats:
        """The log density of the readings, given r."""
        noises, means = self._solved(sides, np.s_[: self._n])
        log_determinant = np.log(abs(self._pivots)).sum() - 2 * np.log(self._scales).sum()
        constant = log_determinant + (self._n - len(means)) * math.log(math.tau)
        return np.asarray(-((noises**2).sum(axis=0) + constant) / 2)

    def loadings(self, weights: Floats) -> Floats:
        """A weighted sum of the hidden variables, as its mean plus standard Normals times these.

        So the covariance of two such sums is the dot product of their loadings.
        """
        return self._solved(weights, np.s_[self._n :])[0]

    def covariances(self, weights: Floats) -> Floats:
        """Of each hidden variable with a weighted sum of them."""
        return -self._solved(weights, np.s_[self._n :])[1]

    def draws(self, sides: Floats, rng: np.random.Generator) -> Floats:
        """The means under freshly drawn noises are draws from the posterior (Matheron's rule)."""
        return self.means(sides + self._deviations * rng.standard_normal(sides.shape))


def augmented(
    rows: Ints, columns: Ints, values: Floats, deviations: Floats, hidden: int
) -> tuple[Any, Floats, Floats]:
    """What a `System` takes, where M has `values` at (`rows`, `columns`).

    Each equation's noise has one of the `deviations`. A large matrix is sparse.
    """
    n, size, units = len(deviations), len(deviations) + hidden, deviations
    if not deviations.all():
        units = _with_stand_ins(rows, columns, values, deviations, hidden)
    norms = np.bincount(columns, abs(values) / units[rows], hidden)
    scales = np.concatenate([_ROOT_OF_SMALL / units, 1 / (_ROOT_OF_SMALL * norms)])
    columns, first = columns + n, np.arange(n)
    scaled = values * scales[rows] * scales[columns]
    entries = np.concatenate([(deviations * scales[:n]) ** 2, scaled, scaled])
    places = np.concatenate([first, rows, columns]), np.concatenate([first, columns, rows])
    if size <= _LARGEST_DENSE:
        matrix = np.zeros((size, size))
        matrix[places] = entries
    else:
        from scipy.sparse import csc_array

        matrix = csc_array((entries, places))
    return matrix, scales[:, None], deviations[:, None]


def _out_of_range() -> TooLarge:
    return TooLarge(
        "the means or variances of these Normals pass 1e150: check their slopes and units"
    )


def _with_stand_ins(
    rows: Ints, columns: Ints, values: Floats, deviations: Floats, hidden: int
) -> Floats:
    """A scale for the equations without noise. Raises if one of them follows from the others."""
    exact, noisy = deviations[rows] == 0, deviations[deviations > 0]
    if len(deviations) > hidden:
        equations, used = (np.unique(x[exact], return_inverse=True)[1] for x in (rows, columns))
        shape = len(deviations) - len(noisy), used.max(initial=0) + 1
        require_memory(shape[0] * shape[1] * 400, "checking these definitions", "use fewer")
        matrix = np.zeros(shape)
        matrix[equations, used] = values[exact]
        if np.linalg.matrix_rank(matrix) < len(matrix):
            raise ModelError(
                "a reading of a definition follows from the other readings, so together they "
                "have no density: leave one out"
            )
    return np.where(deviations > 0, deviations, noisy.min())
