"""A tracker, against the unrolled network."""

import pickle
from random import Random

import pytest

import probkb
from tests.temporal.models import SHAPES, UNEVEN, at, load, observed, random_case
from tests.temporal.test_series import STICKY


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("told", [False, True])
def test_now_and_forecasts_are_those_of_the_unrolled_network(shape, told):
    kb, rows = random_case(shape, Random(shape))
    if told:
        kb.tell("X[1] or Y[6]", likelihood=(3, 1))
    do = "X[2]" if told and shape != "plain" else None
    tracker, names = kb.track(do=do), list(kb.filter(rows))
    for t, row in enumerate(rows, 1):
        tracker.step({column: x for column, x in row.items() if x is not None})
        tracker = pickle.loads(pickle.dumps(tracker)) if t % 4 == 0 else tracker
        asked = {name: at(kb, name, t) for name in names if name != "Load"}
        asked["X[t+3] or Y"] = f"X[{t + 3}] or Y[{t}]"
        for relative, absolute in asked.items():
            expected = kb.P(absolute, observed(kb, rows[:t]), do=do)
            assert tracker.P(relative) == pytest.approx(expected, abs=1e-12)
    assert tracker.t == 10
    assert tracker.log_likelihood == pytest.approx(kb.filter(rows, do=do).log_likelihood)


def test_sentences_conditions_and_interventions():
    kb = probkb.load("umbrella")
    tracker, seen, forced = kb.track(), [], []
    assert tracker.P("Rain") == 0.5
    for t in range(1, 9):
        tracker.step("Umbrella xor Rain[t-1]", do="Rain" if t % 3 == 0 else None)
        seen.append(f"(Umbrella[{t}] xor Rain[{t - 1}])")
        forced += [f"Rain[{t}]"] * (t % 3 == 0)
        given = ", ".join([*seen, f"Umbrella[{t + 1}]"])
        expected = kb.P(f"Rain[{t - 1}]", given, do=", ".join([*forced, f"Umbrella[{t + 2}]"]))
        found = tracker.P("Rain[t-1]", "Umbrella[t+1]", do="Umbrella[t+2]")
        assert found == pytest.approx(expected)


def test_a_numbered_step_is_not_taken_for_the_current_one():
    tracker = probkb.load("umbrella").track()
    for _ in range(6):
        tracker.step()
    tracker.step("Rain[7]")
    tracker.step("Rain[7]")
    assert tracker.P("Rain") == pytest.approx(0.7)


@pytest.mark.parametrize("steps", [1, 20])
@pytest.mark.parametrize("bad", ["Y = c", "Y = d", "Y = e", "Nothing", "X[t+1]", "Y =", "X[*]"])
def test_a_failed_step_changes_nothing(steps, bad):
    tracker = load(STICKY).track(given="X[0]")
    for _ in range(steps):
        tracker.step("Y = a")
    before = tracker.t, tracker.log_likelihood, tracker.P("Y[t+1] = b")
    with pytest.raises(probkb.ProbKBError):
        tracker.step(bad)
    assert (tracker.t, tracker.log_likelihood, tracker.P("Y[t+1] = b")) == before


def test_it_does_not_grow_and_keeps_a_rare_state():
    tracker, sizes = load(STICKY).track(), []
    for steps in 300, 3000:
        for _ in range(steps):
            tracker.step("Y = a")
        sizes.append(len(pickle.dumps(tracker)))
    assert sizes[0] == sizes[1]
    tracker.step("Y = c")
    assert tracker.P("X") == 0
    with pytest.raises(probkb.ModelError, match="no longer holds"):
        tracker.P("Y[t-1] = a")


@pytest.mark.parametrize("shape", UNEVEN)
def test_uneven_steps_are_refused(shape):
    with pytest.raises(probkb.ModelError, match="cannot be tracked"):
        random_case(shape, Random(0))[0].track()


def test_errors_name_the_current_step():
    tracker = load(STICKY).track()
    for _ in range(30):
        tracker.step()
    with pytest.raises(probkb.UnknownName, match=r"Y\[31\] has no state e"):
        tracker.step("Y = e")
    with pytest.raises(probkb.UnknownName, match=r"Y\[32\] has no state e"):
        tracker.P("Y[t+2] = e")


def test_each_step_takes_its_decision():
    kb = load("""
decide Act[t] in {go, stay} for t in 1..
P(X[0]) = 0.5
P(X[t] | X[t-1] and Act[t] = stay) = 0.9 for t in 1..
P(X[t] | otherwise) = 0.2 for t in 1..
""")
    acts, tracker, p, expected = ["stay", "stay", "go", "stay", "stay", "stay"], kb.track(), 0.5, []
    for t, act in enumerate(acts, 1):
        with pytest.raises(probkb.ModelError, match=rf"Act\[{t}\] is an open decision"):
            tracker.step()
        tracker.step(f"Act = {act}")
        expected.append(p := 0.2 + 0.7 * p * (act == "stay"))
        assert (tracker.P("X"), tracker.log_likelihood) == pytest.approx((p, 0))
    for result in kb.filter({"Act": acts}), kb.smooth({"Act": acts}):
        assert [*result["X"]["true"], result.log_likelihood] == pytest.approx([*expected, 0])


DICE = """
set Sites = {east, west}
P(Die[s, 0]) = {1..3} for s in Sites
P(Die[s, t] | Die[s, t-1] = 1) = {1: 0.6, 2: 0.3, 3: 0.1} for s in Sites for t in 1..
P(Die[s, t] | otherwise) = {1..3} for s in Sites for t in 1..
P(Low[t] | Die[east, t] = 1) = {1: 0.8, 2: 0.2} for t in 1..
P(Low[t] | otherwise) = {1..2} for t in 1..
"""


@pytest.mark.parametrize("steps", [1, 6])
@pytest.mark.parametrize(
    ("relative", "absolute"),
    [
        ("Die[east] + Low > 3", "Die[east, {0}] + Low[{0}] > 3"),
        ("Low+1 = Die[west]", "Low[{0}] + 1 = Die[west, {0}]"),
        ("Die[east] = Low", "Die[east, {0}] = Low[{0}]"),
        ("1 = low", "Low[{0}] = 1"),
        ("sum(Die[*]) = 4", "sum(Die[*, {0}]) = 4"),
        ("any(Die[*, t+1] = 1)", "any(Die[*, {0}+1] = 1)"),
        (
            "P(Low[t+1] = 1 | do(Die[east, t+1] = 1))",
            "P(Low[{0}+1] = 1 | do(Die[east, {0}+1] = 1))",
        ),
    ],
)
def test_terms_families_and_inline_interventions(steps, relative, absolute):
    kb = load(DICE)
    tracker = kb.track()
    for _ in range(steps):
        tracker.step("Die[east] + Die[west] < 5")
    seen = f"Die[east, t] + Die[west, t] < 5 for t in 1..{steps}"
    assert tracker.P(relative) == pytest.approx(kb.P(absolute.format(steps), seen))


def test_an_inline_intervention_sets_only_later_steps():
    tracker = probkb.load("umbrella").track()
    tracker.step()
    with pytest.raises(probkb.ModelError, match="steps not yet taken"):
        tracker.P("P(Umbrella | do(Rain))")


@pytest.mark.parametrize("seen", ["Rain or t != 9", "all(Rain for i in 1..1 if t = 9)"])
def test_a_sentence_that_singles_out_a_step_is_read_anew(seen):
    tracker = probkb.load("umbrella").track()
    for _ in range(9):
        tracker.step(seen)
    assert tracker.P("Rain") == 1


@pytest.mark.parametrize(
    "line",
    [
        "P(Y[t]) = 0.9 if t = 9 else 0.1",
        "Y[t] := X[t] or t = 9",
        "Y[t] := X[t - floor(t % 10 / 9)]",
    ],
)
def test_a_statement_that_singles_out_a_step_is_unrolled(line):
    kb = load(f"P(X[t]) = 0.3 for t in 1..\n{line} for t in 1..")
    expected = kb.P("Y[9]", "X[8], not X[9]")
    found = kb.filter({"X": [True] * 8 + [False]})["Y"]["true"][-1]
    assert found == pytest.approx(expected)
    assert expected >= 0.9
    with pytest.raises(probkb.ModelError, match="cannot be tracked"):
        kb.track()
