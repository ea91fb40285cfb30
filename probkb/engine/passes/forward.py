"""Forward sampling: each variable is drawn from its CPD, given the draws of its parents."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from probkb.engine.passes.backtracking import States, draw
from probkb.model.cpds.base import RowsOfDraws
from probkb.model.cycles import cycles_of
from probkb.model.network import Network


def blocks(places: range, variables: int) -> Iterator[range]:
    """The places of some draws, cut into blocks. Each is drawn at once, in numpy arrays.

    A block is long enough to repay a call of numpy, and short enough to stay in the cache.
    """
    most = min(max((1 << 24) // max(variables, 1), 256), 1 << 15)
    return (places[start : start + most] for start in range(0, len(places), most))


def draw_the_rest(network: Network, states: States, n: int, random: np.random.Generator) -> None:
    """Add n draws to `states` for each variable that has none yet, parents before children."""
    rows_of = network.derived(_rows_made)
    for v in network.order:
        if v in network.cycles and v not in states:
            states.update(network.derived(cycles_of)[v].drawn(states, n, random))
        elif v not in states:
            if v not in rows_of:
                rows_of[v] = network.cpds[v].log_rows(network, v)
            states[v] = draw(*rows_of[v](states, n), random)


def _rows_made(network: Network) -> dict[int, RowsOfDraws]:
    """For each variable drawn so far, what finds the rows of its CPD that some draws select."""
    return {}
