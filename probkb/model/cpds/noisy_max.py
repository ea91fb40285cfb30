"""The noisy-max: each cause that holds has a random effect, and the strongest effect wins."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

import numpy as np

from probkb.errors import ModelError
from probkb.logic import tree
from probkb.logic.formula import Atom, Formula, holds
from probkb.logic.words import quote, quote_state
from probkb.model.cpds.base import FactorWriter, RowOfWorld, RowsOfDraws
from probkb.model.cpds.called import CalledCPD, Reader
from probkb.model.formulas.conditions import Condition, cases_where, require_table, truth_column
from probkb.model.numeric.entries import is_rest
from probkb.model.numeric.numbers import (
    ONE,
    ZERO,
    Decimals,
    Exact,
    Floats,
    Ints,
    LazilyExact,
    Number,
    Numbers,
    floated,
    one_hot,
)
from probkb.model.numeric.rows import checked_row, rest_of
from probkb.model.variables.graph import Graph
from probkb.model.variables.variable import Variable


class NoisyMaxCPD(CalledCPD):
    """Each cause is a row: the distribution of its effect. The states come lowest first.

    Only in one that `is_falling`, as GeNIe's are, do they come lowest last.
    """

    word, title, heading = "noisy_max", "noisy-max", "noisy-max of"
    explanation = "A noisy-max ({}) is the strongest of the effects of its causes that hold."
    _has_slopes = True
    when_empty = (tree.Pair((tree.FALSE, tree.Row((), ()))),)

    def __init__(
        self, conditions: tuple[Condition, ...], numbers: Numbers, is_falling: bool = False
    ) -> None:
        super().__init__(conditions, numbers)
        self._rising = slice(None, None, -1 if is_falling else 1)

    @classmethod
    def states_of(cls, arguments: Sequence[tree.Expr]) -> tuple[str, ...]:
        levels, *causes = arguments
        is_listed = isinstance(levels, tree.Row) and len(set(levels.args)) == 1
        if not (is_listed and all(isinstance(cause, tree.Pair) for cause in causes)):
            raise ModelError(
                "a noisy-max lists its states, lowest first, and then the effects of each cause: "
                "noisy_max({none, mild, severe}, Flu: {mild: 0.5, severe: 0.1}, true: {mild: 0.01})"
            )
        assert isinstance(levels, tree.Row)
        return levels.states

    @staticmethod
    def row_of(entry: object, variable: Variable, probability: Reader) -> list[Number]:
        """What a cause's row leaves over goes to the lowest state."""
        written = dict(zip(entry.states, entry.args)) if isinstance(entry, tree.Row) else entry
        what = f"a cause of {quote(variable.name)}"
        if not isinstance(written, Mapping):
            example = f"{{{quote_state(variable.states[-1])}: 0.5}}"
            raise ModelError(f"{what} gives its effects by their states, as in {example}")
        given = {variable.index(str(state)): p for state, p in written.items()}
        rests = [state for state in given if is_rest(given[state])] or [0] * (0 not in given)
        if rests[1:] or len(given) < len(written):
            raise ModelError(f"{what} names a state twice, or has two that take the rest")
        row: list[Number] = [Fraction(0)] * len(variable.states)
        for state in given.keys() - rests:
            row[state] = probability(given[state])
        for state in rests:
            row[state] = rest_of(row)
        return checked_row(row, lambda: f"the row of {what}")

    def _strongest(self, effects: Any, holding: Sequence[Any], n: int, in_logs: bool) -> Any:
        """(n, states), where `holding` says of each cause whether it holds in each of n cases.

        It only adds and multiplies, since a difference of cumulative sums would lose a rare state.
        """
        plus, times = (np.logaddexp, np.add) if in_logs else (np.add, np.multiply)
        rows = np.full((n, effects.shape[1]), -np.inf if in_logs else Fraction(0))
        rows[:, 0] = 0 if in_logs else Fraction(1)
        for effect, where in zip(effects[:, self._rising], holding):
            old = rows[at := np.flatnonzero(np.broadcast_to(where, n))]
            new = times(old, plus.accumulate(effect))
            new[:, 1:] = plus(new[:, 1:], times(plus.accumulate(old, axis=1)[:, :-1], effect[1:]))
            rows[at] = new
        return rows[:, self._rising]

    def full_table(self, graph: Graph, v: int) -> Numbers:
        count = require_table(graph, v)
        holding = [cases_where(graph, v, cause) for cause in self.formulas(graph)]
        exact = partial(self._strongest, self.numbers.exact, holding, count, False)
        if self.numbers.symbolic:
            return Exact(exact())
        return LazilyExact(self._strongest(self.numbers.logs, holding, count, True), exact)

    def distribution(self, graph: Graph, v: int) -> RowOfWorld:
        causes, effects = self.formulas(graph), self.numbers.exact
        return lambda world: floated(
            self._strongest(effects, [holds(x, world) for x in causes], 1, False)[0]
        )

    def log_rows(self, graph: Graph, v: int) -> RowsOfDraws:
        causes = self.formulas(graph)

        def rows(states: Mapping[int, Ints], n: int) -> tuple[Floats, Ints]:
            holding = [holds(cause, states) for cause in causes]
            return self._strongest(self.numbers.logs, holding, n, True), np.arange(n)

        return rows

    def write_factors(self, to: FactorWriter, graph: Graph, v: int) -> None:
        """A helper for each cause has its effect, and another has the strongest effect so far."""
        size, helpers = graph.sizes[v], list[int]()
        levels = np.arange(size)[self._rising]
        for row, cause in enumerate(self.formulas(graph)):
            atom, effect = to.literal(cause), to.variable(size)
            entries = np.where(truth_column(atom), row * size + levels, [ONE] + [ZERO] * (size - 1))
            to.multiply((atom.variable, effect), self.numbers.take(entries))
            if helpers:
                helpers += [effect, to.variable(size)]
                to.multiply(tuple(helpers[-3:]), _maximum(size))
            else:
                helpers.append(effect)
        to.multiply((helpers[-1], v), one_hot(levels, size))
        # Seen at its lowest, it says that no cause had an effect, which unties them.
        to.imply(v, int(levels[0]), dict.fromkeys(helpers, 0))

    def upper_bound(self, graph: Graph) -> list[tuple[Formula, Numbers]]:
        """To be the strongest effect, a state must be at least as high as each one."""
        at_most = self.numbers.exact[:, self._rising].cumsum(axis=1)[:, self._rising]
        ones = [Fraction(1)] * at_most.shape[1]
        return [(cause, Exact([ones, row])) for cause, row in zip(self.formulas(graph), at_most)]

    def helping(self, graph: Graph, v: int, states: int) -> list[Formula]:
        return [Atom(u, (1 << graph.sizes[u]) - 1, graph.sizes[u]) for u in graph.parents[v]]

    def first_guess(self, near_own: Floats, drawn: Floats) -> Floats:
        return drawn

    def entry_name(self, graph: Graph, v: int, state: int, given: str) -> str:
        effect = quote_state(graph.variables[v].states[state])
        return f"P({graph.quoted(v)}) = {self.word}({given}: {{{effect}: …}})"

    def _levels(self, graph: Graph, v: int) -> list[str]:
        return list(map(quote_state, graph.variables[v].written_states))[self._rising]

    def row_texts(self, graph: Graph, v: int) -> list[str]:
        """Fitted rows are written whole, in decimals that reading rescales to the same numbers."""
        words, first = self.numbers.words(), 0 if isinstance(self.numbers, Decimals) else 1
        levels = self._levels(graph, v)
        rows = (zip(levels[first:], row[first:]) for row in words[:, self._rising])
        texts = (", ".join(f"{x}: {p}" for x, p in row if p != "0") for row in rows)
        return [f"{{{text or f'{levels[0]}: 1'}}}" for text in texts]

    def arguments(self, rows: Iterable[str], graph: Graph, v: int) -> list[str]:
        return [f"{{{', '.join(self._levels(graph, v))}}}", *super().arguments(rows, graph, v)]


@lru_cache(maxsize=64)
def _maximum(size: int) -> Numbers:
    levels = np.arange(size)
    return one_hot(np.maximum.outer(levels, levels), size)
