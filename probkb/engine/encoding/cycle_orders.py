"""Orders in which to eliminate a cycle's members. They decide what can be answered.

Tables do best with few links at each step, wherever in the graph that is. A decision diagram
needs a sweep across the graph, whose frontier stays short.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np

from probkb.engine._kernels.ordering import order_by
from probkb.engine._kernels.pruning import Tensors
from probkb.engine.encoding.factor_graph import ints
from probkb.model.cycles import Cycle
from probkb.model.variables.graph import inverted

_GROWTH = 4.0  # how many times more states a frontier has with one more member
_LONGEST = 40  # members in a frontier, past which an order is given up
_EFFORT, _STATES_A_STEP = 20_000, 1000  # the most steps for all the tries, and what one must earn


class Sweep(NamedTuple):
    """The `first` members have at most two neighbours by their turn. `frontier` is the longest."""

    first: list[int]
    swept: list[int]
    frontier: int


def least_fill(cycle: Cycle) -> list[int]:
    """Each member in turn is the one that links the fewest others anew. It may stop short."""
    size, none = len(cycle.members), ints(())
    ends = ints(chain(*((u, v) for v, own in enumerate(cycle.uses) for u in own if u != v)))
    starts = np.arange(0, len(ends) + 1, 2)
    pairs = Tensors(none, np.full(size, 2), none, none, starts, ends, none, none, none, {})
    return list(order_by(pairs, np.zeros(size, np.int64)).variables.tolist())


def sweep(cycle: Cycle, asked: Collection[int], last: Collection[int]) -> Sweep:
    """The best of some greedy sweeps, from different starts. These members come `last`.

    Members in series or at a dead end go first unless `asked`, as that makes no frontier longer.
    """
    both_ways = enumerate(zip(cycle.uses, inverted(cycle.uses)))
    links = {v: {*uses, *users} - {v} for v, (uses, users) in both_ways}
    reduced, waiting = [], list(links)
    while waiting:
        if (v := waiting.pop()) in links and len(links[v]) <= 2 and v not in asked:
            reduced.append(v)
            for u in (ends := links.pop(v)):
                links[u].remove(v)
                links[u] |= ends - {u}
            waiting += sorted(ends)
    free = [v for v in links if v not in last]
    near = _breadth_first(links, [*last] or free[:1])
    far = [v for v in reversed(dict.fromkeys([*near, *free])) if v not in last]
    best, random = (_GROWTH**_LONGEST, _LONGEST, far), Random(0)
    for tried, start in enumerate(chain(far[:1], far[-1:], random.sample(far, len(far)) * 8)):
        if tried > 1 and tried * len(far) > min(best[0] / _STATES_A_STEP, _EFFORT):
            break
        best = _greedy(links, start, last, best[0], random if tried % 2 else None) or best
    return Sweep(reduced, [*best[2], *last], best[1] if free else len(last))


def _breadth_first(links: dict[int, set[int]], starts: Sequence[int]) -> list[int]:
    found, seen = list(starts), set(starts)
    for v in found:
        found += sorted(links[v] - seen)
        seen |= links[v]
    return found


def _greedy(
    links: dict[int, set[int]],
    start: int,
    last: Collection[int],
    bound: float,
    random: Random | None,
) -> tuple[float, int, list[int]] | None:
    """Each member in turn adds the fewest to the frontier. Returns the cost, width and order.

    A tie goes to the member that has waited longest, or is broken at `random`.
    """
    growth = {v: len(own) for v, own in links.items()}  # of the frontier, if that member went next
    left = dict.fromkeys(v for v in links if v not in last)
    reached, near = set[int](), {start: 0.0}
    order, cost, longest = list[int](), 0.0, 0
    while left:
        near = near or {next(iter(left)): 0}
        _, _, v = min([(growth[u], tie, u) for u, tie in near.items()])
        for u in sorted({v, *links[v]} - reached):
            reached.add(u)
            for other in (u, *links[u]):
                growth[other] -= 1
                if other in left and other not in near:
                    near[other] = random.random() if random else len(reached)
        del near[v], left[v]
        order.append(v)
        longest = max(longest, frontier := len(reached) - len(order))
        new_links = len(links[v] & left.keys())  # Each doubles the states until the member goes.
        if (cost := cost + _GROWTH ** min(frontier + new_links / 2 - 1, _LONGEST)) >= bound:
            return None
    return cost, longest, order
