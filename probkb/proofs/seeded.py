"""Random sentences about a network, for trying laws on."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from random import Random

from probkb.logic.sentences import negation
from probkb.logic.tree import (
    FALSE,
    TRUE,
    And,
    Count,
    Iff,
    Implies,
    Is,
    Or,
    Sentence,
    Threshold,
    Xor,
)
from probkb.model.network import Network


def neighbours(network: Network, random: Random, most: int = 4) -> list[int]:
    """A variable and some near it. They depend on one another, and are cheap to ask together."""
    found = [random.randrange(len(network))]
    for _ in range(most - 1):
        near = {u for v in found for u in (*network.parents[v], *network.children[v])}
        found.append(random.choice(sorted(near - set(found)) or range(len(network))))
    return list(dict.fromkeys(found))


def sentence_about(network: Network, variables: Sequence[int], random: Random) -> Sentence:
    """One to three literals under any connective."""
    if not variables:
        return TRUE
    count = random.randint(1, 3)
    first, *rest = (_literal(network, random.choice(variables), random) for _ in range(count))
    if len(rest) == 2 and random.random() < 0.3:
        return Count((first, *rest), "atleast", 2)
    for literal in rest:
        first = random.choice([And, Or, Or, Xor, Implies, Iff])((first, literal))
    return first


def partition(network: Network, random: Random) -> list[Sentence]:
    """Three sentences that share out the states of one variable."""
    v = random.randrange(len(network))
    name, states = network.variables[v].name, list(network.variables[v].states)
    if not states:
        low = _threshold(network, v, random)
        middle = And((Threshold(name, ">", low), Threshold(name, "<=", low + 1)))
        return [Threshold(name, "<=", low), middle, Threshold(name, ">", low + 1)]
    random.shuffle(states)
    return [Is(name, tuple(states[i::3])) if states[i:] else FALSE for i in range(3)]


def _literal(network: Network, v: int, random: Random) -> Sentence:
    variable = network.variables[v]
    if variable.states:
        atom = variable.sentence(random.randrange(len(variable.states)))
    else:
        atom = Threshold(variable.name, ">", _threshold(network, v, random))
    return negation(atom) if random.random() < 0.5 else atom


def _threshold(network: Network, v: int, random: Random) -> Fraction:
    """Near the first number of one of its densities, which is often where the mass is."""
    densities = network.numeric.cpds[v].densities
    near = random.choice(densities).parameters[0] if densities else 0
    return Fraction(near) + Fraction(random.randint(-5, 9), 10)
