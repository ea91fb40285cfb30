"""A variable's conditions: checking that they split its parents' cases, and expanding them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from probkb.errors import ModelError, Place, ProbKBError, located
from probkb.logic.formula import (
    Atom,
    Formula,
    any_of,
    between,
    conjuncts,
    holds,
    negate,
    truth_table,
)
from probkb.logic.models import find_model
from probkb.logic.tree import Sentence
from probkb.logic.words import listed, quote
from probkb.model.binding import Binder
from probkb.model.names import folded
from probkb.model.numbers import Ints

if TYPE_CHECKING:
    from probkb.model.network import Network

MAX_CELLS = 1 << 24


@dataclass(frozen=True, eq=False)
class Condition:
    """Where a row or a cause applies. A `sentence` of None is `otherwise`.

    Rows that come from one written row have the same `origin`.
    """

    sentence: Sentence | None
    place: Place | None = None
    origin: object = None

    def __str__(self) -> str:
        return "otherwise" if self.sentence is None else str(self.sentence)


def lines_of(places: Sequence[Place | None]) -> list[str]:
    """`line 3` for each place that has one, with its file if they are in several."""
    several = len({place.source for place in places if place}) > 1
    return [
        f"line {place.line}" + f" of {place.source or 'the text'}" * several
        if place and place.line
        else ""
        for place in places
    ]


def bound(network: Network, conditions: Sequence[Condition]) -> list[Formula]:
    """The conditions as formulas, with `otherwise` spelled out."""
    each: list[Formula | None] = []
    bind = network.derived(Binder).bind
    try:
        for condition in conditions:
            each.append(None if condition.sentence is None else bind(condition.sentence))
    except ProbKBError:
        with located(condition.place):
            raise
    stated = [formula for formula in each if formula is not None]
    if len(stated) == len(each):
        return stated
    rest = negate(stated[0] if len(stated) == 1 else any_of(stated))
    return [rest if formula is None else formula for formula in each]


def row_count(network: Network, v: int) -> int:
    """The number of combinations of the parents' states."""
    return prod(network.sizes[parent] for parent in network.parents[v])


def check_conditions(network: Network, v: int) -> None:
    """Raise unless exactly one condition holds for each combination of the parents' states."""
    cpd = network.cpds[v]
    every = cpd.formulas(network)
    if _one_row_each(network, v, every) is not None:
        return
    stated = [f for f, condition in zip(every, cpd.conditions) if condition.sentence is not None]
    if len(stated) < len(every) <= 2:
        return
    if cpd.is_compact(network, v):
        case_of_each_row(network, v)
        return
    faults: list[Formula] = [between(2, len(stated), stated)]
    if len(stated) == len(every):
        faults.append(negate(any_of(stated)))
    for fault in faults:
        if (case := find_model(fault)) is not None:
            raise _fault(network, v, case)


def case_of_each_row(network: Network, v: int) -> Ints:
    """For each combination of the parents' states, the position of the condition that holds."""
    cpd = network.cpds[v]
    every = cpd.formulas(network)
    if (listing := _one_row_each(network, v, every)) is not None:
        return np.array(listing)
    grid = _grid(network, v)
    cases = np.full(tuple(grid.values()), -1)
    counts = np.zeros_like(cases)
    otherwise = None
    for i, (formula, condition) in enumerate(zip(every, cpd.conditions)):
        if condition.sentence is None:
            otherwise = i
            continue
        where = _where(formula, grid)
        cases[where] = i
        counts[where] += 1
    if otherwise is not None:
        cases[counts == 0] = otherwise
    if len(faults := np.argwhere((counts > 1) | (cases < 0))):
        raise _fault(network, v, dict(zip(grid, faults[0].tolist())))
    return cases.ravel()


def _one_row_each(network: Network, v: int, every: list[Formula]) -> list[int] | None:
    """`case_of_each_row` for the usual table, whose lines each give every parent, in order."""
    parents = network.parents[v]
    if len(every) != row_count(network, v):
        return None
    cases = [-1] * len(every)
    for i, formula in enumerate(every):
        parts, row = conjuncts(formula), 0
        if len(parts) != len(parents):
            return None
        for part, parent in zip(parts, parents):
            if type(part) is not Atom or part.variable != parent or part.states.bit_count() != 1:
                return None
            row = row * part.size + part.states.bit_length() - 1
        cases[row] = i
    return None if -1 in cases else cases


def cases_where(network: Network, v: int, formula: Formula) -> NDArray[np.bool_]:
    """Whether the formula holds, for each combination of the parents' states."""
    return _truth(formula, _grid(network, v)).ravel()


def _grid(network: Network, v: int) -> dict[int, int]:
    """The parents that make a difference; numpy has room for only so many axes."""
    return {p: network.sizes[p] for p in network.parents[v] if network.sizes[p] > 1}


def _truth(formula: Formula, grid: dict[int, int]) -> NDArray[np.bool_]:
    return truth_table(formula, grid).astype(bool)


def _where(formula: Formula, grid: dict[int, int]) -> tuple[int | slice, ...] | NDArray[np.bool_]:
    """An index of the rows where the formula holds; a plain list of states needs no search."""
    states: dict[int, int] = {}
    for part in conjuncts(formula):
        if not isinstance(part, Atom) or part.states.bit_count() != 1 or part.variable in states:
            return _truth(formula, grid)
        states[part.variable] = part.states.bit_length() - 1
    return tuple(states.get(parent, slice(None)) for parent in grid)


def _fault(network: Network, v: int, case: dict[int, int]) -> ModelError:
    cpd = network.cpds[v]
    name = quote(network.variables[v].name)
    world = dict.fromkeys(network.parents[v], 0) | case
    shown = listed((network.variables[u].literal(s) for u, s in case.items()), 30) or "every case"
    holding = [c for c, f in zip(cpd.conditions, cpd.formulas(network)) if holds(f, world)]
    if not holding:
        key = folded(network.variables[v].name)
        if len(alike := [u for u, x in enumerate(network.variables) if folded(x.name) == key]) > 1:
            lines = lines_of([network.cpds[u].place for u in alike])
            spellings = " and ".join(
                quote(network.variables[u].name) + (line and f" ({line})")
                for u, line in zip(alike, lines)
            )
            return ModelError(
                f"{spellings} differ only in case or spacing, which makes them separate variables: "
                f"spell them alike. If they are meant to be, give {name} a line for {shown}",
                network.cpds[alike[-1]].place,
            )
        return ModelError(
            f"the conditions of {name}{_lines(cpd.conditions)} leave a gap: none covers {shown}. "
            f"Add a line for that case, or P({name} | otherwise)",
            cpd.conditions[0].place,
        )
    return ModelError(
        f"two conditions of {name}{_lines(holding[:2])} overlap: both cover {shown}. "
        "Narrow one, so that they exclude each other",
        holding[1].place,
    )


def _lines(conditions: Sequence[Condition]) -> str:
    lines = [line for line in lines_of([c.place for c in conditions]) if line]
    numbers = [line.removeprefix("line ") for line in lines]
    return f" (line{'s' * (len(lines) > 1)} {listed(numbers)})" if lines else ""
