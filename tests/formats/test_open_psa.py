"""Open-PSA fault trees."""

import json
import math
from fractions import Fraction
from itertools import product

import pytest

import probkb
from probkb import ProbKBError
from probkb.cli.app import invoke
from tests.support import SHARED, needs_shared

pytestmark = pytest.mark.filterwarnings("ignore:the mission time")

COOLING = """<?xml version="1.0"?>
<!DOCTYPE opsa-mef>
<opsa-mef name="Cooling">
  <label>Made-up numbers</label>
  <define-fault-tree name="Plant">
    <define-gate name="Overheats">
      <label>No water</label>
      <or><gate name="Left.Fails"/><event name="Plant.Right.Fails" type="gate"/></or>
    </define-gate>
    <define-component name="Left" role="private">
      <define-gate name="Fails">
        <and><basic-event name="Pump"/><event name="Power"/><house-event name="Summer"/></and>
      </define-gate>
      <define-basic-event name="Pump"><parameter name="wear"/></define-basic-event>
    </define-component>
    <define-component name="Right">
      <define-gate name="Fails" role="private">
        <or><basic-event name="Pump"/><house-event name="Test"/></or>
      </define-gate>
    </define-component>
  </define-fault-tree>
  <model-data>
    <define-basic-event name="Pump"><float value="1e-2"/></define-basic-event>
    <define-basic-event name="Power">
      <attributes><attribute name="room" value="4"/></attributes>
      <sub><int value="1"/><float value="0.7"/></sub>
    </define-basic-event>
    <define-parameter name="wear">
      <div><parameter name="Pump"/><int value="3"/></div>
    </define-parameter>
    <define-parameter name="Pump">
      <mul><float value="0.25"/><int value="2"/></mul>
    </define-parameter>
    <define-house-event name="Summer"><constant value="true"/></define-house-event>
    <define-house-event name="Test"/>
  </model-data>
</opsa-mef>
"""
A, B, C = (f'<basic-event name="{name}"/>' for name in "ABC")


def tree(formula=A, number='<float value="0.5"/>', more=""):
    events = "".join(f'<define-basic-event name="{x}">{number}</define-basic-event>' for x in "ABC")
    return (
        f'<opsa-mef><define-fault-tree name="T">\n<define-gate name="Top">{formula}</define-gate>'
        f"\n{events}\n{more}</define-fault-tree></opsa-mef>"
    )


TIME = "<system-mission-time/>"


def call(tag, *arguments):
    parts = (x if isinstance(x, str) else f'<float value="{x}"/>' for x in arguments)
    return f"<{tag}>{''.join(parts)}</{tag}>"


def events(names):
    return [f'<basic-event name="{name}"/>' for name in names]


def group(model, factors, members="WXYZ", whole=0.1):
    parts = call("members", *events(members)) + call("distribution", whole)
    parts += call("factors", *(call("factor", x) for x in factors))
    return f'<define-CCF-group name="G" model="{model}">{parts}</define-CCF-group>'


def test_components_parameters_and_house_events(tmp_path):
    (tmp_path / "cooling.xml").write_text(COOLING)
    kb = probkb.load(tmp_path / "cooling.xml")
    right = 1 - (1 - Fraction(1, 6) * Fraction(3, 10)) * Fraction(99, 100)
    assert kb.P("Overheats", exact=True) == right
    assert kb.P('"Plant.Left.Pump"', exact=True) == Fraction(1, 6)
    assert kb.P("Overheats", do="Test") == 1
    for name in ("cooling.kb", "tables.xml"):
        kb.save(tmp_path / name)
        assert probkb.load(tmp_path / name).P("Overheats") == pytest.approx(float(right))


@pytest.mark.parametrize(
    ("formula", "meaning"),
    [
        (f"<nand>{A}{B}{C}</nand>", lambda a, b, c: not (a and b and c)),
        (f"<nor>{A}{B}{C}</nor>", lambda a, b, c: not (a or b or c)),
        (f"<xor>{A}{B}{C}</xor>", lambda a, b, c: a ^ b ^ c),
        (f"<iff>{A}{B}</iff>", lambda a, b, c: a == b),
        (f"<iff>{A}{B}{C}</iff>", lambda a, b, c: (a == b) == c),
        (f"<imply>{A}<not>{B}</not></imply>", lambda a, b, c: not (a and b)),
        (f'<atleast min="2">{A}{B}{C}</atleast>', lambda *x: sum(x) >= 2),
        (f'<cardinality min="1" max="2">{A}{B}{C}</cardinality>', lambda *x: 1 <= sum(x) <= 2),
        (f'<or>{C}<constant value="false"/></or>', lambda a, b, c: c),
    ],
)
def test_connectives(formula, meaning):
    kb = probkb.loads(tree(formula), format="xml")
    for world in product([True, False], repeat=3):
        assert kb.P("Top", dict(zip("ABC", world))) == meaning(*world)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tree(number="<histogram/>"), "<histogram> is not supported"),
        (tree(number=call("sin", 1)), "<sin> is not supported"),
        (tree(number=call("periodic-test", *[1] * 11)), "needs 4 or 5 arguments, but has 11"),
        (tree(number=call("uniform-deviate", 0, TIME)), "a deviate takes plain numbers"),
        (tree(number=call("lognormal-deviate", 0.1, 1, 0.95)), "an error factor above 1"),
        (tree(number=call("ite", call("lt", TIME, 9), 0, 1)), "a param stands as a symbol"),
        (tree(number='<system-mission-time unit="years"/>'), "in hours"),
        (tree(more='<define-event-tree name="E"/>'), "<define-event-tree> is not supported"),
        (tree(more="<define-substitution/>"), "<define-substitution> is not supported"),
        (tree(more='<define-alignment name="E"/>'), "<define-alignment> is not supported"),
        (tree(more='<define-CCF-group name="G"/>'), "needs one <members>"),
        (tree(more=group("gamma-factor", [0.1])), "a model: beta-factor"),
        (tree(more=group("MGL", [0.1] * 4)), "one factor a level, from 2 to at most 4"),
        (tree(more=group("phi-factor", [0.5, 0.1])), "must sum to 1"),
        (tree(more=group("beta-factor", [1.1])), "from 0 to 1"),
        (tree(more=group("MGL", [0.1] * 19, "DEFGHIJKLMNOPQRSUVWX")), "4,096 subsets"),
        (tree(f"<inhibit>{A}</inhibit>"), "<inhibit> is not supported"),
        (tree('<event name="D"/>'), "the event D is not defined"),
        (tree('<gate name="A"/>'), "A is a <basic-event>, not a <gate>"),
        (tree('<gate name="Top"/>'), "cycle"),
        (tree(more='<define-parameter name="p"><parameter name="p"/></define-parameter>'), "cycle"),
        (tree(more='<define-house-event name="A"/>'), "A is defined twice"),
        (tree(number=""), "A needs one probability"),
        (tree(number='<float value="1.5"/>'), "from 0 to 1"),
        (tree(number='<float value="0,5"/>'), "expected a number"),
        (tree(number='<div><int value="1"/><int value="0"/></div>'), "divides by 0"),
        (tree(f"<not>{A}{B}</not>"), "needs 1 argument"),
        (tree(f"<atleast>{A}{B}</atleast>"), "needs min"),
        (tree("<not>" * 200 + A + "</not>" * 200), "nests more than"),
    ],
)
def test_the_rest_is_refused_by_name_and_line(text, message):
    with pytest.raises(ProbKBError, match=message) as raised:
        probkb.loads(text, format="xml")
    assert raised.value.place.line > 1


def test_an_exponential_is_the_chance_of_failing_by_a_time(tmp_path):
    (path := tmp_path / "pump.xml").write_text(
        '<opsa-mef><model-data><define-basic-event name="Pump"><exponential><float value="1e-24"/>'
        '<int value="8760"/></exponential></define-basic-event></model-data></opsa-mef>'
    )
    probkb.load(path).save(tmp_path / "pump.kb")
    for each in (path, tmp_path / "pump.kb"):
        assert probkb.load(each).P("Pump") == pytest.approx(8.76e-21, rel=1e-12, abs=0)


# The numbers beside SCRAM's name below are what SCRAM 0.16.2 printed for the same text.


@pytest.mark.parametrize(
    ("expression", "of_scram"),
    [
        (call("GLM", 0.02, 1e-3, 0.01, TIME), [0.02, 0.0499981, 0.0673055, 0.0909005, 0.0909091]),
        (call("Weibull", 9000, 1.7, 100, TIME), [0, 0, 0, 0.013561, 0.608054]),
        (
            call("periodic-test", 1e-4, 720, 100, TIME),
            [0, 0.00498752, 0.00995017, 0.0694691, 0.001998],
        ),
        (
            call("periodic-test", 1e-3, 0.01, 720, 100, TIME),
            [0, 0.0487706, 0.0951626, 0.50818, 0.410024],
        ),
    ],
    ids=["GLM", "Weibull", "instant repair", "slow repair"],
)
def test_built_in_expressions_over_the_mission_time(expression, of_scram):
    with pytest.warns(UserWarning, match="8,760 hours"):
        kb = probkb.loads(tree(number=expression), format="xml")
    times, wanted = [0, 50, 100, 820, 8760], pytest.approx(of_scram, rel=1e-5)
    saved = probkb.loads(kb.source())
    assert kb.sweep("Top", mission_time=times).values == wanted
    assert [saved.with_params(mission_time=t).P("Top") for t in times] == wanted


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        (call("mean", call("abs", -0.1), call("min", 0.3, 0.5), call("max", 0, 0.2)), 0.2),
        (call("div", call("mod", 7, 4), call("ceil", 9.5), call("floor", 2.5)), 0.15),
        (call("mul", call("log10", 2), call("pow", 0.5, 1.5)), math.log10(2) * 0.5**1.5),
        (call("div", call("log", call("sqrt", call("exp", 3))), "<pi/>"), 1.5 / math.pi),
        (call("ite", call("and", call("lt", 1, 2), call("not", call("df", 1, 1))), 0.1, 0.2), 0.1),
        (call("switch", call("case", call("geq", 1, 2), 0.1), call("case", 1, 0.2), 0.3), 0.2),
    ],
)
def test_arithmetic_and_conditions(expression, value):
    assert probkb.loads(tree(number=expression), "xml").P("Top") == pytest.approx(value)


@pytest.mark.parametrize(
    ("deviate", "mean", "high"),
    [
        (call("uniform-deviate", 0.1, 0.3), 0.2, 0.29),
        (call("normal-deviate", 0.2, 0.01), 0.2, 0.21645),
        (call("lognormal-deviate", 0.01, 3, 0.95), 0.01, 0.024),
        (call("lognormal-deviate", -5, 0.5), math.exp(-4.875), 0.015336),
        (call("gamma-deviate", 1, 0.01), 0.01, 0.029957),
        (call("beta-deviate", 1, 9), 0.1, 0.28313),
    ],
)
def test_each_deviate_is_a_param_of_its_own(deviate, mean, high):
    kb = probkb.loads(tree(call("and", A, B), deviate), "xml")
    assert kb.P("A") == pytest.approx(mean)
    assert kb.uncertainty("A", samples=100_000).high == pytest.approx(high, rel=0.02)
    found = probkb.loads(kb.source()).uncertainty("Top", samples=100_000)
    assert found.mean == pytest.approx(mean**2, rel=0.02) and set(found.tornado) == {"p_A", "p_B"}


@pytest.mark.parametrize(
    ("expression", "hours", "wanted"),
    [
        (call("periodic-test", 1e-4, 0.5, 24, 0, TIME), 26280, 0.00239666),
        (call("periodic-test", 1e-4, 2, 6, 0, TIME), 8760, 0.000599794),
        (call("GLM", 0, 1.3e-3, 12, TIME), 175200, 1.3e-3 / 12.0013),
    ],
    ids=["daily tests", "many tests a year", "quick repair"],
)
def test_long_missions(expression, hours, wanted):
    kb = probkb.loads(tree(number=expression), "xml")
    found = kb.with_params(mission_time=hours).P("Top"), kb.function("Top", "mission_time")(hours)
    assert found == pytest.approx((wanted, wanted), rel=1e-5)


def test_a_weibull_is_flat_before_it_starts():
    kb = probkb.loads(tree(number=call("Weibull", 9000, 0.5, 100, TIME)), "xml")
    assert kb.function("Top", "mission_time").gradient(50) == (0,)


@pytest.mark.parametrize("name", ["floor", "exp", "a", "mission_time", "rest", "and"])
def test_a_deviate_never_takes_a_name_that_means_something_else(name):
    rate = f'<define-parameter name="{name}">{call("uniform-deviate", 0, 0.02)}</define-parameter>'
    number = call("periodic-test", f'<parameter name="{name}"/>', 70, 0, TIME)
    kb = probkb.loads(tree(number=number, more=rate), "xml")
    assert probkb.loads(kb.source()).P("Top") == pytest.approx(1 - math.exp(-0.1))


def test_a_parameter_is_drawn_once_for_all_who_use_it():
    shared = f'<define-parameter name="a-1">{call("uniform-deviate", 0, 1)}</define-parameter>'
    kb = probkb.loads(tree(call("and", A, B), '<parameter name="a-1"/>', shared), "xml")
    found = kb.uncertainty("Top", samples=100_000)
    assert found.mean == pytest.approx(1 / 3, rel=0.02) and list(found.tornado) == ["a_1"]


@pytest.mark.parametrize(
    ("model", "factors", "of_scram"),
    [
        ("beta-factor", [0.2], 0.0537383),
        ("MGL", [0.2, 0.3, 0.4], 0.0678903),
        ("MGL", [0.2, 0.3], 0.0686378),
        ("alpha-factor", [0.7, 0.2, 0.06, 0.04], 0.0924931),
        ("phi-factor", [0.7, 0.2, 0.06, 0.04], 0.161708),
    ],
)
def test_common_cause_groups(model, factors, of_scram):
    top = f'<atleast min="2">{"".join(events("WXYZ"))}</atleast>'
    for whole in 0.1, call("uniform-deviate", 0, 0.2):
        kb = probkb.loads(tree(top, more=group(model, factors, whole=whole)), "xml")
        assert probkb.loads(kb.source()).P("Top") == pytest.approx(of_scram, rel=1e-5)


@pytest.fixture
def folder(tmp_path):
    (inner := tmp_path / "models").mkdir()
    data = call(
        "model-data", '<define-basic-event name="D"><float value="0.25"/></define-basic-event>'
    )
    for path in inner / "data.xml", inner / "data.txt", tmp_path / "outside.xml":
        path.write_text(f"<opsa-mef>\n{data}</opsa-mef>")
    return inner


def including(folder, include):
    text = tree('<event name="D"/>').replace("</opsa-mef>", f"{include}</opsa-mef>")
    (folder / "tree.xml").write_text(text)
    return folder / "tree.xml"


def test_a_model_in_several_files(folder, capsys):
    files = [including(folder, ""), folder / "data.xml"]
    assert probkb.load(files).P("Top") == probkb.load([*files[::-1], *files]).P("Top") == 0.25
    assert invoke(["ask", str(files[0]), "Top", "--with", str(files[1])]) == 0
    assert capsys.readouterr().out == "P(Top) = 0.25\n"
    with pytest.raises(ProbKBError, match="--with FILE"):
        probkb.load(files[0])
    with pytest.raises(ProbKBError, match=r"outside\.xml, line 2: D is defined twice"):
        probkb.load([*files, folder.parent / "outside.xml"])
    with pytest.raises(ProbKBError, match="only an Open-PSA model"):
        probkb.load([probkb.examples()["oil"], files[1]])


def test_includes_stay_within_the_root(folder):
    xinclude = '<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="data.xml"/>'
    for include in '<include file="data.xml"/><include file="tree.xml"/>', xinclude:
        assert probkb.load(including(folder, include), root=folder).P("Top") == 0.25
    for file, message in ("../outside.xml", "only files inside"), ("data.txt", "only .xml files"):
        path = including(folder, f'<include file="{file}"/>')
        assert probkb.load(path).P("Top") == 0.25
        with pytest.raises(ProbKBError, match=rf"tree\.xml, line 4: .*{message}"):
            probkb.load(path, root=folder)


@needs_shared
def test_the_examples_of_scram():
    examples = SHARED / "hard" / "open_psa"
    for case in json.loads((examples / "expected.json").read_text()):
        kb = probkb.load([examples / name for name in case["files"]])
        assert kb.P(case["of"]) == pytest.approx(case["P"], rel=1e-5)
        if "mean" in case:  # SCRAM's own has a standard error of up to 0.002.
            assert kb.uncertainty(case["of"], samples=10**5).mean == pytest.approx(
                case["mean"], abs=0.003
            )
