"""The families whose values are whole numbers. Their parameters are those of `sympy.stats`."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from probkb.deferred import special
from probkb.model.distributions.densities import Gamma
from probkb.model.distributions.distribution import (
    Bound,
    Convert,
    Precise,
    Real,
    Univariate,
    check_reach,
    inexact_moments,
    mp,
    precisely,
    real,
)
from probkb.model.distributions.family import Family
from probkb.model.distributions.moments import Moments, SampleMoments
from probkb.model.numeric.numbers import Bools, Floats, Number, exact_number

HALF = Fraction(1, 2)
_MOST_BITS = 4096  # of an exact probability


class Count(Family):
    """The log of its probability is concave, so it falls away on both sides of the mean."""

    is_count = True

    @staticmethod
    @abstractmethod
    def log_mass(k: Floats, *numbers: Floats) -> Floats:
        """The log probability of whole numbers from 0 up."""

    @staticmethod
    @abstractmethod
    def mean(*numbers: Floats) -> Floats: ...

    @classmethod
    def fault(cls, name: str, value: Number) -> str:
        if not isinstance(value, Fraction):
            return ""
        if name == "probability":
            return "" if 0 <= value <= 1 else "from 0 to 1"
        return "" if 0 <= value < 2**53 else "from 0 to 9e15"

    @classmethod
    @np.errstate(all="ignore")
    def logs(cls, x: Floats, *numbers: Floats) -> Floats:
        found = cls.log_mass(x, *numbers)
        return np.where(_is_whole(x) & ~np.isnan(found), found, -np.inf)

    @classmethod
    def window(cls, depth: float, *numbers: Floats) -> tuple[float, float]:
        """Two whole numbers, beyond which no value is exp(-depth) times as likely as the mean."""
        middle, ends = np.round(cls.mean(*numbers)), []
        least = cls.logs(middle, *numbers) - depth
        for side in -1, 1:
            reach = np.ones(len(middle))
            while (is_inside := cls.logs(middle + side * reach, *numbers) > least).any():
                reach[is_inside] = np.ceil(reach[is_inside] * 1.2)
            ends.append(middle + side * (reach - 1))
        return max(ends[0].min(), 0), ends[1].max()


def _is_whole(x: Floats) -> Bools:
    return np.asarray((x >= 0) & (x == np.floor(x)))


def _log_choose(n: Floats, k: Floats) -> Floats:
    """The large parts of the three factorials are combined first, or they would cancel."""
    share = k / np.maximum(n, 1)
    found = _stirling_rest(n) - _stirling_rest(k) - _stirling_rest(n - k)
    found -= special.xlogy(k, share) + special.xlog1py(n - k, -share)
    return np.where((k >= 0) & (k <= n), found, -np.inf)


def _stirling_rest(n: Floats) -> Floats:
    """log n! less n log n - n."""
    series = np.log(math.tau * n) / 2 + (1 / 12 - (1 / 360 - 1 / (1260 * n * n)) / (n * n)) / n
    return np.where(n > 50, series, special.gammaln(n + 1) - special.xlogy(n, n) + n)


class FiniteCount(Count):
    """A count with an end. If that is small, its variable has a state for each value."""

    limits: slice  # the parameters that it cannot exceed

    @staticmethod
    @abstractmethod
    def exact_mass(k: int, *numbers: Number) -> Number: ...


class Binomial(FiniteCount):
    parameters: Sequence[str] = "trials", "probability"
    needs, limits = "a whole number of trials, and a probability from 0 to 1", slice(1)

    @classmethod
    def is_sound(cls, *numbers: Floats) -> Bools:
        n, p = numbers
        return _is_whole(n) & (n < 2**53) & (p >= 0) & (p <= 1)

    @staticmethod
    def log_mass(k: Floats, *numbers: Floats) -> Floats:
        n, p = numbers
        return np.asarray(_log_choose(n, k) + special.xlogy(k, p) + special.xlog1py(n - k, -p))

    @staticmethod
    def exact_mass(k: int, *numbers: Number) -> Number:
        n, p = int(numbers[0]), numbers[1]
        return math.comb(n, k) * p**k * (1 - p) ** max(n - k, 0)

    @staticmethod
    def mean(*numbers: Floats) -> Floats:
        return numbers[0] * numbers[1]

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        return rng.binomial(numbers[0].astype(np.int64), numbers[1]).astype(float)


class Bernoulli(Binomial):
    """Only its name and its parameter are needed, since it is read as one trial of a Binomial."""

    parameters = ("probability",)


class Hypergeometric(FiniteCount):
    parameters = "population", "successes in it", "draws"
    needs = "whole numbers, of which the population is the largest, and below 1e9"
    limits = slice(1, 3)

    @classmethod
    def is_sound(cls, *numbers: Floats) -> Bools:
        fits = [_is_whole(x) & (x <= numbers[0]) & (x < 1e9) for x in numbers]
        return np.asarray(np.all(fits, axis=0))

    @staticmethod
    def log_mass(k: Floats, *numbers: Floats) -> Floats:
        total, good, drawn = numbers
        ways = _log_choose(good, k) + _log_choose(total - good, drawn - k)
        return ways - _log_choose(total, drawn)

    @staticmethod
    def exact_mass(k: int, *numbers: Number) -> Number:
        total, good, drawn = map(int, numbers)
        ways = math.comb(good, k) * math.comb(total - good, drawn - k) if k <= drawn else 0
        return Fraction(ways, math.comb(total, drawn))

    @staticmethod
    def mean(*numbers: Floats) -> Floats:
        return numbers[1] * numbers[2] / np.maximum(numbers[0], 1)

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        total, good, drawn = (x.astype(np.int64) for x in numbers)
        return rng.hypergeometric(good, total - good, drawn).astype(float)


class EndlessCount(Count, Univariate):
    """A count without an end is cut into pieces as a density is, halfway between whole numbers.

    So the area of the piece from 2.5 to 3.5 is the probability of 3, and a far tail is one area.
    """

    low: Bound = -HALF
    fitted_range = "that are whole and in its range"

    def __init__(self, parameter: Fraction) -> None:
        self.parameter = parameter

    @abstractmethod
    def sums(self, low: Bound, high: Bound) -> tuple[Precise, Precise]:
        """The sums of k P(k) and of k² P(k) over a `clipped` interval."""

    @abstractmethod
    def whole_moments(self) -> Moments: ...

    def log_density(self, x: Real, number: Convert) -> Real:
        return self.logs(x, number(self.parameter))

    def log_density_at(self, x: Fraction) -> Precise:
        return self.log_area(x - HALF, x + HALF) if x.denominator == 1 else -math.inf

    def truncated_moments(self, low: Bound, high: Bound) -> Moments:
        if high - low == 1:
            return Moments(k := Fraction(low + HALF), k * k)
        if (low, high) == (self.low, self.high):
            return self.whole_moments()
        with precisely():
            return inexact_moments(*(x / self.area(low, high) for x in self.sums(low, high)))

    def bulk(self) -> Sequence[Bound]:
        mean, second, _ = self.whole_moments()
        reach = 2.5 * math.sqrt(second - mean**2)
        return max(mean - reach, self.low), mean + reach + 1

    @classmethod
    def can_fit(cls, values: Floats) -> Bools:
        return _is_whole(values) & (values > float(cls.low))

    def expected_within(self, low: Bound, high: Bound, weight: float) -> SampleMoments:
        own = self.moments(low, high)
        return SampleMoments(weight, float(own.first)) if own else SampleMoments()


class Poisson(EndlessCount):
    parameters = ("rate",)
    needs = "a rate from 0 to 1e9"

    def __init__(self, rate: Fraction) -> None:
        super().__init__(rate)
        self.high = math.inf if rate else HALF

    @classmethod
    def is_sound(cls, *numbers: Floats) -> Bools:
        return (numbers[0] >= 0) & (numbers[0] <= 1e9)

    @staticmethod
    def log_mass(k: Floats, *numbers: Floats) -> Floats:
        return np.asarray(special.xlogy(k, numbers[0]) - numbers[0] - special.gammaln(k + 1))

    @staticmethod
    def mean(*numbers: Floats) -> Floats:
        return numbers[0]

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        return rng.poisson(numbers[0]).astype(float)

    def tail(self, x: Fraction) -> tuple[bool, Precise]:
        """There are more than k events just when the wait for k + 1 of them ends in time."""
        is_late, area = Gamma(x + HALF, Fraction(1)).tail(self.parameter)
        return not is_late, area

    def sums(self, low: Bound, high: Bound) -> tuple[Precise, Precise]:
        """k P(k) is the rate times P(k - 1)."""
        once, twice = (self.clipped(low - k, high - k) for k in (1, 2))
        first, pairs = (self.area(*ends) if ends[0] < ends[1] else 0 for ends in (once, twice))
        rate = real(self.parameter)
        return rate * first, rate * (first + rate * pairs)

    def whole_moments(self) -> Moments:
        return Moments(self.parameter, self.parameter + self.parameter**2)

    def draw(self, low: Bound, high: Bound, n: int, rng: np.random.Generator) -> Floats:
        """From a table of the values near the likeliest. Those further off have no weight left."""
        rate, (low, high) = float(self.parameter), self.clipped(low, high)
        top, reach = min(max(round(rate), low + HALF), high - HALF), 10 * math.isqrt(int(rate)) + 60
        values = np.arange(float(max(top - reach, low + HALF)), float(min(top + reach, high)))
        logs = self.logs(values, np.asarray(rate))
        return rng.choice(values, n, p=special.softmax(logs))

    @staticmethod
    def estimate(sample: SampleMoments) -> Sequence[float]:
        return [sample.mean]


class Geometric(EndlessCount):
    """The number of trials up to and including the first success."""

    parameters = ("probability",)
    needs = "a probability above 0, and at most 1"
    low: Bound = HALF

    def __init__(self, p: Fraction) -> None:
        super().__init__(p)
        self.high = math.inf if p < 1 else 1 + HALF

    @classmethod
    def is_sound(cls, *numbers: Floats) -> Bools:
        return (numbers[0] > 0) & (numbers[0] <= 1)

    @staticmethod
    def log_mass(k: Floats, *numbers: Floats) -> Floats:
        return np.where(k > 0, special.xlog1py(k - 1, -numbers[0]) + np.log(numbers[0]), -np.inf)

    @staticmethod
    def mean(*numbers: Floats) -> Floats:
        return 1 / numbers[0]

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        with np.errstate(divide="ignore"):  # numpy's own stops at 64 bits.
            return 1 + np.floor(rng.exponential(-1 / np.log1p(-numbers[0])))

    def exact_area(self, low: Bound, high: Bound) -> Fraction | None:
        """More than k trials are needed just when the first k all fail."""
        low, high = self.clipped(low, high)
        if low >= high:
            return Fraction(0)
        failures = [int(end - HALF) for end in (low, high) if end < self.high]
        if failures[-1] * self.parameter.denominator.bit_length() > _MOST_BITS:
            return None
        beyond = [(1 - self.parameter) ** k for k in failures]
        return beyond[0] - sum(beyond[1:])

    def _log_beyond(self, x: Fraction) -> Precise:
        return real(x - HALF) * mp.log1p(-real(self.parameter))

    def tail(self, x: Fraction) -> tuple[bool, Precise]:
        check_reach(beyond := self._log_beyond(x))
        return (True, mp.exp(beyond)) if beyond < -1 else (False, -mp.expm1(beyond))

    def sums(self, low: Bound, high: Bound) -> tuple[Precise, Precise]:
        """After any number of failures, the rest of the wait has the same distribution."""
        first = second = mp.zero
        for end, sign in (low, 1), (high, -1):
            if isinstance(end, Fraction):
                later = self.whole_moments().about(HALF - end)
                weight = mp.exp(self._log_beyond(end))
                first += sign * weight * real(later.first)
                second += sign * weight * real(later.second)
        return first, second

    def whole_moments(self) -> Moments:
        return Moments(1 / self.parameter, (2 - self.parameter) / self.parameter**2)

    def draw(self, low: Bound, high: Bound, n: int, rng: np.random.Generator) -> Floats:
        """Having no memory, it is the same cut off at some length as taken modulo that length."""
        low, high = self.clipped(low, high)
        failures = self.simulate(rng, np.full(n, float(self.parameter))) - 1
        return float(low + HALF) + failures % float(high - low)

    @staticmethod
    def estimate(sample: SampleMoments) -> Sequence[float]:
        return [1 / sample.mean]

    @staticmethod
    def moved(step: float, first: Fraction, *others: Fraction) -> tuple[Number, ...]:
        return (first * exact_number(math.exp((step - 1) / 2)),)
