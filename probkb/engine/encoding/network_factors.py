"""A network becomes factors. A wide definition, `otherwise` or noisy-or costs what was written."""

from __future__ import annotations

from probkb.engine.encoding.counters import lay_out_wide_gates
from probkb.engine.encoding.encode import literal
from probkb.engine.encoding.factor_graph import FactorGraph, Factors
from probkb.errors import TooLarge
from probkb.logic.formula import Atom, Formula
from probkb.model.formulas.conditions import MAX_CELLS
from probkb.model.network import Network


class _Writer(FactorGraph):
    def __init__(self, network: Network) -> None:
        super().__init__(Factors())
        self.sizes = list(network.sizes)
        self.implied: dict[tuple[int, int], dict[int, int]] = {}

    def literal(self, formula: Formula) -> Atom:
        return literal(self, formula)

    def imply(self, v: int, state: int, helpers: dict[int, int]) -> None:
        self.implied[v, state] = helpers


def factors_of(network: Network) -> Factors:
    """Use through `network.derived`, so that it is done once.

    A factor's numbers are its CPD's own, or `Taken` from them.
    """
    graph = _Writer(network)
    for v, cpd in enumerate(network.cpds):
        cpd.write_factors(graph, network, v)
    if graph.wide:
        before = len(graph.scopes)
        lay_out_wide_gates(graph)
        if sum(map(graph.cells, graph.scopes[before:])) > 8 * MAX_CELLS:
            raise TooLarge("a count in this model is too wide: count fewer sentences, or to less")
    factors = Factors(graph.sizes, list(zip(graph.scopes, graph.numbers)), list(network.params))
    factors.implied = graph.implied
    return factors
