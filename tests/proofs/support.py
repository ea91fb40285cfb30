"""Judging verdicts by the literal sum over worlds, which shares nothing with the prover."""

from fractions import Fraction
from itertools import combinations, product

import probkb
from probkb.logic.arithmetic import RELATIONS, evaluate
from probkb.logic.sentences import names_in
from probkb.logic.tree import Independence, Name, Probability
from probkb.queries.query import resolve


def truth(claim, kb):
    """Whether the claim holds in a knowledge base of numbers; None where it has no meaning."""

    def p(sentence, given=None):
        exact = kb.P(sentence, given, exact=True, engine="worlds")
        return Fraction(exact.p, exact.q)

    def leaf(term):
        if isinstance(term, Probability):
            return p(term.sentence, term.given)
        return kb.network.params[term.variable] if isinstance(term, Name) else term

    (claim,) = resolve(kb._horizon, claims=[claim]).others
    if isinstance(claim, Independence):
        names = names_in(claim)
        for states in product(*(kb.variables[name] for name in names)):
            world = dict(zip(names, states))
            x, y, z = (
                {n: world[n] for n in names_in(*some)} for some in (claim.x, claim.y, claim.given)
            )
            if p(x | y | z) * p(z) != p(x | z) * p(y | z):
                return False
        return True
    try:
        values = [evaluate(side, leaf) for side in claim.args]
    except (ZeroDivisionError, probkb.ImpossibleEvidence):
        return None
    return all(RELATIONS[r](a, b) for r, a, b in zip(claim.relations, values, values[1:]))


def assert_refuted(verdict, claim, assuming=()):
    assert verdict.status == "refuted" and not verdict, verdict
    assert all(truth(assumption, verdict.counterexample) for assumption in assuming)
    assert truth(claim, verdict.counterexample) is False


def inclusion_exclusion(n):
    events = [f"E{i}" for i in range(n)]
    terms = (
        f" {'+' if k % 2 else '-'} P({', '.join(some)})"
        for k in range(1, n + 1)
        for some in combinations(events, k)
    )
    return f"P({' or '.join(events)}) =" + "".join(terms)
