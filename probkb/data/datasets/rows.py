"""The rows of a table, as every operation visits them: a part at a time, with weights.

`Dataset` does the work in this process. Its subclasses in `cluster` do the same work on Dask.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from operator import add
from typing import NamedTuple, TypeVar

import numpy as np

from probkb.data.coding.cases import Cases, RowError, cases_in, placed, readings_in
from probkb.data.counting.counts import (
    ExpectedStatistics,
    IncompleteCases,
    SufficientStatistics,
    count,
    expected_counts,
)
from probkb.data.surveying.bins import Histogram
from probkb.data.surveying.states import MOST_STATES
from probkb.data.surveying.survey import Survey
from probkb.engine import Limits
from probkb.errors import ModelError
from probkb.formats.tabular.columns import (
    Column,
    EncodedColumn,
    as_arrow,
    dictionary_encoded,
    emptied,
    spelling,
)
from probkb.formats.tabular.header import Header, shown
from probkb.formats.tabular.missing import Missing
from probkb.formats.tabular.numeric import numbers_in
from probkb.formats.tabular.tables import DataTable, MemoryTable
from probkb.logic.words import quote
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats
from probkb.model.variables.variable import Variable
from probkb.table_options import Unknown

T = TypeVar("T")
_HEAVIEST = 1e100


class Rows(NamedTuple):
    """One part of a dataset, from the row `start` on. `cells` has columns by their positions."""

    data: Dataset
    start: int
    cells: dict[int, Column]
    weights: Floats

    def column(self, v: int) -> Column:
        return self.cells[self.data.columns[v]]

    def cases(
        self,
        variables: Sequence[Variable],
        only: Iterable[int] | None = None,
        unknown: Unknown = "error",
    ) -> Cases:
        """Code the cells of the variables that have columns, or of `only` some of those."""
        data = self.data
        columns = {
            v: data.encoded.pop((self.start, v), self.column(v))
            for v in (data.columns if only is None else only)
        }
        return cases_in(variables, columns, len(self.weights), data.missing, unknown)

    def readings(self, v: int) -> Floats:
        """The numbers in a variable's column, with NaN for a gap."""
        return readings_in(self.column(v), self.data.title(v), self.data.missing)


class Dataset:
    """A table, with what its columns hold and its marks for a gap. Each pass reads it again.

    Only the rows that need EM are kept, in `gaps`, at about a byte a cell.
    """

    def __init__(self, table: DataTable, header: Header, missing: Missing) -> None:
        self.table, self.header, self.missing = table, header, missing
        self.columns = header.columns
        self.gaps: list[IncompleteCases] = []
        self.encoded: dict[tuple[int, int], EncodedColumn] = {}  # by first row and variable

    def title(self, v: int) -> str:
        return self.table.names[self.columns[v]]

    def each(self, work: Callable[[Rows], T], wanted: Sequence[int] = ()) -> Iterator[T]:
        """Do the work on each part in turn, and give a `RowError` its place in the table.

        The parts have the columns at the `wanted` positions, or else those of all the variables. A
        row of weight 0 is no case, so its cells are emptied.
        """
        read = wanted = wanted or list(self.columns.values())
        if self.header.weights:
            read = list(dict.fromkeys([*wanted, *self.columns.values(), *self.header.weights]))
        for start, size, columns in self.table.parts(read):
            cells, weights = dict(zip(read, columns)), np.ones(size)
            with placed(self.table, start):
                if self.header.weights:
                    weights = self._weights(cells)
                    cells = {i: emptied(cells[i], weights == 0) for i in wanted}
                result = work(Rows(self, start, cells, weights))
            yield result

    def gathered(
        self, work: Callable[[Rows], T], combine: Callable[[T, T], T], wanted: Sequence[int] = ()
    ) -> T:
        """As `each`, but wherever the parts lie. The results are combined in their order."""
        return reduce(combine, self.each(work, wanted))

    def scores(self, work: Callable[[Rows], Floats], title: str) -> object:
        """The number that the work gives each row. Only a Dask Series has a use for the title."""
        return np.concatenate(list(self.each(work)))

    def survey(self, variables: Collection[int]) -> Survey:
        """Count the texts in these variables' columns, so that states can be chosen for them."""
        self.table.unread = margin = self.header.margin
        work = partial(_survey, set(variables))
        return self.gathered(work, Survey.then, [*self.columns.values(), *margin])

    def histograms(self, variables: Sequence[int]) -> Iterator[Histogram]:
        """The histogram of each of these variables. One pass reads them all, when first asked."""
        wanted = [self.columns[v] for v in variables]
        parts = self.gathered(partial(_histograms, variables), add, wanted)
        for v in variables:
            yield Histogram.of(*np.hstack([part[v] for part in parts]))

    def count(self, network: Network) -> SufficientStatistics:
        """Count all the rows, and keep those that need EM for `expected_counts`."""

        def counted(rows: Rows) -> SufficientStatistics:
            statistics, gaps = count(network, rows.cases(network.variables), rows.weights)
            if len(gaps.rows):
                self.gaps.append(gaps._replace(rows=gaps.rows + rows.start))
            return statistics

        total: SufficientStatistics = self.gathered(counted, add)
        return total

    def expected_counts(self, network: Network, limits: Limits) -> ExpectedStatistics:
        """One E step over the rows that `count` has kept."""
        with placed(self.table):
            each = (expected_counts(gaps, network, limits) for gaps in self.gaps)
            return sum(each, ExpectedStatistics())

    def _weights(self, columns: Mapping[int, Column]) -> Floats:
        """The checked weights of one part. `columns` has its cells, by their positions."""
        (at,) = self.header.weights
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


def _survey(variables: Collection[int], rows: Rows) -> Survey:
    data, start = rows.data, rows.start
    columns = {v: dictionary_encoded(rows.column(v)) for v in data.columns if v in variables}
    if isinstance(data.table, MemoryTable):  # not to be encoded twice; a file is read again
        few = {v: c for v, c in columns.items() if len(c.texts) <= MOST_STATES}
        data.encoded |= {(start, v): _small(c) for v, c in few.items()}
    numbers, titles = range(start, start + len(rows.weights)), {v: data.title(v) for v in columns}
    margin = next((rows.cells[i] for i in data.header.margin), None)
    return Survey.of(data.table, numbers, columns, titles, margin, data.missing)


def _histograms(variables: Sequence[int], rows: Rows) -> list[dict[int, Histogram]]:
    histograms = {}
    for v in variables:
        read = ~np.isnan(values := rows.readings(v))
        histograms[v] = Histogram.of(values[read], rows.weights[read])
    return [histograms]


def _small(column: EncodedColumn) -> EncodedColumn:
    return EncodedColumn(column.texts, column.indices.astype(np.min_scalar_type(len(column.texts))))
