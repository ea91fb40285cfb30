"""A Bayesian network: variables, a CPD for each, and the graph that the CPDs imply."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import chain, zip_longest
from typing import Any

from probkb.deferred import sympy
from probkb.errors import ModelError, Place, located
from probkb.logic.tree import Compare, Expr, Name, Statistic, walk
from probkb.logic.words import listed
from probkb.model.cpds import CPD, Decision
from probkb.model.cpds.unvalued import guarded
from probkb.model.formulas.conditions import with_lines
from probkb.model.formulas.utilities import Utility, with_params
from probkb.model.numeric.numbers import Exact, Objects
from probkb.model.variables.families import Extent, Families
from probkb.model.variables.graph import Graph, strong_components
from probkb.model.variables.variable import Variable

UTILITY = Name("\0U")  # It means the utility even in a model that has a variable U.
_PARTS = "variables", "cpds", "params", "utilities", "name", "families", "aliases"


class Network(Graph):
    """A graph with a CPD for each variable. It is immutable.

    `parents[v]` is empty for a decision: what it may observe is not a cause of it.
    `sources[v]` is the parents in the influence diagram, which for a decision is its `after`.
    `cycles[v]` is the variables that v depends on and that depend on it, if there are any.
    `order` has parents before their children, and the members of each cycle side by side.
    """

    def __init__(
        self,
        variables: Iterable[Variable],
        cpds: Iterable[CPD],
        params: Mapping[str, Fraction | None] | None = None,
        utilities: Iterable[Utility] = (),
        name: str = "",
        families: Families | None = None,
        parents: Iterable[tuple[int, ...] | None] = (),
        aliases: Mapping[Expr, Expr] | None = None,
    ) -> None:
        """`parents` may give those of the first variables, where they are known already."""
        super().__init__(variables, params)
        self.cpds, self.utilities = tuple(cpds), tuple(utilities)
        self.name, self.families, self.aliases = name, families or Families(), aliases or {}
        self.decisions = tuple([v for v, t in enumerate(self.cpds) if type(t) is Decision])
        self.continuous = tuple(  # Counts without an end are among these, since they are cut alike.
            [
                v
                for v, t in enumerate(self.cpds)
                if not (self.sizes[v] or t.has_numbers or type(t) is Decision)
            ]
        )
        self.parents = tuple(
            [
                cpd.parents_in(self, v) if known is None else known
                for v, (cpd, known) in enumerate(zip_longest(self.cpds, parents))
            ]
        )
        self.sources = list(self.parents)
        for v in self.decisions:
            if after := self.cpds[v].after:
                with located(self.place(v)):
                    self.sources[v] = tuple(map(self.index, after))
        self.cycles: dict[int, tuple[int, ...]] = {}
        self.order = self._topological_order()

    def __reduce__(self) -> tuple[object, ...]:
        *parts, aliases = (getattr(self, part) for part in _PARTS)
        return Network, (*parts, (), aliases)

    def changed(self, **changes: Any) -> Network:
        """A copy with some of the constructor's arguments changed."""
        return Network(**{part: getattr(self, part) for part in _PARTS} | changes)

    def kept_parents(self, cpds: Iterable[CPD]) -> list[tuple[int, ...] | None]:
        """The `parents` for a copy with these CPDs. Only those of a new CPD must be found again."""
        return [x if old is new else None for x, old, new in zip(self.parents, self.cpds, cpds)]

    def place(self, v: int) -> Place | None:
        return self.cpds[v].place

    @cached_property
    def has_families(self) -> bool:
        return bool(self.families.sets) or any(name.endswith("]") for name in self.names.names)

    def is_utility(self, term: Expr) -> bool:
        """Whether it is `E(U)`, in a model that has utilities and nothing else of that name."""
        if not (isinstance(term, Statistic) and term.word == "E" and self.utilities):
            return False
        is_free = self.names.find("U") is None and "U" not in self.params
        return term.of == (UTILITY,) or (is_free and term.of == (Name("U"),))

    def is_same_model(self, other: Network) -> bool:
        """Whether it is this network, perhaps up to another step."""
        timeline = self.families.timeline
        return other is self or (
            timeline is not None
            and timeline is other.families.timeline
            and self.params.fixed == other.params.fixed
        )

    def tied_rows(self) -> list[list[tuple[int, int]]]:
        """Each group of (variable, row) that comes from one written row."""
        groups: dict[object, list[tuple[int, int]]] = {}
        for v, cpd in enumerate(self.cpds):
            for row, condition in enumerate(cpd.conditions):
                if condition.origin is not None:
                    groups.setdefault(condition.origin, []).append((v, row))
        return [group for group in groups.values() if len(group) > 1]

    def replacing(
        self, cpds: Mapping[int, CPD], variables: Mapping[int, Variable] | None = None
    ) -> Network:
        """A copy with some CPDs, and perhaps their variables, replaced."""
        return self.changed(
            variables=((variables or {}).get(v, x) for v, x in enumerate(self.variables)),
            cpds=(cpds.get(v, cpd) for v, cpd in enumerate(self.cpds)),
        )

    def edited(
        self,
        nodes: Mapping[str, tuple[Variable, CPD]],
        removed: Collection[str],
        params: Mapping[str, Fraction | None],
        utilities: Sequence[Utility],
    ) -> Network:
        """A copy with these nodes in their namesakes' places, or last. Not for endless models."""
        every = dict(zip(self.names.names, zip(self.variables, self.cpds))) | dict(nodes)
        for name in removed:
            del every[name]
        # Where no variable has moved, the others' parents keep their positions.
        known = () if removed else zip(self.names.names, self.parents)
        return Network(
            [variable for variable, _ in every.values()],
            [cpd for _, cpd in every.values()],
            params,
            utilities,
            self.name,
            replace(self.families, least=Extent(0, len(every), len(utilities))),
            [None if name in nodes else own for name, own in known],
        )

    def with_params(self, values: Mapping[str, Fraction]) -> Network:
        """The network with numbers in the place of some params."""
        params = self.params.fixing(values)
        cpds = substituted(self.cpds, self.names.names, values)
        utilities = (with_params(each, values, params) for each in self.utilities)
        return self.changed(cpds=cpds, params=params, utilities=utilities)

    @cached_property
    def numeric(self) -> Network:
        """The network with each param at its value. A table that lacks one refuses to be read."""
        if not self.params:
            return self
        network = self.with_params(self.params.valued)
        if not network.params:
            return network
        if any(cpd.params() for cpd in network.cpds if not cpd.has_numbers):
            self.param_values()  # raises: densities and formulas are worked out before any question
        return network.changed(cpds=map(guarded, network.cpds), params=None)

    def param_values(self) -> dict[str, Fraction]:
        if missing := [name for name, value in self.params.items() if value is None]:
            raise ModelError(
                f"a number is needed for the param {listed(missing)}: write param {missing[0]} = "
                "0.1",
                tip=f", or call with_params({missing[0]}=0.1), or ask for an exact answer",
            )
        return self.params.valued

    def _topological_order(self) -> tuple[int, ...]:
        before = self.sources
        if not [v for v, parents in enumerate(before) for parent in parents if parent >= v]:
            return tuple(range(len(self)))
        with suppress(CycleError):
            return tuple(TopologicalSorter(dict(enumerate(before))).static_order())
        groups = strong_components(before)
        for group in groups:
            if group[1:] or group[0] in before[group[0]]:
                self.cycles |= dict.fromkeys(group, tuple(group))
        for v in self.cycles:
            self._require_recursive(v)
        return tuple(chain(*groups))

    def _require_recursive(self, v: int) -> None:
        """Refuse a member of a cycle whose statement is of the wrong kind for one."""
        cpd, name = self.cpds[v], self.quoted(v)
        if not cpd.may_recur:
            raise self.cycle_error(
                v,
                f"{name} is no noisy-or, and no definition of a sentence. Only those may be in a "
                "cycle: write it as one, or drop one of these dependencies",
            )
        compared = (x for each in cpd.sentences for x in walk(each) if isinstance(x, Compare))
        for u in self.mentioned(*compared):
            if self.cycles.get(u) is self.cycles[v]:
                fault = f"{name} has {self.quoted(u)} in a comparison, which a cycle cannot"
                raise self.cycle_error(v, f"{fault}: to count, write atleast(2, A, B, C)", u)

    def cycle_error(self, child: int, fault: str, parent: int | None = None) -> ModelError:
        """An error that shows a short cycle through the child, and its arrow from any `parent`."""
        if parent is None:
            parent = next(u for u in self.sources[child] if u in self.cycles[child])
        towards, found = {parent: child}, [parent]
        for v in found:  # The list grows as it is read, so the search is breadth first.
            found += (new := [u for u in self.sources[v] if u not in towards])
            towards |= dict.fromkeys(new, v)
        cycle = [child, towards[child]]
        while cycle[-1] != child:
            cycle.append(towards[cycle[-1]])
        named = with_lines(self, cycle)
        path = " -> ".join(named if len(named) < 40 else [*named[:20], "…", *named[-2:]])
        return ModelError(f"the variables form a cycle, {path}, and {fault}", self.place(child))

    def causes(self, v: int) -> tuple[int, ...]:
        """The parents of v, or of its whole cycle."""
        return self._leading_in[self.cycles[v][0]] if v in self.cycles else self.parents[v]

    @cached_property
    def _leading_in(self) -> dict[int, tuple[int, ...]]:
        """For the first member of each cycle, the cycle's parents from outside."""
        return {
            v: tuple(sorted({u for x in members for u in self.parents[x]}.difference(members)))
            for v, members in self.cycles.items()
            if v == members[0]
        }

    def require_acyclic(self, refusal: str, variables: Iterable[int] | None = None) -> None:
        """Refuse what needs the chain rule, if any variable, or one of these, is in a cycle."""
        for v in filter(self.cycles.__contains__, self.cycles if variables is None else variables):
            raise ModelError(f"{self.quoted(v)} depends on itself through a cycle, so {refusal}")


def substituted(
    cpds: Iterable[CPD], names: Iterable[str], values: Mapping[str, Fraction]
) -> Iterator[CPD]:
    """With numbers in the place of params. A family repeats its rows, so each is done once."""
    numbers = {sympy.Symbol(name): sympy.Rational(value) for name, value in values.items()}
    done: dict[object, Objects] = {}
    for cpd, name in zip(cpds, names):
        if not (cpd.conditions and cpd.is_symbolic()):
            yield cpd.substituted(numbers, name)
            continue
        if (key := (len(cpd.conditions), *cpd.numbers.exact.flat)) not in done:
            done[key] = cpd.substituted(numbers, name).numbers.exact
        yield cpd.with_numbers(Exact(done[key]))
