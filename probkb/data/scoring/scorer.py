"""For each row of a table, P(sentence given the row), or the row's own probability."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from probkb.data.coding.cases import Cases, Codes, RowError, options_taken
from probkb.data.coding.readings import pieces_of, with_readings
from probkb.data.datasets.prepared import open_dataset
from probkb.data.datasets.rows import Dataset, Rows
from probkb.data.scoring.lowered import LoweredRows, row_sentence
from probkb.engine import ONLY_ASKED, Inference, Weights, conflict_text
from probkb.errors import ImpossibleEvidence, ModelError
from probkb.formats.tabular.files import table_or_header
from probkb.logic.formula import Formula, atoms
from probkb.logic.words import listed
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.model.notices import announce
from probkb.model.numeric.numbers import Bools, Floats
from probkb.queries.query import Query
from probkb.table_options import ScoreOptions, TableOptions, Unknown, check_options


def score(query: Query, table: object, **options: Unpack[ScoreOptions]) -> Any:
    """A numpy array with a score for each row, or a lazy Dask Series for a Dask DataFrame."""
    check_options("score", options, ScoreOptions)
    scorer = Scorer(query, options)
    data = open_dataset(table, query.network.names, options)
    scores = data.scores(scorer.of_rows, scorer.title)
    notices = scorer.notices(data, data.columns, Counter())
    announce([*data.header.notices, *notices], options.get("notify"))
    return scores


def step_columns(table: object, sheet: str | None, network: Network) -> list[str]:
    """The columns that name a member in time. A table mentions steps as a question does."""
    if (timeline := network.families.timeline) is None:
        return []
    names = table_or_header(table, network.names, sheet).names
    return [name for name in names if timeline.step_of(name) is not None]


class Scorer:
    """One query, to be put to many rows. Without a question, a row's score is its probability.

    A scorer pickles as its arguments, so that each Dask worker prepares the engine for itself.
    """

    predicted: Sequence[int] = ()  # variables whose states are weighed apart
    unknown: Unknown = "error"
    remedy = 'or leave such rows blank (impossible="blank", or --impossible blank)'

    def __init__(self, query: Query, options: ScoreOptions) -> None:
        if (impossible := options.get("impossible", "error")) not in ("error", "blank"):
            raise ModelError(f'impossible is "error" or "blank", not {impossible!r:.40}')
        self.log, self.blank = options.get("log", False), impossible == "blank"
        self.query, self.options = query, options
        self.sentence, self.network = query.question and query.sentence, query.after.network
        self.inference = query.prepare(deciding=True, needs=ONLY_ASKED)
        self.asked_about = {atom.variable for f in self._bound(self.inference) for atom in atoms(f)}

    def __reduce__(self) -> tuple[object, ...]:
        # A worker does not open the table, and these options may be functions or generators.
        return type(self), (
            self.query,
            self.options | TableOptions(ignore=(), missing=(), notify=None),
        )

    @property
    def title(self) -> str:
        """The name of the column of scores. Its first letter keeps it from being a formula."""
        return self._title("row" if self.sentence is None else str(self.sentence))

    @property
    def titles(self) -> list[str]:
        return [self.title]

    def columns(self, scores: Floats) -> list[pa.Array]:
        """The columns that a scored file gains, one for each of the `titles`."""
        return [pa.array(scores, from_pandas=True)]

    def _title(self, asked: str) -> str:
        given = "" if self.query.given is None else f" given {self.query.given}"
        after = "" if self.query.do is None else f" after do({self.query.do})"
        return f"{'log ' * self.log}P({asked}{given}){after}"

    def notices(self, data: Dataset, read: Iterable[int], passed: Counter[int]) -> list[str]:
        """What there is to say once the columns of the variables in `read` have been coded."""
        notices = [*data.table.notices, *data.missing.notices(self.network.variables, read)]
        if counts := listed(f"{n:,} in {self.network.quoted(v)}" for v, n in passed.items()):
            notices.append(f"cells that are no state of the model are taken as gaps: {counts}")
        return notices

    def cases(self, rows: Rows) -> Cases:
        """Code the rows, without the column of a variable that is predicted."""
        others = (v for v in rows.data.columns if v not in self.predicted)
        return rows.cases(self.network.variables, others, self.unknown)

    def of_rows(self, rows: Rows) -> Floats:
        return self(self.cases(rows))

    def __call__(self, rows: Cases) -> Floats:
        """The scores, with NaN for an impossible row if those are to be blank."""
        if not rows.size:
            return np.zeros(0)
        weights, log_factor = self._weights(rows)
        with np.errstate(all="ignore"):
            if self.sentence is not None and self.log:
                scores = 0.0 - np.logaddexp(0, weights.logs[:, 1] - weights.logs[:, 0])
            elif self.sentence is not None:
                scores = weights.cells[:, 0] / (weights.cells[:, 0] + weights.cells[:, 1])
            else:
                cells = np.where(weights.cells[:, 0] > 0, weights.cells[:, 0], np.nan)
                rest = weights.scales + log_factor
                scores = np.log(cells) + rest if self.log else cells * np.exp(rest)
                if not rows.readings:  # a density may pass 1, but rounding may not
                    scores = np.minimum(scores, 0.0 if self.log else 1.0)
        scores[np.isnan(log_factor)] = np.nan
        self._check_possible(rows, np.isnan(scores))
        result: Floats = scores
        return result

    def _check_possible(self, rows: Cases, impossible: Bools) -> None:
        """Raise for the first impossible row, unless such rows are to be left blank."""
        if impossible.any():
            self.inference.joint()  # raises if the facts are to blame
            if not self.blank:
                raise RowError(row := int(impossible.argmax()), self._impossible(rows, row))

    def _weights(self, rows: Cases) -> tuple[Weights, float | Floats]:
        """The rows' weights, and the log of what makes a weight the row's probability."""
        size, inference = rows.size, self.inference
        log_factor: float | Floats = 0.0
        own: dict[int, Codes] = self._options(rows)  # what is given, not weighed
        helpers: dict[int, tuple[Codes, int]] = {}
        if inference.is_lowered:
            return Weights.from_logs(self._lowered.logs(rows)), -self._lowered.log_total
        if rows.readings:
            free, log_factor = self._not_told(rows.readings)
            inference, helpers, scales = with_readings(inference, free)
            log_factor = sum(scales.values(), log_factor)
        variables, codes = rows.variables, rows.codes
        if own or helpers:
            columns = dict(zip(variables, codes)) | own | {v: h[0] for v, h in helpers.items()}
            variables, codes = list(columns), np.array(list(columns.values()))
        if not (axes := [*self._bound(inference), *self.predicted]):
            length = size if own else 1
            own |= {v: np.full(length, h[1]) for v, h in helpers.items()}
            states = np.array(list(own.values()), np.int64).reshape(len(own), length)
            totals = inference.rows(list(own), states.T).logs[:, 0]
            log_factor = log_factor - (totals if length > 1 else totals[0])
        return inference.rows(variables, codes.T, axes), log_factor

    @cached_property
    def _lowered(self) -> LoweredRows:
        return LoweredRows(self.query, self.predicted)

    def _bound(self, inference: Inference) -> list[Formula]:
        """The sentence, if there is one, as a formula over this engine's states."""
        return [] if self.sentence is None else [bind(self.sentence, inference.network)]

    def _options(self, rows: Cases) -> dict[int, Codes]:
        """Each row's option for each decision that the facts leave open."""
        network = self.inference.network
        if not (undecided := [d for d in network.decisions if d not in self.inference.observed]):
            return {}
        told = [bind(each.fact.cases()[0], network) for each in self.inference.all_evidence()]
        mentioned = {*self.asked_about, *self.predicted}
        mentioned |= {atom.variable for f in told for atom in atoms(f)}
        columns = dict(zip(rows.variables, rows.codes))
        columns |= {v: np.where(np.isnan(x), -1, 0) for v, x in rows.readings.items()}
        return options_taken(self.network, undecided, columns, rows.size, mentioned)

    def _not_told(self, readings: Mapping[int, Floats]) -> tuple[dict[int, Floats], float | Floats]:
        """The readings whose value no fact gives, and NaN for each row that contradicts a fact."""
        cut, free = self.inference.network, {}
        log_factor: float | Floats = 0.0
        for v, values in readings.items():
            told = [float(low) for low, high in pieces_of(cut, v).bounds if low == high]
            if told:  # the row can only repeat that value, or be impossible
                agrees = np.isnan(values) | (values == told[0])
                log_factor = log_factor + np.where(agrees, 0, np.nan)
            else:
                free[v] = values
        return free, log_factor

    def _impossible(self, rows: Cases, row: int) -> ImpossibleEvidence:
        """The error for an impossible row, which names the cells and facts that conflict."""
        given = row_sentence(self.query, rows, row)
        conflict = self.query.after.prepare(given=given, deciding=True).impossible().conflict
        after = self.inference.after_text(conflict)
        return ImpossibleEvidence(
            f"this row is impossible{after}: {conflict_text(conflict)}. Correct it, {self.remedy}",
            conflict=conflict,
        )
