"""Random models in time, of each shape that the belief state treats differently."""

import re

import probkb

CHAIN = """
P(X[0]) = ?
P(X[t] | X[t-1]) = ? for t in 1..
P(X[t] | not X[t-1]) = ? for t in 1..
"""
SENSOR = """
P(Y[t] | X[t]) = ? for t in 1..
P(Y[t] | not X[t]) = ? for t in 1..
"""
# Each has the text, and the columns of its table.
SHAPES = {
    "plain": (CHAIN + SENSOR, ["Y", "X"]),
    "no memory": ("P(X[0]) = ?\nP(X[t]) = ? for t in 1.." + SENSOR, ["Y"]),
    "two steps of memory": (
        """
P(X[t]) = ? for t in -1..0
P(X[t] | X[t-1] and not X[t-2]) = ? for t in 1..
P(X[t] | otherwise) = ? for t in 1..
P(Z[t] | X[t-2] xor X[t]) = ? for t in 1..
P(Z[t] | otherwise) = ? for t in 1..
"""
        + SENSOR,
        ["Y", "Z"],
    ),
    "outside time": (
        CHAIN
        + """
P(Old) = ?
P(Faulty | Old) = ?
P(Faulty | not Old) = ?
Early := X[2] or Old
P(Y[t] | X[t] and not Faulty) = ? for t in 1..
P(Y[t] | otherwise) = ? for t in 1..
P(Z[t] | X[0] and Y[t]) = ? for t in 1..
P(Z[t] | otherwise) = ? for t in 1..
""",
        ["Y", "Z"],
    ),
    "readings": (
        CHAIN
        + """
P(Temp[t] | X[t]) = Normal(1, ?) for t in 1..
P(Temp[t] | not X[t]) = Normal(0, 2) for t in 1..
P(Y[t] | Temp[t] > 0.5) = ? for t in 1..
P(Y[t] | otherwise) = ? for t in 1..
""",
        ["Temp", "Y"],
    ),
    "more indices": (
        CHAIN
        + """
set Site = {east, west}
P(Up[s, 0]) = ? for s in Site
P(Load[t]) = {low: 0.2, mid: 0.5, high: 0.3} for t in 1..
P(Up[s, t] | Up[s, t-1] and (X[t] or Load[t] = low)) = ? for s in Site for t in 1..
P(Up[s, t] | otherwise) = ? for s in Site for t in 1..
P(Y[t]) = noisy_or(not Up[*, t]: ?, true: 0.1) for t in 1..
""",
        ["Y", "Up[east]"],
    ),
    "six states": (
        """
P(X[0]) = ?
P(Load[t]) = {low: 0.2, mid: 0.5, high: 0.3} for t in 1..
P(X[t] | X[t-1] xor Load[t] = high) = ? for t in 1..
P(X[t] | otherwise) = ? for t in 1..
"""
        + SENSOR,
        ["Y"],
    ),
    "a sliding window": (
        CHAIN
        + SENSOR
        + """
P(Z[t] | any(X[s] for s in t-2..t)) = ? for t in 2..
P(Z[t] | otherwise) = ? for t in 2..
P(Z[1]) = ?
""",
        ["Y", "Z"],
    ),
}
UNEVEN = {
    "a number": (CHAIN + SENSOR.replace("?", "1/(t+1)", 1), ["Y"]),
    "a clause": (
        CHAIN + SENSOR.replace("1..", "1.. if t != 8") + "P(Y[t]) = ? for t in 1.. if t = 8",
        ["Y"],
    ),
    "a growing memory": (
        CHAIN + "Y[t] := any(X[s] for s in 0..t) for t in 1..\nP(Z[t]) = 0.5 for t in 1..",
        ["X", "Z"],
    ),
    "a density": (
        """
P(X[0]) = ?
P(Y[t] | X[t-1]) = ? for t in 1..
P(Y[t] | not X[t-1]) = ? for t in 1..
P(Temp[t] | Y[t]) = Normal(1, 1) for t in 1..
P(Temp[t] | not Y[t]) = Normal(0, 1) for t in 1..
X[t] := Temp[t] > 0.3 for t in 1..
""",
        ["Temp"],
    ),
}


def load(text):
    model = probkb.Model()
    for line in filter(None, text.splitlines()):
        model.statement(line)
    return probkb.KnowledgeBase(model)


def random_case(shape, random, steps=10):
    """A knowledge base, and rows with gaps."""
    text, columns = (SHAPES | UNEVEN)[shape]
    kb = load(re.sub(r"\?", lambda _: str(random.randint(5, 95) / 100), text))

    def cell(column):
        if random.random() < 0.3:
            return None
        return (
            random.choice([0.5, round(random.gauss(0, 2), 2)])
            if column == "Temp"
            else (random.choice(["true", "false"]))
        )

    return kb, [{column: cell(column) for column in columns} for _ in range(steps)]


def at(kb, column, step):
    if column in kb.variables:
        return column
    return f"{column[:-1]}, {step}]" if "[" in column else f"{column}[{step}]"


def observed(kb, rows, *more):
    cells = [(at(kb, c, t), x) for t, row in enumerate(rows, 1) for c, x in row.items()]
    return ", ".join(
        [*(f"{n} = {x}" for n, x in cells if x is not None), *filter(None, more), "true"]
    )
