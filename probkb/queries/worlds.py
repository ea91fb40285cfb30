"""Listing a sentence's models, lazily, without ever entering a dead end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress, islice, product
from typing import Any

import numpy as np

from probkb.display.report import Chance, Report, Result
from probkb.engine import Weights
from probkb.logic.tree import TRUE
from probkb.model.cpds import Decision
from probkb.model.network import Network
from probkb.queries.distributions import shown
from probkb.queries.query import Query
from probkb.queries.results import World, with_rare

_BLOCK = 1024  # worlds worked out in one run


class Worlds(Result, Iterator[World]):
    """The worlds in which a sentence holds, in the order of a truth table."""

    def __init__(self, query: Query, impossible: bool = False) -> None:
        formula = (inference := query.prepare()).bind(query.sentence)
        self._inference, network = inference, inference.network
        inference.require_decided(network.decisions)
        self._title = "Worlds" if query.sentence is TRUE else f"Worlds where {query.sentence}"
        self._title += query.condition_text(bool(query.beliefs.facts))
        self._total, guide = inference.joint(), inference
        if impossible:  # then only the sentence decides which worlds are listed
            guide = inference.under((), network.derived(_unweighed))
        self._guide, self._impossible = guide.where(formula), impossible
        self._blocks = _blocks(network.sizes)
        self._rest = self._worlds()

    def __next__(self) -> World:
        return next(self._rest)

    def __repr__(self) -> str:
        return f"<{self._title}>"

    def _first(self, most: int | None) -> tuple[list[World], bool]:
        """The first so many worlds, wherever iteration has got to, and whether they are all."""
        worlds = self._worlds()
        return list(islice(worlds, most)), next(worlds, None) is None

    def reports(self, most: int | None = None) -> list[Report]:
        worlds, is_complete = self._first(most)
        rows = [(*world.values(), Chance(world.p)) for world in worlds]
        names = [variable.name for variable in self._inference.network.variables]
        notes = ["… and more"] if not is_complete else [] if rows else ["There are none."]
        return [Report(self._title, [*names, "P"], rows, notes)]

    def to_json(self, most: int | None = None) -> dict[str, object]:
        worlds, is_complete = self._first(most)
        listed = [world.to_json() for world in worlds]
        return {"title": self._title, "worlds": listed, "complete": is_complete}

    def _worlds(self) -> Iterator[World]:
        """A depth-first search over blocks of variables. One run weighs a block's states."""
        waiting: list[Iterator[tuple[int, ...]]] = [iter([()])]
        while waiting:
            prefix = next(waiting[-1], None)
            if prefix is None:
                waiting.pop()
                continue
            block = self._blocks[len(waiting) - 1]
            start = dict(enumerate(prefix))
            weights = self._guide.at(start).joint(block, allow_zero=True)
            possible = weights.possible
            sizes = [self._inference.network.sizes[v] for v in block]
            longer = map(prefix.__add__, compress(product(*map(range, sizes)), possible))
            if len(waiting) < len(self._blocks):
                waiting.append(longer)
                continue
            if self._impossible:
                weights = self._inference.at(start).joint(block, allow_zero=True)
            for states, p in zip(longer, self._probabilities(weights)[possible].tolist()):
                yield World(self._inference.network, dict(enumerate(states)), p)

    def _probabilities(self, weights: Weights) -> Any:
        if weights.needed_logs or self._total.needed_logs:
            logs = weights.logs - self._total.logs[0]
            return np.array(with_rare(np.exp(logs).tolist(), logs), object)
        return shown(self._inference, weights.cells / self._total.cells[0])


def _unweighed(network: Network) -> Network:
    """The same variables, with every world of weight 1."""
    return Network(network.variables, [Decision()] * len(network), network.params)


def _blocks(sizes: Sequence[int]) -> list[range]:
    """Runs of variables with few worlds each. The last is filled first, as it is run most."""
    blocks, end, cells = [], len(sizes), 1
    for v in reversed(range(len(sizes))):
        if cells * sizes[v] > _BLOCK and v + 1 < end:
            blocks.append(range(v + 1, end))
            end, cells = v + 1, 1
        cells *= sizes[v]
    return [range(end), *reversed(blocks)]
