"""The states of a variable that is known only by its column."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import Any

from probkb.data.coding.cases import TRUTH
from probkb.errors import ModelError
from probkb.formats.tabular.cells import USUAL, cell_number, decimal_marks, loosely, plain_number
from probkb.formats.tabular.columns import spelling
from probkb.formats.tabular.header import shown
from probkb.logic.words import listed, numeral, quote, quote_state
from probkb.model.variables.intervals import intervals_in
from probkb.model.variables.names import folded
from probkb.model.variables.variable import BOOLEAN, Variable

MOST_STATES, DEFAULT_BINS = 1000, 5
_CODE = re.compile(r"0[0-9]+")  # 007 is a label, however much it looks like a number
_WORDS = ("Na", "Nan", "Null")  # spelled as names, which no program writes for a gap


def checked_states(name: str, own: object) -> tuple[str, ...]:
    """A variable's entry in the `states` argument."""
    states: tuple[str, ...] = ()
    if isinstance(own, Iterable) and not isinstance(own, str):
        states = tuple(map(spelling, sorted(own, key=str) if isinstance(own, set) else own))
    if not states or not all(map(str.strip, states)):
        raise ModelError(f"the states of {quote(name)} are a list of names, not {own!r:.60}")
    return states


def is_measurement(name: str, texts: Collection[str]) -> bool:
    """Whether these are numbers, not all whole, and more than would get a bin each."""
    marks = decimal_marks(texts)
    filled = (text for text in sorted(texts) if folded(text) not in USUAL)
    words = {text: plain_number(text.removesuffix("%"), marks) for text in filled}
    odd = [text for text, word in words.items() if word is None]
    numbers = {numeral(word) for word in words.values() if word is not None}
    if len(numbers) <= DEFAULT_BINS or all(number.denominator == 1 for number in numbers):
        return False
    if odd:
        raise ModelError(
            f"column {quote(name)} looks like a measurement, but {shown(odd[0])} is not a plain "
            "number: write it as in 1234.5, name it as a gap (missing=…, or --missing), "
            f"or list the states {_how(name)}"
        )
    return True


def are_values(texts: Collection[str]) -> bool:
    """Whether these are all numbers or truth values."""
    return all(folded(text) in TRUTH or cell_number(text) is not None for text in texts)


def states_from(
    name: str,
    texts: Collection[str],
    levels: Collection[tuple[str, ...]],
    notices: list[str],
    has_nulls: bool,
) -> tuple[str, ...]:
    """A column's states. `levels` has the categories that its parts declare, if any.

    In a table that `has_nulls` of its own, a text for a gap is worth a notice even among numbers.
    """
    texts = {*texts, *(level for own in levels for level in own)}
    marks = {text for text in texts if folded(text) in USUAL}
    has_words = not are_values(texts - marks) or any(map(_CODE.fullmatch, texts))
    if has_words:
        marks -= set(_WORDS)
        if doubtful := sorted(mark for mark in marks if folded(mark) == "na"):
            raise ModelError(
                f"column {quote(name)} has {doubtful[0]} among other words, so it may be a gap or "
                f"a state: name it as a gap (missing=[{doubtful[0]!r}], or --missing "
                f"{doubtful[0]}), or list the states {_how(name)}"
            )
    if (has_words or has_nulls) and (taken := listed(map(quote_state, sorted(marks - {"?"})))):
        notices.append(f"{taken} is taken as a gap in {quote(name)}: if not, list the states")
    states = _sorted(name, texts - marks)
    orders = [own for own in levels if own]
    if len(orders) != 1 or states == BOOLEAN:
        return states
    variable = Variable(name, states)
    positions = [*map(variable.find, orders[0]), *range(len(states))]
    return tuple(states[i] for i in dict.fromkeys(positions) if i is not None)


def _how(name: str) -> str:
    return f"(states={{{name!r}: […]}}, or --states)"


def _sorted(name: str, texts: Collection[str]) -> tuple[str, ...]:
    """The states that a column's texts name, in an order that does not depend on the rows'."""
    ask = _how(name)
    if not texts:
        raise ModelError(f"no row gives {quote(name)} a state: check its name, or list them {ask}")
    words = sorted(set(map(folded, texts)))
    if set(words) <= set(BOOLEAN):
        return BOOLEAN
    if Variable(name, tuple(words)).true_state is not None:  # Yes and YES are surely the same
        return tuple(word if word in texts else min(_like(word, texts)) for word in words)
    if intervals := intervals_in(list(texts)):
        return tuple(text for _, text in sorted(zip(intervals, texts)))
    meanings: dict[Any, list[str]] = {}
    for text in sorted(texts):
        word = loosely(text)
        meaning = (1, word) if (number := cell_number(word)) is None else (0, number)
        meanings.setdefault(meaning, []).append(text)
    if len(texts) > MOST_STATES:
        raise ModelError(
            f"column {quote(name)} has more than {MOST_STATES:,} different values, so it looks "
            f"like a measurement or a label: bin it (bins=…, or --bins), or list its states {ask}"
        )
    for first, *others in meanings.values():
        if others:
            raise ModelError(
                f"column {quote(name)} has both {quote_state(first)} and {quote_state(others[0])}, "
                f"which may be one state or two: list its states {ask}"
            )
    return tuple(meanings[meaning][0] for meaning in sorted(meanings))


def _like(word: str, texts: Iterable[str]) -> list[str]:
    return [text for text in texts if folded(text) == word]
