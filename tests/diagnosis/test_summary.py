"""`probkb diagnose`."""

import json

import pytest

import probkb
from probkb.cli.app import invoke


def diagnosed(capsys, *arguments):
    assert not invoke(["diagnose", *arguments, "--json"])
    return json.loads(capsys.readouterr().out)


def test_an_ordinary_network_is_explained_by_scenarios(capsys):
    found = diagnosed(capsys, "burglary", "JohnCalls and MaryCalls", "-k", "2")
    assert list(found["causes"]) == ["Burglary", "Earthquake"] and found["cut_sets"] == []
    assert [each["states"] for each in found["scenarios"]] == [{}, {"Burglary": "true"}]
    assert found["scenarios"][1]["p"] == pytest.approx(0.28360, rel=1e-4)
    assert list(found["observe"]) == ["Alarm"]


def test_a_fault_tree_is_explained_by_cut_sets(capsys):
    found = diagnosed(capsys, "data_centre", "Outage", "--do", "not Serving[west]", "-k", "1")
    [first] = found["cut_sets"]
    assert first["states"] == {"Power[east]": "false", "Power[north]": "false"}
    assert first["p"] == pytest.approx(1e-6) and found["scenarios"] == []
    assert list(found["causes"]) in (["not Power[east]"], ["not Power[north]"])


def test_a_sentence_that_was_told_is_still_diagnosed():
    kb = probkb.load("burglary")
    untold = kb.diagnose("JohnCalls").to_json()
    kb.tell("JohnCalls")
    assert kb.diagnose("JohnCalls").to_json() == untold


@pytest.mark.parametrize("rare", ["1e-20", "1e-400"])
def test_an_event_that_is_almost_certain_is_still_a_cause(rare):
    kb = probkb.loads(f"P(A) = 1 - {rare}\nP(B) = 0.5\nP(C) = 1\nTop := A and B and C")
    assert (
        list(kb.diagnose("Top").causes) == list(kb.diagnose("Top", exact=True).causes) == ["B", "A"]
    )


def test_a_part_that_is_too_large_is_named():
    kb = probkb.loads("P(E[i]) = 0.4 for i in 1..12\nTop := exactly(6, E[*])")
    kb.limits = probkb.Limits(operations=1e9)
    found = kb.diagnose("Top", 2)
    assert len(found.causes) == len(found.scenarios) == 2
    assert "No cut sets" in str(found)


def test_a_long_chain_of_gates_needs_no_diagram_for_each(tune):
    text = "P(A[i]) = 0.01 for i in 1..200\nG[i] := A[i] and A[i+1] for i in 1..199\nT := any(G[*])"
    taken = tune()
    found = probkb.loads(text).diagnose("T")
    assert len(found.observe) == 5 and found.cut_sets[0].p == pytest.approx(1e-4)
    assert taken["diagram"] < 32
