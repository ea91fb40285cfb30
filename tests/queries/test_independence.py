"""d-separation, Markov blankets and parameter counts."""

import pickle
from fractions import Fraction
from itertools import combinations, pairwise
from random import Random

import pytest
import sympy

import probkb
from tests.explain.support import FEVER, UMBRELLA, tell_some, wide
from tests.random_models import chain, random_kb
from tests.support import case, needs_shared


def is_independent(kb, x, y, given):
    """P(x, y, z) P(z) = P(x, z) P(y, z) in every state, exactly."""
    joint = kb.distribution(x, y, *given, exact=True).array
    return (
        joint * joint.sum(axis=(0, 1)) == joint.sum(axis=1)[:, None] * joint.sum(axis=0)[None]
    ).all()


def triples(kb, random):
    for x, y in combinations(kb.variables, 2):
        rest = [name for name in kb.variables if name not in (x, y)]
        yield x, y, random.sample(rest, random.randint(0, 2))


@pytest.mark.parametrize("seed", range(25))
def test_what_is_separated_is_independent_whatever_the_facts(seed):
    random = Random(seed)
    kb = tell_some(random_kb(random, parents=2), random, seed % 4)
    for x, y, given in triples(kb, random):
        assert not kb.independent(x, y, given) or is_independent(kb, x, y, given), (x, y, given)
    for x in kb.variables:
        blanket = kb.markov_blanket(x)
        for y in kb.variables.keys() - blanket - {x}:
            assert kb.independent(x, y, blanket)


@pytest.mark.parametrize("seed", range(15))
def test_with_random_tables_an_open_path_means_dependence(seed):
    random, model, names = Random(seed), probkb.Model(), list("ABCDEF")
    for i, name in enumerate(names):
        parents = random.sample(names[:i], min(i, random.randint(0, 2)))
        chances = [Fraction(random.randint(1, 10**6), 10**6 + 3) for _ in range(2 ** len(parents))]
        model.table(name, [[p, 1 - p] for p in chances], parents=parents)
    kb = probkb.KnowledgeBase(model)
    for x, y, given in triples(kb, random):
        separation = kb.independent(x, y, given)
        assert bool(separation) == is_independent(kb, x, y, given)
        if path := separation.path:
            assert (path[0], path[-1]) == (x, y) and len(set(path)) == len(path)
            assert all(a in kb.parents(b) or b in kb.parents(a) for a, b in pairwise(path))
            for a, b, c in zip(path, path[1:], path[2:]):
                below = kb.network.descendants([kb.network.index(b)])
                is_seen = any(kb.network.index(z) in below for z in given)
                assert is_seen if {a, c} <= set(kb.parents(b)) else b not in given


@needs_shared
def test_the_reported_fault_with_a_colliders_descendant():
    model = probkb.Model()
    for node in case("d-separation-collider-descendant")["network"]:
        rows = [list(map(Fraction, row)) for row in node["rows"]]
        model.table(node["name"], rows, node["states"], node["parents"])
    kb = probkb.KnowledgeBase(model)
    assert kb.independent("Mains", "Battery")
    assert not kb.independent("Mains", "Battery", "Lamp")
    assert kb.independent("Mains", "Battery", "Moth").path == ("Mains", "Lamp", "Battery")
    assert kb.independent("Mains", "Moth", "Lamp")
    assert kb.P("Mains = on", "Moth", exact=True) == Fraction(180, 193)
    assert kb.P("Mains = on", "Moth, Battery = on", exact=True) == Fraction(9, 10)


def test_an_open_path_is_shown():
    found = probkb.load("burglary").independent("Burglary", "Earthquake", "JohnCalls")
    assert not found and found.path == ("Burglary", "Alarm", "Earthquake")
    assert "Burglary -> Alarm <- Earthquake" in str(found)
    assert found.to_json()["independent"] is False
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize(
    ("told", "weights", "causes_apart", "calls_apart"),
    [
        ("Alarm", {}, False, True),
        ("not (Alarm or Burglary)", {}, True, True),
        ("Burglary and Earthquake", {}, True, False),
        ("Burglary or Earthquake", {}, False, False),
        ("Burglary and Earthquake", {"likelihood": (3, 1)}, False, False),
        ("Alarm", {"likelihood": (3, 1)}, False, False),
        ("Alarm", {"probability": 0.5}, False, False),
        ("Alarm and (JohnCalls or MaryCalls)", {}, False, False),
    ],
)
def test_facts_open_and_block_paths(told, weights, causes_apart, calls_apart):
    kb = probkb.load("burglary")
    kb.tell(told, **weights)
    assert bool(kb.independent("Burglary", "Earthquake")) == causes_apart
    assert bool(kb.independent("JohnCalls", "MaryCalls")) == calls_apart


def test_a_fact_that_leaves_several_states_blocks_nothing():
    kb = probkb.load("weather")
    assert kb.independent("Season", "Wet", ["Sprinkler", "Weather = sun"])
    assert not kb.independent("Season", "Wet", ["Sprinkler", "Weather != sun"])


def test_variables_are_named_in_any_usual_way():
    kb = probkb.load("burglary")
    for given in ["alarm", ["Alarm"], {"Alarm"}, {"Alarm": True}, sympy.Symbol("Alarm")]:
        assert kb.independent("Burglary, Earthquake", ["JohnCalls", "MaryCalls"], given)
    assert kb.independent("Alarm", "Alarm", None).path == ("Alarm",)
    assert kb.independent("Alarm", "Burglary", "Alarm")
    with pytest.raises(probkb.UnknownName, match="did you mean Alarm"):
        kb.independent("Burglary", "Earthquake", "Alrm")
    with pytest.raises(probkb.ModelError, match="name variables here"):
        kb.independent("not Burglary", "Earthquake")
    with pytest.raises(probkb.ModelError, match="each side"):
        kb.independent([], "Earthquake")


def test_a_continuous_variable_blocks_only_at_a_value():
    kb = probkb.loads(FEVER)
    assert kb.independent("Flu", "Home", "Temp") and kb.independent("Flu", "Home", "Temp = 38.2")
    assert kb.independent("Flu", "Home", "Temp > 37").path == ("Flu", "Temp", "Home")


def test_a_long_path_needs_no_recursion():
    kb = chain(3000)
    found = kb.independent("X0", "X2999")
    assert len(found.path) == 3000 and len(str(found)) < 300
    assert kb.independent("X0", "X2999", "X1500")


def test_markov_blanket():
    kb = probkb.load("burglary")
    assert kb.markov_blanket("Burglary") == {"Alarm", "Earthquake"}
    assert kb.markov_blanket("JohnCalls") == {"Alarm"}
    kb.tell("JohnCalls or MaryCalls")
    assert kb.markov_blanket("JohnCalls") == {"Alarm", "MaryCalls"}


def test_parameter_counts():
    def counts(kb):
        return kb.free_parameters, kb.joint_parameters

    assert counts(probkb.load("burglary")) == (10, 31)
    assert counts(probkb.load("dentist_joint")) == (7, 7)
    assert counts(probkb.load("weather")) == (3 + 9 + 2 + 3, 127)
    assert counts(probkb.loads(UMBRELLA)) == (5, 14)
    assert counts(wide(100)) == (202, 2**103 - 1)
    assert probkb.loads(FEVER).free_parameters == 9
    with pytest.raises(probkb.ModelError, match="Temp is continuous"):
        counts(probkb.loads(FEVER))
