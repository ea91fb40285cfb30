"""The SDK's own client drives `probkb mcp` in a process of its own."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import asynccontextmanager, suppress

import pytest
from mcp import Client, MCPError, StdioServerParameters
from pytest import approx

import probkb
from probkb.agent import Tools, summaries
from probkb.agent.server import Server

# Runs the command line, after leaving the process's id where a test can find it.
LAUNCH = (
    "import os, pathlib; pathlib.Path('pid').write_text(str(os.getpid()));"
    "from probkb.__main__ import main; main()"
)
FAULTS = ["StarterBroken", "AlternatorBroken", "PumpBroken", "TerminalsCorroded"]


class Caller:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def error(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text

    async def facts(self):
        return [fact["fact"] for fact in (await self("describe"))["facts"]]


@asynccontextmanager
async def serving(folder, *arguments, **options):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-c", LAUNCH, "mcp", *arguments],
        cwd=folder,
        env=dict(os.environ),
    )
    async with Client(command, read_timeout_seconds=120, **options) as client:
        yield Caller(client)


def test_a_whole_diagnosis(tmp_path):
    kb = probkb.load("diagnosis")
    (tmp_path / "car").mkdir()
    kb.save(tmp_path / "car/car.kb")
    kb.save(tmp_path / "outside.kb")

    async def diagnose(call):
        assert "no model" in await call.error("ask", question="Starts")
        assert (await call("load", model="car.kb"))["variable_count"] == len(kb.variables)
        assert (await call("describe", search="headl"))["variables"][0]["name"] == "Headlights"
        for position, fact in enumerate(["not Starts", "Sound = silence", "Headlights = off"]):
            assert (await call("tell", fact=fact))["position"] == position
        clash = await call.error("tell", fact="Headlights = bright")
        assert '"Headlights = off", "Headlights = bright"' in clash
        await call("retract", fact=2)
        told = await call("tell", fact="Headlights = bright", likelihood=[999, 1])
        (radio,) = (move for move in told["changed"] if move["variable"] == "RadioPlays")
        assert radio["before"] < 0.5 < radio["after"]

        kb.tell("not Starts and Sound = silence")
        kb.tell("Headlights = bright", likelihood=[999, 1])
        p = kb.P("StarterBroken")
        assert (await call("ask", question="StarterBroken"))["value"] == approx(p)
        assert (await call("posteriors", variables=FAULTS))["posteriors"][FAULTS[0]][
            "true"
        ] == approx(p, rel=5e-6)
        (best,) = (await call("most_probable", variables=FAULTS))["worlds"]
        assert best["states"] == {name: str(name == FAULTS[0]).lower() for name in FAULTS}
        why = await call("explain", question="StarterBroken", steps=True)
        assert why["influences"][-1] == {
            "evidence": "not Starts",
            "is_fact": True,
            "without": approx(p),
            "change": 0,
        }
        assert (await call("prove", claim="P(Cranks) = 0"))["status"] == "proved"

        repair = """
            include "car.kb"
            decide Repair in {starter, tow}
            U(Repair = starter, not StarterBroken) = -200
            U(Repair = tow) = -80
        """
        await call("define", text=repair, keep_facts=True)
        options = (await call("decide"))["options"]["Repair"]
        assert options == {"starter": approx(-200 * (1 - p)), "tow": approx(-80)}
        worth = await call("what_to_observe", variables=["Squealed", "JumpStartCranks"])
        assert next(iter(worth["value_of_information"])) == "JumpStartCranks"
        await call("tell", fact="JumpStartCranks")
        assert (await call("decide"))["best"] == {"Repair": "tow"}

    async def make_bad_calls(call):
        before = await call.facts()
        for tool, arguments, advice in [
            ("ask", {"question": "Stats"}, "did you mean Starts"),
            ("ask", {"question": "Starts | Cranks"}, "Starts given Cranks"),
            ("ask", {"question": "Starts", "evidence": "Cranks"}, "it takes question, given"),
            ("ask", {}, "question"),
            ("tell", {"fact": "Sound = bang"}, "turns, labours"),
            ("tell", {"fact": "Squealed", "likelihood": 0.8}, "list"),
            ("tell", {"fact": "Squealed", "probability": 80}, "from 0 to 1"),
            ("retract", {"fact": 9}, '0: "not Starts"'),
            ("retract", {"fact": True}, "not true"),
            ("retract", {"fact": False}, "not false"),
            ("tell", {"fact": "Squealed", "probability": True}, "give a number"),
            ("tell", {"fact": "Squealed", "likelihood": [True, False]}, "give a number"),
            ("most_probable", {"k": True}, "give a number"),
            ("load", {"model": "../outside.kb"}, "only files inside"),
            ("define", {"text": "P(A) = 2"}, "line 1"),
            ("query", {}, "the tools are load, define"),
        ]:
            assert advice in await call.error(tool, **arguments)
        assert await call.facts() == before

    async def session():
        async with serving(tmp_path, "--root", "car") as call:
            tools = (await call.client.list_tools()).tools
            assert len(tools) == 19 and all(tool.description for tool in tools)
            sent = [x.model_dump(mode="json", by_alias=True, exclude_none=True) for x in tools]
            assert len(json.dumps(sent)) / 4 < 3500  # tokens
            changing = {tool.name for tool in tools if not tool.annotations.read_only_hint}
            believing = {"remember", "forget", "tell", "retract"}
            assert changing == {"load", "define", "edit", "undo", "save", *believing}
            await diagnose(call)
            await make_bad_calls(call)

    asyncio.run(session())


def kill(folder):
    os.kill(int((folder / "pid").read_text()), getattr(signal, "SIGKILL", signal.SIGTERM))


def test_an_incident_is_modelled_in_steps_and_survives_a_mistake_and_a_kill(tmp_path):
    async def build(call):
        await call("define", text="# An incident\nP(DbDown) = 0.1\nP(Deploy) = 0.2")
        await call("edit", text="P(Errors) = noisy_or(DbDown: 0.9, Deploy: 0.5, true: 0.01)")
        family = "P(Slow[i]) = noisy_or(DbDown: i/40, true: 0.05) for i in 1..30"
        added = await call("edit", text=family)
        assert (added["variable_count"], added["added"][-1]) == (33, "… and 22 more")
        assert (await call("edit", text="P(DbDown) = 0.02"))["changed"] == ["DbDown"]
        cut = await call("edit", text="P(Errors) = noisy_or(DbDown: 0.9, true: 0.01)")
        assert cut["arcs_removed"] == ["Deploy -> Errors"]
        await call("tell", fact="Errors", likelihood=None)
        assert next(iter((await call("what_to_observe", about="DbDown"))["bits"])) == "Slow[30]"
        top = await call("posteriors", variables=["Slow[*]"], k=2)
        assert list(top["posteriors"]) == ["Slow[30]", "Slow[29]"]
        source = (await call("describe", source=True))["source"]
        assert source.startswith("# An incident") and family in source
        return source

    async def session():
        async with serving(tmp_path, "--state", "memory.kb") as call:
            source = await build(call)
            await call("load", model="burglary")
            kill(tmp_path)
            with pytest.raises(MCPError):
                await call("describe")
        async with serving(tmp_path, "--state", "memory.kb") as call:
            assert (await call("describe"))["variable_count"] == 5
            assert (await call("undo"))["undone"] == "load"
            assert (await call("describe", source=True))["source"] == source
            down = 0.02 * (1 - 0.1 * 0.99)
            assert (await call("ask", question="DbDown"))["value"] == approx(down / (down + 0.0098))
            await call("save", file="incident.kb")
        assert (tmp_path / "incident.kb").read_text() == source

    asyncio.run(session())


def test_parallel_calls_a_kill_and_a_restart(tmp_path):
    arguments = "police", "--state", "memory.kb"
    acknowledged = {}

    async def tell(call, i):
        reply = await call("tell", fact="Burglary", likelihood=[i + 1, i])
        acknowledged[reply["position"]] = reply["fact"]

    async def ask(call):
        question = "P(Burglary) + P(not Burglary)"  # 1 only if both terms see the same facts
        assert (await call("ask", question=question, exact=True))["value"] == "1"

    async def tell_until_killed(call, i):
        with suppress(MCPError):
            await tell(call, i)
            if len(acknowledged) == 12:
                kill(tmp_path)

    async def session():
        async with serving(tmp_path, *arguments) as call:
            await asyncio.gather(*(c for i in range(1, 11) for c in (tell(call, i), ask(call))))
            assert await call.facts() == [acknowledged[i] for i in range(10)]
            second = await asyncio.to_thread(
                subprocess.run,
                [sys.executable, "-m", "probkb", "mcp", *arguments],
                cwd=tmp_path,
                input="",
                capture_output=True,
                text=True,
            )
            assert (second.returncode, second.stdout) == (2, "")
            assert "another probkb is using" in second.stderr
            await asyncio.gather(*(tell_until_killed(call, i) for i in range(11, 21)))
            with pytest.raises(MCPError):
                await call("describe")

        async with serving(tmp_path, *arguments, mode="legacy") as call:
            assert "resumed" in call.client.instructions
            facts = await call.facts()
            assert len(acknowledged) >= 12
            assert {i: facts[i] for i in acknowledged} == acknowledged
            assert (await call("decide"))["best"] == {"Action": "call"}

    asyncio.run(session())


@pytest.mark.parametrize("state", [None, "memory.kb"])
def test_a_cancelled_tell_is_not_applied(tmp_path, monkeypatch, state):
    started, cancelled, change = threading.Event(), threading.Event(), summaries.change

    def slow_change(*arguments):
        started.set()
        cancelled.wait(60)
        return change(*arguments)

    monkeypatch.setattr(summaries, "change", slow_change)

    async def session(tools):
        async with Client(Server(tools), mode="legacy") as client:
            call = Caller(client)
            first = asyncio.create_task(call("tell", fact="Alarm", likelihood=[4, 1]))
            await asyncio.to_thread(started.wait, 60)
            first.cancel()
            await asyncio.wait([first])
            await call.facts()  # by its reply, the server has heard of the cancelling
            cancelled.set()
            await call("tell", fact="Alarm", likelihood=[4, 1])
            assert await call.facts() == ["Alarm likelihood 4 : 1"]

    with Tools("burglary", state=state, root=tmp_path) as tools:
        asyncio.run(session(tools))
    assert state is None or len(probkb.load(tmp_path / state).facts) == 1


@pytest.mark.parametrize("blank", [None, "", []])
def test_a_blank_optional_argument_is_not_given(blank):
    needed = {
        "ask": {"question": "Burglary"},
        "explain": {"question": "Burglary"},
        "diagnose": {"sentence": "Alarm"},
        "prove": {"claim": "P(Alarm) < 1"},
        "tell": {"fact": "JohnCalls"},
        "load": {"model": "police"},
        "most_probable": {"variables": ["Burglary"]},
    }
    plain, tools = Tools("police"), Tools("police")

    async def session():
        async with Client(Server(Tools("police"))) as client:
            for tool in (await client.list_tools()).tools:
                assert tool.annotations.read_only_hint or tool.annotations.destructive_hint
                if set(tool.input_schema.get("required", ())) <= set(needed.get(tool.name, ())):
                    if tool.name in ("edit", "undo", "forget"):
                        continue
                    own = needed.get(tool.name, {})
                    padded = dict.fromkeys(tool.input_schema["properties"], blank) | own
                    expected = getattr(plain, tool.name)(**own)
                    assert getattr(tools, tool.name)(**padded) == expected
                    assert await Caller(client)(tool.name, **padded) == expected

    asyncio.run(session())


def test_a_cancelled_call_stops_working_and_lets_the_next_change_in(monkeypatch):
    started, outcomes = threading.Event(), []

    def endless(*_):
        started.set()
        try:
            while True:
                probkb.loads("P(A[i]) = 0.5 for i in 1..20").P("any(A[*])")
        except BaseException as error:
            outcomes.append(type(error))
            raise

    monkeypatch.setattr(summaries, "change", endless)

    async def session():
        async with Client(Server(Tools("burglary", seconds=20)), mode="legacy") as client:
            call = Caller(client)
            first = asyncio.create_task(call("tell", fact="Alarm"))
            await asyncio.to_thread(started.wait, 60)
            first.cancel()
            await asyncio.wait([first])
            await call("edit", text="P(New) = 0.5")

    asyncio.run(session())
    assert outcomes == [asyncio.CancelledError]
