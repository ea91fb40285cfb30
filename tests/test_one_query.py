"""Every operation reads the same awkward arguments in the same way."""

import inspect
import math
import typing

import pytest

import probkb
from probkb import ModelError, UnknownName

MODEL = """
set Site = {east, west}
P(Die[s]) = {1..3} for s in Site
P(Rain[0]) = 0.5
P(Rain[t] | Rain[t-1]) = 0.7 for t in 1..
P(Rain[t] | not Rain[t-1]) = 0.2 for t in 1..
P(Alarm | Die[east] > 1, Rain[1]) = 0.8
P(Alarm | otherwise) = 0.1
P(Call[s] | Alarm, Die[s] != 2) = 0.9 for s in Site
P(Call[s] | otherwise) = 0.3 for s in Site
P(Spare) = 0.5
"""
KB = probkb.loads(MODEL)
SENTENCE = "any(Call[*]) and (Die[east] + Die[west])/2 > 1.5 or Rain[4]"
GIVEN = "Die[s]^2 != 4 for s in Site if s != east, Rain[2]"

# Each gives the probability of a question, with the arguments `given` and `do`.
ASKING = {
    "P": KB.P,
    "exact": lambda q, **o: KB.P(q, exact=True, **o),
    "by worlds": lambda q, **o: KB.P(q, engine="worlds", **o),
    "log_P": lambda q, **o: math.exp(KB.log_P(q, **o)),
    "ask": KB.ask,
    "answer": lambda q, **o: KB.answer(q, **o).value,
    "worlds": lambda q, **o: sum(world.p for world in KB.worlds(q, **o)),
    "explain": lambda q, **o: KB.explain(q, **o).value,
    "sensitivity": lambda q, **o: KB.sensitivity(q, **o).value,
    "importance": lambda q, **o: KB.importance(q, **o).p,
    "diagnose": lambda q, **o: KB.diagnose(q, **o).causes.p,
    "score": lambda q, **o: KB.score([{"Spare": "true"}], q, **o)[0],
}
# These give no such number.
OTHERS = {
    "estimate": lambda q, **o: KB.estimate(q, samples=200, **o),
    "entails": KB.entails,
    "cut_sets": KB.cut_sets,
    "explore": lambda q, **o: KB.explore(ask=q, **o),
    "prove": lambda q, **o: KB.prove(f"{q} >= 0", **o),
}
# Each gives the probability that Call[east] holds.
LISTING = {
    "posteriors": lambda **o: KB.posteriors(**o)["Call[east]"]["true"],
    "distribution": lambda **o: KB.distribution("Call[*]", **o).array[0].sum(),
    "most_probable": lambda **o: sum(
        w.p for w in KB.most_probable("Call[*]", k=4, **o) if w["Call[east]"] == "true"
    ),
    "predict": lambda **o: KB.predict([{"Spare": "true"}], "Call[east]", **o)["true"][0],
}
SPELLINGS = [
    (SENTENCE, {"given": GIVEN, "do": "Alarm"}),
    (f"P({SENTENCE} | do(Alarm), {GIVEN})", {}),
    (f"P({SENTENCE} | do(Alarm))", {"given": GIVEN, "do": {"Alarm": True}}),
]


def by_hand(holds):
    """Under GIVEN and do(Alarm), from the model's own numbers."""
    total = 0
    for east in 1, 2, 3:
        for west in 1, 3:
            calls = 0.3 if east == 2 else 0.9, 0.9
            total += holds(east, west, calls) / 6
    return total


def the_sentence(east, west, calls):
    first = (1 - (1 - calls[0]) * (1 - calls[1])) * (east + west > 3)
    return 1 - (1 - first) * (1 - (0.7 * 0.7 + 0.3 * 0.2))


@pytest.mark.parametrize("name", ASKING)
def test_every_operation_gives_the_same_probability(name):
    found = [float(ASKING[name](question, **options)) for question, options in SPELLINGS]
    assert found == pytest.approx([by_hand(the_sentence)] * 3)


def test_sampling_agrees():
    for question, options in SPELLINGS:
        estimate = KB.estimate(question, **options)
        assert estimate.value == pytest.approx(by_hand(the_sentence), abs=0.01)
    draws = KB.sample(500, GIVEN, seed=0, do="Alarm").columns
    assert [set(draws[x]) for x in ("Alarm", "Die[west]", "Rain[2]")] == [
        {"true"},
        {"1", "3"},
        {"true"},
    ]


@pytest.mark.parametrize("name", LISTING)
def test_every_listing_agrees(name):
    expected = by_hand(lambda east, west, calls: calls[0])
    assert LISTING[name](given=GIVEN, do="Alarm") == pytest.approx(expected)


@pytest.mark.parametrize("name", ASKING | OTHERS)
def test_every_operation_refuses_the_same_arguments_in_the_same_words(name):
    call = (ASKING | OTHERS)[name]
    with pytest.raises(ModelError, match="do sets Alarm to two states"):
        call("P(Call[east] | do(Alarm))", do="not Alarm")
    with pytest.raises(UnknownName, match=r"Cal\[\*\] matches no variable"):
        call("P(any(Cal[*]))")
    with pytest.raises(ModelError, match=r"has no value where Die\[west\] = 2"):
        call("P(Alarm)", given="1/(Die[west] - 2) > 0")


def test_a_clash_of_interventions_is_refused_in_arithmetic_too():
    for question in "1 - P(Spare | do(Alarm))", "E(Die[east] | do(Alarm))", "P(Die[*] | do(Alarm))":
        with pytest.raises(ModelError, match="two states"):
            KB.ask(question, do="not Alarm")


@pytest.mark.parametrize("name", probkb.__all__)
def test_type_hints_can_be_read(name):
    public = getattr(probkb, name)
    members = inspect.getmembers(public, inspect.isfunction) if inspect.isclass(public) else []
    ours = [f for x, f in members if x[0] != "_" or x == "__init__" if "probkb" in f.__module__]
    for each in public, *ours:
        assert isinstance(typing.get_type_hints(each), dict)
