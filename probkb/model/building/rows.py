"""From the rows that were written for a variable to its states, and to checked numbers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from probkb.errors import ModelError
from probkb.logic.arithmetic import settled
from probkb.logic.words import Numeral, listed, number_in, quote, quote_state
from probkb.model.distributions.families import EVERY_FAMILY, Density
from probkb.model.formulas.conditions import Condition
from probkb.model.numeric.entries import is_rest, probability_of, value_of
from probkb.model.numeric.numbers import Number
from probkb.model.numeric.rows import checked_row, rest_of
from probkb.model.variables.variable import BOOLEAN, Counted, Variable

# A row is a `Density`, a dict with an entry for each state, or the probability of being true.
Lines = Sequence[tuple[Condition, object]]


def entries_of(row: object) -> list[object]:
    if isinstance(row, Density):
        is_many = isinstance(row.parameters, Iterable) and not isinstance(row.parameters, str)
        return list(row.parameters) if is_many else [row.parameters]
    return list(row.values()) if isinstance(row, dict) else [row]


def is_count(row: object) -> bool:
    family = EVERY_FAMILY.get(str(row.family).lower()) if isinstance(row, Density) else None
    return bool(family and family.is_count)


def states_of(row: object) -> tuple[str, ...]:
    return () if isinstance(row, Density) else tuple(row) if isinstance(row, dict) else BOOLEAN


def variable_of(name: str, lines: Lines) -> Variable:
    """The states are those of the longest row. If all are numbers, they are those of every row."""
    rows = [row for _, row in lines]
    if any(map(is_count, rows)):
        return Counted(name, ())
    if not isinstance(rows[0], dict):
        return Variable(name, states_of(rows[0]))
    named = dict.fromkeys(tuple(row) for row in rows if isinstance(row, dict))
    longest = Variable(name, max(named, key=len))
    if len(named) > 1:
        more = {number_in(x): x for own in named for x in own if longest.find(x) is None}
        if more and None not in more and longest.values:
            by_value: dict[Any, str] = dict(zip(longest.values, longest.states)) | more
            return Variable(name, tuple(by_value[x] for x in sorted(by_value)))
    return longest


def row_text(variable: Variable, condition: Condition) -> str:
    case = str(condition)
    return f"the row of {quote(variable.name)}" + f" for {case}" * (case != "true")


def in_order(variable: Variable, condition: Condition, row: object) -> object:
    """The row, with an entry for each of the variable's states if it names any."""
    named, states = states_of(row), variable.states
    if not (named or isinstance(row, Density)):
        raise ModelError(f"{row_text(variable, condition)} is empty")
    if named == states and is_count(row) == variable.is_count:
        return row
    if isinstance(row, dict):
        by_position = dict(zip(map(variable.find, named), row.values()))
        if len(by_position) == len(row) and None not in by_position:
            return {state: by_position.get(i, Fraction(0)) for i, state in enumerate(states)}
    elif named and set(named) == set(states):
        return dict(zip(BOOLEAN, (row, ...)))
    have, want = (
        listed(map(quote_state, own)) or ("a count" if counts else "a density")
        for own, counts in ((named, is_count(row)), (states, variable.is_count))
    )
    raise ModelError(
        f"{row_text(variable, condition)} names {have}, but another row names {want}: use the same"
        + ", or let one row name them all" * isinstance(row, dict)
    )


def rest_in(entries: Sequence[object], what: Callable[[], str]) -> int | None:
    """The position of the entry that takes the rest, if one does."""
    rests = [i for i, entry in enumerate(entries) if type(entry) is not Numeral and is_rest(entry)]
    if rests[1:]:
        raise ModelError(f"in {what()}, only one state can take the rest")
    return rests[0] if rests else None


def checked_numbers(
    variable: Variable, condition: Condition, row: object, params: Collection[str]
) -> Density | list[Number]:
    """A row that mentions no variable, with its numbers worked out."""
    what = partial(row_text, variable, condition)
    row = in_order(variable, condition, row)
    if isinstance(row, Density):
        return Density(row.family, tuple(settled(value_of(x, params)) for x in entries_of(row)))
    if not isinstance(row, dict):
        if is_rest(row):
            raise ModelError(f"{what()} needs a number: rest is for one state among several")
        p = probability_of(row, params)
        return [p, 1 - p]
    written = [row[state] for state in variable.states]
    at = rest_in(written, what)
    entries = [probability_of(x, params) for i, x in enumerate(written) if i != at]
    if at is not None:
        entries.insert(at, rest_of(entries))
    return checked_row(entries, what)
