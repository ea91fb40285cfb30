"""Load a fault tree and ask its top event, beside SCRAM.

python -m tests.benchmarks.fault_trees FOLDER [TREE ...]

The folder has Open-PSA files and `expected.json`, which names each top event. Each run is a process
of its own, stopped after 30 s, and the best of three counts if they are quick. SCRAM's time
includes about 35 ms of starting. probkb is timed once it is imported and warm.
"""

import gc
import gzip
import json
import math
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from lxml import etree

SECONDS, QUICK, REPEATS = 30, 1, 3


def timed_here(path, top):
    import probkb
    import probkb.formats.openpsa.reader  # The sample below is XMLBIF, and does not import it.

    probkb.warm_up()
    gates = "".join(f"P(E{i}) = 0.1\nG{i + 1} := G{i} xor E{i}\n" for i in range(20))
    probkb.loads(f"P(G0) = 0.1\n{gates}").P("G20")
    probkb.load(Path(__file__).parents[1] / "formats" / "samples" / "pump.xml")
    gc.collect()  # what importing left behind
    start = time.perf_counter()
    try:
        p = probkb.load(path).P(top)
    except probkb.TooLarge:
        p = None
    print(json.dumps([time.perf_counter() - start, p]))


def by_probkb(path, top, module=__spec__.name, timeout=3 * SECONDS):
    command = [sys.executable, "-m", module, "--one", path, top]
    done = subprocess.run(command, capture_output=True, check=True, timeout=timeout)
    return tuple(json.loads(done.stdout))


def by_scram(path, top):
    start = time.perf_counter()
    command = ["scram", "--bdd", "--probability", "true", "-l", "1", path]
    done = subprocess.run(command, capture_output=True, timeout=SECONDS)
    seconds = time.perf_counter() - start
    if done.returncode:
        return seconds, None
    found = etree.fromstring(done.stdout).find(f".//sum-of-products[@name='{top}']")
    return seconds, float(found.get("probability"))


def best(run, path, top):
    """Seconds, and the answer or None."""
    try:
        first = run(path, top)
        runs = [first, *(run(path, top) for _ in range((REPEATS - 1) * (first[0] < QUICK)))]
    except subprocess.TimeoutExpired:
        return math.inf, None
    seconds, p = min(runs, key=lambda each: each[0])
    return seconds, p if seconds <= SECONDS else None


def main(folder, *names):
    race(folder, names, (by_probkb, by_scram), partial(math.isclose, rel_tol=1e-5), bytes)


def race(folder, names, runs, agree, changed):
    """Time our run and theirs on each tree, as it is once `changed`."""
    cases = json.loads(Path(folder, "expected.json").read_text())
    trees = {name.removesuffix(".xml.gz"): case for name, case in cases.items() if ".xml" in name}
    ratios, answered = [], [0, 0]
    print(f"{'tree':12} {'probkb':>9} {'SCRAM':>9} {'ratio':>6}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or trees:
            path = Path(scratch, f"{name}.xml")
            if not (data := changed(gzip.decompress(Path(folder, f"{name}.xml.gz").read_bytes()))):
                continue
            path.write_bytes(data)
            both = [best(run, str(path), trees[name]["of"]) for run in runs]
            (ours, p), (theirs, q) = both
            answered = [count + (x is not None) for count, x in zip(answered, (p, q))]
            if p is None or q is None:
                note = f"no answer from {'either' if p is q else 'probkb' if q else 'SCRAM'}"
            else:
                assert agree(p, q), (name, p, q)
                ratios.append(theirs / ours)
                note = f"{ratios[-1]:6.1f}"
            print(f"{name:12} {ours:9.3f} {theirs:9.3f} {note}", flush=True)
    print(f"Answered in {SECONDS} s: {answered[0]}; SCRAM {answered[1]}")
    if ratios:
        print(f"Geometric mean {geometric_mean(ratios):.1f}×, worst {min(ratios):.1f}×")


if __name__ == "__main__":
    timed_here(*sys.argv[2:]) if sys.argv[1] == "--one" else main(*sys.argv[1:])
