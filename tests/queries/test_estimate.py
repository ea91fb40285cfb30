"""Estimates: how often the interval covers the truth, and when none is given."""

import json
from contextlib import suppress
from itertools import combinations
from random import Random

import pytest

import probkb
from probkb import ImpossibleEvidence, KnowledgeBase, Limits, Model, ModelError, TooLarge
from probkb.cli.app import invoke
from probkb.tuning import tuned
from tests.decisions.support import random_beliefs, rare, tell_some, wide_kb
from tests.random_models import grid, random_sentence

NO_ROOM = Limits(memory=1)  # nothing exact can be done, so the samples are weighted


PARTS = """
P(F0) = 0.001
P(F1) = 0.001
P(Down | F0 and F1) = 1
P(Down | otherwise) = 1e-7
"""


def assert_near(kb, sentence, given=None, **options):
    right = kb.P(sentence, given, **options)
    results = [kb.estimate(sentence, given, samples=20_000, **options)]
    for cells in 1, 1000:  # not by limits, since facts told with probability= need exact inference
        with tuned(exact_proposals=False, bucket_cells=cells):
            results.append(kb.estimate(sentence, given, samples=20_000, **options))
    for found in results:
        assert 0 <= found.low <= found.value <= found.high <= 1
        assert abs(found.value - right) <= found.high - found.low < 0.1


def extended(kb, text, folder):
    kb.save(path := folder / "model.kb")
    return probkb.loads(path.read_text("utf-8") + text)


def rare_causes(random, folder):
    """A small grid with rare causes above and below it, and evidence that only they explain."""
    cells = [f"G{i}_{j}" for i in range(4) for j in range(4)]
    causes = [f"F{i}" for i in range(9)]
    model = Model()
    for name in causes[:3]:
        model.add(name, 10.0 ** -random.randint(1, 4))
    for i, name in enumerate(cells):
        parents = cells[i - 4 : i - 3] * (i > 3) + cells[i - 1 : i] * (i % 4 > 0) or causes[:2]
        chances = [random.randint(1, 19) for _ in range(2 ** len(parents))]
        model.table(name, [[p / 20, (20 - p) / 20] for p in chances], parents=parents)
    for name in causes[3:]:
        cell = random.choice(cells)
        model.add(name, 0.001, cell).add(name, 0.01, f"not {cell}")
    model.noisy_or("Alarm", {**dict.fromkeys(causes, 0.9), "true": 1e-6})
    model.add("Down", 1, f"atleast(2, {', '.join(causes)})").add("Down", 1e-7, "otherwise")
    a, b = random.sample(causes, 2)
    heat = f"P(Heat | {a} and {b}) = Normal(9, 1)\nP(Heat | otherwise) = Normal(0, 1)"
    kb = extended(KnowledgeBase(model), heat, folder)
    if random.random() < 0.5:
        kb.tell(random.choice([f"{a} and {b}", "Down"]), likelihood=(10**6, 1))
    signs = ["Alarm", "Down", "Heat = 7", "Heat > 6", " or ".join(causes)]
    given = [
        *random.sample(signs[:3] if random.random() < 0.5 else signs[3:], random.randint(1, 2))
    ]
    given += random.sample(cells, 3)
    return kb, random.choice([a, b, f"{a} or G1_1"]), ", ".join(f"({each})" for each in given)


def test_intervals_hold_on_rare_causes_under_any_limits(tmp_path):
    answered = missed = narrow = 0
    for seed in range(30):
        kb, sentence, given = rare_causes(Random(seed), tmp_path)
        right = kb.P(sentence, given)
        for kb.limits in NO_ROOM, Limits(30_000, 1), Limits(operations=1):
            with suppress(TooLarge):
                found = kb.estimate(sentence, given, samples=4000, seed=seed)
                answered += 1
                missed += not found.low <= right <= found.high
                narrow += found.high - found.low < 0.15
    assert narrow >= 60 and missed <= 0.05 * answered


@pytest.mark.parametrize("joined", [False, True])
def test_two_rare_causes_and_a_wide_grid(joined, tmp_path):
    text = PARTS
    if joined:  # a sign that ties them to the grid's far corner, and barely moves the answer
        text += "P(Sign | F0 and G39_38) = 0.5001\nP(Sign | otherwise) = 0.5"
    kb = extended(grid(40, Random(0)), text, tmp_path)
    right = probkb.loads(PARTS).P("F0", "Down")
    found = kb.estimate("F0", "Down, G39_39, not G20_30" + ", Sign" * joined, samples=10_000)
    assert found.low < right < found.high < found.low + 0.025


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("sentence", "given"),
    [
        ("Sprinkler", "Wet"),
        ("Season = winter", "Wet or Weather = cloud"),
        ("Slippery and Sprinkler", "Wet"),  # about 1%
        ("not (Slippery and Sprinkler and Weather = sun)", None),  # about 99.9%
    ],
)
def test_intervals_cover_95_in_100(sentence, given, weighted):
    kb, runs = probkb.load("weather"), 300
    right = kb.P(sentence, given)
    if weighted:
        kb.limits = NO_ROOM
    found = [kb.estimate(sentence, given, samples=2000, seed=seed) for seed in range(runs)]
    covered = sum(each.low <= right <= each.high for each in found) / runs
    assert 0.92 <= covered <= (0.985 if 0.05 < right < 0.95 and not weighted else 1)
    assert sum(each.value for each in found) / runs == pytest.approx(right, abs=0.003)


@pytest.mark.parametrize("seed", range(30))
def test_any_facts(seed):
    random = Random(seed)
    kb = random_beliefs(random, 6) if seed % 3 else tell_some(wide_kb(random), random)
    assert_near(kb, random_sentence(random, kb.variables))


def test_interventions_decisions_params_and_densities():
    assert_near(probkb.load("weather"), "Season = winter", "Wet", do="Sprinkler")
    assert_near(probkb.load("oil"), "Oil = dry", "Test, Result = open")
    assert_near(probkb.load("fever"), "Flu", "Temp = 38")
    assert_near(probkb.load("fever"), "Temp > 39", "Shivers")
    assert_near(probkb.loads("param f = 0.3\nP(A) = f"), "A")
    assert_near(rare(), "Later", "Seen")
    with pytest.raises(ModelError, match="open decision Test"):
        probkb.load("oil").estimate("Result = open")


def test_a_cause_too_rare_to_be_drawn_is_not_missed():
    kb = probkb.loads("P(Ill) = 1e-8\nP(Sign | Ill) = 0.9\nP(Sign | not Ill) = 1e-9")
    assert_near(kb, "Ill", "Sign")


def test_what_never_came_up_is_not_called_impossible():
    kb = probkb.loads("P(A) = 1e-9")
    never, always = kb.estimate("A"), kb.estimate("not A")
    assert never.low == never.value == 0 and 1e-9 < never.high < 1e-4
    assert always.high == always.value == 1 and always.low == pytest.approx(1 - never.high)


def test_a_grid_that_exact_inference_refuses():
    kb = grid(60, Random(0))
    with pytest.raises(TooLarge, match="estimate"):
        kb.P("G59_59")
    given = "G58_59, not G59_58"  # its parents, so that its own table has the answer
    right = kb.network.cpds[-1].numbers.floats.reshape(4, 2)[1, 0]
    found = kb.estimate("G59_59", given, samples=3000)
    assert abs(found.value - right) < found.high - found.low < 0.06
    given = {f"G{i}_{j}": True for i in (57, 59) for j in range(60)}
    found = kb.estimate("G30_30", given, samples=1000)
    assert found.high - found.low < 0.15


def test_rare_causes_that_the_proposal_cannot_find_are_refused():
    causes = [f"F{i}" for i in range(6)]
    text = "".join(f"P({name}) = 0.001\n" for name in causes)
    for i, (a, b) in enumerate(combinations(causes, 2)):
        text += f"P(S{i} | {a} xor {b}) = 1\nP(S{i} | otherwise) = 1e-9\n"
    kb, given = probkb.loads(text), {f"S{i}": True for i in range(15)}
    assert kb.estimate("F0", given).value == pytest.approx(kb.P("F0", given), abs=0.01)
    kb.limits = NO_ROOM
    with pytest.raises(TooLarge, match="never met could carry the weight"):
        kb.estimate("F0", given)


def test_impossible_evidence():
    kb = probkb.load("weather")
    with pytest.raises(ImpossibleEvidence):
        kb.estimate("Wet", "Slippery, Season = summer")
    kb = probkb.loads("P(A) = 0.5\nP(B) = 0.5\nP(C) = 0.5\nP(D) = 0.5")
    clash = "A xor B, B xor C, A xor C"  # apart from D, yet it must not cancel
    with pytest.raises(ImpossibleEvidence):
        kb.estimate("D", clash)
    kb.limits = NO_ROOM
    with pytest.raises(TooLarge, match="none of the 100,000 samples fits"):
        kb.estimate("D", clash)


def test_seeds_and_bad_input():
    kb = probkb.load("weather")
    assert kb.estimate("Wet") == kb.estimate("Wet", seed=0) != kb.estimate("Wet", seed=1)
    with pytest.raises(ModelError, match="100 or more"):
        kb.estimate("Wet", samples=99)
    with pytest.raises(TooLarge, match="fewer"):
        kb.estimate("Wet", samples=10**15)


def test_the_command(capsys):
    assert invoke(["ask", "burglary", "Burglary given Alarm", "--estimate", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["question"] == "P(Burglary given Alarm)"
    assert found["low"] < 156670 / 419407 < found["high"]
