"""The rows of a table, as fitting and prediction visit them: a part at a time, with weights.

`Dataset` does the work in this process. Its subclasses in `cluster` do the same work on Dask.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np

from probkb.data.coding.cases import Cases, RowError, placed
from probkb.data.coding.readings import cases_in, readings_in
from probkb.data.counting.counts import (
    ExpectedStatistics,
    IncompleteCases,
    SufficientStatistics,
    count,
    expected_counts,
)
from probkb.data.reading.columns import (
    Column,
    EncodedColumn,
    as_arrow,
    dictionary_encoded,
    emptied,
    spelling,
)
from probkb.data.reading.header import shown
from probkb.data.reading.missing import Missing
from probkb.data.reading.numeric import numbers_in
from probkb.data.reading.tables import DataTable, MemoryTable, Part
from probkb.data.surveying.states import MOST_STATES
from probkb.data.surveying.survey import Survey
from probkb.engine import Limits
from probkb.errors import ModelError
from probkb.logic.words import quote
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats
from probkb.model.variables.variable import Variable

T = TypeVar("T")
_HEAVIEST = 1e100


class Selection(NamedTuple):
    """Which columns of a table are read, and which marks in them are gaps.

    `columns` maps each variable to the position of its column. `margin` and `weights` hold at most
    one position each: that of the column where a row of totals would have its label, and that of
    the rows' weights.
    """

    columns: Mapping[int, int]
    margin: Sequence[int]
    weights: Sequence[int]
    missing: Missing


class Dataset:
    """A table with a selection of its columns. Each pass reads the table again.

    Only the rows that need EM are kept, in `gaps`, at about a byte a cell.
    """

    def __init__(self, table: DataTable, selection: Selection) -> None:
        self.table, self.selection = table, selection
        self.columns, self.missing = selection.columns, selection.missing
        self.gaps: list[IncompleteCases] = []
        self._encoded: dict[tuple[int, int], EncodedColumn] = {}  # by first row and variable

    def gathered(self, work: Callable[[Dataset], T], combine: Callable[[T, T], T]) -> T:
        """Run `work` wherever some of the rows lie, and `combine` the results in their order."""
        return work(self)

    def survey(self, variables: Collection[int]) -> Survey:
        """Count the texts in these variables' columns, so that states can be chosen for them."""
        return reduce(Survey.then, self._surveys(variables))

    def cases(self, variables: Sequence[Variable]) -> Iterator[tuple[int, Cases, Floats | None]]:
        """For each part, its first row's number, its cases and their weights, if they have any."""
        for part, weights in self.parts(list(self.columns.values())):
            columns = {
                v: self._encoded.pop((part.start, v), column)
                for v, column in zip(self.columns, part.columns)
            }
            with placed(self.table, part.start):
                cases = cases_in(variables, columns, part.size, self.missing)
            yield part.start, cases, weights

    def readings(self, variables: Sequence[int]) -> Iterator[tuple[int, int, Floats, Floats]]:
        """For each part and variable: the variable, the first row, the numbers and the weights."""
        for part, weights in self.parts([self.columns[v] for v in variables]):
            for v, column in zip(variables, part.columns):
                with placed(self.table, part.start):
                    values = readings_in(column, self.table.names[self.columns[v]], self.missing)
                yield v, part.start, values, np.ones(part.size) if weights is None else weights

    def count(self, network: Network) -> SufficientStatistics:
        """Count all the rows, and keep those that need EM for `expected_counts`."""
        total = None
        for start, cases, weights in self.cases(network.variables):
            with placed(self.table, start):
                statistics, gaps = count(network, cases, weights)
            total = statistics if total is None else total + statistics
            if len(gaps.rows):
                self.gaps.append(gaps._replace(rows=gaps.rows + start))
        assert total is not None
        return total

    def expected_counts(self, network: Network, limits: Limits) -> ExpectedStatistics:
        """One E step over the rows that `count` has kept."""
        with placed(self.table):
            each = (expected_counts(gaps, network, limits) for gaps in self.gaps)
            return sum(each, ExpectedStatistics())

    def _surveys(self, variables: Collection[int]) -> Iterator[Survey]:
        titles = {v: self.table.names[i] for v, i in self.columns.items()}
        margin = self.selection.margin
        self.table.unread = set(margin).difference(self.columns.values())
        for (start, size, cells), _ in self.parts([*self.columns.values(), *margin]):
            columns = {
                v: dictionary_encoded(c) for v, c in zip(self.columns, cells) if v in variables
            }
            if isinstance(self.table, MemoryTable):  # not to be encoded twice; a file is read again
                few = {v: c for v, c in columns.items() if len(c.texts) <= MOST_STATES}
                self._encoded |= {(start, v): _small(c) for v, c in few.items()}
            rows, labels = range(start, start + size), cells[-1] if margin else None
            yield Survey.of(self.table, rows, columns, titles, labels, self.missing)

    def parts(self, wanted: Sequence[int]) -> Iterator[tuple[Part, Floats | None]]:
        """Each part of the columns at these positions, with its rows' weights if there are any.

        A row of weight 0 is no case, so its cells are emptied.
        """
        if not self.selection.weights:
            yield from ((part, None) for part in self.table.parts(wanted))
            return
        every = list(dict.fromkeys([*wanted, *self.columns.values(), *self.selection.weights]))
        for start, size, cells in self.table.parts(every):
            columns = dict(zip(every, cells))
            with placed(self.table, start):
                weights = self._weights(columns)
            yield Part(start, size, [emptied(columns[i], weights == 0) for i in wanted]), weights

    def _weights(self, columns: Mapping[int, Column]) -> Floats:
        """The checked weights of one part. `columns` has its cells, by their positions."""
        (at,) = self.selection.weights
        weights = numbers_in(columns[at], self.missing)
        if (blank := np.isnan(weights)).any():  # an empty row needs no weight
            for texts, indices in (dictionary_encoded(columns[i]) for i in self.columns.values()):
                blank &= np.array([not text.strip() for text in texts])[indices]
            weights = np.where(blank, 0, weights)
        if not (fine := (weights >= 0) & (weights < _HEAVIEST)).all():
            cell = spelling(as_arrow(columns[at])[row := int(fine.argmin())].as_py())
            message = (
                f"the weight in column {quote(self.table.names[at])} is "
                f"{shown(cell) if cell else 'missing'}: "
                f"it is how many cases the row stands for, from 0 to {_HEAVIEST:g}"
            )
            raise RowError(row, ModelError(message))
        return weights


def _small(column: EncodedColumn) -> EncodedColumn:
    return EncodedColumn(column.texts, column.indices.astype(np.min_scalar_type(len(column.texts))))
