"""From cells to states and readings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, NamedTuple, SupportsInt, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from probkb.engine import UNOBSERVED
from probkb.errors import ModelError, ProbKBError, UnknownName
from probkb.formats.tabular.cells import cell_number, with_plain_date
from probkb.formats.tabular.columns import (
    Column,
    EncodedColumn,
    as_arrow,
    dictionary_encoded,
    is_categorical,
    taken,
)
from probkb.formats.tabular.header import shown
from probkb.formats.tabular.missing import Missing
from probkb.formats.tabular.numeric import interval_of, numbers_in
from probkb.formats.tabular.tables import DataTable
from probkb.logic.words import NUMERAL, listed, numeral, quote, quote_state
from probkb.model.continuous.discretised import Discretised
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Ints
from probkb.model.variables.intervals import label_of
from probkb.model.variables.names import Names, folded
from probkb.model.variables.variable import BOOLEAN, Variable
from probkb.table_options import Unknown

Codes: TypeAlias = NDArray[Any]  # states by position, or UNOBSERVED; a row for each variable

_UNKNOWN = -2
TRUTH = dict.fromkeys(("true", "t", "yes", "y"), "true")
TRUTH |= dict.fromkeys(("false", "f", "no", "n"), "false")


class Cases(NamedTuple):
    """Some rows: the states of the discrete `variables`, and the readings of continuous ones.

    `passed` counts, for each variable, the cells that were no state and were taken as gaps.
    """

    variables: list[int]
    codes: Codes
    readings: dict[int, Floats]
    passed: Counter[int]

    @property
    def size(self) -> int:
        """The number of rows."""
        return int(self.codes.shape[1])

    def taken(self, rows: slice | Ints) -> Cases:
        readings = {v: values[rows] for v, values in self.readings.items()}
        return self._replace(codes=self.codes[:, rows], readings=readings)

    def codes_of_all(self, variables: Sequence[Variable]) -> Codes:
        """The codes with a row for every variable. Those without states in the table are gaps."""
        codes = _all_gaps(variables, self.size)
        codes[self.variables] = self.codes
        return codes

    def unobserved(self) -> int:
        """The number of rows in which every cell is a gap."""
        gaps = [self.codes.max(axis=0, initial=-1) < 0, *map(np.isnan, self.readings.values())]
        return int(np.count_nonzero(np.all(gaps, axis=0)))

    def cells(self, row: int, variables: Sequence[Variable]) -> dict[int, str | float]:
        """The names of the states, and the readings, that one row observes."""
        codes = zip(self.variables, self.codes[:, row].tolist())
        states = {v: variables[v].states[state] for v, state in codes if state >= 0}
        readings = {v: float(values[row]) for v, values in self.readings.items()}
        return states | {v: x for v, x in readings.items() if not np.isnan(x)}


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


def cases_in(
    variables: Sequence[Variable],
    columns: Mapping[int, Column],
    size: int,
    missing: Missing,
    unknown: Unknown,
) -> Cases:
    """Code `size` rows. `columns` has the cells of some of the variables, by their positions."""
    discrete = [v for v in columns if not _is_continuous(variables[v])]
    codes = _all_gaps([variables[v] for v in discrete], size)
    codes_of, readings, passed, faults = dict(zip(discrete, codes)), {}, Counter[int](), []
    for v, column in columns.items():
        if v in codes_of:
            try:
                passed[v] = _code(variables[v], column, missing, unknown, codes_of[v])
            except RowError as fault:
                faults.append(fault)
        elif unknown == "gap":
            is_odd = np.isinf(numbers := numbers_in(column, missing))
            readings[v], passed[v] = np.where(is_odd, np.nan, numbers), int(is_odd.sum())
        else:
            readings[v] = readings_in(column, variables[v].name, missing)
    if faults:
        raise min(faults, key=lambda fault: fault.row)
    return Cases(discrete, codes, readings, +passed)  # The sign drops the counts of 0.


def _is_continuous(variable: Variable) -> bool:
    return not variable.states or isinstance(variable, Discretised)


def _all_gaps(variables: Sequence[Variable], size: int) -> Codes:
    most = max((len(variable.states) for variable in variables), default=0)
    return np.full((len(variables), size), UNOBSERVED, np.int8 if most < 127 else np.int32)


def _code(
    variable: Variable, column: Column, missing: Missing, unknown: Unknown, out: Codes
) -> int:
    """Write each cell's state to `out`, and return how many unknown ones were taken as gaps."""
    texts, indices = _binned(variable, column, missing) or dictionary_encoded(column)
    states = [state_of(variable, text, missing) for text in texts]
    np.array(states, out.dtype).take(indices, out=out, mode="clip")
    if _UNKNOWN not in states:
        return 0
    is_odd = out == _UNKNOWN
    may_pass = np.array([_may_pass(variable, text, unknown) for text in texts])
    if (refused := is_odd & ~may_pass[indices]).any():
        raise RowError(row := refused.argmax(), _unknown(variable, texts[indices[row]]))
    out[is_odd] = UNOBSERVED
    return int(is_odd.sum())


def _may_pass(variable: Variable, text: str, unknown: Unknown) -> bool:
    """Where the states are words, a number is likelier a code for one, so it counts as a word."""
    if unknown is None and (variable.values or variable.intervals):
        return cell_number(text) is not None
    return unknown == "gap"


def readings_in(column: Column, name: str, missing: Missing) -> Floats:
    """The numbers in a column, with NaN for what is unobserved."""
    readings = numbers_in(cells := as_arrow(column), missing)
    if (faulty := np.isinf(readings)).any():
        text = str(cells[int(faulty.argmax())].as_py())[:60]
        message = (
            f"column {quote(name)} is continuous, but {quote_state(text)} is not a plain number: "
            "write it as in 1234.5, leave the cell empty, or name the mark "
            "(missing=…, or --missing)"
        )
        raise RowError(faulty.argmax(), UnknownName(message, name=text))
    return readings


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
