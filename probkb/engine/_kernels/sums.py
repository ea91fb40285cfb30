"""A step of the contraction in floats, compiled: out[kept] = Σ left × right over the other axes.

The inner axes are a `block` (4, cells) of listed offsets, and the outer ones `wheels` (axes, 4) of
an odometer. Each cell's terms are added in the order that numpy's loop uses, so the bits agree.
Indices are unsigned, which spares numba a test for negative ones and lets it use vector code.

No step here maximises: those run in logarithms or exact numbers, where nothing can underflow.
"""

from __future__ import annotations

import numpy as np
from numpy import uint64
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

TINY = 1e-150  # while no positive number is below this, no product of two can underflow
_RUN, _BLOCK, _MAX_BLOCK = 16, 64, 4096
_MAX_AXES = 64
_PAUSE = 1 << 25
_LENGTH, _TURN, _BY_LEFT, _BY_RIGHT = range(4)  # the columns of `wheels`; the last two are strides
_KEPT_LEFT, _KEPT_RIGHT, _SUMMED_LEFT, _SUMMED_RIGHT = range(4)  # the rows of `block`
Block = NDArray[np.uint32]


@Kernel
def load(
    values: Floats, sources: Ints, places: Ints, shifts: Ints, states: Ints, *entries: Floats
) -> bool:
    """Fill in the inputs for one case, from the network's entries and then the graph's."""
    theirs, own = entries
    at = 0
    for t in range(len(places)):
        shift = 0
        while at < len(shifts) and shifts[at] == t:
            shift += states[shifts[at + 1]] * shifts[at + 2]
            at += 3
        end = places[t + 1] if t + 1 < len(places) else len(sources)
        if sources[places[t]] < len(theirs):
            for i in range(uint64(places[t]), uint64(end)):
                values[i] = theirs[uint64(sources[i] + shift)]
        else:
            for i in range(uint64(places[t]), uint64(end)):
                values[i] = own[uint64(sources[i] + shift - len(theirs))]
    return _has_tiny(values, 0, len(sources))


@Kernel
def run_steps(values: Floats, steps: Ints, axes: Ints, at: int, large: int) -> tuple[int, bool]:
    """Run from step `at` until a large step, or for a while. Returns where to go on."""
    wheels, block = np.empty((_MAX_AXES, 4), np.int64), np.empty((4, _MAX_BLOCK), np.uint32)
    tiny, work = False, 0
    while at < len(steps) and steps[at, WORK] < large and work < _PAUSE:
        tiny |= _run(values, steps[at], axes, 0, 1, wheels, block)
        work += steps[at, WORK]
        at += 1
    return at, tiny


@Kernel
def run_part(values: Floats, step: Ints, axes: Ints, part: int, parts: int) -> bool:
    """Work out one of several equal parts of a step's result."""
    wheels, block = np.empty((_MAX_AXES, 4), np.int64), np.empty((4, _MAX_BLOCK), np.uint32)
    return _run(values, step, axes, part, parts, wheels, block)


@Kernel
def normalise(cells: Floats, starts: Ints) -> None:
    """Each variable by its own sum, so that what is certain comes out as exactly 1."""
    for i in range(len(starts) - 1):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += cells[k]
        for k in range(starts[i], starts[i + 1]):
            cells[k] /= total


@helper
def _has_tiny(values: Floats, start: int, count: int) -> bool:
    found = 0
    for i in range(uint64(start), uint64(start + count)):
        found += (values[i] > 0) & (values[i] < TINY)
    return found > 0


@helper
def _split(
    step: Ints, axes: Ints, kept: int, wheels: Ints, count: int, block: Block
) -> tuple[int, int, int]:
    """Set up the kept or the summed axes. Gives the block's length, the turns, and the wheels."""
    row, length, turns, left, right = _KEPT_LEFT if kept else _SUMMED_LEFT, 1, 1, 1, 1
    block[row, 0] = block[row + 1, 0] = 0
    for i in range(step[FIRST_AXIS], step[END_AXIS]):
        size, who = axes[i, SIZE], axes[i, WHO]
        a, b = left if who & LEFT else 0, right if who & RIGHT else 0
        left, right = left * size if a else left, right * size if b else right
        if who & OUT != kept:
            continue
        if turns == 1 and length < _BLOCK and length * size <= _MAX_BLOCK:
            for k in range(uint64(length), uint64(length * size)):
                block[row, k] = block[row, k - uint64(length)] + uint64(a)
                block[row + 1, k] = block[row + 1, k - uint64(length)] + uint64(b)
            length *= size
        else:
            wheels[count, _LENGTH], wheels[count, _TURN] = size, 0
            wheels[count, _BY_LEFT], wheels[count, _BY_RIGHT] = a, b
            count, turns = count + 1, turns * size
    return length, turns, count


@helper
def _run(
    values: Floats, step: Ints, axes: Ints, part: int, parts: int, wheels: Ints, block: Block
) -> bool:
    terms, rounds, count = _split(step, axes, 0, wheels, 0, block)
    width, stretches, count = _split(step, axes, OUT, wheels, count, block)
    first, last, left, right = 0, stretches, step[LEFT_AT], step[RIGHT_AT]
    if parts > 1:
        first, last = stretches * part // parts, stretches * (part + 1) // parts
        turns = first * rounds
        for i in range(count):
            turns, wheels[i, _TURN] = divmod(turns, wheels[i, _LENGTH])
            left += wheels[i, _TURN] * wheels[i, _BY_LEFT]
            right += wheels[i, _TURN] * wheels[i, _BY_RIGHT]
    inner = step[FIRST_AXIS]
    run, who = (axes[inner, SIZE], axes[inner, WHO]) if step[END_AXIS] > inner else (1, 0)
    in_runs = _RUN <= run <= width and who & OUT != 0 and who != OUT
    tiny = False
    for stretch in range(first, last):
        out = step[OUT_AT] + stretch * width
        for k in range(uint64(width)):
            values[uint64(out) + k] = 0.0
        for _ in range(rounds):
            if in_runs:
                _runs(values, out, uint64(left), uint64(right), block, width, terms, run, who)
            else:
                _scattered(values, uint64(out), uint64(left), uint64(right), block, width, terms)
            for i in range(count):
                wheels[i, _TURN] += 1
                left += wheels[i, _BY_LEFT]
                right += wheels[i, _BY_RIGHT]
                if wheels[i, _TURN] < wheels[i, _LENGTH]:
                    break
                wheels[i, _TURN] = 0
                left -= wheels[i, _LENGTH] * wheels[i, _BY_LEFT]
                right -= wheels[i, _LENGTH] * wheels[i, _BY_RIGHT]
        tiny |= _has_tiny(values, out, width)
    return tiny


@helper
def _runs(v: Floats, out: int, left: uint64, right: uint64, block: Block, *shape: int) -> None:
    """The innermost axis is kept and long, so vector code runs along it. Zeros are skipped."""
    width, terms, run, who = shape
    for start in range(0, width, run):
        to = uint64(out + start)
        for t in range(uint64(terms)):
            a = left + block[_KEPT_LEFT, start] + block[_SUMMED_LEFT, t]
            b = right + block[_KEPT_RIGHT, start] + block[_SUMMED_RIGHT, t]
            if who & LEFT and who & RIGHT:
                for k in range(uint64(run)):
                    v[to + k] += v[a + k] * v[b + k]
            else:
                scalar, along = (v[b], a) if who & LEFT else (v[a], b)
                if scalar != 0:
                    for k in range(uint64(run)):
                        v[to + k] += scalar * v[along + k]


@helper
def _scattered(
    v: Floats, out: uint64, left: uint64, right: uint64, block: Block, width: int, terms: int
) -> None:
    """Any layout. Four cells are summed at once, so that no addition waits for the one before."""
    one, two, three = uint64(1), uint64(2), uint64(3)
    for k in range(uint64(0), uint64(width & -4), uint64(4)):
        a0, b0 = left + block[_KEPT_LEFT, k], right + block[_KEPT_RIGHT, k]
        a1, b1 = left + block[_KEPT_LEFT, k + one], right + block[_KEPT_RIGHT, k + one]
        a2, b2 = left + block[_KEPT_LEFT, k + two], right + block[_KEPT_RIGHT, k + two]
        a3, b3 = left + block[_KEPT_LEFT, k + three], right + block[_KEPT_RIGHT, k + three]
        to = out + k
        s0, s1, s2, s3 = v[to], v[to + one], v[to + two], v[to + three]
        for t in range(uint64(terms)):
            a, b = block[_SUMMED_LEFT, t], block[_SUMMED_RIGHT, t]
            s0 += v[a0 + a] * v[b0 + b]
            s1 += v[a1 + a] * v[b1 + b]
            s2 += v[a2 + a] * v[b2 + b]
            s3 += v[a3 + a] * v[b3 + b]
        v[to], v[to + one], v[to + two], v[to + three] = s0, s1, s2, s3
    for k in range(uint64(width & -4), uint64(width)):
        a0, b0, s0 = left + block[_KEPT_LEFT, k], right + block[_KEPT_RIGHT, k], v[out + k]
        for t in range(uint64(terms)):
            s0 += v[a0 + block[_SUMMED_LEFT, t]] * v[b0 + block[_SUMMED_RIGHT, t]]
        v[out + k] = s0
