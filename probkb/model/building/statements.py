"""What the row of a statement may be, and the rows that `Bernoulli` and `Binomial` stand for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import field
from fractions import Fraction
from math import comb
from typing import TypeGuard

from probkb.errors import ModelError, located
from probkb.logic.functions import MAX_POWER
from probkb.logic.questions import operation, total
from probkb.logic.scope import UnknownFunction
from probkb.logic.tree import ONE, Call, Expr, Number, Sentence, node
from probkb.model.building.rows import Lines, entries_of
from probkb.model.cpds import KINDS, Density, kind_of
from probkb.model.cpds.joint import world_of
from probkb.model.distributions.families import EVERY_FAMILY
from probkb.model.formulas.conditions import Condition
from probkb.model.numeric.entries import as_tree, number_of, probability_of
from probkb.model.variables.variable import BOOLEAN

_COUNTING = "bernoulli", "binomial"


@node
class Given(Expr):
    """A row or a number from Python, in a statement that waits to be written out."""

    identity: int
    value: object = field(compare=False)


def is_whole_row(row: Expr) -> TypeGuard[Call]:
    """Whether it is a call such as `Normal(0, 1)` or `noisy_or(…)`, and not one number."""
    return isinstance(row, Call) and bool(row.word.lower() in EVERY_FAMILY or kind_of(row.word))


@contextmanager
def naming_whole_rows() -> Iterator[None]:
    """Add to an error about an unknown function what else a row may be."""
    try:
        yield
    except UnknownFunction as error:
        error.message += (
            f". A whole row may be {'(…), '.join(KINDS)}(…) or a distribution, and those are "
            + ", ".join(family.__name__ for family in EVERY_FAMILY.values())
        )
        raise


def entry_of(expr: Expr) -> object:
    """A written number as the methods of `Model` take it."""
    return expr.value if isinstance(expr, Number | Given) else expr


def truth_of(head: Sentence) -> tuple[str, str] | None:
    """The variable and state of `not Rain` or `Rain = true`."""
    with suppress(ModelError):
        first, *others = world_of(head).items()
        if not others and first[1] in BOOLEAN:
            return first
    return None


def with_counts_written_out(lines: Lines) -> list[tuple[Condition, object]]:
    rows = []
    for condition, row in lines:
        with located(condition.place):
            rows.append((condition, (isinstance(row, Density) and _counting_row(row)) or row))
    return rows


def _counting_row(density: Density) -> dict[str, object] | None:
    """The row by state that `Bernoulli(p)` or `Binomial(n, p)` stands for, unless n is large."""
    if (family := str(density.family).lower()) not in _COUNTING:
        return None
    given = entries_of(density)
    numbers = [Fraction(1), *given] if family == "bernoulli" else list(given)
    if len(numbers) != 2:
        raise ModelError("write Bernoulli(p), or Binomial(n, p) for n trials")
    n = number_of(numbers[0])
    if n.denominator != 1 or n < 0:
        raise ModelError(f"Binomial takes a whole number of trials, not {n}")
    if n > MAX_POWER:
        return None
    if isinstance(p := as_tree(numbers[1]), Number):
        probability_of(p, ())
    q = operation(ONE, "-", p)

    def entry(k: int) -> Expr:
        powers = (operation(x, "**", Number(Fraction(times))) for x, times in ((p, k), (q, n - k)))
        return total([Number(Fraction(comb(int(n), k))), *powers], "*")

    return {str(k): entry(k) for k in range(int(n) + 1)}
