"""Which states of which variables can help to make some formulas certain."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from probkb.logic.formula import Formula, Gate, negate
from probkb.model.network import Network


def helpful_states(network: Network, formulas: Iterable[Formula]) -> dict[int, int]:
    """A mask of states for each variable met on the way up. No prime implicant has any other."""
    helpful: dict[int, int] = defaultdict(int)
    waiting = list(formulas)
    while waiting:
        formula = waiting.pop()
        if isinstance(formula, Gate):
            counts = (1 << len(formula.inputs)) - 1
            now, with_one_more = formula.accept & counts, formula.accept >> 1
            if with_one_more & ~now:
                waiting += formula.inputs
            if now & ~with_one_more:
                waiting += map(negate, formula.inputs)
        elif formula.states & ~helpful[formula.variable]:
            helpful[v := formula.variable] |= formula.states
            if network.parents[v]:
                waiting += network.cpds[v].helping(network, v, helpful[v])
    return dict(helpful)
