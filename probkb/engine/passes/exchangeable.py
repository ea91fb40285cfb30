"""Counting elimination: the exchangeable inputs of a long count that is told are summed at once.

Inputs that have the same prior and that nothing else bears on add up to a binomial. One of each
kind stays in the count, and its posterior is that of them all.
"""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from itertools import chain

import numpy as np

from probkb.engine.encoding.counters import lay_out_wide_gates, weigh_count
from probkb.engine.encoding.evidence import Entered
from probkb.engine.encoding.factor_graph import FactorGraph, ints
from probkb.engine.encoding.network_factors import factors_of
from probkb.engine.limits import Limits
from probkb.engine.planning.plan import Goal
from probkb.engine.running.program import weigh
from probkb.engine.weights import Marginals, Weights
from probkb.errors import TooLarge
from probkb.logic.formula import Atom, atoms, bits
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Logarithms
from probkb.tuning import TAKEN

_OPERATIONS = 1e9  # past this, the whole graph's other ways may do better
_MOST_KEPT = 256  # inputs: their count is kept in full, where a gate may need only its parity


class Counted:
    """The evidence's factor graph without those inputs. Its weights lack exp(`scale`)."""

    def __init__(
        self,
        entered: Entered,
        graph: FactorGraph,
        like: dict[int, int],
        scale: float,
        limits: Limits,
    ) -> None:
        self._network, self._graph, self._defined = entered.network, graph, entered.defined
        self._like, self._scale = like, scale  # each input left out, with the one that stays
        self._limits = limits.at_most(_OPERATIONS)

    @cached_property
    def is_flat(self) -> bool:
        """Whether only what is told links the variables."""
        return sum(map(bool, self._network.parents)) == len(self._defined)

    def total(self) -> Weights | None:
        return self._weights([])

    @cached_property
    def marginals(self) -> Marginals | None:
        """Of every variable. None if the evidence is impossible, or the work too much."""
        sizes, like = self._network.sizes, self._like
        known = self._graph.observed | self._defined
        asked = [v for v in range(len(sizes)) if v not in known and v not in like]
        weights = self._weights(asked)
        if weights is None or not weights.cells[0]:
            return None
        first = dict(zip(asked, np.cumsum([1, *(sizes[v] for v in asked)]).tolist()))
        places: list[int] = []  # in the weights: 0 is the total, and -1 is nothing
        for v, size in enumerate(sizes):
            if v in known:
                places += [-(state != known[v]) for state in range(size)]
            else:
                places += range(start := first[like.get(v, v)], start + size)
        starts, cells = ints(np.cumsum([0, *sizes])), np.append(weights.cells, 0)[places]
        cells /= np.add.reduceat(cells, starts[:-1]).repeat(sizes)
        logs = np.append(weights.logs, -np.inf)[places] + self._scale
        scale = weights.comparable().scales + self._scale
        return Marginals(
            range(len(sizes)),
            starts,
            cells,
            logs if weights.needed_logs else None,
            weights.cells[0],
            scale,
        )

    def _weights(self, marginals: list[int]) -> Weights | None:
        graph = self._graph.copy()
        graph.marginals = marginals
        with suppress(TooLarge):
            weights = weigh(graph, self._limits, Goal(once=True))
            TAKEN["exchangeable"] += 1
            return weights
        return None


def counted(entered: Entered, limits: Limits) -> Counted | None:
    """None unless a long count is told, and few of its inputs have to stay."""
    if not (found := entered.long_count()):
        return None
    (count, graph), network, defined = found, entered.network, entered.defined.keys()
    lay_out_wide_gates(graph)
    priors, mentioned, kept = network.derived(_priors), set(chain(*graph.scopes)), list[Atom]()
    kinds: dict[tuple[tuple[float, float], int], list[int]] = defaultdict(list)
    for atom in atoms(count):
        v = atom.variable
        if v in priors and v not in mentioned and all(c in defined for c in network.children[v]):
            (kind := kinds[priors[v], atom.states]).append(v)
            if len(kind) > 1:
                continue
        kept.append(atom)
    like = {v: kind[0] for kind in kinds.values() for v in kind[1:]}
    if len(kept) > _MOST_KEPT or not (like or defined):
        return None
    logs = np.where(bits(count.accept, len(count.inputs) + 1), 0, -np.inf)
    for (prior, states), kind in kinds.items():
        if len(kind) > 1:
            logs = _with_binomial(logs, len(kind) - 1, *prior[:: 1 if states == 1 else -1])
    weigh_count(graph, kept, Logarithms(logs - logs.max()))
    return Counted(entered, graph, like, float(logs.max()), limits)


def _priors(network: Network) -> dict[int, tuple[float, float]]:
    """The logarithms for each variable of two possible states that has no parents."""
    base = network.derived(factors_of)
    roots = {v for v, size in enumerate(network.sizes) if size == 2 and not network.parents[v]}
    return {
        scope[0]: (numbers.logs.flat[0], numbers.logs.flat[1])
        for scope, numbers in zip(base.scopes, base.numbers)
        if len(scope) == 1 and scope[0] in roots and numbers.floats.all()
    }


def _with_binomial(logs: Floats, n: int, holds: float, fails: float) -> Floats:
    """From the log weight of each count, that of each count of the inputs other than these n."""
    k = np.arange(n + 1)
    binomial = np.cumsum([0, *np.log((n - k[:-1]) / k[1:])]) + k * holds + (n - k) * fails
    terms = np.lib.stride_tricks.sliding_window_view(logs, n + 1) + binomial
    with np.errstate(under="ignore"):
        summed: Floats = np.logaddexp.reduce(terms, axis=1)
    return summed
