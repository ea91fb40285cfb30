"""Reading and writing the .kb file."""

import random
from fractions import Fraction

import pytest
import sympy

import probkb
from probkb import ModelError, ProbKBError

EVERYTHING = """\
P(Wet | Weather in {rain, snow}) = 90%   # used before it's given (
P(Wet | otherwise) = 1/20
P(Weather) = {
    sun: 0.6,   # a comment inside brackets }
    rain: 0.3,
    snow: rest,
}
"Trouble #1" := Flu or (Wet and Weather = snow)
param f = 0.05
P(Flu) = f
P(Fever) = noisy_or(Flu: 0.8, Wet: 0.1, true: 0.01,)
P(Temp | Fever) = Normal(39, 0.7)
P(Temp | not Fever) = Normal(36.8, 0.4)
decide Action in {call, wait} after Wet
U(Action = call) = -10
U(Action = wait, Flu) = -1000
expect P(Wet) = 0.39
tell Wet
expect P(Weather = rain) ≈ 0.692
tell Fever likelihood 4 : 1
tell Weather probability {sun: 0.5, rain: 0.25, snow: rest}
expect P(Weather = snow) = 1/4
"""


def loads(lines):
    return probkb.loads(lines.replace("; ", "\n"))


def test_every_statement_is_read_and_survives_saving(tmp_path):
    kb = probkb.loads(EVERYTHING)
    kb.save(tmp_path / "all.kb")
    again = probkb.load(tmp_path / "all.kb")
    assert kb.variables["Wet"] == ("true", "false")
    assert kb.parents("Trouble #1") == ("Flu", "Wet", "Weather")
    assert (again.variables, again.facts) == (kb.variables, kb.facts)
    assert again.P("Flu given Temp > 38") == kb.P("Flu given Temp > 38")
    assert again.decide().utility == kb.decide().utility
    assert len(again.document.expectations) == 3
    assert kb.check_expectations() and again.check_expectations()


@pytest.mark.parametrize("ending", ["\r\n", "\r", "  \t\n", "\n\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(ending, encoding, tmp_path):
    (tmp_path / "all.kb").write_bytes(EVERYTHING.rstrip().replace("\n", ending).encode(encoding))
    assert probkb.load(tmp_path / "all.kb").P("Flu") == probkb.loads(EVERYTHING).P("Flu")


def test_the_lines_of_a_model_come_in_any_order():
    lines = probkb.examples()["burglary"].read_text("utf-8").splitlines()
    random.Random(0).shuffle(lines)
    kb = probkb.loads("\n".join(lines))
    assert kb.P("Burglary", "JohnCalls, MaryCalls", exact=True) == Fraction(592242590, 2084100239)


@pytest.mark.parametrize(
    ("lines", "question", "value"),
    [
        ("P(A) = 0.1", "A", "1/10"),
        ("P(A) = .2 %", "A", "1/500"),
        ("P(A) = 1e-400", "A", "1e-400"),
        ("P(A) = 1 - (1/2)^3", "A", "7/8"),
        ("P(not A) = 0.1", "A", "9/10"),
        ("P(A = TRUE) = 0.1", "A", "1/10"),
        ("P(A) = 0.5; P(not B | A) = 0.1; P(B = true | not A) = 0.3", "B", "3/5"),
        ("P(W = a) = 0.3; P(W = b) = 0.7", "W = b", "7/10"),
        ("P(A) = 0.5; P(W | A) = {a: 0.1, b: 0.9}; P(W | ~A) = {b: 0.1, a: 0.9}", "W = a", "1/2"),
        ("P(A) = 0.5; P(W | A) = {é: 1, b: 0}; P(W | ~A) = {B: 1, e\u0301: 0}", "W = b", "1/2"),
        ("P(A) = 0.5; P(Été | A) = 0.2; P(E\u0301te\u0301 | ~A) = 0.4", "Été", "3/10"),
        ("P(W) = {a: 0.333, b: 0.333, c: 0.333}", "W = a", "1/3"),
        ("P(W) = {a: 33.3%, b: 33.3%, c: 33.3%}", "W = a", "1/3"),
        ("P(W) = {a: 0.5, b: 0.50002}", "W = a", "50000/100002"),
        ("P(W) = {a: 0.7, b: 0.2, c: 0.1}", "W = c", "1/10"),
        ("P(A, B) = 0.1; P(B, ~A) = 0.2; P(A, ~B) = 0.3; P(~A, ~B) = rest", "A given B", "1/3"),
        ("P(A, B) = 0; P(A, ~B) = 0; P(~A, B) = 0.4; P(~A, ~B) = 0.6", "B", "2/5"),
        ("P(A) = 0.5; P(B) = noisy-or(A: 0.8, true: 0.5)", "B", "7/10"),
        ("P(A) = 0.5; tell A probability 80%", "A", "4/5"),
        ("P(A) = 0.5; P(B) = 0.5; C := A | B", "C", "3/4"),
    ],
)
def test_numbers_are_exact(lines, question, value):
    assert loads(lines).P(question, exact=True) == Fraction(value)


def test_spacing_makes_no_difference_to_a_row():
    row = '{a: 0.25, 1: 2.5e-1, "b, c: 0.1}": 0.50001, é_2: 0}'
    tight, loose = (
        loads(f"P(W) = {r}").distribution("W", exact=True) for r in (row, "{ " + row[1:])
    )
    assert list(tight) == ["a", "1", "b, c: 0.1}", "é_2"]
    assert tight == loose


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("P(Rain) = 0.2; P(Wet | Rian) = 0.9", "line 2, column 9: .*did you mean Rain"),
        ("P(A | B) = 1; P(B | A) = 1", r"cycle, A \(line 1\) -> B \(line 2\) -> A .*drop one"),
        ("P(A) = 0.2; P(B | A) = 0.9", r"line 2: .*none covers not A. Add .*P\(B \| otherwise\)"),
        (
            "P(A) = 0.2; P(B) = 0.2; P(C | A) = 1; P(C | B) = 0; P(C | otherwise) = 0",
            r"line 4: .*\(lines 3, 4\) overlap: both cover A, B. Narrow",
        ),
        ("P(A) = 0.2; P(B | A) = 0.9; P(B | A) = 0.1", "line 3: .*overlap: both cover A"),
        ("P(A) = 1; P(B | otherwise) = 1; P(B | otherwise) = 0", 'line 3: .*two "otherwise"'),
        (
            "P(A) = 0.2; P(W | A) = {a: 1, b: 0}; P(W | not A) = {a: 0.9999, b: 0.001}",
            "line 3: the row of W for not A sums to 1.0009, not 1: correct",
        ),
        ("P(W) = {a: 0.33, b: 0.33, c: 0.33}", "sums to 0.99"),
        ("P(W) = {a: 0.5, b: 0.50003}", "sums to 1.00003"),
        ("P(W) = {a: 0.7, b: 0.6, c: rest}", "sums to 1.3"),
        ("P(W) = {a: rest, b: rest}", "only one state can take the rest"),
        ("P(W) = {a: 0.5, a: 0.5}", "line 1, column 17: the state a stands twice"),
        ("P(A) = 1; P(W | A) = {a: 1}; P(W | ~A) = {b: 1}", "line 3: .*another row names a"),
        ("P(A) = 30", "write 30%"),
        ("P(A) = -0.1", "from 0 to 1"),
        ("P(A) = rest", "needs a number"),
        ("P(A) = 0,3", "column 9: .*with a point"),
        ("P(A) = [0.3, 0.7]", "names its states"),
        ("P(A) = 0.3 // why", "starts with #"),
        ("P(A) = Cauchy(0, 1)", "a distribution, and those are Normal"),
        ("P(A) = 1/0", "divides by 0"),
        ("P(A) = 1e999999999", "digits"),
        ("P(A) = 0.3; P(B = 0.1; P(C) = 1", "line 2: a bracket opened here is never closed"),
        ("P(A) = 0.3; A := true", r"line 2: A is already given in another way \(line 1\)"),
        ("True := false", "keyword"),
        ("P(A) = 1; P(B) = 1; P(C | A | B) = 1", "line 3, column 9: a probability has one"),
        ("P(A) = 1; P(W = a | A) = 0.3", "line 2: a row is given for a variable"),
        ("P(A or B) = 0.3", "use expect"),
        ("P(A, B) = 0.5; P(A, ~B) = 0.3; P(~A, B) = 0.2", r"add P\(not A, not B\)"),
        ("P(A, B) = 0.5; P(B, A) = 0.5", r"line 2: .*P\(A, B\) twice"),
        ("P(A, B) = 0.5; P(A, ~B) = 0; P(~A, B) = 0; P(~A, ~B) = 0.4", "sums to 0.9"),
        ("P(A) = f", "column 8: .*write: param f"),
        ("param f; P(W) = {a: f, b: f}", r"line 2: .*sums to 2\*f"),
        ("param f = 2; P(A) = f", "line 2: with these values"),
        ("P(A) = 0.3; tell A likelihood 4", "line 2: a likelihood is a pair"),
        ("P(A) = 0.3; tell A; tell not A", "line 3: the evidence is impossible"),
        ("P(A) = 0.3; expect P(A)", "line 2, column 10: .*a comparison"),
    ],
)
def test_a_fault_gets_its_place_and_the_way_out(lines, message):
    with pytest.raises(ProbKBError, match=message):
        loads(lines)


def test_params_are_symbols_in_exact_answers_and_values_in_floats():
    f, g = sympy.symbols("f g")
    kb = loads("param f = 0.1; param g; P(A) = f; P(B | A) = g^2; P(B | ~A) = 0.5")
    assert sympy.expand(kb.P("B", exact=True) - f * g**2 - (1 - f) / 2) == 0
    with pytest.raises(ModelError, match="param g"):
        kb.P("B")
    assert kb.with_params(g=0.5).P("B") == pytest.approx(0.475)
    assert kb.with_params(f=0.2, g="1/2").P("B", exact=True) == Fraction(9, 20)
    with pytest.raises(ModelError, match="from 0 to 1"):
        kb.with_params(g=2)


def test_includes_are_found_beside_the_file_and_read_once(tmp_path):
    (tmp_path / "parts").mkdir()
    files = {
        "main.kb": 'include "parts/pump.kb"\ninclude "parts/power.kb"\ntell Pump',
        "parts/pump.kb": 'include "power.kb"\ninclude "../main.kb"\nPump := Power',
        "parts/power.kb": "P(Power) = 0.9",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert probkb.load(tmp_path / "main.kb").P("Power") == 1
    (tmp_path / "parts/power.kb").write_text("\nP(Power) = 9")
    with pytest.raises(ModelError, match=r"power\.kb, line 2"):
        probkb.load(tmp_path / "main.kb")
    (tmp_path / "parts/power.kb").unlink()
    with pytest.raises(ProbKBError, match=r"pump\.kb, line 1: cannot read"):
        probkb.load(tmp_path / "main.kb")


@pytest.mark.parametrize("n", [100, 1000])
def test_wide_variables_cost_what_is_written(n, tmp_path):
    names = [f"X{i}" for i in range(n)]
    some, none = " or ".join(names), ", ".join(f"not {name}" for name in names)
    priors = "".join(f"P({name}) = 0.001; " for name in names)
    for lines, value in [
        (f"Y := {some}", 1 - 0.999**n),
        (f"P(Y | {none}) = 0.5; P(Y | otherwise) = 0", 0.999**n / 2),
        (f"P(Y | {none}) = 0.5; P(Y | {some}) = 0", 0.999**n / 2),
        (f"P(Y) = noisy_or({': 0.5, '.join(names)}: 0.5)", 1 - 0.9995**n),
    ]:
        loads(priors + lines).save(tmp_path / "wide.kb")
        assert (tmp_path / "wide.kb").stat().st_size < 50 * n
        assert probkb.load(tmp_path / "wide.kb").P("Y") == pytest.approx(value)
    with pytest.raises(ModelError, match="none covers not X0, not X1"):
        loads(f"{priors}P(Y | {some}) = 0.5")
    with pytest.raises(ModelError, match="overlap"):
        loads(f"{priors}P(Y | {some}) = 0.5; P(Y | not X5) = 0.5")


def test_a_line_of_a_table_means_the_same_with_any_spacing():
    """Lines in the spelling that `save` writes are read by a shorter way than any other."""
    rng = random.Random(0)
    words = ["A", "B", "x", "y", "not", "and", "true", "otherwise", "if", "1", '"x"', "U[1]"]
    model = "P(A) = 0.3\nP(B) = {x: 0.2, y: 0.7, 1: 0.1}\nP(U[1]) = 0.6\n"

    def literal():
        state = rng.choice(["", f" = {rng.choice(words)}"])
        return rng.choice(["", "not "]) + rng.choice(words[:2] * 8 + words) + state

    def outcome(text):
        try:
            return probkb.loads(text).P("C and A", exact=True)
        except probkb.ProbKBError as error:
            return error.message, error.place and error.place.line

    answers = 0
    for _ in range(400):
        given = ", ".join(literal() for _ in range(rng.randint(1, 2)))
        row = rng.choice(["0.25", "1e-3", "{true: 0.1, false: 0.9}", "{true: 1, true: 0}"])
        plain, spaced = (
            outcome(f"{model}P({gap}C | {given}) = {row}\nP(C | otherwise) = 0.5")
            for gap in ("", " ")
        )
        assert plain == spaced, (given, row)
        answers += not isinstance(plain, tuple)
    assert answers > 20
