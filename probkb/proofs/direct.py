"""Claims that a linear programme settles, without a search."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from probkb.display.latex import Math
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import And, Claim, Comparison, Iff, Implies, Independence
from probkb.model.network import Network
from probkb.proofs import linear, working
from probkb.proofs.cases import Either
from probkb.proofs.claims import independences_of, provisos
from probkb.proofs.families import AnyWeights
from probkb.proofs.linear import Constraint, NotLinear
from probkb.proofs.polynomials import Clock
from probkb.proofs.programme import Combination, Programme
from probkb.proofs.search import Unsatisfiable
from probkb.proofs.shannon import information_identity
from probkb.proofs.witness import Witness


class Proof(NamedTuple):
    """`is_satisfiable` says that some distribution is known to meet the premises."""

    reason: str
    lines: Sequence[Math]
    is_satisfiable: bool


def settle(
    claim: Claim, premises: Sequence[Claim], network: Network, clock: Clock
) -> Proof | Witness | None:
    """A proof for every distribution, a counterexample, or None if it takes a search."""
    if independences_of(claim):
        assumed = [each for each in premises if isinstance(each, Independence)]
        shown = _by_information(claim, assumed, clock)
        reason = "it follows from Shannon's inequalities"
        # Constants satisfy any independence.
        return Proof(reason, shown, assumed == premises) if shown else None
    try:
        given, denial = (
            linear.constraints(premises, clock),
            linear.constraints([claim], clock, False),
        )
    except NotLinear:
        return None
    programme = Programme(network, linear.forms(given + denial), clock)
    if not programme.can_hold(given):
        raise Unsatisfiable
    ways = denial[0].cases if len(denial) == 1 and isinstance(denial[0], Either) else [denial]
    clashes = []
    for way in ways:
        own = [each for each in way if isinstance(each, Constraint)]
        for case in programme.cases(way + given):
            if isinstance(case.outcome, Witness):
                return case.outcome
            clashes.append((own + case.chosen, case.outcome))
    is_direct = len(clashes) == len(ways) and all(
        len(own) == 1 and any(each is own[0] for _, each in clash.multiples)
        for own, clash in clashes
    )
    if not (is_direct and isinstance(claim, Comparison)):
        lines = working.of_cases([(*clash, True) for clash in clashes], network)
        return Proof("each case in which it would fail is impossible", lines, True)
    failures = [own[0] for own, _ in clashes]
    proofs = [_solved_for(own[0], clash) for own, clash in clashes]
    lines = working.of_combinations(proofs, network)
    if set(claim.relations) == {"="} and not any(proof.multiples for proof in proofs):
        return Proof(AnyWeights.identity, working.of_identity(claim, network, clock) or lines, True)
    reason = "cleared of its divisors and conditions, " * bool(provisos(claim))
    reason += f"{'each' if proofs[1:] else 'the'} difference of the sides is a sum of terms "
    reason += "that cannot be negative"
    is_strict = all(failure.relation != ">" for failure in failures)
    return Proof(reason + ", and one is positive" * is_strict, lines, True)


def _by_information(claim: Claim, assumed: list[Independence], clock: Clock) -> list[Math]:
    """The lines of a proof, or none. What stands before `implies` is assumed."""
    if isinstance(claim, Independence):
        identity = information_identity(claim, assumed, clock)
        return working.of_information(identity) if identity else []
    if not isinstance(claim, And | Implies | Iff):
        return []
    parts = claim.args
    if isinstance(claim, Implies):
        more = [each for each in conjuncts(parts[0]) if isinstance(each, Independence)]
        return _by_information(parts[1], assumed + more, clock)
    if isinstance(claim, Iff):
        parts = Implies(parts), Implies(parts[::-1])
    proofs = [_by_information(part, assumed, clock) for part in parts]
    return [line for proof in proofs for line in proof] if all(proofs) else []


def _solved_for(failure: Constraint, clash: Combination) -> Combination:
    """From a proof that the claim cannot fail, one that it holds."""
    own = next(y for y, each in clash.multiples if each is failure)
    scale = 1 / abs(own)
    others = [(y * scale, each) for y, each in clash.multiples if each is not failure]
    total = failure.form * (-own * scale)
    return Combination(total, others, clash.rest * scale, clash.least * scale)
