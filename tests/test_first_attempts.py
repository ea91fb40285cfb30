"""What newcomers type first, where it is wrong: the error must lead to what they meant."""

import pytest

import probkb
from probkb import ProbKBError
from probkb.agent import Tools

FEE = 'P("Monthly fee") = {50, 70} \n P(Churn) = 0.1'


@pytest.mark.parametrize(
    ("text", "advice", "mended"),
    [
        (
            "P(A) = 0.1 \n P(B) = noisy_or(A: 0.9, leak=0.02)",
            "true: 0.01",
            "P(A) = 0.1 \n P(B) = noisy_or(A: 0.9, true: 0.02)",
        ),
        ("P(Gen[east]) = 0.06", 'write "east" in quotes', 'P(Gen["east"]) = 0.06'),
        (
            "Mass ~ Normal(2*Height, 1)",
            "needs a line of its own",
            "Mass ~ Normal(2*Height, 1) \n Height ~ Normal(0, 1)",
        ),
        (
            f"{FEE} \n tell Monthly fee = 70",
            "a name with a space goes in quotes",
            f'{FEE} \n tell "Monthly fee" = 70',
        ),
    ],
)
def test_a_model(text, advice, mended):
    with pytest.raises(ProbKBError, match=advice):
        probkb.loads(text)
    assert probkb.loads(mended).variables


@pytest.mark.parametrize("claim", ["(not A) independent B", "A independent not B"])
def test_independence_of_sentences(claim):
    with pytest.raises(ProbKBError, match="between variables, not sentences"):
        probkb.prove(claim)
    assert probkb.prove("P(not A and B) = P(not A) P(B)", "A independent B")


def test_a_file_in_the_place_of_axes():
    kb = probkb.loads("param p varying 0.1 to 0.2 \n P(A) = p")
    for result in kb.sweep("P(A)", p=[0.1, 0.2]), kb.uncertainty("P(A)", samples=10):
        with pytest.raises(ProbKBError, match="savefig"):
            result.plot("risk.png")


def test_a_column_of_dates_is_pointed_out():
    table = {"Day": [f"day {i % 150}" for i in range(600)], "Churn": [True, False] * 300}
    probkb.learn(table, notify=(notices := []).append)
    assert any("Day has 150 states" in notice for notice in notices)


def test_forgetting_says_that_a_told_fact_stays():
    tools = Tools()
    tools.remember("Sick[alice]", confidence=0.7, source="chat")
    tools.tell("Sick[alice]")
    assert "use retract" in tools.forget("alice")["notes"][0]
    tools.retract("Sick[alice]")
    assert tools.ask("Sick[alice]")["value"] == 0.5
