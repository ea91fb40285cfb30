"""Checking the `expect` lines of a `.kb` file."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

from probkb.display.latex import clipped
from probkb.engine import Beliefs, Limits
from probkb.errors import ImpossibleEvidence, ModelError, located
from probkb.formats.document import Expectation
from probkb.logic.claims import QuestionResolver
from probkb.logic.questions import leaves
from probkb.logic.statements import ExpectLine, Written
from probkb.logic.tree import Claim, Connective, Independence, Number
from probkb.model.building.expansion import passes
from probkb.model.building.resolution import covering, resolved
from probkb.model.memory.declaring import attached, merged, reported_in
from probkb.model.memory.mentions import Mentions
from probkb.model.network import Network
from probkb.proofs.checks import Check, Checks
from probkb.proofs.claims import check_form, groups, sides
from probkb.proofs.measures import (
    ExactMeasure,
    Inexact,
    IntervalMeasure,
    holds,
    is_separated,
    spelled_value,
    three_valued,
)
from probkb.queries.statistics import as_terms


def check_expectations(
    network: Network, expectations: Iterable[Expectation], limits: Limits
) -> Checks:
    checks = tuple(check_expectation(network, each, limits) for each in expectations)
    return Checks("Expectations", checks)


def check_expectation(network: Network, expectation: Expectation, limits: Limits) -> Check:
    """Whether one line holds, and why. A line that cannot be checked is an error with its place."""
    claim, place = expectation.claim, expectation.place
    written = " ".join(place.text.split())[len("expect") :].strip() or str(claim)

    def each_pass(by: QuestionResolver) -> list[Claim]:
        return [by.claim(claim, at) for at in passes(by, expectation.clauses)]

    with located(place):
        network = covering(network, (fact.sentence for fact in expectation.facts))
        facts = expectation.facts
        if reports := expectation.reports:
            line = Written(ExpectLine(claim), expectation.clauses)
            mentions = Mentions(reports, network.families.sets).add_statements([line])
            keys = [*reported_in(network, reports), *mentions.reported]
            network, reported = attached(network, reports, keys)
            facts = tuple(merged(facts, reported))
        network, claims = resolved(network, each_pass)
        beliefs = Beliefs(network.numeric, facts, limits)
        passed, detail = True, f"{len(claims):,} cases"
        try:
            for each in claims:
                check_form(plain := as_terms(beliefs, each))
                outcome = _outcome(plain, beliefs, network.param_values())
                if not expectation.clauses:
                    passed, detail = bool(outcome[0]), outcome[1]
                elif not outcome[0]:
                    passed, detail = False, f"{each}: {outcome[1]}"
                    break
        except ImpossibleEvidence as error:
            passed, detail = False, error.message
    return Check(written, "passed" if passed else "failed", detail, place if place.line else None)


def _outcome(
    claim: Claim, beliefs: Beliefs, values: dict[str, Fraction]
) -> tuple[bool | None, str]:
    """Whether the claim holds, or None where it has no value, and what was found.

    Floats settle what is clear, and fractions the rest.
    """
    network = beliefs.network
    if isinstance(claim, Connective):
        outcomes = [_outcome(part, beliefs, values) for part in claim.args]
        details = "; ".join(detail for _, detail in outcomes if detail)
        return three_valued(claim, [passed for passed, _ in outcomes]), clipped(details)
    if isinstance(claim, Independence):
        if is_separated(claim, beliefs):
            return True, "d-separated"
        if set(network.continuous) & set().union(*groups(claim, network)):
            return False, "not d-separated, and a continuous variable has no table to compare"
    for measure in (IntervalMeasure(beliefs, values), ExactMeasure(beliefs, values)):
        try:
            if (passed := holds(claim, measure)) is not None:
                if isinstance(claim, Independence):
                    return passed, f"{'in' * passed}dependent with these numbers"
                return passed, _found(claim, measure)
        except Inexact:
            continue
        except ImpossibleEvidence as error:
            return None, error.message
        except ZeroDivisionError:
            return None, "it divides by 0"
    raise ModelError(
        "this is too close to call with floats, and a density gives no exact answer: "
        "compare with ≈ and a decimal"
    )


def _found(claim: Claim, measure: ExactMeasure) -> str:
    """The value of each side that is not just a number."""
    found = [
        spelled_value(value)
        for side, value in zip(claim.args, sides(claim, measure))
        if not all(isinstance(leaf, Number) for leaf in leaves(side))
    ]
    return "found " + " and ".join(found) if found else ""
