"""Mini-bucket elimination as a proposal whose importance weights never pass 1.

This is weighted mini-bucket importance sampling (Liu, Fisher and Ihler, 2015), with all of a
bucket's weight on the mini-bucket that holds the variable's CPD. Children go before parents. Where
a bucket would be too large, its messages are replaced by their maxima over some variables. So the
result bounds the total from above, and is never looser than likelihood weighting's bound.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from itertools import count
from math import prod
from typing import NamedTuple

import numpy as np

from probkb.engine.passes.backtracking import States, draw
from probkb.model.numeric.numbers import Floats, Ints

_NEGLIGIBLE = 1e-5  # a message that varies less with a variable forgets it, to save time
_STEEPEST = 50  # what a zero counts for, when the cheapest maximum is chosen


class LogFactor(NamedTuple):
    """`logs` has an axis for each variable of the scope."""

    scope: tuple[int, ...]
    logs: Floats

    def cells(self, states: States, n: int, axes: int | None = None) -> Ints:
        """The flat position of each of n draws, over the first so many axes."""
        at = np.zeros(n, np.int64)
        for v, size in zip(self.scope[:axes], self.logs.shape):
            at *= size
            at += states[v]
        return at

    def maximum(self, v: int) -> LogFactor:
        if v not in self.scope:
            return self
        rest = tuple(u for u in self.scope if u != v)
        return LogFactor(rest, self.logs.max(axis=self.scope.index(v)))

    def slack(self, v: int) -> float:
        """How far the maximum over v lies above an entry, on average."""
        axis = self.scope.index(v)
        logs = np.moveaxis(self.logs, axis, 0).reshape(self.logs.shape[axis], -1).clip(-1e300)
        return float(np.minimum(logs.max(axis=0) - logs, _STEEPEST).mean())

    def along(self, scope: Sequence[int]) -> Floats:
        """The entries, ready to broadcast over a larger scope."""
        logs = self.logs.transpose([self.scope.index(v) for v in scope if v in self.scope])
        return logs[tuple(slice(None) if v in self.scope else None for v in scope)]


CPDs = Mapping[int, Sequence[LogFactor]]  # a CPD is a product of factors that end in its variable


def rows(cpd: Sequence[LogFactor], states: States, n: int) -> tuple[Floats, Ints]:
    """From n draws of the parents to rows of the CPD, and each draw's row."""
    found = [(f.logs.reshape(-1, f.logs.shape[-1]), f.cells(states, n, -1)) for f in cpd]
    if len(found) == 1 and len(found[0][0]) <= n:
        return found[0]
    return sum((logs[at] for logs, at in found), np.zeros(1)), np.arange(n)


class MiniBuckets:
    """The product of the CPDs and likelihoods sums to at most exp(`bound`).

    No table is made larger than `cells`, or than the largest that goes into it. `row_sums` bounds
    the log of a row's sum, for each CPD of several factors.
    """

    def __init__(
        self,
        cpds: CPDs,
        likelihoods: Sequence[LogFactor],
        row_sums: Mapping[int, float],
        cells: float,
    ) -> None:
        self._factors = [*likelihoods, *(f for cpd in cpds.values() for f in cpd)]
        self._sizes: dict[int, int] = {
            v: size for f in self._factors for v, size in zip(f.scope, f.logs.shape)
        }
        self._cpds, self._row_sums, self._most = cpds, row_sums, cells
        self._messages: dict[int, dict[int, LogFactor]] = defaultdict(dict)  # by variable, by key
        self._keys, self.bound = count(), 0.0
        self._proposals: dict[int, Sequence[LogFactor]] = {}
        for factor in likelihoods:
            self._send(factor)
        children: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(cpds, ()))
        for v, cpd in cpds.items():
            for parent in set(_scope(cpd)) - {v}:
                children.add(parent, v)
        children.prepare()
        ready: list[tuple[int, int]] = []
        while children.is_active():  # of the variables with no children left, the cheapest
            for v in children.get_ready():
                heappush(ready, (self._cost(v), v))
            cost, v = heappop(ready)
            if (now := self._cost(v)) > cost:
                heappush(ready, (now, v))
            else:
                self._eliminate(v)
                children.done(v)

    def sample(self, states: States, n: int, random: np.random.Generator) -> Floats:
        """Add n draws to `states`, and give their log weights."""
        logs = np.full(n, -self.bound)
        for v, proposal in reversed(self._proposals.items()):
            table, at = rows(proposal, states, n)
            states[v] = draw(table, at, random)
            # A row of zeros is a dead end, where some factor below gives the draw no weight.
            with np.errstate(invalid="ignore"):
                chances = np.nan_to_num(table - _log_sum(table)[:, None])
            logs -= chances[at, states[v]]
        for factor in self._factors:
            logs += factor.logs.take(factor.cells(states, n))
        return logs

    def _cells(self, factors: Iterable[LogFactor]) -> int:
        return prod(self._sizes[v] for v in _scope(factors))

    def _cost(self, v: int) -> int:
        return self._cells([*self._cpds[v], *self._messages[v].values()]) // self._sizes[v]

    def _send(self, message: LogFactor) -> None:
        for v in message.scope:
            if message.slack(v) < _NEGLIGIBLE:
                message = message.maximum(v)
        key = next(self._keys)
        for v in message.scope:
            self._messages[v][key] = message
        if not message.scope:
            self.bound += float(message.logs)

    def _eliminate(self, v: int) -> None:
        cpd, bucket = self._cpds[v], dict(self._messages[v])
        for key, message in bucket.items():
            for u in message.scope:
                del self._messages[u][key]
        messages, family = list(bucket.values()), _scope(cpd)
        most = max(self._most, *(f.logs.size for f in (*cpd, *messages)))
        if self._cells(cpd) > most:  # too wide to write out, so it is drawn as it stands
            self._proposals[v] = cpd
            self.bound += self._row_sums[v]
            for message in messages:
                self._send(message.maximum(v))
            return
        while self._cells([*cpd, *messages]) > most:
            # The cheapest cut: a variable leaves all messages, or one message leaves the bucket.
            slack: dict[int, float] = defaultdict(float)
            wide = [i for i, m in enumerate(messages) if set(m.scope).difference(family)]
            for i in wide:
                for u in set(messages[i].scope).difference(family):
                    slack[u] += messages[i].slack(u)
            u = min(slack, key=slack.__getitem__)
            apart, i = min((messages[i].slack(v), i) for i in wide)
            if apart < slack[u]:
                self._send(messages.pop(i).maximum(v))
            else:
                messages = [message.maximum(u) for message in messages]
        others = tuple(u for u in _scope([*cpd, *messages]) if u != v)
        logs = sum((f.along((*others, v)) for f in (*cpd, *messages)), np.zeros(1))
        self._proposals[v] = [LogFactor((*others, v), np.ascontiguousarray(logs))]
        self._send(LogFactor(others, _log_sum(logs)))


def _scope(factors: Iterable[LogFactor]) -> dict[int, None]:
    return dict.fromkeys(v for factor in factors for v in factor.scope)


def _log_sum(logs: Floats) -> Floats:
    with np.errstate(under="ignore"):
        return np.asarray(np.logaddexp.reduce(logs, axis=-1))
