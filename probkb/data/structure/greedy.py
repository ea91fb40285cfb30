"""Hill climbing over graphs: add, remove or reverse the arc that gains most."""

from __future__ import annotations

from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np

from probkb.data.structure.parent_sets import ParentSets
from probkb.model.histories import members
from probkb.model.numeric.numbers import Bools

_FEW_VARIABLES = 50  # Trying every pair of parents takes time in the cube of their number.


def topological(parents: Sequence[int]) -> list[int]:
    return list(TopologicalSorter(dict(enumerate(map(members, parents)))).static_order())


def hill_climb(sets: ParentSets, start: Sequence[int] = (), pairs: bool = False) -> list[int]:
    """Each variable's parents. `gains[v, u]` is that of adding the arc u -> v, or removing it.

    With `pairs`, two arcs are added at once where no single change gains.
    """
    n, parents = sets.size, list(start or sets.required)
    gains, arcs = np.empty((n, n)), np.zeros((n, n), bool)
    above = np.eye(n, dtype=bool)  # each variable's ancestors, and itself

    def rescore(v: int) -> None:
        gains[v], arcs[v] = sets.additions(v, parents[v]), False
        for u, score in sets.removals(v, parents[v]).items():
            gains[v, u] = score
        # In whole tolerances, so that rounding does not choose between equivalent arcs.
        gains[v] = np.trunc((gains[v] - sets.score(v, parents[v])) / sets.tolerance)
        arcs[v, list(members(parents[v]))] = True

    changed, is_stale = list(range(n)), True
    while True:
        for v in changed:
            rescore(v)
        for v in topological(parents) if is_stale else ():
            above[v] = above[arcs[v]].any(axis=0)
            above[v, v] = True
        possible = np.where(above.T & ~arcs, -np.inf, gains)
        v, u = divmod(int(possible.argmax()), n)
        gain, moves = possible[v, u], [(v, u)]
        turned = np.where(arcs, gains + gains.T, 0)
        for v, u in np.argwhere(turned > max(gain, 2)).tolist():
            if turned[v, u] > gain and above[arcs[v], u].sum() == 1:  # no other path from u to v
                gain, moves = turned[v, u], [(v, u), (u, v)]
        if gain <= 0:
            moves = _best_pair(sets, parents, above) if pairs and n <= _FEW_VARIABLES else []
        if not moves:
            return parents
        for v, u in moves:
            parents[v] ^= 1 << u
        changed, is_stale = [v for v, _ in moves], len(moves) > 1 or bool(arcs[moves[0]])
        if not is_stale:
            above[above[:, v]] |= above[u]


def _best_pair(sets: ParentSets, parents: list[int], above: Bools) -> list[tuple[int, int]]:
    """The two arcs into one variable that gain most together, if any do, as (child, parent).

    Where J = A xor B, neither A nor B says anything about J alone, so no single arc gains.
    """
    most, moves = sets.tolerance, []
    for v, own in enumerate(parents):
        may_join = (sets.additions(v, own) > -np.inf) & ~above[:, v]
        for u in np.flatnonzero(may_join).tolist():
            scores = np.where(may_join, sets.additions(v, own | 1 << u), -np.inf)
            gains = scores - sets.score(v, own)
            if gains.max() > most:
                most, moves = gains.max() + sets.tolerance, [(v, u), (v, int(gains.argmax()))]
    return moves
