"""One suite over every way that the engine has to an answer, each checked to have been taken."""

import math
from fractions import Fraction
from random import Random

import pytest

from probkb import ImpossibleEvidence, KnowledgeBase, Limits, TooLarge
from probkb.logic.formula import holds
from probkb.model import worlds
from probkb.model.formulas.binding import bind
from probkb.tuning import tuned
from tests.random_models import random_kb, random_sentence
from tests.support import resolved_sentence

# The name that the engine counts a path by, and the thresholds that lead there.
PATHS = {
    "floats": {"compiled": False, "few_worlds": 0},
    "compiled": {"compiled": True, "few_worlds": 0, "runs_before_circuit": math.inf},
    "circuit": {"compiled": True, "few_worlds": 0, "runs_before_circuit": 1},
    "joint table": {"compiled": False, "few_worlds": 10**6},
    "conjunction": {"compiled": False, "few_worlds": 0, "sliced_literals": 0},
    "searched": {"compiled": False, "few_worlds": 0, "search_above": 0},
    "logs": {"compiled": False, "few_worlds": 0},
    "sliced": {"compiled": False, "few_worlds": 0},
}


def model(path, random):
    kb = random_kb(random, 7, sizes=(1, 2, 2, 3, 3), zeros=0.15, parents=4)
    kb.tell(f"true and {random_sentence(random, kb.variables, 2)}", likelihood=(2, 5))
    if path == "logs":  # weights that floats cannot hold
        name = max(kb.variables, key=lambda name: len(kb.variables[name]))
        for state in kb.variables[name]:
            kb.tell({name: state}, likelihood=(Fraction(1, 10**400), 1))
    return KnowledgeBase(kb.document)


def asked(kb, path, call):
    """The call's result; for slices, in as little memory as gives one."""
    result = call()
    for memory in (2500, 2000, 1600, 1300, 1000) if path == "sliced" else ():
        kb.limits = Limits(memory=memory, operations=1e6)
        try:
            result = call()
        except TooLarge:
            break
    kb.limits = Limits()
    return result


def check(kb, path, sentence, given):
    network, joint = kb.network, worlds.joint(kb.network, kb.facts)

    def weight(text):
        formula = bind(resolved_sentence(network, text), network)
        return sum(p for world, p in joint.items() if holds(formula, world))

    def near(text):
        return pytest.approx(float(weight(f"({text}) and ({given})") / total), rel=1e-11, abs=0)

    if not (total := weight(given)):
        with pytest.raises(ImpossibleEvidence):
            kb.P(sentence, given)
        return
    assert asked(kb, path, lambda: kb.P(sentence, given)) == near(sentence)
    certain = not weight(f"not ({sentence}) and ({given})")
    assert asked(kb, path, lambda: kb.entails(sentence, given)) == certain
    posteriors = asked(kb, path, lambda: kb.posteriors(given))
    table = asked(kb, path, lambda: kb.distribution("V6", "V3", given=given))
    for name, states in kb.variables.items():
        assert posteriors[name][states[0]] == near(f"{name} = {states[0]}")
    for (last, middle), p in table.items():
        assert p == near(f"V6 = {last} and V3 = {middle}")


@pytest.mark.parametrize("path", PATHS)
def test_a_path_gives_the_sum_over_worlds(path):
    with tuned(**PATHS[path]) as taken:
        for seed in range(10):
            random = Random(seed)
            kb = model(path, random)
            for _ in range(2):
                check(kb, path, *(random_sentence(random, kb.variables, n) for n in (6, 3)))
    assert taken[path] >= 10
    assert not (taken["circuit"] and path != "circuit")
