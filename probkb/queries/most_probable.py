"""The k most probable worlds, or assignments to some variables with the rest summed out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import exp, prod
from typing import Any

from probkb.deferred import mpmath
from probkb.display.report import Chance, Report, Result, left_out
from probkb.engine import Inference, Limits, Needs, heaviest
from probkb.errors import ModelError, TooLarge, whole_number
from probkb.model.numeric.exact import to_sympy
from probkb.queries.distributions import chosen
from probkb.queries.query import Query
from probkb.queries.results import Value, World

_BYTES_A_STATE, _BYTES_A_WORLD = 150, 600


class Ranking(Result, list[World]):
    """A list of worlds that shows itself as a table.

    Variables that are not named are summed out, so the best assignment to some need not be part of
    the best world.

    - Worlds of probability 0 are left out, so the list may be shorter than k.
    - Ties fall the same way in every run, and a larger k only adds to the end of the list.
    - Continuous variables are summed out, and cannot be named.
    - With `exact=True`, worlds are ranked at the params' values, and `p` keeps the symbols.

    One run of max-product elimination serves any k: each further world is a detour from an earlier
    one. Naming some variables can cost more than naming all, since the sums must come before the
    maxima.

    A noisy-or with more than 14 unknown causes has no short form under a maximum. Worlds are then
    tried in the order of an upper bound until none can do better. If a few thousand tries do not
    settle it, the whole table is needed, and that may be `TooLarge`.

    `most_probable` and `sample` read the intermediate tables of a run. If `kb.limits.memory` cannot
    hold them all, the run is repeated for each stretch of tables that fits. If it cannot hold the
    largest few, some variables are fixed at each of their states in turn. Answers stay exact, and
    the extra work counts against `kb.limits.operations`. Half the memory goes to the tables being
    read, so these two may refuse a budget under which `kb.P` still answers.
    """

    _condition = ""

    def reports(self, most: int | None = None) -> list[Report]:
        names = list(self[0])[:most] if self else []
        rows = [(*(world[name] for name in names), Chance(world.p)) for world in self[:most]]
        notes = left_out(len(names), len(self[0]) if self else 0, "variables")
        notes += left_out(len(rows), len(self), "worlds")
        return [Report(f"Most probable{self._condition}", [*names, "P"], rows, notes)]

    def to_json(self) -> list[dict[str, object]]:
        return [world.to_json() for world in self]


def most_probable(query: Query, k: int) -> Ranking:
    """The k most probable explanations (MPE), or marginal MAP if variables are named.

    There may be fewer than k, since a world of probability 0 is never listed.
    """
    k = whole_number(k, "k", 1)
    counts = [v for v in query.after.network.continuous if query.network.variables[v].is_count]
    needs = Needs(query.variables or None, query.variables or counts)
    inference = replace(query, beliefs=query.beliefs.at_values()).prepare(needs=needs)
    variables = _variables(inference, query)
    _check_room(inference, variables, k)
    found = [
        (weight, {v: states.get(v, 0) for v in variables})
        for weight, states in heaviest(inference, variables, min(k, 1 << 62))
    ]
    if query.exact and query.network.params:  # Worlds ranked at values are stated in symbols.
        inference = query.prepare()
        found = [(inference.weight_of(states), states) for _, states in found]
    weights = inference.joint()  # It raises if the evidence is impossible.
    total = (weights.cells if query.exact else weights.logs)[0]
    worlds = Ranking(
        World(inference.network, states, probability_of(query, weight, total))
        for weight, states in found
    )
    worlds._condition = query.condition_text()
    return worlds


def _variables(inference: Inference, query: Query) -> Sequence[int]:
    network = query.after.network
    variables = chosen(inference, query.variables)
    # A count is among these only if it has been read, or has too many values to list.
    unlisted = {v for v in network.continuous if inference.network.variables[v].points is not None}
    for v in unlisted.intersection(variables):
        name = network.quoted(v)
        raise ModelError(
            f"{name} is {network.variables[v].sort}, so it has no most probable state: "
            f"name a definition instead, such as High := {name} > 10"
        )
    if not variables:
        inference.require_decided(network.decisions)
    return variables or sorted(set(range(len(network))) - unlisted)


def _check_room(inference: Inference, variables: Sequence[int], k: int) -> None:
    worlds = min(k, prod(inference.network.sizes[v] for v in variables)) if k > 1 else 0
    if worlds * (len(variables) * _BYTES_A_STATE + _BYTES_A_WORLD) > max(
        inference.limits.memory, Limits.memory
    ):
        raise TooLarge(
            f"{worlds:,} worlds of {len(variables):,} variables do not fit in the memory limit: "
            "ask for a smaller k, name fewer variables, or raise kb.limits"
        )


def probability_of(query: Query, weight: Any, total: Any) -> Value:
    """A weight's share of the total. Unless the query is exact, both are given as logarithms.

    The share is then a float, or mpmath's where a float would underflow.
    """
    if query.exact:
        return to_sympy(weight / total, query.network.params)
    log = float(weight - total)
    return min(exp(log), 1.0) if log > -690 else mpmath.exp(log)
