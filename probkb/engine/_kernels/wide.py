"""Sums of products in floats with a wide exponent, for weights that floats cannot hold.

A number is a pair (m, e) that stands for m × UNIT ** e, with m from about UNIT to 1; zero is
(0, inf). Each has its own exponent, so the states of one message may differ without limit.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy import uint64

from probkb.engine._kernels.jit import Kernel, filled, helper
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
)
from probkb.model.numeric.numbers import SMALLEST, Floats, Ints

LANES = 64  # cases worked out side by side
ADDRESS, TENSOR, ENTRY = range(3)  # a circuit's lookup; a sum has its address, then its last term
LAST_TERM = 1
_MAX_AXES = 64
_BITS = 200
_UNIT, _LOG_UNIT = 2.0**-_BITS, -_BITS * math.log(2)
_PAUSE = 1 << 24


def widen(wide: Floats, logs: Floats | None = None) -> Floats:
    """Give the floats in `wide[0]` their exponents. `logs` tell what the smallest stand for."""
    m, e = wide
    e[:] = np.where(m, 0, np.inf)
    small = np.flatnonzero((m > 0) & (m < _UNIT))
    e[small] = np.log(m[small]) // _LOG_UNIT
    lost = small[m[small] <= SMALLEST]
    m[small] = np.ldexp(m[small], _BITS * e[small].astype(int))
    if logs is not None:
        e[lost], rest = np.divmod(logs[lost], _LOG_UNIT)
        m[lost] = np.exp(rest)
    return wide


def logs_of(wide: Floats) -> Floats:
    """The logarithms, in the place of `wide[0]`."""
    m, e = wide
    e *= -_BITS
    e += np.frexp(m, m, np.empty(m.shape, np.intc))[1]  # the same bits, however it was split
    e *= math.log(2)
    with np.errstate(divide="ignore"):
        logs: Floats = np.add(np.log(m, out=m), e, out=m)
    return logs


@helper
def _plus(m: float, e: float, x: float, f: float) -> tuple[float, float]:
    """A product is at least UNIT², so one that lies three exponents lower adds nothing."""
    gap = abs(e - f)
    shrunk = 1.0 if gap == 0 else _UNIT if gap == 1 else _UNIT * _UNIT if gap == 2 else 0.0
    return (m if e < f else x) + (x if e < f else m) * shrunk, e if e < f else f


@helper
def _normal(m: float, e: float) -> tuple[float, float]:
    by = 1 / _UNIT if m < _UNIT else _UNIT if m > 2 else 1.0
    return m * by, e + (1.0 if m < _UNIT else -1.0 if m > 2 else 0.0)


@Kernel
def run_wide(m: Floats, e: Floats, steps: Ints, axes: Ints, at: int, turn: int) -> tuple[int, int]:
    """Run for a while from this turn of step `at`'s outer axes. Returns where to go on."""
    wheels, work = filled(5 * _MAX_AXES, 0), 0  # for each axis: three strides, its size, its state
    while at < len(steps):
        first, count = steps[at, FIRST_AXIS], steps[at, END_AXIS] - steps[at, FIRST_AXIS]
        out, a, b = steps[at, OUT_AT], steps[at, LEFT_AT], steps[at, RIGHT_AT]
        start, rest = out, turn
        turns = cells = lefts = rights = 1
        for i in range(max(count, 1)):
            size, who = (axes[first + i, SIZE], axes[first + i, WHO]) if count else (1, 0)
            w, state = 5 * i, 0
            wheels[w], cells = (cells, cells * size) if who & OUT else (0, cells)
            wheels[w + 1], lefts = (lefts, lefts * size) if who & LEFT else (0, lefts)
            wheels[w + 2], rights = (rights, rights * size) if who & RIGHT else (0, rights)
            turns *= size if i else 1
            if i and rest:
                rest, state = divmod(rest, size)
            wheels[w + 3], wheels[w + 4] = size, state
            out, a, b = (
                out + state * wheels[w],
                a + state * wheels[w + 1],
                b + state * wheels[w + 2],
            )
        by_out, by_a, by_b, length = wheels[0], wheels[1], wheels[2], wheels[3]
        for k in range(start, start + (0 if turn else cells)):
            m[k], e[k] = 0.0, np.inf
        while turn < turns:
            if work > _PAUSE:
                return at, turn
            for k in range(length):
                o, x, y = uint64(out + k * by_out), uint64(a + k * by_a), uint64(b + k * by_b)
                m[o], e[o] = _plus(m[o], e[o], m[x] * m[y], e[x] + e[y])
            turn, work = turn + 1, work + length
            for w in range(5, 5 * count, 5):
                wheels[w + 4] += 1
                move = 1 if wheels[w + 4] < wheels[w + 3] else 1 - wheels[w + 3]
                out, a, b = (
                    out + move * wheels[w],
                    a + move * wheels[w + 1],
                    b + move * wheels[w + 2],
                )
                if move == 1:
                    break
                wheels[w + 4] = 0
        for k in range(start, start + cells):
            m[k], e[k] = _normal(m[k], e[k])
        at, turn = at + 1, 0
    return at, 0


@helper
def shift_lanes(moved: Any, shifts: Ints, states: Ints, first: int, rows: int) -> None:
    """Fill in how far the observed states of some cases move each tensor's entries.

    `moved` has the shape (tensors, lanes). `shifts` has triples: a tensor, a column and a stride.
    """
    for i in range(0, len(shifts), 3):
        if i == 0 or shifts[i] != shifts[i - 3]:
            moved[shifts[i]] = 0
        for k in range(rows):
            moved[shifts[i], k] += uint64(states[first + k, shifts[i + 1]] * shifts[i + 2])


@Kernel
def run_wide_circuit(states: Ints, cells: Floats, slots: int, inputs: int, *arrays: Any) -> None:
    """`circuit.run_side_by_side`, where the constants, the entries and `cells` are wide."""
    constants, entries, shifts, lookups, sums, terms, results = arrays
    fixed, lanes = uint64(constants.shape[1]), uint64(LANES)
    m, e, moved = np.ones(slots * LANES), np.zeros(slots * LANES), np.zeros((inputs, LANES), uint64)
    sum_m, sum_e = np.empty(LANES), np.empty(LANES)
    for first in range(0, len(states), LANES):
        rows = min(LANES, len(states) - first)
        shift_lanes(moved, shifts, states, first, rows)
        for i in range(len(lookups)):
            out, tensor = (lookups[i, ADDRESS] - fixed) * lanes, lookups[i, TENSOR]
            for k in range(lanes):
                at = lookups[i, ENTRY] + moved[tensor, k]
                m[out + k], e[out + k] = entries[0, at], entries[1, at]
        t = uint64(0)
        for i in range(len(sums)):
            for k in range(lanes):
                sum_m[k], sum_e[k] = 0.0, np.inf
            while t < sums[i, LAST_TERM]:
                a, b = terms[t, 0], (terms[t, 1] - fixed) * lanes
                if a < fixed:
                    x, f = constants[0, a], constants[1, a]
                    for k in range(lanes):
                        sum_m[k], sum_e[k] = _plus(sum_m[k], sum_e[k], x * m[b + k], f + e[b + k])
                else:
                    a = (a - fixed) * lanes
                    for k in range(lanes):
                        x, f = m[a + k] * m[b + k], e[a + k] + e[b + k]
                        sum_m[k], sum_e[k] = _plus(sum_m[k], sum_e[k], x, f)
                t += uint64(1)
            out = (sums[i, ADDRESS] - fixed) * lanes
            for k in range(lanes):
                m[out + k], e[out + k] = _normal(sum_m[k], sum_e[k])
        for k in range(rows):
            for i in range(len(results)):
                at = results[i]
                lane = (at - fixed) * lanes + uint64(k)
                cells[0, first + k, i] = constants[0, at] if at < fixed else m[lane]
                cells[1, first + k, i] = constants[1, at] if at < fixed else e[lane]
