"""Draws, against the sum over worlds."""

import pickle
from collections import Counter
from math import sqrt
from random import Random

import numpy as np
import pytest

import probkb
from probkb import ImpossibleEvidence, KnowledgeBase, Limits, Model, ModelError, TooLarge
from probkb.engine.passes import backtracking as traceback
from tests.decisions.support import random_beliefs, rare, table, tell_some, wide_kb
from tests.random_models import chain, grid
from tests.support import resolved_sentence


def assert_fits(samples, right, names=None):
    """Nothing impossible is drawn, and Pearson's statistic is within 5 deviations of its mean."""
    n, columns = len(samples), samples.columns
    counts = Counter(zip(*(columns[name].tolist() for name in names or columns)))
    assert counts.keys() <= right.keys()
    cells = [(counts[key], n * float(p)) for key, p in right.items() if n * p >= 10]
    cells.append((n - sum(seen for seen, _ in cells), n - sum(due for _, due in cells)))
    statistic = sum((seen - due) ** 2 / max(due, 10) for seen, due in cells)
    assert statistic < len(cells) + 5 * sqrt(2 * len(cells)) + 5


@pytest.mark.parametrize("seed", range(40))
def test_against_worlds(seed, tune):
    if seed % 2:
        tune(held_weights=4)
    random = Random(seed)
    kb = random_beliefs(random, random.randint(1, 7))
    assert_fits(kb.sample(20_000, seed=seed), table(kb))


@pytest.mark.parametrize("seed", range(6))
def test_wide_tables(seed):
    random = Random(seed)
    kb = tell_some(wide_kb(random, 8), random) if seed % 2 else wide_kb(random, 8)
    assert_fits(kb.sample(40_000, seed=seed), table(kb))


def test_conditions_and_interventions():
    kb = probkb.load("weather")
    for options in {"given": "Wet or Slippery"}, {"given": "Wet", "do": "Weather = sun"}:
        assert_fits(kb.sample(20_000, seed=0, **options), table(kb, **options))


def test_however_rare_the_condition():
    assert_fits(rare().sample(20_000, "Seen", seed=0), table(rare(), given="Seen"))
    given = {f"X{i}": i % 4 == 0 for i in range(0, 2000, 2)}
    kb = chain(2000)
    assert kb.log_P(given) < -1500
    right = {(state,): p for state, p in kb.distribution("X1001", given=given).items()}
    assert_fits(kb.sample(2000, given, seed=0), right, ["X1001"])


def test_a_grid_too_large_for_exact_answers():
    kb = grid(60, Random(0))
    names = ["G1_1", "G2_2", "G0_59"]
    right = dict(kb.distribution(*names, given="G3_3"))
    assert_fits(kb.sample(1000, "G3_3", seed=0), right, names)
    with pytest.raises(TooLarge):
        kb.sample(10, "G59_59")


def test_under_a_small_memory_limit_draws_are_right_in_any_part():
    kb, names = grid(10, Random(0)), ["G4_4", "G5_5", "G4_5", "G5_4", "G8_9"]
    right = dict(kb.distribution(*names, given="G9_9"))
    kb.limits = Limits(memory=50_000)
    product = kb.beliefs.prepare(given=resolved_sentence(kb.network, "G9_9")).factors()
    fixed = traceback.cutset(product, traceback.Goal(), kb.limits)
    samples = kb.sample(1500, "G9_9", seed=0)
    assert_fits(samples, right, names)
    name = kb.network.variables[fixed[-1]].name
    right = {(state,): p for state, p in kb.distribution(name, given="G9_9").items()}
    assert_fits(samples[:300], right, [name])


def test_a_hundred_parents_cost_what_is_written():
    names, model = [f"C{i}" for i in range(100)], Model()
    for name in names:
        model.add(name, 0.01)
    model.define("Any", " or ".join(names)).noisy_or("Sign", dict.fromkeys(names, 0.5))
    kb = KnowledgeBase(model)
    for given in None, "Sign":
        right = {
            key: p for key, p in kb.distribution("Any", "Sign", "C7", given=given).items() if p
        }
        assert_fits(kb.sample(5000, given, seed=0), right, ["Any", "Sign", "C7"])


def test_continuous_variables_get_real_values():
    kb = probkb.load("fever")
    columns = kb.sample(20_000, "Shivers", seed=0).columns
    assert ((columns["Temp"] >= 38) == (columns["Fever"] == "true")).all()
    assert (columns["Temp"] > 39.3).mean() == pytest.approx(
        kb.P("Temp > 39.3", "Shivers"), abs=0.01
    )
    read = kb.sample(20_000, "Temp = 38", seed=0)
    assert set(read.columns["Temp"]) == {38} == {kb.sample(1, do="Temp = 38")[0]["Temp"]}
    assert (read.columns["Flu"] == "true").mean() == pytest.approx(0.494, abs=0.015)


def test_more_states_than_a_byte_holds():
    kb = KnowledgeBase(Model().table("Die", [[1 / 400] * 400], range(400)))
    assert_fits(kb.sample(20_000, seed=0), {(str(i),): 1 / 400 for i in range(400)})


def test_samples_are_a_sequence_of_dicts():
    kb = probkb.load("weather")
    samples = kb.sample(1500, seed=1)
    assert samples == kb.sample(1500, seed=1) != kb.sample(1500, seed=2)
    assert kb.sample(50) != kb.sample(50)
    worlds = list(samples)
    assert len(worlds) == 1500 and list(worlds[0]) == list(kb.variables)
    assert [samples[0], samples[-1], *samples[10:3:-2]] == [worlds[0], worlds[-1], *worlds[10:3:-2]]
    assert samples.columns["Weather"].tolist() == [world["Weather"] for world in worlds]
    assert pickle.loads(pickle.dumps(samples)) == worlds == samples.to_json()
    assert str(samples).endswith("… and 1,440 more samples")
    assert list(kb.sample(0)) == []
    with pytest.raises(IndexError):
        samples[1500]


def test_pandas_takes_them():
    pandas = pytest.importorskip("pandas")
    samples = probkb.load("fever").sample(20, seed=0)
    assert pandas.DataFrame(samples.columns).to_dict("records") == list(samples)
    assert pandas.DataFrame(samples).to_dict("records") == list(samples)


def test_score_and_fit_take_them():
    pytest.importorskip("narwhals")
    kb = probkb.load("dentist")
    samples = kb.sample(20_000, seed=0)
    assert kb.score(samples[:3]) == pytest.approx([kb.P(world) for world in samples[:3]])
    assert probkb.fit(kb, samples).P("Catch", "Cavity") == pytest.approx(0.9, abs=0.02)


def test_bad_input():
    kb = probkb.load("burglary")
    for n in (-1, 2.5, "3", None):
        with pytest.raises(ModelError, match="whole number"):
            kb.sample(n)
    with pytest.raises(ModelError, match="seed"):
        kb.sample(1, seed=-1)
    with pytest.raises(TooLarge, match="in parts"):
        kb.sample(10**12)
    with pytest.raises(ImpossibleEvidence):
        kb.sample(1, "Alarm and not Alarm")
    with pytest.raises(ModelError, match="Action is an open decision"):
        probkb.load("police").sample(1)
    assert probkb.load("police").sample(np.int64(1), "Action = wait")[0]["Action"] == "wait"
