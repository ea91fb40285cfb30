"""An arithmetic circuit whose inputs are the tables' entries that depend on params.

Both back ends write their sums in this one form. Its derivatives are a second circuit of the same
form, by reverse-mode differentiation, so one kernel gives values and gradients for a whole batch.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from probkb.deferred import SympyExpr, is_sympy
from probkb.engine._kernels.circuit import run_side_by_side
from probkb.engine._kernels.tracing import CONSTANT, END, FIRST, KIND, SUM, UNIT, assign_slots
from probkb.engine._kernels.wide import ENTRY, LANES
from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.engine.limits import Limits
from probkb.engine.planning.plan import Goal
from probkb.engine.running import cores
from probkb.engine.running.circuit import Layout, Sums, Tracing
from probkb.engine.running.program import Program, laid_out
from probkb.logic.arithmetic import settled
from probkb.model.numeric.numbers import Floats, Ints, Numbers, Taken, mapped
from probkb.tuning import TAKEN

INPUT = 0  # This kind of node looks its value up, at the input whose position is its FIRST.
_TERMS_A_PART, _WORTH_SHARING = 1 << 25, 1 << 19
_BY_ROW = np.array([0, 0, 1])  # A lookup moves on by one entry for each row of the batch.


class Entries:
    """The expressions in params that a circuit reads, each once, in the order of its inputs."""

    def __init__(self) -> None:
        self.positions: dict[SympyExpr, int] = {}
        self._coded: dict[Numbers, Floats] = {}

    def coded(self, numbers: Numbers) -> Floats:
        """A table's flat entries, with -1 - i in the place of the i-th expression."""
        if not numbers.symbolic:
            return numbers.floats.ravel()
        if isinstance(numbers, Taken):
            return np.append(self.coded(numbers.source), [0.0, 1.0])[numbers.positions.ravel()]
        if numbers not in self._coded:
            self._coded[numbers] = mapped(self._code, numbers.exact.ravel()).astype(float)
        return self._coded[numbers]

    def _code(self, entry: SympyExpr) -> float:
        if is_sympy(entry) and entry.free_symbols:
            return -1 - self.positions.setdefault(entry, len(self.positions))
        return float(settled(entry))


class VariedCircuit:
    """The cells of a joint table, as a function of some `entries`. A batch has a column a row."""

    def __init__(self, sums: Sums, entries: Entries, limits: Limits) -> None:
        self.entries, self._sums, self._limits = list(entries.positions), sums, limits
        self._forward = Layout.of(sums)
        self.cost = len(self._forward.terms)

    def values(self, entries: Floats) -> Floats:
        """From an array (entries, rows) to one of (cells, rows)."""
        return self._run(self._forward, entries)

    def slopes(self, entries: Floats, seeds: Floats) -> Floats:
        """The derivatives by the entries of the cells' sum, each cell weighed by its seed."""
        return self._run(self._backward, np.concatenate([entries, seeds]))

    @cached_property
    def _backward(self) -> Layout:
        return Layout.of(_adjoint(self._sums, len(self.entries)))

    def _run(self, layout: Layout, inputs: Floats) -> Floats:
        rows, lookups = inputs.shape[1], layout.lookups.copy()
        lookups[:, ENTRY] *= rows
        if not (room := int(self._limits.memory // (layout.slots * LANES * 8))):
            raise self._limits.refusal(len(layout.terms) * rows, layout.slots * LANES * 8)
        arrays = layout.constants, inputs.ravel(), _BY_ROW, lookups, *layout[-3:]
        cells, unused = np.empty((rows, len(layout.results))), np.empty(rows, bool)
        positions, work = np.arange(rows)[:, None], len(layout.terms) + len(lookups) + 1

        def run_part(some: slice) -> None:
            run_side_by_side.compiled(
                positions[some], cells[some], unused[some], layout.slots, 1, False, *arrays
            )

        part = min(_TERMS_A_PART // work, max(rows // cores.CORES, _WORTH_SHARING // work))
        cores.in_blocks(run_part, rows, LANES * (1 + part // LANES), room)
        return cells.T


def by_tables(graph: FactorGraph, limits: Limits) -> VariedCircuit:
    """The circuit of the graph's joint table, by tracing its plan."""
    TAKEN["varied tables"] += 1
    program, entries = Program(laid_out(graph), Goal(many=True), limits), Entries()
    if (plan := program.plan).sliced:
        raise limits.refusal(plan.operations, plan.bytes * plan.slices)
    base = plan.graph.base
    theirs = np.zeros(base.offsets[-1])
    for f in plan.tensors.factors.tolist():
        theirs[base.offsets[f] : base.offsets[f + 1]] = entries.coded(base.numbers[f])
    every = np.concatenate([theirs, *map(entries.coded, plan.graph.numbers)])
    codes = every[program.sources(program.case(graph.observed))[:, 0]]
    places = np.flatnonzero(codes < 0)
    tensors = plan.places[: len(plan.tensors.offsets)].searchsorted(places, "right") - 1
    tracing = Tracing(plan, set(tensors.tolist()), limits, len(entries.positions))
    tracing.values[: plan.inputs] = np.maximum(codes, 0)
    tracing.cells[places] = -codes[places]
    return VariedCircuit(tracing.finished(), entries, limits)


def appended(sums: Sums, owners: Ints, terms: Ints) -> Sums:
    """The same nodes, and a sum for each of the `owners`, which count from 0 and must not fall."""
    ends = np.bincount(owners).cumsum()
    bounds = len(sums.terms) + np.append(0, ends)
    nodes = np.column_stack([np.full(len(ends), SUM), bounds[:-1], bounds[1:]])
    return sums._replace(
        nodes=np.concatenate([sums.nodes, nodes], dtype=np.int32),
        least=np.append(sums.least, np.ones(len(nodes))),
        terms=np.concatenate([sums.terms, terms], dtype=np.int32),
    )


def with_leaves(sums: Sums, codes: Floats) -> Sums:
    """The same nodes, and an input or a constant for each of these codes of `Entries`."""
    kinds, positions = np.where(codes < 0, INPUT, CONSTANT), np.maximum(-1 - codes, 0).astype(int)
    nodes = np.column_stack([kinds, positions, positions])
    return sums._replace(
        nodes=np.concatenate([sums.nodes, nodes], dtype=np.int32),
        least=np.append(sums.least, abs(codes)),
    )


def _adjoint(sums: Sums, inputs: int) -> Sums:
    """The circuit with a seed for each output as a further input, and each node's derivative.

    A node's derivative adds up, over the terms that it stands in, the other factor times the
    derivative of that term's sum. The last node's comes first, so each follows those that it needs.
    """
    nodes, count, outputs = sums.nodes, len(sums.nodes), sums.outputs
    is_live = assign_slots.compiled(nodes, sums.terms, np.maximum(outputs, UNIT))[0] >= 0
    varies = is_live & (nodes[:, KIND] != CONSTANT)
    rank = varies[::-1].cumsum()[::-1] - 1
    derivative = np.where(varies, count + len(outputs) + rank, -1)

    (at,) = np.nonzero(nodes[:, KIND] == SUM)
    owners = at.repeat(nodes[at, END] - nodes[at, FIRST])
    left, right = sums.terms[is_live[owners]].T
    above = derivative[owners[is_live[owners]]]
    targets = np.concatenate([np.maximum(outputs, UNIT), left, right])
    others = np.concatenate([np.full(len(outputs), UNIT), right, left])
    seeds = count + np.arange(len(outputs))
    terms = np.column_stack([others, np.concatenate([seeds, above, above])])[varies[targets]]
    ranks = rank[targets[varies[targets]]]
    order = ranks.argsort(kind="stable")

    seeded = with_leaves(sums, -1 - inputs - np.arange(len(outputs), dtype=float))
    results = np.full(inputs, -1)
    (leaves,) = np.nonzero(nodes[:, KIND] == INPUT)
    results[nodes[leaves, FIRST]] = derivative[leaves]
    whole = appended(seeded, ranks[order], terms[order])
    return whole._replace(outputs=results, fixed=np.zeros(inputs))
