"""A probability as a sum of products of table entries: its shape, and its terms where few."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import product as combinations
from math import prod
from typing import Any, NamedTuple, TypeAlias

from probkb.deferred import is_sympy, mpmath
from probkb.engine import Inference
from probkb.errors import TooLarge
from probkb.logic import formula
from probkb.logic.arithmetic import tidy
from probkb.logic.formula import Formula, holds
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Sentence
from probkb.model.continuous.discretised import Discretised
from probkb.model.facts import Fact
from probkb.model.numeric.exact import to_exact, to_sympy
from probkb.model.numeric.numbers import Number
from probkb.model.variables.graph import linked

Amount: TypeAlias = "Number | mpmath.mpf"  # exact, or a float that does not underflow
MOST_TERMS, _MOST_FACTORS, _MOST_WORLDS = 32, 16, 512
_MOST_PARTS = 8  # into which a sum too long to list is split


class Weighing(NamedTuple):
    """A factor that is not a table: the weight of whichever of its cases holds."""

    fact: Fact
    scope: tuple[int, ...]
    cases: Sequence[Formula]
    weights: Sequence[Amount]

    def at(self, world: Any) -> Amount:
        return next((w for case, w in zip(self.cases, self.weights) if holds(case, world)), 0)


class Summand(NamedTuple):
    """The states of the variables summed over, the factors if they are listed, and the product."""

    states: dict[int, int]
    factors: Sequence[Amount]
    value: Amount


class Enumeration:
    """The sums behind the probabilities of `cases`, which exclude one another.

    With evidence they cover every world. `fixed` has the states that all the sums share, and
    `order` the variables that any of this depends on, parents first.
    """

    def __init__(self, inference: Inference, cases: Sequence[Sentence]) -> None:
        self.inference, self.network = inference, inference.network
        self.cases, self.formulas = cases, list(map(inference.bind, cases))
        self.fixed: dict[int, int] = {}
        self.weighings: list[Weighing] = []
        for fact, weights, _ in inference.all_evidence():
            if weights is None:
                for part in conjuncts(fact.sentence):
                    self._require(part)
            else:
                self._weigh(fact, weights.exact.tolist())
        self.asked = list(formula.sizes(self.formulas[0]))
        weighed = [v for weighing in self.weighings for v in weighing.scope]
        relevant = self.network.ancestors([*self.asked, *self.fixed, *weighed])
        self.order = [v for v in self.network.order if v in relevant]
        for v in self.order:
            if (cpd := self.network.cpds[v]).is_forced:
                self.fixed[v] = int(cpd.numbers.floats.argmax())
        self.settled = self.settles(self.formulas[0])
        self.hidden = [v for v in self.order if v not in self.fixed and v not in self.settled]

    def settles(self, sentence: Formula) -> dict[int, int]:
        """The states that a conjunction of literals on open variables gives, or else none."""
        parts = formula.conjuncts(sentence)
        states = {
            part.variable: part.states.bit_length() - 1
            for part in parts
            if isinstance(part, formula.Atom) and part.states.bit_count() == 1
        }
        return states if len(states.keys() - self.fixed.keys()) == len(parts) else {}

    def _require(self, sentence: Sentence) -> None:
        bound = self.inference.bind(sentence)
        if states := self.settles(bound):
            self.fixed |= states
        elif formula.sizes(bound).keys() - self.fixed.keys():  # Otherwise it was told already.
            self._weigh(Fact(sentence), [Fraction(1), Fraction(0)])

    def _weigh(self, fact: Fact, weights: Sequence[Amount]) -> None:
        cases = list(map(self.inference.bind, fact.cases()))
        scope = tuple(formula.sizes(cases[0]))
        self.weighings.append(Weighing(fact, scope, cases, list(map(self.number, weights))))

    def number(self, x: Amount) -> Amount:
        """A table's entry as it is if the answer is exact, and otherwise as mpmath's float."""
        if self.inference.exact:
            return x
        return mpmath.mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else mpmath.mpf(x)

    def total(self, values: Sequence[Amount]) -> Amount:
        return self._reduced(sum(values, self.number(Fraction(0))))

    def product(self, factors: Iterable[Amount]) -> Amount:
        return self._reduced(prod(factors, start=self.number(Fraction(1))))

    def added(self, terms: Iterable[Summand]) -> Amount:
        return self.total([term.value for term in terms])

    def size(self, variables: Iterable[int]) -> int:
        """How many combinations of states these variables have."""
        return prod(self.network.sizes[v] for v in variables)

    def worlds(self, variables: Sequence[int]) -> Iterator[dict[int, int]]:
        for states in combinations(*(range(self.network.sizes[v]) for v in variables)):
            yield dict(zip(variables, states))

    def _reduced(self, x: Amount) -> Amount:
        if not is_sympy(x):
            return x
        params = self.network.params
        return tidy(to_sympy(to_exact(x, params), params))

    def linked(self) -> tuple[list[int], list[int], list[Weighing]]:
        """The open variables that factors tie to the question, nearest first, and those factors.

        The other factors make the same number in every case, so normalising cancels them.
        """
        scopes = [(*self.network.parents[v], v) for v in self.order]
        scopes += [weighing.scope for weighing in self.weighings]
        found, used = linked(self.asked, scopes, self.fixed)
        tables = [v for f, v in enumerate(self.order) if f in used]
        weighings = [w for f, w in enumerate(self.weighings, len(self.order)) if f in used]
        return found, tables, weighings

    def terms(self, tables: list[int], weighings: list[Weighing]) -> list[list[Summand]] | None:
        """For each case, the products of these factors that are not 0; or None if they are many."""
        if len(tables) + len(weighings) > _MOST_FACTORS:
            return None
        start = self.fixed | (self.settled if len(self.cases) == 1 else {})
        worlds: list[tuple[Any, list[Any]]] = [(start, [])]
        for v in tables:
            row = self.row(v)
            worlds = [
                (world | {v: state}, [*factors, self.number(p)])
                for world, factors in worlds
                for state, p in enumerate(row(world))
                if p != 0 and world.get(v, state) == state
            ]
            if len(worlds) > _MOST_WORLDS:
                return None
        terms: list[list[Summand]] = [[] for _ in self.cases]
        for world, factors in worlds:
            if all(weighing.at(world) != 0 for weighing in weighings):
                factors[:0] = [w.at(world) for w in weighings if w.fact.kind != "hard"]
                value = self.product(factors)
                for case, own in zip(self.formulas, terms):
                    if holds(case, world):
                        shown = world.keys() - start.keys() - self.settles(case).keys()
                        own.append(
                            Summand({v: world[v] for v in tables if v in shown}, factors, value)
                        )
        return terms if sum(map(len, terms)) <= MOST_TERMS else None

    def row(self, v: int) -> Callable[[Any], Sequence[Amount]]:
        """The variable's row in a world, with true densities where the engine has scaled ones."""
        variable, cpd = self.network.variables[v], self.network.cpds[v]
        if isinstance(variable, Discretised) and v in self.fixed:
            low, high = variable.bounds[self.fixed[v]]
            if low == high:  # It was observed at this one value.
                value, size = Fraction(low), len(variable.states)
                rows = [
                    (condition, [mpmath.exp(family.log_density_at(value))] * size)
                    for condition, family in zip(cpd.formulas(self.network), variable.families)
                    if family is not None
                ]
                return lambda world: next(row for case, row in rows if holds(case, world))
        return cpd.distribution(self.network, v)

    def parts(self, nearest: Sequence[int]) -> list[list[Summand]]:
        """For each case, the engine's whole sum, split by the states of a few hidden variables."""
        split: list[int] = []
        for v in nearest[:20]:
            fits = self.size([*split, v]) * len(self.cases) <= _MOST_PARTS
            if v not in self.settled and self.network.sizes[v] > 1 and fits:
                split.append(v)
        with suppress(TooLarge):
            return [self._parts(case, split) for case in self.formulas]
        return [self._parts(case, []) for case in self.formulas]

    def _parts(self, case: Formula, split: Sequence[int]) -> list[Summand]:
        inference = self.inference
        weights = inference.joint([case, *split])
        if inference.exact:
            values = [tidy(to_sympy(w, self.network.params)) for w in weights.cells]
        else:
            values = [mpmath.exp(w) * inference.scale for w in weights.logs.tolist()]
        return [Summand(world, (), p) for world, p in zip(self.worlds(split), values) if p != 0]
