"""What a statement depends on as it was written, before the resolver has looked any name up."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from probkb.logic.indices import index_names, index_nodes
from probkb.logic.members import indices_in
from probkb.logic.tokens import pieces_of
from probkb.logic.tree import Arithmetic, Atom, Call, Each, Expr, If, Is, Name, Row, bound_names


def pieces_in(part: Expr) -> list[Expr]:
    """The names and numbers in a node's own words: its variable, its function and its states.

    A word may hold several, as `1-p` does. The nodes inside this one are not looked at.
    """
    words = [part.variable] if isinstance(part, Atom) else []
    if isinstance(part, Is | Row):
        words += part.states
    if isinstance(part, Call):
        words.append(part.word)
    return [piece for word in words for piece in pieces_of(word) if isinstance(piece, Expr)]


def words_in(parts: Iterable[Expr]) -> set[str]:
    """The words of these nodes that may stand for an index or a param, outside square brackets.

    Such a word may be a state, a piece of a longer word as in `1-p`, or a factor as in `f(1 - p)`.
    """
    return {x.variable for part in parts for x in pieces_in(part) if isinstance(x, Name)}


def names_used(tree: Expr) -> set[str]:
    """Every word of a tree that a clause around it could bind, also among indices and in sets."""
    nodes = list(index_nodes(tree))
    indices = (index for part in nodes if isinstance(part, Atom) for index in indices_in(part))
    return words_in(nodes) | index_names(*indices) | bound_names(nodes)


def is_linear(indices: Iterable[Expr], names: Collection[str]) -> bool:
    """Whether these indices or sets only add and subtract the names, unlike `t % 7`."""
    return all(
        index_names(part).isdisjoint(names)
        for part in index_nodes(*indices)
        if isinstance(part, Call | If | Each)
        or (isinstance(part, Arithmetic) and part.signs[0] not in "+-")
    )
