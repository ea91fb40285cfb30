"""Start-up, an agent's loop, growth with size, and the limits.

python -m tests.benchmarks.limits [--data FOLDER]
"""

import gc
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from random import Random

import numpy as np

import probkb
from probkb.tuning import tuned
from tests.benchmarks import workloads
from tests.benchmarks.contenders import Lazy, ShaferShenoy
from tests.benchmarks.data import public_networks, take_option
from tests.benchmarks.race import duration, warm_up
from tests.random_models import chain, grid
from tests.support import ROOT


def timed(call, *args, **options):
    start = time.perf_counter()
    call(*args, **options)
    return time.perf_counter() - start


def row(what, result):
    print(f"| {what} | {result} |", flush=True)


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        scripts = Path(folder, "bin")
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([scripts / "pip", "install", "-q", ROOT], check=True, capture_output=True)
        options = {"check": True, "capture_output": True, "cwd": folder}
        options["env"] = os.environ | {"PYTHONPATH": ""}
        ask = [scripts / "probkb", "ask", "burglary", "P(Burglary | JohnCalls, MaryCalls)"]
        commands = ask, [scripts / "python", "-c", "import numpy"]
        runs = [[timed(subprocess.run, c, **options) for c in commands] for _ in range(15)]
    ours, theirs = map(statistics.median, zip(*runs))
    row("Start: `probkb ask burglary …`", f"{duration(ours)}, {ours / theirs:.2f}× `import numpy`")
    row(
        "The same, first run after installing",
        f"{duration(runs[0][0])}, {runs[0][0] / theirs:.2f}×",
    )


def agent_loop(rounds=10_000):
    """Each round tells a new observation, asks about a new variable, and retracts."""
    net, random = workloads.network("alarm", 0), np.random.default_rng(0)
    worlds, kb = net.sample(random, rounds), net.knowledge_base()
    pairs = random.integers(len(net.names), size=(rounds, 2)).tolist()
    work = [(told, int(worlds[told][i]), asked) for i, (told, asked) in enumerate(pairs)]

    def ours(told, state, asked):
        kb.tell({net.names[told]: net.states[told][state]})
        p = kb.P({net.names[asked]: net.states[asked][0]})
        kb.retract(0)
        return p

    def with_engine(peer):
        engine = peer.engine(peer.bn)

        def theirs(told, state, asked):
            engine.addEvidence(told, state)
            p = engine.posterior(asked)[0]
            engine.eraseEvidence(told)
            return p

        return theirs

    def run(one_round, some):
        start = time.perf_counter()
        answers = [one_round(*each) for each in some]
        return (time.perf_counter() - start) / len(some), answers

    fifths, memory = [], []
    for start in range(0, rounds, rounds // 5):
        fifths.append(run(ours, work[start : start + rounds // 5]))
        memory.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    peers = [Lazy(net), ShaferShenoy(net)]
    best, answers = min(run(with_engine(peer), work[: rounds // 5]) for peer in peers)
    assert np.allclose(answers, fifths[0][1], rtol=0, atol=1e-9)
    mean = statistics.mean(seconds for seconds, _ in fifths)
    row(
        f"{rounds:,} rounds of tell, ask and retract on alarm",
        f"{duration(mean)} a round, {best / mean:.1f}× pyAgrum. The first fifth took "
        f"{duration(fifths[0][0])} and the last {duration(fifths[-1][0])}; "
        f"peak memory grew by {memory[-1] - memory[0]:.0f} MB",
    )


def collected(call):
    """The call, once the garbage of earlier cases is gone, so that it does not pay for that."""
    gc.collect()
    return call


def growth(what, small, prepare):
    """`prepare(n)` gives the call to time, afresh each time so that no cache helps."""
    seconds, peaks = [], []
    for n in (small, 10 * small):
        seconds.append(min(timed(collected(prepare(n))) for _ in range(3)))
        call = prepare(n)
        tracemalloc.start()
        call()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    row(
        f"{what}: {small:,}, then {10 * small:,}",
        f"{duration(seconds[0])}, then {duration(seconds[1])}: {seconds[1] / seconds[0]:.0f}× "
        f"the time and {peaks[1] / peaks[0]:.0f}× the memory",
    )


def wide(n, join):
    kb, names = chain(5 * n), [f"X{i}" for i in Random(0).sample(range(5 * n), n)]
    return lambda: kb.P(join(names))


def many_terms(n):
    kb, random = probkb.load("burglary"), Random(0)
    terms = (" and ".join(random.sample(list(kb.variables), 3)) for _ in range(n))
    sentence = " or ".join(terms)
    return lambda: kb.P(sentence)


def many_rows(n):
    kb = workloads.network("random60z", 0).knowledge_base()
    rows = dict(list(kb.sample(n, seed=0).columns.items())[-20:])
    return lambda: kb.score(rows, "V0 = s0")


def grids():
    kb = grid(18, Random(0))
    free = timed(kb.P, "G17_17")
    kb.limits = probkb.Limits(memory=1 << 20)
    row("18×18 grid, far corner", f"{duration(free)}; {duration(timed(kb.P, 'G17_17'))} in 1 MiB")
    kb = grid(60, Random(0))
    for compiled in (False, True):
        start = time.perf_counter()
        try:
            with tuned(compiled=compiled):
                kb.P("G59_59")
        except probkb.TooLarge:
            how = "compiled" if compiled else "before compiling"
            row(f"60×60 grid refused, {how}", duration(time.perf_counter() - start))
    row("60×60 grid estimated from 100,000 samples", duration(timed(kb.estimate, "G59_59")))


def main():
    print("| Case | Result |\n|---|---|")
    start_up()
    with tuned(compiled=True):
        warm_up()
        if public_networks():
            agent_loop()
        growth(
            "Variables in a chain, built and asked",
            10_000,
            lambda n: lambda: chain(n).P(f"X{n - 1}"),
        )
        growth("Terms in an or over a chain", 200, lambda n: wide(n, " or ".join))
        growth("Terms in an xor", 200, lambda n: wide(n, " xor ".join))
        growth(
            "Terms in `atleast(20, …)`",
            200,
            lambda n: wide(n, lambda v: f"atleast(20, {', '.join(v)})"),
        )
        growth("Three-atom terms over burglary, as text", 1000, many_terms)
        growth("Rows scored", 20_000, many_rows)
        grids()


if __name__ == "__main__":
    take_option()
    main()
