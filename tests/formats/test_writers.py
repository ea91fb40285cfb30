"""What is written reads back the same, and what a format cannot hold is refused by name."""

import random
from dataclasses import replace
from fractions import Fraction

import pytest
import sympy

import probkb
from probkb.errors import ModelError
from probkb.formats.document import Document
from probkb.formats.files import read_file, read_text, write_file, write_text
from probkb.logic.tree import TRUE, And, Is, Name
from probkb.model.building.builder import Model
from probkb.model.cpds import Density, DensityCPD
from probkb.model.facts import Fact, make_fact
from probkb.model.formulas.conditions import Condition
from probkb.model.network import Network
from probkb.model.variables.variable import Variable
from tests.formats.support import AWKWARD, SAMPLES, joint, marginal, random_document, utilities
from tests.support import ROOT

FOREIGN = ["bif", "xml", "net", "xdsl", "uai"]
EVERY_KIND_OF_LINE = """\
param f = 0.05
param g

P(Flu) = f

P(Sky) = {sun: 1/3, rain: 2/3, "hail stones": 0}

P(Wet | Sky in {rain, "hail stones"}) = 0.9
P(Wet | otherwise) = f*g

P(Fever) = noisy_or(Flu: 0.8, Wet and not Flu: 0.1, true: 0.01)

Trouble := Fever or (Wet xor Flu)

decide Rest in {yes, no} after Fever

U(Rest = yes) = -10
U(Rest = no and Flu) = -100/3

expect P(Flu) ≈ 0.0500
tell Wet
tell Fever likelihood 4 : 1
expect Flu independent Sky
tell Sky probability {sun: 0.2, rain: 0.8, "hail stones": 0}
"""
DIAGRAM = """
P(Flu) = 0.1
P(Fever) = noisy_or(Flu: 0.8, true: 0.1)
decide Pill in {take, skip} after Fever
P(Well | Flu, Pill = skip) = 0.2
P(Well | otherwise) = 0.9
U(Pill = take) = -1.5
U(Well or not Flu) = 10
U(Flu, Well) = 2e30
U(true) = 7
"""


def test_a_kb_file_is_written_as_it_was_stated():
    assert write_text(read_text(EVERY_KIND_OF_LINE)) == EVERY_KIND_OF_LINE


@pytest.mark.parametrize("path", sorted((ROOT / "kb").glob("*.kb")), ids=lambda path: path.stem)
def test_bundled_models_survive_saving(path):
    before = read_file(path)
    after = read_text(text := write_text(before))
    assert write_text(after).replace(" and ", ", ") == text.replace(" and ", ", ")
    assert after.network.variables == before.network.variables
    assert after.network.parents == before.network.parents
    assert [e.claim for e in after.expectations] == [e.claim for e in before.expectations]
    for old, new in zip(before.network.cpds, after.network.cpds):
        if hasattr(old, "numbers"):
            assert (old.numbers.exact == new.numbers.exact).all()
        assert getattr(old, "densities", None) == getattr(new, "densities", None)


@pytest.mark.parametrize("seed", range(60))
def test_kb_keeps_any_names_and_exact_numbers(seed, tmp_path):
    network = random_document(random.Random(seed), AWKWARD, hundredths=False).network
    write_file(Document(network), tmp_path / "x.kb")
    back = read_file(tmp_path / "x.kb").network
    assert (back.variables, back.parents) == (network.variables, network.parents)
    assert joint(back) == joint(network)


@pytest.mark.parametrize("name", AWKWARD, ids=ascii)
def test_any_name_can_stand_in_any_kind_of_line(name):
    symbol, option = sympy.Symbol(name), Is("Choice", (name,))
    models = [
        Model().add(name, 0.5).define("Same", symbol).noisy_or("Or", [(symbol, 0.5)]),
        Model().add("Coin", 0.5).define(name, "Coin"),
    ]
    for model in models:
        model.decision("Choice", [name, "other"], [name]).utility(And((option, Name(name))), 1)
        network = model.table("Die", [0.5, 0.5], [name, "other"]).network()
        facts = (
            Fact(symbol),
            Fact(Is("Die", (name,))),
            make_fact(network, symbol, likelihood=(2, 1)),
            make_fact(network, "Die", probability={name: 0.25, "other": 0.75}),
        )
        back = read_text(write_text(Document(network, facts)))
        assert (back.facts, back.network.variables) == (facts, network.variables)
        assert (joint(back.network), utilities(back.network)) == (
            joint(network),
            utilities(network),
        )


@pytest.mark.parametrize(
    "row", [[0.333, 0.333, 0.333], [1.000001, 0, 0], [1e-320, 1, 0], [0.3, 0.70001], [0.3, 0.7]]
)
def test_rescaled_rows_keep_their_exact_values(row):
    network = Model().table("A", row, ["true", "false", "maybe"][: len(row)]).network()
    assert joint(read_text(write_text(Document(network))).network) == joint(network)


def test_densities_are_written_to_kb_and_refused_elsewhere():
    densities = DensityCPD((Condition(TRUE),), (Density("Normal", (Fraction(-1, 3), Fraction(2))),))
    document = Document(Network([Variable("Temp", ())], [densities]))
    assert write_text(document) == "P(Temp) = Normal(-1/3, 2)\n"
    with pytest.raises(ModelError, match="continuous variable Temp"):
        write_text(document, "net")


def test_a_joint_table_in_params_becomes_rational_functions():
    network = read_text(
        "param a\nparam b\nP(A, B) = a\nP(A, not B) = b\nP(not A, B) = a^2\n"
        "P(not A, not B) = rest\nP(C) = 1/(2 + a)^2"
    ).network
    back = joint(read_text(write_text(Document(network))).network)
    assert all(sympy.cancel(back[world] - p) == 0 for world, p in joint(network).items())


def test_an_expect_line_whose_facts_were_retracted_has_them_as_conditions():
    document = read_text("P(A) = 0.5\ntell A\nexpect P(\nA) = 1")
    text = write_text(replace(document, facts=()))
    assert text == "P(A) = 0.5\nexpect P(A given A) = 1"


@pytest.mark.parametrize("format", FOREIGN)
def test_random_networks_with_awkward_names_go_through_every_writer(format, tmp_path):
    path, renamed = tmp_path / f"x.{format}", 0
    for seed in range(80):
        document = random_document(random.Random(seed), AWKWARD, 2 if format == "xdsl" else 1)
        notices = write_file(document, path, drop=["names"])
        network, back = document.network, read_file(path).network
        if notices:
            renamed += 1
            with pytest.raises(ModelError, match="cannot hold these names"):
                write_text(document, format)
            assert sorted(joint(back).values()) == sorted(joint(network).values())
        else:
            assert joint(back) == joint(network)
    assert renamed


@pytest.mark.parametrize("format", FOREIGN[:-1])
def test_each_name_is_kept_or_reported(format, tmp_path):
    for name in AWKWARD:
        model = Model().table(name, [0.25, 0.75], [name, "other"])
        document = Document(model.table("Child", [[1, 0], [0.5, 0.5]], parents=[name]).network())
        notices = write_file(document, tmp_path / f"x.{format}", drop=["names"])
        back = read_file(tmp_path / f"x.{format}").network
        assert len(notices) == (back.variables[0].name != name) + (
            back.variables[0].states[0] != name
        )
        assert marginal(back, "Child", "true") == Fraction(5, 8)


def test_substitute_names_are_readable_and_distinct(tmp_path):
    document = read_text('P("Größe") = {"<5": 0.1, "a b": 0.2, "a-b": 0.3, a_b: 0.3, "-1": 0.1}')
    notices = write_file(document, tmp_path / "x.xdsl", drop=["names"])
    states = read_file(tmp_path / "x.xdsl").network.variables[0].states
    assert states == ("lt_5", "a_b_2", "a_b_3", "a_b", "minus_1")
    assert notices[0] == 'renamed Größe = "<5" to lt_5'


@pytest.mark.parametrize("format", ["xml", "net", "xdsl"])
def test_decisions_and_utilities_are_written(format):
    network = read_text(DIAGRAM).network
    back = read_text(write_text(Document(network), format), format).network
    assert (joint(back), utilities(back)) == (joint(network), utilities(network))
    assert back.cpds[back.index("Pill")].after == ("Fever",)


@pytest.mark.parametrize("line", ["P(Lone) = {only: 1}", "decide Lone in {only}"])
def test_xdsl_cannot_hold_a_variable_with_one_state(line, tmp_path):
    with pytest.raises(ModelError, match=r"only one state \(Lone\)"):
        probkb.loads(f"P(A) = 0.5\n{line}").save(tmp_path / "x.xdsl", drop=["names"])
    assert not list(tmp_path.iterdir())


def test_bif_cannot_hold_an_interval_as_a_state(tmp_path):
    kb = probkb.loads('P(Temp) = {"(39.2, 44.1]": 0.25, "<5": 0.75}')
    with pytest.raises(ModelError, match=r'these names \(Temp = "\(39.2, 44.1\]"\)'):
        kb.save(tmp_path / "x.bif")
    kb.save(tmp_path / "x.bif", drop=["names"])
    assert probkb.load(tmp_path / "x.bif").P({"Temp": "39_2_44_1"}) == 0.25


def test_a_rare_state_stays_possible():
    text = write_text(read_text("P(A) = 1e-700"), "bif")
    assert abs(marginal(read_text(text, "bif").network, "A", "true") * 10**700 - 1) < 1e-15


def test_what_a_format_cannot_hold_is_refused_before_the_file_is_touched(tmp_path):
    document = read_text(f"param f = 0.2\nP('a\"b') = f\n{DIAGRAM}tell Fever\nexpect P(Fever) = 1")
    path = tmp_path / "x.bif"
    path.write_text("old")
    named = {"facts": "Fever", "decisions": "Pill", "params": "f", "names": '"a\\"b"'}
    for kind, name in named.items():
        with pytest.raises(ModelError) as caught:
            write_file(document, path, drop=named.keys() - {kind})
        assert f"these {kind} ({name})" in str(caught.value)
    with pytest.raises(ModelError, match="'fats' cannot be dropped"):
        write_file(document, path, drop=["fats"])
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
    assert write_file(document, path, drop=named) == [
        "dropped the facts: Fever",
        "put numbers in the place of the params: f",
        "gave each option an equal chance in: Pill",
        "dropped the utilities (4)",
        "left out the expect lines (1)",
        'renamed "a\\"b" to a_b',
    ]
    assert marginal(read_file(path).network, "a_b", "true") == Fraction(1, 5)


def test_netica_files_are_not_written():
    with pytest.raises(ModelError, match="read but not written"):
        write_text(read_file(SAMPLES / "pump.kb"), "dne")


def test_bif_keeps_an_only_state_that_has_a_space(tmp_path):
    model = probkb.Model().table("L", [1.0], ["a b"]).table("C", [[0.2, 0.8]], ["x", "y"], ["L"])
    probkb.KnowledgeBase(model).save(path := tmp_path / "x.bif")
    assert probkb.load(path).network.variables[0].states == ("a b",)
    reader = pytest.importorskip("pgmpy.readwrite").BIFReader(str(path))
    assert reader.get_model().states == {"L": ["a b"], "C": ["x", "y"]}
