"""Parameter tying: rows that share a param are fitted to their pooled counts.

The likelihood has a closed maximum where each entry is a constant times a product of *shares*:
linear terms such as `p` and `1 - p`, which fall into independent sets that each sum to 1. A share
is then its count over its set's, where an entry's count goes to each share that it holds.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from random import Random

import numpy as np

from probkb.data.counting.counts import ParameterLayout
from probkb.deferred import sympy
from probkb.errors import ModelError
from probkb.logic.arithmetic import tidy
from probkb.logic.words import listed
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Number, Objects
from probkb.model.variables.graph import components


class TiedParameters:
    """`places` are the tied entries' places in the layout, and `variables` own them."""

    def __init__(self, network: Network) -> None:
        layout = network.derived(ParameterLayout)
        rows: dict[tuple[int, int], list[sympy.Expr]] = {}  # by variable and first place
        for v, place in layout.places.items():
            if (numbers := network.cpds[v].numbers).symbolic:
                for r, row in enumerate(numbers.exact.reshape(layout.shapes[v])):
                    rows[v, place.start + r * len(row)] = list(map(sympy.S, row))
        self.variables: set[int] = set()
        self._sets: list[list[sympy.Expr]] = []
        self._entries: dict[int, tuple[Fraction, dict[sympy.Expr, int]]] = {}
        for group in components(rows, lambda key: _params(rows[key])):
            if _are_free([rows[key] for key in group]):
                continue
            entries = {at + s: x for v, at in group for s, x in enumerate(rows[v, at])}
            owners = sorted({v for v, _ in group})
            if (found := _as_shares(set(entries.values()))) is None:
                raise ModelError(
                    f"fit cannot learn the param {listed(map(str, _params(entries.values())))} in "
                    f"{listed(network.quoted(v) for v in owners)}: it learns "
                    "products of terms such as p and 1 - p. To fit each row by itself, "
                    "first put numbers in place of the params (with_params)"
                )
            self._sets += found[0]
            self._entries |= {place: found[1][x] for place, x in entries.items()}
            self.variables.update(owners)
        self.places = np.array(list(self._entries), np.int64)

    def check(self, counts: Floats) -> None:
        """A 0 that is written beside a param stays, so no case may contradict it."""
        if any(counts[at] and not constant for at, (constant, _) in self._entries.items()):
            raise ModelError(
                "some case has a state whose probability is written as 0 beside a shared param: "
                "correct the case, or give that state a param too"
            )

    def pooled(self, counts: Objects | Floats, smoothing: Number) -> list[Number]:
        """The likeliest tied entries. They are exact if the counts and `smoothing` are."""
        totals = {share: smoothing for own in self._sets for share in own}
        for n, (_, powers) in zip(counts[self.places].tolist(), self._entries.values()):
            for share, power in powers.items():
                totals[share] += n * power
        shares: dict[sympy.Expr, Number] = {}
        for own in self._sets:
            whole = sum(totals[share] for share in own)
            shares |= {s: totals[s] / whole if whole else Fraction(1, len(own)) for s in own}
        values = []
        for value, powers in self._entries.values():
            for share, power in powers.items():
                value *= shares[share] ** power
            values.append(value)
        return values


def _params(entries: Iterable[sympy.Expr]) -> list[sympy.Expr]:
    return sorted({param for entry in entries for param in entry.free_symbols}, key=str)


def _are_free(rows: Sequence[Sequence[sympy.Expr]]) -> bool:
    """Whether the params tie nothing: the Jacobian has full rank at a generic point."""
    entries = [x for row in rows for x in [x for x in row if x.free_symbols][1:]]
    params, random = _params(entries), Random(0)
    if len(params) < len(entries):
        return False
    point = {param: sympy.Rational(random.randrange(1, 10**6), 10**6) for param in params}
    slopes = sympy.Matrix(entries).jacobian(params)
    is_smooth = not slopes.has(sympy.Derivative)  # `floor`, `min` and `max` have none.
    return is_smooth and bool(slopes.xreplace(point).to_DM().rank() == len(entries))


def _as_shares(
    entries: Iterable[sympy.Expr],
) -> tuple[list[list[sympy.Expr]], dict[sympy.Expr, tuple[Fraction, dict[sympy.Expr, int]]]] | None:
    """The sets of shares, and each entry's constant and powers. None if there is no such form."""
    factored = {}
    for entry in entries:
        if not entry.is_polynomial():
            return None
        factored[entry] = sympy.factor_list(entry)
    terms = dict.fromkeys(term for _, own in factored.values() for term, _ in own)
    sets = components(terms, lambda term: _params([term]))
    scales: dict[sympy.Expr, sympy.Expr] = {}
    for own in sets:
        params = _params(own)
        if len(own) != len(params) + 1 or any(sympy.total_degree(term) > 1 for term in own):
            return None
        rows = [[sympy.Poly(t, *params).coeff_monomial(x) for t in own] for x in (1, *params)]
        if not (matrix := sympy.Matrix(rows)).det():
            return None
        scales |= dict(zip(own, matrix.inv()[:, 0]))  # with which the terms sum to 1
    if not all(scales.values()):
        return None
    forms = {
        entry: (tidy(constant / sympy.prod(scales[t] ** n for t, n in own)), dict(own))
        for entry, (constant, own) in factored.items()
    }
    return (sets, forms) if all(constant >= 0 for constant, _ in forms.values()) else None
