"""The parent sets that a variable may have, each scored once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from probkb.data.structure.scores import Scores
from probkb.model.histories import members
from probkb.model.numeric.numbers import Floats

_LIKELY = 8


class ParentLimits(NamedTuple):
    """For each variable, the parents that it must have, and those that it may."""

    required: list[int]
    allowed: list[int]
    max_parents: int


class Family(NamedTuple):
    """`better` has the higher-scoring sets one step away, best first. `wanted` is their union."""

    parents: int
    score: float
    better: list[int]
    wanted: int


class ParentSets:
    def __init__(self, scores: Scores, constraints: ParentLimits) -> None:
        self._scores, self.tolerance, self.size = scores, scores.tolerance, scores.size
        self.required, allowed, self._max_parents = constraints
        self._allowed = [np.array(list(members(own)), np.int64) for own in allowed]
        self._scored: list[dict[int, float]] = [{} for _ in allowed]
        self._restart()

    def _restart(self) -> None:
        self._tried = self._allowed
        self._additions: list[dict[int, Floats]] = [{} for _ in self._allowed]
        self._families: list[dict[int, Family]] = [{} for _ in self._allowed]

    def score(self, v: int, parents: int) -> float:
        """A required family may be too large to count. It has no rival, so any number will do."""
        if (found := self._scored[v].get(parents)) is None:
            found = self._scores.of(v, parents)
            found = self._scored[v][parents] = found if found > -np.inf else 0.0
        return found

    def additions(self, v: int, parents: int) -> Floats:
        """The score with each variable as one more parent, or -inf where it cannot be one."""
        if (found := self._additions[v].get(parents)) is None:
            found = self._additions[v][parents] = np.full(self.size, -np.inf)
            if parents.bit_count() < self._max_parents:
                found[self._tried[v]] = self._scores.adding(v, parents, self._tried[v])
                found[list(members(parents))] = -np.inf
        return found

    def removals(self, v: int, parents: int) -> dict[int, float]:
        """The score without each parent that may go."""
        return {u: self.score(v, parents ^ 1 << u) for u in members(parents & ~self.required[v])}

    def shortlist(self, parents: list[int]) -> None:
        """From now on try only likely parents, as in the sparse candidate algorithm.

        Those are the variables within two arcs in this graph, and those that gain most, alone or
        beside its parents.
        """
        if self._tried is not self._allowed:
            self._restart()
        near = np.eye(self.size, dtype=bool)
        for v, own in enumerate(parents):
            near[v, list(members(own))] = near[list(members(own)), v] = True
        likely = np.array([near[row].any(axis=0) for row in near])
        for v, own in enumerate(parents):
            for rest in own, self.required[v]:
                likely[v, np.argsort(-self.additions(v, rest), kind="stable")[:_LIKELY]] = True
        self._tried = [own[likely[v, own]] for v, own in enumerate(self._allowed)]

    def best(self, v: int, parents: int, among: int) -> Family:
        """Hill climbing from these parents, by adding, removing or replacing one."""
        families = self._families[v]
        while True:
            family = families.get(parents) or families.setdefault(parents, self._family(v, parents))
            for parents in family.better:
                if parents & among == parents:
                    break
            else:
                return family

    def _family(self, v: int, parents: int) -> Family:
        score, fewer = self.score(v, parents), self.removals(v, parents)
        bar = score + self.tolerance
        steps = {parents ^ 1 << u: own for u, own in fewer.items() if own > bar}
        for rest in parents, *(parents ^ 1 << u for u in fewer):
            scores = self.additions(v, rest)
            steps |= {rest | 1 << u: scores[u] for u in np.flatnonzero(scores > bar).tolist()}
        wanted = 0
        for step in steps:
            wanted |= step
        return Family(parents, score, sorted(steps, key=steps.__getitem__, reverse=True), wanted)
