"""Many cases at once: their weights, and the backward pass summed over them.

`cases` is (cases, variables) of states, or UNOBSERVED.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.engine.limits import Limits
from probkb.engine.planning.plan import MANY_STATES, Goal
from probkb.engine.running.program import Program, program_for
from probkb.engine.weights import Weights
from probkb.errors import TooLarge
from probkb.model.numeric.numbers import Floats, Indicator, Ints, Numbers
from probkb.tuning import TUNING

UNOBSERVED = -1
_WORTH_SORTING = 20_000
_BASE = 16
_BLOCK = 1 << 21  # output cells held at once in the backward pass


def weigh_cases(
    graph: FactorGraph, variables: Sequence[int], cases: Ints, limits: Limits, once: bool = False
) -> Weights:
    """The graph's result for each case."""
    groups = list(_groups(graph, variables, cases, limits, Goal(many=True, once=once)))
    if len(groups) == 1:
        weights = _each_once(*groups[0][1:])
    else:
        logs = np.empty((len(cases), len(groups[0][1].plan.outputs)))
        for rows, program, states in groups:
            logs[rows] = _each_once(program, states).logs
        weights = Weights.from_logs(logs, bool(graph.marginals))
    return weights.comparable() if graph.keep else weights


def backward(
    graph: FactorGraph,
    variables: Sequence[int],
    cases: Ints,
    counts: Floats,
    limits: Limits,
    wanted: int,
) -> tuple[Floats, Floats]:
    """For each entry of `graph.base`, a sum over the cases; and each case's log weight.

    With `steps.DERIVATIVE` the sum is of d log weight / d entry. With `steps.SHARE` it is of the
    entry times that, which is its expected count. Each case is taken `counts` times. Impossible
    cases add nothing, and nor do tables pruned as irrelevant.
    """
    size = int(graph.base.offsets[-1])
    sums, log_weights = np.zeros(size), np.empty(len(cases))
    for group, program, states in _groups(
        graph, variables, cases, limits, Goal(backward=wanted, many=True)
    ):
        plan, rows = program.plan, np.arange(len(cases))[group]
        if plan.sliced:  # a slice knows only its own part of the total
            log_weights[rows] = weigh_cases(graph, variables, cases[rows], limits).logs[:, 0]
        block = max(1, int(min(_BLOCK, limits.memory // 64)) // len(plan.outputs))
        for start in range(0, len(rows), block):
            some = rows[start : start + block]
            for part in program.slices(states[start : start + block]):
                weights = program.run(part, one_slice=True)
                if not plan.sliced:
                    with np.errstate(divide="ignore"):
                        log_weights[some] = np.log(weights.cells[:, 0]) + weights.scales
                total = np.where(log_weights[some] > -np.inf, log_weights[some], np.inf)
                factor = counts[some] * np.exp(weights.scales - total)
                entries = program.sources(part)[1 : len(plan.outputs)]
                terms = weights.cells[:, 1:].T * factor
                sums += np.bincount(entries.ravel(), terms.ravel(), size)
    return sums, log_weights


def _each_once(program: Program, states: Ints) -> Weights:
    """Cases that are alike are run once, where a run costs more than finding them."""
    if program.plan.work < _WORTH_SORTING or not states.shape[1]:
        return program.run(states)
    narrow = states.astype(np.min_scalar_type(states.max(initial=0)), order="C")
    keys = narrow.view(f"V{narrow.itemsize * narrow.shape[1]}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return program.run(states[first])[inverse]


def _groups(
    graph: FactorGraph, variables: Sequence[int], cases: Ints, limits: Limits, goal: Goal
) -> Iterator[tuple[slice | Ints, Program, Ints]]:
    """One program for all cases, unless the gaps make that dearer than one for each pattern."""
    missing = cases < 0
    mixed = bool((missing.any(axis=0) != missing.all(axis=0)).any())
    try:
        program, states = _program(graph, variables, cases, limits, goal)
        if not mixed or program.plan.operations < TUNING.worth_replanning:
            yield slice(None), program, states
            return
        bound = program.plan.operations
    except TooLarge:
        if not mixed:
            raise
        bound = np.inf
    pattern = np.unique(missing, axis=0, return_inverse=True)[1].ravel()
    groups = np.split(pattern.argsort(kind="stable"), np.bincount(pattern).cumsum()[:-1])
    for i, rows in enumerate(groups):
        own = _program(graph, variables, cases[rows], limits, goal)
        if i == 0 and own[0].plan.operations > bound / 10:
            yield slice(None), program, states
            return
        yield rows, *own


def _program(
    graph: FactorGraph, variables: Sequence[int], cases: Ints, limits: Limits, goal: Goal
) -> tuple[Program, Ints]:
    graph = graph.copy()
    columns: dict[int, Ints] = {}
    for v, column in zip(variables, cases.T):
        missing = column < 0
        if len(column) and missing.all():
            continue
        if v not in graph.observed and not missing.any():
            graph.observed[v], columns[v] = 0, column
            continue
        size, place = graph.size(v), 1
        base = size if size <= MANY_STATES else _BASE
        while place == 1 or place < size:  # a child for each digit of the state
            graph.multiply((child := graph.variable(base + 1), v), report(size, base, place))
            graph.observed[child] = 0
            columns[child] = np.where(missing, base, column // place % base)
            place *= max(base, 2)
    program = program_for(graph, limits, goal)
    states = np.empty((len(cases), len(program.observed)), np.int64)
    for slot, v in enumerate(program.observed):
        states[:, slot] = columns.get(v, graph.observed[v])
    return program, states


@lru_cache(maxsize=256)
def report(size: int, base: int, place: int = 1) -> Numbers:
    """An observed child that names a digit of its parent's state or, in its last state, nothing."""
    named = np.arange(base + 1)[:, None]
    return Indicator(lambda: (named == np.arange(size) // place % base) | (named == base))
