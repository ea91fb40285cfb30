"""Simulating a model's statements on arrays, parents first, without building any table.

Where the evidence has an exact method, its ancestors are drawn exactly and only the rest is
simulated. Otherwise a draw is kept with a chance in proportion to its likelihood (rejection
sampling), which also leaves independent draws from the posterior.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from math import prod

import numpy as np

from probkb.engine.inference import Inference
from probkb.engine.lowered import Lowered
from probkb.engine.passes.backtracking import draw
from probkb.engine.passes.forward import blocks
from probkb.engine.prepare import Beliefs
from probkb.engine.search.sampling import exact_draws
from probkb.errors import NoExactMethod, TooLarge, located
from probkb.logic import tree
from probkb.logic.sentences import conjuncts, names_in
from probkb.model.continuous.discretised import Discretised
from probkb.model.continuous.thresholds import reading
from probkb.model.continuous.values import draw_within, piece_of
from probkb.model.cpds import uniform
from probkb.model.cpds.formula import MOST_CASES, family_in
from probkb.model.cycles import cycles_of
from probkb.model.facts import Fact, sentences_of
from probkb.model.formulas.arrays import Cases
from probkb.model.formulas.terms import has_no_variable
from probkb.model.lowering.helpers import aliased
from probkb.model.lowering.needs import ONLY_ASKED
from probkb.model.lowering.skeleton import skeleton
from probkb.model.numeric.numbers import Bools, Floats, Ints, rounded

_FIRST_TRIES, _TRIES_A_DRAW = 500_000, 1000  # for `sample`, before it gives up


class Simulation:
    """Draws of the variables that `asked` needs, or without it, of all. Helpers come last."""

    def __init__(
        self, beliefs: Beliefs, asked: tree.Sentence | None, given: tree.Sentence | None
    ) -> None:
        self._beliefs, self._given, self._written = beliefs, given, beliefs.network.numeric
        self._sentences = sentences_of(beliefs.facts, [asked or tree.TRUE], given)
        self.network = network = skeleton(self._written, *self._sentences, every=True)
        named = network.mentioned(*(aliased(network, x) for own in self._sentences for x in own))
        needed = network.ancestors(named) if asked else range(len(network))
        self.order = [v for v in network.order if v in needed]
        self.states: dict[int, Ints] = {}
        self.values: dict[int, Floats] = {}

    def holds(self, sentence: tree.Sentence, n: int) -> Bools:
        return Cases(self.network, n, self.states).holds(sentence)

    def exact_blocks(self, n: int, random: np.random.Generator) -> Iterator[Ints]:
        """Each block's places among n draws. It has filled `states` and `values` by then."""
        if not (self._beliefs.facts or self._given):
            for block in blocks(range(n), len(self.order)):
                self.states, self.values = {}, {}
                self._forwards(len(block), random, {})
                yield np.array(block)
            return
        inference = self._beliefs.prepare(given=self._given, needs=ONLY_ASKED)
        inference.joint()  # It raises if there is no exact method.
        for places, states in exact_draws(_without_the_unsolved(inference), n, random):
            self.states, self.values = {}, {}
            self._take(inference, states, len(places), random)
            self._forwards(len(places), random, {})
            yield places

    def _take(
        self, inference: Inference, drawn: dict[int, Ints], n: int, random: np.random.Generator
    ) -> None:
        """Keep the exact draws of the evidence's ancestors, with a value within each piece."""
        network, written = inference.network, self._written
        states = {v: np.broadcast_to(own, n) for v, own in drawn.items()}
        lowering = inference.lowering if isinstance(inference, Lowered) else None
        values: dict[int, Floats] = {}
        solved = {*lowering.values, *lowering.groups} if lowering else set()
        told = written.mentioned(self._given, *(x.sentence for x in self._beliefs.facts))
        for v in written.ancestors(told):
            if written.sizes[v]:
                self.states[v] = states[v]
                continue
            if written.cpds[v].meaning and v not in solved:
                continue  # It follows from its parents.
            if lowering and v in lowering.values:
                values[v] = np.full(n, lowering.values[v][0])
            elif lowering and v in lowering.groups:
                values |= {} if v in values else lowering.groups[v].draws(states, n, random)
            elif isinstance(network.variables[v], Discretised):
                values[v] = draw_within(network, v, states, random)
            else:
                values[v] = network.variables[v].floats[states[v]]
            self._set(v, values[v])

    def _set(self, v: int, values: Floats) -> None:
        variable = self.network.variables[v]
        assert isinstance(variable, Discretised)
        self.values[v], self.states[v] = values, piece_of(variable, values, exactly=False)

    def _cases(self, v: int, n: int) -> Cases:
        return Cases(self.network, n, self.states, self.values, rough=True).of_parents(v)

    def _forwards(self, n: int, random: np.random.Generator, readings: dict[int, float]) -> Floats:
        """Draw what has no states yet. Returns the log likelihood of the readings, at most 0."""
        network, logs = self.network, np.zeros(n)
        for v in (v for v in self.order if v not in self.states):
            variable, cpd = network.variables[v], network.cpds[v].formula
            if v in network.cycles:
                self.states |= network.derived(cycles_of)[v].drawn(self.states, n, random)
            elif cpd is None:
                self.states[v] = draw(*network.cpds[v].log_rows(network, v)(self.states, n), random)
            elif not isinstance(variable, Discretised):
                self.states[v] = cpd.drawn_states(self._cases(v, n), variable, random)
            elif v in readings:
                self._set(v, np.full(n, readings[v]))
                logs -= self._highest(v, readings[v])
                logs += cpd.logs(self._cases(v, n), variable, self.values[v])[:, 0]
            elif cpd.meaning:
                edges = [rounded(low) for low, high in variable.bounds if low == high]
                with located(cpd.place):
                    self._set(v, np.full(n, self._cases(v, n).value(cpd.meaning, edges)))
            else:
                self._set(v, cpd.simulate(self._cases(v, n), variable, random))
        return logs

    def kept_blocks(self, n: int, random: np.random.Generator) -> Iterator[Bools]:
        """Which tries are kept, in each block of n. It has filled `states` and `values` by then."""
        written, facts = self._written, [*self._beliefs.facts, *map(Fact, conjuncts(self._given))]
        read = filter(None, (reading(written, part) for part in self._sentences[1]))
        readings = {v: rounded(x) for v, x, _ in read if not written.variables[v].is_count}
        weights = [each.weights for each in self._beliefs.evidence(False)]
        for block in blocks(range(n), len(self.order)):
            self.states, self.values = {}, {}
            logs = self._forwards(len(block), random, readings)
            for fact, own in zip(facts, [*weights, *[None] * len(facts)]):
                for case, log in zip(fact.cases(), own.logs if own else (0, -np.inf)):
                    logs[self.holds(case, len(block))] += log
            yield -random.exponential(size=len(block)) < logs

    def draws(self, n: int, random: np.random.Generator) -> Iterator[Ints]:
        """As `exact_blocks`, but by rejection if the evidence has no exact method."""
        with suppress(NoExactMethod):
            yield from self.exact_blocks(n, random)
            return
        done = tried = 0
        for is_kept in self.kept_blocks(_FIRST_TRIES + n * _TRIES_A_DRAW, random):
            at = np.flatnonzero(is_kept)[: n - done]
            self.states = {v: own[at] for v, own in self.states.items()}
            self.values = {v: own[at] for v, own in self.values.items()}
            yield done + np.arange(len(at))
            done, tried = done + len(at), tried + len(is_kept)
            if done == n:
                return
            if tried >= _FIRST_TRIES + done * _TRIES_A_DRAW:
                break
        raise TooLarge(
            f"the evidence has no exact method, and only {done:,} of {tried:,} random worlds fit "
            "it: give wider ranges, or less evidence"
        )

    def _highest(self, v: int, x: float) -> float:
        """A bound on the log density of a reading, whatever its parents are."""
        cpd, found = self.network.cpds[v].formula, -np.inf
        for row in cpd.rows:
            family = None if cpd.meaning else family_in(row)
            is_constant = all(map(has_no_variable, row.args))
            first = family.likeliest_for(x) if family and not is_constant else ()
            others = row.args[len(first) :]
            parents = list(map(self.network.variable, names_in(*others)))
            sizes = (np.inf if isinstance(own, Discretised) else len(own.states) for own in parents)
            if not family or prod(sizes) > MOST_CASES:
                found = np.inf
                break
            numbers = np.broadcast_arrays([x], *first, *map(Cases.every(parents).value, others))
            found = np.max(family.logs(*numbers)[family.is_sound(*numbers[1:])], initial=found)
        if found == np.inf:
            name = self.network.quoted(v)
            raise TooLarge(
                f"no estimate can be trusted here: the density of {name} at its reading has no "
                "known bound, so rare draws could carry the weight. Give a range, as in "
                f"{x:g} < {name} < …"
            )
        return found if found > -np.inf else 0


def _without_the_unsolved(inference: Inference) -> Inference:
    """What the evidence does not need is simulated afterwards, so any table can stand in for it."""
    if not isinstance(inference, Lowered):
        return inference
    network = inference.network
    stand_ins = {v: uniform(network.sizes[v]) for v in inference.lowering.errors}
    return inference.under(inference.all_evidence(), network.replacing(stand_ins))
