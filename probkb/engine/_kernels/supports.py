"""Arc consistency on the tensors' zeros; then idle axes are dropped, and barren variables pruned.

Entries are known by their `codes`: 0 and 1 for those numbers, and equal only for equal numbers.
Variable v has the states `live[at[v]:at[v] + left[v]]`.
"""

from __future__ import annotations

from probkb.engine._kernels.jit import Kernel, filled, helper, vector
from probkb.model.numeric.numbers import Floats, Ints


@helper
def _list_cells(
    cells: Ints, start: int, offset: int, first: int, end: int, tables: tuple[Ints, ...]
) -> int:
    """Write where a tensor's live entries lie, its first axis fastest. Gives their number."""
    scopes, strides, idle, live, at, left = tables
    cells[start], count = offset, 1
    for i in range(first, end):
        v = scopes[i]
        states = 1 if idle[i] else left[v]
        for k in range(states - 1, -1, -1):
            for c in range(start, start + count):
                cells[c + k * count] = cells[c] + live[at[v] + k] * strides[i]
        count *= states
    return count


@Kernel
def propagate(
    sizes: Ints,
    starts: Ints,
    scopes: Ints,
    strides: Ints,
    offsets: Ints,
    owners: Ints,
    needed: Ints,
    codes: Floats,
    room: int,
) -> tuple[bool, Ints, Ints, Ints, Ints, Ints]:
    """Whether anything is possible, `live`, `left`, the idle axes, and the tensors' entries.

    Those of tensor t are `cells[ends[t]:ends[t + 1]]`, and none if it can go. It sums to 1 over
    `owners[t]`, unless that is -1. A `needed` variable is never pruned.
    """
    n, tensors = len(sizes), len(offsets)
    at, left, pinned = filled(n + 1, 0), filled(n, 0), filled(n, 0)
    for v in range(n):
        at[v + 1], left[v], pinned[v] = at[v] + sizes[v], sizes[v], needed[v]
    live, supported = filled(at[n], 0), filled(at[n], 0)
    for v in range(n):
        for k in range(sizes[v]):
            live[at[v] + k] = k
    head, holders, own = filled(n, -1), filled(n, 0), filled(n, -1)
    following, holder, idle = filled(len(scopes), 0), filled(len(scopes), 0), filled(len(scopes), 0)
    queue, queued, cells = filled(tensors, 0), filled(tensors, 1), filled(room, 0)
    for t in range(tensors):
        queue[t] = tensors - 1 - t  # ancestors first
        if owners[t] >= 0:
            own[owners[t]] = t
        for i in range(starts[t], starts[t + 1]):
            following[i], holder[i] = head[scopes[i]], t
            head[scopes[i]] = i
            holders[scopes[i]] += 1
    tables = scopes, strides, idle, live, at, left

    done, end, possible = 0, tensors, True
    while done < end and possible:
        t, done = queue[done % tensors], done + 1
        count, zeros = _list_cells(cells, 0, offsets[t], starts[t], starts[t + 1], tables), 0
        for c in range(count):
            zeros += 1 if codes[cells[c]] == 0 else 0
        possible, step = zeros < count, 1
        for i in range(starts[t], starts[t + 1] if zeros and possible else 0):
            v, kept = scopes[i], 0
            states = left[v]
            for c in range(count):
                if codes[cells[c]] != 0:
                    supported[at[v] + c // step % states] = 1
            for k in range(at[v], at[v] + states):
                if supported[k]:
                    live[at[v] + kept], supported[k], kept = live[k], 0, kept + 1
            left[v], step = kept, step * states
            if kept < states and owners[t] != v:  # its own table no longer sums to 1
                pinned[v] = 1
            link = head[v] if kept < states else -1
            while link >= 0:
                if not queued[holder[link]]:
                    queue[end % tensors], queued[holder[link]], end = holder[link], 1, end + 1
                link = following[link]
        queued[t] = 0

    for t in range(tensors):
        count, step = _list_cells(cells, 0, offsets[t], starts[t], starts[t + 1], tables), 1
        for i in range(starts[t], starts[t + 1]):
            v = scopes[i]
            # A variable stays in one tensor at least, or its states would not be counted.
            same = left[v] == 1 or (owners[t] != v and holders[v] > 1)
            for c in range(count if left[v] > 1 else 0):
                if not same:
                    break
                if c // step % left[v]:
                    same = codes[cells[c]] == codes[cells[c - step]]
            if same:
                idle[i], holders[v] = 1, holders[v] - 1
            step *= left[v]

    gone = filled(tensors, 0)
    for root in range(n):
        queue[0], end = own[root], 1 if own[root] >= 0 and holders[root] == 1 else 0
        while end:
            t, end = queue[end - 1], end - 1
            if not pinned[owners[t]]:
                gone[t] = 1
                for i in range(starts[t], starts[t + 1]):
                    v = scopes[i]
                    holders[v] -= 1 - idle[i]
                    if not idle[i] and holders[v] == 1 and own[v] >= 0:
                        queue[end], end = own[v], end + 1

    ends = filled(tensors + 1, 0)
    for t in range(tensors):
        count = _list_cells(cells, ends[t], offsets[t], starts[t], starts[t + 1], tables)
        if gone[t] or (count == 1 and codes[cells[ends[t]]] == 1):
            count = 0
        ends[t + 1] = ends[t] + count
    return (
        possible,
        vector(live, at[n]),
        vector(left, n),
        vector(idle, len(scopes)),
        vector(ends, tensors + 1),
        vector(cells, ends[tensors]).copy(),
    )
