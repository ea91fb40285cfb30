"""Numbers with an error bound, which interval arithmetic carries from the engine's floats on."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NoReturn

import mpmath
from mpmath import iv
from mpmath.ctx_iv import ivmpf

from probkb.display.numbers import number
from probkb.engine import Weights
from probkb.logic.arithmetic import extreme, fraction_of, function_of, sign_of
from probkb.logic.functions import enclosure, ends_of, rational_value

WANTED_ERROR = 1e-9  # past this, arithmetic is done again in fractions
TOLERATED_ERROR = 1e-6  # where there are none: the digits that are printed
_ROUNDING = 2.0**-52
_LEAST_ERROR = 1e-12  # room for long sums, for a sentence's gates, and for areas under densities
_MOST_BITS = 1 << 20  # a longer fraction is rounded, since reducing it takes quadratic time
_ZERO, _NOTHING = Fraction(0), iv.mpf(0)


class MayBeZero(ArithmeticError):
    """The bounds are too wide to go on, as when a divisor's lie on both sides of 0."""


class Bounded:
    """An exact fraction, plus a `rest` that lies in an interval.

    A probability near 1 is 1 minus a small rest, so its complement keeps every digit.
    """

    __slots__ = ("exact", "rest")

    def __init__(self, exact: Fraction = _ZERO, rest: ivmpf = _NOTHING) -> None:
        # A large rest could cancel the fraction, as in 0.6 ** 1000 = 1 - 0.999…
        is_long = exact.numerator.bit_length() + exact.denominator.bit_length() > _MOST_BITS
        if exact and (2 * abs(rest).b > abs(whole := _interval(exact)).a or is_long):
            exact, rest = _ZERO, whole + rest
        self.exact, self.rest = exact, rest

    @property
    def interval(self) -> ivmpf:
        return _interval(self.exact) + self.rest if self.exact else self.rest

    @property
    def ends(self) -> tuple[mpmath.mpf, mpmath.mpf]:
        interval = self.interval
        return mpmath.mpf(interval.a), mpmath.mpf(interval.b)

    @property
    def middle(self) -> mpmath.mpf:
        exact = mpmath.fdiv(self.exact.numerator, self.exact.denominator)
        return exact + mpmath.mpf(self.rest.mid)

    @property
    def error(self) -> float:
        """How far the middle may be off, as a share of the value. Infinite if the sign is open."""
        low, high = self.ends
        if low <= 0 <= high:
            return 0.0 if low == high else math.inf
        return float((high - low) / min(abs(low), abs(high)) / 2)

    def __str__(self) -> str:
        """Nine digits, or the bounds if they are wide. What is not quite 1 reads `1 - 1e-30`."""
        if self.error > TOLERATED_ERROR:
            return "between {} and {}".format(*(number(end, 9) for end in self.ends))
        rest = mpmath.mpf(self.rest.mid)
        if self.exact and 0 not in self.rest and abs(rest) < WANTED_ERROR * abs(self.middle):
            return f"{Bounded(self.exact)} {'-' if rest < 0 else '+'} {number(abs(rest))}"
        return number(self.middle, 9)

    def __bool__(self) -> bool:
        return bool(self.exact) or self.rest != _NOTHING

    def __add__(self, other: Bounded) -> Bounded:
        return Bounded(self.exact + other.exact, self.rest + other.rest)

    def __sub__(self, other: Bounded) -> Bounded:
        return Bounded(self.exact - other.exact, self.rest - other.rest)

    def __mul__(self, other: Bounded) -> Bounded:
        rest = self.rest * other.interval
        if self.exact:
            rest += _interval(self.exact) * other.rest
        return Bounded(self.exact * other.exact, rest)

    def __truediv__(self, other: Bounded) -> Bounded:
        divisor = other.interval
        if 0 in divisor:
            raise ZeroDivisionError if divisor == _NOTHING else MayBeZero
        exact = self.exact / other.exact if other.exact else _ZERO
        rest = self.rest - _interval(exact) * other.rest if exact else self.interval
        return Bounded(exact, rest / divisor)

    def __pow__(self, exponent: int) -> Bounded:
        if not exponent:
            return Bounded(Fraction(1))
        root = self ** (exponent // 2)
        return root * root * self if exponent % 2 else root * root


def _interval(exact: Fraction) -> ivmpf:
    return iv.mpf(exact.numerator) / exact.denominator


@function_of.register
def _(x: Bounded, word: str) -> Bounded:
    """Each function rises, so its values at the ends bound it."""
    if error := {"about": 1e-20, "roughly": _LEAST_ERROR}.get(word):
        return Bounded(x.exact, x.rest + _interval(x.exact) * iv.mpf([-error, error]))
    low, high = (x.exact + end for end in ends_of(x.rest))
    rational_value(word, high)  # may raise
    if word == "floor":
        return Bounded(Fraction(math.floor(low))) if low >= math.floor(high) else _unsure()
    if word != "exp" and low <= 0 and low < high:
        raise MayBeZero
    # What is near 1 is 1 plus a small rest, so that 1 - exp(-p) keeps its digits.
    least, most = enclosure(word, low)[0], enclosure(word, high)[1]
    base = Fraction(1) if abs(least - 1) < 0.25 and low < high else least
    return Bounded(base, iv.mpf([_interval(least - base).a, _interval(most - base).b]))


@extreme.register
def _(x: Bounded, other: Bounded, word: str) -> Bounded:
    """One of the two, if their bounds show which. Otherwise, bounds round both."""
    low, high = (x - other).ends
    if low >= 0 or high <= 0:
        chosen: Bounded = x if (low >= 0) == (word != "min") else other
        return chosen
    pick = min if word == "min" else max
    return Bounded(rest=iv.mpf([pick(ends) for ends in zip(x.ends, other.ends)]))


@sign_of.register
def _(x: Bounded, word: str = "") -> int:
    low, high = x.ends
    return 1 if low > 0 else -1 if high < 0 else 0 if low == high else _unsure()


@fraction_of.register
def _(x: Bounded, word: str) -> Fraction:
    return x.exact if x.rest == _NOTHING else _unsure()


def _unsure() -> NoReturn:
    raise MayBeZero


def bounded_weights(weights: Weights, steps: int, least: float = 0) -> list[Bounded]:
    """The engine's weights after so many `steps`, with at `least` this error.

    The engine only adds and multiplies numbers of one sign, so each step adds one rounding to the
    relative error. In log space, it is the logarithm that is rounded: that costs its size.
    """
    found = []
    for cell, log in zip(weights.cells.tolist(), weights.logs.tolist()):
        if log == -math.inf:
            found.append(Bounded())
            continue
        roundings = steps * (1 + abs(log)) if weights.needed_logs else steps + abs(log)
        error = max(least, _LEAST_ERROR) + roundings * _ROUNDING
        if weights.needed_logs:
            found.append(Bounded(rest=iv.exp(iv.mpf([-error, error]) + log)))
        else:
            found.append(Bounded(rest=(iv.mpf([-error, error]) + 1) * cell))
    return found


def share(holds: Bounded, fails: Bounded) -> Bounded:
    """holds / (holds + fails), worked out from the lesser of the two."""
    if holds.rest.b > fails.rest.b:
        return Bounded(Fraction(1), -fails.rest / (holds.rest + fails.rest))
    return holds / (holds + fails)
