"""Assertions about one probability and one claim."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

import mpmath
import sympy

from probkb import api
from probkb.errors import ModelError
from probkb.knowledge_base import Given, KnowledgeBase
from probkb.logic.convert import SentenceLike
from probkb.model.numeric.entries import number_of, value_of
from probkb.queries.results import Answer

_RELATIVE = 1e-9


def assert_probability(
    kb: KnowledgeBase,
    question: SentenceLike,
    expected: float | Fraction | sympy.Expr | str,
    *,
    given: Given = None,
    do: Given = None,
    within: float | None = None,
) -> None:
    """Fail unless the question has this value.

    A float or an int must agree to nine digits, however small it is. A Fraction, a sympy
    expression or text such as "1/3" must agree exactly. `within` allows any of them a distance.
    """
    __tracebackhide__ = True
    exact = within is None and isinstance(expected, Fraction | sympy.Expr | str)
    exact = exact and not isinstance(expected, sympy.Float)
    answer = kb.answer(question, given, do=do, exact=exact)
    if not isinstance(answer, Answer):
        raise ModelError(f"{question} is a distribution, not one number: name a state")
    if exact:
        found = answer.value
        passed = sympy.cancel(found - value_of(expected, kb.network.params)) == 0
    else:
        number = number_of(expected)
        wanted = mpmath.mpf(number.numerator) / number.denominator
        allowed = _RELATIVE * abs(wanted) if within is None else within
        found = mpmath.nstr(answer.value, 15)
        passed = abs(answer.value - wanted) <= allowed
    if not passed:
        margin = "" if within is None else f" within {within}"
        raise AssertionError(f"{answer.question} is {found}, not {expected}{margin}")


def assert_proved(
    claim: str,
    assuming: str | Iterable[str] | None = (),
    *,
    kb: KnowledgeBase | None = None,
    any_numbers: bool = False,
    seconds: float = 10,
) -> None:
    """Fail unless the claim is proved: for every distribution, or for `kb`. "Unknown" fails."""
    __tracebackhide__ = True
    if kb is not None:
        verdict = kb.prove(claim, assuming=assuming, any_numbers=any_numbers, seconds=seconds)
    elif any_numbers:
        raise ModelError("any_numbers is about the graph of a knowledge base: give kb too")
    else:
        verdict = api.prove(claim, assuming, seconds=seconds)
    if not verdict:
        raise AssertionError(str(verdict))
