"""Continuous variables, against closed forms and numerical integrals."""

import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from random import Random
from statistics import NormalDist

import mpmath
import numpy as np
import pytest
import sympy

import probkb
from probkb import Density, ImpossibleEvidence, KnowledgeBase, Model, ModelError, TooLarge
from probkb.logic.convert import as_sentence
from probkb.model.continuous.discretise import discretise, with_edges
from probkb.model.continuous.values import draw_within, log_densities, piece_of
from probkb.model.distributions.continuous import ContinuousDistribution
from probkb.model.distributions.families import FAMILIES

ILL, WELL = NormalDist(39, 0.7), NormalDist(36.8, 0.4)
mp = mpmath.MPContext()
mp.dps = 40
F = mp.mpf


def gamma(shape, scale):
    return lambda x: x ** (shape - 1) * mp.exp(-x / scale) / mp.gamma(shape) / F(scale) ** shape


def beta(a, b):
    return lambda x: x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b)


# A density, its formula, and intervals: in the middle, far out and very narrow.
NARROW = "0.3 0.30000000000000000001"
CASES = [
    ("Normal(1, 2)", lambda x: mp.npdf(x, 1, 2), ["0 3", "101 101.5", "-2000 -1999.99", NARROW]),
    ("LogNormal(1, 0.5)", lambda x: mp.npdf(mp.log(x), 1, 0.5) / x, ["1 4", "1e20 1.1e20", NARROW]),
    ("Uniform(-1, 4)", lambda x: F(1) / 5, ["0 3", NARROW]),
    ("Exponential(4)", lambda x: 4 * mp.exp(-4 * x), ["0.1 2", "1000 1001", "1e-90 2e-90", NARROW]),
    ("Gamma(2.5, 3)", gamma(F(2.5), 3), ["1 9", "200 210", "9000 9009", "1e-90 2e-90", NARROW]),
    ("Gamma(1e-9, 1)", gamma(F("1e-9"), 1), ["1 2", "100 101"]),
    ("Gamma(1e6, 1)", gamma(10**6, 1), ["999000 1001000", "1015000 1015100", "1100000 1100010"]),
    ("Beta(0.5, 3.5)", beta(F(0.5), F(3.5)), ["0.1 0.9", "0.999999 0.9999999", NARROW]),
    ("Beta(500000, 30000)", beta(500000, 30000), ["0.9406 0.9407", "0.943 0.944"]),
    ("Beta(40, 0.5)", beta(40, F(0.5)), ["0.8 0.9", "0.9 0.90000000000000000001"]),
    ("Beta(50000, 70000.5)", beta(50000, F(70000.5)), ["0.416 0.418", "0.9 0.90001"]),
]
INTERVALS = [(text, pdf, *ends.split()) for text, pdf, every in CASES for ends in every]


@pytest.fixture
def fever():
    return probkb.load("fever")


def one(density):
    return probkb.loads(f"P(X) = {density}")


def two(first, second):
    return probkb.loads(f"P(A) = 0.5\nP(X | A) = {first}\nP(X | not A) = {second}")


def bayes(ill, well):
    return pytest.approx(0.05 * ill / (0.05 * ill + 0.95 * well), rel=1e-12, abs=0)


def integral(pdf, low, high):
    top = pdf(low)  # quad's tolerance is absolute
    return top * (high - low) * mp.quad(lambda t: pdf(low + t * (high - low)) / top, [0, 0.5, 1])


def cut_at(kb, sentence):
    return discretise(kb.network, [as_sentence(sentence)])[0]


def test_fever_matches_its_closed_forms(fever):
    assert fever.P("Flu given Temp > 38") == bayes(1 - ILL.cdf(38), 1 - WELL.cdf(38))
    assert fever.P("Flu given Temp = 38") == bayes(ILL.pdf(38), WELL.pdf(38))
    density = 0.05 * ILL.pdf(38) + 0.95 * WELL.pdf(38)
    assert fever.distribution("Flu", given="Temp = 38").alpha == pytest.approx(1 / density)
    assert fever.check_expectations()


@pytest.mark.parametrize(("density", "pdf", "low", "high"), INTERVALS)
def test_areas_and_densities_are_accurate_everywhere(density, pdf, low, high):
    kb, log = one(density), float(mp.log(pdf(F(low))))
    area = float(mp.log(integral(pdf, F(low), F(high))))
    assert kb.log_P(f"{low} < X < {high}") == pytest.approx(area, rel=1e-13, abs=1e-13)
    alpha = kb.distribution("X", given=f"X = {low}").alpha
    assert -float(mpmath.log(alpha)) == pytest.approx(log, rel=1e-13, abs=1e-13)
    found = log_densities(cut_at(kb, "true").variables[0], np.array([float(low)]))
    assert found[0, 0] == pytest.approx(log, rel=1e-8)


@pytest.mark.parametrize("z", [50, 1000, 10**9])
def test_normal_tails(z):
    log = -z * z / 2 - math.log(z * math.tau**0.5) + math.log1p(-(z**-2) + 3 * z**-4 - 15 * z**-6)
    kb = one("Normal(0, 1)")
    assert kb.log_P(f"X > {z}") == kb.log_P(f"X < -{z}") == pytest.approx(log, rel=1e-13)
    assert not kb.entails(f"X < {z}")


def test_a_reading_far_out_keeps_the_digits_that_differ():
    kb = two("Normal(0, 1)", "Normal(1e-9, 1)")
    assert kb.P("A given X = 1e9") == pytest.approx(1 / (1 + math.e), rel=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_random_questions_agree_with_the_sum_over_cells(fever, seed):
    random, marks = Random(seed), [36, 36.5, 37.5, 38, 38.5, 39.25]

    def sentence():
        atoms = [f"Temp {random.choice(['<', '<=', '>', '>='])} {random.choice(marks)}"]
        atoms += random.sample(["Flu", "not Flu", "Shivers", f"Temp > {random.choice(marks)}"], 2)
        return "({} or {}) and {}".format(*random.sample(atoms, 3))

    def weight(text, reading):
        total, ends = 0, [0, *marks, 100]
        for low, high in [(reading, reading)] if reading else zip(ends, ends[1:]):
            t = (low + high) / 2
            shivers = 0.6 if t > 38.5 else 0.2 if t > 37.5 else 0.02
            for flu, prior, normal in [(True, 0.05, ILL), (False, 0.95, WELL)]:
                size = normal.pdf(t) if reading else normal.cdf(high) - normal.cdf(low)
                for state, p in [(True, shivers), (False, 1 - shivers)]:
                    holds = eval(text, {"Temp": t, "Flu": flu, "Shivers": state})
                    total += prior * size * p * holds
        return total

    asked, given = sentence(), f"({sentence()}) or Shivers"
    for reading in [None, random.choice(marks), 37.9]:
        wanted = weight(f"({asked}) and ({given})", reading) / weight(given, reading)
        condition = given + (f", Temp = {reading}" if reading else "")
        for engine in ["auto", "worlds"]:
            assert fever.P(asked, condition, engine=engine) == pytest.approx(wanted, abs=1e-12)


def test_every_way_to_give_a_reading(fever):
    temp, wanted = sympy.Symbol("Temp"), bayes(ILL.pdf(37.5), WELL.pdf(37.5))
    for reading in [{"Temp": 37.5}, {"Temp": Fraction(75, 2)}, sympy.Eq(temp, 37.5), "temp=37.50"]:
        assert fever.P("Flu", reading) == wanted
    fever.tell("Temp = 37.5")
    assert pickle.loads(pickle.dumps(fever)).P("Flu", "Temp = 3.75e1") == wanted
    assert (fever.P("Temp >= 37.5"), fever.P("Temp > 37.5")) == (1, 0)
    assert fever.P("Shivers") == pytest.approx(0.02)


def test_a_listed_world_can_be_asked_about(fever):
    worlds = list(fever.worlds("Temp > 39.25 or Temp < -1/3"))
    assert {"below -1/3", "above 39.25"} == {world["Temp"] for world in worlds}
    for world in [*worlds, *fever.worlds()]:
        assert fever.P(world) == pytest.approx(float(world.p), rel=1e-12, abs=1e-300)
    with pytest.raises(probkb.UnknownName, match="5 to 40"):
        fever.P('Temp = "above 38.5" or Temp > 40')


def test_soft_facts_and_interventions(fever):
    assert fever.P("Flu", do="Temp = 40") == pytest.approx(0.05)
    assert fever.P("Shivers", do="Temp = 38.5") == pytest.approx(0.2)
    with fever.assuming("Temp > 37", likelihood=(3, 1)):
        assert fever.P("Flu") == bayes(3 - 2 * ILL.cdf(37), 3 - 2 * WELL.cdf(37))
    fever.tell("Temp > 37", probability=0.8)
    assert fever.P("Temp > 37") == pytest.approx(0.8)


def test_a_density_may_depend_on_a_threshold_and_on_params():
    kb = probkb.loads(
        "param m = 2\nP(X) = Exponential(1)\n"
        "P(Y | X > 1) = Normal(m, 1)\nP(Y | otherwise) = Uniform(0, 2 m)"
    )
    high, low = math.exp(-1) * NormalDist(2).pdf(3), (1 - math.exp(-1)) / 4
    assert kb.P("X > 1 given Y = 3") == pytest.approx(high / (high + low))
    assert kb.with_params(m=1).P("X > 1 given Y = 3") == 1


def test_exact_answers_are_rational_or_refused(fever):
    assert fever.P("Flu", exact=True) == sympy.Rational(1, 20)
    flat = two("Uniform(0, 1)", "Uniform(0, 3)")
    assert flat.P("A given X < 1/2", exact=True) == sympy.Rational(3, 4)
    symbolic = probkb.loads("param m\nP(A) = 1/3\nP(X) = Normal(m, 1)")
    assert symbolic.P("A", exact=True) == sympy.Rational(1, 3)
    for kb, question in [(fever, "Shivers"), (flat, "A given X = 1"), (symbolic, "X > 0")]:
        with pytest.raises(ModelError, match="continuous"):
            kb.P(question, exact=True)


def test_densities_at_the_ends_of_their_range():
    assert two("Exponential(3)", "Gamma(1, 1)").P("A given X = 0") == pytest.approx(3 / 4)
    assert two("Beta(4, 1)", "Uniform(0, 1)").P("A given X = 1") == pytest.approx(4 / 5)
    assert two("Gamma(2, 1)", "Normal(1e3, 1)").entails("not A given X = 0")
    assert one("Beta(2, 2)").entails("0 < X < 1")
    with pytest.raises(ModelError, match="infinite at 0"):
        two("Gamma(0.5, 1)", "Normal(0, 1)").P("A given X = 0")


@pytest.mark.parametrize(
    ("given", "conflict"),
    [
        ("A, X = 1, X = 2", ["X = 1", "X = 2"]),
        ("X > 2, A, X = 1", ["X > 2", "X = 1"]),
        ("A, X = -1", ["X = -1"]),
        ("X > 1, not A, X = 5", ["not A", "X = 5"]),
    ],
)
def test_impossible_readings_name_what_clashes(given, conflict):
    with pytest.raises(ImpossibleEvidence) as caught:
        two("LogNormal(0, 1)", "Uniform(0, 3)").P("A", given)
    assert list(map(str, caught.value.conflict)) == conflict


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Temp = 38", "probability 0"),
        ("Flu given Temp = 38 or Shivers", "probability 0"),
        ("Flu given Temp != 38", "probability 0"),
        ("Flu given Temp in {38, 39}", "probability 0"),
        ("Flu given Temp = high", "names no number"),
        ("Flu given Temp = 1/0", "names no number"),
        ("Flu given Temp", "not true or false"),
        ("Temp or Flu", "not true or false"),
    ],
)
def test_questions_without_a_meaning_are_refused(fever, question, reason):
    with pytest.raises(ModelError, match=reason):
        fever.P(question)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("P(Y) = Normal(0, 0)", "standard deviation must be above 0"),
        ("P(Y) = Normal(0)", r"write Normal\(mean, standard deviation\)"),
        ("P(Y) = Normal(1e400, 1)", "1e300"),
        ("P(Y) = Uniform(2, 2)", "less than high"),
        ("P(Y) = Exponential(-1)", "rate must be above 0"),
        ("P(Y) = Beta(1e7, 1)", "at most 1,000,000"),
        ("P(Y) = Gamma(k, 1)\nparam k = 0", "shape must be above 0"),
        ("Y := X = 0", "probability 0"),
        ('Y := X = "above 0"', "names no number"),
        ("U(X) = 1", "not true or false"),
        ("tell X = 0 likelihood 2 : 1", "probability 0"),
        ("P(Y | X < 1) = 0.1\nP(Y | X > 1) = 0.2", "none covers X = 1"),
        ("P(Y | X >= 1) = Normal(0, 1)", "none covers X < 1"),
    ],
)
def test_faulty_models_are_refused_with_the_line(lines, reason):
    with pytest.raises(ModelError, match=reason) as caught:
        probkb.loads("P(X) = Normal(0, 1)\n" + lines)
    assert caught.value.place.line == 2


def test_an_unknown_family_lists_the_six():
    with pytest.raises(ModelError, match="Normal, LogNormal, Uniform, Exponential, Gamma, Beta"):
        KnowledgeBase(Model().add("X", Density("Cauchy", (0, 1))))


def test_the_list_of_families_is_light_to_import():
    program = (
        "import sys, probkb.model.distributions.densities; "
        "assert not {'mpmath', 'sympy'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("ends", [(-math.inf, math.inf), (Fraction(3, 4), Fraction(9, 10))])
@pytest.mark.parametrize("family", [x for x in FAMILIES.values() if not x.is_count])
def test_the_default_moments_agree_with_the_closed_forms(family, ends):
    member = family(*[Fraction(1, 2), Fraction(3, 2)][: len(family.parameters)])
    found = ContinuousDistribution.truncated_moments(member, *member.clipped(*ends))
    assert found[:2] == pytest.approx(member.moments(*ends)[:2], rel=1e-9)


@pytest.mark.parametrize("question", ["X > 1e200", "X > 0 given X = 1e200", "1 < X < 1.{}1"])
def test_what_cannot_be_accurate_is_refused(question):
    with pytest.raises(TooLarge):
        one("Normal(0, 1)").P(question.format("0" * 500))


def test_a_repeated_cut_is_the_same_network(fever):
    first = cut_at(fever, "Temp > 37")
    assert cut_at(fever, "Flu or Temp <= 37.0") is first
    for i in range(40):
        cut_at(fever, f"Temp > {i}.1")
    assert cut_at(fever, "Temp > 37") is not first


def test_threads_get_the_same_answers():
    kb, other = two("Gamma(2.5, 1)", "Beta(2, 3)"), two("Gamma(2.5, 1)", "Beta(2, 3)")
    questions = [f"A given {i / 50} < X < {i / 50}{'0' * i}1" for i in range(1, 40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(kb.P, questions)) == list(map(other.P, questions))
    assert mpmath.mp.prec == 53


WHOLE = [(text, None, "-1e9", "1e9") for text, _, _ in CASES if "1e-9" not in text]


@pytest.mark.parametrize(("density", "pdf", "low", "high"), INTERVALS + WHOLE)
def test_draws_follow_the_density_within_their_piece(density, pdf, low, high):
    kb, n = one(density), 4000
    network = cut_at(kb, f"{low} < X < {high}")
    values = np.sort(draw_within(network, 0, [np.ones(n, int)], np.random.default_rng(0)))
    if float(low) == float(high):
        assert values == pytest.approx(float(low))
        return
    assert float(low) < values[0] and values[-1] < float(high)
    for share in [0.02, 0.3, 0.5, 0.8, 0.98]:
        below = kb.P(f"X < {float(values[int(share * n)])!r} given {low} < X < {high}")
        assert below == pytest.approx(share, abs=4 * (share * (1 - share) / n) ** 0.5)


def test_draws_follow_the_condition_that_holds():
    network = cut_at(two("Normal(-100, 1)", "Exponential(1)"), "true")
    states = [np.array([0, 1, 1, 0]), np.zeros(4, int)]
    values = draw_within(network, 1, states, np.random.default_rng(0))
    assert (values > 0).tolist() == [False, True, True, False]


def test_a_value_on_a_threshold_has_a_state_of_its_own():
    network = with_edges(cut_at(one("Normal(0, 1)"), "X > 0.1 or X > 1/3"), [0])
    variable = network.variables[0]
    states = piece_of(variable, np.array([-5, 0.1, 0.2, 1 / 3, 7]))
    between = "0.1 < X < 1/3"  # the float nearest to a third is just below it
    assert list(map(variable.literal, states)) == ["X < 0.1", "X = 0.1", *[between] * 2, "X > 1/3"]
    assert network.cpds[0].numbers.floats[0, :2] == pytest.approx([NormalDist().cdf(0.1), 0])


@pytest.mark.parametrize(
    ("where", "p"),
    [
        (sympy.Interval(6, sympy.oo), 0.4),
        (sympy.Interval.open(-sympy.oo, 3), 0.3),
        (sympy.S.Reals, 1),
        (sympy.Interval(-sympy.oo, 1) | sympy.Interval(8, math.inf), 0.3),
        (sympy.Complement(sympy.S.Reals, sympy.Interval(2, 3), evaluate=False), 0.9),
        (sympy.Intersection(sympy.Interval(1, 5), sympy.Interval(3, 9), evaluate=False), 0.2),
    ],
    ids=str,
)
def test_sympy_sets_and_infinite_bounds(where, p):
    kb, x = probkb.loads("P(X) = Uniform(0, 10)"), sympy.Symbol("X")
    for sentence in (where.contains(x), sympy.Contains(x, where, evaluate=False), {x: where}):
        assert kb.P(sentence) == pytest.approx(p)
    assert kb.P(sympy.to_nnf(~where.contains(x))) == pytest.approx(1 - p)


def test_an_infinite_bound_adds_no_threshold_and_hides_no_typo():
    kb, x = probkb.loads("P(X) = Normal(0, 1)\nP(N) = {1: 0.5, 2: 0.3, 3: 0.2}"), sympy.Symbol("X")
    assert str(kb.tell(sympy.Interval(1, sympy.oo).contains(x))) == "X >= 1"
    assert kb.P(sympy.Range(2, 4).contains(sympy.Symbol("N"))) == pytest.approx(0.5)
    with pytest.raises(probkb.UnknownName):
        kb.P(sympy.Symbol("Typo") < sympy.oo)
    with pytest.raises(probkb.ParseError, match="Integers is not a set"):
        kb.P(sympy.S.Integers.contains(x))
