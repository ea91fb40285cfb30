"""Importance sampling with weights between 0 and 1, so that no unmet world can outweigh the rest.

The evidence's ancestors fall into parts that share no factor. A part that the formula does not
depend on cancels. Any other is drawn exactly if the limits allow, and else from mini-buckets. The
remaining variables are drawn forwards.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from probkb.engine.encoding.counters import lay_out_wide_gates
from probkb.engine.encoding.factor_graph import FactorGraph, Factors, Scope
from probkb.engine.inference import Inference
from probkb.engine.limits import Limits
from probkb.engine.passes.backtracking import Backtracking, States, draw
from probkb.engine.passes.forward import blocks
from probkb.engine.passes.minibuckets import LogFactor, MiniBuckets, rows
from probkb.engine.planning.plan import Goal
from probkb.engine.running.program import program_for
from probkb.engine.weights import Weights
from probkb.errors import TooLarge
from probkb.logic.formula import Formula, atoms, holds
from probkb.model.numeric.numbers import Floats, Numbers
from probkb.model.variables.graph import components
from probkb.tuning import TUNING

_OPERATIONS_A_DRAW = 20


class WeightSums(NamedTuple):
    """The sums of the weights, and of their squares, over two groups of samples.

    The first group is where the formula holds, and the second where it fails. If `exact`, the
    samples come from the posterior itself, so each weight is 1.
    """

    weights: tuple[float, ...]
    squares: tuple[float, ...]
    exact: bool


class _Factor(NamedTuple):
    """A factor with the observed variables sliced out.

    `child` is the variable whose CPD it belongs to, or None if it is a likelihood.
    """

    scope: Scope
    numbers: Numbers
    child: int | None

    def in_logs(self) -> LogFactor:
        return LogFactor(self.scope, self.numbers.logs)


class _Part(NamedTuple):
    """The proposal for one connected component of the evidence's ancestors."""

    sample: Callable[[States, int, np.random.Generator], Floats | float]  # gives log weights
    bound: float  # on the log of its total
    memory: float
    exact: bool


def importance_sample(
    inference: Inference, formula: Formula, n: int, random: np.random.Generator
) -> WeightSums:
    """Draw n independent samples, and add up their weights.

    The expectations of the two sums are in the ratio of the odds on the formula.
    """
    limits = inference.limits
    observed, behind, forwards, needed = _factors(inference, formula)
    variables = len(forwards) + len({v for factor in behind for v in factor.scope}) + 1
    require_affordable(n, variables - 1, limits)
    lengths = list(map(len, blocks(range(n), variables)))
    if not all(factor.numbers.floats.any() for factor in behind):
        raise inference.impossible()
    parts = []
    for factors in components(behind, lambda factor: factor.scope):
        matters = any(v in needed for factor in factors for v in factor.scope)
        if not matters and all(factor.numbers.floats.all() for factor in factors):
            continue
        exact = _exact(factors, limits) if TUNING.exact_proposals else None
        part = exact or _bounded(inference, factors, limits)
        if part.bound == -np.inf:
            raise inference.impossible()
        if matters:
            Weights.from_logs(np.array([part.bound])).comparable()
            parts.append(part)
            limits = replace(limits, memory=max(limits.memory - part.memory, 1))
        elif not any(np.max(part.sample({}, length, random)) > -np.inf for length in lengths):
            return WeightSums((0, 0), (0, 0), False)  # it cancels only if it is possible
    sums = np.zeros((2, 2))
    for length in lengths:
        states = dict(observed)
        logs = sum((part.sample(states, length, random) for part in parts), np.zeros(length))
        for v, cpd in forwards.items():
            states[v] = draw(*rows(cpd, states, length), random)
        fails = 1 - np.broadcast_to(holds(formula, states), length).astype(np.int64)
        with np.errstate(under="ignore"):
            sums += [np.bincount(fails, np.exp(power * logs), 2) for power in (1, 2)]
    weights, squares = sums.tolist()
    return WeightSums(tuple(weights), tuple(squares), all(part.exact for part in parts))


def require_affordable(n: int, variables: int, limits: Limits) -> None:
    """A low limit is a reason to estimate, so only a raised one counts here."""
    work = n * (variables + 1) * _OPERATIONS_A_DRAW
    if work > max(limits.operations, Limits.operations):
        raise TooLarge(
            f"{n:,} samples of {variables:,} variables pass the limit on operations: "
            "ask for fewer, or raise kb.limits",
            operations=work,
        )


def _factors(
    inference: Inference, formula: Formula
) -> tuple[States, list[_Factor], dict[int, list[LogFactor]], set[int]]:
    """The observed states, the evidence's factors, the other CPDs, and the variables needed.

    Those CPDs are the ones between the evidence's ancestors and the formula, parents first.
    """
    graph = inference.factors()
    base, before = graph.base, len(graph.scopes)
    if graph.wide:
        lay_out_wide_gates(graph)
    observed = {v: 0 for v, size in enumerate(base.sizes + graph.sizes) if size == 1}
    observed |= graph.observed

    def sliced(scope: Scope, numbers: Numbers, is_cpd: bool) -> _Factor:
        positions = np.arange(graph.cells(scope)).reshape(list(map(graph.size, scope)))
        at = positions[tuple(observed.get(v, np.s_[:]) for v in scope)]
        child = scope[-1] if is_cpd and scope[-1] not in observed else None
        return _Factor(
            tuple(v for v in scope if v not in observed),
            numbers.take(at if at.ndim else [at]),
            child,
        )

    behind = [sliced(*factor, True) for factor in graph.unpruned_factors()]
    # A gate's output is defined where it first ends a scope, but wide gates are laid out last.
    undefined = set(range(len(base.sizes), graph.variables))
    own = list(zip(graph.scopes, graph.numbers))
    for scope, numbers in own[before:] + own[:before]:
        behind.append(sliced(scope, numbers, not undefined.isdisjoint(scope[-1:])))
        undefined.difference_update(scope[-1:])
    drawn = {v for factor in behind for v in factor.scope}
    cpds: dict[int, list[LogFactor]] = {}
    needed, stack = set(), [atom.variable for atom in atoms(formula)]
    while stack:
        if (v := stack.pop()) not in needed and v not in observed:
            needed.add(v)
            if v not in drawn:
                cpds[v] = [sliced(*factor, True).in_logs() for factor in base.owned_by(v)]
                stack += (u for factor in cpds[v] for u in factor.scope)
    parents = {v: [u for factor in cpd for u in factor.scope[:-1]] for v, cpd in cpds.items()}
    order = TopologicalSorter(parents).static_order()
    return observed, behind, {v: cpds[v] for v in order if v in cpds}, needed


def _exact(factors: Sequence[_Factor], limits: Limits) -> _Part | None:
    """A proposal that is the part's own posterior, or None if that passes the limits."""
    graph = FactorGraph(Factors())
    sizes = {v: size for f in factors for v, size in zip(f.scope, f.numbers.floats.shape)}
    renamed = {v: graph.variable(size) for v, size in sizes.items()}
    for scope, numbers, _ in factors:
        graph.multiply(tuple(renamed[v] for v in scope), numbers)
    try:
        memory = program_for(graph, limits, Goal(trace=True)).plan.bytes
    except TooLarge:
        return None
    trace = Backtracking(graph, Goal(), limits)

    def sample(states: States, n: int, random: np.random.Generator) -> float:
        drawn = trace.sample(n, random)
        states.update({v: drawn[u] for v, u in renamed.items()})
        return 0

    return _Part(sample, trace.total, memory, True)


def _bounded(inference: Inference, factors: Sequence[_Factor], limits: Limits) -> _Part:
    """A proposal from mini-bucket elimination, whose tables are kept within the memory limit."""
    cpds: dict[int, list[LogFactor]] = defaultdict(list)
    likelihoods: list[LogFactor] = []
    for factor in factors:
        (likelihoods if factor.child is None else cpds[factor.child]).append(factor.in_logs())
    row_sums = {  # 1, except where a row holds densities
        v: float(np.logaddexp.reduce(inference.network.cpds[v].numbers.logs, axis=-1).max())
        for v, cpd in cpds.items()
        if cpd[1:]
    }
    # Each variable has a proposal and a message.
    cells = min(TUNING.bucket_cells, limits.memory / (16 * len(cpds)))
    buckets = MiniBuckets(cpds, likelihoods, row_sums, cells)
    return _Part(buckets.sample, buckets.bound, 16 * cells * len(cpds), False)
