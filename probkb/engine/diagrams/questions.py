"""The results of `Inference`, from decision diagrams."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from contextlib import suppress
from itertools import islice, product
from math import prod
from typing import Any, TypeVar

import numpy as np
from flint import fmpq

from probkb.engine.diagrams.build import Compilation
from probkb.engine.diagrams.circuit import DiagramCircuit, NodeValues, Pair
from probkb.engine.diagrams.logic import CHOICE, TRUE, ChoiceWeight, Logic
from probkb.engine.diagrams.varied import varied
from probkb.engine.encoding.encode import Axis
from probkb.engine.encoding.evidence import Asked
from probkb.engine.passes.backtracking import Found, States
from probkb.engine.passes.forward import blocks, draw_the_rest
from probkb.engine.running.varied import VariedCircuit
from probkb.engine.semirings import EXACT, FLOATS, LOGS, Semiring, exact_or_logs
from probkb.engine.weights import Gradients, Weights
from probkb.errors import TooLarge
from probkb.logic.formula import all_of, conjuncts, sizes
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.model.numeric.numbers import SMALLEST, Bools, Floats, Ints, Objects, identity
from probkb.tuning import TAKEN

T = TypeVar("T")
_KEPT_LOGICS, _KEPT_DIAGRAMS, _KEPT_NODES, _KEPT_GATES = 4, 16, 1 << 22, 1 << 20
_NODES_A_GATE = 32  # making a gate takes about as long as making this many nodes
_BYTES, _EXACT_BYTES, _EXACT_OPERATIONS = 100, 400, 2000  # to evaluate a node


class _Kept:
    """A network's gates, and its latest diagrams."""

    def __init__(self, logic: Logic) -> None:
        self.logic, self.lock = logic, threading.RLock()
        self.diagrams: dict[Hashable, Compilation] = {}


def _kept(network: Network) -> dict[Hashable, _Kept]:
    return {}


def _tables(network: Network) -> list[int]:
    """The variables that are neither definitions nor Boolean roots."""
    return [
        v
        for v, cpd in enumerate(network.cpds)
        if not cpd.definition and (network.parents[v] or network.sizes[v] != 2)
    ]


def _members_read(network: Network, mentioned: Sequence[int]) -> frozenset[int]:
    """The members of cycles that a question reads, itself or through variables outside those."""
    cycles, read = network.cycles, set(mentioned)
    for v in network.ancestors(mentioned) if cycles else ():
        read.update(u for u in network.parents[v] if cycles.get(u) is not cycles.get(v))
    return frozenset(cycles.keys() & read)


class Diagrams:
    """One question, to be answered from decision diagrams.

    It raises TooLarge if one diagram would have more than `budget` nodes, or all of them together
    more than `work`.
    """

    def __init__(self, asked: Asked, budget: int, work: float) -> None:
        self.asked, self.network = asked, asked.network
        self.budget, self.work = budget, work

    def joint(self, axes: Sequence[Axis]) -> Weights:
        self._begin(axes)
        circuit = self._compiled(cells := self._cells(axes))
        return self._weights(lambda semiring: self._values(circuit, cells, semiring), False)

    def varied(self, axes: Sequence[Axis]) -> VariedCircuit:
        self._begin(axes, all_gates=True)
        cells = self._cells(axes)
        return varied(self._compiled(cells), self.logic, cells, self.asked.limits)

    def _cells(self, axes: Sequence[Axis]) -> list[int]:
        """A literal for each cell of the joint table."""
        with self.kept.lock:
            cases = list(map(self._cases, axes))
            self._afford(prod(map(len, cases)))
            return [self.logic.all([self.root, *case]) for case in product(*cases)]

    def marginals(self, axes: Sequence[Axis]) -> Weights:
        """The total, then each state of each axis.

        Those of choices come from one backward pass. Any other needs a diagram with the evidence.
        """
        self._begin(axes)
        with self.kept.lock:
            literals = [x for axis in axes for x in self._cases(axis)]
            gates = [x for x in dict.fromkeys(literals) if self.logic.kinds[x >> 1] != CHOICE]
            cells = [self.logic.all([self.root, x]) for x in gates]
        circuit = self._compiled([self.root])
        if len(cells) * circuit.size > self.work:
            raise self._refusal()
        step = max(2, self.budget // 16 // (circuit.size + 1))

        def run(semiring: Semiring) -> Objects:
            evaluation, scale, _ = self._evaluated(circuit, semiring)
            sides, times = self._sides(evaluation), semiring.times
            found = {
                2 * node + side: times(times(slope, evaluation.weights[node][side]), scale)
                for node, slopes in sides.items()
                for side, slope in enumerate(slopes)
            }
            for start in range(0, len(cells), step):
                some = cells[start : start + step]
                found.update(zip(gates[start:], self._values(self._compiled(some), some, semiring)))
            total = times(evaluation.value(self.root), scale)
            return np.array([total, *(found[x] for x in literals)], evaluation.values.dtype)

        return self._weights(run, True)

    def gradients(self) -> Gradients:
        self._begin((), slopes=True)
        circuit, network, entries = self._compiled([self.root]), self.network, self.logic.entries

        def run(semiring: Semiring) -> Gradients:
            evaluation, scale, shares = self._evaluated(circuit, semiring)
            times, over = semiring.times, semiring.over
            value, found = evaluation.value(self.root), dict[int, Floats]()
            total = times(value, scale)
            for node, slopes in self._sides(evaluation).items() if total > semiring.zero else ():
                numbers, at, v = entries[node]
                if v is not None:
                    if v not in found:
                        found[v] = np.zeros(numbers.floats.size).reshape(-1, network.sizes[v])
                    for side, share in enumerate(shares.get(node, [semiring.one])):
                        slope = over(times(slopes[side], share), value)
                        found[v].flat[at + side] = np.exp(slope) if semiring is LOGS else slope
            return Gradients(found, np.array([total if semiring is LOGS else np.log(total)]))

        return _guarded(run)[0]

    def most_probable(self, variables: Sequence[int], k: int) -> list[Found]:
        self._begin(variables, tabulated=True)
        logic, wanted = self.logic, set(variables)
        states: dict[int, list[int]] = {}
        maximised: set[int] = set()
        fixed: set[int] = set()  # the variables that the maximised choices settle
        ties = []
        with self.kept.lock:
            for v in self.needed:
                is_gate = v not in logic.choices
                own = self.network.cycles.get(v, ())
                is_settled = logic.noisy.isdisjoint(own) if own else is_gate
                if is_settled and fixed.issuperset(self.network.causes(v)):
                    fixed.add(v)
                    maximised.update(logic.choices.get(v, ()))  # Only one guess is right.
                elif v in wanted and not is_gate and v not in logic.noisy:
                    fixed.add(v)
                    maximised.update(logic.choices[v])
                elif v in wanted:  # it depends on what is summed out, so a copy is maximised
                    digits, states[v] = logic.spelled(self.network.sizes[v], ("copy", v))
                    ties.append(logic.any(map(logic.all, zip(states[v], logic.states[v]))))
                    maximised.update(digits)
                    self.choices += digits
            root = logic.all([self.root, *ties])
        states = {v: states.get(v, logic.states[v]) for v in variables}
        semiring = exact_or_logs(self.asked.exact)
        circuit = self._compiled([root], maximised)
        evaluation, scale, _ = self._evaluated(circuit, semiring, maximised)
        nodes = maximised | (circuit.maximised & set(circuit.variables))
        best = list(islice(evaluation.ranked(root, nodes), k if scale > semiring.zero else 0))
        if not best:
            return []
        chosen = {node: np.concatenate([each[node] for _, each in best]) for node in maximised}
        columns = logic.decoded(chosen, states, len(best))
        return [
            (semiring.times(weight, scale), {v: int(column[i]) for v, column in columns.items()})
            for i, (weight, _) in enumerate(best)
        ]

    def samples(self, n: int, random: np.random.Generator) -> Iterator[tuple[Ints, States]]:
        """The evidence's ancestors from the diagram, and the rest by forward sampling."""
        self._begin(())
        network, logic, circuit = self.network, self.logic, self._compiled([self.root])
        evaluation, scale, _ = self._evaluated(circuit, LOGS)
        if evaluation.value(self.root) + scale == -np.inf:
            raise self.asked.impossible()
        nodes = {*self.choices, *filter(None, circuit.blocks)}

        def choose(true: Floats, false: Floats) -> Bools:
            chosen: Bools = random.random(len(true)) < np.exp(true - np.logaddexp(true, false))
            return chosen

        def draws(block: range) -> tuple[Ints, States]:
            with np.errstate(under="ignore"):
                walked = evaluation.walk(self.root, len(block), nodes, choose)
            chosen = {node: walked[node] for node in self.choices}
            states = logic.decoded(chosen, {v: logic.states[v] for v in self.needed}, len(block))
            draw_the_rest(network, states, len(block), random)
            return np.arange(block.start, block.stop), states

        return map(draws, blocks(range(n), len(network) + len(nodes)))

    def _begin(
        self,
        axes: Sequence[Axis],
        slopes: bool = False,
        tabulated: bool = False,
        all_gates: bool = False,
    ) -> None:
        """Make `root`, which holds the evidence and the tables.

        Evidence on one choice goes to `likelihoods`, so that one diagram serves whatever is seen,
        unless it is to be `all_gates`.
        """
        network, evidence = self.network, self.asked.evidence
        told = [bind(each.fact.sentence, network) for each in evidence if each.weights is None]
        hard = conjuncts(all_of([*told, *self.asked.conditions]))
        soft = [(each.weights, each.cases(network)) for each in evidence if each.weights]
        mentioned: list[int] = []
        for axis in (*axes, *hard, *(case for _, cases in soft for case in cases)):
            mentioned += sizes(axis) if isinstance(axis, tuple) else [axis]
        tables = network.derived(_tables)
        if tables:
            cpds, needed = network.cpds, network.ancestors(mentioned)
            rows = {v: cpds[v].row_count(network, v) for v in needed.intersection(tables)}
            self._afford(sum(count * network.sizes[v] for v, count in rows.items()))
        kept = network.derived(_kept)
        key = slopes and bool(tables), tabulated and bool(tables), _members_read(network, mentioned)
        if (found := kept.get(key)) is None or len(found.logic.kinds) > _KEPT_GATES:
            if len(kept) >= _KEPT_LOGICS:
                kept.clear()
            found = kept[key] = _Kept(Logic(network, *key))
        self.kept, self.logic = found, found.logic
        logic = self.logic
        self.likelihoods: list[tuple[int, ChoiceWeight]] = []
        with self.kept.lock:
            self.needed = logic.add(mentioned)
            self.choices = [node for v in self.needed for node in logic.choices.get(v, ())]
            parts = []
            for x in map(logic.literal, hard):
                if logic.kinds[x >> 1] == CHOICE and not all_gates:
                    self.likelihoods.append((x, ChoiceWeight(identity(2), 0)))
                else:
                    parts.append(x)
            for i, (numbers, formulas) in enumerate(soft):
                cases = list(map(logic.literal, formulas))
                if len(cases) == 1 and logic.kinds[cases[0] >> 1] == CHOICE and not all_gates:
                    self.likelihoods.append((cases[0], ChoiceWeight(numbers, 0)))
                elif cases:
                    for at, case in enumerate([*cases, logic.any(cases) ^ 1]):
                        parts.append(logic.weight(case, ChoiceWeight(numbers, at), i))
            self.root = logic.all([*parts, *(logic.tables.get(v, TRUE) for v in self.needed)])

    def _cases(self, axis: Axis) -> list[int]:
        if isinstance(axis, tuple):
            return [holds := self.logic.literal(axis), holds ^ 1]
        return self.logic.states[axis]

    def _afford(self, gates: int) -> None:
        if gates * _NODES_A_GATE > self.budget:
            raise self._refusal()

    def _refusal(self) -> TooLarge:
        return TooLarge(f"a decision diagram takes more than {self.budget:,} nodes")

    def _compiled(
        self, literals: Sequence[int], maximised: Set[int] = frozenset()
    ) -> DiagramCircuit:
        roots = tuple(dict.fromkeys([x >> 1 for x in literals if x >> 1])) or (TRUE,)
        diagrams = self.kept.diagrams
        with self.kept.lock:
            key = roots, frozenset(maximised)
            found = diagrams.pop(key, None)
            diagrams[key] = found = found or Compilation(self.logic, roots, maximised)
            circuit, nodes = found.within(self.budget), 0
            for age, (older, each) in enumerate(reversed(list(diagrams.items()))):
                nodes += each.circuit.size if each.circuit else 0
                if age and (age >= _KEPT_DIAGRAMS or nodes > _KEPT_NODES):
                    del diagrams[older]
        limits, exact = self.asked.limits, self.asked.exact
        operations, memory = (_EXACT_OPERATIONS, _EXACT_BYTES) if exact else (6, _BYTES)
        if not (circuit and limits.allow(circuit.size * operations, circuit.size * memory)):
            raise self._refusal()
        TAKEN["diagram"] += 1
        return circuit

    def _evaluated(
        self, circuit: DiagramCircuit, semiring: Semiring, maximised: Set[int] = frozenset()
    ) -> tuple[NodeValues, Any, dict[int, Objects]]:
        """Evaluate the circuit, with each choice's two weights scaled to add up to 1.

        The result has the values, the scale that they must be multiplied by, and what each choice's
        entries were multiplied by to give its weights.
        """
        times, over, zero = semiring.times, semiring.over, semiring.zero
        entries, choices, flat = self.logic.entries, self.choices, dict[object, list[Any]]()

        def numbers(entry: ChoiceWeight, length: int) -> list[Any]:
            if (source := entry.numbers) not in flat:
                flat[source] = semiring.entries(source, self.network.params).ravel().tolist()
                if semiring is FLOATS and SMALLEST in flat[source]:
                    raise FloatingPointError
            return flat[source][entry.at : entry.at + length]

        one = fmpq(1) if semiring is EXACT else semiring.one
        shares: Objects = np.full((len(choices), 2), one, semiring.dtype)
        rows = dict(zip(choices, shares))
        for x, entry in self.likelihoods:
            rows[x >> 1][:] = times(rows[x >> 1], numbers(entry, 2)[:: -1 if x & 1 else 1])
        written = np.array([numbers(entries[node], 2) for node in choices], shares.dtype)
        pairs = times(written.reshape(-1, 2), shares)
        sums = semiring.plus(*pairs.T)
        if most := [i for i, node in enumerate(choices) if node in maximised]:
            sums[most] = np.maximum(*pairs[most].T)
        scale = times.reduce(sums, initial=one)
        sums[~sums.astype(bool) if semiring is EXACT else sums == zero] = one
        over(shares, sums[:, None], out=shares)
        weights: dict[int, Pair] = dict(zip(choices, over(pairs, sums[:, None]).tolist()))
        for node in circuit.blocks[None]:
            if node not in weights and node not in circuit.blocks:
                weights[node] = numbers(entries[node], 1)[0], zero
        return NodeValues(circuit, weights, semiring), scale, rows

    def _values(
        self, circuit: DiagramCircuit, literals: Sequence[int], semiring: Semiring
    ) -> Objects:
        evaluation, scale, _ = self._evaluated(circuit, semiring)
        values: Objects = semiring.times(
            evaluation.values[list(map(circuit.edge, literals))], scale
        )
        return values

    def _sides(self, evaluation: NodeValues) -> dict[int, Sequence[Any]]:
        """The derivatives of the value by both weights of each choice, and by each other weight."""
        plus, value = evaluation.semiring.plus, evaluation.value(self.root)
        sides: dict[int, Sequence[Any]] = dict.fromkeys(self.choices, (value, value))
        for node, (high, low, skipped) in evaluation.derivatives(self.root).items():
            if node in sides:
                sides[node] = plus(high, skipped), plus(low, skipped)
            elif node not in evaluation.circuit.blocks:
                sides[node] = (high,)
        return sides

    def _weights(self, run: Callable[[Semiring], Objects], total_first: bool) -> Weights:
        if self.asked.exact:
            return Weights(run(EXACT))
        cells, semiring = _guarded(run)
        return Weights.from_logs(cells, total_first) if semiring is LOGS else Weights(cells)


def _guarded(run: Callable[[Semiring], T]) -> tuple[T, Semiring]:
    """The result of a run in floats or, if any number leaves their range, in logarithms."""
    with suppress(FloatingPointError), np.errstate(under="raise", over="raise", divide="ignore"):
        return run(FLOATS), FLOATS
    with np.errstate(under="ignore", over="ignore"):
        return run(LOGS), LOGS
