"""Families, time, numbers, edits, fitting and decisions in pairs, against closed forms."""

import pickle
from fractions import Fraction
from math import comb

import pytest
from pytest import approx

import probkb
from probkb import KnowledgeBase, Model, ModelError, TooLarge, loads
from probkb.tuning import tuned

BET = """
param stake = 0.5
P(Die[i]) = {1..3} for i in 1..2
Total := sum(Die[*])
decide Bet in {yes, no}
U(Bet = yes) = Total - 3 - stake
"""
RAIN = """
P(Rain[0]) = 0.5
P(Rain[t] | Rain[t-1]) = 0.7 for t in 1..
P(Rain[t] | not Rain[t-1]) = 0.3 for t in 1..
P(Umbrella[t] | Rain[t]) = 0.9 for t in 1..
P(Umbrella[t] | not Rain[t]) = 0.2 for t in 1..
"""


def quietly(structure, table, **options):
    return probkb.fit(structure, table, notify=lambda _: None, **options)


def gain(kb):
    return kb.decide(exact=True).to_json()["options"]["Bet"]["yes"]


def copies(kb):
    return kb, loads(kb.source()), pickle.loads(pickle.dumps(kb))


def counter(term, start=0):
    return loads(
        f"P(N[0]) = {{{start}}}\nP(A[t]) = Bernoulli(0.3) for t in 1..\nN[t] := {term} for t in 1.."
    )


# ---- Numbers with decisions, edits and fitting


@pytest.mark.parametrize(
    ("amount", "right"),
    [
        ("2*D - 1", "4"),
        ("D-k", "1/2"),
        ("k D", "5"),
        ("D / k", "5/4"),
        ("D**2", "15/2"),
        ("max(D, k) - 1", "7/4"),
        ("max(D-k, 0)", "3/4"),
        ("abs(D - k) * D + min(k, 1)", "4"),
        ("sum(D, k)", "9/2"),
        ("2 * D-k", "3"),
        ("(D-k) * 2", "1"),
        ("D-k + 1/k", "1"),
        ("k * count(D > 1)", "3/2"),
        ('"my die" * k + D', "11/2"),
        ('"my die"', "3/2"),
        ("T", "5"),
    ],
)
def test_a_term_utility_follows_new_states_in_a_model_without_text(amount, right):
    model = Model().param("k", 2).add("D", {1: 0.5, 2: 0.5}).add("my die", {1: 0.5, 2: 0.5})
    model.define("T", "2*D").decision("Bet", ["yes", "no"]).utility("Bet = yes", amount)
    kb = KnowledgeBase(model)
    kb.edit("P(D) = {1..4}")
    assert [gain(each) for each in (*copies(kb), *copies(kb.with_params(k=2)))] == [right] * 6


def test_a_param_inside_a_call_can_be_changed():
    kb = loads(BET.replace("Total - 3 - stake", "max(Total - stake, 0)"))
    assert [gain(each) for each in copies(kb.with_params(stake=4))] == ["4/9"] * 3
    kb.edit("param stake = 5")
    assert gain(kb) == "1/9"


def test_a_fitted_model_keeps_a_term_utility_and_its_param():
    kb = quietly(loads(BET), {"Die[1]": [3, 3], "Die[2]": [3, 1]})
    assert [gain(each) for each in copies(kb)] == ["3/2"] * 3
    assert kb.edit("U(Bet = yes) = Die[1] - stake").changed == ("U(Bet = yes)",)
    assert gain(kb) == "2"


def test_fit_holds_rows_to_a_numeric_definition():
    kb = loads(BET + "P(Win | Total > 4) = 0.5\nP(Win | otherwise) = 0.5")
    dice = {"Die[1]": [3, 3, 2, 1], "Die[2]": [3, 2, 3, None]}
    fitted = quietly(kb, dice | {"Win": [True, True, False, None]})
    assert fitted.P("Win", "Total > 4", exact=True) == Fraction(2, 3)
    with pytest.raises(probkb.ImpossibleEvidence, match=r"row 2: .*Total := sum"):
        quietly(kb, dice | {"Total": [6, 4, 5, 2]})


def test_a_term_utility_is_named_as_it_was_written():
    kb = loads(BET)
    assert kb.edit("U(Bet = no) = 2 * Die[1]").to_json() == {"added": ["U(Bet = no)"]}
    assert kb.edit("P(Die[1]) = {1..5}").to_json() == {"changed": ["Die[1]"]}
    with pytest.raises(ModelError, match=r"depend on it: U\(Bet = yes\)\. "):
        kb.remove("Total")


def test_a_star_follows_an_edit_of_its_family():
    kb = loads(BET)
    kb.edit("P(Die[3]) = {0, 2}")
    assert [gain(each) for each in copies(kb)] == ["3/2"] * 3


def test_a_counterfactual_about_a_sum_uses_the_facts():
    kb = loads(BET + "tell Total = 4")
    assert kb.counterfactual("Total > 4", had="Die[1] = 3", exact=True).low == Fraction(2, 3)


# ---- Time with numbers


@pytest.mark.parametrize("call", ["filter", "smooth"])
def test_a_running_total_has_all_the_states_of_its_last_step(call):
    kb = counter("N[t-1] + A[t]")
    found = getattr(kb, call)({"A": [None] * 9})["N"]
    assert list(found) == list(map(str, range(10)))
    assert found.array[-1] == approx([comb(9, k) * 0.3**k * 0.7 ** (9 - k) for k in range(10)])
    assert getattr(kb, call)({"N": [None] * 9 + [9]})["A"][1][-1] == 1
    with pytest.raises(ModelError, match="the states of N change"):
        kb.track()


def test_a_bounded_total_is_tracked_once_its_states_settle():
    kb = counter("min(5, N[t-1] + A[t])")
    right = [comb(14, k) * 0.3**k * 0.7 ** (14 - k) for k in range(5)]
    assert kb.filter({"A": [None] * 3000})["N"].array[13, :5] == approx(right)
    tracker = kb.track()
    for _ in range(14):
        tracker.step()
    assert [tracker.P(f"N = {k}") for k in range(5)] == approx(right)


def test_a_countdown_keeps_the_states_of_its_first_steps():
    found = counter("max(0, N[t-1] - 1)", start=3).filter({"A": [1] * 12})["N"]
    assert found.array.argmax(axis=1).tolist() == [2, 1] + [0] * 10
    assert found.array.sum(axis=1) == approx(1)


# ---- Time with fitting


def test_a_run_with_a_row_a_step_is_counted_and_goes_on_for_ever(tmp_path):
    (days := tmp_path / "days.csv").write_text("rain,Umbrella\nyes,yes\nyes,no\nno,no\nyes,?\n")
    kb = quietly(loads(RAIN.replace("= 0.5", "= 1")), days, fixed=["Rain[0]"])
    for each in copies(kb):
        assert each.P("Rain[90]", "Rain[89]") == approx(2 / 3)
        assert each.P("Rain[90]", "not Rain[89]") == approx(1)
        assert each.P("Umbrella[90]", "Rain[90]") == approx(1 / 2)


def test_a_run_with_a_hidden_family_fits_as_its_one_wide_row():
    kb, seen = loads(RAIN), [True, True, None, False, False, True, False, False]
    wide = quietly(kb, {f"Umbrella[{t}]": [x] for t, x in enumerate(seen, 1)}, smoothing=1)
    long = quietly(kb, {"Umbrella": seen}, smoothing=1)
    assert long.P("Rain[20]", "Umbrella[19]") == approx(wide.P("Rain[20]", "Umbrella[19]"))


def test_a_run_is_refused_with_the_way_out():
    with pytest.raises(probkb.ProbKBError, match="row 2"):
        quietly(loads(RAIN), {"Umbrella": ["yes", "maybe"]})
    with pytest.raises(probkb.ImpossibleEvidence, match=r"whole run.*N\[2\]"):
        quietly(counter("N[t-1] + A[t]"), {"A": [1, 1], "N": [1, 1]})
    with pytest.raises(ModelError, match="give each run a row"):
        quietly(loads(RAIN), {"Umbrella": [True], "N": [2]}, weights="N")
    with pytest.raises(TooLarge, match="shorter runs"):
        quietly(loads(RAIN), {"Umbrella": [True] * 100_000})


# ---- Data frames


def test_a_trajectory_has_whole_steps_in_a_frame():
    frame = loads(RAIN).filter({"Umbrella": [True, True]}).to_pandas()
    assert frame["Step"].tolist() == [1, 2]
    assert frame["P(Rain)"].tolist() == approx([9 / 11, 621 / 703])


def test_too_many_worlds_for_a_frame_are_refused():
    assert len(loads("P(X[i]) = 0.5 for i in 1..4").worlds("X[1]").to_pandas()) == 8
    with pytest.raises(TooLarge, match="narrow it"):
        loads("P(X[i]) = 0.5 for i in 1..60").worlds().to_pandas()


# ---- Decision diagrams with params


def test_a_decision_diagram_follows_a_param():
    kb = loads(
        "param q = 0.1\nP(B[i]) = q for i in 1..12\nTop := any(B[2*i-1] and B[2*i] for i in 1..6)"
    )
    with tuned(diagram_above=0, few_worlds=0):
        assert kb.P("Top") == approx(1 - 0.99**6)
        assert kb.P("Top", exact=True).subs("q", 1) == 1
        assert kb.sensitivity("Top").params["q"] == approx(1.2 * 0.99**5)
        assert kb.with_params(q=0.5).P("Top") == approx(1 - 0.75**6)
        kb.edit("param q = 0.2")
        assert kb.P("B[1]", "Top") == approx(0.2 * (1 - 0.8 * 0.96**5) / (1 - 0.96**6))
