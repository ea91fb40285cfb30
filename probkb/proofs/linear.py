"""Claims as linear constraints on the probabilities of sentences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

from probkb.logic.arithmetic import evaluate
from probkb.logic.sentences import joined
from probkb.logic.tree import TRUE, And, Claim, Comparison, Expr, Independence, Name, Not, Sentence
from probkb.model.network import Network
from probkb.proofs.cases import Conditions, either, every_condition, unfolded
from probkb.proofs.claims import Leaf, Measure, Sign, signs
from probkb.proofs.polynomials import Clock


class NotLinear(Exception):
    """A claim cannot be put as linear constraints, so it takes a search."""


class Form:
    """A sum of multiples of P(sentence). A constant is a multiple of P(true)."""

    def __init__(self, terms: Mapping[Sentence, Fraction | int]) -> None:
        self.terms = {sentence: Fraction(c) for sentence, c in terms.items() if c}

    def __add__(self, other: Form) -> Form:
        return Form(self.terms | {s: self.terms.get(s, 0) + c for s, c in other.terms.items()})

    def __sub__(self, other: Form) -> Form:
        return self + other * -1

    def __mul__(self, factor: Fraction | int) -> Form:
        return Form({sentence: c * factor for sentence, c in self.terms.items()})

    def multiple_of(self, other: Form) -> Fraction | None:
        if not other.terms:
            return None
        sentence, c = next(iter(other.terms.items()))
        factor = self.terms.get(sentence, 0) / c
        return None if (self - other * factor).terms else factor

    def is_never_negative(self) -> bool:
        """Whether the coefficients alone show that the sum cannot be below 0."""
        lowest = sum(c for s, c in self.terms.items() if c < 0 or s is TRUE)
        return lowest >= 0


ONE = Form({TRUE: 1})


@dataclass(frozen=True)
class Quotient:
    """A linear-fractional value. `bottom` is positive wherever the value has a meaning."""

    top: Form
    bottom: Form = ONE

    def __add__(self, other: Quotient) -> Quotient:
        for a, b in (self, other), (other, self):
            if (constant := b.top.multiple_of(b.bottom)) is not None:
                return Quotient(a.top + a.bottom * constant, a.bottom)
        if (factor := self.bottom.multiple_of(other.bottom)) is None:
            raise NotLinear
        return Quotient(self.top + other.top * factor, self.bottom)

    def __sub__(self, other: Quotient) -> Quotient:
        return self + Quotient(other.top * -1, other.bottom)

    def __mul__(self, other: Quotient) -> Quotient:
        for top, other_top in (self.top, other.top), (other.top, self.top):
            for bottom, other_bottom in (self.bottom, other.bottom), (other.bottom, self.bottom):
                if (factor := top.multiple_of(bottom)) is not None:
                    return Quotient(other_top * factor, other_bottom)
        raise NotLinear

    def __truediv__(self, other: Quotient) -> Quotient:
        for sign in 1, -1:
            if other.top.terms and (other.top * sign).is_never_negative():
                return self * Quotient(other.bottom * sign, other.top * sign)
        raise NotLinear

    def __pow__(self, exponent: int) -> Quotient:
        if (constant := self.top.multiple_of(self.bottom)) is None or not constant:
            raise NotLinear
        return Quotient(ONE * constant**exponent)


class Constraint(NamedTuple):
    """`form relation 0`, and the claim that it comes from."""

    form: Form
    relation: Literal["=", ">=", ">"]
    source: Claim | None = None


def quotient(question: Expr) -> Quotient:
    found: Quotient = evaluate(question, _Quotients().value)
    return found


def constraints(
    claims: Sequence[Claim], clock: Clock, holds: bool = True
) -> Conditions[Constraint]:
    """The linear constraints under which each claim holds, or under which each fails.

    They are right only where the claims' provisos hold, since divisors are multiplied away.
    """

    def plain(claim: Comparison | Independence, truth: bool) -> Conditions[Constraint]:
        clock.left()
        if not isinstance(claim, Comparison):
            raise NotLinear
        found = list(signs(claim, _Quotients()))
        if truth:
            return [x for sign in found for x in either([[c] for c in _cases(sign, claim)])]
        denial = Not((claim,))
        return either([[c] for sign in found for c in _cases(sign.opposite(), denial, True)])

    return [each for claim in claims for each in unfolded(claim, holds, plain)]


def forms(conditions: Conditions[Constraint]) -> list[Form]:
    return [each.form for each in every_condition(conditions)]


def _cases(sign: Sign, source: Claim, both: bool = False) -> list[Constraint]:
    assert isinstance(sign.value, Quotient)
    above, below = sign.value.top, sign.value.top * -1
    if sign.relation == "!=":
        sides = [above, below]
        known = [] if both else [side for side in sides if side.is_never_negative()]
        return [Constraint(side, ">", source) for side in known[:1] or sides]
    if sign.relation == "=":
        return [Constraint(above, "=", source)]
    form = above if ">" in sign.relation else below
    return [Constraint(form, ">=" if "=" in sign.relation else ">", source)]


class _Quotients(Measure):
    """The measure in which each P term stands for itself."""

    network: Network

    def value(self, term: Leaf) -> Quotient:
        if isinstance(term, Name):
            raise NotLinear
        if isinstance(term, Fraction):
            return Quotient(ONE * term)
        if term.given is None:
            return Quotient(Form({term.sentence: 1}))
        both = joined(And, [term.sentence, term.given])
        return Quotient(Form({both: 1}), Form({term.given: 1}))
