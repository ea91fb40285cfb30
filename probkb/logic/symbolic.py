"""From sympy's expressions to the tree, and back. Importing this imports sympy."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations
from math import comb

import sympy
from sympy.core.symbol import Str
from sympy.logic import boolalg

from probkb.errors import ParseError, TooLarge
from probkb.logic.irrational import Power
from probkb.logic.nesting import MAX_LENGTH, MAX_NESTING, too_deep
from probkb.logic.precedence import as_atoms
from probkb.logic.questions import operation, total
from probkb.logic.sentences import flipped, joined, negation, truth
from probkb.logic.tree import (
    And,
    Call,
    Comparison,
    Connective,
    Constant,
    Count,
    Expr,
    If,
    Iff,
    Implies,
    In,
    Is,
    Listing,
    Name,
    Not,
    Number,
    Or,
    Sentence,
    Xor,
)
from probkb.logic.words import numeral, spelled

_THEIRS = {
    And: sympy.And,
    Or: sympy.Or,
    Xor: sympy.Xor,
    Not: sympy.Not,
    Implies: sympy.Implies,
    Iff: sympy.Equivalent,
}
_JOINS = (sympy.And, And), (sympy.Or, Or), (sympy.Xor, Xor)
_DENIALS = (sympy.Nand, And), (sympy.Nor, Or), (boolalg.Xnor, Xor)
_SET_JOINS = (sympy.Union, Or), (sympy.Intersection, And), (sympy.SymmetricDifference, Xor)
_FUNCTIONS = {"Abs": "abs", "Min": "min", "Max": "max", "binomial": "choose"}
_FUNCTIONS |= {name: name for name in ("floor", "exp", "log", "sqrt", "factorial")}
_SPELLED_ATOMS = 300


class Opaque(sympy.Symbol):  # type: ignore[misc]
    """A sentence that sympy has no word for, such as `Weather = rain`, as a symbol of its own."""

    __slots__ = ("tree",)
    tree: Sentence

    def __new__(cls, tree: Sentence) -> Opaque:
        symbol: Opaque = sympy.Symbol.__xnew__(cls, str(tree))
        symbol.tree = tree
        return symbol

    def __getnewargs_ex__(self) -> tuple[tuple[object, ...], dict[str, object]]:
        return (self.tree,), {}


class Counted(boolalg.BooleanFunction):  # type: ignore[misc]
    """A count too long to spell out. Its arguments are the word, the number and the sentences."""

    @classmethod
    def eval(cls, word: Str, k: sympy.Integer, *sentences: sympy.Basic) -> sympy.Basic | None:
        if not all(isinstance(each, boolalg.BooleanAtom) for each in sentences):
            return None
        fewest, most = Count(sentences, word.name, int(k)).bounds
        return sympy.S(fewest <= sentences.count(sympy.true) <= most)

    def _eval_subs(self, old: sympy.Basic, new: sympy.Basic) -> sympy.Basic:
        return Counted(*self.args[:2], *(each._subs(old, new) for each in self.args[2:]))


def to_sympy(sentence: Sentence) -> sympy.Basic:
    """The sentence as sympy's own constructors build it, which sort and simplify."""
    if isinstance(sentence, Connective):
        return _THEIRS[type(sentence)](*map(to_sympy, sentence.args))
    if isinstance(sentence, Count):
        return _spelled_out(sentence, list(map(to_sympy, sentence.args)))
    if isinstance(sentence, Constant) and sentence.word in ("true", "false"):
        return sympy.S(sentence.word == "true")
    return sympy.Symbol(sentence.variable) if isinstance(sentence, Name) else Opaque(sentence)


def _spelled_out(count: Count, parts: list[sympy.Basic]) -> sympy.Basic:
    """In and, or and not, which `satisfiable` understands, unless that would be long."""
    (fewest, most), n = count.bounds, len(parts)
    enough = max(0, n - fewest + 1)
    if comb(n, enough) * enough + comb(n, most + 1) * (most + 1) > _SPELLED_ATOMS:
        return Counted(Str(count.word), count.k, *parts)
    clauses = [sympy.Or(*some) for some in combinations(parts, enough)]
    return sympy.And(*clauses, *(sympy.Nand(*some) for some in combinations(parts, most + 1)))


def from_sympy(given: sympy.Basic) -> Sentence:
    return _Converter().sentence(given, 0)


def term_from_sympy(given: sympy.Basic) -> Expr:
    return _Converter().term(given, 0)


class _Converter:
    def __init__(self) -> None:
        self._size = 0  # Shared subexpressions count each time, as they would in text.

    def _visit(self, depth: int) -> None:
        self._size += 1
        if self._size > MAX_LENGTH:
            raise TooLarge(f"written out, this sentence has more than {MAX_LENGTH:,} parts")
        if depth > MAX_NESTING:
            raise too_deep()

    def sentence(self, given: sympy.Basic, depth: int) -> Sentence:
        self._visit(depth)
        if isinstance(given, sympy.Symbol):
            return given.tree if isinstance(given, Opaque) else Name(given.name)
        if isinstance(given, boolalg.BooleanAtom):
            return truth(bool(given))
        if isinstance(given, sympy.Not):
            return negation(self.sentence(given.args[0], depth))
        if not isinstance(given, boolalg.BooleanFunction):
            return self._relation(given, depth)
        if isinstance(given, Counted):
            word, k, *inside = given.args
            return Count(tuple([self.sentence(x, depth + 1) for x in inside]), word.name, int(k))
        # These two become two levels of our connectives.
        depth += 1 + (len(given.args) > 2 and isinstance(given, sympy.ITE | sympy.Equivalent))
        inside = _bounded(given.args) if isinstance(given, sympy.And) else given.args
        parts = [self.sentence(part, depth) for part in inside]
        for theirs, ours in (*_JOINS, *_DENIALS):
            if isinstance(given, theirs):
                found = joined(ours, parts)
                return found if (theirs, ours) in _JOINS else negation(found)
        if isinstance(given, boolalg.Exclusive):
            return Count(tuple(parts), "atmost", 1)
        if isinstance(given, sympy.Implies):
            return Implies(tuple(parts))
        if isinstance(given, sympy.Equivalent):
            return joined(And, map(Iff, zip(parts, parts[1:])))
        if isinstance(given, sympy.ITE):
            condition, then, otherwise = parts
            other = negation(self.sentence(given.args[0], depth))
            return Or((And((condition, then)), And((other, otherwise))))
        raise ParseError(f"sympy's {type(given).__name__} is not a connective that probkb knows")

    def _relation(self, given: sympy.Basic, depth: int) -> Sentence:
        if isinstance(given, sympy.Contains):
            return member_of(self.term(given.args[0], depth), given.args[1])
        if not isinstance(given, sympy.Rel):
            raise ParseError(
                f"{given} is not a sentence: build one from symbols, Eq(variable, state), "
                "comparisons of terms, and the Boolean connectives"
            )
        left, relation, right = _symbol_first(given)
        if left.is_Symbol and right.is_Atom and relation in ("==", "!="):
            atom = Is(left.name, (spelled(right),))
            return atom if relation == "==" else negation(atom)
        return _compared(self.term(left, depth), relation, right, self, depth)

    def term(self, given: sympy.Basic, depth: int) -> Expr:
        self._visit(depth)
        if given.is_Symbol:
            return Name(given.name)
        if given.is_Rational or (given.is_Float and given.is_finite):
            return Number(
                Fraction(given.p, given.q) if given.is_Rational else numeral(spelled(given))
            )
        if isinstance(given, sympy.Piecewise) and given.args[-1].cond is sympy.true:
            found = self.term(given.args[-1].expr, depth + len(given.args))
            for then, test in reversed(given.args[:-1]):
                found = If((self.term(then, depth + 1), self.sentence(test, depth + 1), found))
            return found
        parts = tuple([self.term(part, depth + 1) for part in given.args])
        if given.is_Add or given.is_Mul:
            return total(parts, "+" if given.is_Add else "*")
        if given.is_Pow or isinstance(given, sympy.Mod | Power):
            return operation(parts[0], "%" if isinstance(given, sympy.Mod) else "**", parts[1])
        if word := _FUNCTIONS.get(type(given).__name__):
            return Call(parts, word)
        raise ParseError(f"{given} is not a term that probkb reads: see help(probkb.parse)")


def _compared(
    left: Expr, relation: str, right: sympy.Expr, converter: _Converter, depth: int
) -> Sentence:
    if right in (sympy.oo, -sympy.oo):
        # True or false, but in terms of the left side, so that its names are still checked.
        halves = (_compared(left, side, sympy.S.Zero, converter, depth) for side in ("<", ">="))
        return joined(Or if _always_holds(relation, right) else And, halves)
    sides = left, converter.term(right, depth)
    return as_atoms(Comparison(sides, (relation.replace("==", "="),)))


def _bounded(conjuncts: Sequence[sympy.Basic]) -> list[sympy.Basic]:
    """Without the `Temp < oo` that sympy writes beside `Temp >= 36`, which says nothing."""
    bounds = [_symbol_first(part) if isinstance(part, sympy.Rel) else None for part in conjuncts]
    finite = {bound[0] for bound in bounds if bound and bound[2].is_finite}
    return [
        part
        for part, bound in zip(conjuncts, bounds)
        if not (bound and bound[0] in finite and _always_holds(*bound[1:]))
    ]


def _always_holds(relation: str, bound: sympy.Expr) -> bool:
    return (relation[0], bound) in (("<", sympy.oo), (">", -sympy.oo))


def _symbol_first(given: sympy.Basic) -> tuple[sympy.Expr, str, sympy.Expr]:
    if given.lhs.is_Symbol or not (given.rhs.is_Symbol or given.lhs.is_number):
        return given.lhs, given.rel_op, given.rhs
    return given.rhs, flipped(given.rel_op), given.lhs


def member_of(term: Expr, where: sympy.Set) -> Sentence:
    """`term in where`, for a sympy set."""
    if isinstance(where, sympy.Range) and where.size.is_Integer and where.size > MAX_LENGTH:
        raise TooLarge(f"{where} has more than {MAX_LENGTH:,} members: use an Interval")
    if isinstance(where, sympy.FiniteSet | sympy.Range) and where.is_finite_set:
        if isinstance(term, Name):
            return Is(term.variable, tuple(map(spelled, where)))
        return In((term, Listing(tuple(map(term_from_sympy, where)))))
    if isinstance(where, sympy.Interval):
        ends = [(">" + "=" * (not where.left_open), where.start)]
        ends.append(("<" + "=" * (not where.right_open), where.end))
        finite = [end for end in ends if end[1].is_finite] or ends
        return joined(And, [_compared(term, *end, _Converter(), 0) for end in finite])
    if isinstance(where, sympy.Complement):
        kept, removed = (member_of(term, part) for part in where.args)
        return joined(And, [kept, negation(removed)])
    for theirs, ours in _SET_JOINS:
        if isinstance(where, theirs):
            return joined(ours, [member_of(term, part) for part in where.args])
    raise ParseError(
        f"{where} is not a set that probkb reads: build one from Interval, FiniteSet "
        "and a finite Range"
    )
