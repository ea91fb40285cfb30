"""Cycles of definitions and noisy-ors, against iterating to the fixed point in each world."""

import json
import pickle
from collections import Counter
from fractions import Fraction
from itertools import combinations, product
from math import prod
from random import Random

import networkx as nx
import pytest
from pytest import approx

import probkb
from probkb import ModelError, TooLarge
from probkb.tuning import tuned
from tests.support import SHARED, needs_shared

ROOTS = ["X0", "X1", "X2", "X3"]
WAYS = {
    "tables": {"many_gates": 1000, "few_worlds": 0},
    "frontier": {"diagram_above": 0, "few_worlds": 0, "last_members": 99},
    "guesses": {"diagram_above": 0, "few_worlds": 0, "last_members": -1},
    "oxidd": {"diagram_above": 0, "few_worlds": 0, "beside_cycles": -1},
    "default": {},
}


def monotone(random, members, depth):
    """Text, and a function of a world. Only variables outside the cycle are negated."""
    if not depth:
        if random.random() < 0.6:
            name = random.choice(members)
            return random.choice([name, f"{name} != false"]), lambda w: w[name]
        name, wanted = random.choice(ROOTS), random.random() < 0.7
        return "not " * (not wanted) + name, lambda w: w[name] == wanted
    parts = [
        monotone(random, members, random.randrange(depth)) for _ in range(random.randint(2, 3))
    ]
    k, texts = random.randint(1, len(parts)), [text for text, _ in parts]
    spellings = [
        f"atleast({k}, {', '.join(texts)})",
        f"atmost({len(parts) - k}, {', '.join(f'not ({x})' for x in texts)})",
    ]
    if k in (1, len(parts)):
        spellings += ["(" + (" or " if k == 1 else " and ").join(texts) + ")"] * 4
    return random.choice(spellings), lambda w: sum(f(w) for _, f in parts) >= k


class Cyclic:
    """Four roots, of which one has a parent; members that may use one another; and an effect."""

    def __init__(self, seed, noisy=0.35, plain=False):
        self.random = random = Random(seed)
        self.members = [f"M{i}" for i in range(random.randint(2, 6))]
        self.names = [*ROOTS, *self.members, "Y"]
        self.chances = {name: Fraction(random.randint(1, 9), 10) for name in ROOTS}
        self.lines = [f"P({name}) = {self.chances[name]}" for name in ROOTS]
        self.plain, self.causes, self.noise = plain, {}, []
        if not plain:
            self.lines[3] = f"P(X3 | X0) = {self.chances['X3']}\nP(X3 | not X0) = 0.5"
        for name in self.members:
            is_noisy = random.random() < noisy and len(self.noise) < 3
            own = [monotone(random, self.members, random.randint(0, 2)) for _ in range(2)]
            chances = [Fraction(random.randint(1, 9), 10) for _ in own] if is_noisy else []
            self.causes[name] = [
                (f, len(self.noise) + i if is_noisy else None) for i, (_, f) in enumerate(own)
            ]
            self.noise += chances
            pairs = ", ".join(f"{text}: {p}" for (text, _), p in zip(own, chances))
            rule = f"{name} := {own[0][0]} or {own[1][0]}"
            self.lines.append(f"P({name}) = noisy_or({pairs})" if is_noisy else rule)
        self.lines.append("P(Y | M0) = 0.8\nP(Y | not M0) = 0.3")
        random.shuffle(self.lines)
        self.kb = probkb.loads("\n".join(self.lines))

    def settings(self):
        for states in product([True, False], repeat=4 + len(self.noise)):
            roots, acts = dict(zip(ROOTS, states)), states[4:]
            chances = self.chances | ({} if roots["X0"] or self.plain else {"X3": Fraction(1, 2)})
            every = zip([*chances.values(), *self.noise], states)
            yield roots, acts, prod(p if holds else 1 - p for p, holds in every)

    def settled(self, roots, acts, forced):
        world, before = roots | dict.fromkeys(self.members, False) | forced, None
        while world != before:
            before = world
            world = before | {
                name: any(f(before) and (i is None or acts[i]) for f, i in causes)
                for name, causes in self.causes.items()
                if name not in forced
            }
        return world

    def worlds(self, forced=None):
        found = Counter()
        for roots, acts, p in self.settings():
            world = self.settled(roots, acts, forced or {})
            q = Fraction(8 if world["M0"] else 3, 10)
            for y in True, False:
                found[tuple((world | {"Y": y})[x] for x in self.names)] += p * (q if y else 1 - q)
        return [(dict(zip(self.names, states)), p) for states, p in found.items()]

    def literals(self, count, among=None):
        return {
            x: self.random.random() < 0.5 for x in self.random.sample(among or self.names, count)
        }


def weight(worlds, *parts):
    return sum(p for w, p in worlds if all(own.items() <= w.items() for own in parts))


def truths(world):
    return {name: state == "true" for name, state in world.items()}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", range(30))
def test_random_cycles_mean_their_least_fixed_point(seed, way):
    with tuned(**WAYS[way]):
        model = Cyclic(seed)
        kb = model.kb
        for forced in {}, model.literals(1, model.members):
            worlds, do = model.worlds(forced), forced or None
            for _ in range(3):
                asked, seen = model.literals(2), model.literals(2)
                if not (total := weight(worlds, seen)):
                    with pytest.raises(probkb.ImpossibleEvidence):
                        kb.P(asked, seen, do=do)
                    continue
                right = weight(worlds, asked, seen) / total
                assert kb.P(asked, seen, do=do, exact=True) == right
                assert kb.P(asked, seen, do=do) == approx(right, abs=1e-12)
                found = kb.posteriors(given=seen, do=do)
                rights = {x: weight(worlds, seen, {x: True}) / total for x in model.names}
                assert {x: found[x]["true"] for x in found} == approx(rights, abs=1e-12)
                (best,) = kb.most_probable(given=seen, do=do)
                most = max(p for w, p in worlds if seen.items() <= w.items())
                assert best.p == approx(most / total) and weight(worlds, truths(best)) == most
                some = model.random.sample(model.names, 3)
                (best,) = kb.most_probable(*some, given=seen, do=do)
                cases = (dict(zip(some, x)) for x in product([True, False], repeat=3))
                assert best.p == approx(max(weight(worlds, x, seen) for x in cases) / total)


@pytest.mark.parametrize("seed", range(12))
def test_the_listed_worlds_and_a_saved_file_agree(seed):
    model = Cyclic(seed)
    worlds, asked = model.worlds(), model.literals(2)
    assert model.kb.P(asked, exact=True, engine="worlds") == weight(worlds, asked)
    for kb in probkb.loads(model.kb.source()), pickle.loads(pickle.dumps(model.kb)):
        found = [(truths(world), world.p) for world in kb.worlds(exact=True)]
        assert len(found) == len(worlds) and all(each in worlds for each in found)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", range(12))
def test_samples_and_estimates(seed, way):
    with tuned(**WAYS[way]):
        model = Cyclic(seed, noisy=0.6)
        worlds = model.worlds()
        name = model.random.choice(model.members)
        for seen in {}, {name: weight(worlds, {name: True}) > 0.3}:
            draws = model.kb.sample(4000, given=seen or None, seed=seed)
            counts = Counter(tuple(truths(world)[x] for x in model.names) for world in draws)
            possible = {tuple(w.values()): p for w, p in worlds if seen.items() <= w.items()}
            total = sum(possible.values())
            assert counts.keys() <= possible.keys()
            assert all(abs(counts[w] / 4000 - p / total) < 0.035 for w, p in possible.items())
            found = model.kb.estimate("M1", given=seen or None, samples=20_000, seed=seed)
            assert found.value == approx(weight(worlds, seen, {"M1": True}) / total, abs=0.02)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", range(15))
def test_importance_and_cut_sets(seed, way):
    with tuned(**WAYS[way]):
        model = Cyclic(seed, noisy=0.3 * (seed % 2), plain=True)
        worlds, top = model.worlds(), {"M0": seed % 3 > 0}
        if weight(worlds, top) in (0, 1):
            assert not any(model.kb.cut_sets(top))
            return
        for event, measures in model.kb.importance(top).items():
            name, holds = event.removeprefix("not "), not event.startswith("not ")
            with_it, without = (
                weight(worlds, top, {name: x}) / weight(worlds, {name: x})
                for x in (holds, not holds)
            )
            assert name in ROOTS and measures.birnbaum == approx(with_it - without, abs=1e-12)
        terms = [
            dict(zip(names, states))
            for size in range(5)
            for names in combinations(ROOTS, size)
            for states in product([True, False], repeat=size)
        ]
        sure = [x for x in terms if weight(worlds, x, top) == weight(worlds, x)]
        minimal = [x for x in sure if not any(y.items() < x.items() for y in sure)]
        found = list(map(truths, model.kb.cut_sets(top, 100)))
        assert len(found) == len(minimal) and all(x in minimal for x in found)


@pytest.mark.parametrize("seed", range(25))
def test_separation_implies_independence(seed):
    model = Cyclic(seed)
    worlds = model.worlds()
    for _ in range(15):
        x, y, *given = model.random.sample(model.names, model.random.randint(2, 6))
        if not model.kb.independent(x, y, given):
            given = sorted(model.kb.markov_blanket(x) - {y})
            if y in model.kb.markov_blanket(x):
                continue
        for seen in {tuple(w[z] for z in given) for w, _ in worlds}:
            z, a, b = dict(zip(given, seen)), {x: True}, {y: True}
            both = weight(worlds, a, b, z) * weight(worlds, z)
            assert both == weight(worlds, a, z) * weight(worlds, b, z)


@pytest.mark.parametrize("seed", range(20))
def test_counterfactuals_share_the_noise(seed):
    model = Cyclic(seed, plain=True)
    had, seen = model.literals(1, model.names[:-1]), model.literals(1, model.members)
    cases = [
        (model.settled(roots, acts, had)["M1"], p)
        for roots, acts, p in model.settings()
        if seen.items() <= model.settled(roots, acts, {}).items()
    ]
    if cases:
        found = model.kb.counterfactual("M1", had=had, given=seen, exact=True)
        right = sum(p for holds, p in cases if holds) / sum(p for _, p in cases)
        assert found.low == found.high == right


@needs_shared
def test_the_shared_cases():
    cases = json.loads((SHARED / "language.json").read_text())
    cases = [case for case in cases if case["part"] == "recursion"]
    assert cases
    for case in cases:
        if case["value"] is None:
            with pytest.raises(ModelError):
                probkb.loads(case["model"])
        else:
            assert probkb.loads(case["model"]).ask(case["ask"]) == approx(case["value"])


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ("A := X and not C", "A negates C"),
        ("A := X xor C", "A negates C"),
        ("A := C -> X", "A negates C"),
        ("A := exactly(1, X, C)", "A negates C"),
        ("A := X if C else not X", "A negates C"),
        ("A := C = false", "A negates C"),
        ("P(A) = noisy_or(not C: 0.5)", "A negates C"),
        ("A := count(X, C) >= 1", "A has C in a comparison.*write atleast"),
        ("P(A | C) = 1\nP(A | not C) = 0", "A is no noisy-or"),
        ("P(A) = 0.1 + 0.5*C", "A is no noisy-or"),
    ],
)
def test_any_other_cycle_is_an_error_that_shows_it(rule, fault):
    text = f"P(X) = 0.3\nB := A or D\nC := B\nD := B\n{rule}"
    cycle = r"A \(line 5\) -> B \(line 2\) -> C \(line 3\) -> A \(line 5\), and "
    with pytest.raises(ModelError, match=cycle + fault):
        probkb.loads(text)


def test_a_cycle_may_be_negated_from_outside_and_beside_terms():
    kb = probkb.loads(
        "P(X) = 0.3\nA := B\nB := A\nC := not A and X or D\nD := C\nSelf := Self\n"
        "N := count(C, D)\nT ~ Normal(0, 1)\nE := F or T > 0\nF := E and X"
    )
    assert [kb.P(x) for x in ("A", "Self", "D", "N = 2", "F")] == approx([0, 0, 0.3, 0.3, 0.15])


def test_an_edit_can_close_a_cycle_and_open_it():
    kb = probkb.loads("P(X) = 0.3\nP(Y) = 0.5\nA := X\nB := A or Y")
    kb.edit("A := X or B")
    assert kb.P("A") == approx(0.65)
    with pytest.raises(ModelError, match="A negates B"):
        kb.edit("A := X and not B")
    kb.edit("B := Y")
    kb.edit("A := X and not B")
    assert kb.P("A") == approx(0.15)


SMOKERS = """
param q = 0.2
P(A) = noisy_or(true: 0.1, B: q)
P(B) = noisy_or(true: 0.3, A: q)
"""


def test_params_slopes_and_fitting():
    kb = probkb.loads(SMOKERS)
    assert str(kb.P("A", exact=True)) == "27*q/100 + 1/10"
    assert kb.sensitivity("A").params["q"] == approx(0.27)
    assert kb.check_axioms() and kb.prove("P(A) >= 0.1")
    fitted = probkb.fit(kb, kb.with_params(q=0.6).sample(20_000, seed=0))
    assert fitted.P("A, B") == approx(kb.with_params(q=0.6).P("A, B"), abs=0.01)


def test_what_needs_the_chain_rule_is_refused_by_name(tmp_path):
    kb = probkb.loads(SMOKERS).with_params(q=0.2)
    for call in (
        lambda: kb.save(tmp_path / "cycle.bif"),
        lambda: kb.reorder(["B", "A"]),
        lambda: kb.prove("P(A) < 1", any_numbers=True),
    ):
        with pytest.raises(ModelError, match="A depends on itself through a cycle"):
            call()
    assert "does not hold in a cycle" in str(kb.explain("A", given="B"))


def test_decisions_and_time():
    kb = probkb.loads(
        "decide Fix in {yes, no}\nP(X) = 0.3\nA := B or X\nB := A or Fix = yes\n"
        "decide Go in {yes, no} after A\nU(B, Go = yes) = 10\nU(Fix = yes) = -6\nU(Go = yes) = -2"
    )
    assert kb.decide().utility == approx(0.3 * 8)
    kb = probkb.loads(
        "P(A[0]) = 0.5\nP(A[t]) = noisy_or(A[t-1]: 0.5, B[t]: 0.4) for t in 1..\n"
        "P(B[t]) = noisy_or(true: 0.1, A[t]: 0.7) for t in 1.."
    )
    seen = [True, False, True, True, False, True, True]
    given = {f"B[{t}]": x for t, x in enumerate(seen, 1)}
    assert kb.P("A[1]") == approx(1 - 0.75 * 0.96)
    assert kb.filter({"B": seen})["A"]["true"][-1] == approx(kb.P("A[7]", given))
    assert kb.smooth({"B": seen})["A"]["true"][2] == approx(kb.P("A[3]", given))


MESH = """
set Node = {a for (a, b) in Link} + {b for (a, b) in Link}
P(Up[a, b]) = 0.9 for (a, b) in Link
Reach[0] := true
Reach[n] := (any(Reach[a] and Up[a, n] for (a, n) in Link)
    or any(Reach[b] and Up[n, b] for (n, b) in Link)) for n in Node if n != 0
"""


def mesh(graph):
    return probkb.loads(MESH, sets={"Link": nx.convert_node_labels_to_integers(graph).edges})


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", range(6))
def test_reach_is_connection(seed, way):
    graph = nx.gnm_random_graph(7, 11, seed=seed)
    graph.add_edge(0, 6)
    right = Counter()
    for up in product([True, False], repeat=len(graph.edges)):
        reached, links = {0}, [set(edge) for edge, x in zip(graph.edges, up) if x]
        for _ in graph:
            reached.update(*(link for link in links if link & reached))
        right[frozenset(reached)] += 0.9 ** sum(up) * 0.1 ** (len(up) - sum(up))
    with tuned(**WAYS[way]):
        kb = mesh(graph)
        for nodes in {3}, {2, 5}, set(graph):
            found = kb.P({f"Reach[{n}]": True for n in nodes})
            assert found == approx(sum(p for own, p in right.items() if own >= nodes), rel=1e-12)


@pytest.mark.parametrize("way", WAYS)
def test_nodes_that_fail_two_sources_and_a_count(way):
    links = [(0, 1), (1, 2), (2, 3), (3, 0), (1, 3), (2, 4), (3, 4)]
    text = """
        P(Up[a, b]) = 0.7 for (a, b) in Link
        P(Ok[n]) = 0.8 for n in 0..4
        R[s, s] := Ok[s] for s in {0, 4}
        R[s, n] := (Ok[n] and (any(R[s, a] and Up[a, n] for (a, n) in Link)
            or any(R[s, b] and Up[n, b] for (n, b) in Link))
        ) for s in {0, 4} for n in 0..4 if n != s
    """
    both, counts = 0, Counter()
    for up, ok in product(product([0, 1], repeat=7), product([0, 1], repeat=5)):
        graph = nx.Graph(x for x, works in zip(links, up) if works and ok[x[0]] and ok[x[1]])
        first, last = (nx.node_connected_component(graph, s) if s in graph else {s} for s in (0, 4))
        p = 0.7 ** sum(up) * 0.3 ** (7 - sum(up)) * 0.8 ** sum(ok) * 0.2 ** (5 - sum(ok))
        both += p * (2 in first and 1 not in last)
        counts[len(first) * ok[0]] += p
    with tuned(**WAYS[way]):
        kb = probkb.loads(text, sets={"Link": links})
        assert kb.P("R[0, 2] and not R[4, 1]") == approx(both)
        assert {k: kb.P(f"exactly({k}, R[0, *])") for k in range(6)} == approx(counts)


def test_a_grid_of_eight_by_eight():
    # The value is Graphillion's.
    assert mesh(nx.grid_2d_graph(8, 8)).P("Reach[63]") == approx(0.975661264, abs=1e-9)


def test_a_long_cycle_and_a_dense_one():
    assert mesh(nx.cycle_graph(400)).P("Reach[200]") == approx(1 - (1 - 0.9**200) ** 2, rel=1e-6)
    kb = probkb.loads(
        "P(Seed[i]) = 0.3 for i in 1..14\n"
        "On[i] := Seed[i] or atleast(5, On[j] for j in 1..14 if j != i) for i in 1..14"
    )
    assert kb.P("On[1]") == approx(kb.P("Seed[1] or atleast(5, Seed[*])"))


def test_certain_links_make_no_graph_wide():
    graph = nx.gnm_random_graph(200, 900, seed=1, directed=True)
    rules = "P(Fails[n]) = 0.001 for n in 0..199\n"
    rules += "Down[a] := Fails[a] or any(Down[b] for (a, b) in Calls) for a in 0..199"
    kb = probkb.loads(rules, sets={"Calls": graph.edges})
    right = {n: 1 - 0.999 ** (1 + len(nx.descendants(graph, n))) for n in graph}
    assert kb.P("Down[0]") == approx(right[0])
    found = kb.posteriors()
    assert {n: found[f"Down[{n}]"]["true"] for n in graph} == approx(right)


def test_a_wide_graph_is_refused_and_estimated():
    kb = mesh(nx.grid_2d_graph(20, 20))
    with pytest.raises(TooLarge, match=r"the cycle of Reach\[1\].*estimate"):
        kb.P("Reach[399]")
    assert kb.P("Up[0, 1]") == approx(0.9) and kb.posteriors()["Up[0, 1]"]["true"] == approx(0.9)
    found = kb.estimate("Reach[399]", samples=20_000, seed=0)
    assert found.low < 0.97566 < found.high  # Larger grids tend to this.
    kb.tell("Reach[399]")
    assert kb.estimate("Up[0, 1]", samples=20_000, seed=0).value == approx(0.91, abs=0.01)
    assert {world["Reach[399]"] for world in kb.sample(50, seed=0)} == {"true"}
