"""Conditional probability distributions (CPDs). Each costs what is written, not what it expands to.

A CPD knows its parents by name, so methods take the `network`, and `v`, its variable's position.
A *row* is one as written; a *case* is a combination of the parents' states, the last fastest.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from fractions import Fraction
from math import prod
from typing import TYPE_CHECKING, ClassVar, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from probkb.deferred import SympyExpr, sympy
from probkb.errors import ModelError, Place, TooLarge, located
from probkb.logic.arithmetic import settled, tidy
from probkb.logic.formula import Atom, Formula, any_of, bits, holds, negate
from probkb.logic.sentences import atoms
from probkb.logic.tree import Sentence
from probkb.logic.words import quote
from probkb.model.conditions import (
    MAX_CELLS,
    Condition,
    bound,
    case_of_each_row,
    cases_where,
    check_conditions,
    row_count,
)
from probkb.model.numbers import (
    ONE,
    ZERO,
    Exact,
    Ints,
    Number,
    Numbers,
    exact_text,
    floated,
    identity,
    ones,
)
from probkb.model.rows import case_text

if TYPE_CHECKING:
    from probkb.model.network import Network

Substitution: TypeAlias = Mapping[SympyExpr, SympyExpr]  # numbers for symbols
RowOfWorld: TypeAlias = Callable[[Sequence[int]], Sequence[Number]]
_SMALL = 128  # a table with this many cases is always worth writing out


class FactorWriter(Protocol):
    """What a CPD writes its factors to. Each factor's scope ends in the variable that it is for."""

    def variable(self, size: int) -> int:
        """A new helper variable."""

    def literal(self, formula: Formula) -> Atom:
        """An atom that holds just when the formula does."""

    def multiply(self, scope: tuple[int, ...], numbers: Numbers) -> None: ...

    def imply(self, v: int, state: int, helpers: dict[int, int]) -> None:
        """Observing the variable in this state observes these helpers too."""


class CPD:
    """How one variable depends on its parents. Immutable."""

    kind = "chance"  # or "defined" or "decision"
    has_numbers: ClassVar[bool] = False
    has_chosen_numbers = False  # a user chose them, so they can be fitted or varied
    has_exclusive_rows: ClassVar[bool] = True  # just one row applies in each world
    is_definition = False
    is_forced = False  # by `do`: the one row gives one state for certain
    numbers: Numbers  # (rows, states), if it `has_numbers`
    conditions: tuple[Condition, ...] = ()  # one for each row, unless the rows are the cases
    densities: tuple[Density, ...] = ()
    after: tuple[str, ...] = ()  # what a decision observes
    forgets: tuple[str, ...] = ()  # what a file withholds from a decision that could gain by it
    place: Place | None = None

    def parents_in(self, network: Network, v: int) -> tuple[int, ...]:
        """The variables that the conditions mention, in that order."""
        mentioned: dict[int, None] = {}
        exact = network.names.exact
        for condition in self.conditions:
            for atom in atoms(condition.sentence):
                if (parent := exact.get(atom.variable)) is None:
                    with located(condition.place):
                        parent = network.index(atom.variable)
                mentioned[parent] = None
        return tuple(mentioned)

    def formulas(self, network: Network) -> list[Formula]:
        """The conditions, bound, with `otherwise` spelled out."""
        return bound(network, self.conditions)

    def row_count(self, network: Network, v: int) -> int:
        return len(self.conditions)

    def row_label(self, network: Network, v: int, row: int) -> str:
        """Where the row applies, as a sentence."""
        return str(self.conditions[row])

    def rows_in(self, network: Network, v: int, worlds: NDArray[np.integer]) -> Ints:
        """The row that applies in each column of `worlds`, an array (variables, worlds) of states.

        Only for exclusive rows. The result is arbitrary where a parent's state is negative.
        """
        rows, states = np.zeros(worlds.shape[1], np.int64), list(worlds)
        for row, formula in enumerate(self.formulas(network)):
            rows = np.where(holds(formula, states), row, rows)
        return rows

    def rows_applying(self, network: Network, v: int, world: Sequence[int]) -> list[int]:
        """The rows that apply in one world."""
        return [row for row, formula in enumerate(self.formulas(network)) if holds(formula, world)]

    def distribution(self, network: Network, v: int) -> RowOfWorld:
        """P(v | parents) as a function of the world. For the sum over worlds, never the engine."""
        return lambda world: [Fraction(1)] * network.sizes[v]  # the evidence settles a decision

    def write_factors(self, to: FactorWriter, network: Network, v: int) -> None:
        """Factors whose product, summed over their helpers, is this CPD."""
        to.multiply((*network.parents[v], v), self.full_table(network, v))

    def is_compact(self, network: Network, v: int) -> bool:
        """Whether the full table is not much larger than what was written."""
        return row_count(network, v) <= _SMALL

    def full_table(self, network: Network, v: int) -> Numbers:
        """The numbers of every case: (cases, states)."""
        name = quote(network.variables[v].name)
        what = "continuous" if self.densities else "a decision"
        raise ModelError(f"{name} is {what}, so it has no table of probabilities")

    def free_parameters(self, network: Network, v: int) -> int:
        """The numbers in the rows, less the one in each that the others fix."""
        return self.has_chosen_numbers * self.row_count(network, v) * (network.sizes[v] - 1)

    def validate(self, network: Network, v: int) -> None:
        """Raise unless the conditions make sense in a network whose variables are all discrete."""

    def with_conditions(self, conditions: tuple[Condition, ...]) -> Self:
        changed = copy(self)
        changed.conditions = conditions
        return changed

    def with_numbers(self, numbers: Numbers) -> CPD:
        """The same rows with other numbers."""
        changed = copy(self)
        changed.numbers = numbers
        return changed

    def substituted(self, values: Substitution, name: str) -> CPD:
        """The CPD of the variable `name`, with numbers in the place of params."""
        if not (self.has_numbers and self.numbers.symbolic):
            return self
        result = self._evaluated(values)
        for before, after in zip(self.numbers.exact.flat, map(settled, result.exact.flat)):
            if not 0 <= after <= 1 if isinstance(after, Fraction) else not after.free_symbols:
                raise ModelError(
                    f"with these values, {exact_text(before)} in the table of {quote(name)} is "
                    f"{exact_text(after)}: a probability is from 0 to 1",
                    self.place,
                )
        return self.with_numbers(result)

    def _evaluated(self, values: Substitution) -> Exact:
        return Exact(self.numbers.exact).substitute(values)


@dataclass(eq=False)
class TabularCPD(CPD):
    """A row for each case."""

    has_numbers = has_chosen_numbers = True

    parents: tuple[str, ...]
    numbers: Numbers
    place: Place | None = None
    is_forced: bool = False

    def parents_in(self, network: Network, v: int) -> tuple[int, ...]:
        try:
            parents = tuple(map(network.names.exact.__getitem__, self.parents))
        except KeyError:
            with located(self.place):
                parents = tuple(map(network.index, self.parents))
        if len(set(parents)) < len(parents):
            name = quote(network.variables[v].name)
            raise ModelError(f"{name} lists one of its parents twice", self.place)
        return parents

    def row_count(self, network: Network, v: int) -> int:
        return row_count(network, v)

    def row_label(self, network: Network, v: int, row: int) -> str:
        return case_text([network.variables[p] for p in network.parents[v]], row)

    def rows_in(self, network: Network, v: int, worlds: NDArray[np.integer]) -> Ints:
        return _cases_in(network, v, worlds)

    def rows_applying(self, network: Network, v: int, world: Sequence[int]) -> list[int]:
        row = 0
        for parent in network.parents[v]:
            row = row * network.sizes[parent] + world[parent]
        return [row]

    def distribution(self, network: Network, v: int) -> RowOfWorld:
        return lambda world: floated(self.numbers.exact[self.rows_applying(network, v, world)[0]])

    def is_compact(self, network: Network, v: int) -> bool:
        return True

    def full_table(self, network: Network, v: int) -> Numbers:
        return self.numbers

    def _evaluated(self, values: Substitution) -> Exact:
        rows = super()._evaluated(values).exact
        for row in rows:
            if any(entry is sympy.nan for entry in row):  # a joint table gave the case no weight
                row[:] = Fraction(1, len(row))
        return Exact(rows)


@dataclass(eq=False)
class RuleCPD(CPD):
    """A row for each condition. The conditions exclude one another and cover every case."""

    has_numbers = has_chosen_numbers = True

    conditions: tuple[Condition, ...] = field()
    numbers: Numbers

    def __post_init__(self) -> None:
        self.place = self.conditions[0].place

    def rows_in(self, network: Network, v: int, worlds: NDArray[np.integer]) -> Ints:
        if not self.is_compact(network, v):
            return super().rows_in(network, v, worlds)
        return case_of_each_row(network, v).take(_cases_in(network, v, worlds), mode="clip")

    def distribution(self, network: Network, v: int) -> RowOfWorld:
        rules = list(zip(self.formulas(network), self.numbers.exact))
        return lambda world: next(floated(row) for formula, row in rules if holds(formula, world))

    def write_factors(self, to: FactorWriter, network: Network, v: int) -> None:
        """Exactly one condition holds, so a wide CPD is a product: each row there, else 1."""
        if self.is_compact(network, v):
            return super().write_factors(to, network, v)
        written = zip(self.conditions, self.formulas(network))
        literals = [None if c.sentence is None else to.literal(formula) for c, formula in written]
        stated, size = [atom for atom in literals if atom is not None], network.sizes[v]
        for row, atom in enumerate(literals):
            if atom is None:
                some = to.literal(any_of(stated)) if len(stated) != 1 else stated[0]
                atom = to.literal(negate(some))
            entries = np.where(_truth(atom), row * size + np.arange(size), ONE)
            to.multiply((atom.variable, v), self.numbers.take(entries))
        return None

    def is_compact(self, network: Network, v: int) -> bool:
        return row_count(network, v) <= max(_SMALL, 16 * len(self.conditions))

    def full_table(self, network: Network, v: int) -> Numbers:
        _check_size(network, v)
        size = network.sizes[v]
        return self.numbers.take(case_of_each_row(network, v)[:, None] * size + np.arange(size))

    def validate(self, network: Network, v: int) -> None:
        check_conditions(network, v)


class Definition(RuleCPD):
    """`X := sentence`, a deterministic CPD: true under the first condition, otherwise false."""

    @classmethod
    def of(cls, sentence: Sentence, place: Place | None = None) -> Self:
        certain = Exact([[Fraction(1), Fraction(0)], [Fraction(0), Fraction(1)]])
        cpd = cls((Condition(sentence, place), Condition(None, place)), certain)
        cpd.kind, cpd.is_definition, cpd.has_chosen_numbers = "defined", True, False
        return cpd

    def with_numbers(self, numbers: Numbers) -> CPD:
        return RuleCPD(self.conditions, numbers)


@dataclass(eq=False)
class NoisyOrCPD(CPD):
    """True if any cause holds and is not inhibited. Each cause is a row, (p, 1 - p)."""

    has_numbers = has_chosen_numbers = True
    has_exclusive_rows = False

    conditions: tuple[Condition, ...] = field()
    numbers: Numbers

    def __post_init__(self) -> None:
        self.place = self.conditions[0].place

    def distribution(self, network: Network, v: int) -> RowOfWorld:
        causes = list(zip(self.formulas(network), self.numbers.exact[:, 1]))

        def row(world: Sequence[int]) -> Sequence[Number]:
            inhibited = prod((q for cause, q in causes if holds(cause, world)), start=Fraction(1))
            return floated([1 - inhibited, inhibited])

        return row

    def write_factors(self, to: FactorWriter, network: Network, v: int) -> None:
        """A helper for each cause says whether it took effect, and the variable is their or."""
        effects = []
        for row, cause in enumerate(self.formulas(network)):
            atom, effect = to.literal(cause), to.variable(2)
            entries = np.where(_truth(atom), [2 * row, 2 * row + 1], [ZERO, ONE])
            to.multiply((atom.variable, effect), self.numbers.take(entries))
            effects.append(Atom(effect, 0b01, 2))
        to.multiply((to.literal(any_of(effects)).variable, v), identity(2))
        # Seen to be false, it says that every cause failed, which unties them from each other.
        to.imply(v, 1, {effect.variable: 1 for effect in effects})

    def full_table(self, network: Network, v: int) -> Numbers:
        _check_size(network, v)
        inhibited = np.full(row_count(network, v), Fraction(1))
        for cause, (_, fails) in zip(self.formulas(network), self.numbers.exact):
            inhibited[cases_where(network, v, cause)] *= fails
        return Exact(np.stack([1 - inhibited, inhibited], axis=1))

    def validate(self, network: Network, v: int) -> None:
        self.formulas(network)


@dataclass(frozen=True)
class Density:
    """`Normal(39, 0.7)` and the like.

    Between two neighbouring thresholds, every sentence in use is true throughout or false
    throughout. So for each question, probkb cuts the variable at the thresholds of the model, the
    facts and the question. Each interval becomes a state, whose probability is the area under the
    density, and the discrete network that results has the same answers. A reading becomes one more
    state, weighed by its density.

    Areas are worked out with mpmath, with as many digits as subtracting two tails needs, and kept
    as logarithms. `sample` first draws the interval, then a value inside it by rejection, which is
    exact however far out the interval lies.

    Two different readings of one variable are impossible evidence, and so is a reading where every
    density is 0. With a reading, the normalising constant `alpha` is one over a density. These are
    refused:

    - a reading where the density is infinite, such as 0 for `Gamma(0.5, 1)`;
    - evidence whose log probability is below -10,000,000;
    - a shape above 1,000,000, or a parameter other than 0 outside 1e-300 to 1e300 in size;
    - an interval that holds under about 1e-360 of the tail beside it, or a probability whose log is
      below -1e300.
    """

    family: str
    parameters: tuple[Number, ...]


class DensityCPD(CPD):
    """A continuous variable: a density for each condition."""

    def __init__(self, conditions: tuple[Condition, ...], densities: tuple[Density, ...]) -> None:
        self.conditions, self.densities, self.place = conditions, densities, conditions[0].place

    def free_parameters(self, network: Network, v: int) -> int:
        return sum(len(density.parameters) for density in self.densities)

    def substituted(self, values: Substitution, name: str) -> CPD:
        densities = (
            Density(
                d.family, tuple(settled(tidy(sympy.S(x).xreplace(values))) for x in d.parameters)
            )
            for d in self.densities
        )
        return DensityCPD(self.conditions, tuple(densities))


class Decision(CPD):
    """A variable that the agent sets, knowing the variables in `after` and all that came before."""

    kind = "decision"

    def __init__(
        self, after: tuple[str, ...] = (), place: Place | None = None, forgets: tuple[str, ...] = ()
    ) -> None:
        self.after, self.place, self.forgets = after, place, forgets

    def write_factors(self, to: FactorWriter, network: Network, v: int) -> None:
        to.multiply((v,), ones(network.sizes[v]))


def _truth(atom: Atom) -> NDArray[np.intp]:
    """A column of 1 where the atom holds and 0 where it fails."""
    return bits(atom.states, atom.size)[:, None]


def _cases_in(network: Network, v: int, worlds: NDArray[np.integer]) -> Ints:
    cases = np.zeros(worlds.shape[1], np.int64)
    for parent in network.parents[v]:
        cases *= network.sizes[parent]
        cases += worlds[parent]
    return cases


def _check_size(network: Network, v: int) -> None:
    if row_count(network, v) * network.sizes[v] > MAX_CELLS:
        raise TooLarge(
            f"written out over its {len(network.parents[v])} parents, the table of "
            f"{quote(network.variables[v].name)} has more than {MAX_CELLS:,} numbers"
        )
