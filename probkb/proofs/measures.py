"""The engine's answers as a measure, and whether a claim holds in a measure.

A claim is first tried in interval arithmetic round the engine's floats. Only a close call takes
exact numbers.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np

from probkb.display.numbers import number
from probkb.engine import Beliefs, Inference, Weights
from probkb.errors import ModelError
from probkb.logic.arithmetic import RELATIONS, connected
from probkb.logic.functions import Irrational
from probkb.logic.tree import And, Claim, Connective, Implies, Independence, Name, Or, Probability
from probkb.logic.words import number_text
from probkb.model.network import Network
from probkb.model.numeric.entries import value_of
from probkb.model.numeric.exact import ExactValue, as_fraction, to_exact
from probkb.model.numeric.numbers import Number, Objects
from probkb.proofs.claims import Leaf, Measure, Sign, Value, groups, provisos, signs
from probkb.queries.independence import independent
from probkb.queries.intervals import Bounded, MayBeZero, bounded_weights
from probkb.queries.precision import bounded, steps_in
from probkb.queries.probability import probability
from probkb.queries.query import Query

# A verdict can turn on the last digit of a bound, so claims allow more error than questions do.
_LEAST_ERROR = 1e-10
_INEXACT = (
    "it depends on exp, log, sqrt or a density, which has no exact answers; "
    "an expect line checks it in floats"
)


class Inexact(ModelError):
    """A number that depends on a density, and so is not rational."""


class ExactMeasure:
    """The engine's exact answers.

    They are rationals, or ratios of polynomials in those params to which `values` gives no number.
    """

    is_exact = True

    def __init__(self, beliefs: Beliefs, values: dict[str, Fraction] | None = None) -> None:
        self.beliefs, self._values = beliefs, values or {}
        self.network = beliefs.network
        self._cached_probability = cache(self._probability)

    def value(self, term: Leaf) -> ExactValue | Bounded:
        if isinstance(term, Probability):
            return self._cached_probability(term)
        if isinstance(term, Name) and term.variable in self._values:
            term = self._values[term.variable]
        return self._number(value_of(term, [*self.network.params, *self._values]))

    def joint(self, variables: Sequence[int]) -> Objects:
        if not set(variables).isdisjoint(self.network.continuous):
            raise Inexact("a continuous variable has no table in which to check independence")
        weights = self.weights(variables)
        cells: Objects = weights / weights.sum()
        return cells

    def weights(self, variables: Sequence[int] = ()) -> Objects:
        """The joint table, before it is divided by the weight of the facts."""
        return self._run(variables)[1].cells

    def _run(self, variables: Sequence[int]) -> tuple[Inference, Weights]:
        with self._rational():
            inference = self.beliefs.prepare(exact=self.is_exact)
            inference.require_decided(variables)
            return inference, inference.joint(variables)

    def _probability(self, term: Probability) -> ExactValue | Bounded:
        with self._rational():
            found: ExactValue = probability(Query(self.beliefs, exact=True).about(term))
        return found

    @contextmanager
    def _rational(self) -> Iterator[None]:
        """Turn the engine's refusal to answer exactly into `Inexact`.

        Callers have met any other ModelError by now, in checking names or in asking for floats.
        """
        try:
            yield
        except ModelError as error:
            if isinstance(error, Irrational) or (self.is_exact and self.network.continuous):
                raise Inexact(_INEXACT) from None
            raise

    def _number(self, exact: Number) -> ExactValue | Bounded:
        return to_exact(exact, self.network.params)


class IntervalMeasure(ExactMeasure):
    """Intervals round the engine's floats. They are quick, and exist for densities too."""

    is_exact = False

    def weights(self, variables: Sequence[int] = ()) -> Objects:
        inference, weights = self._run(variables)
        return np.array(bounded_weights(weights, steps_in(inference), least=_LEAST_ERROR), object)

    def _probability(self, term: Probability) -> Bounded:
        return bounded(Query(self.beliefs), term, least=_LEAST_ERROR)

    def _number(self, exact: Number) -> Bounded:
        return Bounded(exact)


def holds(claim: Claim, measure: Measure) -> bool | None:
    """Whether the claim holds in a measure of numbers.

    None if it has no value there, or if the measure's intervals are too wide to tell.
    """
    if isinstance(claim, Connective):
        return three_valued(claim, [branch_holds(part, measure) for part in claim.args])
    verdict: bool | None = True
    try:
        for sign in signs(claim, measure):
            if (met := _is_met(sign)) is False:
                return False
            verdict = verdict and met
    except MayBeZero:
        return None
    except Irrational:
        raise Inexact(_INEXACT) from None
    return verdict


def has_value(claim: Claim, measure: Measure) -> bool:
    """Whether none of the claim's conditions and divisors can be 0."""
    return all(holds(proviso, measure) for proviso in provisos(claim))


def branch_holds(claim: Claim, measure: Measure) -> bool | None:
    """Like `holds`, but it first checks the claim's provisos, and gives None if one fails."""
    is_safe = isinstance(claim, Connective) or has_value(claim, measure)
    return holds(claim, measure) if is_safe else None


def three_valued(connective: Connective, truths: Sequence[bool | None]) -> bool | None:
    """The truth of a connective in Kleene's three-valued logic, where None means "no value".

    If a part has no value, neither has the whole, unless another part settles it alone.
    """
    if None not in truths:
        return connected(connective, map(bool, truths))
    if isinstance(connective, Implies):
        return truths[0] is False or truths[1] or None
    settling = {And: False, Or: True}.get(type(connective))
    return settling if settling in truths else None


def settled(claim: Claim, measures: Sequence[Measure]) -> bool:
    """Whether the claim holds, by the first measure that can tell. The last is exact."""
    verdicts = (holds(claim, measure) for measure in measures)
    return next((met for met in verdicts if met is not None), False)


def _is_met(sign: Sign) -> bool | None:
    """Whether a number has this sign, or None if its interval leaves that open."""
    compare = RELATIONS[sign.relation]
    if not isinstance(sign.value, Bounded):
        return bool(compare(sign.value, 0))
    low, high = sign.value.ends
    outcomes = {bool(compare(x, 0)) for x in (low, high, min(max(low, 0), high))}
    return outcomes.pop() if len(outcomes) == 1 else None


def is_separated(claim: Claim, beliefs: Beliefs) -> bool:
    """Whether the claim is an independence that the graph guarantees."""
    if isinstance(claim, And):
        return all(is_separated(part, beliefs) for part in claim.args)
    if not isinstance(claim, Independence):
        return False
    x, y, given = groups(claim, beliefs.network)
    return not (x and y) or (x.isdisjoint(y) and are_separated(beliefs, x, y, given))


def are_separated(beliefs: Beliefs, *lists: Iterable[int]) -> bool:
    """Whether the first list of variables is d-separated from the second, given the third."""
    names = [names_at(beliefs.network, sorted(each)) for each in lists]
    return bool(independent(Query(beliefs, lists=names)))


def names_at(network: Network, positions: Iterable[int]) -> tuple[Name, ...]:
    return tuple(map(Name, network.names_of(positions)))


def spelled_value(found: Value) -> str:
    """The text of an interval or a rational. A rational is rounded only if it is very long."""
    if isinstance(found, Bounded):
        return str(found)
    exact = as_fraction(found)
    if max(abs(exact.numerator), exact.denominator) < 10**20:
        return min(number_text(exact), str(exact), key=lambda text: len(text) + 8 * ("/" in text))
    return "about " + number(mpmath.mpf(exact.numerator) / exact.denominator, 15)
