"""A first look at a table whose states are unknown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from probkb.data.surveying.states import MOST_STATES
from probkb.formats.tabular.cells import with_plain_date
from probkb.formats.tabular.columns import CategoricalColumn, Column, EncodedColumn, as_arrow
from probkb.formats.tabular.missing import Missing
from probkb.formats.tabular.tables import DataTable
from probkb.model.numeric.numbers import Bools, Ints

_EDGE = 6  # rows at each end, where units and totals stand
_MOST_LABELLED = 100  # rows that are kept
_TOTAL = r"(grand |sub-? ?)?totals?(\W.*)?|.+ (sub-?)?total"


class SurveyedRow(NamedTuple):
    """A row's filled cells. Its `label` is in the column of the variable `at`, or of none."""

    name: str
    cells: dict[int, str]
    label: str = ""
    at: int | None = None


class Survey(NamedTuple):
    """What the variables' columns hold.

    `counts` has each text but the user's marks for gaps, and `levels` each list of categories that
    some part declares. `labelled` has the first rows that hold a word such as Total or repeat the
    header, and `plain` the texts of the rows that do not.
    """

    counts: dict[int, Counter[str]]
    plain: dict[int, set[str]]
    levels: dict[int, set[tuple[str, ...]]]
    edges: list[SurveyedRow]
    labelled: list[SurveyedRow]

    @classmethod
    def of(
        cls,
        table: DataTable,
        rows: range,
        columns: Mapping[int, EncodedColumn],
        titles: Mapping[int, str],
        margin: Column | None,
        missing: Missing,
    ) -> Survey:
        """`margin` is the first column that is no variable's, if there is one."""

        def tidy(text: str) -> str:
            return "" if missing.is_named(text) else with_plain_date(normalize("NFC", text.strip()))

        def row_at(i: int, label: str = "", at: int | None = None) -> SurveyedRow:
            cells = {v: tidy(c.texts[c.indices[i]]) for v, c in columns.items()}
            filled = {v: text for v, text in cells.items() if text not in missing}
            return SurveyedRow(table.row_name(rows[i]), filled, label, at)

        def counted(column: EncodedColumn, indices: Ints) -> Counter[str]:
            times, counts = np.bincount(indices.astype(np.intp, copy=False)), Counter[str]()
            for i in np.flatnonzero(times)[: 8 * MOST_STATES].tolist():
                counts[tidy(column.texts[i])] += int(times[i])
            del counts[""]
            return counts

        odd = _repeats(columns, titles, len(rows))
        labels: dict[int, tuple[str, int | None]] = dict.fromkeys(_first(odd), ("", None))
        for v, (texts, indices) in columns.items():
            if (found := _says_total(pa.array(texts, pa.large_string()))).any():
                odd |= (found := found[indices])
                labels |= {i: (tidy(texts[indices[i]]), v) for i in _first(found)}
        if margin is not None:
            odd |= (found := _says_total(cells := as_arrow(margin)))
            labels |= {i: (cells[i].as_py().strip(), None) for i in _first(found)}
        counts = {v: counted(c, c.indices) for v, c in columns.items()}
        plain = {v: counted(c, c.indices[~odd]) for v, c in columns.items()} if labels else counts
        levels = {
            v: {tuple(filter(None, map(tidy, c.texts)))}
            if isinstance(c, CategoricalColumn)
            else set()
            for v, c in columns.items()
        }
        ends = sorted({*range(len(rows))[:_EDGE], *range(len(rows))[-_EDGE:]})
        labelled = [row_at(i, *labels[i]) for i in sorted(labels)[:_MOST_LABELLED]]
        texts_of = {v: set(own) for v, own in plain.items()}
        return cls(counts, texts_of, levels, list(map(row_at, ends)), labelled)

    def then(self, later: Survey) -> Survey:
        """With the rows that follow. It stops short where a column has too much to be states."""
        counts, plain, levels = dict(self.counts), dict(self.plain), dict(self.levels)
        for v, own in self.counts.items():
            if len(own) <= MOST_STATES:
                counts[v] = own + later.counts[v]
                plain[v], levels[v] = plain[v] | later.plain[v], levels[v] | later.levels[v]
        edges, labelled = self.edges + later.edges, self.labelled + later.labelled
        edges = edges[:_EDGE] + edges[_EDGE:][-_EDGE:]
        return Survey(counts, plain, levels, edges, labelled[:_MOST_LABELLED])


def _first(rows: Bools) -> list[int]:
    return list(map(int, np.flatnonzero(rows)[:_MOST_LABELLED]))


def _repeats(columns: Mapping[int, EncodedColumn], titles: Mapping[int, str], size: int) -> Bools:
    """The rows in which each cell is its column's title."""
    found = np.full(size, len(columns) > 1)
    for v, (texts, indices) in columns.items():
        if found.any():
            found &= np.array([text.strip() == titles[v].strip() for text in texts], bool)[indices]
    return found


def _says_total(cells: pa.Array) -> Bools:
    if pa.types.is_dictionary(cells.type):
        found = pa.array(_says_total(cells.dictionary)).take(cells.indices)
    elif cells.type in (pa.string(), pa.large_string(), pa.string_view()):
        found = pc.match_substring_regex(cells.cast(pa.large_string()), rf"(?i)^\s*({_TOTAL})\s*$")
    else:
        return np.zeros(len(cells), bool)
    return np.asarray(found.fill_null(False), bool)
