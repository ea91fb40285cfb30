"""10,000 trials of a fault tree in which each basic event has a lognormal deviate; beside SCRAM.

python -m tests.benchmarks.uncertainty FOLDER [TREE ...]

The folder is that of `fault_trees`, and the runs are timed as there: probkb loads the file and
samples, once it is imported and warm. SCRAM's time includes about 35 ms of starting.
"""

import gzip
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

from lxml import etree

from tests.benchmarks.fault_trees import SECONDS, best

TRIALS = 10_000


def with_deviates(data):
    """Each probability becomes the mean of a deviate whose error factor is 3."""
    root = etree.fromstring(data)
    for number in root.findall(".//define-basic-event/float"):
        if 0 < float(number.get("value")) < 0.1:  # SCRAM refuses one that may well pass 1.
            deviate = etree.SubElement(number.getparent(), "lognormal-deviate")
            deviate.extend([number, *(etree.Element("float", value=x) for x in ("3", "0.95"))])
    return etree.tostring(root)


def timed_here(path, top):
    import probkb

    probkb.warm_up()
    gates = "".join(f"P(E{i}) = p\nG{i + 1} := G{i} xor E{i}\n" for i in range(20))
    probkb.loads(f"param p varying Beta(1, 9)\nP(G0) = p\n{gates}").uncertainty("G20")
    probkb.load(Path(__file__).parents[1] / "formats" / "samples" / "pump.xml")
    start = time.perf_counter()
    try:
        found = probkb.load(path).uncertainty(top, samples=TRIALS).values
        mean = [found.mean(), found.std() / TRIALS**0.5]
    except probkb.TooLarge:
        mean = None
    print(json.dumps([time.perf_counter() - start, mean]))


def by_probkb(path, top):
    command = [sys.executable, "-m", __spec__.name, "--one", path, top]
    done = subprocess.run(command, capture_output=True, check=True, timeout=SECONDS + 5)
    return tuple(json.loads(done.stdout))


def by_scram(path, top):
    start = time.perf_counter()
    command = f"scram --bdd --probability true -l 1 --uncertainty true --num-trials {TRIALS}"
    done = subprocess.run(
        [*command.split(), path], capture_output=True, timeout=SECONDS, check=True
    )
    seconds = time.perf_counter() - start
    return seconds, float(
        etree.fromstring(done.stdout).find(f".//measure[@name='{top}']/mean").get("value")
    )


def main(folder, *names):
    cases = json.loads(Path(folder, "expected.json").read_text())
    trees = {name.removesuffix(".xml.gz"): case for name, case in cases.items() if ".xml" in name}
    ratios, answered = [], [0, 0]
    print(f"{'tree':12} {'probkb':>9} {'SCRAM':>9} {'ratio':>6}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or trees:
            path, packed = Path(scratch, f"{name}.xml"), Path(folder, f"{name}.xml.gz")
            path.write_bytes(data := with_deviates(gzip.decompress(packed.read_bytes())))
            if b"deviate" not in data:
                continue
            both = [best(run, str(path), trees[name]["of"]) for run in (by_probkb, by_scram)]
            (ours, p), (theirs, q) = both
            answered = [count + (x is not None) for count, x in zip(answered, (p, q))]
            if p is None or q is None:
                note = f"no answer from {'either' if p is q else 'probkb' if q else 'SCRAM'}"
            else:
                assert abs(p[0] - q) < 6 * p[1] + 1e-5 * q, (name, p, q)
                ratios.append(theirs / ours)
                note = f"{ratios[-1]:6.1f}"
            print(f"{name:12} {ours:9.3f} {theirs:9.3f} {note}", flush=True)
    print(f"Answered in {SECONDS} s: {answered[0]}; SCRAM {answered[1]}")
    if ratios:
        print(f"Geometric mean {geometric_mean(ratios):.1f}×, worst {min(ratios):.1f}×")


if __name__ == "__main__":
    timed_here(*sys.argv[2:]) if sys.argv[1] == "--one" else main(*sys.argv[1:])
