"""Scores, held against `kb.P` row by row."""

import math
import pickle
from random import Random

import numpy as np
import pytest
from pytest import approx

import probkb
from probkb import ImpossibleEvidence, Limits, ModelError, UnknownName
from probkb.tuning import tuned
from tests import random_models
from tests.data.support import chain, observed, plans_made
from tests.random_models import random_kb, random_sentence
from tests.support import case, needs_shared


def one_by_one(kb, rows, sentence, given=None, do=None, log=False):
    """What `P` or `log_P` says of each row, with NaN for an impossible one."""
    ask, scores = kb.log_P if log else kb.P, []
    for row in map(observed, rows):
        cells = ", ".join(f"{name} = {state}" for name, state in row.items()) or "true"
        both = f"({given}), {cells}" if given else cells
        try:
            ask("true", both, do=do)
            scores.append(ask(sentence, both, do=do) if sentence else ask(cells, given, do=do))
        except ImpossibleEvidence:
            scores.append(math.nan)
    return approx(scores, rel=1e-9, abs=1e-12 if log else 0, nan_ok=True)


def random_rows(random, variables, n):
    names = random.sample(list(variables), random.randint(1, len(variables)))
    gaps = {name: random.choice([0, 0, 0.4, 1]) for name in names}
    return [
        {x: None if random.random() < gaps[x] else random.choice(variables[x]) for x in names}
        for _ in range(n)
    ]


@pytest.mark.parametrize("seed", range(60))
def test_every_row_agrees_with_P(seed):
    random = Random(seed)
    kb = random_kb(random, zeros=0.15)
    variables = kb.variables
    for options in random.sample([{}, {"likelihood": (4, 1)}, {"probability": 0.3}], seed % 3):
        try:
            kb.tell(random_sentence(random, variables, 2), **options)
        except ImpossibleEvidence:
            continue
    given = random_sentence(random, variables, 2) if seed % 4 == 1 else None
    do = {"V2": variables["V2"][-1]} if seed % 5 == 2 else None
    rows = random_rows(random, variables, 20)
    try:
        kb.P("true", given, do=do)
    except ImpossibleEvidence:
        with pytest.raises(ImpossibleEvidence):
            kb.score(rows, given=given, do=do, impossible="blank")
        return
    for sentence in None, random_sentence(random, variables, random.randint(1, 6)):
        options = {"given": given, "do": do, "log": seed % 2 == 0}
        with tuned(compiled=seed % 3 == 0):
            scores = kb.score(rows, sentence, impossible="blank", **options)
        assert scores == one_by_one(kb, rows, sentence, **options)


@pytest.mark.parametrize("compiled", [False, True])
def test_rows_that_underflow(compiled):
    kb = probkb.loads(
        "P(Z) = 0.3\n"
        + "".join(f"P(X{i} | Z) = 1e-90\nP(X{i} | not Z) = {i + 1}e-90\n" for i in range(9))
    )
    rows = random_rows(Random(1), {f"X{i}": ("true",) for i in range(9)}, 10)
    rows += [{f"X{i}": ("true", "false")[i < k] for i in range(9)} for k in range(10)]
    with tuned(compiled=compiled):
        assert kb.score(rows, log=True).min() < -1800
        for told in None, "X0, X1, X2, X3, X4, X5, X6, X7":
            for sentence, log in (None, False), (None, True), ("Z", False), ("X8", True):
                scores = kb.score(rows, sentence, given=told, log=log, impossible="blank")
                assert scores == one_by_one(kb, rows, sentence, told, log=log)


def test_a_thousand_columns():
    kb = random_models.chain(1000)
    rows = [{f"X{i}": (i % k == 0) if i % 7 else None for i in range(1000)} for k in (2, 3)]
    assert kb.score(rows, log=True) == approx([kb.log_P(observed(row)) for row in rows])


def test_a_memory_limit_changes_no_score(monkeypatch):
    kb = random_models.grid(7, Random(0))
    rows = random_rows(Random(2), {f"G6_{j}": ("true", "false") for j in range(7)}, 6)
    plans = plans_made(monkeypatch)
    free = kb.score(rows, "G3_3")
    kb.limits = Limits(memory=0.9 * plans[0].bytes)
    assert kb.score(rows, "G3_3") == approx(free)
    assert plans[-1].sliced


@needs_shared
def test_the_reported_case(tmp_path):
    lines = case("score-missing-or-unseen-cell")["csv"].splitlines(keepends=True)
    path = tmp_path / "rows.csv"
    path.write_text("".join(lines[:4]))
    assert chain().score(path) == approx([9 / 250, 36 / 125, 209 / 500])
    path.write_text("".join(lines))
    with pytest.raises(UnknownName, match=r"line 5: row 4: column A .* maybe: .* yes, no"):
        chain().score(path)


def test_an_impossible_row_is_named_with_what_clashes():
    kb = chain()
    kb.tell("A = yes or B = yes")
    rows = {"A": ["yes", "no", "no"], "B": ["no", "no", "yes"], "C": ["no"] * 3}
    for sentence in None, "C = no":
        with pytest.raises(ImpossibleEvidence, match="row 2: this row is impossible") as error:
            kb.score(rows, sentence)
        conflict = pickle.loads(pickle.dumps(error.value)).conflict
        assert sorted(map(str, conflict)) == ["A = no", "A = yes or B = yes", "B = no"]
        assert np.isnan(kb.score(rows, sentence, impossible="blank")).tolist() == [0, 1, 0]
    with pytest.raises(ModelError, match='"error" or "blank"'):
        kb.score(rows, impossible="skip")


def test_both_kinds_of_condition_hold():
    kb = chain()
    assert kb.score({"C": ["no"]}, "A = yes given B = no or C = yes", given="A = yes or B = yes")
    assert kb.score({"C": [None]}, "A = yes given B = no") == approx([0.06 / 0.48])


@pytest.mark.parametrize("size", [126, 127, 300])
def test_many_states(size):
    states = [f"s{i}" for i in range(size)]
    kb = probkb.fit("X -> Y", {"X": states * 2, "Y": [True] * (2 * size - 1) + [False]})
    rows = {"X": [states[-1], None] * 1500, "Y": [True] * 3000}
    assert kb.score(rows)[:2] == approx([0.5 / size, 1 - 0.5 / size])


def test_params():
    rows = {"A": [True, False]}
    assert probkb.loads("param p = 0.2\nP(A) = p").score(rows) == approx([0.2, 0.8])
    with pytest.raises(ModelError, match="param p"):
        probkb.loads("param p\nP(A) = p").score(rows)


UMBRELLA = """
P(Rain) = 0.3
decide Take in {yes, no, maybe}
P(Wet | Rain, Take != yes) = 0.9
P(Wet | otherwise) = 0.1
U(Wet) = -1
"""


def test_a_row_may_take_a_decision():
    kb = probkb.loads(UMBRELLA)
    rows = {"Take": ["yes", "no", None], "Wet": [True, True, None], "Rain": [None, None, True]}
    assert kb.score(rows) == approx([0.1, 0.34, 0.3])
    assert kb.score(rows, "Rain") == approx([0.3, 0.27 / 0.34, 1])
    assert kb.score({"Take": ["no", "yes"]}, "Rain", given="Wet") == approx([0.27 / 0.34, 0.3])
    both = {"Take": ["no", "yes"], "Rain": [True, True]}
    assert kb.score(both, given="Wet") == approx([0.27 / 0.34, 0.3])
    with pytest.raises(ModelError, match="row 3: the decision Take is open, so Wet"):
        kb.score(rows, "Wet")
    with pytest.raises(ModelError, match="row 2: the decision Take is open"):
        kb.score({"Wet": [None, True]})
    assert kb.score({"Wet": [True]}, do="Take = no") == approx([0.34])
    kb.tell("Take = no")
    assert kb.score(rows, impossible="blank") == approx([math.nan, 0.34, 0.3], nan_ok=True)


FEVER = """
P(Flu) = 0.1
P(Temp | Flu) = Normal(39, 0.5)
P(Temp | not Flu) = Normal(37, 0.25)
P(Sweat | Temp >= 38) = 0.8
P(Sweat | otherwise) = 0.1
P(Wait | Temp > 38, Sweat) = Exponential(2)
P(Wait | otherwise) = Uniform(0, 4)
"""


def normal(x, mean, deviation):
    return math.exp(-(((x - mean) / deviation) ** 2) / 2) / deviation / math.sqrt(math.tau)


@pytest.mark.parametrize("told", [None, "Temp > 37", "Temp = 38", "Wait < 1 or Flu"])
@pytest.mark.parametrize("sentence", ["Flu", "Sweat", "Temp <= 37.5 or Wait > 2"])
def test_readings_agree_with_P(sentence, told):
    kb = probkb.loads(FEVER)
    if told:
        kb.tell(told)
    rows = [
        {"Temp": temp, "Wait": wait, "Sweat": sweat}
        for temp in (None, 36.5, 37.5, 38, 90)
        for wait, sweat in ((None, None), (0, "true"), (2, "false"), (5, None), (-1, None))
    ]
    assert kb.score(rows, sentence, impossible="blank") == one_by_one(kb, rows, sentence)


def test_a_row_with_readings_has_a_density():
    kb = probkb.loads(FEVER)
    density = 0.1 * normal(37, 39, 0.5) + 0.9 * normal(37, 37, 0.25)
    rows = {"Temp": ["37", " 37,0 ", "NA", "37"], "Sweat": [None, True, None, None]}
    rows["Wait"] = [None, None, None, 1]
    assert kb.score(rows) == approx([density, density * 0.1, 1, density / 4])
    assert kb.score({"Temp": [37]}, given="Flu") == approx([normal(37, 39, 0.5)])
    far = math.log(0.1 / 0.5 / math.sqrt(math.tau)) - 122**2 / 2
    assert kb.score({"Temp": [100.0]}, log=True) == approx([far])
    assert kb.score({"Temp": [37], "Sweat": [True]}, do="Temp = 37") == approx([0.1])
    for cell in "hot", "1,234", math.inf:
        with pytest.raises(UnknownName, match="row 2: column Temp is continuous"):
            kb.score({"Temp": [37, cell]})
    with pytest.raises(ImpossibleEvidence, match=r'row 1: .*"Wait = -1.0"'):
        kb.score({"Wait": [-1]})
    with pytest.raises(ModelError, match="row 2: the density of X is infinite"):
        probkb.loads("P(X) = Gamma(0.5, 1)").score({"X": [1, 0]})


def test_a_reading_too_far_out_to_weigh_is_refused():
    kb = probkb.loads("P(A) = 0.05\nP(X | A) = Normal(39, 1)\nP(X | not A) = Normal(37, 1)")
    assert kb.score({"X": [1e6]}, "A").tolist() == [1]
    for reading in (1e17, 1e200):
        with pytest.raises(probkb.TooLarge, match=r"row 2.*lose their digits"):
            kb.score({"X": [38, reading]}, "A")


@pytest.mark.parametrize(
    ("call", "option"),
    [("score", "weights"), ("predict", "log"), ("evaluate", "impossible"), ("filter", "weights")],
)
def test_an_option_of_another_call_is_a_type_error(call, option):
    target = ["Rain[1]"] * (call != "filter")
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{option}'"):
        getattr(probkb.load("umbrella"), call)({"Rain[1]": [True]}, *target, **{option: None})


def test_an_inline_intervention_is_the_argument_do():
    kb, rows = probkb.load("burglary"), {"JohnCalls": [True, False]}
    inline = kb.score(rows, "P(Burglary | do(Alarm))")
    assert list(inline) == list(kb.score(rows, "Burglary", do="Alarm"))
    assert list(inline) == pytest.approx([0.001, 0.001])
