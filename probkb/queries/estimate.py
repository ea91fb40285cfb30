"""A sampled probability with a 95% interval, for questions too large to answer exactly."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import lgamma, log, log1p, sqrt

import numpy as np

from probkb.display.numbers import number
from probkb.display.report import Report, Result
from probkb.engine import ONLY_ASKED, Simulation, WeightSums, importance_sample, require_affordable
from probkb.errors import NoExactMethod, TooLarge, whole_number
from probkb.model.lowering.helpers import has_many_states
from probkb.queries.query import Query
from probkb.queries.sampling import generator

FEWEST = 100  # effective samples
_LIGHTEST = 20  # with less weight in all, where one sample may weigh 1, an interval says little
_MISS = 0.025  # the chance of a miss at each end


@dataclass(frozen=True)
class Estimate(Result):
    """`low` to `high` is a 95% interval. The weighted samples are worth `effective` plain ones.

    A sentence that never came up gets the `value` 0 and an interval that reaches above 0. The
    evidence's ancestors fall into parts that share no factor, and each part is treated by itself:

    - One that the sentence does not depend on cancels, once it is known to be possible.
    - One whose exact computation, with every table kept, fits the limits gives exact draws of equal
      weight.
    - Any other takes importance sampling from mini-buckets of up to 16,384 cells (Liu, Fisher and
      Ihler, 2015).

    A model with formulas is simulated instead. If its evidence has no exact method, draws that do
    not fit are rejected, and the rest are exact.

    With exact draws alone, the interval is Clopper and Pearson's. Mini-buckets give an upper bound
    on every weight, met or not, so an empirical Bernstein interval allows for rare causes that no
    sample found. It is nearly twice as wide for the same `effective`, and wider where the bound is
    loose.

    The call raises `TooLarge` if `effective` is under 100, or if all the weights add up to less
    than 20 times that bound. Many unlikely observations that are tightly linked can do that.

    Only a fact told with `probability=` needs exact inference here, to work out its weights. `tell`
    itself checks that a fact is possible. Where a table has zeros or the fact is a compound
    sentence, that is exact inference too, so on a network too large for it, pass the evidence as
    `given`.
    """

    question: str
    value: float
    low: float
    high: float
    samples: int
    effective: int

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        return f"<Estimate {number(self.value, 4)}, from {self._interval()}>"

    def _interval(self) -> str:
        return f"{number(self.low, 4)} to {number(self.high, 4)}"

    def reports(self, most: int | None = None) -> list[Report]:
        worth = f", worth {self.effective:,} unweighted" * (self.effective < self.samples)
        note = f"95% interval: {self._interval()}, from {self.samples:,} samples{worth}"
        question = self.question if len(self.question) < 300 else f"{self.question[:200]} …)"
        return [Report(f"{question} ≈ {number(self.value, 4)}", notes=[note])]

    def to_json(self) -> dict[str, object]:
        return dict(self.__dict__)


def estimate(query: Query, samples: int, seed: int | None) -> Estimate:
    n, random = whole_number(samples, "the number of samples", FEWEST), generator(seed)
    beliefs = query.after
    # Comparing large variables is quick on arrays, and slow as gates.
    is_wide = beliefs.network.derived(has_many_states) and not (beliefs.facts or query.given)
    if is_wide or beliefs.network.cycles or beliefs.is_implicit(query.sentence, query.given):
        sums, kept = _simulated(query, n, random)
    else:
        try:
            bound = query.bound()
        except NoExactMethod:  # A comparison has too many cases to write out.
            sums, kept = _simulated(query, n, random)
        else:
            sums, kept = importance_sample(*bound, n, random), n
    total, squares = sum(sums.weights), sum(sums.squares)
    effective = round(total**2 / squares) if squares else 0
    if effective < FEWEST or total < _LIGHTEST:
        raise _too_few(n, effective, total)
    ends = []
    for side in (1, -1):  # the upper end is 1 minus the lower end for the sentence's negation
        (hits, misses), squared = sums.weights[::side], sums.squares[::side]
        test = _binomial_tail if sums.exact else partial(_betting_tail, squared)
        ends.append(_lower(partial(test, kept, hits, misses), hits / total))
    return Estimate(str(query), sums.weights[0] / total, ends[0], 1 - ends[1], n, effective)


def _simulated(query: Query, n: int, random: np.random.Generator) -> tuple[WeightSums, int]:
    """The counts of the draws in which the sentence holds and fails, and how many were kept."""
    beliefs, sentence = query.after, query.sentence
    simulation = Simulation(beliefs, sentence, query.given)
    require_affordable(n, len(simulation.order), beliefs.limits)
    if not set(simulation.order).isdisjoint(beliefs.network.decisions):
        beliefs.prepare(given=query.given, needs=ONLY_ASKED).require_decided(simulation.order)
    try:
        drawn = [simulation.holds(sentence, len(at)) for at in simulation.exact_blocks(n, random)]
    except TooLarge:
        drawn = [simulation.holds(sentence, len(x))[x] for x in simulation.kept_blocks(n, random)]
    hits, kept = sum(map(np.count_nonzero, drawn)), sum(map(len, drawn))
    counts = float(hits), float(kept - hits)
    return WeightSums(counts, counts, True), kept


def _lower(log_p_value: Callable[[float], float], share: float) -> float:
    """By bisection, a probability under the observed share that the test still rejects, or 0."""
    low, high = 0.0, share
    for _ in range(40 if share > 1e-100 else 0):
        middle = (low + high) / 2
        with np.errstate(under="ignore"):
            low, high = (middle, high) if log_p_value(middle) <= log(_MISS) else (low, middle)
    return low


def _binomial_tail(n: int, hits: float, misses: float, p: float) -> float:
    """The log chance of so many hits or more, for p under their share: Clopper and Pearson."""
    first = lgamma(n + 1) - lgamma(hits + 1) - lgamma(misses + 1)
    first += hits * log(p) + misses * log1p(-p)
    more = np.arange(min(misses, 10 * sqrt(hits) + 50))  # later terms are lost in rounding
    return first + log1p(np.cumprod((misses - more) / (hits + more + 1) * p / (1 - p)).sum())


def _betting_tail(squared: Sequence[float], n: int, hits: float, misses: float, p: float) -> float:
    """An empirical Bernstein test that the probability is at most p, as a log p-value.

    If it is, y = weight * (holds - p) / p has a mean of at most 0, and y >= -1. So for a stake s,
    the product of the samples' 1 + s y has a mean of at most 1, and Markov's inequality applies.
    Fan's inequality, log(1 + s y) >= s y + (log(1 - s) + s) y^2, bounds that product from the sums.
    """
    odds, stakes = (1 - p) / p, np.geomspace(3 / n, 0.9, 12)
    gains = stakes * (hits * odds - misses)
    gains += (np.log1p(-stakes) + stakes) * (squared[0] * odds**2 + squared[1])
    return log(len(stakes)) - float(np.logaddexp.reduce(gains))


def _too_few(n: int, effective: int, total: float) -> TooLarge:
    if not total:
        why = f"none of the {n:,} samples fits the evidence, which may be impossible"
    elif total < _LIGHTEST:
        why = f"worlds that the {n:,} samples never met could carry the weight"
    else:
        why = f"about {effective} of the {n:,} samples carry the weight, and {FEWEST} are needed"
    return TooLarge(
        f"no estimate can be trusted here: {why}. Draw more (samples=, or --samples), "
        "give less evidence, or raise the limits and ask for the exact answer"
    )
