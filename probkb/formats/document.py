"""What a model file holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from probkb.errors import Place
from probkb.formats.script import Script
from probkb.logic.connectives import And, joined
from probkb.logic.indices import unbound
from probkb.logic.parser import with_products
from probkb.logic.questions import (
    Claim,
    Expression,
    Independence,
    Probability,
    Statistic,
    filled,
    map_sides,
    map_terms,
    simple_claims,
)
from probkb.model.facts import Fact
from probkb.model.network import Network
from probkb.model.resolution import in_model


@dataclass(frozen=True)
class Expectation:
    """An `expect` line, with the facts told above it."""

    claim: Claim
    facts: tuple[Fact, ...]
    place: Place
    clauses: str = ""

    def with_params(self, values: Mapping[str, Fraction]) -> Expectation:
        """The same line, with numbers in the place of some params."""
        values = unbound(values, self.clauses)
        claim = map_sides(self.claim, lambda side: filled(side, values))
        if claim == self.claim:
            return self
        text = f"expect {claim} {self.clauses}".rstrip()
        return replace(self, claim=claim, place=self.place._replace(text=text))

    def under(self, fewer: Sequence[Fact], network: Network) -> str | None:
        """A line that checks the same below fewer facts, with the others as conditions.

        There is none if one of those is soft, or if a claim is about independence.
        """
        gone = list((Counter(self.facts) - Counter(fewer)).elements())
        claim = with_products(in_model(self.claim, network), network.params)
        if (
            any(fact.kind != "hard" for fact in gone)
            or any(fact.kind == "probability" for fact in fewer)
            or any(isinstance(each, Independence) for each in simple_claims(claim))
        ):
            return None

        def conditioned(term: Probability | Statistic) -> Expression:
            parts = [term.given, *(fact.sentence for fact in gone)]
            return replace(term, given=joined(And, [x for x in parts if x is not None]))

        claim = map_sides(claim, lambda side: map_terms(side, conditioned))
        return f"expect {claim} {self.clauses}".rstrip()


@dataclass(frozen=True)
class Document:
    """`script` is the `.kb` text that it came from. Saving brings that up to date with the rest."""

    network: Network
    facts: tuple[Fact, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    fact_places: tuple[Place, ...] = ()
    script: Script | None = field(default=None, compare=False, repr=False)
