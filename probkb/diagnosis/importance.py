"""The importance measures of reliability engineering, from the posteriors of the basic events."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from probkb.deferred import flint, mpmath, sympy
from probkb.diagnosis.events import Relevance, at_values, highest_first, log_posteriors
from probkb.display.numbers import json_number, number, plain
from probkb.display.report import ByName, Chance, Report, as_json
from probkb.engine import Weights
from probkb.errors import ModelError, TooLarge
from probkb.logic.formula import Formula, negate
from probkb.logic.tree import Probability
from probkb.logic.words import listed
from probkb.model.cpds import uniform
from probkb.model.numeric.exact import Ratio, as_fraction, to_sympy
from probkb.model.numeric.numbers import Objects
from probkb.queries.query import Query
from probkb.queries.results import Value

_Number: TypeAlias = "flint.fmpq | Ratio | mpmath.mpf"
_Event: TypeAlias = tuple[int, int]  # a basic variable and one of its states
_NOISE = 1e-13  # a difference, as a share of its terms
_WORTH = {1e-9: 1e10, 1e-7: 1e8}  # below each such share, the operations that fractions may cost


class Importance(NamedTuple):
    """Of an event x for a sentence S. Every probability is given the evidence."""

    prior: Value  # P(x)
    posterior: Value  # P(x | S)
    birnbaum: Value  # P(S | x) - P(S | not x)
    criticality: Value  # birnbaum P(x) / P(S)
    raw: Value  # risk achievement worth: P(S | x) / P(S)
    rrw: Value  # risk reduction worth: P(S) / P(S | not x), which may be infinite


class Importances(ByName[Importance]):
    """By event, the most critical first. `p` is the probability of the sentence.

    A true-or-false variable is listed in the state that makes the sentence likelier, as `Broken`
    or `not Up`, and any other state by state, as `Valve = stuck`. Events that the evidence
    settles, or d-separates from the sentence, are left out. All come from two passes. Where floats
    would lose a Birnbaum difference, fractions are used, unless a density or their cost forbids it.
    """

    def __init__(self, events: dict[str, Importance], question: str, p: Value) -> None:
        self._values, self._question, self.p = events, question, p

    def __repr__(self) -> str:
        return f"<Importances for {self._question}: {listed(self) or 'no basic event'}>"

    def reports(self, most: int | None = None) -> list[Report]:
        title = f"{self._question} = {number(self.p)}"
        if not self:
            return [Report(title, notes=["No basic event bears on it."])]
        rows = ((x, m.prior, Chance(m.posterior), *m[2:]) for x, m in self.items())
        columns = ["Event", "Prior", "Posterior", "Birnbaum", "Criticality", "RAW", "RRW"]
        return [Report.cut(title, columns, rows, most, len(self), "events")]

    def to_json(self, most: int | None = None) -> dict[str, Any]:
        events = as_json(dict(islice(self.items(), most)))
        return {"question": self._question, "p": json_number(self.p), "events": events}


def importance(query: Query) -> Importances:
    """The importance measures of each basic event that bears on the sentence.

    Each state is an event, but a true-or-false variable is listed only in the state that helps.
    """
    tables, names = _at_values(query), {}
    for v, state in tables.of:
        variable = tables.inference.network.variables[v]
        true = variable.true_state
        if true is None or (state == true) != (tables.measures((v, true)).birnbaum < 0):
            names[v, state] = variable.name if state == true else variable.literal(state)
    return _stated(query, tables, {event: names[event] for event in tables.ranked(names)})


def likeliest_causes(query: Query, k: int) -> tuple[Importances, list[int]]:
    """The k events whose probability the sentence raises most, and their variables."""
    tables = _at_values(query)
    rises = {event: tables.rise(event) for event in tables.ranked(tables.of)}
    raising = [event for event in highest_first(rises)[:k] if rises[event] > 0]
    names = {(v, s): tables.inference.network.variables[v].literal(s) for v, s in raising}
    return _stated(query, tables, names), [v for v, _ in raising]


def _at_values(query: Query) -> _Contingencies:
    """The tables by which to rank. They are in fractions if floats would lose a difference."""
    numeric = at_values(query, query.exact)
    tables = _Contingencies(numeric)
    worth = [_WORTH[x] for x in _WORTH if any(t.is_within(x) for t in tables.of.values())]
    if worth:
        beliefs = replace(numeric.beliefs, limits=numeric.beliefs.limits.at_most(max(worth)))
        with suppress(TooLarge, ModelError):  # too costly, or a density has no fractions
            return _Contingencies(replace(numeric, beliefs=beliefs, exact=True))
    return tables


def _stated(query: Query, tables: _Contingencies, names: Mapping[_Event, str]) -> Importances:
    """The measures of the named events, in the kind of number that the query asks for."""
    exact, params = query.exact, query.network.params
    if exact and params:  # They were ranked at the params' values, and are stated in symbols.
        tables = _Contingencies(query)

    def shown(x: _Number) -> Value:
        if x is mpmath.inf:
            return sympy.oo if exact else float("inf")
        if exact:
            return to_sympy(x, params)
        if isinstance(x, mpmath.mpf):
            return plain(x)
        return plain(mpmath.fdiv(*as_fraction(x).as_integer_ratio()))

    events = {
        name: Importance(*map(shown, tables.measures(event))) for event, name in names.items()
    }
    term = Probability(query.sentence, query.given)
    question = str(Query(query.beliefs, term, do=query.do))
    return Importances(events, question, shown(tables.p))


class _Table(NamedTuple):
    """The weights of S and of its negation with x, then without x. Each pair has its own scale."""

    prior: _Number
    others: _Number  # P(not x)
    posterior: _Number
    a: _Number
    b: _Number
    c: _Number
    d: _Number

    def is_within(self, share: float) -> bool:
        """Whether P(S | x) and P(S | not x) are so close that floats lose their difference."""
        first, second = self.a * self.d, self.b * self.c
        return isinstance(first, mpmath.mpf) and abs(first - second) < share * first


class _Contingencies:
    """A 2 × 2 table for each event, from one pass with the sentence holding and one without.

    Numbers are exact, or mpmath floats, which do not underflow.
    """

    def __init__(self, query: Query) -> None:
        inference, formula = query.bound()
        self.inference, self.measures = inference, cache(self._measures)
        events, weights = Relevance(inference, formula).events, inference.split(formula)
        if not weights.possible[0]:
            raise ModelError(f'"{query.sentence}" has probability 0, so it has no causes to rank')
        sides = self._numbers(weights)
        self.p, p_not = sides / sum(sides)
        holding = self._joint(formula, self.p, events)
        failing = self._joint(negate(formula), p_not, events)
        self.of: dict[_Event, _Table] = {}
        for v, holds, fails in zip(events, holding, failing):
            forced = None if all(holds + fails) else self._evenly(v, formula)
            for state in range(len(holds)):
                rest = np.arange(len(holds)) != state
                with_x, without = (holds[state], fails[state]), (sum(holds[rest]), sum(fails[rest]))
                shares = sum(with_x), sum(without), holds[state] / sum(holds)
                if forced is not None:
                    with_x = with_x if any(with_x) else forced[state]
                    without = without if any(without) else forced[rest].sum(axis=0)
                if any(with_x) and any(without):  # or else the evidence has settled the event
                    self.of[v, state] = _Table(*shares, *with_x, *without)

    def ranked(self, events: Iterable[_Event]) -> list[_Event]:
        """These events, the most critical first."""
        return highest_first({event: self.measures(event).criticality for event in events})

    def rise(self, event: _Event) -> Value:
        """P(x | S) - P(x), without the subtraction, which would lose it where P(x) is near 1."""
        criticality: _Number = self.measures(event).criticality
        return criticality * self.of[event].others

    def _joint(self, formula: Formula, p: _Number, events: Sequence[int]) -> list[Objects]:
        """P(formula and state), for each state of each variable. The formula has probability p."""
        inference = self.inference
        if not (p and events):
            return [np.full(inference.network.sizes[v], p, object) for v in events]
        if not inference.exact:
            rows = log_posteriors(inference.where(formula), events)
            return [np.array([p * mpmath.exp(x) for x in row.tolist()]) for row in rows]
        found = inference.where(formula).marginals(events)
        return np.split(found.probabilities * p, found.starts[1:-1])

    def _evenly(self, v: int, formula: Formula) -> Objects:
        """The weights of each state with and without the formula, under a uniform prior.

        The shape is (states, 2). This gives a Birnbaum measure even to an event of prior 0.
        """
        inference, size = self.inference, self.inference.network.sizes[v]
        other = inference.under(
            inference.all_evidence(), inference.network.replacing({v: uniform(size)})
        )
        weights = other.joint([v, formula])
        return self._numbers(weights).reshape(size, 2)

    def _measures(self, event: _Event) -> Importance:
        prior, _, posterior, a, b, c, d = table = self.of[event]
        birnbaum = 0 * a if table.is_within(_NOISE) else (a * d - b * c) / ((a + b) * (c + d))
        rrw = self.p * (c + d) / c if c else mpmath.inf
        raw = a / (a + b) / self.p
        return Importance(prior, posterior, birnbaum, birnbaum * prior / self.p, raw, rrw)

    def _numbers(self, weights: Weights) -> Objects:
        if self.inference.exact:
            return weights.cells
        return np.array([mpmath.exp(x) for x in weights.logs.tolist()])
