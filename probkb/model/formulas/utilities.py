"""A term or a param as a utility becomes ordinary `U` lines, one for each value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from math import prod

from probkb.errors import ModelError, Place, TooLarge, located
from probkb.logic.arithmetic import check_size, evaluate, settled
from probkb.logic.calls import is_term
from probkb.logic.questions import filled, operation
from probkb.logic.resolver import Resolver, Where
from probkb.logic.sentences import atoms, conjuncts, equals, joined, names_in
from probkb.logic.tree import And, Call, Expr, If, Is, Name, Number, Sentence
from probkb.model.formulas.terms import (
    MAX_VALUES,
    addends,
    are_rational,
    branches,
    factored,
    normal,
    values_of,
)
from probkb.model.variables.scope import VariableScope


@dataclass(frozen=True, eq=False)
class Utility:
    """Added to the utility of each world in which the sentence holds."""

    sentence: Sentence
    value: Fraction
    place: Place | None = None
    amount: Expr | None = None  # as written, if it has params. `value` is then at their values.
    written: Utility | None = None  # on the first of the lines that a term or a sum becomes
    is_continuation: bool = False  # on the others
    has_value: bool = True  # If not, as for 1/X where X = 0, its sentence must be impossible.
    is_rounded: bool = False  # The value stands for an irrational number, such as log(2).


def written_out(
    utility: Utility, scope: VariableScope, params: Mapping[str, Fraction | None]
) -> Iterator[Utility]:
    """The utility's lines. A sum is taken part by part, so it costs what was written."""
    resolver = Resolver(scope)

    def is_constant(part: Expr) -> bool:
        """Here a param wins over a variable of the same name."""
        return all(type(atom) is Name and atom.variable in params for atom in atoms(part))

    def axes(part: Expr) -> list[Expr]:
        """The largest parts that have variables and no params, and whose values are fractions."""
        if is_constant(part):
            return []
        if isinstance(part, Call) and part.word == "count":
            return [part]
        has_params = not params.keys().isdisjoint(names_in(part))
        if not has_params and are_rational(values_of(normal(part, scope.variable))):
            return [part]
        inside = (
            [Call((part.args[1],), "count"), *part.args[::2]] if isinstance(part, If) else part.args
        )
        return [axis for each in inside for axis in axes(each)]

    with located(utility.place):
        utility = replace(utility, sentence=resolver.sentence(utility.sentence, resolver.start))
        for name in params.keys() & names_in(utility.sentence):
            scope.variable(name)  # It refuses a param, unless a variable has that name too.
        if utility.amount is None:
            yield utility
            return
        amount = resolver.term(utility.amount, resolver.start, Where.TERM)
        if wrong := [x for x in branches(amount) if not (is_term(x) or isinstance(x, Name))]:
            raise ModelError(f"a utility is a number or a term, and {wrong[0]} is not a number")
        if missing := [x for x in names_in(amount) if x in params and params[x] is None]:
            raise ModelError(f"a param in a utility needs a value: write param {missing[0]} = 1")
        written: Utility | None = replace(utility, amount=amount)
        for addend in addends(amount, is_constant, everywhere=True):
            times, rest = factored(addend, is_constant)
            each = {axis: _cases(axis, scope) for axis in axes(rest)}
            if prod(map(len, each.values())) > MAX_VALUES:
                raise TooLarge(
                    f"beside a param, a term takes at most {MAX_VALUES:,} combinations of "
                    "values: name its parts with :="
                )
            for cases in product(*each.values()):
                sentence = joined(And, [*conjuncts(utility.sentence), *(case[0] for case in cases)])
                own = operation(
                    times, "*", _with_values(rest, dict(zip(each, (x[1] for x in cases))))
                )
                line = Utility(sentence, Fraction(0), utility.place, own, written, not written)
                yield with_params(line, {}, params)
                written = None


def _cases(axis: Expr, scope: VariableScope) -> list[tuple[Sentence, Number]]:
    """Where a term has each of its values, and that value."""
    for name in names_in(axis):
        scope.variable(name)  # It refuses a param in a condition.
    term = normal(axis, scope.variable)
    if isinstance(axis, Name):
        own = scope.variable(axis.variable)
        return [
            (Is(own.name, (state,)), Number(x)) for state, x in zip(own.states, own.values or ())
        ]
    return [(equals(axis, x), Number(Fraction(x))) for x in values_of(term)]


def _with_values(term: Expr, values: Mapping[Expr, Number]) -> Expr:
    if isinstance(term, If) and (test := values.get(Call((term.args[1],), "count"))):
        return _with_values(term.args[0 if test.value else 2], values)
    return values.get(term) or term.map(lambda part: _with_values(part, values))


def as_written(utilities: Iterable[Utility]) -> list[Utility]:
    """One for each `U` line that made these."""
    return [each.written or each for each in utilities if not each.is_continuation]


def with_params(
    utility: Utility, fixed: Mapping[str, Fraction], others: Mapping[str, Fraction | None]
) -> Utility:
    """With numbers in the place of the `fixed` params. Its value is at those of the `others`."""
    if fixed and (written := utility.written) and written.amount is not None:
        utility = replace(utility, written=replace(written, amount=filled(written.amount, fixed)))
    if utility.amount is None:
        return utility
    amount = filled(utility.amount, fixed)
    check_size(amount)
    try:
        value = evaluate(amount, lambda x: others[x.variable] if isinstance(x, Name) else x)
    except (ZeroDivisionError, ModelError):
        return replace(utility, value=Fraction(0), amount=amount, has_value=False)
    return replace(
        utility,
        value=Fraction(settled(value)),
        amount=amount if atoms(amount) else None,
        has_value=True,
        is_rounded=not isinstance(value, int | Fraction),
    )
