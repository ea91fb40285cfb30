"""Tight bounds for one table: multi-marginal optimal transport over its response functions.

A mechanism is a distribution over functions from the parents' cases to states, whose marginals are
the table's rows. A counterfactual is linear in the joint distributions of pairs of cases.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from fractions import Fraction
from math import inf, prod
from typing import TypeAlias

import numpy as np
from flint import fmpq

from probkb.model.numeric.exact import as_fraction
from probkb.model.numeric.numbers import Ints, Objects, mapped
from probkb.model.variables.graph import components
from probkb.proofs.polynomials import Clock
from probkb.proofs.simplex import minimise

# For two cases, the lower first: what each pair of their outcomes is worth.
Gains: TypeAlias = dict[tuple[int, int], Objects]
_MOST_FUNCTIONS = 1 << 16


def extremes(rows: Objects, gains: Gains) -> tuple[Fraction, Fraction, bool]:
    """The least and most expected gain, and whether mechanisms are known to reach them."""
    fixed, open_gains = Fraction(0), {}
    for (a, b), gain in gains.items():
        gain = gain[np.ix_(rows[a] != 0, rows[b] != 0)]
        if (gain - gain[:1] - gain[:, :1] + gain[0, 0]).any():
            open_gains[a, b] = gain
        else:  # a sum of a gain for each outcome, so the rows fix it
            fixed += rows[a][rows[a] != 0] @ gain @ rows[b][rows[b] != 0]
    low, high, is_tight = fixed, fixed, True
    for part in _parts(open_gains):
        marginals = {case: rows[case][rows[case] != 0] for pair in part for case in pair}
        parts = [part]
        if len(part) > 1 and prod(map(len, marginals.values())) > _MOST_FUNCTIONS:
            parts, is_tight = [{pair: gain} for pair, gain in part.items()], False
        for each in parts:
            low += _least(marginals, each)
            high -= _least(marginals, {pair: -gain for pair, gain in each.items()})
    return low, high, is_tight


def _parts(gains: Gains) -> Iterator[Gains]:
    """Couplings that share one marginal can be glued, so only cycles must be solved together."""
    neighbours = defaultdict(list)
    for a, b in gains:
        neighbours[a].append(b)
        neighbours[b].append(a)
    left, leaves = dict(gains), [a for a, own in neighbours.items() if len(own) == 1]
    for a in leaves:
        if neighbours[a]:
            b = neighbours[a].pop()
            neighbours[b].remove(a)
            pair = min(a, b), max(a, b)
            yield {pair: left.pop(pair)}
            if len(neighbours[b]) == 1:
                leaves.append(b)
    for part in components(left, list):
        yield {pair: left[pair] for pair in part}


def _least(marginals: dict[int, Objects], gains: Gains) -> Fraction:
    """A column is a response function: 1 for each outcome, and each pair of them, that it gives."""
    cases = sorted({case for pair in gains for case in pair})
    shape = [len(marginals[case]) for case in cases]
    if shape == [2, 2]:  # one free number, between Fréchet's bounds
        (p, _), (q, _), (gain,) = marginals[cases[0]], marginals[cases[1]], gains.values()
        ends = max(Fraction(0), p + q - 1), min(p, q)
        return Fraction(min(gain.ravel() @ [x, p - x, q - x, 1 - p - q + x] for x in ends))
    outcome = dict(zip(cases, np.indices(shape, sparse=True)))
    entries, start = [], 0  # for each case and each pair, which entry each function has
    for states in [
        *outcome.values(),
        *(outcome[a] * g.shape[1] + outcome[b] for (a, b), g in gains.items()),
    ]:
        entries.append(start + states)
        start += states.size

    def pricing(worth: Objects) -> tuple[Hashable, Ints]:
        best = int(np.argmax(sum(worth[each] for each in entries)))
        column = np.zeros(start, np.int64)
        column[[np.broadcast_to(each, shape).flat[best] for each in entries]] = 1
        return best, column

    targets = _rationals(np.concatenate([marginals[case] for case in cases]))
    costs = _rationals(np.concatenate([[0] * len(targets), *(g.ravel() for g in gains.values())]))
    matrix = np.eye(len(targets), start, dtype=int).astype(object) * fmpq(1)
    found = minimise(costs, matrix, targets, {}, Clock(inf), pricing)
    assert found.status == "optimal"
    return as_fraction(found.duals @ targets)


def _rationals(numbers: Objects) -> Objects:
    return mapped(lambda x: fmpq(x.numerator, x.denominator), numbers)
