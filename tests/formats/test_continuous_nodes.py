"""Hugin's continuous nodes, GeNIe's noisy-max, and pgmpy's linear Gaussian networks."""

from random import Random

import pytest
from pytest import approx

import probkb
from tests.formats.test_files import mutations
from tests.support import ROOT

NET = (ROOT / "tests" / "formats" / "kiln.net").read_text()


def load(folder, text, name="kiln.net"):
    (folder / name).write_text(text)
    return probkb.load(folder / name)


def test_continuous_nodes_take_a_variance_for_each_case_of_their_discrete_parents(tmp_path):
    kb = load(tmp_path, NET)
    kb.save(tmp_path / "kiln.kb")
    for own in kb, probkb.load(tmp_path / "kiln.kb"):
        assert own.distribution("Heat").spread == approx((900, 20**0.5))
        # Fuel is the slower of the two discrete parents.
        found = own.distribution("Glow", given="Fuel = gas, Door = shut")
        assert found.spread == approx((-3 + 450, (5 + 2) ** 0.5))
        assert own.ask("E(Glow | Fuel = wood, Door = open)") == approx(1 - 9)
        assert own.ask("E(Heat | Fahrenheit = 1832)") == approx(1000)


@pytest.mark.filterwarnings("ignore:.*divided by its sum")
def test_a_damaged_file_gives_a_model_or_an_error_with_its_line():
    for text in mutations(NET, Random(0)):
        try:
            posteriors = probkb.loads(text, "net").posteriors()
        except probkb.ProbKBError as error:
            is_whole_file = "empty" in error.message or "passes 1e308" in error.message
            assert is_whole_file or error.place.line, text
        else:
            assert all(sum(each.values()) == approx(1) for each in posteriors.values()), text


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("normal(7, 0.25)", "", "Glow has 3 normals, but needs 4"),
        ("normal(7, 0.25)", "normal(7, 0)", "variances of Glow"),
        ("normal(7, 0.25)", "normal(7 * Fuel, 1)", "continuous parents"),
        ("normal(7, 0.25)", "normal(Heat * Heat, 1)", "continuous parents"),
        ("normal(7, 0.25)", "gamma(7, 1)", "expected normal"),
        ("potential (Door)", "potential (Door | Heat)", "continuous node Heat cannot be a parent"),
    ],
)
def test_faults_are_named(tmp_path, old, new, words):
    with pytest.raises(probkb.ProbKBError, match=f"line.*{words}"):
        load(tmp_path, NET.replace(old, new))


def test_a_noisy_max_from_genie_stays_one_at_any_width(tmp_path):
    states, names = '<state id="on"/><state id="off"/>', [f"c{i}" for i in range(60)]
    nodes = "".join(
        f'<cpt id="{x}">{states}<probabilities>0.1 0.9</probabilities></cpt>' for x in names
    )
    nodes += (
        '<noisymax id="Pain"><state id="bad"/><state id="mild"/><state id="none"/>'
        f"<parents>{' '.join(names)}</parents>"
        f"<parameters>{'0.1 0.2 0.7 0 0 1 ' * 60} 0 0 1</parameters></noisymax>"
    )
    kb = load(tmp_path, f"<smile><nodes>{nodes}</nodes></smile>", "wide.xdsl")
    assert kb.variables["Pain"] == ("bad", "mild", "none") and "noisy_max" in kb.source()
    for own in kb, probkb.loads(kb.source()):
        assert own.P("Pain = mild") == approx(0.99**60 - 0.97**60)
        assert own.P("c3 = on given Pain = none") == approx(0.07 / 0.97)


def test_pgmpy_s_linear_gaussians():
    models = pytest.importorskip("pgmpy.models")
    from pgmpy.factors.continuous import LinearGaussianCPD

    peer = models.LinearGaussianBayesianNetwork([("x 1", 2), (2, "y")])
    peer.add_cpds(
        LinearGaussianCPD("x 1", [1], 4),
        LinearGaussianCPD(2, [-5, 0.5], 4, ["x 1"]),
        LinearGaussianCPD("y", [4, -1], 3, [2]),
    )
    kb = probkb.from_pgmpy(peer)
    for own in kb, probkb.loads(kb.source()):
        assert own.distribution("y").spread == approx((8.5, 29**0.5))
