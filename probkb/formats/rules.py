"""Tables that a file gives by a rule: a default row, a function, a noisy-max, or no preference."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from probkb.errors import located
from probkb.formats.nodes import FileNode, FileNodes, exact_numbers
from probkb.logic.tree import TRUE
from probkb.logic.words import quote
from probkb.model.cpds.noisy_max import NoisyMaxCPD
from probkb.model.formulas.conditions import Condition
from probkb.model.numeric.numbers import ONE, ZERO, Exact, Numbers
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


def noisy_max(
    nodes: FileNodes, node: FileNode, strengths: list[str], parameters: str
) -> NoisyMaxCPD:
    """`parameters` has a row for each parent state, as `strengths` lists them, then the leak."""
    name, width = quote(node.name), len(node.states)
    sizes = [len(parent.states) for parent in nodes.parents(node)]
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
    conditions, effects, start = [], [], 0
    for parent in nodes.parent_variables(node):
        size = len(parent.states)
        owned = {state: start + j for j, state in enumerate(strengths[start : start + size])}
        if owned.keys() != set(map(str, range(size))):
            raise node.error(
                f"the strengths of {name} must list each state of {quote(parent.name)} once"
            )
        own = [rows[owned[str(state)]] for state in range(size)]
        # A state without any effect is no cause, unless the parent has no other.
        for state in [state for state in range(size) if own[state][-1] != 1] or [0]:
            conditions.append(Condition(parent.sentence(state), node.place))
            effects.append(own[state])
        start += size
    leak = Condition(TRUE, node.place)
    return NoisyMaxCPD((*conditions, leak), Exact([*effects, rows[-1]]), is_falling=True)
