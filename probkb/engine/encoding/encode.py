"""Tseitin encoding: a formula becomes a mask on one variable, or factors of 0 and 1 (gates)."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache, partial
from math import prod

import numpy as np

from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.logic.formula import (
    Atom,
    Formula,
    Gate,
    all_of,
    any_of,
    atoms,
    bits,
    conjuncts,
    negate,
    odd_of,
    sizes,
    truth_table,
)
from probkb.model.numeric.numbers import Indicator, Numbers

Axis = int | Formula  # a variable, or a formula as one whose states are true and false
HOLDS = 0b01  # a gate's output has two states, and the first is true
_NARROW, _SMALL, _LARGEST_TABLE = 4, 7, 1 << 16  # inputs, atoms, cells


def require(graph: FactorGraph, formula: Formula) -> None:
    """Keep only the worlds in which the formula holds."""
    for part in conjuncts(formula):
        if isinstance(part, Atom):
            v, states = part.variable, part.states
            state = states.bit_length() - 1
            if states.bit_count() != 1 or graph.observed.setdefault(v, state) != state:
                graph.multiply((v,), mask(states, part.size))
            elif graph.base.implied:
                graph.observed.update(graph.base.implied.get((v, state), ()))
        else:
            _gate(graph, part, False)


def indicator(graph: FactorGraph, formula: Formula) -> int:
    """A new variable, in its first state where the formula holds and its second where it fails."""
    if isinstance(formula, Gate):
        return _gate(graph, formula, True)
    output = graph.variable(2)
    graph.multiply((formula.variable, output), _truth_of(formula.states, formula.size))
    return output


def literal(graph: FactorGraph, formula: Formula) -> Atom:
    """An atom that holds just when the formula does."""
    return formula if isinstance(formula, Atom) else Atom(indicator(graph, formula), HOLDS, 2)


def _gate(graph: FactorGraph, gate: Gate, is_open: bool, small: bool = False) -> int:
    """Add the gate. If it is not left open with an output, it is required to hold."""
    if not small:
        found = atoms(gate)
        small = len(found) <= _SMALL
    if not small:  # variables that come up again and again make one table
        free = {atom.variable: atom.size for atom in found if atom.size > 1}
        limit = min(64 * len(found), _LARGEST_TABLE) if len(found) >= 2 * len(free) else 0
        if len(free) <= 16 and prod(free.values()) <= limit:
            return _add(graph, tuple(free), table_of(gate, free, is_open), is_open)
    if len(gate.inputs) > _NARROW:
        gate = _grouped(gate)
    # Each input becomes a variable with two states, the cheapest to carry through the network.
    variables, masks = [], []
    for each in gate.inputs:
        if isinstance(each, Gate):
            variables.append(_gate(graph, each, True, small))
        else:
            variables.append(each.variable if each.size == 2 else indicator(graph, each))
        masks.append(each.states if isinstance(each, Atom) and each.size == 2 else HOLDS)
    if len(variables) <= _NARROW:
        scope = tuple(dict.fromkeys(variables))
        numbers = _narrow(gate.accept, is_open, *zip(map(scope.index, variables), masks))
        return _add(graph, scope, numbers, is_open)
    output = graph.variable(2)
    inputs = tuple(Atom(v, mask, 2) for v, mask in zip(variables, masks))
    graph.wide.append((Gate(gate.accept, inputs), output))
    if not is_open:
        graph.observed[output] = 0
    return output


def _add(graph: FactorGraph, scope: tuple[int, ...], numbers: Numbers, is_open: bool) -> int:
    output = graph.variable(2) if is_open else -1
    graph.multiply((*scope, output) if is_open else scope, numbers)
    return output


def _grouped(gate: Gate) -> Gate:
    """An and, or or xor with the inputs over the same variables bracketed together."""
    groups: dict[frozenset[int], list[Formula]] = {}
    for each in gate.inputs:
        groups.setdefault(frozenset(sizes(each)), []).append(each)
    if 1 < len(groups) < len(gate.inputs):
        for join in (all_of, any_of, odd_of):
            plain = join(gate.inputs)
            if gate.accept in (plain.accept, negate(plain)[0]):
                whole = join([join(group) if group[1:] else group[0] for group in groups.values()])
                flip = 0 if gate.accept == plain.accept else (2 << len(groups)) - 1
                return Gate(whole.accept ^ flip, whole.inputs)
    return gate


def table_of(formula: Formula, variables: dict[int, int], is_open: bool) -> Numbers:
    def entries() -> object:
        table = truth_table(formula, variables)
        return np.stack([table, 1 - table], axis=-1) if is_open else table

    return Indicator(entries)


@lru_cache(maxsize=4096)
def _narrow(accept: int, is_open: bool, *inputs: tuple[int, int]) -> Numbers:
    """A gate whose inputs are each (place in the scope, states) of a variable with two states."""
    gate = Gate(accept, tuple(Atom(*each, 2) for each in inputs))
    return table_of(gate, {place: 2 for place, _ in inputs}, is_open)


@lru_cache(maxsize=4096)
def _truth_of(states: int, size: int) -> Numbers:
    return table_of(Atom(0, states, size), {0: size}, True)


@lru_cache(maxsize=4096)
def mask(states: int, size: int) -> Numbers:
    return Indicator(partial(bits, states, size))


def axis_variables(graph: FactorGraph, axes: Iterable[Axis]) -> tuple[int, ...]:
    """A variable of the graph for each axis. A formula gets a new one, which is its indicator."""
    return tuple([indicator(graph, axis) if isinstance(axis, tuple) else axis for axis in axes])
