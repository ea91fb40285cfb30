"""A network becomes factors. A wide definition, `otherwise` or noisy-or costs what was written."""

from __future__ import annotations

from functools import cache

from probkb.engine.encoding.counters import lay_out_wide_gates
from probkb.engine.encoding.elimination import FALSE, TRUE, solution_for_tables, too_wide
from probkb.engine.encoding.encode import HOLDS, indicator, literal, mask, table_of
from probkb.engine.encoding.factor_graph import FactorGraph, Factors
from probkb.errors import TooLarge
from probkb.logic.formula import Atom, Formula, all_of, any_of, sizes
from probkb.model.collector import uncollected
from probkb.model.cpds.unvalued import Unsolved
from probkb.model.cycles import Cycle, cycles_of
from probkb.model.formulas.conditions import MAX_CELLS
from probkb.model.network import Network
from probkb.model.numeric.numbers import Numbers, identity


class _Writer(FactorGraph):
    def __init__(self, network: Network) -> None:
        super().__init__(Factors())
        self.sizes = list(network.sizes)
        self.implied: dict[tuple[int, int], dict[int, int]] = {}

    def literal(self, formula: Formula) -> Atom:
        return literal(self, formula)

    def imply(self, v: int, state: int, helpers: dict[int, int]) -> None:
        self.implied[v, state] = helpers

    def write_cycle(self, cycle: Cycle) -> None:
        """A helper for each cause's noise and for each gate. If too wide, it cannot be read."""
        solution = solution_for_tables(cycle)
        if solution is None:
            refusal = Unsolved(too_wide(cycle))
            for v in cycle.members:
                self.multiply((v,), refusal)
            return
        noise = {}
        for x, (v, row) in cycle.noise_rows.items():
            noise[x] = self.variable(2)
            self.multiply((noise[x],), cycle.network.cpds[v].numbers.take([2 * row, 2 * row + 1]))
        wires = [-1, -1]  # Constants are in no scope.
        for formula in cycle.inputs:
            if isinstance(formula, Atom) and formula[1:] == (HOLDS, 2):
                wires.append(noise.get(formula.variable, formula.variable))
            else:
                wires.append(indicator(self, formula))
        wires += [-1] * len(cycle.members)  # Tables need no guesses.
        for a, b, c in solution.gates:
            wires.append(self.variable(2))
            scope = [wires[x] for x in (a, b, c) if x not in (TRUE, FALSE)]
            self.multiply((*scope, wires[-1]), _gate(a == FALSE, b == TRUE))
        for v, wire in zip(cycle.members, solution.outputs):
            if wire in (TRUE, FALSE):
                self.multiply((v,), mask(1 << wire, 2))
            else:
                self.multiply((wires[wire], v), identity(2))


@cache
def _gate(lacks_a: bool, lacks_b: bool) -> Numbers:
    """The factor of `a or (b and c)`, perhaps without a or without b."""
    a, b, c = (Atom(v, HOLDS, 2) for v in range(3))
    formula = all_of([b, c]) if lacks_a else any_of([a, c if lacks_b else all_of([b, c])])
    return table_of(formula, sizes(formula), True)


@uncollected()
def factors_of(network: Network) -> Factors:
    """Use through `network.derived`, so that it is done once.

    A factor's numbers are its CPD's own, or `Taken` from them.
    """
    graph = _Writer(network)
    for v, cpd in enumerate(network.cpds):
        if v not in network.cycles:
            cpd.write_factors(graph, network, v)
        elif v == network.cycles[v][0]:
            graph.write_cycle(network.derived(cycles_of)[v])
    if graph.wide:
        before = len(graph.scopes)
        lay_out_wide_gates(graph)
        if sum(map(graph.cells, graph.scopes[before:])) > 8 * MAX_CELLS:
            raise TooLarge("a count in this model is too wide: count fewer sentences, or to less")
    factors = Factors(graph.sizes, list(zip(graph.scopes, graph.numbers)), list(network.params))
    factors.implied = graph.implied
    return factors
