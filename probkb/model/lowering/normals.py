"""A shortcut for a network of Normals alone: given readings, one system has every mean."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from probkb.errors import ProbKBError
from probkb.logic.tree import TRUE, Is, Sentence
from probkb.model.formulas.arrays import Cases
from probkb.model.formulas.linear import operands
from probkb.model.lowering.gaussian import System, augmented
from probkb.model.lowering.groups import equations
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats


class Normals:
    """Every variable's equation, with its own coefficient 1 and minus each parent's slope."""

    def __init__(
        self, network: Network, entries: list[tuple[int, int, float]], rows: Floats
    ) -> None:
        self._positions, (self._intercepts, deviations) = network.names.exact, rows.T
        rows_, columns, values = zip(*entries)
        self._rows, self._columns, self._values = map(np.array, (rows_, columns, values))
        self._prior = augmented(self._rows, self._columns, self._values, deviations, len(rows))

    def readings(self, certain: Iterable[Sentence]) -> dict[int, float] | None:
        """The value of each variable, if these are all readings of different variables."""
        found: dict[int, float] = {}
        try:
            for part in certain:
                if type(part) is not Is or (v := self._positions[part.variable]) in found:
                    return None
                (text,) = part.states
                found[v] = float(text)
        except (KeyError, ValueError):  # The long way finds other spellings, or names the fault.
            return None
        return found if abs(sum(found.values())) < 1e100 else None

    def combined(
        self, readings: Mapping[int, float], sums: Sequence[Mapping[int, float]], spread: bool
    ) -> tuple[Floats, Floats]:
        """The mean of each weighted sum, and with `spread`, their loadings too."""
        n, (matrix, scales, deviations) = len(self._intercepts), self._prior
        read = np.fromiter(readings, int)
        values, is_kept, weights = np.zeros(n), np.ones(2 * n, bool), np.zeros((n, len(sums)))
        values[read], is_kept[n:][read] = np.fromiter(readings.values(), float), False
        for i, own in enumerate(sums):
            for v, weight in own.items():
                weights[v, i] = weight
        # A reading takes its variable's row and column out of the system without readings.
        kept, is_hidden = is_kept.nonzero()[0], is_kept[n:]
        system = System(matrix[:, kept][kept], scales[kept], deviations)
        sides = self._intercepts - np.bincount(self._rows, self._values * values[self._columns])
        values[is_hidden] = system.means(sides[:, None])[:, 0]
        return values @ weights, system.loadings(weights[is_hidden]) if spread else weights[:0]


def normals_of(network: Network) -> Normals | None:
    """Use through `derived`. It is None unless each variable is one Normal with constant slopes."""
    entries, rows, nothing = list[tuple[int, int, float]](), [], Cases.every([])
    for v, cpd in enumerate(own.formula for own in network.cpds):
        parents = set(operands(*cpd.terms))
        is_plain = not cpd.meaning and cpd.sentences == [TRUE]
        if not (is_plain and (found := equations(cpd, parents))):
            return None
        form, deviation = found[0]
        try:
            numbers = {name: float(nothing.value(term)) for name, term in form.items()}
            rows.append((numbers.pop(None), float(nothing.value(deviation))))
        except ProbKBError:
            return None
        entries += [(v, v, 1), *((v, network.index(name), -x) for name, x in numbers.items())]
    return (
        Normals(network, entries, np.array(rows)) if rows and min(x for _, x in rows) > 0 else None
    )
