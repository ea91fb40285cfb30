"""Files that each release wrote or read, with the answers that it gave. Never edit them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import probkb
from probkb.agent import Tools

FOLDER = Path(__file__).parent / "released"
EXPECTED = {
    release + name: answers
    for release in ("", "0.2.0/", "0.3.0/")
    for name, answers in json.loads((FOLDER / release / "expected.json").read_text("utf-8")).items()
}
each_file = pytest.mark.parametrize("name", sorted(x for x in EXPECTED if x.endswith(".kb")))


def six_digits(p):
    return float(f"{p:.6g}")


def assert_answers(name, facts, posteriors, shown=float):
    assert facts == EXPECTED[name]["facts"]
    assert list(posteriors) == list(EXPECTED[name]["posteriors"])
    for variable, row in EXPECTED[name]["posteriors"].items():
        row = {state: shown(p) for state, p in row.items()}
        assert dict(posteriors[variable]) == pytest.approx(row, rel=1e-9)


@each_file
def test_it_gives_its_answers_before_and_after_saving(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    probkb.load(FOLDER / name).save(tmp_path / name)
    assert (tmp_path / name).read_bytes() == (FOLDER / name).read_bytes()
    without_text = replace(probkb.load(FOLDER / name).document, script=None)
    probkb.KnowledgeBase(without_text).save(tmp_path / "afresh.kb")
    afresh = probkb.load(tmp_path / "afresh.kb")
    copies = [probkb.load(FOLDER / name), probkb.load(tmp_path / name), afresh]
    if not without_text.reports:  # A network alone does not hold them.
        probkb.KnowledgeBase(without_text.network).save(tmp_path / "network.kb")
        copies.append(retold := probkb.load(tmp_path / "network.kb"))
        for fact in copies[0].facts:
            retold.tell(fact)
    for kb in copies:
        assert_answers(name, len(kb.facts), kb.posteriors())
        assert kb.check_expectations()


@each_file
def test_it_serves_as_the_state_of_an_agent(name, tmp_path):
    state = Path(shutil.copy(FOLDER / name, tmp_path))
    variable, row = next(iter(EXPECTED[name]["posteriors"].items()))
    with Tools(state=state, root=tmp_path) as tools:
        assert_answers(
            name, tools.describe()["fact_count"], tools.posteriors()["posteriors"], six_digits
        )
        tools.tell(f'"{variable}" = "{next(iter(row))}"')
    with Tools(state=state, root=tmp_path) as tools:
        assert_answers(
            name, tools.retract(-1)["fact_count"], tools.posteriors()["posteriors"], six_digits
        )
    assert state.read_bytes() == (FOLDER / name).read_bytes()


def test_the_reports_of_an_agent_are_recalled_and_undone(tmp_path):
    shutil.copytree(FOLDER / "0.3.0", tmp_path, dirs_exist_ok=True)
    with Tools(state="memory.kb", root=tmp_path) as tools:
        (belief,) = tools.recall("Lives")["beliefs"]
        assert [report["source"] for report in belief["reports"]] == ["profile", "email"]
        assert [tools.undo()["undone"] for _ in range(2)] == ["edit", "remember"]
        assert tools.ask("Lives[alice] = berlin")["value"] == pytest.approx(0.9)


def test_the_history_of_an_agent_is_undone(tmp_path):
    shutil.copytree(released := FOLDER / "0.2.0", tmp_path, dirs_exist_ok=True)
    with Tools(state="state.kb", root=tmp_path) as tools:
        for number, call in (2, "tell"), (1, "edit"):
            assert tools.undo()["undone"] == call
            earlier = released / f"state.kb.history/{number}-{call}.kb"
            assert (tmp_path / "state.kb").read_bytes() == earlier.read_bytes()
