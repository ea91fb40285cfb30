"""Holding the engine's answers against the laws of probability.

Each P term of a law is a run of its own, so nothing makes the two sides agree but being right.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import product, repeat
from math import prod
from numbers import Integral
from random import Random

from probkb.engine import Beliefs
from probkb.errors import ImpossibleEvidence, ModelError, TooLarge, whole_number
from probkb.logic.functions import Irrational
from probkb.logic.sentences import both, joined
from probkb.logic.tree import And, Comparison, Independence, Probability, Sentence
from probkb.model import worlds
from probkb.model.numeric.exact import ExactValue, Ratio, as_fraction, to_exact, to_sympy
from probkb.proofs.checks import Check, Checks
from probkb.proofs.claims import signs, terms_of
from probkb.proofs.laws import LAWS, NON_NEGATIVITY, Amount, Law, run_laws
from probkb.proofs.measures import ExactMeasure, names_at
from probkb.proofs.seeded import neighbours, partition, sentence_about
from probkb.queries.distributions import distribution
from probkb.queries.intervals import MayBeZero
from probkb.queries.precision import bounded
from probkb.queries.probability import probability, value
from probkb.queries.query import Query

MAX_WORLDS = 512  # up to here, arithmetic is exact and every world is looked at
_TOLERANCE = 1e-9  # relative
_RETRIES = 4  # a sentence drawn as a condition may be impossible
_NORMALISATION = Law("normalisation", "P(A) + P(B) + P(C) = 1")
_MARKOV = Law("local Markov property", "P(A | B, C) = P(A | B)")


def check_axioms(query: Query, *, sentences: int = 20, seed: int = 0) -> Checks:
    """Prove what a small network allows, and try the rest on seeded sentences."""
    sentences = whole_number(sentences, "the number of sentences", 1)
    if not isinstance(seed, Integral):
        raise ModelError(f"a seed is a whole number, not {seed!r}")
    random = Random(int(seed))
    beliefs = _decided(query.supposed(), random)
    prior = _decided(beliefs.with_facts(()), random)
    network = beliefs.network
    is_small = not network.continuous and prod(network.sizes) <= MAX_WORLDS and _is_rational(prior)
    seeded = _SeededChecks(beliefs, is_small, sentences)

    @cache
    def drawn(i: int) -> list[Sentence]:
        near = neighbours(network, random)
        return [sentence_about(network, near, random) for _ in range(3)]

    checks = [seeded.of(law, drawn) for law in LAWS]
    if is_small:
        every = _every_world(beliefs)
        if checks[0] and not network.params:
            checks[0] = _non_negative(every, checks[0])
        checks += [_normalised(every, beliefs), _factorised(prior), _markov(prior)]
    else:
        checks.append(seeded.of(_NORMALISATION, lambda _: partition(network, random), "variables"))
        checks.append(_seeded_markov(prior, random, sentences))
    return Checks("Laws of probability", tuple(checks))


def _is_rational(prior: Beliefs) -> bool:
    """Whether every world has an exact probability. With `logistic` or `exp`, some have none."""
    try:
        prior.prepare(exact=True).marginals()
    except Irrational:
        return False
    return True


def _decided(beliefs: Beliefs, random: Random) -> Beliefs:
    """The laws hold whatever is decided, so each open decision gets a seeded option."""
    if not beliefs.network.decisions:
        return beliefs
    variables = beliefs.network.variables
    undecided = beliefs.prepare(exact=beliefs.needs_symbols).undecided
    chosen = [
        variables[v].sentence(random.randrange(len(variables[v].states)))
        for v in beliefs.network.decisions
        if v in undecided
    ]
    return beliefs.after(joined(And, chosen)) if chosen else beliefs


class _Engine:
    """The engine's answers, either all exact or all floats. Each is asked for only once."""

    def __init__(self, beliefs: Beliefs, exact: bool) -> None:
        self._query = query = Query(beliefs, exact=exact)
        self._value: Callable[[Probability], Amount] = cache(lambda term: value(query.about(term)))
        self._is_possible = cache(
            lambda given: not beliefs.facts or beliefs.support(given=given).is_possible()
        )

    def p(self, term: Probability) -> Amount:
        if term.given is not None and not self._is_possible(term.given):
            raise ImpossibleEvidence("a drawn condition is impossible")  # no clash is looked for
        return self._value(term)

    def within_tolerance(self, claim: Comparison, left: float, right: float) -> bool:
        if self._query.exact:
            return False
        gap, size = abs(left - right), min(abs(left), abs(right))
        if gap <= _TOLERANCE * size:
            return True
        try:  # under very rare evidence, floats have fewer digits
            error = sum(bounded(self._query, term).error for term in terms_of(claim))
        except MayBeZero:  # only weights below 0 do that
            return False
        return bool(gap <= (_TOLERANCE + error) * size)


class _SeededChecks:
    """Tries laws on seeded sentences.

    Each is tried in floats if the params have values, and exactly if that is affordable.
    """

    def __init__(self, beliefs: Beliefs, is_small: bool, count: int) -> None:
        self._beliefs, self._count = beliefs, count
        kinds = [True] if beliefs.needs_symbols else [True, False] if is_small else [False]
        self._engines = {exact: _Engine(beliefs, exact) for exact in kinds}

    def of(self, law: Law, draw: Callable[[int], Sequence[Sentence]], what: str = "") -> Check:
        """The check of one law. `draw(i)` gives the sentences of its i-th instance."""
        has_sign = law is not NON_NEGATIVITY or not self._beliefs.network.params
        kinds = [exact for exact in self._engines if has_sign or not exact]
        if not (kinds and len(self._beliefs.network)):
            return Check(law.name, "skipped", "no variables" if kinds else "a param has no value")
        # Unlike a generator, a map goes on after a draw has raised.
        cases = zip(repeat(law), map(draw, range(self._count * _RETRIES)))
        engines = [self._engines[exact] for exact in kinds]
        tried, fault, skipped = run_laws(
            engines, cases, (ImpossibleEvidence, TooLarge), self._count
        )
        if fault:
            left, right = (_shown(side, self._beliefs) for side in (fault.left, fault.right))
            found = f"{law.instance(fault.sentences)} has the sides {left} and {right}"
            return Check(law.name, "failed", found)
        if not tried and any(issubclass(error, TooLarge) for error in skipped):
            return Check(law.name, "skipped", "each question drawn was past the limits")
        if not tried:
            return Check(law.name, "skipped", "each condition drawn was impossible")
        what = what or ("sentences", "pairs of sentences", "triples of sentences")[law.arity - 1]
        numbers = " and ".join("exactly" if exact else "in floats" for exact in kinds)
        return Check(law.name, "tried", f"on {tried:,} seeded {what}, {numbers}")


def _shown(number: Amount, beliefs: Beliefs) -> str:
    shown = to_sympy(number, beliefs.network.params) if isinstance(number, Ratio) else number
    return f"{shown!s:.200}"


def _every_world(beliefs: Beliefs) -> dict[Probability, ExactValue]:
    """Each world's exact probability, from a run of its own, in the order of their states."""
    literals = ([x.sentence(s) for s in range(len(x.states))] for x in beliefs.network.variables)
    terms = (Probability(joined(And, list(world))) for world in product(*literals))
    return {term: probability(Query(beliefs, term, exact=True)) for term in terms}


def _non_negative(every: dict[Probability, ExactValue], tried: Check) -> Check:
    for term, p in every.items():
        if as_fraction(p) < 0:
            return Check(tried.name, "failed", f"{term} is {p}")
    return Check(tried.name, "proved", f"none of the {len(every):,} worlds is below 0")


def _normalised(every: dict[Probability, ExactValue], beliefs: Beliefs) -> Check:
    total = sum(every.values())
    found = f"the {len(every):,} worlds sum to {_shown(total, beliefs)}"
    return Check(_NORMALISATION.name, "failed" if total - 1 else "proved", found)


def _factorised(prior: Beliefs) -> Check:
    """Check that each world's probability is the product of its entries in the tables.

    The products are worked out without the engine.
    """
    name, network = "product of the tables", prior.network
    products, every = worlds.joint(network), _every_world(prior)
    for world, (term, p) in zip(product(*map(range, network.sizes)), every.items()):
        right = to_exact(products.get(world, Fraction(0)), network.params)
        if p - right:
            found = f"{term} is {_shown(p, prior)}, not {_shown(right, prior)}"
            return Check(name, "failed", found)
    return Check(name, "proved", f"for each of the {len(every):,} worlds, without the facts")


def _markov(prior: Beliefs) -> Check:
    """Check that each variable is independent of its non-descendants, given its parents.

    This is read off the numbers, since asking the graph would assume what is to be shown. The
    parents of a cycle's member are those of the whole cycle.
    """
    network, measure = prior.network, ExactMeasure(prior)
    for v, parents in enumerate(map(network.causes, range(len(network)))):
        others = sorted(set(range(len(network))) - network.descendants([v]) - set(parents))
        claim = Independence(*(names_at(network, some) for some in ([v], others, parents)))
        if any(sign.value for sign in signs(claim, measure)):
            return Check(_MARKOV.name, "failed", f'"{claim}" does not hold')
    found = f"for each of the {len(network):,} variables, without the facts"
    return Check(_MARKOV.name, "proved", found)


def _seeded_markov(prior: Beliefs, random: Random, sentences: int) -> Check:
    if prior.is_implicit():
        return Check(_MARKOV.name, "skipped", "a formula has parents whose cases cannot be listed")
    if prior.network.continuous:
        prior = replace(prior, network=prior.prepare().network)
    draw = partial(_markov_instance, prior, random)
    return _SeededChecks(prior, False, sentences).of(_MARKOV, draw)


def _markov_instance(prior: Beliefs, random: Random, _: int) -> list[Sentence]:
    """Three seeded sentences, to stand for A, B and C in the local Markov property.

    They are about one variable, a possible case of its parents, and some of its non-descendants.
    """
    network, exact = prior.network, prior.needs_symbols
    v, *near = neighbours(network, random, 12)
    case: list[Sentence] = []
    for u in network.causes(v):
        row = distribution(
            Query(prior, given=both(*case), exact=exact, lists=[names_at(network, [u])])
        )
        possible = [state for state, p in enumerate(row.values()) if p != 0]
        case.append(network.variables[u].sentence(random.choice(possible)))
    below = network.descendants([v])
    others = [u for u in near if u not in below and u not in network.causes(v)]
    others = others or [u for u in range(len(network)) if u not in below]
    own, other = (sentence_about(network, some, random) for some in ([v], others[:4]))
    return [own, joined(And, case), other]
