"""A variable's conditions: checking that they split its parents' cases, and expanding them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probkb.errors import ModelError, Place, ProbKBError, TooLarge, located
from probkb.logic.formula import (
    Atom,
    Formula,
    any_of,
    between,
    bits,
    conjuncts,
    holds,
    negate,
    truth_table,
)
from probkb.logic.models import find_model
from probkb.logic.sentences import atoms, joined, replaced
from probkb.logic.tree import And, Sentence
from probkb.logic.words import listed
from probkb.model.formulas.binding import Binder
from probkb.model.numeric.numbers import Ints
from probkb.model.variables.graph import Graph
from probkb.model.variables.names import folded
from probkb.model.variables.variable import Variable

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


def every_case(parents: Sequence[Variable], place: Place | None = None) -> tuple[Condition, ...]:
    """A condition for each combination of these variables' states, with the last fastest."""
    literals = (map(parent.sentence, range(len(parent.states))) for parent in parents)
    return tuple(Condition(joined(And, case), place) for case in product(*literals))


def _lines_of(places: Sequence[Place | None]) -> list[str]:
    """`line 3` for each place that has one, with its file if they are in several."""
    several = len({place.source for place in places if place}) > 1
    return [
        f"line {place.line}" + f" of {place.source or 'the text'}" * several
        if place and place.line
        else ""
        for place in places
    ]


def with_lines(graph: Graph, variables: Sequence[int]) -> list[str]:
    """`Rain (line 3)` for each of the variables."""
    lines = _lines_of(list(map(graph.place, variables)))
    return [graph.quoted(v) + (line and f" ({line})") for v, line in zip(variables, lines)]


def bound(graph: Graph, conditions: Sequence[Condition]) -> list[Formula]:
    """The conditions as formulas, with `otherwise` spelled out."""
    each: list[Formula | None] = []
    bind = graph.derived(Binder).bind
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


def holding(formulas: Sequence[Formula], states: Any, n: int) -> Ints:
    """Which of the formulas holds in each of n worlds, where `states[u]` has the states of u."""
    rows = np.zeros(n, np.int64)
    for row, formula in enumerate(formulas):
        rows = np.where(holds(formula, states), row, rows)
    return rows


def row_count(graph: Graph, v: int) -> int:
    """The number of combinations of the parents' states."""
    return prod(graph.sizes[parent] for parent in graph.parents[v])


def require_table(graph: Graph, v: int) -> int:
    """The number of cases, unless the variable's full table would be too large."""
    if (count := row_count(graph, v)) * graph.sizes[v] > MAX_CELLS:
        raise TooLarge(
            f"written out over its {len(graph.parents[v])} parents, the table of "
            f"{graph.quoted(v)} has more than {MAX_CELLS:,} numbers"
        )
    return count


def renamed(sentence: Sentence, name: Callable[[str], str]) -> Sentence:
    """The same sentence about the variables that have these other names."""
    return replaced(sentence, {x: x.renamed(name(x.variable)) for x in atoms(sentence)})


def truth_column(atom: Atom) -> NDArray[np.intp]:
    """A row for each state of the atom's variable: 1 where the atom holds and 0 where it fails."""
    return bits(atom.states, atom.size)[:, None]


def check_conditions(
    graph: Graph, v: int, conditions: Sequence[Condition], is_compact: bool
) -> None:
    """Raise unless exactly one condition holds for each combination of the parents' states."""
    written = [each for each in conditions if each.sentence is not None]
    has_otherwise = len(written) < len(conditions)
    if is_compact and (len(written) > 1 or not has_otherwise):
        case_of_each_row(graph, v, conditions)
        return
    stated = bound(graph, written)
    faults: list[Formula] = [between(2, len(stated), stated)] if len(stated) > 1 else []
    if not has_otherwise:
        faults.append(negate(any_of(stated)))
    for fault in faults:
        if (case := find_model(fault)) is not None:
            raise _fault(graph, v, conditions, case)


def case_of_each_row(graph: Graph, v: int, conditions: Sequence[Condition]) -> Ints:
    """For each combination of the parents' states, the position of the condition that holds."""
    every = bound(graph, conditions)
    if (listing := _one_row_each(graph, v, every)) is not None:
        return np.array(listing)
    grid = _grid(graph, v)
    cases = np.full(tuple(grid.values()), -1)
    counts = np.zeros_like(cases)
    otherwise = None
    for i, (formula, condition) in enumerate(zip(every, conditions)):
        if condition.sentence is None:
            otherwise = i
            continue
        where = _where(formula, grid)
        cases[where] = i
        counts[where] += 1
    if otherwise is not None:
        cases[counts == 0] = otherwise
    if len(faults := np.argwhere((counts > 1) | (cases < 0))):
        raise _fault(graph, v, conditions, dict(zip(grid, faults[0].tolist())))
    return cases.ravel()


def _one_row_each(graph: Graph, v: int, every: list[Formula]) -> list[int] | None:
    """`case_of_each_row` for the usual table, whose lines each give every parent, in order."""
    parents = graph.parents[v]
    if len(every) != row_count(graph, v):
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


def cases_where(graph: Graph, v: int, formula: Formula) -> NDArray[np.bool_]:
    """Whether the formula holds, for each combination of the parents' states."""
    return _truth(formula, _grid(graph, v)).ravel()


def _grid(graph: Graph, v: int) -> dict[int, int]:
    """The parents that make a difference; numpy has room for only so many axes."""
    return {p: graph.sizes[p] for p in graph.parents[v] if graph.sizes[p] > 1}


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


def _fault(
    graph: Graph, v: int, conditions: Sequence[Condition], case: dict[int, int]
) -> ModelError:
    name = graph.quoted(v)
    world = dict.fromkeys(graph.parents[v], 0) | case
    shown = listed((graph.variables[u].literal(s) for u, s in case.items()), 30) or "every case"
    met = [c for c, f in zip(conditions, bound(graph, conditions)) if holds(f, world)]
    if not met:
        key = folded(graph.variables[v].name)
        if len(alike := [u for u, x in enumerate(graph.variables) if folded(x.name) == key]) > 1:
            spellings = " and ".join(with_lines(graph, alike))
            return ModelError(
                f"{spellings} differ only in case or spacing, which makes them separate variables: "
                f"spell them alike. If they are meant to be, give {name} a line for {shown}",
                graph.place(alike[-1]),
            )
        return ModelError(
            f"the conditions of {name}{_lines(conditions)} leave a gap: none covers {shown}. "
            f"Add a line for that case, or P({name} | otherwise)",
            conditions[0].place,
        )
    return ModelError(
        f"two conditions of {name}{_lines(met[:2])} overlap: both cover {shown}. "
        "Narrow one, so that they exclude each other",
        met[1].place,
    )


def _lines(conditions: Sequence[Condition]) -> str:
    lines = [line for line in _lines_of([c.place for c in conditions]) if line]
    numbers = [line.removeprefix("line ") for line in lines]
    return f" (line{'s' * (len(lines) > 1)} {listed(numbers)})" if lines else ""
