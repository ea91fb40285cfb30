"""A counterfactual's probability, or its bounds over all mechanisms that fit the tables."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from math import prod

import numpy as np

from probkb.causes.couplings import Gains, extremes
from probkb.causes.twin import DEEPEST, Twin, TwinTable, as_fractions
from probkb.deferred import sympy
from probkb.display.numbers import number
from probkb.display.report import Report, Result
from probkb.errors import ModelError, TooLarge
from probkb.logic.formula import grid
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Probability
from probkb.logic.words import listed, quote
from probkb.model.cpds import TabularCPD, uniform
from probkb.model.numeric.exact import as_fraction
from probkb.model.numeric.numbers import Exact, mapped
from probkb.model.variables.variable import Variable
from probkb.queries.probability import shown
from probkb.queries.query import Query
from probkb.queries.results import Value

_MOST_CELLS = 1 << 19  # of one table over both worlds, which is worked out in fractions
_NOISE = 1e-10  # A smaller difference from 1 may be nothing but rounding.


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
    - In floats, bounds are refused with `TooLarge` if both what was seen and an entry of an open
      table have probabilities below 1e-2171. As with `P`, an answer too small for a float is 0.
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
    twin = Twin(query, had)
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
        twin = Twin(replace(query, beliefs=beliefs.at_values()), had)
    if not exact:
        _refuse_if_too_rare(twin)
    low, high, tight = _tight_bounds(twin) or (*_frechet_bounds(twin), False)
    high = min(max(high, 0), 1)  # rounding can carry floats past these
    low, kind = min(max(low, 0), high), sympy.Rational if exact else float
    names = tuple(twin.name(table.actual) for table in twin.tables)
    return Counterfactual(question, kind(low), kind(high), tight, names)


def _refuse_if_too_rare(twin: Twin) -> None:
    """Refuse the one case in which the numbers that `as_fractions` drops could matter."""
    logs = ((table, table.numbers.logs) for table in twin.tables)
    rare = next((table for table, own in logs if own[own > -np.inf].min() < DEEPEST / 2), None)
    if rare and twin.inference().joint().logs[0] < DEEPEST / 2:
        raise TooLarge(
            f"what was seen and an entry of {quote(twin.name(rare.actual))} both have "
            f"probabilities below e^{DEEPEST // 2}, where bounds in floats lose their digits: "
            "ask for an exact answer, or check for a reading that is far out of range"
        )


def _tight_bounds(twin: Twin) -> tuple[Fraction, Fraction, bool] | None:
    """Balke and Pearl's linear programme, or None unless just one small table is open.

    One run of the engine gives the weight of each pair of its entries, one from each world.
    """
    table, *others = twin.tables
    axes = twin.axes(*table.scope)
    if others or table.is_merged or prod(axes.values()) > _MOST_CELLS:
        return None
    inference = twin.inference()
    weights = inference.joint([inference.bind(twin.sentence), *axes])
    holding = np.flatnonzero(weights.possible.reshape(2, -1)[0])
    cells, total = weights.cells[holding], weights.cells.sum()
    if inference.exact:
        cells, total = mapped(as_fraction, cells), as_fraction(total)
    else:
        cells, total = as_fractions(cells, weights.logs[holding] - weights.scales), Fraction(total)
    states = dict(zip(axes, np.unravel_index(holding, list(axes.values()))))
    entries = np.broadcast_arrays(*twin.entries(table, states))
    rows, same, size = table.rows(), Fraction(0), twin.size(table.actual)
    gains: Gains = {}
    for cell, a, b, x, y in zip(cells, *(each.tolist() for each in entries)):
        if not (rows[a, x] and rows[b, y]):  # an entry that was too small to keep
            continue
        if a == b:  # the same causes give the same outcome
            same += cell / rows[a, x] * (x == y)
            continue
        if a > b:
            a, b, x, y = b, a, y, x
        gain = gains.setdefault((a, b), np.full((size, size), Fraction(0)))
        gain[x, y] += cell / (rows[a, x] * rows[b, y])
    low, high, tight = extremes(rows, gains)
    return (same + low) / total, (same + high) / total, tight


def _frechet_bounds(twin: Twin) -> tuple[Fraction | float, Fraction | float]:
    """Bounds for any number of open tables, which need not be tight.

    Each world is bounded by taking every pair of outcomes at its least, or at its most. That bounds
    the sentence and also its negation, and the narrower of the two results is kept.
    """
    (least, least_not), (most, most_not) = (_bounding(twin, upper) for upper in (False, True))
    low, high = 1 - most_not, 1 - least_not
    noise = _NOISE if isinstance(low, float) else 0
    return least if low < noise else max(least, low), most if high < noise else min(most, high)


def _bounding(twin: Twin, upper: bool) -> list[Fraction | float]:
    """The upper or lower bounds on the sentence and on its negation.

    Each open table gets an observed child, which weighs each pair of outcomes by Fréchet's bound.
    """
    weighers, sizes = {}, [twin.size(table.copy) for table in twin.tables]
    for table, size in zip(twin.tables, sizes):
        twin.cpds[table.copy] = uniform(size)
        child = Variable(f"bound on {twin.name(table.copy)}")
        weighers[twin.add(child, _weigher(twin, table, upper))] = 0
    inference = twin.inference()
    weights = inference.at(weighers).joint([inference.bind(twin.sentence)], allow_zero=True)
    total = inference.joint()
    if inference.exact:
        return [as_fraction(w * prod(sizes) / total.cells[0]) for w in weights.cells]
    logs = weights.logs - total.logs[0] + np.log(sizes).sum()
    return list(np.exp(np.minimum(logs, 0)))


def _weigher(twin: Twin, table: TwinTable, upper: bool) -> TabularCPD:
    """Fréchet's bound on P(the copy's outcome | the actual one, and the parents of both)."""
    axes = twin.axes(*table.scope)
    if prod(axes.values()) > _MOST_CELLS:
        raise TooLarge(
            f"over both worlds, the table of {quote(twin.name(table.actual))} has more than "
            f"{_MOST_CELLS:,} numbers: write it as rules, a definition or a noisy-or"
        )
    rows, (a, b, x, y) = table.rows(), twin.entries(table, grid(axes))
    p, q = rows[a, x], rows[b, y]
    both = np.minimum(p, q) if upper else np.maximum(p + q - 1, 0)
    # An outcome that cannot happen is divided by 1.
    shares = (np.where(a == b, p * (x == y), both) / (p + (p == 0) * 1)).ravel()
    return TabularCPD(tuple(map(twin.name, axes)), Exact(np.stack([shares, 1 - shares], axis=1)))
