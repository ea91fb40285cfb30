"""CSV and Parquet files as people save them, and the two commands."""

import csv
import gzip
import json
import math
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx

import probkb
from probkb import ImpossibleEvidence, ParseError, UnknownName
from probkb.engine import listener
from tests.data.support import CHAIN, chain, command

pytestmark = pytest.mark.filterwarnings("ignore:columns not used")
CLEAN = "id,C,A,B\ncafé,yes,yes,no\n007,yes,,no\nNA,yes,,\n"
SCORES = [9 / 250, 36 / 125, 209 / 500]
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": ("Title\n" + CLEAN).replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "case": CLEAN.swapcase(),
    "padding": CLEAN.replace(",", " , "),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n,\n",
    "no last newline": CLEAN.strip(),
    "title": "Cases, all of them\n\n" + CLEAN,
    "title in a sheet": ("A;;;\n;;;\n" + CLEAN.replace(",", ";")).encode("utf-8-sig"),
    "title of two lines": '"Cases\nof May",,,\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces before quotes": 'id, "C", A, B\n"x", "yes", "yes", "no"\n y, "yes" , "", no\n,yes,,\n',
    "a space before a quoted comma": 'C,A,B,id\nyes,yes,no, "a, b"\nyes,,no, "c\nd"\nyes,,,\n',
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "a separator after the header": CLEAN.replace("\n", ",\n", 1),
    "a separator after each row": CLEAN.replace("\n", ",\n").replace("B,\n", "B\n"),
    "quotes": '"id","C","A","B"\n"a,\n""b""",yes,yes,no\n5" pipe,"yes","",no\n,yes,NA,?\n',
}


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chain.kb").write_text(CHAIN)

    def save(content, name="rows.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def small_blocks(tune):
    tune(csv_block=256)


@pytest.mark.parametrize("way", SAVED)
def test_as_people_save_it(way, save):
    assert chain().score(save(SAVED[way])) == approx(SCORES)


@pytest.mark.parametrize("size", [200_000, 9_000_000])
@pytest.mark.parametrize("piece", ["x,", "x" * 99 + "\n"], ids=["one line", "many lines"])
def test_a_long_quoted_cell(size, piece, save):
    limit, cell = csv.field_size_limit(), piece * (size // len(piece))
    assert chain().score(save(CLEAN.replace("café", f'"{cell}"'))) == approx(SCORES)
    assert csv.field_size_limit() == limit


def test_a_space_before_a_quote_far_into_a_file(save, small_blocks):
    text = "id,A\n" + "x,yes\n\n" * 9000 + 'x, "no"\n' + "x,yes\n" * 9000
    assert chain().score(save(text)) == approx([0.3] * 9000 + [0.7] + [0.3] * 9000)
    with pytest.raises(ParseError, match="line 27003: this row has 3 cells"):
        chain().score(save(text + "x,yes,no\n"))


@pytest.mark.parametrize("row", ["yes,no", "yes,no,no"])
def test_a_separator_after_only_some_rows_may_be_a_stray_one(row, save):
    with pytest.raises(ParseError, match=r"line 3: this row has"):
        chain().score(save(f"A,B\nyes,no,\n{row}\n"))


def test_a_lone_name_is_a_structure(save, capsys):
    assert "no: 1" in command(capsys, "fit", "B", save("A,B\nyes,no\n"))[1]
    with pytest.raises(ParseError, match="cannot read"):
        probkb.fit("absent.kb", {"A": [1]})


def test_no_row_is_lost(save):
    assert chain().score(save("A\nyes\n\nno\n")) == approx([0.3, 1, 0.7])
    assert chain().score(save("A,B\n,\nno,\n")) == approx([1, 0.7])
    assert chain().score(save(",A\n0,yes\n")) == approx([0.3])
    assert chain().score(save("A,from,to\nyes,B,C\n")) == approx([0.3])
    for header in "A,B", "A,B\n\n":
        assert len(chain().score(save(header))) == 0


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (b"x,yes,no\n", ParseError, "this row has 3 cells, but the header has 4"),
        (b"x,yes,no,no,no\n", ParseError, "this row has 5 cells"),
        (b'"x,yes,no,no\n', ParseError, "a quote opens here"),
        (b'x,yes,no,"no\n', ParseError, "a quote opens here"),
        (b'"x,no,no,no\n"y,no,no,no\n', ParseError, "a quote opens here"),
        (b"x,yes,maybe,no\n", UnknownName, "row 302: column A"),
        (b"caf\xe9,no,no,no\n", ParseError, "this line is not in utf-8"),
        (b"x,no,no,no\n", ImpossibleEvidence, "row 302: this row is impossible"),
    ],
)
@pytest.mark.parametrize("after", [1, 300])
def test_a_fault_has_its_line(bad, error, message, after, save, small_blocks, tune):
    tune(csv_head=500)
    good = b"x,yes,yes,no\n"
    path = save(b'Title\nid,C,A,B\n\n"two\nlines",yes,,\n' + good * 300 + bad + good * after)
    with pytest.raises(error, match=f"rows.csv, line 306: {message}"):
        chain().score(path, given="C = yes" if error is ImpossibleEvidence else None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"x;y\n1;2\n", "the columns are x, y; the variables are A, B, C"),
        (b"A,B,A\n", "columns 1 and 3"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1 and no more", "cannot read"),
        (gzip.compress(b"A\n" + b"no\n" * 99, mtime=0)[:-12], "cannot read"),
        (bytes(range(256)), "no column is named"),
    ],
)
def test_what_cannot_be_read(content, message, save):
    with pytest.raises(probkb.ProbKBError, match=message):
        chain().score(save(content))


def test_a_path_is_only_a_path(save, tmp_path):
    save("A\nno\n", "a.csv")
    assert chain().score(str(save("A\nyes\n", "[a] 'x'.csv"))) == approx([0.3])
    for path in "*.csv", "~$no such user.csv", (tmp_path / "a.csv").as_uri(), tmp_path:
        with pytest.raises(ParseError, match="cannot read"):
            chain().score(path)


def test_progress_adds_up(save, small_blocks):
    heard = []
    token = listener.set(lambda amount, whole: heard.append(amount * (whole == 1)))
    try:
        probkb.fit("A;", save("A\n" + "yes\nno\n" * 9000), states={"A": ["yes", "no"]})
    finally:
        listener.reset(token)
    assert sum(heard) == approx(1)


def test_score_adds_columns_and_changes_no_other(save, capsys):
    cells = [[" =1+1 ", "yes"], ['a,"b"\nc', "NO"], ["007", ""]] + [["NA", "no"]] * 3
    with open("rows.csv", "w", newline="") as file:
        csv.writer(file).writerows([["Report"], ["P(B = yes)", "a"], *cells])
    arguments = "score", "chain.kb", "rows.csv", "B", "A = yes", "B = yes", "-o", "out.csv"
    status, said, _ = command(capsys, *arguments)
    assert status == 0
    assert said.splitlines() == [
        "columns used: a",
        'columns not used: "P(B = yes)"',
        "the header is line 2, and what is above it is skipped",
        "1 row with nothing observed",
        "the rows give a too: to predict a column, add --ignore a",
        "wrote out.csv: 6 rows",
    ]
    with open("out.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["P(B = yes)", "a", "P(B)", "P(A = yes)", "P(B = yes) 2"]
    assert [row[:2] for row in rows] == cells
    assert [float(row[2]) for row in rows] == approx([0.8, 0.4, 0.52, 0.4, 0.4, 0.4])


def test_score_prints_logs_and_blanks_that_are_no_formulas(save, capsys):
    save("A;B\nyes;no\nno;no\nyes;yes\n")
    options = "--log", "--given", "A = yes", "--impossible", "blank"
    _, out, said = command(capsys, "score", "chain.kb", "rows.csv", "B", *options)
    assert out == "A,B,log P(B given A = yes)\nyes,no,-1e999\nno,no,\nyes,yes,0\n"
    assert float("-1e999") == -math.inf
    assert "1 row left blank" in said
    _, out, _ = command(capsys, "score", "chain.kb", "rows.csv", "B", "--ignore", "b")
    assert float(out.splitlines()[1].split(",")[2]) == approx(0.8)


def test_parquet_keeps_its_types(save, capsys):
    table = pa.table({"A.x": [[1], None], "A": [True, None], "B": pd.Categorical(["no", "no"])})
    for rows in table, table[:0]:
        pq.write_table(rows, "in.parquet")
        _, out, _ = command(capsys, "score", "chain.kb", "in.parquet", "-o", "o.parquet", "--json")
        assert (json.loads(out)["rows"], json.loads(out)["used"]) == (len(rows), ["A", "B"])
        scored = pq.read_table("o.parquet")
        assert scored.drop_columns("P(row)").equals(pq.read_table("in.parquet"))
        assert scored["P(row)"].to_pylist() == approx([0.06, 0.48][: len(rows)])
        assert chain().score("in.parquet") == approx([0.06, 0.48][: len(rows)])
    pq.write_table(table, "in.parquet")
    status, _, said = command(capsys, "score", "chain.kb", "in.parquet", "-o", "out.csv")
    assert (status, "write a .parquet file" in said) == (2, True)


@pytest.mark.parametrize("output", ["old.csv", "old.parquet", "old.xlsx", "rows.csv"])
def test_a_failure_changes_no_file(output, save, small_blocks, capsys, tmp_path):
    save("old", output)
    save("A\n" + "yes\n" * 2000 + "maybe\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert command(capsys, "score", "chain.kb", "rows.csv", "-o", output)[0] == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_process_ends_when_reading_stops_early(save):
    save(("A,B\n" + "yes,no\n" * 1_500_000).encode("utf-16"))
    words = [sys.executable, "-m", "probkb", "score", "chain.kb", "rows.csv", "-g", "A = no"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_fit(save, small_blocks, capsys):
    save("Site;Pass;note\n" + "north;yes;\nnorth;no;\nNorth;yes;\n" * 99)
    arguments = "fit", "Site -> Pass", "rows.csv", "--states", 'Site = {north, "far, south"}'
    status, out, said = command(capsys, *arguments)
    assert status == 0
    assert str(probkb.loads(out).P("Pass", exact=True)) == "2/3"
    assert 'no row tells of Pass given (Site = "far, south")' in said
    assert said.endswith("fitted to 297 rows by counting\n")
    save("A,C\nyes,no\nno,no\nno,yes\n")
    _, out, _ = command(capsys, "fit", "chain.kb", "rows.csv", "-o", "new.bif", "--json")
    assert json.loads(out)["iterations"] > 0
    assert probkb.load("new.bif").P("C", "A") == approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chain.kb", "-o", "chain.kb"], "one of the inputs"),
        (["chain.kb", "-o", "out.txt"], "format is unknown"),
        (["chain.kb", "--json"], "add -o"),
        (["chain.kb", "--states", "A=x,y"], "its own states"),
        (["A -> B", "--states", "A"], "--states takes"),
        (["A -> Bb"], "there is no column Bb"),
    ],
)
def test_fit_refuses(arguments, message, save, capsys):
    save(CLEAN)
    status, out, said = command(capsys, "fit", arguments[0], "rows.csv", *arguments[1:])
    assert (status, out, message in said) == (2, "", True)


def test_a_point_that_may_group_thousands_is_refused_beside_decimal_commas(save, capsys):
    rows = save("A;Mass;Bill\nyes;950;48,2\nno;5.800;46,4\n")
    with pytest.raises(probkb.ParseError, match=r"line 3.*Mass may be 5800 or 5\.8"):
        probkb.fit("A -> Mass", rows, ignore=["Bill"])
    assert probkb.fit("A -> Bill", rows, ignore=["Mass"]).P("A") == 0.5
    status, out, _ = command(capsys, "score", "chain.kb", "rows.csv")
    assert status == 0 and "5.800" in out
    points = save("A;Mass;Bill\nyes;950;48.2\nno;5.800;46.4\n")
    assert probkb.fit("A -> Mass", points, ignore=["Bill"]).P("Mass < 6", "A = no") == 1
