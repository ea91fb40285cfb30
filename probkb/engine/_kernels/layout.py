"""Memory planning: every tensor gets a place in one array, by best fit, and each step its axes.

`steps` is (steps, 7) and `axes` is (axes, 2), with the columns named below. Tensor t has the
variables `pool[first[t]:first[t + 1]]`, and the cells from `places[t]` on, the last axis fastest.
"""

from __future__ import annotations

import numpy as np

from probkb.engine._kernels.jit import Kernel, filled, helper, vector
from probkb.model.numeric.numbers import Ints

OUT_AT, LEFT_AT, RIGHT_AT, FIRST_AXIS, END_AXIS, WORK, STAGE = range(7)  # the columns of `steps`
SIZE, WHO = range(2)  # the columns of `axes`
OUT, LEFT, RIGHT = 1, 2, 4  # the bits of WHO: which of a step's three tensors have the axis
_LONGEST_INNER, _LONGEST_OUTER = 1024, 64  # merged axes stay short enough to be tiled
_HOLES = 48


@helper
def _take(holes: Ints, cells: int) -> int:
    """The start of a free stretch, from the smallest hole that is long enough, or -1."""
    best = -1
    for h in range(2, 2 * holes[0] + 2, 2):
        if cells <= holes[h + 1] and (best < 0 or holes[h + 1] < holes[best + 1]):
            best = h
    if best < 0:
        return -1
    start: int = holes[best]
    holes[best], holes[best + 1] = start + cells, holes[best + 1] - cells
    if not holes[best + 1]:
        _remove(holes, best)
    return start


@helper
def _remove(holes: Ints, h: int) -> None:
    holes[h], holes[h + 1] = holes[2 * holes[0]], holes[2 * holes[0] + 1]
    holes[0] -= 1


@helper
def _free(holes: Ints, start: int, cells: int, top: int) -> int:
    """Make a stretch a hole, joined to its neighbours. Returns the new top of the used part."""
    smallest = 2
    for h in range(2 * holes[0], 0, -2):
        if holes[h] + holes[h + 1] == start or start + cells == holes[h]:
            start, cells = min(start, holes[h]), cells + holes[h + 1]
            _remove(holes, h)
    if start + cells == top:
        return start
    if holes[0] == _HOLES:
        for h in range(2, 2 * _HOLES + 2, 2):
            smallest = h if holes[h + 1] < holes[smallest + 1] else smallest
        _remove(holes, smallest)
    holes[0] += 1
    holes[2 * holes[0]], holes[2 * holes[0] + 1] = start, cells
    return top


@Kernel
def lay_out(
    sizes: Ints, axis: Ints, pairs: Ints, first: Ints, pool: Ints, results: Ints, reuse: int
) -> tuple[Ints, Ints, Ints, Ints, int, float]:
    """The steps, the axes, each tensor's place and cells, the array's length, and all the work.

    Axes run from the innermost, and neighbours that the same tensors have are merged. The place
    of a tensor of at least `reuse` cells is used again once it is done with.
    """
    count, total = len(pairs) // 4, len(first) - 1
    cells, last_use, places = filled(total, 1), filled(total, 0), filled(total, 0)
    top = listed = 0
    for t in range(total):
        for i in range(first[t], first[t + 1]):
            cells[t] *= sizes[pool[i]]
        if t < total - count:
            places[t], top = top, top + cells[t]
    for i in range(4 * count):
        if i % 4 < 3:
            last_use[pairs[i]] = i // 4
            listed += first[pairs[i] + 1] - first[pairs[i]]
    for t in results:
        last_use[t] = count
    holes = filled(2 * _HOLES + 2, 0)  # how many, then (start, length) for each
    steps, axes = filled(7 * count, 0), filled(2 * listed, 0)
    peak, all_work, end = top, 0.0, 0
    for s in range(count):
        out, a, b, stage = pairs[4 * s], pairs[4 * s + 1], pairs[4 * s + 2], pairs[4 * s + 3]
        places[out] = _take(holes, cells[out]) if cells[out] >= reuse else -1
        if places[out] < 0:
            places[out], top = top, top + cells[out]
            peak = max(peak, top)
        for t in (a, b):
            if cells[t] >= reuse and last_use[t] == s and t >= total - count:
                top = _free(holes, places[t], cells[t], top)

        begin, work = end, 1
        i, j, k = first[out + 1] - 1, first[a + 1] - 1, first[b + 1] - 1
        while i >= first[out] or j >= first[a] or k >= first[b]:
            x = axis[pool[i]] if i >= first[out] else -1
            y = axis[pool[j]] if j >= first[a] else -1
            z = axis[pool[k]] if k >= first[b] else -1
            last = max(x, y, z)
            size = sizes[pool[i] if x == last else pool[j] if y == last else pool[k]]
            who = OUT * (x == last) + LEFT * (y == last) + RIGHT * (z == last)
            i, j, k, work = i - (x == last), j - (y == last), k - (z == last), work * size
            longest = _LONGEST_INNER if end == begin + 2 else _LONGEST_OUTER
            if end > begin and axes[end - 1] == who and axes[end - 2] * size <= longest:
                axes[end - 2] *= size
            else:
                axes[end], axes[end + 1], end = size, who, end + 2
        all_work += work
        at = 7 * s
        steps[at + OUT_AT], steps[at + WORK], steps[at + STAGE] = places[out], work, stage
        steps[at + LEFT_AT], steps[at + RIGHT_AT] = places[a], places[b]
        steps[at + FIRST_AXIS], steps[at + END_AXIS] = begin // 2, end // 2
    return (
        vector(steps, 7 * count).reshape(count, 7),
        vector(axes, end).reshape(end // 2, 2),
        vector(places, total),
        vector(cells, total),
        peak,
        all_work,
    )


@Kernel
def locate(
    sizes: Ints,
    starts: Ints,
    scopes: Ints,
    strides: Ints,
    offsets: Ints,
    first: Ints,
    pool: Ints,
    places: Ints,
    cells: Ints,
    results: Ints,
) -> tuple[Ints, Ints]:
    """Where each input cell comes from among the factors' entries, and where each result lies."""
    last = len(offsets) - 1
    sources = np.empty(places[last] + cells[last], np.int64)
    for t in range(last + 1):
        at, done = places[t], 1
        sources[at] = offsets[t]
        for i in range(first[t + 1] - 1, first[t] - 1, -1):
            j = starts[t]
            while scopes[j] != pool[i]:
                j += 1
            for state in range(1, sizes[pool[i]]):
                to, shift = at + state * done, state * strides[j]
                if done < 16:
                    for k in range(done):
                        sources[to + k] = sources[at + k] + shift
                else:
                    np.add(sources[at : at + done], shift, sources[to : to + done])
            done *= sizes[pool[i]]
    count = 0
    for t in results:
        count += cells[t]
    outputs, at = filled(count, 0), 0
    for t in results:
        for k in range(cells[t]):
            outputs[at], at = places[t] + k, at + 1
    return sources, vector(outputs, count)
