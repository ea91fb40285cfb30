"""The engine's interface: from a network, evidence and bound sentences to named results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import accumulate
from math import expm1, log, prod
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np

from probkb.engine._kernels.steps import DERIVATIVE, SHARE
from probkb.engine._kernels.sums import normalise
from probkb.engine.back_ends import diagram_first, diagram_instead, is_mostly_logic
from probkb.engine.conflict import conflict_text, indispensable, minimal_conflict
from probkb.engine.encoding.encode import Axis, axis_variables, require
from probkb.engine.encoding.evidence import Evidence, entered
from probkb.engine.encoding.factor_graph import FactorGraph, ints
from probkb.engine.limits import Limits
from probkb.engine.passes.batch import backward, weigh_cases
from probkb.engine.passes.gradients import by_cpd, by_factor
from probkb.engine.passes.joint import JointTable, joint_of
from probkb.engine.passes.marginals import all_marginals
from probkb.engine.planning.plan import Goal
from probkb.engine.running.program import laid_out, program_for, weigh
from probkb.engine.weights import Gradients, Marginals, Weights
from probkb.errors import ImpossibleEvidence, ModelError, ProbKBError, TooLarge
from probkb.logic import sentences
from probkb.logic.formula import Atom, Formula, Gate, all_of, conjuncts, negate, sizes
from probkb.logic.tree import Sentence
from probkb.logic.words import quote
from probkb.model.cpds.unvalued import NoValue, Unvalued
from probkb.model.facts import Fact
from probkb.model.formulas.binding import Binder
from probkb.model.intervention import settings_above
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Ints
from probkb.model.variables.graph import linked
from probkb.tuning import TAKEN, TUNING

if TYPE_CHECKING:
    from probkb.engine.diagrams.questions import Diagrams
    from probkb.engine.running.varied import VariedCircuit

T = TypeVar("T")

# When a conjunction is sliced, its negation's weight is a difference, and so loses digits. As a
# share of the total, it keeps them all above _WHOLE, and twelve of them above _ENOUGH. Between the
# two, a run of at most _CHEAP operations is spent on mending it.
_WHOLE, _ENOUGH, _CHEAP = 0.25, 1e-3, 1e7


class Inference:
    """A prepared network with its evidence entered. Each kind of result is one method.

    `network` has only discrete variables, and any intervention has been applied to it. `scale` is
    what its densities were divided by. Results are floats, or exact numbers if `exact`. Asking for
    one raises ImpossibleEvidence if the evidence has probability 0.
    """

    is_lowered = False  # Its network was made from formulas, and holds only under its evidence.

    def __init__(
        self, network: Network, evidence: Sequence[Evidence], limits: Limits, exact: bool
    ) -> None:
        self.network, self.evidence, self.limits, self.exact = network, evidence, limits, exact
        self.given: Sentence | None = None
        self.conditions: tuple[Formula, ...] = ()  # from `given` and from `where`
        self.scale: Any = 1
        self._table: Callable[[], JointTable | None] | None = None
        self._bind, self._goal, self._extended = network.derived(Binder).bind, Goal(exact), False
        self._is_logic = network.derived(is_mostly_logic)
        # The factor graph so far, if there is one, and the conditions that it still lacks.
        self._so_far: tuple[FactorGraph | None, Sequence[Formula]]
        self._so_far = None if self._is_logic else self._graph_of_facts(), ()

    @property
    def _graph(self) -> FactorGraph:
        """The factor graph, with the facts and the conditions entered.

        It is completed only when needed, since a diagram or a shortcut may answer without it. For a
        fault tree or a tiny network, making the factors costs as much as the whole answer.
        """
        graph, lacking = self._so_far
        if lacking or not graph:
            graph = graph.copy() if graph else self._graph_of_facts()
            for formula in lacking:
                require(graph, formula)
            self._so_far = graph, ()
        return graph

    def _graph_of_facts(self) -> FactorGraph:
        """A new factor graph, with the facts entered but not the conditions."""
        return entered(self.network, self.evidence)

    # ---- Other evidence

    def assuming(self, given: Sentence) -> Inference:
        """The same inference with one more condition, which error messages can name."""
        other = self.where(self._bind(given))
        other.given = given if self.given is None else sentences.both(self.given, given)
        return other

    def where(self, formula: Formula) -> Self:
        """The same inference within the worlds where the formula holds.

        Unlike a condition from `assuming`, the formula is never named in an error message.
        """
        other = self._copy()
        other.conditions = (*self.conditions, formula)
        # Where there is a graph, the earlier conditions are entered once for all who build on them.
        other._so_far = (self._graph, [formula]) if self._so_far[0] else (None, other.conditions)
        return other

    def at(self, states: Mapping[int, int]) -> Inference:
        """The same inference within the worlds where these variables have these states."""
        atoms = [Atom(v, 1 << state, self.network.sizes[v]) for v, state in states.items()]
        return self.where(all_of(atoms))

    def under(self, evidence: Sequence[Evidence], network: Network | None = None) -> Inference:
        return Inference(network or self.network, evidence, self.limits, self.exact)

    def within(self, limits: Limits) -> Inference:
        other = self._copy()
        other.limits = limits
        return other

    def as_logic(self) -> Inference:
        """A copy that tries a decision diagram before tables, as is done for a fault tree."""
        other = self._copy()
        other._is_logic = True
        return other

    def factors(self, with_gates: bool = False) -> FactorGraph:
        """A copy of the factor graph, to which the caller may add factors.

        If `with_gates`, its wide gates have been turned into factors too.
        """
        return (laid_out(self._graph) if with_gates else self._graph).copy()

    def over(self, graph: FactorGraph) -> Inference:
        """The same questions, asked of a graph with one's own factors."""
        other = self._copy()
        other._so_far, other._table, other._extended = (graph, ()), None, True
        return other

    def _copy(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__.copy()
        other.__dict__.pop("undecided", None)
        return other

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
            self.require_decided(sizes(formula))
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
    def blocked(self) -> dict[int, ProbKBError]:
        """Each variable at or below a table that has no numbers, with the error."""
        found: dict[int, ProbKBError] = {}
        for v, numbers in self.network.derived(_unvalued).items():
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
                    else f"depends on the open decision {quote(decision.name)}"
                )
                raise ModelError(
                    f"{name} {is_one}, so it has no probability yet: "
                    f'first choose an option, as in "{option}"',
                    tip=", by telling it or with do",
                )

    # ---- Results

    def split(self, formula: Formula) -> Weights:
        """Two weights, up to a constant: of the worlds where the formula holds, and of the rest."""
        if self._table and (table := self._table()):
            weights = table.split(formula, self.conditions)
            if weights.cells[0] or weights.cells[1]:
                return weights
        try:
            if type(formula) is Gate:
                negated = formula.accept not in (1, 1 << len(formula.inputs))  # not nor, not and
                parts = conjuncts(negate(formula) if negated else formula)
                if list(map(type, parts)).count(Atom) >= TUNING.sliced_literals:
                    return self._split_by_slicing(formula, negated)
            return self.joint((formula,))
        except NoValue:
            if self._extended:
                raise
            return self._split_if_separated(formula)

    def _split_by_slicing(self, formula: Formula, negated: bool) -> Weights:
        """`split` from two runs, for a conjunction or, if `negated`, for the negation of one.

        The conjunction's literals are sliced out of the tables as evidence is, and its weight is
        compared with the total. One run with its gate left open would keep all their variables.
        """
        TAKEN["conjunction"] += 1
        graph = self.factors()
        is_one = not (self.exact or graph.observed or graph.scopes or graph.wide)
        total = Weights(np.ones(1)) if is_one else self.joint()
        part = self.where(negate(formula) if negated else formula).joint(allow_zero=True)
        order = slice(None, None, -1 if negated else 1)
        if not self.exact:
            rest = -expm1(min(part.logs[0] - total.logs[0], 0))
            if rest < _ENOUGH:
                return self.joint((formula,))
            if rest < _WHOLE:
                with suppress(TooLarge):
                    return self.within(self.limits.at_most(_CHEAP)).joint((formula,))
            if part.needed_logs or total.needed_logs:
                logs = np.array([part.logs[0], total.logs[0] + log(rest)])
                return Weights.from_logs(logs[order])
        return Weights(np.array([part.cells[0], total.cells[0] - part.cells[0]])[order])

    def _split_if_separated(self, formula: Formula) -> Weights:
        """`split`, if observations cut the formula off from every param that has no value.

        This is d-separation: the answer is the same whatever those params' tables hold, so any
        with the same zeros may stand in for them. Impossible evidence is reported before a param.
        """
        network = self.network
        other = self.under(self.evidence, network.derived(_with_stand_ins))
        other.given = self.given
        for condition in self.conditions:
            other = other.where(condition)
        if not other.is_possible():
            raise other.impossible()
        parts = conjuncts(all_of(self.conditions))
        for each in self.evidence:
            told = other.bind(each.fact.cases()[0])
            parts += conjuncts(told) if each.weights is None else [told]
        asked, *scopes = [set(sizes(each)) for each in (formula, *parts)]
        above = network.ancestors(asked.union(*scopes))
        families = {v: {v, *network.cycles.get(v, ()), *network.causes(v)} for v in above}
        reached = set(linked(asked, [*scopes, *families.values()], other.observed)[0])
        for v, numbers in network.derived(_unvalued).items():
            if not reached.isdisjoint(families.get(v, ())):
                raise numbers.error() from None
        return other.split(formula)

    def joint(self, axes: Sequence[Axis] = (), allow_zero: bool = False) -> Weights:
        """The joint table of the axes and the evidence, flat, with the last axis fastest.

        Without any axes, its one cell is the weight of the evidence.
        """
        weights = self.by_either(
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
        """Each axis's posterior distribution.

        By default the axes are the variables that depend on no open decision, and on no param that
        lacks a value.
        """
        network = self.network
        blocked = self.blocked
        if axes is None and not (blocked or (network.decisions and self.undecided)):
            asked, starts = network.derived(_every_variable)
        else:
            if axes is None:
                axes = [v for v in range(len(network)) if v not in self.undecided]
                axes = [v for v in axes if v not in blocked] or axes
            asked, starts = axes, ints(accumulate(map(self._size, axes), initial=0))

        def by_tables(tables: Inference) -> Weights:
            graph = tables._graph.copy()
            graph.marginals = asked if isinstance(asked, range) else axis_variables(graph, asked)
            return all_marginals(network, graph, tables.limits, tables._goal)

        weights = self.by_either(by_tables, lambda diagrams: diagrams.marginals(asked), asked)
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
        """`joint` for each case of a batch.

        `cases` has the shape (cases, variables). Each entry is a state, or UNOBSERVED.
        """
        return weigh_cases(self._keeping(axes), variables, cases, self.limits, self._extended)

    def varied(self, axes: Sequence[Axis] = ()) -> VariedCircuit:
        """`joint` as a function of the entries that have params. It needs an `exact` inference."""
        from probkb.engine.running.varied import by_tables

        floats = self._copy()
        floats.exact = False
        return floats.by_either(
            lambda tables: by_tables(tables._keeping(axes), tables.limits),
            lambda diagrams: diagrams.varied(axes),
            axes,
        )

    def gradients(self) -> Gradients:
        """The derivative of the log weight of the evidence by each entry of each CPD."""
        return self.by_either(
            lambda tables: tables._backward((), np.empty((1, 0), np.int64), np.ones(1), DERIVATIVE),
            lambda diagrams: diagrams.gradients(),
        )

    def expected_counts(self, variables: Sequence[int], cases: Ints, counts: Floats) -> Gradients:
        """How often a batch uses each entry, if each case is taken `counts` times."""
        return self._backward(variables, cases, counts, SHARE)

    def derivatives(self, factors: Sequence[int]) -> list[Weights] | None:
        """The derivatives of the total weight by the entries of some of the caller's factors.

        `factors` are positions in the graph's own list. The result is None if memory is too short.
        """
        if found := by_factor(self._graph, factors, self.limits, self.exact):
            self._possible(found.pop(0))
        return found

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

    def by_either(
        self,
        by_tables: Callable[[Inference], T],
        by_diagram: Callable[[Diagrams], T],
        axes: Sequence[Axis] = (),
    ) -> T:
        """A result from the back end that suits: tables, or a decision diagram.

        `axes` are what the result is about. Only tables can hold factors of the caller's own.
        """
        if self._extended:
            return by_tables(self)
        if self._is_logic or not TUNING.diagram_above:

            def within(limits: Limits) -> T:
                # A copy would lose the graph and the shortcuts that this one has ready.
                return by_tables(self if limits is self.limits else self.within(limits))

            return diagram_first(self, axes, within, by_diagram)
        try:
            return by_tables(self)
        except TooLarge as refusal:
            return diagram_instead(self, axes, by_diagram, refusal)

    def _size(self, axis: Axis) -> int:
        if isinstance(axis, tuple):
            return 2
        return self.network.sizes[axis] if axis < len(self.network) else self._graph.size(axis)

    def _keeping(self, axes: Sequence[Axis]) -> FactorGraph:
        graph = self._graph.copy()
        graph.keep = axis_variables(graph, axes)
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

    def allows(self, evidence: Sequence[Evidence]) -> bool:
        """Whether this evidence is possible, in the place of its own."""
        return self.under(evidence).is_possible()

    def indispensable(self, evidence: Sequence[Evidence]) -> set[int]:
        """The positions of some of the evidence that is in every conflict."""
        return indispensable(self.network, evidence, self.limits, self.exact)

    def require_whole(self, what: str) -> None:
        """Refuse to say what needs every possible world, if the rarest have been left out."""

    def impossible(self) -> ImpossibleEvidence:
        """The error for evidence of probability 0, with a minimal part of it that clashes."""
        evidence = self.all_evidence()
        clash = minimal_conflict(
            evidence, lambda some: not self.allows(some), lambda: self.indispensable(evidence)
        )
        conflict = [each.fact for each in clash]
        after = self.after_text(conflict)
        return ImpossibleEvidence(
            f"the evidence is impossible{after}: {conflict_text(conflict)}. "
            f"Drop {'it' if len(conflict) == 1 else 'one of them'}, or "
            + ("change do: facts and conditions hold after it" if after else "correct the model"),
            conflict=conflict,
        )

    def after_text(self, conflict: Sequence[Fact]) -> str:
        """` after do(Alarm)`, if an intervention bears on these facts."""
        settings = settings_above(self.network, (fact.sentence for fact in conflict))
        return settings and f" after do({settings})"


def _every_variable(network: Network) -> tuple[Sequence[Axis], Ints]:
    return range(len(network)), ints(accumulate(network.sizes, initial=0))


def _unvalued(network: Network) -> dict[int, Unvalued]:
    """The tables that wait for the value of a param, by their variables."""
    tables = {v: cpd.numbers for v, cpd in enumerate(network.cpds) if cpd.has_numbers}
    return {v: numbers for v, numbers in tables.items() if isinstance(numbers, Unvalued)}


def _with_stand_ins(network: Network) -> Network:
    tables = network.derived(_unvalued).items()
    return network.replacing({v: network.cpds[v].with_numbers(x.stand_in()) for v, x in tables})
