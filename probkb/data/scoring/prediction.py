"""For each row of a table, the distribution of one variable given the row's other cells."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from operator import add
from typing import Any, Unpack, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from probkb.data.coding.cases import Cases
from probkb.data.datasets.prepared import open_dataset
from probkb.data.datasets.rows import Rows
from probkb.data.scoring.scorer import Scorer
from probkb.display.report import Chance, Report, Result
from probkb.errors import ModelError
from probkb.logic.words import quote, quote_state, spelled
from probkb.model.notices import announce
from probkb.model.numeric.numbers import Floats, Ints
from probkb.model.variables.variable import Variable
from probkb.queries.query import Query
from probkb.table_options import PredictOptions, ScoreOptions, check_options

_TIE = 1e-12  # between logarithms


class Predictions(Result, Mapping[str, Floats]):
    """For each state, its probability in each row. `array` is (rows, states).

    `best` has the likeliest states, the first of equals. Where a variable's states are numbers or
    intervals, any other number is a gap, with a notice. A word that is no state is an error.
    `unknown="gap"` makes gaps of both, and `unknown="error"` refuses both.
    """

    def __init__(self, variable: Variable, logs: Floats) -> None:
        self._variable, self.array = variable, np.exp(logs)
        self.best: NDArray[np.object_] = np.array([*variable.states, None])[likeliest(logs)]

    def __getitem__(self, state: object) -> Floats:
        return self.array[:, self._variable.index(spelled(state))]

    def __iter__(self) -> Iterator[str]:
        return iter(self._variable.states)

    def __len__(self) -> int:
        return len(self._variable.states)

    def __repr__(self) -> str:
        return f"<Predictions of {quote(self._variable.name)} for {len(self.best):,} rows>"

    def reports(self, most: int | None = None) -> list[Report]:
        rows = [
            ("",) * (len(self) + 1) if best is None else (best, *map(Chance, row))
            for best, row in zip(self.best, self.array[:most].tolist())
        ]
        title = f"P({quote(self._variable.name)} given each row)"
        return [Report.cut(title, ["best", *self], rows, most, len(self.best), "rows")]

    def to_json(self) -> dict[str, Any]:
        p = {state: [None if x != x else x for x in own.tolist()] for state, own in self.items()}
        return {"variable": self._variable.name, "best": self.best.tolist(), "p": p}


def likeliest(logs: Floats) -> Ints:
    """Each row's likeliest state, the first of equals; -1 for a blank row."""
    best = (logs >= logs.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
    return np.where(np.isnan(logs[:, 0]), -1, best)


class Predictor(Scorer):
    """Predicts `x`, the one variable that the query lists.

    Its scores are the logarithms of the probabilities, in an array of shape (rows, states).
    """

    def __init__(self, query: Query, options: PredictOptions) -> None:
        super().__init__(query, cast(ScoreOptions, options))
        self.unknown, variables = options.get("unknown"), query.variables
        if self.unknown not in (None, "error", "gap"):
            raise ModelError(f'unknown is "error" or "gap", not {self.unknown!r:.40}')
        if len(variables) != 1:
            raise ModelError(f"name one variable to predict, not {len(variables)}")
        self.x = variables[0]
        self.variable, self.predicted = self.network.variables[self.x], [self.x]
        name = quote(self.variable.name)
        if self.x in self.network.continuous:
            raise ModelError(
                f"{name} is {self.variable.sort}: score a sentence such as {name} > 0 instead"
            )
        if self.x in self.network.decisions:
            raise ModelError(f"{name} is a decision, so it has no probability: use decide")

    @property
    def titles(self) -> list[str]:
        name, states = quote(self.variable.name), map(quote_state, self.variable.states)
        return [f"predicted {name}", *(self._title(f"{name} = {state}") for state in states)]

    def columns(self, scores: Floats) -> list[pa.Array]:
        best = pa.array(self.variable.states).take(pa.array(at := likeliest(scores), mask=at < 0))
        return [best, *(pa.array(each, from_pandas=True) for each in np.exp(scores).T)]

    def __call__(self, rows: Cases) -> Floats:
        if not rows.size:
            return np.zeros((0, len(self.variable.states)))
        weights, log_factor = self._weights(rows)
        with np.errstate(all="ignore"):
            logs: Floats = weights.logs - weights.logs.max(axis=1, keepdims=True)
            logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
        logs[np.isnan(log_factor)] = np.nan
        self._check_possible(rows, np.isnan(logs[:, 0]))
        return logs


def predict(query: Query, table: object, **options: Unpack[PredictOptions]) -> Predictions:
    check_options("predict", options, PredictOptions)
    predictor = Predictor(query, options)
    data = open_dataset(table, query.network.names, options)
    logs, passed = zip(*data.gathered(partial(_predicted, predictor), add))
    notices = predictor.notices(data, data.columns, sum(passed, Counter()))
    announce([*data.header.notices, *notices], options.get("notify"))
    return Predictions(predictor.variable, np.concatenate(logs))


def _predicted(predictor: Predictor, rows: Rows) -> list[tuple[Floats, Counter[int]]]:
    cases = predictor.cases(rows)
    return [(predictor(cases), cases.passed)]
