"""Values and gradients for 10,000 rows, as in training a network; beside KLay and PySDD.

python -m tests.benchmarks.functions

It needs torch, which no extra installs. One call takes float32 tensors, and gives the answers and
the gradient of their weighted sum. KLay runs on the CPU, in its real semiring. PySDD has no
batches, so it takes the rows one by one, and 200 are scaled up. Compiling is timed apart.
"""

import time
from functools import reduce
from itertools import product
from operator import or_

import klay
import networkx as nx
import numpy as np
import torch
from pysdd.sdd import SddManager

import probkb
from tests.benchmarks.reach import MODEL

ROWS, ROWS_OF_PYSDD, ROUNDS = 10_000, 200, 15
LINKS = list(nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4)).edges)


def exactly_one(manager, literals):
    none, one = manager.true(), manager.false()
    for x in literals:
        none, one = none & ~x, (one & ~x) | (none & x)
    return one


def digits():
    def ours():
        kb = probkb.loads("P(D[i]) = {0..9} for i in 1..2\nSum := D[1] + D[2]")
        return kb.function("P(Sum)", "D[*]")

    def theirs(manager, x):
        valid = exactly_one(manager, x[:10]) & exactly_one(manager, x[10:])
        pairs = list(product(range(10), repeat=2))
        sums = ([x[a] & x[10 + b] for a, b in pairs if a + b == s] for s in range(19))
        return [valid & reduce(or_, own) for own in sums]

    return ours, theirs, torch.randn(ROWS, 2, 10).softmax(-1)


def one_of_100():
    def ours():
        kb = probkb.loads("P(X[i]) = 0.5 for i in 1..100")
        return kb.function("P(exactly(1, X[*]))", "X[*]")

    return ours, lambda manager, x: [exactly_one(manager, x)], torch.rand(ROWS, 100) / 50


def paths():
    def ours():
        links = {"Link": [(a, b, 0.5) for a, b in LINKS]}
        kb = probkb.loads(MODEL.replace("SOURCE", "0"), sets=links)
        return kb.function("P(Reach[15])", "Up[*, *]")

    def theirs(manager, x):
        reached, before = [manager.true()] + [manager.false()] * 15, None
        while reached != before:
            before = reached[:]
            for up, (a, b) in zip(x, LINKS):
                reached[a], reached[b] = reached[a] | reached[b] & up, reached[b] | reached[a] & up
        return [reached[15]]

    return ours, theirs, torch.rand(ROWS, len(LINKS))


def timed(work, rounds=1):
    """The best time of some rounds, and the last result."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        found = work()
        times.append(time.perf_counter() - start)
    return min(times), found


def trained(function, given, weights):
    given = given.clone().requires_grad_()
    values = function(given).reshape(len(given), -1)
    values.backward(weights)
    return values.detach(), given.grad


def by_pysdd(roots, given, are_states):
    """A state's negative literal weighs 1, since just one state of each variable holds."""
    counters, n = [root.wmc(log_mode=False) for root in roots], given.shape[1]
    found = []
    for row in given:
        weights = np.concatenate([np.ones(n) if are_states else 1 - row[::-1], row])
        for counter in counters:
            counter.set_literal_weights_from_array(weights)
            found.append(counter.propagate())
            for literal in range(1, n + 1):
                counter.literal_derivative(literal)
                are_states or counter.literal_derivative(-literal)
    return np.reshape(found, (len(given), -1))


def race(job):
    ours, theirs, given = job()
    are_states, count = given.ndim == 3, given[0].numel()

    def sdds():
        manager = SddManager(var_count=count, auto_gc_and_minimize=False)
        roots = theirs(manager, [manager.literal(i + 1) for i in range(count)])
        for root in roots:
            root.ref()
        manager.minimize()
        return manager, roots

    def layers():
        circuit = klay.Circuit()
        for root in roots:
            circuit.add_sdd(root)
        return circuit.to_torch_module(semiring="real", compile=False)

    (compiling, function), (sdd_compiling, (_, roots)) = timed(ours), timed(sdds)
    klay_compiling, module = timed(layers)

    def by_klay(x):
        return module(x.flatten(1), torch.ones(len(x), count) if are_states else None)

    weights = torch.rand(ROWS, len(roots))
    seconds, (values, slopes) = timed(lambda: trained(function, given, weights), ROUNDS)
    of_klay, (their_values, their_slopes) = timed(lambda: trained(by_klay, given, weights), ROUNDS)
    rows = given[:ROWS_OF_PYSDD].flatten(1).double().numpy()
    of_pysdd, counted = timed(lambda: by_pysdd(roots, rows, are_states), 3)
    of_pysdd *= ROWS / ROWS_OF_PYSDD
    if are_states:  # Ours has no part that would only scale a row.
        their_slopes -= (their_slopes * given).sum(-1, keepdim=True)
    checks = [values.allclose(their_values, 1e-4), slopes.allclose(their_slopes, 1e-3, 1e-4)]
    assert all(checks) and np.allclose(values[:ROWS_OF_PYSDD], counted, 1e-4), checks
    times = seconds, of_klay, of_pysdd, compiling, sdd_compiling, sdd_compiling + klay_compiling
    cells = "".join(f"{1000 * x:10.1f}" for x in times)
    print(f"{job.__name__:12}{min(of_klay, of_pysdd) / seconds:6.1f}{cells}")


if __name__ == "__main__":
    probkb.warm_up()
    torch.manual_seed(0)
    titles = "probkb", "KLay", "PySDD", "compiling:", "PySDD", "KLay"
    print(f"{'in ms':12}{'ratio':>6}" + "".join(f"{x:>10}" for x in titles))
    for each in digits, one_of_100, paths:
        race(each)
