"""What a model file holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from probkb.errors import Place, ProbKBError
from probkb.formats.script import Script
from probkb.logic.questions import conditioned, filled, unbound
from probkb.logic.sentences import both
from probkb.logic.statements import ExpectLine
from probkb.logic.tree import (
    Claim,
    Clauses,
    Each,
    Independence,
    Statistic,
    walk,
    with_clauses,
)
from probkb.model.building.resolution import resolved
from probkb.model.facts import Fact
from probkb.model.memory.store import NO_REPORTS, Reports
from probkb.model.network import Network


@dataclass(frozen=True)
class Expectation:
    """An `expect` line, with the facts and reports above it. Its `claim` is not yet resolved."""

    claim: Claim
    facts: tuple[Fact, ...]
    place: Place
    clauses: Clauses = ()
    reports: Reports = field(default=NO_REPORTS, compare=False)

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

        Resolving writes out every `*` and clause, so that is done only where `E( … )` is a param's
        product, which must get no condition.
        """
        whole = Each((self.claim,), self.clauses) if self.clauses else self.claim
        if any(isinstance(x, Statistic) and x.word in network.params for x in walk(whole)):
            return resolved(network, lambda by: by.claim(whole, by.start))[1], ()
        claim = resolved(network, lambda by: by.explicit(whole, by.start))[1]
        return claim.args[0] if self.clauses else claim, self.clauses


@dataclass(frozen=True)
class Document:
    """`script` is the `.kb` text that it came from. Saving brings that up to date with the rest.

    Of the variables that only `reports` declare, the network has those that other lines need.
    """

    network: Network
    facts: tuple[Fact, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    fact_places: tuple[Place, ...] = ()
    script: Script | None = field(default=None, compare=False, repr=False)
    reports: Reports = field(default=NO_REPORTS, compare=False, repr=False)
