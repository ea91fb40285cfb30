"""What every continuous distribution can do, worked out from the few formulas that a family gives.

The families themselves are in `densities`. Areas come from mpmath, whose numbers do not underflow.
The precision rises until subtracting two tails leaves enough digits, so far tails and narrow
intervals are as accurate as the middle. mpmath is imported only when a formula first needs it.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cache, lru_cache
from threading import Lock
from typing import Any, TypeAlias

import numpy as np

from probkb.deferred import mpmath
from probkb.errors import TooLarge
from probkb.model.continuous.moments import Moments, SampleMoments
from probkb.model.numeric.numbers import Bools, Floats, Number, exact_number

Bound: TypeAlias = Fraction | float  # As the end of an interval, a float is infinite.
Precise: TypeAlias = "mpmath.mpf"
Real: TypeAlias = "Precise | Floats"  # One formula serves both.
Convert: TypeAlias = Callable[[Fraction], Real]

_PRECISIONS, _SPARE_BITS = (128, 384, 1280), 80
_LARGEST, _LOWEST_LOG = 10**300, -1e300
_STEPS = np.ldexp(1.0, np.arange(-1074, 1024))  # every power of 2 that a float can hold
_REACHES = 2.0 ** np.arange(-20, 20, 0.5)  # from the peak: the panels widen as the density falls
_gauss_legendre = cache(lambda: np.polynomial.legendre.leggauss(8))
_context, _lock = cache(lambda: mpmath.MPContext()), Lock()


class _OwnContext:
    """An mpmath context whose precision no other library shares. Use it only `precisely`."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_context(), name)


mp = _OwnContext()


@contextmanager
def precisely(bits: int = _PRECISIONS[1]) -> Iterator[None]:
    """Gives one thread the use of `mp`, by default with digits to spare for subtractions."""
    with _lock, mp.workprec(bits):
        yield


def real(x: Fraction) -> Precise:
    return mp.mpf(x.numerator) / x.denominator


def log(x: Real) -> Real:
    return np.log(x) if isinstance(x, float | np.ndarray) else mp.log(x)


def rounded(x: Bound) -> float:
    """The nearest float, which is infinite for a number beyond them all."""
    try:
        return float(x)
    except OverflowError:
        return math.inf if x > 0 else -math.inf


def check_reach(logarithm: Precise) -> None:
    if logarithm < _LOWEST_LOG:
        raise TooLarge(
            "a value lies so far out that no float holds even the log of its probability"
        )


def inexact_moments(first: Precise, second: Precise) -> Moments:
    if abs(mp.mag(second)) > 1 << 16:
        raise TooLarge("this density's mean is too far from 1 to work out: change its units")
    return Moments(_fraction(first), _fraction(second), False)


def _fraction(x: Precise) -> Fraction:
    return Fraction(*map(int, mpmath.libmp.to_rational(x._mpf_)))


class ContinuousDistribution(ABC):
    """A subclass is a family, and takes its parameters as Fractions. An instance is one member.

    A family must give the abstract methods. The others are right for any family, which overrides
    them only where it has a closed form.

    For drawing and for quadrature, each distribution is laid on *the line*: `to_line` is a rising
    change of variable, such as the logarithm, after which the log of the density is concave.
    """

    parameters: Sequence[str]  # their names, for messages
    signed: Sequence[str] = ()  # the parameters that need not be positive
    low: Bound = Fraction(0)
    high: Bound = math.inf
    peak = 0.0  # where the density on the line is highest

    has_fixed_ends = True  # EM cannot fit a family whose parameters move `low` or `high`.
    keeps_readings = False  # True if the moments of the `statistics` are not sufficient for a fit.
    fitted_range = "in its range"  # what `can_fit` accepts, for messages
    fitted_format = ".15g"  # how an estimate is rounded

    # What a family must give.

    @abstractmethod
    def tail(self, x: Fraction) -> tuple[bool, Precise]:
        """For an x strictly between `low` and `high`: whether it is in the upper tail, and the area
        of that tail. Give the smaller one where the larger would lose digits.
        """

    @abstractmethod
    def log_density(self, x: Real, number: Convert) -> Real:
        """At such an x, an mpmath number or an array. `number` converts the parameters to suit."""

    @abstractmethod
    def to_line(self, x: Fraction) -> float: ...

    @abstractmethod
    def from_line(self, y: Floats) -> Real: ...

    @abstractmethod
    def log_height(self, y: Real) -> Real:
        """The log of the density on the line, up to a constant."""

    @staticmethod
    @abstractmethod
    def estimate(sample: SampleMoments) -> Sequence[float]:
        """The maximum-likelihood parameters."""

    # Parameters.

    @classmethod
    def fault(cls, name: str, value: Number) -> str:
        """What this parameter must be and is not, or nothing if it is sound."""
        if not isinstance(value, Fraction):
            return "" if value.free_symbols else "a finite number"
        if value <= 0 and name not in cls.signed:
            return "above 0"
        if value and not 1 <= abs(value) * _LARGEST <= _LARGEST**2:
            return "from 1e-300 to 1e300 in size"
        return ""

    # Densities and areas.

    def at_end(self, x: Fraction) -> Bound | Precise:
        """The density at `low` or `high`. By default the formula holds there too."""
        return mp.exp(self.log_density(real(x), real))

    def log_density_at(self, x: Fraction) -> Precise:
        """The log density at any number. Far out, floats would lose the digits that differ."""
        with precisely(_PRECISIONS[-1]):
            if self.low < x < self.high:
                found: Precise = self.log_density(real(x), real)
                check_reach(found)
            else:
                found = mp.log(self.at_end(x) if x in (self.low, self.high) else 0)
            return mpmath.mp.make_mpf(found._mpf_)

    def clipped(self, low: Bound, high: Bound) -> tuple[Bound, Bound]:
        """The part of an interval that lies in the range. If there is none, low >= high."""
        return max(low, self.low), min(high, self.high)

    def exact_area(self, low: Bound, high: Bound) -> Fraction | None:
        """The probability of lying between two numbers, in a family where it is always rational."""
        return None

    @lru_cache(1 << 14)  # noqa: B019
    def log_area(self, low: Bound, high: Bound) -> float:
        """The log of the probability of lying between two numbers."""
        low, high = self.clipped(low, high)
        if low >= high:
            return -math.inf
        with precisely(_PRECISIONS[0]):
            return min(0.0, float(mp.log(self.area(low, high))))

    def area(self, low: Bound, high: Bound) -> Precise:
        """The area over a `clipped` interval, at no less than the precision in force."""
        for bits in [bits for bits in _PRECISIONS if bits >= mp.prec]:
            with mp.workprec(bits):
                starts_high, first = (False, 0) if low == self.low else _tail(self, low, bits)
                ends_high, last = (True, 0) if high == self.high else _tail(self, high, bits)
                terms = [ends_high - starts_high, first if starts_high else -first]
                terms.append(-last if ends_high else last)
                total = mp.fsum(terms)
                if total > mp.ldexp(max(map(abs, terms)), _SPARE_BITS - bits):
                    return total
        raise TooLarge(
            "two thresholds lie too near each other to work out the area between them: move one"
        )

    # Moments.

    def moments(self, low: Bound, high: Bound) -> Moments | None:
        """The moments given that the value lies between two numbers, or None if it cannot."""
        if low == high:
            return Moments(x := Fraction(low), x * x)
        low, high = self.clipped(low, high)
        return self.truncated_moments(low, high) if low < high else None

    def truncated_moments(self, low: Bound, high: Bound) -> Moments:
        """The moments in a `clipped` interval. By default they have the accuracy of floats."""
        points, shares = self.quadrature(low, high)
        mean = Fraction(math.fsum(shares * points))
        variance = Fraction(math.fsum(shares * (points - float(mean)) ** 2))
        return Moments(mean, variance + mean**2, False)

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
        """Random values, given that they lie between two numbers.

        This is rejection sampling, which keeps a fifth or more of its tries however far out they
        are. The log height is concave. So on each side of its top, the height lies under a curve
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
    def bulk(self) -> Sequence[Bound]:
        """Roughly the ends of the middle 98%, for the axis of a picture."""
        line = self.peak + 1e-4 * np.sinh(np.linspace(-15, 15, 1001))
        heights = self.log_height(line)
        areas = np.cumsum(np.exp(heights - heights.max()) * np.gradient(line))
        ends = self.from_line(np.interp([0.01, 0.99], areas / areas[-1], line))
        return list(np.clip(ends, -1e300, 1e300))

    # Fitting.

    @staticmethod
    def statistics(x: Floats) -> tuple[Real, Real]:
        """The two functions of a reading whose `SampleMoments` are all that `estimate` is given."""
        return x, x

    @classmethod
    @np.errstate(all="ignore")
    def can_fit(cls, values: Floats) -> Bools:
        """Which of these readings the family can be fitted to."""
        x, y = cls.statistics(values)
        return (
            np.isfinite(x)
            & np.isfinite(y)
            & (float(cls.low) <= values)
            & (values <= float(cls.high))
        )

    @classmethod
    def summary(cls, values: Floats, weights: Floats) -> SampleMoments:
        """The sufficient statistics of weighted readings."""
        values, weights = values[weights > 0], weights[weights > 0]
        if not len(values):
            return SampleMoments()
        x, y = cls.statistics(values)
        mean, other = (float(np.average(each, weights=weights)) for each in (x, y))
        squares = float(weights @ (x - mean) ** 2)
        kept = (np.array([values, weights]),) if cls.keeps_readings else ()
        return SampleMoments(float(weights.sum()), mean, other, squares, x.min(), x.max(), kept)

    def expected(self, weight: float) -> SampleMoments:
        """The summary that this many readings would have on average, for use as a prior."""
        return self.expected_within(self.low, self.high, weight)

    def expected_within(self, low: Bound, high: Bound, weight: float) -> SampleMoments:
        """The same for missing readings that lie between two numbers, by quadrature."""
        points, shares = self.quadrature(low, high)
        return self.summary(points, weight * shares * self.can_fit(points))

    @staticmethod
    def moved(step: float, first: Fraction, *others: Fraction) -> tuple[Number, ...]:
        """The parameters of a neighbour, for EM to start from. The step is from -1 to 1."""
        return first * exact_number(math.exp(step / 2)), *others


@lru_cache(256)
def _tail(distribution: ContinuousDistribution, x: Fraction, bits: int) -> tuple[bool, Precise]:
    """Neighbouring intervals share an end, so it is remembered for the precision in force."""
    return distribution.tail(x)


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
