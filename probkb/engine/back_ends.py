"""Choosing between tables and decision diagrams. Both give the same answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from probkb.engine.encoding.encode import Axis
from probkb.engine.encoding.evidence import Asked
from probkb.engine.limits import Limits
from probkb.errors import TooLarge
from probkb.logic.formula import Atom, all_of, conjuncts
from probkb.model.network import Network
from probkb.tuning import TUNING

if TYPE_CHECKING:
    from probkb.engine.diagrams.questions import Diagrams

T = TypeVar("T")
_BYTES_A_NODE, _OPERATIONS_A_NODE = 80, 500  # what making one node of a diagram costs


def is_mostly_logic(network: Network) -> bool:
    """Whether gates are many, and far outnumber the tables that have parents, as in fault trees."""
    gates = sum([bool(cpd.definition) for cpd in network.cpds])
    tables = sum([bool(p) and not c.definition for c, p in zip(network.cpds, network.parents)])
    if len(network.cycles) >= TUNING.many_gates:  # Each arrow into a cycle makes several gates.
        gates += 4 * sum([len(network.parents[v]) for v in network.cycles])
    return gates >= max(TUNING.many_gates, TUNING.gates_a_table * tables)


class _Lesson:
    """Whether cheap tables served a network's last question. If so, they are tried first again."""

    def __init__(self, network: Network) -> None:
        self.tables_suit: bool | None = None  # None until they have been tried


def diagram_first(
    asked: Asked,
    axes: Sequence[Axis],
    by_tables: Callable[[Limits], T],
    by_diagram: Callable[[Diagrams], T],
) -> T:
    """The result for a network that is mostly logic, from the first way that is not refused.

    The ways are, in order: a small diagram, cheap tables, a diagram that costs less than tables
    would, tables of any size, and a diagram of any size. `by_tables` takes the limits to obey.
    """
    limits, operations = asked.limits, TUNING.diagram_above
    if not _is_installed():
        return by_tables(limits)
    lesson = asked.network.derived(_Lesson)
    if lesson.tables_suit is None:
        # Each gate that is asked about needs a diagram of its own, where tables need one pass.
        parents = asked.network.parents
        gates = sum(type(v) is int and v < len(parents) and bool(parents[v]) for v in axes)
        tables_first = gates > TUNING.gates_for_diagram
    else:
        tables_first = lesson.tables_suit
    if operations and not tables_first and len(asked.evidence) <= TUNING.facts_for_diagram:
        with suppress(TooLarge):
            return by_diagram(_diagrams(asked, TUNING.first_diagram))
    nodes = float("inf")
    if operations:
        try:
            lesson.tables_suit = True
            return by_tables(limits.at_most(operations))
        except TooLarge as refusal:
            lesson.tables_suit = False
            nodes = max((refusal.operations or nodes) / _OPERATIONS_A_NODE, TUNING.first_diagram)
    with suppress(TooLarge):
        return by_diagram(_diagrams(asked, nodes))
    try:
        return by_tables(limits)
    except TooLarge:
        with suppress(TooLarge):
            return by_diagram(_diagrams(asked, float("inf")))
        raise


def diagram_instead(
    asked: Asked,
    axes: Sequence[Axis],
    by_diagram: Callable[[Diagrams], T],
    refusal: TooLarge,
) -> T:
    """The result from a diagram, after tables were refused. Only logic makes one worth a try."""
    network = asked.network
    facts = [each.formula(network) for each in asked.evidence]
    sentences = [*facts, *asked.conditions, *(axis for axis in axes if isinstance(axis, tuple))]
    gates = sum(type(part) is not Atom for part in conjuncts(all_of(sentences)))
    tables = 0
    for v, cpd in enumerate(network.cpds):
        if network.parents[v]:
            is_gate = cpd.is_logic(network, v)
            gates, tables = gates + is_gate, tables + (not is_gate)
    if gates and _is_installed():
        with suppress(TooLarge):
            nodes = float("inf") if gates > tables or network.cycles else TUNING.long_shot
            return by_diagram(_diagrams(asked, nodes))
    raise refusal


def _is_installed() -> bool:
    return find_spec("oxidd") is not None


def _diagrams(asked: Asked, nodes: float) -> Diagrams:
    from probkb.engine.diagrams.questions import Diagrams

    limits = asked.limits
    work = min(nodes, limits.operations / _OPERATIONS_A_NODE)
    budget = min(work, limits.memory / _BYTES_A_NODE, 1 << 29)  # an edge must fit in 32 bits
    return Diagrams(asked, int(budget), work)
