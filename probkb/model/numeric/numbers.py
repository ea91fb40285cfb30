"""Arrays of probabilities, in whichever form an arithmetic asks for: floats, logs or exact."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from numbers import Rational
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from probkb.deferred import SympyExpr, sympy
from probkb.errors import ModelError
from probkb.logic.arithmetic import settled, tidy
from probkb.logic.words import NUMERAL, Numeral, number_text, numeral

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Objects: TypeAlias = NDArray[Any]
Number: TypeAlias = Fraction | SympyExpr  # The expression has params, or exp, log or sqrt.

# A positive number never becomes the float 0, so a 0 in a table is always a true one.
SMALLEST = 1e-300
_FRACTIONS = frozenset({Fraction, Numeral})
ONE, ZERO = -1, -2  # positions that `take` reads as these constants


def exact_number(value: object) -> Number:
    """A Python, numpy or sympy number, exactly as it is written: the float 0.1 is 1/10."""
    if isinstance(value, Fraction):
        return value
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, float | np.floating | Decimal) and NUMERAL.fullmatch(str(value)):
        return numeral(str(value))
    if isinstance(value, sympy.Expr) and value.free_symbols:
        plain = {symbol: sympy.Symbol(symbol.name) for symbol in value.free_symbols}
        written = {f: sympy.Rational(exact_number(f)) for f in value.atoms(sympy.Float)}
        return value.xreplace(plain | written)
    if isinstance(value, sympy.Float):
        return exact_number(float(value))
    raise ModelError(f"{reprlib.repr(value)} is not a finite number")


def floated(row: Iterable[Number]) -> list[Number]:
    """With a sympy Float for each irrational number, as for the areas under a density."""
    return [x if (near := settled(x)) is x else sympy.Float(sympy.Rational(near), 30) for x in row]


def are_fractions(values: Iterable[object]) -> bool:
    return _FRACTIONS.issuperset(map(type, values))  # isinstance is slow for an abstract base


def sum_of(values: Sequence[Number]) -> Number:
    """The sum. Adding fractions one by one would reduce each partial sum."""
    if not are_fractions(values):
        return tidy(sympy.cancel(sum(values)))
    top, bottom = 0, 1
    for numerator, denominator in map(Fraction.as_integer_ratio, values):
        if bottom % denominator:
            scale = denominator // math.gcd(bottom, denominator)
            top, bottom = top * scale, bottom * scale
        top += numerator * (bottom // denominator)
    return Fraction(top, bottom)


def _float(value: Number) -> float:
    if type(value) in _FRACTIONS:
        top, bottom = value.as_integer_ratio()
        return max(top / bottom, SMALLEST) if top else 0.0
    return max(float(settled(value)), SMALLEST) if value else 0.0


def rounded(x: Fraction | float) -> float:
    """The nearest float, which is infinite for a number beyond them all."""
    try:
        return float(x)
    except OverflowError:
        return math.inf if x > 0 else -math.inf


def exact_text(value: Number) -> str:
    """A number or a polynomial as a `.kb` file spells it."""
    return number_text(value) if isinstance(value, Fraction) else str(value)


def logarithm(value: Fraction) -> float:
    """Right for numbers far outside the range of floats."""
    value = settled(value)
    if not value:
        return -math.inf
    shift = value.numerator.bit_length() - value.denominator.bit_length()
    if abs(shift) < 900:
        return math.log(value)
    return float(math.log(value / Fraction(2) ** shift) + shift * math.log(2))


def mapped(function: Callable[[Any], object], array: ArrayLike) -> Objects:
    """An object array of the function of each entry."""
    array = np.asarray(array)
    return np.fromiter(map(function, array.ravel().tolist()), object).reshape(array.shape)


def by_value(values: Ints) -> Iterator[tuple[int, Ints]]:
    """Each value, with the places where it stands."""
    order = values.argsort(kind="stable")
    found, starts = np.unique(values[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts[1:]))


class Numbers:
    """Each form is worked out when first asked for. Arrays are shared: never write to them."""

    symbolic = False

    @cached_property
    def exact(self) -> Objects:
        raise NotImplementedError

    @cached_property
    def floats(self) -> Floats:
        return np.fromiter(map(_float, self.exact.flat), float).reshape(self.exact.shape)

    @cached_property
    def logs(self) -> Floats:
        with np.errstate(divide="ignore"):
            logs: Floats = np.log(self.floats)
        if (tiny := self.floats == SMALLEST).any():
            logs[tiny] = mapped(logarithm, self.exact[tiny])
        return logs

    def words(self) -> Objects:
        """Each entry as a `.kb` file spells it."""
        return mapped(exact_text, self.exact)

    def take(self, positions: ArrayLike) -> Taken:
        """These entries by flat position, where ONE and ZERO stand for those numbers."""
        return Taken(self, np.asarray(positions))


class Exact(Numbers):
    """Fractions, or expressions in the params."""

    def __init__(self, values: Sequence[object] | Objects) -> None:
        self.exact = np.array(values, object)
        if not are_fractions(self.exact.flat):
            self.exact = mapped(tidy, self.exact)
            self.symbolic = not all(isinstance(settled(x), Fraction) for x in self.exact.flat)


def evenly(possible: Objects) -> Exact:
    """Rows that are 0 where these are, and whose other entries are equal."""
    ones = mapped(lambda x: Fraction(x != 0), possible)
    return Exact(ones / ones.sum(axis=-1, keepdims=True))


def divisors(sums: Floats) -> Floats | None:
    """What to divide each row by, if any needs it."""
    # A sum that is 1 in decimals may miss it in floats; dividing would only add noise.
    off = np.abs(sums - 1) > 1e-15
    return np.where(off & (sums > 0), sums, 1) if np.count_nonzero(off) else None


class Decimals(Numbers):
    """Rows of decimals, each divided by its sum. Floats are at hand; fractions cost more.

    `written` holds the numbers as text, in order, between spaces or commas. Without it each float
    stands for its shortest decimal.
    """

    def __init__(self, rows: Floats, sums: Floats, written: str | None = None) -> None:
        self._rows, self._written = rows, written
        scales = divisors(sums)
        self.floats = rows if scales is None else rows / scales[:, None]

    def words(self) -> Objects:
        if self._written is None:
            return mapped(repr, self._rows)
        return np.array(self._written.replace(",", " ").split(), object).reshape(self._rows.shape)

    @cached_property
    def exact(self) -> Objects:
        words = self.words()
        values = {word: Fraction(numeral(word)) for word in set(words.flat)}
        rows = mapped(values.__getitem__, words)
        for row in rows:
            if (total := sum_of(row)) != 1:
                row /= total
        return rows


class Logarithms(Numbers):
    """Numbers that are not rational, such as areas under a density. `exact` has sympy Floats."""

    def __init__(self, logs: Floats) -> None:
        self.logs = logs
        with np.errstate(under="ignore"):
            self.floats = np.where(logs > -np.inf, np.maximum(np.exp(logs), SMALLEST), 0)

    @cached_property
    def exact(self) -> Objects:
        return mapped(lambda x: sympy.exp(sympy.Float(x, 30)), self.logs)


class LazilyExact(Logarithms):
    """Numbers whose logarithms are at hand, and whose exact values cost much more."""

    def __init__(self, logs: Floats, work_out: Callable[[], Objects]) -> None:
        super().__init__(logs)
        self._work_out = work_out

    @cached_property
    def exact(self) -> Objects:
        return self._work_out()


class Taken(Numbers):
    """Entries of other numbers, rearranged."""

    def __init__(self, source: Numbers, positions: Ints) -> None:
        self.source, self.positions, self.symbolic = source, positions, source.symbolic

    @cached_property
    def exact(self) -> Objects:
        return np.append(self.source.exact, np.array([Fraction(0), Fraction(1)]))[self.positions]

    @cached_property
    def floats(self) -> Floats:
        return np.append(self.source.floats, [0.0, 1.0])[self.positions]

    @cached_property
    def logs(self) -> Floats:
        return np.append(self.source.logs, [-np.inf, 0.0])[self.positions]


class Indicator(Numbers):
    """A table of 0 and 1. It is made only when used, so a vast one can be refused first."""

    def __init__(self, make: Callable[[], object]) -> None:
        self._make = make

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds how to make the table, and not the table."""
        return Indicator, (self._make,)

    @cached_property
    def floats(self) -> Floats:
        return np.ascontiguousarray(self._make(), float)

    @cached_property
    def exact(self) -> Objects:
        return np.where(self.floats, np.array(Fraction(1)), np.array(Fraction(0)))


def one_hot(states: ArrayLike, size: int) -> Numbers:
    """The table in which each row is certain of its one of these states."""
    return Indicator(partial(np.equal.outer, states, np.arange(size)))


@lru_cache(maxsize=256)
def ones(size: int) -> Numbers:
    return Indicator(partial(np.ones, size))


@lru_cache(maxsize=256)
def identity(size: int) -> Numbers:
    return Indicator(partial(np.eye, size))
