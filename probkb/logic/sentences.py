"""Building sentences, and taking them apart."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction

from probkb.logic.tree import (
    FALSE,
    TRUE,
    And,
    Atom,
    Compare,
    Each,
    Expr,
    In,
    Not,
    Number,
    Or,
    Sentence,
    Xor,
    walk,
)

_LONGEST_MERGED = 4096  # Otherwise ((((A or B) or C) or D) … would be copied for each bracket.


def truth(holds: bool) -> Sentence:
    return TRUE if holds else FALSE


def negation(sentence: Sentence) -> Sentence:
    return sentence.args[0] if type(sentence) is Not else Not((sentence,))


def joined(connective: type[And | Or | Xor], parts: Iterable[Sentence]) -> Sentence:
    """One flat and, or or xor of the parts. Of none, an and is true, and the others are false."""
    flat: list[Sentence] = []
    for part in parts:
        if type(part) is connective and len(part.args) < _LONGEST_MERGED:
            flat += part.args
        else:
            flat.append(part)
    if len(flat) > 1:
        return connective(tuple(flat))
    return flat[0] if flat else truth(connective is And)


def both(*conditions: Sentence | None) -> Sentence | None:
    """The conjunction of those conditions that are there, or None if that says nothing."""
    found = joined(And, filter(None, conditions))
    return None if found is TRUE else found


def conjuncts(sentence: Sentence | None) -> list[Sentence]:
    """The parts of a top-level conjunction. `true` and None have none."""
    if type(sentence) is And:
        return [part for operand in sentence.args for part in conjuncts(operand)]
    return [] if sentence is None or sentence is TRUE else [sentence]


def atoms(expr: Expr | None) -> list[Atom]:
    """The atoms in written order, with repeats. The variables in a term count as atoms."""
    found, waiting = [], [expr] if expr else []
    while waiting:
        if isinstance(part := waiting.pop(), Atom):
            found.append(part)
        else:
            waiting += part.args[::-1]
    return found


def names_in(*parts: Expr | None) -> list[str]:
    """The names that these trees mention, in written order and without repeats."""
    return list({atom.variable: None for part in parts for atom in atoms(part)})


def replaced(expr: Expr, changes: Mapping[Expr, Expr]) -> Expr:
    """The tree with some of its atoms replaced."""
    if isinstance(expr, Atom):
        return changes.get(expr, expr)
    return expr.map(lambda part: replaced(part, changes))


def equals(term: Expr, value: Expr | Fraction | int) -> Compare:
    """The sentence that a term has this value."""
    return Compare((term, value if isinstance(value, Expr) else Number(Fraction(value))), ("=",))


def has_patterns(expr: Expr) -> bool:
    """Whether it has indices, sets or clauses outside quotes, or a `*` among indices."""
    return any(
        part.indices or _has_star(part) if isinstance(part, Atom) else isinstance(part, Each | In)
        for part in walk(expr)
    )


def _has_star(atom: Atom) -> bool:
    return atom.variable.endswith("]") and "*" in atom.variable


def flipped(relation: str) -> str:
    """The relation as read from the right: `<=` for `>=`."""
    return relation.translate({ord("<"): ">", ord(">"): "<"})
