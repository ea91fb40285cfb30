"""The definition of every answer: list the possible worlds, and add up their probabilities.

This is slow on purpose. It uses exact numbers and none of the fast engine, which is tested
against it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from math import prod

from probkb.errors import ImpossibleEvidence, TooLarge
from probkb.logic.formula import holds
from probkb.logic.tree import Sentence
from probkb.model.cycles import cycles_of
from probkb.model.facts import Fact
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.model.numeric.numbers import Number

MAX_WORLDS = 1 << 18
World = tuple[int, ...]  # a state for each variable


def probability(
    network: Network, facts: Sequence[Fact], sentence: Sentence, given: Sentence
) -> Number:
    """P(α | β) = the weight of the worlds where α and β hold, over that of those where β does."""
    worlds = _where(network, given, joint(network, facts))
    if not worlds:
        raise ImpossibleEvidence("the evidence has probability 0")
    return _weight(_where(network, sentence, worlds)) / _weight(worlds)


def joint(network: Network, facts: Sequence[Fact] = ()) -> dict[World, Number]:
    """Each possible world's weight: its probability, times what each fact makes of it."""
    if prod(network.sizes) > MAX_WORLDS:
        raise TooLarge(
            f"{len(network):,} variables make more than {MAX_WORLDS:,} worlds to list: "
            'use the default engine="auto"'
        )
    worlds: dict[World, Number] = {(0,) * len(network): Fraction(1)}
    for v in network.order:  # the chain rule
        if v in network.cycles:
            if v == network.cycles[v][0]:
                worlds = _with_cycle(network, network.cycles[v], worlds)
            continue
        row = network.cpds[v].distribution(network, v)
        worlds = {
            (*world[:v], state, *world[v + 1 :]): p * q
            for world, p in worlds.items()
            for state, q in enumerate(row(world))
            if q != 0
        }
    for fact in facts:
        told, worlds = worlds, {}
        for case, weight in zip(fact.cases(), fact.weights or (Fraction(1), Fraction(0))):
            inside = _where(network, case, told) if weight else {}
            if fact.kind == "probability" and weight:
                if not inside:
                    raise ImpossibleEvidence(f'"{fact}" gives weight to what is impossible')
                weight /= _weight(inside)
            worlds |= {world: p * weight for world, p in inside.items()}
    return worlds


def _with_cycle(
    network: Network, members: Sequence[int], worlds: dict[World, Number]
) -> dict[World, Number]:
    """The worlds, with a cycle at its least fixed point for each way that its causes can act."""
    cycle, found = network.derived(cycles_of)[members[0]], defaultdict[World, Number](Fraction)
    rows = [network.cpds[v].numbers.exact[row] for v, row in cycle.noise_rows.values()]
    if len(worlds) << len(rows) > MAX_WORLDS:
        raise TooLarge(f"the causes in a cycle make more than {MAX_WORLDS:,} worlds to list")
    for (world, p), acts in product(worlds.items(), product((0, 1), repeat=len(rows))):
        states = [*world, *acts]
        for v in members:
            states[v] = 1  # All start false, which is the second state.
        for _ in members:  # Each round but the last makes one more member true, at least.
            for v, formula in zip(members, cycle.formulas):
                states[v] = 1 - int(holds(formula, states))
        if (weight := prod((row[act] for row, act in zip(rows, acts)), start=p)) != 0:
            found[tuple(states[: len(world)])] += weight
    return found


def _where(
    network: Network, sentence: Sentence, worlds: dict[World, Number]
) -> dict[World, Number]:
    formula = bind(sentence, network)
    return {world: p for world, p in worlds.items() if holds(formula, world)}


def _weight(worlds: dict[World, Number]) -> Number:
    return sum(worlds.values(), Fraction(0))
