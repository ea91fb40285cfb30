"""10,000 trials of a fault tree in which each basic event has a lognormal deviate; beside SCRAM.

python -m tests.benchmarks.uncertainty FOLDER [TREE ...]

The folder is that of `fault_trees`, and the runs are timed as there: probkb loads the file and
samples, once it is imported and warm. SCRAM's time includes about 35 ms of starting.
"""

import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from lxml import etree

from tests.benchmarks.fault_trees import SECONDS, by_probkb, race

TRIALS = 10_000


def with_deviates(data):
    """Each small probability becomes a deviate whose error factor is 3. None if none does."""
    root = etree.fromstring(data)
    for number in root.findall(".//define-basic-event/float"):
        if 0 < float(number.get("value")) < 0.1:  # SCRAM refuses one that may well pass 1.
            deviate = etree.SubElement(number.getparent(), "lognormal-deviate")
            deviate.extend([number, *(etree.Element("float", value=x) for x in ("3", "0.95"))])
    return None if root.find(".//lognormal-deviate") is None else etree.tostring(root)


def timed_here(path, top):
    import probkb
    import probkb.formats.openpsa.reader  # The sample below is XMLBIF, and does not import it.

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
    def agree(ours, theirs):
        mean, error = ours
        return abs(mean - theirs) < 6 * error + 1e-5 * theirs

    ours = partial(by_probkb, module=__spec__.name, timeout=SECONDS + 5)
    race(folder, names, (ours, by_scram), agree, with_deviates)


if __name__ == "__main__":
    timed_here(*sys.argv[2:]) if sys.argv[1] == "--one" else main(*sys.argv[1:])
