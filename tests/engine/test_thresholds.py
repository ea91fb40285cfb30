"""Random thresholds, all at once, so that the ways to an answer meet. Against the sum over worlds.

PROBKB_SEEDS=500 runs more than the usual few.
"""

import math
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from importlib.util import find_spec
from random import Random

import mpmath
import pytest

from probkb import ImpossibleEvidence, KnowledgeBase, Model
from probkb.logic.formula import holds
from probkb.model import worlds
from probkb.model.formulas.binding import bind
from probkb.model.intervention import intervene
from probkb.model.numeric.numbers import Exact
from probkb.tuning import tuned
from tests.random_models import add_random_cpd, random_row, random_sentence
from tests.support import resolved_sentence

BOOLEAN = ("true", "false")
THRESHOLDS = {
    "compiled": [False, False, True],
    "few_worlds": [0, 0, 0, 512],
    "sliced_literals": [0, 2, 5],
    "simplify_above": [0, 0, 10, 1e6],
    "search_above": [0, 1e7, 1e7],
    "diagram_above": [0, 30, 1e8, 1e8],
    "many_gates": [0, 16, 16],
    "gates_a_table": [0],
    "facts_for_diagram": [0, 2, 16],
    "first_diagram": [8, 1 << 16],
    "filter_from": [0, 0, 64],
    "filter_every": [1, 2, 3],
    "filter_cells": [2, 8, 64],
    "filter_factors": [3, 256],
    "filter_atoms": [2, 8],
    "filter_operations": [30, 1e6, 1e6],
    "long_count": [2, 3, 12],
    "rescale": [True, False],
    "runs_before_circuit": [1, 2, 12],
    "held_weights": [64, 1 << 18],
    "small_map_table": [0, 1 << 12],
    "wide_noisy_or": [1, 14],
}


def count(random, names):
    inputs = [random.choice(["", "", "not "]) + name for name in names]
    kind = random.choice(["exactly", "exactly", "atleast", "atmost"])
    return f"{kind}({random.randint(1, len(inputs) - 1)}, {', '.join(inputs)})"


def random_model(random, p=Fraction(1, 3), counting=False):
    """Roots, some alike, and then every kind of CPD, with zeros and the param p."""
    model, states = Model().param("p", p), {}
    roots = [f"V{i}" for i in range(random.randint(2, 5) + 2 * counting)]

    def chance():
        return "p" if random.random() < 0.15 else random_row(random, 2, 0.1)[0]

    for name in roots:
        model.add(name, random.choice([Fraction(1, 5)] * (1 + 2 * counting) + [chance()]))
        states[name] = BOOLEAN
    kinds = random.choices(["count", "gate", "noisy", "rule", "table", "table"], k=4)
    kinds = ["count", *kinds[: random.randint(0, 1)]] if counting else kinds[random.randint(0, 3) :]
    for i, kind in enumerate(kinds, len(roots)):
        name, own = f"V{i}", BOOLEAN
        if kind == "count":
            model.define(name, count(random, roots))
        else:
            own = add_random_cpd(random, model, name, kind, states, chance, [0, 0.3, 1])
        states[name] = own
    return model, roots


def random_fact(random, kb, roots):
    name = random.choice(list(kb.variables))
    states = kb.variables[name]
    if random.random() < 0.15:
        row = dict(zip(states, random_row(random, len(states), 0.15)))
        return name, {random.choice(["likelihood", "probability"]): row}
    literal, sentence = (
        f"{name} = {random.choice(states)}",
        random_sentence(random, kb.variables, 3),
    )
    weights = random.choice([0, 1, 3, Fraction(1, 10**200)]), 2
    soft = [{"likelihood": weights}, {"probability": Fraction(random.randint(0, 4), 4)}]
    told = random.choice([literal, literal, sentence, count(random, roots)])
    return f"true and {told}", random.choice([{}, {}, *soft])


class Oracle:
    """The sum over worlds, in fractions."""

    def __init__(self, network, facts, given=None):
        self.network = network
        try:
            self.worlds = worlds.joint(network, facts)
        except ImpossibleEvidence:
            self.worlds = {}
        self.worlds = self.where(given or "true")
        self.total = sum(self.worlds.values())

    def where(self, sentence):
        formula = bind(resolved_sentence(self.network, sentence), self.network)
        return {world: p for world, p in self.worlds.items() if holds(formula, world)}

    def P(self, sentence):
        return sum(self.where(sentence).values()) / self.total

    def table(self, names):
        network, table = self.network, Counter()
        axes = list(map(network.index, names))
        for world, p in self.worlds.items():
            table[tuple(network.variables[v].states[world[v]] for v in axes)] += p / self.total
        return table


def near(p):
    return pytest.approx(float(p), rel=1e-9, abs=1e-290)


def check(kb, seed):
    """Every kind of result, for one condition and intervention."""
    random, variables = Random(seed), kb.variables
    name, names = random.choice(list(variables)), random.sample(list(variables), 2)
    literal = f"{name} = {random.choice(variables[name])}"
    given = random.choice([None, None, literal, random_sentence(random, variables, 2)])
    do = f"{names[0]} = {random.choice(variables[names[0]])}" if random.random() < 0.2 else None
    sentence = random.choice([literal, random_sentence(random, variables, random.randint(1, 6))])
    network = kb.network.numeric
    network = intervene(network, resolved_sentence(network, do)) if do else network
    right, how = Oracle(network, kb.facts, given), {"given": given, "do": do}

    def probability():
        found = kb.P(sentence, **how), kb.log_P(sentence, **how), kb.entails(sentence, **how)
        p = right.P(sentence)
        log = math.log(p.numerator) - math.log(p.denominator) if p else -math.inf
        assert found == (near(p), pytest.approx(log, abs=1e-9), p == 1)

    def exact():
        assert kb.P(sentence, exact=True, **how).subs("p", Fraction(1, 3)) == right.P(sentence)

    def posteriors():
        for name, found in kb.posteriors(**how).items():
            table = right.table([name])
            assert list(found.values()) == [near(table[state,]) for state in variables[name]]
        if all(fact.kind != "probability" for fact in kb.facts):  # the oracle scales those to 1
            assert float(mpmath.mpf(found.alpha) * mpmath.mpmathify(right.total)) == near(1)

    def distribution():
        found, table = kb.distribution(*names, **how), right.table(names)
        assert dict(found.items()) == {states: near(table[states]) for states in found}

    def most_probable():
        some = random.choice([names, list(variables)])
        found, table = kb.most_probable(*some, k=3, **how), right.table(some)
        best = list(map(near, sorted(table.values(), reverse=True)[:3]))
        assert [float(table[tuple(world[x] for x in some)]) for world in found] == best
        assert [float(world.p) for world in found] == best

    def samples():
        columns, table = kb.sample(300, seed=seed, **how).columns, right.table(variables)
        assert all(table[world] for world in zip(*columns.values()))
        drawn = Counter(zip(*(columns[x] for x in names)))
        for states, p in right.table(names).items():
            assert abs(drawn[states] - 300 * p) <= 6 * math.sqrt(300 * p * (1 - p)) + 3

    def scores():
        kb.P("true", **how)
        table = right.table(names)
        rows = dict(zip(names, map(list, zip(*table))))
        assert list(kb.score(rows, **how)) == list(map(near, table.values()))

    def slopes():
        """By each entry of a two-state table, against a difference quotient in fractions."""
        kb.P("true", **how)
        if min(right.worlds.values()) < 1e-100 or any(0 < w < 1e-100 for w in _weights(kb)):
            return
        found = kb.sensitivity(sentence, k=1000, **how)
        p, step, expected = right.P(sentence), Fraction(1, 10**30), []
        for v in random.sample(range(len(network)), 2):
            cpd, variable = network.cpds[v], network.variables[v]
            if cpd.has_chosen_numbers and not cpd.is_forced and variable.states == BOOLEAN:
                for row in range(len(cpd.numbers.exact)):
                    numbers = cpd.numbers.exact.copy()
                    numbers[row] += [step, -step]
                    moved = network.replacing({v: cpd.with_numbers(Exact(numbers))})
                    expected.append(abs(Oracle(moved, kb.facts, given).P(sentence) - p) / step)
                own = [abs(entry.slope) for entry in found if entry.variable == variable.name]
                assert sorted(x for x in own if x > 1e-9) == [
                    pytest.approx(float(x), rel=1e-6) for x in sorted(expected) if x > 1e-9
                ]
                expected.clear()

    kinds = [exact, posteriors, distribution, most_probable, samples, scores, slopes]
    for result in random.sample([probability, *random.sample(kinds, 3)], 4):
        if right.total:
            result()
        else:
            with pytest.raises(ImpossibleEvidence):
                result()


def _weights(kb):
    return [weight for fact in kb.facts for weight in fact.weights or ()]


def play(seed):
    print(f"seed {seed}")
    random = Random(seed)
    thresholds = {name: random.choice(values) for name, values in THRESHOLDS.items()}
    counting = seed % 3 == 0  # a long count comes first, named or spelled out
    with tuned(**thresholds | ({"long_count": 2} if counting else {})) as taken:
        model, roots = random_model(random, counting=counting)
        kb = KnowledgeBase(model)
        for turn in range(7):
            told, weights = random_fact(random, kb, roots[: 3 if counting else None])
            if counting and not turn:
                total = f"V{len(roots)}"
                told, weights = random.choice([total, f"not {total}", count(random, roots)]), {}
            fact = KnowledgeBase(model)
            try:
                fact = fact.tell(told, **weights)
            except ImpossibleEvidence:
                continue
            if Oracle(kb.network.numeric, [*kb.facts, fact]).total:
                kb.tell(fact)
            else:
                with pytest.raises(ImpossibleEvidence):
                    kb.tell(fact)
            if kb.facts and random.random() < 0.15:
                at = random.randrange(len(kb.facts))
                kb.retract(at)
            seeds = [random.getrandbits(32) for _ in range(random.choice([0, 1, 1, 2]))]
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(check, [kb] * 2, seeds))
        return Counter(taken)


def test_any_thresholds_give_the_sum_over_worlds():
    taken = sum(map(play, range(int(os.environ.get("PROBKB_SEEDS", "24")))), Counter())
    ways = {"simplified", "searched", "filtered", "exchangeable", "conjunction", "joint table"}
    assert ways | ({"diagram"} if find_spec("oxidd") else set()) <= taken.keys()
