"""Connectives, min, max, abs and bare sentences, held against sums over listed worlds."""

from fractions import Fraction
from itertools import product
from random import Random

import pytest

import probkb
from probkb.testing import assert_proved

WEATHER = """
param q = 0.3
P(Sky) = {sun: 1 - q, rain: q}
P(Wet | Sky = rain) = 1
P(Wet | Sky = sun) = 0.1
"""


@pytest.mark.parametrize(
    ("claim", "assuming"),
    [
        ("P(A) = 0 implies P(A, B) = 0", []),
        ("P(A, B) <= min(P(A), P(B))", []),
        ("max(0, P(A) + P(B) - 1) <= P(A, B) <= max(P(A), P(B))", []),
        ("abs(P(A) - P(B)) <= P(A xor B)", []),
        ("P(A) >= 1/2 or P(not A) > 1/2", []),
        ("not (P(A) > 0.6 and P(not A) > 0.6)", []),
        ("(P(A) + P(B)) / 2 > 0.5 -> (P(A, B) > 0)", []),
        ("A or not A", []),
        ("any(P(A) >= 0.5, P(not A) > 0.5)", []),
        ("B", ["A", "A -> B"]),
        ("A, B", ["B", "A"]),
        ("(A -> B) -> P(A) <= P(B)", []),
        ("Coin != tails", ["Coin = heads"]),
        ("Coin != edge", ["Coin = heads or Coin = tails"]),
        ("X > 2", ["X > 3 and A"]),
        ("P(A) > 0.2", ["P(A, B) = 0.3 or P(A, C) = 0.4"]),
        ("P(any(A[i] for i in 1..20)) <= 0.2", ["P(A[i]) <= 0.01 for i in 1..20"]),
        ("any(P(A[i]) >= 1/3 for i in 1..3)", ["any(A[i] for i in 1..3)"]),
        ("A[4]", ["A[1]", "A[i] -> A[i + 1] for i in 1..3"]),
    ],
)
def test_linear_claims_need_no_solver(claim, assuming, without_z3):
    assert_proved(claim, assuming)
    assert probkb.prove(claim, assuming).proof


@pytest.mark.parametrize(
    "claim",
    [
        "P(A|B) > P(A) <-> P(B|A) > P(B)",
        "A independent B -> P(A | B) = P(A)",
        "P(A) = p -> P(not A) = 1 - p",
        "P(A) P(B) <= min(P(A), P(B))",
        "P(A) / max(P(A), 0) = 1",
        "min(P(A | B), P(A | not B)) <= P(A) <= max(P(A | B), P(A | not B))",
    ],
)
def test_nonlinear_claims(claim):
    pytest.importorskip("z3")
    assert_proved(claim, seconds=60)


def test_the_union_bound_over_20_events(without_z3):
    events = [f"A{i}" for i in range(20)]
    total = " + ".join(f"P({x})" for x in events)
    assert_proved(f"P({' or '.join(events)}) <= min(1, {total})", seconds=60)


@pytest.mark.parametrize(
    "claim",
    [
        "X ⊥ Y | Z <-> Y ⊥ X | Z",
        "X ⊥ Y, W | Z -> X ⊥ Y | Z",
        "X ⊥ Y, W | Z -> X ⊥ Y | Z, W",
        "X ⊥ Y | Z and X ⊥ W | Z, Y <-> X ⊥ Y, W | Z",
        "A ⊥ B | C, D and C ⊥ D | A and C ⊥ D | B and A ⊥ B implies C ⊥ D",
    ],
)
def test_semi_graphoid_axioms_for_any_sizes(claim, without_z3):
    verdict = probkb.prove(claim)
    assert verdict and "any number of states" in verdict.scope


def test_intersection_is_no_axiom():
    verdict = probkb.prove("X ⊥ Y | W and X ⊥ W | Y -> X ⊥ Y, W", seconds=60)
    assert verdict.status == "refuted" and "X independent Y, W fails" in verdict.reason


def test_knights_and_knaves(without_z3):
    said = ["A <-> (not A and not B)"]  # A says "we are both knaves"
    assert probkb.prove("not A and B", said)
    assert probkb.prove("A", said).counterexample.P("A") == 0
    with pytest.raises(probkb.ModelError, match="nothing to prove"):
        probkb.prove("B", "A <-> not A")


def test_sentences_join_as_sentences():
    assert probkb.prove("A or not A or P(B) > 2").claim == "P(A or not A) = 1 or P(B) > 2"
    assert probkb.prove("P(A) = 1 or P(not A) = 1").status == "refuted"


GUARDED = "P(A) = 0 or P(B | A) = 0.5"


@pytest.mark.parametrize(
    ("claim", "assuming", "status"),
    [
        ("P(A) > 0", [GUARDED], "refuted"),
        ("P(A) > 0", ["P(A) > 0 -> P(B | A) = 0.5"], "refuted"),
        ("P(A) > 0", ["P(A) = 0 or P(B) / P(A) = 2"], "refuted"),
        ("P(A) > 0", ["P(C | A) = 0.5 or P(C | B) = 0.5"], "refuted"),
        ("P(A) > 0", ["P(A) = 0 or P(B | A) = P(B)"], "refuted"),
        (f"({GUARDED}) -> P(A) > 0", [], "refuted"),
        ("P(A) > 0 and P(B | A) >= 0", [], "refuted"),
        ("P(A, B) = P(A) / 2", [GUARDED], "proved"),
        ("P(A) > 0", ["P(B | A) = 0.1 or P(B | A) = 0.5"], "proved"),
        ("P(A or B) > 0", ["P(C | A) = 0.5 or P(C | B) = 0.5"], "proved"),
        ("P(A) > 0", ["not (P(B | A) = 0.5)"], "proved"),
        (GUARDED, ["P(A) = 0"], "proved"),
    ],
)
def test_a_proviso_binds_only_its_branch(claim, assuming, status):
    verdict = probkb.prove(claim, assuming)
    assert verdict.status == status
    if status == "refuted":
        assert verdict.counterexample.P("A") == 0 and not verdict.provisos


def test_a_guarded_branch_in_bounds_and_in_a_model():
    found = probkb.bounds("P(A)", GUARDED)
    assert found.low == 0 and found.lowest.P("A") == 0 and not found.provisos
    kb = probkb.loads(f"P(A) = 0\nP(B) = 0.3\nexpect {GUARDED}\nexpect P(A) > 0 or P(B | A) < 2")
    assert list(map(bool, kb.check_expectations())) == [True, False]
    assert kb.prove(GUARDED)
    assert kb.prove("P(A) > 0", assuming=GUARDED, any_numbers=True).status == "refuted"
    with pytest.raises(probkb.ModelError, match="nothing to prove"):
        kb.prove("P(A) > 0 or P(B | A) < 2")


def test_a_proof_shows_its_cases():
    verdict = probkb.prove("P(A) > 0.2", "P(A, B) = 0.3 or P(A, C) = 0.4")
    assert "Case 1: 0.2 - P(A) >= 0, P(A and B) - 0.3 = 0" in verdict.proof
    assert "Case 2: 0.2 - P(A) >= 0, P(A and C) - 0.4 = 0" in verdict.proof


@pytest.mark.parametrize(
    ("question", "assuming", "low", "high"),
    [
        ("P(A)", ["P(A, B) = 0.3 or P(A) = 0.1", "P(not B) <= 0.2"], "1/10", "1/2"),
        ("abs(P(A) - P(B))", ["P(A) = 0.5", "0.3 <= P(B) <= 0.9"], "0", "2/5"),
        ("max(P(A), P(B), P(C))", ["A or B or C"], "1/3", "1"),
        ("P(B)", ["A -> B", "min(P(A), P(C)) >= 0.4"], "2/5", "1"),
    ],
)
def test_bounds_over_cases(question, assuming, low, high, without_z3):
    found = probkb.bounds(question, assuming)
    assert (str(found.low), str(found.high)) == (low, high)
    for end, kb in (found.low, found.lowest), (found.high, found.highest):
        assert kb.ask(question, exact=True) == end
        assert all(kb.prove(each) for each in assuming)


def test_a_conflict_among_compound_assumptions():
    with pytest.raises(probkb.ImpossibleEvidence) as caught:
        probkb.bounds("P(C)", ["P(A) = 0.1 or P(A) = 0.2", "P(C) > 0.1", "A and P(B) > 0"])
    assert caught.value.conflict == ["P(A) = 0.1 or P(A) = 0.2", "A and P(B) > 0"]


def test_claims_about_a_model():
    kb = probkb.loads(WEATHER)
    assert kb.prove("Sky = rain -> Wet")
    assert kb.prove("Sky = sun or Sky = rain", any_numbers=True)
    assert kb.prove("Sky = rain -> Wet", any_numbers=True).status == "refuted"
    assert kb.prove("Sky = sun").status == "refuted"
    assert kb.with_params(q=0.5).prove("P(Wet) > 0.5 and not Sky independent Wet")
    pytest.importorskip("z3")
    assert kb.prove("q > 0.5 -> P(Wet) >= max(q, 0.55)")
    assert kb.prove("q > 0.4 -> P(Wet) >= max(q, 0.55)").status == "refuted"


def test_expect_lines_and_families(tmp_path):
    lines = {
        "Sky = rain -> Wet": True,
        "Sky = sun": False,
        "q > 0.5 or P(Wet) = 0.37": True,
        "abs(P(Wet) - q) ≈ 0.07 and not Sky ⊥ Wet": True,
        "min(P(Wet), q) > q": False,
        "P(Up[i]) > 0.15 <-> i > 1 for i in 1..3": True,
        "Up[i] or not Up[i] for i in 1..3": True,
        "any(P(Up[i]) > 0.3 for i in 1..3)": False,
        "P(Sky = rain | do(Wet)) = q": True,
    }
    text = WEATHER + "P(Up[i]) = i / 10 for i in 1..3\n" + "".join(f"expect {x}\n" for x in lines)
    kb = probkb.loads(text)
    kb.with_params(q=0.3).save(tmp_path / "again.kb")
    for each in kb, probkb.load(tmp_path / "again.kb"):
        assert list(map(bool, each.check_expectations())) == list(lines.values())
    assert kb.prove("P(Up[i]) < P(Up[i + 1]) for i in 1..2")
    assert kb.prove("any(Up[*]) or not Up[1]", any_numbers=True)
    assert kb.prove("P(Up[1] | do(Up[i])) = 0.1 for i in 2..3")


def test_statistics_in_a_proof():
    kb = probkb.loads("P(D) = {1..6}\nP(C) = 0.5\nP(K | C) = 0.9\nP(K | not C) = 0.2")
    assert kb.prove("E(D) = 3.5 and Var(D) = 35/12")
    assert kb.prove("E(D) = 3.5", any_numbers=True).status == "refuted"
    assert kb.prove("1 <= E(D) <= 6 or E(D) = E(D | C)", any_numbers=True)
    assert kb.prove("I(D; K) = 0", any_numbers=True)
    assert kb.prove("I(C; K) = 0").status == "refuted"


def test_min_max_and_abs_in_questions():
    kb = probkb.loads(WEATHER)
    assert kb.ask("max(P(Wet), 0.2, q)") == pytest.approx(0.37)
    assert kb.ask("abs(P(Wet) - P(Wet))") == 0
    assert kb.sensitivity("abs(0.1 - max(P(Wet), q))").params == pytest.approx({"q": 0.9})
    with pytest.raises(probkb.ModelError, match="corner"):
        kb.sensitivity("max(P(Wet), 0.37)")
    assert "= 0.37" in (shown := str(kb.explain("max(P(Wet), q)"))) and "max(0.37, 0.3)" in shown
    assert "  sqrt(0.37) = " in str(kb.explain("sqrt(P(Wet))"))


def test_the_new_words_are_still_names():
    kb = probkb.loads(
        "param abs = 0.5\nparam min = 0.2\nP(do) = abs(1 - min)\nP(max | do) = min(1 - abs)\n"
        "P(max | not do) = 0\nexpect P(max | do) = min(1 - abs) and P(do) = abs(1 - min)"
    )
    assert kb.ask("P(max | do)") == pytest.approx(0.1)
    assert kb.ask("abs(P(do) - 1)") == pytest.approx(-0.3)
    assert kb.ask("P(do) min(1 - abs)^2") == pytest.approx(0.4 * 0.2 * 0.25)
    assert kb.check_expectations()


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("A | B", 'can mean "or" or "given"'),
        ("A given B", "P\\( … \\)"),
        ("P(A) > 0 and", "ends too soon"),
        ("P(A) or P(B)", "comparison"),
        ("P(A) > 0,5", "with a point"),
        ("P(A) > 0 or 1", "not a claim: compare it"),
        ("0 < P(A), P(B) < 1", "unexpected"),
        ("P(A) > 0 <-> P(B) > 0 <-> P(C) > 0", "two readings"),
        ("abs(P(A), P(B)) > 0", "one term"),
        ("P(Y | do(X)) > 0", "needs a graph"),
        ("(P(B) > 0 or not " * 500 + "P(A) > 0" + ")" * 500, "nests"),
        ("P(A^c) = 1 - P(A)", "write not A"),
        ("P(A') = 1 - P(A)", "write not A"),
    ],
)
def test_bad_claims(claim, message):
    with pytest.raises(probkb.ProbKBError, match=message):
        probkb.prove(claim)


# ---- Random claims, each with a Python function of a distribution that says whether it holds.

WORLDS = list(product([True, False], repeat=3))
SENTENCES = {
    "A": lambda a, b, c: a,
    "B": lambda a, b, c: b,
    "not C": lambda a, b, c: not c,
    "A and B": lambda a, b, c: a and b,
    "B or C": lambda a, b, c: b or c,
    "A xor C": lambda a, b, c: a != c,
}
JOINS = {
    "and": lambda x, y: x and y,
    "or": lambda x, y: x or y,
    "->": lambda x, y: y or not x,
    "<->": lambda x, y: x == y,
    "xor": lambda x, y: x != y,
}
ORDERS = {"<": (-1,), "<=": (-1, 0), "=": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}


def weight(p, *names):
    return sum(x for w, x in zip(WORLDS, p) if all(SENTENCES[name](*w) for name in names))


def random_value(random, depth=1):
    kind, s = random.randrange(7 if depth else 4), random.choice(list(SENTENCES))
    if kind == 0:
        x = Fraction(random.randint(0, 4), 4)
        return str(x), lambda p: x
    if kind < 4:
        return f"P({s})", lambda p: weight(p, s)
    (a, f), (b, g) = random_value(random, 0), random_value(random, 0)
    if kind == 4:
        return f"abs({a} - {b})", lambda p: abs(f(p) - g(p))
    pick = (min, max)[kind - 5]
    return f"{pick.__name__}({a}, {b})", lambda p: pick(f(p), g(p))


def truths(holds, p):
    try:
        return [holds(p)]
    except ZeroDivisionError:
        return [True, False]


def random_claim(random, depth):
    if depth and random.random() < 0.8:
        (a, f), (b, g) = random_claim(random, depth - 1), random_claim(random, depth - 1)
        word, denied = random.choice(list(JOINS)), random.random() < 0.3
        text = f"{'not ' * denied}(({a}) {word} {b})"

        def holds(p):
            """Kleene's logic: a part without a value matters only if it could tip the whole."""
            found = {JOINS[word](x, y) != denied for x in truths(f, p) for y in truths(g, p)}
            if len(found) > 1:
                raise ZeroDivisionError
            return found.pop()

        return text, holds
    (a, f), (b, g) = random_value(random), random_value(random)
    if random.random() < 0.25:
        s, t = random.sample(list(SENTENCES), 2)
        a, f = f"P({s} | {t})", lambda p: weight(p, s, t) / weight(p, t)
    order = random.choice(list(ORDERS))
    return f"{a} {order} {b}", lambda p: (f(p) > g(p)) - (f(p) < g(p)) in ORDERS[order]


def distribution_of(kb):
    known = [i for i, name in enumerate("ABC") if name in kb.variables]
    found = (kb.P({"ABC"[i]: w[i] for i in known}, exact=True) for w in WORLDS)
    return [Fraction(x.p, x.q) / 2 ** (3 - len(known)) for x in found]


@pytest.mark.parametrize("seed", range(40))
def test_verdicts_and_bounds_agree_with_random_distributions(seed):
    pytest.importorskip("z3")
    random = Random(seed)
    (claim, holds), (assumed, is_met) = random_claim(random, 2), random_claim(random, 1)
    question, value = random_value(random)
    points = []
    for _ in range(150):
        shares = random.choices(range(8), k=random.choice([1, 2, 4, 4, 12]))
        p = [Fraction(shares.count(i), len(shares)) for i in range(8)]
        try:
            points += [(p, holds(p))] if is_met(p) else []
        except ZeroDivisionError:
            continue
    try:
        verdict = probkb.prove(claim, assumed, seconds=60)
    except probkb.ModelError as error:
        assert "nothing to prove" in str(error) and not points
        return
    assert verdict.status != "unknown"
    if verdict:
        assert all(truth for _, truth in points)
    else:
        p = distribution_of(verdict.counterexample)
        assert is_met(p) and not holds(p)
    if "P" in question:
        found = probkb.bounds(question, assumed)
        if "|" in assumed and None in (found.low, found.high):
            return  # Where a problem is not linear, an end that is only approached stays unknown.
        assert all(found.low <= value(p) <= found.high for p, _ in points)
        for end, kb in (found.low, found.lowest), (found.high, found.highest):
            if kb is not None:
                p = distribution_of(kb)
                assert is_met(p) and value(p) == end


def test_a_choice_is_split_into_its_cases():
    assert probkb.prove("(P(A) if P(A) > P(B) else P(B)) = max(P(A), P(B))")
    assert probkb.prove("(P(A) if P(A) < P(B) else P(B)) >= P(A)").status == "refuted"
    found = probkb.bounds("P(A) if P(A) <= 0.25 and true else 0")
    assert (found.low, found.high * 4) == (0, 1)


def test_a_negative_power_is_a_divisor():
    verdict = probkb.prove("P(A) P(A)^-1 = 1")
    assert verdict and verdict.provisos == ("P(A) > 0",)
