"""What a statement depends on as it was written, before the resolver has looked any name up."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from probkb.logic.indices import index_names, index_nodes
from probkb.logic.tokens import pieces_of
from probkb.logic.tree import Arithmetic, Atom, Call, Each, Expr, If, Is, Name, Row


def words_in(parts: Iterable[Expr]) -> set[str]:
    """The words of these nodes that may stand for an index or a param, outside square brackets.

    Such a word may be a state, a piece of a longer word as in `1-p`, or a factor as in `f(1 - p)`.
    """
    words: list[str] = []
    for part in parts:
        if isinstance(part, Atom):
            words.append(part.variable)
        if isinstance(part, Is | Row):
            words += part.states
        if isinstance(part, Call):
            words.append(part.word)
    pieces = (piece for word in words for piece in pieces_of(word))
    return {piece.variable for piece in pieces if isinstance(piece, Name)}


def is_linear(indices: Iterable[Expr], names: Collection[str]) -> bool:
    """Whether these indices or sets only add and subtract the names, unlike `t % 7`."""
    return all(
        index_names(part).isdisjoint(names)
        for part in index_nodes(*indices)
        if isinstance(part, Call | If | Each)
        or (isinstance(part, Arithmetic) and part.signs[0] not in "+-")
    )
