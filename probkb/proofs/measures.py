"""The engine's answers as a measure, exact or between bounds, and whether a claim holds in one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction

import mpmath
import numpy as np

from probkb.display.numbers import number
from probkb.engine import Beliefs, Inference, Weights
from probkb.errors import ModelError, Place
from probkb.logic.questions import RELATIONS, Claim, Compound, Independence, Param, Probability
from probkb.logic.words import number_text
from probkb.model.entries import value_of
from probkb.model.exact import to_exact
from probkb.model.functions import Irrational
from probkb.model.numbers import Number, Objects
from probkb.proofs.claims import Measure, Sign, Value, groups, provisos, signs
from probkb.queries.independence import independent
from probkb.queries.intervals import Bounded, MayBeZero, bounded_weights
from probkb.queries.probability import bounded, probability, steps_in

# A verdict can turn on the last digit of a bound, so claims allow more error than questions do.
_LEAST_ERROR = 1e-10
_INEXACT = (
    "it depends on exp, log, sqrt or a density, which has no exact answers; "
    "an expect line checks it in floats"
)


class Inexact(ModelError):
    """A number that depends on a density, and so is not rational."""

    def __init__(self, message: str = _INEXACT, place: Place | None = None) -> None:
        super().__init__(message, place)


class ExactMeasure:
    """Rationals, or ratios of polynomials in the params that `values` gives no number."""

    is_exact = True

    def __init__(self, beliefs: Beliefs, values: dict[str, Fraction] | None = None) -> None:
        self.beliefs, self._values = beliefs, values or {}
        self.network = beliefs.network
        self._known: dict[Probability, Value] = {}

    def value(self, term: Fraction | Param | Probability) -> Value:
        if isinstance(term, Probability):
            if term not in self._known:
                self._known[term] = self._probability(term)
            return self._known[term]
        if isinstance(term, Param) and term.name in self._values:
            term = self._values[term.name]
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

    def _probability(self, term: Probability) -> Value:
        with self._rational():
            return probability(self.beliefs, term, exact=True)

    @contextmanager
    def _rational(self) -> Iterator[None]:
        """Callers have met any other ModelError by now, in checking names or asking for floats."""
        try:
            yield
        except Irrational:
            raise Inexact from None
        except ModelError:
            if self.is_exact and self.network.continuous:
                raise Inexact from None
            raise

    def _number(self, exact: Number) -> Value:
        return to_exact(exact, tuple(self.network.params))


class IntervalMeasure(ExactMeasure):
    """Intervals round the engine's floats. They are quick, and exist for densities too."""

    is_exact = False

    def weights(self, variables: Sequence[int] = ()) -> Objects:
        inference, weights = self._run(variables)
        return np.array(bounded_weights(weights, steps_in(inference), least=_LEAST_ERROR), object)

    def _probability(self, term: Probability) -> Value:
        return bounded(self.beliefs, term, least=_LEAST_ERROR)

    def _number(self, exact: Number) -> Value:
        return Bounded(exact)


def holds(claim: Claim, measure: Measure) -> bool | None:
    """Whether the claim holds in a measure of numbers.

    None if it has no value there, or if the measure's intervals are too wide to tell.
    """
    if isinstance(claim, Compound):
        return connected(claim.word, [branch_holds(part, measure) for part in claim.parts])
    verdict: bool | None = True
    try:
        for sign in signs(claim, measure):
            if (met := _is_met(sign)) is False:
                return False
            verdict = verdict and met
    except MayBeZero:
        return None
    except Irrational:
        raise Inexact from None
    return verdict


def has_value(claim: Claim, measure: Measure) -> bool:
    """Whether none of the claim's conditions and divisors can be 0."""
    return all(holds(proviso, measure) for proviso in provisos(claim))


def branch_holds(claim: Claim, measure: Measure) -> bool | None:
    """As `holds`, where nobody has made sure of the claim's provisos."""
    is_safe = isinstance(claim, Compound) or has_value(claim, measure)
    return holds(claim, measure) if is_safe else None


def connected(word: str, truths: Sequence[bool | None]) -> bool | None:
    """Kleene's three-valued connectives."""
    if word in ("not", "implies"):
        first = None if truths[0] is None else not truths[0]
        return connected("or", [first, *truths[1:]])
    if word in ("and", "or") and (word == "or") in truths:
        return word == "or"
    if None in truths:
        return None
    return word == "and" if word in ("and", "or") else truths.count(True) % 2 == (word == "xor")


def settled(claim: Claim, measures: Sequence[Measure]) -> bool:
    """Whether the claim holds, by the first measure that can tell. The last is exact."""
    verdicts = (holds(claim, measure) for measure in measures)
    return next((met for met in verdicts if met is not None), False)


def _is_met(sign: Sign) -> bool | None:
    compare = RELATIONS[sign.relation]
    if not isinstance(sign.value, Bounded):
        return bool(compare(sign.value, 0))
    low, high = sign.value.ends
    outcomes = {bool(compare(x, 0)) for x in (low, high, min(max(low, 0), high))}
    return outcomes.pop() if len(outcomes) == 1 else None


def is_separated(claim: Claim, beliefs: Beliefs) -> bool:
    """Whether the claim is an independence that the graph guarantees."""
    if isinstance(claim, Compound) and claim.word == "and":
        return all(is_separated(part, beliefs) for part in claim.parts)
    if not isinstance(claim, Independence):
        return False
    network = beliefs.network
    x, y, given = ([network.variables[v].name for v in sorted(g)] for g in groups(claim, network))
    return not (x and y) or (set(x).isdisjoint(y) and bool(independent(beliefs, x, y, given)))


def spelled_value(found: Value) -> str:
    """A number with bounds, or a rational: exactly, if that is short."""
    if isinstance(found, Bounded):
        return str(found)
    exact = as_fraction(found)
    if max(abs(exact.numerator), exact.denominator) < 10**20:
        return min(number_text(exact), str(exact), key=lambda text: len(text) + 8 * ("/" in text))
    return "about " + number(mpmath.mpf(exact.numerator) / exact.denominator, 15)


def as_fraction(rational: Value) -> Fraction:
    return Fraction(int(rational.numerator), int(rational.denominator))
