"""What the resolver needs to know of a model's names."""

from __future__ import annotations

from collections.abc import Collection, Container, Mapping, Sequence
from fractions import Fraction

from probkb.errors import ModelError, ParseError
from probkb.logic.calls import STATISTICS, STATISTICS_USAGE
from probkb.logic.indices import Set, Value, member_name
from probkb.logic.tree import Call, Expr


class UnknownFunction(ParseError):
    """A call in arithmetic that is none of its functions. It may be a misspelt density."""


class _Everything:
    def __contains__(self, name: object) -> bool:
        return True


class Scope:
    """The names where there is no model. A subclass knows more, as a model takes shape.

    Here any name may be a variable or an index, and any letter before a bracket is a factor.
    """

    sets: Mapping[str, Set] = {}
    index_names: Container[str] = _Everything()  # those that stand for themselves, as `east` does
    params: Collection[str] = ()
    param_values: Mapping[str, Fraction] = {}  # of the params that may stand in a term
    has_letters = True  # Outside P( … ), an undeclared name is a number.
    has_formulas = False  # A row's numbers may mention variables.

    @property
    def is_numbered(self) -> bool:
        """Whether numbers may name variables, as in a UAI file. If so, `99 = 1` is a slip."""
        return True

    def spelling(self, name: str) -> str | None:
        """The declared variable that a name refers to, if any."""
        return None

    def is_variable(self, name: str) -> bool:
        """Whether `name > 3`, as a claim, is a sentence rather than a comparison of numbers."""
        return name not in self.params and (self.has_letters or self.spelling(name) is not None)

    def has_state(self, name: str, state: str) -> bool | None:
        """Whether there is such a variable, with such a state. None while that cannot be told."""
        return None

    def is_plain(self, *sentences: Expr | None) -> bool:
        """Whether resolving is sure to change nothing. This is quicker, and usually true."""
        return False

    def matching(self, family: str, pattern: Sequence[Value]) -> list[str]:
        """The members that indices with a `*` stand for."""
        raise ModelError(
            f"without a model, {member_name(family, pattern)} has no members: "
            "name its indices, as in any(Up[i] for i in 1..8)"
        )

    def no_function(self, call: Call, *, is_number: bool) -> ParseError:
        """The error for `word( … )`, where the word is no function and no factor."""
        if call.word in STATISTICS or call.word == "p":
            advice = "write P( … ) with a capital" if call.word == "p" else STATISTICS_USAGE
            return ParseError(advice, at=call.at)
        message = (
            f"there is no function {call.word} here. Arithmetic has abs, min, max, sum, count, "
            "floor, exp, log, sqrt, logistic, factorial and choose"
        )
        if not is_number:
            message += ", and a sentence has any, all, atleast, atmost and exactly"
        elif len(call.args) == 1:
            message += f". If {call.word} is a param that multiplies, declare it"
        return (UnknownFunction if is_number else ParseError)(message, at=call.at)


class Letters(Scope):
    """Only these names are numbers. A row has its model's params, and a proof has its letters."""

    def __init__(self, params: Collection[str], *, has_letters: bool) -> None:
        self.params, self.has_letters = params, has_letters
