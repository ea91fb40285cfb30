"""Running a factor graph: planning it once, choosing how to run it, and guarding underflow."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import product as combinations
from typing import TYPE_CHECKING

import numpy as np

from probkb.engine._kernels import jit
from probkb.engine._kernels.sums import load
from probkb.engine._kernels.wide import LANES, logs_of, widen
from probkb.engine.encoding.counters import lay_out_wide_gates
from probkb.engine.encoding.encode import mask
from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.engine.limits import Limits
from probkb.engine.planning.plan import MANY_STATES, WIDE_ROOM, Goal, Plan
from probkb.engine.planning.simplify import Simplified, simplified
from probkb.engine.running import cores
from probkb.engine.running.contract import contract, contract_wide, has_tiny
from probkb.engine.semirings import EXACT, FLOATS, LOGS, Array, Semiring
from probkb.engine.weights import Weights
from probkb.errors import TooLarge
from probkb.model import budget
from probkb.model.numeric.numbers import SMALLEST, Bools, Floats, Ints
from probkb.tuning import TAKEN, TUNING

if TYPE_CHECKING:
    from probkb.engine.running.circuit import Circuit

# No factor exceeds 1, so whatever underflowed is negligible beside a sum above this.
SAFE = 1e-250
_CACHED_PROGRAMS, _CACHED_BYTES = 256, 256 << 20
_WORTH_KEEPING = 1e5
_PLAIN = Goal()
_NOTHING = np.zeros(0)
_eviction = threading.Lock()


class Program:
    """A plan, and the numbers to run it on. Only the states of the observed variables can vary."""

    simple: Simplified | None = None  # what it was planned from, if not the whole graph

    def __init__(self, graph: FactorGraph, goal: Goal, limits: Limits) -> None:
        self.plan = plan = Plan(graph, goal, limits)
        self.goal, self.limits, self.observed = goal, limits, sorted(graph.observed)
        self.total_first = bool(graph.marginals or goal.backward)
        self.bytes = 8 * plan.inputs + 300 * len(plan.cells)
        # About how long a run takes uncompiled: to start its steps, and for each case.
        self.seconds = plan.slices * len(plan.steps) * 2e-5, plan.slices * plan.work * 5e-9
        self._entries: dict[str, tuple[Array, Array]] = {}
        self._circuit: Circuit | None = None
        self._runs = 0

    def case(self, observed: Mapping[int, int]) -> Ints:
        """The `states` of a single case."""
        return np.array([[observed[v] for v in self.observed]], np.int64)

    def run(self, states: Ints, one_slice: bool = False) -> Weights:
        """The result for each row of `states`, which has a column for each of `observed`."""
        plan = self.plan
        outputs = self._summed if plan.sliced and not one_slice else self._outputs
        if self.goal.exact:
            return Weights(outputs(states, EXACT)[0])
        if TUNING.compiled is None:
            jit.spend(self.seconds[0] + self.seconds[1] * len(states))
        cells, doubtful = outputs(states, FLOATS)
        weights = Weights(cells)
        if doubtful is not False and np.any(doubtful):  # The first test spares one case numpy.
            rows = np.flatnonzero(doubtful & (cells.min(axis=1) < SAFE))
            if len(rows):  # rare, or impossible? Only a wider range tells them apart
                logs = outputs(states[rows], LOGS)[0]
                weights.correct(rows, Weights.from_logs(logs, self.total_first))
        return weights

    def values(self, states: Ints, semiring: Semiring) -> tuple[Array, bool]:
        """The plan's whole array after a run, a column a case; and whether it neared underflow."""
        plan, (theirs, own) = self.plan, self.entries(semiring)
        values = np.empty((plan.memory, len(states)), theirs.dtype)
        if semiring is FLOATS and len(states) == 1 and TUNING.compiled:
            places = plan.places[: len(plan.tensors.offsets)]
            tiny = load.compiled(
                values[:, 0], plan.sources, places, plan.tensors.shifts, states[0], theirs, own
            )
            return values, contract(plan, values, FLOATS) or tiny
        inputs = self._gather(self.sources(states), semiring, values[: plan.inputs])
        tiny = semiring is FLOATS and has_tiny(inputs)
        with np.errstate(under="ignore"):
            return values, contract(plan, values, semiring) or tiny

    def logs(self, states: Ints, limits: Limits) -> Floats:
        """`values` in logarithms. Wide exponents get there far sooner, but take more room."""
        if self._widens(limits):
            return logs_of(self._wide_values(states))[:, None]
        return self.values(states, LOGS)[0]

    def _wide_values(self, states: Ints) -> Floats:
        TAKEN["wide"] += 1
        plan, sources = self.plan, self.sources(states)[:, 0]
        jit.spend(2e-6 * plan.work)
        wide, logs = np.zeros((2, plan.memory)), None
        floats = self._gather(sources, FLOATS, wide[0, : plan.inputs])
        if (floats == SMALLEST).any():
            logs = self._gather(sources, LOGS, np.empty(plan.inputs))
        widen(wide[:, : plan.inputs], logs)
        contract_wide(plan, wide)
        return wide

    def _widens(self, limits: Limits) -> bool:
        return TUNING.rescale and WIDE_ROOM * self.plan.bytes <= limits.memory

    def entries(self, semiring: Semiring) -> tuple[Array, Array]:
        """The entries of the network's factors, and those of the graph's own, each end to end."""
        if semiring.form not in self._entries:
            graph, needed = self.plan.graph, self.plan.tensors.factors
            base = graph.base
            theirs = base.exact(needed) if semiring is EXACT else getattr(base, semiring.form)
            parts = [semiring.entries(numbers, base.params) for numbers in graph.numbers]
            own = np.concatenate(parts, axis=None) if parts else _NOTHING
            self._entries[semiring.form] = theirs, own
        return self._entries[semiring.form]

    def _gather(self, sources: Ints, semiring: Semiring, inputs: Array) -> Array:
        theirs, own = self.entries(semiring)
        split = np.count_nonzero(self.plan.sources < len(theirs))
        inputs[:split], inputs[split:] = theirs[sources[:split]], own[sources[split:] - len(theirs)]
        return inputs

    def sources(self, states: Ints) -> Ints:
        """For each input cell and each case, its position among the factors' entries."""
        plan = self.plan
        tensors, slots, strides = plan.tensors.shifts.reshape(-1, 3).T
        shifts = np.zeros((len(plan.tensors.offsets), len(states)), np.int64)
        np.add.at(shifts, tensors, states.T[slots] * strides[:, None])
        sources: Ints = plan.sources[:, None] + shifts.repeat(plan.cells[: len(shifts)], axis=0)
        return sources

    def slices(self, states: Ints) -> Iterator[Ints]:
        """The states again for each slice, with the sliced variables among the observed."""
        plan = self.plan
        order = np.argsort(self.observed + plan.sliced)
        for chosen in combinations(*(range(plan.graph.size(v)) for v in plan.sliced)):
            more = np.tile(np.array(chosen, np.int64), (len(states), 1))
            yield np.ascontiguousarray(np.hstack([states, more])[:, order])

    def _summed(self, states: Ints, semiring: Semiring) -> tuple[Array, Bools | bool]:
        """`_outputs`, added up over the slices."""
        TAKEN["sliced"] += 1
        each = (self._outputs(sliced, semiring) for sliced in self.slices(states))
        total, doubtful = next(each)
        for cells, tiny in each:
            total, doubtful = semiring.plus(total, cells), doubtful | tiny
        return total, doubtful

    def _outputs(self, states: Ints, semiring: Semiring) -> tuple[Array, Bools | bool]:
        """The outputs, with a row for each case, and which cases may have underflowed."""
        plan, rows = self.plan, len(states)
        compiled = semiring is FLOATS and TUNING.compiled
        if compiled and self._runs < TUNING.runs_before_circuit:
            self._runs += rows
            if self._runs >= TUNING.runs_before_circuit:
                from probkb.engine.running.circuit import compiled_circuit  # Few programs get here.

                self._circuit = compiled_circuit(plan, *self.entries(FLOATS), self.limits)
                self.bytes += self._circuit.bytes if self._circuit else 0
        if compiled and self._circuit and self._circuit.is_faster(rows):
            TAKEN["circuit"] += 1
            if listener := budget.listener.get():
                listener(plan.work, plan.work * plan.slices)
            return self._circuit.run(states, self.limits)
        TAKEN["compiled" if compiled else semiring.form] += 1
        if semiring is LOGS and self._widens(self.limits):
            return self._wide_outputs(states), False
        if rows == 1:
            values, tiny = self.values(states, semiring)
            return values.take(plan.outputs).reshape(1, -1), tiny
        room = int(min(self.limits.memory, 1 << 30) // plan.bytes)
        block = 1 if compiled else max(1, min(room // cores.CORES, (1 << 22) // plan.memory))
        cells: Array = np.empty((rows, len(plan.outputs)), semiring.dtype)
        doubtful = np.zeros(rows, bool)

        def run_block(some: slice) -> None:
            values, doubtful[some] = self.values(states[some], semiring)
            cells[some] = values[plan.outputs].T

        cores.in_blocks(run_block, rows, block, room)
        return cells, doubtful

    def _wide_outputs(self, states: Ints) -> Floats:
        """The outputs' logarithms, a row a case."""
        circuit = self._circuit if TUNING.compiled and len(states) >= LANES // 8 else None
        if circuit and (logs := circuit.logs(states, self.limits)) is not None:
            TAKEN["wide circuit"] += 1
            return logs
        outputs = self.plan.outputs
        return np.array([logs_of(self._wide_values(row[None]).take(outputs, 1)) for row in states])


def laid_out(graph: FactorGraph) -> FactorGraph:
    """The graph with every gate turned into factors."""
    if graph.wide:
        graph = graph.copy()
        lay_out_wide_gates(graph)
    return graph


def program_for(
    graph: FactorGraph, limits: Limits, goal: Goal = _PLAIN, simplify: bool = True
) -> Program:
    """The program for a factor graph, from the network's cache if its shape has been met before.

    Unless the goal is `many` cases or slopes, it may serve only the states now observed.
    """
    graph = laid_out(graph)
    simplify = simplify and not (goal.many or goal.backward)
    if goal.once:
        return _planned(graph, goal, limits, simplify)
    key = graph.shape(), goal, limits.memory, limits.operations
    programs, met = graph.base.programs, graph.base.met
    program: Program | None = programs.get(key)
    if program and program.simple and not (simplify and program.simple.observed == graph.observed):
        # The states vary, so one plan for them all, and then its circuit, is best if it is cheap.
        replan, program = program.simple.essential or goal != _PLAIN, None
        if not replan:
            with suppress(TooLarge):
                _keep(programs, key, program := Program(graph, goal, limits))
    if program is None:
        program = _planned(graph, goal, limits, simplify)
        # Most questions come once, and keeping their plans would only burden the collector.
        dear = program.simple or program.plan.operations > _WORTH_KEEPING
        if dear or goal.many or (mark := hash(key)) in met:
            _keep(programs, key, program)
        else:
            if len(met) > 16 * _CACHED_PROGRAMS:
                met.clear()
            met.add(mark)
    return program


def _planned(graph: FactorGraph, goal: Goal, limits: Limits, simplify: bool) -> Program:
    if not (simplify and (simple := simplified(graph, goal, limits))):
        return Program(graph, goal, limits)
    TAKEN["simplified"] += 1
    program = Program(simple.graph, goal, limits)
    program.simple = simple
    program.bytes += 16 * program.plan.inputs + 100 * graph.variables
    return program


def _keep(programs: dict[Hashable, Program], key: Hashable, program: Program) -> None:
    with _eviction:
        programs[key] = program
        kept, room = 0, min(_CACHED_BYTES, program.limits.memory / 4)
        for age, older in enumerate(reversed(list(programs))):
            kept += programs[older].bytes
            if age and (kept > room or age >= _CACHED_PROGRAMS):
                del programs[older]


def weigh(graph: FactorGraph, limits: Limits, goal: Goal = _PLAIN) -> Weights:
    """The graph's result: the joint table of `keep`, or the total and the `marginals`."""
    if graph.base.most_states > MANY_STATES:
        graph = graph.copy()
        graph.keep = tuple([_stand_in(graph, v) for v in graph.keep])
        graph.marginals = tuple([_stand_in(graph, v) for v in graph.marginals])
    program = program_for(graph, limits, goal)
    weights = program.run(program.case(graph.observed))
    return (program.simple.restored(weights) if program.simple else weights)[0]


def _stand_in(graph: FactorGraph, v: int) -> int:
    """For an observed variable of many states, a new one that can only be in the same state."""
    if v not in graph.observed or (size := graph.size(v)) <= MANY_STATES:
        return v
    graph.multiply((copy := graph.variable(size),), mask(1 << graph.observed[v], size))
    return copy
