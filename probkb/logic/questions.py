"""Taking questions and claims apart: their P terms, params and comparisons."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

from probkb.logic.sentences import both
from probkb.logic.tokens import pieces_of
from probkb.logic.tree import (
    ONE,
    ZERO,
    Arithmetic,
    Call,
    Claim,
    Clauses,
    Comparison,
    Conditional,
    Each,
    Expr,
    Independence,
    Name,
    Number,
    Probability,
    Run,
    Sentence,
    Statistic,
    targets_of,
)


def operation(first: Expr, sign: str, second: Expr) -> Arithmetic:
    return Arithmetic((first, second), (sign,))


def total(parts: Iterable[Expr], sign: str = "+") -> Expr:
    """The sum of the parts as one flat node, or with `*`, their product."""
    args = tuple(parts) or (ZERO if sign == "+" else ONE,)
    return Arithmetic(args, (sign,) * (len(args) - 1)) if args[1:] else args[0]


def certainty(sentence: Sentence) -> Comparison:
    """The claim `P(sentence) = 1`."""
    return Comparison((Probability(sentence), ONE), ("=",))


def simple_claims(claim: Claim) -> list[Comparison | Independence]:
    """The claims that connectives join, in written order."""
    if isinstance(claim, Comparison | Independence):
        return [claim]
    return [each for part in claim.args for each in simple_claims(part)]


def leaves(expr: Expr) -> Iterator[Expr]:
    """The numbers, params, P terms and statistics of a question or claim, in written order."""
    if isinstance(expr, Conditional | Number | Name):
        yield expr
    elif not isinstance(expr, Independence):
        for part in expr.args:
            yield from leaves(part)


def params_in(expr: Expr) -> list[str]:
    """The names that stand for numbers in a question or claim, without repeats."""
    return list({leaf.variable: None for leaf in leaves(expr) if isinstance(leaf, Name)})


def map_terms(expr: Expr, change: Callable[[Probability | Statistic], Expr]) -> Expr:
    """The question or claim with each P term and statistic replaced."""
    if isinstance(expr, Probability | Statistic):
        return change(expr)
    return expr.map(lambda part: map_terms(part, change))


def conditioned(expr: Expr, given: Sentence | None) -> Expr:
    """The question or claim with one more condition on each P term and statistic."""
    return map_terms(expr, lambda term: replace(term, given=both(term.given, given)))


def unbound(values: Mapping[str, Fraction], clauses: Clauses) -> dict[str, Fraction]:
    """The params that no index of these clauses hides."""
    hidden = targets_of(clauses)
    return {name: value for name, value in values.items() if name not in hidden}


def filled(expr: Expr, values: Mapping[str, Fraction]) -> Expr:
    """Arithmetic or a claim as it was written, with numbers in the place of some params."""

    def factors(part: Expr) -> list[Expr | str]:
        """Both `1-f` and `f(1 - p)` hide a param inside one operand."""
        if isinstance(part, Call) and part.word in values and len(part.args) == 1:
            return [Name(part.word), Run(part.args, ((),))]
        if isinstance(part, Name) and part.may_be_arithmetic:
            found = pieces_of(part.variable)
            if any(isinstance(x, Name) and x.variable in values for x in found):
                return found
        return [part]

    if isinstance(expr, Name) and expr.variable in values:
        return Number(values[expr.variable])
    if isinstance(expr, Each):
        values = unbound(values, expr.clauses)
    if isinstance(expr, Run) or factors(expr) != [expr]:
        run = expr if isinstance(expr, Run) else Run((expr,), ((),))
        items = [x for signs, part in zip(run.signs, run.args) for x in (*signs, *factors(part))]
        if items == run.written_order() and not any(str(part) in values for part in run.args):
            return run.map(lambda part: filled(part, values))
        found: list[Expr | str] = []
        for item, following in zip(items, [*items[1:], ""]):
            if isinstance(item, str):
                found.append(item)
                continue
            if found and not isinstance(found[-1], str):  # Two numbers cannot stand side by side.
                found.append("*")
            found.append(_bracketed(filled(item, values), following))
        return Run.of(found)
    is_about_worlds = isinstance(expr, Probability | Independence)
    return expr if is_about_worlds else expr.map(lambda part: filled(part, values))


def _bracketed(part: Expr, following: Expr | str) -> Expr:
    """A fraction or a negative number would bind to its neighbours, and any number to a `%`."""
    if not isinstance(part, Number) or part.written:
        return part
    return Run((part,), ((),)) if part.value < 0 or "/" in str(part) or following == "%" else part
