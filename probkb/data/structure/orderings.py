"""Iterated local search over orderings, in which each variable takes its parents from those before.

After Teyssier and Koller (2005), with a variable moved any distance at a time.
"""

from __future__ import annotations

from copy import copy
from random import Random

from probkb.data.structure.greedy import topological
from probkb.data.structure.parent_sets import Family, ParentSets
from probkb.engine import listener
from probkb.model.histories import members

_MOST_ROUNDS, _STAGE = 8000, 1000  # each stage starts with a new shortlist of parents
_PATIENCE = 4  # changes without a new best, before a slide ends
_SHAKEN = 6  # variables in a round


def search_orderings(sets: ParentSets, parents: list[int], random: Random) -> list[int]:
    """A graph at least as good. Each round shakes a few neighbours, and is kept unless it loses."""
    n, listen = sets.size, listener.get()
    rounds = min(max(6 * n, n * n // 6), _MOST_ROUNDS)
    for start in range(0, rounds, _STAGE):
        sets.shortlist(parents)
        best = _Ordering(sets, parents, random)
        best.settle((1 << n) - 1)
        for i in range(start, min(start + _STAGE, rounds)):
            trial = best.copy()
            trial.settle(trial.shake(i % n))
            if trial.score >= best.score - sets.tolerance:
                best = trial
            if listen:
                listen(1, rounds)
        parents = [family.parents for family in best.families]
    return parents


class _Ordering:
    """`before[v]` has the variables before v, among which its family is a local optimum."""

    def __init__(self, sets: ParentSets, parents: list[int], random: Random) -> None:
        self._sets, self._random = sets, random
        self.order, self.before = topological(parents), [0] * sets.size
        self._number(0, sets.size - 1, 0)
        self.families = [sets.best(v, own, self.before[v]) for v, own in enumerate(parents)]

    @property
    def score(self) -> float:
        return sum(family.score for family in self.families)

    def copy(self) -> _Ordering:
        other = copy(self)
        other.order, other.before, other.families = self.order[:], self.before[:], self.families[:]
        return other

    def shake(self, v: int) -> int:
        """Move the variables of a random walk to random places. Returns those affected."""
        affected = 0
        for _ in range(self._random.randint(2, _SHAKEN)):
            near = [u for u, own in enumerate(self.families) if own.parents >> v & 1]
            near += members(self.families[v].parents)
            affected |= self._move(v, at_random=True)[1]
            v = self._random.choice(near or [v])
        return affected

    def settle(self, waiting: int) -> None:
        """Move each of these to its best place, and likewise those that a gain affects."""
        while waiting:
            v = self._random.choice(list(members(waiting)))
            gain, affected = self._move(v)
            waiting = (waiting | affected * (gain > self._sets.tolerance)) & ~(1 << v)

    def _move(self, v: int, at_random: bool = False) -> tuple[float, int]:
        """Slide v each way. Passing u changes only their two families, and seldom those."""
        best, required = self._sets.best, self._sets.required
        order, before, families = self.order, self.before, self.families
        start, bit = order.index(v), 1 << v
        # Runs of places that give one graph: its gain, the run's ends, and the new families.
        runs: list[tuple[float, int, int, dict[int, Family]]] = []
        for step, end in (-1, -1), (1, len(order)):
            own, gain, changes, first = families[v], 0.0, dict[int, Family](), start
            patience, highest = _PATIENCE, 0.0
            for at in range(start + step, end, step):
                u = order[at]
                theirs = families[u]
                if step < 0:
                    is_mine, is_theirs = own.parents >> u & 1, theirs.wanted & bit
                else:
                    is_mine, is_theirs = own.wanted >> u & 1, theirs.parents & bit
                if not (is_mine or is_theirs):
                    continue
                if not patience or required[v] >> u & 1 or required[u] & bit:
                    end = at
                    break
                among = before[u] if step < 0 else before[u] ^ bit | 1 << u
                mine = best(v, own.parents & among, among) if is_mine else own
                new = best(u, theirs.parents & ~bit, before[u] ^ bit) if is_theirs else theirs
                if mine is not own or new is not theirs:
                    runs.append((gain, first, at - step, changes))
                    gain += mine.score - own.score + new.score - theirs.score
                    own, changes, first = mine, {**changes, v: mine, u: new}, at
                    patience = _PATIENCE if gain > highest and not at_random else patience - 1
                    highest = max(highest, gain)
            runs.append((gain, first, end - step, changes))
        if not at_random:  # among equals, chance lets the search cross plateaus
            bar = max(run[0] for run in runs) - self._sets.tolerance / 2
            runs = [run for run in runs if run[0] >= bar]
        gain, first, last, changes = self._random.choice(runs)
        low, high = sorted((start, place := self._random.randint(*sorted((first, last)))))
        earlier, affected = before[order[low]], 0
        order.insert(place, order.pop(start))
        self._number(low, high, earlier)
        for u, family in changes.items():
            if family is not families[u]:
                affected |= 1 << u | family.parents | families[u].parents
                families[u] = family
        return gain, affected

    def _number(self, low: int, high: int, earlier: int) -> None:
        for v in self.order[low : high + 1]:
            self.before[v] = earlier
            earlier |= 1 << v
