"""Load a mesh of two-way links, and ask whether one node reaches another; beside two peers.

python -m tests.benchmarks.reach [GRAPH ...]

Each run is a process of its own, stopped after 30 s, and the best of three counts if they are
quick. Imports are not timed. The links come in a random order, and the two nodes lie far apart.
Graphillion counts with the better of its two orders, and ProbLog uses SDDs.
"""

import json
import math
import subprocess
import sys
import time
from functools import partial
from random import Random
from statistics import geometric_mean

import networkx as nx

from tests.benchmarks.fault_trees import SECONDS, best

GRAPHS = [
    *("grid-4", "grid-5", "grid-6", "grid-8", "grid-9", "grid-10"),
    *("near-30", "near-85", "near-200", "thinned-7", "thinned-13", "thinned-16"),
    *("hubs-15", "hubs-40", "hubs-60", "homed-300"),
]
MODEL = """
set Node = {a for (a, b, p) in Link} + {b for (a, b, p) in Link}
P(Up[a, b]) = p for (a, b, p) in Link
Reach[SOURCE] := true
Reach[n] := (any(Reach[a] and Up[a, n] for (a, n, p) in Link)
    or any(Reach[b] and Up[n, b] for (n, b, p) in Link)) for n in Node if n != SOURCE
"""


def graph_of(kind, size, random):
    """A grid; points with their three nearest; a grid with gaps; or hubs, with two links a node."""
    if kind == "hubs":
        return nx.barabasi_albert_graph(size, 2, seed=random)
    if kind == "homed":
        graph = nx.complete_graph(6)
        graph.add_edges_from((n, hub) for n in range(6, size) for hub in random.sample(range(6), 2))
        return graph
    graph = nx.complete_graph(size) if kind == "near" else nx.grid_2d_graph(size, size)
    places = {n: (random.random(), random.random()) for n in graph}
    for a, b in graph.edges:
        graph[a][b]["weight"] = math.dist(places[a], places[b])
    kept = nx.minimum_spanning_tree(graph)
    for n, links in graph.adjacency() if kind == "near" else ():
        kept.add_edges_from((n, m) for m in sorted(links, key=lambda m: links[m]["weight"])[:3])
    if kind == "thinned":
        kept.add_edges_from(link for link in graph.edges if random.random() < 0.45)
    return graph if kind == "grid" else kept


def problem(name):
    kind, size = name.split("-")
    graph = nx.convert_node_labels_to_integers(
        graph_of(kind, int(size), random := Random(f"{kind} of {size}"))
    )
    ends = [0]
    for _ in range(2):
        distances = nx.shortest_path_length(graph, ends[-1])
        ends.append(max(distances, key=distances.get))
    links = [(a, b, random.randint(80, 99) / 100) for a, b in graph.edges]
    return random.sample(links, len(links)), *ends[1:]


def by_probkb():
    import probkb

    def reach(links, source, target):
        text = MODEL.replace("SOURCE", str(source))
        return probkb.loads(text, sets={"Link": links}).P(f"Reach[{target}]")

    probkb.warm_up()
    reach(*problem("grid-5"))
    return reach


def by_graphillion(order):
    from graphillion import GraphSet

    def reach(links, source, target):
        GraphSet.set_universe([(a, b) for a, b, _ in links], traversal=order)
        return GraphSet.reliability({(a, b): p for a, b, p in links}, [source, target])

    return reach


def by_problog():
    from problog import get_evaluatable
    from problog.program import PrologString

    def reach(links, source, target):
        facts = " ".join(f"{p}::up({a},{b})." for a, b, p in links)
        rules = "reach(Y) :- reach(X), up(X,Y). reach(Y) :- reach(X), up(Y,X)."
        program = PrologString(f"{facts} reach({source}). {rules} query(reach({target})).")
        return sum(get_evaluatable("sdd").create_from(program).evaluate().values())

    return reach


WAYS = {
    "probkb": by_probkb,
    "bfs": partial(by_graphillion, "bfs"),
    "greedy": partial(by_graphillion, "greedy"),
    "ProbLog": by_problog,
}


def timed_here(way, name):
    reach, work = WAYS[way](), problem(name)
    start = time.perf_counter()
    p = reach(*work)
    print(json.dumps([time.perf_counter() - start, p]))


def timed(way, name):
    command = [sys.executable, "-m", __spec__.name, "--one", way, name]
    done = subprocess.run(command, capture_output=True, timeout=SECONDS + 2)
    return (math.inf, None) if done.returncode else tuple(json.loads(done.stdout))


def main(*names):
    ratios = {"Graphillion": [], "ProbLog": []}
    print(f"{'graph':11} {'links':>5} {'probkb':>8} {'Graphillion':>19} {'ProbLog':>19}")
    for name in names or GRAPHS:
        found = {way: best(timed, way, name) for way in WAYS}
        answers = [p for _, p in found.values() if p is not None]
        assert all(math.isclose(p, answers[0], rel_tol=1e-8) for p in answers), (name, found)
        ours, cells = found["probkb"][0], []
        for peer, ways in zip(ratios, (["bfs", "greedy"], ["ProbLog"])):
            theirs = min(found[way][0] for way in ways)
            ratios[peer] += [theirs / ours] * (max(theirs, ours) < math.inf)
            cells.append(f"{theirs:10.3f} {theirs / ours:7.2f}×")
        print(f"{name:11} {len(problem(name)[0]):5} {ours:8.3f}", *cells, flush=True)
    for peer, own in ratios.items():
        if own:
            mean = geometric_mean(own)
            print(
                f"{peer}, on the {len(own)} that both answered: {mean:.1f}×, worst {min(own):.2f}×"
            )


if __name__ == "__main__":
    timed_here(*sys.argv[2:]) if sys.argv[1:2] == ["--one"] else main(*sys.argv[1:])
