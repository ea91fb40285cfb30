"""Where a table's first row stands in time, and tables that hold several runs."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import probkb
from tests.data.support import command

pytestmark = pytest.mark.filterwarnings("ignore:columns not used")
PUMP = """
P(Up[0]) = 0.9
P(Up[t] | Up[t-1]) = 0.6 for t in 1..
P(Up[t] | not Up[t-1]) = 0.2 for t in 1..
P(Hum[t] | Up[t]) = 0.7 for t in 1..
P(Hum[t] | not Up[t]) = 0.1 for t in 1..
"""
RUNS = {"a": [True, True, False, None, False, False, True, None], "b": [False, True], "c": [True]}
LONG = pd.DataFrame(
    [(pump, t, up) for pump, run in RUNS.items() for t, up in enumerate(run)],
    columns=["pump", "hour", "Up"],
)


@pytest.mark.parametrize("exact", [False, True])
def test_the_first_row_is_the_first_step_that_has_all_the_columns(exact):
    kb = probkb.loads(PUMP)
    found = kb.filter({"Up": [True, True, False]}, exact=exact)
    assert found.steps == range(3) and math.exp(found.log_likelihood) == approx(0.9 * 0.6 * 0.4)
    assert kb.smooth({"Up": [True], "Hum": [None]}).steps == range(1, 2)
    fitted = probkb.fit(kb, {"Up": [False, True, True, False]}, notify=len)
    assert (fitted.P("Up[0]"), fitted.P("Up[7] given Up[6]")) == (0, 0.5)


@pytest.mark.parametrize("method", ["filter", "smooth"])
@pytest.mark.parametrize("order", ["pump", "hour"])
def test_runs_are_apart_and_come_in_the_order_of_the_rows(method, order):
    call, table = getattr(probkb.loads(PUMP), method), LONG.sort_values(order, kind="stable")
    alone = {pump: call({"Up": run}) for pump, run in RUNS.items()}
    found = call(table, by="pump")
    assert (found.runs, found.steps) == (table.pump.tolist(), table.hour.tolist())
    expected = [alone[pump]["Up"][True][t] for pump, t in zip(table.pump, table.hour)]
    assert found["Up"][True] == approx(expected)
    assert list(found.to_pandas().columns[:2]) == ["Run", "Step"]
    listed = call([{"Up": run} for run in RUNS.values()])
    assert listed["Up"].array == approx(np.concatenate([x["Up"].array for x in alone.values()]))
    total = sum(each.log_likelihood for each in alone.values())
    assert found.log_likelihood == listed.log_likelihood == approx(total)


def test_fit_counts_no_step_from_one_run_to_the_next():
    table = pd.DataFrame({"pump": [*"aaabbc"], "Up": [True, True, False, False, True, True]})
    for given, by in (table, "pump"), ([rows for _, rows in table.groupby("pump")], None):
        kb = probkb.fit(probkb.loads(PUMP), given, by=by, notify=len)
        questions = "Up[0]", "Up[5] given Up[4]", "Up[5] given not Up[4]"
        assert [kb.P(x, exact=True) for x in questions] == [Fraction(2, 3), Fraction(1, 2), 1]


@pytest.mark.parametrize("hours", [[0, 1, 2, 0, 1], [10, 20, 40, 10, 30], ["3", "4", "5", "1", ""]])
def test_a_count_that_starts_again_is_an_error(hours):
    kb, table = probkb.loads(PUMP), {"hour": hours, "Up": [True] * 5}
    for call in kb.filter, kb.smooth, lambda rows: probkb.fit(kb, rows):
        with pytest.raises(probkb.ModelError, match=r"row 4: column hour starts again.*by="):
            call(table)
    assert kb.filter(table, ignore="hour").steps == range(5)


@pytest.mark.parametrize(
    "other", [[1, 2, 3, 4], [4, 3, 2, 1], [0, 0, 1, 0], [3, 9, 2, 8], [*"abab"]]
)
def test_other_unused_columns_are_no_runs(other):
    assert probkb.loads(PUMP).filter({"x": other, "Up": [True] * 4}).steps == range(4)


def test_a_run_of_one_step_hides_no_restart():
    with pytest.raises(probkb.ModelError, match="row 4: column step starts again"):
        probkb.loads(PUMP).filter({"step": [0, 1, 2, 0, 0, 1], "Up": [True] * 6})


def test_each_table_of_a_list_gets_its_notices():
    notices = []
    probkb.loads(PUMP).filter(
        [{"Up": [True]}, {"Up": [True], "Hun": [b"\xff"]}], notify=notices.append
    )
    assert len(notices) == 1 and notices[0].startswith("table 2, columns not used: Hun")


def test_errors_name_the_row_of_the_whole_table():
    kb = probkb.loads(PUMP)
    with pytest.raises(probkb.UnknownName, match="row 3: column Up"):
        kb.filter({"pump": [1, 2, 1], "Up": ["yes", "no", "maybe"]}, by="pump")
    with pytest.raises(probkb.UnknownName, match="table 2, row 1: column Up"):
        kb.filter([{"Up": ["yes"]}, {"Up": ["maybe"]}])
    with pytest.raises(probkb.ModelError, match="row 2: column pump is empty"):
        kb.filter({"pump": [1, None], "Up": [True, True]}, by="pump")
    with pytest.raises(probkb.ModelError, match="needs a model in time"):
        probkb.fit("Up", LONG, by="pump")


def test_the_commands(tmp_path, capsys):
    (model := tmp_path / "pump.kb").write_text(PUMP)
    (rows := tmp_path / "rows.csv").write_text("pump,Up\na,yes\nb,no\na,\n")
    lines = command(capsys, "filter", model, rows, "--by", "pump")[1].splitlines()
    cells = [line.split(",") for line in lines[1:]]
    assert [(a, b, approx(float(p))) for a, b, p, _ in cells] == [
        ("a", "0", 1),
        ("b", "0", 0),
        ("a", "1", 0.6),
    ]
    assert "P(Up[0]) = 0.5" in command(capsys, "fit", model, rows, "--by", "pump")[1]


@pytest.mark.parametrize("row", ["0.5", "Normal(0, 1)"])
def test_a_pooled_row_gets_one_notice(row):
    rows = f"P(Y[t] | Up[t]) = {row} for t in 0..\nP(Y[t] | not Up[t]) = {row} for t in 0.."
    kb, notices = probkb.loads(f"P(Up[t]) = 0.5 for t in 0..\n{rows}"), []
    probkb.fit(kb, {"Up": [True] * 8, "Y": [0, 1] * 4}, notify=notices.append)
    assert len(notices) == 1 and "given (not Up[0])" in notices[0]
