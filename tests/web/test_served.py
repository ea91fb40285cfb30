"""The served page: its guards, and a browser driving it."""

import re
import subprocess
import sys
from socket import create_server

import pytest

import probkb
from probkb.cli.app import invoke
from probkb.engine import Limits
from probkb.errors import ModelError
from probkb.web.session import Session
from tests.page.browser import button, click, expect, facts, reads
from tests.support import ROOT
from tests.web.serving import RAIN, enter, request, status

pytest.importorskip("pygraphviz", reason="no draw extra")
pytest.importorskip("uvicorn", reason="no web extra")
LOOK = request("look")


def test_only_the_token_under_the_right_host_gets_in(serve, lawn):
    address = serve(lawn)
    assert status(address, "/?token=secret") == status(address, "/act?token=secret", LOOK) == 200
    for query in ("", "?token=", "?token=secreT", "?token=%C3%A9", "?ticket=secret"):
        assert status(address, f"/{query}") == status(address, f"/act{query}", LOOK) == 403
    assert status(address, "/?token=secret", Host="other.invalid") == 400
    assert status(address, "/act?token=secret", LOOK, Host="other.invalid") == 400
    assert status(address, "/lawn.kb?token=secret") == 404
    assert [status(address, "/?ticket=once") for _ in range(2)] == [307, 403]
    for body in ("{", "[]", LOOK.replace("look", "state")):
        assert status(address, "/act?token=secret", body) == 400


def test_the_command_serves_on_the_loopback_address():
    command = [sys.executable, "-m", "probkb", "explore", "burglary", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            line = process.stdout.readline()
            address, token = re.search(
                r"(http://127\.0\.0\.1:\d+)/\?token=(\S{40,})", line
            ).groups()
            assert status(address, f"/act?token={token}", LOOK) == 200
        finally:
            process.terminate()


def test_a_port_in_use_is_an_error(capsys):
    with create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert invoke(["explore", "burglary", "--no-browser", "--port", port]) == 2
    assert "leave out --port" in capsys.readouterr().err


def test_clicks_undo_and_reset(tab, serve):
    tab.goto(serve("burglary", ask=["Burglary or Earthquake"]))
    click(tab, "JohnCalls = true", "MaryCalls = true")
    reads(tab, "Burglary = true", "28.4%")
    expect(tab.locator("#asked b")).to_have_text("46%")
    click(tab, "MaryCalls = false")
    expect(facts(tab)).to_have_text(["JohnCalls", "not MaryCalls"])
    click(tab, "Reset")
    reads(tab, "Burglary = true", "0.1%")
    click(tab, "Undo", "Undo")
    reads(tab, "Burglary = true", "28.4%")
    click(tab, "Take back JohnCalls")
    expect(facts(tab)).to_have_text(["MaryCalls"])
    expect(button(tab, "Save")).to_be_hidden()


def test_the_box_asks_explains_proves_and_tells(tab, serve):
    tab.goto(serve("burglary"))
    reply = tab.locator("#reply")
    enter(tab, "JohnCalls and MaryCalls", "Tell")
    reads(tab, "Burglary = true", "28.4%")
    enter(tab, "Burglary", "Ask")
    expect(reply).to_contain_text("0.284172")
    click(tab, "Explain")
    expect(tab.get_by_role("dialog")).to_contain_text("conditional probability")
    click(tab, "Close")
    enter(tab, "P(Burglary) < 0.3", "Prove")
    expect(reply).to_contain_text(re.compile(r"\bproved", re.IGNORECASE))
    enter(tab, "Burglary", "What to observe")
    expect(reply.locator("td").first).to_have_text("Alarm")
    enter(tab, "Burglry", "Ask")
    expect(tab.locator("#error")).to_contain_text("did you mean Burglary")
    expect(tab.locator("#line")).to_have_value("Burglry")
    click(tab, "JohnCalls = true")
    expect(facts(tab)).to_have_text(["MaryCalls"])


def test_completion_and_decisions(tab, serve):
    tab.goto(serve("oil"))
    reads(tab, "Test = yes", "22.5")
    click(tab, "What to observe")
    expect(tab.locator("#reply")).to_contain_text("Oil")
    tab.locator("#line").press_sequentially("oi")
    tab.keyboard.press("Tab")
    tab.keyboard.type(" = so")
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    expect(tab.locator("#reply")).to_contain_text("P(Oil = soaking) = 0.2")
    click(tab, "Result = closed")
    expect(tab.locator("#refusal")).to_contain_text("open decision Test")
    click(tab, "Test = yes", "Result = closed")
    reads(tab, "Drill = yes", "77.5")


def test_a_fact_about_a_later_step_grows_the_network(tab, serve):
    tab.goto(serve("umbrella"))
    enter(tab, "Umbrella[1], Umbrella[2]", "Tell")
    reads(tab, "Rain[2] = true", "88.3%")


def test_an_edit_shows_and_the_file_changes_only_on_saving(tab, serve, lawn):
    tab.goto(serve(lawn))
    click(tab, "Wet = true", "Rain = false")
    expect(tab.locator("#refusal")).to_contain_text("impossible")
    enter(tab, 'P("<b>Slip" | Wet) = 0.3\nP("<b>Slip" | not Wet) = 0', "Edit model")
    reads(tab, "<b>Slip = true", "30%")
    enter(tab, 'P("<b>Slip" | Wet) = 0.4', "Edit model")
    expect(tab.locator("#moved")).to_contain_text("30% → 40%")
    click(tab, "Undo")
    reads(tab, "<b>Slip = true", "30%")
    assert lawn.read_text() == RAIN
    click(tab, "Save")
    expect(tab.locator("#said")).to_contain_text("Saved to lawn.kb, with the facts Wet")
    assert probkb.load(lawn).P('"<b>Slip"') == pytest.approx(0.3)
    assert lawn.read_text().startswith(RAIN) and [*lawn.parent.iterdir()] == [lawn]


def test_saving_keeps_another_programs_changes(lawn):
    session = Session(str(lawn), Limits())
    lawn.write_text(changed := RAIN + "P(Sun) = 0.5\n")
    with pytest.raises(ModelError, match="has changed"):
        session.act("save", "", 0)
    assert lawn.read_text() == changed


def test_a_range_is_pressed_and_released():
    session = Session("fever", Limits())
    board = session.state()["board"]
    state = session.act("press", fact := board["variables"][1]["facts"][3], 1)["state"]
    assert state["facts"][0]["buttons"] == [(1, 3)] and "board" not in state
    wanted = probkb.load("fever").P("Flu", "38 < Temp <= 39")
    assert state["beliefs"][0]["p"][0] == pytest.approx(wanted)
    assert session.act("press", fact, 1)["state"]["facts"] == []


def test_a_param_without_a_value_gives_expressions(tmp_path):
    (path := tmp_path / "q.kb").write_text("param q\nP(A) = q")
    session = Session(str(path), Limits())
    assert session.state()["beliefs"] == [{"texts": ["q", "1 - q"]}]
    assert session.act("ask", "A", 1)["reports"][0]["title"] == "P(A) = q"


def test_an_edit_outside_time_reaches_the_board():
    session = Session("umbrella", Limits())
    session.state()
    state = session.act("edit", "P(Rain[0]) = 0.25", 1)["state"]
    assert state["board"]["variables"][0]["prior"] == [0.25, 0.75]


def test_saving_leaves_an_included_file_alone(lawn):
    (top := lawn.with_name("top.kb")).write_text('include "lawn.kb"\nDry := not Wet\n')
    session = Session(str(top), Limits())
    session.act("edit", "P(Rain) = 0.5", 0)
    session.act("save", "", 0)
    assert lawn.read_text() == RAIN
    assert probkb.load(top).P("Dry") == pytest.approx(0.55)
