"""The most probable worlds, against the sum over worlds."""

import math
import pickle
from fractions import Fraction
from random import Random

import mpmath
import pytest
import sympy

import probkb
from probkb import ImpossibleEvidence, KnowledgeBase, Limits, Model, ModelError, TooLarge
from probkb.tuning import tuned
from tests.decisions.support import random_beliefs, rare, table, tell_some, wide_kb
from tests.random_models import chain, grid
from tests.support import SHARED, case, needs_shared


@pytest.fixture(autouse=True)
def traced(tune):
    """Small cases take the way that large ones do."""
    tune(small_map_table=4)


def assert_top(kb, names, k, exact=(True, False), **conditions):
    right = table(kb, names, **conditions)
    top = sorted(right.values(), reverse=True)[:k]
    for is_exact in exact:
        found = kb.most_probable(*names, k=k, exact=is_exact, **conditions)
        keys = [tuple(world.values()) for world in found]
        assert len(set(keys)) == len(keys)
        assert [right[key] for key in keys] == top
        ps = [world.p for world in found]
        assert ps == (top if is_exact else pytest.approx(list(map(float, top)), rel=1e-11))
        assert ps == sorted(ps, reverse=True)


@pytest.mark.parametrize("seed", range(60))
def test_top_k_against_worlds(seed):
    random = Random(seed)
    kb = random_beliefs(random, random.randint(1, 8))
    assert_top(kb, [], random.choice([1, 3, 20]))
    names = random.sample(list(kb.variables), random.randint(1, len(kb.variables)))
    assert_top(kb, names, random.choice([1, 5, 10**30]))


@pytest.mark.parametrize("seed", range(10))
def test_after_an_intervention(seed):
    random = Random(seed)
    kb = random_beliefs(random, 6)
    kb = KnowledgeBase(kb.network)
    assert_top(kb, [], 4, do={"V2": random.choice(kb.variables["V2"])})


@pytest.mark.parametrize("seed", range(12))
def test_wide_tables(seed, tune):
    tune(wide_noisy_or=3 if seed % 3 else 100)
    random = Random(seed)
    kb = tell_some(wide_kb(random, 8), random)
    given = random.choice([None, "N or R0", "N or C"])
    assert_top(kb, [], 6, given=given)
    assert_top(kb, random.sample(list(kb.variables), 7), 6, given=given)


def test_a_state_alone_is_not_read_off_the_best_world():
    kb = probkb.loads("""
        P(Team) = {red: 0.4, blue: 0.6}
        P(Move | Team = red) = {left: 0.9, right: 0.05, stay: 0.05}
        P(Move | Team = blue) = {left: 0.2, right: 0.45, stay: 0.35}
    """)
    [world], [team] = kb.most_probable(exact=True), kb.most_probable("Team", exact=True)
    assert (dict(world), world.p) == ({"Team": "red", "Move": "left"}, Fraction(9, 25))
    assert (dict(team), team.p) == ({"Team": "blue"}, Fraction(3, 5))


@needs_shared
def test_the_reported_case():
    reported, model = case("map-versus-mpe"), Model()
    for node in reported["network"]:
        rows = [list(map(Fraction, row)) for row in node["rows"]]
        model.table(node["name"], rows, node["states"], node["parents"])
    kb = KnowledgeBase(model)
    for [world] in kb.most_probable(exact=True), kb.most_probable("Team", exact=True):
        states = ", ".join(f"{name}={state}" for name, state in world.items())
        assert f") {states} with probability {world.p}" in reported["expect"]


@needs_shared
@pytest.mark.parametrize("name", ["alarm", "hepar2", "pigs"])
def test_public_networks(name):
    kb = probkb.load(SHARED / "networks" / f"{name}.bif.gz")
    given = dict(list(kb.sample(1, seed=0)[0].items())[::7])
    first, second = kb.most_probable(given=given, k=2)
    assert math.log(first.p) == pytest.approx(kb.log_P(dict(first), given), rel=1e-10)
    assert math.log(second.p) == pytest.approx(kb.log_P(dict(second), given), rel=1e-10)
    assert dict(first) != dict(second)
    for world in kb.sample(5, given, seed=1):
        assert world == dict(first) or kb.P(world, given) <= second.p * (1 + 1e-9)


def test_ties_are_broken_alike_for_any_k_and_either_way_of_running():
    def top(k, compiled):
        with tuned(compiled=compiled):
            kb = probkb.loads("\n".join(f"P(X{i}) = 0.5" for i in range(40)))
            return [dict(world) for world in kb.most_probable(k=k)]

    ten = top(10, False)
    assert set(ten[0].values()) == {"true"}
    assert len({tuple(world.values()) for world in ten}) == 10
    assert top(3, False) == ten[:3] == top(3, True)


def test_rare_evidence_and_rare_worlds():
    found = rare().most_probable(given="Seen", k=9)
    assert [world.p for world in found] == pytest.approx([0.675, 0.2, 0.075, 0.05])
    last = rare().most_probable(k=9)[-1]
    assert dict(last) == {"Cause": "false", "Seen": "true", "Later": "true"}
    assert float(last.p / mpmath.mpf("1e-701")) == pytest.approx(1)


def test_a_long_chain():
    [world] = chain(5000, stay=0.99).most_probable(given="X4999")
    assert set(world.values()) == {"true"}
    assert math.log(world.p) == pytest.approx(math.log(0.3 * 6 / 5) + 4999 * math.log(0.99))


def test_a_hundred_parents_cost_what_is_written():
    names = [f"C{i}" for i in range(100)]
    model = Model().define("Any", " or ".join(names))
    for i, name in enumerate(names):
        model.add(name, Fraction(i + 1, 1000))
    model.noisy_or("Sign", {**dict.fromkeys(names[:-1], 0.8), "C99": 0.1, "true": 0.001})
    kb = KnowledgeBase(model)

    def true(world):
        return {name for name, state in world.items() if state == "true"}

    assert true(kb.most_probable(given="Any")[0]) == {"Any", "C99"}
    first, second = kb.most_probable(given="Sign", k=2)
    assert (true(first), true(second)) == ({"Any", "Sign", "C98"}, {"Any", "Sign", "C97"})
    assert first.p == pytest.approx(kb.P(dict(first), "Sign"))


@pytest.mark.parametrize("some", [slice(None), slice(0, None, 9)])
@pytest.mark.parametrize("memory", [30_000, 70_000])
def test_the_same_under_a_small_memory_limit(some, memory):
    kb = grid(9, Random(0))
    names = list(kb.variables)[some]
    free = kb.most_probable(*names, given="G8_8", k=3)
    kb.limits = Limits(memory=memory)
    tight = kb.most_probable(*names, given="G8_8", k=3)
    assert list(map(dict, tight)) == list(map(dict, free))
    assert [world.p for world in tight] == pytest.approx([world.p for world in free], rel=1e-10)


def test_too_large():
    with pytest.raises(TooLarge, match="and 2 GiB"):
        grid(45, Random(0)).most_probable()
    with pytest.raises(TooLarge, match="smaller k"):
        chain(100).most_probable(k=10**9)


def test_params_rank_at_their_values_and_stay_symbols():
    text = "param f = 0.3\nP(A) = f\nP(B | A) = 0.9\nP(B | not A) = 0.6"
    [world] = probkb.loads(text).most_probable(exact=True)
    assert dict(world) == {"A": "false", "B": "true"}
    assert sympy.expand(world.p - (1 - sympy.Symbol("f")) * 3 / 5) == 0
    assert probkb.loads(text).most_probable()[0].p == pytest.approx(0.42)
    with pytest.raises(ModelError, match="may depend on the param f"):
        probkb.loads(text.replace(" = 0.3", "")).most_probable(exact=True)


def test_continuous_variables_are_summed_out():
    kb = probkb.load("fever")
    [world] = kb.most_probable(given="Temp = 39")
    assert dict(world) == {"Flu": "true", "Shivers": "true", "Fever": "true"}
    assert world.p == pytest.approx(kb.P(dict(world), "Temp = 39"))
    with pytest.raises(ModelError, match="Temp is continuous"):
        kb.most_probable("Temp")


def test_decisions_must_be_settled():
    kb = probkb.load("oil")
    with pytest.raises(ModelError, match="Test"):
        kb.most_probable()
    assert dict(kb.most_probable("Oil")[0]) == {"Oil": "dry"}
    assert kb.most_probable(given="Test, Drill")[0].p == pytest.approx(0.3)


def test_the_list_shows_itself_as_a_table():
    found = probkb.load("burglary").most_probable("Burglary", given="Alarm", k=2, exact=True)
    assert isinstance(found, list) and str(found).startswith("Most probable given Alarm\nBurglary")
    assert found.to_json()[1] == {"states": {"Burglary": "true"}, "p": "156670/419407"}


def test_bad_input():
    kb = probkb.load("burglary")
    for k in (0, -1, 1.5, "2", True, None):
        with pytest.raises(ModelError, match="k is a whole number"):
            kb.most_probable(k=k)
    with pytest.raises(ImpossibleEvidence):
        kb.most_probable(given="Alarm and not Alarm")
    assert pickle.loads(pickle.dumps(kb.most_probable())) == kb.most_probable()
