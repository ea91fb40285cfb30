"""Counterfactuals, against structural models whose mechanisms are listed one by one."""

import json
from fractions import Fraction
from itertools import pairwise, product
from math import prod
from random import Random

import numpy as np
import pytest
import sympy
from scipy.optimize import linprog
from scipy.stats import norm

import probkb
from probkb.cli.app import invoke

PAIR = "P(X) = 0.5\nP(Y | X) = 0.8\nP(Y | not X) = 0.3\n"
NOISY = "P(X) = 0.5\nP(Y) = noisy_or(X: 0.8, true: 0.1)\n"


def ends(found):
    return found.low, found.high, found.tight


class Structural:
    """Variables V0, V1, … Each has parents, and a list of (chance, function of their states)."""

    def __init__(self):
        self.lines, self.sizes, self.parents, self.mechanisms = [], [], [], []

    def add(self, size, parents, mechanisms, lines):
        self.lines += lines
        self.sizes.append(size)
        self.parents.append(parents)
        self.mechanisms.append(mechanisms)

    def literal(self, v, state):
        return f"V{v} = s{state}" if self.sizes[v] > 2 else "not " * (1 - state) + f"V{v}"

    def cases(self, parents):
        return list(product(*(range(self.sizes[p]) for p in parents)))

    def table(self, random, size, parents, count=3):
        """The table is whatever some random response functions make it."""
        v, cases = len(self.sizes), self.cases(parents)
        cuts = [0, *sorted(random.sample(range(1, 20), count - 1)), 20]
        functions = [
            (Fraction(b - a, 20), {case: random.randrange(size) for case in cases})
            for a, b in pairwise(cuts)
        ]
        lines = []
        for case in cases:
            row = [sum(p for p, f in functions if f[case] == s) for s in range(size)]
            shown = "{" + ", ".join(f"s{s}: {p}" for s, p in enumerate(row)) + "}"
            given = " | " * bool(parents) + ", ".join(map(self.literal, parents, case))
            lines.append(f"P(V{v}{given}) = {shown if size > 2 else row[1]}")
        self.add(size, parents, functions, lines)

    def gate(self, random, parents):
        """A noisy-or, or a definition."""
        v, wanted = len(self.sizes), [random.randrange(self.sizes[p]) for p in parents]
        causes = list(map(self.literal, parents, wanted))
        holding = {c: [a == b for a, b in zip(c, wanted)] for c in self.cases(parents)}
        if random.random() < 0.4:
            function = {case: sum(own) % 2 for case, own in holding.items()}
            line = f"V{v} := " + " xor ".join(f"({cause})" for cause in causes)
            return self.add(2, parents, [(1, function)], [line])
        chances = [Fraction(random.randint(1, 9), 10) for _ in parents]
        functions = [
            (
                prod(p if on else 1 - p for p, on in zip(chances, works)),
                {case: int(any(map(min, own, works))) for case, own in holding.items()},
            )
            for works in product([False, True], repeat=len(parents))
        ]
        line = ", ".join(f"{cause}: {p}" for cause, p in zip(causes, chances))
        return self.add(2, parents, functions, [f"P(V{v}) = noisy_or({line})"])

    def run(self, functions, had):
        world = []
        for v, f in enumerate(functions):
            world.append(had.get(v, f[tuple(world[p] for p in self.parents[v])]))
        return world

    def weights(self, asked, had, seen, mechanisms=None):
        """The weights of what was seen with what is asked, and of what was seen."""
        both = total = 0
        for drawn in product(*(mechanisms or self.mechanisms)):
            chances, functions = zip(*drawn)
            actual = self.run(functions, {})
            if all(actual[v] == s for v, s in seen.items()):
                other = self.run(functions, had)
                total += prod(chances)
                both += prod(chances) * any(other[v] == s for v, s in asked.items())
        return both, total

    def question(self, random):
        last = len(self.sizes) - 1
        drawn = [random.choice(own)[1] for own in self.mechanisms]
        actual = self.run(drawn, {})
        seen = {v: s for v, s in enumerate(actual) if v == last or random.random() < 0.25}
        had = {v: random.randrange(self.sizes[v]) for v in (0, random.choice([0, 0, 0, 1, 2]))}
        asked = {v: random.randrange(self.sizes[v]) for v in (last, random.randint(2, last))}
        return asked, had, seen

    def ask(self, asked, had, seen, exact=True):
        def written(states, word):
            return word.join(self.literal(*each) for each in states.items())

        kb = probkb.loads("\n".join(self.lines))
        return kb.counterfactual(
            written(asked, " or "), had=written(had, ", "), given=written(seen, ", "), exact=exact
        )


def structural(random, tables, size=2):
    """Two roots, and then three variables, of which those in `tables` are tables."""
    model = Structural()
    model.table(random, random.choice([2, 3]) if size == 2 else 2, [])
    model.table(random, 2, [])
    for v in range(2, 5):
        parents = sorted({random.choice([0, v - 1]), random.randrange(v)})
        if v in tables:
            model.table(random, size, parents, 4)
        else:
            model.gate(random, parents)
    return model


def by_linear_programme(model, v, question):
    """The least and most value, over every response function of one variable."""
    cases, size = model.cases(model.parents[v]), model.sizes[v]
    functions = [dict(zip(cases, each)) for each in product(range(size), repeat=len(cases))]
    before, own, after = model.mechanisms[:v], model.mechanisms[v], model.mechanisms[v + 1 :]
    total = model.weights(*question)[1]
    costs = [model.weights(*question, [*before, [(1, f)], *after])[0] / total for f in functions]
    entries = list(product(cases, range(size)))
    matrix = [[int(f[case] == s) for f in functions] for case, s in entries]
    rows = [float(sum(p for p, f in own if f[case] == s)) for case, s in entries]
    return [
        sign * linprog(sign * np.array(costs, float), None, None, matrix, rows).fun
        for sign in (1, -1)
    ]


def test_the_probability_of_necessity():
    found = probkb.loads(PAIR).counterfactual("not Y", had="not X", given="X and Y", exact=True)
    assert ends(found) == (sympy.Rational(5, 8), sympy.Rational(7, 8), True)
    assert "is in [5/8, 7/8]" in str(found) and found.tables == ("Y",)


@pytest.mark.parametrize("seed", range(25))
def test_definitions_and_noisy_ors_fix_it(seed):
    model = structural(random := Random(seed), ())
    question = model.question(random)
    value = Fraction(*model.weights(*question))
    assert ends(model.ask(*question)) == (value, value, True)
    assert model.ask(*question, exact=False).low == pytest.approx(value)


@pytest.mark.parametrize("seed", range(30))
def test_one_table_has_tight_bounds(seed):
    v = 2 + seed % 3
    model = structural(random := Random(seed), [v], size=2 + seed % 2)
    question = model.question(random)
    low, high = map(pytest.approx, by_linear_programme(model, v, question))
    found = model.ask(*question)
    assert (float(found.low), float(found.high), found.tight) == (low, high, True)
    assert ends(model.ask(*question, exact=False)) == (low, high, True)


@pytest.mark.parametrize("seed", range(6))
def test_cases_that_meet_in_a_cycle_share_one_mechanism(seed, monkeypatch):
    model, random = Structural(), Random(seed)
    model.table(random, 2, [], 6)
    model.table(random, 3, [], 6)
    turn = {(x, z): (z + x) % 3 for x, z in model.cases([0, 1])}
    rows = [
        f"P(V2 | {model.literal(0, x)}, V1 = s{z}) = "
        + str({f"s{s}": int(s == to) for s in range(3)}).replace("'", "")
        for (x, z), to in turn.items()
    ]
    model.add(3, [0, 1], [(1, turn)], rows)
    model.table(random, 2 + seed % 2, [2], 8)
    question = {3: 0}, {0: 1}, {3: 1}
    low, high = map(pytest.approx, by_linear_programme(model, 3, question))
    assert ends(model.ask(*question, exact=False)) == (low, high, True)
    tight = model.ask(*question)
    monkeypatch.setattr("probkb.causes.couplings._MOST_FUNCTIONS", 1)
    relaxed = model.ask(*question)
    assert relaxed.low <= tight.low and tight.high <= relaxed.high
    assert not relaxed.tight or ends(relaxed) == ends(tight)


@pytest.mark.parametrize("seed", range(40))
def test_every_interval_holds_the_value_of_the_true_mechanisms(seed):
    model = structural(random := Random(seed), (2, 3, 4), size=2 + seed % 2)
    question = model.question(random)
    found, rough = model.ask(*question), model.ask(*question, exact=False)
    assert found.low <= Fraction(*model.weights(*question)) <= found.high
    assert found.tight == (len(found.tables) < 2)
    assert (rough.low, rough.high) == pytest.approx((float(found.low), float(found.high)))


def test_bounds_for_two_tables_say_something():
    kb = probkb.loads(PAIR + "P(Z | Y) = 0.9\nP(Z | not Y) = 0.2")
    found = kb.counterfactual("not Z", had="not X", given="X, Y, Z")
    assert ends(found) == (pytest.approx(5 / 8 * 7 / 9), pytest.approx(7 / 8 * 8 / 9), False)
    assert ends(kb.counterfactual("Z", had="X", given="X, Z", exact=True))[:2] == (1, 1)


def test_with_nothing_seen_it_is_do():
    kb = probkb.load("burglary")
    p = kb.P("JohnCalls", do="Burglary", exact=True)
    assert ends(kb.counterfactual("JohnCalls", had="Burglary", exact=True)) == (p, p, True)


@pytest.mark.parametrize("soft", [{"likelihood": (3, 1)}, {"probability": 0.9}])
@pytest.mark.parametrize("model", [NOISY, PAIR + "P(Z | Y) = 1\nP(Z | not Y) = 0"])
def test_facts_count_as_seen(model, soft):
    kb = probkb.loads(model)
    kb.tell("X")
    each = [kb.counterfactual("Y", had="not X", given=y, exact=True) for y in ("Y", "not Y")]
    kb.tell("Y", **soft)
    p, found = kb.P("Y", exact=True), kb.counterfactual("Y", had="not X", exact=True)
    mixed = [p * a + (1 - p) * b for a, b in product(*(ends(one)[:2] for one in each))]
    assert [found.low, found.high] == sorted(mixed[1:3])  # Y's two outcomes pull opposite ways


def test_params():
    kb, q = probkb.loads("param q\n" + NOISY.replace("0.8", "q")), sympy.Symbol("q")
    found = kb.counterfactual("Y", had="not X", given="X, Y", exact=True)
    assert sympy.cancel(found.low - 1 / (9 * q + 1)) == 0
    kb = probkb.loads("param q\n" + PAIR.replace("0.8", "q"))
    with pytest.raises(probkb.ModelError, match="param q"):
        kb.counterfactual("Y", had="not X", given="X, Y", exact=True)
    kb = probkb.loads("param q = 0.8\n" + PAIR.replace("0.8", "q"))
    assert kb.counterfactual("Y", had="not X", given="X, Y", exact=True).high == Fraction(3, 8)


def test_families_and_a_wide_rule():
    kb = probkb.loads(
        "P(Power) = 0.9\nP(Broken[i]) = 0.5 for i in 1..20\n"
        "Up[i] := Power and not Broken[i] for i in 1..20\n"
        "P(Page | any(Up[*])) = 0.3\nP(Page | otherwise) = 0.8"
    )
    assert kb.counterfactual("all(Up[*])", had="all(not Broken[*])", given="Up[3]").low == 1
    found = kb.counterfactual("not Page", had="Power", given="not Power, Page, not Broken[1]")
    assert ends(found) == (pytest.approx(5 / 8), pytest.approx(7 / 8), False)
    assert kb.counterfactual("Page", had="Power", given="Power, Page").low == pytest.approx(1)


def test_continuous_variables():
    kb = probkb.loads(
        "P(X) = 0.5\nP(T | X) = Uniform(0, 5)\nP(T | not X) = Uniform(0, 2)\n"
        "P(Y | T > 1) = 0.8\nP(Y | otherwise) = 0.3"
    )
    found = kb.counterfactual("T > 1", had="not X", given="X, T > 1")
    assert ends(found) == (pytest.approx(3 / 8), pytest.approx(5 / 8), True)
    found = kb.counterfactual("not Y", had="T = 0.5", given="T = 3, Y")
    assert (found.low, found.high) == pytest.approx((5 / 8, 7 / 8))
    with pytest.raises(probkb.ModelError, match=r"T is continuous.* range"):
        kb.counterfactual("T > 1", had="not X", given="T = 1.5")


RARE = "P(X) = 0.5\nP(Y | X) = 3e-400\nP(Y | not X) = 1e-400\n"


@pytest.mark.parametrize(
    ("model", "asked", "given", "expected"),
    [
        (RARE, "Y", "X, Y", (0, 1 / 3)),
        (RARE.replace("3e-400", "1e-500"), "Y", "X, Y", (0, 1)),
        (RARE.replace("1e-400", "0.5"), "Y", "X, Y", (0, 1)),
        (
            RARE.replace("3e-400", "exp(-900)").replace("1e-400", "exp(-901)"),
            "Y",
            "X, Y",
            (0, 1 / np.e),
        ),
        (RARE + "P(Z | Y) = 0.5\nP(Z | not Y) = 0", "Z", "X, Y, Z", (0, 1 / 3)),
        (RARE + "P(Z | Y) = 0.5\nP(Z | not Y) = 1e-20", "Z", "X, Y, not Z", (0, 2e-20)),
        (
            "P(X) = 0.5\nP(Y | X) = {a: 4e-400, b: 1e-400, c: rest}\n"
            "P(Y | not X) = {a: 1e-400, b: 2e-400, c: rest}",
            "Y != c",
            "X, Y = a",
            (0, 3 / 4),
        ),
    ],
)
def test_entries_too_small_for_floats(model, asked, given, expected):
    found = probkb.loads(model).counterfactual(asked, had="not X", given=given)
    assert (found.low, found.high) == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_far_tails_of_densities():
    kb = probkb.loads("P(X) = 0.5\nP(T | X) = Normal(0, 1)\nP(T | not X) = Normal(-0.01, 1)")
    found = kb.counterfactual("T > 50", had="not X", given="X, T > 50")
    assert found.high == pytest.approx(np.exp(norm.logsf(50.01) - norm.logsf(50)))
    found = kb.counterfactual("T > 0 and T < 500", had="not X", given="X, T > 0")
    assert found.high == pytest.approx(2 * norm.sf(0.01))
    with pytest.raises(probkb.TooLarge, match="entry of T"):
        kb.counterfactual("T > 500", had="not X", given="X, T > 500")


def test_errors_name_the_cause():
    kb = probkb.loads(PAIR)
    with pytest.raises(probkb.ImpossibleEvidence, match="not Y"):
        kb.counterfactual("Y", had="X", given="Y, not Y")
    with pytest.raises(probkb.UnknownName, match="Y has no state maybe"):
        kb.counterfactual("Y = maybe", had="X")
    with pytest.raises(probkb.ModelError, match="had sets each variable to one state"):
        kb.counterfactual("Y", had="X or Y")
    with pytest.raises(probkb.ModelError, match="had names"):
        kb.counterfactual("Y", had=None)


def test_the_command(tmp_path, capsys):
    (path := tmp_path / "pair.kb").write_text(PAIR)
    invoke(["ask", str(path), "not Y given X", "--had", "not X", "-g", "Y", "--exact", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (found["low"], found["high"], found["tight"]) == ("5/8", "7/8", True)


def test_do_inside_the_question_is_refused_by_name():
    with pytest.raises(probkb.ModelError, match='as had="Burglary"'):
        probkb.load("burglary").counterfactual("Alarm given do(Burglary)", had="Earthquake")
