"""A question as a function of some of the model's numbers."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probkb.decisions.terms import with_p_terms
from probkb.deferred import SympyExpr
from probkb.engine import listener
from probkb.errors import ModelError, ProbKBError, TooLarge, UnknownName
from probkb.logic.arithmetic import extreme
from probkb.logic.words import listed, quote, spelled
from probkb.model.budget import require_memory, within
from probkb.model.cpds import TabularCPD
from probkb.model.network import Network
from probkb.model.numeric.numbers import Bools, Exact, Floats, exact_number, mapped
from probkb.model.variables.names import Params, repeated
from probkb.queries.horizon import Horizon
from probkb.queries.probability import asked, listed_in
from probkb.queries.query import Arguments, Query
from probkb.queries.results import Distribution
from probkb.varying.compiled import Compiled, Run
from probkb.varying.inputs import Arrays, Batch, Input

_BYTES_A_PIECE, _WORK_A_PIECE, _LEAST_ROWS = 32 << 20, 1 << 29, 2048


class Function:
    """A question that is compiled once, and then answered for whole arrays of other numbers.

    Call it with an array for each input. The arrays broadcast, as in numpy. Given torch tensors, it
    returns a tensor, with autograd.

    - A param takes one number, and so does a variable that is true or false.
    - Any other variable takes a last axis of states. Each row must sum to 1 as nearly as float32
      can, and is divided by its sum, so a gradient has no part that would only scale a row.
    - A pattern such as `X[*]` takes an axis of members, before any axis of states.
    - If the question is a distribution, as `P(Sum)` is, the result ends in an axis of states.

    Some questions are not compiled: where an input stands in a density or a comparison, or in a
    formula of over 4,096 cells; in a model that compares continuous variables; after Jeffrey's
    rule; and where the circuit would pass the limits. Each row is then an ordinary question, which
    takes milliseconds, and has no gradient. So is a row whose evidence is below 1e-250.
    """

    def __init__(self, asked: Arguments, inputs: Iterable[object]) -> None:
        names, params = list(map(spelled, inputs)), asked.horizon.ahead.network.params
        self._base = base = _resolved(asked, [x for x in names if x not in params])
        self._asked, self._limits, network = asked, base.beliefs.limits, base.network
        lists = iter(base.lists)
        self._inputs = [
            Input(x) if x in params else Input.of_priors(x, network, base.positions(next(lists)))
            for x in names
        ]
        _require_distinct(self._inputs, network)
        self.inputs, self.question = tuple(names), str(base)
        self.states = [network.variables[v].states for v in base.positions(listed_in(base))]
        self._shape = tuple(map(len, self.states))
        if 0 in self._shape:
            raise ModelError(f"{self.question} has no list of states: ask about a range, or its E")
        self._compiled: Compiled | None = None
        try:
            self._compiled = Compiled(self._with(network).resolved(exact=True), base, self._inputs)
        except ProbKBError as error:
            is_comparison = isinstance(error, UnknownName) and error.name in params
            self._why_not = "a sentence has a param" if is_comparison else error.message
            if all(params.get(name, 0) is not None for name in names):
                self._ask(network)  # If the question itself is at fault, this says so.

    def __repr__(self) -> str:
        how = "" if self._compiled else f", row by row, since {self._why_not}"
        return f"<Function {self.question:.100} of {listed(self.inputs)}{how}>"

    def __call__(self, *inputs: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch and any(isinstance(x, torch.Tensor) for x in inputs):
            from probkb.varying.autograd import on_tensors

            return on_tensors(self, inputs)
        return self._values(Arrays(self._inputs, inputs))[0][()]

    def gradient(self, *inputs: ArrayLike) -> tuple[Floats, ...]:
        """For each input, the derivative of each answer by its own row of that input.

        Each array has the shape of the answers, followed by any axes of members and states.
        """
        batch, cells = Arrays(self._inputs, inputs), prod(self._shape)
        found = self._slopes(batch, np.eye(cells)[:, :, None])
        shapes = (batch.shape + self._shape + each.shape for each in self._inputs)
        return tuple(x.reshape(shape)[()] for x, shape in zip(found, shapes))

    # ---- Batches

    def _uses(self, name: str) -> bool:
        return not self._compiled or name in self._compiled.used

    def _pieces(self, batch: Batch, results: int) -> Iterator[tuple[slice, list[Floats]]]:
        """The rows in pieces that keep to the limits, for a result of so many numbers a row."""
        rows, limits, compiled = prod(batch.shape), self._limits, self._compiled
        with within(limits.memory):
            require_memory(
                8 * rows * results, f"the result for {rows:,} rows", "give fewer at once"
            )
        step = 1
        if compiled:
            if (work := rows * compiled.cost) > limits.operations:
                raise TooLarge(
                    f"{rows:,} rows take about {work:.2g} operations, and the limit is "
                    f"{limits.operations:.2g}: give fewer, or raise it (kb.limits, or --operations)"
                )
            row_bytes = 16 * (compiled.size + len(self._inputs) + 1)
            # A piece should fit the cache, but be long enough to repay Python's work on each step.
            step = max(_BYTES_A_PIECE // row_bytes, _LEAST_ROWS)
            step = min(step, max(_WORK_A_PIECE // compiled.cost, _LEAST_ROWS // 8))
            step = max(1, min(step, int(limits.memory / 2 // row_bytes)))
        for start in range(0, rows, step):
            some = slice(start, min(start + step, rows))
            yield some, batch.piece(some)
            if listen := listener.get():
                listen(some.stop - start, rows)

    def _values(self, batch: Batch, may_cut: bool = False) -> tuple[Floats, int]:
        """The answers, and the number of rows in which some probability was cut to 0 or 1."""
        cells, cut = prod(self._shape), 0
        pieces = []
        for some, arrays in self._pieces(batch, 2 * cells):
            found = np.full((cells, some.stop - some.start), np.nan)
            is_cut = np.zeros(found.shape[1], bool)
            if self._compiled:
                run = self._compiled.run(arrays, found.shape[1])
                is_cut |= self._strays(run, batch, some, may_cut)
                for into, output in zip(found, run.outputs):
                    into[:] = output.value + 0  # The sum turns -0 into 0.
                found[0, run.is_lost | run.is_rough] = np.nan
            for i in np.flatnonzero(~np.isfinite(found).all(axis=0)).tolist():
                with self._naming(batch, some.start + i, arrays, i):
                    found[:, i], is_cut[i] = self._row([x[..., [i]] for x in arrays], may_cut)
            pieces.append(found.T)
            cut += int(is_cut.sum())
        whole = np.concatenate(pieces) if pieces else np.empty(0)
        return whole.reshape(batch.shape + self._shape), cut

    @np.errstate(all="ignore")
    def _slopes(self, batch: Batch, seeds: Floats) -> list[Floats]:
        """For each input, an array (rows, seeds, *shape) of derivatives of weighed sums of answers.

        `seeds` is (seeds, cells, rows) of the weights, or has one column that serves all the rows.
        """
        if not self._compiled:
            raise ModelError(f"{self.question} has no gradient here, since {self._why_not}")
        rows, found = prod(batch.shape), list[Floats]()
        seeds = np.broadcast_to(seeds, (*seeds.shape[:2], rows))
        results = len(seeds) * sum(prod(each.shape) for each in self._inputs)
        for some, arrays in self._pieces(batch, results):
            found = found or [np.zeros((rows, len(seeds), *x.shape)) for x in self._inputs]
            run = self._compiled.run(arrays, some.stop - some.start, for_slopes=True)
            self._strays(run, batch, some, False)
            is_bad = np.zeros(run.rows, bool) | run.is_lost
            for k, weights in enumerate(seeds[..., some]):
                slopes = run.slopes(zip(run.outputs, weights))
                for into, node in zip(found, run.inputs):
                    if node in slopes:
                        into[some, k] = np.moveaxis(slopes[node], -1, 0)
                        is_bad |= ~np.isfinite(slopes[node]).reshape(-1, run.rows).all(axis=0)
            for output in run.outputs:
                is_bad |= ~np.isfinite(output.value)
            for i in np.flatnonzero(is_bad).tolist():
                with self._naming(batch, some.start + i, arrays, i):
                    self._row([x[..., [i]] for x in arrays], False)  # It may know the cause.
                    raise ModelError("the slope is infinite, or past what floats can work out")
        return found or [np.empty(0)] * len(self._inputs)

    def _strays(self, run: Run, batch: Batch, some: slice, may_cut: bool) -> Bools:
        """The rows in which some entry was no probability. Unless it may be cut, that raises."""
        assert self._compiled
        found = np.zeros(run.rows, bool)
        for entry, is_stray in run.strays.items():
            found |= is_stray
            owner = self._compiled.owners.get(entry)
            if not (may_cut and owner and len(owner.states) == 2):
                table = f"the table of {quote(owner.name)}" if owner else "a noisy-max"
                i, arrays = int(is_stray.argmax()), [node.value for node in run.inputs]
                with self._naming(batch, some.start + i, arrays, i, entry):
                    raise ModelError(
                        f"{entry!s:.100} in {table} is {run.known[entry].value[i]:.12g}: "
                        "a probability is from 0 to 1"
                    )
        return found

    @contextmanager
    def _naming(
        self, batch: Batch, row: int, arrays: Sequence[Floats], i: int, entry: SympyExpr = None
    ) -> Iterator[None]:
        """Around the work on one row, which is column i of the arrays. An error gets its inputs."""
        token = listener.set(None)  # Progress is counted in rows.
        try:
            yield
        except ProbKBError as error:
            each = [
                f"{x.name}{batch.index(k, row)}" + ("" if x.shape else f" = {array[i]:.12g}")
                for k, (x, array) in enumerate(zip(self._inputs, arrays))
                if entry is None or x.name in map(str, entry.free_symbols)
            ]
            error.message = f"where {listed(each, 5)}: {error.message}"
            raise
        finally:
            listener.reset(token)

    # ---- One row, as an ordinary question

    def _row(self, arrays: Sequence[Floats], may_cut: bool) -> tuple[list[float], bool]:
        """The answers, and whether some probability was cut."""
        network = self._base.network
        params, tables = Params(network.params), dict[int, TabularCPD]()
        for each, array in zip(self._inputs, arrays):
            if each.variables:
                tables |= each.tables(each.rows(array)[..., 0])
            else:
                params[each.name] = exact_number(array.item())
        network = (network.replacing(tables) if tables else network).changed(params=params)
        if may_cut:
            with suppress(ModelError):
                return self._ask(network), False
            network = _cut(network)
        return self._ask(network), may_cut

    def _with(self, network: Network) -> Arguments:
        return self._asked._replace(horizon=Horizon(replace(self._base.beliefs, network=network)))

    def _ask(self, network: Network) -> list[float]:
        with within(self._limits.memory):
            found = asked(with_p_terms(self._with(network).resolved()))
        cells = [float(x) for x in (found.values() if isinstance(found, Distribution) else [found])]
        if not np.isfinite(cells).all():
            raise TooLarge(f"{self.question} is past the range of floats")
        return cells


def _resolved(asked: Arguments, variables: Sequence[str]) -> Query:
    """The query, with a list for each of these inputs. A slip in one may be meant as a param."""
    params = asked.horizon.ahead.network.params
    try:
        query = asked.resolved(lists=variables)
        for names in query.lists:
            query.positions(names)
    except UnknownName as error:
        if error.name in variables and (params or params.fixed):
            error.message = f"{params.missing(error.name).message}\nAnd {error.message}"
        raise
    return query


def _require_distinct(inputs: Sequence[Input], network: Network) -> None:
    if not inputs:
        raise ModelError("name at least one input: a param, or a variable without parents")
    names = [name for x in inputs for name in list(map(network.quoted, x.variables)) or [x.name]]
    if twice := repeated(names):
        raise ModelError(f"{twice} is among the inputs twice: name it once")


def _cut(network: Network) -> Network:
    """The network with each entry of a row of two states held between 0 and 1."""

    def cut(entry: Any) -> Any:
        return extreme(extreme(entry, 0, "max"), 1, "min")

    pairs = (
        (v, x) for v, x in enumerate(network.cpds) if x.is_symbolic() and network.sizes[v] == 2
    )
    return network.replacing(
        {v: x.with_numbers(Exact(mapped(cut, x.numbers.exact))) for v, x in pairs}
    )
