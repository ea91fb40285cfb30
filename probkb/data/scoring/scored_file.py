"""A file's rows with their scores beside them, a part at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from probkb.data.coding.cases import Cases, placed
from probkb.data.reading.files import open_file
from probkb.data.reading.header import Header
from probkb.data.reading.tables import Part, unheard
from probkb.data.scoring.scorer import Scorer
from probkb.logic.words import listed, quote
from probkb.model.numeric.numbers import Floats

if TYPE_CHECKING:
    from distributed import Client


class ScoredFile:
    """The scorers must share one network, and one way of reading the file.

    The counts of `rows` and `blank` ones, and the notices, are complete once `batches` has ended.
    """

    def __init__(self, path: Path, scorers: Sequence[Scorer]) -> None:
        variables, reading = scorers[0].network.names, scorers[0].reading
        self._file, self._scorers = open_file(path, variables, reading["sheet"]), scorers
        names = self._file.names
        self.header = header = Header(names, variables, reading["ignore"])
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

    @property
    def notices(self) -> list[str]:
        notices = [*self._file.notices, *self._scorers[0].notices(self._columns)]
        for count, what in (self._empty, "with nothing observed"), (self.blank, "left blank"):
            if count:
                notices.append(f"{count:,} row{'s' * (count > 1)} {what}")
        asked = {v for scorer in self._scorers for v in scorer.asked_about}
        if own := [quote(self._file.names[i]) for v, i in self._columns.items() if v in asked]:
            notices.append(
                f"the rows give {listed(own)} too: to predict a column, add --ignore {own[0]}"
            )
        return notices

    def batches(self, client: Client | None = None) -> Iterator[pa.RecordBatch]:
        """The file's rows with the added columns. With a Dask `client`, its cluster scores them."""
        scorers = partial(_scores, self._scorers)
        results: Iterator[tuple[Part, Callable[[], list[Floats]]]]
        if client is None:
            results = ((part, partial(scorers, rows)) for part, rows in self._parts())
        else:
            from probkb.data.datasets.cluster import in_order

            results = in_order(client, scorers, self._parts())
        for part, result in results:
            with placed(self._file, part.start):
                scores = result()
            self.rows += part.size
            added = [c for scorer, own in zip(self._scorers, scores) for c in scorer.columns(own)]
            self.blank += added[0].null_count
            yield pa.record_batch(part.columns + added, [*self._file.names, *self.added])

    def _parts(self) -> Iterator[tuple[Part, Cases]]:
        for part in self._file.parts(range(len(self._file.names))):
            used = {v: part.columns[i] for v, i in self._columns.items()}
            with placed(self._file, part.start):
                rows = self._scorers[0].rows(used, part.size)
            self._empty += rows.unobserved()
            yield part, rows


def _scores(scorers: Sequence[Scorer], rows: Cases) -> list[Floats]:
    with unheard():
        return [scorer(rows) for scorer in scorers]
