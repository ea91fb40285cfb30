"""The tools as plain functions."""

import inspect
import json
import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from random import Random
from types import SimpleNamespace

import pytest
from pytest import approx

import probkb
from probkb import ImpossibleEvidence, ProbKBError, TooLarge
from probkb.agent import Tools, memory
from tests.random_models import grid


@pytest.fixture
def police(tmp_path):
    return Tools("police", root=tmp_path)


def facts(tools):
    return [fact["fact"] for fact in tools.describe()["facts"]]


def test_the_tools_describe_every_argument(police):
    for function in police.functions:
        for name in inspect.signature(function).parameters:
            assert f"\n    {name}: " in function.__doc__


def test_the_model_in_the_description_of_define_works(police):
    lines = police.define.__doc__.partition("Also:")[0].splitlines()
    police.define("\n".join(line for line in lines if line.startswith("    ")))
    rules = police.decide()["policy"]["Action"]
    assert [(rule["when"]["Cough"], rule["option"]) for rule in rules] == [
        ("true", "rest_up"),
        ("false", "work"),
    ]


def test_the_tools_need_no_extra():
    program = """
        import sys
        sys.modules.update(mcp=None, filelock=None, typing_extensions=None)
        from probkb.agent import Tools
        from probkb.cli.app import invoke
        print(Tools("burglary").tell("Alarm")["position"], invoke(["mcp"]))
    """
    run = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)], capture_output=True, text=True
    )
    assert run.stdout == "0 2\n"
    assert '"agent" extra' in run.stderr


def test_tell_and_retract_say_what_moved(police):
    assert police.tell("Alarm")["position"] == 0
    before, after = 0.373551, 0.00326842  # 156670/419407 and 95/29066
    assert police.tell("earthquake") == {
        "position": 1,
        "fact": "earthquake",
        "fact_count": 2,
        "changed": [{"variable": "Burglary", "state": "true", "before": before, "after": after}],
    }
    assert police.retract("Earthquake")["changed"] == [
        {"variable": "Burglary", "state": "true", "before": after, "after": before}
    ]


@pytest.mark.parametrize(
    ("arguments", "p"),
    [
        ({"fact": "Weather = sun", "likelihood": [3, 1]}, "3/4"),
        ({"fact": "Weather = sun likelihood 3 : 1"}, "3/4"),
        ({"fact": "Weather likelihood {sun: 1, rain: 4, snow: 2}"}, "1/4"),
        ({"fact": "Weather = sun", "probability": 0.1}, "1/10"),
        ({"fact": "Weather = sun", "probability": 0}, "0"),
        ({"fact": "Weather probability {sun: 0.2, rain: rest, snow: 0}"}, "1/5"),
    ],
)
def test_uncertain_facts(police, arguments, p):
    police.define("P(Weather) = {sun: 0.5, rain: 0.25, snow: 0.25}")
    told = police.tell(**arguments)
    assert police.ask("Weather = sun", exact=True)["value"] == p
    assert police.retract(told["fact"])["fact_count"] == 0


def test_a_fact_told_twice_is_pointed_out(police):
    police.tell("Alarm", likelihood=[2, 1])
    assert "counts each time" in police.tell("Alarm likelihood 2:1")["notes"][0]


def test_digits_are_a_position_unless_they_are_a_name(police):
    police.define('P("1") = 0.5\nP(A) = 0.5\nP(B) = 0.5\ntell "1"\ntell A\ntell B')
    assert [police.retract(fact)["fact"] for fact in ("2", "1", 0)] == ["B", '"1"', "A"]


def test_questions(police):
    assert police.ask("Burglary", "Alarm", exact=True) == {
        "question": "P(Burglary given Alarm)",
        "value": "156670/419407",
        "approximately": approx(156670 / 419407),
    }
    assert police.ask("Burglary", given="", do="Alarm")["value"] == 0.001
    assert police.posteriors(["johncalls"], given="Alarm") == {
        "posteriors": {"JohnCalls": {"true": 0.9, "false": 0.1}}
    }
    every = police.posteriors(do="Alarm")
    assert every["posteriors"]["MaryCalls"]["true"] == 0.7
    assert "Action" in every["notes"][0]
    (best,) = police.most_probable(["Burglary"], given="Alarm, not Earthquake")["worlds"]
    assert best == {"states": {"Burglary": "false"}, "p": approx(999 / 1939)}


def test_what_a_float_cannot_hold_is_text(police):
    police.define("P(A) = 1e-700")
    assert police.ask("A")["value"] == "1.0e-700"
    police.define("param f\nP(A) = f\nP(B | A) = 1\nP(B | not A) = 0.5")
    assert "not worked out" in police.tell("B")["notes"][0]
    assert police.ask("A", exact=True) == {"question": "P(A)", "value": "2*f/(f + 1)"}


def test_explain_weighs_each_fact(police):
    police.tell("Alarm")
    police.tell("Earthquake")
    reply = police.explain("Burglary")
    first = reply["influences"][0]
    assert (first["evidence"], first["without"]) == ("Earthquake", approx(156670 / 419407))
    assert "steps" not in reply
    assert police.explain("Burglary", steps=True)["steps"]


def test_prove_in_each_scope(police):
    claim = "P(Alarm | Burglary) > P(Alarm)"
    assert police.prove(claim)["status"] == "proved"
    assert "counterexample" not in police.prove("P(Alarm) > 0.5")
    for scope in ("graph", "every_distribution"):
        counterexample = probkb.loads(police.prove(claim, scope=scope)["counterexample"])
        assert counterexample.ask("P(Alarm | Burglary) - P(Alarm)", exact=True) <= 0
    assert Tools().prove("P(A and B) = P(A) P(B)", ["A independent B"])["status"] == "proved"


def test_deciding_and_observing(police):
    police.tell("JohnCalls")
    assert police.decide(given="not MaryCalls")["best"] == {"Action": "wait"}
    assert police.decide(given="MaryCalls")["best"] == {"Action": "call"}
    worth = police.what_to_observe()["value_of_information"]
    assert worth["Burglary"] == approx(10 * police.ask("not Burglary")["value"])
    assert list(police.what_to_observe(["Earthquake", "Alarm"])["value_of_information"]) == [
        "Alarm",
        "Earthquake",
    ]


def test_a_new_model_drops_the_facts_or_keeps_them(police):
    police.define("P(W) = {sun: 0.5, rain: 0.5}\ntell W likelihood {sun: 3, rain: 1}")
    police.define("P(W) = {rain: 0.75, sun: 0.25}", keep_facts=True)
    assert police.ask("W = sun")["value"] == 0.5
    reply = police.load("burglary")
    assert reply["facts"] == [] and "W likelihood" in reply["notes"][0]


def test_describe_shows_a_table(police):
    (john,) = police.describe(["JohnCalls"])["variables"]
    assert john["parents"] == ["Alarm"]
    assert john["table"][1].split() == ["Alarm", "0.9"]


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("tell", ["Mary"], "did you mean MaryCalls"),
        ("tell", ["Action = run"], "call, wait"),
        ("tell", ["Alarm", [0.9]], "pair"),
        ("retract", [3], '0: "JohnCalls"'),
        ("ask", ["Burglary | Alarm"], "Burglary given Alarm"),
        ("ask", ["Action = call"], "open decision"),
        ("most_probable", [["Alarm"], 1000], "from 1 to 20"),
        ("prove", ["P(Alarm) > 0", None, "all"], "every_distribution"),
        ("load", ["polize"], "police"),
        ("load", ["weather", True], "JohnCalls"),
        ("define", ["P(A) = 0.5\nP(B | A) = 0.5"], "line 2"),
    ],
)
def test_a_bad_call_says_what_would_work_and_changes_nothing(police, tool, arguments, advice):
    police.tell("JohnCalls")
    before = police.describe()
    with pytest.raises(ProbKBError, match=advice):
        getattr(police, tool)(*arguments)
    assert police.describe() == before


def test_a_clash_names_the_facts(police):
    police.tell("Alarm")
    police.tell("JohnCalls")
    with pytest.raises(ImpossibleEvidence, match='"Alarm", "not Alarm" cannot'):
        police.tell("not Alarm")
    assert facts(police) == ["Alarm", "JohnCalls"]


def test_without_a_model_the_error_says_how_to_get_one():
    with pytest.raises(ProbKBError, match=r"define .* load .* burglary"):
        Tools().ask("Rain")
    assert re.search("define .* load .* burglary", Tools().describe()["notes"][0])


def test_parallel_tells_each_get_a_position(police):
    with ThreadPoolExecutor(8) as pool:
        told = list(pool.map(lambda i: police.tell("Alarm", [i, i + 1]), range(1, 17)))
    assert [reply["fact"] for reply in sorted(told, key=lambda r: r["position"])] == facts(police)
    assert police.ask("P(Alarm) / P(not Alarm)")["value"] == approx(0.002516442 / 0.997483558 / 17)


# ---- Size and time


@pytest.fixture(scope="module")
def large():
    """A fault with 500 states, and 1,000 sensors."""
    states = ", ".join(f"part{i}: {'0.5' if i == 321 else '1/998'}" for i in range(500))
    lines = [f"P(Fault) = {{{states}}}", "P(Hot) = 0.3", "decide Act in {stop, go}"]
    lines += ["U(Act = stop) = -1", "U(Act = go, Hot) = -3"]
    for i in range(1000):
        lines += [f"P(S{i} | Hot) = 0.{51 + i % 40}1", f"P(S{i} | not Hot) = 0.499"]
    lines += [f"tell {'not ' * (i % 2)}S{i}" for i in range(100)]
    tools = Tools()
    assert len(json.dumps(tools.define("\n".join(lines)))) < 5000
    return tools


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("describe", {}),
        ("describe", {"variables": ["Fault", *(f"S{i}" for i in range(1000))]}),
        ("ask", {"question": "Fault, S500, S501"}),
        ("ask", {"question": " or ".join(f"S{i}" for i in range(1000))}),
        ("posteriors", {}),
        ("posteriors", {"variables": [f"S{i}" for i in range(500, 1000)], "exact": True}),
        ("most_probable", {"k": 20, "given": "Act = go"}),
        ("explain", {"question": "Hot", "steps": True}),
        ("prove", {"claim": "P(Hot) > 0.5"}),
        ("decide", {}),
        ("what_to_observe", {"variables": [f"S{i}" for i in range(500, 525)]}),
        ("tell", {"fact": "S999"}),
        ("retract", {"fact": 0}),
    ],
)
def test_replies_stay_small(large, tool, arguments):
    assert len(json.dumps(getattr(large, tool)(**arguments), allow_nan=False)) < 9000


def test_what_is_cut_can_be_reached(large):
    assert "start=20" in large.describe()["notes"][0]
    assert large.describe(start=1002)["variables"][0]["name"] == "S999"
    assert [v["name"] for v in large.describe(search="s777")["variables"]] == ["S777"]
    assert list(large.posteriors(start=1001)["posteriors"]) == ["S999"]
    assert large.ask("Fault")["distribution"][0] == {"states": {"Fault": "part321"}, "p": 0.5}


def test_a_long_fraction_is_rounded_and_says_so(police):
    police.define("P(A) = 1/3 + 1e-3000")
    assert police.ask("A", exact=True)["value"] == "about 0.333333333333333"


def test_errors_stay_small(large):
    with pytest.raises(ProbKBError) as error:
        large.ask("x" * 100_000)
    assert len(str(error.value)) < 2500


def test_too_much_work_is_refused_with_advice(tmp_path):
    grid(30, Random(0)).save(tmp_path / "grid.kb")
    tools = Tools("grid.kb", root=tmp_path)
    with pytest.raises(TooLarge, match=r"30 s .* fewer variables"):
        tools.ask("G29_29")
    assert "not worked out" in tools.tell("G0_1")["notes"][0]
    assert tools.posteriors(["G0_1"])["posteriors"] == {"G0_1": {"true": 1, "false": 0}}


def test_the_runs_of_one_call_share_the_limit(tmp_path):
    grid(18, Random(0)).save(tmp_path / "grid.kb")
    tools = Tools("grid.kb", root=tmp_path)
    assert tools.ask("P(G17_17) + P(not G17_17)")["value"] == approx(1)
    with pytest.raises(TooLarge, match="would take"):
        tools.ask(" + ".join(["P(G17_17)"] * 3000))


def test_work_that_outlasts_its_estimate_is_stopped(police, monkeypatch):
    monkeypatch.setattr(memory, "time", SimpleNamespace(monotonic=count(0, 31).__next__))
    with pytest.raises(TooLarge, match="stopped after the 30 s"):
        police.tell("Alarm or Earthquake")
    assert facts(police) == []


@pytest.mark.parametrize("rest", ["", "P(B) = 0", "P(B) = {x: 0.5, y: 0.5}", "B := not A"])
def test_a_kept_fact_that_blocks_a_new_model_is_named(rest):
    tools = Tools()
    tools.define("P(A) = 0.5\nP(B) = 0.5\ntell A\ntell B")
    with pytest.raises(ProbKBError, match='the fact "B" cannot be kept, so retract it'):
        tools.define(f"P(A) = 0.5\n{rest}", keep_facts=True)
    assert tools.ask("A and B")["value"] == 1
