"""What generated sentences are made of."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TypeAlias

import sympy
from sympy.logic.boolalg import Boolean

from probkb.errors import ModelError
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.symbolic import to_sympy
from probkb.logic.tree import Is
from probkb.logic.words import spelled
from probkb.model.variables.variable import BOOLEAN

Connective: TypeAlias = Callable[..., Boolean]
Symbols: TypeAlias = (
    KnowledgeBase | Mapping[str, Collection[object]] | Iterable[str | sympy.Symbol] | sympy.Symbol
)
CONNECTIVES = (sympy.Not, sympy.And, sympy.Or, sympy.Implies, sympy.Equivalent, sympy.Xor)


def atoms_by_variable(variables: Symbols) -> list[list[Boolean]]:
    """Each variable's atoms: one symbol if it is true or false, or else one for each state.

    The variables may be a knowledge base, a mapping from names to states, or symbols or names.
    """
    if isinstance(variables, KnowledgeBase):
        variables = variables.variables
    if isinstance(variables, str):
        variables = variables.replace(",", " ").split()
    elif isinstance(variables, sympy.Symbol):
        variables = [variables]
    elif isinstance(variables, set | frozenset):  # so that a seed gives the same sentences each run
        variables = sorted(variables, key=str)
    if not isinstance(variables, Mapping):
        variables = dict.fromkeys(variables, BOOLEAN) if isinstance(variables, Iterable) else {}
    atoms = []
    for name, states in variables.items():
        if not (isinstance(name, str | Boolean) and isinstance(states, Collection)):
            raise ModelError(
                f"sentences are made of symbols or names, and {name!r:.40} is none, or has no "
                'states: give outcomes as the states of a variable, as in {"Die": [1, 2, 3]}'
            )
        states = sorted(states, key=str) if isinstance(states, set | frozenset) else states
        if tuple(states) == BOOLEAN:
            atoms.append([name if isinstance(name, sympy.Basic) else sympy.Symbol(name)])
        elif len(states):
            atoms.append([to_sympy(Is(spelled(name), (spelled(state),))) for state in states])
    if not atoms:
        raise ModelError("sentences need at least one symbol or discrete variable")
    return atoms


def arity(connective: Connective) -> int:
    return 1 if connective is sympy.Not else 3 if connective is sympy.ITE else 2
