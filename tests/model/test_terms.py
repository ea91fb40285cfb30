"""Terms, comparisons, numeric definitions, and rows and utilities that are worked out."""

import math
import pickle
import random
from fractions import Fraction
from itertools import product

import pandas
import pytest
import sympy
from sympy import Rational

import probkb
from probkb import ProbKBError

DICE = "P(Die[i]) = {1..6} for i in 1..2\nTotal := Die[1] + Die[2]\n"
LOADED = """
param p = 0.3
P(Hits) = Binomial(3, p)
P(Coin) = Bernoulli(0.25)
Score := 2 * Hits - Coin
P(Win | Score > Hits) = 0.9
P(Win | otherwise) = 1 - exp(-p)
"""
STATES = {"A": [-1, 0, 2], "B": [1, 2, 3], "C": [Fraction(1, 2), 1], "D": [0, 1000]}
SMALL = """
P(A) = {-1: 0.2, 0: 0.3, 2: 0.5}
P(B | A > 0) = {1: 0.5, 2: 0.25, 3: 0.25}
P(B | otherwise) = {1..3}
P(C) = {0.5, 1}
P(D) = {0, 1000}
"""


def weighed_worlds():
    for a, b, c, d in product(*STATES.values()):
        of_b = Fraction(1 + (b == 1), 4) if a > 0 else Fraction(1, 3)
        yield {"A": a, "B": b, "C": c, "D": d}, Fraction({-1: 2, 0: 3, 2: 5}[a], 40) * of_b


def random_term(rng, depth):
    """Text that is both a term and Python."""
    if not depth:
        return rng.choice([*"ABCDAB", "2", "-3"])
    a, b, c = (random_term(rng, rng.randrange(depth)) for _ in range(3))
    forms = f"{a} + {b} - {c}", f"{a}+{b.lstrip('-')}", f"({a}) * {b}", f"{a} - ({b})", f"abs({a})"
    more = f"min({a}, {b})", f"max({a}, {b}, {c})", f"sum({a}, {b}, {c})", f"count(A < {a}, B > 1)"
    return rng.choice([*forms, *more, f"-({a})"])


@pytest.mark.parametrize("seed", range(30))
def test_terms_agree_with_enumeration(seed):
    rng = random.Random(seed)
    left, right = "A + " + random_term(rng, 2), random_term(rng, 1)
    relation = rng.choice(["==", "!=", "<", "<=", ">", ">="])
    kb = probkb.loads(f"{SMALL}T := {left}\ndecide Go in {{yes}}\nU(Go = yes) = {left}")
    calls = {"sum": lambda *x: sum(x), "count": lambda *x: sum(x)}
    cases = [(eval(left, calls, w), w, p) for w, p in weighed_worlds()]
    claim = f"{left} {relation} {right}"
    expected = sum(p for _, w, p in cases if eval(claim, calls, w))
    assert kb.P(claim, exact=True) == expected
    assert kb.P(f"T {relation} 0 + {right}") == pytest.approx(float(expected))
    assert kb.P(kb.answer(claim).question, exact=True) == expected
    mean = sum(x * p for x, _, p in cases)
    variance = sum((x - mean) ** 2 * p for x, _, p in cases)
    for term in (left, "T"):
        assert kb.ask(f"E({term})", exact=True) == mean
        assert kb.ask(f"Var({term})") == pytest.approx(float(variance))
    assert kb.decide(exact=True).utility == mean
    assert all(
        Fraction(w["T"]) == eval(left, calls, {x: Fraction(w[x]) for x in STATES})
        for w in kb.most_probable(k=3)
    )


def test_dice():
    kb = probkb.loads(DICE)
    for seven in ("Die[1] + Die[2] = 7", "Die[1]+Die[2]=7", "7 = sum(Die[*])", "Total = 7"):
        assert kb.P(seven, exact=True) == Rational(1, 6)
    assert kb.P("Total = 7", engine="worlds", exact=True) == Rational(1, 6)
    assert kb.P("1+Die[1] = Die[2]", exact=True) == Rational(5, 36)
    assert kb.P("sum(i * Die[i] for i in 1..2) = 4", exact=True) == Rational(1, 36)
    assert kb.P("all(Die[i] > i for i in 1..2)", exact=True) == Rational(20, 36)
    assert kb.P("count(Die[*] = 6) >= 1", exact=True) == Rational(11, 36)
    assert (kb.ask("E(Total)", exact=True), kb.ask("Var(Total)", exact=True)) == (
        7,
        Rational(35, 6),
    )
    assert list(kb.variables) == list(kb.posteriors()) == ["Die[1]", "Die[2]", "Total"]
    assert probkb.load("dice").check_expectations()


def test_birthdays():
    kb = probkb.loads("P(Month[i]) = {1..12} for i in 1..6")
    shared = "any(Month[i] = Month[j] for i in 1..6 for j in 1..6 if i < j)"
    assert kb.P(shared) == pytest.approx(1343 / 1728)


def test_a_hundred_dice():
    kb = probkb.loads("P(Die[i]) = {1..6} for i in 1..100\nTotal := sum(Die[*])")
    ways = sum((-1) ** k * math.comb(100, k) * math.comb(349 - 6 * k, 99) for k in range(42))
    for question in ("Total = 350", "sum(Die[*]) = 350"):
        assert kb.P(question) == pytest.approx(ways / 6**100, rel=1e-9)
    assert kb.ask("Var(Total)") == pytest.approx(3500 / 12)
    assert kb.ask("E(Die[1] | Total = 400)") == pytest.approx(4)


def test_declared_names_win():
    text = (
        "P(D1) = {1..2}\nP(D2) = {1..2}\nP(A) = {B: 0.9, x: 0.1}\nP(B) = {x, y}\nP(C) = {y, x, z}\n"
    )
    kb = probkb.loads(text)
    assert (kb.P("D1+D2 = 3"), kb.P("2*D1+D2 = 6"), kb.P("D1 = D2")) == pytest.approx(
        (0.5, 0.25, 0.5)
    )
    assert (kb.P("A = B"), kb.P("B != C")) == pytest.approx((0.9, 2 / 3))
    assert probkb.loads(text + "P(D1+D2) = {3: 0.1, 4: 0.9}").P("D1+D2 = 3") == pytest.approx(0.1)
    kb = probkb.loads("param E = 0.5\nparam exp = 0.2\nP(A) = E(1-exp)\nP(B) = exp(1 - E)^2")
    assert (kb.P("A"), kb.P("B"), kb.ask("E(1 - exp) + P(A)")) == pytest.approx((0.4, 0.05, 0.8))
    assert kb.ask("E(1 - P(A))") == pytest.approx(0.3)


def test_functions_keep_their_digits_and_refuse_exact_answers():
    kb = probkb.loads("P(A) = 1 - exp(-1e-20)\nP(B) = sqrt(1/4)\nP(C) = {x: log(2), y: rest}")
    assert (kb.P("A"), kb.ask("1 - exp(-1e-20)")) == pytest.approx((1e-20, 1e-20), rel=1e-12, abs=0)
    assert kb.ask("1 - exp(-P(A))") == pytest.approx(1e-20, rel=1e-9, abs=0)
    assert kb.P("B", exact=True) == Rational(1, 2)
    assert kb.ask("sqrt(P(C = y))") == pytest.approx(math.sqrt(1 - math.log(2)))
    assert "1e-20" in str(kb.explain("A")) and "0.693147" in str(kb.explain("C = x"))
    assert kb.P("A", engine="worlds") == pytest.approx(1e-20, rel=1e-12, abs=0)
    for question in ("P(A)", "log(P(B))", "H(A)"):
        with pytest.raises(ProbKBError, match="not a rational number"):
            kb.ask(question, exact=True)


@pytest.mark.parametrize("extension", ["kb", "bif", "net"])
def test_saving(extension, tmp_path):
    model = probkb.Model()
    for line in LOADED.strip().splitlines():
        model.statement(line)
    kb = probkb.KnowledgeBase(model).with_params(p=0.4)
    kb.save(path := tmp_path / f"m.{extension}")
    again = probkb.load(path)
    assert list(again.variables) == ["Hits", "Coin", "Score", "Win"]
    assert again.P("Win") == pytest.approx(kb.P("Win"))


def test_other_features():
    kb = probkb.loads(DICE + "P(Win | Total > 9) = 0.8\nP(Win | otherwise) = 0.1")
    assert pickle.loads(pickle.dumps(kb)).P("Total = 2") == pytest.approx(1 / 36)
    assert kb.ask("E(Total)", do="Die[1] = 6") == pytest.approx(9.5)
    assert kb.ask("E(Die[1])", do="Total = 2") == pytest.approx(3.5)
    changed = kb.counterfactual("Total > 7", had="Die[1] = 6", given="Total = 4")
    assert (changed.low, changed.high) == pytest.approx((2 / 3, 2 / 3))
    assert kb.most_probable("Total")[0]["Total"] == "7"
    assert kb.prove("P(Die[1] > Die[2]) < 1/2")
    assert "E(Total) = 7" in str(kb.explain("E(Total)"))
    assert "0.416667" in str(kb.explain("Die[1] < Die[2]"))
    assert "Win" in str(kb.sensitivity("Win")) and "Die[1]" in str(kb.sensitivity("E(Total)"))
    assert list(kb.score({"Die[1]": [6, 1]}, "Total > 9")) == pytest.approx([0.5, 0])
    drawn = kb.sample(300, seed=1)
    rows = pandas.DataFrame(list(drawn)).astype(str)
    assert list(rows) == list(kb.variables)
    assert (rows["Die[1]"].map(int) + rows["Die[2]"].map(int) == rows["Total"].map(int)).all()
    for table in (rows, rows.drop(columns="Total")):
        fitted = probkb.fit(kb, table)
        assert fitted.P("Total = Die[1] + Die[2]") == 1
        assert fitted.P("Win given Total > 9") == pytest.approx(0.8, abs=0.2)
    kb.edit("Gap := abs(Die[1] - Die[2]) + Total")
    assert probkb.loads(kb.source()).ask("E(Gap)") == pytest.approx(7 + 35 / 18)
    kb.tell("Die[1] + Die[2] > 10")
    assert kb.P("Die[1] = 6") == pytest.approx(2 / 3)
    kb.retract("Die[1] + Die[2] > 10")
    assert not kb.facts


def test_params_in_rows_and_utilities(tmp_path):
    p = sympy.Symbol("p")
    assert probkb.loads(LOADED).ask("E(Hits)", exact=True) == 3 * p
    kb = probkb.load("dice")
    assert kb.decide(given="Die[1] = 6", exact=True).options["Bet"]["yes"] == 2
    kb.with_params(stake=2).save(tmp_path / "m.kb")
    assert probkb.load(tmp_path / "m.kb").decide(given="Die[1] = 6").options["Bet"][
        "yes"
    ] == pytest.approx(0.5)
    model = probkb.Model().add("N", probkb.Density("Binomial", (2, 0.5))).define("M", "N * N")
    kb = probkb.KnowledgeBase(model.decision("Go", ["y"]).utility("Go = y", "max(M, 1) + 1"))
    assert kb.decide().utility == pytest.approx(2.75)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("X := Die[1] + Rain", "count\\(Rain\\)"),
        ("X := Rain + Temp", "count\\(Rain\\)"),
        ("X := Die[1] + Typo", "no variable Typo"),
        ("X := Y + 1\nY := X + 1", "cycle"),
        ("X := abs(Total, Total)", "one term"),
        ("P(X | Total + 1) = 0.5", "is a number"),
        ("P(X) = {6..1}", "a range rises"),
        ("P(X) = Binomial(2.5, 0.5)", "whole number"),
        ("P(X) = Bernoulli(2)", "from 0 to 1"),
        ("P(X) = exp(1)", "from 0 to 1"),
        ("P(X) = log(1 - exp(1))", "negative number"),
        ("U(Rain) = Typo", "no variable Typo"),
        ("U(Rain) = 1 / (Total - 2)", "has no value"),
    ],
)
def test_errors_name_the_line(line, message):
    with pytest.raises(ProbKBError, match=message) as caught:
        probkb.loads(f"{DICE}P(Rain) = 0.5\nP(Temp) = Normal(0, 1)\n{line}")
    assert caught.value.place.line in (5, 6)
