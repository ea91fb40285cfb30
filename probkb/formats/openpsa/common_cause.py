"""Common-cause groups. Each subset of the members gets an event in which just those fail together.

A member is then the `or` of the events that it takes part in. The alpha factors are those for
tests that are not staggered.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from math import comb

from probkb.errors import ModelError, TooLarge, located
from probkb.formats.openpsa.declarations import Declarations, Declared
from probkb.formats.openpsa.expressions import Amount, Expressions, formula
from probkb.logic.arithmetic import settled
from probkb.logic.words import listed

_MAX_EVENTS = 1 << 12
_FIRST_LEVELS = {"beta-factor": 2, "MGL": 2, "alpha-factor": 1, "phi-factor": 1}
_ZERO = Amount(Fraction(0), Fraction(0))


def failures(
    model: Declarations, expressions: Expressions, group: Declared
) -> Iterator[tuple[str, Sequence[str], Amount]]:
    """The name of each of the group's events, the members that fail in it, and its probability."""
    element, members = group.element, [each.name for each in model.groups[group]]
    with located(model.xml.place(element)):
        if (kind := model.attribute(element, "model")) not in _FIRST_LEVELS or len(members) < 2:
            raise ModelError(f"a group needs two members, and a model: {listed(_FIRST_LEVELS)}")
        (body,) = model.parts(model.child(element, "distribution"), 0, 1)
        whole = expressions.probability(body, group)
        shares = _shares(kind, len(members), _factors(model, expressions, group, kind))
        sizes = {k: formula("q * x", q=whole, x=x) for k, x in shares.items() if x.written != 0}
        if sum(comb(len(members), k) for k in sizes) > _MAX_EVENTS:
            raise TooLarge(f"a group may have {_MAX_EVENTS:,} subsets that can fail together")
    for k, p in sizes.items():
        for some in combinations(members, k):
            yield "_".join([group.name, *(some if k < len(members) else ["all"])]), some, p


def _factors(
    model: Declarations, expressions: Expressions, group: Declared, kind: str
) -> list[Amount]:
    """The factors by rising level. A beta factor's level says nothing, so it is not read."""
    xml, first, size = model.xml, _FIRST_LEVELS[kind], len(model.groups[group])
    holders = [group.element, *xml.find(group.element, "factors")]
    written = [x for holder in holders for x in xml.find(holder, "factor")]
    last = first if kind == "beta-factor" else size
    found, level = {}, first - 1
    for factor in written:
        is_stated = "level" in factor.attrib and kind != "beta-factor"
        level = model.count(factor, "level") if is_stated else level + 1
        found[level] = expressions.probability(model.parts(factor, 0, 1)[0], group)
    levels = range(first, first + len(written))
    if not written or sorted(found) != list(levels) or levels[-1] > last:
        raise ModelError(
            f"this {kind} group needs one factor a level, from {first} to at most {last}"
        )
    return [found[level] for level in levels]


def _shares(kind: str, n: int, factors: Sequence[Amount]) -> dict[int, Amount]:
    """For each size of subset, what share of a member's probability one such subset has."""
    if kind == "beta-factor":
        return {1: formula("1 - beta", beta=factors[0]), n: factors[0]}
    if kind == "phi-factor":
        if abs(sum(settled(x.value) for x in factors) - 1) > 1e-4:
            raise ModelError("the phi factors of a group must sum to 1")
        return dict(enumerate(factors, 1))
    shares, so_far = {}, _ZERO
    if kind == "MGL":  # Each factor is the chance of one more failure, given so many.
        so_far = formula("1")
        for k, more in enumerate([*factors, _ZERO], 1):
            shares[k] = formula(f"x * (1 - more) / {comb(n - 1, k - 1)}", x=so_far, more=more)
            so_far = formula("x * more", x=so_far, more=more)
        return shares
    for k, alpha in enumerate(factors, 1):
        so_far = formula(f"x + {k} * alpha", x=so_far, alpha=alpha)
    for k, alpha in enumerate(factors, 1):
        shares[k] = formula(
            f"{k} * alpha / total / {comb(n - 1, k - 1)}", alpha=alpha, total=so_far
        )
    return shares
