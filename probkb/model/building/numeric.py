"""The variables whose states follow from those of others: terms, and rows with formulas."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction

from probkb.errors import ModelError, Place, located
from probkb.logic.calls import is_term
from probkb.logic.resolver import Resolver
from probkb.logic.sentences import names_in
from probkb.logic.tree import Expr, Name, Text
from probkb.logic.words import listed, number_text, quote
from probkb.model.budget import require_memory
from probkb.model.building.formulas import Formula
from probkb.model.cpds import CPD
from probkb.model.cpds.computed import Computed
from probkb.model.cpds.formula import TermCPD
from probkb.model.formulas.linear import operands, require_term
from probkb.model.formulas.terms import (
    are_rational,
    branches,
    has_words,
    no_value,
    normal,
    numbers_of,
    values_of,
)
from probkb.model.variables.graph import strong_components
from probkb.model.variables.scope import VariableScope
from probkb.model.variables.variable import CountedTerm, Variable

_BYTES_A_VALUE = 400


def numeric_nodes(
    definitions: Mapping[str, tuple[Expr, Place | None]],
    formulas: Mapping[str, tuple[Formula, set[str]]],
    variables: Sequence[Variable],
    params: Mapping[str, Fraction | None],
) -> dict[str, tuple[Variable, CPD]]:
    """The formulas, each given with what it mentions, and those definitions that are no sentences.

    Until now, `variables` has every definition as true or false.
    """
    known = list(variables)
    resolver = Resolver(scope := VariableScope(known, params))

    def meaning(name: str) -> Expr:
        with located(definitions[name][1]):
            return resolver.definition(definitions[name][0], resolver.start)

    def is_value(part: Expr) -> bool:
        """A bare name is a sentence if it can be one."""
        if not isinstance(part, Name):
            return is_term(part) or isinstance(part, Text)
        own = scope.spelling(part.variable) and scope.variable(part.variable)
        return bool(own and own.true_state is None)

    late = definitions.keys() | formulas.keys()
    uses = {x: late.intersection(map(scope.spelling, names_in(meaning(x)))) for x in definitions}
    uses |= {name: late & mentioned for name, (_, mentioned) in formulas.items()}
    names, order = list(uses), list[str]()
    position = {name: i for i, name in enumerate(names)}
    for group in strong_components([[position[x] for x in uses[name]] for name in names]):
        order += (own := [names[i] for i in group])
        is_cycle = bool(own[1:]) or own[0] in uses[own[0]]  # The network judges most of these.
        if is_cycle and all(name in definitions and is_term(meaning(name)) for name in own):
            message = f"the definitions of {listed(map(quote, own))} form a cycle: change one"
            raise ModelError(message, definitions[own[0]][1])
    found: dict[str, tuple[Variable, CPD]] = {}
    rows = 0
    for name in order:
        if name in formulas:
            found[name] = formulas[name][0].node(scope)
        elif any(map(is_value, branches(term := meaning(name)))):
            with located(place := definitions[name][1]):
                found[name] = _defined(name, term, place, scope)
                rows += len(found[name][0].states)
                work = "listing the terms' values"
                require_memory(rows * _BYTES_A_VALUE, work, "use coarser numbers")
        if name in found:
            known[scope.names.exact[name]] = found[name][0]
    return found


def _defined(
    name: str, term: Expr, place: Place | None, scope: VariableScope
) -> tuple[Variable, CPD]:
    parents = list(map(scope.variable, operands(term)))
    if unlisted := [parent for parent in parents if not parent.states]:
        require_term(term)
        for parent in parents:
            if parent.states:
                numbers_of(parent)  # It refuses words.
        kind = CountedTerm if all(parent.is_count for parent in unlisted) else Variable
        return kind(name, ()), TermCPD(term, place)
    as_words = has_words([term], scope.variable)
    values = [x for x in values_of(normal(term, scope.variable, as_words)) if x is not None]
    if not values:
        raise no_value(term)
    if not (as_words or are_rational(values)):
        raise ModelError(
            f"{term} is not always a fraction, so its values cannot be the states of a "
            "variable: round it, as in floor(100 * …) / 100, or use it where it is needed"
        )
    states = tuple(values if as_words else map(number_text, map(Fraction, values)))
    return Variable(name, states), Computed(term, values, place)
