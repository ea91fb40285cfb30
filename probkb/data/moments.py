"""Sufficient statistics of readings, and the maximum-likelihood density for them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from probkb.deferred import mpmath
from probkb.errors import ModelError
from probkb.logic.words import numeral
from probkb.model.cpds import Density
from probkb.model.densities import family_of
from probkb.model.numbers import Bools, Floats

FAMILIES = ("Normal", "LogNormal", "Uniform", "Exponential", "Gamma", "Beta")
RANGES = {
    "lognormal": "above 0",
    "gamma": "above 0",
    "exponential": "of 0 or more",
    "beta": "strictly between 0 and 1",
}
# The two functions of a reading whose means, or whose first's spread or range, settle a family.
_STATISTICS: dict[str, Callable[[Floats], tuple[Floats, Floats]]] = {
    "lognormal": lambda x: (np.log(x), x),
    "gamma": lambda x: (x, np.log(x)),
    "beta": lambda x: (np.log(x), np.log1p(-x)),
}
_NEWTON_STEPS = 100


@dataclass(frozen=True)
class SampleMoments:
    """Of weighted readings: the means of two statistics, and the first's squared deviations."""

    weight: float = 0.0
    mean: float = 0.0
    other_mean: float = 0.0
    squares: float = 0.0
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, family: str, values: Floats, weights: Floats) -> SampleMoments:
        values, weights = values[weights > 0], weights[weights > 0]
        if not len(values):
            return cls()
        x, y = _STATISTICS.get(family.lower(), lambda x: (x, x))(values)
        mean, other = (float(np.average(each, weights=weights)) for each in (x, y))
        squares = float(weights @ (x - mean) ** 2)
        return cls(float(weights.sum()), mean, other, squares, float(x.min()), float(x.max()))

    @classmethod
    def expected(cls, density: Density, weight: float) -> SampleMoments:
        """What this many readings from a density would give, on average."""
        a, b = (float(density.parameters[i]) for i in (0, -1))
        match density.family.lower():
            case "uniform":
                return cls(weight, low=a, high=b)
            case "exponential":
                found = 1 / a, 0.0, 0.0
            case "gamma":
                found = a * b, _psi(a) + math.log(b), 0.0
            case "beta":
                found = _psi(a) - _psi(a + b), _psi(b) - _psi(a + b), 0.0
            case _:
                found = a, 0.0, weight * b * b
        return cls(weight, *found, -math.inf, math.inf)

    def __add__(self, other: SampleMoments) -> SampleMoments:
        """By Chan's pairwise update, which keeps a small spread round a large mean."""
        if not (self.weight and other.weight):
            return self if self.weight else other
        share, step = other.weight / (self.weight + other.weight), other.mean - self.mean
        return SampleMoments(
            self.weight + other.weight,
            self.mean + share * step,
            self.other_mean + share * (other.other_mean - self.other_mean),
            self.squares + other.squares + self.weight * share * step * step,
            min(self.low, other.low),
            max(self.high, other.high),
        )

    def likeliest(self, family: str) -> Density | None:
        """None if the readings are too few or too much alike to settle one."""
        kind = family.lower()
        if not self.weight or (self.low == self.high and kind != "exponential"):
            return None
        try:
            # A range is kept to the last digit, so that it holds its ends.
            words = (repr(x) if kind == "uniform" else f"{x:.15g}" for x in self._parameters(kind))
            family_of(density := Density(family, tuple(map(numeral, words))))
        except (ModelError, ArithmeticError, ValueError, TypeError):  # some number is not finite
            return None
        return density

    def _parameters(self, kind: str) -> tuple[float, ...]:
        match kind:
            case "uniform":
                return self.low, self.high
            case "exponential":
                return (1 / self.mean,)
            case "gamma":
                shape = _gamma_shape(math.log(self.mean) - self.other_mean)
                return shape, self.mean / shape
            case "beta":
                return _beta_shapes(self.mean, self.other_mean)
        return self.mean, math.sqrt(self.squares / self.weight)


MomentsByRow: TypeAlias = Mapping[tuple[int, int], SampleMoments]  # by variable and row of its CPD


def summed(*every: MomentsByRow) -> MomentsByRow:
    total: dict[tuple[int, int], SampleMoments] = {}
    for each in every:
        for key, moments in each.items():
            total[key] = total.get(key, SampleMoments()) + moments
    return total


def in_range(family: str, values: Floats) -> Bools:
    """The readings that a density of this family can be fitted to."""
    with np.errstate(all="ignore"):
        x, y = _STATISTICS.get(family.lower(), lambda x: (x, x))(values)
    return np.isfinite(x) & np.isfinite(y) & ((values >= 0) | (family.lower() not in RANGES))


def _psi(x: float, order: int = 0) -> float:
    """The digamma function, or its derivative."""
    return float(mpmath.psi(order, x))


def _gamma_shape(gap: float) -> float:
    """Solves log k - psi(k) = gap by Newton's method, which rises to the root from 1 / 2 gap."""
    shape = 0.5 / gap
    for _ in range(_NEWTON_STEPS if gap > 0 else 0):
        step = (math.log(shape) - _psi(shape) - gap) / (1 / shape - _psi(shape, 1))
        shape -= step
        if abs(step) < 1e-9 * shape:
            break
    return shape


def _beta_shapes(*mean_logs: float) -> tuple[float, ...]:
    """Solves psi(shape) - psi(their sum) = mean log, for both shapes, by Newton's method."""
    means = np.exp(mean_logs)
    shapes = 0.5 + means * (0.5 / (1 - float(means.sum())))
    for _ in range(_NEWTON_STEPS if shapes.min() > 0 else 0):
        errors = np.array([_psi(x) for x in shapes]) - _psi(shapes.sum()) - mean_logs
        slopes = np.diag([_psi(x, 1) for x in shapes]) - _psi(shapes.sum(), 1)
        step = np.linalg.solve(slopes, errors)
        shapes = np.maximum(shapes - step, shapes / 4)
        if (np.abs(step) < 1e-9 * shapes).all():
            break
    return tuple(shapes.tolist())
