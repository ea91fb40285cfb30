"""Building a network in Python."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy

import probkb
from probkb import Density, KnowledgeBase, Model, ModelError, ProbKBError

ROWS = [[0.1, 0.9], [0.6, 0.4], [0.35, 0.65], [0.05, 0.95], [0.45, 0.55], [0.8, 0.2]]


@pytest.mark.parametrize(
    "tenth",
    [
        0.1,
        np.float64(0.1),
        np.float32(0.1),
        Decimal("0.1"),
        Fraction(1, 10),
        "10%",
        "1/10",
        sympy.Rational(1, 10),
        sympy.Float(0.1),
    ],
    ids=repr,
)
def test_a_tenth_is_a_tenth_however_it_comes(tenth):
    kb = KnowledgeBase(Model().add("A", tenth).add("W", {"a": tenth, "b": ...}))
    assert kb.P("A, W = a", exact=True) == Fraction(1, 100)


@pytest.mark.parametrize(
    "rows", [ROWS, np.reshape(ROWS, (2, 3, 2)), np.float32(ROWS), np.array(ROWS).astype(str)]
)
def test_rows_count_with_the_last_parent_fastest(rows):
    model = Model().table("Crop", rows, ["good", "poor"], ["Soil", "Water"])
    model.table("Soil", [0.3, 0.7], ["clay", "sand"])
    model.add("Water", {"low": 0.2, "mid": 0.5, "high": "rest"})
    assert KnowledgeBase(model).P("Soil = clay", "Crop = good", exact=True) == Fraction(51, 184)


def test_each_call_is_a_line_of_a_kb_file(tmp_path):
    Flu, Weather, rain, f = sympy.symbols("Flu Weather rain f")
    model = Model().param(f, 0.05).add(Flu, 2 * f).add(Weather, {rain: 0.3, "sun": 0.7})
    model.add("Wet", 0.9, sympy.Eq(rain, Weather)).add("Wet", 0.1, "otherwise")
    model.noisy_or("Fever", {Flu: 0.8, "true": 0.01}).define("Ill", Flu | sympy.Symbol("Fever"))
    model.add("Temp", Density("Normal", (37, 1)))
    model.decision("Go", ["yes", "no"], after="Wet").utility({"Go": "yes", "Wet": False}, 10)
    KnowledgeBase(model).save(tmp_path / "built.kb")
    for kb in (KnowledgeBase(model), probkb.load(tmp_path / "built.kb")):
        assert kb.P("Wet") == pytest.approx(0.34)
        assert kb.P("Ill") == pytest.approx(0.109)
        assert kb.P("Temp > 37") == pytest.approx(0.5)
        assert kb.decide().utility == pytest.approx(6.6)


def test_a_table_may_come_before_the_joint_table_of_its_parent():
    model = Model().table("B", [[0.1, 0.9], [0.2, 0.8]], parents="A")
    kb = KnowledgeBase(model.world("A", 0.3).world("not A", 0.7))
    assert kb.P("B", exact=True) == Fraction(17, 100)


def test_a_network_does_not_change_with_what_it_was_built_from():
    row, array = {"a": 0.5, "b": 0.5}, np.array([0.5, 0.5])
    model = Model().add("W", row).table("A", array)
    row["a"] = array[0] = 0
    kb = KnowledgeBase(model)
    assert len(KnowledgeBase(model.add("B", 1)).variables) == 3
    assert (len(kb.variables), kb.P("W = a, A")) == (2, 0.25)


def test_a_call_that_fails_leaves_the_model_usable():
    model = Model().add("A", 0.5)
    for call in (lambda: model.table("B", [[1], [0.5, 0.5]]), lambda: model.world("B, A", 1)):
        with pytest.raises(ModelError):
            call()
    assert KnowledgeBase(model.add("B", 0.5)).P("A, B") == 0.25


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("add", ("A", None), "not a finite number"),
        ("add", ("A", float("nan")), "not a finite number"),
        ("add", ("A", [0.3, 0.7]), "names its states"),
        ("add", ("A", {}), "is empty"),
        ("add", ("A", {1: 0.5, "1": 0.5}), "states twice"),
        ("add", ("A", 0.5, True), "Python bool"),
        ("add", ("A", Density("Normal", 3)), "wrong count"),
        ("table", ("A", [0.3, 0.6]), "the row of A sums to 0.9"),
        ("table", ("A", [0.3, float("nan")]), "holds nan"),
        ("table", ("A", [0.3, 0.3, 0.4]), r"it needs \(2,\)"),
        ("table", ("A", [0.3, 0.7], {"a", "b"}), "in order"),
        ("table", ("A", [0.3, 0.7], 2), "list of names"),
        ("table", ("A", [0.3, 0.7], ["a", "a"]), "state a twice"),
        ("table", ("A", ROWS, ["a", "b"], ["Typo"]), "parent Typo"),
        ("noisy_or", ("A", ["B"]), "maps causes to probabilities"),
        ("noisy_or", ("A", {}), "needs a cause"),
        ("decision", ("D", 3), "list of names"),
        ("decision", ("D", []), "no states"),
        ("param", ("rest",), "cannot be the name"),
        ("param", ("and",), "cannot be the name"),
        ("utility", ("true", None), "not a finite number"),
    ],
)
def test_bad_arguments(call, arguments, message):
    with pytest.raises(ProbKBError, match=message):
        getattr(Model(), call)(*arguments).network()


def test_a_model_takes_only_text_for_its_name():
    kb = probkb.load("burglary")
    for other in (kb, kb.network, Model(), [("A", "B")]):
        with pytest.raises(ProbKBError, match="starts an empty model"):
            Model(other)


def test_a_model_keeps_an_equation_with_its_variable_first(tmp_path):
    turned = sympy.Eq(*sympy.symbols("rain Weather"))
    model = Model().add("Weather", {"sun": 0.7, "rain": 0.3}).add("Rain", Density("Normal", (0, 1)))
    model.define("Wet", turned).noisy_or("Slip", {turned: 0.5}).utility(turned, 1)
    kb = KnowledgeBase(model.add("Cold", 0.9, turned).add("Cold", 0, "otherwise"))
    assert kb.parents("Wet") == kb.parents("Slip") == kb.parents("Cold") == ("Weather",)
    assert kb.P("Wet, Slip, Cold") == pytest.approx(0.135)
    kb.save(tmp_path / "saved.kb")
    assert (tmp_path / "saved.kb").read_text().count("Weather = rain") == 4


def test_integers_name_variables():
    model = Model().add(0, 0.5).table(1, ROWS[:2], parents=0).noisy_or(2, {1: 0.5})
    kb = KnowledgeBase(model)
    assert not kb.independent(0, 2)
    assert kb.independent(np.int64(0), [2], given=1)
    assert kb.markov_blanket(0) == {"1"}
    assert kb.reorder(range(2, -1, -1)).parents(0) == ("1",)
    assert kb.P(2, given=0) == pytest.approx(0.05)
    kb.tell(0, likelihood={"true": 3, "false": 1})
    assert kb.P(0) == pytest.approx(0.75)
    with pytest.raises(ModelError, match="list of names"):
        Model().table("A", [1], states=1)


def test_a_slip_among_numbered_variables_is_not_turned_round():
    model = Model().table(1, [0.25] * 4, states=range(4)).table(2, [0.5] * 2, states=range(2))
    kb = KnowledgeBase(model.table(4, [1], states=["x"]))
    for slip in ({2: 4}, {3: 1}, "3 = 1"):
        with pytest.raises(probkb.UnknownName):
            kb.P(slip)


def test_a_fault_across_an_include_names_the_files(tmp_path):
    (tmp_path / "part.kb").write_text("P(A) = 0.5\nP(B | A) = 0.1\nC := D\n")
    for lines, fault in [
        ("P(B) = 0.2\nP(D) = 1", "overlap"),
        ("P(B | not A, D) = 0.2\nP(D) = 1", "gap"),
        ("D := not C\nP(B | not A) = 0.2", "cycle"),
    ]:
        (tmp_path / "top.kb").write_text(f'include "part.kb"\n{lines}\n')
        with pytest.raises(ModelError, match=fault) as error:
            probkb.load(tmp_path / "top.kb")
        assert f" of {tmp_path / 'part.kb'}" in error.value.message
        assert f"2 of {tmp_path / 'top.kb'}" in error.value.message


@pytest.mark.parametrize("row", ["0.5", "Normal(0, 1)"])
@pytest.mark.parametrize("rest", ["not Rain", "otherwise"])
def test_a_slip_of_case_is_named(row, rest):
    with pytest.raises(ModelError, match=r"Wet \(line 2\) and wet \(line 3\) differ only in case"):
        probkb.loads(f"P(Rain) = 0.5\nP(Wet | Rain) = {row}\nP(wet | {rest}) = {row}")


def test_a_fixed_param_is_said_to_be_fixed():
    kb = probkb.loads("param f\nparam g\nP(A) = f g").with_params(f=0.5).with_params(g=1)
    for call in (
        lambda: kb.with_params(f=0.1),
        lambda: kb.ask("P(A) / f"),
        lambda: kb.ask("f"),
        lambda: kb.prove("P(A) = f"),
    ):
        with pytest.raises(ProbKBError, match=r"fixed f at 0\.5"):
            call()
