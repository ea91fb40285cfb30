"""An answer at each of some values of the params, and the values at which a decision turns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probkb.decisions.policies import ROUNDING, Problem
from probkb.display.numbers import number
from probkb.display.report import Report, Result, as_json, left_out
from probkb.errors import ModelError
from probkb.logic.tree import Is, Statistic
from probkb.logic.words import listed
from probkb.model.network import UTILITY
from probkb.model.numeric.numbers import Floats, Ints
from probkb.queries.query import ABSENT, Arguments
from probkb.varying import plots
from probkb.varying.function import Function
from probkb.varying.inputs import Input

_DIGITS = 10  # of a threshold


@dataclass(frozen=True, eq=False)
class Sweep(Result):
    """`values` has an axis for each param in `over`, and then one for any states or options.

    For a decision, `options` has each option's expected utility, when later decisions are made at
    their best. It is taken whatever the decision could observe, as in `Choice.options`.

    The best option changes at each of the rising `thresholds`, and `best` names it before, between
    and after those. They are found by bisection, wherever two neighbouring values differ in their
    best option. So sweep enough values: a turn and a turn back between two of them is missed.
    """

    question: str
    over: dict[str, Floats]
    values: Floats
    _columns: tuple[str, ...]
    thresholds: tuple[float, ...] = ()
    best: tuple[str, ...] = ()
    _unseen: str = ""  # what the decision could observe first

    @property
    def options(self) -> dict[str, Floats]:
        return dict(zip(self._columns, self.values.T)) if self.best else {}

    def __repr__(self) -> str:
        return f"<Sweep of {self.question} over {listed(self.over)}>"

    def reports(self, most: int | None = None) -> list[Report]:
        cases = product(*(x.tolist() for x in self.over.values()))
        values = self.values.reshape(-1, len(self._columns))
        rows = [(*case, *row) for case, row in zip(cases, values[:most].tolist())]
        notes = left_out(len(rows), len(values), "rows")
        if self.best:
            at = (f"{next(iter(self.over))} = {number(x)}" for x in self.thresholds)
            turns = "".join(f", and {x} from {where}" for x, where in zip(self.best[1:], at))
            start = f"Without a look at {self._unseen}, the" if self._unseen else "The"
            notes.append(f"{start} best option is {self.best[0]}{turns or ' at each value tried'}.")
        if self._unseen:
            notes.append("A policy that looks may do better. To sweep one case, give what is seen.")
        return [Report(self.question, [*self.over, *self._columns], rows, notes)]

    def to_json(self) -> Any:
        over = {name: x.tolist() for name, x in self.over.items()}
        found = {"question": self.question, "over": over, "columns": self._columns}
        turns = {"thresholds": self.thresholds, "best": self.best} if self.best else {}
        return as_json(found | {"values": self.values.tolist()} | turns)

    def plot(self, ax: Any = None) -> Any:
        """Draw the curves, on matplotlib's axes, which are returned. It needs the `plot` extra."""
        (name, x), *others = self.over.items()
        cases = product(*([f"{key} = {number(y)}" for y in own.tolist()] for key, own in others))
        columns = [[x] for x in self._columns] if self._columns[1:] else [[]]
        labels = [", ".join([*case, *column]) for case in cases for column in columns]
        curves = list(zip(labels, self.values.reshape(len(x), -1).T))
        return plots.curves(ax, name, self.question, x, curves, self.thresholds)


def sweep(asked: Arguments, given: Mapping[str, ArrayLike]) -> Sweep:
    """Each list of values is an axis of a grid. A single number holds its param there."""
    arrays = {name: Input(name).array(values) for name, values in given.items()}
    over = {name: x.copy() for name, x in arrays.items() if x.ndim}
    if not over or any(x.ndim > 1 or not len(x) for x in over.values()):
        raise ModelError("a sweep takes a list of values for some param, as in hours=[1, 10, 100]")
    grid = arrays | dict(zip(over, np.ix_(*over.values())))
    held = [f"{name} = {number(x.item())}" for name, x in arrays.items() if not x.ndim]
    suffix = f" with {listed(held)}" if held else ""
    if asked.question is ABSENT:
        return _of_decision(asked, arrays, over, suffix)
    function = _function(asked, arrays)
    columns = [", ".join(states) or "Value" for states in product(*function.states)]
    return Sweep(function.question + suffix, over, function(*grid.values()), tuple(columns))


def _function(asked: Arguments, arrays: Mapping[str, Floats]) -> Function:
    function = Function(asked, arrays)
    for each in function._inputs:
        if each.shape:
            raise ModelError(f"{each.name} takes several numbers: give it a param, and sweep that")
    return function


def _of_decision(
    asked: Arguments, arrays: Mapping[str, Floats], over: dict[str, Floats], suffix: str
) -> Sweep:
    """The options are those of the first decision that is open."""
    query = asked.resolved()
    if not query.network.decisions:
        raise ModelError('this model has no decisions, so a sweep needs a question, such as "P(A)"')
    (name, values), *others = over.items()
    if others or not (strategies := Problem(query).solve()):
        raise ModelError(
            "without a question, a sweep needs an open decision and one list of values"
        )
    d, (seen, _) = next(iter(strategies.items()))
    decision = query.network.variables[d]
    terms = (Statistic("E", (UTILITY,), None, Is(decision.name, (x,))) for x in decision.states)
    functions = [_function(asked._replace(question=term), arrays) for term in terms]

    def utilities(x: Floats) -> Floats:
        return np.stack([f(*{**arrays, name: x}.values()) for f in functions], axis=-1)

    table, order = utilities(values), values.argsort()
    xs, picks = values[order].tolist(), _best(table[order]).tolist()
    turns = []
    for low, high in zip(zip(xs, picks), zip(xs[1:], picks[1:])):
        turns += _turns(lambda x: int(_best(utilities(np.array([x])))[0]), low, high)
    title = f"Expected utility of {query.network.quoted(d)}{query.condition_text()}{suffix}"
    names = listed(map(query.network.quoted, seen))
    return Sweep(
        title,
        over,
        table,
        decision.states,
        tuple(x for x, _ in turns),
        tuple(decision.states[i] for i in [picks[0], *(pick for _, pick in turns)]),
        names,
    )


def _best(utilities: Floats) -> Ints:
    """In each row, the first option that is as good as any, but for rounding."""
    top = utilities.max(axis=1, keepdims=True)
    found: Ints = (utilities >= top - ROUNDING * abs(top)).argmax(axis=1)
    return found


def _turns(
    best_at: Callable[[float], int], low: tuple[float, int], high: tuple[float, int], left: int = 60
) -> list[tuple[float, int]]:
    """Each value between two at which the best option changes, with the new best, by bisection."""
    if low[1] == high[1]:
        return []
    x, gap = (low[0] + high[0]) / 2, high[0] - low[0]
    if not left or gap < abs(x) * 10.0 ** -(_DIGITS + 1):
        return [(float(f"{x:.{_DIGITS}g}") if abs(x) > gap else 0.0, high[1])]
    middle = x, best_at(x)
    return _turns(best_at, low, middle, left - 1) + _turns(best_at, middle, high, left - 1)
