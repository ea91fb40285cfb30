"""What a function takes, and the batches of numbers that it is given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, cast

import numpy as np

from probkb.deferred import sympy
from probkb.errors import ModelError
from probkb.logic.words import how_many, listed
from probkb.model.cpds import TabularCPD
from probkb.model.network import Network
from probkb.model.numeric.numbers import Bools, Exact, Floats, Objects, exact_number, mapped
from probkb.varying.tape import Node, Tape, stacked

_ROUNDING = 1e-5  # A softmax in float32 sums to 1 within this.


@dataclass(frozen=True)
class Input:
    """A param, or else the priors of some `variables`, which have so many `states` each.

    `shape` is what one row of a batch holds: an axis of members for a family, and then an axis of
    states, unless the variables are true or false. For those, `truths` has each one's true state.
    """

    name: str
    shape: tuple[int, ...] = ()
    variables: tuple[int, ...] = ()
    states: int = 0
    truths: tuple[int, ...] = ()

    @classmethod
    def of_priors(cls, name: str, network: Network, variables: Sequence[int]) -> Input:
        for v in variables:
            if network.parents[v] or v in network.decisions or not network.sizes[v]:
                raise ModelError(
                    f"{network.quoted(v)} cannot be an input: name a param, or a variable of "
                    "chance that has a list of states and no parents"
                )
        truths = [network.variables[v].true_state for v in variables]
        if len({(network.sizes[v], x is None) for v, x in zip(variables, truths)}) != 1:
            raise ModelError(f"the input {name} needs members that have the same number of states")
        states, is_family = network.sizes[variables[0]], "*" in name or len(variables) > 1
        shape = (len(variables),) * is_family + (states,) * (None in truths)
        return cls(name, shape, tuple(variables), states, tuple(x for x in truths if x is not None))

    def array(self, given: Any) -> Floats:
        """What the user gave, once its shape and range are checked."""
        try:
            if (array := np.asarray(given)).dtype.kind not in "biufO":
                raise TypeError
            array = array.astype(float, copy=False)
        except RuntimeError:  # torch's, for a tensor that is being differentiated
            raise ModelError(f"for {self.name}, call the function with one whole tensor") from None
        except (TypeError, ValueError):
            raise ModelError(f"{self.name} takes an array of numbers, not {given!r:.60}") from None
        if self.shape and array.shape[-len(self.shape) :] != self.shape:
            axes = ["member"] if self.truths else ["member", "state"][-len(self.shape) :]
            raise ModelError(
                f"{self.name} has the shape {array.shape}: it must end in {self.shape}, "
                f"with a number for each {' and '.join(axes)}"
            )
        if not self.variables:
            self._require(np.isfinite(array), array, "is {}: it must be a finite number")
        elif array.size and not 0 <= array.min() <= array.max() <= 1:
            self._require((array >= 0) & (array <= 1), array, "is {}: a probability is from 0 to 1")
        if self.variables and not self.truths:
            sums = np.einsum("...i->...", array)
            self._require(abs(sums - 1) <= _ROUNDING, sums, "sums to {}, not 1")
        return array

    def _require(self, is_sound: Bools, numbers: Floats, fault: str) -> None:
        if not is_sound.all():
            index = np.unravel_index(is_sound.argmin(), is_sound.shape)
            raise ModelError(f"{self.name}{index_text(index)} {fault.format(numbers[index])}")

    def rows(self, given: Floats) -> Floats:
        """From (*shape, batch) to the variables' distributions: (variables, states, batch)."""
        if not self.truths:
            rows: Floats = given.reshape(len(self.variables), self.states, given.shape[-1])
            return cast(Floats, rows / rows.sum(axis=1, keepdims=True))
        rows = np.empty((len(self.variables), 2, given.shape[-1]))
        rows[:, 0] = given
        np.subtract(1, rows[:, 0], out=rows[:, 1])
        return rows

    def on_tape(self, tape: Tape, given: Node) -> list[Node]:
        """A node for each entry of `rows`."""
        rows = self.rows(given.value)

        def back(found: list[Any]) -> list[Floats]:
            slopes = stacked(found, rows.shape[2]).reshape(rows.shape)
            if self.truths:
                return [(slopes[:, 0] - slopes[:, 1]).reshape(given.value.shape)]
            slopes -= np.einsum("vsb,vsb->vb", slopes, rows)[:, None]
            sums = given.value.reshape(rows.shape).sum(axis=1, keepdims=True)
            return [(slopes / sums).reshape(given.value.shape)]

        return tape.record([given], rows.reshape(prod(rows.shape[:2]), rows.shape[2]), back)

    def symbols(self) -> Objects:
        """What stands for each entry of `rows`: (variables, states)."""
        names = [[f"\0{v} {state}" for state in range(self.states)] for v in self.variables]
        return mapped(sympy.Symbol, np.array(names, object))

    def tables(self, rows: Objects) -> dict[int, TabularCPD]:
        """The variables' CPDs, with the entries of `symbols`, or of one row of `rows`."""
        rows = mapped(exact_number, rows) if rows.dtype == float else rows
        orders = [-1 if truth else 1 for truth in self.truths] or [1] * len(rows)
        each = zip(self.variables, rows, orders)
        return {v: TabularCPD((), Exact([row[::order]])) for v, row, order in each}


def index_text(index: Sequence[Any]) -> str:
    return f"[{', '.join(map(str, index))}]" if len(index) else ""


class Batch:
    """The rows of a function's inputs, which it takes a piece at a time."""

    shape: tuple[int, ...]

    def piece(self, rows: slice) -> list[Floats]:
        """For each input, an array (*shape, rows). The pieces are asked for in order."""
        raise NotImplementedError

    def index(self, position: int, row: int) -> str:
        """Where a row stands in the input at this position, for a message."""
        return ""


class Arrays(Batch):
    """Arrays that a user gave. The axes before each input's own broadcast, as in numpy."""

    def __init__(self, inputs: Sequence[Input], given: Sequence[Any]) -> None:
        if len(given) != len(inputs):
            names = f"{how_many(len(inputs), 'input')} ({listed(x.name for x in inputs)})"
            raise ModelError(f"this function takes {names}, not {len(given)}")
        self._inputs = inputs
        self._arrays = arrays = [each.array(x) for each, x in zip(inputs, given)]
        self._shapes = [x.shape[: x.ndim - len(each.shape)] for each, x in zip(inputs, arrays)]
        try:
            self.shape = np.broadcast_shapes(*self._shapes)
        except ValueError:
            shapes = listed(f"{each.name} has {x.shape}" for each, x in zip(inputs, arrays))
            raise ModelError(f"the inputs' shapes do not broadcast together: {shapes}") from None

    @cached_property
    def _flat(self) -> list[Floats]:
        """This may copy, so it waits until the batch is known to be within the limits."""
        return [
            np.broadcast_to(x, self.shape + each.shape).reshape(-1, *each.shape)
            for each, x in zip(self._inputs, self._arrays)
        ]

    def piece(self, rows: slice) -> list[Floats]:
        return [np.ascontiguousarray(np.moveaxis(x[rows], 0, -1)) for x in self._flat]

    def index(self, position: int, row: int) -> str:
        own, whole = self._shapes[position], np.unravel_index(row, self.shape)
        return index_text([i % size for i, size in zip(whole[len(whole) - len(own) :], own)])
