"""Finding, explaining and forgetting reports, and asking everything else of a memory."""

import json
from contextlib import suppress

import pytest
from pytest import approx

import probkb
from probkb import ProbKBError, UnknownName
from tests.memory.test_reports import EXAMPLE, SICK, beliefs, memory, reloaded

MORE = [*EXAMPLE, ("Boss[bob] = alice", 0.7, "chat"), ("Likes[malice, tea]", 0.6, "chat")]


def names(found):
    return [belief.variable for belief in found]


def test_recall_has_the_reports_behind_each_belief():
    found = memory().recall("alice")
    lives, likes = found
    assert lives.p == approx({"berlin": 9 / 14, "paris": 4 / 14, "other": 1 / 14})
    assert [each.source for each in lives.reports] == ["profile", "email"]
    assert lives.contested and not likes.contested
    assert "Lives[alice] (contested)" in str(found) and len(found.to_pandas()) == 5
    assert json.loads(json.dumps(found.to_json()))["beliefs"][1]["reports"][0]["source"] == "chat"


def test_recall_ranks_and_pages():
    kb = memory(MORE)
    assert names(kb.recall("Alice"))[-1] == "Likes[malice, tea]"
    assert names(kb.recall("where does alice live?")) == ["Lives[alice]"]
    assert names(kb.recall("profile")) == names(kb.recall("berlin")) == ["Lives[alice]"]
    assert not kb.recall("zed") and not kb.recall("?")
    page = kb.recall(k=2, start=1)
    assert (names(page), page.total) == (["Boss[bob]", "Lives[alice]"], 4)


def test_recall_says_why_a_belief_has_no_number():
    clash = (
        "remember A confidence 1 source a at 2020-01-01\nremember not A confidence 1 at 2020-01-01"
    )
    (belief,) = probkb.loads(clash).recall()
    assert not belief.p and "A confidence 1" in belief.note and len(belief.reports) == 2


def test_explain_names_sources_and_leaves_out_the_rest():
    kb = memory([*MORE, ("Sick[bob]", 0.9, "doctor"), ("Cough[ann]", 0.8, "nurse")], SICK)
    kb.tell("Cough[bob]")
    for question, sources in (
        ("Lives[alice] = berlin", {"email", "profile"}),
        ("Sick[ann]", {"nurse"}),
    ):
        text = str(found := kb.explain(question))
        assert found.value == approx(kb.P(question))
        assert {x for x in ("email", "profile", "chat", "doctor", "nurse") if x in text} == sources


@pytest.mark.parametrize(
    ("name", "source", "gone"),
    [
        ("Lives[alice]", None, [1, 2]),
        ("lives[ Alice ]", "email", [1]),
        ("alice", None, [0, 1, 2, 3]),
        ("Likes", None, [0, 4]),
        ("Likes[*, tea]", None, [0, 4]),
        (None, " Chat", [0, 3, 4]),
    ],
)
def test_forgetting_is_as_if_they_were_never_said(name, source, gone):
    kb = memory(MORE)
    assert [str(x.sentence) for x in kb.forget(name, source=source)] == [MORE[i][0] for i in gone]
    assert beliefs(reloaded(kb)) == beliefs(memory(x for i, x in enumerate(MORE) if i not in gone))


@pytest.mark.parametrize(
    ("name", "source", "words"),
    [
        (None, None, "say what"),
        ("zed", None, "no report about zed"),
        (None, "emial", '"email"'),
        ("Email", None, "that is a source"),
    ],
)
def test_forgetting_nothing_is_an_error(name, source, words):
    with pytest.raises(ProbKBError, match=words):
        memory().forget(name, source=source)


def test_rules_outlive_the_reports_that_they_were_about():
    kb = memory()
    kb.edit("German := Lives[alice] = berlin\nP(Likes[alice, tea]) = 0.1")
    kb.forget("alice")
    assert "paris" not in kb.source()
    assert (reloaded(kb).P("German"), kb.P("Likes[alice, tea]")) == approx((0.5, 0.1))


def test_a_star_that_would_match_nothing_stops_forgetting():
    kb = memory()
    kb.edit("Thirsty := any(Likes[alice, *])")
    with pytest.raises(UnknownName, match="without these reports"):
        kb.forget(source="chat")
    assert kb.P("Thirsty") == approx(0.9)


A, B = "Likes[alice, tea]", "Lives[alice] = berlin"
CALLS = {
    "ask": lambda kb: kb.ask(f"P({A} | {B}) + H(Lives[alice])"),
    "log_P": lambda kb: kb.log_P(A, do=B),
    "entails": lambda kb: kb.entails(A),
    "distribution": lambda kb: dict(kb.distribution("Lives[alice]", A)),
    "posteriors": lambda kb: sorted(kb.posteriors()) + sorted(kb.posteriors(exact=True)),
    "worlds": lambda kb: len(list(kb.worlds())),
    "most_probable": lambda kb: dict(kb.most_probable()[0]),
    "sample": lambda kb: len(kb.sample(3)),
    "estimate": lambda kb: round(kb.estimate(A).value, 1),
    "importance": lambda kb: list(kb.importance(A)),
    "diagnose": lambda kb: kb.diagnose(A).to_json()["p"],
    "what_to_observe": lambda kb: dict(kb.what_to_observe(about=f"{A} and {B}")),
    "independent": lambda kb: bool(kb.independent(A, "Lives[alice]")),
    "markov_blanket": lambda kb: kb.markov_blanket(A),
    "counterfactual": lambda kb: kb.counterfactual(A, had=B).low,
    "sensitivity": lambda kb: kb.sensitivity(A)[0].slope,
    "prove": lambda kb: probkb.loads(kb.prove(f"P({A}) < 0.5").counterexample.source()).P(A),
    "check_axioms": lambda kb: bool(kb.check_axioms(sentences=3)),
    "score": lambda kb: kb.score({"Lives[alice]": ["paris"]}, A).tolist(),
    "table": lambda kb: kb.table("Lives[alice]").array.tolist(),
    "source": lambda kb: probkb.loads(kb.source("Lives[alice]")).variables,
    "to_networkx": lambda kb: sorted(kb.to_networkx()),
    "free_parameters": lambda kb: (kb.free_parameters, kb.joint_parameters),
    "draw": lambda kb: "berlin" in kb.draw()._repr_html_(),
    "explore": lambda kb: bool(kb.explore()),
    "html": lambda kb: "berlin" in kb._repr_html_() + str(kb) + str(kb.to_json()),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_call_sees_the_reports(call):
    written = probkb.loads(
        f"set S = {{alice, tea}}\nP({A}) = 0.5\nP(Lives[alice]) = {{berlin, paris, other}}\n"
        f"tell {A} likelihood 9 : 1\ntell {B} likelihood 9 : 1\n"
        "tell Lives[alice] = paris likelihood 8 : 2"
    )
    found, expected = call(memory()), call(written)
    assert found == expected or found == approx(expected)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_empty_memory_answers_or_says_why_not(call):
    kb = probkb.loads("# nothing yet\n")
    with suppress(ProbKBError):
        call(kb)
    assert kb.P("true") == 1 and not kb.variables and kb.source() == "# nothing yet\n"
