"""Turning runs in time into cases, so that they can be fitted like any other table.

The table comes with a row for each step and a column for each family, such as `Rain`. It leaves
with a row for each run and a column for each member of the unrolled network, such as `Rain[3]`.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probkb.data.datasets.runs import Run, notices_of, runs_in, tables_in
from probkb.data.parameters.em import LearningOptions
from probkb.errors import ModelError, TooLarge
from probkb.formats.tabular.files import table_or_header
from probkb.formats.tabular.header import Header, squeezed
from probkb.formats.tabular.tables import MemoryTable, is_dask
from probkb.model.building.unrolling import by_column, unrolled
from probkb.model.network import Network
from probkb.model.numeric.numbers import Objects
from probkb.model.variables.names import Names

_MOST_MEMBERS = 20_000


class _RowARun(MemoryTable):
    def __init__(self, cells: dict[str, Objects], runs: list[Run]) -> None:
        super().__init__(cells)
        self._labels = [run.label for run in runs]

    def row_name(self, row: int) -> str:
        return f"the whole run {self._labels[row]}".rstrip() + ", taken as one row"


class UnrolledRuns(NamedTuple):
    """`table` has a row for each run, and a column for each member that some run observed."""

    network: Network
    table: MemoryTable
    steps: int
    header: Header
    notices: list[str]


def unrolled_runs(
    network: Network, table: object, options: LearningOptions, by: object
) -> UnrolledRuns | None:
    """The table with a row for each run, and the network unrolled to the longest of them.

    Gives None if the table's rows are not steps: its columns name steps, or name no family.
    """
    timeline, late = network.families.timeline, network.families.least.step + 1
    assert timeline
    network = unrolled(network, late)
    families = list(by_column(network, range(timeline.first, late + 1)))
    tables = tables_in(table)
    names = Names([*families, *network.names.names])
    opened = table_or_header(tables[0], names, options.get("sheet"))
    has_steps = any(timeline.step_of(title.strip()) is not None for title in opened.names)
    wanted = {squeezed(name) for name in families if network.names.find(name) is None}
    if has_steps or wanted.isdisjoint(map(squeezed, opened.names)):
        return None
    if options.get("weights") is not None or is_dask(tables[0]):
        raise ModelError(
            "a table with a row a step takes neither weights nor Dask: for those, give each run "
            f"a row, with columns such as {families[0].partition('[')[0]}[{late}]"
        )
    runs = runs_in([opened, *tables[1:]], network, Names(families), options, by)
    most = _MOST_MEMBERS // len(families)
    if max(sizes := [run.size_up_to(most) for run in runs]) > most:
        raise TooLarge(
            f"fit unrolls a run, and takes at most {most:,} steps of this model: cut it into "
            "shorter runs, and name the column that tells them apart (by=…, or --by)"
        )
    firsts = [run.first for run in runs]
    last = max(late, max(firsts) + max(sizes) - 1)
    network = unrolled(network, last)
    found = by_column(network, range(min(timeline.first, *firsts), last + 1))
    variables = [replace(found[name], name=name) for name in families]
    cells: dict[str, Objects] = defaultdict(lambda: np.full(len(runs), None))
    for number, run in enumerate(runs):
        rows = (part.cells(i, variables) for part in run.cases(variables) for i in range(part.size))
        for row, observed in enumerate(rows):
            for v, cell in observed.items():
                name = timeline.moved(found[families[v]].name, run.first + row)
                if name not in network.names.exact:
                    raise run.lacking(name, row)
                cells[name][number] = cell
    if not cells:
        raise ModelError("the table has no rows to learn from")
    notices = notices_of(runs, variables)
    return UnrolledRuns(network, _RowARun(cells, runs), sum(sizes), runs[0].data.header, notices)
