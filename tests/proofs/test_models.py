"""Claims about a knowledge base: its own numbers, its params, and any numbers on its graph."""

import signal
from contextlib import suppress
from fractions import Fraction
from itertools import product
from random import Random

import pytest
from flint import fmpq_mpoly_ctx

import probkb
from probkb.model.numeric.exact import Ratio
from probkb.proofs import solver
from probkb.proofs.claims import Sign
from tests.proofs.support import assert_refuted, truth
from tests.proofs.test_every_distribution import HARD, random_claim
from tests.random_models import chain, random_kb

SCREENS_OFF = "P(JohnCalls | Alarm, MaryCalls) = P(JohnCalls | Alarm)"
TWO = "param p\nparam q\nP(A) = p\nP(B | A) = q\nP(B | not A) = 1 - q\n"


@pytest.fixture
def burglary():
    return probkb.load("burglary")


def test_any_numbers_on_the_burglary_graph(burglary):
    assert burglary.prove(SCREENS_OFF, any_numbers=True)
    assert burglary.prove("Burglary independent Earthquake", any_numbers=True)
    claim = "Burglary independent Earthquake given Alarm"
    assert_refuted(burglary.prove(claim, any_numbers=True), claim)


def test_what_the_numbers_give_the_graph_may_not(burglary):
    claim = "P(Burglary | Alarm, Earthquake) < P(Burglary | Alarm)"
    assert burglary.prove(claim)
    verdict = burglary.prove(claim, any_numbers=True)
    assert_refuted(verdict, claim)
    assert verdict.counterexample.network.parents == burglary.network.parents

    table = probkb.load("dentist_joint")
    assert table.prove("Toothache independent Catch given Cavity")
    assert not table.prove("Toothache independent Catch given Cavity", any_numbers=True)


def test_any_numbers_under_assumptions(burglary):
    claim = "P(JohnCalls | MaryCalls) >= P(JohnCalls)"
    assuming = [f"P({x} | Alarm) >= P({x} | not Alarm)" for x in ("JohnCalls", "MaryCalls")]
    assert burglary.prove(claim, assuming=assuming, any_numbers=True, seconds=60)
    assert_refuted(
        burglary.prove(claim, assuming=assuming[0], any_numbers=True), claim, assuming[:1]
    )


def test_facts_count(burglary):
    burglary.tell("JohnCalls", likelihood=(4, 1))
    claim = "Burglary independent Earthquake"
    for any_numbers in (False, True):
        verdict = burglary.prove(claim, any_numbers=any_numbers)
        assert_refuted(verdict, claim)
        assert verdict.counterexample.facts == burglary.facts
    burglary.tell("Alarm", probability=0.8)
    assert burglary.prove("P(Alarm) = 0.8", any_numbers=True)


def test_exactness_is_not_floats():
    kb = probkb.loads("P(A) = 1e-700\nP(B | A) = 0.5\nP(B | not A) = 0.25")
    assert kb.prove("P(B) > 0.25") and kb.prove("P(B | A) = 1/2")
    assert kb.prove("P(B) = 0.25").status == kb.prove("A independent B").status == "refuted"


def test_premises_that_fail_in_the_model_are_an_error():
    weather = probkb.load("weather")
    with pytest.raises(probkb.ModelError, match="this model does not satisfy"):
        weather.prove("P(Wet | Weather = snow, Season = summer) <= 1")
    assert weather.prove("P(Wet | Weather = snow, Season = summer) <= 1", any_numbers=True)
    with pytest.raises(probkb.ModelError, match="this model does not satisfy"):
        weather.prove("Season independent Wet given Weather, Sprinkler", assuming="P(Wet) = 1")


def test_params_range_over_valid_tables_whatever_their_values():
    kb = probkb.load("screening")
    claim = "P(Disease | Positive) >= P(Disease)"
    assert_refuted(kb.prove(claim), claim)
    assert kb.prove(claim, assuming="sensitivity + specificity >= 1")
    assert kb.prove("P(Positive | Disease) = sensitivity")
    assert kb.with_params(prevalence=0.01, sensitivity=0.9, specificity=0.95).prove(claim)

    kb = probkb.loads("param a\nparam b\nP(X) = {x: a, y: 2 b, z: rest}\nP(Y) = a / 100")
    assert kb.prove("a + 2 b <= 1") and kb.prove("P(Y) <= 0.01")
    wide = probkb.loads("param n\nP(A) = n / 1000")
    assert_refuted(wide.prove("P(A) < 0.5"), "P(A) < 0.5")
    with pytest.raises(probkb.ModelError, match="no values of the params"):
        probkb.loads("param p\nP(A) = p - 2\nP(B) = p").prove("P(A) = P(A)")


def test_values_at_which_the_facts_are_impossible_are_left_out():
    assert not probkb.loads(TWO).prove("p > 0")
    assert probkb.loads(TWO + "tell A").prove("p > 0")
    assert probkb.loads(TWO + "tell A probability 0.3").prove("0 < p < 1")
    assert probkb.loads(TWO).prove("p + 0 * P(B | A) > 0")


def test_a_joint_table_with_params_may_leave_a_case_impossible():
    kb = probkb.loads(
        "param p\nparam q\nP(A, B) = p\nP(A, not B) = q\nP(not A, B) = 0.1\nP(not A, not B) = rest"
    )
    assert kb.prove("P(B) = p + 0.1") and kb.prove("P(B | A) >= p")
    assert not kb.prove("P(A) > 0")


def test_decisions_must_be_made():
    kb = probkb.loads("decide D in {go, stay}\nP(A | D = go) = 0.9\nP(A | D = stay) = 0.2")
    for claim in ("P(A) <= 1", "A independent D"):
        with pytest.raises(probkb.ModelError, match="open decision"):
            kb.prove(claim, any_numbers=True)
    kb.tell("D = go")
    assert kb.prove("P(A) = 0.9") and not kb.prove("P(A) = 0.9", any_numbers=True)


def test_densities_prove_only_what_is_exact():
    kb = probkb.load("fever")
    assert kb.prove("P(Flu) = 0.05") and kb.prove("Flu independent Shivers given Temp")
    assert kb.prove("P(Temp > 39) <= P(Temp > 38)")
    for claim in ("P(Flu | Temp > 38) > 0.9", "P(Flu | Temp > 38) < 0.9", "Flu independent Temp"):
        assert kb.prove(claim).status == "unknown"
    # Temp screens Flu off from Shivers, but knowing only a range of it does not.
    assert not kb.prove("P(Shivers | Temp > 37, Flu) = P(Shivers | Temp > 37)", any_numbers=True)


def test_large_and_wide_networks():
    kb = chain(1000)
    assert kb.prove("X0 independent X999 given X500", any_numbers=True)
    assert kb.prove("P(X999 | X500, X0) = P(X999 | X500)", any_numbers=True)
    assert kb.prove("P(X999 or X3) >= P(X3)", any_numbers=True)
    assert kb.prove("X0 independent X999").status == "refuted"  # though floats cannot tell
    causes = [f"C{i}" for i in range(100)]
    wide = probkb.loads("".join(f"P({c}) = 0.01\n" for c in causes) + f"E := {' or '.join(causes)}")
    assert wide.prove("P(E | C0) = 1")
    assert wide.prove("P(E | C0) = 1", any_numbers=True).status == "refuted"


def test_names_are_the_model_s(burglary):
    assert burglary.prove("P(alarm) = P(Alarm = true)", any_numbers=True)
    for claim in ("P(Alarn or not Alarn) = 1", "Alarn independent Alarn", "P(Alarm) = f"):
        with pytest.raises(probkb.UnknownName):
            burglary.prove(claim)
    with pytest.raises(probkb.ModelError, match="means nothing"):
        probkb.load("screening").prove("P(Disease) = prevalence", any_numbers=True)


@pytest.fixture
def processes(monkeypatch):
    """Each z3 process that is put to work."""
    used, take = [], solver._process
    monkeypatch.setattr(solver, "_process", lambda: used.append(take()) or used[-1])
    return used


def test_a_solver_that_will_not_stop_is_ended(processes):
    (x,) = map(Ratio, fmpq_mpoly_ctx.get(("x", 1)).gens())
    problem = solver.Constraints(1, [Sign(x**999 * 7 - (1 - x) ** 500 - x, "="), Sign(x, ">")])
    assert problem.solve("qfnra-nlsat", 4_000_000_000, 0.05).status == "unknown"
    assert processes[0].poll() is not None
    assert probkb.prove("P(A, B) <= P(A | B)")


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that sends a signal")
def test_ctrl_c_leaves_no_solver_at_work(processes):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 1)
        with pytest.raises(KeyboardInterrupt):
            probkb.prove(HARD[0], HARD[1:], seconds=60)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    idle = [process for some in solver._idle.values() for process in some]
    assert all(process in idle or process.poll() is not None for process in processes)


def redrawn(kb, random):
    model = probkb.Model()
    for name, states in kb.variables.items():
        rows = 1
        for parent in kb.parents(name):
            rows *= len(kb.variables[parent])
        weights = [[random.randint(1, 5) for _ in states] for _ in range(rows)]
        table = [[Fraction(w, sum(row)) for w in row] for row in weights]
        model.table(name, table, states, kb.parents(name))
    other = probkb.KnowledgeBase(model)
    for fact in kb.facts:
        other.tell(fact)
    return other


def test_no_numbers_contradict_a_verdict(seeds=range(30)):
    statuses = set()
    for random in map(Random, seeds):
        kb = random_kb(random, 4, sizes=(1, 2, 2, 2, 3), parents=2)
        if random.random() < 0.4:
            kb.tell(dict(next(iter(kb.worlds())).items()), likelihood=(3, 1))
        claim = random_claim(random, kb.variables)
        if (right := truth(claim, kb)) is None:
            with pytest.raises(probkb.ModelError):
                kb.prove(claim)
            continue
        assert kb.prove(claim).status == ("proved" if right else "refuted")
        verdict = kb.prove(claim, any_numbers=True, seconds=1)
        statuses.add(verdict.status)
        if verdict:
            assert right and truth(claim, redrawn(kb, random)) is not False, claim
        elif verdict.status == "refuted":
            assert_refuted(verdict, claim)
    assert {"proved", "refuted"} <= statuses


def test_no_values_of_the_params_contradict_a_verdict(seeds=range(12)):
    entries = ["p", "q", "1 - p", "p q", "2 p", "q^2", "p - q", "1/2", "0", "1"]
    facts = ["", "tell A or C", "tell B likelihood 3 : 1", "tell C probability 0.3"]
    tables = "P(A) = {}\nP(B | A) = {}\nP(B | not A) = {}\nP(C) = noisy_or(A: {}, B: {})\n"
    statuses = set()
    for random in map(Random, seeds):
        text = tables.format(*random.choices(entries, k=5)) + random.choice(facts)
        claim = random_claim(random, dict.fromkeys("ABC", ("true", "false")))
        try:
            kb = probkb.loads("param p\nparam q\n" + text)
        except probkb.ImpossibleEvidence:
            continue
        found = set()
        for p, q in product([0, 0.25, 0.5, 1, -0.5], repeat=2):
            with suppress(probkb.ModelError, probkb.ImpossibleEvidence):
                found.add(truth(claim, kb.with_params(p=p, q=q)))
        try:
            verdict = kb.prove(claim, seconds=2)
        except probkb.ModelError:
            assert found <= {None}, (text, claim)
            continue
        statuses.add(verdict.status)
        if verdict.status == "refuted":
            assert_refuted(verdict, claim)
        assert not (verdict and False in found), (text, claim)
    assert {"proved", "refuted"} <= statuses
