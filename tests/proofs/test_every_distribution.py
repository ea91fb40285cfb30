"""Claims about every distribution, as students type them."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import permutations
from random import Random

import pytest

import probkb
from probkb.proofs import families, proofs
from probkb.proofs.laws import LAWS
from tests.proofs.support import assert_refuted, inclusion_exclusion, truth
from tests.random_models import random_row, random_sentence

PAIRWISE = ["A independent B", "A independent C", "B independent C"]
IN_EACH_GROUP = ["P(R | T, S) > P(R | not T, S)", "P(R | T, not S) > P(R | not T, not S)"]
POSITIVE = ["P(Y, W) > 0", "P(Y, not W) > 0", "P(not Y, W) > 0", "P(not Y, not W) > 0"]
# True, but past z3.
HARD = ["P(C, D) = P(C) P(D)", "C ⊥ D | A", "C ⊥ D | B", "A ⊥ B", "A ⊥ B | C, D"]

# Each is a claim, then its assumptions.
IDENTITIES = [
    ["P(not A) = 1 - P(A)"],
    *([inclusion_exclusion(n)] for n in (2, 3, 8)),
    ["P(A | B) = P(B | A) P(A) / P(B)"],
    ["P(A) = P(A | B) P(B) + P(A | not B) P(not B)"],
    ["P(H|E)/P(~H|E) == P(E|H)/P(E|~H) * P(H)/P(~H)"],
    ["Pr(¬(A ∧ B)) = Pr(¬A ∨ ¬B)"],
    ["P(exactly(1, A, B)) = P(A) + P(B) - 2 P(A, B)"],
    ["P(X = x | Y = y) = P(Y = y | X = x) P(X = x) / P(Y = y)"],
    ["P(1 < X <= 2) = P(X <= 2) - P(X <= 1)"],
    ["P(true) = 1"],
    ["P(A | B, C) = P(A | C)", "A independent B given C"],
    ["P(A or B or C) = 1 - (1 - P(A))(1 - P(B))(1 - P(C))", "A ⊥ B", "C ⊥ A, B"],
    ["B ⊥ A | C", "A ⊥ B | C"],
    ["X ⊥ Y | Z", "X ⊥ Y, W | Z"],
    ["X ⊥ Y | Z, W", "X ⊥ Y, W | Z"],
    ["X ⊥ Y, W | Z", "X ⊥ Y | Z", "X ⊥ W | Z, Y"],
    ["A ⊥ D | B", "D ⊥ A, B | C", "C ⊥ A | B"],
    ["A ⊥ B | A"],
]
THEOREMS = [
    ["P(A or B) = P(A) + P(B)", "P(A and B) = 0"],
    ["P(A and B) >= P(A) + P(B) - 1"],
    ["P(A or B or C or D or E) <= P(A) + P(B) + P(C) + P(D) + P(E)"],
    ["0 <= P(A | B) <= 1"],
    ["P(A -> B) >= P(B | A)"],
    ["P(A) <= P(B)", "P(A -> B) = 1"],
    ["(P(A, B) - P(A) P(B))^2 <= 1/16"],
    ["P(A) / (P(B) - 2) <= 0"],
    ["P(A) P(B) P(C) P(D) P(E) P(F) P(G) P(H) <= 1"],
    ["P(B | A) > P(B)", "P(A | B) > P(A)"],
    ["A independent B", "P(A | B) = P(A | not B)"],
    ["P(not A, not B) = P(not A) P(not B)", "P(A, B) = P(A) P(B)"],
    ["P(A) (1 - P(A)) = 0", "A independent A"],
    ["P(A) > P(B)", "P(A | C) > P(B | C)", "P(A | not C) > P(B | not C)"],
    ["P(R | T) > P(R | not T)", *IN_EACH_GROUP, "S independent T"],
    ["X ⊥ Y, W", "X ⊥ Y | W", "X ⊥ W | Y", *POSITIVE],
    ["P(D | T) ≈ 0.0876", "P(D) = 1%", "P(T | D) = 0.95", "P(T | not D) = 0.1"],
    ["P(not A) = 1 - p", "P(A) = p"],
    ["P(A) > 0.7", "P(A)^2 = 1/2"],
]
SLIPS = [
    ["P(A | B) = P(B | A)"],
    ["P(A or B) = P(A) + P(B)"],
    ["P(A | B) >= P(A)"],
    ["P(A | B) + P(A | not B) = 1"],
    ["P(A, B, C) = P(A) P(B) P(C)", *PAIRWISE],
    ["A independent B, C", *PAIRWISE],
    ["P(A, B) = P(A) P(B)", "P(A, B, C) = P(A) P(B) P(C)"],
    ["A ⊥ B", "A ⊥ B | C"],
    ["A ⊥ B | C", "A ⊥ B"],
    ["A ⊥ C", "A ⊥ B", "B ⊥ C"],
    ["A ⊥ B", "A ⊥ B | C", "A ⊥ B | D", "C ⊥ D | A"],
    ["X ⊥ Y, W", "X ⊥ Y | W", "X ⊥ W | Y"],
    ["A independent A"],
    ["P(R | T) > P(R | not T)", *IN_EACH_GROUP],
    ["P(C | A) > P(C)", "P(B | A) > P(B)", "P(C | B) > P(C)"],
    ["P(A) > 0"],
    ["P(A) > 1e-5000", "P(A) > 1e-6000"],
    ["P(A) != 0.123456"],
    ["P(A) / (P(B) - 1/2) >= 0"],
    ["P(A, B) = p q", "P(A) = p", "P(B) = q"],
    ["P(X > 3) + P(X < 3) = 1"],
    ["P(Coin = heads) + P(Coin = tails) = 1"],
    ["P(A) < 0.1", "P(A)^2 + P(B) = 0.7", "P(B) > 0.01"],
]


def short(claims):
    return claims[0][:40]


@pytest.mark.parametrize("claims", IDENTITIES, ids=short)
def test_identities_need_no_solver(claims, without_z3):
    verdict = probkb.prove(claims[0], claims[1:])
    assert verdict and verdict.status == "proved" and verdict.counterexample is None


def test_chain_rule_in_every_order(without_z3):
    for a, b, c, d in permutations("ABCD"):
        factors = f"P({a}) P({b} | {a}) P({c} | {a}, {b}) P({d} | {a}, {b}, {c})"
        assert probkb.prove(f"P(A, B, C, D) = {factors}")


@pytest.mark.parametrize("claims", THEOREMS + [[law.statement] for law in LAWS], ids=short)
def test_theorems(claims):
    assert probkb.prove(claims[0], claims[1:]).status == "proved"


@pytest.mark.parametrize("claims", SLIPS, ids=short)
def test_slips_get_a_counterexample_that_can_be_saved_and_asked(claims, tmp_path):
    verdict = probkb.prove(claims[0], claims[1:])
    assert_refuted(verdict, claims[0], claims[1:])
    verdict.counterexample.save(tmp_path / "example.kb")
    saved = probkb.load(tmp_path / "example.kb")
    assert truth(claims[0], saved) is False
    assert saved.check_expectations() and len(saved._expectations) == len(verdict.values) > 0


def test_an_irrational_example_is_moved_to_fractions_or_withheld():
    claim, assuming = "P(B) < 0.3", ["P(A)^2 = 2 P(B)", "0.61 < P(A) < 0.9", "P(B) != 0.32"]
    assert_refuted(probkb.prove(claim, assuming), claim, assuming)
    verdict = probkb.prove("P(A) = 0", "P(A)^2 = 1/2")
    assert (verdict.status, verdict.counterexample) == ("unknown", None)


def test_without_z3_slips_are_refuted_and_nonlinear_inequalities_name_the_extra(without_z3):
    assert probkb.prove("P(A | B) >= P(A)").status == "refuted"
    with pytest.raises(probkb.ProbKBError, match='"prove" extra'):
        probkb.prove("P(A -> B) >= P(B | A)")


def test_agreement_at_every_point_tried_is_not_a_proof():
    verdict = probkb.prove(HARD[0], HARD[1:], seconds=0.3)
    assert verdict.status == "unknown" and not verdict and "0.3 s" in verdict.reason


def test_a_counterexample_that_the_engine_disputes_is_withheld(monkeypatch):
    uniform = probkb.loads("P(A) = 0.5\nP(B) = 0.5").document
    monkeypatch.setattr(families._Worlds, "document", lambda self, point: uniform)
    assert probkb.prove("P(A | B) = P(B | A)").status == "unknown"


def test_the_verdict_says_where_it_is_claimed():
    verdict = probkb.prove("P(A | B) / P(not A | B) = P(A, B) / P(not A, B)")
    assert verdict.provisos == ("P(B) > 0", "P(not A given B) > 0", "P(not A and B) > 0")
    assert "only where P(B) > 0 and" in str(verdict)
    assert "Coin in {heads, other}" in probkb.prove("P(Coin = heads) <= 1").scope


@pytest.mark.parametrize(
    "claims",
    [
        ["P(A | B and not B) = 1"],
        ["P(A | B) = P(A | B)", "P(B) = 0"],
        ["P(A) = P(A)", "P(B) = 0.3", "P(B) = 0.4"],
        ["P(A) = 2", "P(A) > 1"],
        ["P(A) = P(A)", "A ⊥ B", "P(A | B) > P(A)"],
        ["P(A) / 0 = 1"],
        ["0 * (1 / (P(A) + P(not A) - 1)) = 0"],
        ["P(A) = P(A)", "P(A) / P(B) = 1", "P(B) = 0"],
    ],
    ids=short,
)
def test_premises_that_nothing_satisfies_are_an_error(claims):
    with pytest.raises(probkb.ModelError, match="no distribution satisfies"):
        probkb.prove(claims[0], claims[1:])


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        ("P(A)", {}, "comparison"),
        ("p(A) <= 1", {}, "capital"),
        ("P(A) = A", {"assuming": "P(B) = A"}, "is an event"),
        ("P(A) = q", {}, "assume what q is"),
        ("P(A) ≈ P(B)", {}, "one side is a decimal"),
        ("P(A) = P(A = maybe)", {}, "no state maybe"),
        ("P(AB) = P(A) P(B | A)", {}, "a conjunction"),
        ("P(A1A2) <= P(A1)", {"assuming": "P(A2) > 0"}, "a conjunction"),
        ("P(A-B) = P(A) - P(A, B)", {}, "or a sentence"),
        ("P(-A) = 1 - P(A)", {}, "or a sentence"),
        ("P(Ω) = 1", {}, "certain event"),
        (True, {}, "a claim is text"),
        ("P(A) = 1", {"assuming": 7}, "a claim is text"),
        ("P(A) = 1", {"seconds": 0}, "positive"),
        ("P(A) = 1", {"seconds": float("nan")}, "positive"),
        ("((P(A)^999)^999)^999 = 1", {}, "too large"),
        (f"P({' or '.join(f'E{i}' for i in range(40))})^2 <= 1", {}, "at most 16 events"),
    ],
)
def test_bad_input(claim, options, message):
    with pytest.raises(probkb.ProbKBError, match=message):
        probkb.prove(claim, **options)


def test_a_verdict_shows_itself_with_a_document_or_a_knowledge_base():
    plain, wrapped = proofs.prove(SLIPS[0][0]), probkb.prove(SLIPS[0][0])
    assert str(plain) == str(wrapped) == str(pickle.loads(pickle.dumps(wrapped)))
    assert json.dumps(plain.to_json()) == json.dumps(wrapped.to_json())
    assert truth(SLIPS[0][0], probkb.loads(wrapped.to_json()["counterexample"]["kb"])) is False


def test_threads_get_the_verdicts_that_one_does():
    cases = (THEOREMS[:4] + SLIPS[4:7]) * 2

    def verdict(claims):
        return str(probkb.prove(claims[0], claims[1:], seconds=60))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(verdict, cases)) == list(map(verdict, cases))


def random_claim(random, variables):
    if random.random() < 0.3:
        x, y, *rest = random.sample(list(variables), random.randint(2, 3))
        return f"{x} independent {y}" + "".join(f" given {z}" for z in rest)

    def term():
        asked, given = (random_sentence(random, variables, random.randint(1, 2)) for _ in "12")
        return random.choice([f"P({asked})", f"P({asked})", f"P({asked} given {given})"])

    def side():
        return random.choice([term(), term(), "1/2", f"{term()} {random.choice('+-*/')} {term()}"])

    return f"{side()} {random.choice(['=', '<=', '<=', '>=', '<', '!='])} {side()}"


def random_distribution(random):
    model = probkb.Model()
    for i, name in enumerate("ABC"):
        parents = random.sample("ABC"[:i], random.randint(0, i))
        model.table(
            name, [random_row(random, 2, 0.3) for _ in range(2 ** len(parents))], parents=parents
        )
    return probkb.KnowledgeBase(model)


def test_no_distribution_contradicts_a_verdict(seeds=range(60)):
    distributions = [random_distribution(Random(seed)) for seed in range(12)]
    statuses = set()
    for random in map(Random, seeds):
        variables = distributions[0].variables
        claim, *assuming = (random_claim(random, variables) for _ in range(random.randint(1, 3)))
        try:
            verdict = probkb.prove(claim, assuming, seconds=1)
        except probkb.ModelError:
            verdict, allowed = None, {None}
        else:
            allowed = {True, None}
            statuses.add(verdict.status)
        if verdict is None or verdict:
            meeting = (kb for kb in distributions if all(truth(each, kb) for each in assuming))
            assert {truth(claim, kb) for kb in meeting} <= allowed, (claim, assuming)
        elif verdict.status == "refuted":
            assert_refuted(verdict, claim, assuming)
    assert {"proved", "refuted"} <= statuses


def test_a_proof_for_true_or_false_variables_says_so():
    # A Z of four states breaks this.
    assumed = ["X independent Y", "X independent Y given Z", "X, Y independent W given Z"]
    verdict = probkb.prove("X independent Y given W", assumed, seconds=1)
    assert "for every distribution in which X, Y, W, Z are true or false" in str(verdict)
    assert "any number of states" not in str(verdict)
    verdict = probkb.prove("P(A, B) = P(A) P(B)", "A independent B, C")
    assert verdict
    assert verdict.scope == "for every distribution in which C is true or false"


@pytest.mark.parametrize(
    ("claim", "assuming", "status"),
    [
        ("P(X = Y) = 0", ["P(X = 1) = 1", "P(Y = 1) = 1"], "refuted"),
        ("P(X = Y) = 1", ["P(X = 1) = 1", "P(Y = 1) = 1"], "proved"),
        ("X != Y", ["P(X = a) = 1", "P(Y = a) = 1"], "refuted"),
        ("P(X = Y) = 1", ["P(X = 1) = 0", "P(Y = 1) = 0"], "refuted"),
        ("P(X = Y) = 1", ["P(1 < X < 2) = 1", "P(1 < Y < 2) = 1"], "refuted"),
        ("P(X = Y) = 0", ["P(X > 3) = 1", "P(Y <= 3) = 1"], "proved"),
        ("P(X = Y) = P(Y = X)", [], "proved"),
        ("P(X = X) = 1", [], "proved"),
        ("P(A = B) = P(A iff B)", [], "proved"),
        ("P(X = Y) >= P(X = x, Y = x) + P(X = y, Y = y)", [], "proved"),
        ("P(X = Y or Y = Z or Z = X) = 1", [], "refuted"),
        ("P(X[1] = X[2] or X[2] = X[3] or X[3] = X[1]) = 1", [], "refuted"),
        ("P(X in {Y, 2}) = 1", ["P(X = 1) = 1", "P(Y = 1) = 1"], "proved"),
        ("P(X = 1/2) = 1", ["P(X = 0.5) = 1"], "proved"),
        ("P(2 = 2) = 1 and P(1 = 2) = 0", ["P(A) > 0"], "proved"),
        ("P(1 = X) = 1", ["P(X = 1) = 1"], "proved"),
        ("P(X = heads) = 0", ["P(X = tails) = 1"], "proved"),
    ],
)
def test_a_name_that_is_a_variable_elsewhere_is_that_variable(claim, assuming, status):
    verdict = probkb.prove(claim, assuming)
    assert verdict.status == status
    if status == "refuted":
        assert all(verdict.counterexample.prove(each) for each in assuming)
        assert not verdict.counterexample.prove(claim)


def test_an_event_is_not_compared_with_a_variable_of_named_states():
    with pytest.raises(probkb.ModelError, match="one is an event"):
        probkb.prove("P(Coin = Heads) = 1", ["P(Heads) = 1", "P(Coin = tails) = 0"])


def test_bounds_on_two_variables_being_equal():
    found = probkb.bounds("P(X = Y)", ["P(X = 1) = 0.75", "P(Y = 1) = 0.5"])
    assert (found.low, found.high) == (Fraction(1, 4), Fraction(3, 4))
    assert found.lowest.P("X = Y") == pytest.approx(0.25)


@pytest.mark.parametrize(
    "claim", ["P(X = Y+1) = 0", "P(X = -Y) = 0", "P(X = k) = 0", "P(X = 2Y) = 0", "P(X = 1+1) = 0"]
)
def test_arithmetic_is_never_taken_for_a_state(claim):
    with pytest.raises(probkb.ModelError, match="could name a state or a number"):
        probkb.prove(claim, ["P(X = 2) = 1", "P(Y = 1) = 1", "k - 2 = 0"])


@pytest.mark.parametrize("claim", ["P(otherwise) = 1", "P(A | otherwise) = P(A)", "P(Ω) = 1"])
def test_other_words_for_the_certain_event_are_pointed_to_true(claim):
    with pytest.raises(probkb.ParseError, match='the certain event: write "true"'):
        probkb.prove(claim)
