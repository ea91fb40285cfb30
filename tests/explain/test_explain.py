"""The derivation: what it says, and that the numbers in its text add up to the answer."""

import json
import pickle
import re
from fractions import Fraction
from random import Random

import pytest
import sympy

import probkb
from probkb.cli.app import invoke
from probkb.formats.document import Document
from tests.explain.support import FEVER, TEST, UMBRELLA, naive_bayes, tell_some, wide
from tests.random_models import chain, grid, random_atom, random_kb, random_sentence

AWKWARD = ['<b>&"x"', "a_b%", "température", r"$\x{^~#}", "K", "--`|"]


def read(shown):
    return sympy.sympify(shown.replace("×", "*"), rational=True)


def lines_of(step):
    """A step's lines, with those that were broken joined again."""
    return re.sub(r"\n +(?=[×+/=] )", " ", "\n".join(m.text for m in step.lines)).splitlines()


def assert_adds_up(explanation, exact=False):
    """Redo the arithmetic from the printed digits alone. Returns each case's total."""

    def agreed(*values):
        for other in values[1:]:
            gap = sympy.cancel(other - values[0])
            assert gap == 0 if exact else abs(gap) <= 1e-4 * abs(values[0]), str(explanation)
        return values[-1]

    (numbers,) = (step for step in explanation.steps if step.reason.startswith("Put in"))
    totals, terms = [], []
    for line in lines_of(numbers):
        if line.startswith("   which is"):
            totals.append(agreed(sum(terms), read(line.removeprefix("   which is"))))
            terms = []
        elif line.startswith(" "):
            terms.append(agreed(*map(read, line.rpartition(":")[2].split(" = "))))
        elif not line.endswith("is the sum of"):
            totals.append(
                agreed(*map(read, re.split(r"\)(?: / K1?)? = ", line, maxsplit=1)[1].split("=")))
            )
    answer = explanation.value
    answers = list(answer.values()) if hasattr(answer, "values") else [answer]
    is_normalised = explanation.steps[-1].reason == "Normalise."
    for total, answer in zip(totals, answers):
        agreed(sympy.S(answer), total / (sum(totals) if is_normalised else 1))
    if is_normalised:
        for line, answer in zip(lines_of(explanation.steps[-1])[-len(answers) :], answers):
            agreed(sympy.S(answer), *map(read, line.split(" = ")[-2:]))
    return totals


def assert_influences(kb, question, conjuncts=()):
    found = kb.explain(question, " and ".join(conjuncts) or None)
    expected, facts = [], kb.facts
    for i in range(len(facts) + len(conjuncts)):
        other = probkb.KnowledgeBase(Document(kb.network, (*facts[:i], *facts[i + 1 :])))
        rest = [c for j, c in enumerate(conjuncts, len(facts)) if j != i]
        name = str(facts[i]) if i < len(facts) else conjuncts[i - len(facts)]
        expected.append((name, other.ask(question, " and ".join(rest) or None)))
    got = sorted((each.evidence, each.without) for each in found.influences)
    assert got == [(name, pytest.approx(p)) for name, p in sorted(expected)]
    changes = [each.change for each in found.influences]
    assert changes == [pytest.approx(found.value - e.without, abs=1e-9) for e in found.influences]
    assert list(map(abs, changes)) == sorted(map(abs, changes), reverse=True)


def test_the_alarm_as_the_textbook_has_it():
    explanation = probkb.load("burglary").explain("P(Burglary | JohnCalls, MaryCalls)")
    shown = " ".join(str(explanation).split())
    steps = [
        "definition of conditional probability",
        "e for Earthquake, a for Alarm",
        "P(MaryCalls | Burglary, e, a, JohnCalls)",
        "JohnCalls depends directly only on Alarm: drop Burglary, Earthquake.",
        "Σ_{e,a} P(Burglary) P(e) P(a | Burglary, e) P(JohnCalls | a) P(MaryCalls | a)",
        "0.001 × 0.998 × 0.94 × 0.9 × 0.7",
        "0.000592243 / (0.000592243 + 0.00149186) = 0.284172",
    ]
    assert [shown.index(step) for step in steps] == sorted(map(shown.index, steps))
    assert r"\sum_{e,a}" in explanation.latex and r"\frac{0.000592243}" in explanation.latex
    assert pickle.loads(pickle.dumps(explanation)).latex == explanation.latex


@pytest.mark.parametrize("seed", range(80))
def test_the_numbers_add_up_to_the_sum_over_worlds(seed):
    random, exact = Random(seed), seed % 2 == 0
    kb = random_kb(random, random.choice([3, 5, 7]), zeros=random.choice([0, 0.3]))
    do = {"V1": kb.variables["V1"][0]} if seed % 7 == 0 else None
    tell_some(kb, random, 0 if do else random.randint(0, 3))
    question = random_sentence(random, kb.variables, random.randint(1, 3))
    given = random_atom(random, kb.variables)
    given = given if seed % 3 and kb.P(given, do=do) else None
    explanation = kb.explain(question, given, do=do, exact=exact)
    expected = kb.P(question, given, do=do, engine="worlds")
    assert float(explanation.value) == pytest.approx(expected)
    totals = assert_adds_up(explanation, exact)
    if " / K" not in str(explanation) and all(fact.kind == "hard" for fact in kb.facts):
        both = ", ".join(f"({part})" for part in [question, *kb.facts, given or "true"])
        joint = probkb.KnowledgeBase(kb.network).P(both, do=do)
        assert float(totals[0]) == pytest.approx(joint, rel=1e-5)


@pytest.mark.parametrize(
    ("source", "question"),
    [
        ("dentist", "Cavity or Toothache"),
        ("dentist", "true"),
        ("dentist", "false given Catch"),
        ("dentist", "Catch given Catch"),
        ("dentist", "Cavity and not Cavity"),
        ("burglary", "JohnCalls, MaryCalls, Alarm, not Burglary, not Earthquake"),
        ("burglary", "JohnCalls given Alarm"),
        ("weather", "P(Weather | Wet)"),
        ("weather", "P(Weather, Sprinkler)"),
        ("weather", "Slippery given Season = summer"),
        (TEST, "Ill given Positive"),
        (UMBRELLA, "Rain given Soaked, Take = no"),
    ],
)
@pytest.mark.parametrize("exact", [False, True])
def test_each_kind_of_question(source, question, exact):
    kb = probkb.loads(source) if "\n" in source else probkb.load(source)
    explanation = kb.explain(question, exact=exact)
    assert explanation.value == kb.ask(question, exact=exact)
    assert_adds_up(explanation, exact)
    json.dumps(explanation.to_json(), allow_nan=False)


@pytest.mark.parametrize(
    "question", ["Flu given Temp > 38", "Flu given Temp = 37.9, Cough", "Home", "Temp < 37"]
)
def test_continuous_variables(question):
    assert_adds_up(probkb.loads(FEVER).explain(question))


def test_an_observed_value_shows_its_density():
    shown = str(probkb.loads(FEVER).explain("Flu given Temp = 39"))
    assert "0.1 × 0.569918 = 0.0569918" in shown  # 1 / (0.7 √(2π))


def test_arithmetic():
    kb = probkb.load("dentist")
    question = "(P(Cavity | Catch) - 1/2) / P(not Cavity | Catch) ** 2 - (1 - P(Toothache) * 3)"
    explanation = kb.explain(question, exact=True)
    left, right = lines_of(explanation.steps[-1])[-1].split(" = ")
    assert read(left) == read(right) == explanation.value == kb.ask(question, exact=True)
    assert sum(step.reason.startswith("Find P(") for step in explanation.steps) == 3
    kb.tell("Toothache", likelihood=(3, 1))
    assert_influences(kb, "P(Cavity) / P(not Cavity)", ["Catch"])


@pytest.mark.parametrize("seed", range(25))
def test_a_facts_influence_is_what_retracting_it_undoes(seed):
    random = Random(seed)
    kb = tell_some(random_kb(random, 8, sizes=(2, 2, 3), zeros=0, parents=2), random, 5)
    given = random.choice([name for name, states in kb.variables.items() if len(states) == 2])
    assert_influences(kb, random_atom(random, kb.variables), [given] if kb.P(given) else [])


def test_many_influences_at_once():
    random = Random(1)
    kb = grid(4, random)
    kb.tell("G0_1", probability=0.3)
    for name in random.sample(list(kb.variables), 12):
        kb.tell(name, likelihood=(random.randint(1, 9), 4))
    kb.tell("G3_3 or G0_3")
    assert_influences(kb, "G1_1", ["G2_2", "not G0_2", "G3_0"])


def test_an_answer_that_needs_a_fact_says_so():
    kb = probkb.loads(UMBRELLA + "tell Take = no\ntell Forecast")
    explanation = kb.explain("Soaked")
    assert [each.change is None for each in explanation.influences] == [False, True]
    assert "Not worked out without: Take = no" in str(explanation)


def test_large_networks_are_summarised():
    seen = {f"E{i}": True for i in range(700)}
    for explanation in [
        chain(1000).explain("X500 given X999, X3"),
        chain(1000).explain(" or ".join(f"X{i}" for i in range(0, 1000, 20))),
        wide(100).explain("C3 given Fault, Bell"),
        naive_bayes(700, Fraction(1, 10), Fraction(1001, 10000)).explain("H", seen),
    ]:
        assert_adds_up(explanation)
        assert len(str(explanation)) < 5000 and len(explanation.latex) < 10_000
    assert all(each.change < 0 for each in explanation.influences)
    assert "= 0.9 / (0.9 + 0.1) =" in str(chain(1000).explain("X999 given X998"))


def test_long_fractions_stay_exact_but_are_rounded_in_the_table():
    explanation = chain(60).explain("X40 given X50", exact=True)
    (influence,) = explanation.influences
    assert influence.without == chain(60).P("X40", exact=True)
    assert str(explanation).splitlines()[-1].split()[1] == f"{float(influence.without):.6g}"


def test_the_distribution_of_a_variable_that_is_known():
    kb = probkb.load("weather")
    assert_adds_up(kb.explain("P(Weather, Wet | Weather = rain)"))
    assert_adds_up(kb.explain("P(Weather)", do="Weather = snow"))


def test_names_stay_text_in_latex():
    model = probkb.Model().table(AWKWARD[0], [[0.3, 0.7]], ["</p>", "50%"])
    for parent, name in zip(AWKWARD, AWKWARD[1:]):
        model.table(name, [[0.9, 0.1], [0.2, 0.8]], parents=[parent])
    kb = probkb.KnowledgeBase(model)
    kb.tell({AWKWARD[3]: True}, likelihood=(2, 1))
    explanation = kb.explain({AWKWARD[0]: "50%"}, {AWKWARD[1]: True, AWKWARD[5]: False})
    assert r"a}\_\text{b}\%" in explanation.latex and "température" in explanation.latex
    assert explanation._repr_html_() is None and explanation._repr_latex_().startswith("$$")
    for line in explanation.latex.splitlines()[1:-1]:
        bare = re.sub(r"\\[#$%&_{}]|\{[<>]\}|[_^](?=\{)", "", line.removeprefix("&"))
        assert not re.search("[#$%&_^~<>]", bare) and bare.count("{") == bare.count("}"), line
        assert r"\x" not in line


def test_bad_questions():
    with pytest.raises(probkb.ParseError, match="given"):
        probkb.load("dentist").explain("Cavity | Catch")
    with pytest.raises(probkb.ImpossibleEvidence):
        probkb.load("dentist").explain("Cavity given Catch, not Catch")
    with pytest.raises(probkb.TooLarge, match="64 cases"):
        probkb.load("weather").explain("P(Season, Weather, Wet, Sprinkler)")


def test_the_command(capsys):
    def run(*options):
        status = invoke(["explain", "dentist", "Cavity", "--given", "Catch", *options])
        return status, capsys.readouterr().out

    explanation = probkb.load("dentist").explain("Cavity", "Catch")
    assert run() == (0, f"{explanation}\n")
    assert run("--latex") == (0, f"{explanation.latex}\n")
    assert json.loads(run("--json", "--exact")[1])["value"] == "9/17"
    assert run("--json", "--latex")[0] == 2
