"""Arithmetic over P terms that keeps its digits: in floats with error bounds, else in fractions."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import Any, TypeAlias

import numpy as np

from probkb.engine import SAFE, Inference
from probkb.errors import ModelError, TooLarge
from probkb.logic.arithmetic import fraction_of
from probkb.logic.tree import Expr, Name, Probability, walk
from probkb.model.budget import heed
from probkb.model.numeric.entries import require_declared
from probkb.queries.cells import Cell, Information
from probkb.queries.intervals import (
    TOLERATED_ERROR,
    WANTED_ERROR,
    Bounded,
    MayBeZero,
    bounded_weights,
    share,
)
from probkb.queries.query import Query

Leaf: TypeAlias = Fraction | Expr  # a number, a param or a P term

_UNASKED_OPERATIONS = 1e10  # what fractions may cost when floats were asked for


class Terms:
    """The numbers, params and P terms of a query's arithmetic. Each is worked out once."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self.rough = cache(partial(bounded, query))
        self._exact = cache(self._in_fractions)

    def work_out(
        self, formula: Callable[[Callable[[Leaf], Bounded]], Bounded], name: object
    ) -> Bounded:
        """A formula over the terms: in floats if its digits survive, or else in fractions."""
        rough: Bounded | None = None
        with suppress(MayBeZero):
            rough = formula(self.rough)
        if rough is not None and rough.error <= WANTED_ERROR:
            return rough
        is_costly = True
        try:
            exact: Bounded = formula(self._exact)
            if exact.error <= WANTED_ERROR:
                return exact
        except (ModelError, TooLarge, MayBeZero) as error:  # Floats met every other ModelError.
            is_costly = not isinstance(error, ModelError)
        if rough is not None and rough.error <= TOLERATED_ERROR:
            return rough
        raise _digits_lost(name, rough, is_costly)

    def _in_fractions(self, leaf: Leaf) -> Bounded:
        if not isinstance(leaf, Probability):
            return self.rough(leaf)
        return Bounded(fraction_of(exactly(self._numeric.about(leaf)), "P"))

    @cached_property
    def _numeric(self) -> Query:
        beliefs = self._query.beliefs
        limits = beliefs.limits.at_most(_UNASKED_OPERATIONS)
        beliefs = replace(beliefs, network=beliefs.network.numeric, limits=limits)
        return replace(self._query, beliefs=beliefs, exact=True)


def exactly(query: Query) -> Any:
    """The engine's exact number for one P term, which may be a cell of a table."""
    if isinstance(query.question, Cell):
        return _cells(query, query.question, None)
    inference, formula = query.bound()
    return inference.split(formula).probability


def bounded(query: Query, leaf: Leaf, least: float = 0) -> Bounded:
    """A number, a param's value, or a probability from floats with at `least` this error."""
    heed()  # An entropy has tens of thousands of leaves.
    if isinstance(leaf, Probability):
        query = replace(query.about(leaf), exact=False)
        if isinstance(leaf, Cell):
            found: Bounded = _cells(query, leaf, least)
            return found
        inference, formula = query.bound()
        return share(*bounded_weights(inference.split(formula), steps_in(inference), least=least))
    if isinstance(leaf, Fraction):
        return Bounded(leaf)
    assert isinstance(leaf, Name)
    require_declared(leaf, query.network.params)
    return Bounded(query.network.param_values()[leaf.variable])


def _cells(query: Query, cell: Cell, least: float | None) -> Any:
    """A cell's value, from its table, which is worked out only once.

    The value is exact if `least` is None, and otherwise a float with at least that error.
    """
    if (key := (query.beliefs, query.given, query.do, least)) not in cell.table.known:
        inference, weights = cell.table.run(query)
        if least is None:
            found = weights.cells / weights.cells.sum()
        else:
            each = bounded_weights(weights, steps_in(inference), least)
            total, is_certain = sum(each, Bounded()), sum(map(bool, each)) == 1
            found = [Bounded(Fraction(bool(x))) if is_certain else x / total for x in each]
        cell.table.known[key] = found
    return cell.table.known[key][cell.position]


def information_in_floats(query: Query) -> float | None:
    """A question that is one `H` or `I`, by numpy, which is far faster than intervals.

    The result is None for any other question, and where floats might lose the answer's digits.
    """
    if not isinstance(asked := query.question, Information):
        return None
    cell = next(part for part in walk(asked) if isinstance(part, Cell))
    inference, weights = cell.table.run(query.about(cell))
    p = (weights.cells / weights.cells.sum()).reshape(cell.table.shape)
    if weights.needed_logs or p[p > 0].min() < SAFE:
        return None

    def mean_log(axes: Collection[int]) -> float:
        margin = p.sum(axis=tuple(i for i in range(p.ndim) if i not in axes))
        margin = np.extract(margin > 0, margin)
        return float((margin * np.log2(margin)).sum())

    # H(X | Z) = H(X, Z) - H(Z), and I(X; Y | Z) = H(X, Z) + H(Y, Z) - H(X, Y, Z) - H(Z).
    given, *sides = map(mean_log, asked.groups)
    whole = mean_log(range(p.ndim))
    found = given - sum(sides) + whole * (len(sides) - 1)
    # None of the four entropies is above the whole one. The rounding of a long sum grows as the
    # square root of its length.
    error = 4 * (2 - whole) * (steps_in(inference) + p.size**0.5) * np.finfo(float).eps
    return found if error <= WANTED_ERROR * found else None


def steps_in(inference: Inference) -> int:
    """How often a world's weight is rounded: for each table, state and fact.

    Each use of Jeffrey's rule brings in the error of another run.
    """
    network, evidence = inference.network, inference.evidence
    runs = 1 + sum(each.fact.kind == "probability" for each in evidence)
    return int(runs * (len(network) + sum(network.sizes) + len(evidence)))


def _digits_lost(name: object, rough: Bounded | None, is_costly: bool) -> ModelError | TooLarge:
    known = (
        "a divisor may be 0, or a floor or a choice be at its edge"
        if rough is None
        else f"it is {rough}"
    )
    lost = f"{name!s:.300} loses its digits in floats ({known}), and"
    if is_costly:
        return TooLarge(
            f"{lost} fractions cost too much", tip=": ask for an exact answer to try them"
        )
    return ModelError(f"{lost} a density gives no exact answer: ask without the subtraction")
