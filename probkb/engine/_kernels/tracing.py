"""Compiling a plan to an arithmetic circuit, by running it on symbols (partial evaluation).

A cell is a constant or a node. Products with a zero vanish, products with 1 pass through, and
equal nodes are made once (hash-consing). Terms keep their order, so a circuit gives the plan's own
bits. `nodes` is (nodes, 3), `terms` is (terms, 2) of the nodes multiplied, and `table` is the hash.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from probkb.engine._kernels.jit import Kernel, helper
from probkb.engine._kernels.layout import (
    END_AXIS,
    FIRST_AXIS,
    LEFT,
    LEFT_AT,
    OUT,
    OUT_AT,
    RIGHT,
    RIGHT_AT,
    SIZE,
    WHO,
    WORK,
)
from probkb.model.numeric.numbers import Floats, Ints

# A node is a row (kind, first, end) with a `least` value beside it. A kind from 0 up is a lookup
# in that input tensor, at the entry `first`; a sum has the terms from first to end; a constant is
# its `least`, which for the others is a bound on how small they can be without being 0.
KIND, FIRST, END = range(3)
CONSTANT, SUM = -1, -2
NODES, TERMS = 0, 1  # how many there are, in `used`
_TURN, _BY_LEFT, _BY_RIGHT = range(3)  # the columns of an odometer's `wheels`
UNIT = 0  # the node for the number 1
_MIX = 0x2545F4914F6CDD1D


@helper
def _spot(key: int, table: Ints) -> int:
    spot: int = (key * _MIX >> 32) & (len(table) - 1)
    return spot


@helper
def _add(
    nodes: Ints, least: Floats, used: Ints, kind: int, first: int, end: int, bound: float
) -> int:
    n: int = used[NODES]
    nodes[n, KIND], nodes[n, FIRST], nodes[n, END], least[n] = kind, first, end, bound
    used[NODES] += 1
    return n


@helper
def _constant(value: float, nodes: Ints, least: Floats, used: Ints, table: Ints) -> int:
    if value == 1:
        return UNIT
    key: Any = np.float64(value).view(np.int64)
    spot = _spot(key ^ (key >> 29), table)
    while table[spot] and not (
        nodes[table[spot], KIND] == CONSTANT and least[table[spot]] == value
    ):
        spot = (spot + 1) & (len(table) - 1)
    if not table[spot]:
        table[spot] = _add(nodes, least, used, CONSTANT, 0, 0, value)
    return int(table[spot])


@Kernel
def trace_input(
    values: Floats,
    cells: Ints,
    sources: Ints,
    tensor: int,
    entries: Floats,
    shifts: Ints,
    *traced: Any,
) -> None:
    """An input that observations move through its factor's entries, by any of `shifts`."""
    nodes, least, used, table, _ = traced
    for i in range(len(sources)):
        key: Any = tensor
        smallest, varies, at = 1.0, False, sources[i]
        for shift in shifts:
            entry = entries[at + shift]
            key = (key ^ np.float64(entry).view(np.int64)) * _MIX
            key ^= key >> 29
            varies |= entry != entries[at]
            smallest = min(smallest, entry) if entry else smallest
        values[i] = entries[at]
        if varies:
            spot = _spot(key, table)
            while table[spot]:
                same = nodes[table[spot], KIND] == tensor
                for shift in shifts:
                    same = (
                        same and entries[nodes[table[spot], FIRST] + shift] == entries[at + shift]
                    )
                if same:
                    break
                spot = (spot + 1) & (len(table) - 1)
            if not table[spot]:
                table[spot] = _add(nodes, least, used, tensor, at, 0, smallest)
            cells[i] = table[spot]


@helper
def _advance(wheels: Ints, axes: Ints, first: int, end: int, kept: int) -> tuple[int, int]:
    """Turn the odometer of the kept or the summed axes; returns how both operands move."""
    left = right = 0
    for i in range(first, end):
        if axes[i, WHO] & OUT == kept:
            wheel = i - first
            wheels[wheel, _TURN] += 1
            left, right = left + wheels[wheel, _BY_LEFT], right + wheels[wheel, _BY_RIGHT]
            if wheels[wheel, _TURN] < axes[i, SIZE]:
                break
            wheels[wheel, _TURN] = 0
            left -= axes[i, SIZE] * wheels[wheel, _BY_LEFT]
            right -= axes[i, SIZE] * wheels[wheel, _BY_RIGHT]
    return left, right


@Kernel
def trace_step(values: Floats, cells: Ints, step: Ints, axes: Ints, *traced: Any) -> bool:
    """One step. `cells` has each cell's node, or -1 where `values` has it. False if out of room."""
    nodes, least, used, table, terms = traced
    first, end = step[FIRST_AXIS], step[END_AXIS]
    wheels = np.zeros((end - first, 3), np.int64)
    width = a_stride = b_stride = 1
    for i in range(first, end):
        size, who = axes[i, SIZE], axes[i, WHO]
        wheels[i - first, _BY_LEFT] = a_stride if who & LEFT else 0
        wheels[i - first, _BY_RIGHT] = b_stride if who & RIGHT else 0
        width *= size if who & OUT else 1
        a_stride *= size if who & LEFT else 1
        b_stride *= size if who & RIGHT else 1
    offsets = np.zeros((step[WORK] // width, 2), np.int64)
    for s in range(1, len(offsets)):
        da, db = _advance(wheels, axes, first, end, 0)
        offsets[s, 0], offsets[s, 1] = offsets[s - 1, 0] + da, offsets[s - 1, 1] + db

    left, right = step[LEFT_AT], step[RIGHT_AT]
    for out in range(step[OUT_AT], step[OUT_AT] + width):
        start = stop = used[TERMS]
        if stop + len(offsets) + 1 > len(terms) or used[NODES] + len(offsets) + 2 > len(nodes):
            return False
        lead, key, bound = 0.0, 0, 1.0  # `lead` adds up the constant terms before any other
        for s in range(len(offsets)):
            i, j = left + offsets[s, 0], right + offsets[s, 1]
            if cells[i] > cells[j]:
                i, j = j, i
            a, b = cells[i], cells[j]
            if a < 0:
                value = values[i] * (values[j] if b < 0 else 1.0)
                if value == 0:
                    continue
                if b < 0 and stop == start:
                    lead += value
                    continue
                a, b = _constant(value, nodes, least, used, table), max(b, UNIT)
            if lead and stop == start:
                terms[stop, 0], terms[stop, 1] = _constant(lead, nodes, least, used, table), UNIT
                stop += 1
            terms[stop, 0], terms[stop, 1] = a, b
            stop += 1
        for t in range(start, stop):
            key = (key ^ (np.int64(terms[t, 0]) << 31) ^ terms[t, 1]) * _MIX
            key ^= key >> 29
            bound = min(bound, least[terms[t, 0]] * least[terms[t, 1]])
        if stop == start:
            cells[out], values[out] = -1, lead
            if 0 < lead < least[len(nodes)]:  # the last of `least` watches constants
                least[len(nodes)] = lead
        elif stop == start + 1 and terms[start, 0] == UNIT:
            cells[out] = terms[start, 1]
        else:
            spot = _spot(key, table)
            while table[spot]:
                kind, other, other_end = nodes[table[spot]]
                same = kind == SUM and other_end - other == stop - start
                for t in range(stop - start if same else 0):
                    same &= terms[other + t, 0] == terms[start + t, 0]
                    same &= terms[other + t, 1] == terms[start + t, 1]
                if same:
                    break
                spot = (spot + 1) & (len(table) - 1)
            if not table[spot]:
                table[spot] = _add(nodes, least, used, SUM, start, stop, bound)
                used[TERMS] = stop
            cells[out] = table[spot]
        da, db = _advance(wheels, axes, first, end, OUT)
        left, right = left + da, right + db
    return True


@Kernel
def assign_slots(nodes: Ints, terms: Ints, outputs: Ints) -> tuple[NDArray[np.int32], int]:
    """A slot for each node that an output needs, or -1. Slots are reused once done with.

    Constants are only marked, with 0. Slot 0 holds the number 1.
    """
    slots = np.full(len(nodes), -1, np.int32)
    free, count = [0][:0], 1

    def need(n: int) -> int:
        if slots[n] >= 0:
            return 0
        slots[n] = 0 if nodes[n, KIND] == CONSTANT else free.pop() if len(free) else count
        return int(slots[n] == count)

    for n in outputs:
        count += need(n)
    for n in range(len(nodes) - 1, 0, -1):
        if slots[n] >= 0 and nodes[n, KIND] == SUM:
            for t in range(nodes[n, FIRST], nodes[n, END]):
                count += need(terms[t, 0])
                count += need(terms[t, 1])
            free.append(slots[n])
    return slots, count
