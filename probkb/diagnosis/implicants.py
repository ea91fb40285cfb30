"""Searching for the likeliest prime implicants of a formula over the basic events."""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from itertools import count

import numpy as np

from probkb.diagnosis.events import Relevance, log_posteriors
from probkb.diagnosis.polarity import helpful_states
from probkb.engine import Inference, heaviest
from probkb.errors import ImpossibleEvidence, TooLarge
from probkb.logic.formula import Atom, Formula, all_of, negate, sizes
from probkb.model.cpds import CPD, TabularCPD
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Logarithms

Term = frozenset[tuple[int, int]]  # a conjunction of (variable, state)
_ALMOST_SURE = -1e-9  # a logarithm: above it, rounding could put a set before its own subset
_OPERATIONS_A_VARIABLE, _SMALL_NETWORK = 3e6, 30  # what one step of the search is charged


def likeliest_implicants(
    inference: Inference, formula: Formula, k: int, steps: int | None
) -> list[Term]:
    """The k likeliest minimal terms that are possible, and make the formula certain.

    A search, if one is needed, is refused past `steps`, or past what the limits allow.
    """
    possible = inference.split(formula).possible
    if not possible.all():
        return [frozenset()] * bool(possible[0])
    network, relevance = inference.network, Relevance(inference, formula)
    helpful = helpful_states(network, [formula])
    if not _is_coherent(network, relevance, helpful):
        helpful = helpful_states(network, [formula, *_exceptions(inference)])
        events = {v: helpful[v] for v in relevance.events if helpful.get(v)}
        return _by_hitting_sets(inference, formula, events, k, steps) if events else []
    roots = [v for v in helpful if not network.cpds[v].definition]
    rows, failures = dict(zip(roots, log_posteriors(inference, roots))), {}
    for v, row in rows.items():
        state = helpful[v].bit_length() - 1
        if helpful[v] and row[state] > -np.inf and (row > -np.inf).sum() > 1:
            failures[v], weight = state, min(row[state], _ALMOST_SURE)
            row[:] = -np.inf
            row[state], row[state - 1] = weight, 0
    return _by_worlds(inference.under([], _reweighed(network, rows)), formula, failures, k)


def _is_coherent(network: Network, relevance: Relevance, helpful: Mapping[int, int]) -> bool:
    """Whether gates alone lead to independent events, each of which helps in just one state."""
    graph, events = relevance.graph, set(relevance.events)
    for v in graph.observed & (relevance.reached | helpful.keys()):
        above = graph.parents[v]
        if above and not (v in graph.facts and len(above) == 1 and above[0] in events):
            return False
    return all(
        states.bit_count() <= 1
        if v in events
        else network.cpds[v].definition or network.cpds[v].is_forced or v in graph.observed
        for v, states in helpful.items()
    )


def _exceptions(inference: Inference) -> list[Formula]:
    """What the evidence rules out. A term may also work by leaving only that for the formula to
    fail in."""
    found = []
    for fact in (each.fact for each in inference.all_evidence()):
        weights = (1, 0) if fact.kind == "hard" else fact.weights
        found += [inference.bind(case) for case, weight in zip(fact.cases(), weights) if not weight]
    return found


def _by_worlds(
    inference: Inference, formula: Formula, failures: Mapping[int, int], k: int
) -> list[Term]:
    """Minimal cut sets as most probable worlds, where a failure weighs p and its absence 1.

    A cut set then comes before its supersets. Those of the sets found are ruled out in each round.
    """
    found: list[Term] = []
    inference, size = inference.where(formula), inference.network.sizes
    while wanted := min(k - len(found), len(found) + 16):
        try:
            worlds = heaviest(inference, list(failures), wanted)
        except ImpossibleEvidence:
            break
        for _, states in worlds:
            term = frozenset(failures.items() & states.items())
            if not any(earlier <= term for earlier in found):
                found.append(term)
                literals = [Atom(v, 1 << state, size[v]) for v, state in sorted(term)]
                inference = inference.where(negate(all_of(literals)))
        if len(worlds) < wanted:
            break
        inference = inference.as_logic()  # Each set that is ruled out can double the tables.
    return found


def _by_hitting_sets(
    inference: Inference, formula: Formula, helpful: Mapping[int, int], k: int, most: int | None
) -> list[Term]:
    """Best-first search of Reiter's hitting-set tree.

    An implicant must contradict every world in which the formula fails, so a term grows by each
    literal that contradicts one such world. P(term and formula) bounds all that it can grow to.
    """
    network, events = inference.network, list(helpful)
    holding, refuter = inference.where(formula), _Refuter(inference, formula, helpful)
    variables = len(refuter.variables)
    steps = inference.limits.operations / _OPERATIONS_A_VARIABLE / max(variables, _SMALL_NETWORK)
    advice = "raise kb.limits"
    if most is not None and most < steps:
        steps, advice = most, "call cut_sets, which searches for longer"
    found: list[Term] = []
    turns = count()  # ties go to the earlier
    waiting: list[tuple[float, int, Term, Term]] = [(0.0, next(turns), frozenset(), frozenset())]
    while waiting and len(found) < k:
        loss, _, term, barred = heapq.heappop(waiting)
        if any(earlier <= term for earlier in found):
            continue
        if (steps := steps - 1) < 0:
            raise TooLarge(
                f"the search for cut sets grew too long, having found {len(found)}: "
                f"ask for fewer, tell the states of some events, or {advice}"
            )
        if (world := refuter.against(term)) is None:
            if all(refuter.against(term - {literal}) is not None for literal in term):
                found.append(term)
            continue
        fixed = dict(term)
        literals = [
            (v, state)
            for v in events
            if v not in fixed
            for state in range(network.sizes[v])
            if helpful[v] >> state & 1 and state != world[v] and (v, state) not in barred
        ]
        asked = sorted({v for v, _ in literals})
        logs = dict(zip(asked, log_posteriors(holding.at(fixed), asked)))
        for v, state in sorted(literals, key=lambda literal: -logs[literal[0]][literal[1]]):
            if (log := logs[v][state]) > -np.inf:
                heapq.heappush(waiting, (loss - log, next(turns), term | {(v, state)}, barred))
            barred |= {(v, state)}  # so that no term is reached twice
    return found


class _Refuter:
    """Finds worlds in which a term holds and the formula fails, and keeps them to use again."""

    def __init__(self, inference: Inference, formula: Formula, helpful: Mapping[int, int]) -> None:
        network, rows = inference.network, {}
        for v, states in helpful.items():
            if states.bit_count() == 1:  # the more of these hold, the fewer are left to branch on
                cpd = network.cpds[v]
                rows[v] = np.where(cpd.full_table(network, v).floats.ravel() > 0, 0.0, -np.inf)
                rows[v][states.bit_length() - 1] += 1
        failing = inference.under(inference.all_evidence(), _reweighed(network, rows))
        self._failing, self._events = failing.where(negate(formula)), list(helpful)
        self._worlds: list[Term] = []
        # Any world will do, and a whole one (MPE) costs far less than the events alone (MAP).
        told = (inference.bind(each.fact.cases()[0]) for each in inference.all_evidence())
        self.variables = sorted(network.ancestors([*helpful, *sizes(all_of([formula, *told]))]))

    def against(self, term: Term) -> dict[int, int] | None:
        world = next((world for world in reversed(self._worlds) if term <= world), None)
        if world is None:
            failing = self._failing.at(dict(term))
            if not failing.is_possible():
                return None
            [(_, states)] = heaviest(failing, self.variables, 1)
            self._worlds.append(world := frozenset((v, states[v]) for v in self._events))
        return dict(world)


def _reweighed(network: Network, rows: Mapping[int, Floats]) -> Network:
    """With priors in proportion to these log weights."""
    cpds: dict[int, CPD] = {
        v: TabularCPD((), Logarithms(row[None] - np.logaddexp.reduce(row)))
        for v, row in rows.items()
    }
    return network.replacing(cpds)
