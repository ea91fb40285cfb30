"""Decisions, against a game tree over the worlds, the textbooks and pyAgrum."""

import json
import pickle
from collections import defaultdict
from fractions import Fraction
from math import prod
from random import Random

import pytest
import sympy

import probkb
from probkb import ImpossibleEvidence, KnowledgeBase, Model, ModelError, UnknownName
from probkb.cli.app import invoke
from probkb.engine.limits import Limits
from probkb.formats.document import Document
from probkb.formats.files import write_text
from probkb.logic.formula import holds
from probkb.model import worlds
from probkb.model.formulas.binding import bind
from tests.decisions.support import tell_some
from tests.random_models import grid, random_row, random_sentence
from tests.support import SHARED, needs_shared


def random_diagram(random):
    """Decisions in a row. Also returns what is newly seen before each."""
    model, states, stages = Model(), {}, {}
    n = random.randint(3, 8)
    deciding = random.sample(range(n), random.randint(1, 3))
    for i in range(n):
        size = random.choice([1, 2, 2, 2, 3, 3])
        own = ("true", "false") if size == 2 else tuple(f"s{k}" for k in range(size))
        some = random.sample(list(states), min(i, random.randint(0, 2)))
        if i in deciding:
            model.decision(f"V{i}", own, [*some, *list(stages)[-1:]])
            stages[f"V{i}"] = some
        else:
            count = prod(len(states[parent]) for parent in some)
            model.table(f"V{i}", [random_row(random, size, 0.2) for _ in range(count)], own, some)
        states[f"V{i}"] = own
    for _ in range(random.randint(1, 7)):
        sentence = random_sentence(random, states, random.choice([1, 2, 2, 3, 12]))
        model.utility(sentence, random.randint(-20, 20))
    kb = KnowledgeBase(model)
    below = kb.network.descendants(kb.network.decisions)
    free = {name: own for v, (name, own) in enumerate(states.items()) if v not in below}
    return tell_some(kb, random, free), stages, free


def valued_worlds(kb):
    """Each world by names, with its weight and its utility. Every option weighs 1."""
    network = kb.network
    lines = [(bind(line.sentence, network), line.value) for line in network.utilities]
    return [
        (
            {x.name: x.states[state] for x, state in zip(network.variables, world)},
            p,
            sum(value for formula, value in lines if holds(formula, world)),
        )
        for world, p in worlds.joint(network, kb.facts).items()
    ]


def game_tree(rows, stages):
    """The best sum of weight × utility, and its weight: add over sights, maximise over options."""
    if not stages:
        return sum(p * utility for _, p, utility in rows), sum(p for _, p, _ in rows)
    (decision, seen), branches = stages[0], defaultdict(lambda: defaultdict(list))
    for row in rows:
        branches[tuple(row[0][name] for name in seen)][row[0][decision]].append(row)
    best = [
        max(game_tree(r, stages[1:]) for r in options.values()) for options in branches.values()
    ]
    return tuple(map(sum, zip(*best)))


def best_utility(rows, stages, also_seen=()):
    value, weight = game_tree(rows, [(d, [*seen, *also_seen]) for d, seen in stages.items()])
    return value / weight


def follows(world, choice):
    return all(
        any(rule.when.items() <= world.items() and world[name] == rule.option for rule in policy)
        for name, policy in choice.policy.items()
    )


@pytest.mark.parametrize("seed", range(80))
def test_against_the_game_tree(seed):
    random = Random(seed)
    kb, stages, free = random_diagram(random)
    if seed % 4 == 0:
        told = random.choice(list(stages))
        kb.tell({told: random.choice(kb.variables[told])})
    rows = valued_worlds(kb)
    right, exact, floats = best_utility(rows, stages), kb.decide(exact=True), kb.decide()
    assert exact.utility == right
    assert floats.utility == pytest.approx(float(right), abs=1e-11)
    assert floats.best == exact.best
    played = [row for row in rows if follows(row[0], floats)]
    value, weight = game_tree(played, [])
    assert (value / weight, weight) == (right, game_tree(rows, list(stages.items()))[1])
    for name, policy in exact.policy.items():
        assert sum(rule.p for rule in policy) == 1
        assert sum(rule.p * rule.utilities[rule.option] for rule in policy) == right
        assert (name in exact.best) == (len({world[name] for world, _, _ in played}) == 1)
    for first in list(exact.options)[:1]:
        for option, utility in exact.options[first].items():
            assert utility == best_utility([row for row in rows if row[0][first] == option], stages)
    for name in list(free)[:2]:
        gain = best_utility(rows, stages, [name]) - right
        assert kb.value_of_information(name, exact=True) == gain
        assert kb.value_of_information(name) == pytest.approx(float(gain), rel=1e-9, abs=0)


def test_when_to_call_the_police():
    kb = probkb.load("police")
    assert kb.decide().best == {"Action": "wait"}
    assert kb.decide(exact=True).options == {"Action": {"call": Fraction(-1009, 100), "wait": -1}}
    kb.tell("JohnCalls")
    assert kb.decide("not MaryCalls").best == {"Action": "wait"}
    assert kb.decide("MaryCalls").best == {"Action": "call"}
    assert kb.decide("MaryCalls", do="Alarm").best == {"Action": "wait"}
    ranking = kb.what_to_observe()
    assert list(ranking) == ["Burglary", "Alarm", "MaryCalls", "Earthquake"]
    assert ranking["MaryCalls"] == kb.value_of_information("MaryCalls") > 5
    assert kb.value_of_information("JohnCalls") == 0
    assert kb.value_of_information(["Alarm", "Earthquake"]) > ranking["Alarm"]


def test_the_wumpus_world():
    kb = probkb.load("wumpus")
    assert kb.facts == []
    kb.tell("not Pit[1,1], not Pit[1,2], not Pit[2,1], not Breeze[1,1], Breeze[1,2], Breeze[2,1]")
    assert kb.P("Pit[1,3]", exact=True) == Fraction(9, 29)
    assert kb.P("Pit[2,2]", exact=True) == Fraction(25, 29)


def test_monty_hall():
    choice = probkb.load("monty_hall").decide(exact=True)
    assert (choice.best, choice.utility) == ({"Move": "switch"}, Fraction(2, 3))


def test_test_then_drill():
    kb = probkb.load("oil")
    choice = kb.decide(exact=True)
    assert choice.best == {"Test": "yes"}
    assert choice.options["Test"] == {"yes": Fraction(45, 2), "no": 20}
    drill = {rule.when["Result"]: rule.option for rule in choice.policy["Drill"]}
    assert drill == {"closed": "yes", "open": "yes", "diffuse": "no"}
    assert kb.value_of_information("Oil") == pytest.approx(32.5)
    assert pickle.loads(pickle.dumps(choice)).to_json() == choice.to_json()
    assert kb.decide("Test, Result = diffuse").best == {"Drill": "no"}
    assert kb.decide(do="not Test").best == {"Drill": "yes"}
    settled = kb.decide("Test, Drill")
    assert (settled.best, settled.utility) == ({}, pytest.approx(10))


@pytest.mark.parametrize("name", ["police", "wumpus", "monty_hall", "oil"])
def test_bundled_expect_lines(name):
    kb = probkb.load(name)
    assert len(kb._expectations) >= 3 and kb.check_expectations()


def test_what_waits_on_a_decision_is_refused_by_name():
    kb = probkb.load("oil")
    with pytest.raises(ModelError, match="open decision Test"):
        kb.decide("Result = open")
    with pytest.raises(ModelError, match="open decision Test"):
        kb.value_of_information("Result")
    assert kb.value_of_information("Result", "Test") == 0  # it will be seen anyway


UNORDERED = """
    P(X) = 0.5
    P(Y) = 0.5
    decide A in {yes, no} after X
    decide B in {yes, no} after Y
    U(A <-> X) = 1
    U(B <-> Y) = 1
"""


def test_decisions_in_no_order_are_solved_unless_the_order_matters():
    assert probkb.loads(UNORDERED).decide().utility == pytest.approx(2)
    with pytest.raises(ModelError, match=r"A and B .* does not say which comes first"):
        probkb.loads(UNORDERED + "U(A <-> B) = 5").decide()
    ordered = UNORDERED.replace("after Y", "after Y, A") + "U(A <-> B) = 5"
    assert probkb.loads(ordered).decide().utility == pytest.approx(6.5)
    together = probkb.loads("decide A in {y, n}\ndecide B in {y, n}\nU(A, B) = 1\nU(~A, ~B) = 2")
    assert together.decide().best == {"A": "n", "B": "n"}


def test_what_a_settled_decision_saw_is_remembered():
    kb = probkb.loads(
        "P(X) = 0.5\ndecide A in {y, n} after X\ndecide B in {y, n} after A\nU(B <-> X) = 1"
    )
    assert kb.decide("A").utility == kb.decide(do="A").utility == pytest.approx(1)


def machine(stages):
    model = Model().add("S0", 0.5)
    for t in range(stages):
        model.decision(f"D{t}", ["fix", "run"], [f"S{t}"]).utility(f"D{t} = fix", -3)
        model.add(f"S{t + 1}", 0.8, f"S{t} or D{t} = fix").add(f"S{t + 1}", 0.1, "otherwise")
        model.utility(f"S{t + 1}", 2)
    return KnowledgeBase(model)


def test_a_thousand_stages_need_only_the_present_state():
    good = bad = 0
    for _ in range(1100):
        working, broken = (p * (2 + good) + (1 - p) * bad for p in (0.8, 0.1))
        good, bad = working, max(broken, working - 3)
    choice = machine(1100).decide()
    assert choice.utility == pytest.approx((good + bad) / 2)
    assert [rule.when for rule in choice.policy["D20"]] == [{"S20": "true"}, {"S20": "false"}]
    assert "more decisions" in str(choice)


def test_stages_give_the_same_under_a_small_memory_limit():
    kb = grid(9, Random(0))
    kb = probkb.loads(f"""{write_text(Document(kb.network))}
        decide A in {{yes, no}} after G4_4
        decide B in {{yes, no}} after A, G6_6
        U(A <-> G8_8 = true) = 2
        U(B <-> G7_8 = true) = 3
        U(A, B) = -1
    """)
    free = kb.decide()
    kb.limits = Limits(memory=60_000)
    for name, policy in kb.decide().policy.items():
        for rule, right in zip(policy, free.policy[name], strict=True):
            assert (rule[:2], rule.p) == (right[:2], pytest.approx(right.p))
            assert rule.utilities == pytest.approx(right.utilities)


def test_a_fact_of_many_parts():
    text = "".join(f"P(C{i}) = 0.1\n" for i in range(12))
    kb = probkb.loads(text + "decide Go in {yes, no}\nU(Go, C0) = 20\nU(Go) = -1")
    kb.tell(" or ".join(f"C{i}" for i in range(12)))
    kb.tell("C1 xor C2", likelihood=(3, 1))
    kb.tell("C3 or C4", likelihood=(0, 1))
    assert kb.decide().utility == pytest.approx(20 * kb.P("C0") - 1)


def test_wide_and_many_utilities():
    names, model = [f"C{i}" for i in range(200)], Model().decision("Insure", ["yes", "no"])
    for name in names:
        model.add(name, 0.01).utility(f"{name}, Insure", -1)
    model.utility(f"not Insure and ({' or '.join(names)})", -3)
    options = KnowledgeBase(model).decide().options["Insure"]
    assert options == pytest.approx({"yes": -2, "no": -3 * (1 - 0.99**200)})


def test_a_policy_is_right_in_cases_however_rare():
    text = """
        P(Ill) = 0.5
        P(Sign | Ill) = 3e-700
        P(Sign | not Ill) = 1e-700
        decide Treat in {no, yes} after Sign
        U(Treat, Ill) = 1
        U(Treat, not Ill) = -2
    """
    kb = probkb.loads(text)
    assert [rule.option for rule in kb.decide().policy["Treat"]] == ["yes", "no"]
    assert kb.decide("Sign").utility == pytest.approx(0.25)
    kb = probkb.loads(text + "decide Bill in {no, yes} after Treat\nU(Bill <-> Treat) = 1")
    rare = kb.decide().policy["Treat"][0]
    assert (rare.option, rare.utilities) == ("yes", pytest.approx({"no": 1, "yes": 1.25}))


def test_a_tie_goes_to_the_first_option():
    kb = probkb.loads("P(A) = 0.1\ndecide D in {a, b}\nU(D = a) = 0.3\nU(D = b, A) = 3")
    assert kb.decide().best == kb.decide(exact=True).best == {"D": "a"}


def test_params_choose_at_their_values_and_stay_symbols():
    text = "param f = 0.3\nP(Rain) = f\ndecide Go in {yes, no}\nU(Go) = 1\nU(Go, Rain) = -2"
    kb, f = probkb.loads(text), sympy.Symbol("f")
    assert (kb.decide(exact=True).utility, kb.decide().utility) == (1 - 2 * f, pytest.approx(0.4))
    assert dict(kb.what_to_observe(exact=True)) == {"Rain": f}
    assert kb.with_params(f=0.9).decide().best == {"Go": "no"}
    with pytest.raises(ModelError, match="may depend on the param f"):
        probkb.loads(text.replace(" = 0.3", "")).decide(exact=True)


def test_continuous_variables():
    text = probkb.examples()["fever"].read_text("utf-8")
    text += "decide Rest in {yes, no}\nU(Rest) = -1\nU(Rest, Flu) = 5\nU(Rest, Temp > 40) = 2"
    kb = probkb.loads(text)
    gain = 5 * kb.P("Flu", "Shivers") + 2 * kb.P("Temp > 40", "Shivers") - 1
    assert kb.decide("Shivers").utility == pytest.approx(gain)
    assert list(kb.what_to_observe()) == ["Flu", "Fever", "Shivers"]
    watching = probkb.loads(text.replace("{yes, no}", "{yes, no} after Temp"))
    assert watching.decide("Temp = 39").best == {"Rest": "yes"}
    assert watching.decide(do="Temp = 39").best == {"Rest": "no"}
    for call in (lambda: kb.value_of_information("Temp"), lambda: watching.decide("Temp > 40")):
        with pytest.raises(ModelError, match="Temp, which is continuous"):
            call()


def test_bad_input():
    with pytest.raises(ModelError, match="no decisions"):
        probkb.load("burglary").decide()
    with pytest.raises(ModelError, match="no utilities"):
        probkb.loads("decide A in {y, n}").decide()
    with pytest.raises(UnknownName, match="Alarm"):
        probkb.load("police").value_of_information("Alarn")
    with pytest.raises(ImpossibleEvidence):
        probkb.load("police").decide("Alarm, not Alarm")
    vast = probkb.loads("decide A in {y, n}\nU(A) = 1e400")
    assert vast.decide(exact=True).utility == 10**400
    with pytest.raises(ModelError, match="beyond floats"):
        vast.decide()


def test_the_command(capsys):
    assert invoke(["decide", "oil", "--observe", "--exact", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["best"], found["utility"]) == ({"Test": "yes"}, "45/2")
    assert found["observe"] == {"Oil": "65/2"}
    assert found["policy"]["Drill"][0]["when"] == {"Test": "yes", "Result": "closed"}
    assert invoke(["decide", "burglary"]) == 2


@needs_shared
@pytest.mark.parametrize(
    "file",
    [
        "xmlbif/agrum_id_clemen.xml",
        "net/hugin_mildew_id.net",
        "dne/netica_cost_of_testing.dne",
        "xdsl/genie_farm_submodels.xdsl",
        "xdsl/genie_pinball_id.xdsl",
    ],
)
def test_public_diagrams_against_pyagrum(file, tmp_path):
    gum = pytest.importorskip("pyagrum")
    kb = probkb.load(SHARED / "files" / file)
    kb.save(tmp_path / "diagram.xml")
    diagram = gum.InfluenceDiagram()
    diagram.loadBIFXML(str(tmp_path / "diagram.xml"))
    theirs = gum.ShaferShenoyLIMIDInference(diagram)
    choice = kb.decide()
    theirs.addNoForgettingAssumption(list(choice.policy))
    theirs.makeInference()
    assert choice.utility == pytest.approx(theirs.MEU()["mean"], rel=1e-6)


def test_an_irrational_utility_has_no_exact_answer():
    kb = probkb.loads("P(Rain) = 0.5\ndecide Act in {go, stay}\nU(Act = go and Rain) = log(4)")
    assert kb.decide().utility == pytest.approx(0.6931471805599453)
    with pytest.raises(probkb.ModelError, match="not a rational number"):
        kb.decide(exact=True)
