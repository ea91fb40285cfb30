"""Numbers as people read them."""

from __future__ import annotations

from decimal import Decimal
from fractions import Fraction
from math import floor, log10
from numbers import Integral
from typing import Any

from probkb.deferred import is_sympy, mpmath, sympy

_ALMOST_ONE = 1 - 1e-15  # above this, a float may be 1 but for rounding


def fits_float(value: Any) -> bool:
    return not value or bool(1e-300 < abs(value) < 1e300)


def plain(value: float | mpmath.mpf) -> Any:
    """An mpmath float as an ordinary one, unless it is out of their range."""
    return float(value) if fits_float(value) else value


def rank(value: Any) -> Any:
    """What to sort by. An expression in params has no size, and counts as 0."""
    return 0 if getattr(value, "free_symbols", None) else value


def number(value: Any, digits: int = 6) -> str:
    """An exact value in full; a float to some digits, and more if it would round to 1."""
    if isinstance(value, Fraction) or (is_sympy(value) and value.is_Rational):
        top, bottom = Decimal(value.numerator), Decimal(value.denominator)  # str(int) has a limit
        return f"{top}" if bottom == 1 else f"{top}/{bottom}"
    if is_sympy(value) or isinstance(value, Integral):
        return str(value)
    if not fits_float(value):
        return str(mpmath.nstr(mpmath.mpf(value), digits))
    if 10**digits - 1 <= abs(value) < 1e15:  # a sum of money reads badly as 1.25e+06
        return f"{float(value):.0f}"
    while (shown := f"{float(value):z.{digits}g}") == "1" and value < _ALMOST_ONE:
        digits += 1
    return shown


def percent(p: float) -> str:
    """A probability to about three digits. Only 0 reads as 0%, and only 1 as 100%.

    One below a millionth is no percentage, but a plain number such as `1.17e-9`.
    """
    if p <= 0 or p >= 1:
        return "0%" if p <= 0 else "100%"
    if p <= 1e-300 or p > 1 - 1e-6:
        return "<1e-300" if p < 0.5 else ">99.9999%"
    if p < 1e-6:
        return f"{p:.3g}".replace("e-0", "e-")
    places = max(1, -floor(log10(100 * min(p, 1 - p))) + (p < 0.01))
    return f"{100 * p:.{places}f}".rstrip("0").rstrip(".") + "%"


def filled(p: float, length: int) -> int:
    """How much of a bar a probability fills. It is empty only for 0, and full only for 1."""
    return min(max(round(float(p) * length), int(bool(p > 0))), length - bool(p < _ALMOST_ONE))


def json_number(value: float | Fraction | mpmath.mpf | sympy.Expr) -> float | str:
    """A float, or text for what a float cannot hold: exact values, and those below 1e-300."""
    if is_sympy(value) or isinstance(value, Fraction) or not fits_float(value):
        return number(value, 12)
    return float(value)
