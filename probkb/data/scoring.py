"""For each row of a table, P(sentence given the row), or the row's own probability."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from probkb.data.cases import Cases, Codes, RowError, coded, options_taken, placed
from probkb.data.files import open_table
from probkb.data.header import Header
from probkb.data.missing import Missing
from probkb.data.readings import enter, flattened, pieces_of, readings_in
from probkb.data.tables import DataTable, Part, is_dask
from probkb.engine import (
    Beliefs,
    Weights,
    conflict_text,
)
from probkb.errors import ImpossibleEvidence, ModelError
from probkb.logic.atoms import Is
from probkb.logic.connectives import And, Sentence, joined
from probkb.logic.formula import atoms
from probkb.logic.printing import text
from probkb.logic.questions import Probability
from probkb.model.binding import bind
from probkb.model.notices import announce
from probkb.model.numbers import Bools, Floats


def score(
    beliefs: Beliefs,
    table: object,
    asked: Probability | None = None,
    given: Sentence | None = None,
    do: Sentence | None = None,
    *,
    log: bool = False,
    impossible: str = "error",
    ignore: Iterable[str] = (),
    missing: Iterable[str | float] = (),
    sheet: str | None = None,
    notify: Callable[[str], None] | None = None,
) -> Any:
    """A numpy array with a score for each row, or a lazy Dask Series for a Dask DataFrame."""
    scorer = Scorer(beliefs, asked, given, do, log, impossible, Missing(missing))
    variables = beliefs.network.names
    if is_dask(table) and sheet is None:
        from probkb.data.cluster import header_of, lazy_scores

        opened: DataTable = header_of(table)
        header = Header(opened.names, variables, ignore)
        scores = lazy_scores(scorer.of_table, scorer.title, table, header.columns)
    else:
        opened = open_table(table, variables, sheet)
        header = Header(opened.names, variables, ignore)
        scores = scorer.of_table(opened, header.columns)
    announce([*opened.notices, *header.notices, *scorer.notices(header.columns)], notify)
    return scores


class Scorer:
    """One question, to be put to many rows."""

    predicted: Sequence[int] = ()  # variables whose states are weighed apart
    remedy = 'or leave such rows blank (impossible="blank", or --impossible blank)'

    def __init__(
        self,
        beliefs: Beliefs,
        asked: Probability | None,
        given: Sentence | None,
        do: Sentence | None,
        log: bool,
        impossible: str,
        missing: Missing,
    ) -> None:
        if impossible not in ("error", "blank"):
            raise ModelError(f'impossible is "error" or "blank", not {impossible!r:.40}')
        self._arguments: tuple[object, ...] = beliefs, asked, given, do, log, impossible, missing
        self.missing = missing
        self.sentence, self.log, self.blank = asked and asked.sentence, log, impossible == "blank"
        conditions = [c for c in (asked and asked.given, given) if c is not None]
        self.given = joined(And, conditions) if conditions else None
        self.beliefs, self.do = beliefs.after(do), do
        self.network = self.beliefs.network
        sentences = [] if self.sentence is None else [self.sentence]
        self.inference = self.beliefs.prepare(*sentences, given=self.given, deciding=True)
        self.formulas = [bind(sentence, self.inference.network) for sentence in sentences]
        self.asked_about = {atom.variable for f in self.formulas for atom in atoms(f)}

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self._arguments

    @property
    def title(self) -> str:
        """The name of the column of scores. Its first letter keeps it from being a formula."""
        return self._title("row" if self.sentence is None else text(self.sentence))

    @property
    def titles(self) -> list[str]:
        return [self.title]

    def columns(self, scores: Floats) -> list[pa.Array]:
        """What a file gains, under the `titles`."""
        return [pa.array(scores, from_pandas=True)]

    def _title(self, asked: str) -> str:
        given = "" if self.given is None else f" given {text(self.given)}"
        after = "" if self.do is None else f" after do({text(self.do)})"
        return f"{'log ' * self.log}P({asked}{given}){after}"

    def notices(self, variables: Iterable[int]) -> list[str]:
        """About the columns of these variables, once their rows are read."""
        return list(self.missing.notices(self.network.variables[v] for v in variables))

    def of_table(self, table: DataTable, columns: Mapping[int, int]) -> Floats:
        scores = []
        for part in table.parts(list(columns.values())):
            with placed(table, part.start):
                scores.append(self(self.rows(list(columns), part)))
        return np.concatenate(scores)

    def rows(self, variables: Sequence[int], part: Part) -> Cases:
        """`part` has a column for each of the variables."""
        columns, readings = dict(zip(variables, part.columns)), {}
        for v in self.network.continuous:
            if v in columns:
                name = self.network.variables[v].name
                readings[v] = readings_in(columns.pop(v), name, self.missing)
        discrete = [self.network.variables[v] for v in columns]
        codes = coded(discrete, columns.values(), part.size, self.missing)
        return Cases(list(columns), codes, readings)

    def __call__(self, rows: Cases) -> Floats:
        """The scores, with NaN for an impossible row if those are to be blank."""
        if not rows.codes.shape[1]:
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
        if impossible.any():
            self.inference.joint()  # raises if the facts are to blame
            if not self.blank:
                raise RowError(row := int(impossible.argmax()), self._impossible(rows, row))

    def _weights(self, rows: Cases) -> tuple[Weights, float | Floats]:
        """The rows' weights, and the log of what makes a weight the row's probability."""
        size, inference = rows.codes.shape[1], self.inference
        log_factor: float | Floats = 0.0
        own: dict[int, Codes] = self._options(rows)  # what is given, not weighed
        helpers: dict[int, tuple[Codes, int]] = {}
        formulas = self.formulas
        if rows.readings:
            inference, formulas, helpers, log_factor = self._with_readings(rows.readings)
        variables, codes = rows.variables, rows.codes
        if own or helpers:
            columns = dict(zip(variables, codes)) | own | {v: h[0] for v, h in helpers.items()}
            variables, codes = list(columns), np.array(list(columns.values()))
        if not (axes := [*formulas, *self.predicted]):
            length = size if own else 1
            own |= {v: np.full(length, h[1]) for v, h in helpers.items()}
            states = np.array(list(own.values()), np.int64).reshape(len(own), length)
            totals = inference.rows(list(own), states.T).logs[:, 0]
            log_factor = log_factor - (totals if length > 1 else totals[0])
        return inference.rows(variables, codes.T, axes), log_factor

    def _options(self, rows: Cases) -> dict[int, Codes]:
        """The decisions that the facts leave open are for the rows to take."""
        network = self.inference.network
        if not (undecided := [d for d in network.decisions if d not in self.inference.observed]):
            return {}
        told = [bind(each.fact.cases()[0], network) for each in self.inference.all_evidence()]
        mentioned = {*self.asked_about, *self.predicted}
        mentioned |= {atom.variable for f in told for atom in atoms(f)}
        columns = dict(zip(rows.variables, rows.codes))
        columns |= {v: np.where(np.isnan(x), -1, 0) for v, x in rows.readings.items()}
        return options_taken(network, undecided, columns, rows.codes.shape[1], mentioned)

    def _with_readings(self, readings: Mapping[int, Floats]) -> tuple[Any, ...]:
        from probkb.model.discretise import with_edges

        cut, free = self.inference.network, {}
        log_factor: float | Floats = 0.0
        for v, values in readings.items():
            told = [float(low) for low, high in pieces_of(cut, v).bounds if low == high]
            if told:  # the row can only repeat that value, or be impossible
                agrees = np.isnan(values) | (values == told[0])
                log_factor = log_factor + np.where(agrees, 0, np.nan)
            else:
                free[v] = values
        edged = with_edges(cut, free)
        flat = flattened(edged, list(free))
        inference = self.inference.under(self.inference.all_evidence(), flat)
        graph = inference.factors()
        helpers: dict[int, tuple[Codes, int]] = {}
        for v, values in free.items():
            own, scales = enter(graph, edged, v, values)
            helpers, log_factor = helpers | own, log_factor + scales
        formulas = [] if self.sentence is None else [bind(self.sentence, flat)]
        return inference.over(graph), formulas, helpers, log_factor

    def _impossible(self, rows: Cases, row: int) -> ImpossibleEvidence:
        variables = self.network.variables
        cells = [
            Is(variables[v].name, variables[v].states[state])
            for v, state in zip(rows.variables, rows.codes[:, row].tolist())
            if state >= 0
        ]
        readings = {variables[v].name: float(x[row]) for v, x in rows.readings.items()}
        cells += [Is(name, repr(x)) for name, x in readings.items() if not np.isnan(x)]
        given = joined(And, cells if self.given is None else [self.given, *cells])
        conflict = self.beliefs.prepare(given=given, deciding=True).impossible().conflict
        after = self.inference.after_text(conflict)
        return ImpossibleEvidence(
            f"this row is impossible{after}: {conflict_text(conflict)}. Correct it, {self.remedy}",
            conflict=conflict,
        )
