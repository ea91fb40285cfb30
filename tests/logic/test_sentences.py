"""The language: spellings, precedence, sympy input, printing, and the limits on text."""

import pickle
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
import sympy
from sympy import ITE, And, Contains, Eq, Equivalent, FiniteSet, Implies, Interval, Ne, Xor
from sympy.logic.boolalg import Exclusive, Nand, Nor, Xnor

import probkb
from probkb import ParseError, TooLarge, UnknownName, parse
from probkb.logic.convert import as_sentence
from probkb.logic.formula import Atom, Gate, holds
from probkb.logic.models import find_model
from probkb.logic.nesting import MAX_LENGTH
from probkb.logic.words import quote, quote_state

A, B, C, D, Weather, Die, rain, snow = sympy.symbols("A B C D Weather Die rain snow")
KB = probkb.loads("""
P(A) = 0.3
P(B | A) = 0.8
P(B | not A) = 0.4
P(C) = 1/7
P(Weather) = {sun: 0.6, rain: 0.3, snow: 0.1}
P(Die) = {1: 1/2, 2: 1/3, 3: 1/6}
P(Switch) = {No: 0.9, Yes: 0.1}
""")


def P(sentence):
    return KB.P(sentence, exact=True)


@pytest.mark.parametrize(
    ("spellings", "meaning"),
    [
        ("and AND & && ∧ ∩ ,", A & B),
        ("xor Xor ⊕ ⊻", A ^ B),
        ("or OR | || ∨ ∪", A | B),
        ("implies IMPLIES -> => ==> → ⇒ ⟹", A >> B),
        ("iff Iff <-> <=> ↔ ⇔ ⟺", Equivalent(A, B)),
    ],
)
def test_every_spelling_of_a_connective(spellings, meaning):
    for word in spellings.split():
        assert parse(f"A {word} B") == parse(f"(A){word}(B)") == meaning
        assert word.isalpha() or parse(f"A{word}B") == meaning


@pytest.mark.parametrize(
    ("written", "meaning"),
    [
        *((f"{word}A", ~A) for word in ("not ", "NOT ", "~", "!", "¬", "not not not ")),
        ("not(A)", ~A),
        ("not A and B", ~A & B),
        ("A xor B and C", A ^ (B & C)),
        ("A or B xor C", A | (B ^ C)),
        ("A or B -> C", (A | B) >> C),
        ("A and B -> C", (A & B) >> C),
        ("A -> B -> C", A >> (B >> C)),
        ("A iff B -> C", Equivalent(A, B >> C)),
        ("A, B iff C, D", And(A, Equivalent(B, C), D)),
        ("(A iff B) iff C", Equivalent(Equivalent(A, B), C)),
        ("TRUE and not False", sympy.true),
        ("notA or order", sympy.Symbol("notA") | sympy.Symbol("order")),
    ],
)
def test_precedence_and_parse_gives_ordinary_sympy(written, meaning):
    assert parse(written) == meaning
    assert type(parse(written)) is type(meaning)


@pytest.mark.parametrize("name", ["E", "I", "S", "N", "P", "U", "lambda", "None", "雨", "बारिश"])
def test_names_that_python_or_sympy_reserve_are_plain_names(name):
    kb = probkb.loads(f"P({name}) = 0.25")
    assert kb.P(name) == kb.ask(f"P({name})") == kb.P(sympy.Symbol(name)) == 0.25


@pytest.mark.parametrize(
    ("spellings", "value"),
    [
        ("Weather = rain; Weather==rain; weather = RAIN; 'Weather' = \"rain\"", "3/10"),
        ("“Weather” = ‘rain’; Weather in {rain}; not Weather != rain", "3/10"),
        ("Weather != sun; Weather ≠ sun; Weather in {rain, snow}; Weather NOT IN {sun}", "2/5"),
        ("Die = 2; Die = 2.0; 1 < Die <= 2; 2 ≥ Die > 1.5; Die > 3/2 and Die < 3", "1/3"),
        ("Switch; Switch = Yes; Switch = True; Switch != false", "1/10"),
        ("atleast(2, A, B); exactly(2, A, B); at_most(0, not A, not B)", "6/25"),
        ("A=true->B; A=true=>B=true; atleast(1, (not A), (A, B))", "47/50"),
    ],
)
def test_atoms(spellings, value):
    assert {P(each) for each in spellings.split(";")} == {sympy.Rational(value)}


@pytest.mark.parametrize("pair", ["true false", "T F", "yes no", "y N", "1 0", "Present Absent"])
def test_a_bare_name_is_its_true_state_in_either_order(pair):
    yes, no = pair.split()
    for row in ({yes: 0.25, no: 0.75}, {no: 0.75, yes: 0.25}):
        kb = probkb.KnowledgeBase(probkb.Model().add("X", row))
        assert kb.P("X") == kb.P("X = True") == kb.P({"X": True}) == 1 - kb.P("X = False") == 0.25


def test_a_state_is_a_name_and_an_exact_match_wins():
    kb = probkb.loads("P(X) = {1: 0.1, 0: 0.2, ab: 0.3, AB: 0.4}")
    assert [kb.P(f"X = {s}") for s in (0, "ab", "AB")] == pytest.approx([0.2, 0.3, 0.4])
    for state in ("2", "Ab"):
        with pytest.raises(UnknownName, match="its states are 1, 0, ab, AB"):
            kb.P(f"X = {state}")


@pytest.mark.parametrize(
    ("given", "written"),
    [
        (Eq(Weather, rain), "Weather = rain"),
        (Eq(rain, Weather), "Weather = rain"),
        (Ne(Weather, rain) & A, "Weather != rain and A"),
        (Eq(A, False), "not A"),
        (Eq(2, Die), "Die = 2"),
        ((Die > 1.5) & (sympy.Integer(3) > Die), "Die = 2"),
        (Contains(Weather, FiniteSet(rain, snow)), "Weather != sun"),
        (Contains(Die, Interval.Lopen(1, 2)), "Die = 2"),
        (Contains(Die, Interval(2, sympy.oo)), "Die != 1"),
        (ITE(A, B, C), "A and B or not A and C"),
        (Equivalent(A, B, C), "A and B and C or not (A or B or C)"),
        (Xor(A, B, C), "exactly(1, A, B, C) or exactly(3, A, B, C)"),
        (Nand(A, B), "not (A and B)"),
        (Nand(A, B, evaluate=False), "not (A and B)"),
        (Nor(A, B, evaluate=False), "not (A or B)"),
        (Xnor(A, B, evaluate=False), "A iff B"),
        (Exclusive(A, B, C, evaluate=False), "atmost(1, A, B, C)"),
        (sympy.Symbol("A", real=True), "A"),
        (sympy.to_cnf(parse("Weather = rain xor Die > 1")), "Weather = rain xor Die > 1"),
        ({"A": np.True_, Die: np.int64(2)}, "A, Die = 2"),
        ({"Weather": {"rain", snow}, "Die": range(1, 3)}, "Weather != sun, Die < 3"),
        ({}, "true"),
    ],
)
def test_sympy_expressions_and_mappings(given, written):
    assert P(given) == P(written) == P(pickle.loads(pickle.dumps(given)))
    assert P(str(as_sentence(given))) == P(written)


@pytest.mark.parametrize("value", [Weather == rain, True, np.True_, np.False_])
def test_a_bool_is_refused_wherever_a_sentence_is_taken(value):
    for call in (KB.P, KB.ask, KB.tell, KB.worlds, KB.posteriors, lambda s: KB.P("A", do=s)):
        with pytest.raises(ParseError, match=r"Eq\(Weather, rain\)"):
            call(value)


@pytest.mark.parametrize(
    "call",
    [
        "P",
        "log_P",
        "ask",
        "answer",
        "entails",
        "worlds",
        "explain",
        "estimate",
        "sensitivity",
        "score",
    ],
)
def test_a_question_with_one_bar_or_a_caret_is_refused(call):
    def ask(question):
        getattr(KB, call)(*[[{"C": "true"}]] * (call == "score"), question)

    for bar in "|∣":
        with pytest.raises(ParseError, match=r'column 3: .*"A or B" or "A given B"'):
            ask(f"A {bar} B")
    with pytest.raises(ParseError, match='"xor" or "and"'):
        ask("A ^ B")


def test_what_a_bar_means_where():
    assert P("P(A | B)") == P("P(A ∣ B)") == P("Pr(A given B)") == P("A given B") == Fraction(6, 13)
    assert P("(A | B)") == P("A || B") == P("P((A | B))") == P(parse("A | B")) == P("A or B")
    assert P("A | B | C") == P("A or B or C")
    assert P("P(A | B, C)") == P("A given B and C")
    assert KB.P("A", "B | C") == KB.P("A given B or C")
    with KB.assuming("A | B") as kb:
        assert kb.entails("A or B")


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("P(A | B | C)", "column 9: a probability has one condition"),
        ("A | B given C", 'write "A or B given C"\n'),
        ("A iff B iff C", r'column 9: .*write "\(A iff B\) iff C"'),
        ("(A given B) or C", '"given" belongs at the top'),
        ("Wether = rain", "column 1: .*did you mean Weather"),
        ("Typo -> Typo", "there is no variable Typo"),
        ("Weather = rian", "column 11: .*Did you mean rain"),
        ("Weather = rain or snow", "Weather = snow names that state"),
        ("A or Weather", "needs a state, as in Weather = sun"),
        ("Weather > 2", "needs states that are all numbers"),
        ("A and", "column 6: the text ends too soon"),
        ("A given otherwise", "a whole condition of a row"),
        ("atleast(A, B)", "write a whole number"),
        ("Weather is rain", "write Weather = rain"),
        ("Weather = not rain", "Weather != rain"),
        ("Weather = {rain, snow}", "Weather in {rain, snow}"),
        ("Weather in [rain]", "Weather in {rain, snow}"),
        ("if A then B", "A implies B"),
        ("Bob's", "double quotes"),
        ("'A", "never closed"),
        ("A\u200b", r"U\+200B"),
        ("p(A)", "with a capital"),
        ("P[A]", "round brackets"),
        ("P(A or do(B))", "do= or --do"),
        ("P(A) and P(B)", "belongs inside P"),
        ("P(A) > P(B)", "use prove or expect"),
        ("P(A)²", r"\^2"),
        ("P(A) / P(B) P(C)", "two readings"),
        ("P(A) / P(false)", "divides by 0"),
        ("print('text is never run')", "column 1: there is no function print"),
    ],
)
def test_a_slip_gets_its_place_and_the_way_out(question, message):
    with pytest.raises(probkb.ProbKBError, match=message):
        KB.ask(question)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("P(A) P(C)", "3/70"),
        ("2P(A)", "3/5"),
        ("1 – P(A) × 2", "2/5"),
        ("P(A | B) ÷ P(not A | B)", "6/7"),
        ("-P(A)^2", "-9/100"),
        ("P(A ∩ B) + P(A ∪ B) - 50%", "8/25"),
    ],
)
def test_arithmetic(question, value):
    assert KB.ask(question, exact=True) == Fraction(value)
    assert KB.ask(question) == pytest.approx(float(Fraction(value)))


@pytest.mark.parametrize(
    "written", ["(-2)^2", "-2^2", "1 - (2 - 3)", "1/(2/3)", "(2^3)^2", "2(3+4)"]
)
def test_arithmetic_prints_with_the_same_value(written):
    answer = KB.answer(written, exact=True)
    assert (
        KB.ask(answer.question, exact=True) == answer.value == sympy.S(written.replace("2(", "2*("))
    )


def test_every_spelling_of_independence():
    for word in ("independent", "is conditionally independent of", "⊥", "⊥⊥", "⫫"):
        for given in ("given", "|"):
            verdict = KB.prove(f"A, B {word} C {given} Die")
            assert verdict.claim == "A, B independent C given Die"


AWKWARD = [
    *["not", "AND", "given", "true", "otherwise", "in", "P", "U", "atleast", "rest", "tell"],
    *["likelihood", "independent"],
    *["", " ", "a b", "1", "1.", "-1", "1e5", "0.50", "a-b", "(0, 2.5]", "P(x)", "a|b", "#", "ß"],
    *["e\u0301", '"', "it's", "\\", "\\n", "a\nb", "\r", "\t", "\u2028", "“x”", "‘x’", "x²", "🌧"],
    *["x := y", "{a: 1}", "a, b", "_", "not-a", "\ufeff"],
]


def random_sentence(rng, names, states, depth):
    """Fully bracketed text, with a function that says where it holds."""
    if not depth or rng.random() < 0.2:
        name, chosen = rng.choice(names), rng.sample(states, rng.randint(1, 2))
        if name == names[0]:
            return quote(name), lambda world: world[name] == "true"
        listing = ", ".join(map(quote_state, chosen))
        relation = f"= {listing}" if len(chosen) == 1 else f"in {{{listing}}}"
        return f"{quote(name)} {relation}", lambda world: world[name] in chosen
    (a, p), (b, q) = (random_sentence(rng, names, states, depth - 1) for _ in "ab")
    return rng.choice(
        [
            (f"not ({a})", lambda w: not p(w)),
            (f"({a}) & ({b})", lambda w: p(w) and q(w)),
            (f"({a}) || ({b})", lambda w: p(w) or q(w)),
            (f"({a}) xor ({b})", lambda w: p(w) != q(w)),
            (f"({a}) -> ({b})", lambda w: not p(w) or q(w)),
            (f"({a}) <-> ({b})", lambda w: p(w) == q(w)),
            (f"atmost(1, ({a}), ({b}))", lambda w: p(w) + q(w) <= 1),
        ]
    )


@pytest.mark.parametrize("seed", range(len(AWKWARD)))
def test_printing_and_saving_keep_the_meaning_with_awkward_names(seed, tmp_path):
    rng = random.Random(seed)
    names, states = (
        [AWKWARD[(seed + i * step) % len(AWKWARD)] for i in range(3)] for step in (1, 5)
    )
    model = probkb.Model().add(names[0], "1/3")
    model.add(names[1], dict(zip(states, (0.1, 0.3, 0.6))))
    model.add(names[2], dict(zip(states, ("1/7", "2/7", "4/7"))))
    kb = probkb.KnowledgeBase(model)
    worlds = list(kb.worlds(exact=True))
    for _ in range(8):
        written, holds_in = random_sentence(rng, names, states, 3)
        printed = str(as_sentence(written))
        expected = sum(world.p for world in worlds if holds_in(world))
        assert str(as_sentence(printed)) == printed
        assert {kb.P(s, exact=True) for s in (written, printed, parse(written))} == {expected}
    kb.tell(written, likelihood=(2, 1))
    kb.save(tmp_path / "saved.kb")
    again = probkb.load(tmp_path / "saved.kb")
    assert (again.variables, again.facts) == (kb.variables, kb.facts)


@pytest.mark.parametrize("seed", range(40))
def test_the_search_for_a_model_agrees_with_the_truth_table(seed, tune):
    tune(tabulated_worlds=1)
    rng, sizes = random.Random(seed), (2, 2, 3, 2, 1)

    def formula(depth):
        if not depth:
            v = rng.randrange(5)
            return Atom(v, rng.randrange(1 << sizes[v]), sizes[v])
        n = rng.randint(1, 3)
        accept = rng.choice([1, 1 << n, rng.randrange(2 << n)])
        return Gate(accept, tuple(formula(rng.randrange(depth)) for _ in range(n)))

    for each in (formula(3) for _ in range(10)):
        worlds, found = list(product(*map(range, sizes))), find_model(each)
        if found is None:
            assert not any(holds(each, world) for world in worlds)
        else:
            assert all(holds(each, w) for w in worlds if all(w[v] == s for v, s in found.items()))


def goes_everywhere(sentence, same_as, folder):
    kb, expected = pickle.loads(pickle.dumps(KB)), pytest.approx(KB.P(same_as))
    assert kb.P(sentence) == expected
    assert kb.P(parse(sentence)) == expected
    assert kb.P(str(kb.tell(sentence))) == 1
    kb.save(folder / "long.kb")
    for again in (probkb.load(folder / "long.kb"), pickle.loads(pickle.dumps(kb))):
        assert again.P("B") == pytest.approx(KB.P("B", same_as))


@pytest.mark.parametrize(
    ("word", "same_as"),
    [
        ("and", "A, B, C"),
        (",", "A, B, C"),
        ("or", "A or B or C"),
        ("xor", "B xor C"),
        ("->", "A and B -> C"),
    ],
)
def test_a_flat_chain_of_10_000_terms_is_one_level(word, same_as, tmp_path):
    goes_everywhere(f" {word} ".join(["A", "B"] * 4999 + ["A", "C"]), same_as, tmp_path)


def test_counting_10_000_terms_and_brackets_that_nest_nothing(tmp_path):
    goes_everywhere(f"atleast(5001, {', '.join(['A', 'B'] * 5000)})", "A and B", tmp_path)
    goes_everywhere("not (" * 10_001 + "A" + ")" * 10_001, "not A", tmp_path)
    goes_everywhere("(" * 10_000 + "A" + " or B)" * 10_000, "A or B", tmp_path)


def nested(levels):
    """Means `A` whenever the number of levels is even."""
    return (
        "C xor not (C iff (" * (levels // 2) + "A" + " or A" * (levels % 2) + "))" * (levels // 2)
    )


def test_100_levels_are_taken_and_101_are_not(tmp_path):
    goes_everywhere(nested(100), "A", tmp_path)
    for levels in (101, 5000):
        for call in (parse, KB.P, KB.tell, lambda s: probkb.loads(f"X := {s}")):
            with pytest.raises(TooLarge, match="more than 100 levels"):
                call(nested(levels))


@pytest.mark.parametrize(
    ("wrap", "most"), [(lambda s: Implies(B, s), 100), (lambda s: ITE(B, s, C), 50)]
)
def test_whatever_depth_is_taken_from_sympy_can_be_read_back(wrap, most):
    sentence = A
    with sympy.evaluate(False):
        for _ in range(most):
            sentence = wrap(sentence)
        deeper = wrap(sentence)
    assert P(str(as_sentence(sentence))) == P(sentence) == P(wrap(A))
    with pytest.raises(TooLarge, match="more than 100 levels"):
        KB.P(deeper)


def test_a_megabyte_is_taken_and_a_character_more_is_not(tmp_path):
    name = "x" * 1000
    kb = probkb.loads(f"P({name}) = 0.25")
    sentence = " or ".join([name] * (MAX_LENGTH // 1004)).ljust(MAX_LENGTH)
    assert kb.P(sentence) == kb.P(parse(sentence)) == 0.25
    kb.tell(sentence)
    kb.save(tmp_path / "long.kb")
    assert probkb.load(tmp_path / "long.kb").facts == pickle.loads(pickle.dumps(kb)).facts
    for call in (parse, kb.P, kb.tell):
        with pytest.raises(TooLarge, match="the limit is 1,048,576"):
            call(sentence + " ")


def test_a_fact_too_long_to_read_back_is_not_saved(tmp_path):
    kb = probkb.loads(f"P({'x' * 100}) = 0.25")
    kb.tell("&".join(["x" * 100] * (MAX_LENGTH // 101)))
    with pytest.raises(TooLarge, match="could not be read back"):
        kb.save(tmp_path / "long.kb")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("P(X) = Cauchy(1, 2)", "Cauchy"),
        ("P(X) = Cauchy (1,2)", "Cauchy"),
        ("P(X) = Cauchy((1 + 1) / 3, 2)", "Cauchy"),
        ("P(X) = Cauchy(shape=1)", "Cauchy"),
        ("P(X) = Cauchy()", "Cauchy"),
        ("P(X) = zipf(2)", "zipf"),
        ("P(X) = 1 - cos(-2)^2", "cos"),
        ("P(X) = {a: mean(0.5, 1), b: rest}", "mean"),
        ("P(X) = noisy_and(A: 0.5)", "noisy_and"),
        ("U(A) = ln(2)", "ln"),
        ("X := majority(A, A, A)", "majority"),
    ],
)
def test_an_unknown_function_is_named(line, name):
    with pytest.raises(probkb.ProbKBError, match=f"line 2.*: there is no function {name} "):
        probkb.loads(f"P(A) = 0.5\n{line}")


def test_a_param_before_a_bracket_multiplies_and_an_unknown_function_is_refused():
    assert probkb.loads("param f = 0.5\nP(A) = f(1 - f)").P("A") == 0.25
    with pytest.raises(probkb.ProbKBError, match="no function ln "):
        KB.ask("ln(P(A))")


@pytest.mark.parametrize("state", ["x", "2", "0.5", "-1", '"a b"'])
@pytest.mark.parametrize("keyword", ["not", "and", "given", "true"])
def test_a_keyword_before_an_equals_sign_is_a_name(keyword, state):
    kb = probkb.loads(f'P("{keyword}") = {{{state}: 0.3, other: 0.7}}')
    assert kb.P(f"{keyword} = {state}") == pytest.approx(0.3)
    assert kb.P(f"not {keyword} != {state}") == pytest.approx(0.3)


@pytest.mark.parametrize("sentence", ["OR > 1", "OR in {2, 3}", "OR not in {1}", "1 < OR <= 3"])
def test_a_connective_before_any_relation_is_a_name(sentence):
    assert probkb.loads('P("OR") = {1..3}').P(sentence) == pytest.approx(2 / 3)
