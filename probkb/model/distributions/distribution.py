"""What a distribution over numbers can do, worked out from the few formulas that a family gives.

Areas come from mpmath, whose numbers do not underflow.
The precision rises until subtracting two tails leaves enough digits, so far tails and narrow
intervals are as accurate as the middle. mpmath is imported only when a formula first needs it.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cache, lru_cache
from threading import Lock
from typing import Any, TypeAlias

import numpy as np

from probkb.deferred import mpmath
from probkb.errors import TooLarge
from probkb.model.distributions.family import Family
from probkb.model.distributions.moments import Moments, SampleMoments
from probkb.model.numeric.numbers import Bools, Floats, Number, exact_number

Bound: TypeAlias = Fraction | float  # As the end of an interval, a float is infinite.
Precise: TypeAlias = "mpmath.mpf"
Real: TypeAlias = "Precise | Floats"  # One formula serves both.
Convert: TypeAlias = Callable[[Fraction], Real]

PRECISIONS, _SPARE_BITS = (128, 384, 1280), 80
_LARGEST, _LOWEST_LOG = 10**300, -1e300
_context, _lock = cache(lambda: mpmath.MPContext()), Lock()


class _OwnContext:
    """An mpmath context whose precision no other library shares. Use it only `precisely`."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_context(), name)


mp = _OwnContext()


@contextmanager
def precisely(bits: int = PRECISIONS[1]) -> Iterator[None]:
    """Gives one thread the use of `mp`, by default with digits to spare for subtractions."""
    with _lock, mp.workprec(bits):
        yield


def real(x: Fraction) -> Precise:
    return mp.mpf(x.numerator) / x.denominator


def log(x: Real) -> Real:
    return np.log(x) if isinstance(x, float | np.ndarray) else mp.log(x)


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


class Univariate(Family):
    """A family whose variables have no list of states: a density, or a count without an end.

    It takes its parameters as Fractions, and an instance is one member. A family must give the
    abstract methods. The others are right for any family.
    """

    signed: Sequence[str] = ()  # the parameters that need not be positive
    low: Bound = Fraction(0)
    high: Bound = math.inf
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
    def log_density_at(self, x: Fraction) -> Precise:
        """The log density at any number. Far out, floats would lose the digits that differ."""

    @abstractmethod
    def truncated_moments(self, low: Bound, high: Bound) -> Moments:
        """The moments in a `clipped` interval."""

    @abstractmethod
    def draw(self, low: Bound, high: Bound, n: int, rng: np.random.Generator) -> Floats:
        """Random values, given that they lie between two numbers."""

    @abstractmethod
    def bulk(self) -> Sequence[Bound]:
        """Roughly the ends of the middle 98%, for the axis of a picture."""

    @abstractmethod
    def expected_within(self, low: Bound, high: Bound, weight: float) -> SampleMoments:
        """The summary that this many missing readings between two numbers would have on average."""

    @staticmethod
    @abstractmethod
    def estimate(sample: SampleMoments) -> Sequence[float]:
        """The maximum-likelihood parameters."""

    # Parameters.

    @classmethod
    def fault(cls, name: str, value: Number) -> str:
        if not isinstance(value, Fraction):
            return "" if value.free_symbols else "a finite number"
        if value <= 0 and name not in cls.signed:
            return "above 0"
        if value and not 1 <= abs(value) * _LARGEST <= _LARGEST**2:
            return "from 1e-300 to 1e300 in size"
        return ""

    # Areas.

    def clipped(self, low: Bound, high: Bound) -> tuple[Bound, Bound]:
        """The part of an interval that lies in the range. If there is none, low >= high."""
        return max(low, self.low), min(high, self.high)

    def exact_area(self, low: Bound, high: Bound) -> Fraction | None:
        """The probability of lying between two numbers, where it is a handy fraction."""
        return None

    @lru_cache(1 << 14)  # noqa: B019
    def log_area(self, low: Bound, high: Bound) -> float:
        """The log of the probability of lying between two numbers."""
        low, high = self.clipped(low, high)
        if low >= high:
            return -math.inf
        with precisely(PRECISIONS[0]):
            return min(0.0, float(mp.log(self.area(low, high))))

    def area(self, low: Bound, high: Bound) -> Precise:
        """The area over a `clipped` interval, at no less than the precision in force."""
        for bits in [bits for bits in PRECISIONS if bits >= mp.prec]:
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

    @staticmethod
    def moved(step: float, first: Fraction, *others: Fraction) -> tuple[Number, ...]:
        """The parameters of a neighbour, for EM to start from. The step is from -1 to 1."""
        return first * exact_number(math.exp(step / 2)), *others


@lru_cache(256)
def _tail(distribution: Univariate, x: Fraction, bits: int) -> tuple[bool, Precise]:
    """Neighbouring intervals share an end, so it is remembered for the precision in force."""
    return distribution.tail(x)
