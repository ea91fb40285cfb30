"""Improving on a greedy order: ever longer rounds of local search, while they may repay themselves.

Effort is counted in rotations tried, never timed, so the same question always gets the same plan.
"""

from __future__ import annotations

from itertools import count

import numpy as np

from probkb.engine._kernels import jit
from probkb.engine._kernels.ordering import HOPELESS
from probkb.engine._kernels.pruning import Order, Tensors
from probkb.engine._kernels.steps import forward_steps
from probkb.engine._kernels.trees import SWEEPS, improve
from probkb.model.numeric.numbers import Floats, Ints
from probkb.tuning import TAKEN, TUNING

_HOT, _WARM, _COLD = 1.0, 0.25, 0.06
_SHORTEST, _AMPLE = 4, 300  # a round's length, in `SWEEPS`; each is three times the last
_LITTLE = 0.1  # after an ample round, a share of the run that is not worth another
_A_TRY = 60  # trying a rotation takes as long as this many operations
_PLAIN_SECONDS = 5e-6  # and this long uncompiled
_TRIES_A_RUN = 20_000
_MOST_TRIES = 200_000_000, 20_000_000, 3_000_000  # fewer when a refusal is likely: it must be quick
_TRIES_A_CALL = 3_000_000  # Ctrl-C is heard between calls


def improved(
    order: Order,
    tensors: Tensors,
    stages: Ints,
    worth: float,
    limit: float,
    runs: int = 1,
    narrow: bool = False,
) -> Order:
    """The order, or a cheaper tree, whose largest tensor is no larger if it is to stay `narrow`.

    `worth`, `limit` and `runs` are as for `best_order`.
    """
    if order.cost * worth <= TUNING.search_above or order.cost > HOPELESS or not len(stages):
        return order

    def rearranged(order: Order, heats: Floats, tries: int, seed: int) -> Order:
        steps = forward_steps(tensors, stages, order)
        tree, cost, widest = improve(tensors.sizes, *steps, heats, tries, seed, narrow)
        return order._replace(tree=tree, cost=cost, widest=widest)

    best, spent, hot = order, 0, _HOT
    hope = 0.5  # the share of the run that another round may save
    for turn in count():
        length = _SHORTEST * 3**turn
        tries = length * SWEEPS * len(tensors.offsets)
        earned = hope * best.cost * worth / _A_TRY
        earned += (runs - 1) * min(earned, _TRIES_A_RUN)
        most = _MOST_TRIES[(best.cost > limit) + (best.cost > 30 * limit)]
        if (tries > earned or spent + tries > most) and (turn or TUNING.search_above):
            break
        jit.spend(tries * _PLAIN_SECONDS)
        # The first round only solves subtrees. The others anneal, and then give those a quarter.
        heats = np.geomspace(hot, _COLD, length * 3 // 4 if turn else 0)
        found, calls = best, 1 + tries // _TRIES_A_CALL
        for some in np.array_split(heats, calls) if turn else ():
            spent += tries * len(some) // length
            found = rearranged(found, some, 0, spent)
        rest = min(tries * (length - len(heats)) // length, _TRIES_A_CALL)
        found, spent = rearranged(found, heats[:0], rest, spent), spent + rest
        gain = 1 - found.cost / max(best.cost, 1)
        hope = max(hope * 0.6, gain) if turn else hope
        if gain >= 0 or not turn:  # an order's cost counts its cliques, and a tree's its steps
            best = found
        else:  # heat frees a pedigree's tree, but ruins that of a graph with no small cuts
            hot = _HOT + _WARM - hot
        if length > _AMPLE and hope < _LITTLE:
            break
    if best is order:
        return order
    TAKEN["searched"] += 1
    return best._replace(variables=_as_eliminated(tensors, stages, best))


def _as_eliminated(tensors: Tensors, stages: Ints, order: Order) -> Ints:
    """The variables by stage, and then by the last step of the tree that takes them in."""
    pairs, first, pool = forward_steps(tensors, stages, order)
    taken_at, last = np.full(len(first) - 1, len(first)), np.zeros(len(stages), np.int64)
    taken_at[pairs[1::4]] = taken_at[pairs[2::4]] = pairs[::4]
    np.maximum.at(last, pool, taken_at.repeat(np.diff(first)))
    return np.lexsort((last, stages))
