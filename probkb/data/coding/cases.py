"""From cells to states."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, NamedTuple, SupportsInt, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from probkb.data.reading.cells import cell_number, with_plain_date
from probkb.data.reading.columns import (
    Column,
    EncodedColumn,
    as_arrow,
    dictionary_encoded,
    is_categorical,
    taken,
)
from probkb.data.reading.header import shown
from probkb.data.reading.missing import Missing
from probkb.data.reading.numeric import interval_of, numbers_in
from probkb.data.reading.tables import DataTable
from probkb.engine import UNOBSERVED
from probkb.errors import ModelError, ProbKBError, UnknownName
from probkb.logic.words import NUMERAL, listed, numeral, quote, quote_state
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Ints
from probkb.model.variables.intervals import label_of
from probkb.model.variables.names import Names, folded
from probkb.model.variables.variable import BOOLEAN, Variable

Codes: TypeAlias = NDArray[Any]  # states by position, or UNOBSERVED; a row for each variable

_UNKNOWN = -2
TRUTH = dict.fromkeys(("true", "t", "yes", "y"), "true")
TRUTH |= dict.fromkeys(("false", "f", "no", "n"), "false")


class Cases(NamedTuple):
    """Some rows: the states of the discrete `variables`, and the readings of continuous ones."""

    variables: list[int]
    codes: Codes
    readings: dict[int, Floats]

    @property
    def size(self) -> int:
        """The number of rows."""
        return int(self.codes.shape[1])

    def taken(self, rows: slice | Ints) -> Cases:
        readings = {v: values[rows] for v, values in self.readings.items()}
        return Cases(self.variables, self.codes[:, rows], readings)

    def unobserved(self) -> int:
        """The number of rows in which every cell is a gap."""
        gaps = [self.codes.max(axis=0, initial=-1) < 0, *map(np.isnan, self.readings.values())]
        return int(np.count_nonzero(np.all(gaps, axis=0)))

    def cells(self, row: int, variables: Sequence[Variable]) -> dict[int, str]:
        """The states and readings that one row observes, as a sentence would spell them."""
        codes = zip(self.variables, self.codes[:, row].tolist())
        states = {v: variables[v].states[state] for v, state in codes if state >= 0}
        readings = {v: float(values[row]) for v, values in self.readings.items()}
        return states | {v: repr(x) for v, x in readings.items() if not np.isnan(x)}


class RowError(Exception):
    """An error in a row, raised where only the row's position within some part is known."""

    def __init__(self, row: SupportsInt, error: ProbKBError) -> None:
        super().__init__(row, error)
        self.row, self.error = int(row), error


@contextmanager
def placed(table: DataTable, start: int = 0) -> Iterator[None]:
    """Around work on the part of a table that begins at row `start`."""
    try:
        yield
    except RowError as fault:
        # A copy, or it would hold itself through its context, and Dask could not pickle it.
        raise table.at_row(start + fault.row, copy(fault.error)) from None


def coded(
    variables: Sequence[Variable], columns: Iterable[Column], size: int, missing: Missing
) -> Codes:
    most = max((len(variable.states) for variable in variables), default=0)
    codes = np.empty((len(variables), size), np.int8 if most < 127 else np.int32)
    faults = []
    for variable, column, out in zip(variables, columns, codes):
        texts, indices = _binned(variable, column, missing) or dictionary_encoded(column)
        states = [state_of(variable, text, missing) for text in texts]
        np.array(states, codes.dtype).take(indices, out=out, mode="clip")
        if _UNKNOWN in states and out.min(initial=0) == _UNKNOWN:
            row = int(out.argmin())
            faults.append(RowError(row, _unknown(variable, texts[indices[row]])))
    if faults:
        raise min(faults, key=lambda fault: fault.row)
    return codes


def without_unknown(
    variable: Variable, column: Column, missing: Missing, also_words: bool, passed: Counter[str]
) -> Column:
    """The column with a gap for each number that is no state. `passed` counts those cells.

    Where the states are words, a number is likelier a code for one, so it counts as a word.
    """
    if not (also_words or variable.values or variable.intervals):
        return column
    if not variable.states:
        odd = np.isinf(numbers := numbers_in(column, missing))
        passed += Counter({quote(variable.name): int(odd.sum())})
        return pa.array(np.where(odd, np.nan, numbers))
    texts, indices = _binned(variable, column, missing) or dictionary_encoded(column)
    kept = list(texts)
    for i, text in enumerate(texts):
        if state_of(variable, text, missing) == _UNKNOWN and (
            also_words or cell_number(text) is not None
        ):
            kept[i] = ""
    if kept != texts:
        is_passed = np.array(kept, object) != texts
        passed += Counter({quote(variable.name): int(is_passed[indices].sum())})
    return EncodedColumn(kept, indices)


def _binned(variable: Variable, column: Column, missing: Missing) -> EncodedColumn | None:
    """The column with each number as its interval, if the states are intervals and not numbers."""
    if not variable.intervals or any(
        NUMERAL.fullmatch(label_of(x).strip()) for x in variable.states
    ):
        return None
    is_encoded = isinstance(column, EncodedColumn) or is_categorical(column)
    encoded = dictionary_encoded(column) if is_encoded else None
    cells = pa.array(encoded.texts, pa.string()) if encoded else as_arrow(column)
    indices = interval_of(variable.intervals, numbers_in(cells, missing))
    others = dictionary_encoded(taken(cells, np.flatnonzero(indices < 0)))
    indices[indices < 0] = others.indices.astype(np.int64) + len(variable.states)
    return EncodedColumn(
        [*variable.states, *others.texts], indices[encoded.indices] if encoded else indices
    )


def state_of(variable: Variable, text: str, missing: Missing) -> int:
    """The state that a cell names as a sentence would, or that its number or truth value spells."""
    if not text.strip():
        return UNOBSERVED
    if (state := variable.named(text)) is not None:
        return state
    if text in missing:
        return UNOBSERVED
    word = folded(text)
    if (number := cell_number(word)) is not None:
        if (state := variable.holding(number)) is not None:
            return state
        same = [s for s in variable.states if NUMERAL.fullmatch(s) and numeral(s) == number]
        if len(same) == 1:
            return variable.states.index(same[0])
        # Of the states yes and no, other tools number yes as 0. There we do not guess.
        if number in (0, 1) and (variable.states == BOOLEAN or variable.true_state == 1):
            word = "true" if number else "false"
    if word in TRUTH and variable.true_state is not None:
        return variable.index(TRUTH[word])
    moment = with_plain_date(text.strip())
    moments = list(map(with_plain_date, variable.states)) if moment[:4].isdigit() else []
    return moments.index(moment) if moments.count(moment) == 1 else _UNKNOWN


def options_taken(
    network: Network,
    decisions: Iterable[int],
    columns: Mapping[int, Codes],
    size: int,
    mentioned: Collection[int] = (),
) -> dict[int, Codes]:
    """Each decision's option in each row. A row may leave it out only if nothing depends on it."""
    options = {}
    for d in decisions:
        option, name = columns.get(d, np.full(size, UNOBSERVED)), network.quoted(d)
        below = network.descendants([d]) if network.sizes[d] > 1 else set()
        for v in sorted(below & {*columns, *mentioned}):
            open_ = (option < 0) & (v in mentioned or columns[v] >= 0)
            if open_.any():
                needs = "it" if v == d else network.quoted(v)
                message = f"the decision {name} is open, so {needs} has no probability: "
                raise RowError(open_.argmax(), ModelError(f"{message}give it in a column {name}"))
        options[d] = np.maximum(option, 0)
    return options


def _unknown(variable: Variable, text: str) -> UnknownName:
    if variable.intervals and cell_number(text) is not None:
        return UnknownName(variable.outside(text.strip()), name=text)
    near = " or ".join(map(quote_state, Names(variable.states).nearest(text)))
    return UnknownName(
        f"column {quote(variable.name)} has the unknown state {shown(text)}: "
        f"the states are {listed(map(quote_state, variable.states), 30)}, "
        "and a gap is an empty cell or a mark that you name (missing=…, or --missing)"
        + (near and f". Did you mean {near}?"),
        name=text,
    )
