"""Splitting claims into cases.

Connectives, `min`, `max`, `abs` and `if` all become "all of" and "one of" over plain claims.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from typing import Generic, TypeAlias, TypeVar

from probkb.logic.questions import operation
from probkb.logic.sentences import joined
from probkb.logic.tree import (
    TRUE,
    And,
    Branch,
    Call,
    Claim,
    Comparison,
    Connective,
    Expr,
    If,
    Iff,
    Implies,
    Independence,
    Labelled,
    Not,
    Number,
    Xor,
)
from probkb.proofs.claims import compared, provisos

T = TypeVar("T")


@dataclass(frozen=True)
class Either(Generic[T]):
    """Everything in at least one of the cases holds."""

    cases: list[list[T | Either[T]]]


Conditions: TypeAlias = list[T | Either[T]]  # all of them hold
Branching: TypeAlias = tuple[list[Claim], Expr]  # some guards, and the value where they all hold


def either(cases: list[Conditions[T]]) -> Conditions[T]:
    return cases[0] if len(cases) == 1 else [Either(cases)]


def every_condition(conditions: Conditions[T]) -> Iterator[T]:
    """Each plain condition, whichever case it belongs to."""
    for each in conditions:
        if isinstance(each, Either):
            yield from every_condition(list(chain(*each.cases)))
        else:
            yield each


def unfolded(
    claim: Claim, holds: bool, plain: Callable[[Comparison | Independence, bool], Conditions[T]]
) -> Conditions[T]:
    """The conditions under which the claim holds, or fails, in negation normal form.

    `plain` gives those of an independence, or of a comparison that has no cases.
    A branch of a compound claim brings its own provisos. Those of a lone comparison are assumed.
    """

    def of(part: Claim, truth: bool) -> Conditions[T]:
        is_branch = isinstance(claim, Connective) and isinstance(part, Comparison)
        needed = provisos(part) if is_branch else []
        conditions = [x for proviso in needed for x in unfolded(proviso, True, plain)]
        return conditions + unfolded(part, truth, plain)

    if isinstance(claim, Comparison) and (cases := _split(claim)):
        return either(
            [
                [x for guard in guards for x in of(guard, True)] + of(rest, holds)
                for guards, rest in cases
            ]
        )
    if isinstance(claim, Comparison | Independence):
        return plain(claim, holds)
    if not isinstance(claim, Connective):  # It is `true` or `false`, in the test of an `if`.
        return [] if holds == (claim is TRUE) else either([])
    parts = claim.args
    if isinstance(claim, Not):
        return of(parts[0], not holds)
    if isinstance(claim, Iff | Xor):
        half = len(parts) // 2
        a, b = (joined(Xor, some) for some in (parts[:half], parts[half:]))
        agree = holds == isinstance(claim, Iff)
        return either([of(a, truth) + of(b, truth == agree) for truth in (True, False)])
    is_implication = isinstance(claim, Implies)
    each = [of(part, holds != (is_implication and not i)) for i, part in enumerate(parts)]
    return [x for part in each for x in part] if holds == isinstance(claim, And) else either(each)


def branches(expr: Expr) -> Iterator[Branching]:
    """Each value without `min`, `max`, `abs` or `if`, after the claims under which it is right."""
    cases = _split(expr)
    if not cases:
        yield [], expr
    for guards, value in cases:
        yield from ((guards + more, plain) for more, plain in branches(value))


def _split(expr: Expr) -> list[Branching]:
    """The cases of the first innermost `min`, `max`, `abs` or `if`. There may be none."""
    if not isinstance(expr, Branch) or isinstance(expr, Labelled):
        return []
    parts = expr.args
    for i, part in enumerate(parts):
        if cases := _split(part):
            before, after = parts[:i], parts[i + 1 :]
            return [(guards, replace(expr, args=(*before, x, *after))) for guards, x in cases]
    match expr:
        case If((then, test, otherwise)):
            return [([test], then), ([Not((test,))], otherwise)]
        case Call((part,), "abs"):
            negative = operation(Number(Fraction(-1)), "*", part)
            return [([compared(part, ">=")], part), ([compared(part, "<=")], negative)]
        case Call(_, "min" | "max" as word):
            relations = ("<=" if word == "min" else ">=",)
            return [
                ([Comparison((part, x), relations) for x in parts if x is not part], part)
                for part in parts
            ]
    return []
