"""How well a model predicts one column of a table."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, Unpack, cast

import numpy as np

from probkb.data.coding.cases import RowError
from probkb.data.counting.counts import Additive
from probkb.data.datasets.prepared import open_dataset
from probkb.data.datasets.rows import Rows
from probkb.data.scoring.prediction import Predictor, likeliest
from probkb.display.numbers import number
from probkb.display.report import Report, Result
from probkb.errors import ModelError
from probkb.logic.words import how_many, quote
from probkb.model.notices import announce
from probkb.model.numeric.numbers import Floats
from probkb.queries.query import Query
from probkb.table_options import EvaluateOptions, PredictOptions, check_options


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """Means over the `cases`. `confusion[actual][predicted]` counts them.

    `baseline` is the accuracy of always naming the table's commonest state.

    The cases are the rows that have the column. `accuracy` is the share that the likeliest state
    gets right. `log_loss` is the mean of −ln P(actual state); if one has probability 0 it is
    infinite, and null in JSON. `brier` is the mean squared error, summed over the states: from 0 to
    2.
    """

    variable: str
    cases: float
    accuracy: float
    baseline: float
    log_loss: float
    brier: float
    confusion: dict[str, dict[str, float]]

    def __repr__(self) -> str:
        return f"<Evaluation of {quote(self.variable)}: accuracy {number(self.accuracy)}>"

    def reports(self, most: int | None = None) -> list[Report]:
        measures = [
            ("accuracy", number(self.accuracy)),
            ("accuracy of the commonest state", number(self.baseline)),
            ("log loss", "inf" if math.isinf(self.log_loss) else number(self.log_loss)),
            ("Brier score", number(self.brier)),
        ]
        title = f"Predicting {quote(self.variable)} in {self.cases:,.12g} case"
        rows = [
            (state, *(f"{n:,.12g}" for n in own.values())) for state, own in self.confusion.items()
        ]
        columns = ["actual", *self.confusion]
        return [
            Report(title + "s" * (self.cases != 1), ["measure", "value"], measures),
            Report.cut("Cases by predicted state", columns, rows, most, len(rows), "rows"),
        ]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"log_loss": None if math.isinf(self.log_loss) else self.log_loss}


@dataclass
class _Totals(Additive):
    """Weighted sums over some rows. `confusion` has the shape (actual, predicted)."""

    confusion: Floats
    log_loss: float
    brier: float
    unlabelled: int
    passed: Counter[int]


class _Evaluator(Predictor):
    """An evaluation cannot leave a row blank, so an impossible one gets other advice."""

    remedy = "or give the model no zeros (smoothing=1, or --smoothing 1, when fitting)"


def evaluate(query: Query, table: object, **options: Unpack[EvaluateOptions]) -> Evaluation:
    check_options("evaluate", options, EvaluateOptions)
    predictor = _Evaluator(query, cast(PredictOptions, options))
    data = open_dataset(table, query.network.names, options, options.get("weights"))
    name, states = quote(predictor.variable.name), predictor.variable.states
    if predictor.x not in data.columns:
        raise ModelError(f"evaluate needs the column {name} to compare with: without it, predict")
    totals = data.gathered(partial(_totals, predictor), add)
    notices = predictor.notices(data, data.columns, totals.passed)
    if not (cases := float(totals.confusion.sum())):
        raise ModelError(f"no row gives {name} a state, so there is nothing to compare with")
    if left := totals.unlabelled:
        notices.append(f"{how_many(left, 'row')} without {name} left out")
    if math.isinf(totals.log_loss):
        notices.append(f"the log loss is infinite: some row's own {name} has probability 0")
    announce([*data.header.notices, *notices], options.get("notify"))
    counts = [[int(n) if n.is_integer() else n for n in row] for row in totals.confusion.tolist()]
    return Evaluation(
        predictor.variable.name,
        sum(map(sum, counts)),
        float(totals.confusion.trace()) / cases,
        float(totals.confusion.sum(axis=1).max()) / cases,
        totals.log_loss / cases,
        totals.brier / cases,
        {state: dict(zip(states, row)) for state, row in zip(states, counts)},
    )


def _totals(predictor: Predictor, rows: Rows) -> _Totals:
    """Predict each row that has the variable's state, and sum up how well that went."""
    labels = rows.cases(predictor.network.variables, predictor.predicted, predictor.unknown)
    cases, kept = predictor.cases(rows), np.flatnonzero(labels.codes[0] >= 0)
    try:
        logs = predictor(cases.taken(kept))
    except RowError as fault:
        raise RowError(kept[fault.row], fault.error) from None
    size = len(predictor.variable.states)
    actual, weights = labels.codes[0, kept].astype(np.int64), rows.weights[kept]
    confusion = np.bincount(actual * size + likeliest(logs), weights, size * size).astype(float)
    errors, own = np.exp(logs), (np.arange(len(kept)), actual)
    errors[own] -= 1
    return _Totals(
        confusion.reshape(size, size),
        log_loss=0.0 - float(weights @ logs[own]),  # never -0.0
        brier=float(weights @ np.square(errors).sum(axis=1)),
        unlabelled=int(np.count_nonzero(rows.weights)) - len(kept),
        passed=labels.passed + cases.passed,
    )
