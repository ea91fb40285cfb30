"""Independence for variables of any size, from Shannon's inequalities (Yeung's linear programme).

X ⊥ Y | Z says that I(X; Y | Z) is 0. Each such information is a sum of joint entropies, and none is
negative. So if multiples of the assumed ones add up to the claimed one plus others, it is 0 too.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np
from flint import fmpq

from probkb.logic.tree import Expr, Independence
from probkb.model.numeric.exact import as_fraction
from probkb.model.numeric.numbers import Ints
from probkb.proofs.polynomials import Clock
from probkb.proofs.simplex import minimise

MAX_GROUPS = 8


class Identity(NamedTuple):
    """The informations of `assumed` add up to that of `claim` and those of `others`."""

    claim: Independence
    assumed: list[tuple[Fraction, Independence]]
    others: list[tuple[Fraction, Independence]]


def information_identity(
    claim: Independence, assumptions: Sequence[Independence], clock: Clock
) -> Identity | None:
    """None if the inequalities do not give the claim, or there are too many variables."""
    lists = [names for each in (claim, *assumptions) for names in (each.x, each.y, each.given)]
    together: dict[tuple[bool, ...], list[Expr]] = {}  # variables that are never apart act as one
    for name in dict.fromkeys(name for names in lists for name in names):
        together.setdefault(tuple(name in names for names in lists), []).append(name)
    groups = list(map(tuple, together.values()))
    if len(groups) > MAX_GROUPS:
        return None
    bits = {name: 1 << i for i, group in enumerate(groups) for name in group}

    def entropies(each: Independence) -> Ints:
        """The multiple of each set's entropy. The empty set has none, so its place has a cost."""
        x, y, z = (sum({bits[name] for name in names}) for names in (each.x, each.y, each.given))
        vector = np.zeros(1 << len(groups), np.int64)
        np.add.at(vector, [x | z, y | z, x | y | z, z], [1, 1, -1, -1])
        vector[0] = 0
        return vector

    terms = [(1, each) for each in assumptions] + [(-1, each) for each in _elemental(groups)]
    unit = np.eye(1 << len(groups), dtype=int)
    columns: dict[Hashable, Ints] = {
        k: sign * entropies(each) + unit[0] for k, (sign, each) in enumerate(terms)
    }
    exact, goal = unit.astype(object) * fmpq(1), entropies(claim).astype(object) * fmpq(1)
    found = minimise(exact[0], exact[1:], goal[1:], columns, clock)  # the least, for a short proof
    if found.status != "optimal":
        return None
    used = [(as_fraction(found.amounts[k]), *t) for k, t in enumerate(terms) if k in found.amounts]
    total = sum(entropies(each).astype(object) * (sign * y) for y, sign, each in used)
    assert not (total - entropies(claim)).any() and all(y > 0 for y, *_ in used)
    return Identity(claim, *([(y, each) for y, s, each in used if s == side] for side in (1, -1)))


def _elemental(groups: Sequence[tuple[Expr, ...]]) -> Iterator[Independence]:
    """H(X | all the rest), and each I(X; Y | some of the rest). They imply all of Shannon's."""
    for x in groups:
        yield Independence(x, x, sum((group for group in groups if group != x), ()))
    for x, y in combinations(groups, 2):
        rest = [group for group in groups if group not in (x, y)]
        for size in range(len(rest) + 1):
            yield from (Independence(x, y, sum(some, ())) for some in combinations(rest, size))
