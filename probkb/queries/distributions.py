"""The joint distribution of a few variables, and every variable's posterior at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from probkb.deferred import mpmath
from probkb.display.numbers import plain
from probkb.engine import ONLY_ASKED, Inference, Needs
from probkb.errors import ModelError, NoExactMethod, ProbKBError
from probkb.logic.tree import Name
from probkb.model.continuous.discretised import pieces
from probkb.model.numeric.exact import to_exact, to_sympy
from probkb.model.numeric.numbers import mapped
from probkb.queries.query import Query
from probkb.queries.results import Distribution, Normaliser, Posteriors, SeparatePosteriors, Value
from probkb.queries.spread import has_density, of_density, of_normal


def distribution(query: Query) -> Distribution:
    """The joint table of the query's variables."""
    beliefs, variables = query.after, query.variables
    known = beliefs.readings(query.given) if len(variables) == 1 and not query.exact else None
    if known and variables[0] not in known[1]:
        return _of_one_normal(query)
    inference = query.prepare(needs=Needs(variables, variables))
    if not (axes := chosen(inference, variables)):
        raise ModelError("name at least one variable; for all of them, ask for posteriors")
    weights = inference.joint(axes)
    total, listed = weights.cells.sum(), [inference.network.variables[v] for v in axes]
    cells = shown(inference, weights.cells / total).tolist()
    logs = weights.logs if weights.needed_logs else None
    is_density = len(axes) == 1 and has_density(listed[0])
    density = partial(of_density, inference, axes[0]) if is_density else None
    header = Normaliser(partial(_header, inference, query, total, weights.scales))
    return Distribution(listed, cells, header, logs, density)


def _of_one_normal(query: Query) -> Distribution:
    """Among Normals alone nothing cuts the variable, so all that it has to show is its spread."""

    def header() -> tuple[Value, str]:
        weights = (inference := query.prepare(needs=ONLY_ASKED)).joint()
        return _header(inference, query, weights.cells.sum(), weights.scales)

    variable = query.network.variables[query.variables[0]]
    spread = partial(of_normal, query.after, variable.name, query.given)
    return Distribution([pieces(variable, (), (), ())], [1.0], Normaliser(header), None, spread)


def posteriors(query: Query) -> Posteriors:
    """Every variable's distribution, from one backward pass."""
    network = query.after.network
    try:
        inference = query.prepare(needs=Needs(None, network.continuous))
        if inference.is_lowered and inference.undecided:
            return _one_by_one(query)
        # The helpers of a lowered network are not shown.
        found = inference.marginals(list(range(len(network))) if inference.is_lowered else None)
    except NoExactMethod:
        return _one_by_one(query)
    if query.exact:
        found = found._replace(probabilities=shown(inference, found.probabilities))
    header = Normaliser(partial(_header, inference, query, found.total, found.scale))
    return Posteriors(inference, found, header)


def _one_by_one(query: Query) -> Posteriors:
    """Each posterior by itself, as beside tied Normals, or beside a cycle that is too wide."""
    (inference := query.prepare(needs=ONLY_ASKED)).joint()  # It raises if the evidence is to blame.
    found: dict[int, Distribution | ProbKBError] = {}
    network = query.after.network
    for v in (v for v in network.order if v not in found):
        try:
            if (members := network.cycles.get(v, ())) and v == members[0]:
                # If they are too much together, then one at a time they would take too long.
                query.prepare(needs=Needs(members)).marginals(members)
            found[v] = distribution(replace(query, lists=[[Name(network.variables[v].name)]]))
        except (NoExactMethod, ModelError) as error:
            found |= dict.fromkeys(network.descendants(members), error) | {v: error}
    found = dict(sorted(found.items()))
    return SeparatePosteriors(query.network, found, query.condition_text(bool(inference.evidence)))


def chosen(inference: Inference, variables: Sequence[int]) -> Sequence[int]:
    """The variables that a call names, if each is named once and waits on no decision."""
    if len(set(variables)) < len(variables):
        twice = next(v for v in variables if variables.count(v) > 1)
        raise ModelError(f"{inference.network.quoted(twice)} is named twice")
    inference.require_decided(variables)
    return variables


def shown(inference: Inference, cells: Any) -> Any:
    """An array of the engine's numbers as users get them: floats, or sympy."""
    in_sympy = partial(to_sympy, params=inference.network.params)
    return mapped(in_sympy, cells) if inference.exact else cells


def _header(inference: Inference, query: Query, total: Any, log_scale: float) -> tuple[Value, str]:
    """The normalising constant, and the condition in words."""
    scale, params = inference.total_scale(), inference.network.params
    if inference.exact:
        alpha = to_sympy(1 / (total * to_exact(scale, params)), params)
    else:
        alpha = 1 / (mpmath.mpf(total) * mpmath.exp(log_scale) * mpmath.mpmathify(scale))
        alpha = plain(alpha)
    return alpha, query.condition_text(bool(inference.evidence))
