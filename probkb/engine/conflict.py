"""Finding out which facts are to blame when the evidence is impossible.

A minimal conflict is some facts that cannot hold together, though they can without any one of them.
It is found by halving the suspects, which is Junker's QuickXplain.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np

from probkb.engine.encoding.encode import literal
from probkb.engine.encoding.evidence import Evidence, entered, likelihood
from probkb.engine.limits import Limits
from probkb.engine.passes.gradients import by_factor
from probkb.errors import TooLarge
from probkb.logic.words import listed
from probkb.model.facts import Fact
from probkb.model.network import Network
from probkb.model.numeric.numbers import ONE, Indicator

T = TypeVar("T")
_FEW_TRIES = 40  # enough to find a clash of two or three among thousands
_OPERATIONS = 1e9  # what the pass for `indispensable` may take
_ON = Indicator(lambda: [1, 0])


def minimal_conflict(
    suspects: list[T], clashes: Callable[[list[T]], bool], certain: Callable[[], set[int]] = set
) -> list[T]:
    """Some of the suspects that clash, none of which can be spared. Together they all clash.

    `certain` gives positions that are in every conflict. It is called once the search grows long.
    """
    tries, essential = 0, set[int]()

    def known_to_clash(some: list[int]) -> bool:
        nonlocal tries, essential
        if (tries := tries + 1) == _FEW_TRIES:
            essential = certain()
        if len(some) < len(essential) or not essential.issubset(some):
            return False
        try:
            return clashes([suspects[i] for i in some])
        except TooLarge:  # less evidence can mean more work; what is found is then still a clash
            return False

    def needed(kept: list[int], suspects: list[int]) -> list[int]:
        if len(suspects) <= 1:
            return suspects
        first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        later = [] if known_to_clash(kept + first) else needed(kept + first, second)
        if later and known_to_clash(kept + later):
            return later
        return needed(kept + later, first) + later

    return [suspects[i] for i in needed([], list(range(len(suspects))))]


def indispensable(
    network: Network, evidence: Sequence[Evidence], limits: Limits, exact: bool
) -> set[int]:
    """The positions of the facts that are in every conflict, all found in one backward pass.

    Each fact gets a switch, which is on. The derivative of the total weight by a switch's being off
    is the weight of the other facts. If that is not 0, they are possible without this one.
    """
    graph, switches = entered(network, ()), []
    for each in evidence:
        cases = [literal(graph, case) for case in each.cases(network)]
        if not cases:
            return set()
        scope, on = likelihood(cases, each.weights or _ON)
        switch, off = graph.variable(2), np.full(on.positions.size, ONE)
        graph.multiply((switch, *scope), on.source.take([on.positions, off]))
        switches.append(len(graph.scopes))
        graph.multiply((switch,), _ON)
    with suppress(TooLarge):
        if found := by_factor(graph, switches, limits.at_most(_OPERATIONS), exact):
            return {i for i, weights in enumerate(found[1:]) if weights.possible[1]}
    return set()


def conflict_text(conflict: Sequence[Fact]) -> str:
    shown = listed((f'"{fact}"'[:200] for fact in conflict), 20)
    return f"{shown} {'has probability 0' if len(conflict) == 1 else 'cannot hold together'}"
