"""The importance measures of reliability engineering, from the posteriors of the basic events."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy

from probkb.diagnosis.events import Relevance, highest_first, log_posteriors
from probkb.display.numbers import json_number, number, plain
from probkb.display.report import Chance, Report, Result
from probkb.engine import Beliefs, Inference
from probkb.errors import ModelError, TooLarge
from probkb.logic.connectives import Sentence
from probkb.logic.formula import Formula, negate
from probkb.logic.printing import text
from probkb.logic.questions import Probability
from probkb.logic.words import listed
from probkb.model.cpds import TabularCPD
from probkb.model.exact import ExactValue, to_sympy
from probkb.model.numbers import Exact, Floats, Objects
from probkb.queries.distributions import condition_text
from probkb.queries.results import Value, left_out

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


class Importances(Result, Mapping[str, Importance]):
    """By event, the most critical first. `p` is the probability of the sentence.

    A true-or-false variable is listed in the state that makes the sentence likelier, as `Broken`
    or `not Up`, and any other state by state, as `Valve = stuck`. Events that the evidence
    settles, or d-separates from the sentence, are left out. All come from two passes. Where floats
    would lose a Birnbaum difference, fractions are used, unless a density or their cost forbids it.
    """

    def __init__(self, events: dict[str, Importance], question: str, p: Value) -> None:
        self._events, self._question, self.p = events, question, p

    def __getitem__(self, event: str) -> Importance:
        return self._events[event]

    def __iter__(self) -> Iterator[str]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)

    def __repr__(self) -> str:
        return f"<Importances for {self._question}: {listed(self) or 'no basic event'}>"

    def reports(self, most: int | None = None) -> list[Report]:
        title = f"{self._question} = {number(self.p)}"
        if not self:
            return [Report(title, notes=["No basic event bears on it."])]
        rows = [(x, m.prior, Chance(m.posterior), *m[2:]) for x, m in islice(self.items(), most)]
        columns = ["Event", "Prior", "Posterior", "Birnbaum", "Criticality", "RAW", "RRW"]
        return [Report(title, columns, rows, left_out(len(rows), len(self), "events"))]

    def to_json(self, most: int | None = None) -> dict[str, Any]:
        events = {
            event: dict(zip(Importance._fields, map(json_number, measures)))
            for event, measures in islice(self.items(), most)
        }
        return {"question": self._question, "p": json_number(self.p), "events": events}


def importance(
    beliefs: Beliefs,
    asked: Probability,
    do: Sentence | None = None,
    exact: bool = False,
    every_state: bool = False,
) -> Importances:
    """Each state is an event; but unless `every_state`, a true-or-false variable is just one."""
    numeric, params = beliefs.at_values(), tuple(beliefs.network.params)

    def contingencies(beliefs: Beliefs, exact: bool) -> _Contingencies:
        inference = beliefs.prepare(asked.sentence, given=asked.given, do=do, exact=exact)
        return _Contingencies(inference, asked.sentence, every_state)

    tables = contingencies(numeric, exact)
    worth = [_WORTH[x] for x in _WORTH if any(t.is_within(x) for t in tables.of.values())]
    if worth:
        operations = min(numeric.limits.operations, max(worth))
        with suppress(TooLarge, ModelError):  # too costly, or a density has no fractions
            limits = replace(numeric.limits, operations=operations)
            tables = contingencies(replace(numeric, limits=limits), True)
    found = {event: tables.measures(table) for event, table in tables.of.items()}
    for event, opposite in tables.opposites.items():
        del found[event if found[event].birnbaum < 0 else opposite]
    ranked = highest_first({event: measures.criticality for event, measures in found.items()})
    if exact and params:  # ranked at the params' values, and stated in their symbols
        tables = contingencies(beliefs, True)
        found = {event: tables.measures(tables.of[event]) for event in ranked}

    def shown(x: ExactValue | mpmath.mpf) -> Value:
        if x is mpmath.inf:
            return sympy.oo if exact else float("inf")
        if exact:
            return to_sympy(x, params)
        is_float = isinstance(x, mpmath.mpf)
        return plain(x if is_float else mpmath.mpf(int(x.numerator)) / int(x.denominator))

    events = {event: Importance(*map(shown, found[event])) for event in ranked}
    question = f"P({text(asked.sentence)}{condition_text(asked.given)}){condition_text(None, do)}"
    return Importances(events, question, shown(tables.p))


class _Table(NamedTuple):
    """The weights of S and of its negation with x, then without x. Each pair has its own scale."""

    prior: ExactValue | mpmath.mpf
    posterior: ExactValue | mpmath.mpf
    a: ExactValue | mpmath.mpf
    b: ExactValue | mpmath.mpf
    c: ExactValue | mpmath.mpf
    d: ExactValue | mpmath.mpf

    def is_within(self, share: float) -> bool:
        """Whether P(S | x) and P(S | not x) are so close that floats lose their difference."""
        first, second = self.a * self.d, self.b * self.c
        return isinstance(first, mpmath.mpf) and abs(first - second) < share * first


class _Contingencies:
    """A 2 × 2 table for each event, from one pass with the sentence holding and one without.

    Numbers are exact, or mpmath floats, which do not underflow.
    """

    def __init__(self, inference: Inference, sentence: Sentence, every_state: bool) -> None:
        self.inference, formula = inference, inference.bind(sentence)
        events, network = Relevance(inference, formula).events, inference.network
        weights = inference.split(formula)
        if not weights.possible[0]:
            raise ModelError(f'"{text(sentence)}" has probability 0, so it has no causes to rank')
        sides = _numbers(weights.cells, None if inference.exact else weights.logs)
        self.p = sides[0] / sum(sides)
        holding = self._joint(formula, sides[0] / sum(sides), events)
        failing = self._joint(negate(formula), sides[1] / sum(sides), events)
        self.of: dict[str, _Table] = {}
        self.opposites: dict[str, str] = {}  # the two events of each true-or-false variable
        for v, holds, fails in zip(events, holding, failing):
            forced = None if all(holds + fails) else self._evenly(v, formula)
            variable = network.variables[v]
            true_state = None if every_state else variable.true_state
            for state in range(len(holds)):
                rest = np.arange(len(holds)) != state
                with_x, without = (holds[state], fails[state]), (sum(holds[rest]), sum(fails[rest]))
                shares = sum(with_x), holds[state] / sum(holds)
                if forced is not None:
                    with_x = with_x if any(with_x) else forced[state]
                    without = without if any(without) else forced[rest].sum(axis=0)
                if any(with_x) and any(without):  # or else the evidence has settled the event
                    name = variable.name if state == true_state else variable.literal(state)
                    if state == true_state:
                        self.opposites[name] = variable.literal(1 - state)
                    self.of[name] = _Table(*shares, *with_x, *without)

    def _joint(
        self, formula: Formula, p: ExactValue | mpmath.mpf, events: Sequence[int]
    ) -> list[Objects]:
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
        """The (states, 2) weights if the prior were even: an event of prior 0 has a slope too."""
        inference, size = self.inference, self.inference.network.sizes[v]
        even = TabularCPD((), Exact([[Fraction(1, size)] * size]))
        other = inference.under(inference.all_evidence(), inference.network.replacing({v: even}))
        weights = other.joint([v, formula])
        return _numbers(weights.cells, None if inference.exact else weights.logs).reshape(size, 2)

    def measures(self, table: _Table) -> Importance:
        prior, posterior, a, b, c, d = table
        birnbaum = 0 * a if table.is_within(_NOISE) else (a * d - b * c) / ((a + b) * (c + d))
        rrw = self.p * (c + d) / c if c else mpmath.inf
        raw = a / (a + b) / self.p
        return Importance(prior, posterior, birnbaum, birnbaum * prior / self.p, raw, rrw)


def _numbers(cells: Objects, logs: Floats | None) -> Objects:
    return cells if logs is None else np.array([mpmath.exp(x) for x in logs.tolist()])
