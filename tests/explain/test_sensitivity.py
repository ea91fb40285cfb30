"""Slopes from the backward pass, against finite differences in exact arithmetic."""

import json
from fractions import Fraction
from random import Random

import mpmath
import pytest

import probkb
from probkb.formats.document import Document
from probkb.model.numeric.numbers import Exact
from tests.explain.support import FEVER, TEST, UMBRELLA, naive_bayes, tell_some, wide
from tests.random_models import chain, random_atom, random_kb, random_sentence

ALL = 10**6


def nudged(kb, v, row, state, step):
    """The knowledge base with one entry raised, and the rest of its row lowered in proportion."""
    network = kb.network.numeric
    rows = network.cpds[v].numbers.exact.copy()
    p, size = rows[row, state], rows.shape[1]
    rows[row] -= step * (rows[row] / (1 - p) if p < 1 else Fraction(1, size - 1))
    rows[row, state] = p + step
    changed = network.replacing({v: network.cpds[v].with_numbers(Exact(rows))})
    return probkb.KnowledgeBase(Document(changed, tuple(kb.facts)))


def assert_slopes(kb, question, exact=True, only=None, **conditions):
    """Every written entry has its finite difference as its slope; one that is not listed, 0."""
    listed = kb.sensitivity(question, k=ALL, **conditions)
    slopes = {(entry.variable, entry.row, entry.state): entry.slope for entry in listed}
    assert [abs(e.slope) for e in listed] == sorted((abs(e.slope) for e in listed), reverse=True)
    before = kb.with_params(**kb.network.params).ask(question, exact=exact, **conditions)
    step = Fraction(1, 10 ** (30 if exact else 8))
    for v, (name, states) in enumerate(kb.variables.items()):
        table = kb.network.numeric.cpds[v]
        if not hasattr(table, "numbers") or table.definition:
            continue
        for row in range(len(table.numbers.exact)):
            for state in range(len(states) if len(states) > 2 else len(states) - 1):
                slope = slopes.pop((name, row, states[state]), 0)
                if only is None or name in only:
                    h = -step if table.numbers.exact[row, state] == 1 else step
                    after = nudged(kb, v, row, state, h).ask(question, exact=exact, **conditions)
                    rel, tiny = (1e-8, 1e-11) if exact else (1e-4, 1e-6)
                    expected = pytest.approx(float((after - before) / h), rel=rel, abs=tiny)
                    assert slope == expected, (name, row, state)
    assert not slopes


@pytest.mark.parametrize("seed", range(40))
def test_slopes_are_finite_differences(seed):
    random = Random(seed)
    kb = tell_some(random_kb(random, 4, sizes=(1, 2, 2, 3), parents=2), random, seed % 5)
    question = random_sentence(random, kb.variables, random.randint(1, 3))
    given = random_atom(random, kb.variables)
    assert_slopes(kb, question, given=given if seed % 2 and kb.P(given) else None)


def test_the_alarm():
    kb = probkb.load("burglary")
    found = kb.sensitivity("Burglary given JohnCalls and MaryCalls", k=2)
    assert [(entry.name, entry.value) for entry in found] == [
        ("P(Burglary)", 0.001),
        ("P(Alarm | not Burglary, not Earthquake)", 0.001),
    ]
    assert found[0].slope == pytest.approx(found.value * (1 - found.value) / (0.001 * 0.999))
    assert "8 more entries" in str(found)
    assert json.loads(json.dumps(found.to_json()))["entries"][0]["name"] == "P(Burglary)"


@pytest.mark.parametrize(
    ("question", "conditions"),
    [
        ("Slippery", {}),
        ("Slippery given Season = summer", {}),
        ("not Slippery given Season = summer", {}),
        ("Season = winter given Wet", {"do": "Sprinkler"}),
        ("P(Sprinkler | Wet) / P(not Sprinkler | Wet) - 2 P(Wet) ** 2", {}),
    ],
)
def test_cases_noisy_ors_zeros_and_arithmetic(question, conditions):
    assert_slopes(probkb.load("weather"), question, **conditions)


def test_a_zero_entry_has_a_slope_however_often_it_is_asked():
    kb = probkb.load("weather")
    for _ in range(20):
        (entry,) = kb.sensitivity("Slippery given Season = summer")
        assert entry[:1] + entry[-2:] == (
            "P(Weather = snow | Season = summer)",
            0,
            pytest.approx(1),
        )


def test_jeffreys_rule_is_worked_out_again():
    kb = probkb.load("burglary")
    kb.tell("Alarm", probability=0.7)
    assert "No table entry" in str(kb.sensitivity("Alarm"))
    kb.tell("JohnCalls")
    kb.tell("Earthquake or MaryCalls", probability=0.4)
    assert_slopes(kb, "Burglary")


def test_wide_tables_params_decisions_and_densities():
    assert_slopes(wide(12), "C3 given Fault, Bell, Any", only={"C3", "C4", "Fault", "Bell"})
    assert_slopes(probkb.loads(TEST), "P(Ill | Positive)")
    assert_slopes(probkb.loads(UMBRELLA), "Rain given Soaked, Take = no")
    assert_slopes(probkb.loads(FEVER), "Home and Flu given Temp = 37.9, Cough", exact=False)
    assert_slopes(probkb.loads(FEVER), "Temp > 37.5 given Home", exact=False)


def test_rare_evidence_and_rare_answers():
    seen = {f"E{i}": True for i in range(700)}
    kb = naive_bayes(700, Fraction(1, 10), Fraction(1001, 10000))
    assert_slopes(kb, "H", given=seen, only={"H", "E5"})
    p = mpmath.exp(kb.log_P(seen))
    assert 0 < p < 1e-300 and p < kb.sensitivity(seen)[0].slope < 10 * p


def test_a_slope_past_floats_is_an_error_and_never_nan():
    kb = naive_bayes(400, Fraction(9, 10), Fraction(1, 100), prior=0)
    with pytest.raises(probkb.TooLarge, match=r"slope by P\(H\)"):
        kb.sensitivity("H", {f"E{i}": True for i in range(400)})


def test_a_large_network():
    assert_slopes(chain(1000), "X500 given X502", exact=False, only={"X500", "X501", "X503"})


def test_bad_requests():
    kb = probkb.load("weather")
    with pytest.raises(probkb.ModelError, match="1 or more"):
        kb.sensitivity("Wet", k=0)
    with pytest.raises(probkb.UnknownName, match="needs a state"):
        kb.sensitivity("P(Weather)")
    with pytest.raises(probkb.ImpossibleEvidence):
        kb.sensitivity("Wet given Slippery, Season = summer")
    with pytest.raises(probkb.ModelError, match="open decision Take"):
        probkb.loads(UMBRELLA).sensitivity("Soaked")


@pytest.mark.parametrize(
    "question", ["P(Disease | Positive, PositiveAgain)", "P(Disease | Positive) / prevalence"]
)
@pytest.mark.parametrize("jeffrey", [False, True])
def test_a_param_has_the_slope_of_the_exact_answer(question, jeffrey):
    kb = probkb.load("screening")
    if jeffrey:
        kb.tell("PositiveAgain", probability=0.7)
    answer, values = kb.ask(question, exact=True), kb.network.params
    right = {name: float(answer.diff(name).subs(dict(values))) for name in values}
    found = kb.sensitivity(question)
    assert found.params == pytest.approx(right)
    assert list(found.to_json(1)["params"]) == [max(right, key=lambda name: abs(right[name]))]


def test_a_param_drives_a_whole_family():
    kb = probkb.loads("param q = 0.1\nparam unused = 1\nP(E[i]) = q^2 for i in 1..30")
    assert kb.sensitivity("any(E[*])").params == pytest.approx({"q": 6 * 0.99**29, "unused": 0})


def test_a_param_of_a_density_is_not_varied():
    kb = probkb.loads(
        "param m = 0.5\nP(A) = m\nP(X | A) = Normal(m, 1)\nP(X | not A) = Normal(0, 1)"
    )
    found = kb.sensitivity("X > 1")
    assert found.params == {} and "Not varied: m" in str(found)


@pytest.mark.parametrize(
    ("row", "slope"),
    [
        ("1 - exp(-lam*100)", 90.48374180359595),
        ("exp(-sqrt(lam))", -15.319210),
        ("-log(lam) / 10", -100),
        ("lam * exp(-1)", 0.36787944),
    ],
)
def test_a_param_has_a_slope_through_exp_log_and_sqrt(row, slope):
    kb = probkb.loads(f"param lam = 0.001\nP(F) = {row}")
    assert kb.sensitivity("F").params == pytest.approx({"lam": slope})


def test_an_infinite_slope_is_left_out():
    assert probkb.loads("param x = 0\nP(F) = sqrt(x)").sensitivity("F").params == {}


def test_a_choice_has_the_slope_of_its_branch_and_none_where_it_switches():
    kb = probkb.loads("P(A) = 0.25")
    assert kb.sensitivity("P(A) if P(A) > 0.5 else 1 - 2 P(A)")[0].slope == pytest.approx(-2)
    with pytest.raises(probkb.ModelError, match="no slope"):
        kb.sensitivity("1 if P(A) > 0.25 else 0")
