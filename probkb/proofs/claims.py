"""What a claim says, and where it has a value.

A comparison or an independence comes down to some numbers that are each compared with 0, so `P(A) <
P(B)` says that P(A) - P(B) is below 0. A measure supplies the numbers, which may be fractions,
intervals or polynomials.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, product, zip_longest
from math import prod
from typing import NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from probkb.errors import ModelError, TooLarge
from probkb.logic.arithmetic import check_size, evaluate
from probkb.logic.questions import leaves, params_in, simple_claims
from probkb.logic.sentences import both, conjuncts, joined
from probkb.logic.tree import (
    And,
    Arithmetic,
    Branch,
    Claim,
    Comparison,
    Connective,
    Expr,
    Iff,
    Independence,
    Labelled,
    Name,
    Not,
    Number,
    Or,
    Probability,
    Sentence,
    Statistic,
    Xor,
)
from probkb.logic.words import Numeral
from probkb.model.network import Network
from probkb.model.numeric.numbers import Objects

MAX_CELLS = 1 << 16
_OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
# What a measure gives a value to: a number, a param or a letter, or a P term.
Leaf: TypeAlias = Fraction | Name | Probability


class Value(Protocol):
    """A measure's number, such as a rational, a ratio of polynomials or an interval.

    Arithmetic never mixes the numbers of two measures.
    """

    def __add__(self, other: Self, /) -> Self: ...

    def __sub__(self, other: Self, /) -> Self: ...


class Measure(Protocol):
    """A probability distribution over a network's variables, in some kind of number."""

    network: Network

    def value(self, term: Leaf) -> Value: ...

    def joint(self, variables: Sequence[int]) -> Objects:
        """The probability of each combination of states, with the last variable changing fastest.

        Only independences need it, so a measure that is for comparisons may leave it out.
        """
        raise TypeError("this measure is for comparisons only")


class Sign(NamedTuple):
    """The condition that `value` stands in this `relation` to 0."""

    value: Value
    relation: str

    def opposite(self) -> Sign:
        return Sign(self.value, _OPPOSITE[self.relation])


def signs(claim: Claim, measure: Measure) -> Iterator[Sign]:
    """The conditions that together say the same as one comparison or independence."""
    if isinstance(claim, Independence):
        yield from (Sign(gap, "=") for _, gap in _factorises(claim, measure))
        return
    assert isinstance(claim, Comparison)
    values = sides(claim, measure)
    for (left, relation, right), a, b in zip(claim.pairs(), values, values[1:]):
        if relation == "≈":
            slack = measure.value(_slack(left, right))
            yield from (Sign(a - b - slack, "<="), Sign(a - b + slack, ">="))
        else:
            yield Sign(a - b, relation)


def sides(claim: Claim, measure: Measure) -> list[Value]:
    return [evaluate(side, measure.value) for side in claim.args]


def check_form(claim: Claim) -> None:
    """Refuse what has no meaning in any distribution, or is too large to work out."""
    for leaf in leaves(claim):
        if isinstance(leaf, Statistic):
            raise ModelError(f"{leaf} needs a model's numbers: ask it, or check it with expect")
    for comparison in (x for x in simple_claims(claim) if isinstance(x, Comparison)):
        check_size(comparison)
        for left, relation, right in comparison.pairs():
            if relation == "≈":
                _slack(left, right)


def dependence(claim: Independence, measure: Measure) -> list[Probability]:
    """P(x | y, z) and P(x | z) for some states at which they differ, in a measure where some do."""
    states = next(states for states, gap in _factorises(claim, measure) if gap)
    x, y, given = map(sorted, groups(claim, measure.network))
    variables = measure.network.variables
    of_z, of_x, of_y = (
        [variables[v].sentence(state) for v, state in zip(group, chosen)]
        for group, chosen in zip((given, x, y), states)
    )
    asked = joined(And, of_x)
    return [Probability(asked, both(*c)) for c in (of_y + of_z, of_z)]


def compared(question: Expr, relation: str, bound: Fraction | int = 0) -> Comparison:
    """The claim that a question stands in this relation to a number."""
    return Comparison((question, Number(Fraction(bound))), (relation,))


def provisos(claim: Claim) -> list[Comparison]:
    """The claims that no condition or divisor in this claim is 0.

    For example, `P(A | B) = 0.5` has the proviso `P(B) > 0`.
    """
    conditions = [Probability(term.given, do=term.do) for term in terms_of(claim) if term.given]
    return [
        compared(part, ">" if isinstance(part, Probability) else "!=")
        for part in dict.fromkeys([*conditions, *_divisors(claim)])
        if not (isinstance(part, Number) and part.value)
    ]


def binding_provisos(claim: Claim) -> list[Comparison]:
    """The provisos without which the whole claim has no value.

    Connectives follow Kleene's three-valued logic, so one branch can settle an `and`, an `or` or
    an `implies`. `P(A) = 0 or P(B | A) = 0.5` holds where P(A) is 0, and needs no proviso.
    """
    if not isinstance(claim, Connective):
        return provisos(claim)
    needs = list(map(binding_provisos, claim.args))
    quantifier = any if isinstance(claim, Iff | Xor) else all
    return [each for each in provisos(claim) if quantifier(each in own for own in needs)]


def domain_of(claim: Claim) -> Sequence[Claim]:
    """What must hold for the claim to be true or false."""
    binding = binding_provisos(claim)
    if binding == provisos(claim):
        return binding
    return [*binding, Or((claim, Not((claim,))))]


def premises_of(assumptions: Sequence[Claim]) -> list[Claim]:
    """The assumptions, each after the provisos without which it has no value."""
    parts = (part for each in conjoined(assumptions) for part in (*binding_provisos(each), each))
    return list(dict.fromkeys(parts))


def unstated(premises: Sequence[Claim], assumptions: Sequence[Claim]) -> tuple[str, ...]:
    """The text of each premise that is none of the assumptions, and so has to be pointed out."""
    stated = conjoined(assumptions)
    return tuple(str(each) for each in premises if each not in stated)


def conjoined(claims: Sequence[Claim]) -> list[Claim]:
    """The claims, with each that is joined by `and` as its parts."""
    return conjuncts(And(tuple(claims)))


def independences_of(*claims: Claim) -> list[Independence]:
    return [x for x in simple_claims(And(claims)) if isinstance(x, Independence)]


def terms_of(*claims: Claim) -> list[Probability]:
    """The different P terms, in written order."""
    return list({leaf: None for leaf in leaves(And(claims)) if isinstance(leaf, Probability)})


def params_of(*claims: Claim) -> list[str]:
    """The different names that stand for numbers, in written order."""
    return params_in(And(claims))


def interventions_of(*claims: Claim) -> list[Sentence]:
    return [term.do for term in terms_of(*claims) if term.do]


def sentences_of(*claims: Claim) -> list[Sentence]:
    """The different sentences that the P terms ask about, are given, or make true with `do`."""
    return list({part: None for term in terms_of(*claims) for part in term.args})


def mentions_of(*claims: Claim) -> list[Expr]:
    """The sentences and independences, in written order. Their names are those of variables."""
    each = simple_claims(And(claims))
    return [x for one in each for x in ([one] if type(one) is Independence else sentences_of(one))]


def groups(claim: Independence, network: Network) -> tuple[set[int], set[int], set[int]]:
    """The variables of x, y and the condition. What is given is certain, so it leaves x and y."""
    x, y, given = (set(network.mentioned(*names)) for names in (claim.x, claim.y, claim.given))
    return x - given, y - given, given


def _divisors(expr: Expr) -> Iterator[Expr]:
    """Everything that a claim divides by. Each has a value once those before it are not 0."""
    if not isinstance(expr, Branch) or isinstance(expr, Labelled):  # In an entropy, 0 log 0 is 0.
        return
    signs = expr.signs if isinstance(expr, Arithmetic) else ()
    for sign, part in zip_longest(("", *signs), expr.args):
        yield from _divisors(part)
        if sign in ("/", "%"):
            yield part
        elif sign == "**" and isinstance(part, Number) and part.value < 0:
            yield expr.args[0]


def _slack(left: Expr, right: Expr) -> Fraction:
    """How far apart the sides of `≈` may be: half a unit of the last digit written."""
    numbers = (side.value for side in (right, left) if isinstance(side, Number))
    written = next((number for number in numbers if isinstance(number, Numeral)), None)
    if written is None:
        raise ModelError(
            '"≈" means "to the digits written", so one side is a decimal, as in ≈ 0.333. '
            'For a fraction or another probability, write "="'
        )
    if not written:
        raise ModelError(
            '"≈" with only zeros holds for any small number: write its first digits, as in '
            '≈ 2.1e-5, or a bound, as in < 0.001, or "= 0"'
        )
    return Fraction(1, 2) / Fraction(10) ** written.places


def _factorises(
    claim: Independence, measure: Measure
) -> Iterator[tuple[list[tuple[int, ...]], Value]]:
    """The differences P(x, y, z) P(z) - P(x, z) P(y, z), each after its states of z, x and y.

    The independence holds just when all of them are 0. Nothing is divided, so a case of z with
    probability 0 needs no care.
    """
    x, y, given = map(sorted, groups(claim, measure.network))
    variables = [*given, *x, *(v for v in y if v not in x)]
    sizes = measure.network.sizes
    states = [[range(sizes[v]) for v in group] for group in (given, x, y)]
    shape = [prod(map(len, group)) for group in states]
    if prod(shape) > MAX_CELLS:
        raise TooLarge(
            f'"{claim}" is about more than {MAX_CELLS:,} combinations of states: '
            "claim it of fewer variables at a time"
        )
    cases, xs, ys = (list(product(*group)) for group in states)
    cells = measure.joint(variables)
    if set(x) & set(y):  # a variable on both sides has the same state on both
        table = np.full(prod(shape), measure.value(Fraction(0)), object)
        worlds = (zip([*given, *x, *y], chain(*world)) for world in product(cases, xs, ys))
        table[[len(set(world)) == len(variables) for world in worlds]] = cells
        cells = table
    for case, block in zip(cases, cells.reshape(shape)):
        of_x, of_y = block.sum(axis=1), block.sum(axis=0)
        total = of_x.sum()
        # The last row and column follow from the others.
        for i, j in product(range(len(xs) - 1), range(len(ys) - 1)):
            yield [case, xs[i], ys[j]], block[i, j] * total - of_x[i] * of_y[j]
