"""Networks as plain arrays, and the random work that every contender is given."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

import probkb
from probkb.logic.words import quote, quote_state
from tests.benchmarks.data import public_network, public_networks

CONNECTIVES = {
    "and": np.logical_and,
    "or": np.logical_or,
    "xor": np.logical_xor,
    "implies": lambda a, b: ~a | b,
}
RANDOM_SIZES = (60, 300, 3000)


@dataclass
class Arrays:
    """`tables[v]` has an axis for each of `parents[v]`, then one for v's states."""

    name: str
    names: list
    states: list
    parents: list
    tables: list
    order: list
    path: object = None

    def knowledge_base(self):
        if self.path:
            return probkb.load(self.path)
        model = probkb.Model()
        for name, states, parents, table in zip(self.names, self.states, self.parents, self.tables):
            model.table(name, table, states, [self.names[p] for p in parents])
        return probkb.KnowledgeBase(model)

    @property
    def inner(self):
        """The variable whose posterior is read."""
        return self.order[len(self.names) // 2]

    def leaves(self, random, most):
        leaves = sorted(set(range(len(self.names))).difference(*self.parents))
        return random.permutation(leaves)[:most].tolist()

    def sample(self, random, n):
        """A column of states for each variable. Evidence taken from these is never impossible."""
        columns = {}
        for v in self.order:
            rows = self.tables[v].cumsum(axis=-1)[tuple(columns[p] for p in self.parents[v])]
            drawn = (random.random((n, 1)) * rows[..., -1:] >= rows).sum(axis=1)
            columns[v] = drawn.astype(np.int16)
        return columns


def network_names():
    return list(public_networks()) + [
        f"random{n}{zeros}" for n in RANDOM_SIZES for zeros in ("", "z")
    ]


def network(name, seed):
    if name.startswith("random"):
        return _random(name, int(name.strip("randomz")), name.endswith("z"), seed)
    return from_file(public_network(name))


def from_file(path):
    net, name = probkb.load(path).network, path.name.partition(".")[0]
    tables = [
        net.cpds[v].full_table(net, v).floats.reshape([net.sizes[u] for u in (*net.parents[v], v)])
        for v in range(len(net))
    ]
    names, states = zip(*((variable.name, variable.states) for variable in net.variables))
    return Arrays(name, names, states, net.parents, tables, net.order, path)


def _random(name, n, zeros, seed):
    """2 to 4 states and up to 3 parents among the 10 before. With zeros, a third of entries."""
    random = np.random.default_rng([seed, n])
    sizes = random.integers(2, 5, n).tolist()
    parents, tables = [], []
    for v in range(n):
        parents.append(
            random.permutation(range(max(0, v - 10), v))[: random.integers(1, 4)].tolist()
        )
        table = random.random([sizes[u] for u in (*parents[v], v)]) + 0.02
        if zeros:
            table[(random.random(table.shape) < 0.5) & (table < table.max(-1, keepdims=True))] = 0
        tables.append(table / table.sum(axis=-1, keepdims=True))
    states = [tuple(f"s{k}" for k in range(size)) for size in sizes]
    return Arrays(name, [f"V{v}" for v in range(n)], states, parents, tables, range(n))


# A sentence is ("is", variable, state), ("not", sentence) or (connective, left, right).


def sentence(net, random, atoms, among=None):
    if atoms == 1:
        v = int(random.choice(among or len(net.names)))
        tree = "is", v, int(random.integers(len(net.states[v])))
    else:
        left = int(random.integers(1, atoms))
        word = list(CONNECTIVES)[random.integers(len(CONNECTIVES))]
        tree = word, sentence(net, random, left, among), sentence(net, random, atoms - left, among)
    return ("not", tree) if random.random() < 0.2 else tree


def questions(net, random, n, among=None):
    """A 4-atom sentence, and a 3-atom condition that holds in some possible world."""
    worlds, pairs = net.sample(random, n), []
    for i in range(n):
        given = sentence(net, random, 3, among)
        pairs.append(
            (sentence(net, random, 4, among), given if truth(given, worlds)[i] else ("not", given))
        )
    return pairs


def truth(tree, world):
    if tree[0] == "is":
        return world[tree[1]] == tree[2]
    parts = [truth(part, world) for part in tree[1:]]
    return ~parts[0] if tree[0] == "not" else reduce(CONNECTIVES[tree[0]], parts)


def text(net, tree):
    if tree[0] == "is":
        return f"{quote(net.names[tree[1]])} = {quote_state(net.states[tree[1]][tree[2]])}"
    parts = [text(net, p) if p[0] in ("is", "not") else f"({text(net, p)})" for p in tree[1:]]
    return f"not {parts[0]}" if tree[0] == "not" else f" {tree[0]} ".join(parts)


def mentioned(tree):
    if tree[0] == "is":
        return [tree[1]]
    return list(dict.fromkeys(v for part in tree[1:] for v in mentioned(part)))


def nodes(net, *trees):
    """Deterministic nodes (name, parents, table) for peers without sentences, and each tree's top.

    A sentence is one table where that has at most 64 rows, and otherwise one per connective.
    """
    made = []

    def node(tree, sizes):
        grid = dict(zip(sizes, np.indices(list(sizes.values()))))
        holds = truth(tree, grid)
        parents = [v if isinstance(v, str) else net.names[v] for v in sizes]
        made.append((f"sentence{len(made)}", parents, np.stack([holds, ~holds], -1).astype(float)))
        return "is", made[-1][0], 0

    def sizes_of(tree):
        return {v: 2 if isinstance(v, str) else len(net.states[v]) for v in mentioned(tree)}

    def split(tree):
        if tree[0] == "is":
            return tree
        tree = tree[0], *map(split, tree[1:])
        return tree if tree[0] == "not" else node(tree, sizes_of(tree))

    tops = []
    for tree in trees:
        if np.prod(list(sizes_of(tree).values())) > 64:
            tree = split(tree)
        tops.append(tree[1] if tree[0] == "is" else node(tree, sizes_of(tree))[1])
    return made, tops
