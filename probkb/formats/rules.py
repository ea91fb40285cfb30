"""Tables that a file gives by a rule: a default row, a function, a noisy-max, or no preference."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from probkb.errors import located
from probkb.formats.nodes import FileNode, FileNodes, exact_numbers
from probkb.logic.words import quote
from probkb.model.numeric.numbers import ONE, SMALLEST, ZERO, Exact, Floats, Numbers, Objects
from probkb.model.numeric.rows import checked_row


def uniform(nodes: FileNodes, node: FileNode) -> Numbers:
    shape = nodes.reserve(node), len(node.states)
    return Exact([Fraction(1, shape[1])]).take(np.zeros(shape, np.int8))


def function(
    nodes: FileNodes, node: FileNode, results: list[str], index: Callable[[str], int]
) -> Numbers:
    """One certain state for each combination of the parents. `index` finds a result's state."""
    count = nodes.counted(node, len(results), 1, "states")
    positions = np.full((nodes.reserve(node), len(node.states)), ZERO, np.int8)
    with located(node.place):
        states = {result: index(result) for result in dict.fromkeys(results)}
    positions[np.arange(count), list(map(states.__getitem__, results))] = ONE
    return Exact([]).take(positions)


def with_default(nodes: FileNodes, node: FileNode, rows: dict[int, str], default: str) -> Numbers:
    """These rows, by position, and the default row everywhere else."""
    chosen, width = np.full(nodes.reserve(node), len(rows)), len(node.states)
    chosen[list(rows)] = np.arange(len(rows))
    numbers = []
    for i, text in [*rows.items(), (int(chosen.argmax()), default)]:
        if len(row := exact_numbers(node, text)) != width:
            raise nodes.misfit(node, i, len(row))
        with located(node.place):
            numbers.append(checked_row(row, lambda: nodes.row_name(node, i)))  # noqa: B023
    return Exact(numbers).take(chosen[:, None] * width + np.arange(width))


def noisy_max(nodes: FileNodes, node: FileNode, strengths: list[str], parameters: str) -> Numbers:
    """`parameters` has a row for each parent state, as `strengths` lists them, then the leak."""
    name, width = quote(node.name), len(node.states)
    sizes = [len(parent.states) for parent in nodes.parents(node)]
    nodes.reserve(node)
    numbers = exact_numbers(node, parameters)
    if len(numbers) != (sum(sizes) + 1) * width or len(strengths) != sum(sizes):
        raise node.error(
            f"the noisy-max of {name} needs {sum(sizes)} strengths and {(sum(sizes) + 1) * width} "
            f"parameters, but has {len(strengths)} and {len(numbers)}"
        )
    with located(node.place):
        rows = [
            checked_row(numbers[i : i + width], lambda: f"a row of the noisy-max of {name}")
            for i in range(0, len(numbers), width)
        ]
    causes, start = [], 0
    for parent, size in zip(node.parents, sizes):
        owned = {state: start + j for j, state in enumerate(strengths[start : start + size])}
        if owned.keys() != set(map(str, range(size))):
            raise node.error(
                f"the strengths of {name} must list each state of {quote(parent)} once"
            )
        causes.append([owned[str(state)] for state in range(size)])
        start += size
    return _NoisyMax(Exact(rows), causes)


class _NoisyMax(Numbers):
    """The strongest of independent effects. The first state is the strongest."""

    def __init__(self, effects: Exact, causes: Sequence[list[int]]) -> None:
        self._effects, self._causes = effects, causes

    @cached_property
    def exact(self) -> Objects:
        return np.asarray(self._combined(self._effects.exact))

    @cached_property
    def floats(self) -> Floats:
        effects = self._effects.floats
        with np.errstate(under="ignore"):
            floats = np.maximum(self._combined(effects), SMALLEST)
        return np.where(self._combined(effects > 0), floats, 0.0)

    def _combined(self, effects: Objects) -> Objects:
        """By sums and products alone: a difference of tail sums would lose a rare state."""
        table = effects[-1:]
        for rows in self._causes:
            old, new = table[:, None, :], effects[rows]
            both = old * _tails(new)
            both[..., :-1] += _tails(old)[..., 1:] * new[..., :-1]
            table = both.reshape(-1, effects.shape[1])
        return table


def _tails(rows: Objects) -> Objects:
    return np.cumsum(rows[..., ::-1], axis=-1, dtype=rows.dtype)[..., ::-1]
