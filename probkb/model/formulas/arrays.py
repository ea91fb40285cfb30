"""The values of terms in many cases at once, in arrays of floats.

Floats cannot tell whether 0.1 * 30 is 3, nor keep the digits of 1 - exp(-1e-20). Wherever that
would matter, the few cases in doubt are worked out again exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from math import prod
from typing import Any

import numpy as np

from probkb.deferred import special, sympy
from probkb.errors import ModelError
from probkb.logic import tree
from probkb.logic.arithmetic import evaluate, settled, tidy
from probkb.logic.formula import holds
from probkb.logic.questions import operation
from probkb.logic.tree import Arithmetic, Call, Expr, If, Name, Param, Sentence, walk
from probkb.logic.words import listed
from probkb.model.formulas.binding import bind
from probkb.model.formulas.terms import addends, no_value
from probkb.model.numeric.numbers import (
    Bools,
    Floats,
    Ints,
    Number,
    exact_number,
    logarithm,
    rounded,
)
from probkb.model.variables.graph import Graph
from probkb.model.variables.variable import Variable

# As shares of the size of a sum's parts: what rounding explains, and what leaves twelve digits.
_ROUNDING, _CANCELLED = 1e-12, 1e-4


def _whole(x: Floats) -> Floats:
    return np.where((x >= 0) & (x == np.floor(x)), x, np.nan)


# NaN stands for no value.
ON_FLOATS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda x, y: x / np.where(y == 0, np.nan, y),
    "**": lambda x, y: np.where((x == 0) & (y < 0), np.nan, x**y),
    "sum": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "choose": lambda n, k: np.round(special.binom(_whole(n), k + 0 * _whole(abs(k)))),
    "abs": np.abs,
    "exp": np.exp,
    "log": lambda x: np.log(np.where(x > 0, x, np.nan)),
    "sqrt": np.sqrt,
    "factorial": lambda x: special.gamma(_whole(x) + 1),
    "logistic": lambda x: np.exp(-np.logaddexp(0, -x)),
}


class Cases:
    """`size` cases of some variables of a graph. `states[v]` is an array with the state in each.

    A variable whose states are pieces of a line may have its `values` too. Cases that are drawn at
    random are `rough`: a probability then needs no more digits than floats give.
    """

    def __init__(
        self,
        graph: Graph,
        size: int,
        states: Mapping[int, Ints],
        values: Mapping[int, Floats] | None = None,
        rough: bool = False,
    ) -> None:
        self.graph, self.size, self.states, self.values = graph, size, states, values or {}
        self._rough, self._truths = rough, dict[Sentence, Bools]()

    @classmethod
    def every(cls, variables: Sequence[Variable], others: Sequence[Variable] = ()) -> Cases:
        """Each combination of these variables' states, the last fastest. The `others` get none."""
        graph, states = Graph([*variables, *others]), dict[int, Ints]()
        size = later = prod(sizes := graph.sizes[: len(variables)])
        for v, own in enumerate(sizes):
            later //= own
            column = np.arange(own, dtype=np.min_scalar_type(own)).repeat(later)
            states[v] = np.tile(column, size // len(column))
        return cls(graph, size, states)

    def at(self, rows: Ints) -> Cases:
        """Only the cases at these positions."""
        states = {v: own[rows] for v, own in self.states.items()}
        values = {v: own[rows] for v, own in self.values.items()}
        return Cases(self.graph, len(rows), states, values, self._rough)

    def of_parents(self, v: int) -> Cases:
        """The same cases, with only this variable's parents."""
        states = {u: self.states[u] for u in self.graph.parents[v]}
        values = {u: self.values[u] for u in states if u in self.values}
        return Cases(self.graph, self.size, states, values, self._rough)

    def where(self, i: int) -> str:
        """`where Age = 70, not Smoker`, for a message about one case."""
        graph = self.graph
        literals = (
            f"{graph.quoted(v)} = {self.values[v][i]:.15g}"
            if v in self.values
            else graph.variables[v].literal(int(states[i]))
            for v, states in self.states.items()
            if graph.variables[v].name[0] != "\0"
        )
        return f"where {listed(literals, 30)}" if self.states else "as it stands"

    def holds(self, sentence: Sentence) -> Bools:
        if sentence not in self._truths:
            found = holds(bind(sentence, self.graph), self.states)
            self._truths[sentence] = np.broadcast_to(found, self.size).astype(bool)
        return self._truths[sentence]

    # ---- Floats

    @np.errstate(all="ignore")
    def _floats(self, term: Expr) -> Any:
        """An array, or one number if the term has no variable."""
        match term:
            case tree.Number(value):
                return np.float64(rounded(value))
            case Name(name):
                if (v := self.graph.index(name)) in self.values:
                    return self.values[v]
                return self.graph.variables[v].floats[self.states[v]]
            case If((then, test, otherwise)):
                return np.where(self.holds(test), self._floats(then), self._floats(otherwise))
            case Call(args, "count"):
                return np.sum(list(map(self.holds, args)), axis=0, dtype=float)
            case Call((inside,), "floor"):
                return np.floor(self._sharp(inside, np.round))
            case Call((inside,), word) if word not in ("sum", "min", "max"):
                return ON_FLOATS[word](self._floats(inside))
            case Call(args, word):
                return reduce(ON_FLOATS[word], map(self._floats, args))
        assert isinstance(term, Arithmetic), term
        found = self._floats(term.args[0])
        for i, (sign, part) in enumerate(zip(term.signs, term.args[1:]), 1):
            if sign == "%":
                ratio = Arithmetic(term.args[: i + 1], (*term.signs[: i - 1], "/"))
                found = found - self._floats(operation(part, "*", Call((ratio,), "floor")))
            else:
                found = ON_FLOATS[sign.replace("^", "**")](found, self._floats(part))
        return found

    def value(self, term: Expr, edges: Sequence[float] = ()) -> Any:
        """The term in each case, or one number for all. No value is on the wrong side of an edge.

        The `edges` are in rising order.
        """
        if len(edges):
            middles = np.convolve(edges, [0.5, 0.5])[1:-1]
            found = self._sharp(term, lambda x: np.take(edges, middles.searchsorted(x)))
        else:
            found = self._floats(term)
        if not np.isfinite(found).all():
            where = self.where(i := int(np.isfinite(found).argmin()))
            if np.isinf(np.ravel(found)[i]):
                raise ModelError(f"{term!s:.100} passes 1e308 {where}: check its numbers and units")
            raise no_value(term, where)
        return found

    def _with_sizes(self, term: Expr) -> tuple[Floats, Floats]:
        """The values, and the sum of the sizes of what was added up to make each."""
        sizes = sum(abs(self._floats(part)) for part in addends(term, everywhere=True))
        return np.full(self.size, self._floats(term)), np.broadcast_to(sizes, self.size)

    @np.errstate(all="ignore")
    def _sharp(self, term: Expr, nearest: Callable[[Floats], Floats]) -> Floats:
        found, sizes = self._with_sizes(term)
        if len(rows := np.flatnonzero(abs(found - nearest(found)) < _ROUNDING * sizes)):
            near = self.at(rows)
            parts = (x for x in walk(term) if isinstance(x, tree.Number | Name | Arithmetic | Call))
            is_whole = isinstance(term, Name) or not any(
                isinstance(x, If | Call) or (near._floats(x) % 1).any() for x in (term, *parts)
            )
            if not (is_whole and sizes[rows].max() < 2**53):
                found[rows] = near._exactly(term, rounded)
        return found

    @np.errstate(all="ignore")
    def logs(self, term: Expr) -> Floats:
        """The log of a probability in each case. It is NaN if that is negative, or has no value."""
        if isinstance(term, Call) and term.word == "logistic":
            return np.full(self.size, -np.logaddexp(0, -self._floats(term.args[0])))
        found, sizes = self._with_sizes(term)
        if self._rough:
            return np.log(np.where(abs(found) < _ROUNDING * sizes, 0, found))
        logs = np.log(found)
        if len(rows := np.flatnonzero(abs(found) <= _CANCELLED * sizes + 1e-300)):
            logs[rows] = self.at(rows)._exactly(term, lambda x: np.nan if x < 0 else logarithm(x))
        return logs

    # ---- Exact numbers

    def _exactly(self, term: Expr, as_float: Callable[[Fraction], float]) -> Floats:
        """Cases in which the term's variables are alike are worked out once."""
        columns = [self.values.get(v, self.states[v]) for v in self.graph.mentioned(term)]
        alike = np.column_stack([np.zeros(self.size), *columns])
        _, firsts, which = np.unique(alike, axis=0, return_index=True, return_inverse=True)
        return np.array([as_float(settled(self.exact(term, i))) for i in firsts])[which.ravel()]

    def exact(self, term: Expr, i: int) -> Number:
        """The term's value in one case: a fraction, or an expression of sympy's."""

        def chosen(part: Expr) -> Expr:
            if isinstance(part, If):
                return chosen(part.args[0 if self.holds(part.args[1])[i] else 2])
            if isinstance(part, Call) and part.word == "count":
                return tree.Number(Fraction(sum(bool(self.holds(x)[i]) for x in part.args)))
            return part.map(chosen)

        def leaf(part: Fraction | Expr) -> Number:
            if isinstance(part, Param):
                return sympy.Symbol(part.name)
            if not isinstance(part, Name):
                return part
            if (v := self.graph.index(part.variable)) in self.values:
                return exact_number(float(self.values[v][i]))
            return self.graph.variables[v].numbers[self.states[v][i]]

        try:
            found = tidy(evaluate(chosen(term), leaf))
        except ZeroDivisionError:
            raise no_value(term, self.where(i)) from None
        except ModelError as error:
            error.message = f"{self.where(i)}, {error.message}"
            raise
        return Fraction(found) if isinstance(found, int) else found
