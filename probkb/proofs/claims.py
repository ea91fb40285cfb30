"""What a claim says: some values, each compared with 0, in whatever numbers a measure gives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, product
from math import prod
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from probkb.errors import ModelError, TooLarge
from probkb.logic.atoms import variable_of
from probkb.logic.connectives import And, Sentence, atoms, joined
from probkb.logic.parser import parse_sentence
from probkb.logic.questions import (
    Arithmetic,
    Claim,
    Comparison,
    Compound,
    Do,
    Expression,
    Independence,
    Param,
    Probability,
    Statistic,
    evaluate,
    leaves,
    seen_and_done,
    simple_claims,
)
from probkb.logic.words import Numeral
from probkb.model.entries import check_size
from probkb.model.network import Network
from probkb.model.numbers import Objects
from probkb.model.variable import Variable
from probkb.queries.independence import mentioned

MAX_CELLS = 1 << 16
_OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
# A measure's number: a rational, a Ratio or an interval. Arithmetic never mixes two measures.
Value: TypeAlias = Any


class Measure(Protocol):
    """A distribution. Its numbers are rationals, ratios of polynomials, or intervals."""

    network: Network

    def value(self, term: Fraction | Param | Probability) -> Value: ...

    def joint(self, variables: Sequence[int]) -> Objects:
        """The probability of each combination of states, the last variable fastest."""


class Sign(NamedTuple):
    """`value relation 0`."""

    value: Value
    relation: str

    def opposite(self) -> Sign:
        return Sign(self.value, _OPPOSITE[self.relation])


def signs(claim: Comparison | Independence, measure: Measure) -> Iterator[Sign]:
    """The claim holds just when all of these do."""
    if isinstance(claim, Independence):
        yield from (Sign(gap, "=") for _, gap in _factorises(claim, measure))
        return
    values = sides(claim, measure)
    for (left, relation, right), a, b in zip(claim.pairs(), values, values[1:]):
        if relation == "≈":
            slack = measure.value(_slack(left, right))
            yield from (Sign(a - b - slack, "<="), Sign(a - b + slack, ">="))
        else:
            yield Sign(a - b, relation)


def sides(claim: Comparison, measure: Measure) -> list[Value]:
    return [evaluate(side, measure.value) for side in claim.sides]


def check_form(claim: Claim) -> None:
    """Refuse what has no meaning in any distribution, or is too large to work out."""
    for leaf in _leaves(claim):
        if isinstance(leaf, Statistic):
            raise ModelError(f"{leaf} needs a model's numbers: ask it, or check it with expect")
    for comparison in comparisons_of(claim):
        for left, relation, right in comparison.pairs():
            check_size(left)
            check_size(right)
            if relation == "≈":
                _slack(left, right)


def dependence(claim: Independence, measure: Measure) -> list[Probability]:
    """P(x | y, z) and P(x | z) for some states at which they differ, in a measure where some do."""
    states = next(states for states, gap in _factorises(claim, measure) if gap)
    x, y, given = (sorted(group) for group in groups(claim, measure.network))
    variables = measure.network.variables
    of_z, of_x, of_y = (
        [state_is(variables[v], state) for v, state in zip(group, chosen)]
        for group, chosen in zip((given, x, y), states)
    )
    asked = joined(And, of_x)
    return [Probability(asked, joined(And, c) if c else None) for c in (of_y + of_z, of_z)]


def state_is(variable: Variable, state: int) -> Sentence:
    return parse_sentence(variable.literal(state))


def provisos(claim: Claim) -> list[Comparison]:
    """What gives each comparison in the claim a value: no condition or divisor is 0."""
    conditions = [
        Probability(seen, None if done is None else Do(done))
        for seen, done in (seen_and_done(term.given) for term in terms_of(claim))
        if seen is not None
    ]
    divisors = [x for each in comparisons_of(claim) for side in each.sides for x in _divisors(side)]
    return [
        Comparison((part, Fraction(0)), (">" if isinstance(part, Probability) else "!=",))
        for part in dict.fromkeys([*conditions, *divisors])
        if not (isinstance(part, Fraction) and part)
    ]


def binding_provisos(claim: Claim) -> list[Comparison]:
    """The provisos without which the whole claim has no value.

    Connectives follow Kleene's three-valued logic, so one branch can settle an `and`, an `or` or
    an `implies`. `P(A) = 0 or P(B | A) = 0.5` holds where P(A) is 0, and needs no proviso.
    """
    if not isinstance(claim, Compound):
        return provisos(claim)
    needs = list(map(binding_provisos, claim.parts))
    quantifier = any if claim.word in ("iff", "xor") else all
    return [each for each in provisos(claim) if quantifier(each in own for own in needs)]


def domain_of(claim: Claim) -> Sequence[Claim]:
    """What must hold for the claim to be true or false."""
    binding = binding_provisos(claim)
    if binding == provisos(claim):
        return binding
    return [*binding, Compound("or", (claim, Compound("not", (claim,))))]


def premises_of(assumptions: Sequence[Claim]) -> list[Claim]:
    """The assumptions, each after the provisos without which it has no value."""
    parts = (part for each in conjoined(assumptions) for part in (*binding_provisos(each), each))
    return list(dict.fromkeys(parts))


def conjoined(claims: Sequence[Claim]) -> list[Claim]:
    """The claims, with each that is joined by `and` as its parts."""
    each = (
        conjoined(c.parts) if isinstance(c, Compound) and c.word == "and" else [c] for c in claims
    )
    return [part for parts in each for part in parts]


def comparisons_of(claim: Claim) -> list[Comparison]:
    return [each for each in simple_claims(claim) if isinstance(each, Comparison)]


def independences_of(claims: Sequence[Claim]) -> list[Independence]:
    return [x for claim in claims for x in simple_claims(claim) if isinstance(x, Independence)]


def interventions_of(claims: Sequence[Claim]) -> list[Sentence]:
    found = (seen_and_done(term.given)[1] for claim in claims for term in terms_of(claim))
    return [done for done in found if done is not None]


def terms_of(claim: Claim) -> list[Probability]:
    """The different P terms, in written order."""
    return [leaf for leaf in _leaves(claim) if isinstance(leaf, Probability)]


def params_of(claim: Claim) -> list[str]:
    return [leaf.name for leaf in _leaves(claim) if isinstance(leaf, Param)]


def sentences_of(claim: Claim) -> list[Sentence]:
    found = (s for term in terms_of(claim) for s in (term.sentence, *seen_and_done(term.given)))
    return [sentence for sentence in found if sentence is not None]


def names_of(claim: Claim) -> list[str]:
    """The variables' names as they are written, with repeats."""
    if isinstance(claim, Compound):
        return [name for part in claim.parts for name in names_of(part)]
    if isinstance(claim, Independence):
        return [*claim.x, *claim.y, *claim.given]
    return [variable_of(atom) for sentence in sentences_of(claim) for atom in atoms(sentence)]


def variables_of(claims: Sequence[Claim], network: Network) -> list[int]:
    """The variables in written order, without repeats."""
    found: list[int] = []
    for claim in (each for whole in claims for each in simple_claims(whole)):
        if isinstance(claim, Independence):
            found += map(network.index, names_of(claim))
        for sentence in sentences_of(claim):
            found += mentioned(network, sentence)
    return list(dict.fromkeys(found))


def groups(claim: Independence, network: Network) -> tuple[set[int], set[int], set[int]]:
    """The variables of x, y and the condition. What is given is certain, so it leaves x and y."""
    x, y, given = (set(map(network.index, names)) for names in (claim.x, claim.y, claim.given))
    return x - given, y - given, given


def _leaves(claim: Claim) -> dict[Expression, None]:
    written = (side for each in comparisons_of(claim) for side in each.sides)
    return dict.fromkeys(leaf for side in written for leaf in leaves(side))


def _divisors(expression: Expression) -> Iterator[Expression]:
    """Inner ones first, so that each has a value once those before it are not 0."""
    if isinstance(expression, Arithmetic) and not expression.label:  # 0 log 0 is 0
        yield from _divisors(expression.first)
        for op, part in expression.rest:
            yield from _divisors(part)
            if op == "/":
                yield part


def _slack(left: Expression, right: Expression) -> Fraction:
    """Half a unit of the last digit written."""
    written = right if isinstance(right, Numeral) else left
    if not isinstance(written, Numeral):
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
    """P(x, y, z) P(z) - P(x, z) P(y, z), with the states of z, x and y. It is 0 where P(z) is."""
    x, y, given = (sorted(group) for group in groups(claim, measure.network))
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
