"""A question as a factor graph: the network's factors, and a few of the question's own.

A factor is a scope and its flat entries, the last variable fastest. None exceeds 1.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate, chain
from math import prod
from typing import Any

import numpy as np

from probkb.engine._kernels.pruning import Tensors, select
from probkb.logic.formula import Gate
from probkb.model.numeric.exact import exact_entries
from probkb.model.numeric.numbers import Floats, Indicator, Ints, Numbers, Objects

Scope = tuple[int, ...]
Factor = tuple[Scope, Numbers]
_UNIT = Indicator(lambda: [1])


def ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


class Factors:
    """A network's factors, laid end to end. Each belongs to the last variable of its scope.

    Variables past the network's own are helpers, such as the outputs of gates. Factor 0 is the
    number 1. `programs` holds the plans made so far.
    """

    def __init__(
        self,
        sizes: Sequence[int] = (),
        factors: Sequence[Factor] = (),
        params: Sequence[str] = (),
    ) -> None:
        unit: Factor = ((), _UNIT)
        ordered = [unit, *sorted(factors, key=lambda factor: factor[0][-1])]
        self.sizes, self.params = list(sizes), tuple(params)
        self.most_states = max(sizes, default=0)
        self.scopes = [scope for scope, _ in ordered]
        self.numbers = [numbers for _, numbers in ordered]
        cells = (prod([sizes[v] for v in scope]) for scope in self.scopes)
        self.offsets = ints(accumulate(cells, initial=0))
        owners = ints(scope[-1] for scope in self.scopes[1:])
        self.arrays = (
            ints(sizes),
            np.searchsorted(owners, np.arange(len(sizes) + 1)) + 1,
            ints(accumulate(map(len, self.scopes), initial=0)),
            ints(chain.from_iterable(self.scopes)),
            self.offsets,
        )
        # Without params, only a table that waits for one's value is symbolic.
        self.unvalued = {f for f, x in enumerate(self.numbers) if x.symbolic and not params}
        self.programs: dict[Hashable, Any] = {}
        self.implied: dict[tuple[int, int], dict[int, int]] = {}  # helpers' states, by observation
        self.met: set[int] = set()  # hashes of the shapes planned lately
        self.cost: float | None = None  # of a greedy order for them all, once that is known
        self.last_pruned: tuple[list[int], Tensors] | None = None
        self._converted: set[int] = set()

    @cached_property
    def floats(self) -> Floats:
        return self._joined("floats")

    @cached_property
    def emptied(self) -> Factors:
        return Factors(self.sizes, (), self.params)

    @cached_property
    def has_zeros(self) -> bool:
        return not self.floats.all()

    @cached_property
    def logs(self) -> Floats:
        return self._joined("logs")

    def _joined(self, form: str) -> Floats:
        """Zeros hold the place of the unvalued factors, which `pruned` lets into no plan."""
        parts = [
            np.zeros(self.offsets[f + 1] - self.offsets[f])
            if f in self.unvalued
            else getattr(x, form)
            for f, x in enumerate(self.numbers)
        ]
        return np.concatenate(parts, axis=None)

    def owned_by(self, v: int) -> list[Factor]:
        """The factors whose product is a variable's CPD. Each ends in that variable."""
        own = slice(*self.arrays[1][v : v + 2])
        return list(zip(self.scopes[own], self.numbers[own]))

    def exact(self, needed: Ints) -> Objects:
        """Exact entries, filled in only for the factors needed so far."""
        entries: Objects | None = self.__dict__.get("_exact")
        if entries is None:
            entries = self.__dict__.setdefault("_exact", np.empty(self.offsets[-1], object))
        for f in set(needed.tolist()) - self._converted:
            start, end = self.offsets[f : f + 2]
            entries[start:end] = exact_entries(self.numbers[f], self.params)
            self._converted.add(f)
        return entries


class FactorGraph:
    """The factors to multiply, and what to do with each variable: by default, sum it out."""

    __slots__ = ("base", "keep", "marginals", "numbers", "observed", "scopes", "sizes", "wide")

    def __init__(self, base: Factors) -> None:
        self.base = base
        self.sizes: list[int] = []  # of the helper variables made here
        self.scopes: list[Scope] = []
        self.numbers: list[Numbers] = []
        self.wide: list[tuple[Gate, int]] = []  # gates, with their outputs, not yet laid out
        self.observed: dict[int, int] = {}  # variables fixed at a state
        self.keep: Scope = ()  # variables left open: the result is their joint table
        self.marginals: Sequence[int] = ()  # or: the result is the total, then each one's marginal

    def copy(self) -> FactorGraph:
        other = FactorGraph(self.base)
        other.sizes, other.scopes, other.numbers = self.sizes[:], self.scopes[:], self.numbers[:]
        other.wide, other.observed = self.wide[:], self.observed.copy()
        other.keep, other.marginals = self.keep, self.marginals
        return other

    def variable(self, size: int) -> int:
        """A new helper variable."""
        self.sizes.append(size)
        return len(self.base.sizes) + len(self.sizes) - 1

    @property
    def variables(self) -> int:
        return len(self.base.sizes) + len(self.sizes)

    def size(self, v: int) -> int:
        own = v - len(self.base.sizes)
        return self.base.sizes[v] if own < 0 else self.sizes[own]

    def cells(self, scope: Iterable[int]) -> int:
        """How many cells a table over these variables has."""
        return prod(map(self.size, scope))

    def multiply(self, scope: Scope, numbers: Numbers) -> None:
        """Multiply by a factor. Its entries, none above 1, run with the last variable fastest."""
        self.scopes.append(scope)
        self.numbers.append(numbers)

    def all_factors(self) -> list[Factor]:
        """The network's factors, of which the first is the number 1, and then the graph's own."""
        base = self.base
        return [*zip(base.scopes, base.numbers), *zip(self.scopes, self.numbers)]

    def times(self, factors: Iterable[Factor]) -> FactorGraph:
        """A copy, multiplied by these factors."""
        other = self.copy()
        for factor in factors:
            other.multiply(*factor)
        return other

    def only(self, factors: Iterable[Factor]) -> FactorGraph:
        """The same variables with just these factors, and nothing observed."""
        other = FactorGraph(self.base.emptied)
        other.sizes = self.sizes
        return other.times(factors)

    def shape(self) -> Hashable:
        """A key that is equal for graphs that differ only in the states observed."""
        own = tuple(self.sizes), tuple(self.scopes), tuple(self.numbers)
        return self.keep, self.marginals, *own, *sorted(self.observed)

    def pruned(self, also: Sequence[int] = ()) -> Tensors:
        """The graph without its barren variables, and with the observed ones sliced out.

        What is left are the ancestors of the observed variables, of those in the graph's own
        factors, and of `also`.
        """
        own = [len(self.sizes), *self.sizes, len(self.observed), *sorted(self.observed)]
        own += [len(also), *also, len(self.scopes)]
        for scope in self.scopes:
            own.append(len(scope))
            own += scope
        # A graph is pruned to see whether simplifying would pay, and at once again to be planned.
        if (last := self.base.last_pruned) is None or last[0] != own:
            tensors = Tensors._make((*select(*self.base.arrays, np.array(own, np.int64)), {}))
            if (unvalued := self.base.unvalued) and (needed := unvalued & set(tensors.factors)):
                self.base.numbers[min(needed)].floats  # noqa: B018 (it raises, naming the param)
            last = self.base.last_pruned = own, tensors
        return last[1]

    def unpruned_factors(self, also: Sequence[int] = ()) -> list[Factor]:
        """The network's factors that `pruned` keeps, without the number 1."""
        base = self.base
        return [(base.scopes[f], base.numbers[f]) for f in self.pruned(also).factors[1:].tolist()]
