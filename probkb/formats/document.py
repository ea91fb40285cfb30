"""What a model file holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from probkb.errors import Place, ProbKBError
from probkb.formats.script import Script
from probkb.logic.claims import has_measure
from probkb.logic.questions import certainty, conditioned, filled, unbound
from probkb.logic.sentences import both
from probkb.logic.statements import ExpectLine
from probkb.logic.tree import (
    Claim,
    Clauses,
    Comparison,
    Conditional,
    Connective,
    Each,
    Independence,
    Statistic,
    walk,
    with_clauses,
)
from probkb.model.building.resolution import resolved
from probkb.model.facts import Fact
from probkb.model.network import Network


@dataclass(frozen=True)
class Expectation:
    """An `expect` line, with the facts told above it. Its `claim` is not yet resolved."""

    claim: Claim
    facts: tuple[Fact, ...]
    place: Place
    clauses: Clauses = ()

    def with_params(self, values: Mapping[str, Fraction]) -> Expectation:
        """The same line, with numbers in the place of some params."""
        claim = filled(self.claim, unbound(values, self.clauses))
        if claim == self.claim:
            return self
        text = with_clauses(ExpectLine(claim), self.clauses)
        return replace(self, claim=claim, place=self.place._replace(text=text))

    def under(self, fewer: Sequence[Fact], network: Network) -> str | None:
        """A line that checks the same below fewer facts, with the others as conditions.

        There is none if one of those is soft, or if a claim is about independence.
        """
        gone = list((Counter(self.facts) - Counter(fewer)).elements())
        if (
            any(fact.kind != "hard" for fact in gone)
            or any(fact.kind == "probability" for fact in fewer)
            or any(isinstance(each, Independence) for each in walk(self.claim))
        ):
            return None
        try:
            claim, clauses = self._in_terms(network)
        except ProbKBError:
            return None
        claim = conditioned(claim, both(*(fact.sentence for fact in gone)))
        return with_clauses(ExpectLine(claim), clauses)

    def _in_terms(self, network: Network) -> tuple[Claim, Clauses]:
        """The claim with a P term or a statistic wherever a condition belongs, and its clauses.

        It is resolved only if its meaning depends on the model's names, as that of `X > 3` does,
        since resolving writes out every `*` and clause.
        """

        def is_explicit(part: Claim) -> bool:
            if isinstance(part, Connective | Each):
                return all(map(is_explicit, part.args))
            return isinstance(part, Comparison) and has_measure(part)

        nodes = list(walk(self.claim))
        if not any(isinstance(x, Comparison | Conditional | Each) for x in nodes):
            return certainty(self.claim), self.clauses
        has_product = any(isinstance(x, Statistic) and x.word in network.params for x in nodes)
        if is_explicit(self.claim) and not has_product:
            return self.claim, self.clauses
        whole = Each((self.claim,), self.clauses) if self.clauses else self.claim
        return resolved(network, lambda by: by.claim(whole, by.start))[1], ()


@dataclass(frozen=True)
class Document:
    """`script` is the `.kb` text that it came from. Saving brings that up to date with the rest."""

    network: Network
    facts: tuple[Fact, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    fact_places: tuple[Place, ...] = ()
    script: Script | None = field(default=None, compare=False, repr=False)
