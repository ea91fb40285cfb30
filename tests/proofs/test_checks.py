"""`expect` lines, and the laws of probability held against the engine."""

import pickle
from random import Random

import numpy as np
import pytest

import probkb
from probkb.engine.inference import Inference
from probkb.logic.formula import Atom
from probkb.proofs import axioms
from tests.random_models import chain, grid, random_kb
from tests.support import SHARED, needs_shared

MODEL = """param f = 0.125
P(A) = f
P(B | A) = 1/3
P(B | not A) = 1/3
P(Rare) = 1e-700
P(Never | A) = 0
P(Never | not A) = 0
P(Echo | Rare) = 0.5
P(Echo | not Rare) = 0.25
"""


def check(line, model=MODEL):
    (result,) = probkb.loads(f"{model}\nexpect {line}").check_expectations()
    return result


@pytest.mark.parametrize("name", probkb.examples())
def test_every_bundled_knowledge_base_checks_out(name):
    kb = probkb.load(name)
    expectations = kb.check_expectations()
    assert len(expectations) > 0 and expectations, str(expectations)
    laws = kb.check_axioms(sentences=5)
    assert laws and "skipped" not in {law.status for law in laws}, str(laws)


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ("P(B) = 1/3", "P(B) = 0.333333333333333333"),
        ("P(B) ≈ 0.33", "P(B) ≈ 0.330"),
        ("P(B) ~= 33.3%", "P(B) ~= 33.0%"),
        ("0.3 ≈ P(B)", "0.30 ≈ P(B)"),
        ("P(B) ≈ 0.333333333333333333333", "P(B) ≈ 0.333333333333333333334"),
        ("0.12 ≈ P(A) ≈ 0.13", "P(A) ≈ 0.14"),
        ("P(A) - P(B) ≈ -0.21", "P(A) - P(B) ≈ 0.21"),
        ("P(Rare) ≈ 1.0e-700", "P(Rare) ≈ 1.1e-700"),
        ("P(Rare) > 0", "P(Rare) = 0"),
        ("P(not Rare) < 1", "P(not Rare) = 1"),
        ("P(Echo) != 0.25", "P(Echo) <= 0.25"),
        ("P(A) = f", "P(A) < f"),
        ("0 < P(A) < P(B) < 1", "0 < P(B) < P(A) < 1"),
        ("A independent B", "Echo independent Rare"),
        ("A independent Rare given B", "A independent A"),
        ("P(A | not Never) = f", "P(A | Never) = f"),
        ("1 / P(A) = 8", "0 / P(Never) = 0"),
        ("0 * (1 / P(A)) = 0", "0 * (1 / (P(B | A) - P(B))) = 0"),
    ],
)
def test_expect_lines(holds, fails):
    assert check(holds).status == "passed"
    result = check(fails)
    assert not result and result.name == fails and result.detail and result.to_json()["line"] == 11


def test_a_failure_says_what_was_found():
    assert check("P(B) ≈ 0.34").detail == "found 0.333333333"
    assert check("P(not Rare) = 1").detail == "found 1 - 1.0e-700"
    assert "Never" in check("P(A | Never) = 0").detail


def test_digits_survive_pickling():
    kb = pickle.loads(pickle.dumps(probkb.loads("P(A) = 0.4\nexpect P(A) ≈ 0.1")))
    assert not kb.check_expectations()


def test_a_line_sees_the_facts_above_it_and_no_others():
    kb = probkb.loads("P(A) = 0.2\nexpect P(A) = 0.2\ntell A likelihood 4 : 1\nexpect P(A) = 0.5")
    kb.tell("A")
    assert [bool(each) for each in kb.check_expectations()] == [True, True]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("P(Rare) ≈ 0.000", "only zeros"),
        ("P(B) ≈ 1/3", "one side is a decimal"),
        ("P(Bee) = 1", "no variable Bee"),
        ("P(A) = g", "g is not declared"),
        ("Bee independent A", "no variable Bee"),
    ],
)
def test_a_line_that_cannot_be_checked_is_an_error_with_its_place(line, message):
    with pytest.raises(probkb.ProbKBError, match=f"line 11.*{message}"):
        check(line)


def test_a_param_needs_its_value():
    with pytest.raises(probkb.ModelError, match=r"line 3.*param p"):
        check("P(A) <= 1", "param p\nP(A) = p")


def test_continuous_models():
    model = "P(A) = 0.5\nP(X | A) = Normal(0, 1)\nP(X | not A) = Normal(2, 1)"
    for line in ("P(A | X > 1) ≈ 0.159", "P(A | X = 1) ≈ 0.5000", "P(X > 0) > 0.7", "P(A) = 0.5"):
        assert check(line, model)
    assert check("P(X > 1 or X <= 1) = 1", model) and check("P(X > 1 | X < 0) = 0", model)
    for line in ("P(A | X > 1) ≈ 0.158", "P(X > 0) < 0.7", "P(X > 0) = 0.7", "A independent X"):
        assert not check(line, model)
    with pytest.raises(probkb.ModelError, match="too close to call"):
        check("P(X > 1) = 0.5", model)


def test_small_networks_get_proofs_and_large_ones_trials():
    small = {law.name: law for law in probkb.load("burglary").check_axioms(sentences=7)}
    proved = {name for name, law in small.items() if law.status == "proved"}
    assert {"non-negativity", "normalisation", "local Markov property"} <= proved
    assert small["Bayes' rule"].detail.startswith("on 7 seeded")
    for kb in (chain(1000), grid(8, Random(0))):
        assert {law.status for law in kb.check_axioms(sentences=3)} == {"tried"}


@pytest.mark.parametrize("seed", range(8))
def test_the_laws_hold_with_zeros_and_facts(seed):
    kb = random_kb(Random(seed), 4 + 8 * (seed % 2))
    world = list(kb.sample(1, seed=seed)[0].items())
    kb.tell(dict(world[:1]))
    kb.tell(dict(world[1:3]), likelihood=(5, 1))
    assert kb.check_axioms(sentences=5, seed=seed)


def test_the_laws_hold_under_evidence_too_rare_for_floats():
    kb = probkb.loads(
        MODEL + "".join(f"P(C{i} | Echo) = 0.1\nP(C{i} | not Echo) = 0.2\n" for i in range(9))
    )
    assert kb.check_axioms()
    kb.tell("Rare")
    assert kb.check_axioms()


@needs_shared
@pytest.mark.parametrize("name", ["alarm", "pigs"])
def test_the_laws_hold_on_public_networks(name):
    assert probkb.load(SHARED / "networks" / f"{name}.bif.gz").check_axioms(sentences=5)


@pytest.mark.parametrize("make", [lambda: probkb.load("dentist"), lambda: chain(12)])
def test_each_law_can_fail(make, monkeypatch):
    """An engine that is wrong by an amount that depends on the question."""
    split = Inference.split

    def broken(self, formula):
        weights = split(self, formula)
        holds, fails = weights.cells
        k = 2 if isinstance(formula, Atom) else 3 + len(formula.inputs)
        k += len(self.all_evidence())
        weights.cells = np.array([holds * k + fails, -(holds + fails) / (k + 1)])
        return weights

    monkeypatch.setattr(Inference, "split", broken)
    checks = make().check_axioms()
    passed = {law.name for law in checks if law}
    assert not checks and passed <= {"non-negativity", "local Markov property"}
    assert "FAILED" in str(checks) and "has the sides" in checks.failures[0].detail
    assert "local Markov property" not in passed or len(checks) == 12

    monkeypatch.setattr(axioms, "value", lambda *_, **__: -1)
    assert not make().check_axioms()[0]


def test_the_markov_property_is_read_off_the_numbers(monkeypatch):
    kb = probkb.load("dentist")
    kb.check_axioms(sentences=1)  # so that the engine has its factors before the graph is changed
    monkeypatch.setattr(kb.network.numeric, "parents", ((), (0,), ()))
    assert not axioms._markov(kb.beliefs)


def test_bad_options():
    for options in ({"sentences": 0}, {"sentences": 2.5}, {"seed": "x"}):
        with pytest.raises(probkb.ModelError, match="whole number"):
            probkb.load("dentist").check_axioms(**options)
