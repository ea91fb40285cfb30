"""What to observe when there are no utilities: mutual information with a target."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import log, prod

import numpy as np

from probkb.decisions.choices import Observations
from probkb.deferred import mpmath, sympy
from probkb.diagnosis.events import at_values, highest_first, log_posteriors
from probkb.display.numbers import plain
from probkb.engine import Axis, Inference
from probkb.errors import ModelError, ParseError, TooLarge
from probkb.logic.convert import as_sentence
from probkb.logic.formula import Atom, Formula, all_of, negate, sizes
from probkb.logic.parser import Parser, parse
from probkb.logic.tree import And, Expr, Name, Probability
from probkb.logic.words import listed
from probkb.model.network import Network
from probkb.queries.distributions import chosen, shown
from probkb.queries.query import Query
from probkb.queries.results import Value

_MOST_CASES = 4096  # of the target: each costs a pass
_NOISE = 1e-12  # of a log ratio


def target_of(about: object, network: Network) -> tuple[list[object], list[object]]:
    """The target as a query's `lists` if it names variables, and otherwise as its `others`."""
    return ([about], []) if _names_variables(about, network) else ([], [as_sentence(about)])


def _names_variables(about: object, network: Network) -> bool:
    """Whether it is one variable, a collection, or names and patterns between commas."""
    if isinstance(about, str):
        with suppress(ParseError):
            return network.names.find(about) is not None or bool(parse(about, _names))
    elif isinstance(about, Iterable) and not isinstance(about, Mapping):
        return True
    return isinstance(as_sentence(about), Name)


def _names(parser: Parser) -> Expr:
    return And(parser.several(parser.name))


def by_information(query: Query) -> Observations:
    """Rank the query's variables, or all that are unobserved, by mutual information with a target.

    The target is the second of the query's `lists`, or else the sentence in its `others`.
    """
    asked = [term.sentence for term in query.others if isinstance(term, Probability)]
    inference = at_values(query).prepare(*asked)
    network = inference.network
    axes: Sequence[Axis]
    if asked:
        axes, targets, label = [inference.bind(asked[0])], [], str(asked[0])
    else:
        axes = targets = list(dict.fromkeys(query.positions(query.lists[1])))
        inference.require_decided(targets)
        label = listed(map(network.quoted, targets))
        if not targets:
            raise ModelError("about names nothing: give variables or a sentence")
    named = chosen(inference, query.variables)
    for v in set(query.after.network.continuous).intersection([*named, *targets]):
        name = network.quoted(v)
        raise ModelError(
            f"{name} is continuous, so it has no states to count bits over: "
            f"name a definition instead, such as High := {name} > 10"
        )
    cases = _cases(network, axes)
    own = targets or list(sizes(cases[0]))
    out = {*inference.observed, *inference.undecided, *(targets or own * (len(own) == 1))}
    candidates = named or [
        v
        for v, (variable, cpd) in enumerate(zip(network.variables, network.cpds))
        if v not in out and network.sizes[v] > 1 and variable.points is None and not cpd.is_forced
    ]
    bits = dict(zip(candidates, _bits(inference, axes, cases, candidates)))
    ranked = highest_first(bits)
    if query.exact:
        inference = query.prepare(*asked)
        bits = dict(zip(candidates, _exact_bits(inference, axes, cases, candidates)))
    values = {network.variables[v].name: bits[v] for v in ranked}
    return Observations(values, query.condition_text(), about=label)


def _cases(network: Network, axes: Sequence[Axis]) -> list[Formula]:
    """A formula for each cell of the target's joint table."""
    each = [
        [axis, negate(axis)]
        if isinstance(axis, tuple)
        else [Atom(axis, 1 << s, network.sizes[axis]) for s in range(network.sizes[axis])]
        for axis in axes
    ]
    if prod(map(len, each)) > _MOST_CASES:
        raise TooLarge(
            f"the variables in about have more than {_MOST_CASES:,} joint states, and each takes "
            "a pass: name fewer, or ask about a sentence over them"
        )
    return list(map(all_of, product(*each)))


def _bits(
    inference: Inference, axes: Sequence[Axis], cases: Sequence[Formula], variables: Sequence[int]
) -> list[Value]:
    """Σ P(t) P(x) (r log r - r + 1), where r = P(x | t) / P(x), from one pass for each case t.

    No term is negative, so none cancels; and all is in logarithms, so none underflows.
    """
    logs = inference.joint(axes).logs
    if not variables:
        return []
    possible = np.flatnonzero(logs > -np.inf).tolist()
    target = (logs[possible] - np.logaddexp.reduce(logs))[:, None]
    rows = [np.concatenate(log_posteriors(inference.where(cases[t]), variables)) for t in possible]
    marginal = np.logaddexp.reduce(target + rows)
    with np.errstate(all="ignore"):  # each formula is kept only where it is sound
        x = np.where(marginal > -np.inf, rows - marginal, 0)  # log r
        terms = np.select(
            [abs(x) < _NOISE, abs(x) < 1e-3, x < -700, x > 40],
            [-np.inf, np.log(x * x * (1 / 2 + x / 3 + x * x / 8)), 0, x + np.log(x - 1)],
            np.log(x * np.exp(x) - np.expm1(x)),
        )
    starts = np.cumsum([0, *(inference.network.sizes[v] for v in variables[:-1])])
    sums = np.logaddexp.reduceat(np.logaddexp.reduce(target + terms) + marginal, starts)
    return [plain(mpmath.exp(total) / log(2)) for total in sums.tolist()]


def _exact_bits(
    inference: Inference, axes: Sequence[Axis], cases: Sequence[Formula], variables: Sequence[int]
) -> list[Value]:
    """Σ P(t, x) log2 r, as sympy expressions."""
    weights, before = inference.joint(axes).cells, inference.marginals(variables)
    terms: list[list[sympy.Expr]] = [[] for _ in before.probabilities]
    for case, weight in zip(cases, weights):
        after = inference.where(case).marginals(variables).probabilities if weight else ()
        for cell, p, q in zip(terms, after, before.probabilities):
            if p:
                joint, r = shown(inference, np.array([weight / weights.sum() * p, p / q]))
                cell.append(joint * sympy.log(r))
    return [
        sympy.Add(*(term for cell in terms[start:end] for term in cell)) / sympy.log(2)
        for start, end in zip(before.starts, before.starts[1:])
    ]
