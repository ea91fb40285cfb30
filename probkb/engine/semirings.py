"""The three number systems that the engine computes in: floats, logarithms and exact numbers.

Each is a semiring, which is a way to add and to multiply. Tables and decision diagrams are each
evaluated by one algorithm, which is given the semiring to use.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probkb.model.numeric.exact import exact_entries
from probkb.model.numeric.numbers import Numbers

Array = NDArray[Any]  # of floats, or of exact numbers as objects


class Semiring(NamedTuple):
    """A number system. In logarithms, for example, `times` adds and `zero` is minus infinity."""

    form: str  # the attribute of `Numbers` that holds a table's entries in this system
    plus: np.ufunc
    times: np.ufunc
    over: np.ufunc
    zero: Any
    one: Any
    sum: Callable[[Array], Array]  # adds down the first axis
    piece: int  # the most products held at once, which is also how often Ctrl-C is heard

    @property
    def dtype(self) -> type:
        return object if self.form == "exact" else float

    def zeros(self, length: int) -> Array:
        return np.full(length, self.zero, self.dtype)

    def entries(self, numbers: Numbers, params: Iterable[str]) -> Array:
        """A table's entries in this system. Exact ones may be fractions in the `params`."""
        if self.form == "exact":
            return exact_entries(numbers, tuple(params))
        entries: Array = getattr(numbers, self.form)
        return entries


def _sum_in_order(terms: Array) -> Array:
    """Add from the first term to the last, as the compiled kernel does, to get the same bits.

    Left to itself, numpy would add a single column pairwise.
    """
    total: Array = np.add.reduce(terms) if terms.shape[1] > 1 else np.add.accumulate(terms)[-1]
    return total


FLOATS = Semiring("floats", np.add, np.multiply, np.divide, 0.0, 1.0, _sum_in_order, 1 << 15)
LOGS = Semiring(
    "logs", np.logaddexp, np.add, np.subtract, -np.inf, 0.0, np.logaddexp.reduce, 1 << 15
)
EXACT = Semiring("exact", np.add, np.multiply, np.divide, 0, 1, np.add.reduce, 1 << 11)


def exact_or_logs(exact: bool) -> Semiring:
    """The semiring in which weights are compared. Neither of the two can underflow."""
    return EXACT if exact else LOGS
