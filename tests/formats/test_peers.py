"""pyAgrum and pgmpy, in memory and through files, wherever they follow the format."""

import random

import pytest

import probkb
from probkb.errors import ModelError, TooLarge
from probkb.formats.files import read_file, read_text, write_file
from probkb.formats.interop import from_pgmpy, from_pyagrum, to_pgmpy, to_pyagrum
from tests.formats.support import AWKWARD, joint, random_document, utilities

DOCUMENTS = [random_document(random.Random(seed), fewest_states=2) for seed in range(12)]


def floats(network):
    return {world: float(p) for world, p in joint(network).items()}


def assert_pyagrum_agrees(bn, network, tolerance):
    for world, p in floats(network).items():
        states = bn.completeInstantiation()
        states.fromdict(dict(world))
        assert bn.jointProbability(states) == pytest.approx(p, abs=tolerance)


def assert_pgmpy_agrees(model, network):
    for world, p in floats(network).items():
        assert model.get_state_probability(dict(world)) == pytest.approx(p, abs=1e-12)


def test_pyagrum_in_memory():
    pytest.importorskip("pyagrum")
    names = [name for name in AWKWARD if name and name.isprintable()]
    for document in DOCUMENTS:
        assert_pyagrum_agrees(to_pyagrum(document), document.network, 1e-15)
    for document in DOCUMENTS + [random_document(random.Random(s), names) for s in range(30)]:
        assert joint(from_pyagrum(to_pyagrum(document))) == joint(document.network)


@pytest.mark.parametrize(
    "kind", ["OR", "AND", "NoisyOR", "NoisyORNet", "NoisyAND", "Logit", "MAX", "MIN", "COUNT"]
)
def test_pyagrum_nodes_that_are_rules(kind):
    gum = pytest.importorskip("pyagrum")
    bn, weighted = gum.fastBN("A;B;C"), kind.startswith(("Noisy", "Logit"))
    getattr(bn, f"add{kind}")(gum.RangeVariable("Y", "", 0, 1), *[0.1] * weighted)
    for name, p, weight in ("A", 0.3, 0.9), ("B", 0.4, 0.5), ("C", 0.8, 0.2):
        bn.cpt(name).fillWith([1 - p, p])
        bn.addWeightedArc(name, "Y", weight) if weighted else bn.addArc(name, "Y")
    kb = probkb.from_pyagrum(bn)
    assert_pyagrum_agrees(bn, kb.network, 1e-12)
    if kind == "OR":
        assert kb.P("Y = 1", given="C = 0") == pytest.approx(0.58)


def test_a_pyagrum_rule_too_wide_for_a_table_is_refused():
    gum = pytest.importorskip("pyagrum")
    bn = gum.fastBN(";".join(causes := [f"X{i}" for i in range(40)]))
    bn.addOR(gum.RangeVariable("Y", "", 0, 1))
    for cause in causes:
        bn.addArc(cause, "Y")
    with pytest.raises(TooLarge, match="the table of Y"):
        probkb.from_pyagrum(bn)


# pyAgrum reads XDSL and UAI with the first parent fastest, which is not their order.
@pytest.mark.parametrize("format", ["bif", "bifxml", "net"])
def test_pyagrum_reads_what_we_write(format, tmp_path):
    gum, path = pytest.importorskip("pyagrum"), tmp_path / f"x.{format}"
    for document in DOCUMENTS:
        write_file(document, path)
        assert_pyagrum_agrees(gum.loadBN(str(path)), document.network, 1e-6)


@pytest.mark.parametrize("format", ["bif", "bifxml", "net", "xdsl", "uai"])
def test_we_read_what_pyagrum_writes(format, tmp_path):
    gum, path = pytest.importorskip("pyagrum"), tmp_path / f"x.{format}"
    for document in DOCUMENTS:
        gum.saveBN(to_pyagrum(document), str(path))
        back, expected = floats(read_file(path).network), floats(document.network)
        if format == "uai":  # no names, but the same order
            back, expected = list(back.values()), list(expected.values())
        assert back == pytest.approx(expected, abs=1e-12)


def test_pyagrum_reads_our_influence_diagrams(tmp_path):
    diagrams, path = pytest.importorskip("pyagrum.influence_diagram"), tmp_path / "x.bifxml"
    document = read_text(
        "P(Flu) = 0.2\ndecide Pill in {take, skip, wait} after Flu\n"
        "U(Flu, Pill = take) = 10\nU(not Flu, Pill = wait) = 1"
    )
    write_file(document, path)
    assert utilities(read_file(path).network) == utilities(document.network)
    solver = diagrams.ShaferShenoyLIMIDInference(diagrams.loadID(str(path)))
    solver.makeInference()
    assert solver.MEU()["mean"] == pytest.approx(2.8)


def test_pgmpy_in_memory():
    pytest.importorskip("pgmpy")
    for document in DOCUMENTS:
        assert_pgmpy_agrees(to_pgmpy(document), document.network)
    for document in DOCUMENTS + [random_document(random.Random(s), AWKWARD) for s in range(30)]:
        assert joint(from_pgmpy(to_pgmpy(document))) == joint(document.network)


def test_pgmpy_parent_states_go_by_name():
    tabular = pytest.importorskip("pgmpy.factors.discrete").TabularCPD
    document = read_text("P(A) = 0.2\nP(B | A) = 0.9\nP(B | not A) = 0.4")
    model, names = to_pgmpy(document), {"A": ["false", "true"], "B": ["true", "false"]}
    model.add_cpds(tabular("B", 2, [[0.4, 0.9], [0.6, 0.1]], ["A"], [2], names))
    assert joint(from_pgmpy(model)) == joint(document.network)
    model.add_node("C")
    with pytest.raises(ModelError, match="C has no TabularCPD"):
        from_pgmpy(model)


@pytest.mark.parametrize(
    ("format", "peer"), [("bif", "BIF"), ("xml", "XMLBIF"), ("net", "NET"), ("xdsl", "XDSL")]
)
def test_pgmpy_through_files(format, peer, tmp_path):
    readwrite, path = pytest.importorskip("pgmpy.readwrite"), tmp_path / f"x.{format}"
    for document in DOCUMENTS[:2]:
        write_file(document, path)
        model = getattr(readwrite, f"{peer}Reader")(str(path)).get_model()
        assert_pgmpy_agrees(model, document.network)
        getattr(readwrite, f"{peer}Writer")(to_pgmpy(document)).write(str(path))
        assert floats(read_file(path).network) == pytest.approx(floats(document.network))


def test_pgmpy_opens_a_bif_file_whatever_the_names_were(tmp_path):
    reader, path = pytest.importorskip("pgmpy.readwrite").BIFReader, tmp_path / "x.bif"
    model = probkb.Model()
    names = [name for name in AWKWARD if name not in ("X", "True")]  # pgmpy ignores case
    for i, name in enumerate([*names, "(39.2, 44.1]", "f(x)", "a(b", "a{b", "a}b"]):
        model.table(f"Root{i}", [0.25, 0.75], [name, "other"])
        model.table(name, [[0.5, 0.5], [0.125, 0.875]], ["other", name], [f"Root{i}"])
        model.table(f"Leaf{i}", [[1, 0], [0.5, 0.5]], parents=[name])
    probkb.KnowledgeBase(model.network()).save(path, drop=["names"])
    ours, theirs = probkb.load(path), probkb.from_pgmpy(reader(str(path)).get_model())
    assert theirs.network.variables == ours.network.variables
    for mine, other in zip(ours.network.cpds, theirs.network.cpds):
        assert other.parents == mine.parents
        assert other.numbers.floats.tolist() == mine.numbers.floats.tolist()


def test_what_a_peer_cannot_hold_is_refused():
    for convert in (to_pgmpy, to_pyagrum):
        with pytest.raises(ModelError, match=r"these facts \(A\)"):
            convert(read_text("P(A) = 0.5\ntell A"))
    for convert in (from_pgmpy, from_pyagrum):
        with pytest.raises(ModelError, match="not str"):
            convert("alarm.bif")


def test_pyagrums_network_in_time_is_refused_by_name():
    ktbn = pytest.importorskip("pyagrum.ktbn")
    with pytest.raises(probkb.ModelError, match=r"KTBN is not read.*unroll"):
        probkb.from_pyagrum(ktbn.KTBN(2))
