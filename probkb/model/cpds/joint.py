"""A full joint table, factored by the chain rule into a table for each variable."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from math import prod

import numpy as np

from probkb.deferred import sympy
from probkb.errors import ModelError, Place, located
from probkb.logic.arithmetic import tidy
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Is, Name, Not, Sentence
from probkb.logic.words import listed, quote
from probkb.model.cpds import TabularCPD
from probkb.model.numeric.numbers import Exact, Number, Objects
from probkb.model.numeric.rows import checked_row
from probkb.model.variables.variable import BOOLEAN, Variable


def world_of(sentence: Sentence) -> dict[str, str]:
    """The states that `Cavity, not Catch, Weather = sun` gives."""
    world = {}
    for literal in conjuncts(sentence):
        atom = literal.args[0] if isinstance(literal, Not) else literal
        if isinstance(atom, Is) and atom is literal and len(atom.states) == 1:
            state = atom.states[0]
            state = state.lower() if state.lower() in BOOLEAN else state
        elif isinstance(atom, Name):
            state = BOOLEAN[atom is not literal]
        else:
            break
        world[atom.variable] = state
    if not world or len(world) < len(conjuncts(sentence)):
        raise ModelError(
            f"P({sentence}) cannot be set. Give a variable, as in P(Rain | Cloudy), or one "
            "world of a joint table, as in P(Rain, not Wind); to check a value, use expect"
        )
    return world


def joint_variables(worlds: Sequence[dict[str, str]]) -> list[Variable]:
    """The variables of a joint table, with their states in the order written."""
    variables = []
    for name in worlds[0]:
        states = tuple(dict.fromkeys(world[name] for world in worlds))
        variables.append(Variable(name, BOOLEAN if set(states) <= set(BOOLEAN) else states))
    return variables


def joint_tables(
    lines: Sequence[tuple[dict[str, str], Number | None, Place | None]],
) -> list[tuple[Variable, TabularCPD]]:
    """The tables for lines that each give a world its probability; None takes the rest."""
    first, _, place = lines[0]
    variables = joint_variables([world for world, _, _ in lines])
    what = f"the joint table of {listed(map(quote, first))}"

    def shown(states: tuple[int, ...]) -> str:
        return "P(" + ", ".join(v.literal(s) for v, s in zip(variables, states)) + ")"

    cells: dict[tuple[int, ...], Number | None] = {}
    for world, p, at in lines:
        states_at = tuple(variable.states.index(world[variable.name]) for variable in variables)
        if states_at in cells:
            raise ModelError(f"{what} gives {shown(states_at)} twice: keep one line", at)
        if p is None and any(other is None for other in cells.values()):
            raise ModelError(f"only one world of {what} can take the rest", at)
        cells[states_at] = p
    shape = [len(variable.states) for variable in variables]
    if shape == [2] and len(cells) == 1 and None not in cells.values():
        cells = {(0,): None, (1,): None} | cells  # P(not Rain) = 0.8 says it all
    if len(cells) < prod(shape):
        missing = next(world for world in product(*map(range, shape)) if world not in cells)
        raise ModelError(f"{what} needs a line for each world: add {shown(missing)}", place)
    rest = 1 - sum((p for p in cells.values() if p is not None), Fraction(0))
    row = [tidy(rest) if cells[world] is None else cells[world] for world in sorted(cells)]
    with located(place):
        joint = np.array(checked_row(row, lambda: what), object)
    return list(zip(variables, chain_rule(variables, joint, place)))


def chain_rule(
    variables: Sequence[Variable], joint: Objects, place: Place | None = None
) -> list[TabularCPD]:
    """P(each variable given all before it). A row for a case of probability 0 is uniform."""
    tables: list[TabularCPD] = []
    names = tuple(variable.name for variable in variables)
    for i in reversed(range(len(variables))):
        rows = joint.reshape(-1, len(variables[i].states))
        joint = rows.sum(axis=1)
        numbers = Exact([_normalised(*pair) for pair in zip(rows, joint)])
        tables.append(TabularCPD(names[:i], numbers, place, joint=names))
    return tables[::-1]


def _normalised(row: Objects, total: Number) -> list[Number]:
    if not isinstance(total, Fraction):
        total = sympy.cancel(total)
    if total == 0:
        return [Fraction(1, len(row))] * len(row)
    return [q if isinstance(q := p / total, Fraction) else sympy.cancel(q) for p in row]
