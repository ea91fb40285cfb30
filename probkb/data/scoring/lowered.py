"""Weighing the rows of a table in a model with formulas, whose tables depend on the readings."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from probkb.data.coding.cases import Cases, RowError
from probkb.engine import ONLY_ASKED, Axis, Lowered, Needs
from probkb.errors import ProbKBError
from probkb.logic.sentences import both
from probkb.logic.tree import Is, Sentence
from probkb.model.formulas.binding import bind
from probkb.model.lowering.helpers import implicit
from probkb.model.numeric.numbers import Floats, Ints, by_value
from probkb.queries.query import Query

_AT_ONCE = 8192


def row_sentence(query: Query, rows: Cases, row: int) -> Sentence | None:
    """The query's condition, and all that one row observes."""
    variables = query.after.network.variables
    cells = rows.cells(row, variables).items()
    return both(query.given, *(Is(variables[v].name, (str(cell),)) for v, cell in cells))


class LoweredRows:
    """Rows with gaps in the same columns are lowered together, with the row as one more parent."""

    def __init__(self, query: Query, predicted: Sequence[int]) -> None:
        self._query, self._predicted = query, predicted
        self._alone = cache(self._one)
        network = query.after.network
        self._parents = {u for v in network.derived(implicit) for u in network.parents[v]}
        base = self._prepared(query.given, ONLY_ASKED)
        self._told = set(base.lowering.values)
        self.log_total = 0.0 if query.question or predicted else self._one(query.given)[0]

    def logs(self, rows: Cases) -> Floats:
        """The log weights of each row: with the sentence and without, or with each state."""
        columns = {v: own for v, own in zip(rows.variables, rows.codes) if v in self._parents}
        gaps = [np.zeros(rows.size, bool), *(own < 0 for own in columns.values())]
        patterns = np.packbits([*gaps, *map(np.isnan, rows.readings.values())], axis=0)
        found: list[tuple[Ints, Floats]] = []
        for _, at in by_value(np.unique(patterns, axis=1, return_inverse=True)[1].ravel()):
            step = _AT_ONCE
            while len(some := at[:step]):
                if (logs := self._some(rows.taken(some), some[0])) is None:
                    step = max(len(some) // 16, 1)
                else:
                    found.append((some, logs))
                    at = at[step:]
        places, logs = map(np.concatenate, zip(*found))
        return np.asarray(logs[places.argsort()])

    def _prepared(self, given: Sentence | None, needs: Needs) -> Lowered:
        query = self._query
        inference = query.after.prepare(query.sentence, given=given, deciding=True, needs=needs)
        assert isinstance(inference, Lowered)
        return inference

    def _axes(self, inference: Lowered) -> list[Axis]:
        asked = [bind(self._query.sentence, inference.network)] if self._query.question else []
        return [*asked, *self._predicted]

    def _one(self, given: Sentence | None) -> Floats:
        inference = self._prepared(given, Needs(self._predicted))
        logs = inference.joint(self._axes(inference), allow_zero=True).logs
        return np.asarray(logs + inference.lowering.log_scale)

    def _some(self, rows: Cases, first: int) -> Floats | None:
        """None if these rows cannot be done together, as when a count must be listed for each."""
        if rows.size == 1:
            try:
                return self._alone(row_sentence(self._query, rows, 0))[None, :]
            except ProbKBError as error:
                raise RowError(first, error) from None
        codes = dict(zip(rows.variables, rows.codes))
        columns = {v: x for v, x in codes.items() if v in self._parents and x[0] >= 0}
        columns |= {v: x for v, x in rows.readings.items() if not np.isnan(x[0])}
        if not self._told.isdisjoint(columns):
            return None
        about = [*self._predicted, *(v for v, own in codes.items() if own.max() >= 0)]
        try:
            inference = self._prepared(self._query.given, Needs(about, columns=columns))
            if (lowering := inference.lowering).truncated:
                return None
            codes |= {v: lowering.states[v] for v in columns}
            if lowering.rows > 1:
                codes[lowering.row] = np.arange(rows.size)
            codes = {v: own for v, own in codes.items() if own.max() >= 0}
            cases = np.array(list(codes.values()), np.int64).reshape(len(codes), rows.size)
            logs = inference.rows(list(codes), cases.T, self._axes(inference)).logs
        except ProbKBError:  # With fewer rows, it may fit; and one row's error names its place.
            return None
        return np.asarray(logs + (lowering.log_scale + np.log(lowering.rows))[:, None])
