"""The formulas of one derivation, with long lists cut short."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import Any, TypeVar

from probkb.display import latex
from probkb.display.latex import COMMA, DOTS, GIVEN, NOTHING, SPACE, Math, words
from probkb.explain.enumeration import Enumeration, Weighing
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Sentence
from probkb.logic.words import OPERATOR_WORDS
from probkb.model.variables.variable import BOOLEAN

T = TypeVar("T")

MOST_ITEMS = 8
_NOT = Math("not ", r"\lnot ")


def some(items: Sequence[T], show: Callable[[T], Math], most: int = MOST_ITEMS) -> list[Math]:
    """All the items, or the first and last few."""
    if len(items) <= most:
        return list(map(show, items))
    return [*map(show, items[: most // 4]), DOTS, *map(show, items[1 - most // 2 :])]


def P(events: Iterable[Math], given: Sequence[Math] = ()) -> Math:
    return "P(" + COMMA.join(events) + (GIVEN + COMMA.join(given) if given else NOTHING) + ")"


class Notation:
    """A hidden variable is a small letter, and a soft fact is an event F1, F2, …

    `evidence` is all that is known, as it stands after the bar of a conditional probability.
    """

    def __init__(self, sums: Enumeration) -> None:
        self.sums, self.network = sums, sums.network
        self.states = sums.fixed | sums.settled
        self._taken = {*self.network.names.exact, *self.network.params, *OPERATOR_WORDS}
        self.letters: dict[int, Math] = {}  # of the hidden variables that have been shown
        self.constant = self.fresh("K")
        self.events: dict[int, Math] = {}  # by the identity of a soft fact
        known: list[Any] = []
        for fact, weights, _ in sums.inference.all_evidence():
            if weights is None:
                known += conjuncts(fact.sentence)
            else:
                known.append(fact)
                self.events[id(fact)] = self.fresh(f"F{len(self.events) + 1}")
        self.evidence = some(known, lambda x: self.events.get(id(x)) or latex.sentence(x), 6)

    def fresh(self, *wishes: str) -> Math:
        """The first of these symbols that is free, or else the first with a number after it."""
        names = chain(wishes, (f"{wishes[0]}{i}" for i in count(1)))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return latex.symbol(name)

    def name(self, v: int) -> str:
        return latex.clipped(self.network.quoted(v))

    def literal(self, v: int, state: int) -> Math:
        variable = self.network.variables[v]
        if variable.states == BOOLEAN:
            return (_NOT if state else NOTHING) + words(self.name(v))
        return words(latex.clipped(variable.literal(state)))

    def state(self, v: int) -> Math:
        """The variable's state where that is known, or else its letter."""
        if v in self.states:
            return self.literal(v, self.states[v])
        if v not in self.letters:
            name = self.network.variables[v].name.lower()
            letters, digits = re.sub("[^a-z]", "", name) or "x", re.sub("[^0-9]", "", name)[-4:]
            self.letters[v] = self.fresh(*(letters[:n] + digits for n in (1, 2, 3, 4)))
        return self.letters[v]

    def conditional(self, case: Sentence) -> Math:
        return P([latex.sentence(case)], self.evidence)

    def joint(self, case: Sentence) -> Math:
        return P([latex.sentence(case), *self.evidence])

    def factor(self, v: int, given: Sequence[int]) -> Math:
        return P([self.state(v)], some(given, self.state, 6))

    def table(self, v: int) -> Math:
        return self.factor(v, self.network.parents[v])

    def weighing(self, weighing: Weighing) -> Math:
        if weighing.fact.kind == "hard":
            return "[" + latex.sentence(weighing.fact.sentence) + "]"
        return P([self.events[id(weighing.fact)]], some(weighing.scope, self.state, 6))

    def summed(
        self, hidden: Sequence[int], weighings: Sequence[Weighing], factors: Sequence[Math]
    ) -> list[Math]:
        """The sum for the first case, in pieces between which a line may break."""
        pieces = [*some(weighings, self.weighing, 6), *factors]
        if not self.sums.settled:
            pieces.insert(0, "[" + latex.sentence(self.sums.cases[0]) + "]")
        return self.sum_over(hidden, pieces)

    def sum_over(self, hidden: Sequence[int], factors: Sequence[Math]) -> list[Math]:
        letters = Math(",", ",").join(some(hidden, self.state))
        sign = [Math("Σ_{", r"\sum_{") + letters + "}"] if hidden else []
        return [SPACE + piece for piece in (*sign, *factors)]
