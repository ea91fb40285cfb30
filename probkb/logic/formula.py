"""A sentence bound to a model: variables and states by number, and one kind of connective."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray


class Atom(NamedTuple):
    """The variable, which has `size` states, is in one of those whose bit is set in `states`."""

    variable: int
    states: int
    size: int


class Gate(NamedTuple):
    """Holds if bit k of `accept` is set, where k of the inputs hold. Every connective is one."""

    accept: int
    inputs: tuple[Formula, ...]


Formula: TypeAlias = Atom | Gate
TRUE, FALSE = Gate(1, ()), Gate(0, ())


def between(fewest: int, most: int, inputs: Sequence[Formula]) -> Gate:
    """From `fewest` to `most` of the inputs hold."""
    return Gate((2 << most) - (1 << fewest) if fewest <= most else 0, tuple(inputs))


def all_of(inputs: Sequence[Formula]) -> Gate:
    return Gate(1 << len(inputs), tuple(inputs))


def any_of(inputs: Sequence[Formula]) -> Gate:
    return Gate((2 << len(inputs)) - 2, tuple(inputs))


def odd_of(inputs: Sequence[Formula]) -> Gate:
    return Gate(int("10" * ((len(inputs) + 1) // 2) or "0", 2), tuple(inputs))


def negate(formula: Formula) -> Formula:
    if isinstance(formula, Atom):
        return Atom(formula.variable, formula.states ^ ((1 << formula.size) - 1), formula.size)
    return Gate(formula.accept ^ ((2 << len(formula.inputs)) - 1), formula.inputs)


def conjuncts(formula: Formula) -> list[Formula]:
    """Formulas that together say the same, seeing through `not (a or b)`."""
    if isinstance(formula, Gate):
        if formula.accept == 1 << len(formula.inputs):
            found: list[Formula] = []
            for each in formula.inputs:
                found += (each,) if type(each) is Atom else conjuncts(each)
            return found
        if formula.accept == 1:
            return [part for each in formula.inputs for part in conjuncts(negate(each))]
    return [formula]


def atoms(formula: Formula) -> list[Atom]:
    """The atoms in written order, with repeats."""
    if isinstance(formula, Atom):
        return [formula]
    found = []
    for each in formula.inputs:
        if isinstance(each, Atom):
            found.append(each)
        else:
            found += atoms(each)
    return found


def sizes(formula: Formula) -> dict[int, int]:
    """The number of states of each variable mentioned, in written order."""
    return {atom.variable: atom.size for atom in atoms(formula)}


@lru_cache(maxsize=4096)
def bits(mask: int, length: int) -> NDArray[np.intp]:
    """A mask as an array of 0 and 1, lowest bit first."""
    packed = np.frombuffer(mask.to_bytes(length // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=length, bitorder="little").astype(np.intp)


def holds(formula: Formula, world: Mapping[int, Any] | Sequence[Any]) -> Any:
    """1 or 0 in a world, which gives each variable a state. Arrays of states give an array."""
    if isinstance(formula, Atom):
        state = world[formula.variable] if formula.size > 1 else 0  # so grids can leave it out
        return bits(formula.states, formula.size)[state]
    count = holds(formula.inputs[0], world) if formula.inputs else 0
    for each in formula.inputs[1:]:
        count = count + holds(each, world)
    return bits(formula.accept, len(formula.inputs) + 1)[count]


def grid(variables: Mapping[int, int]) -> dict[int, NDArray[np.intp]]:
    """Every world at once: the states of each variable (given with its size) along its own axis."""
    return dict(zip(variables, _indices(tuple(variables.values()))))


def truth_table(formula: Formula, variables: Mapping[int, int]) -> NDArray[np.intp]:
    """1 or 0 for each combination of states, with an axis for each variable (and its size)."""
    table = np.empty(tuple(variables.values()), np.intp)
    table[...] = holds(formula, grid(variables))
    return table


@lru_cache(maxsize=1024)
def _indices(shape: tuple[int, ...]) -> tuple[NDArray[np.intp], ...]:
    return tuple(np.indices(shape, sparse=True))
