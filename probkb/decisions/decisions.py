"""Deciding by maximum expected utility, and the value of observing something first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probkb.decisions.choices import Choice, Observations, Policy
from probkb.decisions.myopic import gains_at_once
from probkb.decisions.policies import ROUNDING, Problem
from probkb.logic.questions import map_terms
from probkb.logic.sentences import both
from probkb.logic.tree import Call, Expr, Labelled, Probability, Statistic
from probkb.model.numeric.entries import as_tree
from probkb.queries.distributions import chosen, shown
from probkb.queries.query import Query
from probkb.queries.results import Value
from probkb.queries.statistics import as_terms


def decide(query: Query) -> Choice:
    """The policy of maximum expected utility for each open decision, with each option's figures."""
    numeric, problem = _problems(query)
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


def about_utility(query: Query, term: Statistic) -> Query | None:
    """The query of an `E(U)` term, if that leaves some decision open."""
    own = Query(query.beliefs, None, term.given, both(query.do, term.do), query.exact)
    return own if own.after.network.decisions and Problem(own).open else None


def written_out(query: Query) -> Query:
    """The query with P terms alone. In `E(U)`, an open decision follows its best policy."""

    def decided(term: Probability | Statistic) -> Expr:
        if isinstance(term, Probability) or not query.network.is_utility(term):
            return term
        if not (own := about_utility(query, term)):
            return term
        utility = as_tree(decide(own).utility)
        return Labelled((utility if query.exact else Call((utility,), "roughly"),), term)

    assert query.question is not None
    question = as_terms(query.beliefs, map_terms(query.question, decided), query.do)
    return replace(query, question=question)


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
    """The problem to choose in, and the one to state the answer in.

    They differ if params stay symbols, since choosing has to compare numbers.
    """
    problem = Problem(query)
    if query.exact and query.network.params:
        return Problem(replace(query, beliefs=query.beliefs.at_values())), problem
    return problem, problem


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
