"""`fit` beside pyAgrum and pgmpy, and ten million rows scored from file to file.

python -m tests.benchmarks.tables [--data FOLDER] [counts] [em] [stream]

Every tool starts from the same pandas DataFrame of text, with the structure and the states known.
EM takes five iterations, from each tool's own start, so with a hidden variable the mean log
probabilities of the rows may differ.
"""

import logging
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import probkb
from probkb.data.parameters.fitting import fitted
from probkb.formats.tabular.files import write_file
from probkb.tuning import tuned
from tests.benchmarks.data import public_network, take_option
from tests.data.support import blanked

COUNTS = [(name, 100_000) for name in ("asia", "child", "alarm", "hepar2", "andes")]
COUNTS += [("alarm", 1000), ("alarm", 1_000_000)]
EM = [("asia", 1000), ("child", 300), ("alarm", 200)]
ITERATIONS, SMOOTHING = 5, 1
STREAMED, PATIENCE = 10_000_000, 40  # rows, and seconds for a peer


def ours(kb, frame, em):
    def run():
        options = {"iterations": ITERATIONS, "tolerance": 0} if em else {}
        return fitted(kb.network, frame, smoothing=SMOOTHING, **options).network

    with tuned(compiled=True):
        seconds, result = timed(run)
    return seconds, probkb.KnowledgeBase(result)


def pyagrum(kb, frame, em):
    import pyagrum as gum

    template = kb.to_pyagrum()
    if em:
        frame = frame.fillna("?").assign(**{x: "?" for x in kb.variables if x not in frame})

    def run():
        learner = gum.BNLearner(frame, template)
        learner.useSmoothingPrior(SMOOTHING)
        if em:
            learner.useEM(1e-300)
            learner.EMsetMaxIter(ITERATIONS)
            learner.EMdisableMinEpsilonRate()
        result = learner.learnParameters(template.dag())
        assert not em or learner.EMnbrIterations() <= ITERATIONS + 1
        return result

    seconds, result = timed(run)
    return seconds, probkb.from_pyagrum(result)


def pgmpy(kb, frame, em):
    """Its EM is for hidden variables, and drops rows with gaps, so it races only on those."""
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteEM

    states = {name: list(kb.variables[name]) for name in frame.columns}
    hidden = {name: len(own) for name, own in kb.variables.items() if name not in states}
    if frame.isna().any(axis=None):
        return None, None

    def run():
        model = DiscreteBayesianNetwork()
        model.add_nodes_from(kb.variables)
        model.add_edges_from((p, name) for name in kb.variables for p in kb.parents(name))
        model.latents = set(hidden)
        estimator = DiscreteBayesianEstimator(state_names=states, prior_type="K2")
        if em:
            options = {"max_iter": ITERATIONS, "atol": 0, "seed": 0, "show_progress": False}
            estimator = DiscreteEM(state_names=states, latent_card=hidden, **options)
        return model.fit(frame, estimator=estimator)

    seconds, result = timed(run)
    return seconds, None if em else probkb.from_pgmpy(result)


def timed(run):
    """The best of the runs that fit in a second, and the result. A long first run is the only."""
    times = []
    while len(times) < 2 or sum(times[1:]) < 1:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
        if times[0] > PATIENCE / 3:
            break
    return min(times), result


def contestant(tool, name, rows, gaps):
    """Seconds, and the mean log-likelihood of the rows under what was fitted."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    kb = probkb.load(public_network(name))
    columns = kb.sample(rows, seed=0).columns
    if gaps == "hidden":
        del columns[max(kb.variables, key=lambda x: len(kb.network.children[kb.network.index(x)]))]
    frame = pd.DataFrame(blanked(columns, 0.2) if gaps == "20% blank" else columns)
    seconds, result = tool(kb, frame, bool(gaps))
    return seconds, result and result.score(frame[:2000], log=True).mean()


def race(jobs):
    print(
        "| Network | Rows | Gaps | probkb (ms) | pyAgrum (ms) | pgmpy (ms) | Ratio | Mean log P |"
    )
    print("|---|--:|---|--:|--:|--:|--:|---|")
    for job in jobs:
        results = []
        for tool in ours, pyagrum, pgmpy:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                try:
                    results.append(pool.apply_async(contestant, (tool, *job)).get(2 * PATIENCE))
                except multiprocessing.TimeoutError:
                    results.append((np.inf, None))
                except Exception as error:
                    print(f"{tool.__name__} failed on {job}: {error!s:.200}", file=sys.stderr)
                    results.append((None, None))
        times, logs = zip(*results)
        shown = [
            "–" if t is None else "too slow" if t == np.inf else f"{t * 1e3:,.1f}" for t in times
        ]
        best = min((t for t in times[1:] if t), default=np.inf)
        ratio = f"{best / times[0]:.1f}×" if best < np.inf else "–"
        fits = ", ".join("–" if log is None else f"{log:.4f}" for log in logs)
        cells = [job[0], f"{job[1]:,}", job[2] or "none", *shown, ratio, fits]
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def stream():
    kb, step = probkb.load(public_network("alarm")), 200_000
    print("| Command | Rows | In (MB) | Seconds | Peak memory (MB) |")
    print("|---|--:|--:|--:|--:|")
    for suffix in "csv", "parquet":
        with tempfile.TemporaryDirectory() as folder:
            cases, scored = Path(folder, f"cases.{suffix}"), Path(folder, f"scored.{suffix}")
            writer = multiprocessing.get_context("spawn").Process(
                target=write_samples, args=(kb, cases, step)
            )
            writer.start()  # elsewhere, since a child's peak memory starts at its parent's
            writer.join()
            for command, more in (
                ("score", ["HYPOVOLEMIA", "--ignore", "HYPOVOLEMIA", "-o", scored]),
                ("fit", ["-o", Path(folder, "fitted.kb")]),
            ):
                words = [
                    sys.executable,
                    "-m",
                    "probkb",
                    command,
                    public_network("alarm"),
                    cases,
                    *more,
                ]
                start = time.perf_counter()
                with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
                    said = process.stdout.read()
                    usage = os.wait4(process.pid, 0)[2]
                seconds = time.perf_counter() - start
                assert f"{STREAMED:,} rows" in said, said
                peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
                print(
                    f"| {command}, {suffix} | {STREAMED:,} | {cases.stat().st_size / 1e6:,.0f} "
                    f"| {seconds:.1f} | {peak:,.0f} |",
                    flush=True,
                )


def write_samples(kb, path, step):
    drawn = [pa.record_batch(kb.sample(step, seed=seed).columns) for seed in range(2)]
    write_file(path, (drawn[i % 2] for i in range(STREAMED // step)))


def main(jobs):
    if "counts" in jobs:
        race([(*job, "") for job in COUNTS])
    if "em" in jobs:
        race([(*job, gaps) for job in EM for gaps in ("20% blank", "hidden")])
    if "stream" in jobs:
        stream()


if __name__ == "__main__":
    take_option()
    main(sys.argv[1:] or ["counts", "em", "stream"])
