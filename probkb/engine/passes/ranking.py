"""The k best assignments from one run of max-product, by Lawler's method.

A walk finds an assignment by taking one way at each of a series of forks. Taking the heaviest way
everywhere gives the best. Any other assignment is described by its detours, which are the forks
where it takes a lighter way. Its successors take the next lighter way at its last detour, or the
second heaviest at a later fork. So each assignment is reached once, from one that is no lighter.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count
from operator import add, mul, sub, truediv
from typing import Any, TypeVar

import numpy as np

from probkb.engine.semirings import LOGS, Array, Semiring

T = TypeVar("T")
Ways = tuple[Array, Array]  # the ways at a fork, heaviest first, and their weights in that order
Choose = Callable[[Ways], int]  # says which way to take at the next fork


def best_first(weights: Array) -> Ways:
    """The ways that have these weights, sorted. Of two that weigh the same, the earlier leads."""
    order = np.argsort(-weights, kind="stable")
    return order, weights[order]


def ranked(
    best: Any, bar: Any, semiring: Semiring, walk: Callable[[Choose], T]
) -> Iterator[tuple[Any, T]]:
    """The assignments that weigh more than `bar`, heaviest first, each after its weight.

    `best` is the weight of the heaviest. `walk(choose)` must call `choose` at each fork in turn,
    and return the assignment that it arrives at.
    """
    # On single numbers, these are many times quicker than the functions of the semiring.
    times, over = (add, sub) if semiring is LOGS else (mul, truediv)
    arrivals = count()  # Of two assignments that weigh the same, the one found earlier leads.
    waiting: list[tuple[Any, int, Any, Any]] = [(-best, next(arrivals), {}, (0, 0))]
    while waiting and -waiting[0][0] > bar:
        loss, _, detours, (last, rank) = heapq.heappop(waiting)
        detours = {**detours, last: rank}
        met: list[Array] = []
        yield -loss, walk(partial(_follow, detours, met))
        for fork in range(last, len(met)):
            weights, rank = met[fork], detours.get(fork, 0)
            if rank + 1 < len(weights):
                weight = times(-loss, over(weights[rank + 1], weights[rank]))
                if weight > bar:
                    heapq.heappush(waiting, (-weight, next(arrivals), detours, (fork, rank + 1)))


def _follow(detours: Mapping[int, int], met: list[Array], ways: Ways) -> int:
    """The way that the detours take at the next fork, whose weights are added to those `met`."""
    order, weights = ways
    rank = detours.get(len(met), 0)
    met.append(weights)
    return int(order[rank])
