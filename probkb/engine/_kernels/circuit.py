"""The loops that run an arithmetic circuit, which `running/circuit.py` makes from a plan.

A circuit's values lie in one array, constants first. `lookups` is (inputs, 3) and `sums` is
(sums, 2), with the columns named in `wide`. `terms` is (terms, 2) of the addresses multiplied.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import uint64

from probkb.engine._kernels.jit import Kernel
from probkb.engine._kernels.sums import TINY
from probkb.engine._kernels.wide import ADDRESS, ENTRY, LANES, LAST_TERM, TENSOR, shift_lanes
from probkb.model.numeric.numbers import Bools, Floats, Ints


@Kernel
def run_singly(
    states: Ints, cells: Floats, doubtful: Bools, slots: int, inputs: int, watch: bool, *arrays: Any
) -> bool:
    constants, entries, shifts, lookups, sums, terms, results = arrays
    values, moved = np.empty(len(constants) + slots), np.empty(inputs, uint64)
    for i in range(len(constants)):
        values[i] = constants[i]
    values[len(constants)] = 1
    for row in range(len(states)):
        moved[:] = 0
        for i in range(0, len(shifts), 3):
            moved[shifts[i]] += uint64(states[row, shifts[i + 1]] * shifts[i + 2])
        tiny = False
        for i in range(len(lookups)):
            value = entries[lookups[i, ENTRY] + moved[lookups[i, TENSOR]]]
            values[lookups[i, ADDRESS]] = value
            if watch:
                tiny |= (value > 0) & (value < TINY)
        t = uint64(0)
        for i in range(len(sums)):
            value = values[terms[t, 0]] * values[terms[t, 1]]
            t += uint64(1)
            while t < sums[i, LAST_TERM]:
                value += values[terms[t, 0]] * values[terms[t, 1]]
                t += uint64(1)
            values[sums[i, ADDRESS]] = value
            if watch:
                tiny |= (value > 0) & (value < TINY)
        for i in range(len(results)):
            cells[row, i] = values[results[i]]
        doubtful[row] = tiny
    return tiny


@Kernel
def run_side_by_side(
    states: Ints, cells: Floats, doubtful: Bools, slots: int, inputs: int, watch: bool, *arrays: Any
) -> None:
    """As `run_singly`, with a case in each lane of the vector units."""
    constants, entries, shifts, lookups, sums, terms, results = arrays
    fixed, lanes = uint64(len(constants)), uint64(LANES)
    values, moved = np.ones(slots * LANES), np.empty((inputs, LANES), uint64)
    for first in range(0, len(states), LANES):
        rows = min(LANES, len(states) - first)
        shift_lanes(moved, shifts, states, first, rows)
        tiny, t = 0, uint64(0)
        for i in range(len(lookups) + len(sums)):
            if i < len(lookups):
                out = (lookups[i, ADDRESS] - fixed) * lanes
                tensor, at = lookups[i, TENSOR], lookups[i, ENTRY]
                for k in range(lanes):
                    values[out + k] = entries[at + moved[tensor, k]]
            else:
                out = (sums[i - len(lookups), ADDRESS] - fixed) * lanes
                end, started = sums[i - len(lookups), LAST_TERM], False
                while t < end:
                    a, b = terms[t, 0], (terms[t, 1] - fixed) * lanes
                    if a < fixed:
                        scalar = constants[a]
                        for k in range(lanes):
                            so_far = values[out + k] if started else 0.0
                            values[out + k] = so_far + scalar * values[b + k]
                    else:
                        a = (a - fixed) * lanes
                        for k in range(lanes):
                            so_far = values[out + k] if started else 0.0
                            values[out + k] = so_far + values[a + k] * values[b + k]
                    t, started = t + uint64(1), True
            if watch:
                for k in range(lanes):
                    tiny += (values[out + k] > 0) & (values[out + k] < TINY)
        for k in range(rows):
            doubtful[first + k] = tiny > 0
            for i in range(len(results)):
                at = results[i]
                value = constants[at] if at < fixed else values[(at - fixed) * lanes + uint64(k)]
                cells[first + k, i] = value
