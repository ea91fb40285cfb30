"""The layer that the shell and the agent tools share."""

import pytest

import probkb
from probkb.errors import ModelError
from probkb.workspace.workspace import Workspace


@pytest.fixture
def workspace():
    workspace = Workspace()
    workspace.commit(workspace.load("burglary"))
    return workspace


def facts(workspace):
    return list(map(str, workspace.kb.facts))


def test_a_change_takes_effect_only_when_committed(workspace):
    before, change = workspace.kb, workspace.tell("Alarm")
    assert facts(workspace) == []
    workspace.commit(change)
    assert (facts(workspace), before.facts) == (["Alarm"], [])


@pytest.mark.parametrize("do", [None, probkb.parse("Earthquake")])
def test_moves_agree_with_the_sum_over_worlds(workspace, do):
    kb, moves = workspace.kb, workspace.tell("JohnCalls").moves(do)
    assert {"Alarm", "Burglary", "MaryCalls"} <= {move.variable.name for move in moves}
    for variable, _, before, after in moves:
        for p, given in ((before, None), (after, "JohnCalls")):
            assert p == pytest.approx(kb.P(variable.name, given, do=do, engine="worlds"))


def test_a_new_model_keeps_the_facts_or_names_them(workspace):
    workspace.commit(workspace.tell("Alarm"))
    assert workspace.define("P(Alarm) = 0.5").dropped == ["Alarm"]
    workspace.commit(workspace.define("P(Alarm) = 0.5", keep_facts=True))
    assert (list(workspace.kb.variables), facts(workspace)) == (["Alarm"], ["Alarm"])


def test_undo_goes_back_through_every_kind_of_change(workspace):
    workspace.commit(workspace.tell("Alarm"))
    workspace.commit(workspace.retract("0"))
    workspace.commit(workspace.define("P(A) = 0.5"))
    for expected in ([], ["Alarm"], []):
        workspace.undo()
        assert (len(workspace.kb.variables), facts(workspace)) == (5, expected)
    with pytest.raises(ModelError, match="nothing to undo"):
        workspace.undo()


def test_only_a_file_loaded_or_saved_here_is_its_own(workspace, tmp_path):
    path, other = tmp_path / "mine.kb", Workspace()
    workspace.save(path)
    change = other.load(str(path))
    assert (workspace.would_overwrite(path), other.would_overwrite(path)) == (False, True)
    other.commit(change)
    assert not other.would_overwrite(path)


def test_an_edit_and_a_removal_are_one_change(workspace):
    before = workspace.kb.source()
    change = workspace.edit("P(Alarm | Burglary) = 0.9\nP(Alarm | otherwise) = 0", ["Earthquake"])
    assert workspace.kb.source() == before
    workspace.commit(change)
    assert workspace.kb.P("Alarm") == pytest.approx(0.0009)
    workspace.commit(workspace.edit(remove=["JohnCalls"]))
    assert set(workspace.kb.variables) == {"Burglary", "Alarm", "MaryCalls"}
    with pytest.raises(ModelError, match="MaryCalls"):
        workspace.edit("P(Burglary) = 0.5", ["Alarm"])
    workspace.undo()
    workspace.undo()
    assert workspace.kb.source() == before
