"""From a raw table to variables: which column holds which, and its states, bins or density."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from operator import add
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from probkb.data.counting.continuous import summary_of
from probkb.data.counting.moments import MomentsByRow, likeliest
from probkb.data.datasets.rows import Dataset, Rows
from probkb.data.surveying.bins import bins_between, checked_bins, equal_counts
from probkb.data.surveying.states import DEFAULT_BINS, checked_states, is_measurement, states_from
from probkb.data.surveying.strays import strays
from probkb.data.surveying.survey import Survey
from probkb.errors import ModelError
from probkb.formats.tabular.columns import spelling
from probkb.formats.tabular.files import table_or_header
from probkb.formats.tabular.header import Header
from probkb.formats.tabular.missing import Missing
from probkb.formats.tabular.tables import is_dask
from probkb.logic.words import listed, quote
from probkb.model.cpds import Density
from probkb.model.distributions.families import FAMILY_NAMES, family_named
from probkb.model.variables.names import Names
from probkb.model.variables.variable import Counted, Variable
from probkb.table_options import TableOptions

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")


class Columns(NamedTuple):
    """The variables that a table's columns describe, and the notices about what was assumed.

    A continuous variable has no states. `densities` has the density that fits all its values.
    """

    variables: list[Variable]
    densities: dict[int, Density]
    notices: list[str]


def open_dataset(
    table: object,
    names: Names,
    options: TableOptions,
    weights: object = None,
    client: Client | None = None,
) -> Dataset:
    """Open a table and match its columns with these variables. No row is read yet."""
    opened = table_or_header(table, names, options.get("sheet"))
    header = Header(opened.names, names, options.get("ignore", ()), weights)
    missing = Missing(options.get("missing", ()))
    if is_dask(table):
        from probkb.data.datasets.cluster import DaskDataset

        return DaskDataset(table, header, missing)
    if client is not None:
        from probkb.data.datasets.cluster import ClusterDataset

        return ClusterDataset(opened, header, missing, client)
    return Dataset(opened, header, missing)


def columns_of(
    data: Dataset,
    names: Names,
    options: Mapping[str, object],
    measured: Collection[str] = (),
    survey: Survey | None = None,
) -> Columns:
    """The variables with these names.

    What the options `states`, `bins` and `densities` leave open comes from the rows. The variables
    that are `measured` get bins even if their numbers are whole. A `survey` saves reading again.
    """
    found = _by_variable("states", options, names, checked_states, '{"Site": ["north", "south"]}')
    cuts = _by_variable("bins", options, names, checked_bins, '{"Mass": 4}')
    families = _by_variable("densities", options, names, _family, '{"Mass": "Normal"}')
    for v, name in enumerate(names.names):
        if (v in found) + (v in cuts) + (v in families) > 1:
            raise ModelError(f"give {quote(name)} only one of states, bins and a density")
        if v not in found and v not in data.columns:
            raise ModelError(
                f"there is no column {quote(name)}: "
                f"{Names(data.table.names).advice(name, 'columns').rstrip('?')}. "
                "For a hidden variable, list its states (states=…, or --states)"
            )
    notices: list[str] = []
    unasked = []
    if open_ := [v for v in range(len(names.names)) if v not in found]:
        survey = survey or data.survey(open_)
        notices += strays(survey, names.names)
        for v in (v for v in open_ if v not in cuts and v not in families):
            name, texts, levels = names.names[v], survey.counts[v], survey.levels[v]
            if name in measured or (not levels and is_measurement(name, texts)):
                cuts[v] = DEFAULT_BINS
                unasked.append(quote(name))
            else:
                found[v] = states_from(name, texts, levels, notices, data.table.has_nulls)
    if unasked:
        what = "measurements" if measured else "fractional numbers"
        notices.append(
            f"{what} are cut into {DEFAULT_BINS} bins of equal counts, in "
            f"{listed(unasked)}: to choose, give bins, densities or states"
        )
    histograms = data.histograms([v for v, own in cuts.items() if isinstance(own, int)])
    for v, own in cuts.items():
        edges = equal_counts(next(histograms), own) if isinstance(own, int) else own
        found[v], name = bins_between(edges), quote(names.names[v])
        if isinstance(own, int) and (made := len(found[v])) < own:
            notices.append(f"{name} has too few different values for {own} bins, so it has {made}")
    kinds = {v: Counted for v, family in families.items() if family_named(family).is_count}
    variables = [kinds.get(v, Variable)(x, found.get(v, ())) for v, x in enumerate(names.names)]
    return Columns(variables, _densities(data, names, families), notices)


def _by_variable(
    argument: str,
    options: Mapping[str, object],
    names: Names,
    check: Callable[[str, object], T],
    example: str,
) -> dict[int, T]:
    """The checked entries of an option such as `states`, by the position of their variable."""
    if not isinstance(given := options.get(argument), Mapping | None):
        raise ModelError(f"{argument} maps a variable to its {argument}, as in {example}")
    found = {}
    for key, own in (given or {}).items():
        if (v := names.find(name := spelling(key))) is None:
            advice = names.advice(name, "variables")
            raise ModelError(
                f"{argument} are given for {quote(name)}, which is no variable: {advice}"
            )
        found[v] = check(name, own)
    return found


def one_of(choices: Sequence[str], choice: object, what: str) -> str:
    """The choice as it is spelled among the choices."""
    if (found := Names(choices).find(spelling(choice))) is None:
        raise ModelError(f"{what} is one of {listed(choices)}, not {choice!r:.40}")
    return choices[found]


def _family(name: str, family: object) -> str:
    return one_of(FAMILY_NAMES, family, f"the density of {quote(name)}")


def _densities(data: Dataset, names: Names, families: Mapping[int, str]) -> dict[int, Density]:
    """For each variable in `families`, the density of that family that fits its whole column."""
    wanted = [data.columns[v] for v in families]
    moments = data.gathered(partial(_moments, families), add, wanted) if families else {}
    densities = {}
    for v, family in families.items():
        if (density := likeliest(family, moments[v, 0])) is None:
            raise ModelError(
                f"the values of {quote(names.names[v])} are too few or too much alike to fit a "
                f"{family} density: give it states or another density"
            )
        densities[v] = density
    return densities


def _moments(families: Mapping[int, str], rows: Rows) -> MomentsByRow:
    moments = MomentsByRow()
    for v, family in families.items():
        read = np.flatnonzero(~np.isnan(values := rows.readings(v)))
        moments[v, 0] = summary_of(rows.data.title(v), family, values, rows.weights, read)
    return moments
