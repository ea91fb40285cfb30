"""A counterfactual's probability, or its bounds over all mechanisms that fit the tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np

from probkb.causes.couplings import Gains, extremes
from probkb.causes.twin import Twin, TwinTable
from probkb.deferred import sympy
from probkb.display.numbers import number
from probkb.display.report import Report, Result
from probkb.errors import ModelError, TooLarge
from probkb.logic.formula import grid
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Probability
from probkb.logic.words import listed, quote
from probkb.model.cpds import TabularCPD
from probkb.model.numeric.exact import as_fraction
from probkb.model.numeric.numbers import Exact, Ints
from probkb.model.variables.variable import Variable
from probkb.queries.probability import shown
from probkb.queries.query import Query
from probkb.queries.results import Value

_MOST_CELLS = 1 << 19  # of one table over both worlds, which is worked out in fractions


@dataclass(frozen=True)
class Counterfactual(Result):
    """Every mechanism gives a value from `low` to `high`. If `tight`, some reach both ends.

    `tables` names the variables whose mechanisms the model leaves open.

    Each variable's noise is independent of the others'. A table is open if `had` can affect it, it
    leads both to the sentence and to something seen, and it has a number other than 0 and 1.

    - With none, `low == high`, from a twin network. Whether a noisy-or's cause would take effect is
      the same in both worlds.
    - With one, the bounds are tight, from an exact linear programme over its response functions.
    - With more, they are valid but not `tight`, from Fréchet's bounds on each pair of entries.

    Limits:

    - One table also gives valid bounds with `tight` false if `had` changes a continuous parent of
      it, if it is written as rules over more than 16,384 cases or pairs of cases, or if its cases
      are tied in cycles that have more than 65,536 response functions.
    - A table of more than 524,288 numbers over both worlds is refused with `TooLarge`.
    - Rows that share a rule, as in `P(Y | A or B)`, share their numbers and not their outcome.
    - With `exact`, a fixed answer keeps params as symbols. Bounds use their values.
    - A continuous variable between `had` and the sentence may be seen as a range, but not as one
      value.
    """

    question: str
    low: Value
    high: Value
    tight: bool
    tables: tuple[str, ...] = ()

    def _headline(self) -> str:
        low, high = number(self.low), number(self.high)
        return f"{self.question} " + (f"= {low}" if low == high else f"is in [{low}, {high}]")

    def reports(self, most: int | None = None) -> list[Report]:
        if number(self.low) == number(self.high):
            return [Report(self._headline())]
        note = (
            f"It depends on the mechanism behind {listed(map(quote, self.tables))}, which a table "
            "does not give. "
            + ("Both ends can be reached." if self.tight else "It may be narrower.")
        )
        return [Report(self._headline(), notes=[note])]

    def __repr__(self) -> str:
        return f"<Counterfactual {self._headline()}>"


def counterfactual(query: Query) -> Counterfactual:
    """The query's `do` is what would have been otherwise. Its condition is what was seen."""
    beliefs, had, exact = query.beliefs, query.do, query.exact
    if isinstance(query.question, Probability) and query.question.do:
        raise ModelError(
            f"a counterfactual takes no do( … ): write what would have been otherwise as "
            f'had="{query.question.do}"'
        )
    if had is None or not conjuncts(had):
        raise ModelError('had names what would have been otherwise, as in had="not Rain"')
    given = "" if query.given is None else f", given {query.given}"
    question = f"P({query.sentence}, had {had}{given})"
    twin = Twin(replace(query, do=None), had)
    if not twin.tables:
        inference = twin.inference()
        p = shown(query, inference.split(inference.bind(twin.sentence)).probability)
        return Counterfactual(question, p, p, True)
    if exact and beliefs.network.params:  # bounds compare numbers
        if missing := [name for name, value in beliefs.network.params.items() if value is None]:
            raise ModelError(
                f"bounds need a number for the param {listed(missing)}: write param {missing[0]} = "
                f"0.1, or call with_params({missing[0]}=0.1)"
            )
        twin = Twin(replace(query, beliefs=beliefs.at_values(), do=None), had)
    low, high, tight = _tight_bounds(twin) or (*_frechet_bounds(twin), False)
    high = min(max(high, 0), 1)  # rounding can carry floats past these
    ends = map(sympy.Rational if exact else float, (min(max(low, 0), high), high))
    names = tuple(twin.name(table.actual) for table in twin.tables)
    return Counterfactual(question, next(ends), next(ends), tight, names)


def _tight_bounds(twin: Twin) -> tuple[Fraction, Fraction, bool] | None:
    """Balke and Pearl's linear programme, or None unless just one small table is open.

    One run of the engine gives the weight of each pair of its entries, one from each world.
    """
    table, *others = twin.tables
    if others or table.is_merged:
        return None
    inference = twin.inference()
    sizes, known = inference.network.sizes, twin.known
    axes = [v for v in _scope(table) if v not in known]
    if prod(sizes[v] for v in axes) > _MOST_CELLS:
        return None
    formula = inference.bind(twin.sentence)
    cells = inference.joint([formula, *axes]).cells.reshape(2, -1)
    fraction = as_fraction if inference.exact else Fraction
    holding = np.flatnonzero(cells[0] != 0)
    world: dict[int, int | Ints] = dict(known)
    world.update(zip(axes, np.unravel_index(holding, [sizes[v] for v in axes])))
    cases = (_case(parents, world, sizes) for parents in (table.before, table.after))
    entries = np.broadcast_arrays(*cases, world[table.actual], world[table.copy])
    rows, same, size = table.rows(), Fraction(0), sizes[table.actual]
    gains: Gains = {}
    for cell, a, b, x, y in zip(cells[0, holding], *(each.tolist() for each in entries)):
        if a == b:  # the same causes give the same outcome
            same += fraction(cell) / rows[a, x] * (x == y)
            continue
        if a > b:
            a, b, x, y = b, a, y, x
        gain = gains.setdefault((a, b), np.full((size, size), Fraction(0)))
        gain[x, y] += fraction(cell) / (rows[a, x] * rows[b, y])
    low, high, tight = extremes(rows, gains)
    total = fraction(cells.sum())
    return (same + low) / total, (same + high) / total, tight


def _frechet_bounds(twin: Twin) -> tuple[Fraction | float, Fraction | float]:
    """Bounds for any number of open tables, which need not be tight.

    Each world is bounded by taking every pair of outcomes at its least, or at its most. That bounds
    the sentence and also its negation, and the narrower of the two results is kept.
    """
    (least, least_not), (most, most_not) = (_bounding(twin, upper) for upper in (False, True))
    return max(least, 1 - most_not), min(most, 1 - least_not)


def _bounding(twin: Twin, upper: bool) -> list[Fraction | float]:
    """The upper or lower bounds on the sentence and on its negation.

    Each open table gets an observed child, which weighs each pair of outcomes by Fréchet's bound.
    """
    weighers = {}
    for table in twin.tables:
        twin.make_uniform(table.copy)
        weighers[
            twin.add(Variable(f"bound on {twin.name(table.copy)}"), _weigher(twin, table, upper))
        ] = 0
    inference = twin.inference()
    weights = inference.at(weighers).joint([inference.bind(twin.sentence)], allow_zero=True)
    total, sizes = inference.joint(), [inference.network.sizes[t.copy] for t in twin.tables]
    if inference.exact:
        return [as_fraction(w * prod(sizes) / total.cells[0]) for w in weights.cells]
    logs = weights.logs - total.logs[0] + np.log(sizes).sum()
    return list(np.exp(np.minimum(logs, 0)))


def _weigher(twin: Twin, table: TwinTable, upper: bool) -> TabularCPD:
    """Fréchet's bound on P(the copy's outcome | the actual one, and the parents of both)."""
    sizes = {v: len(twin.variables[v].states) for v in _scope(table)}
    axes = {v: size for v, size in sizes.items() if v not in twin.known}
    if prod(axes.values()) > _MOST_CELLS:
        raise TooLarge(
            f"over both worlds, the table of {quote(twin.name(table.actual))} has more than "
            f"{_MOST_CELLS:,} numbers: write it as rules, a definition or a noisy-or"
        )
    world: dict[int, int | Ints] = {**twin.known, **grid(axes)}
    rows = table.rows()
    a, b = (_case(parents, world, sizes) for parents in (table.before, table.after))
    x, y = world[table.actual], world[table.copy]
    p, q = rows[a, x], rows[b, y]
    both = np.minimum(p, q) if upper else np.maximum(p + q - 1, 0)
    # An outcome that cannot happen is divided by 1.
    shares = (np.where(a == b, p * (x == y), both) / (p + (p == 0) * 1)).ravel()
    return TabularCPD(tuple(map(twin.name, axes)), Exact(np.stack([shares, 1 - shares], axis=1)))


def _scope(table: TwinTable) -> list[int]:
    return list(dict.fromkeys([*table.before, *table.after, table.actual, table.copy]))


def _case(
    parents: Sequence[int],
    world: Mapping[int, int | Ints],
    sizes: Sequence[int] | Mapping[int, int],
) -> Any:
    return np.ravel_multi_index([world[p] for p in parents], [sizes[p] for p in parents])
