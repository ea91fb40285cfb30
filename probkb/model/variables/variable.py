"""A random variable: a name and its states."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import takewhile
from typing import ClassVar, Final, cast

import numpy as np
from numpy.typing import NDArray

from probkb.errors import ModelError, UnknownName
from probkb.logic.arithmetic import RELATIONS
from probkb.logic.tree import Is, Name, Not, Sentence, Threshold
from probkb.logic.words import NUMERAL, listed, number_in, numeral, quote, quote_state
from probkb.model.variables.intervals import Interval, intervals_in, label_of
from probkb.model.variables.names import Names, folded, repeated

BOOLEAN = ("true", "false")
_TRUTH_PAIRS = {BOOLEAN, ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0"), ("present", "absent")}


@dataclass(unsafe_hash=True)  # Final fields, since a frozen class takes twice as long to make
class Variable:
    """A continuous variable has no states until it is cut; `points` then lie one in each piece."""

    sort: ClassVar[str] = "continuous"  # what a message calls it, while it has no states
    is_count: ClassVar[bool] = False
    is_whole: ClassVar[bool] = False  # Its values are known to be whole numbers.

    name: Final[str]
    states: Final[tuple[str, ...]] = BOOLEAN
    points: Final[tuple[Fraction, ...] | None] = None

    def __post_init__(self) -> None:
        if len(set(self.states)) < len(self.states):
            state = quote_state(repeated(self.states) or "")
            raise ModelError(f"{quote(self.name)} has the state {state} twice")

    @cached_property
    def true_state(self) -> int | None:
        """The position of the state that reads as true, if two states read as true and false."""
        pair = tuple(map(folded, self.states[:3]))
        return 0 if pair in _TRUTH_PAIRS else 1 if pair[::-1] in _TRUTH_PAIRS else None

    @cached_property
    def values(self) -> tuple[Fraction, ...] | None:
        """The number that each state stands for, if all do."""
        if self.points is not None:
            return self.points
        numbers = tuple(takewhile(lambda x: x is not None, map(number_in, self.states)))
        return cast("tuple[Fraction, ...]", numbers) if len(numbers) == len(self.states) else None

    @cached_property
    def numbers(self) -> tuple[Fraction, ...]:
        """What each state counts as in a row's formula, where true is 1 and false is 0."""
        if self.values is None and self.true_state is None:
            states = listed(map(quote_state, self.states))
            raise ModelError(
                f"a formula needs numbers, but {quote(self.name)} has {states}: "
                f"for 1 or 0, write count({self.literal(0)})"
            )
        return self.values or tuple(Fraction(i == self.true_state) for i in range(2))

    @cached_property
    def floats(self) -> NDArray[np.float64]:
        return np.array(self.numbers, float)

    @cached_property
    def intervals(self) -> tuple[Interval, ...] | None:
        """The interval that each state stands for, if all do."""
        return intervals_in(self.states)

    @property
    def written_states(self) -> tuple[str, ...]:
        """Names from which all of this can be read again."""
        return self.states

    @cached_property
    def _labels(self) -> Names:
        return Names(list(map(label_of, self.states)))

    @cached_property
    def _names(self) -> Names:
        return Names(self.states)

    def find(self, state: str) -> int | None:
        """The position of the state that this text names, or of the interval that holds it."""
        if (found := self.named(state)) is not None or not self.intervals:
            return found
        return self.holding(numeral(word)) if NUMERAL.fullmatch(word := state.strip()) else None

    def holding(self, number: Fraction) -> int | None:
        return next((i for i, own in enumerate(self.intervals or ()) if own.holds(number)), None)

    def named(self, state: str) -> int | None:
        """The position of the state that this text names, if any."""
        if (found := self._names.find(state)) is not None:
            return found
        word = folded(state)
        if word in BOOLEAN and self.true_state is not None:
            return self.true_state if word == "true" else 1 - self.true_state
        if NUMERAL.fullmatch(word) and self.values and self.values.count(numeral(word)) == 1:
            return self.values.index(numeral(word))
        return self._labels.find(state) if self.intervals else None

    def index(self, state: str) -> int:
        if (found := self.find(state)) is not None:
            return found
        if self.intervals and NUMERAL.fullmatch(state.strip()):
            raise UnknownName(self.outside(state), name=state)
        near = " or ".join(map(quote_state, self._names.nearest(state)))
        raise UnknownName(
            f"{quote(self.name)} has no state {quote_state(state)}: "
            f"its states are {listed(map(quote_state, self.states))}"
            + (near and f". Did you mean {near}?"),
            name=state,
        )

    def is_other_value(self, state: str) -> bool:
        """Whether `do` has set this continuous variable to another number."""
        is_forced = self.points is not None and type(self) is Variable
        return (
            is_forced
            and bool(NUMERAL.fullmatch(state))
            and numeral(state) not in (self.points or ())
        )

    def outside(self, number: str) -> str:
        """The message for a number that no interval holds."""
        return f"{number:.60} is outside the intervals of {quote(self.name)}: {self._edges()}"

    def _edges(self) -> str:
        return f"they are {listed(map(str, self.intervals or ()), 30)}"

    def states_where(self, threshold: Threshold) -> set[int]:
        """The states in which a comparison with a number holds."""
        if self.values is None and self.intervals:
            return self._intervals_where(self.intervals, threshold)
        if self.values is None:
            name = quote(self.name)
            raise ModelError(
                f"{threshold} needs states that are all numbers, but {name} has "
                f"{listed(map(quote_state, self.states))}: write {name} in {{…}}"
            )
        compare = RELATIONS[threshold.relation]
        return {i for i, value in enumerate(self.values) if compare(value, threshold.value)}

    def _intervals_where(self, intervals: tuple[Interval, ...], threshold: Threshold) -> set[int]:
        relation, x = threshold.relation, threshold.value
        above = [each.is_above(x, inclusive=relation in (">=", "<")) for each in intervals]
        if None in above:
            split, advice = intervals[above.index(None)], "Compare with an edge"
            if x in (split.low, split.high):
                other = Threshold(self.name, relation[0] + "=" * (len(relation) == 1), x)
                advice = f"That one holds its edge, so write {other}"
            raise ModelError(
                f"{threshold} holds in only a part of {split}, and the model knows only the "
                f"intervals of {quote(self.name)}: {self._edges()}. {advice}"
            )
        return {i for i, is_above in enumerate(above) if is_above == (relation[0] == ">")}

    def sentence(self, state: int) -> Sentence:
        """The sentence that it is in this state."""
        if self.states == BOOLEAN:
            return Not((Name(self.name),)) if state else Name(self.name)
        return Is(self.name, (self.states[state],))

    def literal(self, state: int) -> str:
        """`Rain`, `not Rain` or `Weather = snow`."""
        return str(self.sentence(state))


class Counted(Variable):
    """A count without an end, or with a far one. It has no states until a question gives some."""

    sort, is_count, is_whole = "a count without a list of states", True, True

    def is_other_value(self, state: str) -> bool:
        return number_in(state) is not None and self.find(state) is None

    def find(self, state: str) -> int | None:
        return self._positions.get(number_in(state))

    @cached_property
    def _positions(self) -> dict[Fraction | None, int]:
        return {value: i for i, value in enumerate(self.values or ())}


class CountedTerm(Counted):
    """A term over such counts."""

    is_whole = False


@dataclass(unsafe_hash=True)
class IntervalVariable(Variable):
    """Its intervals are given apart from its states' names, as in Hugin and Netica."""

    given: Final[tuple[Interval, ...]] = ()

    @cached_property
    def intervals(self) -> tuple[Interval, ...]:
        return self.given

    @property
    def written_states(self) -> tuple[str, ...]:
        if intervals_in(self.states) == self.given:
            return self.states
        return tuple(f"{state} {interval}" for state, interval in zip(self.states, self.given))
