"""Variable elimination as tensor contraction: one loop over a plan's steps, in any semiring.

All of a plan's tensors lie in one array, `values`, whose shape is (cells, cases). Each step
multiplies two of them, sums or maximises some variables out, and writes the result as a third.
"""

from __future__ import annotations

from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from probkb.engine._kernels.layout import LEFT, OUT, RIGHT, WHO, WORK
from probkb.engine._kernels.ordering import MAX
from probkb.engine._kernels.sums import TINY, run_part, run_steps
from probkb.engine._kernels.wide import run_wide
from probkb.engine.planning.plan import Plan
from probkb.engine.running import cores
from probkb.engine.semirings import FLOATS, Array, Semiring
from probkb.model import budget
from probkb.tuning import TUNING

_SHARED_WORK, _PART_WORK = 1 << 18, 1 << 24


def has_tiny(cells: Array) -> bool:
    """Whether a positive float is so near 0 that a product with it may underflow."""
    return bool(((cells > 0) & (cells < TINY)).any())


def contract(plan: Plan, values: Array, semiring: Semiring, only: Any = None) -> bool:
    """Run the plan's steps, or `only` those, on `values`: a row a cell, a column a case.

    Returns whether a float came so near 0 that a product may have underflowed. Once kernels are
    compiled, a single case in floats goes to the one that does the same sums faster.
    """
    compiled = semiring is FLOATS and values.shape[1] == 1 and TUNING.compiled
    steps = plan.steps if only is None else only
    listener = budget.listener.get()
    at, tiny = 0, False
    while at < len(steps):
        start = at
        if not compiled:
            tiny |= _step(values, steps[at].tolist(), plan.axes, semiring)
            at += 1
        elif steps[at, WORK] < _SHARED_WORK:
            at, near = run_steps.compiled(values[:, 0], steps, plan.axes, at, _SHARED_WORK)
            tiny |= near
        else:
            tiny |= _large_step(values[:, 0], steps[at], plan.axes)
            at += 1
        if listener:
            listener(steps[start:at, WORK].sum(), plan.work * plan.slices)
    return tiny


def contract_wide(plan: Plan, wide: Array) -> None:
    """Run a plan of sums on one case, whose numbers are two rows: mantissas and exponents."""
    listener, at, turn = budget.listener.get(), 0, 0
    while at < len(plan.steps):
        start = at
        with np.errstate(under="ignore", invalid="ignore"):
            at, turn = run_wide(*wide, plan.steps, plan.axes, at, turn)
        if listener:
            listener(plan.steps[start:at, WORK].sum(), plan.work * plan.slices)


def _large_step(values: Array, step: Array, axes: Array) -> bool:
    parts = cores.CORES * (2 + int(step[WORK]) // _PART_WORK)
    return any(cores.shared_out(lambda k: run_part.compiled(values, step, axes, k, parts), parts))


def _step(values: Array, step: list[int], axes: Array, semiring: Semiring) -> bool:
    *places, first, end, work, stage = step
    order, shapes = _geometry(axes[first:end].tobytes())
    out, left, right = [
        values[place : place + cells].reshape(shape).transpose(order)
        for place, (cells, shape) in zip(places, shapes)
    ]
    adding = semiring._replace(sum=np.maximum.reduce) if stage == MAX else semiring
    _multiply_and_add(out, left, right, work // shapes[0][0], adding)
    return semiring is FLOATS and np.minimum.reduce(out, None) < TINY and has_tiny(out)


@lru_cache(maxsize=4096)
def _geometry(packed: bytes) -> tuple[list[int], list[tuple[int, list[int]]]]:
    """An order of a step's axes with the summed ones first, and each tensor's cells and shape."""
    axes = np.frombuffer(packed, np.int64).reshape(-1, 2).tolist()[::-1]
    order = [*sorted(range(len(axes)), key=lambda i: axes[i][WHO] & OUT), len(axes)]
    shapes = [[size if who & me else 1 for size, who in axes] for me in (OUT, LEFT, RIGHT)]
    return order, [(prod(shape), [*shape, -1]) for shape in shapes]


def _multiply_and_add(
    out: Array, left: Array, right: Array, terms: int, semiring: Semiring
) -> None:
    if out.size * terms > semiring.piece and out.size > 1:
        axis = next(i for i, size in enumerate(out.shape) if size > 1)
        middle = out.shape[axis] // 2
        for half in (slice(middle), slice(middle, None)):
            index = (slice(None),) * axis + (half,)
            a, b = (x[index] if x.shape[axis] > 1 else x for x in (left, right))
            _multiply_and_add(out[index], a, b, terms, semiring)
        return
    products = semiring.times(left, right, order="C")
    if terms > 1:
        shape = [x if y > 1 else 1 for x, y in zip(products.shape, out.shape)]
        products = semiring.sum(products.reshape(terms, -1)).reshape(shape)
    out[...] = products
