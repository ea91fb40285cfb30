"""Fitting densities."""

import numpy as np
import pytest
from pytest import approx

import probkb
from probkb.errors import ModelError
from probkb.model.distributions.families import FAMILIES, family_of
from tests.data.support import blanked

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PAIRS = {
    "Normal": [(1e9, 0.5), (1e9 + 2, 2)],
    "LogNormal": [(1, 0.5), (2, 0.25)],
    "Uniform": [(-1, 2), (1, 5)],
    "Exponential": [(0.5,), (4,)],
    "Gamma": [(0.5, 2), (30, 0.1)],
    "Beta": [(0.7, 2), (20, 5)],
}


def model(family, rows):
    one, other = (f"{family}({', '.join(map(str, row))})" for row in rows)
    return probkb.loads(f"P(A) = 0.4\nP(X | A) = {one}\nP(X | not A) = {other}")


def parameters(kb, name="X"):
    cpd = kb.network.cpds[kb.network.index(name)]
    return np.array([density.parameters for density in cpd.densities], float)


@pytest.mark.parametrize("family", PAIRS)
def test_densities_recover_the_parameters_of_their_samples(family, tmp_path):
    rows = model(family, PAIRS[family]).sample(20_000, seed=1)
    probkb.fit("A -> X", rows, densities={"X": family}).save(tmp_path / "fit.kb")
    found = parameters(probkb.load(tmp_path / "fit.kb"))
    assert found == approx(np.array(PAIRS[family]), rel=0.05)


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("family", sorted(PAIRS.keys() - {"Uniform"}))
def test_no_nearby_density_is_likelier(family, gaps):
    truth = model(family, PAIRS[family])
    rows = blanked(truth.sample(300, seed=2).columns, gaps)
    found = parameters(kb := probkb.fit(truth, rows, fixed="A", tolerance=1e-11))
    best = kb.score(rows, log=True).sum()
    for step in np.eye(found.size).reshape(-1, *found.shape) * np.minimum(found, 1) / 100:
        for near in found + step, found - step:
            assert model(family, near).score(rows, log=True).sum() < best


def test_a_hidden_parent_makes_a_mixture():
    x = model("Normal", [(0, 1), (6, 2)]).sample(3000, seed=3).columns["X"]
    kb = probkb.fit("A -> X", {"X": x}, densities={"X": "Normal"}, states={"A": ["a", "b"]})
    assert np.sort(parameters(kb), axis=0) == approx(np.array([[0, 1], [6, 2]]), abs=0.15)


def test_a_models_thresholds_are_kept():
    fever = probkb.loads("P(T) = Normal(37, 1)\nP(Hot | T > 38) = 0.5\nP(Hot | otherwise) = 0.5")
    kb = probkb.fit(fever, {"T": [36, 38, 39, 39, None], "Hot": [0, 0, 1, 0, None]})
    assert parameters(kb, "T") == approx(np.array([[38, 1.5**0.5]]))
    assert (kb.P("Hot given T > 38"), kb.P("Hot given T < 38")) == approx((0.5, 0))


@pytest.mark.parametrize(
    ("family", "numbers"), [("Normal", (0, 1)), ("Gamma", (0.7, 1)), ("Beta", (2, 3))]
)
def test_a_missing_value_is_weighed_by_what_depends_on_it(family, numbers):
    def model(a, b):
        text = f"P(T) = {family}({a}, {b})\nP(Hot | T > 0.5) = 0.9\nP(Hot | otherwise) = 0.1"
        return probkb.loads(text)

    rows = blanked(model(*numbers).sample(200, seed=0).columns, 0.5)
    rows["T"][0] = 0.5
    a, b = parameters(probkb.fit(model(3, 2), rows, fixed="Hot", tolerance=1e-12), "T")[0]
    best = model(a, b).score(rows, log=True).sum()
    for near in (a + 0.002, b), (a - 0.002, b), (a, b + 0.002), (a, b - 0.002):
        assert model(*near).score(rows, log=True).sum() < best


def test_a_fixed_density_may_be_hidden():
    text = "P(T) = Normal(0, 1)\nP(Hot | T > 0) = 0.9\nP(Hot | otherwise) = 0.1"
    kb = probkb.fit(probkb.loads(text), {"Hot": [1, 1, 1, 0]}, fixed="T")
    assert kb.P("Hot") == approx(0.75, abs=1e-4)


@pytest.mark.parametrize("family", PAIRS)
def test_a_prior_alone_gives_the_models_own_density(family):
    kb = probkb.fit(model(family, PAIRS[family]), {"A": [True], "X": [None]}, prior=3)
    assert parameters(kb) == approx(np.array(PAIRS[family]))


def test_a_family_may_keep_its_readings(monkeypatch, request):
    class Median(FAMILIES["normal"]):
        keeps_readings = True

        @staticmethod
        def estimate(sample):
            values, weights = np.hstack(sample.readings)
            return np.median(values), weights.sum()

    monkeypatch.setitem(FAMILIES, "normal", Median)
    request.addfinalizer(family_of.cache_clear)
    own = probkb.loads("param m = 0\nP(X) = Normal(m, 1)\nP(Y) = Normal(m, 1)")
    rows = {"X": [1, 2, None], "Y": [3, 40, 500]}
    assert parameters(probkb.fit(own, rows)).tolist() == [[3, 5]]


def test_a_prior_counts_as_cases_and_a_fixed_density_stays():
    own, rows = probkb.loads("P(X) = Normal(0, 1)"), {"X": [4] * 10}
    assert parameters(probkb.fit(own, rows, prior=10)) == approx(np.array([[2, 4.5**0.5]]))
    assert parameters(probkb.fit(own, rows, fixed="X")).tolist() == [[0, 1]]


def test_densities_written_alike_share_their_params():
    text = "param m = 0\nP(X) = Normal(m, 1)\nP(Y) = Normal(m, %s)"
    rows = {"X": [0, 0], "Y": [4, 4]}
    assert parameters(probkb.fit(probkb.loads(text % 1), rows), "Y").tolist() == [[2, 2]]
    with pytest.raises(ModelError, match="cannot learn the param m"):
        probkb.fit(probkb.loads(text % 2), rows)


def test_a_case_with_one_value_gets_the_density_of_all():
    notices, rows = [], {"A": ["a", "a", "b"], "X": [0, 6, 3]}
    kb = probkb.fit("A -> X", rows, densities={"X": "Normal"}, notify=notices.append)
    assert parameters(kb) == approx(np.array([[3, 3], [3, 6**0.5]]))
    assert "too few different values tell of X given (A = b)" in notices[0]


@pytest.mark.parametrize(
    ("arrows", "family", "x", "message"),
    [
        ("A -> X", "Gamma", [1, 2, 0], "row 3: X is 0, but .* above 0"),
        ("A -> X", "Normal", [1, 1, 1], "too much alike"),
        ("A -> X", "Cauchy", [1, 2, 3], "one of Normal, LogNormal"),
        ("A -> X", "Uniform", [1, 2, 3], "cannot move the ends"),
        ("X -> A", "Normal", [1, 2, 3], "an arrow can lead from it only to a Normal"),
    ],
)
def test_refusals(arrows, family, x, message):
    with pytest.raises(ModelError, match=message):
        probkb.fit(arrows, {"A": ["a", "b", None], "X": x}, densities={"X": family})
