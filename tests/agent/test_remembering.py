"""An agent's memory: through the tools, in its state file, and over MCP."""

import asyncio
import json
import random

import pytest
from mcp import MCPError
from pytest import approx

import probkb
from probkb import ProbKBError
from probkb.agent import Tools
from tests.agent.test_server import kill, serving
from tests.memory.test_reports import EXAMPLE, SICK, beliefs


@pytest.fixture
def start(tmp_path):
    return lambda model=None: Tools(model, state="state.kb", root=tmp_path)


def everything(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_over_mcp_with_a_kill(tmp_path):
    async def session():
        async with serving(tmp_path, "--state", "memory.kb") as call:
            assert await call("recall") == {"beliefs": [], "total": 0}
            assert "= acme" in await call.error("remember", sentence="Alice works at Acme")
            assert "0.9" in await call.error("remember", sentence="A", confidence=90)
            for sentence, confidence, source in EXAMPLE:
                reply = await call(
                    "remember", sentence=sentence, confidence=confidence, source=source
                )
                await call("edit", text=f"P(Rain) = {confidence}")
            assert [each["source"] for each in reply["disagree"]] == ["email"]
            await call("undo")
            kill(tmp_path)
            with pytest.raises(MCPError):
                await call("recall")
        async with serving(tmp_path, "--state", "memory.kb") as call:
            lives, _ = (await call("recall", search="alice"))["beliefs"]
            assert lives["contested"] and lives["p"]["berlin"] == approx(9 / 14, rel=1e-5)
            assert [each["source"] for each in lives["reports"]] == ["profile", "email"]
            assert await call("forget", source="email") == {"forgotten": 1, "report_count": 2}
            assert b"email" not in everything(tmp_path)
            assert (await call("ask", question="Lives[alice] = paris"))["value"] == approx(0.8)
            undone = [(await call("undo"))["undone"] for _ in range(4)]
            assert undone == ["remember", "edit", "edit", "remember"]
            assert b"email" not in everything(tmp_path)

    asyncio.run(session())


def test_a_report_is_appended_and_its_history_is_one_line(tmp_path, start):
    (state := tmp_path / "state.kb").write_text(SICK)
    with start() as tools:
        inode = state.stat().st_ino
        for i in range(30):
            tools.remember(f"{'Sick' if i % 10 else 'Tall'}[p{i}]")
        assert state.stat().st_ino == inode and state.read_text().startswith(SICK)
    history = sorted(path.read_text() for path in tmp_path.glob("*.history/*"))
    assert history[-1] == SICK and [len(x.splitlines()) for x in history[:-1]] == [1] * 20


def test_a_line_torn_anywhere_is_set_aside(tmp_path, start):
    with start() as tools:
        tools.remember("Größe[zoë] = groß", 0.8, "a")
        whole = (state := tmp_path / "state.kb").read_bytes()
        tools.remember('Größe[zoë] = "(klein # 1"', 0.75, "secret é")
    last = state.read_bytes().removeprefix(whole)
    for torn in [*(last[:i] for i in range(1, len(last) - 1)), last[:30] + b"\0" * 9, b"\0" * 9]:
        state.write_bytes(whole + torn)
        with pytest.warns(UserWarning, match="cut short"):
            assert probkb.load(state).P("Größe[zoë] = groß") == approx(0.8)
    state.write_bytes(whole + last[:-20])
    with start() as tools:
        assert "cut short" in tools.notice and last[:-20] in everything(
            tmp_path / "state.kb.history"
        )
        assert "cut short" in tools.remember("B")["notes"][0]
        assert [tools.undo()["variable_count"] for _ in range(2)] == [1, 0]
        tools.remember("B"), tools.forget("B")
    assert b"secret" not in everything(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("text", ["# é\r\nP(A) = 0.5", "# é\nP(A) = 0.5\n", "# é\rP(A) = 0.5\r"])
def test_a_state_as_people_save_it(tmp_path, start, encoding, text):
    (tmp_path / "state.kb").write_bytes(text.encode(encoding))
    with start() as tools:
        (
            tools.remember("A", source="zoë"),
            tools.edit("P(B) = 0.5"),
            tools.remember("A", source="李"),
        )
        tools.remember("A", source="bo")
    with start() as tools:
        assert [x["source"] for x in tools.recall()["beliefs"][0]["reports"]] == ["bo", "李", "zoë"]
        tools.forget(source="zoë")
        assert [tools.undo()["undone"] for _ in range(3)] == ["remember", "remember", "edit"]
        assert tools.recall()["total"] == 0


def test_forgetting_reaches_what_was_undone_replaced_or_kept(tmp_path, start):
    with start() as tools:
        tools.remember("Lives[ann] = rome", source="secret")
        tools.edit("Roman := Lives[ann] = rome")
        tools.tell("Roman"), tools.undo()
        assert "remember Lives[ann] = rome" in tools.load("burglary")["notes"][0]
        assert tools.forget(source="secret")["forgotten"] == 0
        with pytest.raises(ProbKBError, match="no report"):
            tools.forget(source="secret")
    assert b"secret" not in everything(tmp_path)
    with start() as tools:
        assert tools.undo()["undone"] == "load" and tools.ask("Roman")["value"] == 0.5


def test_undo_quotes_the_report_that_it_takes_back():
    tools = Tools()
    tools.remember("A", 0.8, "chat"), tools.remember("B", 0.7, "mail")
    assert 'remember B confidence 0.7 source "mail"' in tools.undo()["notes"][0]


@pytest.mark.parametrize("call", ["load", "define"])
def test_a_new_model_can_keep_the_reports(call):
    tools = Tools()
    tools.remember("Burglary", 0.9), tools.remember("Home = x", 0.8), tools.tell("Home != other")
    model = "burglary" if call == "load" else "P(Burglary) = 0.001\nIn := Home = x"
    assert getattr(tools, call)(model, keep_facts=True)["report_count"] == 2
    assert tools.ask("Burglary and Home = x")["value"] == approx(0.009 / 1.008)


def test_replies_stay_small_and_pages_cover_everything():
    tools = Tools()
    for i in range(1200):
        reply = tools.remember(f"Home[p{i % 40 * (i % 2)}] = c{i % 50}", 0.6, f"{i % 300} " * 50)
    replies, seen = [reply, tools.describe(), tools.explain("Home[p0] = c2", steps=True)], []
    while len(seen) < 21:
        replies.append(page := tools.recall(start=len(seen)))
        seen += [belief["variable"] for belief in page["beliefs"]]
    assert len(set(seen)) == page["total"] == replies[1]["variable_count"] == 21
    assert max(len(json.dumps(each)) for each in [*replies, tools.recall("p0")]) < 9000


STEPS = [
    *(
        ("remember", x)
        for x in ["Sick[bo]", "not Cough[cy]", "Rain", "Likes[bo, tea]", "Likes[cy, tea]"]
    ),
    *(("remember", x) for x in ["Home = x", "Home = y", "Home != z", "Rain or Likes[bo, tea]"]),
    *(("edit", x) for x in [SICK, "P(Rain) = 0.2", "In := Home = x", "P(Likes[bo, tea]) = 0.3"]),
    *(("edit", x) for x in ["Any := any(Likes[*, tea])", "P(Sick[bo]) = 0.4", "In := Cough[cy]"]),
    *(("tell", x) for x in ["Home != y", "Rain probability 0.6", "Cough[bo]", "Likes[cy, tea]"]),
    *(("forget", x) for x in ["bo", "cy", "Home", None]),
    *[("retract", 0), ("undo", None), ("restart", None)] * 2,
]


@pytest.mark.parametrize("seed", range(25))
def test_the_file_always_says_what_the_tools_believe(tmp_path, start, seed):
    chance, tools, state = random.Random(seed), start(), tmp_path / "state.kb"
    tools.remember("Rain")
    for call, argument in chance.choices(STEPS, k=40):
        before, source = state.read_text(), chance.choice(["src1", "src2"])
        try:
            if call == "restart":
                tools.close()
                tools = start()
            elif call == "remember":
                tools.remember(argument, chance.choice([0.3, 0.8, 1]), source)
            elif call == "forget":
                tools.forget(argument, None if argument else source)
                assert argument or source.encode() not in everything(tmp_path)
            else:
                getattr(tools, call)(*[argument] * (argument is not None))
        except ProbKBError as error:
            assert state.read_text() == before
            assert call != "restart" and (call != "undo" or "nothing to undo" in str(error))
        if state.read_text():
            saved = beliefs(probkb.load(state))
            found = tools.posteriors(exact=True)["posteriors"]
            assert found == {x: {s: str(p) for s, p in row.items()} for x, row in saved.items()}
    tools.close()
