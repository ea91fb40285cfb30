"""Predicting and evaluating a column, against one question a row."""

import json
import math

import numpy as np
import pytest

import probkb
from probkb import ImpossibleEvidence, ModelError, UnknownName
from tests.data.support import blanked, chain, command, observed


@pytest.mark.parametrize("x", "ABC")
@pytest.mark.parametrize("options", [{}, {"given": "A = yes or C = no"}, {"do": "B = no"}])
def test_each_row_gets_its_posterior_without_the_own_column(x, options):
    kb = chain()
    rows = blanked(kb.sample(12, seed=1, **options).columns, 0.3)
    result = kb.predict(rows | {x: ["nonsense"] * 12}, x, **options)
    for i in range(12):
        cells = observed({name: rows[name][i] for name in rows if name != x})
        given = [
            *(f"{name} = {state}" for name, state in cells.items()),
            options.get("given", "true"),
        ]
        given = " and ".join(f"({each})" for each in given)
        p = kb.P(f"{x} = yes", given=given, do=options.get("do"))
        assert (result["yes"][i], result["no"][i]) == pytest.approx((p, 1 - p))
        assert result.best[i] == ("yes" if p >= 0.5 else "no")


def test_a_table_of_only_the_column_or_of_no_rows():
    assert chain().predict({"A": ["no"]}, "A")["yes"] == pytest.approx([0.3])
    assert chain().predict({"B": []}, "A").array.shape == (0, 2)


def test_readings_weigh_by_their_density():
    kb = probkb.loads("P(A) = 0.5\nP(X | A) = Normal(0, 1)\nP(X | not A) = Normal(2, 1)")
    found = kb.predict({"X": [1, 0, None]}, "A")[True]
    assert found == pytest.approx([0.5, 1 / (1 + math.exp(-2)), 0.5])
    assert kb.evaluate({"X": [400.0], "A": [True]}, "A").log_loss == pytest.approx(798)
    with pytest.raises(ModelError, match="X is continuous"):
        kb.predict({"A": [True]}, "X")


def test_impossible_rows():
    kb = probkb.loads("P(A) = 0.5\nB := A\nC := A")
    rows = {"A": [None, True, True], "B": [True, True, True], "C": [True, True, False]}
    for call in kb.predict, kb.evaluate:
        with pytest.raises(ImpossibleEvidence, match="row 3"):
            call(rows, "A")
    result = kb.predict(rows, "A", impossible="blank")
    assert result.to_json()["best"] == ["true", "true", None] and np.isnan(result[True][2])
    assert "best" in str(result)
    wrong = kb.evaluate({"A": [False], "B": [True]}, "A", notify=(notices := []).append)
    assert wrong.log_loss == math.inf and "infinite" in notices[0] and "inf" in str(wrong)
    assert wrong.to_json()["log_loss"] is None


def test_the_measures():
    rows = {"A": ["yes", "yes", "no", "no"], "B": ["yes", "no", "no", None], "N": [3, 1, 2, 5]}
    result = chain().evaluate(rows, "B", weights="N", notify=(notices := []).append)
    assert (result.cases, result.accuracy, result.baseline) == (6, 5 / 6, 0.5)
    assert result.log_loss == pytest.approx(-math.log(0.8**3 * 0.2 * 0.6**2) / 6)
    assert result.brier == pytest.approx(2 * (3 * 0.2**2 + 0.8**2 + 2 * 0.4**2) / 6)
    assert result.confusion == {"yes": {"yes": 3, "no": 0}, "no": {"yes": 1, "no": 2}}
    assert notices == ["1 row without B left out"]


def test_bad_calls_are_named():
    with pytest.raises(ModelError, match="needs the column B"):
        chain().evaluate({"A": ["yes"]}, "B")
    with pytest.raises(ModelError, match="no row gives B"):
        chain().evaluate({"A": ["yes"], "B": [None]}, "B")
    with pytest.raises(UnknownName, match=r"row 1.*maybe"):
        chain().evaluate({"B": ["maybe"]}, "B")
    with pytest.raises(TypeError, match="ignroe"):
        chain().predict({"A": ["yes"]}, "B", ignroe=["A"])


def test_the_command_adds_columns(tmp_path, capsys):
    (path := tmp_path / "t.csv").write_text("Burglary,Alarm\nfalse,true\n,false\n")
    status, out, errors = command(capsys, "predict", "burglary", path, "burglary")
    header, first, _ = (line.split(",") for line in out.splitlines())
    assert status == 0 and "columns not used: Burglary" in errors
    assert header[2:] == ["predicted Burglary", "P(Burglary = true)", "P(Burglary = false)"]
    assert first[:3] == ["false", "true", "false"]
    assert float(first[3]) == pytest.approx(probkb.load("burglary").P("Burglary given Alarm"))
    out = command(capsys, "evaluate", "burglary", path, "Burglary", "--json")[1]
    assert json.loads(out)["accuracy"] == 1


EGGS = """
P(Kind) = {finch: 0.5, thrush: 0.5}
P(Eggs | Kind = finch) = {1: 0.75, 2: 0.25}
P(Eggs | Kind = thrush) = {1: 0.25, 2: 0.75}
P(Song) = {trill, flute}
P(Mass) = Normal(20, 5)
"""


def test_a_number_that_is_no_state_is_a_gap(tmp_path, capsys):
    kb, notices = probkb.loads(EGGS), []
    rows = {"Eggs": [1, 9, 7, 9], "Kind": ["finch"] * 4}
    assert kb.predict(rows, "Kind", notify=notices.append)["finch"] == pytest.approx(
        [0.75, 0.5, 0.5, 0.5]
    )
    assert kb.evaluate(rows, "Kind", notify=notices.append).cases == 4
    assert notices == ["cells that are no state of the model are taken as gaps: 3 in Eggs"] * 2
    for call in lambda: kb.predict(rows, "Kind", unknown="error"), lambda: kb.score(rows):
        with pytest.raises(UnknownName, match="row 2"):
            call()
    (tmp_path / "m.kb").write_text(EGGS)
    (tmp_path / "t.csv").write_text("Eggs,Song,Kind\n9,hoot,finch\n")
    for name in "predict", "evaluate":
        arguments = name, tmp_path / "m.kb", tmp_path / "t.csv", "Kind"
        assert command(capsys, *arguments)[0] == 2
        assert "1 in Eggs, 1 in Song" in command(capsys, *arguments, "--unknown", "gap")[2]


@pytest.mark.parametrize("row", [{"Song": "hoot"}, {"Song": 1}, {"Mass": "heavy"}])
def test_a_word_that_is_no_state_is_a_gap_on_request(row):
    kb, rows = probkb.loads(EGGS), [row | {"Eggs": 1}]
    with pytest.raises(UnknownName, match="row 1"):
        kb.predict(rows, "Kind")
    with pytest.warns(UserWarning, match="taken as gaps"):
        assert kb.predict(rows, "Kind", unknown="gap")["finch"] == pytest.approx([0.75])
