"""Rows with formulas, and the noisy-max, against tables that are worked out here."""

import itertools
import math
import pickle
from fractions import Fraction as F
from random import Random

import pytest
import sympy
from pytest import approx

import probkb
from probkb import Density, ModelError, TooLarge

ROOTS = "P(A) = 0.3\nN ~ {0: 0.2, 1: 0.3, 3: 0.5}\nW ~ {sun: 0.6, rain: 0.4}\n"
PRIORS = {
    "A": {1: F(3, 10), 0: F(7, 10)},
    "N": {0: F(1, 5), 1: F(3, 10), 3: F(1, 2)},
    "W": {"sun": F(3, 5), "rain": F(2, 5)},
}


def root_worlds():
    for a, n, w in itertools.product(*PRIORS.values()):
        yield a, n, w, PRIORS["A"][a] * PRIORS["N"][n] * PRIORS["W"][w]


def share(random, depth=2):
    """A random formula from 0 to 1, as text and as a function of A, N and W."""
    leaves = [
        ("A", lambda a, n, w: F(a)),
        ("N/3", lambda a, n, w: F(n, 3)),
        ("0.1*N", lambda a, n, w: F(n, 10)),
        ("count(W = sun)", lambda a, n, w: F(w == "sun")),
        ("0.7", lambda a, n, w: F(7, 10)),
        ("0.5^N", lambda a, n, w: F(1, 2**n)),
        ("floor(0.1*N*10)/4", lambda a, n, w: F(n, 4)),
        ("(N) % 2", lambda a, n, w: F(n % 2)),
    ]
    if not depth:
        return random.choice(leaves)
    (x, f), (y, g) = share(random, depth - 1), share(random, depth - 1)
    return random.choice(
        [
            (f"({x}) * ({y})", lambda *own: f(*own) * g(*own)),
            (f"1 - ({x})", lambda *own: 1 - f(*own)),
            (f"0.1*({x}) + 0.9*({y})", lambda *own: (f(*own) + 9 * g(*own)) / 10),
            (f"max({x}, {y})", lambda *own: max(f(*own), g(*own))),
            (
                f"(({x}) if N > 0 and W = rain else ({y}))",
                lambda a, n, w: (f if n and w == "rain" else g)(a, n, w),
            ),
        ]
    )


def check(text, row, states):
    """X has `row(a, n, w)`. Every way to an answer agrees with the sum over these worlds."""
    kb = probkb.loads(ROOTS + text)
    wide = probkb.loads(ROOTS + text + "\nT ~ Normal(0, 1)\nY ~ Normal(T, 1)")
    again = probkb.loads(kb.source("X", "A", "N", "W"))
    for i, state in enumerate(states):
        both = sum(p * row(a, n, w)[i] for a, n, w, p in root_worlds() if a or n == 3)
        total = sum(p * row(a, n, w)[i] for a, n, w, p in root_worlds())
        for own in kb, again:
            assert own.P(f"X = {state}", exact=True) == total
        assert kb.P(f"X = {state}", exact=True, engine="worlds") == total
        for own in kb, wide:
            assert own.P(f"X = {state}") == approx(float(total), rel=1e-12, abs=0)
            if total:
                assert own.P("A or N = 3", f"X = {state}") == approx(float(both / total), rel=1e-12)
    return kb


@pytest.mark.parametrize("seed", range(30))
def test_formula_rows_agree_with_the_sum_over_worlds(seed):
    random = Random(seed)
    (x, f), (y, g) = share(random), share(random)
    check(f"P(X) = {x}", lambda *own: [f(*own), 1 - f(*own)], ["true", "false"])
    check(
        f"P(X | A) = {{a: ({x})/2, b: rest, c: ({y})/3}}\nP(X | otherwise) = {{c: {y}, a: rest}}",
        lambda a, *own: (
            [f(a, *own) / 2, 1 - f(a, *own) / 2 - g(a, *own) / 3, g(a, *own) / 3]
            if a
            else [1 - g(a, *own), 0, g(a, *own)]
        ),
        "abc",
    )
    check(
        f"X ~ Binomial(N + A, {x})",
        lambda a, n, w: [
            math.comb(n + a, k) * f(a, n, w) ** k * (1 - f(a, n, w)) ** max(n + a - k, 0)
            for k in range(5)
        ],
        range(5),
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_noisy_max_is_the_strongest_of_independent_effects(seed):
    random = Random(seed)
    causes = [
        ("A", lambda a, n, w: a),
        ("N > 0", lambda a, n, w: n > 0),
        ("W = rain or not A", lambda a, n, w: w == "rain" or not a),
        ("N = 3", lambda a, n, w: n == 3),
        ("true", lambda a, n, w: True),
    ]
    causes, levels = random.sample(causes, random.randint(1, 5)), ["none", "mild", "bad", "worst"]
    effects = [[F(random.choice([0, 1, 3]), 10) for _ in range(3)] for _ in causes]

    def row(*world):
        rows = [[1 - sum(own), *own] for (_, holds), own in zip(causes, effects) if holds(*world)]
        found = [F(0)] * 4
        for each in itertools.product(range(4), repeat=len(rows)):
            found[max(each, default=0)] += math.prod(own[i] for own, i in zip(rows, each))
        return found

    written = (", ".join(f"{x}: {p}" for x, p in zip(levels[1:], own)) for own in effects)
    arguments = ", ".join(f"{cause}: {{{own}}}" for (cause, _), own in zip(causes, written))
    kb = check(f"P(X) = noisy_max({{{', '.join(levels)}}}, {arguments})", row, levels)
    best = max(p * q for *world, p in root_worlds() for q in row(*world))
    assert kb.most_probable()[0].p == approx(float(best))
    drawn = kb.sample(4000, seed=seed).columns["X"]
    assert (drawn == "none").mean() == approx(kb.P("X = none"), abs=0.04)


def test_a_noisy_max_of_a_thousand_causes_has_no_table():
    kb = probkb.loads(
        "P(C[i]) = 0.001 for i in 1..1000\n"
        "P(Pain) = noisy_max({none, mild, severe}, "
        "C[*]: {mild: 0.5, severe: 0.1}, true: {mild: 0.01})"
    )
    assert kb.P("Pain = mild") == approx(0.9999**1000 - 0.99 * 0.9994**1000)
    assert kb.P("C[7] given Pain = none") == approx(0.0004 / 0.9994)


def test_a_wide_formula_is_tabulated_over_what_is_not_known():
    kb = probkb.loads("P(R[i]) = 0.5 for i in 1..40\nP(Y) = logistic(sum(0.1*R[*]) - 3)")
    assert kb.P("R[1]") == 0.5
    given = {f"R[{i}]": True for i in range(1, 40)}
    assert kb.P("Y", given) == approx((1 / (1 + math.exp(-0.9)) + 1 / (1 + math.exp(-1))) / 2)
    assert kb.score({x: [y, False] for x, y in given.items()}, "Y")[0] == approx(kb.P("Y", given))
    with pytest.raises(TooLarge, match=r"R\[1\].*kb.estimate"):
        kb.P("Y")


@pytest.mark.parametrize("states", ["{1, 2}", "{1..400}"])
def test_small_probabilities_keep_their_digits(states):
    kb = probkb.loads(
        f"N ~ {states}\nP(A) = logistic(900*N)\nP(B) = 1 - exp(-1e-20*N)\nP(C) = 0.1*min(N, 3)/0.3"
    )
    assert kb.log_P("not A given N = 1") == approx(-900)
    assert kb.P("B given N = 2") == approx(2e-20, rel=1e-12, abs=0)
    assert kb.entails("C or N < 3")


def test_rows_may_leave_out_states():
    kb = probkb.loads(
        "P(A) = 0.5\nP(B | not A) = {z: 1}\nP(B | A) = {x: 0.2, y: 0.3, z: 0.5}\n"
        "P(K | A) = Binomial(2, 0.5)\nP(K | not A) = {7: 0.5, 1: rest}"
    )
    assert kb.variables["B"] == ("x", "y", "z") and kb.P("B = z") == 0.75
    assert kb.variables["K"] == ("0", "1", "2", "7") and kb.P("K = 1") == 0.5
    kb.edit("P(B | A) = {x: 0.5, y: 0.25, z: 0.25}\nP(K | A) = {9: 1}")
    kb.edit("P(B | not A) = {y: 1}")
    assert (kb.P("B = y"), kb.P("K = 9")) == (0.625, 0.5)


def test_params_stay_symbols_and_win_over_variables():
    kb = probkb.loads("param p\nN ~ {1..3}\nP(A) = p*N/3\nK ~ Binomial(N, p)")
    assert kb.ask("E(K) + P(A)", exact=True) == 8 * sympy.Symbol("p") / 3
    assert kb.prove("P(A) <= p") and kb.with_params(p=0.3).P("A") == approx(0.2)
    with pytest.warns(UserWarning, match="N is a param and a variable"):
        assert probkb.loads("param N = 0.25\nN ~ {0, 1}\nP(A) = N").parents("A") == ()


def test_a_tilde_is_a_negation_after_a_keyword():
    kb = probkb.loads("Rain ~ 0.3\nX[i] ~ {a, b} for i in 1..2\ntell ~Rain\nexpect ~Rain")
    assert (kb.P("Rain"), kb.P("X[2] = a")) == (0, 0.5)


def test_names_with_signs_in_them():
    kb = probkb.loads(
        'x-ray ~ {0, 1}\n"body mass" ~ {1, 2}\n"2" ~ {0, 1}\n'
        'P(A) = 0.2*x-ray + "body mass"/10 + 0.4*"2"'
    )
    for own in kb, probkb.loads(kb.source("A")):
        assert own.P("A", exact=True) == F(9, 20)


def test_python_can_say_all_of_it(tmp_path):
    age = sympy.Symbol("Age")
    model = (
        probkb.Model()
        .add("Age", {40: 0.5, 70: 0.5})
        .add("Infarct", "logistic(-6 + 0.05*Age)")
        .add("Tired", age / 100)
        .add("Visits", "Poisson(4)")
        .add("Sales", Density("Binomial", ("Visits", 0.3)))
        .add("Mass", Density("Normal", (age + sympy.Symbol("Size[1]"), 9)))
        .add("Size[1]", Density("Normal", (10, 1)))
        .add("Total", Density("Normal", ("sum(Size[*])", 1)))
        .define("Twice", "2 * Mass")
        .noisy_max("Pain", ["none", "mild"], {"Tired": {"mild": 0.5}})
    )
    kb = probkb.KnowledgeBase(model)
    kb.save(tmp_path / "all.kb")
    edited = probkb.loads("P(Other) = 0.5")
    edited.edit(model)
    for own in kb, probkb.load(tmp_path / "all.kb"), pickle.loads(pickle.dumps(kb)), edited:
        asked = "E(Twice)", "E(Sales)", "Pain = mild", "Var(Total)", "Infarct given Age = 70"
        assert list(map(own.ask, asked)) == approx([130, 1.2, 0.275, 2, 1 / (1 + math.exp(2.5))])
    assert kb.ask("E(Twice)", do="Age = 40, Size[1] = 0") == approx(80)
    assert "logistic(-6 + 0.05 * Age)" in kb.draw(tables=True).dot


def test_edits_reach_formulas():
    kb = probkb.loads(
        "P(S) = 0.5\nH ~ Normal(170, 8)\nM ~ Normal(H - 100, 5)  # kg\nK ~ Poisson(2)"
    )
    kb.edit("P(M | S) = Normal(H - 90, 5)\nL ~ Binomial(K, 0.5)")
    assert (kb.ask("E(M)"), kb.ask("E(L)")) == approx((75, 1))
    kb.edit("H ~ {160, 170}\nK ~ {0..2}")
    assert (kb.ask("E(M)"), kb.variables["L"]) == (approx(70), ("0", "1", "2"))
    with pytest.raises(ModelError, match="M"):
        kb.remove("H")


def test_counterfactuals_and_sensitivity_take_a_formula_as_its_table():
    formula = probkb.loads("P(A) = 0.3\nP(B) = 0.1 + 0.5*A")
    table = probkb.loads("P(A) = 0.3\nP(B | A) = 0.6\nP(B | not A) = 0.1")
    found, expected = (
        x.counterfactual("B", had="A", given="not A, not B") for x in (formula, table)
    )
    assert (found.low, found.high) == (expected.low, expected.high)
    assert formula.sensitivity("P(B)")[0].slope == approx(0.5)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("P(X) = N/2", "X is out of range where N = 3: a probability is from 0 to 1, not 1.5"),
        ("P(X) = {a: N/10, b: 0.5}", "where N = 0: it sums to 0.5"),
        ("P(X) = 1/(4*N)", "no value where N = 0"),
        ("X ~ Normal(0, N)", "where N = 0: .*standard deviation must be above 0"),
        ("X ~ Binomial(N/2, 0.5)", "where N = 1: .*whole number of trials"),
        ("X ~ Normal(T, -1)", "standard deviation must be above 0"),
        ("P(X) = 0.1*W", r"count\(W = sun\)"),
        ("P(X) = 0.1*(N > 1)", "count"),
        ("P(X) = 0.1*N*q", "q is not declared"),
        ("P(X) = 0.5*X", "cycle"),
        ("X ~ Poisson(-1)", "rate must be from 0"),
        ("X ~ Geometric(0)", "above 0"),
        ("X ~ Hypergeometric(5, 6, 2)", "population is the largest"),
        ("P(X | A) = Poisson(1)\nP(X | not A) = Normal(0, 1)", "names a density, but .* a count"),
        ("P(X | A) = {a: 0.5, b: 0.5}\nP(X | not A) = {c: 1}", "let one row name them all"),
        ("P(X) = noisy_or(A: 0.1*N)", "no noisy-or"),
        ("P(X) = noisy_max(A: 0.1)", "lowest first"),
        ("P(X) = noisy_max({a, b}, A: 0.1)", r"as in \{b: 0.5\}"),
        ("P(X) = noisy_max({a, b, c}, A: {b: 0.6, c: 0.6})", "sums to 1.2"),
        ("P(X) = noisy_max({a, b}, A: {c: 0.6})", "no state c"),
    ],
)
def test_a_fault_is_named_with_its_line(line, words):
    with pytest.raises(probkb.ProbKBError, match=rf"line [56]\b.*{words}"):
        probkb.loads(f"{ROOTS}T ~ Normal(0, 1)\n{line}")


@pytest.mark.parametrize(
    "text",
    [
        "A ~ {1, 2}\nP(B) = logistic(A)",
        "P(A) = 0.3\nX ~ Normal(A, 1)\nY ~ Normal(2*X, 1)\ntell Y = 1",
    ],
)
def test_the_laws_are_tried_in_floats(text):
    checks = probkb.loads(text).check_axioms(sentences=3)
    assert [check.status for check in checks][:10] == ["tried"] * 10
