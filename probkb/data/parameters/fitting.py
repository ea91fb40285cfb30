"""Parameter learning: the numbers for a given structure, by counting cases or by EM."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np

from probkb.data.counting.continuous import cut
from probkb.data.counting.counts import (
    ParameterLayout,
    RelativeFrequencies,
    exact_counts,
    with_numbers,
)
from probkb.data.datasets.prepared import columns_of, open_dataset
from probkb.data.datasets.rows import Dataset
from probkb.data.parameters.arrows import read_arrows
from probkb.data.parameters.em import (
    EMSettings,
    LearningOptions,
    expectation_maximisation,
    not_negative,
)
from probkb.data.parameters.estimates import DensityEstimates, with_densities
from probkb.data.parameters.families import SharedRows, members_named, rewritten
from probkb.data.parameters.formulas import NO_GAPS, with_formulas_fitted
from probkb.data.parameters.skeleton import skeleton, with_arrows
from probkb.data.parameters.ties import TiedParameters
from probkb.data.parameters.unrolled_runs import unrolled_runs
from probkb.errors import ModelError
from probkb.formats.tabular.columns import spellings
from probkb.formats.tabular.files import table_or_header
from probkb.formats.tabular.header import Header
from probkb.logic.indices import index_nodes
from probkb.logic.mentions import words_in
from probkb.logic.statements import trees_in
from probkb.logic.words import listed
from probkb.model.building.unrolling import unrolled
from probkb.model.cpds import TabularCPD, any_root
from probkb.model.lowering.helpers import implicit
from probkb.model.network import Network
from probkb.model.numeric.numbers import Exact, Floats, Numbers, Objects
from probkb.model.variables.names import Names, Params
from probkb.model.variables.variable import Variable

if TYPE_CHECKING:
    from distributed import Client

LINES_LEFT_OUT = "the model's tell, remember and expect lines are left out"
_MOST_NOTICES, _MOST_ROWS = 10, 5


class Fit(NamedTuple):
    """A fitted network, with what there is to report about the table that it came from."""

    network: Network
    rows: int
    header: Header
    iterations: int  # of EM; 0 if counting was enough
    notices: list[str]


def fitted(
    structure: Network | str,
    table: object,
    *,
    smoothing: float | Fraction = 0,
    by: object = None,
    prior: float | Fraction = 0,
    fixed: object = (),
    client: Client | None = None,
    **options: Unpack[LearningOptions],
) -> Fit:
    """Maximum-likelihood CPDs, by counting or EM. A Dask `client` shares the work of EM."""
    settings, prior = EMSettings.checked(smoothing, options), not_negative(prior, "prior")
    held = spellings(fixed, "fixed")
    _check(structure, options, bool(prior or held))
    parents = read_arrows(structure) if isinstance(structure, str) else {}
    with_arrows(list(map(Variable, parents)), parents)  # finds a cycle before the rows are read
    run = None
    if isinstance(structure, Network) and (timeline := structure.families.timeline):
        if run := unrolled_runs(structure, table, options, by):
            structure, table, options = run.network, run.table, {}
        else:
            titles = table_or_header(table, structure.names, options.get("sheet")).names
            structure = unrolled(structure, timeline.last_of(map(str.strip, titles), 0))
    if by is not None and not run:
        raise ModelError("by tells runs apart, so it needs a model in time and a row for each step")
    names = Names(list(parents)) if isinstance(structure, str) else structure.names
    data = open_dataset(table, names, options, options.get("weights"), client)
    notices = list(data.table.notices)
    if isinstance(structure, str):
        columns = columns_of(data, names, options)
        structure = skeleton(columns, parents)
        notices += columns.notices
    members = members_named(structure, held)
    result = fitted_to(structure, data, settings, prior, members, not parents)
    if run:
        result, notices = result._replace(rows=run.steps, header=run.header), run.notices
    return result._replace(notices=notices + result.notices)


def fitted_to(
    model: Network,
    data: Dataset,
    settings: EMSettings,
    prior: Fraction = Fraction(0),
    fixed: Collection[int] = (),
    has_numbers: bool = False,
    says_empty_rows: bool = True,
) -> Fit:
    """Fit a model to rows that are already open.

    Everything that the rows show is counted first, and EM runs only if some table is then still
    unsure. `has_numbers` is false for a skeleton, which has no numbers of its own to start from.
    """
    notices = list(data.missing.notices(model.variables, data.columns))
    apart = model.derived(implicit).union(v for v, x in enumerate(model.cpds) if x.formula is x)
    free = sorted(apart.difference(fixed))
    regressed = [v for v in free if model.cpds[v].formula and not model.cpds[v].meaning]
    if regressed and prior:
        raise ModelError(
            f"prior cannot weigh the formula of {model.quoted(regressed[0])}: leave it out"
        )
    roots = [v for v in apart if not model.sizes[v] or v in model.derived(implicit)]
    gapless = sorted({*regressed, *roots})
    whole = with_formulas_fitted(model, regressed, gapless, data, notices) if gapless else model
    model = _with_stand_ins(whole, apart, roots)
    fixed = {*fixed, *apart}.difference(v for v in roots if model.sizes[v])
    network = cut(_holding(model, fixed))
    densities = DensityEstimates(model, network, fixed, float(prior))
    layout, ties = network.derived(ParameterLayout), TiedParameters(network)
    shared = SharedRows(network, fixed, ties.places)
    hints = _hints(model, layout) if has_numbers else {}
    pseudo = {
        v: Fraction(prior) * model.numeric.cpds[v].numbers.exact for v in layout.places if prior
    }
    statistics = data.count(network)
    ties.check(statistics.seen)
    if not statistics.weight:
        raise ModelError("the table has no rows to learn from")
    if unsure := [model.quoted(v) for v in gapless if statistics.unsure[v]]:
        raise ModelError(f"some rows lack {listed(unsure)} but show what depends on it, {NO_GAPS}")
    seen = shared.pooled(statistics.seen)
    tables = _counted(layout, seen, ties, Fraction(settings.smoothing), pseudo)
    network, taken = densities.fitted(with_numbers(network, tables), statistics.seen_moments), 0
    learned = sorted({*layout.places, *densities.variables} - apart)
    if absent := [model.quoted(v) for v in learned if v not in data.columns]:
        notices.append(f"there is no column for {listed(absent)}: taken as never observed")
    if statistics.unsure[learned].any():
        network, taken, converged = expectation_maximisation(
            network, data, statistics, pseudo, hints, ties, shared, densities, settings
        )
        if not converged:
            notices.append(f"EM was still improving at iteration {taken}: allow more iterations")
    kept = "the model's own density" if has_numbers else "the density of all its values"
    empty = _without_data(network, learned, seen, ties, shared) if says_empty_rows else ()
    lacking = [*empty, *densities.notices(network, kept)]
    if len(lacking) > _MOST_NOTICES:
        lacking[_MOST_NOTICES - 1 :] = [
            f"{len(lacking) - _MOST_NOTICES + 1:,} more variables lack data for some rows"
        ]
    network = _result(whole, network, learned, regressed)
    return Fit(network, statistics.rows, data.header, taken, notices + lacking)


def _with_stand_ins(model: Network, apart: set[int], roots: Collection[int]) -> Network:
    """The model in which to count, once formulas are fitted.

    A formula stands as its table. The `roots` have none, so only their own columns are used.
    """
    cpds = {v: any_root(model.variables[v]) for v in roots}
    for v in apart.difference(roots):
        table = model.numeric.cpds[v].full_table(model.numeric, v)
        cpds[v] = TabularCPD(model.parent_names(v), table)
    return model.replacing(cpds) if cpds else model


def _holding(model: Network, fixed: Collection[int]) -> Network:
    """The model with nothing to fit in the fixed tables, and with values for densities' params."""
    if not (fixed or model.continuous):
        return model
    params = [cpd.params() for cpd in model.cpds]
    held = set().union(*(params[v] for v in fixed))
    for v, own in enumerate(params):
        if v not in fixed and own & held:
            raise ModelError(
                f"{model.quoted(v)} shares the param {min(own & held)} with a fixed "
                "table: fix both or neither, or put a number in its place (with_params)"
            )
    values = {}
    for name in sorted(held.union(*(params[v] for v in model.continuous))):
        if (value := model.params[name]) is None:
            raise ModelError(f"fit needs a value for the param {name}: write param {name} = 0.1")
        values[name] = value
    network = model.with_params(values) if values else model
    cpds = {v: copy(network.cpds[v]) for v in fixed}
    for cpd in cpds.values():
        cpd.has_chosen_numbers = False
    return network.replacing(cpds)


def _result(
    model: Network, fit: Network, learned: Collection[int], regressed: Collection[int]
) -> Network:
    """The model with what was learned. Only formulas, fixed tables and utilities keep params."""
    densities = {v: fit.cpds[v].densities for v in learned if fit.cpds[v].densities}
    tables = {v: fit.cpds[v] for v in learned if v not in densities}
    fit = rewritten(with_densities(model, densities).replacing(tables), [*learned, *regressed])
    trees = [utility.amount for utility in model.utilities if utility.amount]
    trees += [tree for each in fit.families.written for tree in trees_in(each.statement)]
    used = words_in(index_nodes(*trees)).union(*(cpd.params() for cpd in fit.cpds if model.params))
    params = Params({name: value for name, value in model.params.items() if name in used})
    params.fixed = {name: value for name, value in model.params.fixed.items() if name in used}
    return unrolled(fit.changed(params=params), 0)


def _counted(
    layout: ParameterLayout,
    seen: Floats,
    ties: TiedParameters,
    smoothing: Fraction,
    prior: Mapping[int, Objects],
) -> dict[int, Numbers]:
    """The relative frequencies, pooled where rows share a param."""
    tables: dict[int, Numbers] = {
        v: RelativeFrequencies(layout.table(seen, v), prior.get(v, 0) + smoothing)
        for v in layout.places
    }
    if ties.variables:
        entries, counts = np.empty(layout.size, object), exact_counts(seen)
        for v in ties.variables:
            layout.table(entries, v)[:] = tables[v].exact
            layout.table(counts, v)[:] += prior.get(v, 0)
        entries[ties.places] = ties.pooled(counts, smoothing)
        tables |= {v: Exact(layout.table(entries, v)) for v in ties.variables}
    return tables


def _check(structure: object, options: LearningOptions, needs_model: bool) -> None:
    """Refuse the options that make no sense for this kind of structure."""
    if not isinstance(structure, Network | str):
        raise ModelError(
            'a structure is a knowledge base, a model file, or arrows such as "A -> B <- C", '
            f"not {structure!r:.40}"
        )
    for name in "states", "bins", "densities":
        if isinstance(structure, Network) and options.get(name):
            raise ModelError(f"a model has its own states: give {name} only with arrows")
    if isinstance(structure, str) and needs_model:
        raise ModelError(
            "prior and fixed use a model's own numbers, and arrows have none: "
            "give a model, or use smoothing"
        )


def _hints(network: Network, layout: ParameterLayout) -> dict[int, Floats]:
    """A model's own numbers, which say what its hidden states are meant to be."""
    network = network if None in network.params.values() else network.numeric
    own = {v: network.cpds[v].numbers for v in layout.places}
    return {v: n.floats.reshape(layout.shapes[v]) for v, n in own.items() if not n.symbolic}


def _without_data(
    network: Network, learned: Iterable[int], seen: Floats, ties: TiedParameters, shared: SharedRows
) -> Iterator[str]:
    """A notice for each table with rows on which no case bears, and which have stayed uniform."""
    layout, seen = network.derived(ParameterLayout), seen.copy()
    seen[ties.places] = seen[ties.places].any()  # a tied row learns from the others
    seen[~shared.is_first] = 1  # The first of pooled rows speaks for all.
    for v in filter(layout.shapes.__contains__, learned):
        empty = ~layout.table(seen, v).any(axis=1)
        if network.sizes[v] == 1 or not empty.any():
            continue
        flat = np.ptp(network.cpds[v].numbers.floats, axis=1) < 1e-12
        if len(rows := np.flatnonzero(empty & flat)):
            name = network.quoted(v)
            labels = (network.cpds[v].row_label(network, v, r) for r in rows[:_MOST_ROWS].tolist())
            shown = " or ".join(f"({label})" for label in labels)
            shown += f" or {len(rows) - _MOST_ROWS:,} more cases" * (len(rows) > _MOST_ROWS)
            given = f" given {shown}" if network.parents[v] else ""
            yield f"no row tells of {name}{given}, so it is uniform there"
