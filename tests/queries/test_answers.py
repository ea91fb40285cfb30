"""The Python interface: known answers, the results' forms, and what it promises of itself."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import probkb
from probkb import ImpossibleEvidence, ModelError, ProbKBError, UnknownName
from tests.support import python


@pytest.fixture
def burglary():
    return probkb.load("burglary")


@pytest.mark.parametrize("engine", ["auto", "worlds"])
@pytest.mark.parametrize(
    ("model", "question", "value"),
    [
        ("burglary", "Burglary given JohnCalls and MaryCalls", "592242590/2084100239"),
        (
            "burglary",
            "Burglary or Earthquake given JohnCalls xor MaryCalls",
            "301922320/29853560101",
        ),
        ("dentist", "Cavity given Toothache, Catch", "27/31"),
        ("dentist_joint", "Cavity given Toothache, Catch", "27/31"),
    ],
)
def test_the_textbook_answers(model, question, value, engine):
    kb, value = probkb.load(model), Fraction(value)
    assert kb.P(question, exact=True, engine=engine) == value
    assert kb.P(question, engine=engine) == pytest.approx(value, rel=1e-13)
    assert kb.log_P(question) == pytest.approx(math.log(value))
    assert type(kb.P(question, engine=engine)) is type(kb.ask(question)) is float


def test_a_distribution_is_a_mapping_with_its_normalising_constant():
    kb = probkb.load("dentist")
    table = kb.distribution("Cavity", given="Toothache, Catch", exact=True)
    assert table.alpha == Fraction(250, 31)
    assert table["true"] == table[True] == Fraction(27, 31)
    joint = kb.distribution("Toothache", "Cavity")
    assert joint["false", "true"] == joint.array[1, 0] == pytest.approx(0.08)
    assert joint.get(("maybe", "true")) is None
    with pytest.raises(UnknownName, match="one state for each"):
        joint["true"]


def test_asking_for_a_categorical_variable_gives_its_distribution():
    kb = probkb.loads("P(W) = {sun: 0.6, rain: 0.3, snow: 0.1}\nWet := W != sun")
    assert dict(kb.ask("P(W | Wet)")) == pytest.approx({"sun": 0, "rain": 0.75, "snow": 0.25})
    assert [world["W"] for world in kb.worlds("Wet")] == ["rain", "snow"]
    assert [world.p for world in kb.worlds("Wet", impossible=True)] == pytest.approx([0, 0.3, 0.1])


def test_posteriors_leave_out_what_waits_on_a_decision():
    kb = probkb.loads("decide Go in {yes, no}\nGone := Go\nP(Rain) = 0.25")
    result = kb.posteriors()
    assert list(result) == ["Rain"]
    assert "rain" in result and "Gone" not in result and "Typo" not in result
    assert result["Rain"]["true"] == 0.25
    with pytest.raises(ModelError, match="decision Go"):
        result["Gone"]


def test_results_and_errors_pickle(burglary):
    burglary.tell("JohnCalls", probability=0.8)
    results = [burglary, burglary.answer("Alarm"), burglary.distribution("Alarm")]
    results += [
        burglary.posteriors(),
        burglary.posteriors(exact=True),
        next(iter(burglary.worlds())),
    ]
    for result in results:
        for again in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
            assert (type(again), str(again)) == (type(result), str(result))
    for question in ("A and", "Typo", "Alarm given false"):
        with pytest.raises(ProbKBError) as caught:
            burglary.P(question)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_call_that_fails_changes_nothing(burglary):
    burglary.tell("Alarm")
    before = burglary.facts, burglary.P("Burglary")
    with pytest.raises(ImpossibleEvidence):
        burglary.tell("MaryCalls and not Alarm")
    with pytest.raises(UnknownName):
        burglary.tell("MaryCalls and Typo")
    assert (burglary.facts, burglary.P("Burglary")) == before


@pytest.mark.parametrize("weights", [(4, 1), np.array([0.8, 0.2]), {False: "20%", True: "4/5"}])
def test_forms_of_a_likelihood(weights):
    kb = probkb.loads("P(A) = 0.5")
    kb.tell("A", likelihood=weights)
    assert kb.P("A", exact=True) == Fraction(4, 5)


WRONG = {
    "parse": lambda kb: probkb.parse(3),
    "load": lambda kb: probkb.load(None),
    "loads": lambda kb: probkb.loads(b"P(A) = 1"),
    "format": lambda kb: probkb.loads("P(A) = 1", None),
    "KnowledgeBase": lambda kb: probkb.KnowledgeBase("burglary"),
    "limits": lambda kb: probkb.load("burglary", limits=3),
    "set limits": lambda kb: setattr(kb, "limits", 3),
    "Limits": lambda kb: probkb.Limits(memory="2GB"),
    "P": lambda kb: kb.P(None),
    "given": lambda kb: kb.P("Alarm", ["JohnCalls", "MaryCalls"]),
    "no state": lambda kb: kb.P({"Alarm": []}),
    "do": lambda kb: kb.P("Alarm", do=3),
    "engine": lambda kb: kb.P("Alarm", engine=3),
    "distribution": lambda kb: kb.distribution(3),
    "k": lambda kb: kb.most_probable(k="2"),
    "sample": lambda kb: kb.sample("3"),
    "unordered weights": lambda kb: kb.tell("Alarm", likelihood={4, 1}),
    "one weight": lambda kb: kb.tell("Alarm", likelihood=np.array(3.0)),
    "retract": lambda kb: kb.retract(1.5),
    "prove": lambda kb: kb.prove(3),
    "save": lambda kb: kb.save(3),
    "draw": lambda kb: kb.draw(3),
}


@pytest.mark.parametrize("call", WRONG)
def test_an_argument_of_the_wrong_type_gets_our_own_error(call, burglary):
    with pytest.raises(ProbKBError):
        WRONG[call](burglary)


def test_asking_from_many_threads():
    kb, alone = probkb.load("diagnosis"), probkb.load("diagnosis")
    atoms = [f"{name} = {states[0]}" for name, states in kb.variables.items()]
    questions = [f"{a} or {b}" for a, b in zip(atoms, atoms[7:])] * 3
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(kb.P, questions))
    assert answers == pytest.approx(list(map(alone.P, questions)), rel=1e-12)


def test_importing_loads_nothing_heavy_and_changes_nothing():
    assert (
        python("""
import gc, logging, signal, sys, threading, warnings
def state():
    return (sys.getrecursionlimit(), sys.get_int_max_str_digits(), gc.get_threshold(),
            gc.isenabled(), logging.root.handlers[:], logging.root.level, warnings.filters[:],
            signal.getsignal(signal.SIGINT), threading.active_count(), sys.path[:])
before, loaded = state(), set(sys.modules)
import probkb
new = {name.split(".")[0] for name in set(sys.modules) - loaded}
print(state() == before, new - sys.stdlib_module_names)
""")
        == "True {'probkb'}\n"
    )


def test_every_process_gives_the_same_output():
    code = """
import probkb
kb = probkb.load("diagnosis")
names = list(kb.variables)
print(kb.posteriors({names[-1]: set(kb.variables[names[-1]][1:])}).to_json(), kb.sample(3, seed=1))
"""
    assert python(code, PYTHONHASHSEED="1") == python(code, PYTHONHASHSEED="2")


def test_a_posterior_keeps_its_alpha_and_condition_whenever_they_are_read():
    kb = probkb.load("burglary")
    found = [
        kb.posteriors({"Alarm": "true"})["Burglary"],
        kb.distribution("Burglary", given="Alarm = true"),
    ]
    alpha = 1 / kb.P("Alarm", engine="worlds")
    kb.tell("Earthquake")
    for table in (*(pickle.loads(pickle.dumps(each)) for each in found), *found):
        assert table.alpha == pytest.approx(alpha)
        assert table.question == "P(Burglary given Alarm = true)"
