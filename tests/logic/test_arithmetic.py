"""One arithmetic, wherever a number may stand, held against the sum over worlds."""

import json
import math
from fractions import Fraction
from random import Random

import pytest
import sympy

import probkb
from probkb import ModelError, ParseError, ProbKBError, TooLarge
from tests.support import SHARED, needs_shared, python

DICE = "P(D[i]) = {1..6} for i in 1..3\n"
MODEL = """
P(A) = {-1: 1/6, 0: 1/3, 2: 1/2}
P(B | A = 0) = {1: 1/5, 2: 1/5, 3: 3/5}
P(B | otherwise) = {1: 1/2, 2: 1/4, 3: 1/4}
P(C | B > 1) = {0.5: 2/3, 4: 1/3}
P(C | otherwise) = {0.5: 1/7, 4: 6/7}
P(F | A < 2) = 0.3
P(F | otherwise) = 0.9
"""
KB = probkb.loads(MODEL)
WORLDS = [
    ({x: Fraction(w[x]) for x in "ABC"} | {"F": w["F"] == "true"}, Fraction(w.p.p, w.p.q))
    for w in KB.worlds(exact=True)
]


@needs_shared
def test_the_shared_cases():
    path = SHARED / "language.json"
    cases = [case for case in json.loads(path.read_text()) if case["part"] == "arithmetic"]
    found = [probkb.loads(case["model"]).ask(case["ask"]) for case in cases]
    assert cases and found == pytest.approx([case["value"] for case in cases])


def random_term(random, depth):
    """Text, and a function from a world to its value. Every term has one in every world."""
    if not depth:
        word = random.choice(["A", "B", "C", "A", "B", "2", "3", "0.5"])
        return word, lambda w: w[word] if word in w else Fraction(word)
    (a, f), (b, g) = (random_term(random, random.randrange(depth)) for _ in "ab")
    return random.choice(
        [
            (f"({a} + {b})", lambda w: f(w) + g(w)),
            (f"({a}-{b})", lambda w: f(w) - g(w)),
            (f"({a} * {b})", lambda w: f(w) * g(w)),
            (f"({a}/B)", lambda w: f(w) / w["B"]),
            (f"(({a}) % C)", lambda w: f(w) % w["C"]),
            (f"({a}^2)", lambda w: f(w) ** 2),
            (f"(C ** B - {a})", lambda w: w["C"] ** int(w["B"]) - f(w)),
            (f"(-{a} + 1)", lambda w: 1 - f(w)),
            (f"abs({a})", lambda w: abs(f(w))),
            (f"floor({a} / 2)", lambda w: math.floor(f(w) / 2)),
            (f"min({a}, {b})", lambda w: min(f(w), g(w))),
            (f"max({a}, {b}, 1)", lambda w: max(f(w), g(w), 1)),
            (f"sum({a}, {b})", lambda w: f(w) + g(w)),
            (f"count(F, ({a}) < ({b}))", lambda w: w["F"] + (f(w) < g(w))),
            (f"({a} if F else {b})", lambda w: f(w) if w["F"] else g(w)),
            (f"({a} / A if A != 0 else {b})", lambda w: f(w) / w["A"] if w["A"] else g(w)),
            (f"(factorial(B) + {a})", lambda w: math.factorial(int(w["B"])) + f(w)),
            (f"(choose(4, B) * {a})", lambda w: math.comb(4, int(w["B"])) * f(w)),
            (f"(floor(sqrt(B + 1)) - {a})", lambda w: math.isqrt(int(w["B"]) + 1) - f(w)),
        ]
    )


def mean(f):
    return sum(p * Fraction(f(w)) for w, p in WORLDS)


@pytest.mark.parametrize("seed", range(60))
def test_random_terms_against_the_sum_over_worlds(seed):
    random = Random(seed)
    (a, f), (b, g) = (random_term(random, random.randint(1, 3)) for _ in "ab")
    some = sorted({Fraction(f(w)) for w, _ in WORLDS})[::2]
    expected = {
        f"E({a})": mean(f),
        f"E({a} | F)": mean(lambda w: f(w) * w["F"]) / mean(lambda w: w["F"]),
        f"Var({a})": mean(lambda w: f(w) ** 2) - mean(f) ** 2,
        f"Cov({a}, {b})": mean(lambda w: f(w) * g(w)) - mean(f) * mean(g),
        f"{a} <= {b}": mean(lambda w: f(w) <= g(w)),
        f"{a} = {b} = B": mean(lambda w: f(w) == g(w) == w["B"]),
        f"{a} in {{{', '.join(map(str, some))}}}": mean(lambda w: f(w) in some),
    }
    for question, value in expected.items():
        answer = KB.answer(question, exact=True)
        assert answer.value == KB.ask(answer.question, exact=True) == value, question
        assert KB.ask(question) == pytest.approx(float(value)), question
    assert KB.P(f"{a} <= {b}", exact=True, engine="worlds") == expected[f"{a} <= {b}"]
    more = probkb.loads(f"{MODEL}T := {a}\ndecide Go in {{yes, no}}\nU(Go) = {b}")
    for kb in more, probkb.loads(more.source("T", "B")):
        assert kb.ask("E(T * B)", exact=True) == mean(lambda w: f(w) * w["B"])
    assert more.decide("Go", exact=True).utility == mean(g)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("E(D[1]^2)", "91/6"),
        ("E(D[1]/2)", "7/4"),
        ("E(D[1] D[2])", "49/4"),
        ("E(2^-D[1])", "21/128"),
        ("E(1/(D[1] - 1) | D[1] > 1)", "137/300"),
        ("D[1] + D[2] in {7, 11}", "2/9"),
        ("D[1] not in 2..5", "1/3"),
        ("D[1] = D[2] = D[3]", "1/36"),
        ("12 % D[1] = 0", "5/6"),
        ("1 < D[1]^2 < 10", "1/3"),
        ("sqrt(D[1]) >= 2", "1/2"),
        ("log(D[1]) + log(D[2]) > 3", "1/6"),
        ("any(D[j] = j + 1 and j != 2 for j in 1..3)", "11/36"),
        ("D[(7 % 2) + floor(3/2)] = 6", "1/6"),
        ("count(atleast(1, true, false)) = 1 and D[1] = 1", "1/6"),
        ("choose(4, 2) * (1/2)^4", "3/8"),
        ("7 % 4 + 50% + 10 % P(true)", "18/5"),
        ("1 if P(D[1] > 2) > 0.5 else 0", "1"),
    ],
)
def test_questions_about_dice(question, value):
    kb = probkb.loads(DICE)
    assert kb.ask(question, exact=True) == Fraction(value)
    assert kb.ask(question) == pytest.approx(float(Fraction(value)))


def test_an_irrational_mean_is_a_float_only():
    kb = probkb.loads(DICE + "decide Go in {yes, no}\nU(Go) = log(D[1])")
    expected = pytest.approx(math.log(720) / 6)
    assert kb.ask("E(log(D[1]))") == expected and kb.decide().utility == expected
    for call in lambda: kb.ask("E(log(D[1]))", exact=True), lambda: kb.decide(exact=True):
        with pytest.raises(ModelError, match="not a rational number"):
            call()


def test_a_continuous_variable_can_be_scaled_and_shifted_in_a_statistic():
    kb = probkb.loads("P(T) = Normal(20, 3)")
    assert [kb.ask(x) for x in ("E(9 T/5 + 32)", "Var(1 - 2*T)", "Cov(T, T)")] == [68, 36, 9]
    assert kb.P("T > 10 * 2") == pytest.approx(0.5)


def test_a_param_stands_in_a_term_only_where_it_has_one_value():
    kb = probkb.loads(DICE + "param k = 4")
    assert (kb.P("D[1] > k"), kb.ask("E(k * D[1])")) == pytest.approx((1 / 3, 14))
    for call in kb.tell, lambda s: kb.P(s, exact=True), lambda s: kb.edit(f"High := {s}"):
        with pytest.raises(ProbKBError, match="it is a param"):
            call("D[1] > k")


def test_terms_from_sympy():
    kb, (x, y) = probkb.loads("P(X) = {1..6}\nP(Y) = {1..6}"), sympy.symbols("X Y")
    for theirs, ours in [
        (sympy.Eq(x + y, 7), "X + Y = 7"),
        (x * y > 3, "X * Y > 3"),
        (x < y, "X < Y"),
        (sympy.Abs(x - y) / 2 <= sympy.Max(x**2, 3) % 3, "abs(X - Y)/2 <= max(X^2, 3) % 3"),
        (sympy.Contains(x + y, sympy.FiniteSet(7, 11)), "X + Y in {7, 11}"),
        (probkb.parse("X + Y > 9") & sympy.Eq(x, 6), "X + Y > 9, X = 6"),
    ]:
        assert kb.P(theirs, exact=True) == kb.P(ours, exact=True) > 0


WORDS = """
P(Pick) = 0.3
P(A) = {red: 0.5, blue: 0.5}
P(B) = {red: 0.1, green: 0.9}
C := A if Pick else B
Copy := C
Sign := "stop" if Copy = red else "go"
Same := Pick if A = red else not Pick
"""


def test_definitions_choose_between_words():
    first = probkb.loads(WORDS)
    for kb in first, probkb.loads(first.source("Sign", "Same")):
        assert kb.variables["Copy"] == ("red", "blue", "green")
        assert kb.P("Copy = red") == kb.P("(A if Pick else B) = red") == pytest.approx(0.22)
        assert (kb.P("Sign = go"), kb.P("Same")) == pytest.approx((0.78, 0.5))


def test_a_bound_name_in_a_tuple_pattern_must_match():
    kb = probkb.loads(
        "set S = {web, api, db}\nset Calls = {(web, api), (api, db), (db, db)}\n"
        "P(Up[a]) = 0.9 for a in S\nOk[a] := all(Up[b] for (a, b) in Calls) for a in S\n"
        "Loop := any(Up[a] for (a, a) in Calls)"
    )
    assert [kb.parents(x) for x in ("Ok[web]", "Ok[api]", "Loop")] == [
        ("Up[api]",),
        ("Up[db]",),
        ("Up[db]",),
    ]


def test_indices_choose_a_branch_and_the_other_needs_no_meaning():
    kb = probkb.loads(
        "P(A[i]) = 1/2 if i % 2 = 0 else (1/3)^i for i in 1..3\n"
        "Run[i] := A[i] and Run[i-1] if i > 1 else A[1] for i in 1..3"
    )
    assert kb.P("Run[3]", exact=True) == Fraction(1, 3 * 2 * 27)


@pytest.mark.parametrize(
    ("question", "culprit", "advice"),
    [
        ("P(A^c)", "^", "write not A"),
        ("P(A')", "'", "write not A"),
        ("4!", "!", r"write factorial\(4\)"),
        ("P(A and Up[us-east-1])", "us-east", 'write "us-east-1", in quotes'),
        ("N > 0 ^ N < 1", "^", '"xor" or "and"'),
        ("A and Typo and Typo2", "Typo ", "no variable Typo"),
        ("E(N/Typo + 1) + cos(2)", "cos", "no function cos"),
    ],
)
def test_a_slip_is_pointed_at(question, culprit, advice):
    kb = probkb.loads("P(A) = 0.5\nP(N) = {0, 1}\nP(Up[1]) = 0.9")
    with pytest.raises(ProbKBError, match=advice) as caught:
        kb.ask(question)
    assert caught.value.place.column == question.index(culprit) + 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("X := F ^ F", '"xor" or "and"'),
        ("X := 1/A", "no value where A = 0"),
        ("X := sqrt(B)", "not always a fraction"),
        ("X := F and 1/A > 0", "no value where A = 0"),
        ("P(X) = noisy_or(F: 0.9 if F else 0.1)", "a row of its own"),
        ("P(X[i/2]) = 0.5 for i in 1..2", "must be a whole number"),
    ],
)
def test_what_has_no_meaning_is_refused(line, message):
    with pytest.raises((ModelError, ParseError), match=message):
        probkb.loads(MODEL + line)


@pytest.mark.parametrize("opening", ["abs(", "E(", "any(", "1 + 2 * (", "1 if F else (", "(F = "])
def test_deep_nesting_is_refused(opening):
    for start in "", "P(F) + ":
        with pytest.raises((TooLarge, ParseError)):
            KB.ask(start + opening * 25_000 + "A" + ")" * 25_000)


def test_a_float_answer_to_text_needs_no_sympy():
    program = f"""
import sys, probkb
kb = probkb.load("burglary")
kb.tell("JohnCalls", likelihood=(3, 1))
print(kb.P("Burglary", given="MaryCalls", do="not Earthquake"), kb.posteriors())
print(kb.answer("P(Alarm | do(Burglary)) / P(Alarm)"), kb.most_probable(), kb.sample(2))
print(probkb.loads({DICE!r}).ask("E(max(D[*])^2 | D[1] + D[2] in {{7, 11}})"))
print(probkb.load("oil").decide(), probkb.load("umbrella").P("Rain[3] given Umbrella[2]"))
print(probkb.load("fever").posteriors())
print("sympy" in sys.modules)
"""
    assert python(program).endswith("\nFalse\n")


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("2p + exp(0)", 1.6),  # The param p comes before the variable P.
        ("D1+D2 = 1", 0.25),
        ("2 * D1+D2 - D1 = 1", 0.125),
        ("D1 + D2 = 1", 0.5),
        ("E(1 - p)^2 + 0 P(P)", 0.98),
        ("10 % p + P(P)", 0.53),
        ('atleast("2", D1, D2)', 0.25),
        ("Gate = and or Gate in {Up[1]}", 2 / 3),
    ],
)
def test_text_that_was_released_keeps_its_meaning(question, value):
    kb = probkb.loads(
        "param p = 0.3\nparam E = 2\nP(P) = 0.5\nP(D1) = {0, 1}\nP(D2) = {0, 1}\n"
        'P(D1+D2) = {0: 0.75, 1: 0.25}\nP(Gate) = {and, or, "Up[1]"}'
    )
    assert kb.ask(question) == pytest.approx(value)


SMALL = "param k = 2\nP(A) = 0.3\nP(Y) = {0..2}\nP(X) = {1..3}\n"


@pytest.mark.parametrize(
    ("lines", "name", "states"),
    [
        ('G := "1-2" if A else "3-5"', "G", ("1-2", "3-5")),
        ('G := "a" if A else "g"', "G", ("a", "g")),
        ('G[i] := "i" if A else "j" for i in 1..2', "G[1]", ("i", "j")),
        ("G[x] := x for x in 1..2", "G[2]", ("2",)),
        ("P(G[i]) = 0.5 for i in 1..4 if i/2 in 1..2", "G[4]", ("true", "false")),
        ("P(G[2 * count(i in 0..2)]) = 0.5 for i in 2..2", "G[2]", ("true", "false")),
        ("G := X if -1 < 1 <= Y else 0", "G", ("0", "1", "2", "3")),
    ],
)
def test_the_states_of_what_is_defined(lines, name, states):
    kb = probkb.loads(SMALL + lines)
    assert kb.variables[name] == probkb.loads(kb.source(name)).variables[name] == states


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("U(Go) = log(Y) if Y > 0 else -1", (math.log(2) - 1) / 3),
        ("U(Go) = k/Y if Y > 0 else 0", 1),
        ("U(Go, Y > 0) = 1/Y", 0.5),
    ],
)
def test_a_utility_needs_a_value_only_where_it_applies(line, value):
    kb = probkb.loads(f"{SMALL}decide Go in {{yes, no}}\n{line}")
    assert kb.decide("Go").utility == pytest.approx(value)


@pytest.mark.parametrize("line", ["U(Go) = 10 if Y > k else 0", "U(Go, Y > k) = 10"])
def test_a_param_in_a_condition_of_a_utility_is_refused_by_name(line):
    with pytest.raises(ProbKBError, match="it is a param"):
        probkb.loads(f"{SMALL}decide Go in {{yes, no}}\n{line}")


def test_a_number_in_the_place_of_a_param_keeps_a_remainder():
    kb = probkb.loads("param n = 7\nparam m = 3\nP(A) = 0.5\nexpect P(A) * (n % m) = 0.5")
    assert probkb.loads(kb.with_params(n=7).source()).check_expectations()


def test_a_param_beside_a_variable_in_another_case_is_refused_in_a_term():
    kb = probkb.loads(SMALL + "P(K) = {1..5}")
    with pytest.raises(ParseError, match="the param, or the variable K"):
        kb.ask("E(k * Y)")
    assert (kb.ask("E(K * Y)"), kb.ask("k(1 + exp(0))")) == pytest.approx((3, 4))


@pytest.mark.parametrize("sentence", ["(A) = B", "A != (B)", "not (A = (b))", "(rain) = (B)"])
def test_a_variable_that_is_named_like_a_state_stays_a_variable_when_saved(sentence, tmp_path):
    kb = probkb.loads("P(A) = {x, B}\nP(B) = {x: 0.2, rain: 0.8}\nP(Rain) = {x, y}")
    kb.tell(sentence)
    kb.edit(f"C := {sentence}")
    kb.save(tmp_path / "saved.kb")
    again = probkb.load(tmp_path / "saved.kb")
    assert again.P("C") == 1
    assert again.P("B = x", exact=True) == kb.P("B = x", exact=True)


@pytest.mark.parametrize(
    "question",
    [
        "E(true)",
        "Var(not false)",
        "E(1 > 0)",
        "true + 1 > 2",
        "H(true)",
        "50% % A > 0 and 2 ** true > 1",
        'U[3 ^ "A"]',
        "U[factorial(1 = 2)]",
        "U[choose(2 for i in 1..2, 1)]",
    ],
)
def test_a_truth_value_or_a_word_is_no_number(question):
    kb = probkb.loads("P(A) = {1..3}\nP(U[1]) = 0.5")
    with pytest.raises(ModelError, match=r"not a number|needs variables"):
        kb.ask(question)


@pytest.mark.parametrize("amount", ["true", "(1 > 0)", '1 if false else "x"'])
def test_a_utility_is_a_number(amount):
    with pytest.raises(ModelError, match="not a number"):
        probkb.loads(f"decide D in {{a, b}}\nU(D = a) = {amount}")


def test_a_variable_may_be_called_otherwise():
    kb = probkb.loads("""
        P("otherwise") = 0.4
        P(X[i] | "otherwise") = 0.5 for i in 1..2
        P(X[i] | otherwise) = 0.25 for i in 1..2
    """)
    assert kb.P("otherwise and X[1]") == pytest.approx(0.2)
    kb.edit("P(X[i] | otherwise) = 1 for i in 1..2")
    assert kb.P("X[2]", 'not "otherwise"') == 1


def test_a_density_takes_no_clauses():
    with pytest.raises(ParseError, match="a number is needed"):
        probkb.loads("P(T) = Normal(i for i in 1..2)")


def test_a_choice_may_test_a_param_times_a_bracket():
    kb = probkb.loads("param p = 0.25\nP(A) = 0.1")
    assert kb.ask("P(A) if p(8) >= 1 else 0.9") == pytest.approx(0.1)
    with pytest.raises(ModelError, match="a param stands as a symbol"):
        kb.edit("P(A) = 0.1 if p(8) >= 1 else 0.9")


@pytest.mark.parametrize("slip", ["0.2.1", "1.000.000", "1e-1.5", "q.5", "0.1+0.2.1"])
@pytest.mark.parametrize(
    "line", ["P(A) = {}", "P(A) = {}*X", "A := X > {}", "U(X = 1) = {}", "A ~ Normal({}, 1)"]
)
def test_a_second_point_in_a_number_makes_no_product(line, slip):
    with pytest.raises(probkb.ProbKBError, match="line 3"):
        probkb.loads("param q = 0.5\nX ~ {1, 2}\n" + line.format(slip))


@pytest.mark.parametrize("line", ["P(Up[10.0.0.1]) = 0.5", "set Host = {10.0.0.1, 10.0.0.2}"])
def test_an_address_among_indices_is_not_zero(line):
    with pytest.raises(ParseError, match=r"10\.0\.0\.1.* in quotes"):
        probkb.loads(line)
