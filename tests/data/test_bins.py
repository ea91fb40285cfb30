"""Bins, and variables whose states are intervals."""

import operator
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import probkb
from probkb.errors import ModelError, UnknownName
from tests.data.support import command

HUGIN = """
node X { states = (%s); subtype = interval; state_values = (-infinity 10 20 30); }
potential (X) { data = (0.2 0.3 0.5); }
"""
NETICA = """
bnet N { node X { kind = NATURE; discrete = FALSE; %s levels = (%s); parents = ();
probs = (%s); }; };
"""
FILES = [
    ("net", HUGIN % '"" "" ""', "10 - 20"),
    ("net", HUGIN % '"low" "mid" "high"', "mid"),
    ("dne", NETICA % ("", "-INFINITY, 10, 20, 30", "0.2, 0.3, 0.5"), "10 to 20"),
    ("dne", NETICA % ("states = (high, mid, low);", "30, 20, 10, -INFINITY", ".5, .3, .2"), "mid"),
]
BINNED = 'P(X) = {"(0, 10]": 0.2, "(10, 20]": 0.3, "(20, 30]": 0.5}'


def test_a_fitted_model_takes_raw_numbers_also_after_saving(tmp_path):
    mass = np.arange(100) * 20 + 3000
    rows = {"Mass": mass, "Big": mass > 4200}
    probkb.fit("Big -> Mass", rows, bins={"Mass": 4}).save(tmp_path / "m.kb")
    assert '"(3490, 3990]"' in (tmp_path / "m.kb").read_text()
    kb = probkb.load(tmp_path / "m.kb")
    assert kb.P("Mass > 3990", exact=True) == Fraction(1, 2)
    assert kb.P("3490 < Mass <= 3990") == approx(0.25)
    assert kb.P("Big given Mass = 4200") == kb.P("Big", given={"Mass": 4200.5}) == approx(14 / 25)
    cells = ["4200", "-5", "4200,5", "", "NA", "(4490, inf)", "-9"]
    scores = kb.score({"Mass": cells}, "Big", missing=[-9])
    assert scores == approx([0.56, 0, 0.56, 0.39, 0.39, 1, 0.39])


def test_fractional_numbers_get_five_bins_of_equal_counts():
    notices = []
    x = np.random.default_rng(0).normal(size=2000)
    kb = probkb.fit("X; Dose", {"X": x, "Dose": [0.5, 1] * 1000}, notify=notices.append)
    assert list(kb.posteriors()["X"].values()) == approx([0.2] * 5)
    assert len(notices) == 1 and "5 bins of equal counts, in X:" in notices[0]
    assert kb.P("Dose = 0.5") == 0.5


@pytest.mark.parametrize(
    "cells", [["#DIV/0!", *(f"{i}.5" for i in range(6))], ["1.23,5", *(f"{i}.5" for i in range(6))]]
)
def test_a_measurement_that_is_not_plain_is_not_taken_for_states(cells):
    with pytest.raises(ModelError, match=f'"{cells[0]}" is not a plain number'):
        probkb.fit("X;", {"X": cells})


def test_a_constant_column_has_one_bin_and_a_notice():
    with pytest.warns(UserWarning, match="too few different values for 3 bins, so it has 1"):
        assert probkb.fit("X;", {"X": [1.5] * 9}, bins={"X": 3}).P("X = 7") == 1


@pytest.mark.parametrize("right", [True, False])
@pytest.mark.parametrize("dtype", ["category", str])
def test_bins_made_by_pandas(right, dtype):
    x = np.random.default_rng(1).integers(1, 200, 500) / 10
    cut = pd.Series(pd.cut(x, [0, 2.5, 10, 12.1, 20], right=right))
    kb = probkb.fit("X;", pd.DataFrame({"X": cut.astype(dtype)}))
    assert list(kb.posteriors()["X"]) == list(map(str, cut.cat.categories))
    shares = cut.map(cut.value_counts(normalize=True)).to_numpy(float)
    for cells in x, x.astype(np.float32), x.astype(str), cut, cut.astype("interval"):
        assert kb.score({"X": cells}) == approx(shares)
    assert [kb.P(f"X = {value}") for value in x[:50]] == approx(shares[:50])
    exact = (
        {">": operator.gt, "<=": operator.le} if right else {">=": operator.ge, "<": operator.lt}
    )
    for sign, compare in exact.items():
        for edge in -1, 2.5, 12.1, 25:
            assert kb.P(f"X {sign} {edge}") == approx(compare(x, edge).mean())


def test_what_the_bins_cannot_tell_is_an_error_that_shows_them():
    kb, edges = probkb.loads(BINNED), r"\(0, 10\], \(10, 20\], \(20, 30\]"
    with pytest.raises(ModelError, match=rf"X > 15 holds in only a part.*{edges}"):
        kb.P("X > 15")
    with pytest.raises(ModelError, match="holds its edge, so write X > 10"):
        kb.P("X >= 10")
    with pytest.raises(UnknownName, match=rf"0 is outside.*{edges}"):
        kb.tell("X = 0")
    with pytest.raises(UnknownName, match=rf"row 2: 31 is outside.*{edges}"):
        kb.score({"X": [5, 31]})
    with pytest.raises(UnknownName, match="row 1: column X has the unknown state"):
        kb.score({"X": [[5], [6]]})
    with pytest.raises(UnknownName, match=r"row 3: 21 is outside.*\[0, 10\], \(10, 20\]"):
        probkb.fit("X;", {"X": [0, 20, 21]}, bins={"X": [0, 10, 20]})


@pytest.mark.parametrize(
    "states",
    [("0 - 10", "10 - 20"), ("0 to 10", "10 to 20"), ("[0, 10]", "[10, 20]"), ("(0, 9]", "x")],
)
def test_nothing_is_guessed_from_other_names(states):
    with pytest.raises(UnknownName, match="has no state 5"):
        probkb.loads('P(X) = {{"{}": 0.5, "{}": 0.5}}'.format(*states)).P("X = 5")


@pytest.mark.parametrize(("format", "text", "name"), FILES)
def test_interval_nodes_of_hugin_and_netica(format, text, name):
    kb = probkb.loads(text, format)
    assert name in list(kb.posteriors()["X"])
    assert kb.P(f'X = "{name}"') == kb.P("X = 10") == approx(0.3)
    assert kb.P("X >= 10") == approx(0.8)
    assert kb.score({"X": [-1e9, 10, 19.9, 20, 30]}) == approx([0.2, 0.3, 0.3, 0.5, 0.5])
    assert probkb.fit(kb, {"X": [1, 15, 16, 30]}).P("X = 12") == 0.5


@pytest.mark.parametrize(("format", "text", "name"), FILES)
def test_interval_nodes_keep_their_edges_in_a_kb_file(format, text, name, tmp_path):
    probkb.loads(text, format).save(tmp_path / "x.kb")
    kb = probkb.load(tmp_path / "x.kb")
    assert kb.P(f'X = "{name}"') == kb.P("X = 10") == kb.posteriors()["X"][name] == approx(0.3)
    assert kb.score({"X": [-1e9, 20, name]}) == approx([0.2, 0.5, 0.3])


def test_a_level_may_be_a_state_of_its_own():
    kb = probkb.loads(NETICA % ("", "0, 0, 5, 9", "0.2, 0.3, 0.5"), "dne")
    assert kb.score({"X": [0, 0.1, 5]}) == approx([0.2, 0.3, 0.5])
    assert kb.P("X > 0") == approx(0.8)


@pytest.mark.parametrize("bins", [0, 1, True, 2.5, "four", [1], [2, 1], [1, 1], [0, np.nan], 10**9])
def test_bad_bins(bins):
    with pytest.raises(ModelError, match="a count from 2 to 1,000, or rising edges"):
        probkb.fit("X;", {"X": [1, 2]}, bins={"X": bins})


def test_on_the_command_line(tmp_path, capsys):
    (tmp_path / "t.csv").write_text("X,Y,Z\n1,1,1\n2,2,3\n3,30,1\n4,4,3\n")
    options = "--bins", "X=2", "--bins", "Y=0,10,inf", "--densities", "Z=normal"
    status, out, _ = command(capsys, "fit", "X; Y; Z", tmp_path / "t.csv", *options)
    assert status == 0
    assert out.split("\n\n") == [
        'P(X) = {"(-inf, 2]": 0.5, "(2, inf)": 0.5}',
        'P(Y) = {"[0, 10]": 0.75, "(10, inf)": 0.25}',
        "P(Z) = Normal(2, 1)\n",
    ]
