"""What is known at each decision, and which part of that can bear on it.

Only the graph is used: the requisite observations are found by d-separation. A decision's history
is the set of variables that it knows, kept as the bits of an int, since each history holds most of
the one before.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain
from math import inf

from probkb.engine import Factor, FactorGraph
from probkb.model.histories import as_bits, members
from probkb.model.network import Network
from probkb.model.variables.graph import reachable


class Links:
    """Which factors of a product touch which variables.

    The network's tables come first. The factors from position `evidence` on are the evidence.
    """

    def __init__(self, network: Network, graph: FactorGraph) -> None:
        self.factors = graph.all_factors()
        self.evidence = len(self.factors) - len(graph.scopes)
        self.touching: list[list[int]] = [[] for _ in range(graph.variables)]
        self.above: list[list[int]] = [[] for _ in self.touching]
        for f, (scope, _) in enumerate(self.factors):
            for v in scope:
                self.touching[v].append(f)
            if 0 < f < self.evidence:
                self.above[scope[-1]] += scope[:-1]
        self.behind_evidence = reachable(chain(graph.observed, *graph.scopes), self.above)
        below = network.descendants(network.decisions)
        self.affected = {v: network.causes(v) for v in network.order if v in below}


class Turns:
    """The decisions from the least informed to the most, given in an order that the graph allows.

    The past of a turn is its decision, the earlier ones, and all that any of them knew.
    """

    def __init__(self, links: Links, known: Mapping[int, int]) -> None:
        self._known, chance = known, ~as_bits(known)
        self._seen = {d: history & chance for d, history in known.items()}
        self.decisions = sorted(known, key=lambda d: self._seen[d].bit_count())
        self._links = links
        self._learnt: dict[int, int] = {}  # the first turn whose past has the variable
        self._matters = dict.fromkeys(links.behind_evidence, 0)  # the first with a descendant of it
        past = 0
        for turn, d in enumerate(self.decisions):
            new, past = (known[d] | 1 << d) & ~past, past | known[d] | 1 << d
            for v in members(new):
                self._learnt[v] = turn
                self._matters |= dict.fromkeys(self._ancestors([v], turn), turn)

        self._last = {d: turn for turn, d in enumerate(self.decisions)}
        for v, parents in links.affected.items():
            self._last.setdefault(v, self.last_to_affect(parents))

    def last_to_affect(self, variables: Iterable[int]) -> int:
        """The latest turn whose decision is an ancestor of one of these, or -1."""
        return max([self._last.get(v, -1) for v in variables], default=-1)

    def requisite(
        self, turn: int, valued: list[int], settled: set[int]
    ) -> tuple[list[int], list[Factor]]:
        """What the rest of the past does not d-separate from the valued variables, and the factors
        that give their distribution from it. Only these are looked at, however long the past.
        """
        ancestors, found, used = self._ancestors(valued, turn), set(valued), set()
        waiting, seen, links = list(found), [], self._links
        while waiting:
            if self._learnt.get(v := waiting.pop(), inf) <= turn:
                seen.append(v)
                continue
            for f in () if v in settled else links.touching[v]:
                *_, child = scope = links.factors[f][0]
                if (
                    f >= links.evidence
                    or child in ancestors
                    or self._matters.get(child, inf) <= turn
                ):
                    used.add(f)
                    waiting += (more := set(scope) - found)
                    found |= more
        return sorted({*seen} - {self.decisions[turn]}), [links.factors[f] for f in sorted(used)]

    def rival(self, d: int, v: int) -> int | None:
        """If d cannot know this variable of its past, the earlier decision that put it there.

        A decision knows an earlier one that had seen nothing more, since it can work that out.
        """
        if self._known[d] >> v & 1 or (v in self._seen and not self._seen[v] & ~self._seen[d]):
            return None
        return self.decisions[self._learnt[v]]

    def _ancestors(self, variables: Iterable[int], turn: int) -> set[int]:
        """These and their ancestors, but for those that matter by this turn already."""
        found, waiting = set(), list(variables)
        while waiting:
            if (v := waiting.pop()) not in found and self._matters.get(v, inf) > turn:
                found.add(v)
                waiting += self._links.above[v]
        return found
