"""A group of Normals that hidden variables tie together, in each case of its discrete parents."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from probkb.deferred import special
from probkb.errors import ModelError, NoExactMethod, located
from probkb.logic.tree import ZERO, Expr
from probkb.model.continuous.discretised import Discretised
from probkb.model.cpds.formula import FormulaCPD, family_in
from probkb.model.distributions.densities import Normal
from probkb.model.distributions.distribution import Bound
from probkb.model.formulas.arrays import Cases
from probkb.model.formulas.linear import Form, linear, operands
from probkb.model.lowering.gaussian import System, augmented
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Ints, by_value, rounded

Equation = tuple[Form, Expr]  # a row's mean, and its standard deviation
_MOST_WORK = 1 << 20  # equations in all the different systems, with 50 more for each system


def equations(cpd: FormulaCPD, hidden: Collection[str]) -> list[Equation] | None:
    """One for each row, if each is a Normal or a term that is linear in the hidden variables."""
    found = []
    for row in cpd.rows:
        if not (cpd.meaning or family_in(row) is Normal):
            return None
        mean, deviation = (row, ZERO) if cpd.meaning else row.args
        if (form := linear(mean, hidden)) is None or any(x in hidden for x in operands(deviation)):
            return None
        found.append((form, deviation))
    return found


class Group:
    """`members` have the equations. Each is hidden, or has a value in each of the `cases`.

    The cases are the combinations of the states of the `axes`. A hidden member that is cut into
    pieces is the `target`. Cases with the same slopes and deviations share one `System`.
    """

    def __init__(
        self,
        network: Network,
        members: Mapping[int, list[Equation]],
        readings: Mapping[int, Floats],
        axes: Mapping[int, int],
        cases: Cases,
    ) -> None:
        self.axes, self._size = axes, cases.size
        self.hidden = {v: i for i, v in enumerate(v for v in members if v not in readings)}
        self.target: tuple[int, Discretised] | None = None
        self._sides = np.zeros((len(members), cases.size))
        entries: dict[tuple[int, int], Any] = {}  # of M; in column -1, the deviations
        for i, (v, own) in enumerate(members.items()):
            cpd = network.cpds[v].formula
            entries[i, self.hidden.get(v, -1)] = 1.0
            for row, at, some in cpd.by_row(cases):
                with located(cpd.conditions[row].place):
                    numbers = {name: some.value(term) for name, term in own[row][0].items()}
                    deviation = some.value(own[row][1])
                if not (cpd.meaning or np.all(deviation > 0)):
                    raise _not_positive(network, v, some, deviation)
                self._sides[i, at] = numbers.pop(None)
                columns = {self.hidden[network.index(name)]: -x for name, x in numbers.items()}
                for column, x in (columns | {-1: deviation}).items():
                    if some is not cases:
                        whole = np.full(cases.size, entries.get((i, column), 0.0))
                        whole[at] = x
                        x = whole
                    entries[i, column] = x
            if v in readings:
                self._sides[i] -= readings[v]
        self._kinds, self._systems = self._solved(entries, network.quoted(next(iter(members))))

    def _solved(self, entries: dict[tuple[int, int], Any], name: str) -> tuple[Ints, list[System]]:
        rows, columns = np.array(list(entries)).T
        is_varying = np.array([np.ndim(x) > 0 for x in entries.values()])
        varying = np.column_stack([np.zeros(self._size), *filter(np.ndim, entries.values())])
        kinds, which = np.unique(varying, axis=0, return_inverse=True)
        if len(kinds) * (len(self._sides) + 50) > _MOST_WORK:
            raise NoExactMethod(f"the Normals tied to {name} differ in {len(kinds):,} cases")
        values = np.array([0 if np.ndim(x) else x for x in entries.values()], float)
        systems, is_slope = [], columns >= 0
        for kind in kinds:
            values[is_varying] = kind[1:]
            parts = rows[is_slope], columns[is_slope], values[is_slope], values[~is_slope]
            systems.append(System(*augmented(*parts, len(self.hidden))))
        return which.ravel(), systems

    def _each(self, work: Callable[[System, Floats], Floats], sides: Floats, cases: Ints) -> Floats:
        """The work on each column of `sides`, by the system of that column's case."""
        found = np.empty(0)
        for kind, at in by_value(self._kinds[cases]):
            part = work(self._systems[kind], sides[:, at])
            found = found if found.size else np.empty((*part.shape[:-1], len(cases)))
            found[..., at] = part
        return found

    def log_likelihoods(self) -> Floats:
        return self._each(System.log_likelihoods, self._sides, np.arange(self._size))

    @cached_property
    def _means(self) -> Floats:
        return self._each(System.means, self._sides, np.arange(self._size))

    def _weights(self, weights: Mapping[int, Any], n: int) -> Floats:
        found = np.zeros((len(self.hidden), n))
        for v, weight in weights.items():
            found[self.hidden[v]] = weight
        return found

    def _before_cut(self, weights: Mapping[int, Any], cases: Ints) -> tuple[Floats, Floats]:
        each = self._weights(weights, len(cases))
        means = (each * self._means[:, cases]).sum(axis=0)
        return means, self._each(System.loadings, each, cases)

    @cached_property
    def _target_normals(self) -> tuple[Floats, Floats, Floats]:
        """The target's mean, standard deviation and loadings in each case."""
        assert self.target
        means, loadings = self._before_cut({self.target[0]: 1}, np.arange(self._size))
        return means, np.linalg.norm(loadings, axis=0), loadings

    @np.errstate(all="ignore")
    def log_areas(self) -> Floats:
        """(cases, pieces of the target). Each is taken in its nearer tail, to keep its digits."""
        assert self.target
        variable = self.target[1]
        means, deviations = (x[:, None] for x in self._target_normals[:2])
        gaps = np.array([-np.inf, *(rounded(high) for _, high in variable.bounds)]) - means
        if (np.maximum(abs(gaps), deviations) <= 1e-9 * abs(means)).any():
            raise NoExactMethod(f"the readings all but fix {variable.name} at a threshold")
        lows, highs = (gaps / deviations)[:, :-1], (gaps / deviations)[:, 1:]
        is_upper = lows > 0
        near = special.log_ndtr(np.where(is_upper, -lows, highs))
        far = special.log_ndtr(np.where(is_upper, -highs, lows))
        areas = np.where(near > -np.inf, near + np.log(-np.expm1(far - near)), -np.inf)
        # Two tails that are nearly equal would cancel, so a narrow piece is its height times width.
        middles = (lows + highs) / 2
        widths = np.array([rounded(high - low) for low, high in variable.bounds]) / deviations
        thin = np.log(widths) - middles**2 / 2 - Normal.log_total
        return np.where(widths * (1 + abs(middles)) < 1e-5, thin, areas)

    def _cases_in(self, states: Mapping[int, Ints], n: int) -> Ints:
        cases = np.zeros(n, np.int64)
        for v, size in self.axes.items():
            cases = cases * size + states[v]
        return cases

    def _cut(
        self, states: Mapping[int, Ints], cases: Ints
    ) -> Iterator[tuple[Ints, Normal, tuple[Bound, Bound]]]:
        """The places that share a case and a piece, with the target's Normal and those ends."""
        assert self.target
        (v, variable), (means, deviations, _) = self.target, self._target_normals
        for kind, at in by_value(cases * len(variable.bounds) + states[v]):
            case, piece = divmod(kind, len(variable.bounds))
            if deviations[case]:
                normal = Normal(Fraction(means[case]), Fraction(deviations[case]))
                yield at, normal, variable.bounds[piece]

    @property
    def variables(self) -> list[int]:
        """The variables of the lowered network whose states settle the group's distribution."""
        return [*self.axes, *(self.target or ())[:1]]

    def combined(
        self, weights: Mapping[int, Any], states: Mapping[int, Ints], n: int
    ) -> tuple[Floats, Floats]:
        """The mean and the loadings of a weighted sum, where the `variables` have these states.

        Cutting the target changes only the part of the sum that a regression on it explains.
        """
        means, loadings = self._before_cut(weights, cases := self._cases_in(states, n))
        if self.target:
            loadings = np.vstack([loadings, np.zeros(n)])
            for at, normal, ends in self._cut(states, cases):
                own = self._target_normals[2][:, cases[at[0]]]
                slopes = own @ loadings[:-1, at] / (own @ own)
                inside = normal.truncated_moments(*ends)
                means[at] += slopes * float(inside.first - normal.location)
                loadings[:-1, at] -= own[:, None] * slopes
                loadings[-1, at] = slopes * float(inside.second - inside.first**2) ** 0.5
        return means, loadings

    def draws(
        self, states: Mapping[int, Ints], n: int, rng: np.random.Generator
    ) -> dict[int, Floats]:
        """The target is then drawn again within its piece, and the others move with it."""
        cases = self._cases_in(states, n)
        found = self._each(lambda own, sides: own.draws(sides, rng), self._sides[:, cases], cases)
        for at, normal, ends in self._cut(states, cases) if self.target else ():
            assert self.target
            i, system = self.hidden[self.target[0]], self._systems[self._kinds[cases[at[0]]]]
            with_target = system.covariances(self._weights({self.target[0]: 1}, 1))
            inside = normal.draw(*ends, len(at), rng)
            found[:, at] += with_target / with_target[i] * (inside - found[i, at])
            found[i, at] = inside
        return dict(zip(self.hidden, found))


def _not_positive(network: Network, v: int, cases: Cases, deviations: Any) -> Exception:
    where = cases.where(int(np.argmin(deviations)))
    return ModelError(
        f"the row of {network.quoted(v)} is out of range {where}: the standard deviation must be "
        f"above 0, and is {np.min(deviations):.6g}",
        network.place(v),
    )
