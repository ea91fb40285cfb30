"""Linear Gaussians with discrete parents, against plain linear algebra."""

import itertools
import json
import math
import pickle
from random import Random
from statistics import NormalDist

import mpmath
import numpy as np
import pytest
from pytest import approx
from scipy import stats

import probkb
from probkb import ImpossibleEvidence, ModelError, TooLarge
from tests.support import SHARED

BODY = """
P(Smoker) = 0.2
Height ~ Normal(170, 8)
Mass ~ Normal(-60 + 0.8*Height + 6*Smoker, 9)
"""
CASES = list(itertools.product((1, 0), (0, 1, 2)))  # of A and K


class Mixed:
    """Six Normals below A and K, with the joint mean and covariance in each case of those."""

    def __init__(self, seed):
        self.random = random = Random(seed)
        lines = [
            "P(A) = 0.3",
            "P(K | A) = {0: 0.5, 1: 0.25, 2: 0.25}",
            "P(K | not A) = {1: 0.4, 2: 0.6}",
        ]
        self.priors = [0.15, 0.075, 0.075, 0, 0.28, 0.42]
        slopes, shifts, noises = np.zeros((6, 6, 6)), np.zeros((6, 6)), np.zeros((6, 6))
        for i in range(6):
            rows = [("A", (1,)), ("not A", (0,))] if random.random() < 0.4 else [("true", (0, 1))]
            for condition, truths in rows:
                own = {j: random.randint(-15, 15) / 10 for j in range(i) if random.random() < 0.5}
                start, step, sd = (
                    random.randint(-5, 5),
                    random.choice([0, 0, 2]),
                    random.randint(5, 30) / 10,
                )
                grows = random.random() < 0.3
                terms = [f"({b})*X{j}{'*K' * grows}" for j, b in own.items()] + [
                    f"{step}*K"
                ] * bool(step)
                lines.append(
                    f"P(X{i} | {condition}) = Normal({' + '.join([str(start), *terms])}, {sd})"
                )
                for c, (a, k) in enumerate(CASES):
                    if a in truths:
                        slopes[c, i, list(own)] = np.array(list(own.values())) * (k if grows else 1)
                        shifts[c, i], noises[c, i] = start + step * k, sd**2
        random.shuffle(lines)
        self.kb, self.parts = probkb.loads("\n".join(lines)), (slopes, shifts, noises)

    def posterior(self, readings, forced=None):
        """For each case: its weight with the readings' density, and the mean and covariance."""
        seen, values = list(readings), np.array(list(readings.values()))
        for prior, slopes, shifts, noises in zip(self.priors, *map(np.copy, self.parts)):
            for i, x in (forced or {}).items():
                slopes[i], shifts[i], noises[i] = 0, x, 0
            mixing = np.linalg.inv(np.eye(6) - slopes)
            mean, covariance = mixing @ shifts, mixing @ np.diag(noises) @ mixing.T
            own, gap = covariance[np.ix_(seen, seen)], values - mean[seen]
            gain = covariance[:, seen] @ np.linalg.inv(own)
            density = (
                math.exp(-gap @ np.linalg.solve(own, gap) / 2)
                / np.linalg.det(math.tau * own) ** 0.5
            )
            yield prior * density, mean + gain @ gap, covariance - gain @ covariance[seen]

    def readings(self, most=3):
        seen = self.random.sample(range(6), self.random.randint(0, most))
        return {i: self.random.randint(-40, 40) / 10 for i in seen}


def named(values):
    return {f"X{i}": x for i, x in values.items()}


def moments(cases):
    weights, means, covariances = map(np.array, zip(*cases))
    weights /= weights.sum()
    gaps = means - weights @ means
    within = np.einsum("c,cij->ij", weights, covariances)
    return weights, weights @ means, within + np.einsum("c,ci,cj->ij", weights, gaps, gaps)


@pytest.mark.parametrize("seed", range(40))
def test_answers_agree_with_the_joint_normal_in_each_case(seed):
    model = Mixed(seed)
    kb, readings = model.kb, model.readings()
    i, j, *others = (i for i in model.random.sample(range(6), 6) if i not in readings)
    forced = {others[0]: 1.5} if seed % 3 == 0 else {}
    options = {"given": named(readings) or None, "do": named(forced) or None}
    cases = list(model.posterior(readings, forced))
    weights, mean, covariance = moments(cases)
    assert kb.P("A", **options) == approx(weights[:3].sum(), rel=1e-9)
    assert kb.ask(f"E(X{i} - 2*X{j} + K)", **options) == approx(
        mean[i] - 2 * mean[j] + weights @ [k for _, k in CASES], abs=1e-9
    )
    assert kb.ask(f"Cov(X{i}, X{j})", **options) == approx(covariance[i, j], abs=1e-9)
    assert kb.ask(f"E(X{i} * X{j})", **options) == approx(
        covariance[i, j] + mean[i] * mean[j], abs=1e-9
    )
    spread = kb.posteriors(**options)[f"X{j}"].spread
    assert spread == approx((mean[j], covariance[j, j] ** 0.5), abs=1e-9)

    # A threshold on one combination: as a question, and as evidence, by the truncated Normal.
    sentence, w = f"X{i} > 2*X{j} - 1", np.eye(6)[i] - 2 * np.eye(6)[j]
    above, shifted = [], []
    for _, m, c in cases:
        sd = (w @ c @ w) ** 0.5
        z = (-1 - w @ m) / sd
        above.append(tail := math.erfc(z / 2**0.5) / 2)
        shifted.append(tail * m + c @ w / sd * NormalDist().pdf(z))
    assert kb.P(sentence, **options) == approx(weights @ above, rel=1e-8)
    kb.tell(sentence)
    assert kb.ask(f"E(X{others[-1]})", **options) == approx(
        (weights @ shifted)[others[-1]] / (weights @ above), abs=1e-7
    )


@pytest.mark.parametrize("seed", range(8))
def test_scores_agree_with_the_density_of_each_row(seed):
    model = Mixed(seed)
    patterns = [list(model.readings(5)) for _ in range(3)]
    rows = [{i: model.random.gauss(0, 3) for i in patterns[n % 3]} for n in range(10)]
    table = {f"X{i}": [row.get(i) for row in rows] for i in range(6)}
    weights = np.array([[own[0] for own in model.posterior(row)] for row in rows])
    assert model.kb.score(table, log=True) == approx(np.log(weights.sum(axis=1)), abs=1e-9)
    assert model.kb.score(table, "A") == approx(weights[:, :3].sum(axis=1) / weights.sum(axis=1))
    known = table | {"A": [n % 2 == 0 for n in range(10)]}
    expected = [own[:3].sum() if n % 2 == 0 else own[3:].sum() for n, own in enumerate(weights)]
    assert model.kb.score(known) == approx(expected, rel=1e-9)
    each = [model.kb.P("X5 > 1", named(row) or None) for row in rows]
    assert model.kb.score(table, "X5 > 1") == approx(each)


@pytest.mark.parametrize("seed", range(6))
def test_samples_have_the_posterior_moments(seed):
    model = Mixed(seed)
    kb, n = model.kb, 20_000
    kb.tell("X4 = 1 and X1 + X5 > 0")
    drawn = kb.sample(n, seed=seed).columns
    assert set(drawn["X4"]) == {1} and (drawn["X1"] + drawn["X5"]).min() > 0
    for name in "X0", "X2", "X3", "X5":
        mean, variance = kb.ask(f"E({name})"), kb.ask(f"Var({name})")
        assert drawn[name].mean() == approx(mean, abs=5 * (variance / n) ** 0.5)
        assert drawn[name].var() == approx(variance, rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_many_sets_of_readings_in_a_sparse_network(seed):
    """Some sets leave equations that cancel to rounding errors, which must not become pivots."""
    random, n = np.random.default_rng(seed), 44
    slopes = np.triu(random.normal(0, 0.3, (n, n)).round(4) * (random.random((n, n)) < 0.1), 1)
    sds = random.uniform(0.3, 2, n).round(4)
    means = [" + ".join(["1", *(f"({b})*X{j}" for j, b in enumerate(row) if b)]) for row in slopes]
    kb = probkb.loads("\n".join(f"X{i} ~ Normal({means[i]}, {sds[i]})" for i in range(n)))
    mixing = np.linalg.inv(np.eye(n) - slopes)
    mean, covariance = mixing.sum(axis=1), mixing * sds**2 @ mixing.T
    for _ in range(150):
        seen, values = random.permutation(n)[:20], random.normal(0, 1, 20)
        gain = np.linalg.solve(covariance[np.ix_(seen, seen)], values - mean[seen])
        total = " + ".join(f"X{i}" for i in range(n))
        found = kb.ask(f"E({total})", named(dict(zip(seen, values))))
        assert found == approx((mean + covariance[:, seen] @ gain).sum(), rel=1e-10)


@pytest.mark.parametrize("size", [8, 120])
@pytest.mark.parametrize("seed", range(5))
def test_digits_survive_deviations_of_any_size(seed, size):
    """A chain is checked by a Kalman filter in 60 digits. The longer one is solved as sparse."""
    random, lines, readings = Random(seed), ["X0 ~ Normal(3, 1e6)"], {}
    with mpmath.workdps(60):
        mean, variance = mpmath.mpf(3), mpmath.mpf(10) ** 12
        for i in range(1, size):
            slope, step, error = (
                random.choice([1, -1, 0.5, 2]),
                *(10.0 ** random.randint(-6, 4) for _ in "ab"),
            )
            lines += [f"X{i} ~ Normal({slope}*X{i - 1}, {step})", f"Y{i} ~ Normal(X{i}, {error})"]
            mean, variance = slope * mean, slope**2 * variance + mpmath.mpf(str(step)) ** 2
            if i % 3 == 0:
                readings[f"Y{i}"] = y = float(
                    mean + mpmath.sqrt(variance + error**2) * random.random()
                )
                gain = variance / (variance + mpmath.mpf(str(error)) ** 2)
                mean, variance = mean + gain * (y - mean), (1 - gain) * variance
    for more in [], ["P(Coin) = 0.5"]:  # with the shortcut for Normals alone, and without
        kb = probkb.loads("\n".join(lines + more))
        assert kb.ask(f"E(X{size - 1})", readings) == approx(float(mean), rel=1e-9)
        assert kb.ask(f"Var(X{size - 1})", readings) == approx(float(variance), rel=1e-9)


def test_a_height_and_a_mass_have_their_known_answers():
    kb = probkb.loads(BODY)
    assert kb.P("Mass > 90") == approx(0.12884258784251512, rel=1e-12)
    assert kb.P("Smoker given Mass = 95") == approx(0.35453794749556317, rel=1e-12)
    assert kb.ask("E(Height | Mass = 95)") == approx(177.08335472720043, rel=1e-12)
    assert pickle.loads(pickle.dumps(kb.posteriors()))["Mass"].spread.mean == approx(77.2)
    tails = stats.norm.logsf(1000, [82, 76], math.hypot(6.4, 9)) + np.log([0.2, 0.8])
    assert kb.log_P("Mass > 1000") == approx(np.logaddexp(*tails), rel=1e-12)


def test_a_family_is_known_in_any_case():
    kb = probkb.loads("X ~ normal(3, 1)\nY ~ NORMAL(X, 1)")
    assert [kb.ask(x) for x in ("E(X | Y = 2)", "E(Y^2)", "E(Y**2)")] == approx([2.5, 11, 11])


def test_sums_differences_and_extremes():
    kb = probkb.loads("A ~ Normal(10, 3)\nB ~ Normal(12, 4)\nS := A + B")
    gap = NormalDist(-2, 5)
    assert kb.P("A < B") == approx(gap.cdf(0))
    assert (
        kb.P("abs(A - B) < 1")
        == kb.P("B - 1 < A and 2*A < 2*B + 2")
        == approx(gap.cdf(1) - gap.cdf(-1))
    )
    assert kb.P("0 < A - B < 1e-12") == approx(gap.pdf(0) * 1e-12, rel=1e-9, abs=0)
    assert (kb.ask("E(A | S = 30)"), kb.ask("Var(A | S = 30)")) == approx((12.88, 5.76))
    assert kb.ask("E(max(A, B))") == approx(12 - 2 * (1 - gap.cdf(0)) + 25 * gap.pdf(0))
    assert kb.ask("Cov(A, B)") == 0 and kb.P("S > 2 given A = 1, B = 2") == 1
    with pytest.raises(ImpossibleEvidence):
        kb.P("S > 2 given A = 1, B = 2, S = 4")


def test_a_reading_makes_any_formula_a_number():
    kb = probkb.loads(
        BODY + "Bmi := Mass / (Height/100)^2\nObese := Bmi > 30\nP(Ill) = logistic(Bmi - 30)"
    )
    assert kb.P("Obese given Mass = 90, Height = 170") == 1
    assert kb.P("Ill given Mass = 120, Height = 200") == approx(0.5)
    assert kb.score({"Mass": [80, 95], "Height": [170, 160]}, "Obese").tolist() == [0, 1]
    assert kb.P("Obese given Height = 200") == approx(kb.P("Mass > 120 given Height = 200"))
    slope = probkb.loads("W ~ Normal(0, 1)\nX ~ Uniform(0, 5)\nY ~ Normal(W*X, 1)")
    assert slope.ask("E(W | X = 2, Y = 5)") == approx(2)


def test_thresholds_on_tied_normals_are_answered_one_at_a_time():
    kb = probkb.loads(BODY + "Tall := Height > 180\nHeavy := Mass > 90\nBmi := Mass / Height^2")
    found = kb.posteriors()
    assert found["Tall"]["true"] == approx(1 - NormalDist(170, 8).cdf(180))
    assert found["Heavy"]["true"] == approx(kb.P("Mass > 90"))
    assert "Bmi" not in found and "Not worked out: Bmi" in str(found)
    world = kb.sample(1, seed=0)[0]
    assert world["Bmi"] == approx(world["Mass"] / world["Height"] ** 2)


def test_decisions_and_soft_facts():
    kb = probkb.loads(
        "decide D in {a, b}\nX ~ Normal(0, 3)\nY ~ Normal(X + 5*count(D = a), 4)\nU(Y > 0) = 10\n"
        "U(D = a) = -3"
    )
    assert kb.decide().utility == approx(10 * NormalDist().cdf(1) - 3)
    assert kb.decide(given="X = 8").best == {"D": "b"} and list(kb.posteriors()) == ["X"]
    kb.tell("D = b")
    kb.tell("X < Y", probability=0.9)
    assert kb.P("Y > X") == approx(0.9)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda kb: kb.P("Mass > 90 and Height > 180"), "Height, Mass.*kb.estimate"),
        (lambda kb: kb.P("Mass / Height > 1"), "Mass, Height.*kb.estimate"),
        (lambda kb: kb.P("Smoker given Y = 0"), "tests Height.*kb.estimate"),
        (lambda kb: kb.P("Mass = Height"), "probability 0"),
        (lambda kb: kb.ask("E(exp(Mass))"), "not linear"),
        (lambda kb: kb.ask("E((Mass) % 2)"), "not linear"),
        (lambda kb: kb.ask("E(Mass)", exact=True), "not a rational number"),
        (lambda kb: kb.P("Smoker given S = 1, Twice = 2"), "follows from the other readings"),
        (lambda kb: kb.counterfactual("Mass > 90", had="Smoker"), "counterfactuals"),
        (lambda kb: kb.sensitivity("P(Mass > 90)"), "sensitivity"),
    ],
)
def test_what_has_no_exact_method_is_refused_by_name(call, words):
    more = (
        "Y ~ Normal(Mass if Height > 170 else 0, 1)\nS := 0.1*Mass + Height\n"
        "Twice := 0.2*Mass + 2*Height"
    )
    with pytest.raises((ModelError, TooLarge), match=words):
        call(probkb.loads(BODY + more))


def test_a_model_in_time_answers_questions_but_does_not_filter():
    kb = probkb.loads("X[0] ~ Normal(0, 1)\nX[t] ~ Normal(2*X[t-1], 1) for t in 1..")
    assert kb.ask("E(X[3] | X[1] = 1)") == approx(4)
    with pytest.raises(ModelError, match="filter"):
        kb.filter({"X": [1, 2]})
    with pytest.raises(TooLarge, match="1e150"):
        kb.ask("Var(X[2000])")
    long = probkb.loads("X[0] ~ Normal(1, 1)\nX[t] ~ Normal(2*X[t-1], 1) for t in 1..2000")
    assert long.ask("E(X[3])") == approx(8)


@pytest.mark.parametrize("name", ["ecoli70", "magic-niab"])
def test_public_networks_agree_with_pgmpy(name):
    if not (path := SHARED / "networks" / "gaussian" / f"{name}.json").exists():
        pytest.skip("the public Gaussian networks are not here")
    pytest.importorskip("pgmpy")
    import pandas as pd

    from tests.benchmarks.gaussians import in_pgmpy

    peer, random = in_pgmpy(json.loads(path.read_text())), Random(0)
    kb = probkb.loads(probkb.from_pgmpy(peer).source())
    for _ in range(3):
        readings = {x: random.gauss(0, 1) for x in random.sample(sorted(peer.nodes()), 20)}
        names, means, covariances = peer.predict_probability(pd.DataFrame([readings]))
        found = kb.posteriors(readings)
        for x, mean, variance in zip(names, means[0], covariances.diagonal()):
            # pgmpy rounds the joint distribution to eight places.
            assert kb.ask(f'E("{x}")', readings) == approx(mean, abs=1e-5)
            assert found[x].spread == approx((mean, variance**0.5), abs=1e-5)
