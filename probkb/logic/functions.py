"""The functions of arithmetic on fractions: their values where those are fractions, else bounds."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING

from probkb.deferred import mpmath
from probkb.errors import ModelError, Place, TooLarge
from probkb.logic.words import number_text

if TYPE_CHECKING:
    from mpmath.ctx_iv import MPIntervalContext, ivmpf

MAX_POWER, MAX_EXPONENT, MAX_FACTORIAL = 1000, 100_000, 10_000


class Irrational(ModelError):
    """An exact answer was asked for, and there is no fraction to give."""

    def __init__(self, message: str = "", place: Place | None = None) -> None:
        why = "this depends on exp, log, sqrt or a density, so it is not a rational number"
        super().__init__(message or f"{why}: ask for a float", place)


def rational_value(word: str, x: Fraction) -> Fraction | None:
    """The function's value, where that is a fraction. Raises outside its domain."""
    if word == "floor":
        return Fraction(math.floor(x))
    if word == "exp":
        if abs(x) > MAX_EXPONENT:
            raise TooLarge(f"exp takes a number from -{MAX_EXPONENT:,} to {MAX_EXPONENT:,}")
        return None if x else Fraction(1)
    if x < 0 or (not x and word != "sqrt"):
        raise ModelError(f"{word} of {'a negative number' if x else 0} has no value")
    top, bottom = x.as_integer_ratio()
    if word == "sqrt":
        return root if (root := Fraction(math.isqrt(top), math.isqrt(bottom))) ** 2 == x else None
    if word == "log2" and top.bit_count() == bottom.bit_count() == 1:
        return Fraction(top.bit_length() - bottom.bit_length())
    return Fraction(0) if x == 1 else None


def counted(word: str, *numbers: Fraction) -> int:
    """`factorial(n)`, or `choose(n, k)`, which is 0 where k is not from 0 to n."""
    n, *others = numbers
    if n < 0 or any(x.denominator != 1 for x in numbers):
        shown = ", ".join(map(number_text, numbers))
        raise ModelError(f"{word}({shown:.60}) has no value: it takes whole numbers from 0 up")
    k = min(others[0], n - others[0]) if others else n
    if k > MAX_FACTORIAL or int(n).bit_length() > 64:
        raise TooLarge(f"{word} multiplies at most {MAX_FACTORIAL:,} numbers of 19 digits")
    return (math.comb(int(n), int(k)) if k >= 0 else 0) if others else math.factorial(int(n))


@cache
def interval_context(bits: int) -> MPIntervalContext:
    """mpmath's interval arithmetic, with a precision that nobody else can change."""
    context = mpmath.ctx_iv.MPIntervalContext()
    context.prec = bits
    return context


def ends_of(interval: ivmpf) -> tuple[Fraction, Fraction]:
    low, high = (Fraction(*map(int, mpmath.libmp.to_rational(end))) for end in interval._mpi_)
    return low, high


def enclosure(word: str, x: Fraction) -> tuple[Fraction, Fraction]:
    """Bounds on the function's value, so tight that even 1 - exp(x) keeps its digits."""
    if (value := rational_value(word, x)) is not None:
        return value, value
    iv = interval_context(256 * (1 + min(x.denominator.bit_length() // 128, 64)))
    inside = iv.mpf(x.numerator) / x.denominator
    return ends_of(iv.log(inside) / iv.log(2) if word == "log2" else getattr(iv, word)(inside))
