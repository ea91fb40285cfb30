"""The call on a `Model` that each ordinary statement stands for."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import field
from fractions import Fraction
from math import comb
from typing import TYPE_CHECKING, TypeGuard

from probkb.deferred import is_sympy
from probkb.errors import ModelError
from probkb.logic import statements as line
from probkb.logic.arithmetic import MAX_POWER
from probkb.logic.parser import Parser, function_word, parse
from probkb.logic.questions import operation, total
from probkb.logic.tree import ONE, Call, Expr, Name, Number, Pair, Row, Sentence, node
from probkb.model.cpds import Density
from probkb.model.entries import number_of, probability_of
from probkb.model.joint import world_of
from probkb.model.numbers import exact_number
from probkb.model.variable import BOOLEAN

if TYPE_CHECKING:
    from probkb.model.builder import Model


_FAMILIES = "normal lognormal uniform exponential gamma beta bernoulli binomial"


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
    if not isinstance(row, Call):
        return False
    return row.word.lower() in _FAMILIES.split() or function_word(row.word) == "noisyor"


def add_statement(model: Model, statement: line.Statement) -> None:
    match statement:
        case line.ProbabilityLine():
            _add_probability(model, *statement)
        case line.DefinitionLine(head, meaning):
            model.define(head.variable, meaning)
        case line.DecisionLine(head, options, after):
            model.decision(head.variable, options, [name.variable for name in after])
        case line.ParamLine(name, value):
            model.param(name, value)
        case line.UtilityLine(sentence, value):
            model.utility(sentence, value)
        case _:
            raise ModelError("tell, expect and include belong in a .kb file: see probkb.loads")


def _entry(expr: Expr) -> object:
    return expr.value if isinstance(expr, Number | Given) else expr


def _add_probability(model: Model, head: Sentence, given: Sentence | None, row: Expr) -> None:
    if not isinstance(head, Name):
        is_number = not (isinstance(row, Row) or is_whole_row(row))
        if is_number and given is None:
            model.world(head, _entry(row))
            return
        if is_number and (truth := _truth_of(head)):
            model.add(truth[0], dict.fromkeys(BOOLEAN, ...) | {truth[1]: _entry(row)}, given)
            return
        raise ModelError(
            f"a row is given for a variable, not for {head}: write "
            "P(Rain | …) = 0.3, or P(Weather | …) = {sun: 0.7, rain: rest}"
        )
    if isinstance(row, Row):
        model.add(head.variable, dict(zip(row.states, map(_entry, row.args))), given)
    elif not is_whole_row(row):
        model.add(head.variable, _entry(row), given)
    elif function_word(row.word) != "noisyor":
        model.add(head.variable, Density(row.word, tuple(map(_entry, row.args))), given)
    elif given is not None:
        raise ModelError("a noisy-or takes no condition: its causes are its parents")
    elif not all(isinstance(cause, Pair) for cause in row.args):
        raise ModelError(
            "a noisy-or gives each cause its probability: noisy_or(Flu: 0.8, true: 0.01)"
        )
    else:
        model.noisy_or(
            head.variable, [(cause.args[0], _entry(cause.args[1])) for cause in row.args]
        )


def _truth_of(head: Sentence) -> tuple[str, str] | None:
    """The variable and state of `not Rain` or `Rain = true`."""
    with suppress(ModelError):
        first, *others = world_of(head).items()
        if not others and first[1] in BOOLEAN:
            return first
    return None


def counting_row(density: Density) -> dict[str, object] | None:
    """The row by state that `Bernoulli(p)` or `Binomial(n, p)` stands for."""
    if (family := str(density.family).lower()) not in ("bernoulli", "binomial"):
        return None
    given = density.parameters if isinstance(density.parameters, Iterable) else [density.parameters]
    numbers = [Fraction(1), *given] if family == "bernoulli" else list(given)
    if len(numbers) != 2:
        raise ModelError("write Bernoulli(p), or Binomial(n, p) for n trials")
    n, p = number_of(numbers[0]), numbers[1]
    if n.denominator != 1 or not 0 <= n <= MAX_POWER:
        raise ModelError(f"Binomial takes a whole number of trials up to {MAX_POWER:,}, not {n}")
    if isinstance(p := as_tree(p), Number):
        probability_of(p, ())
    q = operation(ONE, "-", p)

    def entry(k: int) -> Expr:
        powers = (operation(x, "**", Number(Fraction(times))) for x, times in ((p, k), (q, n - k)))
        return total([Number(Fraction(comb(int(n), k))), *powers], "*")

    return {str(k): entry(k) for k in range(int(n) + 1)}
