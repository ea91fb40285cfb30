"""The served page loses nothing: with two tabs, slow questions, and a file that others change."""

import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

import probkb
from probkb.cli.run import Run
from probkb.engine import Limits, listener
from probkb.model.budget import heed
from probkb.web.session import Session
from tests.page.browser import button, click, expect, facts, reads
from tests.random_models import chain
from tests.support import ROOT
from tests.web.serving import RAIN, enter, request, settled, shows, status

pytest.importorskip("pygraphviz", reason="no draw extra")
pytest.importorskip("uvicorn", reason="no web extra")


def cut_off(tab):
    """Keep a tab from hearing of changes, as if they had come in the last moment."""

    def answer(route):
        route.fulfill(json={}) if '"look"' in route.request.post_data else route.continue_()

    tab.route("**/act?*", answer)


def slowed(monkeypatch, method):
    """Make a method wait until the test lets it `go`, listening for Stop as the engine does."""
    events = SimpleNamespace(go=threading.Event(), ended=threading.Event())
    quick = getattr(probkb.KnowledgeBase, method)

    def slow(*args, **options):
        try:
            while not events.go.wait(0.01):
                heed()
            return quick(*args, **options)
        finally:
            events.ended.set()

    monkeypatch.setattr(probkb.KnowledgeBase, method, slow)
    return events


def test_two_tabs_stay_in_step(tab, other_tab, serve, lawn):
    tab.goto(address := serve(lawn))
    other_tab.goto(address)
    reads(other_tab, "Rain = true", "20%")
    enter(tab, "P(Rain) = 0.5", "Edit model")
    reads(other_tab, "Rain = true", "50%")
    shows(other_tab, "said", "In another tab: Changed: Rain")
    click(tab, "Save")
    shows(other_tab, "said", "In another tab: Saved")
    click(other_tab, "Undo")
    reads(tab, "Rain = true", "20%")
    shows(tab, "said", "In another tab: Undone: Changed: Rain")
    shows(tab, "status", "Unsaved edits")
    assert probkb.load(lawn).P("Rain") == 0.5


@pytest.mark.parametrize("stale", ["Undo", "Save", "Reset", "Wet = true"])
def test_a_tab_that_is_out_of_date_changes_nothing(tab, other_tab, serve, lawn, stale):
    other_tab.goto(address := serve(lawn))
    click(other_tab, "Wet = true")
    reads(other_tab, "Rain = true", "100%")
    cut_off(other_tab)
    tab.goto(address)
    enter(tab, "P(Wet | not Rain) = 0.225", "Edit model")
    reads(tab, "Rain = true", "50%")
    button(other_tab, stale).evaluate("(button) => { button.click(); button.click(); }")
    shows(other_tab, "refusal", "out of date")
    settled(other_tab)
    reads(other_tab, "Rain = true", "50%")
    assert lawn.read_text() == RAIN


def test_a_table_that_another_tab_has_overtaken_is_not_applied(tab, other_tab, serve, lawn):
    lawn.write_text(RAIN + "P(Mud) = noisy_or(Rain: 0.5, Wet: 0.5)")
    tab.goto(address := serve(lawn))
    click(tab, "Table of Mud")
    tab.get_by_role("textbox", name="Rain, P(true)").fill("0.6")
    other_tab.goto(address)
    enter(other_tab, "P(Mud) = noisy_or(Rain: 0.5, Wet: 1)", "Edit model")
    shows(tab, "said", "In another tab")
    click(tab, "Apply")
    shows(tab, "dialog", "Open this table again")


def test_a_click_on_a_memory_is_no_edit(lawn):
    lawn.write_text('remember Rain at "2027-01-03T14:30Z"\n')
    assert Session(str(lawn), Limits()).act("press", "Rain", 0)["file"]["unsaved"] == "facts"


def test_a_slow_question_leaves_the_page_working(tab, serve, monkeypatch):
    slow = slowed(monkeypatch, "answer")
    tab.goto(serve("burglary"))
    click(tab, "JohnCalls = true")
    enter(tab, "Burglary", "Ask")
    expect(tab.locator("#working")).to_be_visible()
    click(tab, "MaryCalls = true")
    reads(tab, "Burglary = true", "28.4%")
    shows(tab, "waited", "1 s")
    slow.go.set()
    shows(tab, "earlier", re.compile(r"Earlier, given JohnCalls:.*0\.0162837"))
    expect(tab.locator("#working")).to_be_hidden()
    expect(tab.locator("#reply")).to_be_empty()


@pytest.mark.parametrize(
    ("method", "text", "verb"), [("answer", "Rain", "Ask"), ("edit", "P(Rain) = 1", "Edit model")]
)
def test_stop_ends_the_work_and_changes_nothing(tab, serve, lawn, monkeypatch, method, text, verb):
    slow = slowed(monkeypatch, method)
    tab.goto(serve(lawn))
    enter(tab, text, verb)
    click(tab, "Stop")
    shows(tab, "error", "Stopped")
    assert slow.ended.wait(30)
    click(tab, "Wet = false")
    reads(tab, "Rain = true", "2.4%")
    expect(tab.locator("#line")).to_have_value(text)


def test_the_arithmetic_of_a_large_entropy_can_be_stopped():
    calls = []
    token = listener.set(lambda *amounts: calls.append(amounts))
    try:
        chain(8).ask("2 * I(X0, X1, X2, X3; X4, X5, X6, X7)")
    finally:
        listener.reset(token)
    assert len(calls) >= 2**8


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_ctrl_c_ends_a_busy_server_and_keeps_the_edits(lawn, ending):
    script = (
        "import probkb, signal, tempfile, time; from probkb.cli.app import run\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        f"tempfile.tempdir = {str(lawn.parent)!r}\n"
        "probkb.KnowledgeBase.answer = lambda *_, **__: print(flush=True) or time.sleep(600)\n"
        "run()"
    )
    command = [sys.executable, "-c", script, "explore", str(lawn), "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        try:
            address, query = re.search(r"(http\S+)/(\?\S+)", process.stdout.readline()).groups()
            assert status(address, f"/act{query}", request("edit", "P(Rain) = 0.7", 1)) == 200

            def ask():
                with suppress(OSError):
                    status(address, f"/act{query}", request("ask", "Rain", 2))

            threading.Thread(target=ask).start()
            while process.stdout.readline().strip():
                pass
            process.send_signal(signal.Signals[ending])
            printed, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    wanted = (130, "Stopped.") if ending == "SIGINT" else (0, "")
    assert (process.returncode, errors.strip()) == wanted
    assert probkb.load(printed.split(" are in ")[1].strip()).P("Rain") == 0.7
    assert lawn.read_text() == RAIN


def test_what_is_unsaved_is_marked(tab, serve, lawn):
    tab.goto(serve(lawn))
    mark = tab.locator("#status")
    click(tab, "Wet = true")
    expect(mark).to_have_text("Unsaved facts")
    enter(tab, "P(Rain) = 0.5", "Edit model")
    expect(mark).to_have_text("Unsaved edits")
    assert tab.title() == "• lawn"
    click(tab, "Undo", "Undo")
    expect(mark).to_be_empty()
    expect(button(tab, "Undo")).to_be_disabled()
    click(tab, "Wet = true", "Save")
    shows(tab, "said", "Saved")
    expect(mark).to_be_empty()


def downloaded(tab):
    with tab.expect_download() as download:
        click(tab, "Download")
    return download.value.suggested_filename, Path(download.value.path()).read_text("utf-8")


def test_a_file_that_has_changed_offers_a_download_and_a_reload(tab, serve, lawn):
    tab.goto(serve(lawn))
    enter(tab, "P(Rain) = 0.5", "Edit model")
    reads(tab, "Rain = true", "50%")
    lawn.write_text(theirs := RAIN.replace("0.2", "0.7"))
    expect(tab.locator("#changed")).to_be_visible()
    click(tab, "Save")
    shows(tab, "refusal", "has changed on disk")
    assert downloaded(tab) == ("lawn.kb", RAIN.replace("0.2", "0.5"))
    lawn.write_text("P(Rain) = 7")
    click(tab, "Reload")
    shows(tab, "refusal", "lawn.kb, line 1")
    lawn.write_text(theirs)
    click(tab, "Reload")
    reads(tab, "Rain = true", "70%")
    expect(tab.locator("#changed")).to_be_hidden()
    expect(tab.locator("#status")).to_be_empty()
    click(tab, "Undo")
    reads(tab, "Rain = true", "50%")
    shows(tab, "status", "Unsaved edits")
    click(tab, "Save")
    shows(tab, "dialog", "− P(Rain) = 0.7")
    assert lawn.read_text() == theirs


def test_a_changed_include_and_a_deleted_file_are_noticed(lawn):
    (top := lawn.with_name("top.kb")).write_text('include "lawn.kb"\n')
    session = Session(str(top), Limits())
    assert session.act("look", "", 0)["file"]["changed"] == ""
    lawn.write_text(RAIN + "P(Sun) = 0.5\n")
    assert session.act("look", "", 0)["file"]["changed"] == "lawn.kb"
    assert session.act("reload", "", 0)["file"]["changed"] == ""
    top.unlink()
    assert session.act("look", "", 0)["file"]["unsaved"] == "edits"
    assert session.act("save", "", 0)["file"]["unsaved"] == ""


def test_edits_to_another_format_are_downloaded(tab, serve, lawn):
    probkb.load(lawn).save(path := lawn.with_suffix(".bif"))
    tab.goto(serve(path))
    enter(tab, "P(Rain) = 0.5", "Edit model")
    shows(tab, "status", "Unsaved edits")
    expect(button(tab, "Save")).to_be_hidden()
    name, text = downloaded(tab)
    assert name == "lawn.kb" and probkb.loads(text).P("Wet") == pytest.approx(0.45)


def test_saving_asks_before_it_keeps_what_the_command_gave(tab, serve, lawn):
    run = Run("explore", edit=["P(Rain) = 0.5"])
    tab.goto(serve(lawn, prepare=lambda kb: run.changed(kb, ["Wet"])))
    click(tab, "Save")
    shows(tab, "dialog", "− P(Rain) = 0.2\n+ P(Rain) = 0.5\n+ tell Wet")
    click(tab, "Close")
    assert lawn.read_text() == RAIN
    click(tab, "Save", "Save these changes")
    shows(tab, "said", "Saved")
    assert lawn.read_text() == RAIN.replace("0.2", "0.5") + "tell Wet\n"


def test_a_second_click_on_tell_does_not_count(tab, serve, lawn, monkeypatch):
    slow = slowed(monkeypatch, "tell")
    tab.goto(serve(lawn))
    tab.fill("#line", "Rain likelihood 4 : 1")
    button(tab, "Tell").dblclick()
    click(tab, "Tell")
    slow.go.set()
    settled(tab)
    expect(facts(tab)).to_have_count(1)
    reads(tab, "Rain = true", "50%")


def test_an_edit_says_what_it_did_and_what_it_broke(tab, serve, lawn):
    lawn.write_text(RAIN + "expect P(Wet) = 0.18\n")
    tab.goto(serve(lawn))
    enter(tab, "P(Rian) = 0.5", "Edit model")
    expect(tab.locator("#said div div")).to_have_text(["Added: Rian"])
    enter(tab, "P(Rain) = 0.5", "Edit model")
    shows(tab, "said", '"expect P(Wet) = 0.18" fails: found 0.45')


def test_a_change_that_is_stopped_at_the_last_moment_is_not_made(lawn):
    session = Session(str(lawn), Limits())
    session.act("tell", "Wet", 0)

    def stop(done, whole):
        if not whole:
            raise KeyboardInterrupt

    token = listener.set(stop)
    try:
        for action, text in [("edit", "P(Rain) = 0.5"), ("undo", ""), ("reset", "")]:
            with pytest.raises(KeyboardInterrupt):
                session.act(action, text, 0)
    finally:
        listener.reset(token)
    assert session.state()["version"] == 2
    assert session.workspace.kb.source() == RAIN + "tell Wet\n"
