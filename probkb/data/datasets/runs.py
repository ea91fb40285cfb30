"""Telling the runs apart in tables that have a row for each step in time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Sized
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from probkb.data.coding.cases import Cases
from probkb.data.datasets.rows import Dataset
from probkb.errors import ModelError, Place
from probkb.formats.tabular.columns import Column, as_arrow, dictionary_encoded, spellings
from probkb.formats.tabular.files import open_table
from probkb.formats.tabular.header import Header, positions
from probkb.formats.tabular.missing import Missing
from probkb.formats.tabular.numeric import numbers_in
from probkb.formats.tabular.tables import DataTable, Part
from probkb.logic.words import quote
from probkb.model.building.unrolling import first_step
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Ints
from probkb.model.variables.names import Names
from probkb.model.variables.variable import Variable
from probkb.table_options import TableOptions


class Run(NamedTuple):
    """One sequence of steps, whose first row is the step `first`.

    If it shares a table with other runs, `rows` has the positions of its rows in that table.
    """

    label: str
    data: Dataset
    first: int
    rows: Ints | None = None

    def size_up_to(self, most: int) -> int:
        """Its number of rows. Reading stops as soon as that passes `most`."""
        size = 0
        for part in self.data.table.parts(list(self.data.columns.values())):
            if (size := size + part.size) > most:
                break
        return size

    def cases(self, variables: Sequence[Variable]) -> Iterator[Cases]:
        """Its rows, coded a part at a time."""
        return self.data.each(lambda rows: rows.cases(variables))

    def lacking(self, name: str, row: int) -> ModelError:
        """The error for a cell whose column has no member at that row's step."""
        error = ModelError(f"the model has no {quote(name)}: leave that cell empty")
        return self.data.table.at_row(row, error)


def tables_in(table: object) -> Sequence[object]:
    """The tables of a list of tables. A list of rows, whose cells are no lists, is one table."""

    def is_table(item: object) -> bool:
        cells = (item.values() or [None]) if isinstance(item, Mapping) else [()]
        return all(isinstance(cell, Sized) and not isinstance(cell, str | bytes) for cell in cells)

    return table if isinstance(table, list | tuple) and table and is_table(table[0]) else [table]


def runs_in(
    tables: Sequence[object],
    network: Network,
    names: Names,
    options: TableOptions,
    by: object,
) -> list[Run]:
    """Each table as a run, or the runs that the column `by` tells apart in the one table."""
    if by is not None and (len(tables) > 1 or not isinstance(by, str | int)):
        raise ModelError("by names one column of one table; in a list, each table is a run")
    runs, first_of = [], cache(partial(first_step, network))
    ignored = spellings(options.get("ignore", ()), "ignore") + spellings(by, "by")
    missing = Missing(options.get("missing", ()))
    for number, each in enumerate(tables, 1):
        table = open_table(each, names, options.get("sheet"))
        header = Header(table.names, names, ignored)
        data = Dataset(table, header, missing)
        first = first_of(tuple(names.names[v] for v in header.columns))
        if by is not None:
            return _grouped(data, first, positions(table.names, str(by))[0])
        table.title = f"table {number}, " * (len(tables) > 1)
        _refuse_restarts(table, header.spare)
        runs.append(Run(str(number) * (len(tables) > 1), data, first))
    return runs


def notices_of(runs: Sequence[Run], variables: Sequence[Variable]) -> list[str]:
    """The notices of the first table's reader, what later tables add, and those about gap marks."""
    first, *later = (run.data for run in runs)
    said = {*first.table.notices, *first.header.notices}
    new = (
        data.table.title + notice
        for data in later
        for notice in (*data.table.notices, *data.header.notices)
        if notice not in said
    )
    return [*first.table.notices, *new, *first.missing.notices(variables, first.columns)]


class _SomeRows(DataTable):
    """Rows of a table, which keep their own numbers in an error."""

    def __init__(self, whole: DataTable, columns: Mapping[int, pa.Array], rows: Ints) -> None:
        self._whole, self._columns, self._rows = whole, columns, rows
        self.names, self.notices = whole.names, whole.notices

    def parts(self, wanted: Sequence[int]) -> Iterator[Part]:
        yield Part(0, len(self._rows), [self._columns[i].take(self._rows) for i in wanted])

    def place(self, row: int) -> Place:
        return self._whole.place(int(self._rows[row]))

    def row_name(self, row: int) -> str:
        return self._whole.row_name(int(self._rows[row]))


def _grouped(data: Dataset, first: int, by: int) -> list[Run]:
    """One run for each label in the column `by`, in the order of their first rows.

    The rows of different runs may alternate.
    """
    table, header = data.table, data.header
    header.used.append(header.unused.pop(header.unused.index(table.names[by])))
    table.unread, wanted = [by], [by, *header.columns.values()]
    parts = [
        [as_arrow(dictionary_encoded(x)) for x in part.columns] for part in table.parts(wanted)
    ]
    columns = dict(zip(wanted, map(pa.concat_arrays, zip(*parts))))
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(columns[by].to_pylist()):
        rows.setdefault(label.strip(), []).append(row)
    if "" in rows:
        message = f"column {quote(table.names[by])} is empty here: say which run the row is of"
        raise table.at_row(rows[""][0], ModelError(message))
    places = {label: np.array(own, np.int64) for label, own in (rows or {"": []}).items()}
    return [
        Run(label, Dataset(_SomeRows(table, columns, at), header, data.missing), first, at)
        for label, at in places.items()
    ]


class _Count:
    """Watches whether a column counts up and then starts again, as the steps of several runs do.

    Such a column either rises by ones, or starts each time from its first number.
    """

    def __init__(self) -> None:
        self._ends: Floats = np.empty(0)  # its first number so far, and its last
        self._by_ones = self._from_first = True
        self._repeats, self._height = False, 0.0
        self._restart: int | None = None

    def goes_on(self, part: Part, column: Column) -> bool:
        """Take in more rows, and say whether it may still be such a count."""
        try:
            values = numbers_in(column, Missing())
        except pa.ArrowException:  # It cannot even be spelled, so it holds no numbers.
            return False
        rows = np.flatnonzero(~np.isnan(values))
        if not np.isfinite(values := np.append(self._ends, values[rows])).all():
            return False
        skipped = max(len(self._ends) - 1, 0)
        changes, heights = np.diff(values)[skipped:], values[skipped + 1 :] - values[:1]
        self._ends = np.append(values[:1], values[-1:])
        self._by_ones &= bool((changes[changes > 0] == 1).all())
        self._from_first &= not heights[changes < 0].any()
        self._repeats |= not changes.all()  # after a run of one step
        self._height = heights[changes > 0].max(initial=self._height)
        if self._restart is None and (changes < 0).any():
            self._restart = part.start + int(rows[-len(changes) :][changes < 0][0])
        is_steady = not (values % 1).any() and not heights[changes == 0].any()
        return is_steady and (self._by_ones or self._from_first)

    @property
    def restart(self) -> int | None:
        """The first row in which it starts again. A flag, such as 0, 0, 1, 0, is no count."""
        is_flag = self._repeats and not (self._by_ones and self._height > 1)
        return None if is_flag or not self._height else self._restart


def _refuse_restarts(table: DataTable, spare: Sequence[int]) -> None:
    """Raise if an unused column shows that the table holds several runs, one after another."""
    table.unread, counts = spare, {i: _Count() for i in spare}
    for part in table.parts(spare) if spare else ():
        for i, column in zip(spare, part.columns):
            if i in counts and not counts[i].goes_on(part, column):
                del counts[i]
        if not counts:
            break
    for i, count in counts.items():
        if count.restart is not None:
            message = (
                f"column {quote(table.names[i])} starts again here, so the table has several runs: "
                "name the column that tells them apart (by=…, or --by). "
                "If it is one run, ignore this column (ignore=…, or --ignore)"
            )
            raise table.at_row(count.restart, ModelError(message))
