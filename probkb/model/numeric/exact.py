"""Exact numbers inside the engine: flint's rationals, and ratios of its polynomials.

flint is many times faster than `Fraction` and sympy, but its values neither compare with theirs
nor pickle, so they are converted at this edge.
"""

from __future__ import annotations

from collections.abc import Collection
from fractions import Fraction
from math import lcm, prod
from typing import TypeAlias
from weakref import WeakKeyDictionary

from probkb.deferred import flint, sympy
from probkb.errors import TooLarge
from probkb.logic.arithmetic import fraction_of
from probkb.logic.functions import Irrational
from probkb.model.numeric.numbers import Number, Numbers, Objects, mapped

_MAX_PRODUCT, _MAX_TERMS = 20_000_000, 500_000

# These are in quotes so that flint is not imported until a number is made.
ExactValue: TypeAlias = "flint.fmpq | int | Ratio"  # It is a Ratio if it may depend on params.
_Polynomial: TypeAlias = "flint.fmpq_mpoly | flint.fmpq | int"

_converted: WeakKeyDictionary[Numbers, Objects] = WeakKeyDictionary()


class Ratio:
    """A ratio of two polynomials in the params, kept in lowest terms.

    It can be added to, and multiplied by, flint's rationals and ints. Its `bottom` has the leading
    coefficient 1, so equal ratios have equal parts.
    """

    __slots__ = ("bottom", "top")

    def __init__(self, top: flint.fmpq_mpoly, bottom: flint.fmpq_mpoly | None = None) -> None:
        if bottom is None:
            bottom = top.context().constant(1)
        elif not bottom.is_one():
            if bottom.is_zero():
                raise ZeroDivisionError
            common = top.gcd(bottom)
            common *= (bottom / common).leading_coefficient()
            top, bottom = top / common, bottom / common
        if len(top) > _MAX_TERMS:
            raise _too_many_terms()
        self.top, self.bottom = top, bottom

    def _parts(self, other: ExactValue) -> tuple[_Polynomial, _Polynomial]:
        """The top and bottom of another number, if its product with this one is affordable."""
        if not isinstance(other, Ratio):
            return other, 1
        if (len(self.top) + len(self.bottom)) * (len(other.top) + len(other.bottom)) > _MAX_PRODUCT:
            raise _too_many_terms()
        return other.top, other.bottom

    def __add__(self, other: ExactValue) -> Ratio:
        if isinstance(other, Ratio) and self.bottom == other.bottom:
            return Ratio(self.top + other.top, self.bottom)
        top, bottom = self._parts(other)
        return Ratio(self.top * bottom + top * self.bottom, self.bottom * bottom)

    def __mul__(self, other: ExactValue) -> Ratio:
        top, bottom = self._parts(other)
        return Ratio(self.top * top, self.bottom * bottom)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Ratio:
        return self * -1

    def __sub__(self, other: ExactValue) -> Ratio:
        return self + other * -1

    def __rsub__(self, other: ExactValue) -> Ratio:
        return self * -1 + other

    def __truediv__(self, other: ExactValue) -> Ratio:
        top, bottom = self._parts(other)
        return Ratio(self.top * bottom, self.bottom * top)

    def __rtruediv__(self, other: flint.fmpq | int) -> Ratio:
        return Ratio(self.bottom * other, self.top)

    def __pow__(self, exponent: int) -> ExactValue:
        return prod([self if exponent > 0 else 1 / self] * abs(exponent), start=flint.fmpq(1))

    def __bool__(self) -> bool:
        return not self.top.is_zero()


def _too_many_terms() -> TooLarge:
    return TooLarge(
        f"the exact answer needs polynomials of over {_MAX_TERMS:,} terms: "
        "give some params numbers",
        tip=", with with_params",
    )


def to_exact(value: Number, params: Collection[str]) -> ExactValue:
    """A Fraction or a sympy expression as the engine's number.

    The i-th of the `params` becomes the i-th unknown of the polynomials. A number such as `exp(1)`
    raises `Irrational`.
    """
    if isinstance(value, Fraction | int) or value.is_Rational:
        return flint.fmpq(value.numerator, value.denominator)
    if value.is_Symbol:
        context = flint.fmpq_mpoly_ctx.get(("x", len(params)))
        return Ratio(context.gen(list(params).index(value.name)))
    if value.is_Function and value.func.__name__ in ("floor", "Min", "Max", "Power"):
        raise Irrational(f"{value} is no ratio of polynomials: give its params numbers first")
    if value.is_Function and value.func.__name__ != "area":
        raise Irrational
    if value.is_Pow:
        return to_exact(value.base, params) ** int(value.exp)
    if value.is_Add or value.is_Mul:
        parts = [to_exact(part, params) for part in value.args]
        return sum(parts) if value.is_Add else prod(parts)
    raise Irrational(
        "this depends on a continuous variable or a count such as a Poisson, so it is not worked "
        "out as a rational number: ask for a float"
    )


def as_fraction(rational: object) -> Fraction:
    """A rational number of any kind, such as flint's, as Python's own."""
    return fraction_of(rational, "an exact answer")


def to_sympy(value: ExactValue, params: Collection[str]) -> sympy.Expr:
    """The engine's number as a sympy Rational, or as a reduced expression in the params."""
    if not isinstance(value, Ratio):
        return sympy.Rational.from_coprime_ints(int(value.numerator), int(value.denominator))
    symbols = [sympy.Symbol(name) for name in params]

    def polynomial(p: flint.fmpq_mpoly) -> sympy.Expr:
        return sympy.Add(
            *(
                sympy.Mul(to_sympy(c, ()), *(x ** int(n) for x, n in zip(symbols, powers) if n))
                for powers, c in p.terms()
            )
        )

    if value.bottom.is_one():
        return polynomial(value.top)
    whole = lcm(*(int(c.denominator) for c in value.top.coeffs() + value.bottom.coeffs()))
    return polynomial(value.top * whole) / polynomial(value.bottom * whole)


def exact_entries(numbers: Numbers, params: Collection[str]) -> Objects:
    """A table's numbers as a flat array of the engine's. Those without params are cached."""
    entries = _converted.get(numbers)
    if entries is None:
        entries = mapped(lambda value: to_exact(value, params), numbers.exact.ravel())
        if not numbers.symbolic:
            _converted[numbers] = entries
    return entries
