"""A question as a function: values against `with_params`, and gradients against differences."""

import copy
import math
import pickle
from random import Random

import numpy as np
import pytest
from pytest import approx

import probkb
from probkb import ImpossibleEvidence, Limits, ModelError, TooLarge, UnknownName
from probkb.engine import listener
from probkb.tuning import tuned
from tests.random_models import random_atom, random_sentence

BACK_ENDS = {"varied tables": {}, "diagram": {"diagram_above": 0, "few_worlds": 0}}
NUMBERS = ["a", "b", "1 - a", "a * b", "1 - exp(-a * t)", "1 - (1 - b)^t", "min(a * t, 0.95)"]
NUMBERS += ["a / (a + t)", "0.3", "0.75", "0", "1"]
PUMP = """
param rate = 1e-4
param hours = 8760
P(Pump[i]) = 1 - exp(-rate * hours) for i in 1..2
P(Valve) = 0.01
Down := Valve or all(Pump[*])
"""
DIGITS = "P(D[i]) = {0..9} for i in 1..2\nSum := D[1] + D[2]"


def random_text(random):
    """Two roots, R and W, and then rules, noisy gates, formulas, definitions and a cycle."""
    lines = ["param a = 0.4", "param b = 0.7", "param t = 2", "P(R) = 0.5", "P(W) = {x, y, z}"]
    known = {"R": ("true", "false"), "W": ("x", "y", "z")}
    for name in "ABCDE":
        (p, q, r), test = random.choices(NUMBERS, k=3), random_sentence(random, known, 2)
        atom, kind = random_atom(random, known), random.randrange(7)
        row = f"{{x: ({p}) / 2, y: ({q}) / 2, z: rest}}"
        lines += [
            [f"P({name}) = {p}"],
            [f"P({name} | {atom}) = {p}", f"P({name} | otherwise) = {q}"],
            [f"{name} := {test}"],
            [f"P({name}) = noisy_or({atom}: {p}, {test}: {q}, true: {r})"],
            [f"P({name}) = logistic(t * count({test}) - b)"],
            [f"P({name} | {atom}) = {row}", f"P({name} | otherwise) = {{x: 0, y: b, z: rest}}"],
            [f"P({name}) = noisy_max({{x, y, z}}, {atom}: {row}, {test}: {{z: {r}}})"],
        ][kind]
        known[name] = known["W" if kind > 4 else "R"]
    if random.random() < 0.4:
        for name, others in zip("FGH", ("GH", "HF", "FG")):
            causes = [random_atom(random, known), *others]
            pairs = ", ".join(f"{x}: {random.choice(NUMBERS)}" for x in causes)
            lines.append(f"P({name}) = noisy_or({pairs})")
        known |= dict.fromkeys("FGH", known["R"])
    return "\n".join(lines), known


def random_call(random, known):
    """A question, and the keywords of its call."""
    first, second = (random_sentence(random, known, random.randint(1, 4)) for _ in range(2))
    question = random.choice(
        [f"P({first})"] * 3 + ["P(W)", f"t * P({first}) + P({second})^2", f"E(count({first}, R))"]
    )
    given = random.choice([None, random_atom(random, known), random_sentence(random, known, 3)])
    name = random.choice("ABCDE")
    return question, {"given": given, "do": random.choice([None, None, {name: known[name][0]}])}


def slopes_by_differences(f, point, directions):
    step = 1e-6
    sides = ([x + sign * step * d for x, d in zip(point, directions)] for sign in (1, -1))
    return (f(*next(sides)) - f(*next(sides))) / (2 * step)


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize("seed", range(40))
def test_values_and_gradients_of_random_models(seed, back_end):
    random, rng = Random(seed), np.random.default_rng(seed)
    text, known = random_text(random)
    if random.random() < 0.4:
        text += f"\ntell {random_sentence(random, known, random.randint(1, 2))} likelihood 3 : 1"
    points = [*rng.uniform(0.1, 0.9, (2, 2)), rng.uniform(1, 3, 2), rng.uniform(0.1, 0.9, 2)]
    points = [*(x.round(3) for x in points), np.array([[0.2, 0.3, 0.5], [0.7, 0.1, 0.2]])]
    kb, others = probkb.loads(text), []
    for a, b, t, r, (x, y, z) in zip(*points):
        own = text.replace("P(R) = 0.5", f"P(R) = {r}")
        own = own.replace("P(W) = {x, y, z}", f"P(W) = {{x: {x}, y: {y}, z: {z}}}")
        others.append((probkb.loads(own).with_params(a=a, b=b, t=t), t))
    for _ in range(4):
        question, keywords = random_call(random, known)
        try:
            wanted = [x.ask(question.replace("t *", f"{t} *"), **keywords) for x, t in others]
        except ImpossibleEvidence:
            with pytest.raises(ImpossibleEvidence):
                kb.function(question, "a", "b", "t", "R", "W", **keywords)(*points)
            continue
        with tuned(**BACK_ENDS[back_end]) as taken:
            f = kb.function(question, "a", "b", "t", "R", "W", **keywords)
        assert taken[back_end] and "row by row" not in repr(f)
        wanted = [list(x.values()) for x in wanted] if question == "P(W)" else wanted
        assert f(*points) == approx(np.array(wanted), rel=1e-11, abs=1e-300)
        for i, found in enumerate(f.gradient(*points)):
            direction = np.array([1, 0.5, -1.5]) if i == 4 else 1
            expected = slopes_by_differences(
                f, points, [direction if k == i else 0 for k in range(5)]
            )
            assert (found @ direction if i == 4 else found) == approx(expected, abs=1e-7, rel=1e-6)


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_members_of_a_cycle_that_are_guessed(back_end):
    text = "param p = 0.5\nP(On[i]) = noisy_or(true: p / 4, On[(i + 1) % 5]: p) for i in 0..4"
    kb, question = probkb.loads(text), "exactly(3, On[*])"
    with tuned(**BACK_ENDS[back_end]):
        f = kb.function(question, "p", given="On[0] or not On[2]")
    wanted = [
        kb.with_params(p=p).P(question, "On[0] or not On[2]", engine="worlds") for p in (0.1, 1)
    ]
    assert f([0.1, 1]) == approx(wanted, rel=1e-12)


def test_arrays_broadcast():
    f = probkb.loads(PUMP).function("P(Down)", "rate", "hours")
    rates, hours = np.array([[1e-5], [1e-4], [1e-3]]), np.array([0, 10, 8760, 1e5])
    fails = -np.expm1(-rates * hours)
    assert f(rates, hours) == approx(0.01 + 0.99 * fails**2, rel=1e-13)
    by_rate, by_hours = f.gradient(rates, hours)
    assert by_rate == approx(0.99 * 2 * fails * (1 - fails) * hours)
    assert by_hours == approx(0.99 * 2 * fails * (1 - fails) * rates)
    assert isinstance(f(1e-4, 1), float) and np.shape(f.gradient(1e-4, 1)) == (2,)
    assert f([], 1).shape == f.gradient([], 1)[1].shape == (0,)


def test_a_distribution_has_a_last_axis_of_states():
    kb, (p, q) = probkb.loads(DIGITS), np.random.default_rng(0).dirichlet(np.ones(10), (2, 300))
    f = kb.function("P(Sum)", "D[1]", "D[2]")
    assert f(p, q) == approx(np.array(list(map(np.convolve, p, q))))
    assert f.states == [tuple(map(str, range(19)))]
    assert f.gradient(p, q[0])[1].shape == (300, 19, 10)
    assert kb.function("P(Sum)", "D[*]")(np.stack([p, q], axis=1)) == approx(f(p, q))
    assert kb.function("P(D[1], D[2])", "D[1]", "D[2]")(p, q) == approx(p[:, :, None] * q[:, None])
    assert f(p.astype("float32"), q).sum(axis=1) == approx(1, abs=1e-14)


def test_a_family_has_an_axis_of_members():
    f = probkb.loads("P(X[i]) = 0.5 for i in 1..30").function("P(exactly(1, X[*]))", "X[*]")
    p = np.random.default_rng(0).random((200, 30)) / 10
    assert f(p) == approx((1 - p).prod(axis=1) * (p / (1 - p)).sum(axis=1))
    assert f(np.eye(30)) == approx(1)
    assert f.gradient(np.eye(30)[0])[0] == approx([1] + [-1] * 29)


def test_the_true_state_may_come_second():
    kb = probkb.loads(
        "P(Smoke) = {no: 0.9, yes: 0.1}\nP(Ill | Smoke) = 0.5\nP(Ill | not Smoke) = 0"
    )
    f = kb.function("Ill", "Smoke")
    assert (f(0.3), *f.gradient(0.3)) == approx((0.15, 0.5))


@pytest.mark.parametrize(
    ("entry", "wanted"),
    [
        ("1 - exp(-x)", 1e-20),
        ("0.1 * (1 - exp(-3 * x))", 3e-21),
        ("1 - (1 - x)^5", 5e-20),
        ("1 - (1 - x)^(1 / sqrt(x))", 1e-10),
        ("1 - (1 - x) * exp(-x)", 2e-20),
    ],
)
def test_a_small_entry_keeps_its_digits(entry, wanted):
    kb = probkb.loads(f"param x = 0.25\nP(A) = {entry}")
    assert kb.function("A", "x")(1e-20) == approx(wanted, rel=1e-9, abs=0)
    assert kb.with_params(x=1e-20).P("A") == approx(wanted, rel=1e-9, abs=0)


def test_a_difference_keeps_its_digits():
    f = probkb.loads("param x\nP(Up) = 1 - x").function("1 - P(Up)", "x")
    assert f([1e-20, 0.25]) == approx([1e-20, 0.25], rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "question",
    ["Var(D[1] * D[2])", "H(Sum)", "I(Sum; D[1])", "Cov(Sum, D[1])", "log(P(Sum > 1 | D[2] = 1))"],
)
def test_statistics(question):
    text = "P(D[i]) = {0: p, 1: 0.2, 2: rest} for i in 1..2\nSum := D[1] + D[2]\nparam p = 0.5"
    kb = probkb.loads(text)
    f = kb.function(question, "p")
    assert "row by row" not in repr(f)
    assert f([0, 0.1, 0.7]) == approx([kb.with_params(p=p).ask(question) for p in (0, 0.1, 0.7)])


def test_a_continuous_variable_whose_density_has_no_input_is_compiled():
    text = "param p = 0.1\nP(Flu) = p\nP(T | Flu) = Normal(39, 1)\nP(T | not Flu) = Normal(37, 1)"
    kb = probkb.loads(text)
    for question, given in [("Flu", "T = 38.5"), ("T > 38", None), ("E(T)", "T < 38")]:
        f = kb.function(question, "p", given=given)
        assert f(0.3) == approx(kb.with_params(p=0.3).ask(question, given))
        assert f.gradient(0.3)[0] == approx(slopes_by_differences(f, [0.3], [1]), rel=1e-5)


def test_steps_in_time():
    kb = probkb.load("umbrella")
    kb.tell("Umbrella[1]")
    f = kb.function("Rain[6]", "Rain[0]", given="Umbrella[3]")
    kb.edit("P(Rain[0]) = 0.9")
    assert f(0.9) == approx(kb.P("Rain[6]", "Umbrella[3]"))


@pytest.mark.parametrize(
    ("text", "question", "why"),
    [
        ("X ~ Normal(m, 1)", "X > 1", "the density or large formula of X"),
        ("P(A) = m\nP(B | A) = 0.9\nP(B | not A) = m\ntell B probability 0.5", "A", "Jeffrey"),
        ("P(A) = m\nX ~ Normal(count(A), 1)\nY ~ Normal(X, 1)", "Y > X + 1", "continuous"),
        ("P(A) = m", "1 if P(A) > 0.5 else 2", "a choice"),
    ],
)
def test_what_is_not_compiled_is_asked_row_by_row(text, question, why):
    kb = probkb.loads(f"param m = 0.5\n{text}")
    f = kb.function(question, "m")
    assert f([0.2, 0.9]) == approx([kb.with_params(m=m).ask(question) for m in (0.2, 0.9)])
    with pytest.raises(ModelError, match=f"has no gradient here, since .*{why}"):
        f.gradient(0.2)


def test_a_param_in_a_comparison():
    f = probkb.loads("param hours = 1\nLife ~ Exponential(0.5)").function("Life < hours", "hours")
    assert f([1, 4]) == approx([1 - math.exp(-0.5), 1 - math.exp(-2)])


def test_evidence_too_rare_for_floats():
    kb = probkb.loads("param p = 0.5\nP(A) = 0.5\nP(B[i]) = p * (1 + count(A)) for i in 1..4")
    f = kb.function("A", "p", given="all(B[*])")
    assert f([0.5, 1e-100]) == approx([16 / 17] * 2)
    with pytest.raises(ModelError, match=r"where p\[1\] = 1e-100: the slope"):
        f.gradient([0.5, 1e-100])
    with pytest.raises(ImpossibleEvidence, match=r"where p\[2\] = 0: the evidence is impossible"):
        f([0.5, 0.1, 0])


@pytest.mark.parametrize(
    ("text", "inputs", "given", "message"),
    [
        (
            PUMP,
            ["rate", "hours"],
            [[[1], [-1]], [1, 2]],
            r"rate\[1, 0\] = -1, hours\[0\] = 1: .*Pump",
        ),
        (PUMP, ["rate"], [[0, math.nan]], r"rate\[1\] is nan"),
        (PUMP, ["rate"], ["fast"], "rate takes an array of numbers"),
        (PUMP, ["rate"], [1, 2], r"takes 1 input \(rate\), not 2"),
        (PUMP, ["rate", "hours"], [[1, 2], [1, 2, 3]], r"rate has \(2,\), hours has \(3,\)"),
        (PUMP, ["Valve"], [[0.5, 1.5]], r"Valve\[1\] is 1.5: a probability is from 0 to 1"),
        (PUMP, ["Pump[*]"], [[0.5] * 3], r"Pump\[\*\] has the shape \(3,\): .*\(2,\).* member"),
        (PUMP, ["Down"], [], "Down cannot be an input"),
        (PUMP, ["Pump[*]", "Pump[1]"], [], r"Pump\[1\] is among the inputs twice"),
        (PUMP, [], [], "name at least one input"),
        (DIGITS, ["D[1]"], [[[0.1] * 10, [0.1001] * 10]], r"D\[1\]\[1\] sums to 1.00\d+, not 1"),
        (DIGITS, ["D[1]"], [0.5], r"must end in \(10,\), with a number for each state"),
    ],
)
def test_bad_inputs_are_named(text, inputs, given, message):
    with pytest.raises(ModelError, match=message):
        probkb.loads(text).function("P(Down)" if text is PUMP else "P(Sum)", *inputs)(*given)


def test_slips_in_names():
    kb = probkb.loads(PUMP + "param other\nP(Leak) = other")
    with pytest.raises(UnknownName, match="did you mean rate"):
        kb.function("Down", "rat")
    with pytest.raises(UnknownName, match="did you mean Down"):
        kb.function("Dwon", "rate")
    with pytest.raises(ModelError, match="other"):
        kb.function("Down and Leak", "rate")
    assert kb.function("Down", "rate")(0) == approx(0.01)


def test_pieces_keep_to_the_limits_and_report_progress():
    kb, rates = probkb.loads(PUMP), np.linspace(0, 1e-3, 5000)
    whole, heard = kb.function("Down", "rate")(rates), []
    kb.limits = Limits(memory=200_000)
    f = kb.function("Down", "rate")
    token = listener.set(lambda *amounts: heard.append(amounts))
    try:
        assert (f(rates) == whole).all()
    finally:
        listener.reset(token)
    assert len(heard) > 5 and sum(done for done, _ in heard) == heard[0][1] == 5000
    with pytest.raises(TooLarge, match="the result for 100,000,000 rows"):
        f(np.broadcast_to(0.0, 10**8))
    kb.limits = Limits(operations=1e4)
    with pytest.raises(TooLarge, match="5,000 rows take about"):
        kb.function("Down", "rate")(rates)


def test_it_can_be_copied_and_pickled():
    f = probkb.loads(DIGITS).function("P(Sum = 3)", "D[*]")
    p = np.full((2, 10), 0.1)
    assert pickle.loads(pickle.dumps(f))(p) == copy.deepcopy(f)(p) == approx(0.04)
