"""The tables that one question needs of a network with formulas.

What the evidence fixes is put into the formulas. Then each variable is tabulated over its other
parents. One that cannot be gets a table that refuses to be read, so only what needs it fails.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probkb.errors import ModelError, NoExactMethod, ProbKBError, TooLarge, located
from probkb.logic import formula
from probkb.logic.functions import Irrational
from probkb.logic.tree import Expr, Name, Number, Sentence
from probkb.logic.words import listed, number_text
from probkb.model.continuous.discretise import discretised_variable, expanded
from probkb.model.continuous.discretised import Discretised, pieces
from probkb.model.continuous.thresholds import cut_points, own_points, reading
from probkb.model.continuous.values import piece_of
from probkb.model.cpds import CPD, DensityCPD, TabularCPD, uniform
from probkb.model.cpds.computed import Computed
from probkb.model.cpds.formula import MOST_CELLS, FormulaCPD
from probkb.model.cpds.unvalued import Unsolved
from probkb.model.formulas.arrays import Cases
from probkb.model.formulas.binding import bind
from probkb.model.formulas.conditions import MAX_CELLS
from probkb.model.formulas.linear import operands, with_operands
from probkb.model.formulas.terms import addends, are_rational, normal, values_of
from probkb.model.lowering.groups import Equation, Group, equations
from probkb.model.lowering.helpers import aliased, comparisons, implicit, too_wide, with_helpers
from probkb.model.lowering.needs import Needs
from probkb.model.lowering.skeleton import by_variable, edged
from probkb.model.network import Network
from probkb.model.numeric.numbers import (
    Floats,
    Ints,
    Logarithms,
    exact_number,
    one_hot,
    ones,
    rounded,
)
from probkb.model.variables.graph import components, reachable
from probkb.model.variables.variable import Counted, Variable

_MOST_DENSITIES = _MOST_LISTED = 4096  # rows of one variable; values of a count that is only shown
_NOT_NEEDED = NoExactMethod("this needs a formula's variable that the question does not mention")


class Lowering:
    """`lowered` has the variables of `network`, which include helpers, and for a table one more.

    That last one is the `row`. `log_scale` is what the densities were divided by in each row.
    A count is listed as far as values that are exp(-depth) times as likely as its mean.
    `sentences` and what is `told` for certain are as `discretise` takes them.
    """

    def __init__(
        self,
        written: Network,
        sentences: Sequence[Sentence],
        told: Sequence[Sentence],
        needs: Needs,
        depth: float,
    ) -> None:
        self.network = network = with_helpers(written.derived(expanded), [*sentences, *told])
        asked, certain = ([aliased(network, x) for x in own] for own in (sentences, told))
        self._needs, self.depth, self.written = needs, depth, written
        self.at_depth = partial(Lowering, written, sentences, told, needs)
        self.rows = max(map(len, needs.columns.values()), default=1)
        self.row, self.log_scale = len(network), np.zeros(self.rows)
        self.variables = [*network.variables, Variable("\0row", tuple(map(str, range(self.rows))))]
        self._cpds: list[CPD] = [*network.cpds, uniform(self.rows)]
        self.needed: Collection[int] = range(len(network))
        if needs.about is not None:
            named = [*network.mentioned(*asked, *certain), *needs.about, *needs.columns]
            self.needed = network.ancestors(named)
        own = network.derived(own_points)
        used = (own[v] for v in own if (needs.about is None if v is None else v in self.needed))
        self.points = by_variable(cut_points(network, asked, certain).union(*used))
        # For what the evidence fixes: its state, and if it has no list of states, its value.
        self.states: dict[int, Ints] = {}
        self.values: dict[int, Floats] = {}
        self.groups: dict[int, Group] = {}  # by each hidden member
        self.truncated: dict[int, float] = {}  # the last value of each list that leaves some out
        self.errors: dict[int, ProbKBError] = {}
        self._equations: dict[int, list[Equation]] = {}
        self._observe(certain)
        self.lowered = self._lowered()

    def _observe(self, certain: Iterable[Sentence]) -> None:
        network = self.network
        for part in certain:
            if read := reading(network, part):
                self.values.setdefault(read.variable, np.full(self.rows, rounded(read.value)))
            elif all(network.sizes[v] for v in network.mentioned(part)) and not comparisons(part):
                for atom in formula.conjuncts(bind(part, network)):
                    if isinstance(atom, formula.Atom) and atom.states.bit_count() == 1:
                        self.states[atom.variable] = np.full(
                            self.rows, atom.states.bit_length() - 1
                        )
        for v, column in self._needs.columns.items():
            (self.states if network.sizes[v] else self.values)[v] = column  # type: ignore[assignment]

    def _lowered(self) -> Network:
        network, self._hidden_parents = self.network, dict[int, list[int]]()
        open_ = network.derived(implicit).union(network.continuous)
        affected = network.descendants(open_)
        order = [v for v in network.order if v in open_ and v in self.needed]
        cpds = {v: cpd for v in order if (cpd := network.cpds[v].formula)}
        self._operands = {v: list(map(network.index, operands(*cpds[v].terms))) for v in cpds}
        self._used = {u for own in self._operands.values() for u in own}
        for v in affected.difference(self.needed):
            self._refuse(v, _NOT_NEEDED)
        for v in order:
            if v in network.derived(too_wide):
                self._refuse(v, NoExactMethod(f"{network.quoted(v)} compares too many variables"))
            elif v in cpds:
                self._attempt([v], partial(self._lower, v, cpds[v]))
        for members in self._tied(self._equations):
            self._attempt(members, partial(self._lower_group, members))
        count = len(network) + (self.rows > 1)
        try:
            return network.changed(
                variables=self.variables[:count],
                cpds=self._cpds[:count],
                utilities=network.utilities if self._needs.about is None else (),
                parents=network.kept_parents(self._cpds),
            )
        except ModelError:  # There is a cycle.
            raise NoExactMethod("a Normal depends on a threshold that it also bears on") from None

    def _attempt(self, variables: Iterable[int], work: Callable[[], None]) -> None:
        try:
            work()
        except (TooLarge, Irrational) as error:
            for v in variables:
                self._refuse(v, error)

    def _refuse(self, v: int, error: ProbKBError) -> None:
        if not self.variables[v].states:
            self.variables[v] = edged(self.network, v, self.points[v])
        if v not in self.network.decisions:
            self._cpds[v], self.errors[v] = TabularCPD((), Unsolved(error)), error

    def require(self, variables: Iterable[int]) -> None:
        """Raise the reason, if one of these variables has no table."""
        for error in filter(None, map(self.errors.get, variables)):
            raise copy(error)

    # ---- Cases

    def cases(self, variables: Iterable[int], by_row: bool = False) -> tuple[dict[int, int], Cases]:
        """The axes, with their sizes, and the cases of these variables that the evidence leaves."""
        variables = list(dict.fromkeys(variables))
        self.require(variables)
        fixed = [v for v in variables if v in self.states]
        free = [v for v in variables if v not in self.states]
        free = [self.row] * (self.rows > 1 and bool(by_row or fixed)) + free
        if (size := math.prod(len(self.variables[v].states) for v in free)) > MOST_CELLS // 2:
            names = listed(map(self.network.quoted, variables), 5)
            raise NoExactMethod(f"a formula has too many cases of {names} to list")
        some = Cases.every([self.variables[v] for v in free], [self.variables[v] for v in fixed])
        rows = some.states[0] if free[:1] == [self.row] else np.zeros(size, np.uint8)
        states = {i: self.states[v][rows] for i, v in enumerate(fixed, len(free))}
        values = {
            i: self.values[v][rows] for i, v in enumerate(fixed, len(free)) if v in self.values
        }
        axes = {v: n for v in free if (n := len(self.variables[v].states)) > 1}
        return axes, Cases(some.graph, size, {**some.states, **states}, values)

    def _names(self, variables: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.variables[v].name for v in variables)

    def _spread_over(self, values: NDArray[Any], axes: Mapping[int, int]) -> NDArray[Any]:
        """A value for each row, repeated for each of that row's cases."""
        return values.repeat(math.prod(axes.values()) // self.rows)

    def _require_room(self, v: int, cells: float) -> None:
        if cells > MOST_CELLS:
            name = self.network.quoted(v)
            raise NoExactMethod(f"the table of {name} would have {cells:.2g} numbers")

    # ---- One variable

    def is_hidden(self, v: int) -> bool:
        """Whether it is continuous, with no value from the evidence."""
        variable = self.network.variables[v]
        return not (variable.states or variable.is_count or v in self.values)

    def _lower(self, v: int, cpd: FormulaCPD) -> None:
        network, variable = self.network, self.network.variables[v]
        has_symbols = not network.params.keys().isdisjoint(cpd.params())
        has_densities = bool(network.cpds[v].densities)
        if has_symbols and (v in self.values or not has_densities):
            raise Irrational
        hidden = list(filter(self.is_hidden, self._operands[v]))
        if v in self.values and not cpd.meaning:
            self._fix(v, self.values[v])
        is_tied = hidden or (self.is_hidden(v) and (v in self._used or not has_densities))
        if cpd.meaning and not hidden:
            return self._lower_term(v, cpd.meaning)
        has_normal_parents = all(u in self._equations for u in hidden)
        if is_tied and has_normal_parents and (own := equations(cpd, set(self._names(hidden)))):
            self._equations[v], self._hidden_parents[v] = own, hidden
            if v in self.values:
                return self._fix(v, self.values[v])
            cuts = [point.value for point in self.points[v]]
            self.variables[v] = pieces(variable, (), cuts, ())
            return None
        if hidden:
            self.require(hidden)
            names = listed(self._names(hidden), 5)
            name = network.quoted(v) if v < len(self.written) else variable.name
            raise NoExactMethod(
                f"{name:.100} depends on the unknown value of {names}, "
                "and not as one Normal does on others"
            )
        return self._lower_rows(v, cpd)

    def _lower_rows(self, v: int, cpd: FormulaCPD) -> None:
        variable, densities = self.network.variables[v], self.network.cpds[v]
        is_read = v in self.values
        is_listed = variable.is_count and (v in self._used or not cpd.is_of_densities)
        is_shown = variable.is_count and v in self._needs.listed
        if densities.densities and not (is_read or is_listed or is_shown):
            return self._cut(v, densities)
        axes, cases = self.cases(self.network.parents[v], is_read)
        if is_read:
            return self._weigh(
                v, axes, cpd.logs(cases, variable, self._spread_over(self.values[v], axes))
            )
        if variable.states:
            self._require_room(v, cases.size * len(variable.states))
            self._cpds[v] = TabularCPD(self._names(axes), cpd.table(cases, variable))
            return None
        if is_listed or is_shown:
            low, high = cpd.window(cases, variable, self.depth)
            if is_listed or high - low < _MOST_LISTED:
                self._require_room(v, (cases.size + 32) * (high - low + 1))
                return self._list(v, cpd, axes, cases, range(int(low), int(high) + 1))
        if cases.size > _MOST_DENSITIES:
            raise NoExactMethod(f"{self.network.quoted(v)} has {cases.size:,} different densities")
        return self._cut(
            v, DensityCPD(*cpd.densities_in(cases, variable, [self.variables[u] for u in axes]))
        )

    def _cut(self, v: int, cpd: CPD) -> None:
        points = frozenset(self.points[v])
        self.variables[v], self._cpds[v], _ = discretised_variable(
            self.network.variables[v], cpd, points
        )

    def _list(
        self, v: int, cpd: FormulaCPD, axes: Iterable[int], cases: Cases, values: range
    ) -> None:
        """A count becomes an ordinary variable, without the values that are too rare to matter."""
        name = self.variables[v].name
        logs = cpd.logs(cases, Counted(name, tuple(map(str, values))))
        first = int((logs > -np.inf).any(axis=0).argmax())
        self.variables[v] = Counted(name, tuple(map(str, values[first:])))
        self._cpds[v] = TabularCPD(self._names(axes), Logarithms(np.minimum(logs[:, first:], 0)))
        beyond = Counted(name, (str(values[0] - 1), str(values[-1] + 1)))
        if (cpd.logs(cases, beyond) > -np.inf).any():
            self.truncated[v] = values[-1]

    def _lower_term(self, v: int, term: Expr) -> None:
        """A term over counts and fixed values is cut into pieces, unless its values are used."""
        parents, read = self.network.parents[v], self.values.pop(v, None)
        self.require(parents)
        if v in self._needs.columns:
            raise NoExactMethod(f"the readings of {self.network.quoted(v)} are taken one at a time")
        count = math.prod(len(self.variables[u].states) for u in parents if u not in self.states)
        if count > 1 and (v in self._used or count > MOST_CELLS // 2):
            return self._list_term(v, term, count)
        if count > 1 and v in self._needs.listed:
            with suppress(NoExactMethod):
                return self._list_term(v, term, count)
        axes, cases = self.cases(parents, by_row=count == 1)
        edges = sorted(rounded(point.value) for point in self.points[v])
        with located(self.network.place(v)):
            values = np.full(cases.size, cases.value(term, edges))
        if count == 1:
            # A reading of a term whose operands were read too has been rounded.
            is_alike = read is not None and np.allclose(values, read, rtol=1e-12, atol=0)
            self._fix(v, read if read is not None and is_alike else values)
            values = self.values[v]
        self.variables[v] = variable = edged(self.network, v, self.points[v])
        self._require_room(v, cases.size * len(variable.states) / 4)
        states = piece_of(variable, values, exactly=False)
        self._cpds[v] = TabularCPD(self._names(axes), one_hot(states, len(variable.states)))
        return None

    def _list_term(self, v: int, term: Expr, count: int) -> None:
        """It becomes an ordinary term, which is worked out two operands at a time."""
        variable = self.network.variables[v]
        if self.rows > 1 and not self.values.keys().isdisjoint(self.network.parents[v]):
            raise NoExactMethod(f"{variable.name} has other states in each row")

        def filled(name: Expr) -> Expr:
            assert isinstance(name, Name)
            values = self.values.get(self.network.index(name.variable))
            return name if values is None else Number(exact_number(float(values[0])))

        term = with_operands(term, filled)
        with located(self.network.place(v)):
            try:
                found = values_of(normal(term, lambda x: self.variables[self.network.index(x)]))
            except TooLarge:
                found = []
        # One step has a cell for each result with each pair of operands. A long sum has shortcuts.
        widest = max(len(self.variables[u].states) for u in self.network.parents[v])
        cells = min(count // widest, len(found)) * widest * len(found)
        if not found or (cells > MAX_CELLS and len(addends(term)) < 3):
            raise NoExactMethod(f"{term!s:.100} has too many values to list")
        if None in found or not are_rational(found):
            raise NoExactMethod(f"{term!s:.100} is not a fraction in every case")
        self.variables[v] = Counted(variable.name, tuple(number_text(Fraction(x)) for x in found))
        self._cpds[v] = Computed(term, found, self.network.place(v))

    def _fix(self, v: int, values: Floats) -> None:
        self.variables[v] = variable = edged(self.network, v, self.points[v])
        self.values[v], self.states[v] = values, piece_of(variable, values, exactly=False)

    def _weigh(self, v: int, axes: Mapping[int, int], logs: Floats) -> None:
        """Give a variable that was read these log likelihoods, one for each case of the axes.

        They are scaled into half of each row. The evidence rules the other states out.
        """
        variable, logs = self.variables[v], logs.reshape(self.rows, -1)
        assert isinstance(variable, Discretised)
        if (logs == np.inf).any():
            name = self.network.quoted(v)
            raise ModelError(f"the density of {name} is infinite at its reading: give a range")
        size, scales = len(variable.states), np.nan_to_num(logs.max(axis=1), neginf=0)
        scales += math.log(2) * (size > 1)
        logs = (logs - scales[:, None]).ravel()
        with np.errstate(under="ignore", divide="ignore"):
            table = np.repeat(
                np.log1p(-np.exp(logs))[:, None] - math.log(max(size - 1, 1)), size, 1
            )
        table[np.arange(len(logs)), self._spread_over(self.states[v], axes)] = logs
        self._cpds[v] = TabularCPD(self._names(axes), Logarithms(table))
        self.log_scale += scales

    # ---- Normals

    def _tied(self, members: Iterable[int]) -> list[list[int]]:
        """The members in groups that share no hidden variable. A reading ties only its parents."""
        return components(members, lambda v: [v, *self._hidden_parents[v]])

    def _group(self, members: Sequence[int]) -> Group:
        network, own = self.network, set(members)
        tested = (u for v in members for u in network.mentioned(*network.cpds[v].sentences))
        if culprits := [u for u in tested if u in own and u not in self.values]:
            raise NoExactMethod(
                f"a condition tests {network.quoted(culprits[0])}, and a Normal that is tied to it "
                "depends on that condition"
            )
        parents = (
            u for v in members for u in network.parents[v] if u not in own or u in self.values
        )
        read = [v for v in members if v in self.values]
        axes, cases = self.cases(parents, bool(read))
        self._require_room(members[0], cases.size * len(members) / 4)
        readings = {v: self._spread_over(self.values[v], axes) for v in read}
        return Group(network, {v: self._equations[v] for v in members}, readings, axes, cases)

    def _lower_group(self, members: list[int]) -> None:
        """The last reading carries the likelihood, which needs only what lies above readings."""
        hidden = [v for v in members if v not in self.values]
        if (cut := [v for v in hidden if len(self.variables[v].states) > 1])[1:]:
            raise NoExactMethod(
                f"there are thresholds on {listed(self._names(cut), 5)}, which are Normals that "
                "depend on one another. Only one linear combination of those can have thresholds"
            )
        group = self._group(members)
        above = reachable(
            (v for v in members if v in self.values), self._hidden_parents.__getitem__
        )
        for part in self._tied(v for v in members if v in above):
            own = group if len(part) == len(members) else self._group(part)
            *others, last = (v for v in part if v in self.values)
            self._weigh(last, own.axes, own.log_likelihoods())
            for v in others:
                self._weigh(v, {self.row: self.rows} if self.rows > 1 else {}, np.zeros(self.rows))
        axes = group.axes if self.network.decisions else {}  # They show what waits on a decision.
        uncut = TabularCPD(self._names(axes), ones(math.prod(axes.values())))
        for v in hidden:
            self.groups[v], self._cpds[v] = group, uncut
        for v in cut:
            variable = self.variables[v]
            assert isinstance(variable, Discretised)
            group.target = v, variable
            self._cpds[v] = TabularCPD(self._names(group.axes), Logarithms(group.log_areas()))
