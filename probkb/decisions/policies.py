"""Backward induction: the best policy for the last decision, then for the one before, and so on.

The terms of the utility that a decision affects then give way to one: their expectation under its
policy, given what it saw. So no turn has to look at the ones after it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from probkb.decisions.expected import ExpectedUtility, by_each, expectation, from_factors
from probkb.decisions.information import Links, Turns
from probkb.decisions.utilities import UtilityFactor, term_of, terms_of
from probkb.engine import Factor
from probkb.errors import ModelError
from probkb.logic.formula import sizes
from probkb.logic.functions import Irrational
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Is
from probkb.model.formulas.binding import bind
from probkb.model.histories import as_bits, histories, members
from probkb.model.numeric.numbers import Ints, one_hot
from probkb.queries.query import Query

ROUNDING = 1e-13  # floats this close, as a share of the stakes, are a tie


class Strategy(NamedTuple):
    """An option for each combination of the states of `seen`."""

    seen: tuple[int, ...]
    options: Ints


class Problem:
    """The decisions that the evidence leaves open. No evidence may depend on them."""

    def __init__(self, query: Query) -> None:
        written = query.network
        if not (written.decisions and written.utilities):
            raise ModelError(
                f"this model has no {'utilities' if written.decisions else 'decisions'}: deciding "
                'needs lines such as "decide Action in {go, stay}" and "U(Action = go) = 10"'
            )
        if query.exact and any(utility.is_rounded for utility in written.utilities):
            raise Irrational
        self.inference = inference = query.prepare()
        self.network = inference.network
        self.terms = self.network.derived(terms_of)[0]
        self._histories = written.derived(histories)
        # Continuous variables that are known at best to lie in some range.
        self.blurred = set(query.after.network.continuous)
        for fact, weights, _ in inference.all_evidence():
            for part in conjuncts(fact.sentence) if weights is None else ():
                if self.blurred and isinstance(part, Is) and len(part.states) == 1:
                    self.blurred -= sizes(bind(part, self.network)).keys()
        self.graph = graph = inference.factors(with_gates=True)
        for d in self._histories.keys() - set(self.network.decisions):  # set by do
            graph.observed.setdefault(
                d, int(self.network.cpds[d].full_table(self.network, d).floats.argmax())
            )
        self.open = [d for d in self.network.decisions if d not in graph.observed]
        self.settled = graph.observed.keys() - self.blurred
        self._links = Links(self.network, graph)

    def known_at(self, d: int) -> list[int]:
        """What is known at a decision, beyond what the evidence settles."""
        return [v for v in members(self._histories[d]) if v not in self.settled]

    def solve(self, also_seen: Iterable[int] = ()) -> dict[int, Strategy]:
        """The best strategies, first decision first, if some more variables are seen before all."""
        more, unsettled = as_bits(also_seen), ~as_bits(self.settled)
        known = {
            d: (h | more) & unsettled for d, h in self._histories.items() if unsettled >> d & 1
        }
        turns = Turns(self._links, known)
        terms: dict[int, list[UtilityFactor]] = defaultdict(list)
        for term in self.terms:
            terms[turns.last_to_affect(term.variables)].append(term)
        strategies: dict[int, Strategy] = {}
        for turn, d in reversed(list(enumerate(turns.decisions))):
            valued = [v for term in terms[turn] for v in term.variables]
            seen, factors = turns.requisite(turn, valued, self.settled)
            self._check(d, seen, turns)
            expected = from_factors(self.inference, self.graph, factors, terms[turn], (*seen, d))
            strategies[d] = Strategy(tuple(seen), options := self._best(d, expected))
            if (earlier := turns.last_to_affect(seen)) >= 0:
                taken = options + np.arange(len(options)) * self.network.sizes[d]
                gain, loss = expected.gain[taken], expected.loss[taken]
                terms[earlier].append(term_of(self.inference, tuple(seen), gain, loss))
        return dict(reversed(strategies.items()))

    def expect(self, strategies: Mapping[int, Strategy]) -> ExpectedUtility:
        """The utility of following a strategy for every open decision."""
        graph = self.graph.times(self._factors(strategies))
        return expectation(self.inference, graph, self.terms, ())

    def options(self, strategies: Mapping[int, Strategy]) -> list[ExpectedUtility]:
        """For each decision, the utility in each case of each option, if the rest follow theirs."""
        return by_each(self.inference, self.graph, self.terms, self._factors(strategies))

    def _factors(self, strategies: Mapping[int, Strategy]) -> list[Factor]:
        return [
            ((*seen, d), one_hot(options, self.network.sizes[d]))
            for d, (seen, options) in strategies.items()
        ]

    def _best(self, d: int, expected: ExpectedUtility) -> Ints:
        """In each case the first option that is as good as any."""
        shape = -1, self.network.sizes[d]
        utility, stakes = expected.utility.reshape(shape), expected.stakes.reshape(shape)
        rows, top = np.arange(len(utility)), utility.argmax(axis=1)
        bar: Any = utility[rows, top, None]
        if not self.inference.exact:
            bar = bar - ROUNDING * np.minimum(stakes, stakes[rows, top, None])
        options: Ints = (utility >= bar).argmax(axis=1)
        return options

    def _check(self, d: int, seen: Sequence[int], turns: Turns) -> None:
        name = self.network.quoted
        for v in seen:
            if v in self.blurred:
                raise ModelError(
                    f"{name(d)} would hinge on the exact value of {name(v)}, which is continuous: "
                    f"tell that value, or observe a definition such as High := {name(v)} > 10"
                )
            if (other := turns.rival(d, v)) is not None:
                raise ModelError(
                    f"{name(other)} and {name(d)} are made knowing different things, and the model "
                    f"does not say which comes first: add one to the other's after, as in "
                    f'"decide {name(d)} in {{…}} after {name(other)}"'
                )
