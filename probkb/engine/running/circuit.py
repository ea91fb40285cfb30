"""An arithmetic circuit (Darwiche): a plan reduced to the sums that depend on what is observed.

A plan that is run again and again is traced once. Whatever is the same for all observations becomes
a constant, and the rest becomes a flat list of sums of products, which `_kernels/circuit.py` runs.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import uint32

from probkb.engine._kernels.circuit import run_side_by_side, run_singly
from probkb.engine._kernels.layout import OUT_AT, WORK
from probkb.engine._kernels.sums import TINY
from probkb.engine._kernels.tracing import (
    CONSTANT,
    END,
    FIRST,
    KIND,
    NODES,
    SUM,
    TERMS,
    UNIT,
    assign_slots,
    trace_input,
    trace_step,
)
from probkb.engine._kernels.wide import LANES, logs_of, run_wide_circuit, widen
from probkb.engine.limits import Limits
from probkb.engine.planning.plan import Plan
from probkb.engine.running import cores
from probkb.engine.running.contract import contract, has_tiny
from probkb.engine.semirings import FLOATS
from probkb.model.numeric.numbers import SMALLEST, Bools, Floats, Ints
from probkb.tuning import TUNING

_MAX_TERMS, _MAX_STEP, _MAX_TRACED = 1 << 23, 1 << 25, 1 << 28
_BYTES_A_TERM = 80  # while tracing
_TERMS_A_PART = 1 << 21


class Circuit:
    """Lookups, then sums of products, over an array that starts with the constants."""

    def __init__(
        self, plan: Plan, entries: Floats, built: Any, outputs: Any, fixed: Floats, tiny: bool
    ) -> None:
        nodes, least, used, _, terms = built
        self._tiny = bool(tiny or least[-1] < TINY)
        nodes, least = nodes[: used[NODES]], least[: used[NODES]]
        slots, self._slots = assign_slots.compiled(nodes, terms, np.maximum(outputs, UNIT))
        kinds, live = nodes[:, KIND], slots >= 0
        watch = bool(least[live].min() < TINY)
        constant = live & (kinds == CONSTANT)
        constant[UNIT] = False
        constants = np.concatenate([least[constant], fixed[outputs < 0]])
        address = (np.maximum(slots, 0) + len(constants)).astype(uint32)
        address[constant] = np.arange(constant.sum())
        results = address[outputs]
        results[outputs < 0] = np.arange(constant.sum(), len(constants))
        lookups, sums = live & (kinds >= 0), live & (kinds == SUM)
        lengths = nodes[:, END] - nodes[:, FIRST]
        kept = terms[: used[TERMS]][np.repeat(live[kinds == SUM], lengths[kinds == SUM])]
        self._arrays = (
            constants,
            entries,
            plan.tensors.shifts,
            np.column_stack([address[lookups], nodes[lookups, :2]]).astype(uint32),
            np.column_stack([address[sums], lengths[sums].cumsum()]).astype(uint32),
            address[kept],
            results,
        )
        self._sizes = self._slots, len(plan.tensors.offsets), watch
        self.cost = len(kept) + int(sums.sum() + lookups.sum()) + len(results)
        self.bytes = sum(array.nbytes for array in self._arrays)
        self._plan_cost = (
            0.3 * plan.work + plan.inputs + 60 * len(plan.steps) + TUNING.plan_overhead
        )

    def is_faster(self, rows: int) -> bool:
        return rows >= LANES // 4 or self.cost < self._plan_cost

    def run(self, states: Ints, limits: Limits) -> tuple[Floats, Bools | bool]:
        """The outputs, with a row for each case, and which cases may have underflowed."""
        rows = len(states)
        cells, doubtful = np.empty((rows, len(self._arrays[-1]))), np.zeros(rows, bool)
        if rows == 1:
            tiny = run_singly.compiled(states, cells, doubtful, *self._sizes, *self._arrays)
            return cells, tiny or self._tiny
        room = int(limits.memory // (self._slots * LANES * 8))
        kernel = run_side_by_side if rows >= LANES // 4 and room else run_singly
        part = LANES * max(1, _TERMS_A_PART // LANES // self.cost)

        def run_part(some: slice) -> None:
            kernel.compiled(states[some], cells[some], doubtful[some], *self._sizes, *self._arrays)

        cores.in_blocks(run_part, rows, part, room)
        return cells, doubtful | self._tiny

    def logs(self, states: Ints, limits: Limits) -> Floats | None:
        """The outputs' logarithms, by wide exponents. None if its own numbers have underflowed."""
        constants, entries, *rest = self._arrays
        room = int(limits.memory // ((2 * self._slots + self._sizes[1]) * LANES * 8))
        if self._tiny or not room or ((entries > 0) & (entries <= SMALLEST)).any():
            return None
        arrays = *(widen(np.stack([each, each])) for each in (constants, entries)), *rest
        logs = np.empty((len(states), len(self._arrays[-1])))
        part = LANES * max(4, _TERMS_A_PART // LANES // self.cost)

        def run_part(some: slice) -> None:
            cells = np.empty((2, *logs[some].shape))
            run_wide_circuit.compiled(states[some], cells, *self._sizes[:2], *arrays)
            logs[some] = logs_of(cells)

        cores.in_blocks(run_part, len(states), part, room)
        return logs


def compiled_circuit(plan: Plan, theirs: Floats, own: Floats, limits: Limits) -> Circuit | None:
    """The plan's circuit, or None if it would be too large to pay.

    `theirs` are the entries of the network's factors, and `own` those of the graph's own.
    """
    shifts = plan.tensors.shifts.reshape(-1, 3)
    varying = set(shifts[:, 0].tolist())
    traced = np.zeros(len(plan.steps), bool)
    for s, (out, a, b, _) in enumerate(plan.pairs.reshape(-1, 4).tolist()):
        if a in varying or b in varying:
            varying.add(out)
            traced[s] = True
    work = plan.steps[traced, WORK]
    room = int(min(_MAX_TERMS, (limits.memory - 2 * plan.bytes) // _BYTES_A_TERM))
    room = min(room, 2 * (int(work.sum()) + plan.inputs) + 8)
    if room < plan.inputs + 8 or work.sum() > _MAX_TRACED or work.max(initial=0) > _MAX_STEP:
        return None
    if len(theirs) + len(own) > np.iinfo(np.int32).max:  # nodes hold positions
        return None

    nodes, least = np.empty((room, 3), np.int32), np.empty(room + 1)
    nodes[UNIT], least[UNIT], least[-1] = (CONSTANT, 0, 0), 1, 1
    table = np.zeros(2 << room.bit_length(), np.int32)
    built = nodes, least, np.array([1, 0]), table, np.empty((room, 2), np.int32)
    entries = np.concatenate([theirs, own])
    values, cells = np.empty(plan.memory), np.full(plan.memory, -1, np.int32)
    values[: plan.inputs] = entries[plan.sources]
    sizes = [plan.graph.size(v) for v in sorted(plan.graph.observed)]
    moves: dict[int, Ints] = {}
    for t, slot, stride in shifts.tolist():
        moves[t] = np.add.outer(moves.get(t, 0), stride * np.arange(sizes[slot])).ravel()
    for t, offsets in moves.items():
        some = slice(plan.places[t], plan.places[t] + plan.cells[t])
        trace_input.compiled(
            values[some], cells[some], plan.sources[some], t, entries, offsets, *built
        )
    tiny = has_tiny(values[: plan.inputs])
    for step, out, is_traced in zip(plan.steps, plan.pairs[::4].tolist(), traced.tolist()):
        if not is_traced:
            tiny |= contract(plan, values[:, None], FLOATS, only=step[None])
            cells[step[OUT_AT] : step[OUT_AT] + plan.cells[out]] = -1
        elif not trace_step.compiled(values, cells, step, plan.axes, *built):
            return None
    return Circuit(plan, entries, built, cells[plan.outputs], values[plan.outputs], tiny)
