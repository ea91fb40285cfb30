"""Finding and replacing the index names in a statement that has not been resolved.

An index may stand between square brackets, in a clause, as a number, as a state, or inside a word
such as `i+1`, which only the resolver cuts up.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from probkb.logic import statements as line
from probkb.logic.indices import member_name
from probkb.logic.mentions import pieces_in
from probkb.logic.statements import Written, trees_in
from probkb.logic.tokens import pieces_of
from probkb.logic.tree import (
    EVERY,
    Atom,
    Call,
    Clause,
    Clauses,
    Each,
    Expr,
    Is,
    Name,
    Number,
    Row,
    Text,
)
from probkb.logic.words import unquote
from probkb.model.variables.families import member_of


def targets_of(clauses: Clauses) -> set[str]:
    """The indices that these clauses bind."""
    return {name for clause in clauses for name in clause.targets}


def steps_of(clauses: Clauses) -> set[str]:
    """The indices that run through a range without an end."""
    return {clause.targets[0] for clause in clauses if clause.is_endless}


def words_of(*parts: Expr | Clause) -> Iterator[Expr]:
    """Each name, number, quoted index and `*`, down to those in indices and clauses.

    Two trees of the same shape give their words in the same order, so they can be paired.
    """
    for part in parts:
        if isinstance(part, Clause):
            yield from words_of(*map(Name, part.targets), part.of)
        elif isinstance(part, Number | Text) or part is EVERY:
            yield part
        else:
            yield from words_of(*part.args, *(part.clauses if isinstance(part, Each) else ()))
            if isinstance(part, Atom):  # A resolved member has its indices only in its name.
                member = None if part.indices else member_of(part.variable)
                indices = map(Name, map(str, member.indices)) if member else part.indices
                yield from words_of(*indices)
            yield from pieces_in(part)


def names_among(*parts: Expr | Clause) -> set[str]:
    """Every name there that could be an index or a set."""
    return {word.variable for word in words_of(*parts) if isinstance(word, Name)}


def names_of(written: Written) -> set[str]:
    """Every name in a statement and its clauses that could be an index or a set."""
    statement = written.statement
    options = statement.options if isinstance(statement, line.DecisionLine) else ()
    return names_among(*trees_in(statement), *map(Name, options), *written.clauses)


def respelled(expr: Expr) -> Expr:
    """The tree with its members spelled in one way, so that `Up[i+1]` equals `Up[i + 1]`."""
    if isinstance(expr, Atom) and expr.indices:
        return expr.renamed(member_name(expr.family, expr.indices), expr.indices)
    return expr.map(respelled)


class Substitution:
    """Puts other names, or fixed values, in the place of some indices."""

    def __init__(self, changes: Mapping[str, Expr]) -> None:
        self._changes = changes

    def word(self, word: str) -> str:
        pieces = [x.variable if isinstance(x, Name) else str(x) for x in pieces_of(word)]
        if self._changes.keys().isdisjoint(pieces):
            return word
        return "".join(unquote(str(self._changes.get(piece, piece))) for piece in pieces)

    def words(self, words: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.word, words))

    def clauses(self, clauses: Clauses) -> Clauses:
        return tuple(Clause(self.words(targets), self.tree(of)) for targets, of in clauses)

    def tree(self, expr: Expr) -> Expr:
        if isinstance(expr, Is | Row):
            expr = replace(expr, states=self.words(expr.states))
        match expr:
            case Atom(indices=indices) if indices:
                new = tuple(map(self.tree, indices))
                return expr if new == indices else respelled(expr.renamed(expr.variable, new))
            case Name(name):
                if expr.is_quoted:
                    return expr
                word = self.word(name)
                return self._changes.get(name, expr if word == name else Name(word, written=word))
            case Atom():
                return expr.renamed(self.word(expr.variable))
            case Call():
                expr = replace(expr, word=self.word(expr.word))
            case Each():
                expr = replace(expr, clauses=self.clauses(expr.clauses))
        return expr.map(self.tree)

    def statement(self, written: Written) -> Written:
        """The statement and its clauses. If they change, they no longer have a text."""

        def changed(part: object) -> object:
            if isinstance(part, tuple):
                return tuple(map(changed, part))
            if isinstance(part, str):
                return self.word(part)
            return self.tree(part) if isinstance(part, Expr) else part

        statement = type(written.statement)(*map(changed, written.statement))  # type: ignore[arg-type]
        new = Written(statement, self.clauses(written.clauses))
        return written if new[:2] == written[:2] else new
