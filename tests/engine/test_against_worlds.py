"""The fast engine, the sum over worlds and sympy, held against one another."""

import math
from itertools import product
from random import Random

import pytest
import sympy

import probkb
from probkb import ImpossibleEvidence, KnowledgeBase, Model
from probkb.tuning import tuned
from tests.random_models import random_kb, random_row, random_sentence


def outcome(call, *args, **options):
    try:
        return call(*args, **options)
    except ImpossibleEvidence:
        return None


def assert_agrees(kb, sentence, given=None, **options):
    right = outcome(kb.P, sentence, given, exact=True, engine="worlds", **options)
    assert outcome(kb.P, sentence, given, exact=True, **options) == right
    for few in (0, 512):  # by a plan, and from the joint table where that is small
        with tuned(compiled=False, few_worlds=few):
            plain = outcome(KnowledgeBase(kb.document).P, sentence, given, **options)
        assert plain == (None if right is None else pytest.approx(float(right), rel=1e-12, abs=0))
    if right is not None:
        assert kb.entails(sentence, given, **options) == (right == 1)
        log = math.log(right) if right else -math.inf
        assert kb.log_P(sentence, given, **options) == pytest.approx(log, abs=1e-12)


@pytest.mark.parametrize("seed", range(60))
def test_sentences(seed):
    random = Random(seed)
    kb = random_kb(random, random.randint(1, 8))
    for _ in range(6):
        sentence = random_sentence(random, kb.variables, random.randint(1, 12))
        assert_agrees(kb, sentence, random_sentence(random, kb.variables, random.randint(1, 7)))


@pytest.mark.parametrize("seed", range(15))
def test_small_boolean_sentences_against_satisfiable(seed):
    random = Random(seed)
    kb = random_kb(random, 4, sizes=[2])
    text = random_sentence(random, kb.variables, 5)
    symbols = sympy.symbols(list(kb.variables))
    total = 0
    for model in filter(None, sympy.satisfiable(probkb.parse(text), all_models=True)):
        for world in product(*([model[s]] if s in model else [True, False] for s in symbols)):
            total += kb.P(dict(zip(symbols, world)), exact=True, engine="worlds")
    assert kb.P(text, exact=True) == kb.P(probkb.parse(text), exact=True) == total


@pytest.mark.parametrize("seed", range(25))
def test_posteriors_distributions_and_worlds(seed):
    random = Random(seed)
    kb = random_kb(random, random.randint(2, 6))
    given = random_sentence(random, kb.variables, random.randint(1, 3))
    evidence = kb.P(given, exact=True, engine="worlds")
    if not evidence:
        with pytest.raises(ImpossibleEvidence):
            kb.posteriors(given)
        return
    floats, exact = kb.posteriors(given), kb.posteriors(given, exact=True)
    for name, states in kb.variables.items():
        for state in states:
            right = kb.P({name: state}, given, exact=True, engine="worlds")
            assert exact[name][state] == right
            assert floats[name][state] == pytest.approx(float(right), rel=1e-12, abs=0)
    names = random.sample(list(kb.variables), 2)
    table = kb.distribution(*names, given=given, exact=True)
    assert table.alpha == 1 / evidence
    for states, p in table.items():
        assert p == kb.P(dict(zip(names, states)), given, exact=True, engine="worlds")
    worlds = list(kb.worlds(given, exact=True))
    assert sum(world.p for world in worlds) == evidence
    assert all(world.p > 0 for world in worlds)
    every = list(kb.worlds(given, impossible=True)) + list(kb.worlds(f"not ({given})", True))
    assert len(every) == math.prod(map(len, kb.variables.values()))


@pytest.mark.parametrize("seed", range(30))
def test_facts_and_interventions(seed):
    random = Random(seed)
    kb = random_kb(random, 5, zeros=0.1)
    for _ in range(4):
        name = random.choice(list(kb.variables))
        row = dict(zip(kb.variables[name], random_row(random, len(kb.variables[name]), 0.1)))
        sentence = f"true and {random_sentence(random, kb.variables, random.randint(1, 6))}"
        told, weights = random.choice(
            [
                (sentence, {}),
                (sentence, {"likelihood": (random.randint(0, 5), 2)}),
                (sentence, {"probability": random.randint(0, 4) / 4}),
                (name, {"likelihood": row}),
                (name, {"probability": row}),
            ]
        )
        outcome(kb.tell, told, **weights)
    assert_agrees(kb, random_sentence(random, kb.variables))
    do = {name: random.choice(kb.variables[name])}
    assert_agrees(kb, random_sentence(random, kb.variables), do=do)


@pytest.mark.parametrize("seed", range(10))
def test_wide_definitions_conditions_and_noisy_or(seed):
    random = Random(seed)
    model, roots = Model(), {f"R{i}": ("true", "false") for i in range(9)}
    for i, name in enumerate(roots):
        model.add(name, 0.3, given=f"R{i - 1}" if i % 3 else None)
        if i % 3:
            model.add(name, 0.6, given="otherwise")
    first, second = (random_sentence(random, roots, 14) for _ in range(2))
    model.define("D", " xor ".join(roots) if seed % 2 else first)
    model.add("C", 0.9, first).add("C", 0.5, f"not ({first}) and {second}")
    model.add("C", 0.2, "otherwise")
    model.noisy_or("N", {**dict.fromkeys(roots, 0.4), "D and C": 1, "true": 0.01})
    kb = KnowledgeBase(model)
    assert_agrees(kb, random_sentence(random, kb.variables), "N xor C xor D")


@pytest.mark.parametrize("seed", range(12))
def test_compiled_and_plain_give_the_same_bits(seed):
    def answers(compiled):
        random = Random(seed)
        kb = random_kb(random, 30, sizes=[2, 2, 3, 5, 13], zeros=0.1)
        leaves = random.sample(list(kb.variables), 4)
        found = []
        with tuned(compiled=compiled, plan_overhead=math.inf) as taken:
            for _ in range(16):  # enough runs of one shape for it to become a circuit
                given = {name: random.choice(kb.variables[name]) for name in leaves}
                result = outcome(kb.posteriors, given)
                found.append(result and result.array.tolist())
            for _ in range(4):
                found.append(
                    outcome(kb.P, *(random_sentence(random, kb.variables, n) for n in (7, 3)))
                )
        assert bool(taken["circuit"]) == compiled
        return found

    assert answers(True) == answers(False)
