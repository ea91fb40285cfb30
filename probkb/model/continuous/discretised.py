"""A continuous variable once it is cut: its states are intervals and single values."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Final

from probkb.logic.sentences import joined
from probkb.logic.tree import And, Is, Sentence, Threshold
from probkb.logic.words import number_in, number_text, quote
from probkb.model.distributions.counts import HALF
from probkb.model.distributions.distribution import Bound, Univariate
from probkb.model.variables.variable import Variable


@dataclass(unsafe_hash=True)
class Discretised(Variable):
    """`bounds` has each state's ends, in rising order; a single value is both of its own ends.

    `families` has a distribution for each condition, or None where a param is still a symbol.
    """

    bounds: Final[tuple[tuple[Bound, Bound], ...]] = ()
    families: Final[tuple[Univariate | None, ...]] = ()

    def find(self, state: str) -> int | None:
        """A number names only a single value, never the interval that it happens to lie in."""
        if (value := number_in(state)) is None:
            return self._names.find(state)
        return self.bounds.index((value, value)) if (value, value) in self.bounds else None

    def sentence(self, state: int) -> Sentence:
        """The sentence that holds in just this piece."""
        low, high = ends = self.bounds[state]
        if low == high:
            return Is(self.name, (self.states[state],))
        finite = [(sign, end) for sign, end in zip("><", ends) if isinstance(end, Fraction)]
        return joined(And, [Threshold(self.name, *each) for each in finite])

    def literal(self, state: int) -> str:
        """That sentence as text, with two thresholds written as `1 < X < 2`."""
        low, high = self.bounds[state]
        if isinstance(low, float) or isinstance(high, float):
            return str(self.sentence(state))
        name, start = quote(self.name), number_text(low)
        return f"{name} = {start}" if low == high else f"{start} < {name} < {number_text(high)}"


class CutCount(Discretised):
    """A count's pieces end halfway between whole numbers. Their names include both their ends."""

    is_count = is_whole = True

    def find(self, state: str) -> int | None:
        value = number_in(state)
        return self._names.find(state if value is None else number_text(value))

    def is_other_value(self, state: str) -> bool:
        return number_in(state) is not None and self.find(state) is None

    def sentence(self, state: int) -> Sentence:
        low, high = self.bounds[state]
        if high - low == 1:
            return Is(self.name, (self.states[state],))
        ends = (">=", low + HALF), ("<=", high - HALF)
        return joined(
            And, [Threshold(self.name, sign, x) for sign, x in ends if isinstance(x, Fraction)]
        )

    def literal(self, state: int) -> str:
        return str(self.sentence(state))


def pieces(
    variable: Variable,
    families: tuple[Univariate | None, ...],
    thresholds: Collection[Bound],
    values: Collection[Bound],
) -> Discretised:
    """The line cut at the thresholds and the values, with a state for each value too."""
    bounds: list[tuple[Bound, Bound]] = []
    if variable.is_whole:
        least = min((family.low if family else -HALF for family in families), default=-HALF)
        bounds += pairwise(sorted({least, *(x for x in thresholds if x > least), math.inf}))
        states, points = zip(*(_count_state(*ends, least) for ends in bounds))
        return CutCount(variable.name, states, points, tuple(bounds), families)
    for low, high in pairwise(sorted({-math.inf, *thresholds, *values, math.inf})):
        bounds += [(low, high), (high, high)] if high in values else [(low, high)]
    states, points = zip(*(_state(*ends) for ends in bounds))
    return Discretised(variable.name, states, points, tuple(bounds), families)


def ends_in(state: str) -> list[Fraction] | None:
    """The thresholds in the name of an interval, so that a listed world can be asked about."""
    found = re.fullmatch(r"any value|(?:below|above) (\S+)|(\S+) to (\S+)", state)
    words = [word for word in found.groups() if word] if found else []
    ends = [end for end in map(number_in, words) if end is not None]
    return ends if found and len(ends) == len(words) else None


def _count_state(low: Bound, high: Bound, least: Bound) -> tuple[str, Fraction]:
    first = Fraction(low + HALF)
    if isinstance(high, float):
        return "any value" if low == least else f"above {first - 1}", first
    return str(first) if high - low == 1 else f"{first} to {high - HALF}", first


def _state(low: Bound, high: Bound) -> tuple[str, Fraction]:
    """The name of a piece, and a point inside it."""
    if isinstance(low, float):
        if isinstance(high, float):
            return "any value", Fraction(0)
        return f"below {number_text(high)}", high - 1
    if isinstance(high, float):
        return f"above {number_text(low)}", low + 1
    if low == high:
        return number_text(low), low
    return f"{number_text(low)} to {number_text(high)}", (low + high) / 2
