"""A posterior mean given 20 new readings, beside pgmpy and pyAgrum's `clg`; and two large models.

python -m tests.benchmarks.gaussians
"""

import json
import time
from random import Random
from statistics import geometric_mean

import probkb
from tests.support import SHARED

QUESTIONS, ROUNDS = 200, 5


def equations(data):
    for name, cpd in data["cpds"].items():
        numbers = {key: own[0] for key, own in cpd["coefficients"].items()}
        yield name, numbers.pop("(Intercept)"), numbers, cpd["variance"][0] ** 0.5


def in_pgmpy(data):
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.models import LinearGaussianBayesianNetwork

    model = LinearGaussianBayesianNetwork(data["arcs"])
    model.add_nodes_from(data["nodes"])
    for name, start, slopes, sd in equations(data):
        model.add_cpds(LinearGaussianCPD(name, [start, *slopes.values()], sd, list(slopes)))
    return model


def contenders(data):
    import pandas as pd
    from pyagrum import clg

    peer, other = in_pgmpy(data), clg.CLG()
    kb = probkb.from_pgmpy(peer)
    for name, start, _, sd in equations(data):
        other.add(clg.GaussianVariable(name, start, sd))
    for name, _, slopes, _ in equations(data):
        for parent, slope in slopes.items():
            other.addArc(parent, name, slope)
    engine = clg.CLGVariableElimination(other)

    def by_pgmpy(name, readings):
        names, means, _ = peer.predict_probability(pd.DataFrame([readings]))
        return means[0][names.index(name)]

    def by_pyagrum(name, readings):
        engine.eraseAllEvidence()
        engine.updateEvidence(readings)
        return engine.posterior(name).mu()

    return {
        "probkb": lambda name, readings: kb.ask(f'E("{name}")', given=readings),
        "pgmpy": by_pgmpy,
        "pyAgrum": by_pyagrum,
    }


def race(path, random):
    data = json.loads(path.read_text())
    calls = contenders(data)
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(ROUNDS):
        drawn = (random.sample(data["nodes"], 21) for _ in range(QUESTIONS))
        work = [(name, {x: random.gauss(0, 1) for x in read}) for name, *read in drawn]
        answers = []
        for who, call in calls.items():
            start = time.perf_counter()
            answers.append([call(*each) for each in work])
            best[who] = min(best[who], (time.perf_counter() - start) / QUESTIONS)
        assert all(max(each) - min(each) < 1e-4 for each in zip(*answers))
    ratio = min(best["pgmpy"], best["pyAgrum"]) / best["probkb"]
    print(path.stem, *(f"{who} {1000 * t:.2f} ms" for who, t in best.items()), f"{ratio:.1f}×")
    return ratio


def large(title, text, given, *questions):
    start = time.perf_counter()
    kb = probkb.loads(text)
    times = [f"load {time.perf_counter() - start:.2f} s"]
    for question in questions:
        start = time.perf_counter()
        kb.ask(question, given)
        times.append(f"{question} {time.perf_counter() - start:.2f} s")
    print(f"{title}:", ", ".join(times))


def main():
    random, paths = Random(0), sorted((SHARED / "networks" / "gaussian").glob("*.json"))
    print(f"geometric mean {geometric_mean(race(path, random) for path in paths):.1f}×")
    for n in 1000, 10_000:
        chain = f"X[0] ~ Normal(0, 1)\nX[i] ~ Normal(0.9*X[i-1], 1) for i in 1..{n}"
        readings = {f"X[{i}]": random.gauss(0, 2) for i in range(10, n + 1, 10)}
        large(f"A chain of {n:,}", chain, readings, "E(X[55])", "E(X[56])", "X[55] > 0")
    for n in 100, 1000:
        causes = (
            f"P(C[i]) = 0.001 for i in 1..{n}\n"
            "P(Pain) = noisy_max({none, mild, severe}, C[*]: {mild: 0.5, severe: 0.1})"
        )
        large(f"A noisy-max of {n:,}", causes, "Pain = severe", "C[5]", "C[6]")


if __name__ == "__main__":
    main()
