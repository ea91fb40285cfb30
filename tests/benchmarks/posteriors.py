"""All posteriors of hard networks, and of large sparse ones. No peer is timed.

python -m tests.benchmarks.posteriors FOLDER [NETWORK ...]

FOLDER is as for `evidence`. Three of each network's posteriors are checked against questions of
their own.
"""

import math
import sys
from pathlib import Path
from random import Random

import probkb
from tests.benchmarks.evidence import cases
from tests.benchmarks.features import model_text
from tests.benchmarks.limits import timed
from tests.benchmarks.race import duration


def hard(path, given):
    kb, found = probkb.load(path), {}
    seconds = timed(lambda: found.update(kb.posteriors(given)))
    for name in Random(0).sample(list(found), 3):
        state, p = next(iter(found[name].items()))
        assert math.isclose(p, kb.P({name: state}, given), rel_tol=1e-9), name
    return seconds


def sparse(n):
    """The best of five calls, each with ten other variables observed, so each is planned anew."""
    rows = (line for line in model_text(n).splitlines() if line.startswith("P("))
    kb, random = probkb.loads("\n".join(rows)), Random(0)
    evidence = ({f"V{i}": True for i in random.sample(range(n), 10)} for _ in range(5))
    return min(timed(kb.posteriors, given) for given in evidence)


def main(folder, *names):
    probkb.warm_up()
    for n in 5000, 50_000:
        print(f"{n:,} variables: {duration(sparse(n))}", flush=True)
    for file, case in cases(Path(folder)).items():
        if (name := file.partition(".")[0]) in names or not names:
            print(f"{name}: {duration(hard(Path(folder, file), case['of']))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
