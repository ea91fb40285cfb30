"""The same joint distribution, factored by the chain rule in another order."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np

from probkb.engine import Beliefs, Inference, Limits
from probkb.errors import ModelError, TooLarge
from probkb.logic.words import listed
from probkb.model.cpds import CPD, TabularCPD
from probkb.model.network import Network
from probkb.model.numeric.exact import Ratio, as_fraction, to_sympy
from probkb.model.numeric.numbers import Exact, Ints, Number, Objects, mapped
from probkb.model.variables.families import Families
from probkb.model.variables.names import repeated
from probkb.queries.independence import EvidenceGraph
from probkb.queries.query import Query

_ENTRY_BYTES = 2048  # a fraction of some hundred digits, in each form that it passes through


def reorder(query: Query) -> Network:
    """The same distribution as a minimal I-map for the order of the query's variables.

    Each variable's parents are the fewest of those before it that make the others irrelevant.
    """
    network, variables, limits = query.network, query.variables, query.beliefs.limits
    network.require_acyclic("the variables have no order to change")
    _require_permutation(network, variables)
    families = _new_families(network, variables, limits)
    _check_meaning(network, variables, families)
    beliefs = Beliefs(network, (), limits)
    tables: dict[int, CPD] = {}
    if families:
        inference = beliefs.prepare(exact=True, deciding=True)
        _check_work(inference, families)
        tables = {v: _conditional(inference, v, parents) for v, parents in families.items()}
    return network.changed(
        variables=(network.variables[v] for v in variables),
        cpds=(tables.get(v) or _trimmed(beliefs, v) for v in variables),
        families=Families(network.families.sets),
    )


def _require_permutation(network: Network, variables: list[int]) -> None:
    if twice := repeated(list(map(network.quoted, variables))):
        raise ModelError(f"the order names {twice} twice: name each variable once")
    if missing := sorted(set(range(len(network))) - set(variables)):
        raise ModelError(
            f"the order needs every variable: add {listed(map(network.quoted, missing))}"
        )


def _new_families(network: Network, order: Sequence[int], limits: Limits) -> dict[int, list[int]]:
    """For each variable whose table must change, the earlier ones that an open path reaches."""
    graph, turn = EvidenceGraph(network), {v: i for i, v in enumerate(order)}
    families, entries = {}, 0
    for v in order:
        if v in graph.above or not graph.observed.issuperset(network.parents[v]):
            reached = {u for u, _ in graph.open_paths([v]) if u in graph.observed}
            families[v] = sorted(reached, key=turn.__getitem__)
            entries += prod(network.sizes[u] for u in (*reached, v))
            if entries * _ENTRY_BYTES > limits.memory:
                raise TooLarge(
                    f"in this order {network.quoted(v)} has {len(reached)} parents, "
                    f"and new tables pass {int(limits.memory // _ENTRY_BYTES):,} exact numbers: "
                    "put causes before their effects, or raise the memory in kb.limits",
                    memory=min(entries * _ENTRY_BYTES, 10**300),
                )
        graph.observe(v)
    return families


def _check_meaning(network: Network, order: Sequence[int], families: dict[int, list[int]]) -> None:
    """Refuse an order that reverses an arrow at a density or a decision, which have no tables."""
    name = network.quoted
    for v, parents in families.items():
        if v in network.decisions:
            raise ModelError(f"{name(v)} is a decision: put it before all that it affects")
        for u in {v, *parents}.intersection(network.continuous):
            keep = f"{name(u)} and {name(v)} after their causes and before their effects"
            keep = "it after its causes and before its effects" if u == v else keep
            raise ModelError(
                f"{name(u)} is {network.variables[u].sort}, so the table of {name(v)} cannot be "
                f"rewritten: keep {keep}"
            )
    for decision in network.decisions:
        affected = network.descendants([decision])
        for v in order:
            if v not in affected and affected.intersection(families.get(v, ())):
                raise ModelError(
                    f"in this order {name(v)} would depend on the decision {name(decision)}: "
                    f"put it before all that {name(decision)} affects"
                )


def _check_work(inference: Inference, families: dict[int, list[int]]) -> None:
    """Plan every table before working out any, so that a refusal comes first."""
    limits, operations = inference.limits, 0.0
    for v, parents in families.items():
        work, memory = inference.cost(_axes(inference, [*parents, v]))
        if (operations := operations + work) > limits.operations:
            raise limits.refusal(operations, memory, "more than")


def _axes(inference: Inference, variables: Sequence[int]) -> list[int]:
    return [v for v in variables if inference.network.sizes[v] > 1]


def _conditional(inference: Inference, v: int, parents: list[int]) -> TabularCPD:
    network = inference.network

    def number(p: Any) -> Number:
        return to_sympy(p, network.params) if isinstance(p, Ratio) else as_fraction(p)

    joint = inference.joint(_axes(inference, [*parents, v])).cells.reshape(-1, network.sizes[v])
    totals = joint.sum(axis=1)
    possible = np.flatnonzero(mapped(bool, totals))
    rows = mapped(number, joint[possible] / totals[possible, None])
    return _table(network, parents, possible, rows, _needed(network, parents, possible, rows))


def _trimmed(beliefs: Beliefs, v: int) -> CPD:
    """A variable's own table, as it was written unless it has a parent to spare."""
    network = beliefs.network
    table, parents = network.cpds[v], network.parents[v]
    has_discrete_parents = bool(parents) and all(network.sizes[p] for p in parents)
    if not (has_discrete_parents and table.has_numbers and table.is_compact(network, v)):
        return table
    rows = table.full_table(network, v).exact
    possible = np.arange(len(rows))
    # A continuous variable can be observed at a value of probability 0, so no row is ruled out.
    if not network.continuous and network.derived(_may_have_zeros):
        with suppress(TooLarge):  # the table is right as it stands
            possible = _possible_rows(beliefs, parents)
    needed = _needed(network, parents, possible, rows[possible])
    if len(needed) == len(parents):
        return table
    return _table(network, parents, possible, rows[possible], needed)


def _may_have_zeros(network: Network) -> bool:
    return bool(network.params) or any(cpd.may_have_zeros() for cpd in network.cpds)


def _possible_rows(beliefs: Beliefs, parents: Sequence[int]) -> Ints:
    exact = bool(beliefs.network.params)
    inference = beliefs.prepare(exact=exact, deciding=True)
    return np.flatnonzero(inference.joint(_axes(inference, parents)).possible)


def _needed(network: Network, parents: Sequence[int], possible: Ints, rows: Objects) -> list[int]:
    """Drop each parent in turn if rows that differ in it alone are equal where they can occur."""
    kinds: dict[tuple[object, ...], int] = {}
    kind = np.array([kinds.setdefault(tuple(row), len(kinds)) for row in rows.tolist()])
    needed = list(parents)
    for parent in reversed(parents):
        rest = [p for p in needed if p != parent]
        positions = _positions(network, parents, possible, rest)
        one_of_each = np.empty(positions.max() + 1, int)
        one_of_each[positions] = kind
        if (one_of_each[positions] == kind).all():
            needed = rest
    return needed


def _positions(network: Network, parents: Sequence[int], rows: Ints, kept: Sequence[int]) -> Ints:
    """Where rows of a table over `parents` fall in one over just the `kept`."""
    positions, stride = np.zeros_like(rows), 1
    for parent in reversed(parents):
        rows, states = np.divmod(rows, network.sizes[parent])
        if parent in kept:
            positions += states * stride
            stride *= network.sizes[parent]
    return positions


def _table(
    network: Network, parents: Sequence[int], possible: Ints, rows: Objects, kept: Sequence[int]
) -> TabularCPD:
    """The rows as a table over the `kept` parents. A case of probability 0 gets a uniform row."""
    size = rows.shape[1]
    table = np.full((prod(network.sizes[p] for p in kept), size), Fraction(1, size))
    table[_positions(network, parents, possible, kept)] = rows
    return TabularCPD(network.names_of(kept), Exact(table))
