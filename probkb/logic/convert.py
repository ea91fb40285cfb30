"""The door: whatever a user gives as a sentence or a question becomes a tree."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, TypeAlias

from probkb.deferred import SympyBasic, is_sympy
from probkb.errors import ParseError
from probkb.logic.parser import Parser, parse
from probkb.logic.sentences import joined
from probkb.logic.tree import TRUE, And, Expr, Is, Name, Question, Sentence
from probkb.logic.words import quote, spelled

# Text, a sympy Boolean, a mapping from variables to states, or a numbered variable.
SentenceLike: TypeAlias = str | SympyBasic | Mapping[Any, object] | int | Expr
_PLAIN = str, float, int


def as_sentence(given: object) -> Sentence:
    """Text, a sympy expression, or `{variable: state}` as a sentence. An integer is a name."""
    if isinstance(given, str):
        return parse(given, Parser.sentence)
    if isinstance(given, Expr):
        return given
    if type(given) is dict or isinstance(given, Mapping):
        atoms = [
            Is(name, (str(state),))
            if type(name) is str and type(state) in _PLAIN
            else _assignment(name, state)
            for name, state in given.items()
        ]
        return And(tuple(atoms)) if len(atoms) > 1 else joined(And, atoms)
    if isinstance(given, Integral) and not isinstance(given, bool):
        return Name(str(given))
    if is_sympy(given):
        from probkb.logic.symbolic import from_sympy

        return from_sympy(given)
    if type(given).__name__ in ("bool", "bool_"):  # Python's or numpy's
        raise ParseError(
            f"{given} is a Python bool, not a sentence. `Weather == rain` evaluates to one: "
            'write Eq(Weather, rain), or the text "Weather = rain"'
        )
    advice = '. Join several with "and"' * isinstance(given, list | tuple | set)
    raise ParseError(
        f"{reprlib.repr(given)} is not a sentence: give text, a sympy expression, "
        f"or a mapping from variables to states{advice}"
    )


def as_question(asked: object) -> Question:
    return parse(asked, Parser.question) if isinstance(asked, str) else as_sentence(asked)


def as_condition(given: object) -> Sentence | None:
    """An optional sentence, such as `given` or `do`."""
    sentence = None if given is None else as_sentence(given)
    return None if sentence is TRUE else sentence


def _assignment(variable: object, state: object) -> Sentence:
    name = spelled(variable)
    if hasattr(state, "items"):  # a mapping or a pandas Series, whose keys are no set of states
        raise ParseError(
            f"{quote(name)} takes a state or a set of states here, not a {type(state).__name__}. "
            f"For a weight on each state, use tell({name!r}, likelihood=…), or assuming"
        )
    if is_sympy(state) and hasattr(state, "contains"):
        from probkb.logic.symbolic import member_of

        return member_of(Name(name), state)
    if isinstance(state, set | frozenset):
        return Is(name, tuple(sorted(map(spelled, state))))
    is_one = isinstance(state, str | bytes) or getattr(state, "ndim", 1) == 0
    states = list(state) if isinstance(state, Iterable) and not is_one else [state]
    if not states:
        raise ParseError(f"no state is given for {name}: give one, or a set of them")
    return Is(name, tuple(map(spelled, states)))
