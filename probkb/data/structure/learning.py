"""Structure learning: a network's variables, arrows and numbers, all from a raw table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from operator import add
from typing import TYPE_CHECKING, Unpack

import numpy as np

from probkb.data.coding.cases import Codes
from probkb.data.datasets.features import is_numeric, unusable
from probkb.data.datasets.prepared import columns_of, one_of, open_dataset
from probkb.data.datasets.rows import Dataset, Rows
from probkb.data.parameters.arrows import read_arrows
from probkb.data.parameters.em import EMSettings, LearningOptions
from probkb.data.parameters.fitting import Fit, fitted_to
from probkb.data.parameters.skeleton import skeleton, with_arrows
from probkb.data.structure.parent_sets import ParentLimits
from probkb.data.structure.scores import SCORES, Sample
from probkb.data.structure.search import SEARCHES, best_graph
from probkb.data.surveying.states import DEFAULT_BINS
from probkb.errors import ModelError, TooLarge, whole_number
from probkb.formats.tabular.columns import spelling, spellings
from probkb.formats.tabular.files import table_or_header
from probkb.formats.tabular.header import positions
from probkb.formats.tabular.tables import is_dask
from probkb.logic.words import listed, quote
from probkb.model.histories import members
from probkb.model.numeric.numbers import Floats
from probkb.model.variables.graph import reachable
from probkb.model.variables.names import Names
from probkb.model.variables.variable import Variable
from probkb.table_options import TableOptions

if TYPE_CHECKING:
    from distributed import Client

NOT_CAUSES = "the arrows show dependence, not causes: they do not say what an intervention would do"
_MOST_COLUMNS, _MAX_PARENTS, _MANY_STATES = 2000, 6, 100
_BYTES_A_CELL = 128  # of the largest table, which leaves room for all the others


def learned(
    table: object,
    *,
    target: object = None,
    require: object = (),
    forbid: object = (),
    max_parents: int | None = None,
    score: str = "bic",
    search: str = "orderings",
    smoothing: float | Fraction = 1,
    client: Client | None = None,
    **options: Unpack[LearningOptions],
) -> Fit:
    """The graph with the best score that the search finds, fitted to the same rows."""
    settings, weights = EMSettings.checked(smoothing, options), options.get("weights")
    score, search = one_of(SCORES, score, "score"), one_of(SEARCHES, search, "search")
    if max_parents is not None:
        max_parents = whole_number(max_parents, "max_parents", int(target is not None))
    targets = [] if target is None else [spelling(target)]
    opened = table_or_header(table, Names(targets), options.get("sheet"))
    titles = [title.strip() for title in opened.names]
    ignored = spellings(options.get("ignore", ()), "ignore")

    def title(name: object) -> str:
        return titles[positions(titles, spelling(name))[0]]

    def by_title(given: object) -> object:
        return {title(k): own for k, own in given.items()} if isinstance(given, Mapping) else given

    targets = list(map(title, targets))
    required = [(title(a), title(b)) for a, b in _arcs(require, "require")]
    forbidden = [(title(a), title(b)) for a, b in _arcs(forbid, "forbid")]
    chosen = {key: by_title(options.get(key)) for key in ("states", "bins", "densities")}
    described = {name for own in chosen.values() if isinstance(own, Mapping) for name in own}
    needed = {*targets, *(name for arc in required for name in arc)}
    aside = set(map(title, ignored + [weights] * isinstance(weights, str | int)))
    if clash := sorted(aside & (needed | described)):
        raise ModelError(f"{quote(clash[0])} cannot be a variable, and be ignored or the weights")
    names = [name for name in dict.fromkeys(titles) if name and name not in aside]
    if len(names) > _MOST_COLUMNS:
        raise TooLarge(f"learn takes up to {_MOST_COLUMNS:,} columns, not {len(names):,}")
    with_arrows(list(map(Variable, names)), {n: [a for a, b in required if b == n] for n in names})

    def rows_of(names: list[str], ignore: list[str]) -> Dataset:
        if not names:
            raise ModelError("the table has no column to learn from: each needs rows that differ")
        rows = table if is_dask(table) else opened
        reading = TableOptions(ignore=ignore, missing=options.get("missing", ()))
        return open_dataset(rows, Names(names), reading, weights, client)

    data = rows_of(names, ignored)
    survey = data.survey(range(len(names)))
    free = {v: name for v, name in enumerate(names) if name not in described}
    reasons = {name: why for v, name in free.items() if (why := unusable(data, survey, v))}
    if targets and (why := reasons.get(targets[0])):
        raise ModelError(f"the target {quote(targets[0])} is {why}, so it cannot be learned")
    reasons = {name: why for name, why in reasons.items() if name not in needed}
    measured = [
        name
        for v, name in free.items()
        if name not in (*reasons, *targets)
        and not survey.levels[v]
        and is_numeric(survey.counts[v])
    ]
    notices = [*opened.notices, *_left_out(reasons)]
    if reasons:
        names = [name for name in names if name not in reasons]
        data = rows_of(names, [*ignored, *reasons])
    columns = columns_of(data, Names(names), chosen, measured, None if reasons else survey)
    constraints = _constraints(columns.variables, targets, required, forbidden, max_parents)
    sample, cells = _sample(data, columns.variables), settings.limits.memory / _BYTES_A_CELL
    graph, dropped = best_graph(sample, constraints, score, search, settings.seed, cells)
    parents = {name: [names[u] for u in members(own)] for name, own in zip(names, graph)}
    model = skeleton(columns, parents)
    result = fitted_to(model, data, settings, says_empty_rows=not smoothing)
    notices += columns.notices + result.notices
    notices += [
        f"{quote(each.name)} has {len(each.states):,} states, and a new row may well have another: "
        "if it is a date or a label, ignore it"
        for each in columns.variables
        if len(each.states) > _MANY_STATES and each.name not in needed | described
    ]
    if dropped:
        notices.append(
            f"the weakest arrows, {dropped:,} in all, are left out to keep answers quick"
        )
    return result._replace(notices=notices)


def _arcs(given: object, argument: str) -> list[tuple[object, object]]:
    """The (parent, child) pairs in the option `require` or `forbid`."""
    arcs: list[tuple[object, object]] = []
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    for each in given if is_list else [] if given is None else [given]:  # type: ignore[attr-defined]
        parents = read_arrows(each) if isinstance(each, str) else {}
        if any(parents.values()):
            arcs += [(a, b) for b, own in parents.items() for a in own]
        elif isinstance(each, tuple | list) and len(each) == 2:
            arcs.append((each[0], each[1]))
        else:
            raise ModelError(
                f'{argument} lists arrows, as "A -> B" or ("A", "B"), not {each!r:.40}'
            )
    return arcs


def _left_out(reasons: Mapping[str, str]) -> list[str]:
    return [
        f"left out as {why}: {listed((quote(n) for n in reasons if reasons[n] == why), 40)}. "
        "To keep a column, give it states or bins"
        for why in dict.fromkeys(reasons.values())
    ]


def _constraints(
    variables: Sequence[Variable],
    targets: Sequence[str],
    required: Sequence[tuple[str, str]],
    forbidden: Sequence[tuple[str, str]],
    max_parents: int | None,
) -> ParentLimits:
    """The parents that each variable must have and may have, as sets of bits.

    A target makes the graph a tree-augmented naive Bayes classifier: it is a parent of every
    variable that is not required to be its ancestor, and by default each may have one more parent.
    """
    at, n = {variable.name: v for v, variable in enumerate(variables)}, len(variables)
    discrete = sum(1 << v for v, variable in enumerate(variables) if variable.states)
    must, may = [0] * n, [discrete & ~(1 << v) for v in range(n)]
    for a, b in forbidden:
        if (a, b) in required:
            raise ModelError(f"{quote(a)} -> {quote(b)} is both required and forbidden")
        if a in at and b in at:
            may[at[b]] &= ~(1 << at[a])
    for a, b in required:
        must[at[b]] |= 1 << at[a]
    for target in map(at.__getitem__, targets):
        if not variables[target].states:
            raise ModelError(f"the target {quote(targets[0])} needs states or bins, not a density")
        above = reachable([target], lambda v: members(must[v]))
        for v in set(range(n)).difference(above):
            must[v] |= may[v] & 1 << target
        may[target] = 0
    for variable, own in zip(variables, must):
        if max_parents is not None and own.bit_count() > max_parents:
            raise ModelError(
                f"{quote(variable.name)} must have {own.bit_count()} parents, "
                f"but max_parents is {max_parents}"
            )
    usual = 2 if targets else _MAX_PARENTS
    return ParentLimits(must, may, usual if max_parents is None else max_parents)


def _sample(data: Dataset, variables: Sequence[Variable]) -> Sample:
    """All the rows, coded for the search.

    The search takes only states, so for it a variable with a density is cut into equal bins.
    """
    parts = data.gathered(partial(_coded, variables), add)
    codes = np.hstack([codes for codes, _, _ in parts])
    weights = np.concatenate([own for _, _, own in parts])
    for v in parts[0][1]:
        values = np.concatenate([readings[v] for _, readings, _ in parts])
        read, shares = ~np.isnan(values), np.arange(1, DEFAULT_BINS) / DEFAULT_BINS
        edges = np.quantile(values[read], shares, weights=weights[read], method="inverted_cdf")
        codes[v, read] = edges.searchsorted(values[read])
    if not (is_case := (weights > 0) & (codes.max(axis=0) >= 0)).all():
        codes, weights = codes.compress(is_case, axis=1), weights[is_case]
    if not len(weights):
        raise ModelError("the table has no rows to learn from")
    sizes = [len(variable.states) or DEFAULT_BINS for variable in variables]
    return Sample(codes, sizes, None if (weights == 1).all() else weights)


def _coded(
    variables: Sequence[Variable], rows: Rows
) -> list[tuple[Codes, dict[int, Floats], Floats]]:
    cases = rows.cases(variables)
    return [(cases.codes_of_all(variables), cases.readings, rows.weights)]
