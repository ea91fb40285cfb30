"""A comparison of terms as a formula: where each term takes each of its values."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import pairwise, product
from math import prod
from typing import Any, TypeAlias

import numpy as np

from probkb.errors import NoExactMethod, TooLarge, UnknownName
from probkb.logic.arithmetic import RELATIONS, sign_of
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
from probkb.logic.models import find_model
from probkb.logic.questions import operation
from probkb.logic.sentences import names_in
from probkb.logic.tree import Call, Compare, Expr, Name, Number, Sentence, Text
from probkb.logic.words import listed, quote_state
from probkb.model.budget import require_memory
from probkb.model.formulas.terms import (
    BYTES_A_PAIR,
    MAX_VALUES,
    Amount,
    Term,
    are_rational,
    combined,
    has_words,
    lattice,
    no_value,
    normal,
    result,
    results,
)
from probkb.model.variables.graph import Graph

Cases: TypeAlias = dict[Any, Formula]  # each of a term's values, and where it is taken

_MAX_ATOMS = 200_000


def value_in(term: Term, network: Graph, bind: Callable[[Sentence], Formula], worlds: Any) -> Any:
    """The term's value in each world, where `worlds[v]` is an array of the states of v."""
    if term.parts:
        inner = [value_in(part, network, bind, worlds) for part in term.parts]
        return term.folded(inner, np.frompyfunc(result, 3, 1))
    if isinstance(term.expr, Name):
        state = worlds[network.index(term.expr.variable)]
    else:
        state = holds(bind(term.expr.args[0]), worlds) if isinstance(term.expr, Call) else 0
    return np.array(term.by_state, object)[state]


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
    """Turns one comparison into a formula. `bind` does the sentences inside its terms."""

    def __init__(self, network: Graph, bind: Callable[[Sentence], Formula]) -> None:
        self._network, self._bind, self._spent = network, bind, 0

    def formula(self, comparison: Compare) -> Formula:
        variable, (relation,) = self._network.variable, comparison.relations
        are_discrete = all(variable(name).points is None for name in names_in(comparison))
        if relation in ("=", "!=") and are_discrete and has_words(comparison.args, variable):
            agree = self._agree(*comparison.args)
            return agree if relation == "=" else negate(agree)
        gap = normal(operation(comparison.args[0], "-", comparison.args[1]), variable)

        def passes(x: Amount) -> bool:
            if x is None:
                raise no_value(comparison)
            return bool(RELATIONS[relation](x if are_rational([x]) else sign_of(x), 0))

        try:
            parts = list(map(self._cases, gap.parts))
            if all(map(are_rational, parts)):
                return self._where(parts, relation, 0)
            cases = gap.folded(parts, self._paired)
            self._require_values(comparison, cases)
            return either([formula for x, formula in cases.items() if passes(x)])
        except TooLarge as error:
            sizes = {v: self._network.sizes[v] for v in self._network.mentioned(comparison)}
            if len(sizes) > 16 or prod(sizes.values()) > MAX_VALUES:
                raise NoExactMethod(error.message) from None
        # A deep term over few variables is done world by world.
        values = np.broadcast_to(
            value_in(gap, self._network, self._bind, grid(sizes)), tuple(sizes.values())
        )
        worlds = (world for world in product(*map(range, sizes.values())) if passes(values[world]))
        return any_of(
            [all_of([Atom(v, 1 << s, sizes[v]) for v, s in zip(sizes, w)]) for w in worlds]
        )

    def _require_values(self, comparison: Compare, cases: Cases) -> None:
        if (world := find_model(cases.pop(None, FALSE))) is not None:
            case = listed(self._network.variables[v].literal(state) for v, state in world.items())
            raise no_value(comparison, case and f"where {case}")

    def _agree(self, left: Expr, right: Expr) -> Formula:
        """Where two sides whose values are words have the same one."""
        first, second = (
            self._cases(normal(x, self._network.variable, True)) for x in (left, right)
        )
        if isinstance(right, Text | Number) and (word := next(iter(second))) not in first:
            states = listed(map(quote_state, first))
            raise UnknownName(f"{left} is never {right}: it is one of {states}", name=word)
        return any_of([self._both(f, second[word]) for word, f in first.items() if word in second])

    def _cases(self, term: Term) -> Cases:
        if isinstance(term.expr, Name):
            v, size = self._network.index(term.expr.variable), len(term.by_state)
            return _merged((x, Atom(v, 1 << i, size)) for i, x in enumerate(term.by_state))
        if not term.parts and isinstance(term.expr, Call):
            return {1: (formula := self._bind(term.expr.args[0])), 0: negate(formula)}
        if not term.parts:
            return {term.by_state[0]: TRUE}
        inner = list(map(self._cases, term.parts))
        if term.word in ("sum", "min", "max") and all(map(are_rational, inner)):
            values = combined(term, inner)
            if term.word == "sum":
                return {x: self._where(inner, "=", x) for x in values}
            return self._extreme(inner, values, term.word == "min")
        cases = term.folded(inner, self._paired)
        if None in cases and find_model(cases[None]) is None:  # An `if` has covered that case.
            del cases[None]
        return cases

    def _paired(self, left: Cases, word: str, right: Cases) -> Cases:
        formulas = (self._both(f, g) for f in left.values() for g in right.values())
        return _merged(zip(results(left, word, right), formulas))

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

    def _where(self, parts: list[Cases], relation: str, target: Any) -> Formula:
        """Where the sum of the parts, whose values are fractions, is so related to the target."""
        test = RELATIONS[relation]
        varying = sorted((part for part in parts if len(part) > 1), key=len)
        least, unit, span = lattice(parts)
        if len(varying) > 2 and span <= MAX_VALUES:
            # The order encoding: a part is one input of a count for each unit over its least.
            inputs: list[Formula] = []
            for part in varying:
                for low, high in pairwise(sorted(part)):
                    above = either([f for x, f in part.items() if x >= high])
                    inputs += [above] * ((high - low) // unit)
            accept = sum(test(least + unit * k, target) << k for k in range(span + 1))
            return self._counted(Gate(accept, tuple(inputs)))
        so_far: Cases = {sum(min(part) for part in parts if len(part) == 1): TRUE}
        *others, last = varying or [{0: TRUE}]
        for part in others:
            so_far = self._paired(so_far, "sum", part)
        if relation == "=":
            met = ((f, last.get(target - x)) for x, f in so_far.items())
            return either([self._both(f, g) for f, g in met if g])
        pairs = len(so_far) * len(last)
        require_memory(pairs * BYTES_A_PAIR, "this comparison", "use coarser numbers")
        passing = (
            (f, [g for y, g in last.items() if test(x + y, target)]) for x, f in so_far.items()
        )
        return either([self._both(f, either(rest)) for f, rest in passing if rest])


def _merged(pairs: Iterable[tuple[Amount, Formula]]) -> Cases:
    found: dict[Amount, list[Formula]] = {}
    for value, formula in pairs:
        found.setdefault(value, []).append(formula)
    return {value: either(formulas) for value, formulas in found.items()}
