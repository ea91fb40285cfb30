"""Whether `X > 3` or `Coin = heads`, as a claim, is about a variable or about numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy

from probkb.errors import ParseError
from probkb.logic.claims import names_in, parse_claim, with_sentences
from probkb.logic.connectives import conjuncts
from probkb.logic.questions import Claim, Comparison, Compound, Independence, Param, Statistic
from probkb.model.network import Network
from probkb.proofs.claims import comparisons_of, names_of


def parsed(text: object) -> Claim:
    if not isinstance(text, str):
        raise ParseError(
            f"a claim is text, not a {type(text).__name__}: "
            'write it as "P(A | B) >= P(A)" or "A independent B given C"'
        )
    return parse_claim(text)


def without_a_model(claims: Sequence[Claim], beside: Sequence[Claim]) -> list[Claim]:
    """A name is a letter if arithmetic has it, or it is compared with a letter. So is one that a
    whole claim compares with a number, unless it stands in a sentence or a compound claim too.
    """
    every = [*claims, *beside]
    variables = {name for claim in every for name in names_of(claim)}
    joined = (each for c in every if isinstance(c, Compound) for each in comparisons_of(c))
    variables |= {name for each in joined for name in names_in(each)}
    comparisons = [each for claim in every for each in comparisons_of(claim)]
    letters = {x for each in comparisons if each.sentence is None for x in names_in(each)}
    states = [each for each in comparisons if _may_name_a_state(each)]
    letters |= {str(x.sides[0]) for x in states} & {str(x.sides[1]) for x in states} - variables
    for claim in claims:
        if isinstance(claim, Comparison) and claim not in states:
            letters |= names_in(claim) if variables.isdisjoint(names_in(claim)) else set()
    while more := {x for c in comparisons if names_in(c) & letters for x in names_in(c)} - letters:
        letters |= more
    return [with_sentences(claim, lambda name: name not in letters) for claim in claims]


def with_independences(claim: Claim, network: Network | None) -> Claim:
    """`I(X; Y | Z) = 0` says that variables are independent, which needs no logarithm."""
    if isinstance(claim, Compound):
        return replace(claim, parts=tuple(with_independences(x, network) for x in claim.parts))
    if not isinstance(claim, Comparison) or claim.relations not in (("=",), (">",)):
        return claim
    term, other = claim.sides
    if not (isinstance(term, Statistic) and term.word == "I" and term.given is None and other == 0):
        return claim
    groups = [conjuncts(each) for each in (*term.of, term.over)]
    for x in (x for group in groups for x in group):
        if type(x) is not sympy.Symbol or (network and network.names.find(x.name) is None):
            return claim
    found = Independence(*(tuple(x.name for x in group) for group in groups))
    return found if claim.relations == ("=",) else Compound("not", (found,))


def _may_name_a_state(claim: Comparison) -> bool:
    return claim.relations in (("=",), ("!=",)) and all(isinstance(x, Param) for x in claim.sides)
