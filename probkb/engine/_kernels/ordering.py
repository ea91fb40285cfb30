"""Elimination orders: greedy min-fill and its kin, with restarts. They see sizes, never numbers.

Tensor t has the variables `scopes[starts[t]:starts[t + 1]]`; `stages` and `bias` are by variable.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from operator import attrgetter

import numpy as np

from probkb.engine._kernels.jit import Kernel, filled, helper, vector
from probkb.engine._kernels.pruning import Order, Tensors
from probkb.model.numeric.numbers import Floats, Ints
from probkb.tuning import TUNING

SUM, MAX, KEEP = 0, 1, 2  # the stages: all of one are eliminated before any of the next
WEIGHTED_FILL, FILL, SMALLEST, AS_GIVEN = range(4)
HOPELESS = 1e16  # an order is abandoned at this cost

# Trying another order is worth it while the search has cost less than a share of the run.
_LAST = 1 << 62
_NO_BIAS = np.zeros(0)
_CELLS_PER_EFFORT, _EFFORT_A_RUN = 80, 50_000
_MAX_EFFORTS = 30_000_000, 2_000_000, 800_000  # less when a refusal is likely: it must be quick
_BRIEF = 1_000_000


def best_order(
    tensors: Tensors,
    stages: Ints,
    worth: float = 1,
    limit: float = HOPELESS,
    judge: Callable[[Order], float] = attrgetter("cost"),
    runs: int = 1,
    brief: bool = False,
) -> Order:
    """Weighted min-fill, then other tries while they cost less than they can save.

    `worth` is what a cell costs, in float operations; an order past `limit` cells will be refused.
    A plan that may have more `runs` earns a longer search, though not so long as to delay them.
    A `brief` search leaves a dear job to `search.improved`, which gains more in the same time.
    """
    best = tensors.greedy.pop(stages.tobytes(), None) or order_by(tensors, stages)
    least, effort = judge(best), best.effort
    if least * worth * runs <= effort * _CELLS_PER_EFFORT:
        return best
    enough = max(_BRIEF, 8 * effort)
    for rule, bias in _tries(tensors):
        order = order_by(tensors, stages, rule, bias, min(least, HOPELESS))
        effort += order.effort
        if (cost := judge(order)) < least:
            best, least = order, cost
        most = _MAX_EFFORTS[(best.cost > limit) + (best.cost > 30 * limit)]
        if brief and least * worth > TUNING.search_above:
            most = min(most, enough)
        earned = least * worth / _CELLS_PER_EFFORT
        if effort > min(most, earned + (runs - 1) * min(earned, _EFFORT_A_RUN)):
            break
    return best


def greedy_cost(tensors: Tensors, stages: Ints, bound: float) -> float:
    """The cells that weighted min-fill takes. It gives up once they pass the bound.

    An order that it finishes is kept, since `best_order` starts with the same one.
    """
    order = order_by(tensors, stages, bound=bound)
    if order.cost <= min(bound, HOPELESS):
        tensors.greedy[stages.tobytes()] = order
    return order.cost


def order_by(
    tensors: Tensors,
    stages: Ints,
    rule: int = WEIGHTED_FILL,
    bias: Floats = _NO_BIAS,
    bound: float = HOPELESS,
) -> Order:
    """One greedy order, which is abandoned once its cost passes `bound`."""
    room = min(8 * len(tensors.scopes), 2 * len(tensors.scopes) + 100_000) + 16
    while True:
        found = eliminate(
            tensors.sizes, tensors.starts, tensors.scopes, stages, rule, bias, bound, room
        )
        if found[-1]:  # the edges fitted
            return Order(*found[:-1])
        room *= 6


def _tries(tensors: Tensors) -> Iterator[tuple[int, Floats]]:
    n = len(tensors.sizes)
    for walks in (3, 2):  # from either end
        yield AS_GIVEN, sweep(n, tensors.starts, tensors.scopes, walks)
    yield FILL, _NO_BIAS
    yield SMALLEST, _NO_BIAS
    random = np.random.default_rng(0)
    for _ in range(100):
        for rule, noise in ((WEIGHTED_FILL, 1.0), (FILL, 0.6), (WEIGHTED_FILL, 4), (SMALLEST, 0.3)):
            yield rule, 1 + noise * random.random(n)


@helper
def _spot(edges: Ints, u: int, w: int) -> int:
    """Where the edge is in a hash table, or the empty place where it would go."""
    key = (u << 31 | w) if u > w else (w << 31 | u)
    spot: int = ((u + w) * 40503 + u * w) & (len(edges) - 1)
    while edges[spot] and edges[spot] != key:
        spot = (spot + 1) & (len(edges) - 1)
    return spot


@helper
def _rank(tree: Ints, v: int, key: int) -> None:
    """Set a leaf of a tournament tree, whose root is the least of them."""
    at = len(tree) // 2 + v
    while at and tree[at] != key:
        tree[at], key, at = key, min(key, tree[at ^ 1]), at >> 1


@Kernel
def eliminate(
    sizes: Ints,
    starts: Ints,
    scopes: Ints,
    stages: Ints,
    rule: int,
    bias: Floats,
    bound: float,
    room: int,
) -> tuple[Ints, float, float, int, Ints, Ints, bool]:
    """Greedy elimination, with `room` for so many edges.

    Scores are kept up to date edge by edge, so a variable with many neighbours costs no more.
    """
    n, slots = len(sizes), 2
    while slots < 2 * room:
        slots *= 2
    weight, bits, clique_bits = filled(n, 0), filled(n, 0), filled(n, 0)
    for v in range(n):
        weight[v] = sizes[v] if rule == WEIGHTED_FILL else int(rule == FILL)
        bits[v] = clique_bits[v] = int(math.log2(sizes[v]) * 16 + 0.5)
    head, degree, around, fill = filled(n, -1), filled(n, 0), filled(n, 0), filled(n, 0)
    target, following = filled(2 * room, 0), filled(2 * room, 0)  # linked lists of neighbours
    edges, tree = filled(slots, 0), filled(2 * n + 2, _LAST)
    gone, changed, touched, members = filled(n, 0), filled(n, 0), filled(n, 0), filled(n, 0)
    order, clique_starts, cliques = filled(n, 0), filled(n + 1, 0), filled(room, 0)
    cost, widest, effort, stage = 0.0, 1.0, 0, SUM - 1
    done = links = stale = tensor = 0

    while done < n and links < 2 * room:
        # The variables to join: first each scope, then each eliminated variable's neighbours.
        v, count = -1, 0
        if tensor + 1 < len(starts):
            for i in range(starts[tensor], starts[tensor + 1]):
                members[count], count = scopes[i], count + 1
            tensor += 1
        else:
            for i in range(stale):
                u = touched[i]
                changed[u] = 0
                if stages[u] == stage and not gone[u]:
                    score = 16.0 if rule == AS_GIVEN else 1024.0 * fill[u] + clique_bits[u]
                    score = min(score * bias[u] if len(bias) else score, _LAST // 2 // n)
                    _rank(tree, u, int(score) * n + u)
            effort, stale = effort + 2 * stale, 0
            if tree[1] == _LAST:
                stage, stale = stage + 1, n
                for u in range(n):
                    touched[u] = u
                continue
            v = order[done] = tree[1] % n
            _rank(tree, v, _LAST)
            cells, edge = float(sizes[v]), head[v]
            while edge >= 0:
                u, edge = target[edge], following[edge]
                if not gone[u]:
                    members[count] = cliques[clique_starts[done] + count] = u
                    count, cells = count + 1, cells * sizes[u]
            clique_starts[done + 1], done = clique_starts[done] + count, done + 1
            cost, widest = cost + cells, max(widest, cells)
            if cost > bound:
                break

        effort += 8 + count * count // 2
        for i in range(count if v < 0 or weight[v] == 0 or fill[v] else 0):
            for j in range(i):
                u, w = members[i], members[j]
                spot = _spot(edges, u, w)
                if edges[spot] or links == 2 * room:
                    continue
                edges[spot] = max(u, w) << 31 | min(u, w)
                if degree[u] > degree[w]:
                    u, w = w, u
                common, edge, before = 0, head[u] if weight[u] else -1, -1
                effort += 4 + degree[u] * (weight[u] > 0)
                while edge >= 0:
                    c = target[edge]
                    if gone[c] and before >= 0:
                        following[before] = following[edge]
                    else:
                        before = edge
                        if not gone[c] and edges[_spot(edges, c, w)]:
                            common += weight[c]
                            fill[c] -= weight[u] * weight[w]
                            if not changed[c]:
                                changed[c], touched[stale], stale = 1, c, stale + 1
                    edge = following[edge]
                for _ in range(2):
                    fill[u] += weight[w] * (around[u] - common)
                    around[u] += weight[w]
                    clique_bits[u] += bits[w]
                    degree[u] += 1
                    target[links], following[links], head[u] = w, head[u], links
                    u, w, links = w, u, links + 1

        if v >= 0:
            gone[v] = 1
            for i in range(count):
                u = members[i]
                around[u] -= weight[v]
                fill[u] -= weight[v] * (around[u] - around[v] + weight[u])
                clique_bits[u] -= bits[v]
                degree[u] -= 1
                if not changed[u]:
                    changed[u], touched[stale], stale = 1, u, stale + 1
    return (
        vector(order, done),
        cost,
        widest,
        effort,
        vector(clique_starts, done + 1),
        vector(cliques, clique_starts[done]),
        links < 2 * room,
    )


@Kernel
def sweep(n: int, starts: Ints, scopes: Ints, walks: int) -> Floats:
    """Each variable's turn in a breadth-first walk from a far corner: far better on grids."""
    head, following, holder = filled(n, -1), filled(len(scopes), -1), filled(len(scopes), 0)
    for t in range(len(starts) - 1):
        for i in range(starts[t], starts[t + 1]):
            following[i], holder[i] = head[scopes[i]], t
            head[scopes[i]] = i
    walk, turns = filled(n, 0), np.zeros(n)
    for v in range(n):
        walk[v] = v
    for _ in range(walks):  # each walk starts where the last one ended
        roots, walk, done, found = walk, filled(n, 0), 0, 0
        turns[:] = 0
        for root in roots[::-1]:
            if not turns[root]:
                walk[found], turns[root], found = root, found + 1, found + 1
            while done < found:
                link, done = head[walk[done]], done + 1
                while link >= 0:
                    for i in range(starts[holder[link]], starts[holder[link] + 1]):
                        v = scopes[i]
                        if not turns[v]:
                            walk[found], turns[v], found = v, found + 1, found + 1
                    link = following[link]
    return turns
