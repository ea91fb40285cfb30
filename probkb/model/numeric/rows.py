"""The rule that every row of probabilities obeys, whichever format it came in."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from probkb.errors import ModelError
from probkb.logic.arithmetic import settled, tidy
from probkb.logic.words import numeral, quote
from probkb.model.numeric.numbers import (
    SMALLEST,
    Decimals,
    Exact,
    Floats,
    Ints,
    Number,
    Numbers,
    Objects,
    exact_text,
    mapped,
    sum_of,
)
from probkb.model.variables.variable import Variable

_NOISE, _ROUNDING = Fraction(2, 100_000), Fraction(1, 1000)


class BadRow(ModelError):
    """`row` is the position of the row in its table, for a reader that knows where rows stand."""

    row = 0


def rest_of(entries: Sequence[Number]) -> Number:
    """What these leave of 1. If they pass it, that is 0, and `checked_row` then names their sum."""
    rest = tidy(1 - sum(entries, Fraction(0)))
    return max(rest, Fraction(0)) if isinstance(rest, Fraction) else rest


def checked_row(row: Sequence[Number], what: Callable[[], str]) -> list[Number]:
    """The row, rescaled exactly if it misses 1 by no more than noise or rounding explains."""
    for entry in row:
        if isinstance(p := settled(entry), Fraction) and p.numerator < 0:
            raise BadRow(f"{what()} holds {exact_text(entry)}: a probability is from 0 to 1")
    total = sum_of(row)
    if total == 1:
        return list(row)
    if all(isinstance(entry, Fraction) for entry in row):
        places = max((getattr(entry, "places", 0) for entry in row), default=0)
        rounding = Fraction(len(row), 2 * 10**places) if places > 0 else 0
        if abs(total - 1) <= max(_NOISE, min(_ROUNDING, rounding)):
            return [entry / total for entry in row]
    shown = exact_text(total)
    if isinstance(total, Fraction) and 1 < total.denominator <= 1000 and "/" not in shown:
        shown += f" ({total})"
    raise BadRow(f"{what()} sums to {shown:.80}, not 1: correct one of its numbers")


def case_text(parents: Sequence[Variable], row: int) -> str:
    """`A = no, not C`. Rows count with the last parent fastest."""
    literals = []
    for parent in reversed(parents):
        row, state = divmod(row, len(parent.states))
        literals.append(parent.literal(state))
    return ", ".join(reversed(literals))


def row_name(variable: Variable, parents: Sequence[Variable], row: int) -> str:
    """`the row of B for A = no`."""
    case = case_text(parents, row)
    return f"the row of {quote(variable.name)}" + (case and f" for {case}")


def checked_rows(
    variable: Variable,
    parents: Sequence[Variable],
    rows: Floats | Objects,
    written: str | None = None,
) -> Numbers:
    """A table's rows, given as a 2-D array of floats or of exact numbers. See `Decimals`."""

    def check(i: int, row: Sequence[Number]) -> list[Number]:
        try:
            return checked_row(row, lambda: row_name(variable, parents, i))
        except BadRow as error:
            error.row = i
            raise

    if rows.dtype == object:
        return Exact([check(i, row) for i, row in enumerate(rows)])
    if not in_range(rows):
        i = int(np.flatnonzero(~((rows >= 0) & (rows <= 2)))[0])
        error = BadRow(
            f"{row_name(variable, parents, i // rows.shape[1])} holds {rows.flat[i]}: "
            "a probability is from 0 to 1"
        )
        error.row = i // rows.shape[1]
        raise error
    sums = rows.sum(axis=1)
    numbers = Decimals(rows, sums, written)
    if has_tiny(rows, written):
        return checked_rows(variable, parents, mapped(numeral, numbers.words()))
    if len(unsure := doubtful(sums)):
        words = numbers.words()
        for i in unsure.tolist():
            check(i, [numeral(word) for word in words[i]])
    return numbers


def in_range(entries: Floats) -> bool:
    """Whether all are near enough to probabilities that their sums can tell the rest."""
    return bool(0 <= entries.min() <= entries.max() <= 2)


def doubtful(sums: Floats) -> Ints:
    """The rows that miss 1 by so much that only exact arithmetic can judge them."""
    return (np.abs(sums - 1) > 1.99e-5).nonzero()[0]


def has_tiny(rows: Floats, written: str | None) -> bool:
    """Whether a positive entry is too small for a float to hold well, or at all."""
    if rows.min() > SMALLEST:
        return False
    if written is None:
        return bool(((rows > 0) & (rows <= SMALLEST)).any())
    return "0" * 290 in written or ("-" in written and bool(_DEEP_EXPONENT.search(written)))


_DEEP_EXPONENT = re.compile(r"-0*[1-9][0-9]{2}")
