"""Diagnosis, families, counterfactuals and bounds through the tools."""

import json

import pytest
from pytest import approx

import probkb
from probkb import ProbKBError
from probkb.agent import Tools


def defined(text):
    tools = Tools()
    tools.define(text)
    return tools


@pytest.fixture(scope="module")
def tree():
    return defined("param q = 0.1\nP(A) = q\nP(B) = q\nP(C) = 0.5\nTop := C and (A or B)")


@pytest.fixture(scope="module")
def many():
    probkb.warm_up()  # On a new machine, compiling would count against the time of a call.
    return defined("""
        P(Broken[i]) = i/1000 for i in 1..300
        P(Mode[i]) = {on: rest, off: i/100} for i in 1..30
        Out := any(Broken[*])
        AllOut := all(Broken[*])
    """)


def test_a_diagnosis(tree):
    found = json.loads(json.dumps(tree.diagnose("Top"), allow_nan=False))
    assert found["p"] == 0.095
    assert found["causes"]["A"]["birnbaum"] == 0.45 and found["causes"]["C"]["posterior"] == 1
    assert sorted((sorted(x["states"]), x["p"]) for x in found["cut_sets"]) == [
        (["A", "C"], 0.05),
        (["B", "C"], 0.05),
    ]
    assert tree.what_to_observe(["Top"], given="A", about="C") == {"bits": {"Top": 1}}


def test_slopes_are_by_param_too(tree):
    slopes = tree.explain("Top", slopes=True)["slopes"]
    assert (slopes["param q"], slopes["P(C)"]) == (0.9, 0.19)


def test_a_counterfactual(tree):
    found = tree.ask("Top", given="Top, A", had="not A")
    assert (found["low"], found["high"]) == (approx(0.1), approx(0.1))
    with pytest.raises(ProbKBError, match="only one"):
        tree.ask("Top", do="B", had="not A")


def test_bounds_and_proofs():
    tools, assuming = Tools(), ["P(A) = 0.7", "P(A -> C) = 0.9"]
    found = tools.prove("P(C)", assuming, bounds=True)
    assert (found["low"], found["high"]) == ("3/5", "9/10")
    for reply in (found, tools.prove("P(C) >= 0.6", assuming)):
        assert any("P(C and not A)" in line for line in reply["proof"])


def test_the_likeliest_of_a_pattern(many):
    top = many.posteriors(["Broken[*]"], k=2)["posteriors"]
    assert list(top.items()) == [("Broken[300]", {"true": 0.3}), ("Broken[299]", {"true": 0.299})]
    assert many.posteriors(k=1, start=1, state="off")["posteriors"] == {"Mode[29]": {"off": 0.29}}
    few = many.posteriors(["Broken[1]", "Broken[2]"], k=1, exact=True)["posteriors"]
    assert few == {"Broken[2]": {"true": "1/500"}}
    with pytest.raises(ProbKBError, match="on, off"):
        many.posteriors(["Mode[*]"], k=1)


def test_six_digits_never_make_a_probability_certain():
    found = defined("P(A) = 1/3\nP(B) = 1 - 1e-9").posteriors()["posteriors"]
    assert found["A"] == {"true": 0.333333, "false": 0.666667} and found["B"]["true"] < 1


def test_a_large_family_is_one_entry(many):
    entries = [(x["name"], x.get("members")) for x in many.describe()["variables"]]
    assert entries == [("Broken[1]", 300), ("Mode[1]", 30), ("Out", None), ("AllOut", None)]
    assert many.describe(search="Broken", start=299)["variables"][0]["name"] == "Broken[300]"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("diagnose", {"sentence": "Out", "k": 20}),
        ("diagnose", {"sentence": "AllOut"}),
        ("posteriors", {"variables": ["Broken[*]"]}),
        ("what_to_observe", {"about": "Out"}),
        ("describe", {"variables": ["Broken[*]", "Out"]}),
    ],
)
def test_a_large_family_does_not_flood_a_reply(many, tool, arguments):
    assert len(json.dumps(getattr(many, tool)(**arguments), allow_nan=False)) < 9000


def test_expressions_are_not_ranked(tree):
    with pytest.raises(ProbKBError, match="leave out exact"):
        tree.posteriors(k=1, exact=True)


def test_the_numbers_that_the_descriptions_teach():
    tools = defined("P(D) = {1..6}\nP(N) = Binomial(10, 0.3)\nTotal := D + N")
    assert tools.ask("E(Total)", exact=True)["value"] == "13/2"


def test_a_continuous_posterior_has_its_mean_and_deviation():
    found = defined("P(Temp) = Normal(20, 5)\nP(A) = 0.5").posteriors()
    assert found["spreads"] == {"Temp": {"mean": 20, "sd": 5}}
