"""Variable elimination as a textbook shows it: sums pushed inward, and a factor for each."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from probkb.display import latex
from probkb.display.latex import COMMA, INDENT, NOTHING, SPACE, Math, wrapped
from probkb.explain.derivation import BRACKETS, Derivation, Step, multiplied, prose
from probkb.explain.enumeration import MOST_TERMS, Enumeration, Summand
from probkb.explain.notation import MOST_ITEMS, P, some
from probkb.logic.formula import holds
from probkb.queries.results import Value

World = Mapping[int, int]
_MOST_CELLS, _MOST_NESTED, _MOST_STATES = 16, 16, 6  # that are shown
_WORK, _SYMBOLIC_WORK = 20_000, 1_000  # entries read here, beyond which the engine gives the totals


@dataclass(eq=False)
class _ShownFactor:
    """A table, a fact, or the sum over `variable` of the product of `inputs`.

    `at` gives its entry in a world, unless it was too costly to work out.
    """

    scope: tuple[int, ...]
    name: Callable[[], Math]  # late, since a letter is explained only if it is shown
    at: Callable[[World], Any] | None
    variable: int = -1
    inputs: Sequence[_ShownFactor] = ()


class Elimination(Derivation):
    """The variables that are asked about stay open. The rest go in `order`, and then greedily."""

    def __init__(self, sums: Enumeration, answers: Sequence[Value], order: Sequence[int]) -> None:
        super().__init__(sums, answers)
        self.write.states = sums.fixed
        self._kept = [v for v in sums.asked if v not in sums.fixed]
        self._hidden = set(sums.hidden).difference(self._kept)
        self._order = order
        self._work = _SYMBOLIC_WORK if self.network.params else _WORK

    def _working(self) -> Iterator[Step]:
        sums, write = self.sums, self.write
        given = [self._table(v) for v in sums.order]
        given += [
            _ShownFactor(self._open(w.scope), partial(write.weighing, w), w.at)
            for w in sums.weighings
        ]
        made, left = self._eliminate(given)
        joint = P([*some(self._kept, write.state), *write.evidence] or [latex.words("true")])
        hidden = [factor.variable for factor in reversed(made)]
        whole = wrapped(
            [joint + " =", *write.sum_over(hidden, some(given, _name) or [NOTHING + "1"])]
        )
        later = list(self._pushing(made, left, len(given) <= _MOST_NESTED)) if made else []
        rest = wrapped([joint + " =", *write.sum_over([], some(left, _name))])
        yield Step(self._opening(), whole)  # only now is it known which letters need explaining
        yield from later
        if made:
            yield Step("Multiply the factors that are left.", rest)
        reason = self._from_tables(sums.order)
        if (terms := self._terms(left)) is None:
            terms = sums.parts([])
            reason = "Put in the numbers. There are too many to list, so here are the totals."
        yield from self._closing(reason, terms)

    def _open(self, variables: Sequence[int]) -> tuple[int, ...]:
        return tuple(v for v in variables if v not in self.sums.fixed)

    def _table(self, v: int) -> _ShownFactor:
        row, scope = self.sums.row(v), self._open((*self.network.parents[v], v))
        return _ShownFactor(
            scope, partial(self.write.table, v), lambda w: self.sums.number(row(w)[w[v]])
        )

    def _eliminate(
        self, given: Sequence[_ShownFactor]
    ) -> tuple[list[_ShownFactor], list[_ShownFactor]]:
        """The factors that are made, and those left. Greedy means the smallest new factor first."""
        left = dict.fromkeys(given)
        holders: dict[int, dict[_ShownFactor, None]] = {v: {} for v in self.sums.order}
        for factor in given:
            for v in factor.scope:
                holders[v][factor] = None
        turn = {v: i for i, v in enumerate(self._order)}

        def scope(v: int) -> tuple[int, ...]:
            return tuple(sorted({u for factor in holders[v] for u in factor.scope} - {v}))

        def rank(v: int) -> tuple[int, int, int]:
            return turn.get(v, len(turn)), self.sums.size(scope(v)), -v

        made: list[_ShownFactor] = []
        waiting = sorted(map(rank, self._hidden))
        while waiting:
            v = -(first := heapq.heappop(waiting))[2]
            if v not in holders:
                continue
            if rank(v) > first:  # its factors have grown since it was ranked
                heapq.heappush(waiting, rank(v))
                continue
            new = self._summed(v, list(holders[v]), scope(v), len(made) + 1)
            for factor in new.inputs:
                del left[factor]
                for u in factor.scope:
                    del holders[u][factor]
            del holders[v]
            made.append(new)
            left[new] = None
            for u in new.scope:
                holders[u][new] = None
                is_quick = max(len(holders[u]), len(new.scope)) <= MOST_TERMS  # else rank it late
                if u in self._hidden and is_quick:
                    heapq.heappush(waiting, rank(u))
        return made, list(left)

    def _summed(
        self, v: int, inputs: list[_ShownFactor], scope: tuple[int, ...], n: int
    ) -> _ShownFactor:
        symbol = self.write.fresh(f"f{n}")

        def name() -> Math:
            return symbol + ("(" + COMMA.join(some(scope, self.write.state)) + ")" if scope else "")

        new = _ShownFactor(scope, name, None, v, inputs)
        work = self.sums.size((*scope, v)) * len(inputs)
        if work <= self._work and all(factor.at for factor in inputs):
            self._work -= work
            cells = {
                tuple(world.values()): self.sums.added(self._addends(new, world))
                for world in self.sums.worlds(scope)
            }
            new.at = lambda world: cells[tuple(world[u] for u in scope)]
        return new

    def _term(
        self, factors: Sequence[_ShownFactor], world: World, shown: dict[int, int]
    ) -> Summand:
        world = {**self.sums.fixed, **world}
        entries = [factor.at(world) for factor in factors if factor.at]
        value = self.sums.product(entries)
        return Summand(shown, entries if len(entries) <= MOST_ITEMS else (), value)

    def _addends(self, factor: _ShownFactor, world: dict[int, int]) -> list[Summand]:
        return [
            self._term(factor.inputs, world | w, w) for w in self.sums.worlds([factor.variable])
        ]

    def _terms(self, left: Sequence[_ShownFactor]) -> list[list[Summand]] | None:
        """For each case, the entries of the last product in which it holds."""
        sums = self.sums
        if sums.size(self._kept) > MOST_TERMS or not all(factor.at for factor in left):
            return None
        terms = []
        for case in sums.formulas:
            worlds = [w for w in sums.worlds(self._kept) if holds(case, sums.fixed | w)]
            own = [self._term(left, w, {} if sums.settles(case) else w) for w in worlds]
            terms.append([term for term in own if term.value != 0])
        return terms

    def _opening(self) -> str:
        said = ["Multiply the tables, a factor for each"]
        said.append(", and sum out the hidden variables." if self._hidden else ".")
        if self.write.letters:
            said.append(f" Write {self._legend()}.")
        if idle := [v for v in self._order if v not in self._hidden and v in self.sums.order]:
            said.append(f" What is asked or known ({self._names(idle)}) is not summed out.")
        if any(each.fact.kind == "hard" for each in self.sums.weighings):
            said.append(f" {BRACKETS}")
        return " ".join(["".join(said), *self._barren()])

    def _pushing(
        self, made: list[_ShownFactor], left: list[_ShownFactor], is_short: bool
    ) -> Iterator[Step]:
        largest = max(self.sums.size(factor.scope) for factor in made)
        size = (
            f"{largest:,}" if largest < 10**12 else f"over 10^{int(largest.bit_length() * 0.3) - 1}"
        )
        yield Step(
            "Push each sum inward, past the factors that do not have its variable. From the inside "
            f"out, the order is {self._names([factor.variable for factor in made])}. The largest "
            f"new factor has {size} {'entry' if largest == 1 else 'entries'}.",
            wrapped([NOTHING + "=", *self._nested(left)]) if is_short else (),
        )
        if len(made) <= MOST_ITEMS:
            yield from map(self._summing, made)
            return
        yield from map(self._summing, made[:3])
        skipped = [factor.variable for factor in made[3:-2]]
        yield Step(f"Likewise sum out {len(skipped):,} more variables: {self._names(skipped)}.")
        yield from map(self._summing, made[-2:])

    def _nested(self, factors: Sequence[_ShownFactor]) -> list[Math]:
        """A sum reaches to the end of the line, so one that another follows is in brackets."""
        pieces = [SPACE + factor.name() for factor in factors if not factor.inputs]
        sums = [factor for factor in factors if factor.inputs]
        for factor in sums:
            (sign,) = self.write.sum_over([factor.variable], [])
            inner = [sign, *self._nested(factor.inputs)]
            if factor is not sums[-1]:
                inner[0] = SPACE + "(" + Math(sign.text.lstrip(), sign.latex)
                inner[-1] += ")"
            pieces += inner
        return pieces

    def _summing(self, factor: _ShownFactor) -> Step:
        write, v = self.write, factor.variable
        lines = wrapped([factor.name() + " =", *write.sum_over([v], some(factor.inputs, _name))])
        if factor.at is None or self.sums.size(factor.scope) > _MOST_CELLS:
            lines += [INDENT + line for line in prose("There is too much arithmetic here to show.")]
        else:
            worlds = list(self.sums.worlds(factor.scope))
            lines += self._labelled(worlds, [self._entry(factor, world) for world in worlds])
        return Step(f"Sum out {write.name(v)}.", lines)

    def _entry(self, factor: _ShownFactor, world: dict[int, int]) -> list[Math]:
        terms = [term for term in self._addends(factor, world) if term.value != 0]
        total = latex.value(self.sums.added(terms))
        if not 0 < len(terms) <= _MOST_STATES:
            return [total]
        pieces: list[Math] = []
        for term in terms:
            pieces += multiplied(term.factors or [term.value], " + " if pieces else "")
        return [*pieces, " = " + total] if pieces[1:] else [total]


def _name(factor: _ShownFactor) -> Math:
    return factor.name()
