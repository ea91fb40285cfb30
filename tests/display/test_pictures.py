"""What pictures say, and the files that they become."""

import json
import random
import sys
from base64 import b64decode
from importlib.util import find_spec
from pathlib import Path
from statistics import NormalDist
from xml.etree import ElementTree

import pytest

import probkb
from probkb.cli.app import invoke
from probkb.display import picture as painting
from probkb.engine.limits import Limits
from probkb.errors import ImpossibleEvidence, ModelError, ProbKBError, UnknownName
from tests.display.support import NAMES, Page, awkward
from tests.support import ROOT, needs_shared, public_networks

needs_graphviz = pytest.mark.skipif(not find_spec("pygraphviz"), reason="no draw extra")


@pytest.fixture
def burglary():
    return probkb.load("burglary")


def cards(picture):
    return {node.name: node for node in picture.diagram.nodes}


def beliefs(node):
    return {row.state: row.p for row in node.rows}


def arrows(picture, **wanted):
    names = [node.name for node in picture.diagram.nodes]
    edges = (e for e in picture.diagram.edges if wanted.items() <= e._asdict().items())
    return {(names[edge.tail], names[edge.head]) for edge in edges}


def words(svg):
    return [e.text for e in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def chain(length):
    links = (f"P(X{i + 1} | X{i}) = 0.9\nP(X{i + 1} | not X{i}) = 0.2\n" for i in range(length - 1))
    return probkb.loads("P(X0) = 0.5\n" + "".join(links))


def test_bars_and_marks_agree_with_the_sum_over_worlds():
    kb, prior = probkb.load("weather"), probkb.load("weather")
    kb.tell("Wet or Weather = snow")
    kb.tell("Slippery", probability=0.3)
    picture = kb.draw(given="Season != summer", do="Sprinkler")
    for name, node in cards(picture).items():
        for row in node.rows:
            event = {name: row.state}
            p = kb.P(event, "Season != summer", do="Sprinkler", engine="worlds")
            assert (row.p, row.prior) == pytest.approx((p, prior.P(event, engine="worlds")))
    assert {name: node.evidence for name, node in cards(picture).items() if node.evidence} == {
        "Season": "partly known",
        "Sprinkler": "forced",
        "Slippery": "partly known",
    }
    assert picture.diagram.caption[:2] == ["After do(Sprinkler)", "Given Wet or Weather = snow"]
    assert all(head != "Sprinkler" for _, head in arrows(picture))


def test_without_evidence_there_are_no_marks(burglary):
    assert {row.prior for node in burglary.draw().diagram.nodes for row in node.rows} == {None}


def test_the_rare_is_not_drawn_as_impossible():
    kb = probkb.loads("P(A) = 1e-700\nP(B | A) = 1\nP(B | not A) = 0\nP(C) = 0")
    texts = [text for text in Page(kb.draw().dot).texts if "%" in text or "e-" in text]
    assert "1.17e-9" in Page(probkb.load("data_centre").draw().dot).texts
    assert texts == ["<1e-300", ">99.9999%"] * 2 + ["0%", "100%"]
    assert beliefs(cards(kb.draw(given="B"))["A"]) == {"true": 1, "false": 0}


def test_many_states_give_way_to_the_most_probable():
    row = ", ".join(f"s{i}: 0.01" for i in range(30))
    texts = Page(probkb.loads(f"P(X) = {{{row}, last: rest}}").draw().dot).texts
    assert texts[texts.index("last") :][:4] == ["last", "70%", "(24 others)", "24%"]


def test_surroundings(burglary):
    picture = burglary.draw(around="Burglary", given="MaryCalls")
    assert arrows(picture) == {("Burglary", "Alarm")}
    assert cards(picture)["Alarm"].notes == ["1 parent and 2 children not shown"]
    assert beliefs(cards(picture)["Alarm"])["true"] == pytest.approx(
        burglary.P("Alarm", "MaryCalls")
    )
    assert len(cards(burglary.draw(around="Burglary", steps=2))) == 5
    assert list(cards(burglary.draw(around=["Alarm", "JohnCalls"], steps=0))) == [
        "Alarm",
        "JohnCalls",
    ]


def test_a_large_network_is_drawn_around_its_evidence():
    kb = chain(1000)
    picture = kb.draw(given="X500")
    assert set(cards(picture)) > {f"X{i}" for i in range(495, 505)}
    assert picture.diagram.caption[-1] == "20 of 1,000 variables, around X500"
    assert len(cards(kb.draw(most=1000, bars=False))) == 1000
    assert len(arrows(kb.draw(between=("X10", "X200")), on_path=True)) == 190


def test_open_paths(burglary):
    ends = "Burglary", "Earthquake"
    blocked = burglary.draw(between=ends)
    assert not arrows(blocked, on_path=True)
    assert "independent" in blocked.diagram.caption[-1]
    opened = burglary.draw(given="JohnCalls", between=ends)
    assert arrows(opened, on_path=True) == {("Burglary", "Alarm"), ("Earthquake", "Alarm")}
    burglary.tell("Burglary or Earthquake")
    assert arrows(burglary.draw(between=ends), kind="fact") == {ends}


def test_tables():
    text = (ROOT / "kb" / "burglary.kb").read_text("utf-8")
    kb = probkb.loads(text + "Any := Alarm or JohnCalls\nP(N) = noisy_or(Any: 0.8, true: 1e-400)")
    tables = {name: node.table for name, node in cards(kb.draw(tables=True)).items()}
    assert tables["Burglary"].rows == [["0.001"]]
    assert tables["JohnCalls"].rows == [["Alarm", "0.9"], ["not Alarm", "0.05"]]
    assert tables["Any"].rows == [["Alarm or JohnCalls"]]
    assert tables["N"].rows == [["Any", "0.8"], ["true", "1.0e-400"]]


def test_a_table_from_a_file_has_a_column_for_each_parent(burglary, tmp_path):
    burglary.save(tmp_path / "b.bif")
    table = cards(probkb.load(tmp_path / "b.bif").draw(tables=True))["Alarm"].table
    assert table.columns == ["Burglary", "Earthquake", "P(true)"]
    assert table.rows[1] == ["true", "false", "0.94"]


def test_decisions():
    picture = probkb.load("oil").draw()
    nodes = cards(picture)
    options = [(row.state, row.utility, row.is_best) for row in nodes["Test"].rows]
    assert options == [("yes", pytest.approx(22.5), True), ("no", pytest.approx(20), False)]
    assert ("yes", "diffuse", "no") in nodes["Drill"].table.rows
    assert nodes["Result"].notes == ["depends on Test"]
    assert arrows(picture, kind="information") == {("Test", "Drill"), ("Result", "Drill")}
    assert {a for a, b in arrows(picture) if b == "Utility"} == {"Test", "Drill", "Oil"}
    assert picture.dot.count('shape="diamond"') == 2


def test_a_continuous_variable_is_shown_in_ranges():
    kb = probkb.loads("P(T) = Normal(2, 1)\nP(A | T > 2.5) = 0.9\nP(A | otherwise) = 0.1")
    ranges, below = beliefs(cards(kb.draw())["T"]), NormalDist(2, 1).cdf
    assert list(ranges) == ["≤ 0", "0 to 1", "1 to 2", "2 to 3", "3 to 4", "> 4"]
    assert ranges["2 to 3"] == pytest.approx(below(3) - below(2))
    assert beliefs(cards(kb.draw(given="T = 2.75"))["T"]) == {"2.75": 1}


def test_a_param_without_a_value_stays_a_symbol():
    kb = probkb.loads(
        "param f\nparam g = 0.2\nP(A) = f\nP(B) = g\ndecide D in {x, y}\nU(D = x, A) = 1"
    )
    nodes = cards(kb.draw())
    assert list(map(str, beliefs(nodes["A"]).values())) == ["f", "1 - f"]
    assert beliefs(nodes["B"]) == {"true": 0.2, "false": 0.8}
    assert beliefs(nodes["D"]) == {"x": None, "y": None}


def test_what_is_too_large_loses_only_its_own_bars():
    seeded, lines = random.Random(0), [f"P(R{i}) = 0.5" for i in range(30)]
    for i in range(45):
        causes = " xor ".join(f"R{r}" for r in seeded.sample(range(30), 6))
        lines += [f"P(M{i} | {causes}) = 0.9", f"P(M{i} | otherwise) = 0.1"]
    lines.append("Last := " + " or ".join(f"M{i}" for i in range(45)))
    kb = probkb.loads("\n".join(lines), limits=Limits(operations=5e6))
    nodes = cards(kb.draw())
    assert nodes["Last"].notes == ["too large to work out"]
    assert beliefs(nodes["M44"])["true"] == pytest.approx(0.5)
    assert {row.p for node in kb.draw(given="Last").diagram.nodes for row in node.rows} == {None}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"path": "b.jpg"}, ModelError, ".svg, .png"),
        ({"path": "missing/b.dot"}, ProbKBError, "cannot write"),
        ({"around": "Alram"}, UnknownName, "Alarm"),
        ({"between": "Alarm"}, ModelError, "two variables"),
        ({"steps": -1}, ModelError, "0 or more"),
        ({"most": 0}, ModelError, "1 or more"),
        ({"given": "Alarm and not Alarm"}, ImpossibleEvidence, "impossible"),
    ],
)
def test_bad_requests(options, error, message, burglary, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        burglary.draw(**{"path": "b.dot", **options})
    assert not list(tmp_path.iterdir())


@needs_graphviz
@pytest.mark.parametrize(
    ("name", "start"),
    [("b.svg", b"<?xml"), ("b.PNG", b"\x89PNG"), ("b.pdf", b"%PDF"), ("b.dot", b"digraph")],
)
def test_the_command_needs_no_program_on_the_path(name, start, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("PATH", "")
    invoke(["draw", "burglary", "-g", "JohnCalls", "-o", str(tmp_path / name)])
    printed = capfd.readouterr()
    if "no fonts" in printed.err and not any(Path("/usr/share/fonts").rglob("*.?tf")):
        pytest.skip("this system has no fonts")
    assert printed == (f"wrote {tmp_path / name}: 5 variables\n", "")
    assert (tmp_path / name).read_bytes().startswith(start)


def test_the_command_passes_on_its_options(tmp_path, capsys):
    options = "--around Alarm --steps 0 --between Burglary Alarm --tables --across --json"
    assert invoke(["draw", "burglary", "-o", str(tmp_path / "b.dot"), *options.split()]) == 0
    printed, dot = json.loads(capsys.readouterr().out), (tmp_path / "b.dot").read_text("utf-8")
    assert [node["name"] for node in printed["nodes"]] == ["Burglary", "Alarm"]
    assert 'rankdir="LR"' in dot and "P(true)" in dot and "Open path" in dot


@needs_graphviz
def test_names_stay_text_through_dot_to_svg():
    kb = awkward()
    shown = words(kb.draw().svg)
    assert [shown.count(name) for name in NAMES] == [2] * len(NAMES)
    assert {"0.03%", "99.97%"} < set(shown)
    picture = kb.draw(given={name: name for name in NAMES}, tables=True, between=NAMES[:2])
    assert set(NAMES) < set(words(picture.svg))
    assert [tag for tag, _ in Page(picture._repr_html_()).tags] == ["div", "img"]


@needs_graphviz
def test_blank_long_and_control_names_can_be_drawn():
    kb = probkb.loads(f'P("\\u001b\\u0000") = {{" ": 0.5, {"x" * 50_000}: 0.5}}')
    shown = words(kb.draw().svg)
    assert r"\u001b\u0000" in shown
    assert len("".join(shown)) < 200


@needs_graphviz
def test_a_failure_in_graphviz_keeps_the_old_file(burglary, tmp_path, monkeypatch):
    monkeypatch.setattr(painting, "as_dot", lambda diagram: "digraph {")
    (path := tmp_path / "b.png").write_text("old")
    with pytest.raises(ProbKBError, match="Graphviz could not draw"):
        burglary.draw(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@needs_graphviz
@pytest.mark.skipif(sys.platform != "linux", reason="fonts are hidden through fontconfig")
def test_without_fonts_only_svg_is_drawn(burglary, tmp_path, monkeypatch):
    (settings := tmp_path / "fonts.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(settings))
    assert "Burglary" in words(burglary.draw().svg)
    with pytest.raises(ProbKBError, match="no fonts"):
        burglary.draw(tmp_path / "b.png")


@needs_graphviz
def test_a_notebook_shows_the_picture(burglary):
    burglary.tell("JohnCalls, MaryCalls")
    source = dict(Page(burglary._repr_html_()).tags)["img"]["src"]
    assert "28.4%" in words(b64decode(source.partition(",")[2]))


def test_without_the_extra_there_are_tables_and_dot(burglary, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert "Burglary, Earthquake" in Page(burglary._repr_html_()).texts
    assert "0.00251644" in Page(burglary.draw(tmp_path / "b.dot")._repr_html_()).texts
    with pytest.raises(ProbKBError, match='"draw" extra'):
        burglary.draw(tmp_path / "b.svg")


@needs_graphviz
def test_the_picture_in_the_docs_says_what_its_command_draws(burglary):
    saved = words((ROOT / "docs" / "burglary.svg").read_text("utf-8"))
    assert sorted(saved) == sorted(words(burglary.draw(given="JohnCalls and MaryCalls").svg))


@needs_shared
@needs_graphviz
@pytest.mark.parametrize("name", ["alarm", "munin"])
def test_public_networks(name):
    kb = probkb.load(next(path for path in public_networks() if path.name == f"{name}.bif.gz"))
    picture = kb.draw(tables=True)
    assert len(cards(picture)) == {"alarm": 37, "munin": 20}[name]
    assert set(cards(picture)) < set(words(picture.svg))
