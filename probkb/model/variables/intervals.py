"""States that are intervals of numbers, such as `(3000, 4000]`."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from probkb.logic.words import NUMERAL, number_text, numeral

Edge: TypeAlias = Fraction | float  # a float only for the infinities

_EDGE = re.compile(rf"{NUMERAL.pattern}|[-+]?(?:inf|infinity|∞)", re.IGNORECASE)
_NOTATION = re.compile(
    rf"(?:(.*\S) )?([(\[\]]) *({_EDGE.pattern}) *[,;] *({_EDGE.pattern}) *([)\[\]])", re.IGNORECASE
)


class Interval(NamedTuple):
    """Tuples sort as the intervals lie on the line."""

    low: Edge
    high: Edge
    has_low: bool
    has_high: bool

    def holds(self, x: Fraction) -> bool:
        above = self.low < x or (self.has_low and self.low == x)
        return above and (x < self.high or (self.has_high and self.high == x))

    def is_above(self, x: Fraction, inclusive: bool) -> bool | None:
        """Whether its numbers are above x (or, if `inclusive`, at x). None if only some are."""
        if x < self.low or (x == self.low and (inclusive or not self.has_low)):
            return True
        if x > self.high or (x == self.high and not (inclusive and self.has_high)):
            return False
        return None

    def __str__(self) -> str:
        ends = f"{edge_text(self.low)}, {edge_text(self.high)}"
        return "(["[self.has_low] + ends + ")]"[self.has_high]


def edge_in(word: str) -> Edge | None:
    if not _EDGE.fullmatch(word):
        return None
    return numeral(word) if NUMERAL.fullmatch(word) else -math.inf if word[0] == "-" else math.inf


def edge_text(edge: Edge) -> str:
    return number_text(edge) if isinstance(edge, Fraction) else str(edge)


def label_of(state: str) -> str:
    """`low` for `low [0, 10)`."""
    return found[1] if (found := _NOTATION.fullmatch(state.strip())) and found[1] else state


def intervals_in(states: Sequence[str]) -> tuple[Interval, ...] | None:
    """Each state's interval, if all are in interval notation and no two overlap.

    pyAgrum writes `(0;5[`, `[5;9)` where its outer intervals take every value beyond them.
    """
    intervals = []
    has_open_ends = any(re.fullmatch(r"\(.*;.*\[", state.strip()) for state in states)
    for state in states:
        if not (found := _NOTATION.fullmatch(state.strip())):
            return None
        low, high = edge_in(found[3]), edge_in(found[4])
        assert low is not None and high is not None
        low = -math.inf if has_open_ends and found[2] == "(" else low
        high = math.inf if has_open_ends and found[5] == ")" else high
        intervals.append(Interval(low, high, found[2] == "[", found[5] == "]"))
    return _disjoint(intervals)


def between_levels(levels: Sequence[str]) -> tuple[Interval, ...] | None:
    """The intervals between the levels of a Hugin or Netica node, which may rise or fall.

    A level belongs to the interval above it, unless it is the highest or a state of its own.
    """
    edges = [edge for edge in map(edge_in, levels) if edge is not None]
    if len(edges) < len(levels):
        return None
    pairs = [(min(pair), max(pair)) for pair in pairwise(edges)]
    single, top = {low for low, high in pairs if low == high}, max(edges, default=0)
    return _disjoint(
        [
            Interval(
                low,
                high,
                low == high or (low not in single and low != -math.inf),
                low == high or (high == top and high not in single and high != math.inf),
            )
            for low, high in pairs
        ]
    )


def levels_of(intervals: Sequence[Interval]) -> list[str]:
    """The rising levels that `between_levels` reads as these intervals, if there are any."""
    edges = intervals[0].low, *(each.high for each in intervals)
    levels = [edge_text(edge).replace("inf", "infinity") for edge in edges]
    return levels if between_levels(levels) == tuple(intervals) else []


def _disjoint(intervals: Sequence[Interval]) -> tuple[Interval, ...] | None:
    is_empty = (
        i.low >= i.high and (i.low, i.has_low, i.has_high) != (i.high, True, True)
        for i in intervals
    )
    overlap = (
        a.high > b.low or (a.high == b.low and a.has_high and b.has_low)
        for a, b in pairwise(sorted(intervals))
    )
    return None if any(is_empty) or any(overlap) else tuple(intervals) or None
