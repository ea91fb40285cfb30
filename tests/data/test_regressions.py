"""Fitting the families of counts, Weibull, noisy-max, and rows with formulas."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import probkb
from probkb import ModelError

RANDOM = np.random.default_rng(0)
N = 2000
X, Z, A = RANDOM.normal(2000, 3, N), RANDOM.normal(0, 1, N), RANDOM.random(N) < 0.4
ROOTS = "X ~ Normal(0, 1)\nZ ~ Normal(0, 1)\nP(A) = 0.5\n"


@pytest.fixture
def random():
    """Each test has its own, so its data do not depend on which tests ran before it."""
    return np.random.default_rng(1)


def fit(text, **columns):
    return probkb.loads(probkb.fit(probkb.loads(text), columns).source())


def least_squares(y, *columns):
    design = np.column_stack([np.ones(len(y)), *columns])
    found = np.linalg.lstsq(design, y)[0]
    return found, (y - design @ found).std()


def test_a_linear_gaussian_is_fitted_by_least_squares(random):
    y = 5 - 2 * X + Z + 3 * A + random.normal(0, 2, N)
    (start, *slopes), sd = least_squares(y, X, Z, A)
    for text in (
        "Y ~ Normal(X + 7*Z - A, 1)",
        "param a\nparam b\nparam c\nparam d\nparam s\nY ~ Normal(a + b*X + c*Z + d*A, s)",
    ):
        kb = fit(ROOTS + text, X=X, Z=Z, A=A, Y=y)
        found = kb.distribution("Y", given="X = 2001, Z = 2, A").spread
        assert found == approx((start + np.dot(slopes, [2001, 2, 1]), sd), rel=1e-10)
        assert kb.ask("E(X)") == approx(X.mean()) and kb.P("A") == A.mean()


def test_arrows_between_normals_have_a_regression_for_each_discrete_case(random):
    y = np.where(A, 2 * Z, 1 - Z) + random.normal(0, 1, N)
    kb = probkb.fit(
        "Z -> Y <- A", {"Z": Z, "A": A, "Y": y}, densities={"Z": "Normal", "Y": "Normal"}
    )
    for given, rows in ("A", A), ("not A", ~A):
        found, sd = least_squares(y[rows], Z[rows])
        assert kb.distribution("Y", given=f"Z = 1, {given}").spread == approx((found.sum(), sd))


def test_the_members_of_a_family_share_their_coefficients():
    walk = np.cumsum(Z[:300])
    model = probkb.loads("W[0] ~ Normal(0, 1)\nW[t] ~ Normal(0.5*W[t-1], 1) for t in 1..")
    with pytest.warns(UserWarning, match=r"W\[0\]"):
        kb = probkb.loads(probkb.fit(model, {"W": walk}).source())
    found, sd = least_squares(walk[1:], walk[:-1])
    assert kb.distribution("W[900]", given="W[899] = 1").spread == approx((found.sum(), sd))


def test_logistic_and_poisson_rows_are_fitted_by_maximum_likelihood(random):
    y, k = random.random(N) < 1 / (1 + np.exp(1 - Z - A)), random.poisson(np.exp(3 + Z / 2 - A))
    text = "Z ~ Normal(0, 1)\nP(A) = 0.5\nparam a\nparam b = 9\nparam c\n"
    kb = fit(text + "P(Y) = logistic(a + b*Z + c*A)\nK ~ Poisson(exp(Z + A))", Z=Z, A=A, Y=y, K=k)
    design = np.column_stack([Z, A])
    logistic = LogisticRegression(C=np.inf, tol=1e-12).fit(design, y)
    poisson = PoissonRegressor(alpha=0, tol=1e-12, solver="newton-cholesky").fit(design, k)
    assert kb.ask("b") == approx(logistic.coef_[0, 0], rel=1e-6)
    assert kb.P("Y given Z = 2, A") == approx(logistic.predict_proba([[2, 1]])[0, 1], rel=1e-6)
    assert kb.ask("E(K | Z = 2, A)") == approx(poisson.predict([[2, 1]])[0], rel=1e-6)


def test_counts_and_weibull_get_their_maximum_likelihood_numbers(random):
    visits, tries, life = (
        random.poisson(4, N),
        random.geometric(0.2, N),
        50 * random.weibull(1.5, N),
    )
    sales = random.binomial(visits, 0.3)
    text = "V ~ Poisson(1)\nS ~ Binomial(V, 0.9)\nT ~ Geometric(0.5)\nL ~ Weibull(1, 1)"
    kb = fit(text, V=visits, S=sales, T=tries, L=life)
    assert [kb.ask(f"E({x})") for x in "VST"] == approx([visits.mean(), sales.mean(), tries.mean()])
    assert kb.P("L > 60") == approx(
        stats.weibull_min.sf(60, *stats.weibull_min.fit(life, floc=0)), rel=1e-4
    )
    arrows = probkb.fit("A -> V", {"A": A, "V": visits}, densities={"V": "Poisson"})
    assert arrows.P("V = 0 given A") == approx(np.exp(-visits[A].mean()))


def test_em_finds_a_mixture_of_counts(random):
    counts = random.poisson(np.where(A, 12, 2))
    with pytest.warns(UserWarning, match="no column for H"):
        kb = fit("P(H) = 0.5\nP(K | H) = Poisson(8)\nP(K | not H) = Poisson(3)", K=counts)
    assert (kb.P("H"), kb.ask("E(K | H)"), kb.ask("E(K | not H)")) == approx((0.4, 12, 2), rel=0.06)


def test_a_noisy_max_is_fitted_and_keeps_its_family():
    text = (
        "P(C[i]) = 0.5 for i in 1..2\n"
        "P(X[k]) = noisy_max({{no, mild, bad}}, C[*]: {}) for k in 1..2"
    )
    drawn = probkb.loads(text.format("{mild: 0.5, bad: 0.2}")).sample(5000, seed=0)
    kb = probkb.fit(probkb.loads(text.format("{mild: 0.1, bad: 0.6}")), drawn)
    assert kb.source().count("noisy_max") == 1
    found = probkb.loads(kb.source()).distribution("X[2]", given="C[1], not C[2]")
    assert found.array == approx([0.3, 0.5, 0.2], abs=0.02)


def test_a_gap_is_allowed_only_where_nothing_below_it_is_shown(random):
    y, text = 2 * Z + random.normal(0, 1, N), "Z ~ Normal(0, 1)\nY ~ Normal(Z, 1)"
    kb = fit(text, Z=Z, Y=np.where(A, np.nan, y))
    assert kb.ask("E(Y | Z = 1)") == approx(least_squares(y[~A], Z[~A])[0].sum())
    with pytest.raises(ModelError, match="shows Y but not Z"):
        fit(text, Z=np.where(A, np.nan, Z), Y=y)


@pytest.mark.parametrize(
    ("text", "fixed", "words"),
    [
        ("Y ~ Normal(1 + S, 1)", [], "row 2.*shows Y but not S"),
        ("Y ~ Normal(1 + S, 1)", ["Y"], "row 2.*shows Y but not S"),
        ("P(B) = logistic(S)\nY ~ Normal(B, 1)", ["Y"], "shows Y but not B"),
        ("P(B) = logistic(S)", [], "shows B but not S"),
    ],
)
def test_a_gap_that_would_bias_a_formula_or_its_parent_is_refused(text, fixed, words):
    table = {"S": [True, None, False, True], "Y": [1.0, 2.0, 0.5, 3.0]}
    table |= {"B": [True, True, False, False]} if "Y ~" not in text else {}
    model = probkb.loads(f"P(S) = 0.5\n{text}")
    with pytest.raises(ModelError, match=words):
        probkb.fit(model, table, fixed=fixed, notify=print)


def test_a_choice_is_fitted_through_its_params():
    table = {"H": [True, True, False, False], "N": [9, 11, 1, 1]}
    with pytest.warns(UserWarning, match="write params"):
        kept = probkb.fit(probkb.loads("H ~ 0.5\nN ~ Poisson(6 if H else 2)"), table)
    model = probkb.loads("param a\nparam b\nH ~ 0.5\nN ~ Poisson(a if H else b)")
    assert kept.ask("E(N | H)") == approx(6)
    assert [probkb.fit(model, table).ask(x) for x in "ab"] == approx([10, 1])


def test_a_formula_that_is_no_regression_gets_a_notice():
    with pytest.warns(UserWarning, match="no regression stays as it is, in B"):
        kb = fit("Z ~ Normal(0, 1)\nP(B) = exp(-Z^2)", Z=Z, B=A)
    assert kb.P("B given Z = 1") == approx(np.exp(-1))


@pytest.mark.parametrize(
    ("text", "y", "words"),
    [
        ("P(Y) = logistic(Z)", Z > 0, "parts them perfectly"),
        ("Y ~ Normal(Z + 2*Z^2, 1)", 3 * Z, "does not settle the formula of Y"),
        ("param k\nP(Y) = exp(-k*Z^2)", A, "cannot learn the param k in Y"),
        ("Y ~ Poisson(exp(Z))", X, "row 1: Y is 2000"),
    ],
)
def test_what_cannot_be_fitted_is_refused(text, y, words):
    with pytest.raises(ModelError, match=words):
        fit(f"Z ~ Normal(0, 1)\n{text}", Z=Z, Y=y)


def test_a_rate_that_starts_from_1_is_fitted():
    model = probkb.loads("P(A) = 0.5\nN ~ Poisson(1 + A)")
    fitted = probkb.fit(model, {"A": [False, False, True, True], "N": [2, 3, 7, 10]})
    assert [fitted.ask("E(N)", given) for given in ("not A", "A")] == approx([2.5, 8.5])


def test_a_fitted_noisy_max_is_saved_in_decimals():
    model = probkb.loads("P(A) = 0.5\nP(X) = noisy_max({a, b, c}, A: {b: 0.5}, true: {c: 0.1})")
    fitted = probkb.fit(model, {"A": [True] * 4 + [False] * 4, "X": list("abccaabc")})
    assert "/" not in fitted.source()
    assert probkb.loads(fitted.source()).ask("X", exact=True) == fitted.ask("X", exact=True)


def test_a_comparison_needs_no_column():
    notices, model = [], probkb.loads("Y ~ Normal(0, 1)\nZ ~ Normal(0, 1)\nLess := Y < Z")
    kb = probkb.fit(model, {"Y": [0, 2], "Z": [-1, 3]}, notify=notices.append)
    assert not notices and kb.P("Less") == approx(0.5)
