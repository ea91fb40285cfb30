"""The engine's interface: from a network, evidence and bound sentences to named results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import accumulate, chain, islice
from math import prod
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np

from probkb.engine._kernels.steps import DERIVATIVE, SHARE
from probkb.engine._kernels.sums import normalise
from probkb.engine.back_ends import diagram_first, diagram_instead, is_mostly_logic
from probkb.engine.batch import backward, weigh_cases
from probkb.engine.compiled import Compiled, compile_marginals
from probkb.engine.conflict import clash_of
from probkb.engine.conjunctions import split_by_slicing
from probkb.engine.encode import indicator, require
from probkb.engine.evidence import Evidence, entered
from probkb.engine.factor_graph import FactorGraph, ints
from probkb.engine.gradients import by_cpd, by_factor
from probkb.engine.joint import JointTable, joint_of
from probkb.engine.limits import Limits
from probkb.engine.marginals import all_marginals
from probkb.engine.plan import Goal
from probkb.engine.program import laid_out, program_for, weigh
from probkb.engine.separation import split_if_separated, unvalued
from probkb.engine.weights import Gradients, Marginals, Weights
from probkb.errors import ImpossibleEvidence, ModelError, TooLarge
from probkb.logic import sentences
from probkb.logic.formula import Atom, Formula, Gate, all_of, atoms, conjuncts, negate
from probkb.logic.tree import Sentence
from probkb.logic.words import quote
from probkb.model.binding import Binder
from probkb.model.facts import Fact
from probkb.model.intervention import settings_above
from probkb.model.network import Network
from probkb.model.numbers import Floats, Ints
from probkb.model.unvalued import NoValue
from probkb.tuning import TUNING

if TYPE_CHECKING:
    from probkb.engine.backtracking import States
    from probkb.engine.diagrams.questions import Diagrams
    from probkb.engine.importance import WeightSums
    from probkb.engine.mpe import Found

T = TypeVar("T")
Axis = int | Formula  # a variable, or a formula as one whose states are true and false


class Inference:
    """A prepared network with its evidence entered. Each kind of result is one method.

    `network` is discrete, and after any intervention. `scale` is what its densities lost. Results
    are floats, or exact numbers if `exact`. Evidence of no weight raises ImpossibleEvidence.
    """

    def __init__(
        self,
        network: Network,
        evidence: Sequence[Evidence],
        limits: Limits,
        exact: bool,
        graph: FactorGraph | None = None,
    ) -> None:
        self.network, self.evidence, self.limits, self.exact = network, evidence, limits, exact
        self.given: Sentence | None = None
        self.scale: Any = 1
        self._table: Callable[[], JointTable | None] | None = None
        self._bind, self._goal, self._extended = network.derived(Binder).bind, Goal(exact), False
        self._given: tuple[Formula, ...] = ()
        self._is_logic = network.derived(is_mostly_logic)
        if graph or not self._is_logic:
            self._graph = graph or entered(network, evidence)

    @cached_property
    def _graph(self) -> FactorGraph:
        """Made late where a diagram may answer: a fault tree's factors cost more than that."""
        graph = entered(self.network, self.evidence)
        for formula in self._given:
            require(graph, formula)
        return graph

    # ---- Other evidence

    def assuming(self, given: Sentence) -> Inference:
        """With a condition too."""
        other = self.where(self._bind(given))
        other.given = given if self.given is None else sentences.both(self.given, given)
        return other

    def where(self, formula: Formula) -> Self:
        """With only the worlds in which the formula holds. Errors do not speak of it."""
        other = self._copy()
        other._given = (*self._given, formula)
        if "_graph" in self.__dict__:
            other._graph = self._graph.copy()
            require(other._graph, formula)
        return other

    def at(self, states: Mapping[int, int]) -> Inference:
        """`where` these variables are in these states."""
        sizes = self.network.sizes
        return self.where(all_of([Atom(v, 1 << state, sizes[v]) for v, state in states.items()]))

    def under(self, evidence: Sequence[Evidence], network: Network | None = None) -> Inference:
        return Inference(network or self.network, evidence, self.limits, self.exact)

    def within(self, limits: Limits) -> Inference:
        other = self._copy()
        other.limits = limits
        return other

    def as_logic(self) -> Inference:
        """With a decision diagram tried before tables, as for a network that is mostly gates."""
        other = self._copy()
        other._is_logic = True
        return other

    def factors(self, with_gates: bool = False) -> FactorGraph:
        """The factor graph, to add one's own factors to; perhaps with its wide gates laid out."""
        return (laid_out(self._graph) if with_gates else self._graph).copy()

    def over(self, graph: FactorGraph) -> Inference:
        """The same questions, asked of a graph with one's own factors."""
        other = self._copy()
        other._graph, other._table, other._extended = graph, None, True
        return other

    def _copy(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__.copy()
        other._forget("undecided")
        return other

    def _forget(self, *cached: str) -> None:
        for name in cached:
            self.__dict__.pop(name, None)

    def asked_often(self) -> None:
        """Let a tiny network keep its joint table, from which `split` is quicker than a plan."""
        if not (self._is_logic or self._graph.base.unvalued):
            self._table = cache(partial(joint_of, self._graph, self.network.sizes, self.limits))

    # ---- What can be asked

    @property
    def observed(self) -> Mapping[int, int]:
        return self._graph.observed

    def all_evidence(self) -> list[Evidence]:
        """The facts, then each conjunct of the condition."""
        parts = sentences.conjuncts(self.given)
        return [*self.evidence, *(Evidence(Fact(part)) for part in parts)]

    def cases_of(self, fact: Fact) -> Axis:
        """An axis whose states are the fact's cases."""
        first = self._bind(fact.cases()[0])
        return first.variable if fact.states and isinstance(first, Atom) else first

    def bind(self, sentence: Sentence) -> Formula:
        """The sentence's formula, which may not depend on an open decision."""
        formula = self._bind(sentence)
        if self.network.decisions:
            self.require_decided(atom.variable for atom in atoms(formula))
        return formula

    @cached_property
    def undecided(self) -> dict[int, int]:
        """Each variable at or below a decision that is still open, with that decision."""
        network = self.network
        return {
            v: decision
            for decision in reversed(network.decisions)
            if decision not in self._graph.observed and network.sizes[decision] > 1
            for v in network.descendants([decision])
        }

    @property
    def blocked(self) -> dict[int, ModelError]:
        """Each variable at or below a table whose param has no value, with the error."""
        found: dict[int, ModelError] = {}
        for v, numbers in self.network.derived(unvalued).items():
            found |= dict.fromkeys(self.network.descendants([v]), numbers.error())
        return found

    def require_decided(self, variables: Iterable[int]) -> None:
        for v in variables:
            if v in self.undecided:
                decision = self.network.variables[self.undecided[v]]
                name, option = self.network.quoted(v), decision.literal(0)
                is_one = (
                    "is an open decision"
                    if v == self.undecided[v]
                    else (f"depends on the open decision {quote(decision.name)}")
                )
                raise ModelError(
                    f"{name} {is_one}, so it has no probability yet: "
                    f'choose an option by telling it or with do, as in "{option}"'
                )

    # ---- Results

    def split(self, formula: Formula) -> Weights:
        """The weights with the formula holding, and with it failing, up to a constant."""
        if self._table and (table := self._table()):
            weights = table.split(formula, self._given)
            if weights.cells[0] or weights.cells[1]:
                return weights
        try:
            if type(formula) is Gate:
                negated = formula.accept not in (1, 1 << len(formula.inputs))  # not nor, not and
                parts = conjuncts(negate(formula) if negated else formula)
                if list(map(type, parts)).count(Atom) >= TUNING.sliced_literals:
                    return split_by_slicing(self, formula, negated)
            return self.joint((formula,))
        except NoValue:
            if self._extended:
                raise
            return split_if_separated(self, formula, self._given)

    def joint(self, axes: Sequence[Axis] = (), allow_zero: bool = False) -> Weights:
        """The joint table of the axes with the evidence, the last fastest. Of none, the total."""
        weights = self._either(
            lambda tables: weigh(tables._keeping(axes), tables.limits, tables._goal),
            lambda diagrams: diagrams.joint(axes),
            axes,
        )
        return weights if allow_zero else self._possible(weights)

    def weight_of(self, states: Mapping[int, int]) -> Any:
        """The weight of the evidence with these states: exact, or else a logarithm."""
        weights = self.at(states).joint(allow_zero=True)
        return (weights.cells if self.exact else weights.logs)[0]

    def marginals(self, axes: Sequence[Axis] | None = None) -> Marginals:
        """Each axis's distribution; by default, each variable's that waits on no decision."""
        network = self.network
        blocked = self.blocked
        if axes is None and not (blocked or (network.decisions and self.undecided)):
            asked, starts = network.derived(_every_variable)
        else:
            if axes is None:
                axes = [v for v in range(len(network)) if v not in self.undecided]
                axes = [v for v in axes if v not in blocked] or axes
            sizes = (2 if isinstance(axis, tuple) else self._size(axis) for axis in axes)
            asked, starts = axes, ints(accumulate(sizes, initial=0))

        def by_tables(tables: Inference) -> Weights:
            graph = tables._graph.copy()
            graph.marginals = asked if isinstance(asked, range) else _variables(graph, asked)
            return all_marginals(network, graph, tables.limits, tables._goal)

        weights = self._either(by_tables, lambda diagrams: diagrams.marginals(asked), asked)
        weights = self._possible(weights)
        total, cells = weights.cells[0], weights.cells[1:]
        logs = weights.logs[1:] if weights.needed_logs else None
        if self.exact:
            cells = cells / total
        else:
            normalise(cells, starts)
        variables = cast("Sequence[int]", asked)  # only read where the axes are variables
        return Marginals(variables, starts, cells, logs, total, weights.scales)

    def rows(self, variables: Sequence[int], cases: Ints, axes: Sequence[Axis] = ()) -> Weights:
        """`joint` for each case of a batch, (cases, variables) of states or UNOBSERVED."""
        return weigh_cases(self._keeping(axes), variables, cases, self.limits, self._extended)

    def gradients(self) -> Gradients:
        """d log weight of the evidence / d entry."""
        return self._either(
            lambda tables: tables._backward((), np.empty((1, 0), np.int64), np.ones(1), DERIVATIVE),
            lambda diagrams: diagrams.gradients(),
        )

    def expected_counts(self, variables: Sequence[int], cases: Ints, counts: Floats) -> Gradients:
        """How often a batch uses each entry, if each case is taken `counts` times."""
        return self._backward(variables, cases, counts, SHARE)

    def derivatives(self, factors: Sequence[int]) -> list[Weights] | None:
        """d weight / d entry for own factors, by position. None if that does not fit in memory."""
        if found := by_factor(self._graph, factors, self.limits, self.exact):
            self._possible(found.pop(0))
        return found

    def most_probable(self, variables: Sequence[int], k: int) -> list[Found]:
        from probkb.engine.mpe import heaviest

        return self._either(
            lambda tables: heaviest(tables, variables, k),
            lambda diagrams: diagrams.most_probable(variables, k),
        )

    def samples(self, n: int, random: np.random.Generator) -> Iterator[tuple[Ints, States]]:
        from probkb.engine.sampling import exact_draws

        def by_tables(tables: Inference) -> Iterator[tuple[Ints, States]]:
            draws = exact_draws(tables, n, random)
            return chain(list(islice(draws, 1)), draws)  # a refusal comes with the first block

        return self._either(by_tables, lambda diagrams: diagrams.samples(n, random))

    def importance_sample(
        self, formula: Formula, n: int, random: np.random.Generator
    ) -> WeightSums:
        from probkb.engine.importance import importance_sample

        return importance_sample(self, formula, n, random)

    def compiled(self, axes: Sequence[Axis]) -> Compiled:
        """What gives `marginals` of the axes, as data, with any of their states left to observe."""
        graph = self._graph.copy()
        graph.marginals = _variables(graph, axes)
        return compile_marginals(graph, self.limits)

    def cost(self, axes: Sequence[Axis] = ()) -> tuple[float, float]:
        """The operations and bytes that `joint` would take."""
        plan = program_for(self._keeping(axes), self.limits, self._goal).plan
        return plan.operations, plan.bytes

    def is_possible(self) -> bool:
        if not (self.exact or self._is_logic):
            graph = self._graph
            if not (graph.scopes or graph.wide or graph.base.has_zeros):
                return True  # plain observations, of a network in which every world is possible
        return bool(self.joint(allow_zero=True).cells[0])

    def _either(
        self,
        by_tables: Callable[[Inference], T],
        by_diagram: Callable[[Diagrams], T],
        axes: Sequence[Axis] = (),
    ) -> T:
        """A result from whichever back end suits. Factors of one's own need tables."""
        if self._extended:
            return by_tables(self)
        if self._is_logic or not TUNING.diagram_above:
            return diagram_first(self, self._given, axes, by_tables, by_diagram)
        try:
            return by_tables(self)
        except TooLarge as refusal:
            return diagram_instead(self, self._given, axes, by_diagram, refusal)

    def _size(self, v: int) -> int:
        return self.network.sizes[v] if v < len(self.network) else self._graph.size(v)

    def _keeping(self, axes: Sequence[Axis]) -> FactorGraph:
        graph = self._graph.copy()
        graph.keep = _variables(graph, axes)
        return graph

    def _possible(self, weights: Weights) -> Weights:
        if not (weights.cells[0] or weights.cells.any()):
            raise self.impossible()
        return weights.comparable()

    def _backward(
        self, variables: Sequence[int], cases: Ints, counts: Floats, of: int
    ) -> Gradients:
        sums, logs = backward(self._graph, variables, cases, counts, self.limits, of)
        return Gradients(by_cpd(self.network, self._graph.base, sums), logs)

    def total_scale(self) -> Any:
        """What a weight must be multiplied by to undo all scaling."""
        return prod([each.scale for each in self.evidence], start=self.scale)

    def impossible(self) -> ImpossibleEvidence:
        """The error for evidence of probability 0, with a minimal part of it that clashes."""
        return clash_of(self)

    def after_text(self, conflict: Sequence[Fact]) -> str:
        """` after do(Alarm)`, if an intervention bears on these facts."""
        settings = settings_above(self.network, (fact.sentence for fact in conflict))
        return settings and f" after do({settings})"


def _variables(graph: FactorGraph, axes: Sequence[Axis]) -> tuple[int, ...]:
    return tuple([indicator(graph, axis) if isinstance(axis, tuple) else axis for axis in axes])


def _every_variable(network: Network) -> tuple[Sequence[Axis], Ints]:
    return range(len(network)), ints(accumulate(network.sizes, initial=0))
