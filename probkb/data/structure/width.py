"""Keeping a learned graph narrow enough for exact inference."""

from __future__ import annotations

import math
from collections.abc import Sequence

from probkb.data.structure.parent_sets import ParentSets
from probkb.model.histories import members


def narrowed(sets: ParentSets, parents: list[int], sizes: Sequence[int], cells: float) -> list[int]:
    """The graph without the weakest arcs of its dense core, until no table needs more `cells`."""
    parents = parents[:]
    while core := _core(parents, sizes, cells):
        losses = sorted(
            (sets.score(v, own) - score, v, u)
            for v, own in enumerate(parents)
            if (own | 1 << v) & core
            for u, score in sets.removals(v, own).items()
        )
        if not losses:  # all are required
            break
        for _, v, u in losses[: 1 + len(losses) // 50]:
            parents[v] ^= 1 << u
    return parents


def _core(parents: Sequence[int], sizes: Sequence[int], cells: float) -> int:
    """The variables that min-fill elimination of the moral graph leaves, within that table size."""
    near = [1 << v for v in range(len(parents))]  # with itself
    for v, own in enumerate(parents):
        for u in members(family := own | 1 << v):
            near[u] |= family

    def cost(v: int) -> tuple[bool, int, int]:
        size = math.prod(sizes[u] for u in members(near[v]))
        return size > cells, sum((near[v] & ~near[u]).bit_count() for u in members(near[v])), size

    costs = {v: cost(v) for v in range(len(parents))}
    while costs and not costs[v := min(costs, key=costs.__getitem__)][0]:
        del costs[v]
        for u in (others := list(members(near[v] ^ 1 << v))):
            near[u] = (near[u] | near[v]) ^ 1 << v
        costs |= {u: cost(u) for u in others}
    return sum(1 << v for v in costs)
