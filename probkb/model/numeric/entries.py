"""Turning what was written for one probability into an exact number or a polynomial."""

from __future__ import annotations

from collections.abc import Collection
from fractions import Fraction

from probkb.deferred import is_sympy, sympy
from probkb.errors import ModelError, UnknownName
from probkb.logic import tree
from probkb.logic.arithmetic import check_size, evaluate, settled, tidy
from probkb.logic.parser import Parser, parse
from probkb.logic.resolver import Resolver
from probkb.logic.tree import Expr, Name, Probability
from probkb.model.numeric.numbers import Number, exact_number, exact_text
from probkb.model.variables.names import Params
from probkb.model.variables.scope import ParamScope


def is_rest(entry: object) -> bool:
    word = entry.variable if isinstance(entry, Name) else entry
    return entry is ... or (isinstance(word, str) and word.strip().lower() == "rest")


def as_tree(entry: object) -> Expr:
    """A number from Python, text or a sympy expression, as arithmetic."""
    if isinstance(entry, str | Expr):
        return parse(entry, Parser.number) if isinstance(entry, str) else entry
    if not is_sympy(entry):
        return tree.Number(exact_number(entry))
    from probkb.logic.symbolic import term_from_sympy

    return term_from_sympy(entry)


def value_of(entry: object, params: Collection[str] = ()) -> Number:
    """A number, a tree, a sympy expression, or text such as `1/3`, `5%` or `1 - f`."""
    if isinstance(entry, Fraction | tree.Number):
        return entry if isinstance(entry, Fraction) else entry.value
    if isinstance(entry, str):
        entry = parse(entry, Parser.number)
    if isinstance(entry, Expr):
        resolver = Resolver(ParamScope(params))
        check_size(written := resolver.number(entry, resolver.start))
        try:
            entry = evaluate(written, lambda leaf: _leaf(leaf, params))
        except ZeroDivisionError:
            raise ModelError(f"{written} divides by 0") from None
    if not is_sympy(entry):
        return exact_number(entry)
    return _polynomial(entry, params)


def _polynomial(expression: sympy.Expr, params: Collection[str]) -> Number:
    from probkb.logic.irrational import Function, floor

    value = tidy(expression if expression.has(Function, sympy.zoo) else exact_number(expression))
    if isinstance(value, Fraction):
        return value
    for name in sorted(symbol.name for symbol in value.free_symbols):
        require_declared(Name(name), params)
    if "floor" in params and value.has(floor):  # Saved, it would be read as a product.
        raise ModelError("a remainder is written with floor: give the param floor another name")
    outside = value.xreplace({call: sympy.Dummy() for call in value.atoms(Function)})
    if value.has(sympy.zoo, sympy.nan) or not outside.is_rational_function():
        raise ModelError(f"{value} is not a polynomial in the params")
    if not all(part.is_Rational or part.is_Symbol for part in value.atoms()):
        raise ModelError(f"{value} holds a number that is not rational")
    return value


def require_declared(param: Name, params: Collection[str]) -> None:
    if (name := param.variable) in params:
        return
    known = params if isinstance(params, Params) else Params(dict.fromkeys(params))
    if name in known.fixed:
        raise known.missing(name)
    message = f"{name} is not declared (write: param {name}); {known.advice(name)}"
    if not name.isidentifier():
        advice = "a number has one point at most" if "." in name else "write a power as ^2"
        message = f"{param} is not a number or a param; {advice}"
    elif name.istitle():
        message += (
            f". If it is a variable, it needs a line of its own, such as {name} ~ Normal(0, 1). "
            "A variable, spelled as it is declared, has a value only in a sentence, inside "
            "E( … ), or in a row that is no noisy-or, noisy-max or joint table"
        )
    raise UnknownName(message, name=name, at=param.at)


def number_of(entry: object) -> Fraction:
    """An entry that may not mention params."""
    try:
        value: Fraction = value_of(entry)
    except UnknownName as error:
        raise UnknownName(f"a number is needed here, not {error.name}", name=error.name) from None
    if not isinstance(value, Fraction):
        raise ModelError(f"a decimal or a fraction is needed here, not {value}")
    return value


def probability_of(entry: object, params: Collection[str]) -> Number:
    value = value_of(entry, params)
    if isinstance(p := settled(value), Fraction) and not 0 <= p.numerator <= p.denominator:
        percent = f": for a percentage, write {exact_text(value)}%" if 2 <= p <= 100 else ""
        raise ModelError(f"a probability is from 0 to 1, not {exact_text(value):.60}{percent}")
    return value


def _leaf(leaf: Fraction | Expr, params: Collection[str]) -> Number:
    if isinstance(leaf, Name):
        require_declared(leaf, params)
        return sympy.Symbol(leaf.variable)
    if isinstance(leaf, Probability):
        raise ModelError(f"a table holds numbers and params, not {leaf}: for a check, use expect")
    if isinstance(leaf, Expr):
        raise ModelError(f"{leaf} needs a model's own numbers: ask it, or check it with expect")
    return leaf
