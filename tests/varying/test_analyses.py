"""Varying params, expected utility, sweeps and uncertainty."""

import copy
import json
import math
import pickle
from random import Random
from statistics import NormalDist

import mpmath
import numpy as np
import pytest
from pytest import approx

import probkb
from probkb import KnowledgeBase, Limits, Model, ModelError, ProbKBError
from probkb.cli.app import invoke
from probkb.tuning import tuned
from tests.varying.test_function import BACK_ENDS, PUMP

UNSURE = PUMP.replace("1e-4", "1e-4 varying LogNormal(-9.3, 0.5)")


@pytest.fixture
def oil():
    kb = probkb.load("oil")
    kb.edit("param fee = 10 varying 0 to 30\nparam dry varying Beta(5, 5)\nU(Test) = -fee")
    kb.edit("P(Oil) = {dry: dry, wet: 0.6 * (1 - dry), soaking: rest}")
    return kb


# ---- The language


@pytest.mark.parametrize(
    ("written", "value", "saved"),
    [
        ("= 0.2 varying 0.1 to 0.5", 0.2, "= 0.2 varying 0.1 to 0.5"),
        ("varying 10% to 50 %", 0.3, "= 0.3 varying 0.1 to 0.5"),
        ("= 20% varying -1/2 to 1", 0.2, "= 0.2 varying -0.5 to 1"),
        ("varying beta(1, 3)", 0.25, "= 0.25 varying Beta(1, 3)"),
        ("varying LogNormal(log(0.1), 1)", 0.1 * math.exp(0.5), "LogNormal(-2.302585092994046, 1)"),
    ],
)
def test_other_calls_use_the_value_or_the_mean(written, value, saved):
    kb = probkb.loads(f"param p {written}\nP(A) = p")
    assert kb.P("A") == approx(value)
    text = KnowledgeBase(kb.network).source()
    assert saved in text and saved[2:] in str(kb)
    for again in probkb.loads(text), pickle.loads(pickle.dumps(kb)), copy.deepcopy(kb):
        assert again.uncertainty("A", samples=5).mean == kb.uncertainty("A", samples=5).mean


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("varying 3", "over a range or by a density"),
        ("varying 3 to 1", "low must be less than high"),
        ("varying Poisson(3)", "cannot vary by Poisson"),
        ("varying Lognorm(1, 1)", "cannot vary by Lognorm: use Normal, LogNormal"),
        ("~ Beta(1, 2)", "varying 1 to 3"),
        ("varying 0.1..0.5", "varying 1 to 3"),
        ("varying Normal(q, 1)", "by plain numbers, and not by q"),
    ],
)
def test_a_bad_variation_is_refused_at_its_line(written, message):
    with pytest.raises(ProbKBError, match=f"line 2[:,] .*{message}"):
        probkb.loads(f"param q = 1\nparam p {written}")


def test_the_new_words_are_still_names():
    kb = probkb.loads(
        "param varying = 0.5\nparam to = 0.5\nP(U) = {1: varying * to, 3: rest}\nU(U = 1) = 8"
    )
    assert kb.ask("E(U)") == 2.5


def test_python_and_edits_can_say_how_a_param_varies(tmp_path):
    kb = KnowledgeBase(
        Model().param("p", varying=(0, 1)).param("q", 0.5, "Beta(2, 2)").add("A", "p * q")
    )
    kb.save(path := tmp_path / "a.kb")
    kb = probkb.load(path)
    assert kb.edit("param p = 0.5 varying 0.4 to 0.6").changed == ("param p",)
    kb.save(path)
    assert probkb.load(path).uncertainty("A").tornado["p"] == approx((0.4, 0.6, 0.2, 0.3))
    assert list(kb.with_params(p=0.1).uncertainty("A").tornado) == ["q"]


@pytest.mark.parametrize(
    ("entry", "by_hand"),
    [
        ("(t % 3) / 3", lambda t: t % 3 / 3),
        ("min(t / 4, 1)", lambda t: min(t / 4, 1)),
        ("abs(t - 3) / 9", lambda t: abs(t - 3) / 9),
        ("0.9^t", lambda t: 0.9**t),
        ("1 - exp(-((t / 5)^1.7))", lambda t: 1 - math.exp(-((t / 5) ** 1.7))),
    ],
)
def test_a_row_may_have_any_function_of_a_param(entry, by_hand):
    kb, times = probkb.loads(f"param t = 2\nP(A) = {entry}"), [0, 0.5, 3, 6, 7.25]
    again = probkb.loads(KnowledgeBase(kb.network).source())
    assert [again.with_params(t=t).P("A") for t in times] == approx(list(map(by_hand, times)))
    assert kb.sweep("A", t=times).values == approx(list(map(by_hand, times)))
    slope = (by_hand(2 + 1e-6) - by_hand(2 - 1e-6)) / 2e-6
    assert kb.sensitivity("A").params["t"] == approx(slope, rel=1e-6)


@pytest.mark.parametrize(
    ("t", "entry", "slope"),
    [
        ("1000", "exp(-t)", -mpmath.exp(-1000)),
        ("1e-200", "t^3", mpmath.mpf("3e-400")),
        ("2000", "0.5^t", mpmath.log(0.5) / 2**2000),
    ],
)
def test_a_slope_by_a_param_may_be_too_small_for_floats(t, entry, slope):
    kb = probkb.loads(f"param t = {t}\nP(A) = {entry}\nP(B) = 0.5")
    assert float(kb.sensitivity("A or B").params["t"] / slope) == approx(0.5)


@pytest.mark.parametrize(
    ("k", "slopes"), [(1.5, {"t": 0, "k": 0}), (1, {"t": 0.5, "k": 0}), (0.5, {"k": 0})]
)
def test_the_slopes_of_a_weibull_at_time_0(k, slopes):
    kb = probkb.loads(f"param t = 0\nparam k = {k}\nP(A) = 1 - exp(-(t^k))\nP(B) = 0.5")
    assert kb.sensitivity("A or B").params == approx(slopes)


def test_fit_learns_a_smooth_function_of_a_param_and_refuses_a_corner():
    cases = {"A": [True, True, True, False]}
    for entry in "1 - exp(-p)", "p^1.7", "0.5^p", "sqrt(p)", "log(1 + p)":
        assert probkb.fit(probkb.loads(f"param p = 0.3\nP(A) = {entry}"), cases).P("A") == 0.75
    for entry in "min(p, 0.5)", "(2 * p) % 1":
        with pytest.raises(ModelError, match="fit cannot learn the param p"):
            probkb.fit(probkb.loads(f"param p = 0.3\nP(A) = {entry}"), cases)


def test_what_a_function_of_a_param_refuses():
    with pytest.raises(ModelError, match="give the param floor another name"):
        probkb.loads("param floor = 2\nP(A) = floor % 1")
    with pytest.raises(ModelError, match=r"min\(p, 1/2\) is no ratio of polynomials"):
        probkb.loads("param p = 0.2\nP(A) = min(p, 0.5)").P("A", exact=True)


# ---- Expected utility


def test_expected_utility_is_a_question(oil):
    assert oil.ask("E(U)") == approx(22.5)
    assert oil.ask("E(U | do(Test = no)) - E(U | do(Test = no, Drill = no))") == approx(20)
    assert str(oil.ask("E(U)", do="Test, Drill", exact=True)) == "-180*dry - fee + 110"
    assert oil.sensitivity("E(U)", do="Test, Drill").params == approx({"dry": -180, "fee": -1})


def random_diagram(random):
    """Two decisions, of which the second may see what the first brought about."""

    def number():
        return random.choice(["p", "1 - p", "p^2", "0.2", "0.9", "0"])

    lines = ["param p = 0.5", "param c = 3", f"P(A) = {number()}", "P(S | A) = 0.8"]
    lines += ["P(S | not A) = p / 2", "decide D in {a, b, c}" + random.choice(["", " after S"])]
    lines += [f"P(B | D = {d}, {x}) = {number()}" for d in "abc" for x in ("A", "not A")]
    lines.append("decide F in {yes, no} after " + random.choice(["D", "D, B", "D, B, S"]))
    for where in "A, F", "D = a", "D = b, B", "not F, not B", "F", "A xor B xor F":
        lines.append(f"U({where}) = {random.randint(-9, 9)} * {random.choice('1c')}")
    return probkb.loads("\n".join(lines))


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize("seed", range(12))
def test_each_row_has_its_own_best_policy(seed, back_end):
    kb = random_diagram(random := Random(seed))
    keywords = random.choice([{}, {}, {"given": "S"}, {"do": "D = b"}])
    with tuned(**BACK_ENDS[back_end]):
        f = kb.function("E(U)", "p", "c", **keywords)
    p, c = np.random.default_rng(seed).uniform([[0.05], [-5]], [[0.95], [5]], (2, 6))
    wanted = [kb.with_params(p=x, c=y).decide(**keywords).utility for x, y in zip(p, c)]
    assert f(p, c) == approx(wanted)
    assert f.gradient(p, c)[0] == approx((f(p + 1e-7, c) - f(p - 1e-7, c)) / 2e-7, abs=1e-5)


# ---- Sweeps


def test_a_sweep_has_an_axis_for_each_list():
    kb = probkb.loads(PUMP)
    found = kb.sweep("Down", rate=[1e-4, 1e-3], hours=range(3), given="not Valve")
    assert found.values == approx(np.expm1(-np.outer([1e-4, 1e-3], range(3))) ** 2)
    assert found.to_pandas().shape == (6, 3)
    held = kb.sweep("P(Down)", hours=0, Valve=[0.5, 1])
    assert str(held).split() == [
        "P(Down)",
        "with",
        "hours",
        "=",
        "0",
        "Valve",
        "Value",
        "0.5",
        "0.5",
        "1",
        "1",
    ]


def test_a_decision_turns_at_its_thresholds(oil):
    found = oil.sweep(fee=[30, 0, 10])
    assert found.options["yes"] == approx([2.5, 32.5, 22.5]) and found.values[:, 1] == approx(20)
    assert (found.thresholds, found.best) == ((12.5,), ("yes", "no"))
    found = oil.sweep(dry=np.linspace(0, 1, 11))
    assert found.thresholds == approx((27 / 59, 39 / 56)) and found.best == ("no", "yes", "no")
    found = oil.sweep(dry=[0.1, 0.9], given="Test, Result = open")
    assert found.best == ("yes", "no") and "Drill" in str(found)
    assert "Without a look at Result, the best" in str(oil.sweep(fee=[1, 2], do="Test"))
    assert "is yes at each value tried" in str(oil.sweep(fee=[1, 2]))


def test_an_option_that_is_best_only_between_two_values():
    text = "param x = 0\ndecide D in {a, b, c}\nU(D = a) = -x\nU(D = b) = 0.01\nU(D = c) = x"
    found = probkb.loads(text + "\nP(U) = 0.5").sweep(x=[-5, 7])
    assert (found.thresholds, found.best) == ((-0.01, 0.01), ("a", "b", "c"))


@pytest.mark.parametrize(
    ("question", "values", "message"),
    [
        ("Down", {}, "a sweep takes a list"),
        ("Down", {"rate": 1}, "a sweep takes a list"),
        ("Down", {"rate": [[1]]}, "a sweep takes a list"),
        ("Down", {"Pump[*]": [0, 1]}, "takes several numbers"),
        ("Down", {"rate": [1, -1]}, r"rate\[1\] = -1"),
        (None, {"rate": [1]}, "no decisions"),
    ],
)
def test_a_bad_sweep(question, values, message):
    with pytest.raises(ModelError, match=message):
        probkb.loads(PUMP).sweep(question, **values)


# ---- Uncertainty


def test_a_rising_answer_has_the_quantiles_of_its_param():
    kb = probkb.loads(UNSURE + "param unused varying 1 to 2")
    found = kb.uncertainty("Down", samples=200_000)
    rates = [math.exp(NormalDist(-9.3, 0.5).inv_cdf(q)) for q in (0.05, 0.95)]
    ends = [kb.with_params(rate=x).P("Down") for x in rates]
    assert found.base == approx(kb.P("Down")) and [found.low, found.high] == approx(ends, rel=0.01)
    assert found.tornado == {"rate": approx((*rates, *ends), rel=1e-5)}
    assert found.mean == found.values.mean() and found.values.shape == (200_000,) and not found.cut


def test_a_seed_gives_the_same_draws_in_any_pieces(oil):
    values = oil.uncertainty("E(U)", samples=300).values
    oil.limits = Limits(memory=100_000)
    assert oil.uncertainty("E(U)", samples=500).values[:300] == approx(values, rel=1e-13)
    assert oil.uncertainty("E(U)", samples=300, seed=1).values != approx(values)


@pytest.mark.parametrize("more", ["", "X ~ Normal(p, 1)"], ids=["compiled", "row by row"])
def test_a_drawn_probability_is_cut_and_counted(more):
    kb = probkb.loads(f"param p = 0.5 varying -1 to 3\nP(A) = p\n{more}")
    found = kb.uncertainty("A", samples=200)
    assert found.cut == np.isin(found.values, [0, 1]).sum() == approx(150, abs=20)
    assert f"In {found.cut} draws" in str(found) and found.tornado["p"] == (-1, 3, 0, 1)


def test_what_uncertainty_refuses(oil):
    with pytest.raises(ModelError, match=r'no param varies.*"param rate = '):
        probkb.loads(PUMP).uncertainty("Down")
    with pytest.raises(ModelError, match="is a distribution"):
        oil.uncertainty("P(Oil)")
    with pytest.raises(ModelError, match="number of samples"):
        oil.uncertainty("E(U)", samples=0)
    oil.edit("param dry = 0.5 varying 0 to 1.5")
    with pytest.raises(ModelError, match=r"where dry = 1\.\d+: .* in the table of Oil"):
        oil.uncertainty("Oil = dry")


# ---- Plots and commands


def test_the_plots_show_the_results(oil):
    from matplotlib.figure import Figure

    found = oil.sweep(fee=[0, 10, 30])
    yes, no, turn = found.plot(Figure().subplots()).lines
    assert (yes.get_ydata() == found.options["yes"]).all() and no.get_ydata() == approx(20)
    assert turn.get_xdata() == [12.5, 12.5]
    found = oil.uncertainty("E(U)", samples=100)
    left, right = found.plot(Figure().subplots(1, 2))
    assert left.containers[0].datavalues.sum() == 100
    assert [x.get_text().split()[0] for x in right.get_yticklabels()] == ["dry", "fee"]
    assert right.containers[0].datavalues + 22.5 == approx(
        [x.at_low for x in found.tornado.values()]
    )


def test_values_that_print_alike_each_get_a_curve(oil):
    from matplotlib.figure import Figure

    found = oil.sweep("E(U)", dry=[0.1, 0.2], fee=[1, 1 + 1e-12])
    assert len(found.plot(Figure().subplots()).lines) == 2


def test_the_commands(tmp_path, capsys):
    (model := tmp_path / "pump.kb").write_text(UNSURE)
    kb, picture = probkb.load(model), tmp_path / "out.png"

    def printed(*words):
        assert invoke([words[0], str(model), "Down", "--json", *words[1:]]) == 0
        return json.loads(capsys.readouterr().out)

    found = printed("sweep", "--over", "hours=0 to 100", "--points", "3", "--over", "rate=1%,0.5")
    assert found["values"] == kb.sweep("Down", hours=[0, 50, 100], rate=[0.01, 0.5]).values.tolist()
    found = printed("uncertainty", "--samples", "50", "--plot", str(picture))
    assert found["mean"] == kb.uncertainty("Down", samples=50).mean
    assert picture.read_bytes().startswith(b"\x89PNG")
    for over in "hours", "hours=0 to 8,760", "hours=1,000", "hours=a,b":
        assert invoke(["sweep", str(model), "Down", "--over", over]) != 0
        assert capsys.readouterr().err.startswith("error: ")
