"""`exp`, `log` and `sqrt` in a model's numbers. They stay as written until a float is needed."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from fractions import Fraction
from functools import cache, lru_cache, reduce
from math import isqrt
from typing import Any

import sympy
from mpmath.ctx_iv import MPIntervalContext, ivmpf
from mpmath.libmp import to_rational

from probkb.errors import ModelError, Place, TooLarge

_PRECISIONS, _KEPT_BITS = (256, 2048, 16384), 100
MAX_EXPONENT = 100_000


class Irrational(ModelError):
    """An exact answer was asked for, and there is no fraction to give."""

    def __init__(self, message: str = "", place: Place | None = None) -> None:
        why = "this depends on exp, log, sqrt or a density, so it is not a rational number"
        super().__init__(message or f"{why}: ask for a float", place)


def rational_value(word: str, x: Fraction) -> Fraction | None:
    """The function's value, where that is a fraction. Raises outside its domain."""
    if word == "exp":
        if abs(x) > MAX_EXPONENT:
            raise TooLarge(f"exp takes a number from -{MAX_EXPONENT:,} to {MAX_EXPONENT:,}")
        return None if x else Fraction(1)
    if x < 0 or (not x and word != "sqrt"):
        raise ModelError(f"{word} of {'a negative number' if x else 0} has no value")
    top, bottom = x.as_integer_ratio()
    if word == "sqrt":
        return root if (root := Fraction(isqrt(top), isqrt(bottom))) ** 2 == x else None
    if word == "log2" and top.bit_count() == bottom.bit_count() == 1:
        return Fraction(top.bit_length() - bottom.bit_length())
    return Fraction(0) if x == 1 else None


class Function(sympy.Function):  # type: ignore[misc]
    """sympy's own would be rewritten in forms that a `.kb` file cannot spell.

    Each gives sympy its derivative through `fdiff`.
    """

    @classmethod
    def eval(cls, x: sympy.Expr) -> sympy.Expr | None:
        value = rational_value(cls.__name__, Fraction(x.p, x.q)) if x.is_Rational else None
        return None if value is None else sympy.Rational(value)


class exp(Function):
    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return self


class log(Function):
    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return 1 / self.args[0]


class sqrt(Function):
    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return 1 / (2 * self)


FUNCTIONS = {each.__name__: each for each in (exp, log, sqrt)}


@cache
def _context(bits: int) -> MPIntervalContext:
    context = MPIntervalContext()
    context.prec = bits
    return context


def ends_of(interval: ivmpf) -> tuple[Fraction, Fraction]:
    low, high = (Fraction(*map(int, to_rational(end))) for end in interval._mpi_)
    return low, high


def enclosure(word: str, x: Fraction) -> tuple[Fraction, Fraction]:
    """Bounds on the function's value, so tight that even 1 - exp(x) keeps its digits."""
    if (value := rational_value(word, x)) is not None:
        return value, value
    iv = _context(256 * (1 + min(x.denominator.bit_length() // 128, 64)))
    inside = iv.mpf(x.numerator) / x.denominator
    return ends_of(iv.log(inside) / iv.log(2) if word == "log2" else getattr(iv, word)(inside))


@lru_cache(maxsize=1 << 12)
def approximate(value: sympy.Expr) -> Fraction:
    """An expression without params to 30 digits, by interval arithmetic of rising precision."""
    for bits in _PRECISIONS:
        try:
            low, high = ends_of(_interval(value, _context(bits)))
        except ArithmeticError:
            continue
        if (high - low) * 2**_KEPT_BITS <= min(abs(low), abs(high)):
            return low
    raise ModelError(f"{value} has no value that can be told from 0 or infinity: simplify it")


def _interval(value: sympy.Expr, iv: MPIntervalContext) -> ivmpf:
    if value.is_Rational:
        return iv.mpf(value.p) / value.q
    parts = [_interval(part, iv) for part in value.args]
    if value.is_Pow:
        if value.exp < 0 and 0 in parts[0]:
            raise ZeroDivisionError
        return parts[0] ** int(value.exp)
    if not isinstance(value, Function):
        return reduce(operator.add if value.is_Add else operator.mul, parts)
    word = type(value).__name__
    low, high = ends_of(parts[0])
    rational_value(word, high)  # may raise
    if word != "exp" and low <= 0:
        raise ArithmeticError
    return getattr(iv, word)(parts[0])


def settled(value: Any) -> Any:
    """A fraction that stands in for an irrational number. Any other is left as it is."""
    is_irrational = isinstance(value, sympy.Expr) and not value.free_symbols and value.has(Function)
    return approximate(value) if is_irrational else value


def floated(row: Iterable[Any]) -> list[Any]:
    """With a sympy Float for each irrational number, as for the areas under a density."""
    return [x if (near := settled(x)) is x else sympy.Float(sympy.Rational(near), 30) for x in row]
