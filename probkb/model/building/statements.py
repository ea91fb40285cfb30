"""What the row of a statement may be, and the rows that `Bernoulli` and `Binomial` stand for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import field
from fractions import Fraction
from math import comb
from typing import TypeGuard

from probkb.deferred import is_sympy
from probkb.errors import ModelError
from probkb.logic.arithmetic import MAX_POWER
from probkb.logic.parser import Parser, parse
from probkb.logic.questions import operation, total
from probkb.logic.scope import UnknownFunction
from probkb.logic.tree import ONE, Call, Expr, Number, Sentence, node
from probkb.model.continuous.densities import FAMILIES, FAMILY_NAMES
from probkb.model.cpds import KINDS, Density, kind_of
from probkb.model.cpds.joint import world_of
from probkb.model.numeric.entries import number_of, probability_of
from probkb.model.numeric.numbers import exact_number
from probkb.model.variables.variable import BOOLEAN

_COUNTING = "bernoulli", "binomial"


@node
class Given(Expr):
    """A row or a number from Python, in a statement that waits to be written out."""

    identity: int
    value: object = field(compare=False)


def as_tree(entry: object) -> Expr:
    """A number from Python, text or a sympy expression, as arithmetic."""
    if isinstance(entry, str | Expr):
        return parse(entry, Parser.number) if isinstance(entry, str) else entry
    if not is_sympy(entry):
        return Number(exact_number(entry))
    from probkb.logic.symbolic import term_from_sympy

    return term_from_sympy(entry)


def is_whole_row(row: Expr) -> TypeGuard[Call]:
    """Whether it is a call such as `Normal(0, 1)` or `noisy_or(…)`, and not one number."""
    return isinstance(row, Call) and bool(
        row.word.lower() in (*FAMILIES, *_COUNTING) or kind_of(row.word)
    )


@contextmanager
def naming_whole_rows() -> Iterator[None]:
    """Add to an error about an unknown function what else a row may be."""
    try:
        yield
    except UnknownFunction as error:
        error.message += (
            f". A whole row may be {'(…), '.join(KINDS)}(…), Bernoulli(…), Binomial(…) or a density"
            f", and the densities are {', '.join(FAMILY_NAMES[:-1])} and {FAMILY_NAMES[-1]}"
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


def counting_row(density: Density) -> dict[str, object] | None:
    """The row by state that `Bernoulli(p)` or `Binomial(n, p)` stands for."""
    if (family := str(density.family).lower()) not in _COUNTING:
        return None
    given = density.parameters if isinstance(density.parameters, Iterable) else [density.parameters]
    numbers = [Fraction(1), *given] if family == "bernoulli" else list(given)
    if len(numbers) != 2:
        raise ModelError("write Bernoulli(p), or Binomial(n, p) for n trials")
    n = number_of(numbers[0])
    if n.denominator != 1 or not 0 <= n <= MAX_POWER:
        raise ModelError(f"Binomial takes a whole number of trials up to {MAX_POWER:,}, not {n}")
    if isinstance(p := as_tree(numbers[1]), Number):
        probability_of(p, ())
    q = operation(ONE, "-", p)

    def entry(k: int) -> Expr:
        powers = (operation(x, "**", Number(Fraction(times))) for x, times in ((p, k), (q, n - k)))
        return total([Number(Fraction(comb(int(n), k))), *powers], "*")

    return {str(k): entry(k) for k in range(int(n) + 1)}
