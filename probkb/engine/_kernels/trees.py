"""Local search on a contraction tree: simulated annealing, and optimal subtrees.

Both rearrange a few steps whose result stays the same, so kept variables stay kept. Neither mixes
steps of different stages, since a sum and a maximum do not commute.

Step t multiplies `operands[2 * t]` by the next. A tensor's row, in `rows`, is a count and then its
variables. Its `size`, and the `work` of making it, are logarithms in 64ths of a bit, which the
table `cells` turns back into numbers. It ends at twice the largest size allowed.
"""

from __future__ import annotations

import math

from probkb.engine._kernels.jit import Kernel, filled, helper, vector
from probkb.model.numeric.numbers import Floats, Ints

SWEEPS = 10
_BIT = 64
_SPARE = 8 * _BIT  # by how much the largest tensor may grow
_CHANCES = 256
_A_CELL = 2  # writing one takes as long as this many operations
_LEAVES = 8  # of a subtree
_SETS = 1 << _LEAVES
_LOOKS_A_TRY, _TRIES_A_SUBTREE = 8, 250  # what looking at a step and solving a subtree cost
Tree = tuple[Ints, Ints, Ints, Ints, Ints]  # operands, stage, rows, size, work
Scales = tuple[Ints, Floats, int]  # each variable's size, cells, and the length of a row


@Kernel
def improve(
    sizes: Ints,
    pairs: Ints,
    first: Ints,
    pool: Ints,
    heats: Floats,
    tries: int,
    seed: int,
    narrow: bool,
) -> tuple[Ints, float, float]:
    """`pair_up`'s forward steps again, after `SWEEPS` of annealing at each heat, and then solving
    subtrees for as long as so many more `tries` at a rotation would take.

    Also gives about how many operations the steps take, and the cells of their largest result.
    If they are to stay `narrow`, none outgrows the largest tensor that they began with.
    """
    n, total = len(sizes), len(first) - 1
    inputs, widest = total - len(pairs) // 4, 0
    bits, size, work = filled(n, 0), filled(total, 0), filled(total, 0)
    for t in range(total):
        for i in range(first[t], first[t + 1]):
            bits[pool[i]] = int(math.log2(sizes[pool[i]]) * _BIT + 0.5)
            size[t] += bits[pool[i]]
        widest = max(widest, size[t] + (0 if narrow else _SPARE))
    cells, width = filled(2 * widest + 1, 0.0), widest // _BIT + 2
    for i in range(len(cells)):
        cells[i] = cells[i - _BIT] * 2 if i >= _BIT else 2.0 ** (i / _BIT)
    operands, stage, rows = filled(2 * total, 0), filled(total, -1), filled(total * width, 0)
    tree, scales = (operands, stage, rows, size, work), (bits, cells, width)
    seen, stamp = filled(n, 0), 0
    for t in range(total):
        rows[t * width] = first[t + 1] - first[t]
        for i in range(first[t], first[t + 1]):
            rows[t * width + 1 + i - first[t]] = pool[i]
        if t >= inputs:
            s, stamp = 4 * (t - inputs), stamp + 1
            a, b = pairs[s + 1], pairs[s + 2]
            operands[2 * t], operands[2 * t + 1], stage[t] = a, b, pairs[s + 3]
            work[t] = size[a] + size[b] - _shared(rows, bits, seen, a * width, b * width, stamp)

    slack = filled(_CHANCES, 0.0)
    for heat in heats:
        for i in range(_CHANCES):  # Metropolis: by what factor a rotation may raise its own cost
            slack[i] = ((i + 0.5) / _CHANCES) ** -heat
        for _ in range(SWEEPS):
            for top in range(total - 1, inputs - 1, -1):
                seed, stamp = _next(seed), stamp + 3
                _rotate(tree, scales, top, seed >> 29, slack[seed >> 21 & 255], seen, stamp)

    subtree = filled(_LEAVES, 0), filled(_LEAVES, 0), filled(n, 0), filled(n, 0)
    tables = filled(_SETS, 0), filled(_SETS, 0), filled(_SETS, 0), filled(_SETS, 0.0)
    looks, heaviest = tries * _LOOKS_A_TRY, 0
    while looks > 0 and total > inputs:
        for t in range(inputs, total):
            heaviest = work[t] if t == inputs else max(heaviest, work[t])
        for top in range(inputs, total):  # by a chance that goes with the root of its work
            seed, looks = _next(seed), looks - 1
            if looks > 0 and cells[work[top] // 2] * 2**31 > cells[heaviest // 2] * seed:
                _solve(tree, scales, top, seed, subtree, tables)
                looks -= _TRIES_A_SUBTREE * _LOOKS_A_TRY

    # Depth first, from the last step back. The larger operand is made first, to hold less.
    steps, stack, asker = filled(len(pairs), 0), filled(total, total - 1), filled(total, 0)
    held, cost, widest = 1, 0.0, 0
    for s in range(total - inputs - 1, -1, -1):
        held -= 1
        t = stack[held]
        cost, widest = cost + cells[work[t]], max(widest, size[t])
        if asker[t]:
            steps[asker[t]] = inputs + s
        a, b = operands[2 * t], operands[2 * t + 1]
        if size[a] > size[b]:
            a, b = b, a
        steps[4 * s], steps[4 * s + 1], steps[4 * s + 2] = inputs + s, a, b
        steps[4 * s + 3], asker[a], asker[b] = stage[t], 4 * s + 1, 4 * s + 2
        for t in (b, a):
            stack[held], held = t, held + (t >= inputs)
    return vector(steps, len(steps)), cost, cells[widest]


@helper
def _next(seed: int) -> int:
    """A linear congruential generator of 31 bits, of which the high ones are the best."""
    return (seed * 1103515245 + 12345) & 0x7FFFFFFF


@helper
def _shared(rows: Ints, bits: Ints, seen: Ints, a: int, b: int, stamp: int) -> int:
    """The size of what two rows share. The first one's variables are left stamped."""
    for i in range(a + 1, a + 1 + rows[a]):
        seen[rows[i]] = stamp
    size = 0
    for i in range(b + 1, b + 1 + rows[b]):
        size += bits[rows[i]] * (seen[rows[i]] == stamp)
    return size


@helper
def _rotate(
    tree: Tree, scales: Scales, top: int, way: int, slack: float, seen: Ints, stamp: int
) -> None:
    """Turn (a × b) × c into (a × c) × b, in one of four ways, unless that costs too much more."""
    operands, stage, rows, size, work = tree
    bits, cells, width = scales
    side, half = way >> 1, way & 1
    if stage[operands[2 * top + side]] != stage[top]:
        side = 1 - side
    inner, c = operands[2 * top + side], operands[2 * top + 1 - side]
    if stage[inner] != stage[top]:
        return
    a, b = operands[2 * inner + half], operands[2 * inner + 1 - half]
    below = size[a] + size[c] - _shared(rows, bits, seen, a * width, c * width, stamp - 2)
    above = size[b] + size[top] - _shared(rows, bits, seen, top * width, b * width, stamp - 1)
    # The two steps have the same variables between them as before.
    between = below + above - (work[inner] + work[top] - size[inner])
    old = cells[work[inner]] + cells[work[top]] + _A_CELL * cells[size[inner]]
    new = cells[below] + cells[above] + _A_CELL * cells[between]
    if new > old * slack or 2 * between >= len(cells):
        return
    for i in range(b * width + 1, b * width + 1 + rows[b * width]):
        seen[rows[i]] = stamp - 1
    at = inner * width + 1
    for t in (a, c):
        for i in range(t * width + 1, t * width + 1 + rows[t * width]):
            v = rows[at] = rows[i]
            at += seen[v] == stamp - 1
            seen[v] = stamp
    rows[inner * width] = at - inner * width - 1
    operands[2 * inner + 1 - half], operands[2 * top + 1 - side] = c, b
    work[inner], work[top], size[inner] = below, above, between


@helper
def _solve(
    tree: Tree,
    scales: Scales,
    top: int,
    seed: int,
    subtree: tuple[Ints, Ints, Ints, Ints],
    tables: tuple[Ints, Ints, Ints, Floats],
) -> None:
    """Rebuild the top of a subtree in its cheapest form, by dynamic programming over its leaves."""
    operands, stage, rows, size, work = tree
    bits, cells, width = scales
    leaves, inner, variables, holders = subtree
    within, summed, split, least = tables  # by set of leaves
    leaves[0], count = top, 1
    while count < _LEAVES:  # open the steps that are heaviest, more or less
        best, most = -1, -1
        for i in range(count):
            seed = _next(seed)
            if stage[leaves[i]] == stage[top] and work[leaves[i]] + (seed >> 22) > most:
                best, most = i, work[leaves[i]] + (seed >> 22)
        if best < 0:
            break
        t = inner[count - 1] = leaves[best]
        leaves[best], leaves[count], count = operands[2 * t], operands[2 * t + 1], count + 1

    full, found = (1 << count) - 1, 0
    for k in range(count + 1):  # the result holds variables too, as if it were one more leaf
        row = (leaves[k] if k < count else top) * width
        for i in range(row + 1, row + 1 + rows[row]):
            if not holders[rows[i]]:
                variables[found], found = rows[i], found + 1
            holders[rows[i]] |= 1 << k
    for s in range(full + 1):
        within[s] = summed[s] = 0
    for i in range(found):
        v = variables[i]
        within[holders[v] & full] += bits[v]
        summed[holders[v] & full] += bits[v] * (holders[v] <= full)
    for k in range(count):  # the size of what no other leaf has, and of what is summed out
        for s in range(full + 1):
            if s >> k & 1:
                within[s] += within[s ^ 1 << k]
                summed[s] += summed[s ^ 1 << k]
    for k in range(count):
        summed[1 << k], least[1 << k], split[1 << k] = 0, 0.0, leaves[k]

    for s in range(3, full + 1):
        if s & (s - 1):
            met, a, least[s] = within[full] - within[full ^ s], (s - 1) & s, math.inf
            while a > s ^ a and 2 * (met - summed[s]) < len(cells):
                cost = least[a] + least[s ^ a]
                if cost < least[s]:
                    cost += (
                        cells[met - summed[a] - summed[s ^ a]] + _A_CELL * cells[met - summed[s]]
                    )
                    if cost < least[s]:
                        least[s], split[s] = cost, a
                a = (a - 1) & s

    leaves[0], made = full, 1  # from here on, the set of leaves below each inner step
    for k in range(count - 1):
        t, s, at = inner[k], leaves[k], inner[k] * width + 1
        met = within[full] - within[full ^ s]
        size[t], work[t] = met - summed[s], met - summed[split[s]] - summed[s ^ split[s]]
        for i in range(found):
            if holders[variables[i]] & s and holders[variables[i]] & ~s:
                rows[at], at = variables[i], at + 1
        rows[t * width] = at - t * width - 1
        for side in range(2):
            a = s ^ split[s] if side else split[s]
            if a & (a - 1):
                operands[2 * t + side], leaves[made], made = inner[made], a, made + 1
            else:
                operands[2 * t + side] = split[a]
    for i in range(found):
        holders[variables[i]] = 0
