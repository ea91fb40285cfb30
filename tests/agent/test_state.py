"""The state file and its history lose nothing, whatever else happens to the folder."""

import shutil

import pytest

import probkb
from probkb import ProbKBError
from probkb.agent import Tools

OWN = "# Mine\nP(A) = 0.123\n"
MAIN = 'include "part.kb"\nP(B) = 0.5\n'


@pytest.fixture
def start(tmp_path):
    return lambda model=None: Tools(model, state="state.kb", root=tmp_path)


def texts(folder):
    return [path.read_text() for path in folder.rglob("*.kb")]


def test_an_include_stays_and_its_new_numbers_count(tmp_path, start):
    (part := tmp_path / "part.kb").write_text("P(A) = 0.1\n")
    (state := tmp_path / "state.kb").write_text(MAIN)
    with start() as tools:
        tools.tell("B")
        part.write_text("P(A) = 0.25\n")
        assert tools.ask("A")["value"] == 0.25
        tools.edit("P(C) = 0.5")
        tools.tell("C")
        part.write_text("P(A) = 0.125\n")
        tools.undo()
        assert tools.ask("A")["value"] == 0.125
    with start() as tools:
        tools.undo(), tools.undo()
        assert tools.ask("A")["value"] == 0.125
    assert state.read_text() == MAIN


@pytest.mark.parametrize("first", ["load", "define", "edit"])
def test_the_users_own_model_is_never_pushed_out(tmp_path, start, first):
    (tmp_path / "state.kb").write_text(OWN)
    with start() as tools:
        getattr(tools, first)("burglary" if first == "load" else "P(A) = 0.5")
        for i in range(25):
            tools.edit(f"P(New) = 1/{i + 1}")
    assert OWN in texts(tmp_path) and len(texts(tmp_path)) == 22


def test_starting_without_the_state_erases_no_history(tmp_path, start):
    (state := tmp_path / "state.kb").write_text(OWN)
    with start() as tools:
        tools.load("burglary")
    state.rename(away := tmp_path / "away")
    start("police").close()
    away.rename(state)
    with start() as tools:
        assert tools.undo()["undone"] == "load" and state.read_text() == OWN
        tools.load("burglary")
    state.unlink()
    with start() as tools:
        tools.define("P(Z) = 0.5")
    with start() as tools, pytest.raises(ProbKBError, match="nothing to undo"):
        tools.undo()
    assert OWN in texts(tmp_path)


def test_a_question_sees_an_edit_by_hand(tmp_path, start):
    (state := tmp_path / "state.kb").write_text(OWN)
    with start() as tools:
        state.write_text("P(A) = 0.5")
        assert tools.ask("A")["value"] == 0.5
        state.write_text("P(A) = 2")
        with pytest.raises(ProbKBError, match="line 1"):
            tools.ask("A")


@pytest.mark.parametrize("text", [OWN + "P(B) = 0.5\n", MAIN])
def test_undo_after_a_kill_between_the_history_and_the_state(tmp_path, start, text):
    (tmp_path / "part.kb").write_text(OWN)
    (state := tmp_path / "state.kb").write_text(text)
    with start() as tools:
        tools.tell("A")
        shutil.copy(state, tmp_path / "before")
        tools.tell("B")
    shutil.copy(tmp_path / "before", state)
    with start() as tools:
        assert tools.undo()["fact_count"] == 0 and state.read_text() == text


def test_a_reply_says_what_saving_did_to_an_expect_line(tmp_path, start):
    (tmp_path / "state.kb").write_text(OWN + "tell A  # seen\nexpect P(A) = 1\n")
    with start() as tools:
        assert "is now expect P(A given A) = 1" in tools.retract("A")["notes"][-1]
        assert "notes" not in tools.edit("P(B) = 0.5")
    assert "# seen" in probkb.load(tmp_path / "state.kb").source()


def test_undo_never_writes_a_state_that_an_included_file_no_longer_fits(tmp_path, start):
    (part := tmp_path / "part.kb").write_text("P(A) = 0.1\nP(C) = 0.1\n")
    (state := tmp_path / "state.kb").write_text(MAIN)
    with start() as tools:
        tools.tell("C"), tools.retract("C")
        part.write_text("P(A) = 0.1\n")
        with pytest.raises(ProbKBError, match="no variable C"):
            tools.undo()
    assert state.read_text() == MAIN
