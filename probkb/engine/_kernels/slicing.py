"""Cutset conditioning: fitting a memory budget by looping over the states of a few variables.

The cheapest order is often not the cheapest once sliced: one whose wide stretches share their
variables needs few slices. So orders are searched again, judged by what they cost sliced.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from probkb.engine._kernels.ordering import HOPELESS
from probkb.engine._kernels.pruning import Order, Tensors
from probkb.engine._kernels.steps import forward_steps
from probkb.model.numeric.numbers import Floats, Ints

_STEP_OVERHEAD = 500  # in operations


def slices_for(
    order: Order, tensors: Tensors, stages: Ints, allowed: NDArray[np.bool_], cells: float
) -> tuple[float, list[int]]:
    """The cost, and the variables to slice, so that no tensor of the order exceeds `cells`."""
    n = len(tensors.sizes)
    if len(order.variables) < n:
        return np.inf, []
    pairs, first, pool = forward_steps(tensors, stages, order)
    tensor = np.repeat(np.arange(len(first) - 1), np.diff(first))
    consumer = np.full(len(first) - 1, len(pairs) // 4)
    consumer[pairs[1::4]] = consumer[pairs[2::4]] = np.arange(len(pairs) // 4)
    step, joined = np.divmod(np.unique(consumer[tensor] * n + pool), n)
    left, slices = tensors.sizes.astype(float), 1.0
    chosen: list[int] = []
    while (sizes := _products(tensor, left[pool])).max() > cells:
        # Among those in an oversized tensor, the one that is most in the largest.
        gain = np.bincount(pool, (sizes[tensor] / sizes.max()) ** 2, n)
        gain *= (np.bincount(pool, sizes[tensor] > cells, n) > 0) & allowed & (left > 1)
        if not gain.any() or slices > HOPELESS:
            return np.inf, chosen
        chosen.append(v := int(gain.argmax()))
        slices, left[v] = slices * left[v], 1
    return slices * float((_products(step, left[joined]) + _STEP_OVERHEAD).sum()), chosen


def _products(groups: Ints, factors: Floats) -> Floats:
    products = np.ones(groups.max(initial=0) + 1)
    np.multiply.at(products, groups, factors)
    return products
