"""Taking a resolved term apart: its operands, its tests, and its linear form."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from fractions import Fraction

from probkb.errors import ModelError
from probkb.logic.arithmetic import evaluate, has_only_numbers
from probkb.logic.calls import is_term
from probkb.logic.questions import operation, total
from probkb.logic.tree import (
    ONE,
    ZERO,
    Arithmetic,
    Call,
    Conditional,
    Expr,
    If,
    Name,
    Number,
    Param,
    Sentence,
    Text,
    walk,
)
from probkb.model.formulas.terms import addends, factored

# A term as a sum of variables times their coefficients. The key None has the rest of the sum.
Form = dict[str | None, Expr]


def _leaves(term: Expr) -> Iterator[tuple[Expr, bool]]:
    """Each name that stands for a number, and each sentence, with whether it is the latter."""
    if isinstance(term, Name):
        yield term, False
    for i, part in enumerate(term.args):
        is_counted = isinstance(term, Call) and term.word == "count"
        if is_counted or (i == 1 and isinstance(term, If)):
            yield part, True
        else:
            yield from _leaves(part)


def operands(*terms: Expr) -> list[str]:
    """The variables whose values are used, as X is and A is not in `X if A else 0`."""
    leaves = (leaf for term in terms for leaf in _leaves(term))
    return list({x.variable: None for x, is_test in leaves if type(x) is Name and not is_test})


def params_of(*terms: Expr) -> list[Param]:
    return list({x: None for term in terms for x in walk(term) if isinstance(x, Param)})


def with_operands(term: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """The term with each name that stands for a number changed. Its tests stay as they are."""
    if isinstance(term, If):
        then, otherwise = (with_operands(branch, change) for branch in term.args[::2])
        return If((then, term.args[1], otherwise))
    if isinstance(term, Call) and term.word == "count":
        return term
    return change(term) if type(term) is Name else term.map(lambda x: with_operands(x, change))


def require_term(term: Expr) -> None:
    """Refuse a word or a sentence where a number must stand."""
    if not (is_term(term) or isinstance(term, Name | If)):
        advice = "" if isinstance(term, Text | Conditional) else f": write count({term})"
        raise ModelError(f"{term} cannot stand for a number here{advice}")
    if not (isinstance(term, Call) and term.word == "count"):
        for part in term.args[:: 1 + isinstance(term, If)]:
            require_term(part)


def tests(*terms: Expr) -> list[Sentence]:
    """The sentences that follow `if`, or stand in `count`."""
    return [part for term in terms for part, is_test in _leaves(term) if is_test]


def linear(term: Expr, names: Collection[str]) -> Form | None:
    """The term's form in these variables, or None if it is not linear in them."""

    def is_constant(part: Expr) -> bool:
        return not any(name in names for name in operands(part))

    parts: dict[str | None, list[Expr]] = {None: []}
    for addend in addends(term, is_constant):
        times, rest = (addend, ONE) if is_constant(addend) else factored(addend, is_constant)
        inner: Form | None = None
        if rest is ONE or isinstance(rest, Name):
            inner = {rest.variable if isinstance(rest, Name) else None: ONE}
        elif isinstance(rest, If):
            then, otherwise = (linear(branch, names) for branch in rest.args[::2])
            if then and otherwise:
                inner = {
                    key: If((then.get(key, ZERO), rest.args[1], otherwise.get(key, ZERO)))
                    for key in then | otherwise
                }
        if inner is None:
            return None
        for key, own in inner.items():
            parts.setdefault(key, []).append(times if own is ONE else operation(times, "*", own))
    return {key: total(own) for key, own in parts.items()}


def weighted_sum(coefficients: Mapping[Expr, Fraction]) -> Expr:
    """`2 - 3 * X + Y`, where the constant is the coefficient of `ONE`."""
    signs, parts = list[str](), list[Expr]()
    for term, value in coefficients.items():
        if term != ONE or value or len(coefficients) == 1:
            signs.append("-" if parts and value < 0 else "+")
            size = Number(abs(value) if parts else value)
            parts.append(
                size if term == ONE else term if size == ONE else operation(size, "*", term)
            )
    return Arithmetic(tuple(parts), tuple(signs[1:])) if parts[1:] else parts[0]


def rational(term: Expr) -> Fraction | None:
    """The value of a term that has only numbers, if that is a fraction."""
    try:
        value = evaluate(term, Fraction) if has_only_numbers(term) else None
    except ZeroDivisionError:
        return None
    return Fraction(value) if isinstance(value, int | Fraction) else None


def collected(term: Expr) -> tuple[dict[Expr, Fraction], Fraction]:
    """The different parts of a sum, each with the fraction that multiplies it; and its constant."""
    found: dict[Expr, Fraction] = {}
    for addend in addends(term, has_only_numbers):
        times, rest = factored(addend, has_only_numbers)
        if (value := rational(times)) is None:
            value, rest = Fraction(1), addend
        found[rest] = found.get(rest, 0) + value
    constant = found.pop(ONE, Fraction(0))
    return {part: value for part, value in found.items() if value}, constant
