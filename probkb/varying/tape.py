"""Reverse-mode automatic differentiation of a model's arithmetic, on arrays of floats.

A tape works each operation out for a whole batch, and records it. Going back over the record gives
the derivatives of any results by all the inputs, in about the time of the way forward.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from probkb.deferred import SympyExpr
from probkb.errors import ModelError
from probkb.logic.tree import Arithmetic, Call, Conditional, Expr, Labelled, Name, Number
from probkb.model.formulas.arrays import ON_FLOATS
from probkb.model.numeric.numbers import Floats, rounded

# From the derivatives by a step's results to those by its operands. None stands for 0.
Backward = Callable[[list[Any]], Iterable[Any]]
_CANCELLED = 1e-6  # A sum this much smaller than its parts has kept only ten digits.

_VALUES: dict[str, Callable[..., Any]] = ON_FLOATS | {
    "/": np.divide,
    "**": np.power,
    "log": np.log,
    # Floats may miss a whole number, as 1440 times 1/720 does.
    "floor": lambda x: np.floor(x + 1e-12 * np.maximum(abs(x), 1)),
    # This comes only in an entropy, where its weight is 0 if its argument is 0 or has no value.
    "log2": lambda x: np.nan_to_num(np.log2(x), posinf=0, neginf=0),
}
# For each operand: its derivative, from that of the result z. At a corner, the first one counts.
_SLOPES: dict[str, Sequence[Callable[..., Any]]] = {
    "+": [lambda dz, z, x, y: dz, lambda dz, z, x, y: dz],
    "-": [lambda dz, z, x, y: dz, lambda dz, z, x, y: -dz],
    "*": [lambda dz, z, x, y: dz * y, lambda dz, z, x, y: dz * x],
    "/": [lambda dz, z, x, y: dz / y, lambda dz, z, x, y: -dz * z / y],
    "**": [
        lambda dz, z, x, y: dz * np.where(y == 0, 0, y * x ** (y - 1)),
        lambda dz, z, x, y: dz * np.where(z == 0, 0, z * np.log(abs(x))),
    ],
    **dict.fromkeys(
        ["min", "max"],
        (lambda dz, z, x, y: np.where(z == x, dz, 0), lambda dz, z, x, y: np.where(z == x, 0, dz)),
    ),
    "abs": [lambda dz, z, x: dz * np.sign(x)],
    "exp": [lambda dz, z, x: dz * z],
    "log": [lambda dz, z, x: dz / x],
    "log2": [lambda dz, z, x: dz / (x * np.log(2))],
    "sqrt": [lambda dz, z, x: dz / (2 * z)],
    "logistic": [lambda dz, z, x: dz * z * ON_FLOATS["logistic"](-x)],
    "floor": [lambda dz, z, x: None],
}


class Node:
    """A number, or an array whose last axis is the batch. One that `varies` gets a derivative."""

    __slots__ = ("value", "varies")

    def __init__(self, value: Any, varies: bool = False) -> None:
        self.value, self.varies = value, varies


class Tape:
    """Use it where numpy's warnings are off: what has no value comes out as NaN or infinite.

    `known` has a node for each symbol, and gains one for each expression that is worked out.
    """

    def __init__(self, known: Mapping[SympyExpr, Node] = {}) -> None:
        self.known: dict[SympyExpr, Node] = dict(known)
        self.size = 0  # how many results it holds
        self.is_rough: Any = False  # the rows in which a question's arithmetic has lost its digits
        self._steps: list[tuple[Sequence[Node], list[Node], Backward]] = []

    def record(self, operands: Sequence[Node], values: Iterable[Any], back: Backward) -> list[Node]:
        """The results of a step that the caller has worked out."""
        varies = any(x.varies for x in operands)
        results = [Node(value, varies) for value in values]
        self.size += len(results)
        if varies:
            self._steps.append((operands, results, back))
        return results

    def slopes(self, seeds: Iterable[tuple[Node, Any]]) -> dict[Node, Any]:
        """The derivatives by the inputs of some results' sum, each weighed by its seed."""
        found: dict[Node, Any] = {}

        def add(pairs: Iterable[tuple[Node, Any]]) -> None:
            for node, slope in pairs:
                if node.varies and slope is not None:
                    found[node] = found[node] + slope if node in found else slope

        add(seeds)
        for operands, results, back in reversed(self._steps):
            if not found.keys().isdisjoint(results):
                add(zip(operands, back([found.pop(x, None) for x in results])))
        return found

    def apply(self, word: str, *operands: Node) -> Node:
        numbers = [x.value for x in operands]
        value = _VALUES[word](*numbers)

        def back(slopes: list[Any]) -> list[Any]:
            rules = zip(_SLOPES[word], operands)
            return [rule(slopes[0], value, *numbers) if x.varies else None for rule, x in rules]

        return self.record(operands, [value], back)[0]

    def term(self, term: Expr, leaf: Callable[[Expr], Node]) -> Node:
        """A question's arithmetic. `leaf` is given each param and each P term."""
        inner = partial(self.term, leaf=leaf)
        match term:
            case Number(value):
                return Node(np.float64(rounded(value)))
            case Name() | Conditional():
                return leaf(term)
            case Labelled((body,)) | Call((body,), "about"):
                return inner(body)
            case Call((weight, ratio), "weighted_log2"):
                return self.apply("*", inner(weight), self.apply("log2", inner(ratio)))
            case Call(args, "sum"):
                return inner(Arithmetic(args, ("+",) * (len(args) - 1)))
            case Call(args, "min" | "max" as word):
                return reduce(partial(self.apply, word), map(inner, args))
            case Call((inside,), word) if word in _SLOPES:
                return self.apply(word, inner(inside))
            case Arithmetic(args, signs) if "%" not in signs:
                found, *others = parts = list(map(inner, args))
                for sign, part in zip(signs, others):
                    found = self.apply(sign.replace("^", "**"), found, part)
                if {"+", "-"}.intersection(signs):
                    size = sum(abs(part.value) for part in parts)
                    self.is_rough = self.is_rough | (abs(found.value) < _CANCELLED * size)
                return found
        raise ModelError("the question has a choice, a remainder or a moment of a density")

    def entry(self, entry: SympyExpr) -> Node:
        """A table's entry. Its symbols must be `known`."""
        if entry in self.known:
            return self.known[entry]
        if entry.is_Rational:
            return Node(np.float64(rounded(entry)))
        parts = list(map(self.entry, entry.args))
        word = _word(entry)
        node = reduce(partial(self.apply, word), parts) if parts[1:] else self.apply(word, *parts)
        if entry.is_Add and len(parts) == 2 and entry.args[0].is_Rational:
            # Subtracting would lose the digits of a small `1 - exp(-x)` or `1 - (1 - p)^n`.
            times, rest = entry.args[1].as_coeff_Mul()
            if times == -entry.args[0] and (log := self._log_near_one(rest)) is not None:
                node.value = np.where(np.isnan(log), node.value, float(times) * np.expm1(log))
        self.known[entry] = node
        return node

    def _log_near_one(self, entry: SympyExpr) -> Any:
        """The log of a product of powers of `exp(x)` and `1 + x`, or None for anything else."""
        if (word := _word(entry)) == "exp":
            return self.entry(entry.args[0]).value
        if entry.is_Add and entry.args[0] == 1:
            return np.log1p(sum(self.entry(part).value for part in entry.args[1:]))
        if word == "**" and (log := self._log_near_one(entry.args[0])) is not None:
            return log * self.entry(entry.args[1]).value
        logs = list(map(self._log_near_one, entry.args)) if entry.is_Mul else [None]
        return None if any(log is None for log in logs) else sum(logs)


def stacked(rows: Sequence[Any], length: int) -> Floats:
    """Nodes' values or slopes as the rows of one array. A number fills its row, and None is 0."""
    found = np.empty((len(rows), length))
    for into, row in zip(found, rows):
        into[:] = 0 if row is None else row
    return found


def _word(entry: SympyExpr) -> str:
    """The operation at the top of an expression, or nothing for a number or a symbol."""
    if entry.is_Function:
        return str(entry.word)
    return "+" if entry.is_Add else "*" if entry.is_Mul else "**" if entry.is_Pow else ""
