"""Seeded random networks and sentences."""

from fractions import Fraction
from math import prod

from probkb import KnowledgeBase, Model


def random_row(random, size, zeros):
    weights = [0 if random.random() < zeros else random.randint(1, 9) for _ in range(size)]
    if not any(weights):
        weights[random.randrange(size)] = 1
    return [Fraction(weight, sum(weights)) for weight in weights]


def random_kb(random, n=6, sizes=(1, 2, 2, 2, 3, 4), zeros=0.25, parents=3):
    """Variables V0, V1, …, with zeros, one-state variables and separate parts."""
    model, states = Model(), {}
    for i in range(n):
        size = random.choice(sizes)
        own = ("true", "false") if size == 2 else tuple(f"s{k}" for k in range(size))
        above = random.sample(list(states), min(i, random.randint(0, parents)))
        count = prod(len(states[parent]) for parent in above)
        model.table(f"V{i}", [random_row(random, size, zeros) for _ in range(count)], own, above)
        states[f"V{i}"] = own
    return KnowledgeBase(model)


def random_atom(random, variables):
    name = random.choice(list(variables))
    states = variables[name]
    if states == ("true", "false"):
        return random.choice([name, f"not {name}"])
    if random.random() < 0.3:
        some = ", ".join(random.sample(states, random.randint(1, len(states))))
        return f"{name} {random.choice(['in', 'not in'])} {{{some}}}"
    return f"{name} {random.choice(['=', '=', '!='])} {random.choice(states)}"


def random_sentence(random, variables, atoms=4):
    """Text with this many atoms, over a mapping from names to states, using every connective."""
    if atoms == 1:
        return random_atom(random, variables)
    word = random.choice(["and", "or", "or", "xor", "->", "<->", "atleast", "atmost", "exactly"])
    width = 2 if word == "<->" else random.randint(2, atoms)
    cuts = [0, *sorted(random.sample(range(1, atoms), width - 1)), atoms]
    parts = [random_sentence(random, variables, b - a) for a, b in zip(cuts, cuts[1:])]
    if word.startswith(("at", "ex")):
        return f"{word}({random.randint(0, width + 1)}, {', '.join(parts)})"
    return random.choice(["", "", "not "]) + "(" + f" {word} ".join(parts) + ")"


def add_random_cpd(random, model, name, kind, states, chance, shares_of_zeros):
    """Add a gate, a noisy-or, a rule or a table over the variables so far. Gives its states."""

    def sentence(most):
        return random_sentence(random, states, random.randint(1, most))

    own = "true", "false"
    if kind == "gate":
        model.define(name, sentence(4))
    elif kind == "noisy":
        model.noisy_or(name, [(sentence(2), chance()) for _ in range(random.randint(1, 3))])
    elif kind == "rule":
        model.add(name, chance(), sentence(3)).add(name, chance(), "otherwise")
    else:
        own = random.choice([("s0",), own, ("s0", "s1", "s2")])
        above = random.sample(list(states), random.randint(0, 2))
        cases, zeros = prod(len(states[x]) for x in above), random.choice(shares_of_zeros)
        model.table(name, [random_row(random, len(own), zeros) for _ in range(cases)], own, above)
    return own


def chain(n, stay=0.9):
    """X0 -> X1 -> …, each a noisy copy of the last."""
    model = Model().add("X0", 0.3)
    for i in range(1, n):
        model.table(f"X{i}", [[stay, round(1 - stay, 12)], [0.05, 0.95]], parents=[f"X{i - 1}"])
    return KnowledgeBase(model)


def grid(n, random):
    """G0_0 to G(n-1)_(n-1), each with the parents above it and to its left."""
    model = Model()
    for i in range(n):
        for j in range(n):
            above = [f"G{i - 1}_{j}"] * (i > 0) + [f"G{i}_{j - 1}"] * (j > 0)
            chances = [random.randint(5, 95) for _ in range(2 ** len(above))]
            model.table(f"G{i}_{j}", [[p / 100, (100 - p) / 100] for p in chances], parents=above)
    return KnowledgeBase(model)
