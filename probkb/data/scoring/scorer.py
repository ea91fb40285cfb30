"""For each row of a table, P(sentence given the row), or the row's own probability."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from probkb.data.coding.cases import Cases, Codes, RowError, options_taken, placed
from probkb.data.coding.readings import cases_in, pieces_of, with_readings
from probkb.data.reading.columns import Column, spellings
from probkb.data.reading.files import table_or_header
from probkb.data.reading.header import Header
from probkb.data.reading.missing import Missing
from probkb.data.reading.tables import DataTable, is_dask
from probkb.engine import Weights, conflict_text
from probkb.errors import ImpossibleEvidence, ModelError
from probkb.logic.formula import atoms
from probkb.logic.sentences import both
from probkb.logic.tree import Is
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.model.notices import announce
from probkb.model.numeric.numbers import Bools, Floats
from probkb.queries.query import Query
from probkb.table_options import ScoreOptions, TableOptions, check_options


def score(query: Query, table: object, **options: Unpack[ScoreOptions]) -> Any:
    """A numpy array with a score for each row, or a lazy Dask Series for a Dask DataFrame."""
    check_options("score", options, ScoreOptions)
    scorer, variables = Scorer(query, options), query.network.names
    opened = table_or_header(table, variables, options.get("sheet"))
    header = Header(opened.names, variables, scorer.reading["ignore"])
    if is_dask(table):
        from probkb.data.datasets.cluster import lazy_scores

        scores: object = lazy_scores(scorer.of_table, scorer.title, table, header.columns)
    else:
        scores = scorer.of_table(opened, header.columns)
    notices = [*opened.notices, *header.notices, *scorer.notices(header.columns)]
    announce(notices, options.get("notify"))
    return scores


def step_columns(table: object, sheet: str | None, network: Network) -> list[str]:
    """The columns that name a member in time. A table mentions steps as a question does."""
    if (timeline := network.families.timeline) is None:
        return []
    names = table_or_header(table, network.names, sheet).names
    return [name for name in names if timeline.step_of(name) is not None]


class Scorer:
    """One query, to be put to many rows. Without a question, a row's score is its probability.

    `reading` has the options that say how to open the table. A scorer pickles as its arguments, so
    that each Dask worker prepares the engine for itself.
    """

    predicted: Sequence[int] = ()  # variables whose states are weighed apart
    remedy = 'or leave such rows blank (impossible="blank", or --impossible blank)'

    def __init__(self, query: Query, options: ScoreOptions) -> None:
        if (impossible := options.get("impossible", "error")) not in ("error", "blank"):
            raise ModelError(f'impossible is "error" or "blank", not {impossible!r:.40}')
        self.log, self.blank = options.get("log", False), impossible == "blank"
        self.missing = Missing(options.get("missing", ()))
        self.reading = TableOptions(
            sheet=options.get("sheet"),
            ignore=spellings(options.get("ignore", ()), "ignore"),
            missing=self.missing.marks,
            notify=None,  # It may be a function that does not pickle.
        )
        self._arguments = query, {**options, **self.reading}
        self.sentence = query.question and query.sentence
        self.beliefs, self.given, self.do = query.after, query.given, query.do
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
        return self._title("row" if self.sentence is None else str(self.sentence))

    @property
    def titles(self) -> list[str]:
        return [self.title]

    def columns(self, scores: Floats) -> list[pa.Array]:
        """The columns that a scored file gains, one for each of the `titles`."""
        return [pa.array(scores, from_pandas=True)]

    def _title(self, asked: str) -> str:
        given = "" if self.given is None else f" given {self.given}"
        after = "" if self.do is None else f" after do({self.do})"
        return f"{'log ' * self.log}P({asked}{given}){after}"

    def notices(self, variables: Iterable[int]) -> list[str]:
        """What there is to say of these variables' columns, once their rows have been read."""
        return list(self.missing.notices(self.network.variables, variables))

    def of_table(self, table: DataTable, columns: Mapping[int, int]) -> Floats:
        """The scores of all the rows. `columns` has the position of each variable's column."""
        scores = []
        for part in table.parts(list(columns.values())):
            with placed(table, part.start):
                scores.append(self(self.rows(dict(zip(columns, part.columns)), part.size)))
        return np.concatenate(scores)

    def rows(self, columns: Mapping[int, Column], size: int) -> Cases:
        """Code `size` rows, given the cells of each variable that has a column."""
        network = self.network
        return cases_in(network.variables, columns, size, self.missing, set(network.continuous))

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
        formulas = self.formulas
        if rows.readings:
            free, log_factor = self._not_told(rows.readings)
            inference, helpers, scales = with_readings(inference, free)
            log_factor = sum(scales.values(), log_factor)
            formulas = [] if self.sentence is None else [bind(self.sentence, inference.network)]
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
        """Each row's option for each decision that the facts leave open."""
        network = self.inference.network
        if not (undecided := [d for d in network.decisions if d not in self.inference.observed]):
            return {}
        told = [bind(each.fact.cases()[0], network) for each in self.inference.all_evidence()]
        mentioned = {*self.asked_about, *self.predicted}
        mentioned |= {atom.variable for f in told for atom in atoms(f)}
        columns = dict(zip(rows.variables, rows.codes))
        columns |= {v: np.where(np.isnan(x), -1, 0) for v, x in rows.readings.items()}
        return options_taken(network, undecided, columns, rows.size, mentioned)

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
        variables = self.network.variables
        cells = rows.cells(row, variables).items()
        given = both(self.given, *(Is(variables[v].name, (cell,)) for v, cell in cells))
        conflict = self.beliefs.prepare(given=given, deciding=True).impossible().conflict
        after = self.inference.after_text(conflict)
        return ImpossibleEvidence(
            f"this row is impossible{after}: {conflict_text(conflict)}. Correct it, {self.remedy}",
            conflict=conflict,
        )
