"""What every family of densities can do. The families themselves are in `densities`."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, partial

import numpy as np

from probkb.deferred import mpmath
from probkb.model.distributions.distribution import (
    PRECISIONS,
    Bound,
    Convert,
    Precise,
    Real,
    Univariate,
    check_reach,
    inexact_moments,
    log,
    mp,
    precisely,
    real,
)
from probkb.model.distributions.moments import Moments, SampleMoments
from probkb.model.numeric.numbers import Bools, Floats, Number, exact_number, rounded

_STEPS = np.ldexp(1.0, np.arange(-1074, 1024))  # every power of 2 that a float can hold
_REACHES = 2.0 ** np.arange(-20, 20, 0.5)  # from the peak: the panels widen as the density falls
_gauss_legendre = cache(lambda: np.polynomial.legendre.leggauss(8))
_floats = partial(np.asarray, dtype=float)


class ContinuousDistribution(Univariate):
    """A family of densities. It overrides a method that is not abstract only for a closed form.

    For drawing and for quadrature, each distribution is laid on *the line*: `to_line` is a rising
    change of variable, such as the logarithm, after which the log of the density is concave.
    """

    needs = "parameters in their ranges"

    @property
    def peak(self) -> float:
        """Where the density on the line is highest."""
        return 0.0

    @abstractmethod
    def to_line(self, x: Fraction) -> float: ...

    @abstractmethod
    def from_line(self, y: Floats) -> Real: ...

    @abstractmethod
    def log_height(self, y: Real) -> Real:
        """The log of the density on the line, up to a constant."""

    # With a parameter for each case.

    @classmethod
    def is_sound(cls, *numbers: Floats) -> Bools:
        signs = [x > 0 for name, x in zip(cls.parameters, numbers) if name not in cls.signed]
        return np.asarray(np.all(signs, axis=0))

    @classmethod
    @np.errstate(all="ignore")
    def logs(cls, x: Floats, *numbers: Floats) -> Floats:
        """At an end of the range the formula may give 0 times infinity, so it moves just inside."""
        own = cls(*numbers)
        low, high, found = _floats(own.low), _floats(own.high), own.log_density(x, _floats)
        if (is_open := np.isnan(found)).any():
            inside = np.clip(x, np.nextafter(low, np.inf), np.nextafter(high, -np.inf))
            found = np.where(is_open, own.log_density(inside, _floats), found)
        return np.where((low <= x) & (x <= high), found, -np.inf)

    # Densities and moments.

    def at_end(self, x: Fraction) -> Bound | Precise:
        """The density at `low` or `high`. By default the formula holds there too."""
        return mp.exp(self.log_density(real(x), real))

    def log_density_at(self, x: Fraction) -> Precise:
        with precisely(PRECISIONS[-1]):
            if self.low < x < self.high:
                found: Precise = self.log_density(real(x), real)
                check_reach(found)
            else:
                found = mp.log(self.at_end(x) if x in (self.low, self.high) else 0)
            return mpmath.mp.make_mpf(found._mpf_)

    def truncated_moments(self, low: Bound, high: Bound) -> Moments:
        """By default they have the accuracy of floats."""
        points, shares = self.quadrature(low, high)
        mean = Fraction(math.fsum(shares * points))
        variance = Fraction(math.fsum(shares * (points - float(mean)) ** 2))
        return Moments(mean, variance + mean**2, False)

    def expected_within(self, low: Bound, high: Bound, weight: float) -> SampleMoments:
        points, shares = self.quadrature(low, high)
        return self.summary(points, weight * shares * self.can_fit(points))

    # Work on the line.

    def _on_line(self, low: Bound, high: Bound) -> tuple[float, float, float]:
        """The start of an interval on the line, its highest point, and its end."""
        start = -math.inf if low <= self.low else self.to_line(Fraction(low))
        end = math.inf if high >= self.high else self.to_line(Fraction(high))
        return start, min(max(self.peak, start), end), end

    @np.errstate(all="ignore")
    def quadrature(self, low: Bound, high: Bound) -> tuple[Floats, Floats]:
        """Gauss-Legendre points for the density between two numbers, with weights that sum to 1."""
        (start, top, end), (nodes, weights) = self._on_line(low, high), _gauss_legendre()
        edges = np.unique(np.clip(top + np.append(-_REACHES, _REACHES), start, end))
        if len(edges) == 1:  # Floats cannot tell the ends apart.
            return self.from_line(edges), np.ones(1)
        halves = np.diff(edges)[:, None] / 2
        line = (edges[:-1, None] + halves * (nodes + 1)).ravel()
        shares = (halves * weights).ravel() * np.exp(self.log_height(line) - self.log_height(top))
        return self.from_line(line[shares > 0]), shares[shares > 0] / shares.sum()

    @np.errstate(all="ignore")
    def draw(self, low: Bound, high: Bound, n: int, rng: np.random.Generator) -> Floats:
        """Rejection sampling, which keeps a fifth or more of its tries however far out they are.

        The log height is concave. So on each side of its top, the height lies under a curve
        that is flat until it has fallen by a factor of e, and from there on falls exponentially.
        """
        low, high = self.clipped(low, high)
        start, top, end = self._on_line(low, high)
        highest, reaches, tailed = self.log_height(top), [], []
        for side, room in (-1, top - start), (1, end - top):
            line = top + side * _STEPS
            fallen = (self.log_height(line) <= highest - 1) & (line != top)
            reach = _STEPS[np.append(fallen[:-1], True).argmax()]
            reaches.append(side * min(reach, room))
            tailed.append(reach < room)
        masses = np.abs(reaches) * [[1, 1], np.divide(tailed, math.e)]
        kept = np.empty(0) if start < end else np.full(n, start)
        while len(kept) < n:
            tries = 2 * (n - len(kept)) + 16
            in_tail, side_of = np.divmod(rng.choice(4, tries, p=masses.ravel() / masses.sum()), 2)
            steps = np.where(in_tail, 1 + rng.exponential(size=tries), rng.random(tries))
            y = top + steps * np.take(reaches, side_of)
            under = self.log_height(y) - highest >= -steps * in_tail - rng.exponential(size=tries)
            kept = np.append(kept, y[under & (start <= y) & (y <= end)])
        # Rounding must not carry a value over a threshold.
        inner = np.nextafter(rounded(low), np.inf), np.nextafter(rounded(high), -np.inf)
        return np.clip(self.from_line(kept[:n]), *inner)

    @np.errstate(all="ignore")
    def bulk(self, tail: float = 0.01) -> Sequence[Bound]:
        """The quantiles with this share beyond each, to about six digits, by the midpoint rule."""
        edges = self.peak + 1e-4 * np.sinh(np.linspace(-18, 18, 20_001))
        heights = self.log_height((edges[1:] + edges[:-1]) / 2)
        areas = np.cumsum(np.exp(heights - heights.max()) * np.diff(edges))
        ends = self.from_line(np.interp([tail, 1 - tail], areas / areas[-1], edges[1:]))
        return list(np.clip(ends, -1e300, 1e300))


class LocationScale(ContinuousDistribution):
    """A family of one shape, shifted and stretched. The line is (x - location) / scale.

    `log_height` must take mpmath numbers too, and `log_total` is the log of the area under it.
    """

    low: Bound = -math.inf
    log_total: float

    def __init__(self, location: Fraction, scale: Fraction) -> None:
        self.location, self.scale = location, scale

    def log_density(self, x: Real, number: Convert) -> Real:
        z = (x - number(self.location)) / number(self.scale)
        return self.log_height(z) - log(number(self.scale)) - self.log_total

    def to_line(self, x: Fraction) -> float:
        return rounded((x - self.location) / self.scale)

    def from_line(self, y: Floats) -> Real:
        return float(self.location) + float(self.scale) * y

    @staticmethod
    def moved(step: float, first: Fraction, *others: Fraction) -> tuple[Number, ...]:
        return first + exact_number(step) * others[0], *others


class SizeBiased(ContinuousDistribution):
    """A family in which x^k times a density is a multiple of another of its densities.

    So a truncated moment is the whole moment times a ratio of two areas.
    """

    @abstractmethod
    def biased(self, k: int) -> tuple[Fraction | Precise, ContinuousDistribution]:
        """The mean of x^k, and that other distribution."""

    def truncated_moments(self, low: Bound, high: Bound) -> Moments:
        with precisely():
            (first, once), (second, twice) = self.biased(1), self.biased(2)
            if (low, high) == (self.low, self.high) and isinstance(first, Fraction):
                return Moments(first, second)
            weight = self.area(low, high)
            return inexact_moments(
                once.area(low, high) / weight * first, twice.area(low, high) / weight * second
            )
