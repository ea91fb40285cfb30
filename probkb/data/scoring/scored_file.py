"""A file's rows with their scores beside them, a part at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from probkb.data.coding.cases import Cases, placed
from probkb.data.datasets.prepared import open_dataset
from probkb.data.datasets.rows import Rows
from probkb.data.scoring.scorer import Scorer
from probkb.formats.tabular.files import open_file
from probkb.formats.tabular.tables import unheard
from probkb.logic.words import how_many, listed, quote
from probkb.model.numeric.numbers import Floats

if TYPE_CHECKING:
    from distributed import Client


class ScoredFile:
    """The scorers must share one network, and one way of reading the file.

    The counts of `rows` and `blank` ones, and the notices, are complete once `batches` has ended.
    """

    def __init__(self, path: Path, scorers: Sequence[Scorer]) -> None:
        variables, options = scorers[0].network.names, scorers[0].options
        self._file, self._scorers = open_file(path, variables, options.get("sheet")), scorers
        self._data, names = open_dataset(self._file, variables, options), self._file.names
        self.header = header = self._data.header
        self._columns = {v: i for v, i in header.columns.items() if v not in scorers[0].predicted}
        header.use_only(self._columns.values())
        self._file.unread = set(range(len(names))).difference(self._columns.values())
        self.added: list[str] = []
        for wanted in (title for scorer in scorers for title in scorer.titles):
            title, copy = wanted, 1
            while title in names or title in self.added:
                title = f"{wanted} {(copy := copy + 1)}"
            self.added.append(title)
        self.rows = self.blank = self._empty = 0
        self._passed = Counter[int]()

    @property
    def notices(self) -> list[str]:
        notices = self._scorers[0].notices(self._data, self._columns, self._passed)
        for count, what in (self._empty, "with nothing observed"), (self.blank, "left blank"):
            if count:
                notices.append(f"{how_many(count, 'row')} {what}")
        asked = {v for scorer in self._scorers for v in scorer.asked_about}
        if own := [quote(self._file.names[i]) for v, i in self._columns.items() if v in asked]:
            notices.append(
                f"the rows give {listed(own)} too: to predict a column, add --ignore {own[0]}"
            )
        return notices

    def batches(self, client: Client | None = None) -> Iterator[pa.RecordBatch]:
        """The file's rows with the added columns. With a Dask `client`, its cluster scores them."""
        scorers = partial(_scores, self._scorers)
        parts = self._data.each(self._coded, range(len(self._file.names)))
        results: Iterator[tuple[Rows, Callable[[], list[Floats]]]]
        if client is None:
            results = ((part, partial(scorers, cases)) for part, cases in parts)
        else:
            from probkb.data.datasets.cluster import in_order

            results = in_order(client, scorers, parts)
        for part, result in results:
            with placed(self._file, part.start):
                scores = result()
            self.rows += len(part.weights)
            added = [c for scorer, own in zip(self._scorers, scores) for c in scorer.columns(own)]
            self.blank += added[0].null_count
            yield pa.record_batch([*part.cells.values(), *added], [*self._file.names, *self.added])

    def _coded(self, part: Rows) -> tuple[Rows, Cases]:
        cases = self._scorers[0].cases(part)
        self._empty += cases.unobserved()
        self._passed += cases.passed
        return part, cases


def _scores(scorers: Sequence[Scorer], rows: Cases) -> list[Floats]:
    with unheard():
        return [scorer(rows) for scorer in scorers]
