"""Bucket elimination as a contraction tree: a flat list of steps, each of two tensors.

`pairs` has four numbers a step: its result, its two operands, and its stage. Inputs are the first
tensors. All keep their axes in one common order, so that no step needs to transpose anything.
"""

from __future__ import annotations

import numpy as np

from probkb.engine._kernels.jit import Kernel, doubled, filled, vector
from probkb.engine._kernels.ordering import KEEP
from probkb.engine._kernels.pruning import Order, Tensors
from probkb.model.numeric.numbers import Ints

DERIVATIVE, SHARE = 1, 2  # what the backward pass gives for an input: d total / d entry, × entry
_WINDOW = 12  # how many of a bucket's tensors are weighed against each other
_NO_AXIS = 1 << 62
_NONE = np.zeros(0, np.int64)


def forward_steps(tensors: Tensors, stages: Ints, order: Order) -> tuple[Ints, Ints, Ints]:
    """The pairs and the tensors' scopes, for weighing an order."""
    graph = tensors.sizes, tensors.starts, tensors.scopes, stages
    return pair_up(*graph, order.variables, order.tree, _NONE, _NONE)[:3]


@Kernel
def pair_up(
    sizes: Ints,
    starts: Ints,
    scopes: Ints,
    stages: Ints,
    order: Ints,
    tree: Ints,
    keep: Ints,
    wanted: Ints,
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """The pairs, the tensors' scopes (`first` and `pool`), the results, and the axes' order.

    A `tree` gives the forward pairs, and `order` then only orders the axes.
    The backward pass (reverse-mode differentiation) is more steps of the same kind: the derivative
    by one operand is the product of the other operand and the derivative by the result.
    """
    n, inputs = len(sizes), len(starts) - 1
    turn, axis, holders, marked = filled(n, n), filled(n, 0), filled(n, 0), filled(n, -1)
    # Kept variables are outermost, as asked. Those that last longest make the inner loops.
    for i in range(n):
        axis[order[i]] = len(keep) + i
        if stages[order[i]] != KEEP:
            turn[order[i]] = i
    for i in range(len(keep)):
        axis[keep[i]] = i
    most = inputs + max(inputs + n, len(tree) // 4)  # tensors in the forward pass
    first, cells = filled(3 * most + inputs if len(wanted) else most + 1, 0), filled(most, 1.0)
    pool, steps = filled(4 * len(scopes) + n, 0), filled(4 * len(first), 0)
    bucket, neighbour, waiting = filled(n + 1, -1), filled(most, -1), filled(most, 0)
    tensors = count = root = held = 0
    now = -1
    while True:
        at = first[tensors]
        if at + n > len(pool):
            pool = doubled(pool)
        if tensors < inputs:
            for i in range(starts[tensors], starts[tensors + 1]):
                k, at = at, at + 1
                while k > first[tensors] and axis[pool[k - 1]] > axis[scopes[i]]:
                    pool[k], k = pool[k - 1], k - 1
                pool[k] = scopes[i]
        else:
            if len(tree):
                if count == len(tree):
                    root = tensors - 1
                    break
                a, b, stage = tree[count + 1], tree[count + 2], tree[count + 3]
            else:
                while not held and now < n:
                    now += 1
                    t = bucket[now]
                    while t >= 0:
                        waiting[held], held, t = t, held + 1, neighbour[t]
                if now == n and held < 2:
                    root = waiting[0] if held else 0
                    break
                # The smallest tensor, times whichever other adds least to it, or else times 1.
                a = b = 0
                for _ in range(min(held, 2)):
                    a, best, least = b, 0, 1e300
                    for i in range(first[a], first[a + 1]):
                        marked[pool[i]] = a
                    for k in range(max(0, held - _WINDOW), held):
                        union = cells[waiting[k]] * 1e-9 + cells[a]
                        for i in range(first[waiting[k]], first[waiting[k] + 1]):
                            union *= 1 if marked[pool[i]] == a else sizes[pool[i]]
                        if union < least:
                            best, least = k, union
                    b, held = waiting[best], held - 1
                    waiting[best] = waiting[held]
                stage = stages[order[now]] if now < n else KEEP
            i, j = first[a], first[b]
            while i < first[a + 1] or j < first[b + 1]:
                x = axis[pool[i]] if i < first[a + 1] else _NO_AXIS
                y = axis[pool[j]] if j < first[b + 1] else _NO_AXIS
                v = pool[i] if x <= y else pool[j]
                holders[v] -= int(x <= y) + int(y <= x)
                i, j = i + int(x <= y), j + int(y <= x)
                if holders[v] or stages[v] != stage or stage == KEEP:
                    pool[at], at = v, at + 1
            steps[count], steps[count + 1], steps[count + 2] = tensors, a, b
            steps[count + 3], count = stage, count + 4
        home = n
        for i in range(first[tensors], at):
            cells[tensors] *= sizes[pool[i]]
            holders[pool[i]] += 1
            home = min(home, turn[pool[i]])
        if home == now:
            waiting[held], held = tensors, held + 1
        elif tensors:  # tensor 0 is the number 1
            neighbour[tensors], bucket[home] = bucket[home], tensors
        first[tensors + 1], tensors = at, tensors + 1

    results, outputs = filled(len(wanted) + 1, root), 1
    if len(wanted):
        needed, derivative, forward = filled(tensors, 0), filled(tensors, 0), count
        for t in range(inputs):
            needed[t] = wanted[t]
        for s in range(0, forward, 4):
            needed[steps[s]] = needed[steps[s + 1]] | needed[steps[s + 2]]
        for job in range(forward // 2 + inputs):  # each operand from the last, then each input
            if job < forward // 2:
                s = forward - 4 - job // 2 * 4
                t, a, b = steps[s + 1 + job % 2], derivative[steps[s]], steps[s + 2 - job % 2]
            else:
                t = b = job - forward // 2
                a = derivative[t]
            if needed[t] if job < forward // 2 else wanted[t] == SHARE:
                if first[tensors] + n > len(pool):
                    pool = doubled(pool)
                for i in range(first[t + 1] - first[t]):
                    pool[first[tensors] + i] = pool[first[t] + i]
                first[tensors + 1] = first[tensors] + first[t + 1] - first[t]
                steps[count], steps[count + 1], steps[count + 2], count = tensors, a, b, count + 4
                derivative[t], tensors = tensors, tensors + 1
            if job >= forward // 2 and wanted[t]:
                results[outputs], outputs = derivative[t], outputs + 1
    return (
        vector(steps, count),
        vector(first, tensors + 1),
        vector(pool, first[tensors]),
        vector(results, outputs),
        vector(axis, n),
    )
