"""Terms over a model's variables: the values that they take, two operands at a time.

A term such as `max(A, B, C) + 1` is a tree of operations on pairs. Each pair's results are found by
trying every value of one side with every value of the other. So a long sum costs polynomial time,
and each mention of a variable counts as free of the others.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import partial, reduce
from math import gcd, lcm
from typing import Any, NamedTuple, TypeAlias, TypeVar

from probkb.errors import ModelError, ParseError, TooLarge
from probkb.logic.arithmetic import OPERATIONS, applied, settled, tidy
from probkb.logic.calls import is_term
from probkb.logic.precedence import CARET
from probkb.logic.questions import operation, total
from probkb.logic.sentences import atoms
from probkb.logic.tree import ONE, ZERO, Arithmetic, Call, Expr, If, Name, Number, Text
from probkb.logic.words import listed, number_text, quote, quote_state
from probkb.model.budget import require_memory
from probkb.model.variables.variable import Variable

T = TypeVar("T")

# A term's value: an int where it is whole, which is many times faster, or else a Fraction. It may
# also be an irrational number of sympy's, a word, or None where the term has no value.
Amount: TypeAlias = Hashable
Rational: TypeAlias = int | Fraction

MAX_VALUES, _MAX_PAIRS = 4096, 1 << 22
BYTES_A_PAIR = 50  # of values that meet, once the formula is encoded

_ON_FRACTIONS: dict[str, Callable[[Any, Any], Amount]] = {
    "sum": operator.add,
    "*": operator.mul,
    "min": min,
    "max": max,
}
_NOT_TAKEN = ...  # the value of `a if condition`, where the condition fails


class Term(NamedTuple):
    """A term in normal form: `parts` that `operations` combine from the left, or else a leaf.

    A leaf is a variable, with its value in each state; or `count(sentence)`, or a constant.
    """

    expr: Expr
    parts: tuple[Term, ...] = ()
    operations: tuple[str, ...] = ()
    by_state: Sequence[Amount] = ()

    @property
    def word(self) -> str:
        """Its one operation, such as "sum", if it has only one."""
        return self.operations[0] if len(set(self.operations)) == 1 else ""

    def folded(self, inner: Sequence[T], combine: Callable[[T, str, T], T]) -> T:
        """What its parts come to, given what each of them does."""
        return reduce(
            lambda so_far, step: combine(so_far, *step), zip(self.operations, inner[1:]), inner[0]
        )


def amount(number: Any) -> Rational:
    top, bottom = int(number.numerator), int(number.denominator)
    return top if bottom == 1 else Fraction(top, bottom)


def has_no_variable(expr: Expr) -> bool:
    return not atoms(expr)


def addends(
    term: Expr, is_constant: Callable[[Expr], bool] = has_no_variable, *, everywhere: bool = False
) -> list[Expr]:
    """The parts that the term adds up. Constants are multiplied into a sum, so that it stays one.

    With `everywhere`, so are variables.
    """
    parts_of = partial(addends, is_constant=is_constant, everywhere=everywhere)
    match term:
        case Call(args, "sum"):
            return [each for part in args for each in parts_of(part)]
        case Call(args, "count"):
            return [Call((sentence,), "count") for sentence in args]
        case Arithmetic(args, signs) if signs[0] in "+-":
            signed = zip(("+", *signs), map(parts_of, args))
            minus = partial(operation, Number(Fraction(-1)), "*")
            return [x if sign == "+" else minus(x) for sign, own in signed for x in own]
        case Arithmetic(args, signs) if {"*", "/"}.issuperset(signs):
            moving = {i: parts_of(part) for i, part in enumerate(args) if not is_constant(part)}
            sums = [i for i in moving if moving[i][1:]]
            can_spread = len(sums) == 1 and (everywhere or len(moving) == 1)
            if can_spread and ("*", *signs)[i := sums[0]] == "*":
                return [Arithmetic((*args[:i], x, *args[i + 1 :]), signs) for x in moving[i]]
    return [term]


def factored(
    term: Expr, is_constant: Callable[[Expr], bool] = has_no_variable
) -> tuple[Expr, Expr]:
    """The term as a constant times the rest: `2 * X / 3` is `2 / 3` times `X`."""
    constant: list[tuple[str, Expr]] = []
    rest: list[tuple[str, Expr]] = []
    waiting = [("*", term)]
    while waiting:
        sign, part = waiting.pop()
        if sign == "*" and isinstance(part, Arithmetic) and {"*", "/"}.issuperset(part.signs):
            waiting += [*zip(("*", *part.signs), part.args)][::-1]
        else:
            (constant if is_constant(part) else rest).append((sign, part))

    def product(factors: list[tuple[str, Expr]]) -> Expr:
        signs, args = zip(*factors if factors and factors[0][0] == "*" else [("*", ONE), *factors])
        return Arithmetic(args, signs[1:]) if args[1:] else total(args)

    return product(constant), product(rest)


def branches(term: Expr) -> list[Expr]:
    """What a choice such as `A if C else B` may come to."""
    return (
        [x for part in term.args[::2] for x in branches(part)] if isinstance(term, If) else [term]
    )


def has_words(terms: Iterable[Expr], variable: Callable[[str], Variable]) -> bool:
    """Whether these stand for the names of states, rather than for numbers."""
    return any(
        isinstance(x, Text) or (isinstance(x, Name) and variable(x.variable).values is None)
        for term in terms
        for x in branches(term)
    )


def normal(expr: Expr, variable: Callable[[str], Variable], as_words: bool = False) -> Term:
    """The normal form of a resolved term. With `as_words`, its values are the names of states."""
    inner = partial(normal, variable=variable)
    match expr:
        case If((then, test, otherwise)):
            parts = (
                inner(Call((test,), "count")),
                *(inner(x, as_words=as_words) for x in (then, otherwise)),
            )
            return Term(expr, parts, ("if", "else"))
        case Name(name):
            return Term(
                expr, by_state=variable(name).states if as_words else numbers_of(variable(name))
            )
        case Number(value):
            return Term(expr, by_state=[number_text(value) if as_words else amount(value)])
        case Text(word) if as_words:
            return Term(expr, by_state=[word])
        case Call((_,), "count") if not as_words:
            return Term(expr, by_state=[0, 1])
    if as_words:
        raise ModelError(f"{expr} cannot stand beside words. To compare sentences, write iff")
    if isinstance(expr, Text):
        raise ModelError(f"{expr} is a word, not a number")
    if not is_term(expr):
        raise ModelError(f"{expr} is true or false, not a number: write count({expr})")
    if (added := addends(expr)) != [expr]:
        parts = tuple(map(inner, added))
        return Term(expr, parts, ("sum",) * (len(parts) - 1)) if parts[1:] else parts[0]
    if isinstance(expr, Arithmetic):
        if expr.signs == ("^",):
            _refuse_xor(expr.args[0], expr.args[1], variable)
        return Term(
            expr, tuple(map(inner, expr.args)), tuple([s.replace("^", "**") for s in expr.signs])
        )
    assert isinstance(expr, Call)
    args = expr.args if expr.word in OPERATIONS else (*expr.args, ZERO)  # Every step takes two.
    return Term(expr, tuple(map(inner, args)), (expr.word,) * (len(args) - 1))


def _refuse_xor(base: Expr, exponent: Expr, variable: Callable[[str], Variable]) -> None:
    """`X > 1 ^ A` may be meant as a xor, even where A has the states 0 and 1."""
    for part in base, exponent:
        own = variable(part.variable) if isinstance(part, Name) else None
        is_event = own and own.true_state is not None and (part is exponent or not own.values)
        if is_event or not (own or is_term(part) or isinstance(part, If)):
            raise ParseError(CARET)


def numbers_of(variable: Variable) -> list[Rational]:
    """The number that each state stands for."""
    name = quote(variable.name)
    if not variable.states or (variable.points is not None and type(variable) is not Variable):
        raise ModelError(
            f"{name} is {variable.sort}, so it cannot be part of this term: compare it with a "
            f"number, as in {name} > 0, or ask for E({name}) or Var({name})"
        )
    if variable.values is None:
        states = listed(map(quote_state, variable.states))
        raise ModelError(
            f"a term needs states that are all numbers, but {name} has {states}: "
            f"for 1 or 0, write count({variable.literal(0)})"
        )
    return list(map(amount, variable.values))


def are_rational(values: Iterable[Amount]) -> bool:
    return {int, Fraction}.issuperset(map(type, values))


def result(x: Amount, word: str, y: Amount) -> Amount:
    """One operation on two values. What has no value gives none, unless an `if` avoids it."""
    if word in ("if", "else"):
        return (y if x else _NOT_TAKEN) if word == "if" else y if x is _NOT_TAKEN else x
    if x is None or y is None:
        return None
    try:
        found = tidy(OPERATIONS[word](x, y) if word in OPERATIONS else applied(word, x))
    except (ZeroDivisionError, ModelError):
        return None
    return amount(found) if isinstance(found, Fraction) else found


def results(left: Collection[Any], word: str, right: Collection[Any]) -> list[Amount]:
    """The operation on each pair of values, the right one fastest."""
    require_memory(len(left) * len(right) * BYTES_A_PAIR, "this term", "use coarser numbers")
    if (quick := _ON_FRACTIONS.get(word)) and are_rational(left) and are_rational(right):
        return [quick(x, y) for x in left for y in right]
    return [result(x, word, y) for x in left for y in right]


def in_order(values: Iterable[Any]) -> list[Any]:
    """Different values: numbers rising, or words as they come. None is last."""
    found = list(dict.fromkeys(values))
    if are_rational(found):
        return sorted(found)
    if any(isinstance(x, str) or x is _NOT_TAKEN for x in found):
        return found
    return sorted(found, key=lambda x: (x is None, settled(x or 0)))


def combined(term: Term, inner: Sequence[Collection[Amount]]) -> list[Any]:
    """The values of a term whose parts have these."""

    def combine(
        left: Collection[Amount], word: str, right: Collection[Amount]
    ) -> Collection[Amount]:
        is_few = len(left) * len(right) <= _MAX_PAIRS
        if not is_few or len(found := dict.fromkeys(results(left, word, right))) > MAX_VALUES:
            raise TooLarge(
                f"{term.expr!s:.200} has too many values, or pairs of them; the limit is "
                f"{MAX_VALUES:,} values: use coarser numbers, or fewer parts"
            )
        return found

    return in_order(term.folded(inner, combine))


def values_of(term: Term) -> list[Any]:
    """The values that the term may have, in order."""
    if isinstance(term.expr, If):
        return in_order(x for branch in term.parts[1:] for x in values_of(branch))
    return (
        combined(term, list(map(values_of, term.parts))) if term.parts else in_order(term.by_state)
    )


def as_constant(value: Any) -> Expr:
    """A value as a tree. An irrational number is rounded, and None becomes a word."""
    if value is None or isinstance(value, str):
        return Text("no value" if value is None else value)
    return Number(Fraction(settled(value)))


def no_value(term: Expr | str, where: str = "") -> ModelError:
    return ModelError(
        f"{term!s:.200} has no value {where or 'in some possible worlds'}, since it divides by 0 "
        "or is outside a function's domain: cover that case, as in 1/X if X != 0 else 0"
    )


def lattice(parts: Iterable[Iterable[Any]]) -> tuple[Rational, Rational, int]:
    """A sum of parts with these fractions is `least + unit * k`, for a whole k from 0 to `span`."""
    values = [sorted(part) for part in parts]
    gaps = {value - own[0] for own in values for value in own}
    unit = Fraction(gcd(*(g.numerator for g in gaps)) or 1, lcm(*(g.denominator for g in gaps)))
    span = sum(own[-1] - own[0] for own in values) // unit
    return sum(own[0] for own in values), amount(unit), span
