"""The laws of probability, in which A, B and C stand for any sentences, and how to try them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias

from probkb.logic.arithmetic import RELATIONS, evaluate
from probkb.logic.sentences import names_in, replaced
from probkb.logic.tree import Comparison, Name, Probability, Sentence
from probkb.model.numeric.exact import ExactValue
from probkb.proofs.claims import terms_of
from probkb.proofs.reading import without_model


@dataclass(frozen=True)
class Law:
    """A named claim that holds whichever sentences stand for A, B and C.

    No statement subtracts or divides, so a relative tolerance suits even the rarest sentences.
    """

    name: str
    statement: str

    @cached_property
    def claim(self) -> Comparison:
        (claim,) = without_model([self.statement])
        assert isinstance(claim, Comparison)
        return claim

    @cached_property
    def arity(self) -> int:
        """How many sentences it is about."""
        return len(names_in(self.claim))

    @cached_property
    def is_conditional(self) -> bool:
        """Whether it has a term such as P(A | B), which a function of one sentence lacks."""
        return any(term.given is not None for term in terms_of(self.claim))

    def instance(self, sentences: Sequence[Sentence]) -> Comparison:
        """The claim about these sentences; any past `arity` are not used."""
        meanings: dict[Sentence, Sentence] = dict(zip(map(Name, "ABC"), sentences))
        return self.claim.map(lambda side: replaced(side, meanings))


Amount: TypeAlias = "ExactValue | Fraction | float"
Case: TypeAlias = tuple[Law, Sequence[Sentence]]


class ProbabilityFunction(Protocol):
    """What the laws are tried on."""

    def p(self, term: Probability) -> Amount: ...

    def within_tolerance(self, claim: Comparison, left: float, right: float) -> bool:
        """Whether rounding can excuse the gap between the sides, which may also be exact."""


class Violation(NamedTuple):
    law: Law
    sentences: Sequence[Sentence]
    left: Amount
    right: Amount


class Outcome(NamedTuple):
    """How many cases passed, the one that did not, and the kinds of error that skipped others."""

    passed: int
    violation: Violation | None
    skipped: set[type[Exception]]


def run_laws(
    subjects: Sequence[ProbabilityFunction],
    cases: Iterable[Case],
    skip: tuple[type[Exception], ...],
    enough: int | None = None,
) -> Outcome:
    """Try cases until one fails or `enough` have passed.

    A case is passed over if drawing it or asking it raises one of the errors in `skip`.
    """
    passed, skipped, waiting = 0, set[type[Exception]](), iter(cases)
    while passed != enough:
        try:
            if (case := next(waiting, None)) is None:
                break
            for subject in subjects:
                if violation := _violation(subject, *case):
                    return Outcome(passed, violation, skipped)
            passed += 1
        except skip as error:
            skipped.add(type(error))
    return Outcome(passed, None, skipped)


def _violation(
    subject: ProbabilityFunction, law: Law, sentences: Sequence[Sentence]
) -> Violation | None:
    def leaf(term: Fraction | Probability) -> Amount:
        return subject.p(term) if isinstance(term, Probability) else int(term)

    claim = law.instance(sentences)
    left, right = (evaluate(side, leaf) for side in claim.args)
    gap, relation = left - right, claim.relations[0]
    holds = not gap or (relation != "=" and RELATIONS[relation](gap, 0))
    if holds or subject.within_tolerance(claim, left, right):
        return None
    return Violation(law, sentences, left, right)


NON_NEGATIVITY = Law("non-negativity", "P(A) >= 0")
LAWS = (
    NON_NEGATIVITY,
    Law("certainty", "P(A or not A) = 1"),
    Law("additivity", "P(A or (B and not A)) = P(A) + P(B and not A)"),
    Law("complement", "P(A) + P(not A) = 1"),
    Law("inclusion-exclusion", "P(A or B) + P(A and B) = P(A) + P(B)"),
    Law("marginalisation", "P(A) = P(A and B) + P(A and not B)"),
    Law("product rule", "P(A and B) = P(A | B) P(B)"),
    Law("chain rule", "P(A and B and C) = P(A | B, C) P(B | C) P(C)"),
    Law("Bayes' rule", "P(A | B) P(B) = P(B | A) P(A)"),
)
