"""Samples, random networks, and the joint by brute force, for the tests of model files."""

from fractions import Fraction
from itertools import product
from math import prod
from pathlib import Path

from probkb.formats.document import Document
from probkb.logic.formula import holds
from probkb.model.building.builder import Model
from probkb.model.formulas.binding import bind

SAMPLES = Path(__file__).parent / "samples"
PUMPS = sorted(path for path in SAMPLES.iterdir() if path.suffix != ".md")
PLAIN = [f"{letter}{letter.lower()}" for letter in "ABCDEFGHJKLM"]
_WORDS = r"""
    0 1 2 -1 1.5 1. .5 1e3 007 +1 true false True no x X é 雨 🌧 _a a_b
    not and in rest otherwise given independent tell expect param decide include after
    likelihood probability atleast P U table default property variable network node data
    a/b a//b /* <5 >=7.5 12+ (0,1] [0;1[ {x} a|b a,b a;b % #1 &amp; a\ \n 'q' "q" a:=b ]]> “q”
"""
AWKWARD = [*_WORDS.split(), "", "a b", " a", "a ", "a\tb", "a\nb", "a\rb", "a\x00"]
AWKWARD += ["e\u0301", "\u2028", "\ud800"]


def worlds(network):
    """Each world as its set of (variable, state) pairs, with the states' positions."""
    for states in product(*map(range, network.sizes)):
        yield frozenset((v.name, v.states[s]) for v, s in zip(network.variables, states)), states


def joint(network):
    """The exact probability of each world, counting each decision's factor as 1."""
    chance = [v for v in range(len(network)) if v not in network.decisions]
    tables = {v: network.cpds[v].full_table(network, v).exact for v in chance}

    def entry(v, states):
        row = 0
        for parent in network.parents[v]:
            row = row * network.sizes[parent] + states[parent]
        return tables[v][row, states[v]]

    return {world: prod(entry(v, states) for v in chance) for world, states in worlds(network)}


def marginal(network, name, state):
    return sum(p for world, p in joint(network).items() if (name, state) in world)


def utilities(network):
    lines = [(bind(utility.sentence, network), utility.value) for utility in network.utilities]
    return {
        world: sum(value for formula, value in lines if holds(formula, dict(enumerate(states))))
        for world, states in worlds(network)
    }


def random_document(random, names=PLAIN, fewest_states=1, hundredths=True):
    """Up to five variables, declared in any order, with zeros and parents in any order."""
    nodes, model = [], Model("random")
    for name in random.sample(names, random.randint(1, 5)):
        states = random.sample(names, random.randint(fewest_states, 3))
        parents = random.sample(nodes, random.randint(0, min(3, len(nodes))))
        count = prod(len(parent[1]) for parent in parents)
        rows = [_row(random, len(states), 100 if hundredths else 21) for _ in range(count)]
        nodes.append((name, states, [parent[0] for parent in parents], rows))
    for name, states, parents, rows in random.sample(nodes, len(nodes)):
        model.table(name, rows, states, parents)
    return Document(model.network())


def _row(random, width, whole):
    cuts = sorted(random.choice([0, *random.sample(range(whole), 4)]) for _ in range(width - 1))
    return [Fraction(high - low, whole) for low, high in zip([0, *cuts], [*cuts, whole])]
