"""A function as an operation of torch. This is imported only once a user has given a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import reduce
from math import prod
from typing import Any, Protocol

import torch

from probkb.errors import ModelError
from probkb.model.numeric.numbers import Floats
from probkb.varying.inputs import Arrays, Batch, Input


class _Differentiable(Protocol):
    _inputs: list[Input]

    def _values(self, batch: Batch) -> tuple[Floats, int]: ...

    def _slopes(self, batch: Batch, seeds: Floats) -> list[Floats]: ...


def on_tensors(function: _Differentiable, inputs: Sequence[Any]) -> torch.Tensor:
    """The work is done on the CPU in float64. The result has the tensors' own type and device."""
    tensors = [x for x in inputs if isinstance(x, torch.Tensor)]
    dtype = reduce(torch.promote_types, (x.dtype for x in tensors))
    plain = [x.to("cpu").double() if isinstance(x, torch.Tensor) else x for x in inputs]
    found = _Operation.apply(function, *plain)
    return found.to(tensors[0].device, dtype if dtype.is_floating_point else torch.float64)


def _batch(function: _Differentiable, inputs: Sequence[Any]) -> Arrays:
    """An array is copied, since nothing would tell if it changed before the backward pass."""
    arrays = [x.numpy(force=True) if isinstance(x, torch.Tensor) else copy(x) for x in inputs]
    return Arrays(function._inputs, arrays)


class _Operation(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, function: _Differentiable, *inputs: Any) -> torch.Tensor:
        ctx.function, ctx.batch = function, _batch(function, inputs)
        # The batch shares the tensors' memory.
        # Saved so, torch refuses a change to one before `backward`.
        ctx.save_for_backward(*(x for x in inputs if isinstance(x, torch.Tensor)))
        return torch.from_numpy(function._values(ctx.batch)[0])

    @staticmethod
    def backward(ctx: Any, seeds: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        """torch itself adds a derivative up over the axes along which its input was broadcast."""
        if torch.is_grad_enabled():  # torch would take the second derivatives to be 0.
            raise ModelError("a function has no second derivatives: leave create_graph off")
        function, shape, _ = ctx.function, ctx.batch.shape, ctx.saved_tensors
        weights = seeds.numpy(force=True).reshape(prod(shape), prod(seeds.shape[len(shape) :])).T
        slopes = zip(function._slopes(ctx.batch, weights[None]), function._inputs)
        found = [torch.from_numpy(x.reshape(shape + each.shape)) for x, each in slopes]
        return None, *(
            x if is_needed else None for x, is_needed in zip(found, ctx.needs_input_grad[1:])
        )
