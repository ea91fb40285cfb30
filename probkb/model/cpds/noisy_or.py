"""The noisy-or. No operation needs its full table, so it costs only what was written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from math import prod

import numpy as np

from probkb.logic import tree
from probkb.logic.formula import Atom, Formula, any_of, atoms, holds, negate
from probkb.logic.sentences import joined
from probkb.model.cpds.base import FactorWriter, GateWriter, Literal, RowOfWorld, RowsOfDraws
from probkb.model.cpds.called import CalledCPD
from probkb.model.formulas.conditions import cases_where, require_table, truth_column
from probkb.model.numeric.numbers import (
    ONE,
    ZERO,
    Exact,
    Floats,
    Ints,
    Number,
    Numbers,
    floated,
    identity,
)
from probkb.model.variables.graph import Graph


class NoisyOrCPD(CalledCPD):
    """True if any cause holds and is not inhibited. Each cause is a row, (p, 1 - p)."""

    word, title, heading = "noisy_or", "noisy-or", "noisy-or of"
    explanation = "A noisy-or ({}) is false with the product of 1 - p over its causes that hold."
    _has_slopes = may_recur = True
    when_empty = (tree.Pair((tree.FALSE, tree.ZERO)),)

    def full_table(self, graph: Graph, v: int) -> Numbers:
        inhibited = np.full(require_table(graph, v), Fraction(1))
        for cause, (_, fails) in zip(self.formulas(graph), self.numbers.exact):
            inhibited[cases_where(graph, v, cause)] *= fails
        return Exact(np.stack([1 - inhibited, inhibited], axis=1))

    def distribution(self, graph: Graph, v: int) -> RowOfWorld:
        causes = list(zip(self.formulas(graph), self.numbers.exact[:, 1]))

        def row(world: Sequence[int]) -> Sequence[Number]:
            inhibited = prod((q for cause, q in causes if holds(cause, world)), start=Fraction(1))
            return floated([1 - inhibited, inhibited])

        return row

    def write_factors(self, to: FactorWriter, graph: Graph, v: int) -> None:
        """A helper for each cause says whether it took effect, and the variable is their or."""
        effects = []
        for row, cause in enumerate(self.formulas(graph)):
            atom, effect = to.literal(cause), to.variable(2)
            entries = np.where(truth_column(atom), [2 * row, 2 * row + 1], [ZERO, ONE])
            to.multiply((atom.variable, effect), self.numbers.take(entries))
            effects.append(Atom(effect, 0b01, 2))
        to.multiply((to.literal(any_of(effects)).variable, v), identity(2))
        # Seen to be false, it says that every cause failed, which unties them from each other.
        to.imply(v, 1, {effect.variable: 1 for effect in effects})

    def write_gate(self, to: GateWriter[Literal], graph: Graph, v: int) -> Literal | None:
        if to.tabulated and self.is_compact(graph, v):
            return None
        causes = list(map(to.literal, self.formulas(graph)))
        return to.any(map(to.all, zip(causes, to.noise(v))))

    def is_logic(self, graph: Graph, v: int) -> bool:
        return True

    def upper_bound(self, graph: Graph) -> list[tuple[Formula, Numbers]]:
        """Being false is a product of one number for each cause, exactly.

        Being true is at most the leak if no cause holds, and otherwise at most 1.
        """
        causes = self.formulas(graph)
        leaks = [i for i, cause in enumerate(causes) if not atoms(cause) and holds(cause, ())]
        leak = Exact([1 - prod(self.numbers.exact[leaks, 1], start=Fraction(1))])
        return [
            *((x, self.numbers.take([[ONE, ONE], [ONE, 2 * i + 1]])) for i, x in enumerate(causes)),
            (any_of(list(filter(atoms, causes))), leak.take([[0, ONE], [ONE, ONE]])),
        ]

    def log_rows(self, graph: Graph, v: int) -> RowsOfDraws:
        causes = list(zip(self.formulas(graph), self.numbers.logs))

        def rows(states: Mapping[int, Ints], n: int) -> tuple[Floats, Ints]:
            true, false = np.full(n, -np.inf), np.zeros(n)
            for cause, (acts, fails) in causes:
                where = np.flatnonzero(np.broadcast_to(holds(cause, states), n))
                true[where] = np.logaddexp(true[where], false[where] + acts)
                false[where] += fails
            return np.stack([true, false], axis=1), np.arange(n)

        return rows

    def helping(self, graph: Graph, v: int, states: int) -> list[Formula]:
        """It is surely true by a cause that never fails, and surely false without any cause."""
        causes = self.formulas(graph)
        sure = [cause for cause, (_, fails) in zip(causes, self.numbers.floats) if not fails]
        return sure * (states & 1) + list(map(negate, causes)) * (states >> 1)

    def given_noise(self, noise: Callable[[int], tree.Sentence]) -> tree.Sentence:
        causes = enumerate(own.sentence or tree.TRUE for own in self.conditions)
        return joined(tree.Or, [tree.And((cause, noise(row))) for row, cause in causes])

    def first_guess(self, near_own: Floats, drawn: Floats) -> Floats:
        return drawn
