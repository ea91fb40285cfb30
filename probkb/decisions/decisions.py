"""Deciding by maximum expected utility, and the value of observing something first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probkb.decisions.choices import Choice, Observations, Policy
from probkb.decisions.myopic import gains_at_once
from probkb.decisions.policies import ROUNDING, Problem
from probkb.queries.distributions import chosen, shown
from probkb.queries.query import Query
from probkb.queries.results import Value


def decide(query: Query) -> Choice:
    """The policy of maximum expected utility for each open decision, with each option's figures."""
    return _choice(query, *_problems(query))


def _choice(query: Query, numeric: Problem, problem: Problem) -> Choice:
    inference, variables = problem.inference, problem.network.variables
    strategies = numeric.solve()
    best, options, policy = {}, {}, dict[str, Policy]()
    for (d, (seen, picks)), expected in zip(strategies.items(), problem.options(strategies)):
        decision, shape = variables[d], (len(picks), -1)
        possible, p = expected.possible.reshape(shape), expected.weight.reshape(shape)
        utility = expected.utility.reshape(shape)
        cases = np.flatnonzero(possible[:, 0])
        picks, p, utility = picks[cases], p[cases, 0] / p[:, 0].sum(), utility[cases]
        if (picks == picks[0]).all():
            best[decision.name] = decision.states[picks[0]]
        always = shown(inference, (p[:, None] * utility).sum(axis=0))
        options[decision.name] = dict(zip(decision.states, always.tolist()))
        if not policy:  # summed as the options are, so that the best one's figure is the same
            taken = np.take_along_axis(utility, picks[:, None].repeat(len(always), 1), 1)
            total = shown(inference, (p[:, None] * taken).sum(axis=0)).item(0)
        numbers = shown(inference, p), shown(inference, utility)
        policy[decision.name] = Policy(
            decision, [variables[v] for v in seen], cases, picks, *numbers
        )
    if not policy:
        total = shown(inference, problem.expect({}).utility).item()
    return Choice(best, total, options, policy, query.condition_text())


def best_utility(query: Query) -> Value | None:
    """The expected utility under the best policies, or None if no decision is open."""
    if not (query.after.network.decisions and (problem := Problem(query)).open):
        return None
    return _choice(query, _numeric(query, problem), problem).utility


def value_of_information(query: Query) -> Value:
    """The gain from seeing a variable, or a list of them together, before every open decision."""
    numeric, problem = _problems(query)
    return _gains(numeric, problem, [chosen(problem.inference, query.variables)])[0]


def what_to_observe(query: Query) -> Observations:
    """These variables, or all that could be observed now, ranked by their value of information."""
    numeric, problem = _problems(query)
    network, inference = problem.network, problem.inference
    out = problem.settled.union(problem.open, problem.blurred, inference.undecided)
    candidates = chosen(inference, query.variables) or [
        v for v, size in enumerate(network.sizes) if size > 1 and v not in out
    ]
    singly = [[v] for v in candidates]
    gains = _gains(numeric, problem, singly)
    numbers = gains if numeric is problem else _gains(numeric, numeric, singly)
    ranked = sorted(range(len(gains)), key=lambda i: -numbers[i])
    values = {network.variables[candidates[i]].name: gains[i] for i in ranked}
    return Observations(values, query.condition_text())


def _problems(query: Query) -> tuple[Problem, Problem]:
    """The problem to choose in, and the one to state the answer in."""
    problem = Problem(query)
    return _numeric(query, problem), problem


def _numeric(query: Query, problem: Problem) -> Problem:
    """The problem with no param left as a symbol, since choosing has to compare numbers."""
    if query.exact and query.network.params:
        return Problem(replace(query, beliefs=query.beliefs.at_values()))
    return problem


def _gains(numeric: Problem, problem: Problem, sights: Sequence[Sequence[int]]) -> list[Value]:
    strategies = numeric.solve()
    before, gains = problem.expect(strategies), list[Value]()
    at_once = gains_at_once(problem, strategies, [seen[0] for seen in sights if len(seen) == 1])
    for seen in sights:
        if len(seen) == 1 and seen[0] in at_once:
            gain = at_once[seen[0]]
            gains.append(gain if gain > ROUNDING * before.stakes.item() else 0.0)
            continue
        after = problem.expect(numeric.solve(seen))
        gain = after.utility - before.utility
        if not problem.inference.exact:
            gain[gain <= ROUNDING * np.minimum(before.stakes, after.stakes)] = 0
        gains.append(shown(problem.inference, gain).item())
    return gains
