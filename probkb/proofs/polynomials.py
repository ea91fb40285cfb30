"""Multiplying claims out into ratios of polynomials, within a time limit.

A product of two polynomials cannot be interrupted, so its cost is checked before it starts.
"""

from __future__ import annotations

import operator
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import cast

from probkb.engine import listener
from probkb.errors import ImpossibleEvidence, ModelError, TooLarge
from probkb.logic.arithmetic import RELATIONS
from probkb.logic.tree import Claim, Comparison, Independence
from probkb.model.numeric.exact import ExactValue, Ratio
from probkb.model.numeric.numbers import Objects, mapped
from probkb.proofs.cases import Conditions, Either, either, unfolded
from probkb.proofs.claims import Leaf, Measure, Sign, sides, signs

_MAX_WORK = 30_000_000  # pairs of terms, times the unknowns that each term has room for
NEVER: Conditions[Sign] = [Either([])]


class OutOfTime(Exception):
    """The time limit of a proof has passed."""


class Clock:
    """A deadline, which long loops look at by calling `left`."""

    def __init__(self, seconds: float) -> None:
        if not (isinstance(seconds, Real | float) and seconds > 0):
            raise ModelError(f"the time limit is a positive number of seconds, not {seconds!r}")
        self._end: float = time.monotonic() + float(seconds)
        self._listener = listener.get()

    def left(self) -> float:
        """The seconds that are left, or OutOfTime. A listener may stop the work too."""
        if self._listener:
            self._listener(0, 1)
        if (seconds := self._end - time.monotonic()) <= 0:
            raise OutOfTime
        return seconds

    @contextmanager
    def running(self) -> Iterator[None]:
        """Have the engine look at this clock after each of its steps."""

        def listen(amount: float, whole: float) -> None:
            self.left()
            if self._listener:
                self._listener(amount, whole)

        token = listener.set(listen)
        try:
            yield
        finally:
            listener.reset(token)


def multiplied_out(claim: Claim, holds: bool, measure: Measure, clock: Clock) -> Conditions[Sign]:
    """The conditions under which the claim holds, or fails, as signs of ratios of polynomials.

    Constants are worked out. So what is always true has no conditions, and what is never true
    gives `NEVER`.
    """

    def plain(part: Comparison | Independence, truth: bool) -> Conditions[Sign]:
        try:
            metered = list(signs(part, _MeteredMeasure(measure, clock)))
        except (ZeroDivisionError, ImpossibleEvidence):  # The provisos rule this case out.
            return NEVER
        found = [Sign(_constant_or_ratio(_unmetered(x)), relation) for x, relation in metered]
        return [*found] if truth else either([[sign.opposite()] for sign in found])

    return _without_constants(unfolded(claim, holds, plain))


def _without_constants(conditions: Conditions[Sign]) -> Conditions[Sign]:
    left: Conditions[Sign] = []
    for each in conditions:
        if isinstance(each, Either):
            cases = [case for case in map(_without_constants, each.cases) if case != NEVER]
            if not cases:
                return NEVER
            left += either(cases) if all(cases) else []
        elif isinstance(each.value, Ratio):
            left.append(each)
        elif not RELATIONS[each.relation](each.value, 0):
            return NEVER
    return left


def sides_multiplied_out(claim: Comparison, measure: Measure, clock: Clock) -> list[ExactValue]:
    return list(map(_unmetered, sides(claim, _MeteredMeasure(measure, clock))))


def _constant_or_ratio(value: ExactValue) -> ExactValue:
    """The same value, as a plain rational if it depends on no unknown."""
    if isinstance(value, Ratio) and value.top.is_constant() and value.bottom.is_one():
        return value.top.leading_coefficient()
    return value


class _MeteredMeasure:
    """A measure whose numbers check the clock, and their own size, before each operation."""

    def __init__(self, measure: Measure, clock: Clock) -> None:
        self.network, self._measure, self._clock = measure.network, measure, clock

    def value(self, term: Leaf) -> _MeteredValue:
        self._clock.left()
        # Only the measures of `ParametricFamily.symbolic` and of regions come here. All are exact.
        return _MeteredValue(cast("ExactValue", self._measure.value(term)), self._clock)

    def joint(self, variables: Sequence[int]) -> Objects:
        return mapped(lambda p: _MeteredValue(p, self._clock), self._measure.joint(variables))


def _unmetered(number: object) -> ExactValue:
    assert isinstance(number, _MeteredValue)
    return number.value


def _metered(
    operation: Callable[[ExactValue, ExactValue], ExactValue],
) -> Callable[[_MeteredValue, _MeteredValue], _MeteredValue]:
    """An operator of `_MeteredValue`, which first checks the clock and the cost."""

    def apply(left: _MeteredValue, right: _MeteredValue) -> _MeteredValue:
        left.clock.left()
        a, b = left.value, right.value
        if isinstance(a, Ratio) and isinstance(b, Ratio):
            is_sum = operation in (operator.add, operator.sub) and a.bottom == b.bottom
            pairs = (len(a.top) + len(a.bottom)) * (len(b.top) + len(b.bottom))
            if not is_sum and pairs * max(64, a.top.context().nvars()) > _MAX_WORK:
                raise TooLarge("its polynomials are too long to multiply out")
        return _MeteredValue(operation(a, b), left.clock)

    return apply


@dataclass
class _MeteredValue:
    value: ExactValue
    clock: Clock

    __add__, __sub__ = _metered(operator.add), _metered(operator.sub)
    __mul__, __truediv__ = _metered(operator.mul), _metered(operator.truediv)

    def __pow__(self, exponent: int) -> _MeteredValue:
        result = _MeteredValue(self.value**0, self.clock)
        for _ in range(exponent):
            result *= self
        return result
