"""Each kind of CPD gives the same rows however it is asked."""

from itertools import product

import numpy as np
import pytest

import probkb

TEXT = """
P(A) = {x: 0.2, y: 0.3, z: 0.5}
P(B) = 0.4
P(Rule | A = x or B) = 0.1
P(Rule | otherwise) = 0.7
Defined := Rule and not B
P(Noisy) = noisy_or(Rule: 0.5, B: 0.25)
"""
ROOTS = [f"R{i}" for i in range(8)]
WIDE = "".join(f"P({r}) = 0.5\n" for r in ROOTS) + f"Wide := atleast(3, {', '.join(ROOTS)})"
TABLE = probkb.Model().add("A", 0.5).table("T", [[0.1, 0.9], [0.6, 0.4]], parents=["A"])


@pytest.mark.parametrize("model", [TEXT, WIDE, TABLE], ids=["rules", "wide", "table"])
def test_rows_agree_with_the_distribution_in_every_world(model):
    network = probkb.loads(model).network if isinstance(model, str) else model.network()
    worlds = list(product(*map(range, network.sizes)))
    for v, cpd in enumerate(network.cpds):
        expected = list(map(cpd.distribution(network, v), worlds))
        full = cpd.full_table(network, v).exact.reshape(
            *(network.sizes[p] for p in network.parents[v]), -1
        )
        assert [list(full[tuple(w[p] for p in network.parents[v])]) for w in worlds] == expected
        rows = cpd.rows_in(network, v, np.array(worlds).T)
        assert cpd.distributions(network, v).exact[rows].tolist() == expected


def test_rows_are_labelled_as_written():
    network = probkb.loads(TEXT).network
    v = network.index("Rule")
    assert network.cpds[v].row_label(network, v, 1) == "otherwise"
    network = TABLE.network()
    assert network.cpds[1].row_label(network, 1, 1) == "not A"


def test_a_definition_with_other_numbers_is_no_definition():
    network = probkb.loads(TEXT).network
    defined, rule = (network.cpds[network.index(name)] for name in ("Defined", "Rule"))
    changed = defined.with_numbers(rule.numbers)
    assert (defined.kind, defined.has_chosen_numbers) == ("defined", False)
    assert (changed.kind, changed.has_chosen_numbers) == ("chance", True)
