"""Fitting rows with formulas: each becomes a regression on the cases that show its variable.

If a row's predictor has params, those are fitted, and stay params. Otherwise each of its addends
gets a new coefficient.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from probkb.data.coding.cases import RowError
from probkb.data.datasets.rows import Dataset, Rows
from probkb.data.parameters.regression import Sample, likeliest
from probkb.errors import ModelError
from probkb.logic.tree import ONE, REST, ZERO, Call, Expr, If, Name, Number, Param, Row
from probkb.logic.words import listed, numeral
from probkb.model.continuous.discretised import Discretised
from probkb.model.continuous.values import piece_of
from probkb.model.cpds.formula import FormulaCPD
from probkb.model.formulas.arrays import Cases
from probkb.model.formulas.linear import linear, params_of, rational, weighted_sum
from probkb.model.formulas.terms import addends, factored, has_no_variable
from probkb.model.lowering.skeleton import skeleton
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats
from probkb.model.variables.graph import components
from probkb.model.variables.names import Params

_LINKS = {"Normal": "", "Binomial": "logistic", "Poisson": "exp"}
NO_GAPS = (
    "and EM cannot fill a gap in a formula: fill such cells, drop such rows, or in the place of "
    "the formula write a row for each case"
)


class _Regression(NamedTuple):
    """One row, taken apart. An unknown is a `Param`, or else a place in a written row."""

    family: str
    link: str
    position: int  # of the predictor, among the row's arguments
    regressors: dict[Any, Expr]  # by unknown
    offset: Expr
    starts: dict[Any, Fraction | None]
    noise: Any  # the unknown that is a Normal's deviation, or None

    @property
    def unknowns(self) -> list[Any]:
        return [*self.regressors, *filter(None, [self.noise])]


def _regression(row: Expr, key: object, params: Params) -> _Regression | None:
    """None unless the row is a Normal, a count or a probability that is linear in its unknowns."""
    is_event = isinstance(row, Row) and row.args[1:] == (REST,)
    family = "Binomial" if is_event else row.word if isinstance(row, Call) else ""
    if family not in _LINKS:
        return None
    position = int(family == "Binomial" and not is_event)
    others = list(row.args)
    predictor = others.pop(position)
    is_linked = isinstance(predictor, Call) and predictor.word == _LINKS[family]
    link = _LINKS[family] if is_linked else ""
    predictor = predictor.args[0] if link else predictor
    noise = others[0] if family == "Normal" else None
    is_varying = noise is not None and not has_no_variable(noise)
    if not isinstance(noise, Param) and (is_varying or params_of(*others)):
        return None
    if own := params_of(predictor):

        def named(part: Expr) -> Expr:
            return Name(f"\0{part}") if isinstance(part, Param) else part.map(named)

        if (form := linear(named(predictor), {f"\0{x}" for x in own})) is None:
            return None
        regressors: dict[Any, Expr] = {x: form[f"\0{x}"] for x in own}
        starts, offset = {x: params[x.name] for x in own}, form[None]
    else:
        parts = {rest: times for times, rest in map(factored, addends(predictor))}
        # In a probability, as in `1 - exp(-0.1*Age)`, a 1 is no coefficient.
        is_fixed = family == "Binomial" and not link and ONE in parts.values()
        # One coefficient for a whole choice would keep the ratio of its branches.
        is_choice = any(isinstance(rest, If) for rest in parts)
        if is_fixed or is_choice or not (link or noise or len(parts) == len(addends(predictor))):
            return None
        if link or noise:
            parts = {ONE: ZERO} | parts
        key = key, *parts.values()  # Members of a family are pooled if their numbers are alike.
        regressors = {(key, i): rest for i, rest in enumerate(parts)}
        starts, offset = dict(zip(regressors, map(rational, parts.values()))), ZERO
    deviation = noise if isinstance(noise, Param | None) else (key, noise)
    return _Regression(family, link, position, regressors, offset, starts, deviation)


def with_formulas_fitted(
    model: Network,
    variables: Collection[int],
    gapless: Collection[int],
    data: Dataset,
    notices: list[str],
) -> Network:
    """The model with the rows of these variables fitted, and new values for their params.

    A row that shows one of the `gapless` variables must show its parents too. Leaving such a row
    out would bias the fit wherever the gap depends on what the row does show.
    """
    regressions, kept = dict[tuple[int, int], _Regression](), dict[int, None]()
    used = set[str]().union(*(x.params() for v, x in enumerate(model.cpds) if v not in variables))
    for v in variables:
        cpd = model.cpds[v].formula
        for i, (condition, row) in enumerate(zip(cpd.conditions, cpd.rows)):
            key = condition.place[:4] if condition.place and condition.place.text else (v, i)
            own = _regression(row, key, model.params)
            if (names := {x.name for x in params_of(row)}) and (not own or names & used):
                raise ModelError(
                    f"fit cannot learn the param {listed(sorted(names))} in {model.quoted(v)}: in "
                    "a formula, it learns those that only multiply or are added, in a Normal, a "
                    "Poisson, a Binomial or a probability, and that nothing else uses. Name it in "
                    "fixed, or first put numbers in their place (with_params)",
                    condition.place,
                )
            if own:
                regressions[v, i] = own
            elif not has_no_variable(row):
                kept[v] = None
    if kept:
        notices.append(
            f"a formula that is no regression stays as it is, in {listed(map(model.quoted, kept))}"
            ": to fit a sum or a choice, write params for its numbers"
        )
    parts = data.gathered(partial(_columns, model, regressions, set(gapless)), add)
    found: dict[Any, Fraction] = {}
    for group in components(regressions, lambda key: regressions[key].unknowns):
        columns = (np.hstack([own[key] for own in parts]) for key in group)
        if (numbers := _fitted([regressions[key] for key in group], list(columns))) is None:
            unsettled = listed(dict.fromkeys(model.quoted(v) for v, _ in group))
            raise ModelError(
                f"the table does not settle the formula of {unsettled}: the rows that show all "
                "its variables are too few or too much alike, or the formula parts them perfectly. "
                "Give more rows, use fewer terms, or name it in fixed"
            )
        found |= numbers
    return _with_numbers(model, regressions, found)


def _columns(
    model: Network,
    regressions: Mapping[tuple[int, int], _Regression],
    gapless: Collection[int],
    rows: Rows,
) -> list[dict[tuple[int, int], Floats]]:
    """For each regression, its regressors, offsets, outcomes, trials and weights in these rows."""
    table, network = rows.cases(model.variables), model.derived(skeleton)
    states, values = dict(enumerate(table.codes_of_all(network.variables))), table.readings
    found = dict[tuple[int, int], Floats]()

    def cases_of(v: int, at: Any) -> Cases:
        return Cases(network, table.size, states, values, rough=True).of_parents(v).at(at)

    for v in network.order:
        variable, cpd = network.variables[v], network.cpds[v]
        shown = np.all([rows.weights > 0, *(states[u] >= 0 for u in network.parents[v])], axis=0)
        if cpd.meaning and v not in rows.data.columns and len(at := np.flatnonzero(shown)):
            if isinstance(variable, Discretised):
                values[v] = np.full(table.size, np.nan)
                values[v][at] = cases_of(v, at).value(cpd.meaning)
            else:
                states[v][at] = cpd.rows_in(network, v, np.array(list(states.values()))[:, at])
        if v in values and isinstance(variable, Discretised):
            states[v] = np.where(
                np.isnan(values[v]), -1, piece_of(variable, np.nan_to_num(values[v]))
            )
        own = {i: regressions[v, i] for i in range(len(cpd.conditions)) if (v, i) in regressions}
        if v in gapless and (gaps := ~shown & (states[v] >= 0) & (rows.weights > 0)).any():
            first = int(gaps.argmax())
            lacking = listed(network.quoted(u) for u in network.parents[v] if states[u][first] < 0)
            message = f"it shows {network.quoted(v)} but not {lacking}, {NO_GAPS}"
            raise RowError(first, ModelError(message))
        if not own:
            continue
        at = np.flatnonzero(shown & (states[v] >= 0))
        found |= {(v, i): np.zeros((len(x.regressors) + 4, 0)) for i, x in own.items()}
        for i, some, cases in cpd.formula.by_row(cases_of(v, at)) if len(at) else ():
            if i in own:
                row, here = cpd.formula.rows[i], at[some]
                outcomes = values[v][here] if v in values else variable.floats[states[v][here]]
                trials = cases.value(row.args[0]) if own[i].position else 1.0
                most = trials if own[i].family == "Binomial" else np.inf
                odd = (outcomes % 1 != 0) | (outcomes < 0) | (outcomes > most)
                if own[i].family != "Normal" and odd.any():
                    seen = f"{network.quoted(v)} is {outcomes[odd][0]:g}"
                    error = ModelError(f"{seen}, which {row} cannot give: correct it")
                    raise RowError(here[odd][0], error)
                terms = map(cases.value, (*own[i].regressors.values(), own[i].offset))
                found[v, i] = np.array(
                    np.broadcast_arrays(*terms, outcomes, trials, rows.weights[here])
                )
    return [found]


def _fitted(group: Sequence[_Regression], columns: Sequence[Floats]) -> dict[Any, Fraction] | None:
    """The unknowns of regressions that share some. Under a link, any start is valid, so it is 0."""
    starts = {
        x: 0 if own.link or own.noise else own.starts[x] or 0.5
        for own in group
        for x in own.regressors
    }
    position, samples = {x: i for i, x in enumerate(starts)}, []
    for own, table in zip(group, columns):
        design = np.zeros((table.shape[1], len(starts)))
        design[:, [position[x] for x in own.regressors]] = table[:-4].T
        samples.append(Sample(own.family, own.link, own.noise, design, *table[-4:]))
    if not (found := likeliest(samples, np.array(list(starts.values()), float))):
        return None
    return {x: numeral(f"{value:.15g}") for x, value in [*zip(starts, found[0]), *found[1].items()]}


def _with_numbers(
    model: Network,
    regressions: Mapping[tuple[int, int], _Regression],
    found: Mapping[Any, Fraction],
) -> Network:
    rows = defaultdict[int, dict[int, Expr]](dict)
    for (v, i), own in regressions.items():
        row = model.cpds[v].formula.rows[i]
        args = list(row.args)
        if not params_of(args[own.position]):
            predictor = weighted_sum({term: found[x] for x, term in own.regressors.items()})
            args[own.position] = Call((predictor,), own.link) if own.link else predictor
        if own.noise and not isinstance(own.noise, Param):
            args[1] = Number(found[own.noise])
        rows[v][i] = replace(row, args=tuple(args))
    cpds = {}
    for v, own_rows in rows.items():
        cpd = model.cpds[v].formula
        cpds[v] = FormulaCPD(cpd.conditions, tuple(own_rows.get(*x) for x in enumerate(cpd.rows)))
    params = Params(model.params)
    params.update({x.name: value for x, value in found.items() if isinstance(x, Param)})
    return model.replacing(cpds).changed(params=params)
