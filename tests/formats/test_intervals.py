"""Interval nodes keep their edges, or the loss is named."""

import pytest

import probkb

NET = """net {}
node Age { states = (%s); subtype = interval; state_values = (-infinity 0.5 65 infinity); }
potential (Age) { data = (0.1 0.7 0.2); }
"""


@pytest.mark.parametrize("labels", ['"" "" ""', '"baby" "adult" "old"'])
def test_net_to_net(labels, tmp_path):
    kb = probkb.loads(NET % labels, "net")
    assert kb.save(tmp_path / "again.net") == []
    again = probkb.load(tmp_path / "again.net")
    assert again.variables == kb.variables
    assert (again.P("Age >= 65"), again.P("Age = 30")) == pytest.approx((0.2, 0.7))


@pytest.mark.parametrize("name", ["a.bif", "a.xml", "a.xdsl"])
def test_a_format_without_edges_says_so(name, tmp_path):
    (notice,) = probkb.loads(NET % '"baby" "adult" "old"', "net").save(tmp_path / name)
    assert notice == "left out the edges of the intervals of Age"


def test_a_temporal_clone_is_refused_by_name():
    with pytest.raises(probkb.ModelError, match=r"T_Age .* temporal nodes are not supported"):
        probkb.loads(NET % '"" "" ""' + "temporal T_Age : Age { }", "net")


def test_pyagrums_round_ends_take_every_value_beyond_them():
    gum = pytest.importorskip("pyagrum")
    variable = gum.DiscretizedVariable("X", "", [0.25, 8.5, 10, 20])
    variable.setEmpirical(True)
    (network := gum.BayesNet()).add(variable)
    network.cpt("X").fillWith([0.1, 0.3, 0.6])
    kb = probkb.from_pyagrum(network)
    assert kb.variables["X"] == ("(0.25;8.5[", "[8.5;10[", "[10;20)")
    assert kb.score({"X": [-5, 0.25, 8.5, 20, 99]}) == pytest.approx([0.1, 0.1, 0.3, 0.6, 0.6])
    assert kb.P("X < 8.5") == pytest.approx(0.1)
    with pytest.raises(probkb.UnknownName, match="outside the intervals"):
        probkb.loads('P(X) = {"(0;5]", "(5;9)"}').P("X = 10")
