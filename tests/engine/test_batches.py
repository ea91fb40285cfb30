"""Batches, circuits and the backward pass give what single questions give."""

from random import Random

import numpy as np
import pytest

from probkb import Limits
from probkb.model import worlds
from probkb.tuning import tuned
from tests.random_models import grid, random_kb, random_sentence
from tests.support import resolved_sentence


def random_cases(random, kb, rows, gaps):
    variables = random.sample(range(len(kb.variables)), 4)
    sizes = [kb.network.sizes[v] for v in variables]
    cases = [
        [-1 if random.random() < gaps else random.randrange(k) for k in sizes] for _ in range(rows)
    ]
    return variables, np.array(cases)


def matches(world, variables, case):
    return all(state in (-1, world[v]) for v, state in zip(variables, case))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("rows", [14, 150])
def test_a_batch_gives_the_same_bits_compiled_or_not(seed, rows):
    random = Random(seed)
    kb = random_kb(random, 20, sizes=[1, 2, 3, 6])
    inference = kb.beliefs.prepare()
    formula = inference.bind(resolved_sentence(kb.network, random_sentence(random, kb.variables)))
    variables, cases = random_cases(random, kb, rows, gaps=0.2 * (seed % 2))
    results = []
    for compiled in (False, True):
        with tuned(compiled=compiled) as taken:
            results.append(inference.rows(variables, cases, [formula]).cells.tolist())
        assert bool(taken["circuit"]) == compiled
    assert results[0] == results[1]


@pytest.mark.parametrize("seed", range(8))
def test_expected_counts(seed):
    random = Random(seed)
    kb = random_kb(random, 6)
    network, inference = kb.network, kb.beliefs.prepare()
    variables, cases = random_cases(random, kb, 30, gaps=0.3)
    with tuned(compiled=seed % 2 == 0):
        counts, logs = inference.expected_counts(variables, cases, np.ones(30))
    joint, right = worlds.joint(network), {v: np.zeros(table.size) for v, table in counts.items()}
    for case, log in zip(cases.tolist(), logs):
        inside = {world: p for world, p in joint.items() if matches(world, variables, case)}
        total = sum(inside.values())
        assert np.exp(log) == pytest.approx(float(total), rel=1e-12, abs=0)
        for world, p in inside.items():
            for v in network.ancestors(v for v in variables if network.sizes[v] > 1):
                family = [*network.parents[v], v]
                cell = np.ravel_multi_index(
                    [world[u] for u in family], [network.sizes[u] for u in family]
                )
                right[v][cell] += p / total
    for v, table in right.items():
        assert counts[v].ravel()[table > 0] == pytest.approx(table[table > 0])


def test_the_backward_pass_over_slices():
    kb = grid(9, Random(0))
    inference, cases = kb.beliefs.prepare(), np.array([[0, 1], [1, -1]])
    whole = inference.expected_counts([80, 3], cases, np.array([1.0, 2.0]))
    with tuned() as taken:
        small = inference.within(Limits(memory=20_000))
        sliced = small.expected_counts([80, 3], cases, np.array([1.0, 2.0]))
    assert taken["sliced"]
    for v, table in whole.by_cpd.items():
        assert sliced.by_cpd[v] == pytest.approx(table)
    assert sliced.log_weights == pytest.approx(whole.log_weights)
