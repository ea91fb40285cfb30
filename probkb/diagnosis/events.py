"""The basic events that bear on a sentence, and their posteriors in logarithms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from probkb.deferred import mpmath
from probkb.engine import Inference
from probkb.logic.formula import Formula, sizes
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats
from probkb.queries.independence import EvidenceGraph
from probkb.queries.query import Query
from probkb.queries.results import Value

T = TypeVar("T")


class Relevance:
    """What is d-connected to a formula, given the evidence.

    `events` are the basic variables among that: discrete, parentless and left to chance.
    """

    def __init__(self, inference: Inference, formula: Formula) -> None:
        network = inference.network
        self.graph = EvidenceGraph(network, [each.fact for each in inference.all_evidence()])
        self.reached = {v for v, _ in self.graph.open_paths(sizes(formula))}
        hidden = sorted(self.reached - self.graph.observed)
        self.events = [v for v in hidden if _is_basic(network, v)]


def _is_basic(network: Network, v: int) -> bool:
    cpd, is_discrete = network.cpds[v], network.variables[v].points is None
    is_chance = cpd.has_chosen_numbers and not cpd.is_forced and network.sizes[v] > 1
    return is_chance and is_discrete and not network.parents[v]


def at_values(query: Query, exact: bool = False) -> Query:
    """The query with each param at its value. Ranking needs that, as expressions have no order."""
    return replace(query, beliefs=query.beliefs.at_values(), exact=exact)


def highest_first(values: Mapping[T, Value]) -> list[T]:
    """The keys. Floats that differ only by rounding keep their order."""

    def rounded(x: Value) -> Value:
        return mpmath.mpf(x, dps=10) if isinstance(x, float | mpmath.mpf) else x

    return sorted(values, key=lambda key: rounded(values[key]), reverse=True)


def log_posteriors(inference: Inference, variables: Sequence[int]) -> list[Floats]:
    """For each variable, the logarithm of each state's probability, from one pass."""
    if not variables:
        return []
    found = inference.marginals(variables)
    if found.logs is not None:
        return [row - np.logaddexp.reduce(row) for row in np.split(found.logs, found.starts[1:-1])]
    with np.errstate(divide="ignore"):
        return np.split(np.log(found.probabilities), found.starts[1:-1])
