"""Case splits: connectives, `min`, `max` and `abs` become "all of" and "one of" plain claims."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Generic, TypeAlias, TypeVar

from probkb.logic.questions import (
    EXTREMES,
    Arithmetic,
    Claim,
    Comparison,
    Compound,
    Expression,
    Independence,
)
from probkb.proofs.claims import provisos

T = TypeVar("T")


@dataclass(frozen=True)
class Either(Generic[T]):
    """Everything in at least one of the cases holds."""

    cases: list[list[T | Either[T]]]


Conditions: TypeAlias = list[T | Either[T]]  # all of them hold


def either(cases: list[Conditions[T]]) -> Conditions[T]:
    return cases[0] if len(cases) == 1 else [Either(cases)]


def unfolded(
    claim: Claim, holds: bool, plain: Callable[[Comparison | Independence, bool], Conditions[T]]
) -> Conditions[T]:
    """Negation normal form: that the claim holds, or fails.

    A branch of a compound claim brings its own provisos. Those of a lone comparison are assumed.
    """

    def of(part: Claim, truth: bool) -> Conditions[T]:
        is_branch = isinstance(claim, Compound) and isinstance(part, Comparison)
        needed = provisos(part) if is_branch else []
        conditions = [x for proviso in needed for x in unfolded(proviso, True, plain)]
        return conditions + unfolded(part, truth, plain)

    if isinstance(claim, Comparison):
        for i, side in enumerate(claim.sides):
            cases = []
            for guards, value in _split(side):
                rest = replace(claim, sides=(*claim.sides[:i], value, *claim.sides[i + 1 :]))
                cases.append([x for guard in guards for x in of(guard, True)] + of(rest, holds))
            if cases:
                return either(cases)
    if not isinstance(claim, Compound):
        return plain(claim, holds)
    word, parts = claim.word, claim.parts
    if word == "not":
        return of(parts[0], not holds)
    if word in ("iff", "xor"):
        half = len(parts) // 2
        a, b = (Compound(word, x) if x[1:] else x[0] for x in (parts[:half], parts[half:]))
        agree = holds == (word == "iff")
        return either([of(a, truth) + of(b, truth == agree) for truth in (True, False)])
    each = [of(part, holds != (word == "implies" and not i)) for i, part in enumerate(parts)]
    return [x for part in each for x in part] if holds == (word == "and") else either(each)


def branches(expression: Expression) -> Iterator[tuple[list[Comparison], Expression]]:
    """Each value without `min`, `max` or `abs`, and the comparisons under which it is right."""
    cases = list(_split(expression))
    if not cases:
        yield [], expression
    for guards, value in cases:
        yield from ((guards + more, plain) for more, plain in branches(value))


def _split(expression: Expression) -> Iterator[tuple[list[Comparison], Expression]]:
    """The cases of the first innermost `min`, `max` or `abs`. None if there is none."""
    if not isinstance(expression, Arithmetic):
        return
    words = [word for word, _ in expression.rest]
    parts = [expression.first, *(part for _, part in expression.rest)]
    for i, part in enumerate(parts):
        if cases := list(_split(part)):
            for guards, value in cases:
                new = [*parts[:i], value, *parts[i + 1 :]]
                yield guards, Arithmetic(new[0], tuple(zip(words, new[1:])))
            return
    if words[0] == "abs":
        yield [Comparison((parts[1], Fraction(0)), (">=",))], parts[1]
        negative = Arithmetic(Fraction(-1), (("*", parts[1]),))
        yield [Comparison((parts[1], Fraction(0)), ("<=",))], negative
    elif words[0] in EXTREMES:
        relation = "<=" if words[0] == "min" else ">="
        for part in parts:
            yield [Comparison((part, x), (relation,)) for x in parts if x is not part], part
