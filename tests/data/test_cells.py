"""Numbers and dates as spreadsheets and data frames spell them."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import probkb

MEASURED = probkb.loads("P(X) = Normal(1000, 1000)")
DAY = datetime.datetime(2024, 1, 2)
DAYS = [
    {"A": [DAY]},
    {"A": [DAY.date()]},
    {"A": ["2024-01-02T00:00:00.000000"]},
    {"A": np.array([DAY], "M8[ns]")},
    {"A": [np.datetime64(DAY, "s"), None]},
    pd.DataFrame({"A": [DAY]}),
    pd.DataFrame({"A": pd.Categorical([DAY])}),
    pl.DataFrame({"A": [DAY]}),
]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["12.2%", "5 %", "-0,5%"], [0.122, 0.05, -0.005]),
        (["1,817.63", "1,817", "950", ""], [1817.63, 1817, 950, None]),
        (["1.817,63", "1.817", "12,5"], [1817.63, 1817, 12.5]),
        (["1\u00a0817,63", "1'817.63"], [1817.63, 1817.63]),
        (["1,817", "12,5"], [1.817, 12.5]),
    ],
)
def test_a_column_that_can_be_read_in_only_one_way(cells, numbers, separator, tmp_path):
    (path := tmp_path / "x.csv").write_text(
        f"X{separator}id\n" + "".join(f'"{x}"{separator}1\n' for x in cells), "utf-8"
    )
    assert MEASURED.score(path, ignore="id") == approx(MEASURED.score({"X": numbers}), rel=1e-12)


@pytest.mark.parametrize(
    "cells", [["1,817", "950"], ["1.817", "1.817,63", "12.5"], ["1,81,7"], ["1.817", "2,5", "5%"]]
)
def test_any_other_is_refused(cells):
    with pytest.raises(probkb.UnknownName, match=r"row 1: .* not a plain number"):
        MEASURED.score({"X": cells})


def test_formatted_measurements_are_binned_as_plain_ones():
    numbers = [997.5 + i for i in range(10)]
    plain, formatted = ({"X": cells} for cells in (numbers, [f"{x:,}" for x in numbers]))
    assert (
        probkb.fit("X", formatted, notify=len).source()
        == probkb.fit("X", plain, notify=len).source()
    )
    assert len(probkb.fit("X", {"X": [f"{i}%" for i in range(9)]}).variables["X"]) == 9


@pytest.mark.parametrize("table", DAYS)
def test_a_date_is_one_state_in_every_container(table):
    assert probkb.fit("A", table).variables == {"A": ("2024-01-02",)}
    stored = probkb.loads('P(A) = {"2024-01-02 00:00:00": 0.25, "2024-01-02 00:00:01": rest}')
    assert stored.score(table)[0] == 0.25


def test_a_time_keeps_its_zone():
    table = pd.DataFrame({"A": [pd.Timestamp("2024-01-02 03:04:05.5", tz="Asia/Tokyo")]})
    for each in table, pa.table(table), table.astype("category"):
        assert probkb.fit("A", each).variables == {"A": ("2024-01-02 03:04:05.5+09:00",)}


def test_na_as_a_text_is_never_dropped_without_a_word():
    codes, notices = pa.table({"A": ["NA", "NA", "NA", "007"]}), []
    with pytest.raises(probkb.ModelError, match="NA among other words"):
        probkb.fit("A", codes)
    assert probkb.fit("A", codes, states={"A": ["NA", "007"]}).P("A = NA") == 0.75
    probkb.fit("A", pa.table({"A": ["NA", "7"]}), notify=notices.append)
    assert notices == ["NA is taken as a gap in A: if not, list the states"]


@pytest.mark.parametrize("kind", [list, pd.Categorical])
@pytest.mark.parametrize("cells", [["1.817,63", "1.900"], ["1,817.63", "1,900"]])
def test_bins_read_a_column_as_densities_do(kind, cells):
    kb = probkb.fit("X", {"X": kind(cells)}, bins={"X": [0, 100, 3000]})
    assert kb.P("X > 100") == 1 and kb.score({"X": kind(cells)}) == approx([1, 1])


def test_a_later_block_of_a_file_is_never_read_with_the_other_mark(tmp_path, tune):
    tune(csv_block=1 << 14)
    (path := tmp_path / "x.csv").write_text('X,id\n"1.817,63",1\n' + "1.817,1\n" * 20_000)
    with pytest.raises(probkb.ParseError, match="may be 1817 or"):
        MEASURED.score(path, ignore="id")
