"""`exp`, `log` and `sqrt` in a model's numbers. They stay as written until a float is needed.

Importing this imports sympy, so other modules do that only once they meet such a number.
"""

from __future__ import annotations

import operator
from fractions import Fraction
from functools import lru_cache, reduce

import sympy
from mpmath.ctx_iv import MPIntervalContext, ivmpf

from probkb.errors import ModelError
from probkb.logic.functions import ends_of, interval_context, rational_value

_PRECISIONS, _KEPT_BITS = (256, 2048, 16384), 100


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
    word = type(value).__name__
    low, high = ends_of(parts[0])
    rational_value(word, high)  # may raise
    if word != "exp" and low <= 0:
        raise ArithmeticError
    return getattr(iv, word)(parts[0])
