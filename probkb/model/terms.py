"""Terms over a model's variables: the values that they take, and comparisons as formulas."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from math import gcd, lcm, prod
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import sympy

from probkb.errors import ModelError, TooLarge
from probkb.logic import connectives
from probkb.logic.atoms import variable_of
from probkb.logic.connectives import Sentence
from probkb.logic.formula import (
    FALSE,
    TRUE,
    Atom,
    Formula,
    Gate,
    all_of,
    any_of,
    atoms,
    grid,
    holds,
    negate,
)
from probkb.logic.printing import text
from probkb.logic.questions import RELATIONS
from probkb.logic.terms import Compare, Run, Term, is_term
from probkb.logic.words import listed, quote, quote_state
from probkb.model.budget import require_memory
from probkb.model.variable import Variable

if TYPE_CHECKING:
    from probkb.model.network import Network

Amount: TypeAlias = Any  # an int where it is whole, which is many times faster, else a Fraction
Cases: TypeAlias = dict[Amount, Formula]  # each value, and where it is taken
MAX_VALUES = 4096
_MAX_ATOMS, _MAX_PAIRS = 200_000, 1 << 22
_BYTES_A_PAIR = 50  # of values that meet, once the formula is encoded
OPERATIONS: dict[str, Callable[[Amount, Amount], Amount]] = {
    "sum": operator.add,
    "product": operator.mul,
    "min": min,
    "max": max,
    "abs": lambda a, _: abs(a),
}


class NormalTerm(NamedTuple):
    """A term in normal form: one of the OPERATIONS over steps, or a leaf with its one part."""

    kind: str  # a leaf is a "number", a "variable" or a "sentence", which is 1 where it holds
    parts: tuple[Any, ...]


def amount(number: Any) -> Amount:
    top, bottom = int(number.numerator), int(number.denominator)
    return top if bottom == 1 else Fraction(top, bottom)


def step_of(term: Sentence) -> NormalTerm:
    if isinstance(term, sympy.Rational):
        return NormalTerm("number", (amount(term),))
    if type(term) is sympy.Symbol:
        return NormalTerm("variable", (term.name,))
    if not isinstance(term, Term):
        raise ModelError(f"{text(term)} is true or false, not a number: write count({text(term)})")
    if isinstance(term, Run):
        return _sum([_product(list(map(step_of, factors))) for factors in term.products()])
    if term.word == "count":
        return _sum([NormalTerm("sentence", (part,)) for part in term.parts])
    parts = list(map(step_of, term.parts))
    if term.word == "sum":
        return _sum(parts)
    return NormalTerm(
        term.word, (*parts, NormalTerm("number", (0,))) if term.word == "abs" else tuple(parts)
    )


def term_of(step: NormalTerm) -> Sentence:
    kind, parts = step
    if kind == "number":
        return sympy.Rational(parts[0])
    if kind in ("variable", "sentence"):
        return sympy.Symbol(parts[0]) if kind == "variable" else Term("count", parts[0])
    terms = list(map(term_of, parts[:1] if kind == "abs" else parts))
    return Run("+".ljust(len(terms), "*"), *terms) if kind == "product" else Term(kind, *terms)


def addends(step: NormalTerm) -> tuple[NormalTerm, ...]:
    return step.parts if step.kind == "sum" else (step,)


def _sum(parts: Sequence[NormalTerm]) -> NormalTerm:
    flat = [each for part in parts for each in addends(part)] or [NormalTerm("number", (0,))]
    return NormalTerm("sum", tuple(flat)) if flat[1:] else flat[0]


def _product(parts: Sequence[NormalTerm]) -> NormalTerm:
    """Numbers are multiplied into a sum, so that it stays one."""
    numbers = [part for part in parts if part.kind == "number"]
    others = [part for part in parts if part.kind != "number"]
    if numbers and len(others) == 1 and others[0].kind == "sum":
        return _sum([_product([*numbers, part]) for part in others[0].parts])
    return NormalTerm("product", tuple(parts)) if parts[1:] else parts[0]


def numbers_of(variable: Variable) -> list[Amount]:
    """The number that each state stands for."""
    name = quote(variable.name)
    if not variable.states or variable.points is not None:
        raise ModelError(
            f"{name} is continuous, so it cannot be part of a term: compare it with a number, "
            f"as in {name} > 0, or ask for E({name}) or Var({name})"
        )
    if variable.values is None:
        states = listed(map(quote_state, variable.states))
        raise ModelError(
            f"a term needs states that are all numbers, but {name} has {states}: "
            f"for 1 or 0, write count({variable.literal(0)})"
        )
    return list(map(amount, variable.values))


def values_of(step: NormalTerm, variable: Callable[[str], Variable]) -> list[Amount]:
    """The values in rising order, taking each mention of a variable to be free of the others."""
    if step.kind not in OPERATIONS:
        if step.kind == "variable":
            return sorted(set(numbers_of(variable(step.parts[0]))))
        return [0, 1] if step.kind == "sentence" else list(step.parts)
    operation = OPERATIONS[step.kind]

    def combined(left: Sequence[Amount], right: Sequence[Amount]) -> list[Amount]:
        require_memory(len(left) * len(right) * _BYTES_A_PAIR, "this term", "use coarser numbers")
        few = len(left) * len(right) <= _MAX_PAIRS
        if not few or len(found := {operation(a, b) for a in left for b in right}) > MAX_VALUES:
            raise TooLarge(
                f"{text(term_of(step)):.200} has too many values, or pairs of them; the limit is "
                f"{MAX_VALUES:,} values: use coarser numbers, or fewer parts"
            )
        return sorted(found)

    return reduce(combined, (values_of(part, variable) for part in step.parts))


def value_in(
    step: NormalTerm, network: Network, bind: Callable[[Sentence], Formula], worlds: Any
) -> Any:
    """The value in each world, where `worlds[v]` is an array of the states of v."""
    if step.kind in OPERATIONS:
        parts = (value_in(part, network, bind, worlds) for part in step.parts)
        return reduce(np.frompyfunc(OPERATIONS[step.kind], 2, 1), parts)
    if step.kind == "variable":
        v = network.index(step.parts[0])
        return np.array(numbers_of(network.variables[v]), object)[worlds[v]]
    return holds(bind(step.parts[0]), worlds) if step.kind == "sentence" else step.parts[0]


def lattice(parts: Iterable[Iterable[Amount]]) -> tuple[Amount, Amount, int]:
    """A sum of parts with these values is `least + unit * k`, for a whole k from 0 to `span`."""
    values = [sorted(part) for part in parts]
    gaps = {value - own[0] for own in values for value in own}
    unit = Fraction(gcd(*(g.numerator for g in gaps)) or 1, lcm(*(g.denominator for g in gaps)))
    span = sum(own[-1] - own[0] for own in values) // unit
    return sum(own[0] for own in values), amount(unit), span


def either(formulas: Sequence[Formula]) -> Formula:
    """`any_of`, as one atom where all are about one variable."""
    first = formulas[0] if formulas else FALSE
    if len(formulas) < 2:
        return first
    masks = [f.states for f in formulas if type(f) is Atom and f[0] == first[0]]
    if type(first) is Atom and len(masks) == len(formulas):
        return first._replace(states=reduce(operator.or_, masks))
    return any_of(formulas)


class Comparer:
    """Turns one comparison into a formula. `bind` does the sentences that it counts."""

    def __init__(self, network: Network, bind: Callable[[Sentence], Formula]) -> None:
        self._network, self._bind, self._spent = network, bind, 0

    def formula(self, comparison: Compare) -> Formula:
        relation, (left, right) = comparison.word, comparison.parts
        if relation in ("=", "!=") and not (is_term(left) or is_term(right)):
            steps = step_of(left), step_of(right)
            a, b = (self._network.index(step.parts[0]) for step in steps)
            if None in (self._network.variables[v].values for v in (a, b)):
                return self._agree(a, b) if relation == "=" else negate(self._agree(a, b))
        gap = step_of(Run("+-", Run("+", left), Run("+", right)))
        try:
            parts = list(map(self._cases, addends(gap)))
            return self._where(parts, lambda total: RELATIONS[relation](total, 0))
        except TooLarge:
            named = (self._network.index(variable_of(x)) for x in connectives.atoms(comparison))
            sizes = {v: self._network.sizes[v] for v in named}
            if len(sizes) > 16 or prod(sizes.values()) > MAX_VALUES:
                raise
            return self._listed(gap, relation, sizes)

    def _listed(self, gap: NormalTerm, relation: str, sizes: dict[int, int]) -> Formula:
        """Case by case, for a deep term over few variables."""
        passes = RELATIONS[relation](value_in(gap, self._network, self._bind, grid(sizes)), 0)
        cases = np.argwhere(np.broadcast_to(passes, tuple(sizes.values()))).tolist()
        return any_of(
            [all_of([Atom(v, 1 << s, sizes[v]) for v, s in zip(sizes, case)]) for case in cases]
        )

    def _agree(self, a: int, b: int) -> Formula:
        first, second = (self._network.variables[v].states for v in (a, b))
        return any_of(
            [
                all_of([Atom(a, 1 << i, len(first)), Atom(b, 1 << second.index(s), len(second))])
                for i, s in enumerate(first)
                if s in second
            ]
        )

    def _variable(self, name: str) -> Variable:
        return self._network.variables[self._network.index(name)]

    def _cases(self, step: NormalTerm) -> Cases:
        kind, parts = step
        if kind == "number":
            return {parts[0]: TRUE}
        if kind == "sentence":
            return {1: (formula := self._bind(parts[0])), 0: negate(formula)}
        if kind == "variable":
            v, numbers = self._network.index(parts[0]), numbers_of(self._variable(parts[0]))
            return _merged((x, Atom(v, 1 << i, len(numbers))) for i, x in enumerate(numbers))
        inner = list(map(self._cases, parts))
        if kind == "sum":
            values = values_of(step, self._variable)
            return {x: self._where(inner, lambda total, x=x: total == x) for x in values}  # type: ignore[misc]
        if kind in ("min", "max"):
            return self._extreme(inner, values_of(step, self._variable), kind == "min")
        return reduce(lambda left, right: self._paired(left, right, OPERATIONS[kind]), inner)

    def _paired(self, left: Cases, right: Cases, operation: Callable[..., Amount]) -> Cases:
        return _merged(
            (operation(a, b), self._both(f, g)) for a, f in left.items() for b, g in right.items()
        )

    def _extreme(self, parts: list[Cases], values: list[Amount], least: bool) -> Cases:
        """The greatest is x where some part reaches x, and none passes it."""

        def some(relation: str, x: Amount) -> Formula:
            test = RELATIONS[relation]
            return any_of([either([f for y, f in own.items() if test(y, x)]) for own in parts])

        return {x: self._both(some("=", x), negate(some("<" if least else ">", x))) for x in values}

    def _both(self, f: Formula, g: Formula) -> Formula:
        return self._counted(g if f is TRUE else f if g is TRUE else all_of([f, g]))

    def _counted(self, formula: Formula) -> Formula:
        self._spent += len(atoms(formula)) + 1
        if self._spent > _MAX_ATOMS:
            raise TooLarge("this comparison has too many cases: name its terms' parts with :=")
        return formula

    def _where(self, parts: list[Cases], test: Callable[[Amount], bool]) -> Formula:
        """Where the sum of the parts passes the test."""
        varying = sorted((part for part in parts if len(part) > 1), key=len)
        least, unit, span = lattice(parts)
        if len(varying) > 2 and span <= MAX_VALUES:
            # The order encoding: a part is one input of a count for each unit over its least.
            inputs: list[Formula] = []
            for part in varying:
                for low, high in pairwise(sorted(part)):
                    above = either([f for x, f in part.items() if x >= high])
                    inputs += [above] * ((high - low) // unit)
            accept = sum(test(least + unit * k) << k for k in range(span + 1))
            return self._counted(Gate(accept, tuple(inputs)))
        so_far: Cases = {sum(min(part) for part in parts if len(part) == 1): TRUE}
        *others, last = varying or [{0: TRUE}]
        for part in others:
            so_far = self._paired(so_far, part, operator.add)
        pairs = len(so_far) * len(last)
        require_memory(pairs * _BYTES_A_PAIR, "this comparison", "use coarser numbers")
        passing = ((f, [g for y, g in last.items() if test(x + y)]) for x, f in so_far.items())
        return either([self._both(f, either(rest)) for f, rest in passing if rest])


def _merged(pairs: Iterable[tuple[Amount, Formula]]) -> Cases:
    found: dict[Amount, list[Formula]] = {}
    for value, formula in pairs:
        found.setdefault(value, []).append(formula)
    return {value: either(formulas) for value, formulas in found.items()}
