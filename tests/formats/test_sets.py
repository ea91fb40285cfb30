"""Sets from files and from Python."""

import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import probkb
from probkb import ModelError, ParseError, ProbKBError, UnknownName
from probkb.agent import Tools

RULES = """P(Up[a, b]) = p for (a, b, p) in Link
set Node = {a for (a, b, p) in Link} + {b for (a, b, p) in Link}
Reach[web] := true
Reach[n] := any(Reach[a] and Up[a, n] for (a, n, p) in Link) for n in Node if n != web
"""
MODEL = 'set Link = "links.csv"  # from the inventory\n' + RULES
ROWS = [("web", "api", 0.9), ("api", "db", 0.5), ("db", "api", 0.25), ("web", "db", 0.2)]
CLEAN = "from,to,up\nweb,api,0.9\napi,db,0.5\ndb,api,0.25\nweb,db,0.2\n"
FRAME = pd.DataFrame(ROWS, columns=["from", "to", "up"])
RIGHT = Fraction(56, 100)


@pytest.fixture
def load(tmp_path):
    def loaded(table=CLEAN, model=MODEL, **options):
        (tmp_path / "links.csv").write_bytes(table.encode() if isinstance(table, str) else table)
        (tmp_path / "net.kb").write_text(model)
        return probkb.load(tmp_path / "net.kb", **options)

    return loaded


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , ") + "\n,,\n",
        CLEAN.replace("0.9", "90%").replace("0.5", "5e-1").replace("web", '"web"'),
        FRAME.to_csv(),
        CLEAN.replace("\n", ",\n"),
    ],
)
def test_a_file_as_people_save_it(load, table):
    assert load(table).P("Reach[db]", exact=True) == RIGHT


@pytest.mark.parametrize("name", ["links.xlsx", "links.parquet"])
def test_other_kinds_of_table(load, tmp_path, name):
    (FRAME.to_excel if name.endswith("xlsx") else FRAME.to_parquet)(tmp_path / name, index=False)
    assert load(model=MODEL.replace("links.csv", name)).P("Reach[db]", exact=True) == RIGHT


def test_names_are_any_text(load):
    names = [
        "10.0.0.1",
        "192.168.100.200",
        "us-east-1",
        "Zürich HB",
        "007",
        "NA",
        "1/2",
        'a"b',
        "or",
        "NOT",
        "12e456",
    ]
    rows = "".join(f'web,"{name.replace(chr(34), chr(34) * 2)}",0.5\n' for name in names)
    kb = load(f"from,to,up\n{rows}web,7,0.25\n")
    for each in (
        kb,
        probkb.loads(kb.source()),
        probkb.loads(RULES, sets={"Link": [("web", x, 0.5) for x in names] + [("web", 7, 0.25)]}),
    ):
        each = probkb.loads(each.source())
        assert each.P('Reach["192.168.100.200"], Reach["007"], Reach[NA], Reach[7]') == 1 / 32
        assert len(each.variables) == 2 * len(names) + 3


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        (CLEAN + "api,,0.5\n", "line 6.*column to has no value"),
        (CLEAN + "api,web,NA\n", "line 6.*column up has no value"),
        (CLEAN + "api,#N/A,0.5\n", "line 6.*column to has no value"),
        (CLEAN + "\napi,db,0.50\n", r"line 7.*\(api, db, 0.5\) is in row 2 too"),
        (CLEAN + "db,WEB,0.5\n", "line 6.*WEB and web may be one name or two"),
        (CLEAN + "api,web\n", "line 6.*2 cells, but the header has 3"),
        (CLEAN + "api,web,0.5,x\n", "line 6.*4 cells, but the header has 3"),
        (CLEAN.partition("\n")[2], "line 1.*looks like a row of the set"),
        ("web,api\napi,db\n", "line 1.*looks like a row of the set"),
        ("10.0.0.1,10.0.0.2\n10.0.0.3,10.0.0.4\n", "line 1.*looks like a row of the set"),
        ("from,to\nweb,db\n", "net.kb, line 3.*cannot be unpacked into 3"),
        ("", "empty"),
    ],
)
def test_a_bad_file_is_an_error_with_its_line(load, table, fault):
    with pytest.raises(ProbKBError, match=fault):
        load(table)


def test_a_file_lies_beside_the_model_that_names_it_and_within_the_root(load, tmp_path):
    load()
    (inner := tmp_path / "inner").mkdir()
    (tmp_path / "secret.txt").write_text(CLEAN)
    (inner / "top.kb").write_text('include "../net.kb"')
    assert probkb.load(inner / "top.kb", root=tmp_path).P("Reach[db]") == approx(RIGHT)
    with pytest.raises(ProbKBError, match="only files inside"):
        probkb.loads(MODEL.replace("links", "../links"), root=inner)
    with pytest.raises(ProbKBError, match=r"a set's file ends in \.csv"):
        probkb.loads(MODEL.replace("links.csv", "secret.txt"), root=tmp_path)
    with pytest.raises(ParseError, match=r"cannot read .*gone\.csv"):
        load(model=MODEL.replace("links", "gone"))


def test_saving_keeps_the_reference(load, tmp_path):
    kb = load()
    (tmp_path / "inner").mkdir()
    kb.save(tmp_path / "copy.kb")
    assert (tmp_path / "copy.kb").read_text() == MODEL
    (tmp_path / "top.kb").write_text('include "net.kb"\n')
    for each in kb, probkb.load(tmp_path / "top.kb"), pickle.loads(pickle.dumps(kb)):
        each.save(tmp_path / "inner" / "copy.kb")
        assert (tmp_path / "inner" / "copy.kb").read_text() == MODEL.replace("links", "../links")


def test_edits_open_no_file_and_outlive_a_change_to_it(load, tmp_path):
    kb = load()
    (tmp_path / "links.csv").unlink()
    kb.edit("P(Up[web, db]) = 0")
    kb.edit("set Link = Link + {(db, backup, 0.5)}")
    assert kb.P("Reach[backup]") == approx(0.225)
    with pytest.raises(ModelError, match="only loading a model does that"):
        kb.edit('set Link = "other.csv"')
    kb.save(tmp_path / "net.kb")
    (tmp_path / "links.csv").write_text(CLEAN.replace("0.2\n", "0.3\n").replace("0.9", "0.8"))
    assert probkb.load(tmp_path / "net.kb").P("Reach[backup]") == approx(0.2)


def test_an_agents_state_keeps_the_reference(load, tmp_path):
    load()
    tools = Tools("net.kb", state="state.kb", root=tmp_path)
    tools.edit("P(Up[web, db]) = 0")
    tools.close()
    assert '"links.csv"' in (tmp_path / "state.kb").read_text()
    tools = Tools(state="state.kb", root=tmp_path)
    assert tools.ask("Reach[db]")["value"] == approx(0.45)
    tools.undo()
    assert tools.ask("Reach[db]")["value"] == approx(RIGHT)
    (tmp_path / "links.csv").write_text(CLEAN.replace("0.2\n", "1\n"))
    assert tools.ask("Reach[db]")["value"] == 1
    tools.close()


GRAPH = nx.DiGraph((a, b, {"up": p}) for a, b, p in ROWS)


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        set(ROWS),
        [(a, b, np.float32(p)) for a, b, p in ROWS],
        [(a, b, Fraction(str(p))) for a, b, p in ROWS],
        FRAME,
        FRAME.astype({"up": "float32"}),
        FRAME.to_dict("records"),
        FRAME.to_dict("list"),
        pl.from_pandas(FRAME),
        GRAPH.edges(data="up"),
        GRAPH.edges(data=True),
    ],
)
@pytest.mark.parametrize("text", [MODEL, RULES])
def test_a_set_from_python_is_written_out(rows, text, tmp_path):
    kb = probkb.loads(text, sets={"Link": rows})
    kb.edit("P(Spare) = 0.5")
    kb.save(tmp_path / "net.kb")
    assert "(web, api, 0.9)" in (tmp_path / "net.kb").read_text()
    for each in kb, probkb.load(tmp_path / "net.kb"):
        assert each.P("Reach[db]", exact=True) == RIGHT


@pytest.mark.parametrize(
    ("sets", "error", "fault"),
    [
        ({"Link": [*ROWS, ("a", "b")]}, ModelError, "row 5 of the set Link: it has 2 values"),
        ({"Link": [*ROWS, ("a", "b", None)]}, ModelError, "row 5 .* has no value"),
        ({"Link": [*ROWS, ("a", "b", np.nan)]}, ModelError, "row 5 .* has no value"),
        ({"Link": [*ROWS, (None, pd.NA, None)]}, ModelError, "row 5 .* has no value"),
        ({"Link": ROWS * 2}, ModelError, "row 5 .* is in row 1 too"),
        ({"Link": 3}, ProbKBError, "a list of values or tuples"),
        ({"Link": ROWS, "Links": ROWS}, UnknownName, "no statement has the set Links"),
    ],
)
def test_a_bad_set_from_python(sets, error, fault):
    with pytest.raises(error, match=fault):
        probkb.loads(MODEL, sets=sets)


def test_typed_text_stays_text_and_a_keyword_is_a_name():
    kb = probkb.loads("P(X[a]) = 0.5 for a in S", sets={"S": ["1.1", "1.10", "7", "OR", "not"]})
    kb.tell("X[OR], X[not]")
    assert probkb.loads(kb.source()).P('X["1.1"], X["1.10"], X[7], X[OR], X[not]') == 1 / 8


def test_sets_join_and_their_numbers_take_arithmetic():
    kb = probkb.loads(
        "set A = {a, b}\nset B = {b, c}\nset All = A+B + {d} + {i for i in 1..2}\n"
        "set Rate = {(a, 0.5), (b, 1/3), (c, -2.5e-1)}\n"
        "P(X[s]) = 0.5 for s in All\nP(Y[s]) = 1-r/2 for (s, r) in Rate if r > 0.4 or r = 1/3\n"
        "N := count(X[s] for s in A + {d} if s not in B + {z})"
    )
    assert len(kb.variables) == 9 and kb.ask("E(N)") == 1
    assert kb.P("Y[a], Y[b]", exact=True) == Fraction(5, 8)
    kb.edit("set A = A + {e}")
    assert kb.P("X[e]") == 0.5
    with pytest.raises(ModelError, match=r"the index r is 0\.5: it must be a whole number"):
        kb.edit("P(Z[r]) = 0.5 for (s, r) in Rate")
