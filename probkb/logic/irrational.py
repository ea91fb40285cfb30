"""Functions in a model's numbers that no ratio of polynomials can hold.

`exp`, `log` and `sqrt` stay as written until a float is needed. `floor`, `min`, `max` and a power
stay only until their params have values.

Importing this imports sympy, so other modules do that only once they meet such a number.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache, reduce

import sympy
from mpmath.ctx_iv import MPIntervalContext, ivmpf

from probkb.errors import ModelError
from probkb.logic.functions import MAX_POWER, ends_of, interval_context, rational_value

_PRECISIONS, _KEPT_BITS = (256, 2048, 16384), 100


class Function(sympy.Function):  # type: ignore[misc]
    """sympy's own would be rewritten in forms that a `.kb` file cannot spell.

    Each smooth one gives sympy its derivative through `fdiff`, for `fit` and `sensitivity`.
    """

    @property
    def word(self) -> str:
        return "**" if isinstance(self, Power) else type(self).__name__.lower()

    def _sympystr(self, printer: sympy.StrPrinter) -> str:
        parts = list(map(printer.doprint, self.args))
        if isinstance(self, Power):
            return "(({})**({}))".format(*parts)
        return f"{self.word}({', '.join(parts)})"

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


class floor(Function):
    @classmethod
    def eval(cls, x: sympy.Expr) -> sympy.Expr | None:
        if x.free_symbols:
            return None
        nearest = round(_near(x))
        return sympy.Integer(nearest - (_near(x - nearest) < 0))


class Min(Function):
    nargs = 2

    @classmethod
    def eval(cls, *pair: sympy.Expr) -> sympy.Expr | None:
        return None if (gap := pair[0] - pair[1]).free_symbols else pair[_near(gap) > 0]


class Max(Function):
    nargs = 2

    @classmethod
    def eval(cls, *pair: sympy.Expr) -> sympy.Expr | None:
        return None if (gap := pair[0] - pair[1]).free_symbols else pair[_near(gap) < 0]


class Power(Function):
    """Unlike `exp(y * log(x))`, it has a value where x is 0."""

    nargs = 2

    @classmethod
    def eval(cls, *pair: sympy.Expr) -> sympy.Expr | None:
        x, y = pair
        if y.is_Integer and abs(y) <= MAX_POWER:
            return x**y
        if x.free_symbols or y.free_symbols:
            return None
        if y.is_Integer and _near(x) < 0:
            return (-1) ** y * exp(y * log(-x))
        return x if x == 0 and _near(y) > 0 else exp(y * log(x))

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        x, y = self.args
        return self * (y / x if argindex == 1 else log(x))


FUNCTIONS = {x.__name__.lower(): x for x in (exp, log, sqrt, floor, Min, Max)} | {"**": Power}


def slope_at(
    entry: sympy.Expr, param: sympy.Symbol, point: Mapping[sympy.Symbol, sympy.Expr]
) -> sympy.Expr | None:
    """The exact derivative, if there is one. At a corner, the first argument counts."""

    def smooth(call: Function) -> sympy.Expr:
        """What takes the place of a function near the point."""
        if isinstance(call, floor):
            return call.xreplace(point)
        if isinstance(call, Min | Max):
            return next(x for x in call.args if x.xreplace(point) == call.xreplace(point))
        base, exponent = call.args
        if base.xreplace(point) == 0 and _near(y := exponent.xreplace(point)) > 0:
            return sympy.S.Zero if _near(y) > 1 else Power(base, y)  # `fdiff` would divide by 0.
        return call

    near = entry.replace(lambda x: isinstance(x, floor | Min | Max | Power), smooth)
    try:
        slope = near.diff(param).xreplace(point)
    except ModelError:  # It has the log of a base that is not positive.
        return None
    return None if slope.has(sympy.zoo, sympy.nan) else slope


def _near(value: sympy.Expr) -> Fraction:
    return Fraction(value.p, value.q) if value.is_Rational else approximate(value)


@lru_cache(maxsize=1 << 12)
def approximate(value: sympy.Expr) -> Fraction:
    """An expression without params to 30 digits, by interval arithmetic of rising precision."""
    for bits in _PRECISIONS:
        try:
            low, high = ends_of(_interval(value, interval_context(bits)))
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
    word = value.word
    low, high = ends_of(parts[0])
    rational_value(word, high)  # may raise
    if word != "exp" and low <= 0:
        raise ArithmeticError
    return getattr(iv, word)(parts[0])
