"""The one arithmetic: the value of a resolved tree, in whatever kind of number its leaves have.

An index has ints, a row has fractions and sympy's polynomials, a question has numbers with error
bounds, and a proof has ratios of polynomials. A kind of number needs Python's operators. It may
also register with `function_of`, `extreme` and `fraction_of`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import reduce, singledispatch
from typing import Any

from probkb.deferred import is_sympy, sympy
from probkb.errors import ModelError, TooLarge
from probkb.logic.functions import MAX_POWER, Irrational, counted, rational_value
from probkb.logic.tree import (
    FALSE,
    TRUE,
    And,
    Arithmetic,
    Branch,
    Call,
    Comparison,
    Connective,
    Constant,
    Count,
    Expr,
    If,
    Iff,
    Implies,
    In,
    Labelled,
    Not,
    Number,
    Or,
    Text,
    walk,
)

_MAX_BITS = 1 << 20
_NAMELESS = Number | Arithmetic | Call | If | Constant | Connective | Count

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def tidy(value: Any) -> Any:
    """A Fraction where a sympy expression has come out as a plain number."""
    return Fraction(value.p, value.q) if is_sympy(value) and value.is_Rational else value


def settled(value: Any) -> Any:
    """A fraction that stands in for an irrational number, to 30 digits. Any other is kept."""
    if not is_sympy(value) or value.free_symbols:
        return value
    from probkb.logic import irrational

    return irrational.approximate(value) if value.has(irrational.Function) else value


@singledispatch
def function_of(x: Any, word: str) -> Any:
    """`exp`, `log`, `log2`, `sqrt` or `floor` of a number.

    `about` marks a number that was rounded to 20 digits, and `roughly` one from floats.
    """
    x = tidy(x)
    if is_fraction := hasattr(x, "denominator"):
        value = None if word in ("about", "roughly") else rational_value(word, fraction_of(x, word))
        if not isinstance(x, int | Fraction):  # It is flint's, so the answer has to be exact.
            if value is None:
                raise Irrational
            return type(x)(value.numerator, value.denominator)
        if value is not None:
            return value
    if not (is_fraction or is_sympy(x)):
        raise ModelError(
            f"{word} has a value only as a float: ask for one, or check it with expect"
        )
    return _as_written(word, x)


def _as_written(word: str, *numbers: Any) -> Any:
    """A function of sympy's numbers or params, which waits for as long as it is no fraction."""
    from probkb.logic.irrational import FUNCTIONS

    has_term = any(sympy.S(x).atoms(sympy.Dummy) for x in numbers)  # a P term that is being varied
    if word not in FUNCTIONS or has_term:
        raise ModelError(
            "slopes are not worked out through exp, log, sqrt, H, I or a density, "
            "nor through E(U) while a decision is open"
        )
    return tidy(FUNCTIONS[word](*numbers))


def _has_params(x: Any) -> bool:
    return is_sympy(x) and bool(x.free_symbols)


def _is_beyond_polynomials(base: Any, exponent: Any) -> bool:
    """Whether this is a root of params other than the square root, or a high irrational power."""
    y = fraction_of(exponent, "an exponent")
    return y.denominator > 2 if base.free_symbols else abs(y) > MAX_POWER and not base.is_Rational


@singledispatch
def fraction_of(x: Any, word: str) -> Fraction:
    """The number as a fraction, for a function such as `factorial` that takes no other."""
    if not hasattr(x := tidy(x), "denominator"):
        raise ModelError(f"{word} needs a fraction here, and not a param or an irrational number")
    return Fraction(int(x.numerator), int(x.denominator))


@singledispatch
def sign_of(x: Any, word: str = "a comparison") -> int:
    """1, 0 or -1. Symbols have no order."""
    try:
        x = settled(x)
        return bool(x > 0) - bool(x < 0)
    except TypeError:
        raise ModelError(f"{word} needs numbers here, and a param stands as a symbol") from None


@singledispatch
def extreme(x: Any, other: Any, word: str) -> Any:
    """The `min` of two numbers, or for any other word, the greater."""
    if _has_params(x) or _has_params(other):
        return _as_written("min" if word == "min" else "max", x, other)
    return other if sign_of(x - other, word) == (1 if word == "min" else -1) else x


def divided(x: Any, y: Any) -> Any:
    if is_sympy(x) and y == 0:  # sympy would give its complex infinity.
        raise ZeroDivisionError
    return Fraction(x, y) if type(x) is type(y) is int else x / y


def remainder(x: Any, y: Any) -> Any:
    """As in Python, it has the sign of the divisor."""
    return x % y if type(x) is type(y) is int else x - y * function_of(divided(x, y), "floor")


def power(x: Any, exponent: Fraction | int, number: Callable[[Fraction], Any] = Fraction) -> Any:
    """`number` turns a fraction into the kind that x is."""
    if not -MAX_POWER <= exponent <= MAX_POWER:
        raise TooLarge(f"an exponent is a number from -{MAX_POWER:,} to {MAX_POWER:,}")
    if isinstance(x, int | Fraction):
        require_small(
            abs(exponent.numerator) * (x.numerator.bit_length() + x.denominator.bit_length())
        )
    if exponent < 0:
        return divided(number(Fraction(1)), power(x, -exponent, number))
    if exponent.denominator == 1:
        return x ** int(exponent)
    if exponent.denominator == 2 or not x:
        return function_of(x, "sqrt") ** exponent.numerator
    return function_of(function_of(x, "log") * number(Fraction(exponent)), "exp")


# The operations on two numbers, by their signs or their functions' names.
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": divided,
    "%": remainder,
    "**": lambda x, y: power(x, fraction_of(y, "an exponent")),
    "sum": operator.add,
    "min": lambda x, y: extreme(x, y, "min"),
    "max": lambda x, y: extreme(x, y, "max"),
    "choose": lambda n, k: counted("choose", fraction_of(n, "choose"), fraction_of(k, "choose")),
}


def applied(word: str, x: Any) -> Any:
    """A function of one number."""
    if word == "factorial":
        return counted(word, fraction_of(x, word))
    if word == "logistic":
        return x**0 / (x**0 + function_of(x - x - x, "exp"))
    return extreme(x, x - x - x, word) if word == "abs" else function_of(x, word)


def evaluate(expr: Expr, value: Callable[[Any], Any]) -> Any:
    """The value of arithmetic. `value` is given each Fraction, each name and each P term."""

    def apart(part: Expr) -> Any:
        """Constants are worked out apart, since a proof's numbers cannot be turned back."""
        return evaluate(part, Fraction if has_only_numbers(part) else value)

    match expr:
        case Number():
            return value(expr.value)
        case Arithmetic((base, exponent), ("**" | "^",)):
            x, y = evaluate(base, value), apart(exponent)
            if _has_params(y) or (is_sympy(x) and _is_beyond_polynomials(x, y)):
                return _as_written("**", x, y)
            return power(x, fraction_of(y, "an exponent"), value)
        case Arithmetic(args, signs):
            result = evaluate(args[0], value)
            for sign, part in zip(signs, args[1:]):
                result = OPERATIONS[sign](result, evaluate(part, value))
            return result
        case Call(args, "factorial" | "choose" as word):
            return value(Fraction(counted(word, *(fraction_of(apart(x), word) for x in args))))
        case Call((weight, ratio), "weighted_log2"):  # In an entropy, 0 log 0 is 0.
            return (p := evaluate(weight, value)) and p * function_of(
                evaluate(ratio, value), "log2"
            )
        case Call(args, "count"):
            return value(Fraction(sum(holds(part, value) for part in args)))
        case Call(args, word) if word in OPERATIONS:
            return reduce(OPERATIONS[word], [evaluate(part, value) for part in args])
        case Call((part,), word):
            return applied(word, evaluate(part, value))
        case If((then, test, otherwise)):
            return evaluate(then if holds(test, value) else otherwise, value)
        case Labelled((body,)):
            return evaluate(body, value)
        case Constant() | Connective() | Count() | Comparison():
            raise ModelError(f"{expr} is true or false, not a number: write 1 or 0")
        case Text():
            raise ModelError(f"{expr} is a word, not a number")
    return value(expr)


def has_only_numbers(expr: Expr) -> bool:
    """Whether it can be worked out as it stands, since it has no name, word or P term."""
    return all(isinstance(part, _NAMELESS) for part in walk(expr))


def holds(test: Expr, value: Callable[[Any], Any]) -> bool:
    """Whether a condition on numbers holds, as in `1 if P(A) > P(B) else 0`."""
    if isinstance(test, Connective):
        return connected(test, (holds(part, value) for part in test.args))
    if isinstance(test, Count):
        return test.bounds[0] <= sum(holds(part, value) for part in test.args) <= test.bounds[1]
    if isinstance(test, In):  # Only an index's `value` knows the sets.
        return bool(value(test))
    if isinstance(test, If):
        return holds(test.args[0 if holds(test.args[1], value) else 2], value)
    if not isinstance(test, Comparison):
        if test is not TRUE and test is not FALSE:
            raise ModelError(f"{test} is not true or false: compare it, as in {test} > 0")
        return test is TRUE
    sides = [evaluate(side, value) for side in test.args]
    gaps = map(sign_of, map(operator.sub, sides, sides[1:]))
    return all(RELATIONS[relation](gap, 0) for relation, gap in zip(test.relations, gaps))


def connected(connective: Connective, truths: Iterator[bool]) -> bool:
    """The truth of a connective. As in Python, `and` and `or` stop as soon as they are settled."""
    if isinstance(connective, And | Or):
        return all(truths) if isinstance(connective, And) else any(truths)
    if isinstance(connective, Implies):
        return not next(truths) or next(truths)
    return sum(truths) % 2 != isinstance(connective, Not | Iff)


def check_size(expr: Expr) -> int:
    """Roughly the bits that the exact value takes. Powers of powers are refused before the work."""
    match expr:
        case Number(value):
            return value.numerator.bit_length() + value.denominator.bit_length()
        case Arithmetic((base, exponent), ("**" | "^",)):
            times = abs(exponent.value) if isinstance(exponent, Number) else 16
            check_size(exponent)
            return require_small(check_size(base) * min(times, MAX_POWER))
    return sum(map(check_size, expr.args)) if isinstance(expr, Branch) else 64


def require_small(bits: Fraction | int) -> int:
    if bits > _MAX_BITS:
        raise TooLarge("this power is too large to work out exactly")
    return int(bits)
