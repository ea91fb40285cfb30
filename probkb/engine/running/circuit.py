"""An arithmetic circuit (Darwiche): a plan reduced to the sums that depend on what is observed.

A plan that is run again and again is traced once. Whatever is the same for all observations becomes
a constant, and the rest becomes a flat list of sums of products, which `_kernels/circuit.py` runs.
"""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy import uint32
from numpy.typing import NDArray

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
from probkb.errors import TooLarge
from probkb.model.numeric.numbers import SMALLEST, Bools, Floats, Ints
from probkb.tuning import TUNING

_MAX_TERMS, _MAX_STEP, _MAX_TRACED = 1 << 23, 1 << 25, 1 << 28
_BYTES_A_TERM = 80  # while tracing
_TERMS_A_PART = 1 << 21


class Sums(NamedTuple):
    """A circuit's `nodes`, `least` and `terms`, as `_kernels/tracing.py` describes them.

    Each of the `outputs` is a node, or -1 where it has the constant value that is in `fixed`.
    """

    nodes: NDArray[np.int32]
    least: Floats
    terms: NDArray[np.int32]
    outputs: Ints
    fixed: Floats


class Layout(NamedTuple):
    """The nodes that the outputs need, each with an address, as the kernels take them."""

    slots: int
    least: float  # No value that is not 0 can be smaller.
    constants: Floats
    lookups: NDArray[uint32]
    sums: NDArray[uint32]
    terms: NDArray[uint32]
    results: NDArray[uint32]

    @classmethod
    def of(cls, circuit: Sums) -> Layout:
        nodes, least, terms, outputs, fixed = circuit
        slots, count = assign_slots.compiled(nodes, terms, np.maximum(outputs, UNIT))
        kinds, live = nodes[:, KIND], slots >= 0
        constant = live & (kinds == CONSTANT)
        constant[UNIT] = False
        constants = np.concatenate([least[constant], fixed[outputs < 0]])
        address = (np.maximum(slots, 0) + len(constants)).astype(uint32)
        address[constant] = np.arange(constant.sum())
        results = address[outputs]
        results[outputs < 0] = np.arange(constant.sum(), len(constants))
        lookups, sums = live & (kinds >= 0), live & (kinds == SUM)
        lengths = nodes[:, END] - nodes[:, FIRST]
        kept = terms[np.repeat(live[kinds == SUM], lengths[kinds == SUM])]
        return cls(
            count,
            least[live].min(initial=1),
            constants,
            np.column_stack([address[lookups], nodes[lookups, :2]]).astype(uint32),
            np.column_stack([address[sums], lengths[sums].cumsum()]).astype(uint32),
            address[kept],
            results,
        )


class Circuit:
    """Lookups, then sums of products, over an array that starts with the constants."""

    def __init__(self, plan: Plan, entries: Floats, layout: Layout, tiny: bool) -> None:
        self._tiny, self._slots = tiny, layout.slots
        self._arrays = layout.constants, entries, plan.tensors.shifts, *layout[-4:]
        self._sizes = self._slots, len(plan.tensors.offsets), bool(layout.least < TINY)
        self.cost = sum(map(len, layout[-4:]))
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


class Tracing:
    """A plan being run on symbols. It raises TooLarge once its circuit would be too large to pay.

    The caller fills in the plan's inputs: `values` has the constants, and `cells` the node of each
    cell of the `varying` tensors that is none. Nodes 1 to `inputs` look up just so many numbers.
    """

    def __init__(self, plan: Plan, varying: set[int], limits: Limits, inputs: int = 0) -> None:
        self._plan, self._traced = plan, np.zeros(len(plan.steps), bool)
        for s, (out, a, b, _) in enumerate(plan.pairs.reshape(-1, 4).tolist()):
            if a in varying or b in varying:
                varying.add(out)
                self._traced[s] = True
        work, least_room = plan.steps[self._traced, WORK], plan.inputs + inputs + 8
        self._refusal = TooLarge("the arithmetic circuit would be too large", operations=work.sum())
        room = int(min(_MAX_TERMS, (limits.memory - 2 * plan.bytes) // _BYTES_A_TERM))
        room = min(room, 2 * (int(work.sum()) + least_room))
        if room < least_room or work.sum() > _MAX_TRACED or work.max(initial=0) > _MAX_STEP:
            raise self._refusal
        nodes, least = np.empty((room, 3), np.int32), np.empty(room + 1)
        nodes[UNIT], least[: 1 + inputs], least[-1] = (CONSTANT, 0, 0), 1, 1
        nodes[1 : 1 + inputs] = np.outer(np.arange(inputs), [0, 1, 0])
        table = np.zeros(2 << room.bit_length(), np.int32)
        self.built = nodes, least, np.array([1 + inputs, 0]), table, np.empty((room, 2), np.int32)
        self.values, self.cells = np.empty(plan.memory), np.full(plan.memory, -1, np.int32)
        self.is_tiny = False  # A constant came so near 0 that another may have underflowed.

    def finished(self) -> Sums:
        """Trace each step that something varies in, and work the others out."""
        plan, values, cells = self._plan, self.values, self.cells
        tiny = has_tiny(values[: plan.inputs])
        for step, out, is_traced in zip(plan.steps, plan.pairs[::4].tolist(), self._traced):
            if not is_traced:
                tiny |= contract(plan, values[:, None], FLOATS, only=step[None])
                cells[step[OUT_AT] : step[OUT_AT] + plan.cells[out]] = -1
            elif not trace_step.compiled(values, cells, step, plan.axes, *self.built):
                raise self._refusal
        nodes, least, used, _, terms = self.built
        self.is_tiny = bool(tiny or least[-1] < TINY)
        parts = nodes[: used[NODES]], least[: used[NODES]], terms[: used[TERMS]]
        return Sums(*parts, cells[plan.outputs].astype(int), values[plan.outputs])


def compiled_circuit(plan: Plan, theirs: Floats, own: Floats, limits: Limits) -> Circuit | None:
    """The plan's circuit, or None if it would be too large to pay.

    `theirs` are the entries of the network's factors, and `own` those of the graph's own.
    """
    if len(theirs) + len(own) > np.iinfo(np.int32).max:  # nodes hold positions
        return None
    shifts = plan.tensors.shifts.reshape(-1, 3)
    with suppress(TooLarge):
        tracing = Tracing(plan, set(shifts[:, 0].tolist()), limits)
        entries, values, cells = np.concatenate([theirs, own]), tracing.values, tracing.cells
        values[: plan.inputs] = entries[plan.sources]
        sizes = [plan.graph.size(v) for v in sorted(plan.graph.observed)]
        moves: dict[int, Ints] = {}
        for t, slot, stride in shifts.tolist():
            moves[t] = np.add.outer(moves.get(t, 0), stride * np.arange(sizes[slot])).ravel()
        for t, offsets in moves.items():
            some = slice(plan.places[t], plan.places[t] + plan.cells[t])
            trace_input.compiled(
                values[some], cells[some], plan.sources[some], t, entries, offsets, *tracing.built
            )
        layout = Layout.of(tracing.finished())
        return Circuit(plan, entries, layout, tracing.is_tiny)
    return None
