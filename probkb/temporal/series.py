"""Filtering and smoothing a table that has a row for each step, a block of rows at a time.

The first rows, which facts and conditions may single out, are answered in the unrolled network. The
later ones go through the forward-backward algorithm. If the steps differ, all are unrolled.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain as chained
from typing import NamedTuple, Unpack

import numpy as np

from probkb.data.coding.cases import Cases, placed
from probkb.data.datasets.runs import notices_of, runs_in, tables_in
from probkb.deferred import sympy
from probkb.engine import Beliefs, Inference
from probkb.errors import ImpossibleEvidence, TooLarge
from probkb.formats.tabular.tables import unheard
from probkb.logic.tree import Is
from probkb.logic.words import listed, quote
from probkb.model.building.unrolling import by_column, unrolled
from probkb.model.notices import announce
from probkb.model.numeric.exact import to_sympy
from probkb.model.numeric.numbers import Floats, Ints, mapped
from probkb.model.variables.names import Names
from probkb.queries.results import Value
from probkb.table_options import SeriesOptions, check_options
from probkb.temporal.blocks import BLOCK, Block, Early, Late, Stretch
from probkb.temporal.chain import Chain, weighed
from probkb.temporal.emissions import Emissions
from probkb.temporal.opening import Opening, belief_in, log_weight
from probkb.temporal.recursion import floats_of, logs_of, packed
from probkb.temporal.steps import Irregular
from probkb.temporal.trajectory import Trajectory

_MOST_UNROLLED = 2000  # rows


def over_time(
    beliefs: Beliefs, table: object, *, smooth: bool, **options: Unpack[SeriesOptions]
) -> Trajectory:
    """Each step's posteriors, given the rows up to it, or with `smooth`, given all the rows."""
    check_options("smooth" if smooth else "filter", options, SeriesOptions)
    series = Series(beliefs, table, options)
    stretches = list(series.stretches(smooth, kept=True))
    announce([*series.notices, *series.header.notices], options.get("notify"))
    title = "Smoothed" if smooth else "Filtered"
    return Trajectory(title, series.reported, stretches, series.order, series.log_likelihood)


class _Filtered(NamedTuple):
    """A block of rows after the forward pass.

    `beliefs` has the shape (rows, states). `emissions` has the shape (kinds of row, states), and
    `which` gives the kind of each row.
    """

    rows: Cases
    beliefs: Floats
    emissions: Floats
    which: Ints


class Series:
    """A table of steps, ready to be filtered or smoothed.

    `variables` are named as columns are, without a step. `rows`, `unobserved` and `log_likelihood`
    are complete once `stretches` has ended.
    """

    def __init__(self, beliefs: Beliefs, table: object, options: SeriesOptions) -> None:
        self._exact = exact = options.get("exact", False)
        self._opening = opening = Opening(beliefs, options.get("given"), options.get("do"), exact)
        network, timeline = opening.beliefs.network, opening.timeline
        self._chain: Chain | None = None
        try:
            self._chain = self._regular()
            network, late = self._chain.network, self._chain.start + 1
        except Irregular as error:
            self._irregular = error
            network = unrolled(network, late := opening.last + 1)
        own = by_column(network, range(late if self._chain else timeline.first, late + 1))
        names = Names(list(own))
        self.runs = runs_in(tables_in(table), network, names, options, options.get("by"))
        self.header = self.runs[0].data.header
        # Where runs share a table, each row's place among the results, which come run by run.
        places = [run.rows for run in self.runs if run.rows is not None]
        self.order = np.concatenate(places).argsort() if places else None
        firsts = [run.first for run in self.runs]
        first = min(timeline.first, *firsts)
        early = by_column(network, range(first, late + 1))
        for name in own if self._chain else ():
            if early[name].states != own[name].states:
                message = f"{quote(name)} has states in its first steps that later ones lack"
                self._chain, self._irregular = None, Irregular(message)
        if self._chain is None:  # a later step may have other states
            last = max(late, max(firsts) + self._longest() - 1)
            every = by_column(unrolled(network, last), range(first, last + 1))
            own = {name: every[name] for name in own}
        self._members = [variable.name for variable in own.values()]
        self.variables = [replace(variable, name=name) for name, variable in own.items()]
        self.notices = notices_of(self.runs, self.variables)
        self.variables += [
            variable
            for variable in network.variables
            if timeline.step_of(variable.name) is None
            and variable.name not in names.exact
            and (self._chain is None or variable.name in self._chain.fixed)
        ]
        self.reported = {v: each for v, each in enumerate(self.variables) if each.states}
        self.rows = self.unobserved = 0
        self.log_likelihood: Value = sympy.S.Zero if exact else 0.0

    def _regular(self) -> Chain:
        """The model as a hidden Markov model. Raises `Irregular` if it has to be unrolled."""
        if self._exact:
            raise Irregular("the answers are to be exact")
        chain = Chain(self._opening.beliefs.network, self._opening.beliefs.limits)
        decisions = chain.network.names_of(chain.network.decisions)
        if any(chain.timeline.step_of(name) is not None for name in decisions):
            raise Irregular("the steps have decisions")
        return chain

    def _longest(self) -> int:
        """The rows of the longest run, where the whole network is unrolled."""
        if (rows := max(run.size_up_to(_MOST_UNROLLED) for run in self.runs)) > _MOST_UNROLLED:
            raise TooLarge(
                f"{self._irregular.message}, so the whole network is unrolled, and that takes "
                f"at most {_MOST_UNROLLED:,} rows: use fewer",
                self._irregular.place,
            )
        return rows

    @cached_property
    def _emissions(self) -> Emissions:
        assert self._chain
        return Emissions(self._chain, self._members)

    def stretches(self, smooth: bool, kept: bool = False) -> Iterator[Stretch]:
        """The posteriors, run by run. Unless they are `kept` or smoothed, memory does not grow."""
        for run in self.runs:
            self._run, step = run, run.first
            for block in self._blocks(smooth, kept):
                yield Stretch(run.label, range(step, step := step + block.size), block)
                self.rows += block.size

    def _blocks(self, smooth: bool, kept: bool) -> Iterator[Block]:
        """The posteriors of the current run: its first rows in one block, and then the others."""
        chain, opening = self._chain, self._opening
        last = max(chain.start, opening.last) if chain else 0
        seen, later = self._split(last + 1 - self._run.first if chain else _MOST_UNROLLED)
        inference, size = self._begin(seen), len(seen)
        if not smooth:
            each = ((self._given(seen[: i + 1]), range(i, i + 1)) for i in range(size))
            yield self._posteriors(each, size)
        filtered: Iterable[_Filtered] = ()
        if chain and later is not None:
            state, emissions = chain.state(last), self._emissions
            belief = belief_in(inference, state)
            if kept or smooth:  # read it all first, so that a refusal comes before the work
                later = iter(parts := list(later))
                steps = sum(part.size for part in parts)
                chain.require(steps, steps * (1 + (smooth and bool(parts[0].readings))))
            filtered = self._forward(chain, belief, later, size)
            if smooth:
                filtered = list(filtered)
                inference = weighed(inference, state, _backward(chain, filtered))
        if smooth:
            yield self._posteriors([(inference, range(size))], size)
        names = self._members + [v.name for v in self.variables[len(self._members) :]]
        for rows, beliefs, _, _ in filtered:
            yield Late(rows.size, emissions, names, rows, floats_of(beliefs))

    # ---- Reading

    def _parts(self) -> Iterator[Cases]:
        for rows in self._run.cases(self.variables):
            self.unobserved += rows.unobserved()
            if rows.size:
                yield rows

    def _split(self, count: int) -> tuple[list[list[Is]], Iterator[Cases] | None]:
        """The sentences of the first so many rows, and the other rows if there are any."""
        seen: list[list[Is]] = []
        for rows in (parts := self._parts()):
            size, wanted = rows.size, count - len(seen)
            seen += [self._sentences(rows, i, len(seen) + i) for i in range(min(size, wanted))]
            if size > wanted:
                return seen, chained([rows.taken(slice(wanted, size))], parts)
        return seen, None

    def _name(self, v: int, row: int) -> str:
        """The name of the member that column v stands for in this row of the current run."""
        if v >= len(self._members):
            return self.variables[v].name
        return self._opening.timeline.moved(self._members[v], self._run.first + row)

    def _sentences(self, rows: Cases, at: int, row: int) -> list[Is]:
        cells = rows.cells(at, self.variables)
        return [Is(self._name(v, row), (str(cell),)) for v, cell in cells.items()]

    def _impossible(self, row: int, cells: Sequence[Is]) -> ImpossibleEvidence:
        message = (
            f"this row is impossible: {listed(map(str, cells))} has probability 0, "
            "given the rows before it and the facts. Correct it, or the model"
        )
        return self._run.data.table.at_row(row, ImpossibleEvidence(message))

    # ---- The first rows

    def _given(self, seen: Sequence[Sequence[Is]]) -> Inference:
        last = self._run.first + len(seen) - 1
        return self._opening.prepare(last, list(chained(*seen)))

    def _begin(self, seen: Sequence[Sequence[Is]]) -> Inference:
        """The inference given these rows, which are checked and weighed."""
        before = self._opening.prepare(self._run.first + len(seen) - 1)
        total = before.joint()  # raises if the facts are to blame
        for row, cells in enumerate(seen):
            for cell in cells:
                if before.network.names.find(cell.variable) is None:
                    raise self._run.lacking(cell.variable, row)
        if not (after := self._given(seen)).is_possible():
            row = bisect_left(
                range(len(seen)), True, key=lambda i: not self._given(seen[: i + 1]).is_possible()
            )
            raise self._impossible(row, seen[row])
        if self._exact:
            ratio = after.joint().cells[0] / total.cells[0]
            self.log_likelihood += sympy.log(to_sympy(ratio, tuple(after.network.params)))
        else:
            self.log_likelihood += log_weight(after) - log_weight(before)
        return after

    def _posteriors(self, groups: Iterable[tuple[Inference, range]], size: int) -> Block:
        """Each inference answers for some of the first rows."""
        zero = sympy.S.Zero if self._exact else 0.0
        arrays = {v: np.full((size, len(x.states)), zero) for v, x in self.reported.items()}
        for inference, rows in groups:
            network = inference.network
            named = ((v, i, network.names.find(self._name(v, i))) for v in arrays for i in rows)
            wanted = [(v, i, u) for v, i, u in named if u is not None]
            axes = {u: at for at, u in enumerate(sorted({u for _, _, u in wanted}))}
            if not axes:
                continue
            inference.require_decided(axes)
            with unheard():
                _, starts, cells, *_ = inference.marginals(list(axes))
            if self._exact:
                cells = mapped(partial(to_sympy, params=tuple(network.params)), cells)
            for v, i, u in wanted:
                for k, state in enumerate(self.variables[v].states):
                    if (own := network.variables[u].named(state)) is not None:
                        arrays[v][i, k] = cells[starts[axes[u]] + own]
        return Early(size, arrays)

    # ---- The later rows

    def _forward(
        self, chain: Chain, belief: Floats, parts: Iterable[Cases], row: int
    ) -> Iterator[_Filtered]:
        """Filter the parts, which begin at this row."""
        transition, scale = chain.transition
        most = max(1, BLOCK // chain.size)
        for part in parts:
            for start in range(0, part.size, most):
                rows = part.taken(slice(start, start + most))
                with placed(self._run.data.table, row), unheard():
                    logs, which = self._emissions.logs(rows)
                tops = np.nan_to_num(logs.max(axis=(1, 2)), neginf=0)
                terms = np.ascontiguousarray(packed(logs[:, :, 0] - tops[:, None]))
                beliefs = np.empty((len(which), chain.size))
                done, weight = transition.run(belief, terms, which, beliefs)
                row += done
                if done < len(which):
                    raise self._impossible(row, self._sentences(rows, done, row))
                self.log_likelihood += weight + done * scale + float(tops[which].sum())
                yield _Filtered(rows, beliefs, terms, which)


def _backward(chain: Chain, blocks: Sequence[_Filtered]) -> Floats:
    """Smooths the blocks. Returns the log likelihood of their rows in each state before them."""
    back, ones = chain.transition[0].turned(), np.ones((1, chain.size))
    belief, before = ones[0].copy(), ones.copy()
    for _, beliefs, emissions, which in reversed(blocks):
        back.run(belief, emissions, which, beliefs, backward=True)
    back.run(belief, ones, np.zeros(1, np.int64), before)
    return logs_of(before[0])
