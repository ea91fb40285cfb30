"""Exact, independent draws of whole worlds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from probkb.display.report import Report, Result
from probkb.engine import ONLY_ASKED, Limits, exact_draws
from probkb.errors import TooLarge, whole_number
from probkb.logic.words import how_many
from probkb.model.continuous.values import draw_within
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Ints
from probkb.model.variables.variable import Variable
from probkb.queries.query import Query


class Samples(Result, Sequence[dict[str, Any]]):
    """A dict from variables to states for each draw. A continuous variable or a count has a number.

    It can be sliced. `columns` has a numpy array for each variable: pass it to `pandas.DataFrame`.
    `kb.score` and `probkb.fit` take the samples as they are. The same seed, model, evidence and
    limits give the same draws.

    Nothing is rejected, so a condition of probability 1e-700 is as quick as any other. The
    ancestors of the evidence are drawn by walking the exact computation backwards, and all other
    variables forwards from their parents. Sampling is therefore `TooLarge` only where weighing the
    evidence is, or where the draws themselves, at about a byte a state, pass 2 GiB and the memory
    limit.
    """

    def __init__(
        self, variables: Sequence[Variable], drawn: Sequence[NDArray[Any]], n: int, condition: str
    ) -> None:
        self._variables, self._drawn, self._n, self._condition = variables, drawn, n, condition

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        """Each variable's draws as an array, for `pandas.DataFrame` and the like."""
        return {
            variable.name: np.array(variable.states, object)[drawn]
            if variable.points is None
            else drawn
            for variable, drawn in zip(self._variables, self._drawn)
        }

    def __len__(self) -> int:
        return self._n

    @overload
    def __getitem__(self, at: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, at: slice) -> Samples: ...
    def __getitem__(self, at: int | slice) -> dict[str, Any] | Samples:
        if isinstance(at, slice):
            drawn = [column[at] for column in self._drawn]
            return Samples(self._variables, drawn, len(range(self._n)[at]), self._condition)
        i = range(self._n)[at]
        return {
            variable.name: variable.states[drawn[i]] if variable.points is None else drawn[i].item()
            for variable, drawn in zip(self._variables, self._drawn)
        }

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for start in range(0, self._n, 1024):
            part = self[start : start + 1024]
            columns = [column.tolist() for column in part.columns.values()]
            for row in zip(*columns) if columns else [()] * len(part):
                yield dict(zip(part.columns, row))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other))

    def __repr__(self) -> str:
        return f"<{self._title()}>"

    def _title(self) -> str:
        return f"{how_many(self._n, 'sample')}{self._condition}"

    def reports(self, most: int | None = None) -> list[Report]:
        rows = (tuple(world.values()) for world in self[:most])
        names = [variable.name for variable in self._variables]
        return [Report.cut(self._title(), names, rows, most, self._n, "samples")]

    def to_json(self) -> list[dict[str, Any]]:
        return list(self)


def generator(seed: object) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else whole_number(seed, "a seed", 0))


def sample(query: Query, n: int, seed: int | None) -> Samples:
    n, random = whole_number(n, "the number of samples", 0), generator(seed)
    inference = query.prepare(needs=ONLY_ASKED)
    inference.require_decided(inference.network.decisions)
    network, limits, simulation = inference.network, inference.limits, None
    if network.cycles or query.after.is_implicit(query.given):
        from probkb.engine import Simulation

        simulation = Simulation(query.after, None, query.given)
        network = simulation.network
    variables = network.variables[: len(query.network)]  # The rest are helpers.
    kinds = list(map(_kind, variables))
    if (needed := n * sum(kind.itemsize for kind in kinds)) > max(limits.memory, Limits.memory):
        raise TooLarge(
            f"{n:,} samples of {len(variables):,} variables do not fit in the memory limit: "
            "draw them in parts, each with its own seed, or raise kb.limits",
            memory=needed,
        )
    drawn = [np.empty(n, kind) for kind in kinds]

    def keep(at: Ints, states: Mapping[int, Ints], values: Mapping[int, Floats]) -> None:
        for v, column in enumerate(drawn):
            if v in values or variables[v].points is None:
                column[at] = values.get(v, states[v])
            else:
                column[at] = _values(network, v, states, len(at), random)

    if simulation:
        for at in simulation.draws(n, random):
            keep(at, simulation.states, simulation.values)
    else:
        for at, states in exact_draws(inference, n, random):
            keep(at, states, {})
    return Samples(variables, drawn, n, query.condition_text())


def _kind(variable: Variable) -> np.dtype[Any]:
    """The type of a variable's column, which holds its states' positions, or else its values."""
    if variable.points is None:
        return np.min_scalar_type(len(variable.states) - 1)
    return np.dtype(np.int64 if variable.is_whole else float)


def _values(
    network: Network, v: int, states: Mapping[int, Ints], n: int, random: np.random.Generator
) -> Any:
    """A continuous variable's values, each within the piece that was drawn."""
    family = {u: np.broadcast_to(states[u], n) for u in (v, *network.parents[v])}
    return draw_within(network, v, family, random)
