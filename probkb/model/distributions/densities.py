"""The families of continuous distributions.

To add one, write its class here and name it in `families`. `ContinuousDistribution` says what the
class must give. Importing this module imports neither mpmath nor sympy.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from probkb.deferred import mpmath, special
from probkb.model.distributions.continuous import ContinuousDistribution, LocationScale, SizeBiased
from probkb.model.distributions.distribution import (
    Bound,
    Convert,
    Precise,
    Real,
    check_reach,
    inexact_moments,
    log,
    mp,
    precisely,
    real,
)
from probkb.model.distributions.moments import Moments, SampleMoments
from probkb.model.numeric.numbers import Bools, Floats, Number, logarithm

_LARGEST_SHAPE, _NEWTON_STEPS = 10**6, 100
_SERIES = {"maxterms": 10**6}


class Normal(LocationScale):
    parameters = "mean", "standard deviation"
    signed = parameters[:1]
    log_total = math.log(math.tau) / 2

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        return rng.normal(numbers[0], numbers[1])

    @staticmethod
    def likeliest_for(x: float) -> tuple[float, ...]:
        return (x,)

    def _distance(self, x: Fraction) -> Precise:
        return real(x - self.location)

    def tail(self, x: Fraction) -> tuple[bool, Precise]:
        z = self._distance(x) / real(self.scale)
        check_reach(-z * z)
        return z > 0, mp.ncdf(-abs(z))

    def log_height(self, y: Real) -> Real:
        return -y * y / 2

    def truncated_moments(self, low: Bound, high: Bound) -> Moments:
        """By parts: the integral of (x - mean) times the density is -variance times the density."""
        whole = Moments(self.location, self.location**2 + self.scale**2)
        if (low, high) == (self.low, self.high):
            return whole
        with precisely():
            first, second, deviation = map(real, (whole.first, whole.second, self.scale))
            mean, weight = first, self.area(low, high)
            for end, sign in (low, 1), (high, -1):
                if isinstance(end, Fraction):
                    step = sign * deviation**2 * mp.npdf(real(end), mean, deviation) / weight
                    first, second = first + step, second + (mean + real(end)) * step
            return inexact_moments(first, second)

    def expected(self, weight: float) -> SampleMoments:
        deviation = float(self.scale)
        return SampleMoments(weight, float(self.location), squares=weight * deviation * deviation)

    @staticmethod
    def estimate(sample: SampleMoments) -> Sequence[float]:
        return sample.mean, math.sqrt(sample.squares / sample.weight)


class LogNormal(SizeBiased, Normal):
    """The log of the value is Normal."""

    parameters = "mean of the log", "standard deviation of the log"
    signed = parameters[:1]
    low = Fraction(0)
    fitted_range = "above 0"

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        return rng.lognormal(numbers[0], numbers[1])

    @staticmethod
    def likeliest_for(x: float) -> tuple[float, ...]:
        return (math.log(x),) if x > 0 else ()

    def _distance(self, x: Fraction) -> Precise:
        return mp.log(real(x)) - real(self.location)

    def log_density(self, x: Real, number: Convert) -> Real:
        return super().log_density(log(x), number) - log(x)

    def at_end(self, x: Fraction) -> Bound:
        return 0

    def to_line(self, x: Fraction) -> float:
        return super().to_line(Fraction(logarithm(x)))

    def from_line(self, y: Floats) -> Real:
        return np.exp(super().from_line(y))

    def biased(self, k: int) -> tuple[Precise, LogNormal]:
        shift = k * self.scale**2
        whole = mp.exp(k * (self.location + shift / 2))
        return whole, LogNormal(self.location + shift, self.scale)

    @staticmethod
    def statistics(x: Floats) -> tuple[Real, Real]:
        return np.log(x), x


class Uniform(LocationScale):
    parameters = signed = "low", "high"
    has_fixed_ends = False
    fitted_format = ""  # Every digit is kept, so that the range holds its ends.

    def __init__(self, low: Fraction, high: Fraction) -> None:
        super().__init__(low, high - low)
        self.low, self.high = low, high

    @classmethod
    def is_sound(cls, *numbers: Floats) -> Bools:
        return numbers[0] < numbers[1]

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        return rng.uniform(numbers[0], numbers[1])

    def exact_area(self, low: Bound, high: Bound) -> Fraction:
        low, high = self.clipped(low, high)
        return Fraction(max(0, high - low) / self.scale)

    def tail(self, x: Fraction) -> tuple[bool, Precise]:
        below = self.exact_area(self.low, x)
        return 2 * below > 1, real(min(below, 1 - below))

    def log_density(self, x: Real, number: Convert) -> Real:
        return 0 * x - log(number(self.scale))

    def log_height(self, y: Real) -> Real:
        return np.where((y >= 0) & (y <= 1), 0.0, -np.inf)

    def truncated_moments(self, low: Bound, high: Bound) -> Moments:
        mean = Fraction(low + high) / 2
        return Moments(mean, mean**2 + Fraction(high - low) ** 2 / 12)

    def bulk(self, tail: float = 0.01) -> Sequence[Bound]:
        return self.low, self.high

    def expected(self, weight: float) -> SampleMoments:
        return SampleMoments(weight, low=float(self.low), high=float(self.high))

    @staticmethod
    def estimate(sample: SampleMoments) -> Sequence[float]:
        return sample.low, sample.high


class _Shaped(SizeBiased):
    """The series for the tails of these families are too slow for very large shapes."""

    @classmethod
    def fault(cls, name: str, value: Number) -> str:
        if name.endswith("shape") and isinstance(value, Fraction) and value > _LARGEST_SHAPE:
            return f"at most {_LARGEST_SHAPE:,} (past that, a Normal is close)"
        return super().fault(name, value)


class Gamma(_Shaped):
    """Its line is the log of the value over the scale."""

    parameters: Sequence[str] = "shape", "scale"
    fitted_range = "above 0"

    def __init__(self, shape: Fraction, scale: Fraction) -> None:
        self.shape, self.scale = shape, scale

    @property
    def peak(self) -> float:
        return math.log(self.shape)

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        return rng.gamma(numbers[0], numbers[1])

    def tail(self, x: Fraction) -> tuple[bool, Precise]:
        shape, z = real(self.shape), real(x / self.scale)
        check_reach(-z)
        front = mp.exp(shape * mp.log(z) - z - mp.loggamma(shape))
        if z > shape + mp.sqrt(2 * mp.prec * shape) + 2 * mp.prec:  # DLMF 8.11.2
            return True, front / z * mp.hyp2f0(1, 1 - shape, -1 / z, force_series=True, **_SERIES)
        return False, front / shape * mp.hyp1f1(1, shape + 1, z, **_SERIES)  # DLMF 8.5.1

    def log_density(self, x: Real, number: Convert) -> Real:
        shape, scale = number(self.shape), number(self.scale)
        return (shape - 1) * log(x) - x / scale - shape * log(scale) - _log_gamma(shape)

    def at_end(self, x: Fraction) -> Bound:
        return _limit(self.shape, 1 / self.scale)

    def to_line(self, x: Fraction) -> float:
        return logarithm(x / self.scale)

    def from_line(self, y: Floats) -> Real:
        return np.exp(y + math.log(self.scale))

    def log_height(self, y: Real) -> Real:
        return float(self.shape) * y - np.exp(y)

    def biased(self, k: int) -> tuple[Precise, Gamma]:
        whole = math.prod((self.shape + i) * self.scale for i in range(k))
        return whole, Gamma(self.shape + k, self.scale)

    @staticmethod
    def statistics(x: Floats) -> tuple[Real, Real]:
        return x, np.log(x)

    def expected(self, weight: float) -> SampleMoments:
        shape, scale = float(self.shape), float(self.scale)
        return SampleMoments(weight, shape * scale, _psi(shape) + math.log(scale))

    @staticmethod
    def estimate(sample: SampleMoments) -> Sequence[float]:
        """Solves log k - psi(k) = gap by Newton's method, which rises to the root from 0.5/gap."""
        gap = math.log(sample.mean) - sample.other_mean
        shape = 0.5 / gap
        for _ in range(_NEWTON_STEPS if gap > 0 else 0):
            step = (math.log(shape) - _psi(shape) - gap) / (1 / shape - _psi(shape, 1))
            shape -= step
            if abs(step) < 1e-9 * shape:
                break
        return shape, sample.mean / shape


class Exponential(Gamma):
    parameters = ("rate",)
    fitted_range = "of 0 or more"
    statistics = staticmethod(ContinuousDistribution.statistics)  # With no log, 0 is a reading too.

    def __init__(self, rate: Fraction) -> None:
        super().__init__(Fraction(1), 1 / rate)

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        return rng.exponential(1 / numbers[0])

    @staticmethod
    def likeliest_for(x: float) -> tuple[float, ...]:
        return (1 / x,) if x > 0 else ()

    @staticmethod
    def estimate(sample: SampleMoments) -> Sequence[float]:
        return [1 / sample.mean]


class Beta(_Shaped):
    """Its line is the log of the odds."""

    parameters = "first shape", "second shape"
    high = Fraction(1)
    fitted_range = "strictly between 0 and 1"

    def __init__(self, a: Fraction, b: Fraction) -> None:
        self.a, self.b = a, b

    @property
    def peak(self) -> float:
        return logarithm(self.a / self.b)

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        return rng.beta(numbers[0], numbers[1])

    def tail(self, x: Fraction) -> tuple[bool, Precise]:
        """By DLMF 8.17.8, whose terms are all positive; `betainc` gives up on large shapes."""
        upper = x > (self.a + 1) / (self.a + self.b + 2)
        exact = (self.b, self.a, 1 - x, x) if upper else (self.a, self.b, x, 1 - x)
        a, b, near, far = map(real, exact)
        if near < 0.75:
            series = mp.hyp2f1(a + b, 1, a + 1, near, **_SERIES)
        else:  # Nearer to 1, mpmath changes to a form that takes minutes on large shapes.
            series = _beta_fraction(a, b, near)
        return upper, near**a * far**b / (a * mp.beta(a, b)) * series

    def log_density(self, x: Real, number: Convert) -> Real:
        a, b = number(self.a), number(self.b)
        log_beta = _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b)
        return (a - 1) * log(x) + (b - 1) * log(1 - x) - log_beta

    def at_end(self, x: Fraction) -> Bound:
        return _limit(self.b, self.a) if x else _limit(self.a, self.b)

    def to_line(self, x: Fraction) -> float:
        return logarithm(x / (1 - x))

    def from_line(self, y: Floats) -> Real:
        return np.exp(-np.logaddexp(0, -y))

    def log_height(self, y: Real) -> Real:
        return -float(self.a) * np.logaddexp(0, -y) - float(self.b) * np.logaddexp(0, y)

    def biased(self, k: int) -> tuple[Precise, Beta]:
        whole = math.prod((self.a + i) / (self.a + self.b + i) for i in range(k))
        return whole, Beta(self.a + k, self.b)

    @staticmethod
    def statistics(x: Floats) -> tuple[Real, Real]:
        return np.log(x), np.log1p(-x)

    def expected(self, weight: float) -> SampleMoments:
        a, b = float(self.a), float(self.b)
        return SampleMoments(weight, _psi(a) - _psi(a + b), _psi(b) - _psi(a + b))

    @staticmethod
    def estimate(sample: SampleMoments) -> Sequence[float]:
        """Solves psi(shape) - psi(their sum) = mean log, for both shapes, by Newton's method."""
        means = np.exp(mean_logs := (sample.mean, sample.other_mean))
        shapes = 0.5 + means * (0.5 / (1 - float(means.sum())))
        for _ in range(_NEWTON_STEPS if shapes.min() > 0 else 0):
            errors = np.array([_psi(x) for x in shapes]) - _psi(shapes.sum()) - mean_logs
            slopes = np.diag([_psi(x, 1) for x in shapes]) - _psi(shapes.sum(), 1)
            step = np.linalg.solve(slopes, errors)
            shapes = np.maximum(shapes - step, shapes / 4)
            if (abs(step) < 1e-9 * shapes).all():
                break
        return list(shapes)


class Weibull(ContinuousDistribution):
    """Its line is the log of the cumulative hazard, which is (x / scale) to the power of shape."""

    parameters = "scale", "shape"
    fitted_range, keeps_readings = "above 0", True

    def __init__(self, scale: Fraction, shape: Fraction) -> None:
        self.scale, self.shape = scale, shape

    @staticmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        return numbers[0] * rng.weibull(numbers[1])

    def _hazard(self, x: Bound) -> Precise:
        return real(x / self.scale) ** real(self.shape) if isinstance(x, Fraction) else mp.inf

    def tail(self, x: Fraction) -> tuple[bool, Precise]:
        check_reach(-(hazard := self._hazard(x)))
        return (True, mp.exp(-hazard)) if hazard > 1 else (False, -mp.expm1(-hazard))

    def log_density(self, x: Real, number: Convert) -> Real:
        shape, scale = number(self.shape), number(self.scale)
        return log(shape / scale) + (shape - 1) * log(x / scale) - (x / scale) ** shape

    def at_end(self, x: Fraction) -> Bound:
        return _limit(self.shape, 1 / self.scale)

    def to_line(self, x: Fraction) -> float:
        return float(self.shape) * logarithm(x / self.scale)

    def from_line(self, y: Floats) -> Real:
        return float(self.scale) * np.exp(y / float(self.shape))

    def log_height(self, y: Real) -> Real:
        return y - np.exp(y)

    def truncated_moments(self, low: Bound, high: Bound) -> Moments:
        """The hazard is Exponential(1), so a moment is an incomplete gamma function."""
        with precisely():
            ends, weight = (self._hazard(low), self._hazard(high)), self.area(low, high)
            first, second = (
                real(self.scale**k) * mp.gammainc(real(1 + k / self.shape), *ends) / weight
                for k in (1, 2)
            )
            return inexact_moments(first, second)

    @staticmethod
    def statistics(x: Floats) -> tuple[Real, Real]:
        return np.log(x), x

    @staticmethod
    def estimate(sample: SampleMoments) -> Sequence[float]:
        """The best shape makes 1/shape the mean of the centred logs, weighed by x to that power."""
        from scipy.optimize import brentq

        values, weights = np.hstack(sample.readings)
        logs = np.log(values) - sample.high  # None is above 0, so no power overflows.

        def excess(shape: float) -> float:
            tilted = np.average(logs, weights=weights * np.exp(shape * logs))
            return float(tilted + sample.high - sample.mean - 1 / shape)

        shape = brentq(excess, 1e-4, 1e12, rtol=1e-14, maxiter=500)
        mean_power = np.average(np.exp(shape * logs), weights=weights)
        return math.exp(sample.high + math.log(mean_power) / shape), shape


def _log_gamma(x: Real) -> Real:
    if isinstance(x, np.ndarray):
        return special.gammaln(x)
    return math.lgamma(x) if isinstance(x, float) else mp.loggamma(x)


def _psi(x: float, order: int = 0) -> float:
    """The digamma function, or its derivative."""
    return float(mpmath.psi(order, x))


def _limit(shape: Fraction, at_one: Fraction) -> Bound:
    """Near an end, the density goes as the distance from it to the power of shape - 1."""
    return at_one if shape == 1 else math.inf if shape < 1 else 0


def _beta_fraction(a: Precise, b: Precise, x: Precise) -> Precise:
    """The series of a Beta's tail as a continued fraction (DLMF 8.17.22), by Lentz's method."""
    value, c, d, n, step = 1, 1, 0, 0, 0
    while abs(step - 1) > 2**16 * mp.eps:
        step = 1
        for top in -(a + n // 2) * (a + b + n // 2), (n // 2 + 1) * (b - n // 2 - 1):
            n += 1
            term = top * x / ((a + n - 1) * (a + n))
            c, d = 1 + term / c, 1 / (1 + term * d)
            step *= c * d
        value *= step
    return 1 / value
