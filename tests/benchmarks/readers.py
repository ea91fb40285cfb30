"""`probkb.load` in each format, beside pyAgrum where it has a reader.

python -m tests.benchmarks.readers [--data FOLDER]
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pyagrum

import probkb
from probkb.formats.document import Document
from probkb.formats.files import write_file
from probkb.model.building.builder import Model
from tests.benchmarks.data import public_networks, take_option

FORMATS = "bif", "bifxml", "net", "xdsl", "uai", "dne"
PUBLIC = "asia", "alarm", "hepar2", "andes", "pathfinder", "barley", "munin"


def random_network(size, rounded=True, most_parents=4):
    """Two to four states, and hardly a repeated row. `rounded` gives six decimals, not 17."""
    random, model, widths = np.random.default_rng(size), Model(), []
    for v in range(size):
        parents = random.permutation(np.arange(max(0, v - 8), v))
        parents = parents[: random.integers(most_parents - 2, most_parents + 1)]
        widths.append(int(random.integers(2, 5)))
        rows = random.dirichlet([1] * widths[v], [widths[p] for p in parents] or None)
        if rounded:
            rows = random.multinomial(10**6, rows) / 10**6
        model.table(f"v{v}", rows, [f"s{i}" for i in range(widths[v])], [f"v{p}" for p in parents])
    return model.network()


def dne(network):
    nodes = []
    for variable, table in zip(network.variables, network.cpds):
        rows = ",\n".join(", ".join(map(repr, row)) for row in table.numbers.floats.tolist())
        states = ", ".join(f"s{i}" for i in range(len(variable.states)))
        nodes.append(
            f"node {variable.name} {{\nkind = NATURE;\nstates = ({states});\n"
            f"parents = ({', '.join(table.parents)});\nprobs = ({rows});\n}};\n"
        )
    return f"bnet random {{\n{''.join(nodes)}}};\n"


def networks():
    for size in 30, 300, 3000:
        yield "random, 6 digits", random_network(size)
    yield "random, 17 digits", random_network(30, rounded=False)
    yield "random, 17 digits", random_network(60, rounded=False, most_parents=7)
    paths = public_networks()
    for name in filter(paths.__contains__, PUBLIC):
        yield name, probkb.load(paths[name]).network


def seconds(read, path):
    """The best of as many runs as fit in half a second, and of seven at least."""
    times, end = [], time.perf_counter() + 0.5
    while len(times) < 7 or time.perf_counter() < end:
        start = time.perf_counter()
        read(str(path))
        times.append(time.perf_counter() - start)
    return min(times)


def cell(network, path):
    if path.suffix == ".dne":
        path.write_text(dne(network))
        return f"{seconds(probkb.load, path) * 1e3:,.2f}"
    write_file(Document(network), path, drop=["names"])
    ours = seconds(probkb.load, path)
    if path.suffix == ".kb":
        return f"{ours * 1e3:,.0f}"
    return f"{ours * 1e3:,.2f} ({seconds(pyagrum.loadBN, path) / ours:.1f}×)"


def main():
    print("| Network | Variables | KB |", " | ".join(FORMATS), "| kb |")
    print("|---|--:|--:|" + "--:|" * (len(FORMATS) + 1))
    with tempfile.TemporaryDirectory() as folder:
        for name, network in networks():
            cells = [cell(network, Path(folder, f"model.{format}")) for format in FORMATS]
            size = Path(folder, "model.xdsl").stat().st_size
            cells.append(cell(network, Path(folder, "model.kb")) if size < 500_000 else "–")
            print(f"| {name} | {len(network):,} | {size / 1e3:,.0f} |", " | ".join(cells), "|")


if __name__ == "__main__":
    take_option()
    main()
