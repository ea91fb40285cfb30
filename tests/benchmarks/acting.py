"""The most probable world, sampling and deciding, beside pyAgrum.

python -m tests.benchmarks.acting [--data FOLDER] [NETWORK …]
"""

import math
import sys
import time

import pyagrum as gum

import probkb
from probkb.tuning import tuned
from tests.benchmarks.data import public_network, take_option

NETWORKS = ["alarm", "hepar2", "win95pts", "andes", "pigs"]
QUESTIONS, SAMPLES = 10, 20_000


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def most_probable(kb):
    """With no peer: pyAgrum 3.3's mpe raises "Empty tensor" even on alarm."""
    leaves = [x.name for x, below in zip(kb.network.variables, kb.network.children) if not below]
    cases = [{name: world[name] for name in leaves[:10]} for world in kb.sample(QUESTIONS, seed=0)]
    return timed(lambda: [kb.most_probable(given=given) for given in cases])[0] / QUESTIONS


def sample(kb, network):
    ours, _ = timed(lambda: kb.sample(SAMPLES, seed=0))
    return ours, timed(lambda: gum.BNDatabaseGenerator(network).drawSamples(SAMPLES))[0]


def decide(stages):
    """A machine that may be mended at each stage, once its state is seen."""
    model, diagram = probkb.Model().add("S0", 0.5), gum.InfluenceDiagram()
    diagram.addChanceNode("S0", 2)
    diagram.cpt("S0").fillWith([0.5, 0.5])
    for t in range(stages):
        state, act, after, gain = f"S{t}", f"D{t}", f"S{t + 1}", f"U{t}"
        model.decision(act, ["true", "false"], [state, f"D{t - 1}"][: 1 + (t > 0)])
        model.add(after, 0.8, f"{state} or {act}").add(after, 0.1, "otherwise")
        model.utility(act, -3).utility(after, 2)
        diagram.addDecisionNode(act, 2)
        diagram.addChanceNode(after, 2)
        diagram.addUtilityNode(gain)
        for arc in (state, act), (state, after), (act, after), (act, gain), (after, gain):
            diagram.addArc(*arc)
        diagram.cpt(after).fillWith([0.8, 0.2] * 3 + [0.1, 0.9])
        diagram.utility(gain).fillWith([-1, 2, -3, 0])

    def theirs():
        engine = gum.ShaferShenoyLIMIDInference(diagram)
        engine.makeInference()
        return engine.MEU()["mean"]

    (our_time, choice), (their_time, right) = (
        timed(probkb.KnowledgeBase(model).decide),
        timed(theirs),
    )
    assert math.isclose(choice.utility, right, rel_tol=1e-9)
    return our_time, their_time


def report(job, name, ours, theirs=None):
    peer = " | " if theirs is None else f"{theirs * 1e3:.1f} | {theirs / ours:.2f}×"
    print(f"| {job} | {name} | {ours * 1e3:.1f} | {peer} |")


def main():
    print("| Job | Model | probkb, ms | pyAgrum, ms | Ratio |\n|---|---|---|---|---|")
    with tuned(compiled=True):
        probkb.load("weather").sample(1, "Wet")  # loads the compiled kernels
        for name in sys.argv[1:] or NETWORKS:
            kb = probkb.load(public_network(name))
            network = kb.to_pyagrum()
            report("Most probable", name, most_probable(kb))
            report(f"{SAMPLES:,} samples", name, *sample(kb, network))
        for stages in 2, 10, 100, 300:
            runs = [decide(stages) for _ in range(3)]  # each on a new model
            report("Decide", f"{stages} stages", *map(min, zip(*runs)))


if __name__ == "__main__":
    take_option()
    main()
